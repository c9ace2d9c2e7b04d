"""What surrounds every page: the sidebar, and the tray of jobs that the page does not show."""

from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from claimsieve.dashboard.jobs.task import Task
from claimsieve.dashboard.widgets.job_progress import ON_PAGE, show_progress, show_stop
from claimsieve.dashboard.widgets.sidebar import draw_sidebar, is_read_only
from claimsieve.dashboard.widgets.text import notice
from claimsieve.errors import ClaimSieveError


@st.fragment(run_every=1)
def _running_jobs(tasks: list[Task[Any]]) -> None:
    seen: set[str] = st.session_state["jobs-seen"]
    # A new job waits for the next second, by when the page has said whether it shows it.
    elsewhere = [task for task in tasks if task.job.key in seen - st.session_state[ON_PAGE]]
    seen.update(task.job.key for task in tasks)
    if any(task.job.state() != "running" for task in elsewhere):
        st.rerun()  # The page may show what the job has changed.
    if elsewhere:
        with st.expander("Running jobs", key="unfolded-tray"):
            for task in elsewhere:
                show_progress(task, f"stop-{task.job.key}")


def _show_tray() -> None:
    """Show each running job, and each failure of one that this tab saw running."""
    seen: set[str] = st.session_state.setdefault("jobs-seen", set())
    running = []
    tasks: list[Task[Any]] = Task.unfinished()
    for task in tasks:
        key = task.job.key
        state = task.job.state()
        if state == "running":
            running.append(task)
        elif key in st.session_state[ON_PAGE]:
            seen.discard(key)
        elif key in seen and state in ("failed", "interrupted"):
            with st.container(border=True, gap="small"):
                show_stop(task, f"tray-{key}")
                st.button("Dismiss", on_click=seen.discard, args=[key], key=f"dismiss-{key}")
    if running:
        _running_jobs(running)


def show_page(page: StreamlitPage) -> None:
    st.html(Path(__file__).parent / "assets" / "page.css")
    st.session_state["warned"] = set()
    st.session_state.setdefault(ON_PAGE, set())
    try:
        draw_sidebar(is_idle=page.title == "Data")
        # Before the page, as nothing can be drawn once a page has stopped.
        with st.container(key="tray"):
            if not is_read_only():
                _show_tray()
        st.session_state[ON_PAGE] = set()
        page.run()
    except ClaimSieveError as error:
        notice(error.note, "error")
