"""Scorers made of one feature."""

from collections.abc import Sequence

import numpy as np

from claimsieve.conformal.examples import Examples
from claimsieve.conformal.rule import closed_risks
from claimsieve.scorers import FeatureScorer
from claimsieve.training.objective import retention

INDEPENDENT = FeatureScorer(
    summary="frequency, claim by claim",
    features=("frequency",),
    slope=-1,
    intercept=0,
    reach="self",
)
FREQUENCY = FeatureScorer(summary="frequency", features=("frequency",), slope=-1, intercept=6)


def signed(examples: Examples, feature: str) -> FeatureScorer:
    """The feature, standardised and turned so that bad claims score higher."""
    values = examples.table.columns([feature])[:, 0]
    rises = (values - values.mean()) @ examples.bad >= 0
    slope = (1 if rises else -1) / (float(values.std()) or 1.0)
    return FeatureScorer(
        summary=feature, features=(feature,), slope=slope, intercept=-slope * float(values.mean())
    )


def merit(
    scorer: FeatureScorer, examples: Examples, alphas: Sequence[float], reward: float
) -> float:
    closed = closed_risks(scorer.risks(examples.table), examples.graphs)
    return retention(closed, examples, alphas, reward)


def with_best_mix(
    scorer: FeatureScorer, examples: Examples, alphas: Sequence[float], reward: float
) -> FeatureScorer:
    mixed = (
        scorer.model_copy(update={"beta_mix": mix, "summary": f"{scorer.summary}, β_mix {mix:g}"})
        for mix in (np.arange(11) / 10).tolist()
    )
    return max(mixed, key=lambda candidate: merit(candidate, examples, alphas, reward))
