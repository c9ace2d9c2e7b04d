"""What all charts share."""

import html
import re
from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

# Whole percents would repeat where ticks are closer than that.
PERCENT = ".2~%"
_TITLE_HEIGHT = 24


def plain(text: str) -> str:
    """Plotly reads tags in names and ticks."""
    return html.escape(text, quote=False)


def faded(colour: str, opacity: float = 0.15) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def figure(
    traces: list[go.Scatter | go.Bar | go.Waterfall],
    x: Mapping[str, object],
    y: Mapping[str, object],
    height: int = 300,
    **layout: object,
) -> go.Figure:
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0, "traceorder": "normal"}
    margin = {"l": 10, "r": 16, "t": 30, "b": 10}
    axes = {"xaxis": {"automargin": True, **x}, "yaxis": {"automargin": True, **y}}
    return go.Figure(
        traces, {"height": height, "margin": margin, "legend": legend, **axes, **layout}
    )


def titled(drawn: go.Figure, title: str) -> go.Figure:
    """Add a title in a strip of its own, which a page hides and a saved file shows."""
    top = {"text": plain(title), "x": 0.01, "y": 0.99, "yanchor": "top", "font": {"size": 15}}
    margin = drawn.layout.margin.t + _TITLE_HEIGHT
    return drawn.update_layout(
        title=top, margin_t=margin, height=drawn.layout.height + _TITLE_HEIGHT
    )


def load_plotly() -> None:
    """Plotly loads its classes, its template and its reader of arrays when each is first used."""
    line = go.Scatter(x=np.zeros(1), line={"width": 1})
    titled(figure([line], {"title": ""}, {"title": ""}, shapes=[{}]), "").to_json()


def with_svg_button(title: str) -> dict[str, object]:
    """Give Plotly's settings for a chart whose one tool saves it as SVG, named after its title."""
    name = "-".join(re.findall(r"\w+", title.lower()))
    return {
        "displayModeBar": True,
        "displaylogo": False,
        "modeBarButtons": [["toImage"]],
        "toImageButtonOptions": {"format": "svg", "filename": name, "width": 700},
    }
