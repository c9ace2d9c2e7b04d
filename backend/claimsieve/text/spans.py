"""Telling maths from prose."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

# Bounded, so that thousands of unclosed delimiters cannot make the search quadratic.
_MATHS = re.compile(
    r"""
      \$\$ (?P<dollars>.{1,3000}?) \$\$
    | \\\[ (?P<brackets> (?:[^\\]|\\[^\[]){1,3000}?) \\\]
    | (?P<environment> \\begin\{(?P<name>[a-zA-Z*]{1,20})\} .{1,3000}? \\end\{(?P=name)\})
    | \\\( (?P<parentheses> (?:[^\\]|\\[^(]){1,1000}?) \\\)
    # No space just inside and no digit just after, so that "$5 and $7" stays money.
    | (?<!\\) \$ (?P<dollar> (?!\s) (?:\\.|[^$\\\n]){1,1000} (?<!\s)) \$ (?!\d)
    """,
    re.VERBOSE | re.DOTALL,
)


class Span(NamedTuple):
    kind: Literal["text", "inline", "display"]
    start: int
    end: int
    content: str


def spans(text: str) -> Iterator[Span]:
    """Consecutive spans that cover the text. A maths span's content has no delimiters."""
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
