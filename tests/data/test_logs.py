"""Chats, logged calls and batches."""

import json

import pytest

from claimsieve.data.answers import Turn
from claimsieve.data.chats import MAX_TURNS
from claimsieve.data.reading import Unreadable, answer_of, each_record, read_files
from claimsieve.data.roles import Roles
from claimsieve.errors import ClaimSieveError, ClaimSieveWarning
from tests.data.test_tables import saved


def said(*turns):
    return [{"role": role, "content": content} for role, content in turns]


def completion(*texts, end="length"):
    choices = [{"message": said(("assistant", t))[0], "finish_reason": end} for t in texts]
    return {"object": "chat.completion", "model": "m", "choices": choices}


END = {"finish_reason": "length"}
HISTORY = (Turn("system", "Be brief."), Turn("user", "I have 3."), Turn("assistant", "Noted."))
MESSAGES = said(*HISTORY, ("user", "Double it."))
OPENAI = {"request": {"model": "m", "messages": MESSAGES}, "response": completion("It is 6.")}
ANTHROPIC = {
    "request": {"model": "m", "system": [{"type": "text", "text": "Be brief."}]}
    | {"messages": MESSAGES[1:]},
    "response": {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "It is 6."}],
        "stop_reason": "max_tokens",
    },
}
CALLS = {
    "chat completions": OPENAI,
    "bodies as text": {key: json.dumps(value) for key, value in OPENAI.items()},
    "request and response in one object": OPENAI["request"] | OPENAI["response"],
    "messages beside a response": {"messages": MESSAGES, "response": OPENAI["response"]},
    "Anthropic": ANTHROPIC,
    "Responses": {
        "request": {"model": "m", "instructions": "Be brief.", "input": MESSAGES[1:]},
        "response": {
            "object": "response",
            "incomplete_details": {"reason": "max_output_tokens"},
            "text": {"format": {"type": "text"}},
            "output": [
                {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hm."}]},
                {"type": "function_call", "arguments": "{}"},
                {"type": "message", "role": "assistant"}
                | {"content": [{"type": "output_text", "text": "It is 6."}]},
            ],
        },
    },
    "Gemini": {
        "request": {
            "systemInstruction": {"parts": [{"text": "Be brief."}]},
            "contents": [
                {"role": m["role"].replace("assistant", "model"), "parts": [{"text": m["content"]}]}
                for m in MESSAGES[1:]
            ],
        },
        "response": {
            "modelVersion": "m",
            "candidates": [
                {
                    "content": {
                        "role": "model",
                        "parts": [{"text": "Hm.", "thought": True}, {"text": "It is 6."}],
                    },
                    "finishReason": "MAX_TOKENS",
                }
            ],
        },
    },
}


def assert_is_the_call(answer):
    assert (answer.question, answer.text, answer.history) == ("Double it.", "It is 6.", HISTORY)
    assert (answer.origin.generation.model.name, answer.origin.truncated) == ("m", True)


@pytest.mark.parametrize("name", CALLS)
def test_a_logged_call_gives_its_last_question_and_the_turns_before(read, name):
    (answer,) = read([CALLS[name]])
    assert_is_the_call(answer)


def test_a_call_logged_in_a_table(read):
    (answer,) = read(saved([OPENAI, map(json.dumps, OPENAI.values())]), "in.csv")
    assert_is_the_call(answer)


def test_further_choices_are_samples_and_may_have_labels(read):
    call = OPENAI | {"response": completion("6", "7", "Six"), "labels": [True, False, True]}
    (answer,) = read([call])
    assert (answer.samples, answer.labelling.samples) == (("7", "Six"), (False, True))
    assert (answer.is_error_free, answer.labelling.about) == (True, "final answer")


@pytest.mark.parametrize("key", ["messages", "conversations"])
def test_a_chat_keeps_its_history_and_its_last_reply_takes_the_label(read, key):
    messages = [*MESSAGES, *said(("assistant", "It is 6."))]
    if key == "conversations":
        names = {"system": "system", "user": "human", "assistant": "gpt"}
        messages = [{"from": names[m["role"]], "value": m["content"]} for m in messages]
    extras = {"label": "yes", "samples": ["6"], "reference": 6, "context": "A note."}
    first, last = read([{key: messages} | extras])
    assert (first.history, last.history) == (HISTORY[:1], HISTORY)
    assert (first.is_labelled, first.samples, first.reference) == (False, (), None)
    assert (last.is_error_free, last.samples, last.reference) == (True, ("6",), "6")
    assert first.context == last.context == ("A note.",)


def test_a_chat_past_the_limit_is_refused(read):
    with pytest.raises(ClaimSieveError, match="line 1: the chat has more than 1,000 messages"):
        read([{"messages": said(("user", "a"), ("assistant", "b")) * MAX_TURNS}])


def written(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def request(name):
    return {"custom_id": name, "method": "POST", "body": {"messages": said(("user", f"{name}?"))}}


def result(name):
    response = {"status_code": 200, "body": completion(f"{name}!")}
    return {"id": "batch_req", "custom_id": name, "response": response, "error": None}


FAILED = {"custom_id": "c", "response": None, "error": {"code": "x", "message": "Expired."}}


@pytest.mark.parametrize("order", [1, -1])
def test_a_batch_is_joined_by_custom_id_whichever_file_comes_first(tmp_path, order):
    inputs = written(tmp_path / "in.jsonl", *map(request, "abcd"))
    outputs = written(tmp_path / "out.jsonl", result("b"), FAILED, result("a"))
    with pytest.warns(ClaimSieveWarning, match="Left out 2 of 4.*line 2.*failed: 'Expired.'"):
        answers = read_files([inputs, outputs][::order], Roles())
    assert {(a.id, a.question, a.text) for a in answers} == {("a", "a?", "a!"), ("b", "b?", "b!")}


def test_anthropics_batch_in_one_file(read):
    outcome = {"type": "succeeded", "message": ANTHROPIC["response"]}
    (answer,) = read(
        [{"custom_id": "a", "params": ANTHROPIC["request"]}, {"custom_id": "a", "result": outcome}]
    )
    assert_is_the_call(answer)


@pytest.mark.parametrize("half", [request, result])
def test_half_a_batch_says_what_is_missing(read, half):
    with pytest.raises(ClaimSieveError, match=r"line 1: .*input file and its output file together"):
        read([half("a")])


def test_a_stream_names_a_failed_request(tmp_path):
    (failed,) = map(answer_of, each_record(written(tmp_path / "in.jsonl", request("c"), FAILED)))
    assert isinstance(failed, Unreadable)
    assert failed.id == "c"


def test_a_message_from_an_unknown_speaker_is_not_lost_in_silence(read):
    with pytest.warns(ClaimSieveWarning, match="from 'customer' are left out"):
        read([{"messages": said(("user", "a"), ("customer", "b"), ("assistant", "c"))}])


def test_a_system_prompt_beside_a_plain_prompt(read):
    record = {"prompt": "q", "response": "a"}
    prompted, named = read([record | {"system": "Be brief."}, record | {"system": "baseline"}])
    assert (prompted.history, named.history) == (HISTORY[:1], ())


def test_text_beside_a_tool_call_is_no_answer_and_the_result_is_the_context(read):
    calling = {"role": "assistant", "content": "Let me look.", "tool_calls": [{"id": "1"}]}
    rest = said(("tool", "It opens at 7."), ("assistant", "At 7."))
    (answer,) = read([{"messages": [*said(("user", "When?")), calling, *rest]}])
    assert (answer.question, answer.text, answer.context) == ("When?", "At 7.", ("It opens at 7.",))
    call = {"request": {"messages": MESSAGES}, "response": {"choices": [{"message": calling}]}}
    with pytest.raises(ClaimSieveError, match="the response has no text"):
        read([call])


@pytest.mark.parametrize("kind", [{"type": "text"}, {}], ids=["Anthropic", "Gemini"])
def test_the_parts_of_a_reply_are_joined_as_they_were_written(read, kind):
    parts = [kind | {"text": text} for text in ("It opens ", "at 7", ".", " Come early.", "Bye.")]
    reply = {"role": "assistant", "content": parts}
    logs = [{"messages": [*MESSAGES, reply]}, {"request": MESSAGES, "response": reply}]
    assert {answer.text for answer in read(logs)[1:]} == {"It opens at 7. Come early.\nBye."}


def test_a_reply_to_an_image_does_not_answer_the_question_before(read):
    picture = [{"type": "image_url", "image_url": {"url": "cat.png"}}]
    messages = said(
        ("user", "Hi?"), ("assistant", "Hi."), ("user", picture), ("assistant", "A cat.")
    )
    assert [answer.question for answer in read([{"messages": messages}])] == ["Hi?", "[attachment]"]


def test_logged_settings_and_each_choices_ending_are_kept(read):
    response = completion("6", "7", "Six", end="stop")
    response["choices"][2]["finish_reason"] = "content_filter"
    asked = OPENAI["request"] | {"temperature": 0.2}
    flat = {"prompt": "q", "response": "It is", "model": "m", "temperature": 0.2}
    call, chat, row = (
        *read([{"request": asked, "response": response}]),
        read([asked | {"messages": [*MESSAGES, {"role": "ai", "content": "It"}]} | END])[-1],
        *read(saved([[*flat, *END], [*map(str, flat.values()), "length"]]), "in.csv"),
    )
    for answer in (call, chat, row):
        assert (answer.writer, answer.origin.generation.request) == ("m", {"temperature": 0.2})
    assert (call.origin.truncated, call.origin.truncated_samples) == (False, (1,))
    assert chat.origin.truncated
    assert row.origin.truncated


def test_samples_may_say_how_they_ended(read):
    samples = ["4", {"text": "It is", "finish_reason": "length"}, {"text": "Four"}]
    (answer,) = read([{"question": "q", "text": "4", "samples": samples}])
    assert (answer.samples, answer.origin.truncated_samples) == (("4", "It is", "Four"), (1,))


def test_a_request_continues_the_response_that_it_names(read):
    def call(name, question, **more):
        output = [{"type": "message", "role": "assistant", "content": [{"text": f"{name}!"}]}]
        request = {"model": "m", "instructions": f"Be {name}.", "input": question} | more
        return {
            "request": request,
            "response": {"id": name, "object": "response", "output": output},
        }

    *_, last = read(
        [call("a", "One?"), call("b", "Other?"), call("c", "Two?", previous_response_id="a")]
    )
    assert sorted(last.history) == [("assistant", "a!"), ("system", "Be c."), ("user", "One?")]
    with pytest.warns(ClaimSieveWarning, match="continue a response"):
        read([call("c", "Two?", previous_response_id="a")])


def test_a_log_has_the_passages_that_the_proxy_would_find(read):
    messages = said(
        ("system", "Answer from the context.\nContext: It opens at 7."), ("user", "When?")
    )
    logs = [
        {"messages": [*messages, *said(("assistant", "At 7."))]},
        {"request": {"messages": messages}, "response": completion("At 7.")},
        {"prompt": "Context: It opens at 7.\n\nQuestion: When?", "completion": "At 7."},
    ]
    assert {(a.question, a.context) for a in read(logs)} == {("When?", ("It opens at 7.",))}
    assert {a.context for a in read([log | {"context": "Own."} for log in logs])} == {("Own.",)}


def test_a_chat_takes_false_spans_beside_it_or_on_its_reply(read):
    asked = said(("system", "Context: It opens at 7."), ("user", "When?"))
    reply = {"role": "assistant", "content": "It opens at 7. It is free."}
    spans = {"false_spans": [[15, 26]]}
    logs = [{"messages": [*asked, reply]} | spans, {"messages": [*asked, reply | spans]}]
    *wrong, right = read([*logs, {"messages": [*asked, reply], "false_spans": []}])
    assert [[claim.label for claim in each.claims] for each in wrong] == [[True, False]] * 2
    assert (right.is_labelled, right.is_error_free) == (True, True)
    assert read(logs, columns={"context": ""})[0].context == ()
