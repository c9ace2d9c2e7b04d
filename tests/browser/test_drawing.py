"""The answer component on a bare page, with no server."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import claimsieve as cs
from claimsieve.conformal.guarantees import ClaimsGuarantee, ShownGuarantee
from claimsieve.dashboard.views.answer import answer_content, cards_of, reader_content
from claimsieve.dashboard.views.pyvis_page import pyvis_page
from claimsieve.dashboard.widgets.components import ASSETS
from claimsieve.filters.verdicts import Verdicts
from claimsieve.text.display import NO_ANSWER, OMISSION
from tests.browser.actions import drag_to

pytestmark = pytest.mark.browser

GEOMETRY = Path(__file__).with_name("geometry.js")


@pytest.fixture
def page(chromium):
    def source(*names):
        return "\n".join((ASSETS / name).read_text(encoding="utf-8") for name in names)

    page, errors = chromium.new_page(), []
    page.on("pageerror", errors.append)
    page.set_content(f"<!doctype html><style>{source('claims.css', 'answer.css')}</style><body>")
    script = source("dom.js", "graph.js", "sources.js", "reader.js", "answer.js")
    page.add_script_tag(content=script.replace("export default function", "function render"))
    yield page
    page.close()
    assert errors == []


def judged(answer, levels=0.05, vetoed=False, whole=False):
    count = len(answer.claims)
    levels, vetoed = np.broadcast_to(levels, count), np.broadcast_to(vetoed, count)
    reasons = np.where(vetoed, "provable error", "answer withheld" if whole else "own risk")
    guarantee = ShownGuarantee() if whole else ClaimsGuarantee()
    return Verdicts(levels, levels, levels, np.arange(count), reasons, guarantee)


def show(page, answer, alpha=0.1, doubtful="omit", **settings):
    verdicts = judged(answer, **settings)
    content = answer_content(answer, {"Claims": verdicts}, "graph", doubtful)
    content["reader"] = reader_content(answer, verdicts, alpha, doubtful)
    content["looks"] = {"labels": "shown", "reader": doubtful}
    page.evaluate(
        "data => render({data, parentElement: document.body, setTriggerValue() {}})",
        content | {"hash": answer.id, "alpha": alpha, "selected": None},
    )


@pytest.fixture(scope="module")
def real():
    """About 100 real graphs, the first of about 60 claims."""
    champ, problems = list(cs.load("champ")), cs.load("word-problems")
    champ.insert(0, champ.pop(np.argmin([abs(len(answer.claims) - 60) for answer in champ])))
    return [a for a in (*champ[::8][:60], *problems[:40]) if any(c.parents for c in a.claims)]


@pytest.mark.parametrize(("width", "step"), [(1000, 5), (330, 11)])
def test_no_edge_of_a_real_graph_passes_behind_a_card(page, real, width, step):
    page.set_viewport_size({"width": width, "height": 900})
    page.add_script_tag(path=GEOMETRY)
    assert len(real) > 85
    for answer in real[::step]:
        show(page, answer)
        drawn = page.evaluate("drawnFaults()")
        assert (answer.id, drawn["faults"]) == (answer.id, [])
        assert sorted(drawn["edges"]) == sorted(
            [parent, child] for child, claim in enumerate(answer.claims) for parent in claim.parents
        )


def test_no_edge_of_a_downloaded_graph_passes_behind_a_card(page, real, tmp_path):
    for answer in real[::40]:
        path = tmp_path / f"{answer.id}.html"
        path.write_text(
            pyvis_page(answer, cards_of(answer, judged(answer), "omit"), 0.1, {}), encoding="utf-8"
        )
        page.goto(path.as_uri())
        page.add_script_tag(path=GEOMETRY)
        assert page.evaluate("pyvisFaults()") == []
        assert page.evaluate("edges.length") > 0


def test_dragging_repaints_at_once_and_moves_no_card(page, real):
    show(page, real[0], 0.01, levels=np.linspace(0.02, 0.49, len(real[0].claims)))
    page.evaluate("""() => addEventListener("input", () => {
      window.keptInThatFrame = document.querySelectorAll(".card[data-status=kept]").length })""")
    places = "cards => cards.map((card) => JSON.stringify(card.getBoundingClientRect()))"
    before = page.locator(".card").evaluate_all(places)
    slider = page.get_by_role("slider").bounding_box()
    page.mouse.move(slider["x"] + 5, slider["y"] + 5)
    page.mouse.down()
    page.mouse.move(slider["x"] + slider["width"], slider["y"] + 5, steps=5)
    assert page.evaluate("keptInThatFrame") == len(real[0].claims) > 55
    assert page.locator(".card").evaluate_all(places) == before


def test_the_reader_follows_alpha_and_switches_between_leaving_out_and_marking(page):
    text = "| Day | Dose |\n|---|---|\n| Monday | 1 tablet |\n| Friday | 9 <b>tablets</b> |"
    answer, reader = cs.Answer.from_text("How many?", text), page.locator(".after")
    show(page, answer, levels=[0.3 if "Friday" in c.text else 0.05 for c in answer.claims])
    expect(reader.locator("th")).to_have_text(["Day", "Dose"])
    expect(reader.locator("td")).to_contain_text(["Monday", "1 tablet", OMISSION])
    drag_to(page, 0.01, release=False)
    expect(reader).to_contain_text(NO_ANSWER)
    drag_to(page, 0.1, release=False)
    page.get_by_role("button", name="Mark").click()
    expect(reader.locator("mark").last).to_contain_text("9 <b>tablets</b>")
    expect(reader.locator("mark", has_text="Monday")).to_have_count(0)


def test_a_slip_is_underlined_and_a_claim_and_its_passage_select_each_other(page):
    claims = [cs.Claim("The tower opened in 1889."), cs.Claim("Ten cost 10 * 16 = 170 euros.")]
    context = "It is <b>iron</b>.\n" * 80 + "The tower was opened in 1889."
    answer, lines = (
        cs.Answer("When, and what do 10 cost at 16 euros?", claims, context=context),
        page.locator(".before .line"),
    )
    show(page, answer, 0.5, levels=[0.05, 1], vetoed=[False, True])
    expect(lines.locator("mark")).to_contain_text("10 * 16 = 170")
    expect(lines.locator(".slip")).to_contain_text("160")
    expect(lines.locator(".status").last).to_contain_text("provable error")
    expect(page.locator(".sources")).to_contain_text("It is <b>iron</b>.")
    lines.first.focus()
    page.keyboard.press("Enter")
    expect(page.locator(".passage.selected")).to_have_text("The tower was opened in 1889.")
    expect(page.locator(".passage.selected")).to_be_in_viewport()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No passage resembles claim 2")).to_be_visible()
    page.locator(".passage").click()
    expect(page.locator(".line.selected")).to_contain_text("The tower opened")

    show(page, replace(answer, id="whole"), levels=0.2, whole=True)
    expect(page.locator(".after")).to_contain_text("not safe enough to show")


def test_the_reader_opens_as_the_filter_was_fitted(page):
    answer = cs.Answer.from_text("What is it?", "It is red. It flies.")
    show(page, answer, doubtful="mark", levels=[0.05, 0.3])
    expect(page.locator(".after mark")).to_have_text("It flies.")
    expect(page.locator(".tally")).to_have_text("1 of 2 claims marked")


def test_a_phone_hides_no_claim_and_gives_the_reason_where_it_was_tapped(page):
    page.set_viewport_size({"width": 390, "height": 800})
    chain = [cs.Claim(f"Step {n}.", [n - 1] if n else []) for n in range(12)]
    show(page, cs.Answer("Q", chain), levels=[0.05] * 11 + [0.3])
    assert page.locator(".viewport").evaluate("box => box.scrollHeight <= box.clientHeight + 1")
    page.locator(".card").last.click(delay=100)
    expect(page.get_by_text("as the scorer doubts it").last).to_be_in_viewport()


def test_a_tangle_lists_what_each_claim_relies_on(page):
    show(page, cs.Answer("Q", [cs.Claim(f"Step {n}.", range(n)) for n in range(100)]))
    expect(page.locator(".before .line").nth(3)).to_contain_text("Relies on 1, 2, 3")
