"""The two parts of the dashboard that run in the browser."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import streamlit as st

from claimsieve.data.answers import Answer
from claimsieve.hashing import digest
from claimsieve.ui.sidebar import settings
from claimsieve.views.graph import STATUS_WORDS, Card
from claimsieve.views.typeset import typeset

ASSETS = Path(__file__).parent / "assets"


def _source(*names: str) -> str:
    return "\n".join((ASSETS / name).read_text(encoding="utf-8") for name in names)


_ANSWER = st.components.v2.component(
    "answer", css=_source("claims.css", "answer.css"), js=_source("dom.js", "graph.js", "answer.js")
)
_LABELLER = st.components.v2.component(
    "labeller", css=_source("claims.css", "labeller.css"), js=_source("dom.js", "labeller.js")
)


def show_answer(
    answer: Answer,
    panels: Mapping[str, list[Card]],
    view: Literal["graph", "text"] = "graph",
    selected: int | None = None,
    on_select: Callable[[int | None], None] | None = None,
    by_vote: bool = False,
) -> None:
    """One panel is shown beside its filtered text, and two are shown side by side."""
    key = f"answer-{view}"
    content = {
        "question": typeset(answer.question),
        "panels": [
            {"title": title, "cards": list(map(asdict, cards))} for title, cards in panels.items()
        ],
        "view": view,
        "inferred": answer.edges_inferred,
        "labelled": answer.is_labelled,
        "byVote": by_vote,
        "words": STATUS_WORDS,
    }

    def share_alpha() -> None:
        if alpha := st.session_state[key].get("alpha"):
            st.session_state["alpha"] = min(max(float(alpha), 0.01), 0.5)

    def share_selection() -> None:
        if on_select and (clicked := st.session_state[key].get("clicked")):
            on_select(clicked["position"])

    data = content | {"hash": digest(content), "alpha": settings().alpha, "selected": selected}
    _ANSWER(key=key, data=data, on_alpha_change=share_alpha, on_clicked_change=share_selection)


def show_labeller(
    answer: Answer, revision: int, on_action: Callable[[dict[str, Any]], None]
) -> None:
    """The browser sends one action at a time, and the next once `handled` echoes its number."""

    def act() -> None:
        action = st.session_state["labeller"].get("action")
        if action and action["number"] != st.session_state.get("handled"):
            st.session_state["handled"] = action["number"]
            on_action(action)

    claims = [
        {"html": typeset(c.text), "text": c.text, "parents": c.parents, "label": c.label}
        for c in answer.claims
    ]
    data = {
        "id": answer.id,
        "revision": revision,
        "question": typeset(answer.question),
        "claims": claims,
    }
    _LABELLER(
        key="labeller",
        data=data | {"handled": st.session_state.get("handled")},
        on_action_change=act,
    )
