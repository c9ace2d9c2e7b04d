import json
from contextlib import closing
from dataclasses import replace

import pytest
import typer
from typer.testing import CliRunner

from claimsieve.cli.data import label
from claimsieve.dashboard.jobs.labelling import LabelAll, UndoAll
from claimsieve.data.answers import Answer, Dataset, with_labels
from claimsieve.data.native import to_line
from claimsieve.datasets.label_session import relabelled
from claimsieve.datasets.label_store import save_edit
from claimsieve.datasets.labeller import Tally
from claimsieve.datasets.library import Snapshot, import_dataset, load_dataset
from claimsieve.errors import ClaimSieveError, ClaimSieveWarning
from claimsieve.text.references import is_right
from tests.models.fakes import MockServer, reply


def answer(id, text, reference="#### 7", samples=()):
    return replace(Answer.from_text("What is 3 + 4?", text, samples), id=id, reference=reference)


ANSWERS = [
    answer("right", "We add. So 3 + 4 = 7.", samples=["It is 7.", "A: 8", "I don't know."]),
    answer("wrong", "We add. So 3 + 4 = 8."),
    answer("unreadable", "Sums are fun. People like them."),
    answer("no reference", "We add. It is 7.", None),
    with_labels(answer("by people", "We multiply them. The answer is 7."), [False, True], "people"),
]


def labels(answers):
    return [[claim.label for claim in each.claims] for each in answers]


@pytest.fixture
def run(tmp_path):
    app = typer.Typer()
    app.command()(label)

    def run(answers, *options, output="out.jsonl"):
        (tmp_path / "in.jsonl").write_text("".join(map(to_line, answers)))
        arguments = [str(tmp_path / "in.jsonl"), "-o", str(tmp_path / output), *options]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        return load_dataset(str(tmp_path / output)), result.stderr

    return run


def test_references_label_answers_and_samples_and_spare_peoples_labels(run):
    with pytest.warns(ClaimSieveWarning, match="1 answer and 1 sample.*counts those as wrong"):
        out, said = run(ANSWERS, "--by", "reference")
    assert labels(out) == [[True, True], [None, False], [None, None], [None, None], [False, True]]
    assert [each.is_labelled for each in out] == [True, True, True, False, True]
    assert out[0].labelling.samples == (True, False, None)
    assert (out[1].labelling.about, out[4].labelling.about) == ("final answer", "steps")
    assert "checker-labelled" in out[0].labelling.by and out[4].labelling.by == "people"
    assert "2 (1 right, 1 wrong)" in said and "--overwrite" in said


def test_labels_are_replaced_when_asked(run):
    out, _ = run(ANSWERS[4:], "--overwrite")
    assert labels(out) == [[True, True]]


def test_mistakes_are_refused(run):
    with pytest.raises(ClaimSieveError, match="no answer has a reference"):
        run(ANSWERS[3:4])
    with pytest.raises(ClaimSieveError, match="also the input"):
        run(ANSWERS, output="in.jsonl")


def test_a_judge_labels_steps_and_is_not_asked_twice(run):
    server = MockServer(lambda request: reply("1: true\n2: false"))
    try:
        options = ["--by", "judge", "--model", "wise", "--server", server.url]
        out, _ = run(ANSWERS[1:], *options)
        asked = len(server.requests)
        assert run(ANSWERS[1:], *options)[0] == out and len(server.requests) == asked
    finally:
        server.close()
    assert labels(out) == [[True, False], [True, False], [None, None], [False, True]]
    assert (out[0].labelling.by, out[0].labelling.about) == ("wise (model-labelled)", "steps")


def test_a_judge_labels_each_sentence_from_the_passages(run):
    grounded = replace(answer("rag", "It opens at 9. It is free.", None), context=("Open from 9.",))
    with pytest.raises(ClaimSieveError, match="add `--by judge`"):
        run([grounded])
    with closing(MockServer(lambda request: reply("1: true\n2: false"))) as server:
        out, _ = run(
            [grounded, ANSWERS[3]], "--by", "judge", "--model", "m", "--server", server.url
        )
    assert labels(out) == [[True, False], [None, None]]
    assert "Open from 9." in str(server.requests)


def test_an_imported_dataset_is_labelled_and_restored_but_for_work_under_way():
    begun = answer("begun", "We add. It is 8.")
    import_dataset(Dataset((*ANSWERS, begun, answer("empty", ""))), "mine")
    save_edit("mine", relabelled(begun, 0, True), 0, "label")
    before = load_dataset("mine")

    assert LabelAll(snapshot=Snapshot.of("mine")).result() == Tally(1, 1, 1, 1, 2, 1, 2, 1)
    after = load_dataset("mine")
    assert labels(after[:2]) == [[True, True], [None, False]] and after[3:] == before[3:]
    assert after[2].labelling.draft
    assert after[0].labelling.samples == (True, False, None)

    assert UndoAll(snapshot=Snapshot.of("mine")).result() == 3
    assert load_dataset("mine") == before


def test_verdicts_agree_with_gsm8ks_own(mirror):
    lines = (mirror / "gsm8k" / "example_model_solutions.jsonl").read_text().splitlines()
    pairs = [
        (is_right(each["solution"], record["ground_truth"]), each["is_correct"])
        for record in map(json.loads, lines)
        for each in record.values()
        if isinstance(each, dict)
    ]
    assert all(ours in (theirs, None) for ours, theirs in pairs)
    assert sum(ours is None for ours, _ in pairs) < len(pairs) / 1000
