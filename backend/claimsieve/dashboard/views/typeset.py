"""Text from users and models as HTML in which only maths and Markdown's structure are markup."""

import functools
import html
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt

from claimsieve.text.display import Segment
from claimsieve.text.markup import Span, pairs, spans

_MATHML = (
    "math mrow mi mn mo mtext mspace msup msub msubsup mfrac msqrt mroot mover munder munderover "
    "mtable mtr mtd mstyle menclose mpadded mphantom"
)
_ATTRIBUTES = {
    "*": {"display", "mathvariant", "stretchy", "fence", "linethickness", "accent", "displaystyle"}
}

# Tags, links and images stay as they were typed, so that nothing is fetched and nothing is hidden.
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True})
_MARKDOWN.enable("table").disable(["link", "image", "autolink", "reference", "entity", "code"])
# Markdown would read the stars of 3*4*5 as emphasis.
_TIMES = re.compile(r"(?<=[^\W_]|\))\*(?=[^\W_]|\()|(?<=\d)\*\*(?=\d)")
# What Markdown must not touch is set aside, and its number stands between these two characters.
_ASIDE = re.compile("\ue000(\\d+)\ue001")
_CODE = re.compile(r"(<code.*?</code>)", re.DOTALL)
# These enclose a segment of each kind. They are punctuation, or emphasis could not end beside them.
_EDGES = {"plain": "", "doubtful": "⸠", "notice": "⸡"}
_SEGMENT_TAGS = {"doubtful": "<mark>{}</mark>", "notice": "<small>{}</small>"}
_UNVERIFIED = re.compile(r"(\[unverified:(?:\[[^][]*\]|[^]])*\]?)")
_BOXED = "\\boxed"


@functools.lru_cache(maxsize=4096)
def _maths(span: Span, source: str) -> str:
    try:
        mathml = convert(span.content, display="block" if span.kind == "display" else "inline")
    except Exception:  # latex2mathml has no common base class for its errors.
        return html.escape(source)
    # It lets tags and links through. Where it did, the source says more than a cleaned version.
    if "\\href" in source or ("<" in source and "\\text" in source):
        return html.escape(source)
    return nh3.clean(mathml, tags=set(_MATHML.split()), attributes=_ATTRIBUTES)


def _spans(text: str) -> Iterator[Span]:
    """Models box a result outside any formula too."""
    for span in spans(text):
        done = span.start
        for pair in pairs(text) if span.kind == "text" and _BOXED in span.content else ():
            start = pair.start - len(_BOXED)
            if done <= start and pair.end <= span.end and text.startswith(_BOXED + "{", start):
                yield Span("text", done, start, text[done:start])
                yield Span("inline", start, pair.end, text[start : pair.end])
                done = pair.end
        yield span._replace(start=done)


def _styles(text: str, underline: Iterable[tuple[int, int]]) -> list[tuple[str, ...] | None]:
    """Give each character its tags, or None if it is Markdown's own."""
    stars: Counter[int] = Counter()
    hashes = len(text) - len(text.lstrip("#"))
    hidden = set(range(hashes + 1)) if hashes and text.startswith(" ", hashes) else set()
    if hidden:
        stars.update(dict.fromkeys(range(len(text)), 2))
    for pair in pairs(text):
        if pair.opener == "*":
            hidden |= {pair.start, pair.inner_end}
            stars.update(range(pair.inner_start, pair.inner_end))
    marked = {place for start, end in underline for place in range(start, end)}
    emphasis = ((), ("em",), ("strong",))
    return [
        None if place in hidden else emphasis[min(stars[place], 2)] + ("mark",) * (place in marked)
        for place in range(len(text))
    ]


@functools.lru_cache(maxsize=4096)
def typeset(text: str, underline: tuple[tuple[int, int], ...] = ()) -> str:
    """Show one claim's emphasis and maths. The starts and ends in `underline` may overlap."""
    if text.startswith(("- ", "* ")) and not text[2:3].isdigit():  # "- 5" may be a number.
        text = f"•{text[1:]}"
    styles = _styles(text, underline)
    pieces = []
    for span in _spans(text):
        places = range(span.start, span.end)
        if span.kind != "text":  # A tag cannot cut through a formula, so it is underlined whole.
            is_marked = any("mark" in (styles[place] or ()) for place in places)
            formula = _maths(span, text[span.start : span.end])
            pieces.append(f"<mark>{formula}</mark>" if is_marked else formula)
            continue
        for tags, run in itertools.groupby(places, styles.__getitem__):
            piece = html.escape("".join(text[place] for place in run))
            for tag in tags or ():
                piece = f"<{tag}>{piece}</{tag}>"
            pieces.append("" if tags is None else piece)
    return "".join(pieces)


def _styled(page: str, edge: str, template: str) -> str:
    """Style the text between each two edges, a run at a time, as it may cross any tag."""
    stretches = page.split(edge)
    for number in range(1, len(stretches), 2):
        parts = [part.rpartition(">") for part in stretches[number].split("<")]
        stretches[number] = "<".join(
            tag + end + (template.format(words) if words.strip() else words)
            for tag, end, words in parts
        )
    return "".join(stretches)


def from_segments(segments: Sequence[Segment]) -> str:
    """Show headings, lists, tables, code and maths, and highlight what is doubtful."""
    unreserved = str.maketrans(dict.fromkeys("\ue000\ue001" + "".join(_EDGES.values()), "\ufffd"))
    originals: list[str] = []

    def set_aside(original: str) -> str:
        originals.append(original)
        return f"\ue000{len(originals) - 1}\ue001"

    hidden = ""
    for segment in segments:
        text = segment.text.translate(unreserved)
        hidden += _EDGES[segment.kind]
        for span in _spans(text):
            written = text[span.start : span.end]
            if span.kind == "text":
                hidden += _TIMES.sub(lambda stars: set_aside(stars[0]), written)
            else:
                hidden += set_aside(written)
        hidden += _EDGES[segment.kind]
    rendered = _MARKDOWN.render(hidden)
    for kind, template in _SEGMENT_TAGS.items():
        rendered = _styled(rendered, _EDGES[kind], template)
    page = ""
    for part in _CODE.split(rendered):
        if part.startswith("<code"):
            page += _ASIDE.sub(lambda aside: html.escape(originals[int(aside[1])]), part)
        else:
            page += _ASIDE.sub(lambda aside: typeset(originals[int(aside[1])]), part)
    return page


def from_markdown(display: str) -> str:
    """Show a text that was recorded with its marks written out, and without its segments."""
    parts = enumerate(_UNVERIFIED.split(display))
    return from_segments([Segment(part, "doubtful" if n % 2 else "plain") for n, part in parts])
