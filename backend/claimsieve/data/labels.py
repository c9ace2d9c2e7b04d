"""What is known about an answer's labels, and the usual ways to label its claims."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from claimsieve.errors import ClaimSieveError
from claimsieve.text.phrases import asserts_nothing

MODEL_LABELLED = "model-labelled"

LabelsAbout = Literal["steps", "final answer"]
# One label for a whole sample, or one for each of its claims.
SampleLabel = bool | tuple[bool | None, ...] | None
# A stretch of a text, as a Python slice.
Span = tuple[int, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Labelling:
    """How an answer was labelled. The labels themselves are on its claims.

    Args:
        by: Who or what made the labels.
        about: Whether the labels judge the `"steps"` or only the `"final answer"`.
        draft: Whether labelling was begun and not finished. What is unknown counts as wrong.
        restructured: Whether the labeller edited the claims or their edges.
        samples: For each sample, one label, or one for each of its claims. Empty if none has any.
        false_spans: The false stretches of the answer's text, as `(start, end)`. An empty tuple
            says that all is true, and None that the labels were not given as spans.

    >>> Labelling(by="a reviewer", false_spans=[[4, 9]]).false_spans
    ((4, 9),)
    """

    by: str | None = None
    about: LabelsAbout = "steps"
    draft: bool = False
    restructured: bool = False
    samples: tuple[SampleLabel, ...] = ()
    false_spans: tuple[Span, ...] | None = None

    def __post_init__(self) -> None:
        samples = (tuple(each) if isinstance(each, list) else each for each in self.samples)
        object.__setattr__(self, "samples", tuple(samples))
        if self.false_spans is not None:
            object.__setattr__(self, "false_spans", tuple(map(tuple, self.false_spans)))


def judges_among(labellers: Iterable[str]) -> list[str]:
    """Name the models among those who made some labels."""
    mark = f" ({MODEL_LABELLED})"
    return [name.removesuffix(mark) for name in labellers if name.endswith(mark)]


def whole_answer_labels(texts: Sequence[str], is_right: bool) -> list[bool | None]:
    """Label the claims of an answer that was judged as a whole.

    A wrong answer does not say where it went wrong, so only the last claim that asserts something
    counts as false.

    >>> whole_answer_labels(["We add.", "It is 5.", "I hope this helps!"], is_right=False)
    [None, False, None]
    """
    if is_right:
        return [True] * len(texts)
    asserting = [place for place, is_phrase in enumerate(asserts_nothing(texts)) if not is_phrase]
    last = max(asserting, default=len(texts) - 1)
    return [False if place == last else None for place in range(len(texts))]


def first_error_labels(count: int, first_error: int | None) -> list[bool | None]:
    """Label claims true before the first error, false at it, and unknown after it."""
    if first_error is None:
        return [True] * count
    if not 0 <= first_error < count:
        raise ClaimSieveError(f"the first error is at {first_error}, but there are {count} steps")
    return [*[True] * first_error, False, *[None] * (count - first_error - 1)]


def labels_by_overlap(
    claims: Iterable[Span], false: Sequence[Span], unknown: Sequence[Span] = ()
) -> list[bool | None]:
    """Label each claim false if it meets a false stretch, else unknown if it meets an unknown one.

    >>> labels_by_overlap([(0, 5), (6, 9), (10, 20)], false=[(7, 8)], unknown=[(8, 12)])
    [True, False, None]
    """
    labels: list[bool | None] = []
    for claim in claims:
        if _overlaps(claim, false):
            labels.append(False)
        elif _overlaps(claim, unknown):
            labels.append(None)
        else:
            labels.append(True)
    return labels


def _overlaps(span: Span, others: Sequence[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)
