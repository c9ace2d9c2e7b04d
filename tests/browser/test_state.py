"""Nothing that a user chose or typed is lost, at the pace of a person's hands."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import claimsieve as cs
from claimsieve.dashboard.jobs.analyses import Analyse, FitFilter, Read
from claimsieve.dashboard.views.wording import name_of
from claimsieve.datasets.library import Snapshot, import_dataset, imported_names
from claimsieve.spec import FitSpec
from tests.browser.actions import CLICK_MS, go_to, pick, press, type_in
from tests.driving import settle
from tests.models.fakes import MockServer
from tests.synthetic import synthetic_answers

pytestmark = pytest.mark.browser


@pytest.fixture
def plain():
    """The settings for a quick filter that reads nothing but an answer's text."""
    if "plain" not in imported_names():
        answers = (
            replace(a, group=None, claims=[replace(c, features={}) for c in a.claims])
            for a in synthetic_answers(60)
        )
        import_dataset(cs.Dataset(answers), "plain")
        # Here, as each job would spend seconds on its imports.
        snapshot = Snapshot.of("plain")
        Read(snapshot=snapshot).result()
        for method in ("cf:claim_index", "logistic"):
            Analyse(snapshot=snapshot, spec=FitSpec(method=method)).result()
            FitFilter(snapshot=snapshot, spec=FitSpec(method=method)).result()
    return "dataset=plain&method=cf:claim_index&alpha=0.5"


@pytest.fixture
def silent_server():
    server = MockServer(lambda request: None)
    yield server
    server.close()


def box(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def test_the_graphs_slider_loses_no_arrow_key(visit):
    page = visit("graphs?method=cf")
    page.locator(".controls input[type=range]").focus()
    for pause in (60, 100, 150, 200, 300) * 5:
        page.keyboard.press("ArrowRight")
        page.wait_for_timeout(pause)
    settle(page)
    assert page.locator(".alpha").inner_text() == "α = 0.35"
    expect(page).to_have_url(re.compile(r"alpha=0\.35"))


def test_a_click_filters_the_answer_that_was_just_pasted(visit, plain):
    page = visit(f"deploy?{plain}&step=Try+it")
    press(page, "Fit the filter")
    type_in(page, "Question", "How many coins?")
    for delay in (60, 130, 200):
        pasted = f"There are {delay} coins."
        box(page, "Answer").fill(pasted)
        page.get_by_role("button", name="Filter this answer").click(delay=delay)
        settle(page)
        assert box(page, "Answer").input_value() == pasted
        assert page.locator(".after").inner_text().strip() == pasted


def test_ask_keeps_its_form_and_its_question_wherever_the_user_goes(visit, plain, silent_server):
    def is_as_typed():
        expect(box(page, "Question")).to_have_value("What is 2 + 3?")
        for label, typed in (("Model", "mine"), ("Server address (optional)", silent_server.url)):
            field = page.get_by_label(label, exact=True).and_(page.locator("input"))
            expect(field).to_have_value(typed)

    page = visit(f"ask?{plain}&mode=Ask+the+model")
    type_in(page, "Question", "What is 2 + 3?")
    page.get_by_test_id("stMain").locator("summary", has_text="Model").click()
    type_in(page, "Model", "mine")
    type_in(page, "Server address (optional)", silent_server.url)
    pick(page, "Method", name_of("logistic"))
    is_as_typed()
    page.reload()
    settle(page)
    is_as_typed()

    page.get_by_role("button", name="Ask", exact=True).click(delay=CLICK_MS)
    waiting = page.get_by_text(re.compile(f"Waiting for .* at {silent_server.url}")).filter(
        visible=True
    )
    expect(waiting).to_have_count(1)
    go_to(page, "Use on your data", "Data")
    page.reload()
    page.get_by_text("Running jobs").click()
    expect(waiting).to_have_count(1)
    go_to(page, "Explore", "Ask")
    is_as_typed()
    expect(waiting).to_have_count(1)
    press(page, "Cancel")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()


def test_back_undoes_a_change_of_dataset_in_one_step(visit, plain):
    page = visit("graphs?method=cf:claim_index&answer=wp-0-4&claim=2")
    question = page.locator(".question").inner_text()
    pick(page, "Dataset", "plain")
    expect(page.locator(".question")).not_to_have_text(question)
    other = page.locator(".question").inner_text()
    page.go_back()
    expect(page.locator(".question")).to_have_text(question)
    expect(page.locator(".card.selected")).to_have_count(1)
    settle(page)
    page.go_forward()
    expect(page.locator(".question")).to_have_text(other)


def test_a_new_upload_inherits_no_setting_that_it_cannot_use(visit, tmp_path):
    import_dataset(cs.Dataset(synthetic_answers(20)), "again")
    page = visit("data?dataset=again&method=risk:signal&per_group=true&alpha=0.2")
    (tmp_path / "again.csv").write_text("question,answer\nWhy?,Because.\n")
    page.locator("input[type=file]").set_input_files(tmp_path / "again.csv")
    press(page, "Save dataset")
    press(page, "Replace it")
    assert sorted(page.url.partition("?")[2].split("&")) == ["alpha=0.2", "dataset=again"]


def test_a_model_that_reads_a_dataset_stays_in_sight_after_a_reload(visit, plain, silent_server):
    page = visit(f"data?{plain}")
    page.get_by_text("Let a model read the claims").click()
    page.get_by_text("Judge", exact=True).click()
    settle(page)
    type_in(page, "Server address (optional)", silent_server.url)
    page.get_by_role("button", name="Run", exact=True).click(delay=CLICK_MS)
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.reload()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    expect(page.get_by_text("Reading plain with judge").filter(visible=True)).to_have_count(1)
    expect(page.get_by_text(re.compile(f"Waiting for .* at {silent_server.url}"))).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()


def test_lists_that_load_late_show_the_choices_of_the_address(visit, plain):
    page = visit("data")
    held_back = []
    page.route(re.compile(r"/Selectbox\.[^/]*\.js"), lambda route: held_back.append(route))
    page.goto(f"{page.url}?{plain}")
    # A second run of the page, before the browser can draw any list.
    page.get_by_role("button", name="Remove…").click(delay=CLICK_MS)
    expect(page.get_by_role("button", name="Keep it")).to_be_visible()
    assert held_back
    for route in held_back:
        route.continue_()
    page.unroute_all()
    dataset = page.get_by_role("combobox", name="Dataset")
    expect(dataset).to_be_visible()
    press(page, "Keep it")
    assert dataset.input_value() == "plain"
    assert page.get_by_role("combobox", name="Method").input_value() == name_of("cf:claim_index")
    assert "dataset=plain" in page.url
