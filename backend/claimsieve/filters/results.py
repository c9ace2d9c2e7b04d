"""The result that a reader gets of one answer, at one α."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from claimsieve.conformal.graphs import topological_order
from claimsieve.data.answers import Answer
from claimsieve.features.passages import Citation, cited_passages
from claimsieve.filters.provenance import Mismatch, MismatchKind
from claimsieve.filters.verdicts import Assessment, Reason, Status
from claimsieve.text.conclusions import announced_answer, stated_answer
from claimsieve.text.display import (
    DEFAULT_STYLE,
    NO_ANSWER,
    DisplayStyle,
    Segment,
    joined,
    segments,
)
from claimsieve.text.phrases import asserts_nothing
from claimsieve.text.reasoning import ends_in_reasoning
from claimsieve.text.structure import framed_claims


@dataclass(frozen=True)
class Drop:
    """A claim that was not kept.

    Attributes:
        position: Its place among the answer's claims, from 0.
        reason: Why it was dropped.
        blocked_by: The claim that holds it back, where another claim does.

    Example:
        >>> Drop(2, "ancestor", blocked_by=1).reason
        'ancestor'
    """

    position: int
    reason: Reason
    blocked_by: int | None = None


@dataclass(frozen=True, repr=False)
class FilterResult:
    """What a filter kept of one answer. With `chosen` = k, all is about the answer's k-th sample.

    Attributes:
        id: The answer's id.
        display: What to show a person, in the answer's own formatting. Claims that were not kept
            are marked as unverified, or left out.
        segments: The same text in pieces and without the marks, for styling them yourself.
        guaranteed: False if the filter saw a reason why the guarantee may not cover this answer.
        mismatches: Those reasons, as short fixed strings.
        warnings: The same reasons, as sentences.
        abstained: Whether `display` says that there is no answer.
        abstention: Why nothing of substance was kept, if that is so.
        complete: Whether every claim was kept, and the answer was not cut off.
        final_answer: The final answer, if the answer gives one and that claim was kept.
        kept: The positions of the kept claims, in dependency order.
        text: Those claims verbatim, one a line.
        dropped: Each other claim, with its reason.
        statuses: For each claim, `kept` or the reason why not.
        spans: For each claim, its start and end in the answer's text.
        passages: For each claim, the closest passage as `(index, start, end)`, or None. Its
            text is `context[index][start:end]`.
        risks: For each claim, the scorer's risk. Only the order of risks has a meaning.
        entry_levels: For each claim, the least α at which it is kept.
        chosen: When choosing among samples: 0 for the answer, k for its k-th sample.

    Example:
        >>> import claimsieve as cs
        >>> sieve = cs.fit(cs.load("word-problems"), without=["consistency", "rescoring"])
        >>> result = sieve.filter("Ann buys 10 tickets at $16 each.", "She pays 10 * $16 = $170.")
        >>> result.abstained, result.statuses
        (True, ('provable error',))
    """

    id: str
    display: str
    segments: tuple[Segment, ...]
    guaranteed: bool
    mismatches: tuple[MismatchKind, ...]
    warnings: tuple[str, ...]
    abstained: bool
    abstention: str | None
    complete: bool
    final_answer: str | None
    kept: tuple[int, ...]
    text: str
    dropped: tuple[Drop, ...]
    statuses: tuple[Status, ...]
    spans: tuple[tuple[int, int], ...]
    passages: tuple[Citation | None, ...]
    risks: tuple[float, ...]
    entry_levels: tuple[float, ...]
    chosen: int | None

    @classmethod
    def withheld(cls, id: str, why: str, display: str = NO_ANSWER) -> "FilterResult":
        """Make the result of an answer that has no claims to keep, such as a refusal."""
        return cls(
            id=id,
            display=display,
            segments=(Segment(display, "notice"),),
            guaranteed=True,
            mismatches=(),
            warnings=(),
            abstained=True,
            abstention=why,
            complete=False,
            final_answer=None,
            kept=(),
            text="",
            dropped=(),
            statuses=(),
            spans=(),
            passages=(),
            risks=(),
            entry_levels=(),
            chosen=None,
        )

    def __repr__(self) -> str:
        standing = "guaranteed" if self.guaranteed else "not guaranteed"
        shown = self.display if len(self.display) <= 200 else f"{self.display[:199]}…"
        lines = [
            f"FilterResult: kept {len(self.kept)} of {len(self.statuses)} claims, {standing}",
            f"display: {shown!r}",
        ]
        if self.dropped:
            lines.append(f"dropped for: {', '.join(dict.fromkeys(d.reason for d in self.dropped))}")
        if self.abstention:
            lines.append(self.abstention)
        return "\n  ".join([*lines, *self.warnings])


def _drops(statuses: Sequence[Status], blockers: Sequence[int]) -> tuple[Drop, ...]:
    drops = []
    for position, status in enumerate(statuses):
        if status != "kept":
            is_blocked = status in ("ancestor", "earlier claim")
            drops.append(Drop(position, status, blockers[position] if is_blocked else None))
    return tuple(drops)


def _abstention(assessment: Assessment, has_kept: bool) -> str:
    if assessment.obstacle:
        return assessment.obstacle.message
    if assessment.best.verdicts.guarantee.whole_answers:
        return "The answer is not safe enough to show."
    if has_kept:
        return "What is safe enough to keep is only a greeting or a heading."
    return "No claim is safe enough to keep."


def says_something(answer: Answer, kept: Collection[int]) -> bool:
    """Say whether more is kept than headings and phrases that assert nothing."""
    placed = framed_claims(*answer.layout())
    texts = [answer.claims[position].text for position in kept if not placed[position].is_frame]
    return not all(asserts_nothing(texts))


def result_of(
    assessment: Assessment,
    alpha: float,
    *,
    mismatches: Sequence[Mismatch] = (),
    style: DisplayStyle = DEFAULT_STYLE,
) -> FilterResult:
    """Show an assessment at one α."""
    answer = assessment.best.answer
    if style.doubtful is None:
        style = replace(style, doubtful=assessment.doubtful)
    verdicts = assessment.verdicts_for(style.doubtful)
    statuses = verdicts.statuses(answer, alpha)
    order = topological_order([claim.parents for claim in answer.claims])
    kept = tuple(position for position in order if statuses[position] == "kept")
    texts = [claim.text for claim in answer.claims]
    text, spans = answer.layout()
    is_all_kept = 0 < len(kept) == len(texts)
    has_answer = is_all_kept or says_something(answer, kept)
    abstained = not has_answer and (style.doubtful == "omit" or not texts)
    shown = (
        [Segment(style.no_answer, "notice")] if abstained else segments(text, spans, kept, style)
    )
    is_cut_off = answer.origin.truncated or ends_in_reasoning(text)
    final = None
    if has_answer:
        # The last result of an answer that was cut off is only a step on the way.
        final = announced_answer(texts) if is_cut_off else stated_answer(answer.question, texts)
    return FilterResult(
        id=answer.id,
        display=joined(shown, style),
        segments=tuple(shown),
        guaranteed=not mismatches,
        mismatches=tuple(dict.fromkeys(mismatch.kind for mismatch in mismatches)),
        warnings=tuple(mismatch.message for mismatch in mismatches),
        abstained=abstained,
        abstention=None if has_answer else _abstention(assessment, has_kept=bool(kept)),
        complete=is_all_kept and not is_cut_off,
        final_answer=final[1] if final and final[0] in kept else None,
        kept=kept,
        text="\n".join(texts[position] for position in kept),
        dropped=_drops(statuses, verdicts.blockers.tolist()),
        statuses=tuple(statuses),
        spans=tuple(spans),
        passages=tuple(cited_passages(answer)),
        risks=tuple(verdicts.risks.tolist()),
        entry_levels=tuple(verdicts.levels.tolist()),
        chosen=assessment.chosen if len(assessment.candidates) > 1 else None,
    )
