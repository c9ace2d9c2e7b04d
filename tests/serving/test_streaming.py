import json
import threading

import openai
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import claimsieve as cs
from claimsieve.filters.stream import FilterStream
from claimsieve.serving.decisions import read_decisions
from claimsieve.text.display import DisplayStyle
from tests.serving.filters import (
    CLOSES,
    GROUNDED,
    GROUNDED_SHOWN,
    HOURS,
    INVENTED,
    OPENS,
    PASSAGE,
    SYSTEM,
    rag_log,
    saved,
)
from tests.serving.servers import chunk, completion, official, proxied, reply_to, streamed, words

RAG = [{"role": "system", "content": SYSTEM.format(PASSAGE)}, {"role": "user", "content": HOURS}]
# The first two claims are complete, and the third is not.
OPENING = f"{OPENS} {INVENTED} The library closes at"


def pieces(http, api):
    client = official(http)
    if api == "chat":
        for each in client.chat.completions.create(model="writer", messages=RAG, stream=True):
            yield (each.choices[0].delta.content or "") if each.choices else ""
    else:
        for event in client.responses.create(model="writer", input=RAG, stream=True):
            yield event.delta if event.type == "response.output_text.delta" else ""


def after_opening(seen, *rest):
    """The upstream goes on only once the client has the first claim."""
    yield from words(OPENING)
    assert seen.wait(60)
    yield from rest


def read_into(shown, stream, seen):
    for piece in stream:
        shown.append(piece)
        if OPENS in "".join(shown):
            seen.set()
    return "".join(shown)


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_kept_claim_arrives_while_the_model_still_writes(rag, api):
    seen = threading.Event()

    def script(request):
        return streamed(request, after_opening(seen, " 17 on", " weekdays."))

    with proxied(rag, script, sample="served", sample_rate=1) as (http, _):
        assert read_into([], pieces(http, api), seen) == GROUNDED_SHOWN
        assert "claimsieve_kept_total 2.0" in http.get("/metrics").text
    assert cs.load("served")[0].text == GROUNDED


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("fault", ["silence", "end", "error", "refusal", "filter"])
def test_a_stream_that_breaks_off_gives_an_error_and_no_unjudged_text(rag, api, fault, monkeypatch):
    seen, over = threading.Event(), threading.Event()

    def fail(self, answers):
        raise RuntimeError(INVENTED)

    def script(request):
        yield from streamed(request, after_opening(seen), finish=None)
        if fault == "silence":
            over.wait(60)
        elif fault == "error":
            yield {"type": "error", "error": {"message": INVENTED}}
        elif fault == "refusal":
            yield {"type": "error", "error": {"code": 400}}
        elif fault == "filter":
            monkeypatch.setattr(cs.ClaimFilter, "result", fail)
            yield from streamed(request, [" 17 on weekdays."])

    shown = []
    with proxied(rag, script, timeout=2 if fault == "silence" else 60) as (http, _):
        with pytest.raises(openai.APIError) as raised:
            read_into(shown, pieces(http, api), seen)
        over.set()
    assert "".join(shown).startswith(OPENS)
    assert "".join(shown).count(OPENS) == 1
    assert "closes" not in "".join(shown)
    assert "zebra" not in json.dumps(raised.value.body).lower()


@pytest.mark.parametrize("rest", ["word " * 41_000, f"{CLOSES}\n" * 1001], ids=["text", "claims"])
def test_a_stream_over_a_size_limit_is_the_upstreams_fault(rag, rest):
    seen = threading.Event()
    with proxied(rag, lambda r: streamed(r, after_opening(seen, f" 17.\n{rest}"))) as (http, _):
        with pytest.raises(openai.APIError, match="the limit is") as raised:
            read_into([], pieces(http, "chat"), seen)
        assert raised.value.code == "upstream_nonsense"


def test_the_end_that_a_token_limit_cuts_off_is_marked(rag):
    seen = threading.Event()

    def script(request):
        if request.get("stream"):
            return streamed(request, after_opening(seen), "length")
        return completion("Hello.")

    with proxied(rag, script) as (http, _):
        shown = read_into([], pieces(http, "chat"), seen)
    assert shown.startswith(f"{OPENS} [unverified: {INVENTED}")
    assert shown.endswith("The library closes at]")


@pytest.mark.parametrize("finish", ["model_length", "MAX_TOKENS"])
def test_a_token_limit_is_known_by_the_names_that_logs_are_read_with(rag, finish):
    def script(request):
        if request["messages"] == RAG:
            return completion(f"{OPENS} The library closes at", finish=finish)
        return completion("Hello.")

    with proxied(rag, script) as (http, _):
        (choice,) = official(http).chat.completions.create(model="writer", messages=RAG).choices
    assert choice.message.content == f"{OPENS} [unverified: The library closes at]"
    assert choice.finish_reason == "length"


def test_a_stream_that_repeats_its_text_so_far_is_read_by_its_deltas(rag):
    def events(finish):
        written = ""
        for word in [*words(GROUNDED), ""]:
            written += word
            event = chunk(None if word else finish, content=word)
            event["choices"][0]["message"] = {"content": written}
            yield event

    with proxied(rag, lambda _: events("stop")) as (http, upstream):
        assert "".join(pieces(http, "chat")) == GROUNDED_SHOWN
        upstream.script = lambda _: events(None)
        with pytest.raises(openai.APIError, match="broke off"):
            list(pieces(http, "chat"))


def thinking_aloud(request, reasoning=f"{CLOSES} So I say it. Then"):
    """The template wrote the opening tag. The proxy has time to filter what comes first."""
    yield from streamed(request, words(reasoning), finish=None)
    threading.Event().wait(0.2)
    yield from streamed(request, ["</think>", *words(GROUNDED)])


def test_reasoning_with_no_opening_tag_is_withheld_once_a_reply_has_shown_it(rag):
    with proxied(rag, None, allow_mismatch=True) as (http, upstream):
        upstream.script = lambda r: reply_to(r, f"Hm.</think>{GROUNDED}")
        http.post("/v1/chat/completions", json={"model": "writer", "messages": RAG})
        upstream.script = lambda r: reply_to(r, GROUNDED)
        not_thinking = {"model": "writer", "messages": RAG, "reasoning_effort": "none"}
        assert http.post("/v1/chat/completions", json=not_thinking).is_success
        upstream.script = thinking_aloud
        assert "".join(pieces(http, "chat")) == GROUNDED_SHOWN


def test_reasoning_that_calibration_showed_is_withheld_from_the_first_stream(tmp_path):
    logged = rag_log(before="Hm.</think>")
    path = saved(tmp_path, logged, "trust:context_words", without=["entailment"])
    with proxied(path, thinking_aloud) as (http, _):
        assert "".join(pieces(http, "chat")) == GROUNDED_SHOWN
    stream = cs.ClaimFilter.load(path).stream(HOURS, context=PASSAGE)
    assert stream.feed(f"{CLOSES} So I say it. Then") == ""
    assert stream.feed("</think>") == ""
    assert stream.feed(GROUNDED).startswith(OPENS)


@pytest.mark.parametrize("opening", ["Okay, let's see.", "We need to answer.", "The user asks."])
def test_a_reply_that_opens_like_reasoning_waits_for_its_closing_tag(rag, opening):
    with proxied(rag, lambda r: thinking_aloud(r, f"{opening} {CLOSES} So I")) as (http, _):
        assert "".join(pieces(http, "chat")) == GROUNDED_SHOWN


@pytest.mark.parametrize("opening", ["Okay!", "Let me help.", "Let's see.", "好的。"])
def test_an_ordinary_opening_does_not_hold_a_stream_back(rag, opening):
    stream = cs.ClaimFilter.load(rag).stream(HOURS, context=PASSAGE)
    assert OPENS in stream.feed(f"{opening} {OPENS} {CLOSES} And")


def test_a_model_that_is_known_not_to_reason_streams_whatever_its_opening(rag):
    asked = cs.Answer.from_text(HOURS, "", context=PASSAGE)
    stream = FilterStream(cs.ClaimFilter.load(rag), asked, awaits_closing_tag=False)
    assert OPENS in stream.feed(f"Okay, let's see. {OPENS} {CLOSES} And")


@pytest.mark.parametrize(
    ("route", "field"), [("chat/completions", "messages"), ("responses", "input")]
)
def test_no_event_holds_a_claim_that_is_left_out(rag, route, field):
    with proxied(rag, lambda r: reply_to(r, GROUNDED), style=DisplayStyle("omit")) as (http, _):
        said = http.post(f"/v1/{route}", json={"model": "writer", field: RAG, "stream": True}).text
    assert OPENS in said
    assert "zebra" not in said.lower()


def test_a_stream_gives_its_usage_and_its_verdict_last(rag):
    asked = {"model": "writer", "messages": RAG, "stream": True}
    thinking = chunk(reasoning_content="Parrots?")
    with proxied(rag, lambda r: iter([thinking, *reply_to(r, GROUNDED)])) as (http, _):
        reply = http.post(
            "/v1/chat/completions", json=asked | {"stream_options": {"include_usage": True}}
        )
    *_, last, usage, done = (line[6:] for line in reply.text.splitlines() if line[:5] == "data:")
    assert json.loads(last)["claimsieve"]["display"] == GROUNDED_SHOWN
    assert (json.loads(usage)["usage"]["total_tokens"], done) == (15, "[DONE]")
    segments = json.loads(last)["claimsieve"]["segments"]
    assert [each["text"] for each in segments if each["kind"] == "doubtful"] == [INVENTED]
    assert reply.headers["X-ClaimSieve-Guaranteed"] == "true"
    assert "Parrots" not in reply.text


def test_what_is_streamed_is_the_whole_answers_display_however_it_is_cut(rag):
    sieve = cs.ClaimFilter.load(rag)
    sentences = st.sampled_from([OPENS, CLOSES, INVENTED, "Opening hours:", "<think>Zebra</think>"])
    joints = st.sampled_from([" ", "\n", "\n\n", "\n- ", "\n1. ", "\n\n## "])
    texts = st.lists(st.tuples(sentences, joints), max_size=5).map(
        lambda parts: "".join(sentence + joint for sentence, joint in parts) + CLOSES
    )

    @settings(
        max_examples=12, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
    )
    @given(texts, st.integers(1, 40))
    def check(text, size):
        cut = [text[start : start + size] for start in range(0, len(text), size)]
        upstream.script = lambda request: streamed(request, paced(cut))
        chunks = client.chat.completions.create(model="writer", messages=RAG, stream=True)
        shown = "".join(each.choices[0].delta.content or "" for each in chunks)
        assert shown == sieve.filter(HOURS, text, context=PASSAGE).display

    def paced(cut):
        for piece in cut:
            threading.Event().wait(0.001)
            yield piece

    with proxied(rag, None) as (http, upstream):
        client = official(http)
        check()


def test_what_a_reader_got_of_a_stream_that_broke_off_is_logged(rag, tmp_path):
    seen, shown, log = threading.Event(), [], tmp_path / "decisions.jsonl"

    def script(request):
        return streamed(request, after_opening(seen), finish=None)

    with proxied(rag, script, log=log) as (http, _), pytest.raises(openai.APIError):
        read_into(shown, pieces(http, "chat"), seen)
    (decision,) = read_decisions(log)
    assert decision.result.display == "".join(shown)
    assert not (decision.result.complete or decision.result.abstained)
