"""A user's own function as an annotator: it scores claims, a whole answer, or spans of text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from claimsieve.errors import ClaimSieveError
from claimsieve.features.interface import (
    Annotator,
    Direction,
    Evidence,
    FunctionAnnotator,
    Need,
    Row,
)


def _span(given: Any, length: int, name: str) -> tuple[int, int, float]:
    try:
        if isinstance(given, Mapping):
            given = given["start"], given["end"], given.get("score", given.get("confidence", 1))
        start, end, score = given if len(given) == 3 else (*given, 1)
        if 0 <= start <= end <= length and score >= 0:
            return start, end, score
    except (KeyError, TypeError, ValueError):
        pass
    raise ClaimSieveError(
        f"The annotator {name!r} must give (start, end) or (start, end, score), within the "
        f"answer's {length} characters and with a score of 0 or more. It gave {given!r:.80}."
    )


def _highest_in_each_claim(given: Any, evidence: Evidence, name: str) -> list[float]:
    if not isinstance(given, Iterable):
        raise ClaimSieveError(f"The annotator {name!r} must give a list of spans, or an empty one.")
    text, bounds = evidence.layout
    spans = [_span(each, len(text), name) for each in given]
    return [
        max((score for start, end, score in spans if start < last and end > first), default=0)
        for first, last in bounds
    ]


def annotator(
    function: Callable[[Evidence], Any],
    *,
    name: str | None = None,
    version: int = 1,
    needs: Sequence[Need] = (),
    streams: bool = False,
    higher: Direction | Mapping[str, Direction] | None = None,
    spans: bool = False,
) -> Annotator:
    """Make an annotator of a function.

    Args:
        function: Takes an answer as `Evidence`, which holds no labels. It gives a list with one
            number, or one dict of numbers, a claim. Or it gives one of those for the whole answer.
        name: What filters call it. By default, the function's name.
        version: Raise it when the function's results change, so that old filters refuse it.
        needs: What an answer must have: `samples`, `context`, both or neither.
        streams: Whether a claim's numbers depend on nothing that is written after it.
        higher: Whether a higher number means `risk` or `trust`, for all numbers or by name. The
            default method then orders the claims by them, and spends no labels on learning that.
        spans: The function gives the doubtful parts of `answer.text` instead, each as (start, end)
            or (start, end, score), or as a dict with those keys. A claim gets the highest score
            that touches it, or 0, and `higher` is `risk`.

    Returns:
        An annotator to pass to `fit`, `evaluate` and `ClaimFilter.load`.

    Raises:
        ClaimSieveError: `function` cannot be called, or a need is unknown.

    Example:
        >>> def exclaims(answer):
        ...     return [text.count("!") for text in answer.texts]
        >>> shouting = annotator(exclaims, higher="risk")
        >>> shouting.annotate([Evidence("Why?", ("So!", "Hence."), ((), (0,)))])
        [[{'exclaims': 1}, {'exclaims': 0}]]
    """
    if not callable(function) or not set(needs) <= {"samples", "context"}:
        raise ClaimSieveError("An annotator is a function, and may need `samples` or `context`.")
    if spans and higher not in (None, "risk"):
        raise ClaimSieveError("Spans mark what is doubtful, so their `higher` is `risk`.")
    own_name = str(name or getattr(function, "__name__", type(function).__name__))

    def rows(evidence: Evidence) -> list[Row]:
        given = function(replace(evidence, text=evidence.layout[0]))
        if spans:
            given = _highest_in_each_claim(given, evidence, own_name)
        elif isinstance(given, Mapping) or not isinstance(given, Iterable):
            if streams:
                raise ClaimSieveError(f"{own_name!r} scores a whole answer, so it cannot stream.")
            given = [given] * len(evidence.texts)
        return [row if isinstance(row, Mapping) else {own_name: row} for row in given]

    wrapped = FunctionAnnotator(
        own_name, rows, needs=tuple(needs), version=version, streams=streams
    )
    wrapped.higher = "risk" if spans else higher
    return wrapped
