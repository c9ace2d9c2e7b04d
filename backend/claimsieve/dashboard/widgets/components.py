"""The parts of the dashboard that run in the browser, and the one that shows an answer."""

from collections.abc import Callable, Mapping
from pathlib import Path

import streamlit as st

from claimsieve.dashboard.views.answer import View, answer_content, reader_content
from claimsieve.dashboard.widgets.sidebar import settings
from claimsieve.data.answers import Answer
from claimsieve.filters.verdicts import Verdicts
from claimsieve.hashing import digest

ASSETS = Path(__file__).parent / "assets"


def component(name: str, *scripts: str) -> Callable[..., object]:
    """From the assets `name`.css and `name`.js, after those that all components share."""

    def source(*files: str) -> str:
        return "\n".join((ASSETS / file).read_text(encoding="utf-8") for file in files)

    return st.components.v2.component(
        name, css=source("claims.css", f"{name}.css"), js=source("dom.js", *scripts, f"{name}.js")
    )


_ANSWER = component("answer", "graph.js", "sources.js", "reader.js")


def show_answer(
    answer: Answer,
    panels: Mapping[str, Verdicts | None],
    view: View = "graph",
    *,
    selected: int | None = None,
    on_select: Callable[[int | None], None] | None = None,
    with_reader: bool = True,
    key: str = "answer",
) -> None:
    """Show the claims under each panel's verdicts, and the sources. One panel gets a reader too."""
    key = f"{key}-{view}"
    alpha = settings().alpha
    doubtful = settings().doubtful
    usual_looks = {"labels": "shown", "reader": doubtful}

    def share_alpha() -> None:
        if moved := st.session_state[key].get("alpha"):
            st.session_state["alpha"] = min(max(float(moved), 0.01), 0.5)

    def share_selection() -> None:
        if on_select and (clicked := st.session_state[key].get("clicked")):
            on_select(clicked["position"])

    def share_looks() -> None:
        for name, look in (st.session_state[key].get("looks") or {}).items():
            if name in usual_looks:
                st.query_params.update({name: [] if look == usual_looks[name] else look})

    content = answer_content(answer, panels, view, doubtful)
    data = content | {"hash": digest(content, with_reader), "alpha": alpha, "selected": selected}
    data["looks"] = {name: st.query_params.get(name, look) for name, look in usual_looks.items()}
    verdicts, *rivals = panels.values()
    if with_reader and verdicts and not rivals:
        data["reader"] = reader_content(answer, verdicts, alpha, doubtful)
    _ANSWER(
        key=key,
        data=data,
        on_alpha_change=share_alpha,
        on_clicked_change=share_selection,
        on_looks_change=share_looks,
    )
