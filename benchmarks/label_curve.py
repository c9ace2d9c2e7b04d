"""Retention against the number of labels: `fit` on some answers, then filter the rest."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.express as px
import plotly.graph_objects as go

from claimsieve.arrays import Bools
from claimsieve.conformal.calibration import one_per_question
from claimsieve.evaluation.metrics import measure
from claimsieve.evaluation.plans import LEARNING_CURVE
from claimsieve.filters.fit import trained
from claimsieve.filters.trials import already_seen
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.held_out import HeldOut
from claimsieve.scorers.method import Setup
from claimsieve.scorers.registry import usable
from claimsieve.scorers.splits import count_questions
from claimsieve.spec import FitSpec
from tests import driving

SIZES = (25, 50, 100, 200, 400)
ALPHAS = np.array([0.05, 0.1, 0.2, 0.3])
_FEWEST_TO_TEST = 25
# One calibration moves retention by ten points, so each scorer is calibrated many times over.
_SCORERS = 12
_CALIBRATIONS = 25


def _drawn(examples: Examples, among: Bools, count: int, rng: np.random.Generator) -> Bools:
    """Mark one answer to each of `count` questions."""
    places = np.flatnonzero(among)
    one_each = places[one_per_question(examples.questions[places], int(rng.integers(2**32)))]
    return np.isin(np.arange(len(examples)), rng.permutation(one_each)[:count])


def _one_scorer(examples: Examples, spec: FitSpec, size: int) -> pd.DataFrame:
    """Train as `fit` does on `size` answers, and calibrate on as many others as it leaves."""
    examples = examples.as_shown(spec)
    rng = np.random.default_rng([spec.seed, size])
    is_labelled = _drawn(examples, np.ones(len(examples), bool), size, rng)
    labelled = examples.take(np.flatnonzero(is_labelled))
    scorer, held_out, training = trained(labelled, spec)
    is_new = ~np.isin(examples.questions, labelled.questions[training])
    is_new &= ~already_seen(examples, Setup.of(usable(labelled, spec), spec))
    everyone = HeldOut(np.arange(len(examples)), examples, scorer.assess(examples.table))
    draws = []
    for _ in range(_CALIBRATIONS):
        calibrates = _drawn(examples, is_new, len(held_out.answers), rng)
        tests = is_new & ~np.isin(examples.questions, examples.questions[calibrates])
        draws.append(measure(examples, everyone.levels(calibrates, spec.guarantee), tests, ALPHAS))
    columns = {name: np.concatenate([draw[name] for draw in draws]) for name in draws[0]}
    return pd.DataFrame(columns).assign(alpha=np.tile(ALPHAS, len(draws)), labels=size)


def measured(examples: Examples, spec: FitSpec, sizes: Sequence[int] = SIZES) -> pd.DataFrame:
    """Give one row for each size and α, with the middle 80% of retention as `low` and `high`."""
    most = count_questions(examples.questions) - _FEWEST_TO_TEST
    draws = pd.concat(
        _one_scorer(examples, replace(spec, seed=seed), size)
        for size in sizes
        for seed in range(_SCORERS)
        if size <= most
    ).groupby(["alpha", "labels"])
    shares = draws["true_share"]
    measures = ["true_share", "empty_rate", "no_answer_rate", "ecr", "error_free_kept_whole"]
    means = draws[measures].mean()
    return means.assign(low=shares.quantile(0.1), high=shares.quantile(0.9)).reset_index()


def publish(curve: pd.DataFrame, picture: Path) -> None:
    """The catalogue's mean for `claimsieve plan`, and each dataset's line for the README."""
    rows = curve.set_index(["alpha", "dataset", "labels"]).sort_index()
    # A dataset too small for a size counts with its largest.
    filled = rows.reindex(pd.MultiIndex.from_product(rows.index.levels)).ffill()
    filled.groupby(["alpha", "labels"]).mean().round(3).to_csv(LEARNING_CURVE)

    lines = [
        go.Scatter(x=each["labels"], y=each["true_share"], name=name, mode="lines+markers")
        for name, each in curve.query("alpha == 0.1").groupby("dataset", sort=False)
    ]
    layout = {
        "template": "simple_white",
        "colorway": px.colors.qualitative.Safe,
        "xaxis": {"title": "Labelled answers", "type": "log", "tickvals": SIZES},
        "yaxis": {
            "title": "True claims kept at α = 0.1",
            "tickformat": ".0%",
            "range": [0, 1],
            "showgrid": True,
        },
        "margin": {"t": 15, "b": 55},
    }
    with driving.browser() as browser:
        page = browser.new_page(viewport={"width": 780, "height": 380}, device_scale_factor=1.5)
        page.set_content(
            go.Figure(lines, layout).to_html(default_height="360px", config={"staticPlot": True})
        )
        page.locator(".scatterlayer .trace").first.wait_for()
        page.screenshot(path=picture)
