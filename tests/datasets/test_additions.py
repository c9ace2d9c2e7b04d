import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import claimsieve as cs
from claimsieve.data.answers import with_labelling, with_labels
from claimsieve.data.writing import claims_as_csv
from claimsieve.datasets.additions import add_answers, plan_addition, undo_addition
from claimsieve.datasets.label_session import first_error_at, merged_with_next
from claimsieve.datasets.label_store import save_edit
from claimsieve.datasets.library import (
    addition_path,
    current_answers,
    extend_dataset,
    import_dataset,
    remove_dataset,
)

TEXT = "It opens at 7. It is free."


def answer(number, labels=None, **fields):
    made = cs.Answer.from_text(f"Question {number}?", TEXT, context="It opens at 7.")
    made = replace(made, **{"id": str(number)} | fields)
    return with_labels(made, labels, "a team") if labels else made


def state():
    return {a.id: ([claim.label for claim in a.claims], a.reference) for a in cs.load("mine")}


@pytest.fixture(autouse=True)
def mine(state_folder):
    import_dataset(cs.Dataset([answer(0), answer(1, reference="7"), answer(2)]), "mine")
    save_edit("mine", first_error_at(answer(1), None), 0, "all true")


FILE = [
    answer(0, [True, False], reference="8", id="renamed"),
    answer(1, [False, True], reference="9"),
    answer(2),
    answer(3, id="0"),
]


@pytest.mark.parametrize(
    ("overwrite", "second"), [(False, ([True, True], "7")), (True, ([False, True], "9"))]
)
def test_a_file_brings_labels_and_references_as_planned_and_can_be_undone(overwrite, second):
    before = cs.load("mine")
    plan = plan_addition(before, FILE)
    assert (plan.known, [each.id for each in plan.new], plan.unlike) == (3, ["0-2"], [])
    assert ([*plan.labelled], [*plan.differing], plan.references) == (["0"], ["1"], {"0": "8"})
    assert add_answers("mine", FILE, overwrite) == plan.agreed(overwrite, mix=False)
    blank = ([None, None], None)
    assert state() == {"0": ([True, False], "8"), "1": second, "2": blank, "0-2": blank}
    assert cs.load("mine")[0].labelling.by == "a team"
    assert not add_answers("mine", FILE, overwrite).new
    assert undo_addition("mine") == 0
    assert cs.load("mine") == before
    with pytest.raises(cs.ClaimSieveError, match="no addition"):
        undo_addition("mine")


def test_undoing_costs_no_label_or_answer_that_came_later():
    add_answers("mine", [answer(0, [True, False]), answer(3), answer(4)])
    save_edit("mine", first_error_at(answer(3), None), 0, "all true")
    extend_dataset("mine", [answer(5)])
    assert undo_addition("mine") == 1
    assert list(state()) == ["0", "1", "2", "3", "5"]
    assert [each.id for each in cs.load("mine").labelled] == ["1", "3"]


def test_a_sheet_without_the_sources_labels_its_answers_and_new_ones_join_only_if_asked():
    sheet = [answer(0, [True, False], context=()), answer(3, context=())]
    assert plan_addition(cs.load("mine"), sheet).kinds == {"have no sources": 1}
    assert not add_answers("mine", sheet).new
    assert [each.id for each in add_answers("mine", sheet, mix=True).new] == ["3"]
    assert (state()["0"][0], cs.load("mine")[0].context) == ([True, False], ("It opens at 7.",))
    assert len(plan_addition(cs.load("mine"), [answer(2, context="Another source.")]).new) == 1


def test_labels_that_were_made_on_another_cut_come_with_it():
    add_answers("mine", [first_error_at(merged_with_next(answer(0), 0), 0)])
    assert [(claim.text, claim.label) for claim in cs.load("mine")[0].claims] == [(TEXT, False)]


def test_removal_takes_the_note_of_the_addition(state_folder):
    add_answers("mine", FILE)
    remove_dataset("mine")
    assert not list(state_folder.rglob("*.addition"))


def test_labels_go_to_a_spreadsheet_and_come_back(tmp_path):
    claims = [cs.Claim("=1+1", (), True), cs.Claim('- Größe,\n"groß"', (0,), False)]
    odd = with_labelling(cs.Answer("@you?", claims, id="odd"), by="a judge (model-labelled)")
    extend_dataset("mine", [odd])
    table = claims_as_csv(cs.load("mine"))
    assert b'"=' not in table
    assert b'"@' not in table
    (tmp_path / "labels.csv").write_bytes(table)
    assert cs.load(tmp_path / "labels.csv")[-1] == odd
    (tmp_path / "labels.csv").write_bytes(table.replace(b'free.","",', b'free.","no",', 1))
    plan = plan_addition(cs.load("mine"), cs.load(tmp_path / "labels.csv"))
    assert (plan.known, plan.new, [*plan.labelled], plan.differing) == (4, [], ["0"], {})


def test_an_addition_that_format_1_recorded_can_be_undone():
    shutil.copy(Path(__file__).parents[1] / "samples" / "addition-v1.json", addition_path("mine"))
    undo_addition("mine")
    assert state() == {"0": ([None, None], None), "1": ([True, True], None)}


def test_labels_that_stop_at_the_first_error_are_still_to_be_finished():
    add_answers("mine", [answer(0, [False, None])])
    assert cs.load("mine")[0].labelling.draft


def test_one_answer_without_sources_does_not_make_many_more_usual():
    stored = [answer(0, context=()), *(answer(n) for n in range(1, 12))]
    bare = [answer(n, context=()) for n in range(20, 24)]
    assert plan_addition(stored, bare).kinds == {"have no sources": 4}
    assert not plan_addition(stored, [bare[0], *(answer(n) for n in range(30, 40))]).unlike


def test_a_labellers_merge_is_overwritten_only_if_agreed():
    save_edit("mine", merged_with_next(answer(0), 0), 0, "merge")
    assert list(plan_addition(cs.load("mine"), [answer(0, [True, False])]).differing) == ["0"]


def test_undo_counts_a_stored_answer_that_keeps_the_files_labels():
    add_answers("mine", [answer(0, [True, False])])
    labelled, revision = current_answers("mine")[0]
    save_edit("mine", with_labels(labelled, [False, False], "a team"), revision, "label")
    assert undo_addition("mine") == 1
