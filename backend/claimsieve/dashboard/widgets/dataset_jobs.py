"""The Data page's jobs on an imported dataset: automatic labels, and a model's features."""

from typing import Any

import streamlit as st

from claimsieve.dashboard.jobs.labelling import Annotate, LabelAll, UndoAll
from claimsieve.dashboard.jobs.task import Task
from claimsieve.dashboard.widgets.drafts import choose_model, show_model_facts
from claimsieve.dashboard.widgets.job_progress import awaited, ready, start_afresh
from claimsieve.dashboard.widgets.text import notice
from claimsieve.datasets.label_store import has_verdict
from claimsieve.datasets.labeller import Tally, can_label, undoable
from claimsieve.datasets.library import Snapshot, current_answers, load_dataset
from claimsieve.features.interface import stamp_of
from claimsieve.features.registry import WITH_MODEL
from claimsieve.models.choice import ModelChoice
from claimsieve.models.interface import DEFAULT_MODEL

_COMPARE, _ASK = "Compare final answers", "Ask a judge model"
_WAYS = {
    _COMPARE: "Marks each answer and sample right or wrong. Says nothing of steps.",
    _ASK: "Labels each claim by its passages or its reference. A filter then promises agreement "
    "with that model.",
}


@st.cache_data(max_entries=16, show_spinner=False)
def _standing(snapshot: Snapshot) -> dict[str, tuple[str, str, str]]:
    """Give each annotator's default model, why it cannot run, and what it has read, if so."""
    answers = [answer for answer in load_dataset(snapshot.data) if answer.claims]
    found = {}
    for name, kind in WITH_MODEL.items():
        annotator = kind()
        obstacle = ""
        if needs := [need for need in map(annotator.lacks, answers) if need]:
            obstacle = f"Needs {needs[0]}, which {len(needs):,} of these answers lack."
        done = ""
        current = (stamp_of(answer, name) for answer in answers if not annotator.is_stale(answer))
        if stamps := [stamp for stamp in current if stamp]:
            models = ", ".join(sorted({stamp.model.name for stamp in stamps if stamp.model}))
            done = f"Read by {models}: {len(stamps):,} of {len(answers):,} answers."
        found[name] = (kind.default_for(answers), obstacle, done)
    return found


@st.cache_data(max_entries=8, show_spinner=False)
def _counts(snapshot: Snapshot) -> tuple[dict[str, tuple[int, int]], int]:
    """Count for each way the answers that it suits and those with no label, then those to undo."""
    answers = [answer for answer, _ in current_answers(snapshot.data)]
    counts = {}
    for way in _WAYS:
        if suited := [answer for answer in answers if can_label(answer, has_judge=way == _ASK)]:
            counts[way] = (len(suited), sum(not has_verdict(answer) for answer in suited))
    return counts, len(undoable(snapshot.data))


def _unfinished(snapshot: Snapshot) -> list[Task[Any]]:
    tasks: list[Task[Any]] = [*LabelAll.unfinished(), *UndoAll.unfinished(), *Annotate.unfinished()]
    return [task for task in tasks if task.owner == snapshot.owner]


def _start(task: Task[Any], snapshot: Snapshot) -> None:
    for stopped in _unfinished(snapshot):
        if stopped.job.state() != "running":
            stopped.job.forget()
    # Kept for its outcome, as the job changes the snapshot that would name it.
    st.session_state[f"last-job-{snapshot.owner}"] = task
    start_afresh(task)


def _show_jobs(snapshot: Snapshot) -> bool:
    """Show the dataset's unfinished jobs and the last outcome. Return whether one is running."""
    tasks = _unfinished(snapshot)
    for task in tasks:
        awaited(task)
    last = st.session_state.get(f"last-job-{snapshot.owner}")
    outcome = ready(last) if last else None
    if isinstance(outcome, Tally):
        notice(outcome.summary(), "success")
        if caution := outcome.caution():
            notice(caution, "warning")
    elif outcome is not None and isinstance(last, UndoAll):
        notice(f"Answers restored: {outcome:,}.", "success")
    return any(task.job.state() == "running" for task in tasks)


def _offer_labels(snapshot: Snapshot, is_busy: bool) -> None:
    counts, labelled = _counts(snapshot)
    ways = [way for way, (_, unlabelled) in counts.items() if unlabelled]
    with st.expander("Label from references or passages", expanded=bool(ways or labelled)):
        if not counts:
            st.caption(
                "Import a “reference” column with the right final answers, or the passages that "
                "the answers rest on, and they can be labelled here with no manual work."
            )
            return
        suited, unlabelled = counts[_ASK]
        basis = "a reference" if counts.get(_COMPARE) == counts[_ASK] else "passages or a reference"
        notice(f"Answers with {basis}: {suited:,}. Unlabelled: {unlabelled:,}.", "quiet")
        way = judge = None
        if ways:
            # Choosing the judge looks its model up, so that is never the default.
            first = 0 if _COMPARE in ways else None
            captions = [_WAYS[each] for each in ways]
            way = st.radio("How", ways, first, captions=captions, label_visibility="collapsed")
        can_start = bool(way) and not is_busy
        if way == _ASK:
            judge = choose_model(DEFAULT_MODEL, "labels")
            can_start &= show_model_facts(judge, "Judge")
        with st.container(horizontal=True):
            labelling = (LabelAll(snapshot=snapshot, judge=judge), snapshot)
            st.button("Label answers", on_click=_start, args=labelling, disabled=not can_start)
            if labelled:
                undoing = (UndoAll(snapshot=snapshot), snapshot)
                st.button("Undo automatic labels", on_click=_start, args=undoing, disabled=is_busy)


def _choose_annotator(name: str, default: str, obstacle: str, done: str) -> ModelChoice | None:
    kind = WITH_MODEL[name]
    box, about = st.columns([1, 5])
    is_chosen = box.checkbox(name.capitalize(), key=f"annotate-{name}", disabled=bool(obstacle))
    with about:
        notice(f"{kind.purpose} {obstacle}", "quiet")
        if done:
            notice(done, "success")
        if obstacle or not is_chosen:
            return None
        return choose_model(default, name, f"Model for {name}", kind.takes_server)


def _offer_annotators(snapshot: Snapshot, is_busy: bool) -> None:
    with st.expander("Let a model read the claims"):
        st.caption("A filter fitted afterwards usually keeps more, and runs the same models.")
        offered = {name: _choose_annotator(name, *_standing(snapshot)[name]) for name in WITH_MODEL}
        choices = {name: choice for name, choice in offered.items() if choice}
        button = st.container()
        are_told = [show_model_facts(choice, f"For {name}") for name, choice in choices.items()]
        button.button(
            "Run",
            type="primary",
            on_click=_start,
            args=(Annotate(dataset=snapshot.version, choices=choices), snapshot),
            disabled=is_busy or not choices or not all(are_told),
        )


def offer_jobs(snapshot: Snapshot) -> None:
    """Offer an imported dataset's jobs, one at a time. Labels that it has are never replaced."""
    with st.container():
        is_busy = _show_jobs(snapshot)
    _offer_labels(snapshot, is_busy)
    _offer_annotators(snapshot, is_busy)
