"""Labels and prompts as teams have them."""

import json
from pathlib import Path

import pytest

import claimsieve as cs
from claimsieve.data.native import to_line
from claimsieve.data.prompts import read_user_message
from claimsieve.data.reading import read_dataset
from claimsieve.errors import collected_warnings

pytestmark = pytest.mark.filterwarnings("ignore:An incorrect answer")

FOLDER = Path(__file__).parent / "cases"
CASES = [json.loads(line) for line in (FOLDER / "teams.jsonl").read_text("utf-8").splitlines()]
ASKED = {"question": "When?"}
TEXT = "It opens at 7. It is free. Dogs are free."


def labels(answers):
    return [[claim.label for claim in answer.claims] for answer in answers]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_a_teams_file_is_read_as_it_was_meant(case):
    answers = read_dataset(FOLDER / case["file"], dict(a.split("=") for a in case["args"][1::2]))
    found = {
        "answers": len(answers.labelled) or len(answers),
        "labels": labels(answers),
        "answer_is_right": [a.is_error_free if a.is_labelled else None for a in answers],
        "question": answers[0].question,
        "context": list(answers[0].context),
    }
    assert {key: found[key] for key in found if key in case} == {
        key: case[key] for key in found if key in case
    }


def layouts(name):
    """In each, 1 marks the first answer or claim as wrong, and 0 the second as right."""
    pair = [("Seven.", 1), ("Eight.", 0)]
    rows = "".join(f"When?,{text},{value}\n" for text, value in pair)
    chat = [{"role": "user", "content": "When?"}]
    reply = {"role": "assistant"}
    return {
        "answer rows": (f"question,answer,{name}\n{rows}", "in.csv"),
        "claim rows": (f"question,claim,{name}\n{rows}", "in.csv"),
        "claim rows in JSON": ([ASKED | {"claim": t, name: v} for t, v in pair],),
        "keyed": ([ASKED | {"response": t, name: bool(v)} for t, v in pair],),
        "native text": ([ASKED | {"text": t, name: bool(v)} for t, v in pair],),
        "native claims": ([ASKED | {"claims": [{"text": t, name: bool(v)} for t, v in pair]}],),
        "steps": ([{"prompt": "When?", "steps": [{"step": t, name: v} for t, v in pair]}],),
        "two lists": ([{"prompt": "When?", "steps": ["Seven.", "Eight."], name: [1, 0]}],),
        "native list": ([ASKED | {"claims": ["Seven.", "Eight."], name: [1, 0]}],),
        "chat": ([{"messages": [*chat, reply | {"content": t}], name: v} for t, v in pair],),
        "reply": ([{"messages": [*chat, reply | {"content": t, name: v}]} for t, v in pair],),
        "responses": ([ASKED | {"responses": [{"text": t, name: v} for t, v in pair]}],),
        "listed responses": (
            [ASKED | {"responses": [{"text": t} for t, _ in pair], name: [1, 0]}],
        ),
    }


@pytest.mark.parametrize("layout", layouts(""))
@pytest.mark.parametrize(
    ("name", "columns"),
    [("label", {"wrong": "label"}), ("bad", {"wrong": "bad"}), ("hallucinated", None)],
)
def test_a_yes_under_the_role_wrong_means_false(read, layout, name, columns):
    answers = read(*layouts(name)[layout], columns=columns)
    assert [label for each in labels(answers) for label in each] == [False, True]


def test_a_word_that_is_a_verdict_by_itself_and_a_blank_are_never_turned(read):
    table = "question,claim,label\nq,a,incorrect\nq,b,supported\nq,c,\nq,d,yes\n"
    assert labels(read(table, "in.csv", {"wrong": "label"})) == [[False, True, None, False]]


def test_a_converted_file_whose_whole_answers_were_read_backwards_is_turned_whole(read):
    backwards = read([ASKED | {"text": TEXT, "label": label} for label in (True, False)])
    turned = read("".join(map(to_line, backwards)), columns={"wrong": "label"})
    assert labels(turned) == [[None, None, False], [True, True, True]]


def test_labels_come_from_one_column(read):
    with pytest.raises(cs.ClaimSieveError, match="one of the roles"):
        read([ASKED | {"text": TEXT}], columns={"label": "a", "wrong": "b"})


def test_a_column_of_scores_never_labels_only_the_answers_that_scored_0_or_1(read):
    assert not read("question,answer,faithful\nq,a,0.5\nr,b,1\n", "in.csv").labelled
    with pytest.raises(cs.ClaimSieveError, match="not a label"):
        read("question,answer,faithful\nq,a,1\nr,b,0.5\n", "in.csv")
    (answer,) = read("question,claim,supported\nq,a,1\nq,b,0.5\n", "in.csv")
    assert [claim.features for claim in answer.claims] == [{"supported": 1}, {"supported": 0.5}]


@pytest.mark.parametrize(
    ("quotes", "expected"),
    [
        (["free"], [True, False, False]),
        (["It  is\nfree"], [True, False, True]),
        ([{"text": "Dogs", "why": "cats"}], [True, True, False]),
        ("Dogs are", [True, True, False]),
    ],
)
def test_a_quote_is_false_wherever_it_stands(read, quotes, expected):
    assert labels(read([ASKED | {"answer": TEXT, "false_spans": quotes}])) == [expected]


@pytest.mark.parametrize("quote", ["It opens at 8", " "])
def test_a_quote_that_the_answer_lacks_is_refused(read, quote):
    with pytest.raises(cs.ClaimSieveError, match=r"line 1: .*span"):
        read([ASKED | {"answer": TEXT, "false_spans": [quote]}])


def test_a_summary_needs_its_source_and_is_the_reference_beside_a_prediction(read):
    (answer,) = read([{"text": "A long report.", "summary": "Right.", "prediction": "Short."}])
    assert (answer.text, answer.context) == ("Short.", ("A long report.",))
    for record in ({"summary": "Short."}, {"Frage": "Wann?", "context": "Um 7.", "answer": "7."}):
        with pytest.raises(cs.ClaimSieveError, match="needs a question"):
            read([record])


@pytest.mark.parametrize(
    ("to_name", "is_right"), [("context", True), ("answer", False), ("document", False)]
)
def test_a_span_that_both_texts_hold_belongs_to_the_one_that_it_names(read, to_name, is_right):
    def task(*marks):
        data = ASKED | {"context": "It opens at 7.", "answer": TEXT}
        return {"data": data, "annotations": [{"result": list(marks)}]}

    both = {"to_name": to_name, "value": {"start": 0, "end": 8, "text": "It opens"}}
    other = {"to_name": "document", "value": {"start": 15, "end": 17, "text": "It"}}
    first, second = read([task(both), task(other)])
    assert (first.is_error_free, second.is_error_free) == (is_right, False)


@pytest.mark.parametrize(
    "template",
    [
        "Use what is in <context></context> tags.\n<context>{}</context>\n{}",
        "The facts are between <doc> and </doc>.\nKeep it short.\n\n<doc>\n{}\n</doc>\n\n{}",
        "Read the <context> block: <context>{}</context>\n{}",
        "<context>{}</context>\nAnswer from the <context></context> tags only.\nQuestion: {}",
    ],
)
def test_a_tag_that_the_instructions_only_name_marks_no_passage(template):
    prompt = template.format("The pool opens at 7.", "When does it open?")
    assert read_user_message(prompt) == ("When does it open?", ["The pool opens at 7."])


def logs(system, question):
    turns = [("system", system), ("user", question), ("assistant", "七点。")]
    return [
        {"messages": [{"role": role, "content": text.format(n)} for role, text in turns if text]}
        for n in range(4)
    ]


FACTS = "游泳池每天早上{0}点开门。自行车可以免费带上渡轮。售票处在码头上。" * 3


@pytest.mark.parametrize(
    ("records", "columns", "is_said"),
    [
        (logs(f"请根据资料回答。{FACTS}", "几点开门?"), None, True),
        (logs("", f"请根据资料回答。\n{FACTS}\n几点开门?"), None, True),
        (logs(f"请根据资料回答。{FACTS}", "几点开门?"), {"context": ""}, False),
        (logs(f"<context>{FACTS}</context>", "几点开门?"), None, False),
        (logs("Always be polite, and never be rude. " * 8, "What is {} + 2?"), None, False),
    ],
)
def test_long_prompts_that_yield_no_passages_are_pointed_out(read, records, columns, is_said):
    with collected_warnings() as notes:
        read(records, columns=columns)
    said = [note.message for note in notes if "no passages were found" in note.message]
    assert len(said) == is_said
    assert all("4 of 4" in each and "<context>" in each for each in said)


def test_a_logged_request_keeps_the_names_of_settings_that_are_not_known(read):
    request = {"model": "m", "messages": [{"role": "user", "content": "When?"}], "beams": 4}
    (answer,) = read([{"request": request, "response": "At 7."}])
    assert answer.origin.generation.request == {"unknown": ["beams"]}


@pytest.mark.parametrize(
    "more", [{"hallucinated": 1, "false_spans": []}, {"hallucination": "yes"}], ids=str
)
def test_an_answer_that_is_flagged_as_a_whole_is_wrong(more):
    (answer,) = cs.load([ASKED | {"answer": TEXT} | more])
    assert answer.is_labelled
    assert not answer.is_error_free
