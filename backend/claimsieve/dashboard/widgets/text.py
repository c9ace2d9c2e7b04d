"""Showing text from users and models. Streamlit's own elements would read it as Markdown."""

import html
import mimetypes
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

import plotly.graph_objects as go
import streamlit as st

from claimsieve.dashboard.views.figures import titled, with_svg_button
from claimsieve.dashboard.views.tables import html_table
from claimsieve.dashboard.views.wording import in_page_words
from claimsieve.errors import Note


def notice(
    text: str | Note,
    kind: Literal["info", "warning", "error", "success", "quiet", "promise"] = "info",
) -> None:
    role = "alert" if kind == "error" else "note"
    is_plain = isinstance(text, str) and kind not in ("warning", "error")
    said = text if isinstance(text, str) and is_plain else in_page_words(text)
    st.html(f'<div class="notice {kind}" role="{role}">{html.escape(said)}</div>')


def warn_once(messages: Iterable[Note]) -> None:
    """Several results on one page can carry the same warning."""
    warned = st.session_state.setdefault("warned", set())
    for message in messages:
        if message not in warned:
            warned.add(message)
            notice(message, "warning")


def heading(title: str, purpose: str) -> None:
    st.header(title, anchor=False)
    st.caption(purpose)


def table(rows: Sequence[Mapping[str, object]]) -> None:
    """Its cells wrap, and it needs no pandas, which is slow to load."""
    if rows:
        st.html(html_table(rows))


def command(text: str) -> None:
    """`st.code` would load a highlighter of 1.5 MB before the page's charts could be drawn."""
    st.html(f'<code class="command" title="Click to select">{html.escape(text)}</code>')


def download(label: str, make: Callable[[], str | bytes], name: str, **more: Any) -> None:
    """Offer a file that is made only once its button is pressed."""
    kind, _ = mimetypes.guess_type(name)
    st.download_button(
        label, make, name, kind, icon=":material/download:", on_click="ignore", **more
    )


def chart(title: str, reading: str, drawn: go.Figure, key: str | None = None) -> None:
    """A chart under a line that says what to see in it."""
    st.html(f'<div class="chart-title"><b>{html.escape(title)}</b><br>{html.escape(reading)}</div>')
    st.plotly_chart(titled(drawn, title), key=key or title, config=with_svg_button(title))
