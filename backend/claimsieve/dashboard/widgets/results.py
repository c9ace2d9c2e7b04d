"""Stored results, loaded once and shared by all browser tabs."""

from dataclasses import dataclass, replace

import streamlit as st

from claimsieve.conformal.guarantees import Guarantee
from claimsieve.dashboard.jobs.analyses import Analyse, Outline, Planning, Read, Summarise, prepare
from claimsieve.dashboard.views.browsing import Index
from claimsieve.dashboard.views.wording import (
    labels_sentence,
    outlook_sentence,
    promise_sentence,
    unproved_sentence,
)
from claimsieve.dashboard.widgets.job_progress import (
    awaited,
    ready,
    required,
    supersede,
    was_started,
)
from claimsieve.dashboard.widgets.sidebar import is_read_only, link, settings
from claimsieve.dashboard.widgets.text import notice, warn_once
from claimsieve.data.labels import judges_among
from claimsieve.datasets.library import Snapshot, catalogue_entry, load_dataset
from claimsieve.evaluation.analysis import Analysis, Summary
from claimsieve.evaluation.metrics import Row
from claimsieve.features.table import left_out
from claimsieve.filters.labelled import AUTOMATIC, Prepared
from claimsieve.filters.trials import Trial, labels_needed
from claimsieve.scorers.registry import why_unavailable
from claimsieve.scorers.splits import FEWEST_QUESTIONS
from claimsieve.spec import FitSpec

_MOST_SHORTFALLS = 3


@dataclass(frozen=True)
class Results:
    """When choosing, the answers include the samples, and only `Tested.chosen` reach a reader."""

    prepared: Prepared
    index: Index
    analysis: Analysis


@st.cache_resource(max_entries=4, show_spinner="Loading the answers and their features…")
def _prepared(snapshot: Snapshot, spec: FitSpec) -> tuple[Prepared, Index]:
    labelled = prepare(snapshot, spec)
    return labelled, Index(labelled.answers)


def _loaded(snapshot: Snapshot, spec: FitSpec) -> tuple[Prepared, Index]:
    """Share one copy among all the settings that read the same answers and features."""
    skipped = tuple(name for name in sorted(left_out(spec.without)) if name in AUTOMATIC)
    return _prepared(snapshot, FitSpec(choose=spec.choose, without=skipped))


@st.cache_resource(max_entries=2, show_spinner="Reading the answers…")
def _whole_dataset(snapshot: Snapshot) -> tuple[Index, int]:
    """Read every answer, and count the questions that have labels."""
    dataset = load_dataset(snapshot.data)
    return Index(dataset), len({answer.question_hash for answer in dataset.labelled})


@st.cache_resource(max_entries=2, show_spinner=False)
def _with_unlabelled(snapshot: Snapshot, choose: bool, _judged: Index) -> Index:
    whole, _ = _whole_dataset(snapshot)
    rest = [a for a in whole.answers if not a.is_labelled and a.id not in _judged.numbers]
    return Index([*_judged.answers, *rest])


@st.cache_resource(max_entries=16, show_spinner=False)
def _analysis(key: str, _prepared: Prepared, _spec: FitSpec, _trained: list[Trial]) -> Analysis:
    return Analysis(_prepared.examples, _spec, _trained)


@st.cache_resource(max_entries=64, show_spinner="Testing the filter…")
def _summary(token: str, _analysis: Analysis, guarantee: Guarantee, at_most: int | None) -> Summary:
    return Summary.of(_analysis, guarantee, at_most)


def _lacks_labels(snapshot: Snapshot) -> bool:
    is_imported = catalogue_entry(snapshot.data) is None
    return is_imported and _whole_dataset(snapshot)[1] < FEWEST_QUESTIONS


def require_dataset() -> Outline:
    """The page ends here until the sidebar's dataset is read. A download waits for consent."""
    snapshot = settings().snapshot
    task = Read(snapshot=snapshot)
    entry = catalogue_entry(snapshot.data)
    if not was_started(task) and not is_read_only():
        if entry and not entry.is_at_hand:
            source = f"Source: {entry.publisher}. Licence: {entry.licence}."
            notice(f"This dataset is not on this machine yet. {source}")
            st.button("Download it", type="primary", on_click=task.start)
            st.stop()
        if _lacks_labels(snapshot):
            notice(f"{snapshot.data} has too few labelled answers for this page. Label them first.")
            link("label", "Label answers", ":material/checklist:")
            st.stop()
    return required(task)


def analysis_of(spec: FitSpec) -> Analysis | None:
    """None while it trains, or if it cannot be had. Either way the page says so."""
    task = Analyse(snapshot=settings().snapshot, spec=spec)
    would_start = not was_started(task) and not is_read_only() and not spec.choose
    if would_start and (reason := why_unavailable(spec, require_dataset().families)):
        notice(reason, "warning")
        return None
    if (trained := awaited(task)) is None:
        return None
    labelled, _ = _loaded(task.snapshot, spec)
    return _analysis(task.job.key, labelled, task.spec, trained)


def summary_of(method: str, at_most: int | None = None) -> Summary | None:
    """The figures that every page gives. Stored ones need not wait for the answers to load."""
    chosen = settings()
    spec = chosen.spec_of(method)
    task = Summarise(snapshot=chosen.snapshot, spec=spec)
    if not at_most and (stored := ready(task)):
        warn_once(task.warnings())
        return stored
    analysis = analysis_of(spec)
    return _summary(analysis.token, analysis, chosen.guarantee, at_most) if analysis else None


def current_summary() -> Summary:
    require_dataset()
    if (summary := summary_of(settings().method)) is None:
        st.stop()
    return summary


def row_of(summary: Summary, method: str) -> Row:
    """At the sidebar's α, and under the name that pages show."""
    return replace(summary.rows[settings().place], method=method)


def current_promise() -> str:
    outline = require_dataset()
    return promise_sentence(settings().spec, outline, outline.is_example)


def show_labels() -> None:
    outline = require_dataset()
    notice(labels_sentence(outline.labellers, outline.labels_about), "quiet")


def _show_outlook() -> None:
    """Say how many labels a promise about whole answers needs. That depends on the errors too."""
    chosen = settings()
    task = Planning(snapshot=chosen.snapshot, spec=chosen.spec)
    supersede("planning", task)
    if is_read_only():
        notice(unproved_sentence(chosen.alpha), "warning")
    elif plan := awaited(task):
        notice(outlook_sentence(plan), "warning")


def show_cautions(calibrating: int, at_most: int | None = None) -> None:
    """Warn of labels by a model, and give one count if labels are too few for the sidebar's α."""
    chosen = settings()
    outline = require_dataset()
    if (judges := judges_among(outline.labellers)) and not outline.is_example:
        doubt = f"The promise is of agreement with {' and '.join(judges)}, which may be wrong."
        notice(f"This dataset has model-labelled answers. {doubt}", "warning")
    lacking = []
    # An exact count loads the answers. Splits differ by one calibration question at most.
    is_ample = (at_most or calibrating) > chosen.guarantee.questions_needed(chosen.alpha)
    if chosen.guarantee.grouping or not is_ample:
        labelled, _ = _loaded(chosen.snapshot, chosen.spec)
        lacking = labels_needed(labelled.examples, chosen.spec, at_most=at_most)
    is_limited_by_size = bool(lacking) and not any(each.more for each in lacking)
    if chosen.guarantee.whole_answers and not is_limited_by_size:
        _, most_empty = current_summary().bands["empty_rate"]
        if lacking or most_empty[chosen.place] == 1:
            _show_outlook()
    elif lacking:
        messages = [each.message for each in lacking[:_MOST_SHORTFALLS]]
        if len(lacking) > _MOST_SHORTFALLS:
            messages.append(f"{len(lacking) - _MOST_SHORTFALLS} more fall short.")
        notice("\n".join(messages), "warning")


def _results_if_ready() -> Results | None:
    chosen = settings()
    require_dataset()
    # In one container, so that what follows keeps its place as notices come and go.
    with st.container():
        if (analysis := analysis_of(chosen.spec)) is None:
            return None
        show_cautions(analysis.calibration_questions)
    return Results(*_loaded(chosen.snapshot, chosen.spec), analysis)


def current_results() -> Results:
    """For the whole sidebar, under its warnings. The page ends here until they are ready."""
    if (results := _results_if_ready()) is None:
        st.stop()
    return results


def all_answers() -> tuple[Index, Analysis | None]:
    """Give every answer, labelled or not. Those that the analysis judges, if any, come first."""
    chosen = settings()
    if _lacks_labels(chosen.snapshot):
        notice("A filter needs labelled answers. Until then, this shows sources and slips.")
    elif results := _results_if_ready():
        index = results.index
        if catalogue_entry(chosen.dataset) is None:
            index = _with_unlabelled(chosen.snapshot, chosen.spec.choose, index)
        return index, results.analysis
    return _whole_dataset(chosen.snapshot)[0], None
