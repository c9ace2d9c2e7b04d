import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

import claimsieve as cs
from claimsieve.models.interface import Sampling
from claimsieve.models.server import ServerModel
from claimsieve.progress import pause
from claimsieve.serving.turns import Turns
from tests.serving.filters import QUESTION, TEXT
from tests.serving.servers import completion, mock_upstream, served, until

SHORT = {"question": QUESTION, "text": TEXT}
LONG = SHORT | {"text": f"{TEXT} " * 40}


def test_only_one_piece_of_work_runs_at_a_time():
    running, most = [], []

    def work():
        for _ in range(5):
            pause()
            running.append(1)
            time.sleep(0.001)
            most.append(len(running))
            running.pop()

    async def run_all():
        turns = Turns()
        await asyncio.gather(*(turns.run(work) for _ in range(8)))

    asyncio.run(run_all())
    assert most == [1] * 40


def test_work_that_waits_for_a_judges_server_gives_way():
    has_run = threading.Event()

    async def run_both():
        turns, judge = Turns(), ServerModel("judge", upstream.url)
        waiting = turns.run(lambda: judge.sample(["Is it?"], Sampling(0)))
        return await asyncio.gather(waiting, turns.run(has_run.set))

    with mock_upstream(lambda _: completion(str(has_run.wait(20)))) as upstream:
        ((reply,),), _ = asyncio.run(run_both())
    assert reply.text == "True"


@pytest.fixture
def endless(monkeypatch):
    """A model that never finishes a long answer. The events say that it has begun, and stopped."""
    began, stopped, is_over = threading.Event(), threading.Event(), threading.Event()
    assess = cs.ClaimFilter.assess

    def assess_in_slices(self, answers):
        if any(len(answer.claims) > 10 for answer in answers):
            began.set()
            try:
                while not is_over.wait(0.005):
                    pause()
            finally:
                stopped.set()
        return assess(self, answers)

    monkeypatch.setattr(cs.ClaimFilter, "assess", assess_in_slices)
    yield began, stopped
    is_over.set()


def test_a_short_answer_passes_a_long_one_which_stops_when_its_client_has_gone(plain, endless):
    began, stopped = endless
    with served(plain, timeout=30) as client, ThreadPoolExecutor(1) as pool:
        long = pool.submit(client.post, "/v1/filter", json=LONG, timeout=1)
        assert began.wait(20)
        assert client.post("/v1/filter", json=SHORT).is_success
        with pytest.raises(httpx2.ReadTimeout):
            long.result()
        assert stopped.wait(20)


def test_work_stops_when_its_request_has_timed_out(plain, endless):
    with served(plain, timeout=0.5) as client:
        assert client.post("/v1/filter", json=LONG).status_code == 504
        assert endless[1].wait(20)


def test_health_says_when_the_filter_is_stalled_or_failing_and_not_for_a_bad_answer(
    plain, monkeypatch
):
    may_fail = threading.Event()

    def hang(self, answers):
        may_fail.wait(60)
        raise RuntimeError

    def health():
        reply = client.get("/health")
        return reply.status_code, reply.json()["status"]

    with served(plain, timeout=0.5) as client:
        with monkeypatch.context() as patch:
            patch.setattr(cs.ClaimFilter, "assess", hang)
            assert client.post("/v1/filter", json=SHORT).status_code == 504
            until(lambda: health() == (503, "stalled"))
            may_fail.set()
            until(lambda: health() == (503, "failing"))
            assert client.post("/v1/filter", json=SHORT).status_code == 500
        # Only that answer was at fault, as a trial shows.
        assert health() == (200, "ok")
