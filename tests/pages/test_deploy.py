import re
from dataclasses import replace
from datetime import UTC, datetime

import claimsieve as cs
from claimsieve.data.answers import with_origin
from claimsieve.data.origin import Served, ServedClaim
from claimsieve.datasets.library import extend_dataset, import_dataset
from claimsieve.serving.decisions import Decision, append_lines
from tests.serving.filters import GROUNDED, HOURS, OPENS, PASSAGE, rag_log

RAG = {"method": "trust:context_words", "without": "entailment", "alpha": "0.2"}


def test_a_filter_from_an_example_is_not_green_and_its_snippet_has_a_real_passage(visit):
    page = visit("deploy", dataset="rag-example", **RAG).press("Fit the filter")
    assert page.notices("success") == []
    assert "made-up example" in page.notices("promise")[0]
    assert "Unworn boots" in page.app.code[1].value


def test_sampled_answers_are_reviewed_by_page_found_by_id_and_compared(visit):
    def recorded(number, answer):
        """The old filter doubted the last claim of every other answer, and not the invented one."""
        statuses = ["kept", "kept", "own risk" if number % 2 else "kept"]
        claims = [
            ServedClaim(text=c.text, status=s) for c, s in zip(answer.claims, statuses, strict=True)
        ]
        about = {"request_id": f"req-{number}!", "time": datetime.now(UTC), "filter_id": "first"}
        return with_origin(
            answer, served=Served(**about, claims=claims, shown="Shown.", enforced=True)
        )

    import_dataset(cs.Dataset(recorded(*each) for each in enumerate(rag_log(30))), "served")
    page = visit("deploy", dataset="served", step="Review it", **RAG)
    assert "15 of the latest 30 answers in served had a claim marked" in page.text
    assert page.text.count("Request req-") == 10
    page.app.main.number_input[0].set_value(2)
    assert page.run().text.count("Request req-") == 5
    page.press("Fit the filter").app.main.toggle[1].set_value(True)
    old, new = page.run().tables[0]
    assert (old["Claims kept"], old["Kept whole"]) == ("83%", "50%")
    # α = 0.2 lets the invented claim through in 5 of its 30 calibration answers.
    assert (new["Claims kept"], new["Kept whole"]) == ("72%", "17%")
    assert "of the latest 30 answers in served differ" in page.text
    assert "The new filter gives" in page.text
    found = page.fill(find="req-4!").run().text
    assert (found.count("Request req-"), found.count("Request req-4!")) == (1, 1)
    assert "no answer with that id" in page.fill(find="absent").run().text
    assert "No such file" in page.fill(decision_log="absent.jsonl").run().notices("error")[0]


def test_review_lists_what_ended_early_or_would_be_refused_and_sees_a_change_of_display(
    visit, tmp_path
):
    answers = rag_log(30)
    import_dataset(cs.Dataset(answers), "served")
    marking = cs.fit(answers, method=RAG["method"], without=["entailment"], alpha=0.2)
    result = marking.filter(HOURS, GROUNDED, context=PASSAGE)
    marked = Decision(datetime.now(UTC), "marked", "f", True, HOURS, GROUNDED, (PASSAGE,), result)
    early = replace(marked, request_id="early", answer="", result=cs.FilterResult.withheld("", ""))
    whole = marking.filter(HOURS, OPENS, context=PASSAGE)
    refused = replace(marked, request_id="refused", answer=OPENS, result=whole, would_refuse=True)
    append_lines(tmp_path / "log", [each.line() for each in (marked, early, refused)])
    log = str(tmp_path / "log")
    page = visit("deploy", dataset="served", step="Review it", doubtful="omit", log=log, **RAG)
    assert page.text.count("Request ") == 3
    assert page.text.count("Enforcing would have refused") == 1
    page.press("Fit the filter").app.main.toggle[1].set_value(True)
    assert [row["Answers"] for row in page.run().tables[0]] == ["2", "2"]
    assert re.findall(r"Request (\w+)", page.text) == ["marked"]


def test_the_fitted_filter_stays_while_a_server_records_more_answers(visit, mine):
    page = visit("deploy", **mine).press("Fit the filter")
    extend_dataset("mine", [cs.Answer.from_text("Why?", "It rains.")])
    assert page.run().notices("success")
