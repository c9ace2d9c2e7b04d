import functools
import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import claimsieve as cs
from claimsieve.conformal.guarantees import ClaimsGuarantee
from claimsieve.dashboard.views.answer import cards_of, reader_content, sources_content
from claimsieve.dashboard.views.browsing import clear_wins
from claimsieve.dashboard.views.layout import layouts
from claimsieve.evaluation.analysis import ALPHAS, Analysis, run_trials
from claimsieve.evaluation.outcomes import Outcomes
from claimsieve.filters.labelled import prepared
from claimsieve.filters.verdicts import Verdicts
from claimsieve.spec import FitSpec
from tests.synthetic import synthetic_answers


@st.composite
def graphs(draw):
    order = draw(st.permutations(range(draw(st.integers(1, 14)))))
    parents = {
        claim: tuple(draw(st.sets(st.sampled_from(order[:place])))) if place else ()
        for place, claim in enumerate(order)
    }
    return tuple(parents[claim] for claim in sorted(order))


@given(graphs())
def test_cards_and_lanes_never_overlap_and_edges_run_down(parents):
    assert layouts(parents)
    for layout in layouts(parents):
        rows = {}
        for spot, some in zip(layout.spots, parents, strict=True):
            assert 0 <= spot.left < spot.x < spot.right <= layout.width
            assert spot.right - spot.left > 170
            rows.setdefault(spot.row, []).append((spot.left, spot.right))
            for row, x in enumerate(spot.lanes, spot.row + 1):
                rows.setdefault(row, []).append((x, x))
            for above in (layout.spots[parent] for parent in some):
                assert 0 <= spot.row - above.row - 1 <= len(above.lanes)
        for row in rows.values():
            assert all(b[0] - a[1] >= 8 for a, b in itertools.pairwise(sorted(row)))


def test_independent_claims_stand_side_by_side():
    widest, *_ = layouts(((), (), (), (0, 1, 2)))
    assert [spot.row for spot in widest.spots] == [0, 0, 0, 1]


def test_a_tangle_is_not_drawn_but_a_long_chain_is():
    assert layouts(tuple(tuple(range(claim)) for claim in range(200))) == []
    assert layouts(((), *((claim,) for claim in range(999))))


@functools.cache
def judged(spec, by="split"):
    data = prepared(synthetic_answers(160))
    analysis = Analysis(data.examples, spec, run_trials(data.examples, spec, splits=8))
    tested = analysis.verdicts(spec.guarantee, by)
    return [(answer, tested.of_answer(number)) for number, answer in enumerate(data.answers)]


def at_levels(*levels):
    levels, count = np.array(levels), len(levels)
    reasons = np.full(count, "own risk")
    return Verdicts(levels, levels, levels, np.arange(count), reasons, ClaimsGuarantee())


@pytest.mark.parametrize(
    ("spec", "by", "statuses"),
    [
        (FitSpec(method="hazard"), "split", {"kept", "own risk", "ancestor"}),
        (FitSpec(method="cf"), "vote", {"kept", "outvoted"}),
        (FitSpec(method="cf", promise="shown"), "split", {"kept", "answer withheld"}),
    ],
)
def test_a_card_has_the_status_that_the_filter_gives(spec, by, statuses):
    seen = set()
    for answer, verdicts in judged(spec, by):
        cards = sorted(cards_of(answer, verdicts, "omit"), key=lambda card: card.position)
        for alpha in (0.03, 0.1, 0.2, 0.5):
            found = [card.at(alpha).status for card in cards]
            assert found == verdicts.statuses(answer, alpha)
            for status, blocker in zip(found, verdicts.blockers, strict=True):
                if status in ("ancestor", "earlier claim"):
                    assert found[blocker] == "own risk"
            seen.update(found)
    assert seen == statuses


@pytest.mark.parametrize(("level", "said"), [(0.1101, 0.12), (0.11, 0.11), (29 / 100, 0.29)])
def test_a_claim_is_kept_at_the_alpha_that_it_names_and_no_sooner(level, said):
    (card,) = cards_of(cs.Answer("Q", [cs.Claim("It is 7.")]), at_levels(level), "omit")
    assert f"kept from α = {said} upwards" in card.at(0.01).reason
    assert card.at(said).status == "kept" != card.at(said - 0.01).status


def test_the_reader_is_sent_a_reading_for_every_alpha():
    text = "## Never\n- Crush the tablets.\n- Take them with wine.\n"
    answer = cs.Answer.from_text("How?", text)
    levels = [0.205 if "Crush" in claim.text else 0.05 for claim in answer.claims]
    content = reader_content(answer, at_levels(*levels), 0.1, "mark")

    def read(alpha, style):
        (reading,) = (
            each for each in content["readings"] if each["since"] <= alpha < each["until"]
        )
        return "".join(content["lines"][place] for place in reading[style]["lines"])

    assert ["Crush" in read(alpha, "omit") for alpha in ALPHAS] == list(ALPHAS > 0.205)
    assert read(0.1, "omit").startswith("<h2>Never</h2><ul>")
    assert "<li><mark>Crush the tablets.</mark></li>" in read(0.1, "mark")
    assert "No reliable answer" in read(0.01, "omit")


def test_cards_say_marked_where_nothing_is_dropped():
    (card,) = cards_of(cs.Answer("Q", [cs.Claim("It is 7.")]), at_levels(0.3), "mark")
    assert card.at(0.1).words == "✕ Marked: too doubtful"
    assert card.at(0.1).reason.startswith("Marked, as")


def test_a_filter_that_marks_shows_nothing_past_a_gap_when_it_is_told_to_leave_out():
    answer = cs.Answer.from_text("How?", "Open the lid. Unplug it first. Lift the battery out.")
    content = reader_content(answer, at_levels(0.05, 1, 0.05), 0.1, "mark")
    shown = {
        style: "".join(content["lines"][place] for place in content["readings"][-1][style]["lines"])
        for style in ("mark", "omit")
    }
    assert "<mark>Unplug it first.</mark> Lift the battery out." in shown["mark"]
    assert "Open the lid." in shown["omit"]
    assert "battery" not in shown["omit"]


def test_a_long_answer_is_written_for_the_current_alpha_alone():
    answer = cs.Answer("Q", [cs.Claim(f"Box {n} holds {'many ' * 40}pears.") for n in range(50)])
    (reading,) = reader_content(answer, at_levels(*ALPHAS), 0.2, "omit")["readings"]
    assert (reading["since"], reading["until"]) == (0.2, 0.21)


def test_sources_stay_whole_around_their_passages():
    context = ["😀 It is iron. The tower opened in 1889.", "Nothing here."]
    claims = ["The tower opened in 1889.", "Zebras gallop.", "It opened in 1890."]
    sources = sources_content(cs.Answer("When?", list(map(cs.Claim, claims)), context=context))
    assert ["".join(piece["text"] for piece in pieces) for pieces in sources] == context
    cited = [piece for pieces in sources for piece in pieces if piece["claims"]]
    assert cited == [{"text": "The tower opened in 1889.", "claims": [0, 2]}]


@pytest.mark.parametrize(("rivals_true_claims", "wins"), [(3, {2: 3}), (1, {})])
def test_each_method_is_judged_on_the_sample_that_it_chose_whatever_its_length(
    rivals_true_claims, wins
):
    examples = prepared(synthetic_answers(4)).examples
    graphs = examples.graphs
    positions = np.arange(len(graphs.owner)) - graphs.starts[graphs.owner]
    true = positions < np.array([3, 3, 3, rivals_true_claims])[graphs.owner]
    examples = replace(examples, true=true, offered_for=np.array([0, 0, 1, 1]))

    def outcomes(chosen, true_kept):
        chosen, kept, yes = np.array(chosen, bool), np.array(true_kept), np.ones(4, bool)
        return Outcomes(examples, chosen, kept, kept, yes, ~yes, ~yes, kept)

    own = outcomes(chosen=[1, 0, 1, 0], true_kept=[3, 0, 3, 0])
    other = outcomes(chosen=[0, 1, 0, 1], true_kept=[0, 3, 3, 1])
    assert clear_wins(own, other) == wins
