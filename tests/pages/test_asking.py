import html
import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace

import pytest

import claimsieve as cs
from claimsieve.data.answers import with_labelling, with_origin
from claimsieve.data.origin import Generation, ModelId
from claimsieve.datasets.library import import_dataset
from claimsieve.features.judge import Judge
from claimsieve.features.model_runs import stamped
from claimsieve.models.address import KEY_VARIABLES
from claimsieve.models.choice import ModelFacts
from claimsieve.text.display import OMISSION
from tests.models.fakes import MockServer, refusal, reply, stream
from tests.models.fakes import choice as piece
from tests.synthetic import synthetic_answers

RIGHT, WRONG = "We have 2 + 3 = 5 coins.", "We have 2 + 3 = 5 coins.\nSo we count 5 + 4 = 11 coins."


def imported(change=lambda answer: answer):
    """Answers with no supplied columns, which a typed one would lack."""
    bare = (
        replace(a, group=None, claims=[replace(c, features={}) for c in a.claims])
        for a in synthetic_answers(60)
    )
    import_dataset(cs.Dataset(map(change, bare)), "bare")
    return {"dataset": "bare", "method": "cf:claim_index", "alpha": "0.5"}


def display_of(page):
    """The text that the reader's view shows, with doubtful claims left out."""
    data = json.loads(page.app.get("bidi_component")[0].proto.json)
    reader = data["reader"]
    (reading,) = (r for r in reader["readings"] if r["since"] <= data["alpha"] < r["until"])
    markup = "\n".join(reader["lines"][place] for place in reading["omit"]["lines"])
    return html.unescape(re.sub("<[^>]*>", "", markup)).strip()


@pytest.fixture(autouse=True)
def no_hub_and_no_key(monkeypatch):
    facts = lambda *_: ModelFacts("cpu", "float32", 3_400_000_000)  # noqa: E731
    monkeypatch.setattr("claimsieve.dashboard.jobs.ask.model_facts", facts)
    for variable in KEY_VARIABLES:
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def server():
    def respond(request):
        if mock.is_down:
            return refusal(401)
        if request.get("stream"):
            return stream(piece(WRONG, part="delta"))
        return reply(*[WRONG] * request.get("n", 1))

    mock = MockServer(respond)
    mock.is_down = False
    yield mock
    mock.close()


def test_ask_works_after_a_failure_and_shows_the_workers_warnings(visit, server):
    page = visit("ask", **imported(), mode="Ask the model")
    page.fill(question="How many coins?", model="mock", server=server.url)
    server.is_down = True
    assert page.press("Ask").notices("error")
    server.is_down = False
    assert page.press("Ask").notices("error") == []
    assert display_of(page).startswith(RIGHT)
    assert OMISSION in display_of(page)
    assert "gave no log-probabilities" in page.text
    assert "stored answer" not in page.text
    asked = len(server.requests)
    assert "This is the stored answer" in page.press("Ask").text
    assert len(server.requests) == asked
    assert "stored answer" not in page.press("Ask again").text
    assert len(server.requests) > asked


def test_a_pasted_answer_is_told_whether_the_guarantee_applies(visit):
    writer = Generation(model=ModelId(name="ours"))
    query = imported(lambda answer: with_origin(answer, generation=writer))
    page = visit("ask", **query, mode="Paste an answer")
    page.fill(question=synthetic_answers(61, seed=9)[60].question, answer=RIGHT)
    page.app.selectbox(key="writer").select("ours")
    assert "the guarantee applies only if it was written" in page.press("Filter this answer").text
    assert page.notices("success") == []
    page.fill(question=cs.load("bare")[0].question)
    (warning,) = page.press("Filter this answer").notices("warning")
    assert "does not apply to this answer (seen question)" in warning
    later = visit("ask", **query, form=page.app.session_state["draft"].key)
    assert later.notices("warning") == [warning]


def test_samples_by_another_model_are_a_difference(visit, server):
    def with_samples(answer):
        written = with_origin(answer, generation=Generation(model=ModelId(name="ours")))
        return replace(written, samples=tuple(f"{answer.id} has {n} coins." for n in range(4)))

    page = visit("ask", **imported(with_samples) | {"method": "hazard"}, mode="Paste an answer")
    page.fill(question=synthetic_answers(61, seed=9)[60].question, answer=RIGHT)
    page.fill(model="other", server=server.url).press("Filter this answer")
    assert "Its samples are by other" in page.notices("warning")[-1]
    assert page.notices("success") == []


def test_deploy_filters_a_pasted_answer_as_its_snippet_does(visit, tmp_path, monkeypatch):
    files = {}
    monkeypatch.setattr(
        "streamlit.download_button", lambda _, data, name, *a, **k: files.update({name: data})
    )
    query = imported()
    page = visit("deploy", **query).press("Fit the filter")
    serving, request, _, python, _ = (each.value for each in page.app.code)
    assert serving == "claimsieve serve filter.json"
    (tmp_path / "filter.json").write_text(files["filter.json"]())
    printed = subprocess.check_output([sys.executable, "-c", python], cwd=tmp_path, text=True)
    example = json.loads(shlex.split(request)[-1])
    page = visit("deploy", **query, step="Try it")
    assert "Give a question and the answer first" in page.press("Filter this answer").text
    page.fill(question=example["question"], answer=example["text"]).press("Filter this answer")
    assert display_of(page) == printed.strip()
    assert "144" in printed
    page.app.slider(key="alpha").set_value(0.45)
    assert display_of(page.run())


def test_a_filter_without_the_large_model_is_offered(visit):
    def judged(answer):
        rows = [dict.fromkeys(Judge.descriptions, float(c.label)) for c in answer.claims]
        return stamped(answer, Judge(), ModelId(name="large", precision="float32"), rows)

    page = visit("ask", **imported(judged) | {"method": "logistic"}, mode="Paste an answer")
    assert "large on the CPU, float32; 3.4 GB, downloaded on first use" in page.text
    page.press("Use a filter that needs no judge model")
    assert page.app.multiselect(key="without").value == ["judge"]
    assert "3.4 GB" not in page.text
    assert display_of(page.fill(question="Q?", answer=RIGHT).press("Filter this answer"))


def test_a_filter_whose_judge_ran_on_a_server_asks_for_its_address(visit):
    def judged(answer):
        rows = [dict.fromkeys(Judge.descriptions, float(c.label)) for c in answer.claims]
        return stamped(answer, Judge(), ModelId(name="large", precision="server"), rows)

    page = visit("ask", **imported(judged) | {"method": "logistic"}, mode="Paste an answer")
    assert page.app.text_input(key="ask-server").label.startswith("Server address")


def test_supplied_columns_are_named_as_what_a_typed_answer_lacks(visit, mine):
    page = visit("ask", **mine, mode="Paste an answer")
    assert re.search("a typed answer lacks: .*signal", page.text)
    assert page.press("Use a filter without them").app.text_area(key="pasted")


def test_a_filter_that_reads_passages_asks_for_them(visit):
    def with_context(answer):
        return replace(answer, context=(" ".join(c.text for c in answer.claims if c.label) or "-",))

    query = imported(with_context) | {"method": "hazard", "without": "entailment"}
    page = visit("ask", **query, mode="Paste an answer")
    page.fill(question="How many coins?", answer=RIGHT)
    assert "Give the passages first" in page.press("Filter this answer").text
    assert RIGHT in display_of(page.fill(passages=RIGHT).press("Filter this answer"))


def test_ask_says_which_candidate_was_chosen_and_shows_the_others(visit):
    def with_samples(answer):
        # The same samples under like questions would make them all one question.
        samples = tuple(text.replace("coins", f"{answer.id} coins") for text in (RIGHT, WRONG))
        return with_labelling(replace(answer, samples=samples), samples=(True, False))

    query = imported(with_samples) | {"method": "hazard", "choose": "true"}
    page = visit("ask", **query, mode="Paste an answer")
    page.fill(question="How many coins?", answer=WRONG, samples=f"{WRONG}\n---\n{RIGHT}")
    page.press("Filter this answer")
    assert "Sample 2 was chosen: as a whole it has the lowest risk" in page.text
    assert [line["Candidate"] for line in page.tables[0]] == [
        "The answer",
        "Sample 1",
        "Sample 2 (chosen)",
    ]
    assert display_of(page) == RIGHT
    page.fill(samples=f"{WRONG} Yes.\n---\n{WRONG} So.").press("Filter this answer")
    assert "is ruled out like all the others" in page.text
    assert len(visit("ask", **query).tables[0]) == 3


def test_the_monitor_does_not_wait_for_results(visit, mine, monkeypatch):
    monkeypatch.setenv("CLAIMSIEVE_READ_ONLY", "1")
    page = visit("deploy", **mine, step="Watch it")
    assert "no stored result" in page.text
    assert "Figures appear here once" in page.text


def test_an_address_keeps_its_answer_when_another_is_sent(visit):
    light = {"mode": "Paste an answer", "without": ["consistency", "rescoring"]}
    page = visit("ask", **light).fill(question="Why?", answer="First it is.")
    first = page.press("Filter this answer").app.session_state["form"]
    page.fill(answer="Second it is.").run().press("Filter this answer")
    assert visit("ask", form=first, **light).app.session_state["draft"].sent["pasted"].pasted == (
        "First it is."
    )


def test_the_sidebar_does_not_guess_the_display_of_a_dataset_that_is_not_yet_read(visit, mine):
    boxes = {box.label: box.value for box in visit("label", **mine).app.sidebar.selectbox}
    assert boxes["Doubtful claims are"] == "Shown as suits the data"
