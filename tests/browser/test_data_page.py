import json

import pytest
from playwright.sync_api import expect

import claimsieve as cs
from claimsieve.datasets.library import imported_names
from tests.browser.actions import press
from tests.data.test_logs import request, result
from tests.driving import settle

pytestmark = pytest.mark.browser


def upload(page, folder, **files):
    paths = [folder / name.replace("_", ".") for name in files]
    for path, content in zip(paths, files.values(), strict=True):
        path.write_text(content)
    page.locator("input[type=file]").set_input_files(paths)
    expect(page.get_by_text("Which column holds what?", exact=True)).to_be_visible()
    settle(page)


def choose(page, label, option):
    page.get_by_test_id("stSelectbox").filter(has_text=label).get_by_role("combobox").click()
    page.keyboard.type(option)
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def test_unknown_headers_are_mapped_and_a_double_click_saves_once(visit, tmp_path):
    page = visit("data")
    upload(
        page, tmp_path, fragen_csv="a;b;c\nFrage|Antwort|Notiz|Fehler\nWas?|Eins. Zwei.|x;y;z|0\n"
    )
    expect(page.get_by_role("alert")).to_contain_text("“Which column holds what?” below")
    choose(page, "Separator", "bar")
    page.get_by_label("Header row").click()
    page.keyboard.type("2\n")
    expect(page.get_by_role("alert")).to_contain_text("fragen.csv, line 3: needs a question")
    choose(page, "Question", "Frage")
    choose(page, "Whole answer", "Antwort")
    choose(page, "yes = wrong", "Fehler")
    expect(page.get_by_text("'Fehler' as wrong. Ignored 'Notiz'.")).to_be_visible()
    expect(page.locator(".st-key-preview td:nth-child(4)")).to_have_text(["Eins.", "Zwei."])
    page.get_by_role("button", name="Save dataset").dblclick(delay=60)
    settle(page)
    expect(page.get_by_text("Saved as fragen")).to_be_visible()
    expect(page.get_by_text("fragen.csv")).to_have_count(0)
    assert cs.load("fragen")[0].text == "Eins. Zwei."
    assert cs.load("fragen")[0].is_error_free


def test_a_batch_is_added_and_replaces_or_is_removed_only_once_confirmed(visit, tmp_path):
    page = visit("data")
    upload(page, tmp_path, batch_csv="question,claim,label\nq,a,yes\nr,b,no\ns,c,\n")
    press(page, "Save dataset")

    page = visit("data?dataset=batch")
    upload(page, tmp_path, batch_jsonl=json.dumps(request("a")), out_jsonl=json.dumps(result("a")))
    press(page, "Save dataset")
    expect(page.get_by_text("The labels of 2 answers go with it")).to_be_visible()
    press(page, "Keep it")
    assert len(cs.load("batch").labelled) == 2
    press(page, "Add to batch")
    expect(page.get_by_text("unlike the dataset's own")).to_be_visible()
    expect(page.get_by_role("button", name="Confirm the addition")).to_be_disabled()
    page.get_by_text("Add them all the same").click()
    expect(page.get_by_text("New answers: 1.")).to_be_visible()
    assert len(cs.load("batch")) == 3
    press(page, "Confirm the addition")
    assert (len(cs.load("batch")), len(cs.load("batch").labelled)) == (4, 2)
    press(page, "Undo the last addition")
    assert len(cs.load("batch")) == 3
    upload(page, tmp_path, batch_jsonl=json.dumps(request("a")), out_jsonl=json.dumps(result("a")))
    press(page, "Save dataset")
    press(page, "Replace it")
    assert [answer.text for answer in cs.load("batch")] == ["a!"]

    press(page, "Remove…")
    expect(page.get_by_text("It has no labels")).to_be_visible()
    assert "batch" in imported_names()
    press(page, "Remove it")
    expect(page.get_by_text("Removed batch.")).to_be_visible()
    assert "batch" not in imported_names()
