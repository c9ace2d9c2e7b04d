"""What happens to every claim of a dataset, each judged by a filter that never saw its question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from claimsieve.arrays import Bools, Floats, Ints
from claimsieve.conformal.examples import Examples
from claimsieve.evaluation.intervals import exact_interval

_SIZE_BANDS = ("nothing", "1–2 claims", "3–5 claims", "6–10 claims", "over 10 claims")


@dataclass(frozen=True)
class Slice:
    name: str
    answers: int
    coverage: float
    low: float
    high: float
    empty_rate: float


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One entry an answer, at one α."""

    kept: Ints
    true_kept: Ints
    covered: Bools
    caught: Bools
    missed: Bools
    dropped_with_error: Ints

    def slices(self, names: Sequence[str], order: Sequence[str] | None = None) -> list[Slice]:
        members = {name: np.array(names) == name for name in order or sorted(set(names))}
        return [
            Slice(
                name,
                int(inside.sum()),
                float(self.covered[inside].mean()),
                *exact_interval(int(self.covered[inside].sum()), int(inside.sum())),
                float((self.kept[inside] == 0).mean()),
            )
            for name, inside in members.items()
            if inside.any()
        ]

    def by_size(self) -> list[Slice]:
        bands = np.searchsorted([0, 2, 5, 10], self.kept)
        slices = self.slices([_SIZE_BANDS[band] for band in bands], _SIZE_BANDS)
        # An empty answer is covered by definition, so that figure has no sampling error.
        return [replace(each, low=1.0) if each.name == _SIZE_BANDS[0] else each for each in slices]


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One entry a claim. `own_levels` is where it would enter if it rested on nothing."""

    examples: Examples
    levels: Floats
    own_levels: Floats
    risks: Floats
    closed: Floats

    def outcomes(self, alpha: float) -> Outcomes:
        examples, kept = self.examples, self.levels <= alpha

        def count(claims: Bools) -> Ints:
            return np.bincount(examples.graphs.owner[claims], minlength=len(examples))

        covered = count(kept & examples.bad) == 0
        return Outcomes(
            kept=count(kept),
            true_kept=count(kept & examples.true),
            covered=covered,
            caught=covered & (count(examples.false) > 0),
            missed=count(kept & examples.false) > 0,
            dropped_with_error=count(~kept & (self.own_levels <= alpha) & examples.bad),
        )
