"""The five-minute tour, and the address that restores each view of it."""

import random
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests import driving
from tests.browser.actions import CLICK_MS, drag_to, pick

pytestmark = pytest.mark.browser


def follow(page, words):
    page.get_by_role("link", name=words).click(delay=CLICK_MS)
    driving.settle(page)


def test_the_tour_opens_on_the_story_and_each_page_leads_to_the_next(visit):
    page = visit("?alpha=0.2")
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.get_by_text("What the reader sees")).to_be_in_viewport()
    parts = (".question", ".promise", ".js-plotly-plot")
    tops = [page.locator(part).bounding_box()["y"] for part in parts]
    assert tops == sorted(tops)
    for title in ("Claim graphs", "Coverage", "Ask"):
        follow(page, "Next:")
        expect(page.get_by_role("heading", name=title, exact=True)).to_be_in_viewport()
        assert [v for key, v in parse_qsl(urlsplit(page.url).query) if key == "alpha"] == ["0.2"]
        if title == "Claim graphs":
            expect(page.get_by_role("slider")).to_have_count(1)
            expect(page.get_by_test_id("stMain").get_by_role("combobox")).to_have_count(0)
            expect(page.locator(".alpha")).to_have_text("α = 0.20")
    expect(page.get_by_role("link", name="Next:")).to_have_count(1)


def seen(page):
    """All that is said of the answer on screen."""
    parts = ".question, .alpha, .detail, .status, .label, .after, .switch [aria-pressed=true]"
    return page.locator(parts).filter(visible=True).all_inner_texts()


def test_after_any_clicks_a_new_tab_at_that_address_shows_the_same(visit):
    def click_one(selector):
        rng.choice(page.locator(selector).all()).click(delay=CLICK_MS)

    def narrow():
        page.get_by_text("Choose another answer").click(delay=CLICK_MS)
        driving.settle(page)  # A list closes if the page moves under it.
        pick(page, "Show", rng.choice(["A false claim was caught", "Right, and kept whole"]))

    rng = random.Random(0)
    actions = [
        lambda: drag_to(page, rng.randint(20, 50) / 100),
        lambda: drag_to(page, rng.randint(3, 19) / 100),
        lambda: click_one(".card"),
        lambda: click_one(".switch [aria-pressed=false]"),
        lambda: click_one(".controls [type=checkbox]"),
        narrow,
    ]
    page = visit("?alpha=0.15")
    follow(page, "Open this answer as a graph")
    for number, action in enumerate([lambda: None, *rng.sample(actions, len(actions))]):
        action()
        driving.settle(page)
        if number % 3 == 0:
            other = visit(page.url)
            expect(other.locator(".card").first).to_be_visible()
            assert seen(other) == seen(page), page.url
            other.close()


def test_an_open_tab_follows_its_first_click_after_a_restart(visit, tmp_path):
    with driving.dashboard(tmp_path) as first:
        page = visit(f"{first.url}/graphs")
        question = page.locator(".question").inner_text()
    with driving.dashboard(tmp_path, port=urlsplit(first.url).port):
        expect(page.locator("[data-test-connection-state=CONNECTED]")).to_be_attached()
        driving.settle(page)
        pick(page, "Dataset", "rag-example")
        expect(page.locator(".question")).not_to_have_text(question)
        page.close()
