"""Charts of what a scorer has learned, and of how its training went."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import plotly.graph_objects as go

from claimsieve.dashboard.views.figures import PERCENT, faded, figure, plain
from claimsieve.dashboard.views.wording import (
    FALSE_COLOUR,
    NEUTRAL_COLOUR,
    TRUE_COLOUR,
    Benefit,
    colour_of,
    colours_of,
    named,
)
from claimsieve.evaluation.explanations import Explanation, Retention, Separation
from claimsieve.evaluation.metrics import Row
from claimsieve.scorers.method import ALPHA_BAND

Points = Sequence[Mapping[str, float]]

_SHOWN = 12
# Not the figure of the tables, which is at one α and over many splits.
_KEPT_AXIS = {"title": f"Kept, mean over α {ALPHA_BAND[0]}–{ALPHA_BAND[-1]}", "tickformat": PERCENT}


def importances(explanation: Explanation) -> dict[str, float]:
    """The leading features by mean absolute SHAP value."""
    means = {name: float(np.abs(values).mean()) for name, values in explanation.shap.items()}
    return dict(sorted(means.items(), key=lambda pair: -pair[1])[:_SHOWN])


def importance_chart(explanation: Explanation, method: str) -> go.Figure:
    top = importances(explanation)
    bars = go.Bar(
        x=list(top.values()),
        y=list(map(plain, top)),
        orientation="h",
        marker_color=colour_of(method),
    )
    return figure(
        [bars], {"title": "Average effect on risk (mean |SHAP|)"}, {"autorange": "reversed"}, 420
    )


def beeswarm(explanation: Explanation) -> go.Figure:
    names, rng = list(importances(explanation)), np.random.default_rng(0)
    values = np.array([explanation.shap[name] for name in names])
    points = go.Scatter(
        x=values.ravel()[::2],
        y=(np.arange(len(names))[:, None] + rng.uniform(-0.3, 0.3, values.shape)).ravel()[::2],
        mode="markers",
        hoverinfo="x",
        marker={
            "size": 4,
            "color": np.array([explanation.percentiles[name] for name in names]).ravel()[::2],
            "colorscale": [TRUE_COLOUR, "#bbbbbb", FALSE_COLOUR],
            "cmin": 0,
            "cmax": 1,
            "colorbar": {
                "title": "Value",
                "tickvals": [0, 1],
                "ticktext": ["low", "high"],
                "thickness": 10,
            },
        },
    )
    y = {
        "tickvals": list(range(len(names))),
        "ticktext": list(map(plain, names)),
        "autorange": "reversed",
        "zeroline": False,
    }
    return figure([points], {"title": "← safer · SHAP value · riskier →"}, y, 420)


def separation_chart(separation: Separation) -> go.Figure:
    centres, true, false = separation.histograms()
    traces = [
        go.Scatter(
            x=centres,
            y=shares,
            name=name,
            mode="lines",
            fill="tozeroy",
            fillcolor=faded(colour, 0.3),
            line={"color": colour, "shape": "hvh", "dash": dash},
        )
        for shares, name, colour, dash in (
            (true, "true claims", TRUE_COLOUR, "solid"),
            (false, "false claims", FALSE_COLOUR, "dot"),
        )
    ]
    return figure(
        traces,
        {"title": "← doubted · standardised score · trusted →"},
        {"title": "Share of claims", "tickformat": PERCENT},
    )


def single_features_chart(
    singles: Mapping[str, Retention], methods: Sequence[Row], place: int, benefit: Benefit
) -> go.Figure:
    """Draw `methods`, the sidebar's first, among single features. `place` is that of their α."""
    row, *baselines = methods
    # One that is a single feature has the figure that other pages give it, and no second one.
    shown = {"frequency" if m.method == "cf" else m.method.removeprefix("cf:") for m in methods}
    alone = [
        replace(
            row,
            method=f"{name} alone",
            true_share=each.true_share[place],
            ecr=each.ecr[place],
            empty_rate=each.empty_rate[place],
        )
        for name, each in singles.items()
        if name not in shown
    ]
    best = [*map(named, baselines), *sorted(alone, key=benefit.of, reverse=True)[:_SHOWN]]
    rows = [named(row), *sorted(best, key=benefit.of, reverse=True)]
    bars = go.Bar(
        x=[benefit.of(each) for each in rows],
        y=[plain(each.method) for each in rows],
        text=[
            f"<b>{benefit.of(each):.0%}</b> (coverage {each.ecr:.0%}, {each.empty_rate:.0%} empty)"
            for each in rows
        ],
        orientation="h",
        marker_color=[colour_of(row.method), *[NEUTRAL_COLOUR] * (len(rows) - 1)],
    )
    x = {"title": benefit.title, "tickformat": PERCENT, "rangemode": "tozero"}
    return figure([bars], x, {"autorange": "reversed"}, 440)


def waterfall(usual: float, contributions: Mapping[str, float], risk: float) -> go.Figure:
    """Lead from an average claim's risk to this one's. Risk has no natural zero, so that is 0."""
    ranked = sorted(contributions.items(), key=lambda pair: -abs(pair[1]))
    steps = dict(ranked[:8]) | {
        "all other features": sum(value for _, value in ranked[8:]),
        "the claims around it": risk - usual - sum(contributions.values()),
    }
    steps = {name: value for name, value in steps.items() if abs(value) >= 0.005}
    bars = go.Waterfall(
        orientation="h",
        y=[*map(plain, steps), "all together"],
        x=[*steps.values(), 0],
        text=[f"{value:+.2f}" for value in (*steps.values(), risk - usual)],
        textposition="auto",
        textangle=0,
        cliponaxis=False,
        hoverinfo="skip",
        measure=[*["relative"] * len(steps), "total"],
        increasing={"marker": {"color": FALSE_COLOUR}},
        decreasing={"marker": {"color": TRUE_COLOUR}},
        totals={"marker": {"color": NEUTRAL_COLOUR}},
    )
    x = {"title": "← safer · than an average claim · riskier →"}
    return figure([bars], x, {"autorange": "reversed"}, 380).update_layout(margin_r=44)


def _line(
    points: Points, x: str, y: str, name: str, colour: str, dash: str = "solid"
) -> go.Scatter:
    return go.Scatter(
        x=[p[x] for p in points],
        y=[p[y] for p in points],
        name=name,
        line={"color": colour, "dash": dash},
    )


def history_chart(history: Points, metric: str, method: str) -> go.Figure:
    """Draw the `loss`, or what is kept of the `validation` or `training` answers, as it learns."""
    x = "questions" if "questions" in history[0] else "step"
    line = _line(history, x, metric, metric, colour_of(method))
    y = {"title": "Loss"} if metric == "loss" else _KEPT_AXIS
    return figure([line], {"title": x.capitalize()}, y, 250)


def runs_chart(histories: Mapping[str, Points]) -> go.Figure:
    """Draw what each run keeps by step. One that sets no answers aside is flattered, so dotted."""
    lines = []
    for name, colour in colours_of(histories).items():
        history = histories[name]
        if all("validation" in point for point in history):
            lines.append(_line(history, "step", "validation", plain(name), colour))
        else:
            label = f"{plain(name)}, on its training answers"
            lines.append(_line(history, "step", "training", label, colour, "dot"))
    return figure(lines, {"title": "Step"}, _KEPT_AXIS, showlegend=True)


def cooling_chart(cooling: Points, metric: str, method: str) -> go.Figure:
    """`metric` is `threshold`, `kept` or `agreement`."""
    temperatures = [point["temperature"] for point in cooling]
    x = {
        "title": "Temperature, falling",
        "type": "log",
        "autorange": "reversed",
        "tickvals": temperatures,
        "tickangle": 45,
    }
    if metric == "agreement":
        line = _line(cooling, "temperature", metric, metric, colour_of(method))
        return figure([line], x, {"title": "Same verdict", "tickformat": PERCENT}, 250)
    soft = _line(cooling, "temperature", f"soft_{metric}", "soft", colour_of(method))
    hard = _line(cooling, "temperature", f"hard_{metric}", "hard", NEUTRAL_COLOUR, "dash")
    return figure(
        [soft, hard], x, {"title": "Threshold" if metric == "threshold" else "Claims kept"}, 250
    )
