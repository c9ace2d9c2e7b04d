"""A claim graph as one HTML file, drawn by pyvis, that says what made it."""

import html
import itertools
import json
import math
import re
from collections.abc import Mapping
from typing import Any

from claimsieve.dashboard.views.answer import Card
from claimsieve.dashboard.views.layout import Layout, Spot, layouts
from claimsieve.dashboard.views.typeset import typeset
from claimsieve.dashboard.views.wording import FALSE_COLOUR, NEUTRAL_COLOUR, TRUE_COLOUR
from claimsieve.data.answers import Answer

_COLOURS = {"kept": TRUE_COLOUR, "own risk": FALSE_COLOUR, "provable error": FALSE_COLOUR}
# In pixels. A byte's width is generous: a card that outgrew its row could hide an edge.
_STRETCH, _MARGIN, _GAP, _LINE, _BYTE = 1.7, 10, 56, 14, 9
_OPTIONS = {
    "physics": {"enabled": False},
    "interaction": {"dragNodes": False},
    "edges": {"smooth": False, "color": NEUTRAL_COLOUR},
}
_FROM_THE_TOP = """<script>network.once("afterDrawing", () => {
  const {clientWidth, clientHeight} = document.getElementById("mynetwork");
  const scale = Math.min(1, clientWidth / (%d + 40));
  network.moveTo({scale, position: {x: %d, y: clientHeight / 2 / scale - 20}});
}); network.redraw();</script>"""


def _label(answer: Answer, card: Card, alpha: float) -> str:
    lines = [f"{card.position + 1} · {card.at(alpha).words}"]
    if card.parents:
        lines.append(f"Relies on {', '.join(str(parent + 1) for parent in card.parents)}")
    return "\n".join([*lines, "", answer.claims[card.position].text])


def _room(spot: Spot) -> float:
    return (spot.right - spot.left) * _STRETCH - 2 * _MARGIN


def _bands(layout: Layout, labels: Mapping[int, str]) -> list[tuple[int, int]]:
    """The top and bottom of each row."""
    heights = [0] * (max(spot.row for spot in layout.spots) + 1)
    for position, spot in enumerate(layout.spots):
        sizes = (len(line.encode()) * _BYTE for line in labels[position].split("\n"))
        lines = sum(max(1, math.ceil(size / _room(spot))) for size in sizes)
        heights[spot.row] = max(heights[spot.row], (lines + 1) * _LINE + 2 * _MARGIN)
    tops = itertools.accumulate((height + _GAP for height in heights), initial=0)
    return [(top, top + height) for top, height in zip(tops, heights, strict=False)]


def _draw_edges(network: Any, answer: Answer, layout: Layout, bands: list[tuple[int, int]]) -> None:
    """vis.js draws an edge straight, so each is a chain through unseen points along its lane."""
    for child, claim in enumerate(answer.claims):
        end = layout.spots[child]
        for parent in claim.parents:
            start = layout.spots[parent]
            points = [(start.x, bands[start.row][1])]
            for row, x in zip(range(start.row + 1, end.row), start.lanes, strict=False):
                points += [(x, y) for y in bands[row]]
            entry = min(max(end.x + (points[-1][0] - end.x) // 5, end.left + 8), end.right - 8)
            points.append((entry, bands[end.row][0]))
            names = [f"{x} {y}" for x, y in points]
            for name, (x, y) in zip(names, points, strict=True):
                network.add_node(name, " ", size=0.1, borderWidth=0, x=x * _STRETCH, y=y)
            for tail, head in itertools.pairwise(names):
                tip = {"to": {"enabled": head == names[-1], "scaleFactor": 0.7}}
                network.add_edge(tail, head, arrows=tip, dashes=answer.origin.edges_inferred)
            network.add_edge(parent, child, hidden=True)


def _heading(answer: Answer, settings: Mapping[str, str]) -> str:
    listed = "<br>".join(html.escape(f"{name}: {value}") for name, value in settings.items())
    inferred = " They are dashed because they were inferred from the text."
    return (
        '<header style="font: 14px/1.4 sans-serif; margin: 12px">'
        f"<h3>{typeset(answer.question)}</h3><p><small>{listed}</small></p>"
        "<p>Arrows lead from a claim to those that rely on it."
        f"{inferred if answer.origin.edges_inferred else ''} "
        "Drag to move, and scroll to zoom.</p></header>"
    )


def pyvis_page(answer: Answer, cards: list[Card], alpha: float, settings: Mapping[str, str]) -> str:
    """Claims are canvas labels: pyvis can show tooltips as HTML."""
    from pyvis.network import Network  # Loads IPython, which is slow.

    drawable = layouts(tuple(claim.parents for claim in answer.claims))
    column = Layout(400, tuple(Spot(row, 0, 400, 200, ()) for row in range(len(cards))))
    layout = drawable[0] if drawable else column
    labels = {card.position: _label(answer, card, alpha) for card in cards}
    bands = _bands(layout, labels)
    network = Network(height="72vh", directed=True, cdn_resources="in_line")
    for card in cards:
        spot = layout.spots[card.position]
        status = card.at(alpha).status
        top, bottom = bands[spot.row]
        network.add_node(
            card.position,
            labels[card.position],
            "box",
            {"border": _COLOURS.get(status, NEUTRAL_COLOUR), "background": "#ffffff"},
            x=(spot.left + spot.right) / 2 * _STRETCH,
            y=(top + bottom) / 2,
            margin=_MARGIN,
            widthConstraint=_room(spot),
            heightConstraint=bottom - top - 2 * _MARGIN,
            borderWidth=2,
            shapeProperties={"borderDashes": status != "kept"},
            chosen=False,
        )
    if drawable:
        _draw_edges(network, answer, layout, bands)
    network.set_options(json.dumps(_OPTIONS))
    outside = r'<(link|script)\s+(href|src)="https://cdn\.jsdelivr\.net[^>]*>(</script>)?'
    head, _, body = re.sub(outside, "", str(network.generate_html())).rpartition("<body>")
    width = layout.width * _STRETCH
    body = body.replace("</body>", f"{_FROM_THE_TOP % (width, width / 2)}</body>")
    return f"{head}<body>{_heading(answer, {'α': f'{alpha:g}', **settings})}{body}"
