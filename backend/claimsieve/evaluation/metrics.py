"""Coverage and retention at every α at once, from entry levels.

Each question counts once, as in calibration: the promise is about any answer to a new question.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from claimsieve.arrays import Bools, Floats
from claimsieve.conformal.rule import answer_scores
from claimsieve.scorers.examples import Examples

Measures = dict[str, Floats]


def _error_free_as_written(examples: Examples, test: Bools) -> float:
    """Without a filter nothing is chosen: the reader gets each answer's first candidate."""
    offered_for = examples.offered_for
    is_first = np.diff(offered_for, prepend=-1) != 0
    is_tested = np.bincount(offered_for, test)[offered_for] > 0
    weights = examples.weights(is_first & is_tested)
    return float(weights @ ~examples.faulty / weights.sum()) if weights.any() else nan


def measure(examples: Examples, levels: Floats, test: Bools, alphas: Floats) -> Measures:
    """Give each metric on the test answers, as one value for each α. Undefined shares are NaN.

    What is kept only grows with α. So each event, such as an answer's first bad claim being kept,
    is one place in the sorted α, and a running sum counts it at that α and at all above.
    """
    graphs = examples.graphs
    weights = examples.weights(test)
    claim_weights = weights[graphs.owner]
    order = np.argsort(alphas)

    def counted(places: Floats, weight: Floats = weights) -> Floats:
        """Sum, for each α, the weights of the events that have happened by then."""
        never = len(alphas)
        at_each = np.bincount(places.clip(0, never).astype(int), weight, never + 1)
        sums = np.empty(len(alphas))
        sums[order] = at_each[:never].cumsum()
        return sums

    def ratio(part: Floats | float, whole: Floats | float) -> Floats:
        return np.round(part / np.where(whole, whole, np.nan), 12) + np.zeros(len(alphas))

    kept_from = np.searchsorted(alphas[order], levels).astype(float)
    fails_from = answer_scores(kept_from, examples.bad, graphs)
    final_shown_from = answer_scores(kept_from, examples.concludes, graphs)
    substance_from = answer_scores(kept_from, examples.substantive, graphs)
    whole_from = np.abs(graphs.least(-kept_from))

    failed = counted(fails_from)
    failed_or_orphaned = failed
    ancestors_from = graphs.closed(kept_from)
    if (ancestors_from > kept_from).any():
        # A claim is an orphan only until its ancestors are kept, so this needs each α in turn.
        place = np.argsort(order)
        is_orphan = (kept_from[:, None] <= place) & (ancestors_from[:, None] > place)
        is_broken = fails_from[:, None] <= place
        np.logical_or.at(is_broken, graphs.owner, is_orphan)
        failed_or_orphaned = weights @ is_broken

    total = weights.sum()
    answered = counted(graphs.least(kept_from))
    true = claim_weights @ examples.true
    true_kept = counted(kept_from, claim_weights * examples.true)
    ceiling = claim_weights @ examples.reachable
    error_free = weights @ ~examples.faulty
    error_free_whole = counted(whole_from, weights * ~examples.faulty)
    final_shown = counted(final_shown_from)
    return {
        "ecr": 1 - ratio(failed, total),
        "ecr_coherent": 1 - ratio(failed_or_orphaned, total),
        "ecr_non_empty": 1 - ratio(failed, answered),
        "ecr_unfiltered": ratio(_error_free_as_written(examples, test), 1.0),
        "empty_rate": 1 - ratio(answered, total),
        "apss": ratio(counted(kept_from, claim_weights), total),
        "true_retained": ratio(true_kept, total),
        "true_share": ratio(true_kept, true),
        "ceiling": ratio(ceiling, total),
        "ceiling_share": ratio(ceiling, true),
        "no_answer_rate": 1 - ratio(counted(np.minimum(substance_from, whole_from)), total),
        "whole_rate": ratio(counted(whole_from), total),
        "whole_error_free_rate": ratio(error_free_whole, total),
        "error_free_kept_whole": ratio(error_free_whole, error_free),
        "final_shown_rate": ratio(final_shown, total),
        "final_shown_error": ratio(counted(np.maximum(final_shown_from, fails_from)), final_shown),
    }


def _mean(values: Floats) -> Floats:
    """Over the first axis, leaving out what is undefined."""
    counts = np.isfinite(values).sum(axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(counts, counts, np.nan))


@dataclass(frozen=True, eq=False)
class Curves:
    """Each metric as [draws, α]. Splits of one dataset overlap, so spread is not an error bar."""

    alphas: Floats
    values: dict[str, Floats]

    @classmethod
    def of(cls, alphas: Floats, measures: Sequence[Measures]) -> "Curves":
        return cls(
            alphas, {name: np.stack([each[name] for each in measures]) for name in measures[0]}
        )

    def mean(self, metric: str) -> Floats:
        if metric in _AMONG:
            # Errors among those shown: a draw counts by how many it shows.
            share, sign = _AMONG[metric]
            shown = self.values[share] if sign > 0 else 1 - self.values[share]
            total = np.nansum(shown, axis=0)
            return np.asarray(
                np.nansum(self.values[metric] * shown, axis=0) / np.where(total, total, np.nan)
            )
        return _mean(self.values[metric])

    def deviation(self, metric: str) -> Floats:
        return np.sqrt(_mean((self.values[metric] - self.mean(metric)) ** 2))

    def band(self, metric: str) -> Floats:
        """The range of the middle 80% of splits, as [2, α]."""
        return np.asarray(np.quantile(np.nan_to_num(self.values[metric]), [0.1, 0.9], axis=0))

    def by_alpha(self) -> list["Curves"]:
        return [
            Curves(self.alphas[[n]], {name: each[:, [n]] for name, each in self.values.items()})
            for n in range(len(self.alphas))
        ]

    def by_split(self, splits: int) -> list["Curves"]:
        parts = {name: np.array_split(values, splits) for name, values in self.values.items()}
        return [
            Curves(self.alphas, {name: p[n] for name, p in parts.items()}) for n in range(splits)
        ]

    def rows(self, method: str) -> list["Row"]:
        columns = {name: self.mean(name) for name in self.values}
        columns |= {f"{name}_sd": self.deviation(name) for name in _WITH_SPREAD}
        return [
            Row(method, alpha, **{name: float(column[place]) for name, column in columns.items()})
            for place, alpha in enumerate(self.alphas.tolist())
        ]


_WITH_SPREAD = ("ecr", "empty_rate", "apss", "true_retained", "true_share")
_AMONG = {"ecr_non_empty": ("empty_rate", -1), "final_shown_error": ("final_shown_rate", 1)}


@dataclass(frozen=True)
class Row:
    """One method at one α, as means over the splits. Each question counts once.

    Attributes:
        method: The method's name.
        alpha: The α that it was calibrated for.
        ecr: Empirical coverage rate: the share of test questions that keep no bad claim.
        empty_rate: The share of answers of which nothing is kept.
        apss: Average prediction set size: claims kept per answer. Higher is better.
        true_retained: True claims kept per answer.
        true_share: The share of all true claims that is kept.
        ecr_non_empty: Coverage among the answers that keep something.
        ecr_coherent: Coverage that also fails a claim kept without its ancestor.
        ecr_unfiltered: The share of answers that have no bad claim, before any choosing.
        ceiling: True claims per answer with no bad ancestor: what a perfect scorer keeps.
        ceiling_share: The same as a share of all true claims.
        ecr_sd: The standard deviation of `ecr` over splits.
        empty_rate_sd: That of `empty_rate`.
        apss_sd: That of `apss`.
        true_retained_sd: That of `true_retained`.
        true_share_sd: That of `true_share`.
        no_answer_rate: The share of answers that keep at most headings and stock phrases.
        whole_rate: The share of answers that are kept whole.
        whole_error_free_rate: The share that are kept whole and are error-free.
        error_free_kept_whole: Of the error-free answers, the share that are kept whole.
        final_shown_rate: The share of answers whose final answer is shown.
        final_shown_error: Of those, the share that keep a bad claim.
        difference: `true_share` minus the first method's, on the same splits.
        difference_sd: The standard deviation of that difference.

    Example:
        >>> import claimsieve as cs
        >>> (row,) = cs.evaluate(cs.load("word-problems"), [0.2], methods=["cf"], splits=4)
        >>> row.method, row.alpha
        ('cf', 0.2)
    """

    method: str
    alpha: float
    ecr: float
    empty_rate: float
    apss: float
    true_retained: float
    true_share: float
    ecr_non_empty: float
    ecr_coherent: float
    ecr_unfiltered: float
    ceiling: float
    ceiling_share: float
    ecr_sd: float
    empty_rate_sd: float
    apss_sd: float
    true_retained_sd: float
    true_share_sd: float
    no_answer_rate: float = nan
    whole_rate: float = nan
    whole_error_free_rate: float = nan
    error_free_kept_whole: float = nan
    final_shown_rate: float = nan
    final_shown_error: float = nan
    difference: float = nan
    difference_sd: float = nan
