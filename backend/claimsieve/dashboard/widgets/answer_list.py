"""A searchable, paged list of answers. The address says which answer and claim were picked."""

import math
from collections.abc import Callable

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from claimsieve.dashboard.views.browsing import Index
from claimsieve.dashboard.widgets.sidebar import settings
from claimsieve.dashboard.widgets.text import notice

PAGE_SIZE = 50


def go_to(answer_id: str, position: int | None = None) -> None:
    """Put an answer, and perhaps one of its claims, in the address as one step of the history."""
    st.query_params.update(answer=answer_id, claim=[] if position is None else str(position + 1))


def forget_answer() -> None:
    """Let the list begin afresh, as a callback of whatever narrows it."""
    st.session_state["forget-answer"] = True


def _picked(index: Index, matches: list[int]) -> int | None:
    """Find the answer of the address, or else open the list. No address is a dead end."""
    wanted = st.query_params.get("answer", "")
    if st.session_state.pop("forget-answer", False):
        wanted = ""
    # A sample is an answer of its own only while choosing is on.
    for name in (wanted, wanted.rpartition(" (sample ")[0]):
        if name in index.numbers:
            return index.numbers[name]
    if wanted:
        notice(f"{settings().dataset} has no answer “{wanted}”, so this is another.", "warning")
    if not matches:
        st.query_params.update(answer=[], claim=[])
        return None
    # In the address, it also stays in view when α moves it out of the list.
    go_to(index.answers[matches[0]].id)
    return matches[0]


def pick_answer(
    index: Index,
    matches: list[int],
    remark: Callable[[int], str] = lambda _: "",
    place: DeltaGenerator | None = None,
) -> tuple[int, int | None]:
    """Offer the matches, and return the number of the picked answer and the claim's position."""
    with st.container():
        chosen = _picked(index, matches)
    if chosen is None:
        notice("No answer matches. Change the search, the filter or α.")
        st.stop()
    page = matches.index(chosen) // PAGE_SIZE if chosen in matches else 0
    pages = max(1, math.ceil(len(matches) / PAGE_SIZE))
    shown = matches[page * PAGE_SIZE :][:PAGE_SIZE]
    if chosen not in shown:
        shown.insert(0, chosen)
    titles = {f"{index.answers[n].id} · {remark(n)}{index.title(n)}": n for n in shown}

    def choose() -> None:
        if st.session_state["listed"] in titles:
            go_to(index.answers[titles[st.session_state["listed"]]].id)

    def turn() -> None:
        if matches:
            first = (min(st.session_state["page"], pages) - 1) * PAGE_SIZE
            go_to(index.answers[matches[first]].id)

    row = (place or st).container(horizontal=True)
    st.session_state["listed"] = list(titles)[shown.index(chosen)]
    st.session_state["page"] = page + 1
    row.selectbox(f"Answer ({len(matches):,} match)", list(titles), key="listed", on_change=choose)
    row.number_input(f"Page (of {pages})", 1, key="page", on_change=turn, width=130)

    answer = index.answers[chosen]
    positions = {str(position + 1): position for position in range(len(answer.claims))}
    if st.query_params.get("answer") != answer.id:
        return chosen, None
    return chosen, positions.get(st.query_params.get("claim", ""))
