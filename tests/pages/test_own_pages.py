"""The sidebar, and the pages that change things: Data, Train and Deploy."""

import hashlib
import http.server
import json
import threading
from dataclasses import fields, replace
from functools import partial

import pytest

import claimsieve as cs
from claimsieve.dashboard.jobs.runs import saved_runs
from claimsieve.dashboard.jobs.task import Task
from claimsieve.dashboard.widgets.drafts import Draft
from claimsieve.data.answers import with_features, with_labels
from claimsieve.data.native import to_line
from claimsieve.datasets import downloads
from claimsieve.datasets.catalogue import CATALOGUE, Entry
from claimsieve.datasets.library import import_dataset
from claimsieve.errors import Note, Remedy
from claimsieve.spec import FitSpec
from claimsieve.store.jobs import Progress
from tests.features.tiny import save_tiny_inference_model
from tests.serving.filters import saved
from tests.serving.servers import served
from tests.synthetic import synthetic_answers


def test_every_setting_has_a_control_and_reaches_the_command(visit, mine):
    controls = visit("train", dataset="mine", method="dcf").app.session_state
    assert [each.name for each in fields(FitSpec) if each.name not in controls] == []
    page = visit("deploy", **mine, seed="7", goal="answers", sure="true").press("Fit the filter")
    spec = FitSpec(method="hazard", seed=7, goal="answers", confidence=0.95)
    assert page.app.code[-1].value == spec.command("fit", "mine", "-o", "filter.json")
    assert "Set under More: Train to keep most: answers; Seed: 7." in page.text


def test_methods_have_plain_names_and_an_unknown_dataset_is_named(visit):
    page = visit("label", dataset="absent", method="cf")
    methods = page.methods
    assert methods.value == "cf"
    assert "cf" not in methods.options
    assert any(option.endswith(" (cf)") for option in methods.options)
    assert "No dataset is called 'absent'" in page.text


def test_a_jobs_failure_is_put_in_the_pages_words(visit, mine, monkeypatch):
    def fail(task):
        task.job.report(Progress(error=Note("It broke.", Remedy("leave out", "entailment"))))

    monkeypatch.setattr(Task, "start", fail)
    page = visit("train", **mine)
    assert page.notices("error") == [
        "It broke. To do without it, leave out “entailment” under More."
    ]


def test_a_run_belongs_to_the_data_it_was_trained_on_and_can_be_deleted(visit, mine):
    page = visit("train", **mine).fill(name="first").press("Train")
    assert "run first" in page.methods.options
    import_dataset(cs.Dataset(synthetic_answers(40, seed=1)), "mine", replace=True)
    page = visit("train", **mine, runs="run first")
    assert "run first" not in page.methods.options
    assert "on mine, since replaced or removed" in page.text
    page.press("Delete")
    assert saved_runs() == []


def test_the_name_of_a_deleted_run_can_be_used_again(visit, mine):
    for _ in range(2):
        visit("train", **mine).fill(name="again").press("Train")
        assert [run.name for run in saved_runs()] == ["again"]
        visit("train", **mine, runs="run again").press("Delete")


def test_deploy_says_what_the_filter_keeps_and_shows_an_alarm_until_it_is_acknowledged(
    visit, mine, tmp_path
):
    other = saved(tmp_path, synthetic_answers(200), "risk:signal")
    risky = [with_features(a, [{"signal": 9}] * len(a.claims)) for a in synthetic_answers(100, 3)]
    with served(other) as client:
        for answer in risky:
            client.post("/v1/filter", content=to_line(answer))
    page = visit("deploy", **mine).press("Fit the filter")
    (facts,) = page.notices("success")
    for words in ("of the true claims", "must bring the features", "cannot stream"):
        assert words in facts
    # The served filter is not the page's, as after one more label.
    (alarm,) = page.notices("error")
    assert alarm.startswith("filter.json (") and "Drift alarm" in alarm
    assert page.press("Acknowledge").notices("error") == []


def test_label_never_calls_a_count_enough_for_the_promise_about_answers_shown(visit, mine):
    def said(**query):
        return visit("label", **mine, alpha="0.3", **query).app.get("progress")[0].proto.text

    assert "has enough labels" in said()
    assert "enough" not in said(promise="shown")


def test_references_become_labels_that_can_be_undone(visit):
    texts = ["So 3 + 4 = 7.", "So 3 + 4 = 8.", "I don't know."]
    answers = (replace(cs.Answer.from_text("What is 3 + 4?", t), reference="7") for t in texts)
    import_dataset(cs.Dataset(answers), "referenced")
    page = visit("data", dataset="referenced").press("Label answers")
    assert "Answers labelled: 2 (1 right, 1 wrong)." in page.text
    assert [a.claims[0].label for a in cs.load("referenced")] == [True, False, None]
    assert "Answers restored: 3." in page.press("Undo automatic labels").text
    assert not cs.load("referenced").labelled


def test_a_model_reads_an_imported_dataset(visit, tmp_path):
    answer = cs.Answer.from_text("What is it?", "It is iron. It is red.", context="It is iron.")
    import_dataset(cs.Dataset([with_labels(answer, [True, False], "a test")]), "towers")
    model = save_tiny_inference_model(tmp_path / "model")
    page = visit("data", dataset="towers")
    page.app.session_state["annotate-entailment"] = True
    page.app.session_state["draft"] = Draft(boxes={"entailment-model": model})
    assert "kB, already here" in page.run().text
    assert "model: 1 of 1 answers." in page.press("Run").text
    claims = cs.load("towers")[0].claims
    assert [(c.label, "entailment_trust" in c.features) for c in claims] == [(1, 1), (0, 1)]


@pytest.fixture
def offered(tmp_path, monkeypatch):
    """The file that a loopback server would offer as the dataset "remote", and its content."""
    answers = [replace(answer, group=None) for answer in synthetic_answers(40)]
    content = "".join(map(to_line, answers))
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        row = {
            "url": f"http://127.0.0.1:{server.server_port}/remote.jsonl",
            "sha256": hashlib.sha256(content.encode()).hexdigest(),
        }
        monkeypatch.setattr(downloads, "_registry", lambda: {"remote.jsonl": row})
        monkeypatch.setitem(
            CATALOGUE, "remote", Entry("Sums", "A lab", "MIT", "a", ("remote.jsonl",))
        )
        monkeypatch.delenv("CLAIMSIEVE_DATA_MIRROR", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "remote.jsonl", content
        server.shutdown()


def test_a_download_waits_for_consent_and_says_why_it_failed(visit, offered):
    file, content = offered
    page = visit("train", dataset="remote", method="hazard")
    assert "Source: A lab. Licence: MIT." in page.text
    (missing,) = page.press("Download it").notices("error")
    assert "Could not download remote.jsonl" in missing
    assert "Download http://127.0.0.1" in missing
    file.write_text(json.dumps({"question": "Another file"}))
    assert "does not match its checksum" in page.press("Try again").notices("error")[0]
    assert not downloads.local_path("remote.jsonl").exists()
    file.write_text(content)
    assert page.press("Try again").notices("error") == []
    assert "Train" in [button.label for button in page.app.button]
    assert downloads.local_path("remote.jsonl").read_text() == content
