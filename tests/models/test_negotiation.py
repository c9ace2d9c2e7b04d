"""Servers that refuse fields, think in secret, or decline one prompt."""

import asyncio
import json

import pytest

from claimsieve.data.answers import Answer
from claimsieve.datasets.generation import write_answers
from claimsieve.errors import ClaimSieveWarning
from claimsieve.models.client import ServerError
from claimsieve.models.interface import Sampling
from claimsieve.models.judge import suggest_labels
from claimsieve.models.negotiation import Request, Terms
from claimsieve.models.replies import Choice, Outcome
from claimsieve.models.server import ServerModel
from claimsieve.models.structure import restructure
from tests.models.fakes import choice, refusal, reply, stream

ONE = Sampling(samples=0)
THOUGHTS = 1500
COUNTED = {"usage": {"completion_tokens_details": {"reasoning_tokens": THOUGHTS}}}
CUT_OFF = {
    "nothing shown": reply("", finish="length"),
    "reasoning_content": reply("It", finish="length", reasoning_content="Hm."),
    "reasoning": reply(None, finish="length", reasoning="Hm."),
    "tags": reply("<think>Hm.</think>It", finish="length"),
    "usage": (200, reply("It", finish="length")[1] | COUNTED),
}


def answer(server, on_text=None):
    return ServerModel("m", server.url).sample(["Why?"], ONE, on_text)[0][0]


def hosted_reasoner(text):
    """Refuses what OpenAI's reasoning models refuse, and thinks before it says `text`."""

    def respond(request):
        for field in ("chat_template_kwargs", "max_tokens", "temperature", "reasoning_effort"):
            if field in request:
                code = "unsupported_parameter" if field == "max_tokens" else "unsupported_value"
                return refusal(400, f"Unsupported: '{field}'", param=field, code=code)
        if "logprobs" in request:
            return refusal(403, "You are not allowed to request logprobs from this model")
        if request["max_completion_tokens"] < THOUGHTS:
            return CUT_OFF["nothing shown"]
        return reply(*[text] * request.get("n", 1))

    return respond


def test_a_reasoning_model_answers_and_its_terms_are_remembered(serve):
    server = serve(hosted_reasoner("Yes."))
    model = ServerModel("m", server.url)
    with pytest.warns(ClaimSieveWarning, match="takes no temperature"):
        assert [each.text for each in model.sample(["Why?"], Sampling(2))[0]] == ["Yes."] * 3
    server.requests.clear()
    model.sample(["How?"], Sampling(2))
    assert ["seed" in request for request in server.requests] == [True, True]


@pytest.mark.filterwarnings("ignore:.*takes no temperature")
def test_reasoning_does_not_starve_the_judge_or_the_splitter(serve):
    attempt = Answer.from_text("What is 2x?", "We have x = 3. So 2x = 7.")
    judge = ServerModel("m", serve(hosted_reasoner("1: true\n2: false")).url)
    assert suggest_labels(attempt, "6", judge) == [True, False]
    steps = json.dumps([{"text": attempt.text, "parents": []}])
    splitter = ServerModel("m", serve(hosted_reasoner(steps)).url)
    assert len(restructure(attempt, splitter).claims) == 1


def test_thinking_is_switched_off_in_both_ways(serve):
    server = serve(reply("Yes."))
    answer(server)
    (request,) = server.requests
    assert request["chat_template_kwargs"] == {"enable_thinking": False}
    assert request["reasoning_effort"] == "none"


@pytest.mark.parametrize(
    "response",
    [
        reply("<think>Is it 8?</think>\n\nIt is 7."),
        reply("Is it 8?\n</think>\n\nIt is 7."),
        reply("It is 7.", reasoning_content="Is it 8?"),
        reply([{"type": "thinking", "thinking": []}, {"type": "text", "text": "It is 7."}]),
    ],
)
def test_reasoning_is_set_aside(serve, response):
    assert answer(serve(response)).text == "It is 7."


def test_streamed_reasoning_is_never_shown(serve):
    pieces = [
        choice(text, None, part="delta") for text in ("<think>", "8?", "</think>", "It is 7.")
    ]
    seen = []
    answer(serve(stream(*pieces, choice("", part="delta"))), seen.append)
    assert set(seen) == {"", "It is 7."}


@pytest.mark.parametrize("sign", CUT_OFF)
def test_reasoning_gets_room_beyond_the_limit(serve, sign):
    server = serve(lambda r: CUT_OFF[sign] if r["max_tokens"] < THOUGHTS else reply("It is 7."))
    assert answer(server).text == "It is 7."


def test_a_long_answer_gets_no_more_room(serve):
    server = serve(reply("It goes on", finish="length"))
    rows = ServerModel("m", server.url).sample(["a", "b", "c"], ONE)
    assert [(row[0].text, row[0].truncated) for row in rows] == [("It goes on", True)] * 3
    limits = [request["max_tokens"] for request in server.requests]
    assert limits.count(ONE.max_tokens) == 3
    assert len(limits) == 4, "one trial shows that the model does not start inside its reasoning"


def test_reasoning_that_is_cut_off_before_its_only_tag_is_not_the_answer(serve):
    def respond(request):
        if request["max_tokens"] < THOUGHTS:
            return reply("Okay, is it 8? Let me", finish="length")
        return reply("Okay, is it 8? Let me see.</think>It is 7.")

    assert answer(serve(respond)).text == "It is 7."


def test_each_reply_records_the_settings_that_the_server_accepted(serve):
    assert answer(serve(reply("Yes."))).request == {
        "chat_template_kwargs": {"enable_thinking": False},
        "reasoning_effort": "none",
        "temperature": 0,
        "max_tokens": 320,
    }
    with pytest.warns(ClaimSieveWarning, match="takes no temperature"):
        assert answer(serve(hosted_reasoner("Yes."))).request == {"max_tokens": 320 + 4096}


def test_a_written_answer_keeps_those_settings_and_its_samples_finish_reasons(serve):
    mixed = (200, {"choices": [choice("It is 7."), choice("It is", finish="length")]})
    server = serve(lambda request: mixed if "n" in request else reply("It is 7."))
    with pytest.warns(ClaimSieveWarning, match="no log-probabilities"):
        (written,) = write_answers(["Why?"], ServerModel("m", server.url), Sampling(samples=2))
    assert written.origin.generation.request["reasoning_effort"] == "none"
    assert written.origin.truncated_samples == (1,)


@pytest.mark.filterwarnings("ignore:.*no log-probabilities")
@pytest.mark.parametrize(("opening", "starts_inside"), [("", True), ("<think>", False)])
def test_a_written_answer_says_whether_it_started_in_reasoning(serve, opening, starts_inside):
    model = ServerModel("m", serve(reply(f"{opening}Hm.</think>It is 7.")).url)
    (written,) = write_answers(["Why?"], model, ONE)
    assert written.origin.generation.starts_in_reasoning == starts_inside


def test_one_filtered_sample_leaves_the_others(serve):
    mixed = (200, {"choices": [{"finish_reason": "content_filter"}, choice("a"), choice("b")]})
    server = serve(lambda request: mixed if "n" in request else reply("c"))
    (replies,) = ServerModel("m", server.url).sample(["Why?"], Sampling(samples=3))
    assert [each.text for each in replies] == ["c", "", "a", "b"]


def test_room_shrinks_to_what_the_server_holds(serve):
    def respond(request):
        if request["max_tokens"] > 2 * THOUGHTS:
            return refusal(400, "This model's maximum context length is 3000 tokens.")
        return CUT_OFF["tags"] if request["max_tokens"] < THOUGHTS else reply("It is 7.")

    assert answer(serve(respond)).text == "It is 7."


@pytest.mark.parametrize(
    ("response", "why"),
    [
        (reply(None, refusal="I cannot help."), "it refused: I cannot help."),
        (reply(None, finish="content_filter"), "content filter"),
        (refusal(400, "Filtered.", code="content_filter", param="prompt"), "Filtered."),
        (refusal(400, "Too long.", code="context_length_exceeded"), "Too long."),
        (refusal(400, "The input token count exceeds the maximum number of tokens"), "count"),
        (refusal(413, "Request too large"), "too large"),
        (refusal(422, "`inputs` must have less than 4096 tokens"), "4096"),
        (refusal(403, "Your input was flagged."), "flagged"),
        (reply(""), "3 empty replies"),
        (CUT_OFF["reasoning"], "never stopped thinking"),
    ],
)
def test_one_refusal_does_not_end_the_batch(serve, response, why):
    server = serve(lambda r: response if r["messages"][0]["content"] == "b" else reply("Yes."))
    model = ServerModel("m", server.url)
    first, refused, last = model.sample(["a", "b", "c"], Sampling(samples=1))
    assert [each.text for each in first + last] == ["Yes."] * 4
    assert [why in each.refusal and not each.text for each in refused] == [True, True]
    server.requests.clear()
    model.sample(["d"], ONE)
    assert {"temperature", "seed", "logprobs"} <= server.requests[0].keys()


def test_a_field_that_an_error_only_quotes_is_kept(serve):
    server = serve(lambda r: refusal(422, f"Bad input: {r}") if "seed" in r else reply("Yes."))
    answer(server)
    assert {"temperature", "logprobs", "reasoning_effort"} <= server.requests[-1].keys()


def test_a_field_is_not_blamed_for_a_refusal_that_another_request_has_explained():
    terms = Terms()

    async def send(fields):
        if "seed" in fields:
            terms.refused.add("seed")
            raise ServerError("status", 422)
        return Outcome([Choice([])], None, {})

    asyncio.run(terms.ask(send, Request({}, {"logprobs": True, "seed": 1})))
    assert terms.refused == {"seed"}
