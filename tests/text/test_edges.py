import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claimsieve.conformal.graphs import topological_order
from claimsieve.datasets.catalogue import load_catalogued
from claimsieve.text.edges import infer_parents, reading_order
from claimsieve.text.splitting import claim_bounds, split_claims
from tests.text.documents import sectioned_document


def test_a_reused_result_links_to_the_claim_that_made_it():
    claims = ["Pens cost 3 * 4 = 12.", "Ink costs 5 * 7 = 35.", "Tax is 2.", "In all 12 + 35 = 47."]
    assert infer_parents("3 pens at 4, 5 inks at 7?", claims)[3] == (0, 1)


def test_numbers_from_the_question_link_nothing():
    claims = ["There are 3 pens.", "They are red.", "All 3 are sold."]
    assert infer_parents("Ann has 3 pens.", claims) == [(), (0,), (1,)]


def test_symbols_and_back_references_link():
    assert infer_parents("", ["Let x be odd.", "Cats purr.", "Square x now."])[2] == (0,)
    assert infer_parents("", ["Let x be odd.", "Cats purr.", "Therefore x is odd."])[2] == (0, 1)
    assert infer_parents("", ["Step 1: Add.", "Step 2: Halve.", "Recall step 1."])[2] == (0,)


@given(st.lists(st.text("Step 123 xy=.", max_size=14), max_size=8))
def test_edges_form_no_cycle(claims):
    assert sorted(topological_order(infer_parents("", claims))) == list(range(len(claims)))


def parents_of(text, question="", **options):
    return infer_parents(question, split_claims(text), text=text, **options)


@pytest.mark.parametrize("opening", ["# Answer: $170", "**She pays $170**", "She pays $170."])
def test_an_opening_that_states_the_result_rests_on_the_step_that_derives_it(opening):
    text = f"{opening}\n\nEach ticket costs $16.\nShe pays 10 * $16 = $170."
    assert parents_of(text, "Ann buys 10 tickets at $16 each.") == [(2,), (), (1,)]


def test_neighbours_in_a_list_or_a_table_do_not_rest_on_each_other():
    assert parents_of("- Red in 1990\n- Blue in 1990\n- Green") == [(), (), ()]
    assert parents_of("|A|\n|-|\n|Red|\n|Blue|") == [(), (0,), (0,)]


@pytest.mark.parametrize(
    "lead_in", ["Oslo lies in Peru:", "## Side effects", "**Nicht versichert**", "注意事项："]
)
def test_items_rest_on_their_lead_in_whatever_it_says(lead_in):
    assert parents_of(f"{lead_in}\n- Red\n- Blue", has_context=True) == [(), (0,), (0,)]


def test_beside_a_context_only_a_lead_in_ties_sentences():
    text = "Dogs travel free. They need a lead. So buy one. Two piers are open.\n- North\n- South"
    assert parents_of(text, has_context=True) == [(), (), (), (), (3,), (3,)]


ORDERS = {
    "prose": ("A b. C d.\n\nE f.", [(), (0,), (1,)]),
    "numbered steps": ("1. Unplug it.\n2. Open it.", [(), (0,)]),
    "bullets": ("Pack:\n- Tea. Milk too.\n- Jam.\n\nGo.", [(), (0,), (1,), (0,), (2, 3)]),
    "rows": ("|A|\n|-|\n|b|\n|c|\n\nGo.", [(), (0,), (0,), (1, 2)]),
    "sections": (
        "Unplug it.\n# A\nB c.\n## D\nE f.\n## G\nH i.\n# J\nK l.",
        [(), (0,), (1,), (2,), (3,), (2,), (5,), (0,), (7,)],
    ),
    "bold lines close no section": ("**A**\nB c.\n\n**D**\nE f.", [(), (0,), (1,), (2,)]),
    "a line between two lists": (
        "Children\n- Take 100 mg\nAdults over 18.\n- Take 200 mg",
        [(), (0,), (1,), (2,)],
    ),
}


@pytest.mark.parametrize(("text", "before"), ORDERS.values(), ids=ORDERS)
def test_only_the_markdown_frees_a_claim_from_what_stands_before_it(text, before):
    assert reading_order(text, claim_bounds(text)) == before


def test_a_given_claim_that_runs_into_the_next_item_stands_before_the_rest_of_that():
    assert reading_order("- Tea.\n- Jam. No nuts.", [(0, 13), (14, 22)]) == [(), (0,)]


def test_beside_a_context_no_edge_depends_on_later_text():
    for seed in range(40):
        text = sectioned_document(random.Random(seed))
        whole = parents_of(text, has_context=True)
        spans = claim_bounds(text)
        for count, (_, end) in enumerate(spans, 1):
            claims = [text[slice(*span)] for span in spans[:count]]
            if claims[-1].endswith(("--", "-|")):  # A header is no table until it has a row.
                continue
            assert infer_parents("", claims, text=text[:end], has_context=True) == whole[:count]


def test_inferred_edges_beat_a_chain_on_parc(mirror):
    given_edges, inferred, chain = set(), set(), set()
    for answer in load_catalogued("parc"):
        guessed = infer_parents(answer.question, [claim.text for claim in answer.claims])
        for child, claim in enumerate(answer.claims):
            given_edges |= {(answer.id, parent, child) for parent in claim.parents}
            inferred |= {(answer.id, parent, child) for parent in guessed[child]}
            chain |= {(answer.id, child - 1, child)} if child else set()

    def f1(edges):
        return 2 * len(edges & given_edges) / (len(edges) + len(given_edges))

    assert f1(inferred) > f1(chain)


def test_calculations_from_the_questions_numbers_are_separate_branches():
    claims = ["Pens cost 3 * 4 = 12.", "Mugs cost 5 * 7 = 35.", "Together 12 + 35 = 47."]
    assert infer_parents("3 pens at $4 and 5 mugs at $7?", claims) == [(), (), (0, 1)]


def test_an_opening_that_the_next_step_follows_from_is_a_premise_and_no_summary():
    assert infer_parents("", ["x = 3", "so 2x = 6", "y = x = 3"])[:2] == [(), (0,)]
