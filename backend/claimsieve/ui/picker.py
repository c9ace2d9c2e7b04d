"""A searchable, paged list of answers. The choice is kept in the URL."""

import math
from collections.abc import Callable

import streamlit as st

from claimsieve.data.answers import Dataset
from claimsieve.ui.text import notice

PAGE_SIZE = 50


def _opening(question: str) -> str:
    text = " ".join(question.split())
    return text if len(text) <= 110 else f"{text[:110]}…"


def forget_answer() -> None:
    for name in ("answer", "claim"):
        st.query_params.pop(name, None)


def pick_answer(
    answers: Dataset, matches: list[int], chosen: int | None, remark: Callable[[int], str]
) -> int:
    """The chosen answer stays when α moves it out of the list, so the graph never jumps."""
    listing, paging = st.columns([6, 1])
    pages = max(1, math.ceil(len(matches) / PAGE_SIZE))
    page = paging.number_input(f"Page (of {pages})", 1, key="page", on_change=forget_answer)
    start = (min(page, pages) - 1) * PAGE_SIZE
    shown = matches[start : start + PAGE_SIZE]
    if chosen is None and not shown:
        notice("No answer matches. Change the search, the filter or α.")
        st.stop()
    chosen = shown[0] if chosen is None else chosen
    titles = {
        f"{answers[n].id} · {remark(n)}{_opening(answers[n].question)}": n
        for n in (shown if chosen in shown else [chosen, *shown])
    }

    def choose() -> None:
        if (number := titles.get(st.session_state["listed"])) is not None:
            forget_answer()
            st.query_params["answer"] = answers[number].id

    st.session_state["listed"] = next(title for title, number in titles.items() if number == chosen)
    listing.selectbox(
        f"Answer ({len(matches):,} match)", list(titles), key="listed", on_change=choose
    )
    if st.query_params.get("answer") != answers[chosen].id:
        st.query_params["answer"] = answers[chosen].id
    return chosen
