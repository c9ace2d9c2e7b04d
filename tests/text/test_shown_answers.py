"""What a reader is shown of hard answers, through the public interface."""

import json
import re
from pathlib import Path

import pytest

import claimsieve as cs
from claimsieve.cli.main import main
from claimsieve.text.display import NO_ANSWER

CASES_FILE = Path(__file__).with_name("answers.jsonl")
CASES = {answer.id: answer for answer in cs.load(CASES_FILE)}
TICKETS = "Ann buys 10 tickets at $16 each. What does she pay?"
FERRY = ["Dogs travel free.", "Tickets are sold on board. The ferry leaves every hour."]


@pytest.fixture(scope="module")
def sourced():
    return cs.fit(cs.load("rag-example"), without=["entailment"])


@pytest.fixture(scope="module")
def maths():
    return cs.fit(cs.load("word-problems")[:70], without=["consistency", "rescoring"])


@pytest.mark.parametrize("case", ["heading-1", "heading-2"])
def test_a_given_claim_that_holds_a_heading_takes_the_later_items_with_it(sourced, case):
    result = sourced.apply(CASES[case], doubtful="omit", omission="[…]")
    assert result.display == f"{CASES[case].claims[0].text}\n\n[…]"


def test_what_must_never_be_done_is_shown_under_never_at_every_alpha(sourced):
    filters = [sourced.using(alpha=step / 20) for step in range(1, 20)]
    results = [each.apply(CASES["heading-3"], doubtful="omit") for each in filters]
    assert any("alcohol" in r.display and "Warfarin" not in r.display for r in results)
    assert not any("alcohol" in r.display.partition("**Never:**")[0] for r in results)


def test_an_item_is_scored_with_its_heading(sourced):
    def risk(heading):
        text = f"{heading}:\n- Feed the gulls.\n- Take the tablets with water."
        return sourced.filter("", text, context="Take the tablets with water.").risks[2]

    assert risk("Never") > risk("Do") + 1


@pytest.mark.parametrize(
    ("false", "labels"), [([0, 5], [False, True, True]), ([9, 12], [True, False, True])]
)
def test_a_heading_has_a_label_of_its_own(false, labels):
    (answer,) = cs.load(
        [{"question": "", "text": "Vegan:\n- Ham.\n- Nut.", "false_spans": [false]}]
    )
    assert [claim.label for claim in answer.claims] == labels


@pytest.mark.parametrize("case", ["cite-0", "cite-1", "cite-2", "aside-1"])
def test_cited_sentences_and_asides_are_shown_as_written(sourced, case):
    result = sourced.apply(CASES[case])
    assert result.display == CASES[case].text and result.complete and not result.abstained
    assert result.final_answer is None


def test_an_aside_needs_no_passages(sourced):
    text = CASES["aside-1"].text
    assert sourced.filter("Fix my bug", text).display == text


def test_a_heading_falls_with_the_step_that_derives_its_result(maths):
    result = maths.using(alpha=0.9).apply(CASES["result-1"])
    assert result.statuses == ("ancestor", "earlier claim", "provable error")
    assert "170" not in result.display and result.final_answer is None


@pytest.mark.parametrize("ending", [" The answer is $16", " That is the price before tax."])
def test_an_answer_that_was_cut_off_is_not_complete_and_has_no_final_answer(maths, ending):
    text = f"She pays 10 * $16 = $160.{ending}"
    result = maths.using(alpha=0.9).filter(TICKETS, text, truncated=True)
    assert 0 in result.kept and not result.complete and result.final_answer is None
    assert maths.apply(CASES["cut-1"]).statuses[1] == "unfinished"


def test_prose_has_no_final_answer_and_a_citation_is_none(maths):
    lenient = maths.using(alpha=0.99)
    twins = lenient.filter("how do twins happen", "An egg splits. So it is over in 8 days.")
    assert twins.complete and twins.final_answer is None
    assert lenient.filter(TICKETS, "She pays 10 * $16 = $160 [3].").final_answer == "160"


def test_abstained_says_whether_the_reader_is_told_that_there_is_no_answer(maths):
    text = "Hello! She pays 10 * $16 = $170."
    result = maths.filter(TICKETS, text)
    assert (result.kept, result.display, result.abstained) == ((0,), NO_ANSWER, True)
    assert maths.filter(TICKETS, text, no_answer="Ask Ann.").display == "Ask Ann."
    marked = maths.filter(TICKETS, text, doubtful="mark")
    assert marked.display == "Hello! [unverified: She pays 10 * $16 = $170.]"
    assert not marked.abstained and marked.abstention == result.abstention is not None


def test_a_result_names_the_passage_behind_each_claim(sourced):
    text = "Hello! The ferry leaves every hour. Zebras juggle plutonium."
    result = sourced.filter("When?", text, context=FERRY)
    assert (
        result.display
        == "Hello! The ferry leaves every hour. [unverified: Zebras juggle plutonium.]"
    )
    index, start, end = result.passages[1]
    assert FERRY[index][start:end] == "The ferry leaves every hour."
    assert result.passages[0] is result.passages[2] is None


def test_the_command_marks_and_rewords(maths, tmp_path, monkeypatch, capsys):
    maths.save(tmp_path / "filter.json")
    answer = {"question": TICKETS, "text": "She pays 10 * $16 = $170."}
    (tmp_path / "new.jsonl").write_text(json.dumps(answer))

    def shown(*flags):
        files = [str(tmp_path / name) for name in ("filter.json", "new.jsonl")]
        monkeypatch.setattr("sys.argv", ["claimsieve", "filter", *files, *flags])
        with pytest.raises(SystemExit):
            main()
        return json.loads(capsys.readouterr().out)["display"]

    assert shown("--doubtful", "mark") == f"[unverified: {answer['text']}]"
    assert shown("--no-answer", "Ask Ann.") == "Ask Ann."


@pytest.mark.parametrize("style", [{"doubtful": "hide"}, {"omission": None}, {"unverified": 3}])
def test_a_wrong_style_is_named(maths, style):
    with pytest.raises(cs.ClaimSieveError, match=next(iter(style))):
        maths.filter(TICKETS, "It is $160.", **style)


def test_the_manuals_page_prints_what_it_shows(capsys):
    page = (Path(__file__).parents[2] / "docs" / "display.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    exec(code, {})
    printed = capsys.readouterr().out
    shown = re.findall(r"```text\n(.*?)```", page, re.DOTALL) + re.findall(r"  # (.*)", code)
    assert len(shown) == 5 and all(text in printed for text in shown)


def test_a_heading_that_is_wrong_by_itself_is_not_shown_for_a_later_item(maths):
    text = "Thanks.\n\n## She pays 10 * 16 = 178\n- Tickets.\n- Seats."
    result = maths.using(alpha=0.99).filter(TICKETS, text)
    assert result.statuses == ("kept", "provable error", "ancestor", "ancestor")
    assert "178" not in result.display
