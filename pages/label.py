"""Labelling answers from the keyboard."""

import math

import streamlit as st

from claimsieve.dashboard.jobs.analyses import Planning
from claimsieve.dashboard.jobs.labelling import Suggest
from claimsieve.dashboard.views.coverage import plan_chart
from claimsieve.dashboard.widgets.drafts import choose_model, show_model_facts
from claimsieve.dashboard.widgets.job_progress import awaited, was_started
from claimsieve.dashboard.widgets.label_session import await_answers, open_session, show_labeller
from claimsieve.dashboard.widgets.sidebar import is_turned_off, link, settings
from claimsieve.dashboard.widgets.text import chart, heading, notice
from claimsieve.datasets.label_store import LabelStore
from claimsieve.datasets.library import DatasetVersion, imported_names
from claimsieve.evaluation.plans import plan_sentence
from claimsieve.filters.trials import labels_needed
from claimsieve.models.interface import DEFAULT_MODEL

# How many calibration answers α should leave room to be wrong.
_ERRORS_ALLOWED = 5


def progress_sentence() -> str:
    counts = {
        "half-labelled": sum(each.is_half_labelled for each in sheets),
        "blank": blank,
    }
    unfinished = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    aside = f" (and {unfinished})" if unfinished else ""
    return f"{len(labelled)} of {len(sheets)} answers labelled{aside}."


def outlook_sentence() -> str:
    confidence = chosen.guarantee.confidence
    goal = f"α = {chosen.alpha:g}" + (f" with {confidence:.0%} confidence" if confidence else "")
    if more:
        noun = "question" if more == 1 else "questions"
        return f"{goal} needs answers to at least {more} more {noun}."
    if chosen.guarantee.whole_answers:
        return f"Whether these labels can prove {goal} depends on their errors: see Coverage."
    # With fewer, the threshold rests on the one or two worst answers, and is a matter of luck.
    advised = math.ceil(_ERRORS_ALLOWED / chosen.alpha)
    if len(labelled) < advised:
        return f"{goal} can be calibrated, but what it keeps varies a lot below {advised} labels."
    return f"{goal} has enough labels to calibrate."


def offer_plan(lacking: int) -> None:
    """The estimate runs in the background and outlives new labels, so that none waits for it."""
    if st.button("Estimate what more labels would buy"):
        st.session_state["plan"] = Planning(snapshot=chosen.snapshot, spec=chosen.spec)
    task: Planning | None = st.session_state.get("plan")
    if task is None or (task.owner, task.spec) != (chosen.snapshot.owner, chosen.spec):
        return
    if plan := awaited(task):
        if plan.estimates:
            chart(*plan_chart(plan), "plan-chart")
        # The page has said how many are needed at least. An estimate may only add to that.
        outlook = plan_sentence(plan) if plan.needed is None or plan.needed > lacking else ""
        if outlook and lacking:
            outlook = f"The {lacking:,} above is the least that could ever do. {outlook}"
        basis = f"Estimated when {plan.questions:,} questions had labels, from {plan.basis}."
        notice(f"{outlook} {basis}".strip(), "quiet")


heading(
    "Label",
    "Answers come in random order, as choosing what to label would void the guarantee. ↑, ↓ and "
    "digits move to a claim. Every action is saved at once.",
)
if is_turned_off("labelling"):
    st.stop()
chosen = settings()
if chosen.dataset not in imported_names():
    notice(
        "Catalogue datasets come with their labels. Import your own answers, or choose them in "
        "the sidebar."
    )
    link("data", "Import answers", ":material/upload_file:")
    st.stop()

session, blank = open_session(chosen.dataset)
sheets = session.sheets()
sheet = session.current()
answer = sheet.answer
labelled = [each.answer for each in sheets if each.is_finished]
lacking = labels_needed(labelled, chosen.spec)
more = sum(each.more for each in lacking)
st.progress(len(labelled) / len(sheets), f"{progress_sentence()} {outlook_sentence()}")
with st.container():
    if chosen.guarantee.grouping and lacking:
        notice("\n".join(each.message for each in lacking[:3]), "quiet")
    # Not the one on screen, or this would come and go with each answer's first mark.
    if left := sum(bool(s.answer.context and s.is_half_labelled) for s in sheets if s is not sheet):
        notice(
            f"Other answers with unjudged sentences, as after a first error: {left:,}. Those "
            "sentences count as false, so a filter keeps much less until you finish them."
        )
    if len(labelled) == len(sheets):
        onward = "add more on the Data page" if more else "go on to Deploy"
        live = " Newly recorded answers appear here by themselves." if answer.origin.served else ""
        notice(f"All answers are labelled. Browse them with N and P, or {onward}.{live}", "success")
        await_answers(chosen.dataset)
show_labeller(session, sheet, sheets)
offer_plan(more)

history, judge = st.columns(2)
with history.expander("History of this answer"):
    edits = LabelStore(chosen.dataset).history(answer.id)
    notice(
        "\n".join(f"{edit.made_at}  {edit.action}" for edit in edits) or "No changes yet.", "quiet"
    )
with judge:
    if st.toggle("Ask a judge model for suggestions", help="They are marked as model-labelled."):
        reference = st.text_area(
            "Reference answer", answer.reference or "", key=f"reference-{sheet.token}"
        )
        choice = choose_model(DEFAULT_MODEL, "suggest")
        task = Suggest(
            dataset=DatasetVersion.of(chosen.dataset),
            answer_id=answer.id,
            seen=sheet.revision,
            reference=reference,
            choice=choice,
        )
        if was_started(task):
            awaited(task)
        elif show_model_facts(choice, "Judge"):
            has_basis = reference.strip() or answer.context
            st.button("Suggest labels", on_click=task.start, disabled=not has_basis)
