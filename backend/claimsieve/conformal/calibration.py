"""From the conformal scores of calibration answers to thresholds and entry levels.

With n questions, the threshold at α is the ⌊α(n + 1)⌋-th smallest score. A new answer that is
exchangeable with them has a smaller score with probability at most α, and is covered otherwise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real

import numpy as np

from claimsieve.arrays import Floats, Ints
from claimsieve.errors import ClaimSieveError


@dataclass(frozen=True, eq=False)
class Calibration:
    """Sorted scores, and the entry level of a risk that has passed 0, 1, … n of them.

    No α keeps a risk from the `ceiling` upwards. A lower threshold keeps fewer claims, so the
    guarantee holds however the ceiling was chosen.
    """

    scores: Floats
    levels: Floats
    ceiling: float = math.inf

    def entry_levels(self, closed_risks: Floats) -> Floats:
        """Return the smallest α at which each claim is kept."""
        levels = self.levels[np.searchsorted(self.scores, closed_risks, side="right")]
        return np.where(closed_risks < self.ceiling, levels, 1.0)

    def thresholds(self, alphas: Floats) -> Floats:
        """Return the risk below which claims are kept. −∞ where answers are too few for that α."""
        ranks = np.searchsorted(self.levels, alphas, side="right")
        return np.concatenate([[-np.inf], self.scores, [np.inf]])[ranks].clip(max=self.ceiling)


def one_per_question(questions: Ints | Sequence[str], seed: int) -> Ints:
    """Draw the answers that stand for their questions. Each is as likely as the next."""
    order = np.random.default_rng([seed, len(questions)]).permutation(len(questions))
    _, firsts = np.unique(np.asarray(questions)[order], return_index=True)
    return np.sort(order[firsts])


def beta_quantile(first: Floats | Ints | float, second: Floats | Ints | float, at: float) -> Floats:
    from scipy.special import betaincinv  # Slow to import.

    return np.asarray(betaincinv(first, second, at))


def calibrate(
    scores: Floats, questions: Ints, confidence: float | None = None, seed: int = 0
) -> Calibration:
    """Calibrate so that each question counts once, however many answers it has.

    With a `confidence`, coverage is at least 1 − α for that share of calibration sets, and not
    only on average. The seed then draws one answer a question.
    """
    if confidence is not None:
        drawn = np.sort(scores[one_per_question(questions, seed)])
        ranks = np.arange(1, len(drawn) + 1)
        # BinomCDF(k − 1; n, α) ≤ δ exactly when α reaches this quantile of Beta(k, n + 1 − k).
        levels = beta_quantile(ranks, len(drawn) + 1 - ranks, confidence)
        return Calibration(drawn, np.append(levels, 1.0))
    order = np.argsort(scores)
    sizes = np.bincount(questions)
    passed = np.concatenate([[0.0], np.cumsum(1 / sizes[questions[order]])])
    # Rounding makes a level of 29/100 equal the α that a person writes as 0.29.
    levels = np.round((1 + passed) / (np.count_nonzero(sizes) + 1), 12)
    return Calibration(scores[order], levels)


def questions_needed(alpha: float, confidence: float | None = None) -> int:
    """Return the fewest calibration questions with which anything can be kept."""
    if confidence is None:
        return math.ceil(1 / Fraction(str(alpha))) - 1
    return math.ceil(math.log1p(-confidence) / math.log1p(-alpha) - 1e-12)


def threshold_rank(questions: int, alpha: float, confidence: float | None = None) -> int:
    """Return k, where the threshold is the k-th smallest score.

    One filter's own coverage then follows Beta(n + 1 − k, k) over calibration sets.
    """
    levels = calibrate(np.zeros(questions), np.arange(questions), confidence).levels
    return int((levels <= alpha).sum())


def check_share(name: str, value: float) -> float:
    if not isinstance(value, Real) or not 0 < value < 1:
        raise ClaimSieveError(f"{name} must lie strictly between 0 and 1, but is {value!r}.")
    return float(value)
