"""The whole path from live traffic to a second filter, by the commands that Deploy shows."""

import shlex
import signal
import sys
import time
from contextlib import contextmanager, suppress

import httpx2
import psutil
import pytest
from playwright.sync_api import expect

from claimsieve.serving.decisions import read_decisions
from tests.browser.actions import CLICK_MS, download, press, type_in
from tests.driving import settle
from tests.serving.filters import CLOSES, SYSTEM
from tests.serving.servers import free_port, mock_upstream, reply_to

pytestmark = pytest.mark.browser

INVENTED = "Parrots sing <b>loudly</b> beside readers."
LABELLED = 8


def opens(number):
    return f"The Maple library {number} opens at {number % 5 + 6} on weekdays."


def written(number):
    """Later answers invent more than the labelled ones, so that no threshold lets them through."""
    invented = "The library keeps parrots." if number < LABELLED else INVENTED
    return f"{opens(number)} {invented} {CLOSES}"


def model(request):
    return reply_to(request, written(int(request["messages"][-1]["content"].split()[-2])))


def ask(client, number):
    messages = [
        {"role": "system", "content": SYSTEM.format(f"{opens(number)} {CLOSES}")},
        {"role": "user", "content": f"When is the Maple library {number} open?"},
    ]
    reply = client.post("/v1/chat/completions", json={"model": "writer", "messages": messages})
    text = reply.json()["choices"][0]["message"]["content"]
    return text, reply.headers["X-ClaimSieve-Request-Id"]


def wait_until(is_done):
    deadline = time.monotonic() + 120
    while True:
        with suppress(httpx2.TransportError):
            if is_done():
                return
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextmanager
def running(command, upstream, folder):
    port = free_port()
    words = shlex.split(command.replace("http://localhost:11434/v1", upstream.url))
    server = psutil.Popen([sys.executable, "-m", *words, "--port", str(port)], cwd=folder)
    try:
        with httpx2.Client(
            base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120
        ) as client:
            wait_until(lambda: client.get("/health"))
            yield client, server
    finally:
        server.terminate()
        server.wait()


def switch(page, label):
    page.get_by_text(label, exact=True).click(delay=CLICK_MS)
    settle(page)


def test_from_live_traffic_to_a_second_filter(visit, tmp_path):
    log = tmp_path / "decisions.jsonl"
    deploy = "deploy?dataset=served&method=trust:context_words&without=entailment"
    with mock_upstream(model) as upstream:
        record = visit("deploy").locator(".command").first.inner_text()
        with running(record, upstream, tmp_path) as (client, _):
            for number in range(LABELLED):
                assert ask(client, number)[0] == written(number)

        page = visit(f"{deploy}&alpha=0.3")
        expect(page.get_by_text("too few labelled answers")).to_be_visible()
        _, _, shadow, enforce, *_ = page.locator(".command").all_inner_texts()
        labelling = visit("label?dataset=served")
        for done in range(1, LABELLED + 1):
            labelling.keyboard.type("tftn", delay=80)
            expect(labelling.get_by_text(f"{done} of {LABELLED} answers labelled")).to_be_visible()
            settle(labelling)

        page = visit(page.url)
        press(page, "Fit the filter")
        download(page, "Download the filter", tmp_path / "filter.json")
        with running(shadow, upstream, tmp_path) as (client, _):
            assert ask(client, 100)[0] == written(100)

        with running(enforce, upstream, tmp_path) as (client, server):
            shown, request = ask(client, 101)
            assert f"[unverified: {INVENTED}]" in shown
            wait_until(lambda: len(read_decisions(log)) == 2)
            switch(page, "Review it")
            type_in(page, "Decision log", str(log))
            expect(page.get_by_text("2 of the latest 2 answers")).to_be_visible()
            expect(page.get_by_text("In shadow")).to_have_count(1)
            type_in(page, "Find", request)
            expect(page.locator(".review.sources")).to_contain_text(opens(101))
            expect(page.locator(".review:not(.sources) mark")).to_contain_text(INVENTED)

            page = visit(f"{page.url}&doubtful=omit")
            expect(page.get_by_role("textbox", name="Find")).to_have_value(request)
            type_in(page, "Find", " ")
            press(page, "Fit the filter")
            switch(page, "Compare with the filter fitted above")
            rows = page.locator(".figures tr")
            expect(rows.filter(has_text="Old (")).to_contain_text("67%")
            expect(rows.filter(has_text="New, on the same")).to_contain_text("33%")
            expect(visit(page.url).locator(".figures tr")).to_have_text(rows.all_text_contents())
            download(page, "Download the filter", tmp_path / "filter.json")
            server.send_signal(signal.SIGHUP)
            wait_until(lambda: "Parrots" not in ask(client, 102)[0])
