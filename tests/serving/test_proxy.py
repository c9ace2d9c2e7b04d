import json
import threading
from dataclasses import asdict

import openai
import pytest

import claimsieve as cs
from claimsieve.data.answers import Turn, with_features
from claimsieve.data.origin import Generation, ModelId
from claimsieve.errors import ClaimSieveError
from claimsieve.features.model_runs import stamped
from claimsieve.features.rescoring import DESCRIPTIONS, Rescoring
from claimsieve.hashing import digest
from claimsieve.models.interface import NO_THINKING, Sampling
from claimsieve.serving import proxy
from claimsieve.serving.asking import check_proxy, proxy_notes
from claimsieve.text.display import DisplayStyle
from tests.serving.filters import DROPPED, KEPT, QUESTION, TEXT, saved, sums
from tests.serving.servers import (
    Raw,
    completion,
    message_item,
    mock_upstream,
    official,
    proxied,
    reply_to,
    response,
    served,
)

RIGHT = f"{KEPT} So both hold 7 + 5 = 12 pears."
SHOWN = f"{KEPT} [left out: not reliable enough]"
ASK = {"model": "writer", "messages": [{"role": "user", "content": QUESTION}]}
TOOLS = [{"type": "function", "function": {"name": "count"}}]
CALL = {"id": "c1", "type": "function", "function": {"name": "count", "arguments": "{}"}}
LOGGED = Generation(model=ModelId(name="writer"))
SAMPLING = {"samples": 3, "answer_temperature": 0.0, "sample_temperature": 0.9}


@pytest.fixture(scope="module")
def sampling(tmp_path_factory):
    origin = LOGGED.model_copy(update={"sampling": SAMPLING})
    return saved(tmp_path_factory.mktemp("sampling"), sums(samples=3, origin=origin))


@pytest.fixture(scope="module")
def shared(plain, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLAIMSIEVE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.delenv("CLAIMSIEVE_SERVE_KEY", raising=False)
        with proxied(plain, None) as both:
            yield both


@pytest.fixture
def ask(shared):
    def asked(reply, **fields):
        upstream.script = lambda request: reply
        return client.post("/v1/chat/completions", json=ASK | fields)

    client, upstream = shared
    return asked


def chat(client, **fields):
    return client.post("/v1/chat/completions", json=ASK | fields)


def leaks(response):
    return "zebra" in f"{response.text} {response.headers}".lower()


def writer(request):
    return completion(*[RIGHT if request.get("temperature") else TEXT] * request.get("n", 1))


def test_the_official_client_gets_the_filtered_answer_plain_and_streaming(sampling):
    with proxied(sampling, writer) as (client, upstream):
        create = official(client).chat.completions.create
        reply = create(**ASK, top_p=0.5, user="ann")
        chunks = list(create(**ASK, stream=True, stream_options={"include_usage": True}))
    assert reply.choices[0].message.content == reply.claimsieve["display"] == SHOWN
    assert (reply.claimsieve["kept"], reply.claimsieve["warnings"]) == ([0], [])
    assert reply.usage.total_tokens == chunks[-1].usage.total_tokens == 30
    assert "".join(c.choices[0].delta.content or "" for c in chunks[:-1]) == SHOWN
    assert (chunks[-2].choices[0].finish_reason, chunks[-2].claimsieve["kept"]) == ("stop", [0])
    assert sorted(upstream.requests[:2], key=lambda request: "n" in request) == [
        ASK | {"user": "ann", "top_p": 0.5, "temperature": 0},
        ASK | {"user": "ann", "temperature": 0.9, "n": 3},
    ]
    assert set(upstream.keys) == {"Bearer sk-client"}


def _everywhere():
    tokens = {"content": [{"token": DROPPED, "logprob": -1}]}
    reply = completion(
        f"<think>zebra</think>{TEXT}", DROPPED, finish="zebra", reasoning=DROPPED,
        reasoning_content=DROPPED, audio={"transcript": TEXT}, annotations=[DROPPED], role="zebra",
        tool_calls=[CALL | {"id": "zebra"}],
    )  # fmt: skip
    reply["choices"][0] |= {"logprobs": tokens, "text": TEXT}
    fields = dict.fromkeys(("id", "model", "system_fingerprint", "claimsieve", "extra"), DROPPED)
    body = reply | fields | {"usage": {"total_tokens": DROPPED, "zebra": 1}}
    return Raw(json.dumps(body).encode(), headers={"X-Text": "zebra", "X-Request-Id": DROPPED})


@pytest.mark.parametrize("stream", [False, True])
def test_no_field_of_the_upstreams_carries_dropped_text(ask, stream):
    response = ask(_everywhere(), stream=stream, logprobs=True, top_logprobs=3)
    assert KEPT in response.text
    assert not leaks(response)


@pytest.mark.parametrize("stream", [False, True])
def test_tool_calls_pass_marked_and_the_text_beside_them_does_not(ask, stream):
    response = ask(completion(TEXT, tool_calls=[CALL | {"x": TEXT}]), tools=TOOLS, stream=stream)
    assert '"unfiltered":true' in response.text
    assert '"function":{"name":"count","arguments":"{}"}' in response.text
    assert '"finish_reason":"tool_calls"' in response.text
    assert not leaks(response)


@pytest.mark.parametrize(
    "reply",
    [
        completion(None, refusal=DROPPED),
        completion(TEXT, refusal=DROPPED),
        completion(f"<think>{TEXT}", finish="length"),
        completion(None, finish="length", reasoning_content=TEXT),
        completion("", finish="content_filter"),
    ],
)
def test_a_reply_with_no_answer_is_an_abstention(ask, reply):
    response = ask(reply)
    assert response.json()["choices"][0]["message"]["content"] == "No reliable answer can be given."
    assert response.json()["choices"][0]["finish_reason"] == "content_filter"
    assert response.json()["claimsieve"]["abstained"]
    assert response.headers["X-ClaimSieve-Verdict"] == "abstained"
    assert not leaks(response)


@pytest.mark.parametrize(
    "fields",
    [
        {"n": 2}, {"modalities": ["text", "audio"]}, {"response_format": {"type": "json_object"}},
        {"messages": []}, {"messages": "Hi"}, {"model": None}, {"guided_json": {"type": "object"}},
        {"claimsieve": {"upstream": "elsewhere"}},
    ],
)  # fmt: skip
def test_what_cannot_be_filtered_is_refused_before_the_upstream_is_asked(ask, shared, fields):
    before = len(shared[1].requests)
    response = ask(completion(TEXT), **fields)
    assert response.status_code == 400
    assert next(iter(fields)) in response.json()["error"]["message"]
    assert len(shared[1].requests) == before


_WHOLE = json.dumps(completion(TEXT)).encode()
_SAID = {"message": TEXT, "code": "zebra", "param": "zebra", "failed_generation": TEXT}
_ERROR = json.dumps({"error": _SAID}).encode()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("reply", "status", "words"),
    [
        (Raw(_WHOLE[:-20], length=len(_WHOLE)), 502, "broke off"),
        (completion(TEXT, finish="error"), 502, "answered 502"),
        (Raw(_WHOLE[:-20]), 502, "cannot be read"),
        (Raw(TEXT.encode()), 502, "cannot be read"),
        (Raw(_ERROR), 502, "answered 502"),
        ({"error": {"code": 429, "message": TEXT}}, 429, "rate limit"),
        ({"choices": [{"text": TEXT}]}, 502, "cannot be read"),
        ({"choices": [{"message": TEXT}]}, 502, "cannot be read"),
        (completion(None, reasoning=TEXT), 502, "no text"),
        (completion(f"{DROPPED} " * 7000), 502, "the limit is"),
        (Raw(_ERROR, 400), 400, "answered 400"),
        (Raw(_ERROR, 401), 401, "refused the key"),
        (Raw(TEXT.encode(), 503, {"Retry-After": DROPPED}), 503, "answered 503"),
        (Raw(_WHOLE, 307, {"Location": "/zebra"}), 502, "answered 307"),
    ],
)
def test_a_failing_upstream_gives_a_clear_error_and_no_text(
    ask, caplog, monkeypatch, reply, status, words, stream
):
    monkeypatch.setattr(proxy, "FIRST_SIGN_SECONDS", 60)
    response = ask(reply, stream=stream)
    assert response.status_code == status
    assert words in response.json()["error"]["message"]
    assert not leaks(response)
    assert "zebra" not in caplog.text


def test_a_rate_limit_keeps_its_status_code_and_wait(ask):
    said = json.dumps({"error": {"code": "insufficient_quota"}}).encode()
    response = ask(Raw(said, 429, {"Retry-After": "7"}))
    assert (response.status_code, response.headers["Retry-After"]) == (429, "7")
    assert response.json()["error"]["code"] == "insufficient_quota"


@pytest.mark.parametrize("fault", [RuntimeError, ClaimSieveError])
def test_a_fault_in_the_filter_shows_and_logs_no_text(ask, monkeypatch, caplog, fault):
    def fail(self, answers):
        raise fault(answers[0].text)

    monkeypatch.setattr(cs.ClaimFilter, "assess", fail)
    response = ask(completion(TEXT))
    assert response.is_server_error
    assert not leaks(response)
    assert fault.__name__ in caplog.text
    assert "zebra" not in caplog.text


def test_a_hanging_upstream_times_out_and_a_stream_is_kept_alive_till_then(plain, monkeypatch):
    monkeypatch.setattr(proxy, "FIRST_SIGN_SECONDS", 0)
    monkeypatch.setattr(proxy, "KEEP_ALIVE_SECONDS", 0.01)
    over = threading.Event()
    with proxied(plain, lambda _: over.wait() and completion(TEXT), timeout=0.3) as (client, _):
        assert chat(client).status_code == 504
        assert chat(client, stream=True).text.startswith(": filtering\n\n")
        with pytest.raises(openai.APIError, match=r"did not finish in 0\.3 s"):
            list(official(client).chat.completions.create(**ASK, stream=True))
        assert 'completions",status="504"} 3.0' in client.get("/metrics").text
        over.set()


def test_an_upstream_that_is_down_is_named(plain):
    with mock_upstream(None) as upstream:
        pass
    with served(plain, upstream=upstream.url) as client:
        assert "cannot be reached" in chat(client).json()["error"]["message"]


@pytest.mark.parametrize("refuses", [False, True])
def test_samples_are_asked_for_at_once_where_n_is_ignored_or_refused(sampling, refuses):
    def script(request):
        if refuses and "n" in request:
            return Raw(b"{}", 400)
        return writer(request | {"n": 1})

    all_four = threading.Barrier(4)
    with proxied(sampling, script) as (client, upstream):
        assert chat(client).json()["claimsieve"]["warnings"] == []
        upstream.script = lambda request: all_four.wait(60) < 4 and script(request)
        assert chat(client, seed=5).json()["claimsieve"]["display"] == SHOWN
    assert sorted(request["seed"] for request in upstream.requests[-4:]) == [5, 6, 7, 8]


def test_a_filtered_sample_is_left_out_and_that_is_reported(sampling):
    def script(request):
        reply = writer(request)
        if "n" in request:
            reply["choices"][0] |= {"message": {"content": ""}, "finish_reason": "content_filter"}
        return reply

    with proxied(sampling, script) as (client, _):
        response = chat(client)
    assert response.json()["choices"][0]["message"]["content"] == SHOWN
    assert response.headers["X-ClaimSieve-Mismatches"] == "samples"


def test_a_rate_limit_on_the_samples_fails_the_request(sampling):
    with proxied(sampling, lambda r: Raw(b"", 429) if "n" in r else writer(r)) as (client, _):
        assert chat(client).status_code == 429


def test_only_a_temperature_that_the_proxy_added_is_given_up(sampling):
    def script(request):
        refusal = Raw(b'{"error": {"param": "temperature"}}', 400)
        return (
            refusal
            if "temperature" in request
            else completion(*[RIGHT] * 3 if "n" in request else [TEXT])
        )

    with proxied(sampling, script) as (client, _):
        assert chat(client).json()["claimsieve"]["display"] == SHOWN
        assert chat(client, temperature=0).json()["error"]["param"] == "temperature"


GENERATED = Generation(
    model=ModelId(name="writer", precision="int8"),
    prompt="{question}",
    sampling=asdict(Sampling(samples=3, max_tokens=90)),
)
UNLIKE = {
    "temperature": {"temperature": 0.4},
    "top_k": {"top_k": 1},
    "max_tokens": {"max_completion_tokens": 91},
    "another max_tokens": {"max_tokens": -1},
    "dry_multiplier": {"dry_multiplier": 0.8},
    "enable_thinking": {"enable_thinking": True},
    "other": {"model": "other"},
}


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("generated"), sums(samples=3, origin=GENERATED))


def test_a_request_that_the_guarantee_does_not_cover_is_refused(generated):
    with proxied(generated, writer) as (client, upstream):
        for words, fields in UNLIKE.items():
            message = chat(client, **fields).json()["error"]["message"]
            assert words in message
            assert "--allow-mismatch" in message
        assert not upstream.requests
        for fields in (
            {"temperature": 0, "top_p": 1, "max_tokens": 50, "dry_multiplier": 0},
            {"model": "writer:latest"},
        ):
            assert chat(client, **fields).headers["X-ClaimSieve-Guaranteed"] == "true"
        # An alias counts only if the reply names the model that the calibration did.
        assert chat(client, model="write").json()["claimsieve"]["guaranteed"]
        upstream.script = lambda request: writer(request) | {"model": "writer-2"}
        assert chat(client, model="write").status_code == 400


DOUBTFUL = [
    ("system prompt", {"messages": [{"role": "system", "content": "Rhyme."}, *ASK["messages"]]}),
    ("unknown setting", {"use_beam_search": True}),
    ("unknown setting", {"web_search_options": {}}),
    ("unknown setting", {"reasoning": {"mode": "pro"}}),
    ("unknown setting", {"reasoning": {"max_tokens": 50}}),
]


def test_an_edited_system_prompt_or_an_unknown_setting_is_marked_unless_strict(generated):
    with proxied(generated, writer) as (client, _):
        for kind, fields in DOUBTFUL:
            verdict = chat(client, **fields).json()["claimsieve"]
            assert (verdict["display"], verdict["guaranteed"]) == (SHOWN, False)
            assert verdict["mismatches"] == [kind]
        harmless = {"user": "ann", "store": True, "metadata": {"a": "b"}, "top_z": None}
        assert chat(client, **harmless).json()["claimsieve"]["guaranteed"]
    with proxied(generated, writer, strict=True) as (client, upstream):
        for _, fields in DOUBTFUL:
            assert chat(client, **fields).json()["error"]["code"] == "unlike_calibration"
    assert not upstream.requests


def test_an_allowed_mismatch_is_marked_logged_once_and_kept_from_the_samples(generated, caplog):
    with proxied(generated, writer, allow_mismatch=True) as (client, upstream):
        for words, fields in UNLIKE.items():
            response = chat(client, **fields)
            assert words in response.json()["claimsieve"]["warnings"][0]
            assert response.headers["X-ClaimSieve-Guaranteed"] == "false"
    assert caplog.text.count("(sampling)") == 1
    for request in upstream.requests:
        if "n" in request:
            settings = {k: v for k, v in request.items() if k not in ASK}
            assert settings == NO_THINKING | {"n": 3, "temperature": 0.7, "max_tokens": 90}


@pytest.mark.parametrize(
    ("route", "asked", "sent"),
    [
        ("chat/completions", ASK, {"max_tokens": 90, "reasoning_effort": "none"}),
        (
            "responses",
            {"model": "writer", "input": QUESTION},
            {"max_output_tokens": 90, "reasoning": {"effort": "none"}},
        ),
    ],
)
def test_the_upstream_is_sent_what_it_accepted_in_calibration(tmp_path, route, asked, sent):
    accepted = {"max_tokens": 90, "reasoning_effort": "none"}
    origin = GENERATED.model_copy(update={"request": accepted})
    path = saved(tmp_path, sums(samples=3, origin=origin))
    with proxied(path, lambda request: reply_to(request, TEXT)) as (client, upstream):
        assert client.post(f"/v1/{route}", json=asked).is_success
    assert len(upstream.requests) == (2 if "messages" in asked else 4)
    for request in upstream.requests:
        assert {k: v for k, v in request.items() if k != "n"} == asked | sent


def test_the_request_id_rate_limits_and_usage_details_are_kept(ask):
    details = {"prompt_tokens_details": {"cached_tokens": 8}}
    reply = completion(TEXT)
    reply["usage"] |= details
    kept = {"x-request-id": "req_7", "x-ratelimit-reset-tokens": "6m0s"}
    response = ask(Raw(json.dumps(reply).encode(), headers=kept))
    assert response.json()["usage"] == reply["usage"]
    verdict = {"x-claimsieve-verdict": "partial", "x-claimsieve-kept": "1/2"}
    assert dict(response.headers).items() >= (kept | verdict).items()


def test_a_refused_parameter_is_named(ask):
    said = {"error": {"message": f"Unknown field 'min_p' near {DROPPED}"}}
    response = ask(Raw(json.dumps(said).encode(), 400), min_p=0.1)
    assert response.json()["error"]["param"] == "min_p"
    assert not leaks(response)


@pytest.mark.parametrize(
    ("route", "asked"),
    [
        ("chat/completions", ASK | {"max_tokens": 9}),
        ("responses", {"model": "writer", "input": QUESTION, "max_output_tokens": 9}),
    ],
)
def test_reasoning_that_the_clients_limit_cuts_off_is_no_answer(plain, route, asked):
    def script(request):
        if 9 in request.values():
            return reply_to(request, f"{KEPT} So", "length")
        return reply_to(request, "A greeting.</think>Hello.")

    with proxied(plain, script) as (client, _):
        response = client.post(f"/v1/{route}", json=asked)
    assert response.json()["claimsieve"]["abstained"]
    assert "first box" not in response.text


def test_a_cut_off_reply_that_opens_like_reasoning_is_no_answer_where_no_trial_can_tell(plain):
    with proxied(plain, lambda r: reply_to(r, f"Let me see. {KEPT} So", "length")) as (client, _):
        response = client.post("/v1/completions", json={"model": "writer", "prompt": QUESTION})
    assert response.json()["claimsieve"]["abstained"]
    assert "first box" not in response.text


def test_a_refusal_by_another_model_is_not_called_guaranteed(plain):
    with proxied(plain, lambda _: completion(None, refusal="No."), allow_mismatch=True) as both:
        verdict = chat(both[0], model="other").json()["claimsieve"]
    assert (verdict["guaranteed"], verdict["mismatches"]) == (False, ["model"])


def test_structured_output_passes_only_when_asked_to_and_is_marked(plain, ask):
    wanted = {"response_format": {"type": "json_object"}}
    assert "--pass-structured" in ask(None, **wanted).json()["error"]["message"]
    with proxied(plain, lambda r: reply_to(r, '{"a": 1}'), pass_structured=True) as (client, _):
        reply = official(client).chat.completions.create(**ASK, **wanted)
        other = official(client).responses.create(
            model="writer", input=QUESTION, text={"format": {"type": "json_object"}}
        )
    assert reply.choices[0].message.content == other.output_text == '{"a": 1}'
    assert reply.claimsieve["unfiltered"] is other.claimsieve["unfiltered"] is True


def test_doubtful_claims_can_be_marked(plain):
    with proxied(plain, writer, style=DisplayStyle("mark")) as (client, _):
        content = chat(client).json()["choices"][0]["message"]["content"]
    assert content == f"{KEPT} [unverified: {DROPPED}]"


def test_only_routes_that_hold_no_answer_are_passed_on(shared):
    client, upstream = shared
    upstream.script = lambda request: {"id": "a/b:c", "data": [{"embedding": [0.5]}]}
    assert official(client).embeddings.create(model="e", input="Hi").data[0].embedding == [0.5]
    assert official(client).models.retrieve("a/b:c").id == "a/b:c"
    assert upstream.paths[-2:] == ["/v1/embeddings", "/v1/models/a%2Fb:c"]
    before = len(upstream.requests)
    for method, route in [
        ("POST", "messages"),
        ("POST", "audio/translations"),
        ("GET", "responses/resp_1"),
        ("GET", "chat/completions"),
        ("GET", "models/..%2Fresponses%2Fresp_1"),
    ]:
        message = client.request(method, f"/v1/{route}").json()["error"]["message"]
        assert "unfiltered" in message
    assert len(upstream.requests) == before


@pytest.mark.parametrize(
    ("route", "fields"),
    [
        ("completions", {"prompt": [QUESTION, QUESTION]}),
        ("completions", {"echo": True, "prompt": QUESTION}),
        ("responses", {"background": True, "input": QUESTION}),
        ("responses", {"conversation": "conv_1", "input": QUESTION}),
        ("responses", {"previous_response_id": "resp_0", "input": QUESTION}),
        ("responses", {"text": {"format": {"type": "json_schema"}}, "input": QUESTION}),
    ],
)
def test_the_other_apis_refuse_what_cannot_be_filtered(shared, route, fields):
    response = shared[0].post(f"/v1/{route}", json={"model": "writer"} | fields)
    assert response.status_code == 400
    assert response.json()["error"]["param"].startswith(next(iter(fields)))


@pytest.mark.parametrize("stream", [False, True])
def test_no_item_of_a_response_carries_dropped_text(shared, stream):
    client, upstream = shared
    upstream.script = lambda _: response(
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": DROPPED}]},
        {"type": "mcp_call", "output": DROPPED},
        message_item(DROPPED, phase="commentary"),
        message_item(TEXT, id="zebra"),
        id="zebra",
        output_text=TEXT,
    )
    found = client.post(
        "/v1/responses", json={"model": "writer", "input": QUESTION, "stream": stream}
    )
    assert SHOWN in found.text
    assert not leaks(found)


@pytest.mark.parametrize("kind", ["shell_call", "apply_patch_call"])
def test_a_response_passes_the_calls_that_the_client_must_run_and_no_others(shared, kind):
    client, upstream = shared
    open_call = {"type": kind, "call_id": "c2"}
    upstream.script = lambda _: response(
        {"type": kind, "call_id": "c1", "action": DROPPED},
        {"type": "shell_call_output", "call_id": "c1", "output": DROPPED},
        open_call,
    )
    asked = {"model": "writer", "input": QUESTION, "tools": [{"type": "shell"}]}
    assert client.post("/v1/responses", json=asked).json()["output"] == [open_call]


def test_a_request_for_approval_passes_beside_a_tool_output_that_has_no_call_id(shared):
    client, upstream = shared
    approval = {"id": "m1", "type": "mcp_approval_request", "name": "find", "arguments": "{}"}
    upstream.script = lambda _: response({"type": "shell_call_output", "call_id": None}, approval)
    asked = {"model": "writer", "input": QUESTION, "tools": [{"type": "mcp"}]}
    assert client.post("/v1/responses", json=asked).json()["output"] == [approval]


def thought(number):
    return {"id": f"rs_{number}", "type": "reasoning", "summary": []}


STATE = [
    {"id": "cmp_1", "type": "compaction", "encrypted_content": "c2ln"},
    {"id": "ts_1", "type": "tool_search_call", "execution": "server", "arguments": {}},
    {"id": "ts_2", "type": "tool_search_output", "execution": "server", "tools": []},
]


def test_a_tool_loop_keeps_its_state_and_no_reasoning_without_the_item_that_followed(shared):
    client, upstream = shared
    program = {"id": "p_1", "type": "program", "call_id": "p", "code": "f()", "fingerprint": "x"}
    call = {"id": "fc_1", "type": "function_call", "call_id": "c1", "name": "f", "arguments": ""}
    search = {"id": "ws_1", "type": "web_search_call", "action": DROPPED}
    kept = [*STATE, thought(2), program, call]
    upstream.script = lambda _: response(thought(1), search, *kept, thought(3))
    asked = {"model": "writer", "input": QUESTION, "tools": [{"type": "function", "name": "f"}]}
    assert client.post("/v1/responses", json=asked).json()["output"] == kept


@pytest.mark.parametrize("stream", [False, True])
def test_a_conversation_keeps_the_state_and_the_phase_of_an_answer(shared, stream):
    client, upstream = shared
    upstream.script = lambda _: response(*STATE, message_item(TEXT, phase="final_answer"))
    create = official(client).responses.create
    first = create(model="writer", input=QUESTION, stream=stream)
    first = list(first)[-1].response if stream else first
    create(model="writer", input="Why?", previous_response_id=first.id)
    _, *state, answer, _ = upstream.requests[-1]["input"]
    assert (state, answer["phase"], answer["content"][0]["text"]) == (STATE, "final_answer", SHOWN)


def test_a_served_answer_is_what_the_reader_makes_of_the_same_log(plain):
    messages = [
        {"role": "developer", "content": "Count."},
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": "Hi."},
        {"role": "user", "content": [{"type": "text", "text": QUESTION}]},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "content": "7", "tool_call_id": "c1"},
    ]
    extra = {"context": "Pears come in boxes.", "group": "fruit"}
    with proxied(plain, writer, sample="served", sample_rate=1) as (client, upstream):
        chat(client, messages=messages, claimsieve=extra)
    assert upstream.requests == [ASK | {"messages": messages}]
    log = {"request": ASK | {"messages": messages}, "response": completion(TEXT)}
    (kept,), (read,) = cs.load("served"), cs.load([log | extra])
    assert kept.history[0] == Turn("system", "Count.")
    assert kept.writer == read.writer
    for name in ("question", "history", "claims", "context", "group"):
        assert getattr(kept, name) == getattr(read, name)


def test_a_filter_made_by_generate_gets_its_prompt_and_the_upstreams_log_probabilities(tmp_path):
    def script(request):
        reply = completion(TEXT)
        tokens = [{"token": KEPT, "logprob": -0.1}, {"token": f" {DROPPED}", "logprob": -9}]
        reply["choices"][0]["logprobs"] = {"content": tokens} if request["logprobs"] else None
        return reply

    def rescored(answer):
        rows = [dict.fromkeys(DESCRIPTIONS, -1 if c.label else -5) for c in answer.claims]
        return stamped(answer, Rescoring(), model, rows)

    with mock_upstream(script) as upstream:
        model = ModelId(name="writer", revision=digest(upstream.url), precision="server")
        origin = Generation(model=model, prompt="Q: {question}\nBe brief.", sampling=SAMPLING)
        answers = list(map(rescored, sums(origin=origin)))
        path = saved(tmp_path, answers, "trust:lm_min_logprob", trust_labels=True)
        wrapped = [{"role": "user", "content": f"Q: {QUESTION}\nBe brief."}]
        with served(path, upstream=upstream.url, sample="served", sample_rate=1) as client:
            replies = [chat(client), chat(client, messages=wrapped)]
            upstream.script = lambda _: completion(TEXT)
            assert "no log-probabilities" in chat(client).json()["error"]["message"]
    for reply, request, kept in zip(replies, upstream.requests, cs.load("served"), strict=False):
        assert reply.json()["claimsieve"]["warnings"] == []
        assert (reply.json()["claimsieve"]["risks"], leaks(reply)) == (
            pytest.approx([0.1, 9]),
            False,
        )
        assert (request["messages"], kept.question) == (wrapped, QUESTION)
        assert kept.claims[1].features["lm_min_logprob"] == -9


def test_choosing_shows_the_best_sample_and_nothing_of_the_answer(tmp_path):
    origin = LOGGED.model_copy(update={"sampling": SAMPLING})
    path = saved(tmp_path, sums(samples=3, origin=origin), alpha=0.3, choose=True, promise="shown")
    with proxied(path, writer) as (client, _):
        response = chat(client)
    assert response.json()["choices"][0]["message"]["content"] == RIGHT
    assert response.json()["claimsieve"]["chosen"] == 1
    assert not leaks(response)


def test_what_the_proxy_cannot_give_is_said_at_the_start(tmp_path):
    featured = [with_features(a, [{"mine": 0}, {"mine": 1}]) for a in sums()]
    with pytest.raises(ClaimSieveError, match="features mine, which came with its data"):
        check_proxy(cs.ClaimFilter.load(saved(tmp_path, featured, "risk:mine")), shadow=False)


def test_a_filter_of_several_models_is_said_to_cover_only_their_mix(tmp_path):
    both = [sums(origin=Generation(model=name)) for name in ("one", "other")]
    answers = both[0][:30] + both[1][30:]
    for per_model, words in [(False, "none of them alone"), (True, "each of one, other")]:
        path = saved(tmp_path, answers, "risk:claim_index", per_model=per_model)
        assert words in proxy_notes(cs.ClaimFilter.load(path))[0]


def test_an_openai_key_does_not_reach_another_upstream(plain, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    with proxied(plain, lambda _: {"data": []}) as (client, upstream):
        official(client).models.list()
    assert upstream.keys == ["Bearer sk-client"]


def test_the_servers_own_key_never_reaches_the_upstream(plain, monkeypatch):
    monkeypatch.setenv("CLAIMSIEVE_SERVE_KEY", "ours")
    with proxied(plain, lambda _: {"data": [{"id": "writer", "x": 1}]}) as (client, upstream):
        assert [model.id for model in official(client, "ours").models.list()] == ["writer"]
        monkeypatch.setenv("CLAIMSIEVE_API_KEY", "theirs")
        official(client, "ours").models.list()
    assert upstream.keys == [None, "Bearer theirs"]
