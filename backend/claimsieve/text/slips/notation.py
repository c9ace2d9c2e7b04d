"""Maths as it is written, in Markdown or LaTeX, turned into signs that keep their place."""

import re
from typing import NamedTuple

from claimsieve.text.markup import spans, without_citations
from claimsieve.text.numbers import CALCULATOR

RELATION = re.compile(
    r"<=(?!>)|>=|=(?![=>/])|[≈≤≥]|<(?![-<=])|>(?!>)|\\(?:approx|[lg]eq?|[lg]t)(?![a-z])"
)
_SAME_SIGNS = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **str.maketrans("−–×✕⋅·∗⁄٪٫’⩽⩾\u00a0\u2009\u202f\u3000\u200b", "--*****/%.'≤≥     "),
    **str.maketrans("，。、！：；（）", ",.,.:;()"),
}
_WRAPPER = re.compile(r"(\\(?:text[a-z]{0,2}|math[a-z]{2}|mbox) ?\{)([^{}]{0,80})\}")
_LAYOUT = re.compile(
    r"""\\(?: (?:left|right|[bB]igg?|displaystyle|boxed)(?![a-z]) | (?<!\\\\)[,;:!\ ()]
    | (?=\\(?:cdot|times|div|[dt]?frac|sqrt|boxed)) | (?=[$%]) ) | </?(?:b|i|em|strong)> | &""",
    re.VERBOSE,
)
# Between two numbers, and spaced alike on both sides, two stars are a power.
_BOLD = re.compile(
    r"(?<![\d)])(?<![\d)] )\*\*|\*\*(?! ?[\d(])|(?<=[\d)] )\*\*(?! )|(?<=[\d)])\*\*(?= )"
)
_OPENING_WORDS = re.compile(r"(?: *[A-Za-z']{2,}+[,:]?(?= +[A-Za-z]{2}))*")
_GROUPED = r"\d{1,3}(?:(?:,|\{,\})\d{2,3})*(?:,|,[ ]{2}|\{,\})\d{3}|\d{1,3}(?:[ ]{1,2}\d{3})+"
_KINDS = {
    # What makes the side that holds it unreadable: times, ratios, dates, ellipses and codes.
    "junk": r"\d+(?::\d+)+|\d+[ ]:[ ]\d+|\d+(?:st|nd|rd|th)\b|\d+\.\d+\.\d{1,2}\b|0\d[\d.]*"
    r"|\d+\.\d*(?=\\(?:bar|over|dot))|\.{2,}|[=!/]=+",
    "mixed": r"\d+(?:[ ](?:and[ ])?\d{1,2}/\d{1,3}(?![\d/]|\.\d)|[ ]?[¼-¾⅐-⅞])|[¼-¾⅐-⅞]"
    r"|\d+[ ]?\\[dt]?frac\{\d{1,2}\}\{\d{1,3}\}",
    "number": rf"\d{{1,3}}(?:[. ]\d{{3}})+,\d+|\d{{1,3}}(?:\.\d{{3}}){{2,}}(?!\d)"
    rf"|(?:{_GROUPED})(?!\d)(?:\.\d+)?|\d+(?:[.,]\d+)?(?:[eE][-+]?\d\d?(?!\d))?|(?<![\w.)])\.\d+",
    "degree": r"°|\^\\circ|\^\{\\circ\}",
    "percent": r"%|per[ ]?cent\b",
    "relation": RELATION.pattern,
    "stop": r"""[.,;:?"“”•#`→⇒⟹⇔—]|!(?<![\d)}]!)|=>|-+>|<=>"""
    r"|\\(?:q?quad|implies|[rR]ightarrow|therefore|iff)(?![a-z])"
    r"|\\(?:begin|end)\{(?:align|equation|gather|split)[a-z*]*\}",
    "operator": r"\*\*|[-+*/÷^]|\\(?:times|cdot|div)(?![a-z])|(?:divided|multiplied)[ ]by\b",
    "power": r"[²³¹⁰⁴-⁹]+",
    "function": r"\\[dt]?(?:frac|binom)|\\?sqrt|√",
    "pi": r"π|\\?pi\b",
    "word": r"[^\W\d_²³¹⁰⁴-⁹¼-¾⅐-⅞π]+(?:'[a-z]+)?",
    "open": r"[({\[]",
    "close": r"[)}\]]",
    "line": r"(?:\n|\\\\|\\[\[\]]|\$\$)(?:\s|\\\\|\\[\[\]]|\$\$)*",
    "currency": r"[$€£¥₹]",
    "factorial": "!",
    "subscript": r"_(?:\w|\{\w{1,6}\})",
    "other": r"\\[a-zA-Z]+|\S",
}
_TOKEN = re.compile(
    r"(?=[\S\n])(?:" + "|".join(f"(?P<{kind}>{form})" for kind, form in _KINDS.items()) + ")"
)


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def without_markup(text: str) -> str:
    """Blank out bold, boxes, citations and calculator notes. All else keeps its place."""
    text = without_citations(text)
    if not text.isascii():
        text = text.translate(_SAME_SIGNS)
    if text.count("$") > 1:
        text = "".join(
            f" {span.content} "
            if span.end - span.start == len(span.content) + 2
            else text[span.start : span.end]
            for span in spans(text)
        )
    text = _WRAPPER.sub(lambda found: f"{' ' * len(found[1])}{found[2]} ", text)
    text = CALCULATOR.sub(_blank, _LAYOUT.sub(_blank, text))
    return _BOLD.sub(_blank, text) if "**" in text else text


def tokens(plain: str, start: int, end: int) -> list[Token]:
    """Those of one sentence. The words that open it are passed over, which saves time."""
    opening = _OPENING_WORDS.match(plain, start, end)
    found = _TOKEN.finditer(plain, opening.end() if opening else start, end)
    return [Token(str(each.lastgroup), each[0], *each.span()) for each in found]
