"""Training one scorer, watching it, and keeping it as a method."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import partial

import streamlit as st

from claimsieve.dashboard.jobs.runs import Run, Train, saved_runs
from claimsieve.dashboard.views.browsing import PAPER_METHOD
from claimsieve.dashboard.views.explanations import cooling_chart, history_chart, runs_chart
from claimsieve.dashboard.views.tables import headline
from claimsieve.dashboard.views.wording import name_of, run_sentence
from claimsieve.dashboard.widgets.job_progress import awaited, start_afresh
from claimsieve.dashboard.widgets.results import (
    current_results,
    require_dataset,
    row_of,
    summary_of,
)
from claimsieve.dashboard.widgets.sidebar import (
    control,
    is_read_only,
    is_turned_off,
    settings,
    use_method,
)
from claimsieve.dashboard.widgets.text import chart, heading, notice, table
from claimsieve.data.labels import judges_among
from claimsieve.datasets.library import Snapshot, catalogue_entry, dataset_names
from claimsieve.scorers.method import RELAXED
from claimsieve.spec import FitSpec

HISTORY = {
    "loss": ("Loss", "Noisy, as each step splits the answers afresh. Lower is better."),
    "validation": (
        "Validation",
        "One split's unseen answers, at several α, so it differs from the table. Higher is better.",
    ),
    "training": ("Training", "On the answers that it learns from, which flatters the scorer."),
}
COOLING = {
    "threshold": ("Threshold", "The soft one settles on the hard one."),
    "kept": ("Kept set", "So does the number of claims kept."),
    "agreement": ("Agreement", "In the limit both keep the same claims."),
}


def show_history(history: Sequence[Mapping[str, float]], method: str, key: str = "") -> None:
    metrics = [metric for metric in HISTORY if metric in history[0]]
    for column, metric in zip(st.columns(len(metrics)), metrics, strict=True):
        with column:
            chart(*HISTORY[metric], history_chart(history, metric, method), f"{metric}{key}")


def show_run(run: Run) -> None:
    labels = "; ".join(run.labelled_by)
    notice(f"{run.title} was trained on {data_of(run)}. Labels: {labels}.", "success")
    is_usable = run.belongs_to(chosen.snapshot)
    if not is_usable:
        notice(f"These are its figures as saved, at α = {run.result.alpha:g}.", "quiet")
        table([headline(replace(run.result, method=run.title), run.spec.guarantee)])
    elif run.title == chosen.method:
        current_results()
    else:
        st.button("Use this run on every page", on_click=use_method, args=[run.title])
    if is_usable and (summary := summary_of(run.title)):
        table([headline(row_of(summary, run.title), chosen.guarantee)])
    if run.history:
        show_history(run.history, run.spec.method)
    if run.cooling:
        st.subheader("The smooth filter becomes the real one as it cools", anchor=False)
        for column, (metric, (title, reading)) in zip(st.columns(3), COOLING.items(), strict=True):
            with column:
                chart(title, reading, cooling_chart(run.cooling, metric, run.spec.method))


def tuned(spec: FitSpec) -> FitSpec:
    """Draw the controls for DCF's settings, if the method has any."""
    if spec.method not in RELAXED:
        notice(
            f"{name_of(spec.method)} is fitted in one go, so it is shown learning from more "
            "and more questions. DCF learns step by step."
        )
        st.button("Switch to DCF, the paper's method", on_click=use_method, args=[PAPER_METHOD])
        return spec
    own = [setting for setting in fields(FitSpec) if setting.metadata["dcf"]]
    values = {}
    for column, setting in zip(st.columns(len(own), gap="medium"), own, strict=True):
        with column:
            values[setting.name] = control(setting)
    return replace(spec, **values)


def offer_training(spec: FitSpec, taken: set[str]) -> None:
    numbered = (f"{spec.method} {number}" for number in itertools.count(1))
    usual = next(name for name in numbered if name not in taken)
    with (
        st.form("training", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        typed = st.text_input("Name of the run", max_chars=40, placeholder=usual, width=300)
        is_sent = st.form_submit_button("Train", type="primary")
    if is_sent and (name := " ".join(typed.split()) or usual) in taken:
        notice(f"A run is already called {name!r}. Choose another name.", "warning")
    elif is_sent:
        # A deleted run of the same name may have left its result behind.
        start_afresh(Train(snapshot=chosen.snapshot, spec=spec, name=name))
        st.rerun()


def watch(task: Train) -> None:
    """Show an unfinished run, whichever dataset and method the sidebar has."""
    awaited(task, partial(show_history, method=task.spec.method, key=task.job.key))
    if task.job.state() != "running":
        st.button("Discard", on_click=task.job.forget, key=f"discard-{task.job.key}")


def train() -> Run | None:
    """The saved run that has the chosen settings, if there is one."""
    spec = chosen.spec if chosen.method in chosen.runs else tuned(chosen.spec)
    same = (run for title, run in chosen.runs.items() if chosen.spec_of(title) == spec)
    found = chosen.runs.get(chosen.method) or next(same, None)
    is_under_way = any(
        (t.snapshot.data, t.spec.for_training()) == (chosen.dataset, spec.for_training())
        for t in unfinished
    )
    if not found and not is_under_way:
        offer_training(spec, {run.name for run in runs.values()} | {t.name for t in unfinished})
    return found


def data_of(run: Run) -> str:
    is_current = run.data in dataset_names() and run.belongs_to(Snapshot.of(run.data))
    return run.data if is_current else f"{run.data}, since replaced or removed"


def delete(doomed: list[Run]) -> None:
    for run in doomed:
        run.delete()
    st.session_state["runs"] = []
    if chosen.method in [run.title for run in doomed]:
        use_method(FitSpec.method)


def offer_deletion(doomed: list[Run]) -> None:
    with st.popover("Delete…", icon=":material/delete:"):
        notice(f"Delete {', '.join(run.title for run in doomed)}? This cannot be undone.")
        st.button("Delete", type="primary", on_click=delete, args=[doomed])


def promise_of(run: Run) -> str:
    entry = catalogue_entry(run.data)
    if entry and entry.example:
        return "None, as the answers are made up."
    return run.spec.guarantee.sentence(run.result.alpha, judges=judges_among(run.labelled_by))


def list_runs() -> None:
    table(
        [
            {
                "Run": title,
                "Data": data_of(run),
                "Settings": run_sentence(run.spec).removeprefix("A saved run: "),
                "Promise when saved": promise_of(run),
                "Empty": f"{run.result.empty_rate:.1%}",
                "True claims kept": f"{run.result.true_share:.1%}",
            }
            for title, run in runs.items()
        ]
    )
    notice(
        "A dataset's runs are among its methods in the sidebar. Choosing by the test figures is "
        "exploration: calibrate the winner on fresh answers.",
        "quiet",
    )


purpose = "Train the sidebar's method, watch it learn, and keep it as a named run."
heading("Train", "See how the saved runs learned." if is_read_only() else purpose)
chosen = settings()
unfinished = [] if is_read_only() else Train.unfinished()
runs = {run.title: run for run in saved_runs(partial(notice, kind="warning"))}
latest = chosen.runs.get(chosen.method)
if not is_turned_off("training"):
    require_dataset()
    latest = train()
for each in unfinished:
    watch(each)
shown = st.container()

st.subheader("Saved runs", anchor=False)
picked = []
if runs:
    uses = "open or compare" if is_read_only() else "open, compare or delete"
    picked = st.multiselect(f"Choose runs to {uses}", list(runs), key="runs", bind="query-params")
    if picked and not is_read_only():
        offer_deletion([runs[title] for title in picked])
    list_runs()
elif is_read_only():
    notice("There are none.", "quiet")
else:
    notice("No runs yet. Each is saved here, and joins the methods in the sidebar.", "quiet")
with shown:
    if len(picked) < 2:
        if opened := runs[picked[0]] if picked else latest:
            show_run(opened)
    elif curves := {title: runs[title].history for title in picked if runs[title].cooling}:
        reading = "The higher line keeps more. A dotted one is measured on its training answers."
        chart("Learning, run by run", reading, runs_chart(curves))
    else:
        notice("These runs were fitted in one go, so have no steps. Overlay them on Coverage.")
