"""`claimsieve serve` in processes of its own. They are slow to start, so each test does much."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import psutil
import pytest

import claimsieve as cs
from claimsieve.data.origin import ModelId
from claimsieve.features.judge import Judge
from claimsieve.features.model_runs import stamped
from claimsieve.serving.decisions import read_decisions
from claimsieve.serving.monitor import monitors
from tests.serving.filters import KEPT, QUESTION, TEXT, largest_number, saved, sums
from tests.serving.servers import Raw, completion, mock_upstream, serve_command, until

ANSWER = {"question": QUESTION, "text": TEXT}
ASK = {"model": "writer", "messages": [{"role": "user", "content": QUESTION}]}
RELOADS = 10


def client_of(url):
    headers = {"Authorization": "Bearer sk-mine"}
    return httpx2.Client(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)


@pytest.mark.parametrize("workers", [1, 2])
def test_no_request_fails_over_reloads_or_a_stop(tmp_path, workers):
    sieves = [
        cs.fit(sums(count), 0.2, method="risk:largest_number", annotators=[largest_number])
        for count in (60, 64)
    ]
    path, decisions, said = (tmp_path / name for name in ("filter.json", "log", "serve.log"))
    sieves[0].save(path)
    may_reply, is_over = threading.Event(), threading.Event()
    may_reply.set()

    def keep_asking():
        replies = []
        with client_of(url) as client:
            while not is_over.wait(0.02):
                replies.append(client.post("/v1/chat/completions", json=ASK))
        return replies

    def reload(words, times):
        process.send_signal(signal.SIGHUP)
        until(lambda: said.read_text().count(words) == times * workers)
        with client_of(url) as client:
            return client.get("/health").headers["X-ClaimSieve-Filter-Id"]

    own = "tests.serving.filters:largest_number"
    options = ["--workers", str(workers), "--log", str(decisions), "--annotator", own]
    with (
        mock_upstream(lambda _: may_reply.wait(120) and completion(TEXT)) as upstream,
        serve_command(path, "--upstream", upstream.url, *options) as (url, process),
        ThreadPoolExecutor(3) as pool,
    ):
        clients = [pool.submit(keep_asking) for _ in range(3)]
        try:
            for number in range(1, RELOADS + 1):
                sieves[number % 2].save(path)
                assert reload("Now serving", number) == sieves[number % 2].id
            path.write_text("{")
            assert reload("the old one goes on", 1) == sieves[0].id
            may_reply.clear()
            until(lambda: len(upstream.requests) == len(read_decisions(decisions)) + 3)
            is_over.set()
            process.terminate()
            # The supervisor of several workers looks for signals every 0.5 s.
            threading.Event().wait(0.7)
        finally:
            is_over.set()
            may_reply.set()
        replies = [reply for client in clients for reply in client.result()]
        assert process.wait() == 0
    assert {reply.json()["claimsieve"]["text"] for reply in replies} == {KEPT}
    logged = read_decisions(decisions)
    ids = sorted(reply.headers["X-ClaimSieve-Request-Id"] for reply in replies)
    assert sorted(each.request_id for each in logged) == ids
    assert {each.filter_id for each in logged} == {each.id for each in sieves}
    assert sum(each.read().total("answers") for each in monitors()) == len(replies)
    assert url in said.read_text()
    assert not any(word in said.read_text() for word in ("pears", "zebra", "sk-mine", "Traceback"))


def _is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_workers_keep_nothing_of_a_judge_on_disk_and_end_with_their_parent(tmp_path, state_folder):
    def judged(answer):
        rows = [dict.fromkeys(Judge.descriptions, float(claim.label)) for claim in answer.claims]
        return stamped(answer, Judge(), ModelId(name="judge", precision="server"), rows)

    def script(request):
        verdict = "No 80%" if "zebra" in json.dumps(request) else "Yes 90%"
        return completion(TEXT if request["model"] == "writer" else verdict)

    path = saved(tmp_path, list(map(judged, sums())), "trust:judge_trust")
    with (
        mock_upstream(script) as upstream,
        serve_command(path, "--upstream", upstream.url, "--workers", "2") as (url, process),
        client_of(url) as client,
    ):
        verdict = client.post("/v1/chat/completions", json=ASK).json()["claimsieve"]
        assert verdict["risks"] == pytest.approx([-0.9, -0.2])
        refusal = Raw(json.dumps({"error": {"message": TEXT}}).encode(), 404)
        upstream.script = lambda r: completion("A zebra.") if r["model"] == "writer" else refusal
        hidden = client.post("/v1/chat/completions", json=ASK)
        explained = client.post("/v1/filter", json=ANSWER | {"text": "It is 12."})
        assert (hidden.status_code, explained.status_code) == (502, 502)
        assert "has no model 'judge'" in explained.text
        assert client.get("/health").json() == {"status": "failing"}
        upstream.script = script
        assert client.get("/health").json() == {"status": "ok"}

        workers = process.children(recursive=True)
        process.kill()
        try:
            until(lambda: not any(map(_is_running, workers)))
        finally:
            for worker in filter(_is_running, workers):
                worker.kill()
    assert len(workers) >= 2
    assert "zebra" not in hidden.text + path.with_name("serve.log").read_text()
    stored = (each.read_bytes() for each in state_folder.rglob("*") if each.is_file())
    assert not any(b"zebra" in content or b"Yes 90" in content for content in stored)
    assert not (state_folder / "derived").exists()
