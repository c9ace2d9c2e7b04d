"""An answer before and after filtering, the promise, and what the paper's method gains."""

from math import isnan

import numpy as np
import streamlit as st

from claimsieve.dashboard.views import browsing
from claimsieve.dashboard.views.coverage import metric_chart
from claimsieve.dashboard.views.tables import side_by_side
from claimsieve.dashboard.views.wording import (
    TERMS,
    benefit_of,
    comparison_sentence,
    limits,
    losses_sentence,
    name_of,
    named,
    percent_kept,
    range_sentence,
)
from claimsieve.dashboard.widgets.address import choose_tab
from claimsieve.dashboard.widgets.components import show_answer
from claimsieve.dashboard.widgets.results import (
    Results,
    analysis_of,
    current_promise,
    current_results,
    current_summary,
    require_dataset,
    row_of,
    show_labels,
    summary_of,
)
from claimsieve.dashboard.widgets.sidebar import link, settings
from claimsieve.dashboard.widgets.text import chart, heading, notice, table
from claimsieve.evaluation.metrics import Row
from claimsieve.filters.verdicts import Verdicts
from claimsieve.scorers.registry import baseline_of

CAUGHT = "1 · An error caught"
DEPENDANTS = "2 · Its dependants go too"
WHOLE = "2 · A right answer shown"
COMPARED = "3 · Against a simple filter"
MISSED = "4 · An honest miss"
# For each scene, the answers that show it, as Claim graphs lists them, and what it tells.
STORY = {
    CAUGHT: (
        browsing.CAUGHT,
        "The model went wrong here. The filter cannot see the ✓ and ✗, and still caught the error.",
    ),
    DEPENDANTS: (
        browsing.DEPENDANTS,
        "A step can look safe and still build on a false one. So the filter holds it back too.",
    ),
    WHOLE: (browsing.WHOLE, "An answer that is safe enough is shown whole, as the model wrote it."),
    MISSED: (browsing.MISSED, "The promise is a rate, not a certainty. Here an error got through."),
}
NO_EXAMPLE = "With these settings no answer shows this. Try another α or method."


def show_figures(row: Row) -> None:
    figures = {
        "Error-free, unfiltered": (row.ecr_unfiltered, "Test answers with no false claim."),
        "Error-free, filtered": (row.ecr, TERMS["ecr"]),
        "True claims kept": (row.true_share, "Of all true claims, the share that is kept."),
        "Answers left empty": (row.empty_rate, "The share of answers in which nothing is kept."),
    }
    if chosen.doubtful == "mark":
        figures = {
            "Error-free, unfiltered": figures["Error-free, unfiltered"],
            "No unmarked error": (row.ecr, "Test answers in which every false claim is marked."),
            "True claims unmarked": (row.true_share, "The others are marked needlessly."),
            "Marked throughout": (row.empty_rate, "Answers in which every claim is marked."),
        }
    if chosen.guarantee.whole_answers:
        figures = {
            "Wrong, unfiltered": (1 - row.ecr_unfiltered, "Test answers with a false claim."),
            "Wrong among shown": (1 - row.ecr_non_empty, "The promise keeps this under α."),
            "Questions answered": (1 - row.empty_rate, "The others get no answer."),
            "Right answers shown": (row.error_free_kept_whole, "Of all the error-free answers."),
        }
    for column, (label, (share, meaning)) in zip(st.columns(4), figures.items(), strict=True):
        column.metric(label, "–" if isnan(share) else f"{share:.0%}", help=meaning)


def show_gain() -> None:
    """Hold the paper's method against the one before it, whichever way that comes out."""
    paper = browsing.PAPER_METHOD
    simple = baseline_of(chosen.spec_of(paper), outline.families)
    if simple is None:
        return
    st.subheader("What does the paper's method gain?", anchor=False)
    trusted = "the claims that a model repeats when it is asked again"
    if simple != "cf":
        trusted = "a claim by its place in the answer, as the model was asked only once"
    lines = [
        "The paper's method, Differentiable Coherent Factuality (DCF), learns what to trust.",
        f"The simpler method before it trusts {trusted}.",
    ]
    if chosen.has_sources:
        lines.append("Neither reads an answer's sources. The Automatic method does.")
    if chosen.doubtful == "mark":
        lines.append(TERMS["marking"])
    notice(" ".join(lines), "quiet")
    titles = {name: name_of(name) for name in (paper, simple, chosen.method)}
    summaries = {name: found for name in titles if (found := summary_of(name))}
    if len(summaries) < len(titles):
        return
    rows = [row_of(summaries[name], title) for name, title in titles.items()]
    words, picture = st.columns(2, gap="medium")
    with words:
        gain = comparison_sentence(rows[0], rows[1], chosen.guarantee)
        losses = losses_sentence(summaries[paper].rows, summaries[simple].rows, chosen.guarantee)
        notice(f"{gain} {losses}")
        table(side_by_side(rows, chosen.guarantee))
    with picture:
        chart(*metric_chart(summaries, benefit_of(chosen.guarantee).metric, chosen.alpha))


def link_to_graph(**address: str) -> None:
    link("graphs", "Open this answer as a graph", ":material/account_tree:", **address)


def show_scene(results: Results, scene: str) -> None:
    kind, story = STORY[scene]
    analysis = results.analysis
    verdicts = analysis.verdicts(chosen.guarantee)
    outcomes = verdicts.outcomes(chosen.alpha)
    # A filter that keeps nothing of any answer has caught nothing.
    fitting = browsing.OUTCOMES[kind](outcomes) & browsing.judged_by_working(analysis, outcomes)
    if not fitting.any():
        notice(NO_EXAMPLE)
        return
    # No count: each answer is judged once here, and the figures below average many such rounds.
    notice(story)
    # The story is clearest where something is kept, and where the first two scenes differ.
    clear = fitting & (outcomes.kept > 1)
    matches = results.index.matching(clear if clear.any() else fitting)
    number = matches[:2][-1] if scene == DEPENDANTS else matches[0]
    answer = results.index.answers[number]
    show_answer(answer, {"As the model wrote it": verdicts.of_answer(number)}, "text")
    link_to_graph(answer=answer.id, show=kind)


def show_comparison(results: Results) -> None:
    """Show an answer on which the method that keeps more in all does keep more."""
    simple = baseline_of(chosen.spec, outline.families)
    if simple is None:
        notice("No simple filter is left to compare with. Choose another method.")
        return
    if not (analysis := analysis_of(chosen.spec_of(simple))) or not (figures := summary_of(simple)):
        return
    rows = [row_of(summary, chosen.method), row_of(figures, simple)]
    tested = {
        chosen.method: results.analysis.verdicts(chosen.guarantee),
        simple: analysis.verdicts(chosen.guarantee),
    }
    ahead, behind = sorted(rows, key=lambda row: -percent_kept(row, chosen.guarantee))
    sentence = comparison_sentence(named(rows[0]), named(rows[1]), chosen.guarantee)
    leading, trailing = (tested[row.method].outcomes(chosen.alpha) for row in (ahead, behind))
    wins = browsing.clear_wins(leading, trailing)
    notice(sentence)
    if not wins:
        notice(NO_EXAMPLE)
        return
    answers = results.index.answers
    winner = results.index.matching(np.isin(np.arange(len(answers)), list(wins)))[0]
    # Among samples, the two may have chosen different ones.
    panels: dict[int, dict[str, Verdicts]] = {winner: {}, wins[winner]: {}}
    for row, number in ((ahead, winner), (behind, wins[winner])):
        panels[number][name_of(row.method)] = tested[row.method].of_answer(number)
    for place, (number, verdicts) in enumerate(panels.items()):
        show_answer(answers[number], verdicts, "text", key=f"compared-{place}")
    link_to_graph(answer=answers[winner].id, compare=simple)


heading(
    "Keep the reasoning you can trust",
    "A language model mixes true and false steps. ClaimSieve marks the doubtful ones, or holds "
    "them back with all that rests on them.",
)
chosen = settings()
outline = require_dataset()
summary = current_summary()

# Little rests on anything else where claims are marked, or judged as whole answers.
has_dependants = chosen.doubtful == "omit" and not chosen.guarantee.whole_answers
told = choose_tab("story", (CAUGHT, DEPENDANTS if has_dependants else WHOLE, COMPARED, MISSED))
stage = st.container(key="stage")

st.subheader("How often is it right?", anchor=False)
notice(current_promise(), "promise")
measured = row_of(summary, chosen.method)
show_figures(measured)
small_print = st.container()
with st.container():
    show_gain()

with stage:  # Filled last, as it loads all the answers and the figures need none.
    loaded = current_results()
    if told == COMPARED:
        show_comparison(loaded)
    else:
        show_scene(loaded, told)
with small_print:
    basis = f"Measured with {name_of(chosen.method)}, on answers that it never saw."
    luck = range_sentence(loaded.analysis, chosen.spec, measured.ecr_unfiltered)
    notice(basis if outline.is_example else f"{basis} {luck}", "quiet")

promises, caveats = st.columns([2, 3], gap="large")
promises.subheader("Two promises to choose from", anchor=False)
promises.markdown(f"- {TERMS['claims']}\n- {TERMS['shown']}")
caveats.subheader("What this promise does not cover", anchor=False)
caveats.markdown("\n".join(f"- {limit}" for limit in limits(chosen.guarantee)))
show_labels()
