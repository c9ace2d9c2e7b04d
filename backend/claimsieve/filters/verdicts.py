"""What happens to each claim at every α, and why."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from claimsieve.arrays import Floats, Ints, Texts
from claimsieve.conformal.calibration import Calibration
from claimsieve.conformal.graphs import topological_order
from claimsieve.conformal.guarantees import Guarantee, entry_levels
from claimsieve.conformal.rule import Risks
from claimsieve.data.answers import Answer
from claimsieve.errors import Note
from claimsieve.features.table import ClaimTable, graphs_of
from claimsieve.text.display import Doubtful

Reason = Literal[
    "own risk",
    "ancestor",
    "earlier claim",
    "provable error",
    "unfinished",
    "no evidence",
    "answer withheld",
    "not calibrated",
]
Status = Literal["kept"] | Reason

BY_CLAIM = ("levels", "own_levels", "risks", "blockers", "own_reasons")


class Reasons(NamedTuple):
    """Why a claim is dropped while α is below its own level, and from there up to its level."""

    own: Reason
    blocked: Reason


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One entry a claim, which is kept exactly when α reaches its level.

    `own_levels` is where it would enter if it rested on nothing, and `own_reasons` says why not
    sooner. Between the two levels, the claim at the position `blockers` holds it back.
    """

    levels: Floats
    own_levels: Floats
    risks: Floats
    blockers: Ints
    own_reasons: Texts
    guarantee: Guarantee

    @staticmethod
    def of(
        table: ClaimTable,
        risks: Risks,
        guarantee: Guarantee,
        calibrations: Mapping[str, Calibration],
        groups: Texts,
    ) -> "Verdicts":
        """`groups` names each answer's calibration."""
        deciding = guarantee.deciding(risks)
        by_claim = groups[table.graphs.owner]
        usual = "answer withheld" if guarantee.whole_answers else "own risk"
        return Verdicts(
            levels=entry_levels(calibrations, deciding.closed, by_claim),
            own_levels=entry_levels(calibrations, deciding.own, by_claim),
            risks=risks.scored,
            blockers=deciding.blockers,
            own_reasons=np.select(
                [table.unfinished, table.vetoed, risks.barred],
                ["unfinished", "provable error", "no evidence"],
                usual,
            ),
            guarantee=guarantee,
        )

    def take(self, claims: Ints | slice) -> "Verdicts":
        parts = {name: getattr(self, name)[claims] for name in BY_CLAIM}
        return Verdicts(**parts, guarantee=self.guarantee)

    def reasons(self, answer: Answer) -> list[Reasons]:
        """Give each claim's two reasons. These verdicts must be that answer's alone."""
        parents = [claim.parents for claim in answer.claims]
        ancestors = [0] * len(parents)  # Sets, as bit masks.
        for position in topological_order(parents):
            for parent in parents[position]:
                ancestors[position] |= ancestors[parent] | 1 << parent
        return [
            Reasons(own, "ancestor" if above >> blocker & 1 else "earlier claim")
            for own, above, blocker in zip(
                self.own_reasons.tolist(), ancestors, self.blockers.tolist(), strict=True
            )
        ]

    def statuses(self, answer: Answer, alpha: float) -> list[Status]:
        """Give each claim's status at one α. These verdicts must be that answer's alone."""
        levels = self.levels.tolist()
        if max(levels, default=0) <= alpha:
            return ["kept"] * len(levels)
        statuses: list[Status] = []
        for level, own_level, reasons in zip(
            levels, self.own_levels.tolist(), self.reasons(answer), strict=True
        ):
            if level <= alpha:
                statuses.append("kept")
            else:
                statuses.append(reasons.blocked if own_level <= alpha else reasons.own)
        return statuses

    def in_order(self, answer: Answer) -> Self:
        """Let no claim enter before all that the reader must be shown with it.

        These verdicts must be that answer's alone. Keeping less never breaks the guarantee.
        """
        none = np.zeros(len(self.levels), bool)
        ordered = Risks(graphs_of([answer], in_order=True), self.levels, none, none)
        causes = ordered.blockers
        is_raised = ordered.closed > self.levels
        blockers = np.where(is_raised, self.blockers[causes], self.blockers)
        return replace(self, levels=ordered.closed, blockers=blockers)

    def uncalibrated(self) -> Self:
        """Blame the calibration, and not their risk, for the claims that no rule bars."""
        is_by_risk = np.isin(self.own_reasons, ["own risk", "answer withheld"])
        return replace(self, own_reasons=np.where(is_by_risk, "not calibrated", self.own_reasons))


@dataclass(frozen=True)
class Candidate:
    """An answer as the filter cut and annotated it. `risk` counts only between whole answers."""

    answer: Answer
    verdicts: Verdicts
    risk: float


@dataclass(frozen=True)
class Assessment:
    """All that a filter made of one answer, at every α.

    When choosing, the answer's samples follow it among the `candidates`. `obstacle` says why
    nothing of it can be kept, whatever its claims say.
    """

    candidates: list[Candidate]
    chosen: int = 0
    obstacle: Note | None = None
    # How the filter was calibrated to show doubtful claims.
    doubtful: Doubtful = "mark"

    @property
    def best(self) -> Candidate:
        return self.candidates[self.chosen]

    def verdicts_for(self, doubtful: Doubtful | None) -> Verdicts:
        """A filter that was calibrated for marking must keep less if it is to leave out."""
        best = self.best
        needs_order = doubtful == "omit" != self.doubtful and best.answer.claims
        return best.verdicts.in_order(best.answer) if needs_order else best.verdicts
