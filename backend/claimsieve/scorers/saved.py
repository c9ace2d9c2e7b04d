"""Trained scorers, in the form that filters save. NumPy only."""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, model_validator

from claimsieve.arrays import Floats
from claimsieve.conformal.graphs import Graphs
from claimsieve.conformal.rule import Reach, Risks
from claimsieve.features.table import ClaimTable

TIE_BREAK_SIZE = 1e-7


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")


class BaseScorer(Stored):
    # How it was made, for a person who opens the saved file.
    summary: str
    features: tuple[str, ...]
    reach: Reach = "ancestors"
    # The threshold may not pass this quantile of the risks of the true calibration claims.
    ceiling_quantile: float | None = Field(default=None, gt=0, le=1)

    @abstractmethod
    def raw_risks(self, table: ClaimTable) -> Floats: ...

    def risks(self, table: ClaimTable) -> Floats:
        """One risk a claim. A tiny offset an answer keeps ties from wasting retention."""
        risks = self._with_frames(self.raw_risks(table), table)
        return self._untied(risks, table.tie_breaks[table.graphs.owner])

    def _with_frames(self, risks: Floats, table: ClaimTable) -> Floats:
        """Read a heading with each claim under it, and give it the least of those risks."""
        frames, items = table.frames_and_items
        if not len(frames):
            return risks
        together = risks[frames]
        if self.streams:  # Only such a scorer can judge a row apart from its answer.
            together = self.raw_risks(replace(table, values=table.read_with(frames, items)))
        found = risks.copy()
        found[frames] = np.inf
        np.minimum.at(found, frames, np.maximum(together, risks[items]))
        return found

    def raw_answer_risks(self, table: ClaimTable) -> Floats:
        return -table.graphs.least(-self.raw_risks(table))

    def answer_risks(self, table: ClaimTable) -> Floats:
        """One number an answer, which rises with the chance that it holds any error."""
        return self._untied(self.raw_answer_risks(table), table.tie_breaks)

    def assess(self, table: ClaimTable, compares_answers: bool = False) -> Risks:
        """Score the claims, and each answer as a whole if answers are compared."""
        of_answers = self.answer_risks(table) if compares_answers else None
        return self.with_rules(table, self.risks(table), of_answers)

    def with_rules(self, table: ClaimTable, risks: Floats, of_answers: Floats | None) -> Risks:
        """Lay over this scorer's risks the rules that hold whatever it says."""
        lacks_evidence = table.lacks_evidence(self.features)[table.graphs.owner]
        return Risks(
            graphs=table.graphs,
            scored=risks,
            barred=table.vetoed | table.unfinished | (lacks_evidence & ~table.exempt),
            exempt=table.exempt,
            reach=self.reach,
            scored_answers=of_answers,
            ceiling_quantile=self.ceiling_quantile,
        )

    @property
    def streams(self) -> bool:
        """Whether a claim's risk depends on its own features alone."""
        return True

    def _untied(self, risks: Floats, tie_breaks: Floats) -> Floats:
        return risks + TIE_BREAK_SIZE * tie_breaks


def order_of(reach: Reach, graphs: Graphs) -> Graphs:
    """The graphs along which an error is taken to spread."""
    return graphs.as_chains if reach == "earlier" else graphs


_SMOOTHING = 0.01
_ROWS_AT_ONCE = 4096


class Forest(Stored):
    """The nodes of all trees in one numbering. A leaf is its own left and right child."""

    roots: list[int]
    feature: list[int]
    threshold: list[float]
    left: list[int]
    right: list[int]
    error_rate: list[float]

    @model_validator(mode="after")
    def _leads_to_leaves(self) -> Self:
        count = len(self.feature)
        sizes = {len(part) for part in (self.threshold, self.left, self.right, self.error_rate)}
        steps = [*enumerate(self.left), *enumerate(self.right), *((0, r) for r in self.roots)]
        if sizes != {count} or not self.roots or not all(a <= b < count for a, b in steps):
            raise ValueError("the trees are damaged")
        return self

    def log_odds(self, standardised: Floats) -> Floats:
        from scipy.special import logit  # Slow to load.

        feature = np.array(self.feature)
        threshold = np.array(self.threshold)
        children = np.array([self.left, self.right]).T.ravel()
        rate = np.array(self.error_rate)
        is_leaf = children[::2] == children[1::2]
        rates = np.empty(len(standardised))
        for start in range(0, len(standardised), _ROWS_AT_ONCE):
            rows = standardised[start : start + _ROWS_AT_ONCE]
            cells = rows.ravel()
            nodes = np.tile(self.roots, len(rows))
            row_starts = np.repeat(np.arange(len(rows)) * rows.shape[1], len(self.roots))
            moving = np.flatnonzero(~is_leaf[nodes])
            while len(moving):
                at = nodes[moving]
                step = children[2 * at + (cells[row_starts[moving] + feature[at]] > threshold[at])]
                nodes[moving] = step
                moving = moving[~is_leaf[step] & (step > at)]
            rates[start : start + len(rows)] = rate[nodes].reshape(len(rows), -1).mean(axis=1)
        return np.asarray(logit((rates + _SMOOTHING) / (1 + 2 * _SMOOTHING)))


def lookahead_risks(log_odds: Floats, graphs: Graphs, first_claim_bonus: float) -> Floats:
    """Log of the least added chance of error per true claim gained, over runs that start here.

    On a chain, the running maximum of this is the order that keeps most true claims for a given
    chance of error. The bonus counts an answer's first claim as that many more claims.
    """
    from scipy.special import expit  # Slow to load.

    hazard = np.clip(expit(log_odds), 1e-5, 1 - 1e-5)
    survival = np.exp(graphs.summed(np.log1p(-hazard)))
    cost = survival / (1 - hazard) * hazard
    is_first = np.arange(len(hazard)) == graphs.starts[graphs.owner]
    gain = survival * (1 + first_claim_bonus * is_first)
    total_cost = graphs.summed(cost)
    total_gain = graphs.summed(gain)
    ends, starts = graphs.pairs
    run_cost = np.maximum(total_cost[ends] - total_cost[starts], 0) + cost[starts]
    run_gain = np.maximum(total_gain[ends] - total_gain[starts], 0) + gain[starts]
    best = np.full(len(hazard), np.inf)
    np.minimum.at(best, starts, (run_cost + 1e-12) / (run_gain + 1e-12))
    return np.asarray(np.log(best))


# One wild value must not outvote every other feature.
FURTHEST = 4.0


class Unit(Stored):
    """Adds `output` × tanh(`weights` · features + `bias`) to the log-odds."""

    weights: list[float]
    bias: float
    output: float


class LearnedScorer(BaseScorer):
    kind: Literal["learned"] = "learned"
    means: list[float]
    scales: list[PositiveFloat]
    weights: list[float]
    intercept: float = 0.0
    forest: Forest | None = None
    units: tuple[Unit, ...] = ()
    # Judges whole answers by the means of their claims' features. Each claim takes that risk.
    pooled: bool = False
    # Gives the answers' risks in its place, where candidates are chosen among and then cut.
    chooser: "LearnedScorer | None" = None
    # None scores each claim alone. A number looks ahead, with that bonus for a first claim.
    lookahead: NonNegativeFloat | None = None
    # Whether its sums are log-odds. A detector's own numbers only put the claims in order.
    is_log_odds: bool = True

    @model_validator(mode="after")
    def _matches_features(self) -> Self:
        count = len(self.features)
        parts = (self.means, self.scales, self.weights, *(unit.weights for unit in self.units))
        if set(map(len, parts)) != {count}:
            raise ValueError("each feature needs one mean, scale and weight")
        if self.forest and not all(0 <= column < count for column in self.forest.feature):
            raise ValueError("a tree uses a feature that is not listed")
        if self.chooser and not set(self.chooser.features) <= set(self.features):
            raise ValueError("the chooser uses a feature that is not listed")
        return self

    @property
    def linear_share(self) -> float:
        return 0.6 if self.forest else 1.0

    @property
    def streams(self) -> bool:
        return self.lookahead is None and not self.pooled

    @property
    def is_linear(self) -> bool:
        return not (self.forest or self.units)

    def inputs(self, table: ClaimTable) -> Floats:
        """One row a claim, or one an answer if the scorer is pooled."""
        values = table.columns(self.features)
        graphs = table.graphs
        if not self.pooled:
            return values
        means = np.zeros((len(graphs.sizes), len(self.features)))
        filled = graphs.sizes > 0
        means[filled] = np.add.reduceat(values, graphs.starts[filled]) / graphs.sizes[filled, None]
        return means

    def standardise(self, table: ClaimTable) -> Floats:
        values = self.inputs(table)
        values -= self.means
        values /= self.scales
        return values.clip(-FURTHEST, FURTHEST, out=values)

    def log_odds(self, standardised: Floats) -> Floats:
        # Summing row by row gives a claim the same bits whatever it is batched with.
        linear: Floats = (standardised * self.weights).sum(axis=1) + self.intercept
        for unit in self.units:
            linear += unit.output * np.tanh((standardised * unit.weights).sum(axis=1) + unit.bias)
        if self.forest is None:
            return linear
        return self.linear_share * linear + (1 - self.linear_share) * self.forest.log_odds(
            standardised
        )

    def raw_risks(self, table: ClaimTable) -> Floats:
        log_odds = self.log_odds(self.standardise(table))
        if self.pooled:
            return log_odds[table.graphs.owner]
        if self.lookahead is None:
            return log_odds
        return lookahead_risks(log_odds, order_of(self.reach, table.graphs), self.lookahead)

    def raw_answer_risks(self, table: ClaimTable) -> Floats:
        """The summed hazards."""
        if self.chooser:
            return self.chooser.raw_answer_risks(table)
        if not self.is_log_odds:
            return super().raw_answer_risks(table)
        hazards = np.logaddexp(0, self.log_odds(self.standardise(table)))
        if self.pooled:
            return np.asarray(hazards)
        return np.bincount(table.graphs.owner, hazards, len(table.graphs.sizes)).astype(float)


def children_median(values: Floats, graphs: Graphs) -> Floats:
    """The upper median over each claim's children, or its own value where it has none."""
    children, parents = graphs.parents.nonzero()
    ordered = values[children][np.lexsort((values[children], parents))]
    counts = np.bincount(parents, minlength=len(values))
    medians = values.copy()
    medians[counts > 0] = ordered[(np.cumsum(counts) - counts + counts // 2)[counts > 0]]
    return medians


class FeatureScorer(BaseScorer):
    """Coherent Factuality's: the feature, mixed with that of the claims that rely on it."""

    kind: Literal["feature"] = "feature"
    features: tuple[str]
    slope: float
    intercept: float
    beta_mix: float = Field(default=0.0, ge=0, le=1)

    @property
    def streams(self) -> bool:
        return not self.beta_mix

    def raw_risks(self, table: ClaimTable) -> Floats:
        base = self.intercept + self.slope * table.columns(self.features)[:, 0]
        if not self.beta_mix:
            return base
        return (1 - self.beta_mix) * base + self.beta_mix * children_median(base, table.graphs)


class ColumnScorer(BaseScorer):
    """A column as it is, on whatever scale it has."""

    kind: Literal["column"] = "column"
    features: tuple[str]
    slope: Literal[1, -1]

    def raw_risks(self, table: ClaimTable) -> Floats:
        return self.slope * table.columns(self.features)[:, 0]

    def _untied(self, risks: Floats, tie_breaks: Floats) -> Floats:
        # Features have single precision, so no other value lies this close.
        gaps = np.spacing(np.abs(np.where(np.isfinite(risks), risks, 0)).astype(np.float32))
        return np.asarray(risks + tie_breaks * gaps / 4)


Scorer = Annotated[ColumnScorer | FeatureScorer | LearnedScorer, Field(discriminator="kind")]
