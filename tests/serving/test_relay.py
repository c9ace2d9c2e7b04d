"""Recording and shadowing, and the whole path that begins with them."""

import gzip
import json
import threading

import httpx2
import pytest

import claimsieve as cs
from claimsieve.data.answers import with_labels, with_origin
from claimsieve.data.origin import Generation
from claimsieve.datasets.label_store import save_edit
from claimsieve.datasets.library import current_answers
from claimsieve.serving.decisions import read_decisions
from claimsieve.serving.gate import MAX_BODY_BYTES
from claimsieve.serving.monitor import monitors
from claimsieve.store.files import owned
from tests.serving.filters import (
    CLOSES,
    GROUNDED,
    GROUNDED_SHOWN,
    HOURS,
    INVENTED,
    PASSAGE,
    QUESTION,
    SYSTEM,
    TEXT,
    rag_log,
    saved,
    sums,
)
from tests.serving.servers import (
    Raw,
    chunk,
    completion,
    mock_upstream,
    official,
    proxied,
    reply_to,
    response,
    served,
    until,
)

RAG = [{"role": "system", "content": SYSTEM.format(PASSAGE)}, {"role": "user", "content": HOURS}]
ASK = {"model": "writer", "messages": RAG}
CHAT = "/v1/chat/completions"
SAMPLE = {"sample": "live", "sample_rate": 1}
EVENTS = {"Content-Type": "text/event-stream"}
CALL = {"id": "c1", "type": "function", "function": {"name": "search", "arguments": "{}"}}


def encoded(body):
    return json.dumps(body, indent=3).encode()


def events(*chunks):
    lines = [f"data:{json.dumps(each)}\r\n\r\n" for each in chunks]
    return f": hello\n\n{''.join(lines)}data: [DONE]\n\n".encode()


@pytest.fixture(scope="module", params=["record", "shadow"])
def relayed(request, rag, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLAIMSIEVE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.delenv("CLAIMSIEVE_SERVE_KEY", raising=False)
        mode = {"shadow": True} if request.param == "shadow" else {"sample": "x", "sample_rate": 0}
        with proxied(rag if request.param == "shadow" else None, None, **mode) as both:
            yield both


EXCHANGES = {
    "answer": ("POST", CHAT, encoded(ASK), Raw(encoded(completion(GROUNDED)))),
    "stream": (
        *("POST", CHAT, encoded(ASK | {"stream": True})),
        Raw(events(chunk(content=GROUNDED), chunk("stop")), headers=EVENTS),
    ),
    "tool call": ("POST", CHAT, encoded(ASK), Raw(encoded(completion("Hm.", tool_calls=[CALL])))),
    "what the proxy refuses": (
        *("POST", CHAT, encoded(ASK | {"model": "other", "n": 2, "response_format": {"a": 1}})),
        Raw(encoded(completion("{}", "[]"))),
    ),
    "error": ("POST", CHAT, encoded(ASK), Raw(b"Slow down", 429, {"Retry-After": "in a bit"})),
    "error within a 200": ("POST", CHAT, encoded(ASK), Raw(b'{"error": {"code": 500}}')),
    "nonsense": ("POST", CHAT, b"{no JSON", Raw(b"\xff\x00")),
    "redirect": ("POST", CHAT, encoded(ASK), Raw(b"", 307, {"Location": "/v1/other"})),
    "compressed": (
        *("POST", CHAT, encoded(ASK)),
        Raw(gzip.compress(encoded(completion(GROUNDED))), headers={"Content-Encoding": "gzip"}),
    ),
    "upload": ("POST", "/v1/audio/transcriptions", b"\1" * (MAX_BODY_BYTES + 1), Raw(b"Hello")),
    "query": ("GET", "/v1/responses/a%2Fb?after=x%20y", b"", Raw(b"{}", 200, {"X-Odd": "a b"})),
    "deletion": ("DELETE", "/v1/files/1", b"", Raw(b"{}", 404, {"Set-Cookie": "a=b"})),
}


@pytest.mark.parametrize("name", EXCHANGES)
def test_each_side_gets_the_others_own_bytes(relayed, name):
    client, upstream = relayed
    method, path, body, reply = EXCHANGES[name]
    upstream.script = lambda _: reply
    headers = {"content-type": "some/kind", "authorization": "Bearer sk-app", "x-trace": "7"}
    with client.stream(method, path, content=body, headers=headers) as got:
        assert (got.status_code, b"".join(got.iter_raw())) == (reply.status, reply.body)
    assert all(got.headers[name] == value for name, value in reply.headers.items())
    assert got.headers["X-ClaimSieve-Request-Id"]
    assert (upstream.paths[-1], upstream.bodies[-1] == body) == (path, True)
    assert upstream.headers[-1].items() >= headers.items()


def test_a_piece_is_passed_on_before_the_next_is_written(relayed):
    client, upstream = relayed
    seen = threading.Event()

    def script(_):
        yield chunk(content="The")
        assert seen.wait(60)
        yield chunk("stop", content=" end.")

    upstream.script = script
    pieces = official(client).chat.completions.create(**ASK, stream=True)
    assert next(pieces).choices[0].delta.content == "The"
    seen.set()
    assert next(pieces).choices[0].delta.content == " end."
    pieces.close()


def test_a_reply_that_breaks_off_breaks_off_for_the_client(relayed):
    client, upstream = relayed
    upstream.script = lambda _: Raw(b"{", length=9)
    with pytest.raises(httpx2.RemoteProtocolError):
        client.post(CHAT, json=ASK)


def test_no_path_leads_out_of_the_upstreams_api(relayed):
    client, upstream = relayed
    before = len(upstream.paths)
    assert client.get("/v1/%2E%2E/other").status_code == client.get("/other").status_code == 404
    assert len(upstream.paths) == before


def test_an_upstream_that_is_down_is_named():
    with mock_upstream(None) as upstream:
        pass
    with served(None, upstream=upstream.url, **SAMPLE) as client:
        assert client.post(CHAT, json=ASK).json()["error"]["code"] == "upstream_down"


def test_the_servers_key_and_the_filters_field_stay_behind(monkeypatch):
    monkeypatch.setenv("CLAIMSIEVE_SERVE_KEY", "ours")
    told = {"claimsieve": {"context": ["It never closes."], "group": "hours"}}
    with proxied(None, lambda r: reply_to(r, GROUNDED), **SAMPLE) as (client, upstream):
        assert client.post(CHAT, json=ASK).status_code == 401
        official(client, "ours").chat.completions.create(**ASK, extra_body=told)
        monkeypatch.setenv("CLAIMSIEVE_API_KEY", "theirs")
        official(client, "ours").chat.completions.create(**ASK)
    assert (upstream.keys, upstream.requests) == ([None, "Bearer theirs"], [ASK, ASK])
    (grouped,) = (each for each in cs.load("live") if each.group)
    assert (grouped.context, grouped.group) == (("It never closes.",), "hours")


def test_a_recorded_answer_is_what_the_reader_makes_of_the_same_log():
    asked = ASK | {"temperature": 0.3, "max_tokens": 90}
    reply = completion(f"<think>Hm.</think>{GROUNDED}") | {"model": "writer-2026"}
    with proxied(None, lambda _: reply, **SAMPLE) as (client, upstream):
        request_id = client.post(CHAT, json=asked).headers["X-ClaimSieve-Request-Id"]
        for other in (completion("Hm.", tool_calls=[CALL]), completion(None, refusal="No.")):
            upstream.script = lambda _, other=other: other
            client.post(CHAT, json=asked)
    (kept,), (read,) = cs.load("live"), cs.load([{"request": asked, "response": reply}])
    for name in ("question", "history", "context", "claims"):
        assert getattr(kept, name) == getattr(read, name)
    named = {"replied_as": "writer-2026"}
    assert kept.origin.generation == read.origin.generation.model_copy(update=named)
    assert (kept.origin.served.request_id, kept.origin.served.filter_id) == (request_id, None)


def test_a_recorded_answer_says_that_its_template_opened_the_reasoning():
    with proxied(None, lambda _: completion(f"Hm.</think>{GROUNDED}"), **SAMPLE) as (client, _):
        client.post(CHAT, json=ASK)
    (kept,) = cs.load("live")
    assert (kept.text, kept.origin.generation.starts_in_reasoning) == (GROUNDED, True)


def test_a_conversation_is_followed_by_the_upstreams_own_ids():
    call = {"type": "function_call", "call_id": "c1", "name": "search", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "c1", "output": PASSAGE}
    with proxied(None, lambda _: response(call), **SAMPLE) as (client, upstream):
        create = official(client).responses.create
        first = create(model="writer", input=HOURS)
        upstream.script = lambda request: reply_to(request, GROUNDED)
        list(create(model="writer", input=[result], previous_response_id=first.id, stream=True))
    assert upstream.requests[-1]["previous_response_id"] == "resp_1"
    (kept,) = cs.load("live")
    assert (kept.question, kept.context, kept.text) == (HOURS, (PASSAGE,), GROUNDED)


def test_shadowing_waits_for_no_filter_and_survives_its_failure(rag, tmp_path, monkeypatch, caplog):
    may_fail = threading.Event()

    def fail(self, answers):
        may_fail.wait(60)
        raise RuntimeError(answers[0].text)

    options = {"shadow": True, "log": tmp_path / "log", "most_requests": 2}
    with proxied(rag, lambda r: reply_to(r, GROUNDED), **options) as (client, _):
        with monkeypatch.context() as patch:
            patch.setattr(cs.ClaimFilter, "assess", fail)
            for _ in range(3):
                assert client.post(CHAT, json=ASK).json() == completion(GROUNDED)
            may_fail.set()
            until(lambda: 'lost_total{store="shadow"} 3.0' in client.get("/metrics").text)
            health = client.get("/health")
            assert (health.status_code, health.json()) == (200, {"status": "failing"})
        client.post(CHAT, json=ASK | {"model": "other"})
    (decision,) = read_decisions(tmp_path / "log")
    assert (decision.result.display, decision.result.mismatches) == (GROUNDED_SHOWN, ("model",))
    assert decision.would_refuse
    assert "Zebra" not in caplog.text


@pytest.mark.parametrize("more", [{"n": 2}, {"response_format": {"type": "json_object"}}])
def test_shadowing_says_which_requests_enforcing_would_refuse(rag, caplog, more):
    with proxied(rag, lambda r: reply_to(r, GROUNDED), shadow=True) as (client, _):
        assert client.post(CHAT, json=ASK | more).is_success
    assert f"Without --shadow, a request with `{next(iter(more))}`" in caplog.text


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_by_another_model_than_the_recorded_ones_is_refused(tmp_path, stream):
    def by(name):
        def script(request):
            reply = reply_to(request, GROUNDED)
            named = {"model": name}
            return reply | named if isinstance(reply, dict) else (each | named for each in reply)

        return script

    with proxied(None, by("weights.gguf"), **SAMPLE) as (client, _):
        client.post(CHAT, json=ASK)
    generation = cs.load("live")[0].origin.generation
    answers = [with_origin(each, generation=generation) for each in rag_log()]
    path = saved(tmp_path, answers, "trust:context_words", without=["entailment"])
    with proxied(path, by("weights.gguf")) as (client, upstream):
        asked = ASK | {"stream": stream}
        assert client.post(CHAT, json=asked).headers["X-ClaimSieve-Guaranteed"] == "true"
        upstream.script = by("fallback")
        refused = client.post(CHAT, json=asked)
        assert (refused.status_code, "fallback" in refused.text) == (400, False)


def test_refused_requests_keep_the_monitor_from_calling_all_fine(rag):
    with proxied(rag, lambda r: reply_to(r, GROUNDED), strict=True) as (client, _):
        assert client.post(CHAT, json=ASK).is_success
        assert client.post(CHAT, json=ASK | {"temperature": 0.3}).status_code == 400
        record = {"question": HOURS, "text": GROUNDED, "context": PASSAGE}
        record["origin"] = {"model": "other"}
        assert client.post("/v1/filter", json=record).status_code == 400
    (monitor,) = monitors()
    assert monitor.mismatch_share() == pytest.approx(2 / 3)
    assert monitor.read().total("warnings", "sampling") == 1


def test_only_its_owner_can_reach_recorded_traffic():
    with proxied(None, lambda r: reply_to(r, GROUNDED), **SAMPLE) as (client, _):
        client.post(CHAT, json=ASK)
    assert owned("").stat().st_mode & 0o777 == 0o700


def test_shadowing_asks_for_the_samples_that_its_filter_needs(tmp_path):
    path = saved(tmp_path, sums(samples=3, origin=Generation(model="writer")))
    asked = {"model": "writer", "messages": [{"role": "user", "content": QUESTION}]}

    def script(request):
        return reply_to(request, "Adding 3 + 4 = 7 and 5 makes 12." if "n" in request else TEXT)

    with proxied(path, script, shadow=True, log=tmp_path / "log") as (client, upstream):
        assert client.post(CHAT, json=asked).json() == completion(TEXT)
    assert upstream.requests == [asked, asked | {"n": 3}]
    (decision,) = read_decisions(tmp_path / "log")
    assert (decision.result.kept, decision.result.guaranteed) == ((0,), True)


def test_the_whole_path_from_live_traffic_to_a_filter_that_is_fitted_again(tmp_path):
    log = tmp_path / "decisions.jsonl"

    def opens(library):
        return f"The Maple library {library} opens at {library % 5 + 6} on weekdays."

    def model(request):
        library = int(request["messages"][1]["content"].split()[-2])
        return reply_to(request, f"{opens(library)} {INVENTED} {CLOSES}")

    def ask(http, library):
        """The application, which never changes."""
        messages = [
            {"role": "system", "content": SYSTEM.format(f"{opens(library)} {CLOSES}")},
            {"role": "user", "content": f"When is the Maple library {library} open?"},
        ]
        create = official(http).chat.completions.create
        chunks = create(model="writer", messages=messages, temperature=0.2, stream=True)
        text = "".join(each.choices[0].delta.content or "" for each in chunks)
        return text, chunks.response.headers["X-ClaimSieve-Request-Id"]

    def label_and_fit():
        for answer, revision in current_answers("live"):
            labels = [claim.text != INVENTED for claim in answer.claims]
            save_edit("live", with_labels(answer, labels, "checker-labelled"), revision, "label")
        return saved(tmp_path, cs.load("live"), "trust:context_words", without=["entailment"])

    with proxied(None, model, **SAMPLE) as (http, _):
        assert all(INVENTED in ask(http, library)[0] for library in range(30))
    path = label_and_fit()

    with proxied(path, model, shadow=True, log=log, **SAMPLE) as (http, _):
        unchanged, shadowed_id = ask(http, 100)
    with proxied(path, model, log=log, **SAMPLE) as (http, _):
        shown, enforced_id = ask(http, 101)
    assert unchanged == f"{opens(100)} {INVENTED} {CLOSES}"
    assert shown == f"{opens(101)} [unverified: {INVENTED}] {CLOSES}"

    sampled = {each.origin.served.request_id: each.origin.served for each in cs.load("live")}
    for request_id, shadow in [(shadowed_id, True), (enforced_id, False)]:
        (decision,) = read_decisions(log, holding=request_id)
        result, kept = decision.result, sampled[request_id]
        assert (decision.shadow, kept.enforced, result.guaranteed) == (shadow, not shadow, True)
        assert [decision.answer[slice(*result.spans[d.position])] for d in result.dropped] == [
            INVENTED
        ]
        assert CLOSES in decision.context[0]
        assert (kept.shown, kept.filter_id) == (result.display, decision.filter_id)
        assert tuple(claim.status for claim in kept.claims) == result.statuses
    assert result.display == shown

    with proxied(label_and_fit(), model, log=log) as (http, _):
        assert "[unverified: Zebras" in ask(http, 102)[0]
    assert read_decisions(log)[-1].filter_id != decision.filter_id
    assert cs.ClaimFilter.load(path).provenance.calibration_answers == 32
