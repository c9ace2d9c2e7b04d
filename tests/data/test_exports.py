"""Records as evaluation, tracing and labelling tools write them, however they are saved."""

import json

import pandas as pd
import pytest

import claimsieve as cs
from claimsieve.errors import ClaimSieveError, ClaimSieveWarning

QUESTION = "When does the pool open?"
TEXT = "The pool opens at 7. The café is free."
PASSAGE = "The pool is open from 7 each day."
PAIR = {"question": QUESTION, "answer": TEXT}
ASKED = {"role": "user", "content": QUESTION}
REPLY = {"role": "assistant", "content": TEXT}
AGENT = [
    {"type": "human", "content": QUESTION},
    {"type": "ai", "content": "Let me look.", "tool_calls": [{"name": "search"}]},
    {"type": "tool", "content": PASSAGE},
    {"type": "ai", "content": TEXT},
]
SPAN = {"start": 33, "end": 37, "text": "free", "labels": ["Hallucination"]}


def as_json(cell):
    return json.dumps(cell) if isinstance(cell, list | dict) else cell


SAVES = {
    "in.jsonl": lambda rows: rows,
    "python-cells.csv": lambda rows: pd.DataFrame(rows).to_csv(index=False),
    "json-cells.csv": lambda rows: pd.DataFrame(rows).map(as_json).to_csv(index=False),
    "dotted.csv": lambda rows: pd.json_normalize(rows).to_csv(index=False),
}


@pytest.fixture(params=SAVES)
def load(read, request):
    return lambda *rows: read(SAVES[request.param](list(rows)), request.param)


def serialised(**fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema"], "kwargs": fields}


WITH_THE_PASSAGE = {
    "an agent's state": {"inputs": {"messages": AGENT[:1]}, "outputs": {"messages": AGENT}},
    "a chat under the question's name": {"user_input": AGENT},
    "passages on a reply": {"turns": [ASKED, REPLY | {"retrievalContext": [PASSAGE]}]},
    "a chat within an object": {"conversation": {"messages": AGENT}},
    "serialised documents": PAIR | {"source_documents": [serialised(page_content=PASSAGE)]},
    "nodes": PAIR | {"source_nodes": [{"node": {"text": PASSAGE, "class_name": "N"}, "score": 1}]},
    "graded passages": PAIR | {"ctxs": [{"text": PASSAGE, "hasanswer": True, "is_gold": True}]},
    "a span": {
        "context": {"trace_id": "t", "span_id": "s"},
        "attributes": {
            "input": {"value": QUESTION, "mime_type": "text/plain"},
            "output": {"value": TEXT},
            "retrieval": {"documents": [{"document.content": PASSAGE, "document.score": 1}]},
        },
    },
}
WITH_NO_PASSAGE = {
    "serialised messages": {
        "inputs": {"messages": [[serialised(type="human", content=QUESTION)]]},
        "outputs": {"generations": [[{"text": TEXT, "type": "ChatGeneration"}]]},
    },
    "messages as pairs": {"inputs": {"messages": [["user", QUESTION]]}, "output": TEXT},
    "a message in a cell": {"input": QUESTION, "output": {"type": "ai", "content": TEXT}},
    "a function's arguments": {"input": {"args": [QUESTION], "kwargs": {}}, "output": TEXT},
    "tokens as the context": {"prompt": QUESTION, "response": TEXT, "context": [1, 2, 3]},
    "file names as sources": PAIR | {"sources": ["pool.pdf"]},
    "citations": PAIR | {"annotations": [{"type": "url_citation", "start": 33, "end": 37}]},
    "a trace without its spans": {"request": QUESTION, "response": TEXT, "spans": []},
}
WITH_THE_REFERENCE = {
    "beside an expected context": PAIR | {"expectations": {"context": "Gold.", "answer": "7"}},
    "as an example's output": {
        "example": {"inputs": {"question": QUESTION}, "outputs": {"answer": "7"}},
        "run": {"outputs": {"answer": TEXT}},
    },
    "as a message": PAIR | {"reference_outputs": {"messages": [REPLY | {"content": "7"}]}},
}


def content(answer):
    return answer.question, answer.text, answer.context, answer.reference, answer.is_labelled


@pytest.mark.parametrize("name", WITH_THE_PASSAGE)
def test_the_passage_is_found_and_nothing_joins_it(load, name):
    (answer,) = load(WITH_THE_PASSAGE[name])
    assert content(answer) == (QUESTION, TEXT, (PASSAGE,), None, False)


@pytest.mark.parametrize("name", WITH_NO_PASSAGE)
def test_a_tools_own_fields_are_no_text_passage_or_label(load, name):
    (answer,) = load(WITH_NO_PASSAGE[name])
    assert content(answer) == (QUESTION, TEXT, (), None, False)


@pytest.mark.parametrize("name", WITH_THE_REFERENCE)
def test_what_was_expected_is_only_the_reference(load, name):
    (answer,) = load(WITH_THE_REFERENCE[name])
    assert content(answer) == (QUESTION, TEXT, (), "7", False)


def test_a_runs_configuration_holds_no_answers(read):
    test = {"vars": {"question": QUESTION, "answer": "7"}}
    run = {"config": {"tests": [test]}, "results": [test | {"response": {"output": TEXT}}]}
    assert [(a.text, a.reference) for a in read(json.dumps(run), "in.json")] == [(TEXT, "7")]


@pytest.mark.parametrize(
    "other",
    [
        {"vars": {"question": QUESTION, "answer": "7"}, "error": "Timed out."},
        {"input": QUESTION, "output": PASSAGE, "span_kind": "RETRIEVER"},
        {"input": QUESTION, "output": PASSAGE, "type": "TOOL", "parentObservationId": "o"},
        {"input": None, "output": None, "name": "setup"},
    ],
)
def test_a_failed_request_or_another_step_of_a_trace_is_left_out(read, other):
    with pytest.warns(ClaimSieveWarning, match="Left out 1 of 2"):
        assert [a.text for a in read([other, {"input": QUESTION, "output": TEXT}])] == [TEXT]


def test_earlier_turns_and_a_cut_off_are_found_within_objects(load):
    inputs = {"question": QUESTION, "chat_history": [["human", "Hi."], ["ai", "Hello."]]}
    response = {"output": {"text": TEXT}, "stopReason": "max_tokens"}
    (answer,) = load({"inputs": inputs, "response": response})
    assert answer.history == (("user", "Hi."), ("assistant", "Hello."))
    assert answer.origin.truncated


def labels(answers):
    return [[claim.label for claim in answer.claims] for answer in answers]


def task(*reviews):
    return {"data": PAIR, "annotations": list(reviews), "predictions": []}


def test_reviews_give_spans_and_an_unreviewed_task_has_no_labels(load):
    marked, clean = {"result": [{"value": SPAN}]}, {"result": []}
    answers = load(task(clean, marked), task(clean), task(clean | {"was_cancelled": True}), task())
    assert labels(answers) == [[True, False], [True, True], [None, None], [None, None]]


def test_a_review_may_give_a_verdict(load):
    assert labels(load(task({"result": [{"value": {"choices": ["Pass"]}}]}))) == [[True, True]]


@pytest.mark.parametrize("marks", [{"label": [[33, 37, "wrong"]]}, {"spans": [SPAN]}])
def test_spans_beside_a_question_and_its_text_are_read(load, marks):
    assert labels(load({"question": QUESTION, "text": TEXT} | marks)) == [[True, False]]


def test_an_id_may_come_twice_only_with_the_same_answer(load):
    row = PAIR | {"id": "a", "spans": [SPAN], "model": "m"}
    assert labels(load(row, row)) == [[True, False]]
    with pytest.raises(ClaimSieveError, match=r"already used .* --column id=\."):
        load(row, row | {"model": "other"})


def test_rows_of_claims_may_hold_their_question_within_an_object(load):
    (answer,) = load(*({"inputs": {"question": "q"}, "claim": text} for text in ("One.", "Two.")))
    assert (answer.question, len(answer.claims)) == ("q", 2)


def test_records_under_their_row_names(read):
    assert len(read(pd.DataFrame([PAIR, PAIR]).to_json(orient="index"), "in.json")) == 2


def test_json_that_a_person_or_a_model_wrote_stays_text(load):
    texts = {"question": '{"a": "b c"}', "output": '{"type": "model"}', "reference": '{"a": 1}'}
    (answer,) = load(texts)
    assert [answer.question, answer.text, answer.reference] == list(texts.values())


@pytest.mark.parametrize("name", ["context_{}", "Passage {}", "document{}"])
def test_numbered_columns_of_passages_are_the_context(tmp_path, name):
    path = tmp_path / "answers.csv"
    passages = ",".join(name.format(number) for number in (1, 2, 3))
    path.write_text(f"question,answer,{passages}\nWhen?,At 7.,It opens at 7.,,It is free.\n")
    assert cs.load(path)[0].context == ("It opens at 7.", "It is free.")
    assert cs.load(path, columns={"context": ""})[0].context == ()


@pytest.mark.parametrize(
    ("name", "tag", "is_true"),
    [
        ("error_spans", "factual", False),
        ("hallucinations", "accurate", False),
        ("false_spans", "faithful", False),
        ("spans", "Factual", False),
        ("spans", "Supported", True),
    ],
)
def test_a_tag_that_may_be_a_kind_of_error_does_not_clear_a_span(load, name, tag, is_true):
    assert labels(load(PAIR | {name: [SPAN | {"labels": [tag]}]})) == [[True, is_true]]


def choice(name, value):
    return {"result": [{"from_name": name, "value": {"choices": [value]}}]}


def test_a_yes_is_a_verdict_only_if_it_answers_whether_the_text_is_right(load, read):
    assert labels(load(task(choice("is_correct", "Yes")))) == [[True, True]]
    assert labels(load(task(choice("has_hallucination", "No")))) == [[True, True]]
    flagged = task(choice("flag", "No"))
    with pytest.raises(ClaimSieveError, match="'No' under 'flag' does not say"):
        load(flagged)
    assert labels(read([flagged], columns={"wrong": "flag"})) == [[True, True]]
    assert not read([flagged], columns={"label": ""}).labelled


@pytest.mark.filterwarnings("ignore:.*have no span labels")
@pytest.mark.parametrize("value", [{"rating": 1, "choices": None}, {"text": ["All wrong."]}])
def test_a_rating_or_a_comment_is_no_label(load, value):
    answers = load(task({"result": [{"value": SPAN}]}), task({"result": [{"value": value}]}))
    assert labels(answers) == [[True, False], [None, None]]


@pytest.mark.filterwarnings("ignore:An incorrect answer")
@pytest.mark.parametrize("columns", [None, {"label": "label"}])
@pytest.mark.parametrize("review", [{"result": "bad"}, {"result": []}, choice("tone", "Pass")])
def test_annotations_leave_a_records_own_label(read, review, columns):
    record = PAIR | {"label": False, "annotations": [review]}
    assert labels(read([record], columns=columns)) == [[None, False]]


EARLIER = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]


@pytest.mark.parametrize(
    "record",
    [
        {"question": QUESTION, "turns": EARLIER, "response": TEXT},
        {"question": QUESTION, "turns": EARLIER, "answer": TEXT},
        {"question": QUESTION, "messages": EARLIER, "response": TEXT},
        {"question": QUESTION, "messages": [ASKED, REPLY], "output": "7"},
        {"inputs": {"question": QUESTION, "messages": EARLIER}, "outputs": {"answer": TEXT}},
        {"prompt": "v2", "messages": [ASKED, REPLY], "response": TEXT},
        {"messages": [ASKED, REPLY], "answer": "7", "solution": "It is 7."},
        {"problem": QUESTION, "messages": [ASKED, REPLY], "answer": "7", "solution": "It is 7."},
    ],
)
def test_a_label_beside_a_chat_goes_to_the_text_that_the_record_is_about(load, record):
    (answer,) = load(record | {"label": True})
    assert (answer.question, answer.text, answer.is_labelled) == (QUESTION, TEXT, True)


@pytest.mark.parametrize(
    "others", [{"messages": EARLIER, "answer": TEXT}, {"messages": [ASKED, REPLY], "output": "No."}]
)
def test_a_chat_that_may_or_may_not_hold_the_answer_is_asked_about(load, others):
    with pytest.raises(ClaimSieveError, match=r"'messages'.*--column question=question"):
        load({"question": QUESTION} | others)


@pytest.mark.parametrize(
    "asked", [{"question": QUESTION, "messages": EARLIER}, {"messages": [*EARLIER, ASKED, REPLY]}]
)
def test_rows_of_claims_never_have_a_chats_json_as_their_question(load, asked):
    (answer,) = load(*(asked | {"claim": text} for text in ("One.", "Two.")))
    assert (answer.question, len(answer.claims)) == (QUESTION, 2)


def test_a_chat_with_unknown_roles_is_refused_for_them(load):
    warned = pytest.warns(ClaimSieveWarning, match="Messages from '(customer|agent)'")
    with warned, pytest.raises(ClaimSieveError, match="`messages` has no user message"):
        load({"messages": [ASKED | {"role": "customer"}, REPLY | {"role": "agent"}]})


@pytest.mark.parametrize(
    "document",
    [
        {"turns": 3, "results": [PAIR]},
        {"questions": 1, "contents": "An export", "results": [PAIR]},
        {"turns": [PAIR]},
        {"conversations": [{"messages": [ASKED, REPLY]}]},
    ],
)
def test_a_key_that_asks_nothing_does_not_hide_a_documents_records(read, document):
    assert [answer.text for answer in read(json.dumps(document), "in.json")] == [TEXT]


@pytest.mark.parametrize("other", [{"trace_id": "t"}, {"spans": []}])
def test_a_type_alone_does_not_make_an_answer_a_step_of_a_trace(load, other):
    assert [answer.text for answer in load(PAIR | {"type": "tool"} | other)] == [TEXT]


@pytest.mark.parametrize(
    ("context", "passages"),
    [
        ({"age": 44, "document": {"text": "Clear."}}, ["age: 44.\ndocument, text: Clear."]),
        ({"document": {"text": "Clear.", "age": 4}}, ["document, text: Clear.\ndocument, age: 4."]),
        ({"text": "A shoe.", "attributes": {"size": 9}}, ["text: A shoe.\nattributes, size: 9."]),
        ({"text": "Two a day.", "label": "Aspirin"}, ["text: Two a day.\nlabel: Aspirin."]),
        (["Built in", 1990], ["Built in", "1990"]),
        ([["tax", 0.2], ["fee", 4]], ["tax, 0.2", "fee, 4"]),
        ([[PASSAGE, 0.9], [{"page_content": "Free."}, 12.5]], [PASSAGE, "Free."]),
    ],
)
def test_a_context_loses_its_scores_and_none_of_its_facts(read, context, passages):
    assert list(read([PAIR | {"context": context}])[0].context) == passages


@pytest.mark.parametrize(
    "note",
    [
        {"sources": "Taken from the staff handbook"},
        {"sources": ["Smith, J. (2020). The pools of Leeds."]},
        {"knowledge": "Basic arithmetic and linear equations"},
    ],
)
def test_a_note_or_a_citation_is_no_context(load, note):
    assert load(PAIR | note)[0].context == ()


def test_the_system_prompt_comes_first_wherever_it_stands(load):
    system = ("system", "Be kind.")
    alpaca = {"instruction": QUESTION, "output": TEXT, "history": [["Hi.", "Hello."]]}
    assert load(alpaca | {"system": "Be kind."})[0].history[0] == system
    request = {"prompt": QUESTION, "system": "Be kind."}
    assert load({"request": request, "response": TEXT})[0].history == (system,)


def test_a_tools_turn_in_the_history_is_no_question_and_reply(load):
    history = [["user", "Hi."], ["tool", "Found."], ["assistant", "Hello."]]
    (answer,) = load(PAIR | {"history": history})
    assert answer.history == (("user", "Hi."), ("assistant", "Hello."))


def test_a_chat_is_named_by_its_own_id(load):
    chats = [{"id": name, "response_id": "r", "messages": [ASKED, REPLY]} for name in "ab"]
    assert [answer.id for answer in load(*chats)] == ["a", "b"]


def test_geminis_contents_need_no_role(load):
    (answer,) = load({"contents": [{"parts": [{"text": QUESTION}]}], "response": TEXT})
    assert (answer.question, answer.text) == (QUESTION, TEXT)


def test_a_title_with_a_file_name_is_no_header(read):
    assert read("Source,model.output.csv\nquestion,answer\nWhy?,So.\n", "in.csv")[0].text == "So."


@pytest.mark.parametrize("failed", [{"status_code": 429, "body": "Too many."}, {"error": "No."}])
@pytest.mark.parametrize("name", ["python-cells.csv", "json-cells.csv"])
def test_a_failure_in_a_cell_is_left_out(read, name, failed):
    table = SAVES[name]([{"prompt": QUESTION, "response": each} for each in (failed, TEXT)])
    with pytest.warns(ClaimSieveWarning, match="Left out 1 of 2"):
        assert [answer.text for answer in read(table, name)] == [TEXT]


@pytest.mark.parametrize("name", ["in.jsonl", "dotted.csv"])
def test_the_only_text_within_the_only_input_and_output_is_read(read, name):
    (answer,) = read(SAVES[name]([{"input": {"q": QUESTION}, "output": {"summary": TEXT}}]), name)
    assert (answer.question, answer.text) == (QUESTION, TEXT)


def test_an_empty_response_does_not_give_its_label_to_an_earlier_reply(load):
    (answer,) = load({"question": QUESTION, "turns": EARLIER, "response": ""})
    assert (answer.question, answer.text) == (QUESTION, "")
