"""A served filter's figures over time, and what to make of them."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from math import log10
from typing import Literal

import plotly.graph_objects as go

from claimsieve.dashboard.views.figures import figure
from claimsieve.dashboard.views.wording import FALSE_COLOUR, NEUTRAL_COLOUR, TRUE_COLOUR
from claimsieve.evaluation.drift import ALARM_LEVEL, FEWEST_TESTED
from claimsieve.serving.metrics import labelled
from claimsieve.serving.monitor import Monitor, Period, Reading

WHAT_TO_DO = (
    "Find what changed: the model, its prompt, or what people ask. The warnings may say.",
    "Serve with `--sample NAME`, and label that dataset on the Label page.",
    "Run `claimsieve check FILTER.json NAME`, to see whether the promise still holds.",
    "Fit a filter on the new labels, serve it, and acknowledge the alarm.",
)
# From this share of answers with a mismatch, nothing is shown as fine.
MANY_MISMATCHES = 0.1
_LEAST_DRAWN = 1e-9


def _times(periods: Sequence[Period]) -> list[datetime]:
    return [datetime.fromtimestamp(period.start, UTC).replace(tzinfo=None) for period in periods]


def _time_axis(periods: Sequence[Period]) -> dict[str, object]:
    """Left to itself, Plotly would show one period on a scale of milliseconds."""
    first, last = _times([periods[0], periods[-1]])
    margin = max(timedelta(minutes=2), (last - first) / 40)
    return {"title": "Time (UTC)", "type": "date", "range": [first - margin, last + margin]}


def _line(
    periods: Sequence[Period], values: Sequence[object], name: str, colour: str
) -> go.Scatter:
    style = {"line": {"color": colour}, "marker": {"size": 4}}
    return go.Scatter(x=_times(periods), y=values, name=name, mode="lines+markers", **style)


def shares_chart(periods: Sequence[Period]) -> go.Figure:
    kept = [period.kept / period.claims if period.claims else None for period in periods]
    traces = [
        _line(periods, kept, "Claims kept", TRUE_COLOUR),
        _line(periods, [p.empty / p.answers for p in periods], "Empty answers", FALSE_COLOUR),
        _line(periods, [p.warned / p.answers for p in periods], "With a warning", NEUTRAL_COLOUR),
    ]
    return figure(traces, _time_axis(periods), {"tickformat": ".0%", "range": [-0.03, 1.03]})


def drift_chart(periods: Sequence[Period]) -> go.Figure:
    p_values = [None if p.p_value is None else max(p.p_value, _LEAST_DRAWN) for p in periods]
    axis = {"type": "log", "range": [log10(_LEAST_DRAWN) - 0.3, 0.3], "exponentformat": "power"}
    drawn = figure([_line(periods, p_values, "p-value", NEUTRAL_COLOUR)], _time_axis(periods), axis)
    line = {"color": FALSE_COLOUR, "dash": "dash", "width": 1.5}
    drawn.add_hline(ALARM_LEVEL, line=line, name=f"Alarm below {ALARM_LEVEL:g}", showlegend=True)
    return drawn.update_layout(showlegend=True)


def traffic_chart(periods: Sequence[Period]) -> go.Figure:
    counts = [period.answers for period in periods]
    bars = go.Bar(x=_times(periods), y=counts, marker={"color": NEUTRAL_COLOUR}, name="Answers")
    return figure([bars], _time_axis(periods), {"title": "Answers"}, height=220)


def standing(monitor: Monitor) -> tuple[str, Literal["error", "warning", "info", "success"]]:
    """Say how a served filter stands, and how grave that is."""
    reading = monitor.read()
    window = reading.window
    if reading.alarm_time:
        when = datetime.fromtimestamp(reading.alarm_time, UTC)
        return (
            f"Drift alarm, since {when:%d %B %Y, %H:%M} UTC (new question {window.alarm_at:,} of "
            f"{window.questions:,}). Served answers scored unlike the calibration answers, so the "
            "promise may not hold."
        ), "error"
    if (share := monitor.mismatch_share()) >= MANY_MISMATCHES:
        return (
            f"{share:.0%} of the latest answers differ from the calibration in a way that the "
            "filter can see, so they are not guaranteed. The warnings say how."
        ), "warning"
    if window.p_value is None:
        return f"Not tested for drift yet. That takes about {FEWEST_TESTED} new questions.", "info"
    return (
        f"No drift found in the latest {len(window.latest)} of {window.questions:,} new questions. "
        "Errors can still grow while risks stay alike, and only labels show that."
    ), "success"


def headline_figures(reading: Reading) -> dict[str, str]:
    def share(part: str, whole: str) -> str:
        return f"{reading.total(part) / reading.total(whole):.0%}" if reading.total(whole) else "–"

    requests = labelled(reading, "requests")
    failed = sum(count for label, count in requests.items() if not label.endswith(" 200"))
    seconds, count = sum(labelled(reading, "seconds").values()), sum(requests.values())
    return {
        "Answers": f"{reading.total('answers'):,}",
        "Claims kept": share("kept", "claims"),
        "Empty answers": share("empty", "answers"),
        "With a warning": share("warned", "answers"),
        "Failed requests": f"{failed:,.0f}",
        "Mean time": f"{1000 * seconds / count:,.0f} ms" if count else "–",
    }


def warning_rows(reading: Reading) -> list[dict[str, str]]:
    counts = sorted(labelled(reading, "warnings").items(), key=lambda pair: -pair[1])
    return [{"Warned about": kind, "Answers": f"{count:,.0f}"} for kind, count in counts]
