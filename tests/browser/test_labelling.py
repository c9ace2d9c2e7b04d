import re

import pytest
from playwright.sync_api import expect

import claimsieve as cs
from claimsieve.data.answers import Turn, with_origin
from claimsieve.data.origin import Served
from claimsieve.datasets.label_session import first_error_at
from claimsieve.datasets.label_store import save_edit
from claimsieve.datasets.library import extend_dataset, import_dataset, labels_at_stake
from claimsieve.filters.trials import labels_needed
from claimsieve.spec import FitSpec
from tests.driving import settle

pytestmark = pytest.mark.browser

TRUE, FALSE, OPEN = "✓ true", "✗ false", "to judge"


def imported(name, count=4, more=(), **fields):
    claims = [cs.Claim(f"{word} part of {name}.") for word in ("First", "Second", "Third")]
    answers = [cs.Answer(f"{name} {n}?", claims, id=str(n), **fields) for n in range(count)]
    import_dataset(cs.Dataset([*answers, *more]), name)
    return f"label?dataset={name}&method=cf"


def progress(page, text):
    expect(page.get_by_text(text)).to_be_visible()


def test_after_a_switch_of_dataset_the_keys_label_what_is_shown(visit):
    imported("pears")
    page = visit(imported("apples"))
    page.get_by_role("combobox", name="Dataset").click()
    page.keyboard.type("pears")
    page.get_by_role("option", name="pears").click()
    expect(page.locator(".question")).to_contain_text("pears")
    page.keyboard.press("a")
    progress(page, "1 of 4 answers labelled")
    assert (labels_at_stake("apples"), labels_at_stake("pears")) == (0, 1)


def test_a_double_click_labels_one_answer_and_undo_survives_a_reload(visit):
    page = visit(imported("clicks"))
    first = page.locator(".question").inner_text()
    page.get_by_role("button", name="All true").click()
    expect(page.locator(".question")).not_to_have_text(first)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.keyboard.type("nnnn")
    settle(page)
    assert labels_at_stake("clicks") == 1
    page.reload()
    expect(page.locator(".claim")).to_have_count(3)
    page.keyboard.press("z")
    expect(page.locator(".question")).to_have_text(first)
    assert labels_at_stake("clicks") == 1
    page.keyboard.press("z")
    progress(page, "was undone")
    assert labels_at_stake("clicks") == 0


def test_fast_keys_half_labels_and_blank_answers(visit):
    page = visit(imported("fast", more=[cs.Answer.from_text("Blank?", " ")]))
    order = [page.locator(".question").inner_text()]
    page.keyboard.type("tnnnnn")
    progress(page, "0 of 4 answers labelled (and 1 half-labelled, 1 blank)")
    settle(page)
    page.keyboard.press("p")
    expect(page.locator(".question")).to_have_text(order[0])
    progress(page, "Still to judge: 2, 3")
    page.keyboard.type("ftkkktut")
    expect(page.locator(".label")).to_have_text([TRUE, "? unknown", TRUE])
    for done in range(1, 5):
        page.keyboard.press("a")
        progress(page, f"{done} of 4 answers labelled")
        settle(page)
    progress(page, "All answers are labelled")
    (lacking,) = labels_needed(cs.load("fast").labelled, FitSpec(method="cf", alpha=0.1))
    progress(page, f"needs answers to at least {lacking.more} more questions")
    page.get_by_text("Estimate what more labels would buy").click()
    expect(page.locator(".xtick")).to_contain_text(["25 more", "50 more", "100 more", "200 more"])
    progress(page, "No guarantee")


def test_false_sentences_are_picked_on_a_dataset_that_is_still_being_recorded(visit):
    passages = ["Owls hunt at night.", "Larks sing at dawn."]
    text = "Larks sing at dawn. Owls hunt mice. Bats sing."
    served = Served(request_id="r", time="2026-01-01T00:00:00Z", shown="What the reader got.")
    old, new, late = (
        with_origin(cs.Answer.from_text(f"{word}?", text, context=passages), served=served)
        for word in ("Old", "New", "Late")
    )
    extend_dataset("birds", [old, new])
    save_edit("birds", first_error_at(old, 0), 0, "first error")
    page = visit("label?dataset=birds")
    expect(page.locator(".label")).to_have_text([FALSE, OPEN, OPEN])
    expect(page.locator(".passage.selected")).to_have_text(passages[0])
    expect(page.get_by_text("What the reader got.")).to_have_count(0)

    page.get_by_label("Answer number").fill(str(3 - int(page.locator(".number").input_value())))
    page.keyboard.press("Enter")
    progress(page, "Other answers with unjudged sentences, as after a first error: 1.")
    expect(page.locator(".passage.selected")).to_have_text(passages[1])
    page.get_by_text("Finish half-labelled answers").click()
    page.get_by_role("button", name="Old?").click()
    expect(page.locator(".question")).to_have_text("Old?")
    page.keyboard.press("a")
    expect(page.locator(".question")).to_have_text("New?")
    page.get_by_role("button", name="Mark false").nth(1).click()
    page.keyboard.type("3fa")
    progress(page, "All answers are labelled")
    labels = [[claim.label for claim in answer.claims] for answer in cs.load("birds")]
    assert labels == [[False, True, True], [True, False, False]]

    extend_dataset("birds", [late])
    expect(page.locator(".question")).to_have_text("Late?")
    progress(page, "2 of 3 answers labelled")


def test_editing_by_keyboard_and_two_tabs(visit):
    address = imported(
        "typed", 1, context="The <b>source</b>.", history=[Turn("system", "Be brief.")]
    )
    page, stale = visit(address), visit(address)
    expect(page.locator(".history")).to_contain_text("Be brief.")
    expect(page.locator(".source")).to_contain_text("The <b>source</b>.")
    page.keyboard.type("tft")
    expect(page.locator(".label")).to_have_text([TRUE, FALSE, TRUE])
    progress(page, "Labelled by: people, on the Label page. The labels are about each step.")
    stale.keyboard.press("a")
    progress(stale, "changed elsewhere")

    page.locator(".parents").nth(1).click()
    page.keyboard.type("1")
    page.keyboard.press("Tab")
    page.keyboard.type("1, 2\n")
    expect(page.locator(".parents").last).to_have_attribute("value", "1, 2")
    assert [claim.parents for claim in cs.load("typed")[0].claims] == [(), (0,), (0, 1)]
    page.locator(".parents").first.click()
    page.keyboard.type("3\n")
    progress(page, "Claim 1 cannot rely on claim 3")
    expect(page.locator(".parents").first).to_have_value("")

    page.keyboard.press("s")
    for key in ["Home", *["ArrowRight"] * 5, "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".claim .text")).to_have_text(
        ["First", "part of typed.", re.compile("Second"), re.compile("Third")]
    )
    page.keyboard.type("zzzz")
    expect(page.locator(".label")).to_have_text([TRUE, FALSE, OPEN])
    assert [claim.parents for claim in cs.load("typed")[0].claims] == [(), (), ()]


def test_keys_pressed_while_the_connection_is_down_are_saved_when_it_is_back(visit):
    page, line = visit(imported("offline")), {"is_up": True, "sockets": []}

    def connect(socket):
        if line["is_up"]:
            line["sockets"] += [socket, socket.connect_to_server()]
        else:
            socket.close()

    page.route_web_socket(re.compile("/_stcore/stream"), connect)
    page.reload()
    expect(page.locator(".label")).to_have_text([OPEN] * 3)
    line["is_up"] = False
    for socket in line["sockets"]:
        socket.close()
    page.keyboard.type("tf")
    progress(page, "Not saved yet")
    line["is_up"] = True
    expect(page.locator(".label")).to_have_text([TRUE, FALSE, "? unknown"])
    page.keyboard.press("t")
    expect(page.locator(".label")).to_have_text([TRUE, FALSE, TRUE])
    expect(page.get_by_text("Not saved yet")).to_be_hidden()


@pytest.mark.parametrize("control", ["slider", "radio"])
def test_the_keys_still_label_after_the_sidebar_is_used(visit, control):
    page = visit(imported(f"after-{control}"))
    sidebar = page.get_by_test_id("stSidebar")
    used = {
        "slider": sidebar.get_by_test_id("stSliderThumbValue"),
        "radio": sidebar.get_by_text("Judge each claim"),
    }
    used[control].click(delay=100, force=True)
    sidebar.get_by_role(control).first.focus()
    settle(page)
    address = page.url
    for key in ("ArrowDown", "f"):
        page.keyboard.press(key, delay=60)
    settle(page)
    assert page.url == address
    assert page.locator(".label").all_inner_texts()[1] == FALSE
