import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.actions import download
from tests.driving import settle

pytestmark = pytest.mark.browser


def unfold(page):
    if not page.get_by_role("combobox", name="Answer").is_visible():
        page.get_by_text("Choose another answer").click()
        settle(page)  # A list closes if the page moves under it.


def choose(page, box, option):
    unfold(page)
    page.get_by_role("combobox", name=box).click()
    page.keyboard.press("Control+a")
    page.keyboard.type(option)
    page.get_by_role("option", name=option).first.click()
    settle(page)


def view(page):
    """The answer and claim on screen, once they are those of the address."""
    settle(page)
    address = {key: value for key, (value,) in parse_qs(urlsplit(page.url).query).items()}
    unfold(page)
    answer = page.get_by_role("combobox", name="Answer").input_value().split()[0]
    claim = address.get("claim")
    assert address["answer"] == answer
    expect(page.locator(".detail")).to_contain_text(f"Claim {claim}:" if claim else "Click a claim")
    expect(page.locator(".card.selected")).to_have_count(1 if claim else 0)
    expect(page.locator(".head b").first).to_contain_text(f"({address.get('method', 'auto')})")
    return answer, claim


def test_the_address_and_the_view_agree(visit):
    page = visit("graphs?method=cf&answer=wp-0-4")
    assert view(page) == ("wp-0-4", None)
    page.locator(".card").nth(1).click()
    assert view(page) == ("wp-0-4", "2")
    page.go_back()
    assert view(page) == ("wp-0-4", None)
    page.go_forward()
    choose(page, "Method", "(auto)")
    assert view(page) == ("wp-0-4", "2")
    page.get_by_test_id("stMain").get_by_test_id("stNumberInputStepUp").click()
    turned = view(page)
    assert turned[0] != "wp-0-4"
    page.reload()
    assert view(page) == turned
    expect(page.get_by_role("spinbutton", name="Page")).to_have_value("2")
    page.go_back()
    assert view(page)[0] == "wp-0-4"
    choose(page, "Method", "Coherent factuality (cf)")
    choose(page, "Dataset", "rag-example")
    assert not view(page)[0].startswith("wp-")
    assert "method=" not in page.url, "These answers have no samples, which `cf` needs."
    page.go_back()
    assert view(page)[0] == "wp-0-4"


def test_compare_changes_no_verdict_and_gives_each_methods_reasons(visit, tmp_path):
    address = "graphs?answer=wp-0-142&claim=2&alpha=0.15&method="
    alone = []
    for method in ("auto", "cf"):
        page = visit(address + method)
        alone += page.locator(".card .status").all_inner_texts()
        page.close()
    page = visit(f"{address}auto")
    choose(page, "Compare with", "Coherent factuality (cf)")
    expect(page).to_have_url(re.compile("compare=cf"))
    page.set_viewport_size({"width": 1280, "height": 900})
    expect(page.locator(".card .status")).to_have_text(alone)
    for method in ("auto", "cf"):
        expect(page.locator(".detail")).to_contain_text(f"({method}): ")
        expect(
            page.get_by_text(re.compile(rf"risk of claim 2 under .*\({method}\)")).first
        ).to_be_visible()
    assert page.locator(".figures table").first.evaluate(
        "table => table.offsetWidth <= table.parentElement.offsetWidth"
    )
    question = page.locator(".question").inner_text()
    saved = visit(download(page, "Download the graph", tmp_path / "graph.html").as_uri())
    for text in (question, "α: 0.15", "method: auto", "dataset: word-problems", "85 of 100"):
        expect(saved.locator("header")).to_contain_text(text)

    choose(page, "Judged by", "Majority vote")
    expect(page.locator(".head b")).to_have_text([re.compile("by majority vote")] * 2)
    expect(page.locator(".card:not([data-status=kept], [data-status=outvoted])")).to_have_count(0)
