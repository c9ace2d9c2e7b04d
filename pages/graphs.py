"""One answer's claim graph, alone or under two methods."""

import streamlit as st

from claimsieve.ui.claim_details import select_claim, selected_claim, show_claim_details
from claimsieve.ui.components import show_answer
from claimsieve.ui.picker import forget_answer, pick_answer
from claimsieve.ui.results import analysis_of_method, current_results
from claimsieve.ui.sidebar import OFFERED_METHODS, settings
from claimsieve.ui.text import notice
from claimsieve.views.browsing import FILTERS, disagreements
from claimsieve.views.graph import held_out_cards, pyvis_page

title, showing, searching, comparing = st.columns([1.1, 1.2, 1, 1], vertical_alignment="center")
title.header("Claim graphs", anchor=False)
chosen, results = settings(), current_results()
answers, method, alpha = results.prepared.answers, chosen.recipe.method, chosen.alpha

wanted = showing.selectbox(
    "Show", list(FILTERS), key="show", bind="query-params", on_change=forget_answer
)
search = searching.text_input(
    "Search", key="search", bind="query-params", on_change=forget_answer, placeholder="Any words"
)
rival = comparing.selectbox(
    "Compare with", [each for each in OFFERED_METHODS if each != method], None,
    key="compare", bind="query-params", placeholder="No other method",
)  # fmt: skip

other = analysis_of_method(rival) if rival else None
if rival and other:
    verdicts = {
        method: results.analysis.verdicts(chosen.promise, "vote"),
        rival: other.verdicts(chosen.promise, "vote"),
    }
else:
    verdicts = {method: results.analysis.verdicts(chosen.promise)}
matches = results.index.matching(FILTERS[wanted](verdicts[method].outcomes(alpha)), search)
differences = disagreements(verdicts[method], verdicts[rival], alpha) if rival and other else None
if differences is not None:
    matches.sort(key=(-differences).tolist().__getitem__)

number = pick_answer(
    answers,
    matches,
    results.index.numbers.get(st.query_params.get("answer", "")),
    lambda each: "" if differences is None else f"differ on {differences[each]} claims · ",
)
answer = answers[number]
panels = {name: held_out_cards(answer, number, each) for name, each in verdicts.items()}
position = selected_claim(len(answer.claims))
show_answer(answer, panels, selected=position, on_select=select_claim, by_vote=other is not None)

if position is not None and other is None:
    risk = next(card.risk for card in panels[method] if card.position == position)
    show_claim_details(results.analysis, number, position, risk)
judged = (
    "Each claim goes by majority vote over the splits that never saw this question. The list "
    "starts where the methods differ most."
    if other
    else "This answer is shown under a scorer and threshold that never saw its question."
)
cut_off = " It was cut off at the token limit." if answer.truncated else ""
notice(f"{judged}{cut_off} Labels: {answer.labelled_by or 'not stated'}.", "quiet")
st.download_button(
    "Download the graph",
    lambda: pyvis_page(answer, panels[method], alpha),
    "claim-graph.html",
    "text/html",
    icon=":material/download:",
    on_click="ignore",
)
