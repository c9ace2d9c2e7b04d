"""Ask a model, and see its answer filtered."""

import numpy as np
import streamlit as st

from claimsieve.dashboard.jobs.analyses import FitFilter
from claimsieve.dashboard.views.browsing import caught_first
from claimsieve.dashboard.views.wording import name_of
from claimsieve.dashboard.widgets.address import choose_tab
from claimsieve.dashboard.widgets.answer_list import pick_answer
from claimsieve.dashboard.widgets.drafts import draft
from claimsieve.dashboard.widgets.job_progress import awaited, ready, supersede
from claimsieve.dashboard.widgets.question_form import at_any_alpha, show_filtered, try_filter
from claimsieve.dashboard.widgets.results import (
    Results,
    current_promise,
    current_results,
    require_dataset,
    show_labels,
)
from claimsieve.dashboard.widgets.sidebar import is_read_only, is_turned_off, settings
from claimsieve.dashboard.widgets.text import heading, notice, warn_once
from claimsieve.filters.verdicts import Assessment, Candidate

MODES = ("Stored examples", "Ask the model", "Paste an answer")


def candidates_of(results: Results, number: int) -> Assessment:
    """Gather a stored answer and those that it was chosen among."""
    analysis = results.analysis
    offered_for = analysis.examples.offered_for
    tested = analysis.verdicts(chosen.guarantee)
    held_out = analysis.held_out(analysis.split_testing(number))
    risks = dict(zip(held_out.answers.tolist(), held_out.risks.of_answers.tolist(), strict=True))
    rivals = np.flatnonzero(offered_for == offered_for[number]).tolist()
    answers = results.prepared.answers
    found = [Candidate(answers[n], tested.of_answer(n), risks[n]) for n in rivals]
    return Assessment(found, chosen=int(tested.chosen[rivals].argmax()))


def stored_example() -> None:
    results = current_results()
    answers = results.prepared.answers
    tested = results.analysis.verdicts(chosen.guarantee)
    matches = caught_first(results.index.matching(tested.chosen), tested)
    number, _ = pick_answer(results.index, matches)
    answer = answers[number]
    notice(
        f"Stored, not live: written earlier by {answer.writer or 'an unnamed model'}. Filter: "
        f"{name_of(chosen.method)}, fitted on other questions of {answers.name}. "
        f"{current_promise()}",
        "quiet",
    )
    show_filtered(candidates_of(results, number))


def live(is_pasting: bool) -> None:
    require_dataset()
    task = FitFilter(snapshot=chosen.snapshot, spec=chosen.spec)
    supersede("fitting", task)
    fitted = ready(task)
    sieve = at_any_alpha(fitted)
    try_filter(sieve, is_pasting)
    # Below the form, whose buttons must not move when the filter arrives.
    if sieve:
        provenance = sieve.provenance
        writers = ", ".join(sorted({str(origin.model) for origin in provenance.generations}))
        notice(
            f"Filter in use: {name_of(chosen.method)}, fitted for α = {sieve.alpha:g}, with "
            f"{provenance.calibration_answers} calibration answers of {provenance.data} by "
            f"{writers or 'an unnamed model'}.",
            "quiet",
        )
    warn_once(fitted.shortfalls if fitted else [])
    if not fitted and awaited(task, is_quiet=sieve is not None) is not None:
        st.rerun()


invitation = "Pick a stored answer" if is_read_only() else "Put a question to a model"
heading("Ask", f"{invitation}, and see what of the answer survives.")
chosen = settings()
# Whoever comes back to this page finds their last question.
sent = [MODES[2] if request.pasted else MODES[1] for request in draft().sent.values()]
mode = choose_tab("mode", MODES, sent[-1] if sent else None)
if mode == MODES[0]:
    stored_example()
elif not is_turned_off("running a model"):
    live(is_pasting=mode == MODES[2])
show_labels()
