"""The paper's analyses of a learned scorer, pooled over splits."""

from collections import defaultdict
from dataclasses import dataclass, fields, replace

import numpy as np

from claimsieve.arrays import Floats, Ints
from claimsieve.conformal.guarantees import Guarantee
from claimsieve.evaluation.analysis import Analysis, run_trials
from claimsieve.features.registry import VETO
from claimsieve.features.table import ClaimTable
from claimsieve.progress import Report, silent
from claimsieve.scorers.registry import baseline_of
from claimsieve.scorers.saved import LearnedScorer, Scorer


def _sampled_shap(scorer: LearnedScorer, rows: Floats, background: Floats, orders: int) -> Floats:
    """Shapley values by sampling: features change from a background claim's to this one's."""
    rng = np.random.default_rng(0)
    count, width = rows.shape
    total = np.zeros((count, width))
    for _ in range(orders):
        turns = rng.permuted(np.tile(np.arange(width), (count, 1)), axis=1)
        starts = background[rng.integers(len(background), size=count)]
        changed = turns[:, None, :] < np.arange(width + 1)[None, :, None]
        path = np.where(changed, rows[:, None, :], starts[:, None, :]).reshape(-1, width)
        steps = np.diff(scorer.log_odds(path).reshape(count, width + 1), axis=1)
        total += np.take_along_axis(steps, turns, axis=1)
    return total / orders


def shap_values(
    scorer: Scorer, table: ClaimTable, claims: Ints, background: ClaimTable, orders: int
) -> Floats:
    """[claims, features], before the graph plays its part. Exact if the scorer is linear."""
    if not isinstance(scorer, LearnedScorer):
        usual = background.columns(scorer.features).mean(axis=0)
        return np.asarray(scorer.slope * (table.columns(scorer.features)[claims] - usual))
    rows = scorer.standardise(table)[table.graphs.owner[claims] if scorer.pooled else claims]
    usual = scorer.standardise(background)
    linear: Floats = scorer.linear_share * (rows - usual.mean(axis=0)) * scorer.weights
    if scorer.is_linear:
        return linear
    rest = scorer.model_copy(update={"weights": [0.0] * len(scorer.weights)})
    return linear + _sampled_shap(rest, rows, usual, orders)


@dataclass(frozen=True)
class Separation:
    """Trust (minus risk, z-scored) of true and false claims."""

    true: list[float]
    false: list[float]

    @property
    def difference(self) -> float:
        return float(np.mean(self.true) - np.mean(self.false))

    @property
    def cohens_d(self) -> float:
        squares = sum(len(part) * np.var(part) for part in (self.true, self.false))
        deviation = float(np.sqrt(squares / max(len(self.true) + len(self.false) - 2, 1)))
        return self.difference / deviation if deviation else float("nan")

    def histograms(self) -> tuple[Floats, Floats, Floats]:
        """Bin centres, then the share of true and of false claims in each."""
        edges = np.histogram_bin_edges(self.true + self.false, bins=30)
        true, false = (np.histogram(part, edges)[0] / len(part) for part in (self.true, self.false))
        return (edges[1:] + edges[:-1]) / 2, true, false

    @property
    def overlap(self) -> float:
        _, true, false = self.histograms()
        return float(np.minimum(true, false).sum())


_CLAIMS_A_SPLIT = 180
# One round, which tests every question once.
_SPLITS = 4


@dataclass(frozen=True)
class Retention:
    """By α."""

    true_share: list[float]
    empty_rate: list[float]
    ecr: list[float]


@dataclass(frozen=True)
class Explanation:
    """`shap` and `percentiles` hold the same pooled claims for each feature."""

    shap: dict[str, list[float]]
    percentiles: dict[str, list[float]]
    is_exact: bool
    baseline: str
    separations: dict[str, Separation]


def _retention(analysis: Analysis, guarantee: Guarantee) -> Retention:
    curves = analysis.curves(guarantee)
    return Retention(
        *(np.nan_to_num(curves.mean(each.name)).round(4).tolist() for each in fields(Retention))
    )


def _separation(analysis: Analysis) -> Separation:
    held_out = list(map(analysis.held_out, range(_SPLITS)))
    risks = [each.risks.scored for each in held_out]
    trust = np.concatenate([(some.mean() - some) / (some.std() or 1.0) for some in risks]).round(3)
    true = np.concatenate([each.examples.true for each in held_out])
    false = np.concatenate([each.examples.false for each in held_out])
    return Separation(trust[true].tolist(), trust[false].tolist())


def _pooled_shap(analysis: Analysis) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
    shap: dict[str, list[float]] = defaultdict(list)
    percentiles: dict[str, list[float]] = defaultdict(list)
    rng = np.random.default_rng(0)
    table = analysis.examples.table
    used = sorted({name for split in analysis.trained[:_SPLITS] for name in split.scorer.features})
    for number, split in enumerate(analysis.trained[:_SPLITS]):
        held_out = analysis.held_out(number)
        claims = rng.permutation(len(split.risks))[:_CLAIMS_A_SPLIT]
        background = table.take(np.flatnonzero(analysis.splits[number].training))
        values = shap_values(split.scorer, held_out.examples.table, claims, background, orders=4)
        by_name = dict(zip(split.scorer.features, values.T, strict=True))
        for name, column in zip(used, held_out.examples.table.columns(used).T, strict=True):
            shap[name] += by_name.get(name, np.zeros(len(claims))).round(4).tolist()
            ranks = sum(
                np.searchsorted(np.sort(column), column[claims], side) for side in ("left", "right")
            )
            percentiles[name] += np.round(ranks / (2 * len(column)), 2).tolist()
    return dict(shap), dict(percentiles)


def _alone(analysis: Analysis, feature: str) -> Analysis:
    """On one round of splits, as there are many features to try."""
    spec = replace(analysis.spec, method=f"cf:{feature}", without=())
    one = analysis.examples.select([feature])
    design = replace(analysis.design, draws=5)
    if VETO in analysis.spec.without:
        spec = replace(spec, without=(VETO,))
    return Analysis(one, spec, run_trials(one, spec, design, _SPLITS), design)


def _allowed(analysis: Analysis) -> list[str]:
    return analysis.examples.table.without(analysis.spec.without)


def claim_waterfall(
    analysis: Analysis, answer: int, position: int
) -> tuple[float, dict[str, float]]:
    """The average claim's risk, and what each feature adds to it for this claim."""
    split = analysis.split_testing(answer)
    table = analysis.examples.table
    scorer = analysis.trained[split].scorer
    background = table.take(np.flatnonzero(analysis.splits[split].training)[:300])
    # Each repeat of the claim gets another order of the features.
    repeats = np.full(32, position)
    values = shap_values(scorer, table.take(np.array([answer])), repeats, background, orders=1)
    added = dict(zip(scorer.features, values.mean(axis=0).tolist(), strict=True))
    return float(scorer.risks(background).mean()), added


def explain(analysis: Analysis) -> Explanation:
    """Explain the scorer alone, so the result is the same under any α or confidence."""
    simple = baseline_of(analysis.spec, analysis.examples.table.families)
    baseline = (simple.partition(":")[2] or "frequency") if simple else _allowed(analysis)[0]
    shap, percentiles = _pooled_shap(analysis)
    return Explanation(
        shap=shap,
        percentiles=percentiles,
        is_exact=all(getattr(split.scorer, "is_linear", True) for split in analysis.trained),
        baseline=baseline,
        separations={
            "scorer": _separation(analysis),
            "baseline": _separation(_alone(analysis, baseline)),
        },
    )


def each_feature_alone(
    analysis: Analysis, guarantee: Guarantee, report: Report = silent
) -> dict[str, Retention]:
    features = _allowed(analysis)
    found: dict[str, Retention] = {}
    for feature in features:
        report("Trying each feature alone", len(found), len(features))
        found[feature] = _retention(_alone(analysis, feature), guarantee)
    return found
