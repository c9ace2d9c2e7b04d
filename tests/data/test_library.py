import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import claimsieve as cs
from claimsieve.cli.data import remove
from claimsieve.data.answers import with_features, with_origin
from claimsieve.data.native import from_record, to_line
from claimsieve.data.origin import Stamp
from claimsieve.data.variants import recut
from claimsieve.datasets import label_session as edits
from claimsieve.datasets import library
from claimsieve.datasets.label_session import split_at
from claimsieve.datasets.label_store import LabelStore, save_edit
from claimsieve.datasets.library import import_dataset
from claimsieve.store.files import owned
from claimsieve.text.splitting import SPLITTER_VERSION

SAMPLES = Path(__file__).parents[1] / "samples"
STAMP = Stamp(annotator="judge", version=1, model=None, read="x")


def three_answers(word="One"):
    text = f"{word} is here. Two is here."
    return cs.Dataset(
        replace(cs.Answer.from_text(f"{word} {n}?", text, ["sample"], "passage"), id=str(n))
        for n in range(3)
    )


def change(number, how, name="mine"):
    store, answer = LabelStore(name), cs.load(name)[number]
    seen = store.latest().get(answer.id)
    return edits.save_edit(name, how(answer), seen.revision if seen else 0, "edit")


def all_true(answer):
    return edits.first_error_at(answer, None)


def annotated(answers):
    return [
        with_origin(with_features(a, [{"p": n} for n in range(len(a.claims))]), stamps=(STAMP,))
        for a in answers
    ]


@pytest.fixture(autouse=True)
def mine(state_folder):
    library.import_dataset(three_answers(), "mine")
    change(0, all_true)


@pytest.mark.parametrize(("arguments", "typed"), [(["--yes"], ""), ([], "y\n")])
def test_remove_counts_the_labels_asks_first_and_frees_the_name(arguments, typed):
    app = typer.Typer()
    app.command()(remove)
    refused = CliRunner().invoke(app, ["mine"], input="n\n")
    assert refused.exit_code == 1
    assert "mine and its 1 labelled answer?" in refused.stderr
    assert len(cs.load("mine").labelled) == 1
    assert CliRunner().invoke(app, ["mine", *arguments], input=typed).exit_code == 0
    assert library.imported_names() == []
    library.import_dataset(three_answers(), "mine")
    assert library.labels_at_stake("mine") == 0


@pytest.mark.parametrize("name", ["champ", "other", "../labels/mine", "../datasets/mine", ""])
def test_only_an_imported_dataset_can_be_removed(name):
    with pytest.raises(cs.ClaimSieveError, match="Imported datasets: mine"):
        library.remove_dataset(name)
    assert library.labels_at_stake("mine") == 1


def test_a_damaged_dataset_can_be_removed():
    library.imported_path("mine").write_text("{broken")
    assert library.labels_at_stake("mine") == 1
    library.remove_dataset("mine")
    assert not LabelStore("mine").path.exists()


def test_a_replacement_never_meets_the_old_labels():
    before = library.Snapshot.of("mine")
    library.import_dataset(three_answers("Other"), "mine", replace=True)
    assert cs.load("mine").answers == three_answers("Other").answers
    assert library.Snapshot.of("mine") != before
    with pytest.raises(cs.ClaimSieveError, match="taken"):
        library.import_dataset(three_answers(), "champ", replace=True)


def test_an_import_wins_over_a_name_that_the_catalogue_gained_later(monkeypatch):
    monkeypatch.setitem(library.CATALOGUE, "mine", library.CATALOGUE["champ"])
    assert len(cs.load("mine").labelled) == 1
    assert library.dataset_names().count("mine") == 1
    before = library.Snapshot.of("mine")
    change(1, all_true)
    assert library.Snapshot.of("mine") != before
    library.remove_dataset("mine")
    assert library.catalogue_entry("mine")


def test_features_and_labels_both_survive_in_any_order():
    change(2, lambda answer: edits.split_at(answer, 0, 3))
    running = annotated(cs.load("mine"))
    change(1, lambda answer: edits.first_error_at(answer, 1))
    library.update_dataset(library.DatasetVersion.of("mine"), running)
    change(2, all_true)
    for answer, labels in zip(cs.load("mine"), ([1, 1], [1, 0], [1, 1, 1]), strict=True):
        assert [(c.label, c.features["p"]) for c in answer.claims] == [
            (label, n) for n, label in enumerate(labels)
        ]
        assert (answer.origin.stamps, answer.samples, answer.context) == (
            (STAMP,),
            ("sample",),
            ("passage",),
        )
    assert not {"samples", "context"} & set(json.loads(LabelStore("mine").latest()["0"].answer))
    LabelStore("mine").undo("0", LabelStore("mine").latest()["0"].revision)
    assert not cs.load("mine")[0].is_labelled


def test_features_of_claims_that_were_split_meanwhile_are_not_used():
    running = annotated(cs.load("mine"))
    change(1, lambda answer: edits.split_at(answer, 0, 3))
    library.update_dataset(library.DatasetVersion.of("mine"), running)
    assert [claim.features for claim in cs.load("mine")[1].claims] == [{}, {}, {}]


@pytest.mark.parametrize("character", [2, 3])
@pytest.mark.parametrize("has_text", [True, False])
def test_a_split_that_is_merged_back_is_no_edit(character, has_text):
    answers = [a if has_text else replace(a, text=None) for a in annotated(three_answers())]
    library.import_dataset(cs.Dataset(answers), "mine", replace=True)
    change(1, lambda answer: edits.split_at(answer, 0, character))
    assert cs.load("mine")[1].labelling.restructured
    change(1, lambda answer: edits.merged_with_next(answer, 0))
    assert cs.load("mine")[1] == answers[1]


def test_a_dataset_and_its_labels_from_the_second_release_open_whole():
    shutil.copytree(
        Path(__file__).parents[1] / "samples" / "user-v2", owned(""), dirs_exist_ok=True
    )
    split, draft, checked = cs.load("sample")
    assert [(c.text, c.label) for c in split.claims] == [
        ("We have x = 3,", True),
        ("so 2x = 7.", False),
    ]
    assert (split.context, split.labelling.restructured) == (("x is 3.",), True)
    assert ([c.label for c in draft.claims], draft.labelling.draft) == ([True, None], True)
    assert [claim.label for claim in checked.claims] == [None, False]
    assert (checked.labelling.about, checked.labelling.samples) == ("final answer", (True,))
    assert (checked.writer, checked.history) == ("m", (("system", "Be brief."),))
    assert checked.origin.truncated


def test_span_labels_follow_a_claim_that_is_split():
    record = {"question": "q", "text": "It is red, and it is big.", "false_spans": [[6, 9]]}
    import_dataset(cs.load([record]), "spans")
    save_edit("spans", split_at(cs.load("spans")[0], 0, 10), 0, "split")
    assert [claim.label for claim in cs.load("spans")[0].claims] == [False, True]


@pytest.mark.parametrize(
    ("name", "false", "unknown"),
    [
        ("one-false", ["A dog."], []),
        ("first-error", ["It closes at 9."], ["A towel.", "A dog.", "A ball."]),
        ("split", ["at 9."], []),
        ("spans", ["A dog."], []),
    ],
)
def test_labels_from_the_third_release_land_on_their_text_under_todays_cut(name, false, unknown):
    shutil.copytree(SAMPLES / "user-v3", owned(""), dirs_exist_ok=True)
    (stored,) = (answer for answer in cs.load("sample") if answer.id == name)
    assert stored.origin.splitter == 3
    assert stored.claims[0].text == "## Opening hours\n\nThe pool opens at 7."
    for answer in (stored, recut(stored), from_record(json.loads(to_line(stored)))):
        for label, texts in ((False, false), (None, unknown)):
            found = [claim.text for claim in answer.claims if claim.label is label]
            # A lead-in was a part of the item after it, and takes that item's label.
            assert all(any(text in each for each in found) for text in texts)
            assert all(
                each.endswith(("You may bring:", *texts)) or false[0] in each for each in found
            )


def test_a_false_lead_in_keeps_its_stored_labels_and_is_false_alone_once_cut_anew():
    shutil.copytree(SAMPLES / "user-v3", owned(""), dirs_exist_ok=True)
    stored = cs.load("sample")[4]
    assert [claim.label for claim in stored.claims] == [True, True, False, False, False]
    assert from_record(json.loads(to_line(stored))) == stored
    if SPLITTER_VERSION > 3:
        assert [c.text for c in recut(stored).claims if not c.label] == ["You may bring:"]


def test_a_stored_answer_that_has_no_claims_keeps_the_cut_that_its_labels_were_made_on():
    shutil.copytree(SAMPLES / "user-v3", owned(""), dirs_exist_ok=True)
    before = cs.load("sample")[0]
    raw = {"id": before.id, "question": before.question, "text": before.text}
    library.imported_path("sample").write_text(json.dumps(raw | {"context": before.context}))
    assert cs.load("sample")[0].claims == before.claims


def test_the_native_format_of_version_2_opens_whole_and_is_written_back_alike():
    example, recorded = cs.load(SAMPLES / "answers-v2.jsonl")
    served = recorded.origin.served
    assert (example.origin.example, recorded.origin.example) == (True, False)
    assert (served.request_id, served.filter_id, served.time.year) == ("req-1", "f00d", 2026)
    assert [claim.status for claim in served.claims] == ["kept", "own risk"]
    assert to_line(example) + to_line(recorded) == (SAMPLES / "answers-v2.jsonl").read_text()


def test_an_example_stays_one_through_export_and_import():
    import_dataset(cs.load("rag-example"), "copy")
    assert {answer.origin.example for answer in cs.load("copy")} == {True}


def test_appending_copies_nothing_and_numbers_an_id_that_recurs():
    before = library.imported_path("mine").stat().st_ino
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(library.extend_dataset, ["mine"] * 8, [three_answers("New")] * 8))
    assert library.imported_path("mine").stat().st_ino == before
    assert [a.id for a in cs.load("mine")][:5] == ["0", "1", "2", "0-2", "1-2"]
    assert (len(cs.load("mine")), len(cs.load("mine").labelled)) == (27, 1)


@pytest.mark.parametrize(("missing", "whole"), [(1, 3), (20, 2)])
def test_half_a_line_is_neither_read_nor_joined_to_the_next(missing, whole):
    path = library.imported_path("mine")
    path.write_bytes(path.read_bytes()[:-missing])
    assert len(cs.load("mine")) == whole
    library.extend_dataset("mine", three_answers("New"))
    assert len(cs.load("mine")) == whole + 3
