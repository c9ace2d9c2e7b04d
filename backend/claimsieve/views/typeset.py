"""Text from users and models as HTML in which only the maths is markup."""

import functools
import html

import nh3
from latex2mathml.converter import convert

from claimsieve.text.spans import Span, spans

_MATHML = {
    "math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "msup", "msub", "msubsup", "mfrac",
    "msqrt", "mroot", "mover", "munder", "munderover", "mtable", "mtr", "mtd", "mstyle",
    "menclose", "mpadded", "mphantom",
}  # fmt: skip
_ATTRIBUTES = {
    "*": {"display", "mathvariant", "stretchy", "fence", "linethickness", "accent", "displaystyle"}
}


def _maths(span: Span, source: str) -> str:
    try:
        mathml = convert(span.content, display="block" if span.kind == "display" else "inline")
    except Exception:  # latex2mathml has no common base class for its errors.
        return html.escape(source)
    # It lets tags and links through. Where it did, the source says more than a cleaned version.
    if "\\href" in source or ("<" in source and "\\text" in source):
        return html.escape(source)
    return nh3.clean(mathml, tags=_MATHML, attributes=_ATTRIBUTES)


@functools.lru_cache(maxsize=4096)
def typeset(text: str) -> str:
    return "".join(
        html.escape(span.content)
        if span.kind == "text"
        else _maths(span, text[span.start : span.end])
        for span in spans(text)
    )
