import re
from urllib.parse import urlencode

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests import driving
from tests.browser.actions import download, drag_to, metric, nudge_alpha, press

pytestmark = pytest.mark.browser


def test_a_deep_link_on_a_fresh_server_trains_and_shows_coverage(visit, tmp_path):
    page = visit("coverage?alpha=0.2")
    expect(page.locator(".js-plotly-plot")).to_have_count(4)
    table = pd.read_csv(download(page, "Download the table", tmp_path / "table.csv"))
    assert set(table["method"]) == {"auto", "cf"}
    assert (table["ecr"] >= 1 - table["alpha"] - 0.02).all()
    auto = table.query("method == 'auto'").set_index("alpha")
    assert auto["apss"].is_monotonic_increasing
    expect(page.get_by_test_id("stTable")).to_contain_text(f"{auto.apss[0.2]:.2f}")
    nudge_alpha(page, -15)
    expect(page.get_by_test_id("stTable")).to_contain_text(f"{auto.apss[0.05]:.2f}")


def test_overview_follows_alpha_without_retraining(visit, home):
    page = visit("")
    stored, loose = (
        sorted((home / "derived" / "results").iterdir()),
        metric(page, "True claims kept"),
    )
    assert metric(page, "Error-free, filtered") >= 89 > metric(page, "Error-free, unfiltered")
    nudge_alpha(page, -7)
    expect(page.locator(".promise")).to_contain_text("at least 97 of 100")
    driving.settle(page)
    assert metric(page, "True claims kept") < loose
    assert sorted((home / "derived" / "results").iterdir()) == stored


@pytest.mark.parametrize(
    ("scene", "shown"),
    [
        ("1 · An error caught", ".before .line:not([data-status=kept]) .label.false"),
        ("2 · Its dependants go too", ".before .line[data-status=blocked]"),
        (
            "3 · Learning keeps more",
            ".panel:has-text('Simple: cf') .line:not([data-status=kept]) .label.true",
        ),
        ("4 · An honest miss", ".before .line[data-status=kept] .label.false"),
    ],
)
def test_each_scene_shows_what_it_tells(visit, scene, shown):
    expect(visit(f"?{urlencode({'story': scene})}").locator(shown).first).to_be_visible()


def test_the_graph_recolours_while_dragged_keeps_zoom_and_shares_alpha(visit):
    page = visit("graphs?show=A+false+claim+was+caught")
    kept, total = page.locator(".card[data-status=kept]"), page.locator(".card").count()
    assert kept.count() < total
    assert page.locator(".after .line:visible .text").all_inner_texts() == [
        kept_line.inner_text()
        for kept_line in page.locator(".after .line[data-status=kept] .text").all()
    ]
    page.get_by_title("Zoom in").click()
    zoom = page.locator(".canvas").get_attribute("style")
    drag_to(page, 0.01, release=False)
    assert kept.count() == 0
    expect(page.locator(".nothing")).to_be_visible()
    drag_to(page, 0.5)
    expect(page).to_have_url(re.compile("alpha=0.5"))
    driving.settle(page)
    assert kept.count() == total
    assert "scale(1.25)" in zoom
    assert page.locator(".canvas").get_attribute("style") == zoom
    page.get_by_label("Show labels").uncheck()
    assert page.locator(".card .label:visible").count() == 0


def test_a_click_explains_a_claim_and_the_url_restores_it(visit):
    story = visit(f"?{urlencode({'story': '2 · Its dependants go too'})}")
    story.get_by_text("Open this answer as a graph").click()
    story.locator(".card[data-status=blocked]").first.click()
    expect(story.locator(".detail")).to_contain_text(re.compile(r"risk .*Blocked by claim \d"))
    expect(story.get_by_text(re.compile(r"Why claim \d+ has this risk"))).to_be_visible()
    assert visit(story.url).locator(".detail").inner_text() == story.locator(".detail").inner_text()


def test_search_and_compare(visit):
    assert "baker" in visit("graphs?search=BAKER").locator(".question").inner_text()
    expect(visit("graphs?search=zzzz").get_by_text("No answer matches")).to_be_visible()
    tallies = visit("graphs?compare=cf").locator(".tally").all_inner_texts()
    assert len(set(tallies)) == 2


def test_alpha_survives_a_change_of_page_and_tabs_keep_their_own(visit):
    tabs = {percent: visit(f"?alpha=0.{percent}") for percent in (15, 25)}
    tabs[15].get_by_text("Open this answer as a graph").click()
    expect(tabs[15].locator(".alpha")).to_have_text("α = 0.15")
    expect(tabs[25].locator(".promise")).to_contain_text("75 of 100")


@pytest.mark.parametrize(
    ("address", "text"),
    [
        ("coverage?view=Groups", "By set size"),
        ("coverage?view=Luck+of+the+draw", "95% confidence needs 29"),
        ("coverage?view=Work+backwards", "Accept α = 0.0"),
        ("coverage?sure=true&alpha=0.02", "at least 149 questions"),
        ("explain", "Pooled over 12 splits"),
        ("explain?topic=True+against+false", "Cohen's d"),
        ("explain?topic=Against+single+features", "True claims kept at α = 0.1"),
        ("ask", "Stored, not live"),
        ("label", "Import your own answers"),
        ("?alpha=0.333", "67 of 100"),
    ],
)
def test_views_open_by_deep_link(visit, address, text):
    expect(visit(address).get_by_text(text).first).to_be_visible()


def test_a_training_run_survives_a_reload_and_is_saved(visit):
    page = visit("train?trains=dcf-direct&steps=40")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.reload()
    expect(page.get_by_text("The smooth filter becomes the real one")).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_have_count(5)
    expect(page.get_by_test_id("stDataFrame")).to_be_visible()


@pytest.mark.model
def test_a_live_answer_from_another_model_is_flagged(visit):
    page = visit("ask?mode=Ask+the+model&method=cf&alpha=0.5")
    page.get_by_test_id("stExpander").filter(has_text="Server address").locator("summary").click()
    page.get_by_role("textbox", name="Model").fill("HuggingFaceTB/SmolLM2-135M-Instruct")
    page.keyboard.press("Enter")
    expect(page.get_by_text(re.compile("Model: .*135M.* on "))).to_be_visible()
    press(page, "Draw a word problem")
    page.get_by_role("textbox", name="Question").fill("What is 2 + 3?")
    page.keyboard.press("Control+Enter")
    driving.settle(page)
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page).to_have_url(re.compile("asked="))
    page.reload()
    expect(page.locator(".card").first).to_be_visible(timeout=240_000)
    expect(page.locator(".notice.warning").first).to_contain_text(
        re.compile("guarantee does not apply.*135M")
    )


def test_the_server_is_on_loopback_and_never_loads_torch(visit, server):
    visit("graphs?claim=1")
    listening = [c.laddr.ip for c in server.process.net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    assert not [part.path for part in server.process.memory_maps() if "libtorch" in part.path]


def test_read_only_shows_stored_results_and_starts_nothing(visit, home, tmp_path):
    visit("")
    (tmp_path / "derived").symlink_to(home / "derived")
    with driving.dashboard(tmp_path, "--read-only") as shared:
        expect(visit(shared.url).locator(".promise")).to_be_visible()
        expect(
            visit(f"{shared.url}/?method=logistic").get_by_text("no stored result")
        ).to_be_visible()
        for address in ("data", "label", "train", "deploy", "ask?mode=Ask+the+model"):
            page = visit(f"{shared.url}/{address}")
            expect(page.get_by_text("turned off")).to_be_visible()
            assert page.locator("input[type=file], textarea").count() == 0
            page.close()
        assert shared.process.children() == []
