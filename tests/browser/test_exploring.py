import re
from http.client import HTTPConnection
from urllib.parse import parse_qsl, urlencode, urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

import claimsieve as cs
from claimsieve.dashboard.views.wording import name_of
from claimsieve.datasets.library import import_dataset
from tests import driving
from tests.browser.actions import download, drag_to, metric, nudge_alpha, pick, press, type_in
from tests.models.fakes import SMALL_MODEL
from tests.synthetic import synthetic_answers

pytestmark = pytest.mark.browser

# With none of its features left, no page spends a minute on training the paper's method.
QUICK = "method=risk:signal&without=graph&without=coherence&without=frequency"


def test_a_deep_link_on_a_fresh_server_shows_coverage(visit, tmp_path):
    page = visit("coverage?alpha=0.2")
    expect(page.locator(".js-plotly-plot")).to_have_count(4)
    table = pd.read_csv(download(page, "Download the table", tmp_path / "table.csv"))
    assert set(table["method"]) == {"auto", "dcf-paper", "cf"}
    assert (table["ecr"] >= 1 - table["alpha"] - 0.02).all()
    auto = table.query("method == 'auto'").set_index("alpha")
    assert auto["apss"].is_monotonic_increasing
    expect(page.locator(".figures").first).to_contain_text(f"{auto.apss[0.2]:.2f}")
    with page.expect_download() as saved:
        page.locator(".modebar-btn").first.click()
    assert saved.value.suggested_filename.endswith(".svg")
    picture = saved.value.path().read_text(encoding="utf-8")
    assert "(dcf-paper)" in picture
    assert "average prediction set size" in picture
    nudge_alpha(page, -15)
    expect(page.locator(".figures").first).to_contain_text(f"{auto.apss[0.05]:.2f}")


def test_overview_follows_alpha_without_retraining(visit, home):
    page = visit("")
    stored, loose = (
        sorted((home / "derived" / "results").glob("*")),
        metric(page, "True claims kept"),
    )
    assert metric(page, "Error-free, filtered") >= 89 > metric(page, "Error-free, unfiltered")
    nudge_alpha(page, -7)
    expect(page.locator(".promise")).to_contain_text("at least 97 of 100")
    driving.settle(page)
    assert metric(page, "True claims kept") < loose
    assert sorted((home / "derived" / "results").glob("*")) == stored


def test_the_graph_recolours_while_dragged_keeps_zoom_and_shares_alpha(visit):
    page = visit("graphs?show=A+false+claim+was+caught")
    kept, total = page.locator(".card[data-status=kept]"), page.locator(".card").count()
    assert kept.count() < total
    page.get_by_title("Zoom in").click()
    zoom = page.locator(".canvas").get_attribute("style")
    drag_to(page, 0.01, release=False)
    assert kept.count() == 0
    expect(page.locator(".after")).to_contain_text("No reliable answer")
    drag_to(page, 0.5)
    expect(page).to_have_url(re.compile("alpha=0.5"))
    driving.settle(page)
    assert kept.count() == total
    assert "scale(1.25)" in zoom
    assert page.locator(".canvas").get_attribute("style") == zoom
    page.get_by_label("Show labels").uncheck()
    assert page.locator(".card .label:visible").count() == 0


def test_a_scene_opens_in_a_new_tab_where_a_click_explains_a_claim(visit):
    query = urlencode({"story": "2 · Its dependants go too"})
    link = visit(f"?{query}").get_by_role("link", name="Open this answer as a graph")
    page = visit(link.evaluate("link => link.href"))
    page.locator(".card:is([data-status=ancestor], [data-status='earlier claim'])").first.click(
        delay=100
    )
    expect(page.locator(".detail")).to_contain_text(re.compile(r"Dropped with claim \d"))
    expect(page.get_by_text(re.compile(r"What moves the risk of claim \d"))).to_be_visible()


def test_the_address_and_the_view_agree_through_back_reload_and_a_new_dataset(visit):
    def shows(**wanted):
        driving.settle(page)
        for key, label in (("dataset", "Dataset"), ("method", "Method")):
            box = page.get_by_test_id("stSidebar").get_by_test_id("stSelectbox")
            expect(box.filter(has_text=label).get_by_role("combobox")).to_have_value(
                re.compile(rf"{wanted[key]}\)?$")
            )
        query = dict(parse_qsl(urlsplit(page.url).query))
        assert query.get("dataset", "word-problems") == wanted["dataset"]
        assert query.get("method", "auto") == wanted["method"]
        command = page.locator("code").inner_text()
        assert command.startswith(f"claimsieve evaluate {wanted['dataset']} --alpha 0.1")
        assert re.search(r"--method (\S+)", command)[1] == wanted["method"]
        assert ("--without" in command) == (wanted["dataset"] == "columns")

    import_dataset(cs.Dataset(synthetic_answers(80)), "columns")
    page = visit(f"coverage?dataset=columns&{QUICK}")
    shows(dataset="columns", method="risk:signal")
    pick(page, "Dataset", "word-problems")
    shows(dataset="word-problems", method="auto")
    pick(page, "Method", name_of("cf"))
    page.reload()
    shows(dataset="word-problems", method="cf")
    page.get_by_text("Explore").click()
    page.get_by_text("Overview", exact=True).click()
    driving.settle(page)
    pick(page, "Method", name_of("auto"))
    while "coverage" not in page.url:
        page.go_back()
        driving.settle(page)
    shows(dataset="word-problems", method="cf")


def test_a_training_run_stays_in_view_through_alpha_and_a_reload(visit):
    import_dataset(cs.Dataset(synthetic_answers(60)), "small")
    page = visit("train?dataset=small&method=dcf-paper&steps=20")
    type_in(page, "Name of the run", "first try")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    nudge_alpha(page, 5)
    expect(page).to_have_url(re.compile("alpha=0.15"))
    page.reload()
    expect(page.get_by_text("the run first try on small").filter(visible=True)).to_have_count(1)
    expect(page.get_by_text("The smooth filter becomes the real")).to_be_visible(timeout=400_000)
    expect(page.locator(".js-plotly-plot")).to_have_count(5)
    press(page, "Use this run on every page")
    expect(page).to_have_url(re.compile(r"method=run\+first\+try"))


@pytest.mark.model
def test_a_live_answer_from_another_model_is_flagged(visit):
    page = visit("ask?mode=Ask+the+model&method=cf&alpha=0.5")
    page.get_by_test_id("stMain").locator("summary").click()
    type_in(page, "Model", SMALL_MODEL)
    expect(page.get_by_text(re.compile("Model: .*135M.* on "))).to_be_visible()
    press(page, "Draw another word problem")
    type_in(page, "Question", "What is 2 + 3?")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.reload()
    expect(page.locator(".card").first).to_be_visible(timeout=240_000)
    expect(page.get_by_text("guarantee does not apply")).to_contain_text(f"by {SMALL_MODEL}")


@pytest.mark.parametrize("address", ["", "coverage?sure=true&alpha=0.05", "explain", "ask"])
def test_nothing_overflows_a_phone_and_no_axis_repeats_a_label(visit, address):
    page = visit(address)
    page.set_viewport_size({"width": 390, "height": 800})
    driving.settle(page)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
    for axis in page.locator(".xaxislayer-above, .yaxislayer-above").all():
        labels = axis.locator("text").all_text_contents()
        assert len(set(labels)) == len(labels)


def test_the_server_is_on_loopback_and_never_loads_torch(visit, server):
    visit("graphs?claim=1")
    listening = [c.laddr.ip for c in server.process.net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    assert not [part.path for part in server.process.memory_maps() if "libtorch" in part.path]


def test_the_first_chart_needs_no_pandas_whose_import_raced_the_preloading(visit, tmp_path):
    with driving.dashboard(tmp_path) as fresh:
        expect(visit(f"{fresh.url}/coverage").locator(".js-plotly-plot")).to_have_count(4)
        assert not [part.path for part in fresh.process.memory_maps() if "/pandas/" in part.path]


def opens_a_session(server, host):
    connection = HTTPConnection(urlsplit(server.url).netloc)
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    names = {"Host": host, "Origin": f"http://{host}", "Sec-WebSocket-Key": "A" * 22 + "=="}
    connection.request("GET", "/_stcore/stream", headers=upgrade | names)
    status = connection.getresponse().status
    connection.close()
    return status == 101


def test_a_shared_dashboard_answers_to_its_name_and_is_read_only(visit, tmp_path):
    with driving.dashboard(tmp_path, "--host-name", "sieve.test") as shared:
        assert opens_a_session(shared, "sieve.test")
        assert not opens_a_session(shared, "other.test")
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
