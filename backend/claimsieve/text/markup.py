"""Where maths, code, citations, emphasis and HTML open and close in an answer.

The Markdown parser finds blocks. It gives no positions within a line, so those are found here.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

MAX_DEPTH = 20
MAX_FORMULA = 3000
MAX_CODE_SPAN = 500


def _ends_item(state: StateBlock, line: int, end: int, is_probing: bool) -> bool:
    """End a list at a line that is not indented. CommonMark would add it to the last item.

    Models write "Adults" or "Never:" between two lists, with no blank line around it.
    """
    return is_probing and state.sCount[line] == 0 < state.blkIndent


# Models indent prose freely, and list their sources as "[1]: address", so neither is special.
_PARSER = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_DEPTH}).enable("table")
_PARSER.disable(["code", "reference", "html_block", "normalize", "inline", "text_join"])
_PARSER.block.ruler.before("paragraph", "ends_item", _ends_item, {"alt": ["paragraph"]})
_BULLET = re.compile(r"•(?=[ \t])")

# Bounded, so that thousands of unclosed delimiters cannot make the search quadratic.
_MATHS = re.compile(
    r"""(?=[$\\]) (?:
      \$\$ (?P<dollars>.{1,3000}?) \$\$
    | \\\[ (?P<brackets> (?:[^\\]|\\[^\[]){1,3000}?) \\\]
    | (?P<environment> \\begin\{(?P<name>[a-zA-Z*]{1,20})\} .{1,3000}? \\end\{(?P=name)\})
    | \\\( (?P<parentheses> (?:[^\\]|\\[^(]){1,1000}?) \\\)
    # No space just inside and no digit just after, so that "$5 and $7" stays money.
    | (?<!\\) \$ (?P<dollar> (?!\s) (?:\\.|[^$\\\n]){1,1000} (?<!\s)) \$ (?!\d)
    )""",
    re.VERBOSE | re.DOTALL,
)
_TICKS = re.compile(r"`+")
_LANGUAGE = re.compile(r"[\w+#.-]{0,20}")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
# "$5. So 2*$3" and "$4 each, or 8$" are two prices with prose between them.
_PRICE_AND_SENTENCE = r"[\d.<][^\\]*?[.!?]\S{0,20}+ [A-Z]"
_MONEY = re.compile(
    rf"[\d.<][^\\]*(?:[-+*/=(]|[a-z]{{2}} [a-z]{{2}}[^\\]*)|{_PRICE_AND_SENTENCE}.*"
)
_SPACED_MATHS = re.compile(r"\$ (?=[^$\n]{0,200}[\\=^_]|[a-zA-Z] )[^$\n]{1,300} \$(?! ?\d)")
_ENVIRONMENT = r"\\begin\{(?:array|tabular)\}\{[^{}]{0,40}\}|\\begin\{[a-zA-Z*]{1,20}\}"
_MATHS_OPENER = re.compile(rf"(?:\$\$?|\\[\[(]|{_ENVIRONMENT})(?:[ \t\r]*\n|[ \t]*)")
_HTML = (
    "a|b|i|u|s|em|strong|code|pre|su[bp]|span|div|p|mark|del|ins|kbd|small|details|summary"
    "|blockquote|[ou]l|li|table|thead|tbody|t[rdh]|h[1-6]"
)
_PROSE_TOKEN = re.compile(
    rf"""
    (?=[\\*_~!\[\]()<|\n{{}}])
    (?: (?P<emphasis> \*+ | _+ | ~~ )
      | (?P<opens> !?\[ | \( | \{{ | <(?P<tag>{_HTML})(?:\s[^<>]{{0,300}})?> )
      | (?P<closes> [\])}}] | </(?:{_HTML})> )
      | (?P<block> \| | \n (?=[ \t>]*+(?:\r?\n | \| | (?:[-*+•]|\d{{1,3}}[.)]|\#+)[ \t])) )
      | \\. )
    """,
    re.VERBOSE,
)
_SIZED = r"(?![a-z])\s?(?:\\[a-zA-Z]+|\\?.)"
_MATHS_TOKEN = re.compile(
    rf"(?P<opens>\{{|{_ENVIRONMENT}|\\left{_SIZED})"
    rf"|(?P<closes>\}}|\\end\{{[a-zA-Z*]{{1,20}}\}}|\\right{_SIZED})|\\."
)
_TIMES = re.compile(r"[A-Za-z\d)%]\*+[A-Za-z\d($.]")

_SOURCE = (
    r"(?:sources?|doc(?:ument)?s?|passages?|refs?|references?|cit(?:e|ations?)|context|chunks?"
    r"|snippets?|excerpts?|results?(?=[ _-]?\d)|quellen?|fuentes?|来源|文档|资料|источник)"
)
_NUMBERS = r"[1-9]\d{0,2}(?:(?:[,;，–-]|,? and| &) ?[1-9]\d{0,2}){0,12}"
_LABELLED = (
    rf"{_SOURCE}[ _#.-]{{0,2}}\d{{1,3}}(?:(?:[,;–-]|,? and| &) ?{_SOURCE}?[ _#]?\d{{1,3}}){{0,12}}"
)
_PAGE = r"(?:pp?\.|pages?|slides?|§) ?\d{1,4}(?:[–-]\d{1,4})?"
_NAME = r"[^][()（）\n]"
_FILE = (
    rf"[\w./-]{{1,80}}\.(?:pdf|docx?|txt|md|html?|csv|xlsx|pptx|json)(?:#\S{{1,20}}?|,? {_PAGE})?"
)
_AUTHOR = (
    r"(?-i:[A-Z][^\W\d]{1,20})(?: et al\.,?|(?: (?:&|and) (?-i:[A-Z])\w{1,20})?,)"
    r" (?:19|20)\d\d[a-z]?"
)
_NOT_AN_AUTHOR = (
    r"(?!(?:jan|febr)uary|march|april|may\b|june|july|august|(?:sept|nov|dec)ember|october)"
)
_ADDRESS = r"\((?:[^()\s]|\([^()\s]{0,80}\)){1,500}+(?: \"[^\"\n]{0,100}\")?\)"
# What stands in the brackets.
_CITED = (
    rf"(?:(?:see(?: also)?|from|per|(?:as )?(?:stated|mentioned) in|according to) )?"
    rf"(?:{_LABELLED}(?:, {_PAGE})?|{_FILE}|https?://[^\s()\]]{{1,300}}"
    rf"|(?:{_NAME}{{1,30}}, )?{_PAGE}"
    rf"|{_NOT_AN_AUTHOR}{_AUTHOR}(?:, {_PAGE}|(?:; {_AUTHOR}){{1,5}})?)"
    rf"|{_SOURCE} ?[:：](?:{_NAME}|\[{_NAME}{{1,100}}\](?:{_ADDRESS})?){{1,150}}+"
)
_NO_REMARK = re.compile(
    rf"\bhttps?://\S+|{_FILE}|\b{_PAGE}|\b{_SOURCE}\b|[:：]|\b(?:see|also|from|per|as|stated"
    r"|mentioned|in|according|to|and|of|the|for|et|al)\b",
    re.IGNORECASE,
)
_MAY_CITE = re.compile("[\\[(（【［¹²³⁰⁴-⁹\ue200]")
_CITATION = re.compile(
    "(?=[\\[(（【［^<¹²³⁴-⁹\ue200])(?:"
    + "|".join(
        [
            rf"\[\[?(?:{_NUMBERS}|{_SOURCE}|{_CITED})\]?\]{_ADDRESS}",
            rf"\[\[{_NUMBERS}\]\]|<cite>{_NUMBERS}</cite>",
            rf"(?P<numbers>\[{_NUMBERS}\](?:(?:, ?)?\[{_NUMBERS}\]){{0,20}})(?!\()",
            r"\[(?:#|(?:(?:source|doc|chunk)[ _])?id[:=]? ?|(?:web|kb|faq)[:_-])"
            rf"(?:0|{_NUMBERS}\d?)\]",
            rf"\[{_NOT_AN_AUTHOR}(?-i:[A-Z][a-z]{{2,20}})(?:19|20)\d\d[a-z]?\]|［{_NUMBERS}］",
            rf"(?<=[.,!? ])\^\[{_NUMBERS}\]|\[\d[\d:]{{0,6}}†{_NAME}{{0,100}}\]",
            rf"\[(?:\^[\w-]{{1,20}}\^?|(?-i:[SDCR])\d{{1,3}}|{_CITED})\]",
            rf"[(（](?:{_CITED}|(?:see )?\[{_NAME}{{1,100}}\]{_ADDRESS})[)）]",
            r"【(?:\d[\d:,]{0,12}|[^【】\n]{0,40}†[^【】\n]{0,100})】|\ue200[^\ue201\n]{1,200}\ue201",
            # Raised digits are an exponent, unless they follow punctuation.
            rf"(?<=[.,;!?。])(?:[⁰¹²³⁴-⁹]{{1,3}}|<sup>{_NUMBERS}</sup>)",
            rf"<sup>(?:\[{_NUMBERS}\]){{1,20}}</sup>",
        ]
    )
    + ")",
    re.IGNORECASE,
)
# After these, numbers in square brackets are an interval, a list or an index.
_BEFORE_A_LIST = re.compile(
    r"(?:(?:[=∈∪∩×+/^\\]|\s[-*]|\b(?:is|are|in|on|of|be|interval|range|list|array|vector)[:*]{0,3})"
    r" ?\**|(?<![^\W\d])[A-Za-z]|\w_\w+|\\[a-z]+\{?|\b(?:answer|output)\W{1,5})\Z",
    re.IGNORECASE,
)
_UNCLOSED = re.compile(
    rf"(?P<code>`)|\$\$|\\[\[(]|\\begin\b|(?P<inline>\$(?!{_PRICE_AND_SENTENCE})|[【（\ue200]|<\w)"
)


class Span(NamedTuple):
    """A stretch of prose, or a formula."""

    kind: Literal["text", "inline", "display"]
    start: int
    end: int
    content: str


def spans(text: str) -> Iterator[Span]:
    """Cover the text with spans of prose and of maths. A maths span's content has no delimiters."""
    done = 0
    for match in _MATHS.finditer(text):
        if match.start() > done:
            yield Span("text", done, match.start(), text[done : match.start()])
        if inline := match["parentheses"] or match["dollar"]:
            yield Span("inline", *match.span(), inline)
        else:
            display = match["dollars"] or match["brackets"] or match["environment"]
            yield Span("display", *match.span(), display)
        done = match.end()
    if done < len(text):
        yield Span("text", done, len(text), text[done:])


class Pair(NamedTuple):
    """Two delimiters, and the mark-up that stands for each where a cut has taken it away."""

    start: int
    inner_start: int
    inner_end: int
    end: int
    opener: str
    closer: str


def blocks(text: str) -> tuple[list[Token], list[int]]:
    """Parse the blocks, and give where each line starts, with one more entry past the end."""
    source = _BULLET.sub("-", text.replace("\r", " "))
    starts = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
    return _PARSER.parse(source), starts


def continuation(prefix: str) -> str:
    """Give what stands before the further lines of a block, from what stands before its first."""
    return re.sub(r"[^\t>]", " ", prefix)


def fences(text: str) -> list[Pair]:
    """Find the fenced code blocks. One that is never closed has no closer in the text."""
    if "```" not in text and "~~~" not in text:
        return []
    tokens, starts = blocks(text)
    found = []
    for token in tokens:
        if token.type != "fence" or not token.map:
            continue
        first, beyond = token.map
        start = text.index(token.markup, starts[first])
        end = start + len(text[start : starts[beyond]].rstrip())
        last_line = text[starts[beyond - 1] : end].lstrip(" \t>")
        is_closed = last_line.startswith(token.markup) and not last_line.strip(token.markup[0])
        inner_end = starts[beyond - 1] - 1 if is_closed and beyond > first + 1 else end
        language = (_LANGUAGE.match(token.info) or [""])[0]
        opener = f"{token.markup}{language}\n"
        closer = f"\n{continuation(text[starts[first] : start])}{token.markup}"
        found.append(Pair(start, min(starts[first + 1], inner_end), inner_end, end, opener, closer))
    return found


def _code_spans(text: str) -> Iterator[Pair]:
    done = 0
    while ticks := _TICKS.search(text, done):
        done = ticks.end()
        if text.endswith("\\", 0, ticks.start()):
            continue
        later = _TICKS.finditer(text, done, done + MAX_CODE_SPAN)
        closing = next((run for run in later if run[0] == ticks[0]), None)
        if closing and not _BLANK_LINE.search(text, done, closing.start()):
            yield Pair(ticks.start(), done, *closing.span(), ticks[0], ticks[0])
            done = closing.end()


def _maths(text: str) -> Iterator[Pair]:
    for span in spans(text):
        if span.kind == "text":
            found = [m.span() for m in _SPACED_MATHS.finditer(text, span.start, span.end)]
        elif span.kind == "inline" and text[span.start] == "$" and _MONEY.fullmatch(span.content):
            continue
        else:
            found = [(span.start, span.end)]
        for start, end in found:
            if opening := _MATHS_OPENER.match(text, start):
                opener = opening[0]
                if opener.startswith("\\begin"):
                    closing = text.rfind("\\end", start, end)
                else:
                    closing = end - len(opener.rstrip())
                inner_end = opening.end() + len(text[opening.end() : closing].rstrip())
                yield Pair(start, opening.end(), inner_end, end, opener, text[inner_end:end])


def blanked(text: str, bounds: Sequence[tuple[int, int]], filler: str) -> str:
    """Overwrite the stretches, which are given in order. Every character keeps its place."""
    parts, done = [], 0
    for start, end in bounds:
        parts += [text[done:start], filler * (end - start)]
        done = end
    return "".join([*parts, text[done:]])


def _hidden(text: str, found: Sequence[Pair]) -> str:
    return blanked(text, [(pair.start, pair.end) for pair in found], "\0") if found else text


def _literals(text: str) -> tuple[str, list[Pair], list[Pair]]:
    """Give the masked text, its code and its maths."""
    code = fences(text)
    text = _hidden(text, code)
    if "`" in text:
        inline = list(_code_spans(text))
        text = _hidden(text, inline)
        code += inline
    maths = list(_maths(text)) if "$" in text or "\\" in text else []
    return _hidden(text, maths), code, maths


def masked(text: str) -> str:
    """Put NUL over the maths and code, so that nothing in them reads as prose."""
    return _literals(text)[0]


def _may_cite(text: str) -> bool:
    return "</" in text or bool(_MAY_CITE.search(text))


def citation_bounds(prose: str) -> list[tuple[int, int]]:
    """Find the citations in a masked text."""
    return [
        citation.span()
        for citation in (_CITATION.finditer(prose) if _may_cite(prose) else ())
        if not citation["numbers"]
        or not _BEFORE_A_LIST.search(prose, max(0, citation.start() - 12), citation.start())
    ]


@lru_cache(maxsize=1024)  # The edges, the checks and the final answer each ask about a claim.
def without_citations(text: str) -> str:
    """Put spaces over the citations. Every other character keeps its place.

    >>> without_citations("It opened in 1932 [4] (Source: a.pdf).").split()
    ['It', 'opened', 'in', '1932', '.']
    """
    return blanked(text, citation_bounds(masked(text)), " ") if _may_cite(text) else text


def _is_remark(citation: str) -> bool:
    """Whether a citation says more than a source's name, whose words are mostly capitalised."""
    words = _NO_REMARK.sub(" ", citation).split()
    small = [word for word in words if word[0].isalpha() and not word[0].isupper()]
    # Chinese and Japanese have neither capitals nor spaces.
    return len(small) > 1 or any(len(word) > 10 and not word.islower() for word in small)


def without_bare_citations(text: str) -> str:
    """Put spaces over the citations that only name a source. What says more must be scored.

    >>> without_bare_citations("Yes (Source: Staff Handbook) (Source: it is free)").split()
    ['Yes', '(Source:', 'it', 'is', 'free)']
    """
    found = citation_bounds(masked(text)) if _may_cite(text) else []
    return blanked(text, [each for each in found if not _is_remark(text[slice(*each)])], " ")


def _opened(token: re.Match[str]) -> Pair:
    """A pair whose end is not yet known."""
    opener = token[0]
    if opener.startswith("<"):
        opener, closer = f"<{token['tag']}>", f"</{token['tag']}>"
    elif opener.startswith("\\begin"):
        closer = opener[: opener.index("}") + 1].replace("begin", "end", 1)
    elif opener.startswith("\\left"):
        opener, closer = "\\left.", "\\right."
    else:
        opener, closer = opener[-1], {"[": "]", "(": ")", "{": "}"}[opener[-1]]
    return Pair(*token.span(), 0, 0, opener, closer)


def _close(waiting: list[Pair], closer: str, start: int, end: int) -> Iterator[Pair]:
    for depth in reversed(range(len(waiting))):
        if waiting[depth].closer == closer:
            yield waiting[depth]._replace(inner_end=start, end=end)
            del waiting[depth:]
            return


def _emphasis(text: str, run: re.Match[str], waiting: list[Pair]) -> Iterator[Pair]:
    start, end = run.span()
    before, after = text[start - 1 : start] or " ", text[end : end + 1] or " "
    closes, opens = not before.isspace(), not after.isspace()
    if run[0][0] == "_":
        closes, opens = closes and not after.isalnum(), opens and not before.isalnum()
    elif start and _TIMES.match(text, start - 1):
        opens, closes = False, end - start > 1 or after == "."
    elif before in "([" and after.isalnum():
        closes = False
    # One character at a time, so that ***a** b* needs no case of its own.
    mark = run[0] if run[0] == "~~" else run[0][0]
    for place in range(start, end, len(mark)):
        if closes and (closed := list(_close(waiting, mark, place, place + len(mark)))):
            yield from closed
        elif opens and len(waiting) < MAX_DEPTH:
            closes = False
            waiting.append(Pair(place, place + len(mark), 0, 0, mark, mark))


def _nested(text: str, tokens: Iterator[re.Match[str]], waiting: list[Pair]) -> Iterator[Pair]:
    """Give the pairs that close, and leave in `waiting` those that still could."""
    in_row = text.startswith("|")
    for token in tokens:
        if token.lastgroup == "emphasis":
            yield from _emphasis(text, token, waiting)
        elif token["opens"] and len(waiting) < MAX_DEPTH:
            waiting.append(_opened(token))
        elif closer := token["closes"]:
            closer = "\\right." if closer.startswith("\\right") else closer
            for pair in _close(waiting, closer, *token.span()):
                # Round brackets are mark-up only around a link's address.
                if closer != ")" or text.endswith("]", 0, pair.start):
                    yield pair
        elif token.lastgroup == "block":
            if token[0] == "\n":
                in_row = text[token.end() : token.end() + 20].lstrip(" \t>").startswith("|")
            if in_row or token[0] == "\n":
                waiting[:] = [pair for pair in waiting if pair.opener.startswith("<")]


def pairs(text: str) -> list[Pair]:
    """Find all the mark-up that encloses something, in the order of its starts."""
    prose, code, maths = _literals(text)
    found = [*code, *maths, *_nested(prose, _PROSE_TOKEN.finditer(prose), [])]
    for formula in maths:
        tokens = _MATHS_TOKEN.finditer(text, formula.inner_start, formula.inner_end)
        found += _nested(text, tokens, [])
    return sorted(pair for pair in found if pair.inner_start < pair.inner_end)


def first_unclosed(text: str) -> int:
    """Find the first delimiter that more text could still close, or else the end of the text."""
    prose = masked(text)
    waiting: list[Pair] = []
    list(_nested(prose, _PROSE_TOKEN.finditer(prose), waiting))
    end = waiting[0].start if waiting else len(text)
    last_line = prose.rfind("\n")
    for opener in _UNCLOSED.finditer(prose, max(0, len(text) - 2 * MAX_FORMULA)):
        has_lapsed = (opener["inline"] and opener.start() < last_line) or (
            opener["code"] and _BLANK_LINE.search(prose, opener.end())
        )
        if not has_lapsed:
            return min(end, opener.start())
    return end
