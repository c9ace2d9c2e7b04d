"""Showing a job's progress until its result is there."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from claimsieve.dashboard.jobs.task import Task
from claimsieve.dashboard.widgets.sidebar import is_read_only
from claimsieve.dashboard.widgets.text import notice, warn_once

T = TypeVar("T")
ShowDetail = Callable[[Any], None]

# The session's set of the jobs that the page shows by itself.
ON_PAGE = "jobs-on-page"
_CANCELLED = "Cancelled. Model output that was already finished is kept."
_INTERRUPTED = "This was interrupted, perhaps for lack of memory."


@st.cache_resource(max_entries=48, show_spinner=False, validate=lambda found: found is not None)
def _shared_result(key: str, _task: Task[Any]) -> Any:
    return _task.stored()


def ready(task: Task[T]) -> T | None:
    """The result, read once and shared by all browser tabs."""
    result: T | None = _shared_result(task.job.key, task)
    return result


def was_started(task: Task[T]) -> bool:
    return ready(task) is not None or task.job.state() != "new"


def show_progress(task: Task[Any], key: str, show_detail: ShowDetail | None = None) -> None:
    """Say what a running job is doing or waiting for, above its bar and its Cancel button."""
    progress = task.job.progress()
    count = f": {progress.done:,} of {progress.total:,}" if progress.total else "…"
    left = f", about {progress.seconds_left:.0f} s left" if progress.seconds_left else ""
    with st.container(border=True, gap="small"):
        # The button comes first, so that it does not move as the rest grows.
        with st.container(horizontal=True, vertical_alignment="center"):
            notice(f"{task.title}. It goes on if you leave, and its result is kept.", "quiet")
            st.button("Cancel", on_click=task.job.cancel, key=key)
        # Not the bar's own label, which is Markdown: a message can hold a model's name.
        st.text(f"{progress.message}{count}{left}")
        with st.container():
            if progress.total:
                st.progress(min(progress.done / progress.total, 1.0))
        if show_detail and progress.detail:
            show_detail(progress.detail)


def show_stop(task: Task[Any], key: str, retry: Callable[[], None] | None = None) -> None:
    """Say why a job stopped short, and offer to start it again, or after an error to `retry`."""
    error = task.job.progress().error if task.job.state() == "failed" else None
    notice(f"{task.title} has stopped.", "quiet")
    if error:
        notice(error, "error")
    else:
        notice(_CANCELLED if task.job.state() == "cancelled" else _INTERRUPTED, "warning")
    again = retry if error and retry else task.start
    st.button("Try again" if error else "Resume", on_click=again, key=f"again-{key}")


def _watch(task: Task[Any], show_detail: ShowDetail | None, key: str, is_quiet: bool) -> None:
    if task.job.state() != "running" or ready(task) is not None:
        st.rerun()
    if not is_quiet:
        show_progress(task, f"cancel-{key}", show_detail)


def awaited(
    task: Task[T],
    show_detail: ShowDetail | None = None,
    key: str = "",
    retry: Callable[[], None] | None = None,
    is_quiet: bool = False,
) -> T | None:
    """Return the result if it is there. Otherwise start the job, and show its state.

    `key` tells apart two places on a page that may wait for the same job. A quiet wait shows
    neither progress nor warnings.
    """
    state = task.job.state()
    # Looked for after the state, as a job that has just ended is "new" again.
    if (result := ready(task)) is not None:
        warn_once([] if is_quiet else task.warnings())
        return result
    st.session_state[ON_PAGE].add(task.job.key)
    if is_read_only():
        notice(
            "This read-only dashboard has no stored result for these settings. Its owner can "
            "add one with `claimsieve prepare`."
        )
    elif state in ("new", "running"):
        if state == "new":
            task.start()
        watch = st.fragment(_watch, run_every=task.refresh_seconds)
        watch(task, show_detail, task.job.key + key, is_quiet)
    else:
        show_stop(task, task.job.key + key, retry)
    return None


def required(task: Task[T]) -> T:
    """Like `awaited`, but the page ends here until there is a result."""
    if (result := awaited(task)) is None:
        st.stop()
    return result


def supersede(purpose: str, task: Task[Any]) -> None:
    """End this tab's last job for a purpose, or a drag along a slider would leave one a step."""
    if (last := st.session_state.get(purpose, task.job)) != task.job:
        last.cancel()
        last.forget()
    st.session_state[purpose] = task.job


def on_request(task: Task[T], label: str) -> T | None:
    """Like `awaited`, but the job starts only at the press of a button."""
    if was_started(task):
        return awaited(task)
    st.button(label, type="primary", on_click=task.start)
    return None


def start_afresh(task: Task[Any]) -> None:
    """Run a task again, whatever is stored."""
    _shared_result.clear(task.job.key, task)
    task.start_afresh()
