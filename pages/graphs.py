"""One answer's claims beside its sources, alone or under two methods."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Literal

import numpy as np
import streamlit as st

from claimsieve.arrays import Bools
from claimsieve.dashboard.views.answer import cards_of, opinions_of, slips_of
from claimsieve.dashboard.views.browsing import OUTCOMES, caught_first, disagreements
from claimsieve.dashboard.views.explanations import waterfall
from claimsieve.dashboard.views.pyvis_page import pyvis_page
from claimsieve.dashboard.views.wording import name_of
from claimsieve.dashboard.widgets.address import picker
from claimsieve.dashboard.widgets.answer_list import forget_answer, go_to, pick_answer
from claimsieve.dashboard.widgets.components import show_answer
from claimsieve.dashboard.widgets.results import all_answers, analysis_of, current_promise
from claimsieve.dashboard.widgets.sidebar import settings
from claimsieve.dashboard.widgets.text import chart, download, heading, notice, table
from claimsieve.data.answers import Answer
from claimsieve.datasets.library import Snapshot
from claimsieve.evaluation.analysis import Analysis
from claimsieve.evaluation.explanations import claim_waterfall
from claimsieve.evaluation.outcomes import Tested
from claimsieve.features.registry import describe

ALL = "All answers"
SLIP = "Has a provable slip"
UNLABELLED = "Not labelled yet"
VOTE = "Majority vote"
CLEAR_DIFFERENCE = 3
HIGHER = {"risk": "More doubt", "trust": "More trust", None: "–"}
JUDGES = {
    "One filter": "The filter that judges this answer never saw its question.",
    VOTE: (
        "Each claim goes by majority vote of the filters that never saw this question, as in the "
        "paper. No single filter need keep just these claims, and the promise is not about a vote."
    ),
}


@st.cache_data(max_entries=4, show_spinner="Checking each answer for slips…")
def have_slips(snapshot: Snapshot, judged: int, _others: Sequence[Answer]) -> list[bool]:
    """Check the answers that no filter has judged. The first two arguments key the cache."""
    return [bool(slips_of(answer)) for answer in _others]


def wanted_answers(kind: str, tested: Tested | None) -> Bools:
    """Mark the answers of one kind. The judged ones come first, and only they have outcomes."""
    judged = len(tested.chosen) if tested else 0
    wanted = np.ones(len(index.answers), bool)
    if kind in OUTCOMES:
        return OUTCOMES[kind](tested.outcomes(chosen.alpha)) if tested else ~wanted
    if kind == UNLABELLED:
        wanted = np.array([not answer.is_labelled for answer in index.answers], bool)
    if kind == SLIP:
        if tested:
            wanted[:judged] = tested.examples.count(tested.examples.table.vetoed) > 0
        wanted[judged:] = have_slips(chosen.snapshot, judged, index.answers[judged:])
    if tested:
        wanted[:judged] &= tested.chosen
    return wanted


@st.cache_data(max_entries=64, show_spinner=False, hash_funcs={Analysis: lambda each: each.token})
def contributions_to(each: Analysis, answer: int, position: int) -> tuple[float, dict[str, float]]:
    return claim_waterfall(each, answer, position)


def show_claim_details(method: str, number: int, position: int, risk: float) -> None:
    usual, contributions = contributions_to(analyses[method], number, position)
    features = analyses[method].examples.table
    values = features.take(np.array([number])).values[position]
    left, right = st.columns(2)
    with left:
        chart(
            f"What moves the risk of claim {position + 1} under {name_of(method)}",
            "Risk is the scorer's doubt, on a scale of its own. It is not a probability.",
            waterfall(usual, contributions, risk),
            f"waterfall-{method}",
        )
    with right, st.container(height=440, border=False):
        rows = [
            {
                "Feature": name,
                "Value": f"{values[features.names.index(name)]:.2f}",
                "Meaning": describe(name, features.families[name]),
            }
            for name in sorted(contributions, key=lambda name: -abs(contributions[name]))
        ]
        table(rows)


def show_opinions(answer: Answer, position: int) -> None:
    rows = [
        {
            "Read by": each.reader,
            "Feature": each.feature,
            f"Claim {position + 1}": f"{each.values[position]:.2f}",
            "Higher means": HIGHER[each.higher],
            "Meaning": each.meaning,
        }
        for each in opinions_of(answer)
    ]
    table(rows)


heading("Claim graphs", "What rests on what in one answer, and why each claim stays or goes.")
chosen = settings()
index, analysis = all_answers()

finder = st.expander("Choose another answer, or compare two methods")
row = finder.container(horizontal=True)
narrowing: dict[str, Any] = {"bind": "query-params", "on_change": forget_answer}
kind = row.selectbox("Show", [ALL, SLIP, *OUTCOMES, UNLABELLED], key="show", **narrowing)
search = row.text_input("Search", key="search", placeholder="Any words", **narrowing)
rival = st.query_params.get("compare", "")
if rival not in chosen.methods:
    rival = ""
with row:
    picker(
        "Compare with",
        ["", *chosen.methods],
        rival,
        lambda method: st.query_params.update(compare=method or []),
        lambda method: name_of(method) if method else "No other method",
        disabled=analysis is None,
    )
judge = row.selectbox(
    "Judged by", list(JUDGES), key="judged", bind="query-params", disabled=analysis is None
)

analyses = {chosen.method: analysis} if analysis else {}
with st.container():
    if rival == chosen.method:
        notice(f"{name_of(rival)} is the sidebar's method too. Choose another to compare it with.")
    elif rival and analysis and (other := analysis_of(chosen.spec_of(rival))):
        analyses[rival] = other
    by: Literal["split", "vote"] = "vote" if judge == VOTE else "split"
    tested = {name: each.verdicts(chosen.guarantee, by) for name, each in analyses.items()}
    matches = index.matching(wanted_answers(kind, tested.get(chosen.method)), search)

differences: dict[int, int] = {}
if tested:
    matches = caught_first(matches, tested[chosen.method])
if len(tested) > 1:
    counts = disagreements(tested[chosen.method], tested[rival], chosen.alpha)
    differences = dict(enumerate(counts.tolist()))
    # With no cap, the longest answer would always come first.
    matches.sort(key=lambda number: -min(differences.get(number, 0), CLEAR_DIFFERENCE))
number, position = pick_answer(
    index,
    matches,
    lambda n: f"claims that differ: {differences[n]} · " if n in differences else "",
    finder,
)
answer = index.answers[number]
is_judged = analysis is not None and number < len(analysis.examples)
verdicts = {name: each.of_answer(number) for name, each in tested.items() if is_judged}
suffix = ", by majority vote" if judge == VOTE else ""
panels = {name_of(name) + suffix: each for name, each in verdicts.items()}
with st.container(key="with-slider" if panels else None):
    show_answer(
        answer, panels or {"Claims": None}, selected=position, on_select=partial(go_to, answer.id)
    )
if position is not None and (judge == VOTE or not verdicts):
    show_opinions(answer, position)
elif position is not None:
    for name, each in verdicts.items():
        show_claim_details(name, number, position, float(each.risks[position]))

remarks = [JUDGES[judge]] if is_judged else []
if differences:
    remarks.append("The list starts with short answers on which the methods differ.")
for name in verdicts:
    if chosen.spec.choose and not tested[name].chosen[number]:
        remarks.append(f"{name_of(name)} chooses another sample, so no reader gets this one.")
if answer.origin.truncated:
    remarks.append("The answer was cut off at the token limit.")
if answer.is_labelled:
    remarks.append(f"Labels: {answer.labelling.by or 'not stated'}.")
else:
    remarks.append("This page judges only labelled answers. Ask and Deploy filter any other.")
notice(" ".join(remarks), "quiet")

made_with = {"dataset": chosen.dataset, "answer": answer.id}
if is_judged:
    fitted = chosen.spec.with_doubtful(chosen.has_sources)
    made_with |= {
        "method": chosen.method,
        "judged by": judge.lower(),
        "promise": current_promise().rstrip("."),
        "training": ", ".join(f"{name} = {value}" for name, value in asdict(fitted).items()),
    }
cards = cards_of(answer, verdicts.get(chosen.method), chosen.doubtful)
label = f"Download the graph under {chosen.method}" if differences else "Download the graph"
download(label, partial(pyvis_page, answer, cards, chosen.alpha, made_with), "claim-graph.html")
