"""Ask and Train as an audience sees them, on a small screen."""

import gzip
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import claimsieve as cs
from claimsieve.dashboard.jobs.analyses import FitFilter, Read
from claimsieve.datasets.library import Snapshot, import_dataset, imported_names
from claimsieve.spec import FitSpec
from tests.browser.actions import CLICK_MS, go_to, nudge_alpha, press, type_in
from tests.driving import settle
from tests.models.fakes import MockServer, choice, refusal, stream
from tests.synthetic import synthetic_answers

pytestmark = pytest.mark.browser

ASK = "ask?dataset=live&method=cf:claim_index&mode=Ask+the+model"


@pytest.fixture
def page(visit):
    if "live" not in imported_names():
        answers = (
            replace(a, group=None, claims=[replace(c, features={}) for c in a.claims])
            for a in synthetic_answers(60)
        )
        import_dataset(cs.Dataset(answers), "live")
        Read(snapshot=Snapshot.of("live")).result()
        FitFilter(snapshot=Snapshot.of("live"), spec=FitSpec(method="cf:claim_index")).result()
    opened = visit(ASK)
    opened.set_viewport_size({"width": 1280, "height": 800})
    opened.get_by_test_id("stMain").locator("summary", has_text="Model").click()
    return opened


@pytest.fixture
def serve():
    servers = []

    def start(respond):
        servers.append(MockServer(respond))
        return servers[-1].url

    yield start
    for server in servers:
        server.close()


def answering(request):
    return stream(choice("We have 2 + 3 = 5 coins.", part="delta"))


def ask(page, question, address):
    type_in(page, "Server address (optional)", address)
    type_in(page, "Question", question)
    page.get_by_role("button", name="Ask", exact=True).click(delay=CLICK_MS)


def test_try_again_sends_the_mended_address_and_the_verdict_is_in_sight(page, serve, home):
    type_in(page, "Server address (optional)", "http://me:hunter2@127.0.0.1/v1")
    expect(page.get_by_text("must hold no user name")).to_be_visible()
    drafts = [gzip.decompress(each.read_bytes()) for each in home.glob("derived/drafts/*.gz")]
    assert not [each for each in drafts if b"hunter2" in each]

    ask(page, "How many coins?", serve(lambda request: refusal(401)))
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    page.get_by_label("Server address (optional)", exact=True).fill(serve(answering))
    press(page, "Try again")
    expect(page.locator(".notice", has_text="the guarantee applies")).to_be_in_viewport(ratio=1)
    expect(page.locator(".after")).to_be_in_viewport(ratio=1)


def test_the_form_works_while_the_filter_is_fitted(page, serve):
    question = page.get_by_role("textbox", name="Question", exact=True)
    question.evaluate("box => { window.firstBox = box; }")
    page.get_by_text("High confidence").click()
    expect(page.get_by_text("Fitting a filter")).to_be_visible()
    assert question.evaluate("box => box === window.firstBox")
    address = page.get_by_label("Server address (optional)", exact=True)
    address.fill(serve(answering))
    question.fill("How many more coins?")
    page.get_by_role("button", name="Ask", exact=True).click(delay=CLICK_MS)
    expect(page.locator(".after")).to_be_visible()
    settle(page)
    nudge_alpha(page, 10)
    expect(page.get_by_text("fitted for α = 0.2,")).to_be_visible()
    assert question.evaluate("box => box === window.firstBox")


def test_the_tray_is_folded_and_its_job_outlives_the_cache(page, serve):
    ask(page, "Is anyone there?", serve(lambda request: None))
    waiting = page.get_by_text(re.compile("Waiting for .* at http"))
    expect(waiting).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_count(0)
    go_to(page, "Use on your data", "Data")
    tray = page.locator(".st-key-tray")
    expect(tray).to_contain_text("Running jobs")
    assert tray.bounding_box()["height"] < 60
    page.get_by_text("Storage", exact=True).click()
    page.get_by_role("button", name="Clear the cache").click(delay=CLICK_MS)
    page.wait_for_timeout(1500)
    tray.locator("summary").click()
    expect(waiting).to_be_visible()
    press(page, "Cancel")
    expect(tray.locator("summary")).to_have_count(0)
