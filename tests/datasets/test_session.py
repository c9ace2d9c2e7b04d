import itertools
import json
from dataclasses import replace

import pytest

import claimsieve as cs
from claimsieve.data.answers import with_labelling, with_labels
from claimsieve.data.labels import whole_answer_labels
from claimsieve.data.native import from_record, to_line
from claimsieve.datasets import label_session as edits
from claimsieve.datasets.label_session import LabelSession
from claimsieve.datasets.label_store import LabelStore
from claimsieve.datasets.library import (
    DatasetVersion,
    extend_dataset,
    import_dataset,
    labels_at_stake,
    update_dataset,
)

KINDS = {
    "a": "all true", "e": "first error", "t": "true", "f": "false", "u": "unknown", "m": "merge",
    "z": "undo", "n": "next", "p": "previous", "r": "rest true",
}  # fmt: skip
NUMBERS = itertools.count()


def answers(word="Q"):
    claims = [cs.Claim("One is."), cs.Claim("Two is.", (0,)), cs.Claim("Three is.", (1,))]
    return [cs.Answer(f"{word}{n}?", claims, id=str(n)) for n in range(4)]


@pytest.fixture
def session():
    import_dataset(cs.Dataset(answers()), "mine")
    return LabelSession("mine", answers())


def batch(session, keys, **more):
    """Keys that were all pressed while the current answer was on screen."""
    sheet = session.current()
    actions = [
        {"kind": KINDS.get(key, "edges"), "token": sheet.token, "position": position} | more
        for position, key in enumerate(keys)
    ]
    shown = {"id": sheet.answer.id, "revision": sheet.revision}
    return shown | {"number": str(next(NUMBERS)), "actions": actions}


def press(session, keys, **more):
    session.handle(batch(session, keys, **more))


def finished():
    return {a.id: [c.label for c in a.claims] for a in cs.load("mine") if a.has_finished_labels}


@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        ("t", None),
        ("tt", None),
        ("uuu", None),
        ("ttt", [True, True, True]),
        ("tut", [True, None, True]),
        ("tf", [True, False, None]),
        ("uf", [None, False, None]),
    ],
)
def test_an_answer_is_finished_once_each_claim_up_to_its_first_error_is_judged(
    session, keys, labels
):
    press(session, keys)
    assert finished().get("0") == labels
    assert LabelSession("mine", answers()).sheets()[0].is_finished == bool(labels)
    assert [answer.id for answer in cs.load("mine").labelled] == ["0"]


def test_a_skipped_claim_or_a_half_of_a_false_one_is_still_to_judge(session):
    press(session, "f", position=1)
    assert (session.current().to_judge, finished(), labels_at_stake("mine")) == ([0], {}, 1)
    press(session, "t")
    assert finished() == {"0": [True, False, None]}
    press(session, "?", kind="split", position=1, character=3)
    assert (session.current().to_judge, finished()) == ([1], {})


def test_imported_unknowns_and_labels_of_final_answers_are_finished():
    first, second, third, _ = answers()
    import_dataset(
        cs.Dataset([with_labels(first, [True, None, True], None), second, third]), "mine"
    )
    wrong = with_labels(second, whole_answer_labels(["It is 1."] * 3, False), "a checker")
    edits.save_edit("mine", with_labelling(wrong, about="final answer"), 0, "by reference")
    LabelStore("mine").save("2", 0, "first error", to_line(edits.first_error_at(third, 0)))
    assert list(finished()) == ["0", "1", "2"]


def test_a_half_labelled_answer_keeps_its_labels_also_as_first_stored(session):
    half = with_labels(answers()[0], [True, None, None], edits.BY_PEOPLE)
    LabelStore("mine").save("0", 0, "true", to_line(half))
    assert (cs.load("mine")[0].claims, finished()) == (half.claims, {})
    exported = from_record(json.loads(to_line(cs.load("mine")[0])))
    assert (exported.claims, exported.has_finished_labels) == (half.claims, False)


def test_a_step_label_does_not_inherit_what_was_said_of_the_final_answer():
    sampled = replace(answers()[0], samples=("One.", "Two."))
    import_dataset(cs.Dataset([sampled]), "mine")
    right = with_labelling(with_labels(sampled, [True] * 3, "a checker"), about="final answer")
    edits.save_edit("mine", with_labelling(right, samples=(True, (False,))), 0, "by reference")
    press(LabelSession("mine", [sampled]), "t")
    (answer,) = cs.load("mine")
    assert [claim.label for claim in answer.claims] == [True, None, None]
    assert (answer.labelling.about, answer.labelling.by) == ("steps", edits.BY_PEOPLE)
    assert (answer.has_finished_labels, answer.labelling.samples) == (False, (True, (False,)))


def test_a_second_press_never_labels_the_next_answer_but_moves_all_count(session):
    press(session, "aae")
    assert (list(finished()), session.place) == (["0"], 1)
    assert "not used" in session.problem
    press(session, "nnnpt")
    assert (labels_at_stake("mine"), session.place) == (1, 3)


def test_a_batch_that_is_sent_again_is_applied_once(session):
    again = batch(session, "m")
    session.handle(again)
    session.handle(again)
    LabelSession("mine", answers()).handle(again)
    assert len(cs.load("mine")[0].claims) == 2


def test_a_new_session_saves_on_the_answer_that_the_browser_shows(session):
    press(session, "nn")
    LabelSession("mine", answers()).handle(batch(session, "a"))
    assert list(finished()) == ["2"]


def test_an_action_never_lands_on_another_dataset_with_the_same_ids(session):
    meant_for_the_old = batch(session, "a")
    import_dataset(cs.Dataset(answers("Other")), "mine", replace=True)
    LabelSession("mine", answers("Other")).handle(meant_for_the_old)
    assert finished() == {}


def test_answers_that_are_added_move_no_label_and_not_the_answer_on_screen(session):
    press(session, "an")
    extend_dataset("mine", [replace(answer, id=f"new-{answer.id}") for answer in answers("New")])
    press(session.continued(cs.load("mine")[::-1]), "a")
    assert (len(cs.load("mine")), list(finished())) == (8, ["0", "2"])
    with pytest.raises(cs.ClaimSieveError, match="taken"):
        extend_dataset("champ", [])


def test_a_new_tab_shows_the_last_changed_answer_before_it_undoes_anything(session):
    for keys in ("a", "e", "t", "n"):
        press(session, keys)
    update_dataset(DatasetVersion.of("mine"), cs.load("mine"))
    for place in (2, 1, 0):
        press(reloaded := LabelSession("mine", answers(), place=3), "zz")
        assert (reloaded.place, labels_at_stake("mine")) == (place, place + 1)
        press(reloaded, "z")
        assert labels_at_stake("mine") == place
    press(reloaded, "z")
    assert reloaded.problem == "There is nothing to undo."


def sourced():
    return [replace(answer, context=("A passage.",)) for answer in answers()]


@pytest.mark.parametrize(
    ("keys", "labels"),
    [("r", [True, True, True]), ("fr", [False, True, True]), ("ufr", [None, False, True])],
)
def test_beside_sources_one_key_confirms_the_rest_and_moves_on(keys, labels):
    import_dataset(cs.Dataset(sourced()), "mine")
    press(session := LabelSession("mine", sourced()), keys)
    assert (finished(), session.place) == ({"0": labels}, 1)


def test_answers_with_sources_that_stop_at_their_first_error_are_offered_for_finishing():
    import_dataset(cs.Dataset(sourced()), "mine")
    LabelStore("mine").save("2", 0, "first error", to_line(edits.first_error_at(sourced()[2], 0)))
    assert [claim.label for claim in cs.load("mine").labelled[0].claims] == [False, None, None]
    session = LabelSession("mine", sourced())
    assert (session.place, session.current().to_judge, finished()) == (2, [1, 2], {})
    press(session, "r")
    assert finished() == {"2": [False, True, True]}


def test_a_labeller_who_has_finished_gets_the_next_recorded_answer_and_can_still_undo(session):
    for _ in range(4):
        press(session, "a")
    grown = session.continued([replace(answers("New")[0], id="new"), *answers()])
    assert grown.current().answer.id == "new"
    press(grown, "z")
    assert (grown.current().answer.id, list(finished())) == ("3", ["0", "1", "2"])


def test_undo_takes_back_ones_own_edit_and_never_what_another_made_of_it(session):
    other = LabelSession("mine", answers(), place=2)
    press(session, "a")
    press(session, "a")
    press(other, "a")
    press(session, "z")
    assert list(finished()) == ["0", "2"]
    other.place = 0
    press(other, "e")
    press(session, "z")
    assert "changed elsewhere" in session.problem
    assert finished()["0"] == [False, None, None]


def test_undo_takes_back_a_suggestion_before_the_previous_answers_labels(session):
    press(session, "a")
    edits.save_edit("mine", edits.first_error_at(answers()[1], 0), 0, edits.SUGGESTION)
    press(session, "z")
    assert list(finished()) == ["0"]


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ("4", "Claim 1 cannot rely on claim 4: the claims run from 1 to 3"),
        ("0", "Claim 1 cannot rely on claim 0: the claims run from 1 to 3"),
        ("1", "Claim 1 cannot rely on itself"),
        ("3", "Claim 1 cannot rely on claim 3, which relies on it"),
        ("two", "not 'two'"),
        ("-2", "not '-2'"),
    ],
)
def test_mistakes_in_relies_on_count_from_one_and_change_nothing(session, typed, problem):
    press(session, "?", parents=typed)
    assert problem in session.problem
    assert LabelStore("mine").revision() == 0
