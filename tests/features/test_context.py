from dataclasses import replace
from math import log1p

import pytest

from claimsieve.data.answers import Answer
from claimsieve.data.contexts import as_passages
from claimsieve.features.context import CONTEXT
from claimsieve.features.entailment import premise
from claimsieve.features.interface import Evidence
from claimsieve.features.passages import Passages, cited_passages
from tests.features.suite import check_annotator

SOURCE = (
    "The tower was designed by Gustave Eiffel. It opened to visitors in March 1889.",
    "About 1,200 people climb the stairs each day. The lifts are not free.",
)
FILLER = " ".join(f"Report {n} of the council mentions the weather." for n in range(3000))


def row(claim, context=SOURCE, question="Tell me about it."):
    return CONTEXT.annotate([Evidence(question, (claim,), ((),), context=context)])[0][0]


def test_it_is_an_annotator():
    check_annotator(CONTEXT)


@pytest.mark.parametrize("marked", ["{}", "2. {}", "{} [3]", "{}[1, 2]"])
def test_a_copied_sentence_is_wholly_supported_whatever_marks_it(marked):
    found = row(marked.format("It opened to visitors in March 1889."))
    absent = {"context_new_words", "context_new_numbers", "context_new_names", "context_negation"}
    absent |= {"context_field_conflict", "context_added_negation", "context_new_in_headings"}
    assert found == dict.fromkeys(found, 1) | dict.fromkeys(absent, 0) | {"context_runs": log1p(1)}


@pytest.mark.parametrize(
    ("claim", "feature", "value"),
    [
        ("It opened in March 1890.", "context_new_numbers", 1),
        ("Some 1200 people climb it.", "context_new_numbers", 0),
        ("The tower was designed by Henri Sauvestre.", "context_new_names", 1),
        ("The tower was designed by Henri Sauvestre.", "context_words", 2 / 4),
        ("The tower was designed by Henri Sauvestre.", "context_longest_run", 5 / 7),
        ("The tower was designed by Henri Sauvestre.", "context_pairs", 4 / 6),
        ("The tower was designed by Henri Sauvestre.", "context_new_words", log1p(2)),
        ("Reportedly Eiffel designs towers.", "context_new_names", 0),
        ("The lifts are free.", "context_negation", 1),
        ("The lifts aren't free.", "context_negation", 0),
        ("The lifts are free.", "context_added_negation", 0),
        ("The tower was not designed by Eiffel.", "context_added_negation", 1),
    ],
)
def test_values(claim, feature, value):
    assert row(claim)[feature] == pytest.approx(value)


@pytest.mark.parametrize(
    ("lead_in", "negates"), [("Never, ever:", 1), ("No worries, here's what to know:", 0)]
)
def test_a_lead_in_negates_its_items_only_by_its_last_clause(lead_in, negates):
    answer = Answer.from_text("?", f"{lead_in}\n- It opened to visitors.", context=SOURCE)
    assert CONTEXT.annotate([Evidence.of(answer)])[0][-1]["context_added_negation"] == negates


def test_the_new_words_of_a_lead_in_are_counted_apart_from_those_of_its_items():
    text = "A summary in 20 words:\n- It opened to visitors in March 1889."
    ((_, item),) = CONTEXT.annotate([Evidence.of(Answer.from_text("?", text, context=SOURCE))])
    assert item["context_new_words"] == item["context_new_numbers"] == 0
    assert item["context_new_in_headings"] == log1p(3)


def test_a_sentence_joined_from_two_is_held_by_neither():
    found = row("Gustave Eiffel climbs the stairs.")
    assert (found["context_best_passage"], found["context_few_passages"]) == (0.5, 1)


def test_what_the_question_gives_is_not_new():
    found = row("In 1900 Paris had the tower.", question="Did Paris have it in 1900?")
    assert found["context_new_numbers"] == found["context_new_names"] == 0


@pytest.mark.parametrize(
    ("claim", "context", "passage"),
    [
        ("Eiffel was its designer.", SOURCE, "The tower was designed by Gustave Eiffel."),
        ("Bananas ripen.", SOURCE, None),
        ("Anything.", (), None),
        ("铁塔高三百米", "今天下雨。铁塔的高度是三百米。", "铁塔的高度是三百米。"),
        ("Башню открыли.", "Идёт дождь. Башня открылась весной.", "Башня открылась весной."),
        ("Lifts cost money.", "Hello. The lifts\ncost ten euros.", "The lifts\ncost ten euros."),
    ],
)
def test_the_cited_passage_is_the_closest(claim, context, passage):
    answer = Answer.from_text("?", claim, context=context)
    (cited,) = cited_passages(answer)
    assert (cited and answer.context[cited.index][cited.start : cited.end]) == passage


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("According to passage 2, it opened in 1889 [1].", "it opened in 1889."),
        ("Passage 1:\n- It opened in 1889 (passage 1).", "It opened in 1889."),
        ("It opened (Source: Guide to the Tower, p. 4).", "It opened."),
        ("It opened (Source: entry is free).", "It opened (Source: entry is free)."),
        ("It opened (it was shut, p. 4).", "It opened (it was shut, p. 4)."),
        (
            "它开放了（来源：所有游客都可以免费进入）。",
            "它开放了（来源：所有游客都可以免费进入）。",
        ),
        ("[1] [2]", "[1] [2]"),
        ("According to the passage.", "According to the passage."),
        ("Reading:\n- (Source: tower.pdf)", "Reading: - (Source: tower.pdf)"),
        ("- [Tower](https://a.example/b)", "- [Tower](https://a.example/b)"),
        ("Here are the fees:\n- Ten euros", "Here are the fees: Ten euros"),
        (
            "Here is what not to do:\n- Take the lift up to the top.",
            "Here is what not to do: Take the lift up to the top.",
        ),
    ],
)
def test_a_statement_loses_what_points_to_a_source_unless_that_is_all(text, said):
    assert Evidence.of(Answer.from_text("?", text, context=SOURCE)).statements[-1] == said


@pytest.mark.parametrize("filler", [FILLER, FILLER.replace(".", ""), "x" * 100_000], ids="abc")
def test_the_end_of_a_long_context_is_found_and_premises_stay_short(filler):
    found = premise("Eiffel designed the tower.", Passages([f"{filler} {SOURCE[0]}"]))
    assert "Eiffel" in found
    assert len(found) <= 1502


def test_a_claim_that_shares_no_word_is_read_against_the_opening():
    assert SOURCE[0] in premise("Bananas ripen.", Passages([*SOURCE, FILLER]))


@pytest.mark.parametrize(
    ("document", "read"),
    [
        ("# Boats\n## Heron\nIt is fast. It seats six.", "Boats: Heron: It seats six."),
        ("Heron 2\nIt is fast. It seats six.", "Heron 2: It seats six."),
        ("Puffin\n- Speed: low\n\nHeron\n- Seats: six", "Heron: Seats: six."),
        ("The Heron is new. It is fast. It seats six.", "The Heron is new. It seats six."),
        ("| Boat | Seats |\n|-|-|\n| Gull | two |\n| Heron | six |", "Boat: Heron; Seats: six."),
        ("Ann: Hello there. I booked six seats.", "Ann: I booked six seats."),
    ],
)
def test_a_sentence_is_read_with_its_heading_its_subject_or_its_columns(document, read):
    assert premise("six seats", Passages([document, FILLER])) == read


def test_the_same_sentence_under_two_headings_is_two_passages():
    passages = Passages(["# Heron\nIt seats six.", "# Gull\nIt seats six.", FILLER])
    assert premise("The Gull seats six.", passages) == "Gull: It seats six."


def test_a_heading_is_never_read_apart_from_what_stands_under_it():
    passages = Passages(["# Oak room\nIt has two beds.", "# Elm room\nIt has five beds.", FILLER])
    found = premise("The Oak room has five beds.", passages)
    assert found == "Oak room: It has two beds. Elm room: It has five beds."


def test_a_short_context_is_read_whole():
    assert premise("It opened.", Passages(SOURCE)) == " ".join(SOURCE)


@pytest.mark.parametrize(
    ("question", "text", "read"),
    [
        ("Are the lifts of the tower free?", "No.", "Are the lifts of the tower free?"),
        ("Are the lifts of the tower free?", "Hello! No.", "Are the lifts of the tower free?"),
        ("And the stairs?", "They cost ten euros a head.", "Are lifts free? And the stairs?"),
        ("Who built the tower in Paris?", "Gustave Eiffel designed the tower.", None),
        ("Who built the tower in Paris?", "Gustave Eiffel designed the tower. He did.", None),
    ],
)
def test_a_short_answer_or_a_follow_up_is_read_with_its_question(question, text, read):
    history = [("user", "Are lifts free?"), ("assistant", "No.")]
    answer = replace(Answer.from_text(question, text, context=SOURCE), history=history)
    last = answer.claims[-1].text
    expected = f'The answer to "{read}" is: {last}' if read else last
    assert Evidence.of(answer).hypotheses[-1] == expected


@pytest.mark.parametrize("claim", ["👍", "[1]", "(Source: eiffel.pdf)", "According to passage 1."])
def test_a_claim_with_no_words_of_its_own_is_not_taken_for_a_copy(claim):
    assert row(claim)["context_passage_pairs"] == 0


INN = {
    "name": "Ferry Inn",
    "address": "4 Quay Street",
    "hours": {"Monday": "17:30-23:00"},
    "facilities": {
        "parking": {"garage": True, "street": False},
        "hasSauna": False,
        "hasTerrace": True,
        "WiFi": False,
        "room_service": None,
    },
}
BOATS = [
    {"boat": "Heron", "price": 40, "heated": True},
    {"boat": "Puffin", "price": 25, "heated": False},
]


@pytest.mark.parametrize(
    ("claim", "context", "conflicts"),
    [
        ("The inn has a terrace.", INN, False),
        ("The inn has no terrace.", INN, True),
        ("The inn has a sauna.", INN, True),
        ("Guests get free Wi-Fi.", INN, True),
        ("Wi-Fi is not available.", INN, False),
        ("There is a terrace, but no sauna or WiFi.", INN, False),
        ("It doesn't have a sauna, and it has a terrace.", INN, False),
        ("It offers room service.", INN, True),
        ("It does not offer room service.", INN, True),
        ("The record does not mention room service.", INN, False),
        ("It stands on Quay Street.", INN, False),
        ("It has street parking.", INN, True),
        ("The Heron is heated.", BOATS, False),
        ("The Puffin is heated.", BOATS, True),
    ],
)
def test_a_claim_is_held_against_the_field_that_it_names(claim, context, conflicts):
    assert row(claim, as_passages(context))["context_field_conflict"] == conflicts


@pytest.mark.parametrize(("opening", "is_new"), [("5:30 pm", 0), ("17:30", 0), ("5:30 a.m.", 1)])
def test_a_time_is_the_same_on_either_clock(opening, is_new):
    found = row(f"On Monday it is open from {opening} to 11 PM.", as_passages(INN))
    assert found["context_new_numbers"] == is_new


def test_a_row_of_a_table_is_read_whole():
    found = premise("The Puffin has a price of 25.", Passages([*as_passages(BOATS), FILLER]))
    assert found == "boat: Puffin; price: 25; heated: no."


def test_each_claim_cites_the_place_of_its_passage():
    text = "The lifts cost money [1]. Bananas ripen. It opened in 1889. The Puffin is unheated."
    answer = Answer.from_text("Tell me.", text, context=[*SOURCE, *BOATS])
    cited = [
        (each.index, answer.context[each.index][each.start : each.end]) if each else None
        for each in cited_passages(answer)
    ]
    assert cited == [
        (1, "The lifts are not free."),
        None,
        (0, "It opened to visitors in March 1889."),
        (3, "boat: Puffin.\nprice: 25.\nheated: no."),
    ]
