"""Does the promise hold, and what does it cost?"""

import io
import zipfile
from dataclasses import replace

import streamlit as st

from claimsieve.conformal.calibration import questions_needed
from claimsieve.conformal.guarantees import ClaimsGuarantee
from claimsieve.dashboard.jobs.analyses import DrawPaper
from claimsieve.dashboard.views import coverage
from claimsieve.dashboard.views.browsing import opening_methods
from claimsieve.dashboard.views.commands import evaluate_commands
from claimsieve.dashboard.views.groups import group_figures
from claimsieve.dashboard.views.tables import headline, results_csv, wholeness
from claimsieve.dashboard.views.wording import TERMS, benefit_of, name_of, named
from claimsieve.dashboard.widgets.address import choose_tab
from claimsieve.dashboard.widgets.job_progress import on_request
from claimsieve.dashboard.widgets.results import (
    current_results,
    current_summary,
    require_dataset,
    row_of,
    show_cautions,
    show_labels,
    summary_of,
)
from claimsieve.dashboard.widgets.sidebar import Settings, is_turned_off, settings
from claimsieve.dashboard.widgets.text import chart, command, download, heading, notice, table
from claimsieve.evaluation.analysis import Summary
from claimsieve.scorers.registry import method_of
from claimsieve.scorers.splits import Preset

PRESETS: dict[Preset, str] = {
    "paper": "70%, 15% and 15%",
    "standard": "50%, 25% and 25%",
    "leave-one-out": "For small datasets",
}


def as_csv(chosen: Settings, summaries: dict[str, Summary], size: int | None) -> str:
    """Each line holds the command that gives it."""
    rows = [replace(row, method=name) for name, each in summaries.items() for row in each.rows]
    commands = [
        evaluate_commands(
            chosen.dataset, [replace(chosen.spec_of(row.method), alpha=row.alpha)], size
        )
        for row in rows
    ]
    return results_csv(rows, dataset=chosen.dataset, promise=chosen.spec.promise, command=commands)


def trade_off(chosen: Settings) -> None:
    summary = current_summary()
    warnings = st.container()
    overlaying, sizing = st.columns(2)
    # A bound list would put the plain names in the address, where the ids belong.
    others = [name for name in st.query_params.get_all("overlay") if name in chosen.methods]
    st.session_state["overlaid"] = others
    overlaying.multiselect(
        "Overlay more methods",
        chosen.methods,
        format_func=name_of,
        key="overlaid",
        on_change=lambda: st.query_params.update(overlay=st.session_state["overlaid"]),
    )
    share = sizing.slider(
        f"Share of the {summary.calibration_questions} questions that set the threshold",
        min_value=10,
        max_value=100,
        value=100,
        step=10,
        format="%d%%",
        key="size",
        bind="query-params",
        help="The calibration size. Fewer keep the promise too, with more spread and less kept.",
    )
    size = None if share == 100 else max(1, summary.calibration_questions * share // 100)
    with warnings:
        show_cautions(summary.calibration_questions, size)
    opening = opening_methods(replace(chosen.shared, method="auto"), require_dataset().families)
    names = dict.fromkeys([chosen.method, *opening, *others])
    with st.container():
        summaries = {name: found for name in names if (found := summary_of(name, size))}
    if chosen.method not in summaries:
        return
    rows = {name: row_of(each, name) for name, each in summaries.items()}
    table([headline(named(row), chosen.guarantee) for row in rows.values()])
    for number, drawn in enumerate(coverage.trade_off_charts(summaries, rows, chosen.guarantee)):
        if number % 2 == 0:
            columns = st.columns(2)
        with columns[number % 2]:
            chart(*drawn)
    st.subheader("What the reader ends up with", anchor=False)
    table([wholeness(named(row)) for row in rows.values()])
    st.subheader("How to read this", anchor=False)
    terms = ["ecr", "wholeness", "splits"]
    if not chosen.guarantee.whole_answers:
        terms = ["ecr", "ancestors", "apss", "wholeness", "splits"]
    if chosen.doubtful == "mark":
        terms.insert(0, "marking")
    methods = [name for name in rows if name not in chosen.runs]
    notice("\n".join(f"{name_of(name)}: {method_of(name).about}" for name in methods), "quiet")
    notice(" ".join(TERMS[term] for term in terms), "quiet")
    st.subheader("The same figures from the command line", anchor=False)
    specs = map(chosen.spec_of, summaries)
    command(evaluate_commands(chosen.dataset, specs, size))
    download("Download the table as CSV", lambda: as_csv(chosen, summaries, size), "coverage.csv")


def by_group(chosen: Settings) -> None:
    tested = current_results().analysis.verdicts(chosen.guarantee)
    outcomes = tested.outcomes(chosen.alpha)
    rows = tested.group_rows(chosen.method, chosen.alpha)
    if not rows:
        notice(
            "These answers have one group and one model. Choose champ in the sidebar, or import "
            "answers with a group column, to see coverage for each.",
            "quiet",
        )
    elif chosen.guarantee.whole_answers and not outcomes.kept[outcomes.counted].any():
        notice("At this α nothing is shown, so there are no errors to count. Raise α.")
    table([group_figures(row, chosen.guarantee) for row in rows])
    for drawn in coverage.slice_charts(outcomes, chosen.alpha, chosen.guarantee, chosen.method):
        chart(*drawn)
    notice("Each answer is tested once, and each question counts once.", "quiet")


def luck(chosen: Settings) -> None:
    summary = current_summary()
    analysis = current_results().analysis
    if chosen.guarantee.whole_answers:
        notice(
            f"This promise allows for luck: it holds for {chosen.guarantee.confidence:.0%} of the "
            "filters that such labels could give. Choose the promise “claims” to see how that one "
            "varies."
        )
        return
    confidence = st.session_state["confidence"]
    now = min(max(summary.calibration_questions, 1), 1000)
    questions = st.slider(
        "Questions that set the threshold", 1, 1000, now, key="questions", bind="query-params"
    )
    unfiltered = row_of(summary, chosen.method).ecr_unfiltered
    chart(*coverage.luck_chart(questions, chosen.alpha, confidence, unfiltered))
    has_ceiling = analysis.trained[0].scorer.ceiling_quantile is not None
    spread = ClaimsGuarantee().range_sentence(chosen.alpha, questions, unfiltered, has_ceiling)
    notice(
        f"{spread} At α = {chosen.alpha:g} the "
        f"usual promise needs {questions_needed(chosen.alpha)} such questions, and "
        f"{confidence:.0%} confidence needs {questions_needed(chosen.alpha, confidence)}.".strip()
    )


def backwards(chosen: Settings) -> None:
    summary = current_summary()
    show_cautions(summary.calibration_questions)
    benefit = benefit_of(chosen.guarantee)
    wanted = st.slider(
        f"I want to {benefit.verb} this share of {benefit.what}",
        min_value=5,
        max_value=100,
        value=70,
        step=5,
        format="%d%%",
        key="keep",
        bind="query-params",
    )
    row = next((row for row in summary.rows if benefit.of(row) >= wanted / 100), None)
    if row is None:
        notice(f"No α up to 0.5 {benefit.verb}s {wanted}% of {benefit.what}.", "promise")
    elif chosen.guarantee.whole_answers:
        wrong = f"{1 - row.ecr_non_empty:.0%} of the answers shown are then wrong."
        notice(f"Accept α = {row.alpha:g}. {wrong}", "promise")
    else:
        notice(
            f"Accept α = {row.alpha:g}. Coverage is then {row.ecr:.0%}, and "
            f"{row.empty_rate:.0%} of answers are empty.",
            "promise",
        )
    notice(
        "This is exploration. For the guarantee, fix α first and then fit the filter on answers "
        "that played no part in choosing it.",
        "warning",
    )
    needed = (row or summary.rows[-1]).alpha
    summaries = {chosen.method: summary}
    chart(*coverage.metric_chart(summaries, benefit.metric, needed, is_marked=bool(row)))


def zipped(files: dict[str, str]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def paper_figures(chosen: Settings) -> None:
    require_dataset()
    notice(
        "The figures of the DCF paper, made from this dataset with the paper's own features and "
        "settings. DCF is trained many times, which takes some minutes.",
        "quiet",
    )
    if is_turned_off("making figures"):
        return
    preset = st.radio(
        "How the questions are split to train, calibrate and test",
        list(PRESETS),
        captions=list(PRESETS.values()),
        horizontal=True,
        key="preset",
        bind="query-params",
    )
    task = DrawPaper(snapshot=chosen.snapshot, preset=preset)
    if files := on_request(task, "Make the figures"):
        download("Download as SVG, with their numbers", lambda: zipped(files), "figures.zip")
        for name in files:
            if name.endswith(".svg"):
                st.image(files[name], width=820)
    command(f"claimsieve paper {chosen.dataset} --preset {preset} -o figures")


VIEWS = {
    "Trade-off": trade_off,
    "Groups": by_group,
    "Luck of the draw": luck,
    "Work backwards": backwards,
    "The paper's figures": paper_figures,
}

heading(
    "Coverage", "Does the promise hold on answers that the filter never saw, and what does it cost?"
)
view = choose_tab("view", VIEWS)
VIEWS[view](settings())
show_labels()
