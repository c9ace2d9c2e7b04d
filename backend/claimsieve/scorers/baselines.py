"""Scorers made of one feature."""

import numpy as np

from claimsieve.conformal.rule import closed_risks
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.held_out import retention
from claimsieve.scorers.method import Method, Setup
from claimsieve.scorers.saved import ColumnScorer, FeatureScorer

FREQUENCY = FeatureScorer(summary="frequency", features=("frequency",), slope=-1, intercept=6)


def signed(examples: Examples, feature: str) -> FeatureScorer:
    """The feature, standardised and turned so that bad claims score higher."""
    values = examples.table.columns([feature])[:, 0]
    rises = (values - values.mean()) @ examples.bad >= 0
    slope = (1 if rises else -1) / (float(values.std()) or 1.0)
    return FeatureScorer(
        summary=feature, features=(feature,), slope=slope, intercept=-slope * float(values.mean())
    )


def _coherent(examples: Examples, setup: Setup) -> FeatureScorer:
    """Choose the mix of a claim's feature with its children's that keeps most."""
    base = signed(examples, setup.spec.feature) if setup.spec.feature else FREQUENCY

    def merit(scorer: FeatureScorer) -> float:
        closed = closed_risks(scorer.risks(examples.table), examples.graphs)
        return retention(closed, examples, setup.alphas, setup.answer_reward)

    mixed = (
        base.model_copy(update={"beta_mix": mix, "summary": f"{base.summary}, β_mix {mix:g}"})
        for mix in (np.arange(11) / 10).tolist()
    )
    return max(mixed, key=merit)


def _independent(examples: Examples, setup: Setup) -> FeatureScorer:
    base = signed(examples, setup.spec.feature) if setup.spec.feature else FREQUENCY
    return base.model_copy(update={"reach": "self", "summary": f"{base.summary}, claim by claim"})


def _as_it_is(_: Examples, setup: Setup) -> ColumnScorer:
    kind, feature = setup.spec.method.split(":", 1)
    return ColumnScorer(
        summary=f"{feature} as {kind}", features=(feature,), slope=1 if kind == "risk" else -1
    )


METHODS = (
    Method(
        "cf",
        "Coherent factuality",
        "The method before DCF: it trusts a claim that other sampled answers repeat.",
        "#e69f00",
        _coherent,
    ),
    Method(
        "independent",
        "Claim by claim",
        "Trusts a claim that other sampled answers repeat, and ignores what it rests on.",
        "#8c8c8c",
        _independent,
        learns=lambda _: False,
    ),
    Method(
        "cf:FEATURE",
        "One feature",
        "Judges a claim, and all that it rests on, by a single feature.",
        "#d55e00",
        _coherent,
    ),
    Method(
        "independent:FEATURE",
        "One feature, claim by claim",
        "Judges a claim by a single feature, and ignores what it rests on.",
        "#5f6b7a",
        _independent,
    ),
    Method(
        "risk:FEATURE",
        "Your risk score",
        "Takes one column as it is, where a high value means doubtful.",
        "#a6611a",
        _as_it_is,
        learns=lambda _: False,
    ),
    Method(
        "trust:FEATURE",
        "Your trust score",
        "Takes one column as it is, where a high value means trusted.",
        "#a6611a",
        _as_it_is,
        learns=lambda _: False,
    ),
)
