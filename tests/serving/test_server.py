import json
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

import claimsieve as cs
from claimsieve.cli.serve import serve
from claimsieve.data.native import to_line
from claimsieve.data.origin import Generation
from claimsieve.errors import ClaimSieveError
from claimsieve.models.interface import DEFAULT_MODEL
from claimsieve.serving.gate import MAX_BODY_BYTES
from claimsieve.text.display import DisplayStyle
from tests.models.tiny import save_tiny_model
from tests.serving.filters import QUESTION, TEXT, saved, sums
from tests.serving.servers import completion, mock_upstream, served, until
from tests.synthetic import synthetic_answers

ANSWER = {"question": QUESTION, "text": TEXT}
ASK = {"model": "writer", "messages": [{"role": "user", "content": QUESTION}]}


def metrics(text):
    return {
        (sample.name.removeprefix("claimsieve_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_concurrent_requests_each_get_their_own_result_or_error(tmp_path):
    path, answers = saved(tmp_path, synthetic_answers(100), "risk:signal"), synthetic_answers(60, 1)
    bodies = [each for a in answers for each in (to_line(a), json.dumps(ANSWER))]
    with (
        served(path, style=DisplayStyle(omission="(cut)")) as client,
        ThreadPoolExecutor(12) as pool,
    ):
        replies = list(pool.map(lambda body: client.post("/v1/filter", content=body), bodies))
        found = metrics(client.get("/metrics").text)
    results = list(cs.ClaimFilter.load(path).apply_all(answers, omission="(cut)"))
    assert [r.json() for r in replies[::2]] == json.loads(json.dumps(list(map(asdict, results))))
    assert all("lacks the feature 'signal'" in r.json()["error"]["message"] for r in replies[1::2])
    assert found["requests_total", "/v1/filter", "200"] == found["drift_questions",] == 60
    assert found["requests_total", "/v1/filter", "422"] == 60
    assert found["request_seconds_count", "/v1/filter"] == 120
    assert found["empty_rate",] == sum(result.abstained for result in results) / 60
    kept, claims = (sum(len(getattr(r, name)) for r in results) for name in ("kept", "risks"))
    assert found["kept_share",] == kept / claims


def test_bad_bodies_get_one_clear_error(plain):
    cycle = [{"text": "a", "parents": [1]}, {"text": "b", "parents": [0]}]
    with served(plain) as client:
        for body, status, words in [
            ("{", 400, "not JSON"),
            ("[" * 100_000, 400, "not JSON"),
            (b"\xff", 400, "not JSON"),
            ("[]", 422, "JSON object"),
            ('{"text": "Hi."}', 422, "question"),
            (json.dumps({"question": "?", "claims": cycle}), 422, "cycle"),
            ('{"question": "\\ud800", "text": "Hi."}', 400, "not JSON"),
            (b" " * (MAX_BODY_BYTES + 1), 413, "4,000,000 bytes"),
            (iter([b" " * MAX_BODY_BYTES, b"{}"]), 413, "4,000,000 bytes"),
        ]:
            response = client.post("/v1/filter", content=body)
            assert response.status_code == status
            assert words in response.json()["error"]["message"]
        assert "--upstream" in client.post("/v1/chat/completions", json=ASK).text
        assert client.post("/v1/filter", json=ANSWER | {"text": ""}).json()["abstained"]


def test_without_a_key_it_answers_no_other_name_or_site(plain):
    with served(plain) as client:
        for headers, status in [
            ({"Host": "localhost:1", "Origin": "http://[::1]:3000"}, 200),
            ({"Host": "localhost.example"}, 403),
            ({"Origin": "https://site.example"}, 403),
            ({"Origin": "null"}, 403),
            ({"Sec-Fetch-Site": "cross-site"}, 403),
        ]:
            assert client.post("/v1/filter", json=ANSWER, headers=headers).status_code == status


def test_a_key_guards_all_but_health(plain, monkeypatch):
    monkeypatch.setenv("CLAIMSIEVE_SERVE_KEY", "secret")
    with served(plain) as client:
        assert client.get("/health").json() == {"status": "ok"}
        for key, status in [("secret", 200), ("secre", 401), ("sécret", 401)]:
            headers = {"Authorization": f"Bearer {key}".encode(), "Host": "sieve.example"}
            assert client.post("/v1/filter", json=ANSWER, headers=headers).status_code == status
        assert client.get("/metrics").status_code == 401


@pytest.fixture
def _signals_kept():
    handler = signal.getsignal(signal.SIGHUP)
    yield
    signal.signal(signal.SIGHUP, handler)


@pytest.mark.usefixtures("_signals_kept")
def test_bad_settings_are_refused_before_it_listens(plain):
    with pytest.raises(ClaimSieveError, match="needs a key"):
        serve(plain, host="0.0.0.0")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(ClaimSieveError, match="already in use"):
            serve(plain, port=port)
    upstream = f"http://127.0.0.1:{port}/v1"
    for given, words in [
        ({"filter_file": plain, "sample": "../up"}, "name"),
        ({}, "Give a filter"),
        ({"upstream": upstream}, "--sample NAME"),
        ({"upstream": upstream, "sample": "live", "shadow": True}, "need a filter"),
        ({"filter_file": plain, "shadow": True}, "needs --upstream"),
        ({"filter_file": plain, "log": plain}, "also the input"),
        ({"filter_file": plain, "log": plain.parent}, "could not be written"),
    ]:
        with pytest.raises(ClaimSieveError, match=words):
            serve(port=port, **given)


def test_overload_is_refused_at_once_and_a_client_that_leaves_frees_its_place(plain):
    over, body = threading.Event(), json.dumps(ASK).encode()
    with (
        mock_upstream(lambda _: over.wait() and completion(TEXT)) as upstream,
        served(plain, upstream=upstream.url, most_requests=1) as client,
    ):
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as slow:
            head = b"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d"
            slow.sendall(head % len(body) + b"\r\n\r\n" + body)
            until(lambda: upstream.requests)
            busy = client.post("/v1/filter", json=ANSWER)
            assert (busy.status_code, busy.headers["Retry-After"]) == (503, "1")
            assert client.get("/health").is_success
        until(lambda: client.post("/v1/filter", json=ANSWER).is_success)
        over.set()


def _is_closed(connection):
    connection.settimeout(20)
    while connection.recv(4096):
        pass
    return True


def test_a_stalled_body_holds_no_place_and_it_and_idle_connections_are_closed(plain):
    head = b"POST /v1/filter HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"
    health = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with served(plain, most_requests=1, timeout=1) as client, ExitStack() as stack:
        address = ("127.0.0.1", client.base_url.port)
        stalled, *idle = (stack.enter_context(socket.create_connection(address)) for _ in range(4))
        stalled.sendall(head)
        idle[0].sendall(head[:20])
        idle[1].sendall(health)
        idle[1].recv(4096)
        idle[1].sendall(head[:20])
        assert client.post("/v1/filter", json=ANSWER).is_success
        stalled.settimeout(20)
        assert stalled.recv(4096).startswith(b"HTTP/1.1 408")
        assert all(map(_is_closed, [stalled, *idle]))


def test_strict_refuses_an_answer_that_is_otherwise_only_marked(tmp_path):
    path = saved(tmp_path, sums(origin=Generation(model="writer")), "risk:claim_index")
    body = ANSWER | {"origin": {"model": "other"}}
    with served(path) as client:
        assert client.post("/v1/filter", json=body).json()["mismatches"] == ["model"]
    with served(path, strict=True) as client:
        assert client.post("/v1/filter", json=body).json()["error"]["code"] == "unlike_calibration"


@pytest.mark.parametrize(
    "name", ["filter-v1.json", "filter-v1-raw.json", "filter-v2.json", "filter-v3.json"]
)
def test_a_filter_of_an_earlier_release_passes_its_trial(name, caplog, tmp_path):
    stored = (Path(__file__).parents[1] / "samples" / name).read_text()
    # The trial runs the filter's models, and the one that it records is a large download.
    tiny = save_tiny_model(tmp_path / "model")
    (tmp_path / name).write_text(stored.replace(DEFAULT_MODEL, str(tiny)))
    with served(tmp_path / name) as client:
        assert client.get("/health").is_success
    assert "trial" not in caplog.text


def test_the_description_types_every_body(plain):
    with mock_upstream(None) as upstream, served(plain, upstream=upstream.url) as client:
        described = client.get("/openapi.json").json()

    def fields(part):
        schema = part["content"]["application/json"]["schema"]
        name = schema.get("$ref", "").rpartition("/")[2]
        return described["components"]["schemas"].get(name, schema)["properties"].keys()

    for path, asked, given in [
        ("/v1/filter", {"question", "claims", "context"}, {"display", "kept"}),
        ("/v1/responses", {"input", "claimsieve"}, {"output", "claimsieve"}),
        ("/v1/chat/completions", {"messages", "claimsieve"}, {"choices", "claimsieve"}),
    ]:
        route = described["paths"][path]["post"]
        assert fields(route["requestBody"]) >= asked
        assert fields(route["responses"]["200"]) >= given


def test_no_text_is_stored_unless_a_sample_is_asked_for(plain, state_folder):
    history = [["system", "Mind the zebras."]]
    with served(plain) as client:
        asked = {"question": "Do zebras eat?", "history": history, "origin": {"model": "zebra"}}
        assert client.post("/v1/filter", json=ANSWER | asked).json()["mismatches"] == ["model"]
    stored = b"".join(path.read_bytes() for path in state_folder.rglob("*") if path.is_file())
    assert b"warningsmodel" in stored
    assert b"zebra" not in stored
    assert b"pears" not in stored
    with served(plain, sample="served", sample_rate=0.5) as client:
        for _ in range(60):
            client.post("/v1/filter", json=ANSWER | {"samples": ["It is 12."]})
        found = metrics(client.get("/metrics").text)
    assert (found["answers_total",], found["drift_questions",]) == (61, 2)
    assert 8 < len(cs.load("served")) < 52
    assert {(a.text, a.samples) for a in cs.load("served")} == {(TEXT, ("It is 12.",))}
