"""Charts of coverage and retention."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from claimsieve.arrays import Floats
from claimsieve.conformal.guarantees import Guarantee
from claimsieve.dashboard.views.figures import PERCENT, faded, figure, plain
from claimsieve.dashboard.views.wording import (
    FALSE_COLOUR,
    NEUTRAL_COLOUR,
    TRUE_COLOUR,
    colour_of,
    colours_of,
    name_of,
)
from claimsieve.evaluation.analysis import ALPHAS, SHARES_ANSWERED, Summary
from claimsieve.evaluation.metrics import Row
from claimsieve.evaluation.outcomes import Outcomes, Slice, TrueCoverage
from claimsieve.evaluation.plans import Plan


class Chart(NamedTuple):
    """A figure under its title, and a line that says what to see in it."""

    title: str
    reading: str
    figure: go.Figure


# For each metric: the chart's title, the title of its axis, and what to see.
_METRICS = {
    "apss": (
        "Claims kept (average prediction set size, APSS)",
        "Claims kept per answer",
        "Higher is more useful. Anything above the dashed ceiling includes errors.",
    ),
    "true_share": (
        "True claims kept",
        "Share of all true claims",
        "Higher is better. The dashed ceiling is the most that can be kept with no error at all.",
    ),
    "ecr": (
        "Coverage (empirical coverage rate, ECR)",
        "Answers with no false claim kept",
        "Each line should follow the dashed promise, or lie above it.",
    ),
    "empty_rate": (
        "Empty rate",
        "Answers with nothing kept",
        "Coverage is cheap when answers are empty, so lower is better.",
    ),
    "answered": (
        "Questions answered",
        "Share of all questions",
        "Higher is better. It is 0% where the labels cannot prove α.",
    ),
}
_LEGEND_LINE = 19
_CEILINGS = {"apss": "ceiling", "true_share": "ceiling_share"}


def _guide(x: Sequence[float] | Floats, y: Sequence[float] | Floats, name: str) -> go.Scatter:
    return go.Scatter(
        x=x,
        y=y,
        name=name,
        mode="lines",
        line={"color": NEUTRAL_COLOUR, "dash": "dash", "width": 1.5},
    )


def _marker(x: float) -> dict[str, object]:
    line = {"color": NEUTRAL_COLOUR, "width": 1, "dash": "dot"}
    return {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line}


def _curves(summary: Summary, metric: str) -> Floats:
    """Give a metric at each α, and then the two edges of its band."""
    if metric == "answered":
        return 1 - _curves(summary, "empty_rate")
    return np.array([summary.column(metric), *summary.bands[metric]])


def metric_chart(
    summaries: Mapping[str, Summary], metric: str, alpha: float, *, is_marked: bool = True
) -> Chart:
    """Draw one metric against α. Methods differ most at low α, so a low `alpha` shows just that."""
    shown = ALPHAS[: len(ALPHAS) // 2 if alpha <= 0.2 else None]
    traces: list[go.Scatter] = []
    for method, colour in colours_of(summaries).items():
        name = plain(name_of(method))
        mean, edge, other_edge = _curves(summaries[method], metric)[:, : len(shown)]
        band = go.Scatter(
            x=np.concatenate([shown, shown[::-1]]),
            y=np.concatenate([edge, other_edge[::-1]]),
            fill="toself",
            fillcolor=faded(colour, 0.12),
            mode="none",
            hoverinfo="skip",
            showlegend=False,
            legendgroup=name,
        )
        line = go.Scatter(
            x=shown,
            y=mean,
            name=name,
            legendgroup=name,
            mode="lines",
            # The first is wider, so that it shows where another lies on it.
            line={"color": colour, "width": 2 if traces else 4},
        )
        traces += [band, line]
    if metric == "ecr":
        traces.append(_guide(shown, 1 - shown, "promise, 1 − α"))
    elif metric in _CEILINGS:
        ceiling = next(iter(summaries.values())).column(_CEILINGS[metric])
        traces.append(_guide(shown, ceiling[: len(shown)], "ceiling"))
    title, axis_title, reading = _METRICS[metric]
    # Plotly draws a chart again for each margin that it must find itself, as for a legend that
    # wraps. So the legend has one name a line, and room for them all.
    legend_height = 16 + _LEGEND_LINE * sum(trace.showlegend is not False for trace in traces)
    x = {"title": "α, the accepted chance of an error", "tickformat": "~g", "automargin": False}
    y = {"title": axis_title, "tickformat": "~g" if metric == "apss" else PERCENT}
    drawn = figure(
        traces,
        x | {"range": [0, shown[-1]]},
        y | {"automargin": False},
        height=284 + legend_height,
        hovermode="x unified",
        shapes=[_marker(alpha)] if is_marked else [],
        margin={"l": 62, "r": 16, "t": legend_height, "b": 48, "autoexpand": False},
        legend={"y": 1, "yanchor": "bottom", "x": 0, "traceorder": "normal"},
        showlegend=True,
    )
    return Chart(title, reading, drawn)


def answered_chart(summaries: Mapping[str, Summary], rows: Mapping[str, Row]) -> Chart:
    """Draw error against the share answered, with the point that is certified at the rows' α."""
    traces = [_guide([0, 1], [next(iter(rows.values())).alpha] * 2, "promise, α")]
    for method, colour in colours_of(summaries).items():
        name = plain(name_of(method))
        line = go.Scatter(x=SHARES_ANSWERED, y=summaries[method].error_by_share, mode="lines")
        certified = go.Scatter(
            x=[1 - rows[method].empty_rate],
            y=np.nan_to_num([1 - rows[method].ecr_non_empty]),
            marker={"color": colour, "size": 14, "symbol": "diamond"},
            showlegend=False,
            cliponaxis=False,
        )
        traces.append(line.update(name=name, legendgroup=name, line_color=colour))
        traces.append(certified.update(name=name, legendgroup=name, mode="markers"))
    x = {"title": "Share of questions answered", "tickformat": PERCENT, "range": [0, 1]}
    y = {"title": "Wrong among shown", "tickformat": PERCENT, "rangemode": "tozero"}
    reading = (
        "Lines show the safest answers first. A diamond is what a filter shows at this α, on "
        "average. It lies under the dashed promise unless labels are so few that only the lucky "
        "filters, which the confidence allows for, show anything."
    )
    return Chart("Error against the share answered", reading, figure(traces, x, y, 340))


def trade_off_charts(
    summaries: Mapping[str, Summary], rows: Mapping[str, Row], guarantee: Guarantee
) -> list[Chart]:
    """Draw what the methods keep and how safely. Redrawing is slow, so one chart marks α."""
    alpha = next(iter(rows.values())).alpha
    if guarantee.whole_answers:
        return [answered_chart(summaries, rows), metric_chart(summaries, "answered", alpha)]
    metrics = ("apss", "true_share", "ecr", "empty_rate")
    return [metric_chart(summaries, name, alpha, is_marked=name == "apss") for name in metrics]


def slice_charts(
    outcomes: Outcomes, alpha: float, guarantee: Guarantee, method: str
) -> Iterator[Chart]:
    """Draw coverage by group, by model and by the number of claims kept."""
    for kind, slices in outcomes.by_kind(guarantee.whole_answers).items():
        advice = f"“Calibrate each {kind}” makes the promise for each."
        if kind in guarantee.grouping:
            advice = f"The promise holds for each {kind} taken alone, not for all at once."
        reading = f"An interval wholly left of the dotted promise falls short. {advice}"
        if slices:
            drawn = _slices_figure(slices, alpha, method, guarantee.whole_answers)
            yield Chart(f"By {kind}", reading, drawn)
    if not guarantee.whole_answers:
        reading = (
            "The promise is about all answers together. Empty answers lift it, so others may lie "
            "below the line."
        )
        yield Chart("By claims kept", reading, _slices_figure(outcomes.by_size(), alpha, method))


def _slices_figure(
    slices: Sequence[Slice], alpha: float, method: str, whole_answers: bool = False
) -> go.Figure:
    points = go.Scatter(
        x=[each.coverage for each in slices],
        y=[
            f"{plain(s.name or 'not stated')}<br>{s.answers} answers, {s.empty_rate:.0%} empty"
            for s in slices
        ],
        error_x={
            "array": [each.high - each.coverage for each in slices],
            "arrayminus": [each.coverage - each.low for each in slices],
        },
        mode="markers",
        marker={"color": colour_of(method), "size": 10},
    )
    what = "Right among shown" if whole_answers else "Coverage"
    x = {"title": f"{what}, 95% interval", "tickformat": PERCENT}
    return figure(
        [points], x, {"autorange": "reversed"}, 110 + 44 * len(slices), shapes=[_marker(1 - alpha)]
    )


def luck_chart(questions: int, alpha: float, confidence: float, unfiltered: float) -> Chart:
    """Draw how the coverage of one filter varies with the answers that calibrated it.

    No filter does worse than the share of answers that are right `unfiltered`.
    """
    edges = np.linspace(max(0.0, 1 - 2 * alpha - 0.1), 1, 121)
    traces = []
    for sure, colour in ((None, FALSE_COLOUR), (confidence, TRUE_COLOUR)):
        coverage = TrueCoverage.of(questions, alpha, sure)
        short = coverage.chance_below(np.array([1 - alpha]))[0] * (unfiltered < 1 - alpha)
        outcome = (
            f"up to {short:.0%} fall short"
            if coverage.rank
            else "too few answers, so nothing is kept"
        )
        traces.append(
            go.Scatter(
                x=(edges[1:] + edges[:-1]) / 2,
                y=np.diff(coverage.chance_below(edges) * (edges > unfiltered)),
                mode="lines",
                name=f"{f'{sure:.0%} confidence' if sure else 'usual promise'}: {outcome}",
                fill="tozeroy",
                fillcolor=faded(colour, 0.25),
                line={"color": colour, "dash": "solid" if sure else "dash"},
                hoverinfo="x",
            )
        )
    x = {"title": "True coverage of one filter", "tickformat": PERCENT}
    y = {"title": "How often", "showticklabels": False}
    reading = (
        f"A filter's threshold is set once, from {questions:,} labelled questions, and other "
        "questions would give another. Left of the dotted line, that one filter falls short. High "
        f"confidence makes this rare. None does worse than the unfiltered {unfiltered:.0%}."
    )
    drawn = figure(traces, x, y, 340, shapes=[_marker(1 - alpha)])
    return Chart("The luck of one filter", reading, drawn)


def plan_chart(plan: Plan) -> Chart:
    """Draw what more labels should buy."""
    found = plan.estimates
    names = [f"{each.more} more" if each.more else "as it is" for each in found]
    spread = {
        "array": [max(0, each.high - each.true_share) for each in found],
        "arrayminus": [max(0, each.true_share - each.low) for each in found],
        "color": NEUTRAL_COLOUR,
    }
    kept = [each.true_share for each in found]
    empty = [each.empty_rate for each in found]
    bars = [
        go.Bar(x=names, y=kept, name="True claims kept", marker_color=TRUE_COLOUR, error_y=spread),
        go.Bar(x=names, y=empty, name="Answers left empty", marker_color=NEUTRAL_COLOUR),
    ]
    reading = (
        "No guarantee. This is for a filter that uses every label, as on Deploy. The other pages "
        "keep some back to test it. Whiskers hold the middle 80% of filters."
    )
    drawn = figure(bars, {"title": "Labelled questions"}, {"tickformat": ".0%", "range": [0, 1.02]})
    return Chart(f"Estimate: what more labels should buy at α = {plan.alpha:g}", reading, drawn)
