"""What happens to a dataset's answers, each judged by a filter that never saw its question."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from math import nan

import numpy as np

from claimsieve.arrays import Bools, Floats, Ints, Texts
from claimsieve.conformal.calibration import beta_quantile, threshold_rank
from claimsieve.filters.verdicts import Verdicts
from claimsieve.scorers.examples import Examples


def exact_interval(covered: float, total: float, level: float = 0.95) -> tuple[float, float]:
    """The Clopper–Pearson interval."""
    tail = (1 - level) / 2
    low = beta_quantile(covered, total - covered + 1, tail) if covered else 0.0
    high = beta_quantile(covered + 1, total - covered, 1 - tail) if covered < total - 1e-9 else 1.0
    return float(low), float(high)


@dataclass(frozen=True)
class TrueCoverage:
    """How the real coverage of one filter varies with the luck of its calibration set."""

    questions: int
    rank: int

    @classmethod
    def of(cls, questions: int, alpha: float, confidence: float | None) -> "TrueCoverage":
        return cls(questions, threshold_rank(questions, alpha, confidence))

    def chance_below(self, coverage: Floats) -> Floats:
        from scipy.special import betainc

        if not self.rank:
            return np.zeros(len(coverage))
        return np.asarray(betainc(self.questions + 1 - self.rank, self.rank, coverage))


_SIZE_BANDS = ("nothing", "1–2 claims", "3–5 claims", "6–10 claims", "over 10 claims")


@dataclass(frozen=True)
class Slice:
    """Some of the answers. `low` and `high` bound the 95% interval of their coverage."""

    name: str
    answers: int
    coverage: float
    low: float
    high: float
    empty_rate: float
    true_share: float


@dataclass(frozen=True)
class GroupRow(Slice):
    """One `kind` of slice, a model's or a group's. It `falls_short` if `high` is below 1 − α."""

    kind: str
    method: str
    alpha: float
    falls_short: bool


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One entry an answer, at one α. Only those that are `counted` reach a reader."""

    examples: Examples
    counted: Bools
    kept: Ints
    true_kept: Ints
    covered: Bools
    caught: Bools
    missed: Bools
    # The claims that would be kept, but for a false claim that holds them back.
    dropped_with_error: Ints

    @property
    def right_and_whole(self) -> Bools:
        is_whole = (self.kept > 0) & (self.kept == self.examples.graphs.sizes)
        return np.asarray(self.counted & self.covered & is_whole)

    def slices(
        self,
        names: Sequence[str] | Texts,
        order: Sequence[str] | None = None,
        shown_only: bool = False,
    ) -> list[Slice]:
        """Each question counts once. `shown_only` gives coverage among non-empty answers."""
        found = []
        true = self.examples.count(self.examples.true)
        for name in order or sorted(map(str, set(names))):
            inside = self.counted & (np.array(names) == name)
            if not inside.any():
                continue
            weights = self.examples.weights(inside)
            judged = weights * (self.kept > 0) if shown_only else weights
            total = float(judged.sum())
            covered = min(float(judged @ self.covered), total)
            found.append(
                Slice(
                    name,
                    int(inside.sum()),
                    covered / (total or nan),
                    *exact_interval(covered, total),
                    empty_rate=float(weights @ (self.kept == 0) / weights.sum()),
                    true_share=float(weights @ self.true_kept / (weights @ true or nan)),
                )
            )
        return found

    def by_size(self) -> list[Slice]:
        bands = np.searchsorted([0, 2, 5, 10], self.kept)
        slices = self.slices([_SIZE_BANDS[band] for band in bands], _SIZE_BANDS)
        # An empty answer is covered by definition, so that figure has no sampling error.
        return [replace(each, low=1.0) if each.name == _SIZE_BANDS[0] else each for each in slices]

    def by_kind(self, shown_only: bool = False) -> dict[str, list[Slice]]:
        """By group and by model, where the answers have more than one."""
        kinds = {"group": self.examples.groups, "model": self.examples.writers}
        return {k: self.slices(n, None, shown_only) for k, n in kinds.items() if len(set(n)) > 1}


@dataclass(frozen=True, eq=False)
class Tested(Verdicts):
    """A whole dataset's verdicts. `chosen` leaves out the candidates that were passed over."""

    examples: Examples
    chosen: Bools

    def of_answer(self, number: int) -> Verdicts:
        return self.take(self.examples.graphs.claims_of(np.array([number])))

    def group_rows(self, method: str, alpha: float) -> list[GroupRow]:
        """Give each group and each model a row, where the answers have more than one."""
        kinds = self.outcomes(alpha).by_kind(self.guarantee.whole_answers)
        return [
            GroupRow(
                **asdict(each),
                kind=kind,
                method=method,
                alpha=alpha,
                falls_short=each.high < 1 - alpha,
            )
            for kind, slices in kinds.items()
            for each in slices
        ]

    def outcomes(self, alpha: float) -> Outcomes:
        examples = self.examples
        count = examples.count
        kept = self.levels <= alpha
        covered = count(kept & examples.bad) == 0
        errors = examples.false & examples.bad
        blocked = ~kept & (self.own_levels <= alpha)
        blockers = examples.graphs.starts[examples.graphs.owner] + self.blockers
        return Outcomes(
            examples,
            counted=self.chosen,
            kept=count(kept),
            true_kept=count(kept & examples.true),
            covered=covered,
            caught=self.chosen & covered & (count(errors) > 0),
            missed=self.chosen & (count(kept & errors) > 0),
            dropped_with_error=count(blocked & errors[blockers]),
        )
