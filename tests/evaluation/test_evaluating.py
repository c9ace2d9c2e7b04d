import csv
import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from typer.testing import CliRunner

import claimsieve as cs
from claimsieve.cli.main import _app
from claimsieve.conformal.guarantees import ClaimsGuarantee
from claimsieve.data.answers import with_features
from claimsieve.data.native import to_line
from claimsieve.errors import ClaimSieveError, ClaimSieveWarning
from claimsieve.evaluation.analysis import Analysis, run_trials
from claimsieve.evaluation.comparison import Protocol, compare
from claimsieve.filters.labelled import prepared
from claimsieve.scorers.registry import METHODS
from claimsieve.scorers.splits import PRESETS, STANDARD
from claimsieve.spec import FitSpec
from tests.serving.filters import sums
from tests.synthetic import examples_with, synthetic_answers


def examples_of(count, answers_per_question=1):
    answers = synthetic_answers(count, 0, answers_per_question)
    return examples_with(answers, "frequency", "signal", "depth")


@pytest.mark.parametrize(
    ("preset", "sizes"),
    [("standard", [50, 25, 25]), ("paper", [70, 15, 15]), ("leave-one-out", [50, 49, 1])],
)
def test_no_question_is_in_two_parts(preset, sizes):
    questions = np.repeat(np.arange(100), 3)
    split = PRESETS[preset].split(questions, number=2)
    for test in split.tests(3):
        parts = [set(questions[part]) for part in (split.training, ~split.training & ~test, test)]
        assert [len(part) for part in parts] == sizes
        assert len(set.union(*parts)) == 100


@pytest.mark.parametrize(("preset", "turns"), [("standard", 4), ("leave-one-out", 21)])
def test_one_round_tests_each_question_once(preset, turns):
    questions = np.repeat(np.arange(21), 2)
    tested = np.array([PRESETS[preset].split(questions, number=n).test for n in range(turns)])
    assert (tested.sum(axis=0) == 1).all()
    assert np.array_equal(tested[:, ::2], tested[:, 1::2])


def test_a_smaller_calibration_leaves_the_test_alone():
    (full,), (small,) = (
        compare(
            examples_of(80),
            [FitSpec(method="cf")],
            [0.1],
            Protocol(splits=2, calibration_size=most),
        )
        for most in (None, 5)
    )
    assert (small.ceiling, small.apss) == (full.ceiling, 0)
    assert full.apss > 0


@pytest.mark.parametrize("method", [name.replace("FEATURE", "signal") for name in METHODS])
def test_the_labels_of_test_answers_change_nothing_that_is_kept(method):
    examples, spec = (
        prepared(synthetic_answers(160, 0, 2)).examples,
        FitSpec(method=method, steps=5),
    )
    tested = STANDARD.split(examples.questions).test[examples.graphs.owner]
    flipped = replace(examples, true=examples.true ^ tested, false=examples.false ^ tested)
    before, after = (
        Analysis(each, spec, run_trials(each, spec, splits=1, jobs=1))
        .verdicts(ClaimsGuarantee())
        .levels
        for each in (examples, flipped)
    )
    assert (after[tested] == before[tested]).all()
    assert (before[tested] < 0.5).any()


@pytest.mark.parametrize("method", ["cf", "hazard", "risk:signal"])
def test_coverage_from_end_to_end_lies_between_both_bounds(method):
    for row in compare(examples_of(200), [FitSpec(method=method)], [0.1, 0.2], Protocol(splits=12)):
        assert 1 - row.alpha - 0.012 <= row.ecr <= 1 - row.alpha + 1 / 51 + 0.012


def test_leaving_one_out_gives_the_exact_rank():
    (row,) = compare(
        examples_of(60), [FitSpec(method="risk:signal")], [0.1], Protocol("leave-one-out")
    )
    assert row.ecr == pytest.approx(0.9)


def test_stronger_promises_cost_claims():
    (plain,), (sure,), (by_group,) = (
        compare(examples_of(200), [FitSpec(method="hazard", **promise)], [0.1], Protocol(splits=4))
        for promise in ({}, {"confidence": 0.95}, {"per_group": True})
    )
    assert sure.ecr > by_group.ecr > plain.ecr
    assert sure.apss < by_group.apss < plain.apss


def test_the_paired_difference_is_that_of_the_splits():
    found = compare(
        examples_of(120),
        [FitSpec(method="cf"), FitSpec(method="hazard")],
        [0.2],
        Protocol(splits=4),
    )
    gaps = [hazard.true_share - cf.true_share for cf, hazard in found.by_split]
    cf, hazard = found
    assert len(gaps) == 4
    assert hazard.difference == pytest.approx(hazard.true_share - cf.true_share)
    assert hazard.difference_sd == pytest.approx(np.std(gaps))


def test_fit_uses_the_scorer_of_the_first_split():
    answers = synthetic_answers(120)
    (trial,) = run_trials(prepared(answers).examples, FitSpec(method="hazard"), splits=1)
    assert cs.fit(answers, method="hazard").scorer == trial.scorer


def test_four_questions_are_the_fewest():
    (row,) = cs.evaluate(synthetic_answers(4), [0.1], methods=["cf"], splits=1)
    assert (row.ecr, row.empty_rate) == (1, 1)
    with pytest.raises(ClaimSieveError, match="at least 4 different questions, but there are 3"):
        cs.evaluate(synthetic_answers(9, answers_per_question=3))


def test_a_preset_that_keeps_nothing_says_why_once_and_names_one_that_works():
    answers, methods = synthetic_answers(50), ["cf", "hazard", "independent"]
    with pytest.warns(ClaimSieveWarning) as caught:
        cs.evaluate(answers, [0.05, 0.1], methods=methods, preset="paper", splits=1)
    (said,) = (str(each.message) for each in caught)
    assert "too low for cf and hazard. The preset 'paper' calibrates on 7 of the 50" in said
    assert "'leave-one-out' has enough from α = 0.05" in said


def test_a_scikit_learn_classifier_is_a_method_and_is_left_unfitted():
    linear = make_pipeline(StandardScaler(), LogisticRegression(C=0.05))
    methods = ["logistic", linear, make_pipeline(StandardScaler(), LinearSVC()), DummyClassifier()]
    ours, same, margin, blind = cs.evaluate(
        synthetic_answers(200), [0.2], methods=methods, splits=4
    )
    assert [row.method for row in (same, margin)] == ["Pipeline", "Pipeline 2"]
    assert same.true_share == pytest.approx(ours.true_share, abs=0.02)
    assert margin.true_share > blind.true_share + 0.1
    assert min(row.ecr for row in (same, margin, blind)) > 0.77
    assert not hasattr(linear[-1], "coef_")


def test_the_seed_decides_a_random_classifier_under_either_promise():
    answers, forest = synthetic_answers(80), RandomForestClassifier(3)
    for promise in ("claims", "shown"):
        first, again = (
            cs.evaluate(answers, [0.4], methods=[forest], splits=1, promise=promise)[0]
            for _ in range(2)
        )
        assert (first.apss, first.ecr) == (again.apss, again.ecr)


@pytest.mark.parametrize("method", [LogisticRegression, LinearRegression(), None])
def test_what_is_no_classifier_is_refused(method):
    with pytest.raises(ClaimSieveError, match="instance of a scikit-learn classifier"):
        cs.evaluate(synthetic_answers(8), methods=[method])


def test_the_feature_table_holds_what_scorers_see_and_no_label_among_its_columns():
    answers = synthetic_answers(30)
    table, seen = cs.feature_table(answers), prepared(answers).examples
    assert np.array_equal(table.to_numpy(), seen.table.columns(list(table.columns)))
    assert tuple(table.columns) == seen.table.names
    assert table.reset_index()["label"].eq(True).tolist() == seen.true.tolist()
    unlabelled = cs.feature_table([{"question": "Why?", "text": "It is. So."}], without=["graph"])
    assert "depth" not in unlabelled
    assert unlabelled.index.get_level_values("text")[0].startswith("It is.")


@pytest.fixture(scope="module")
def unlike_groups():
    """The signal tells nothing of the errors in geometry, which is a fifth of the answers."""
    answers = [replace(each, group="algebra") for each in synthetic_answers(400)]
    for each in synthetic_answers(100, seed=1):
        blind = with_features(each, [{"signal": 0.0}] * len(each.claims))
        answers.append(replace(blind, group="geometry"))
    return answers


def test_each_group_has_a_row_that_shows_where_the_mix_hides_a_shortfall(unlike_groups):
    found = cs.evaluate(unlike_groups, [0.15], methods=["risk:signal"], splits=4)
    (mix,), (algebra, geometry) = found, found.by_group
    assert (algebra.name, algebra.answers, algebra.falls_short) == ("algebra", 400, False)
    assert (geometry.kind, geometry.answers, geometry.falls_short) == ("group", 100, True)
    assert 0.8 * algebra.coverage + 0.2 * geometry.coverage == pytest.approx(mix.ecr, abs=0.02)
    assert (geometry.true_share, geometry.empty_rate) == (1, 0)
    assert algebra.true_share < mix.true_share < 1
    assert "the group geometry falls short" in repr(found)


def test_the_rows_of_groups_follow_the_settings_of_the_calibration(unlike_groups):
    evaluate = partial(cs.evaluate, unlike_groups, [0.15], methods=["risk:signal"], splits=4)
    assert [row.falls_short for row in evaluate(per_group=True).by_group] == [False, False]
    with pytest.warns(ClaimSieveWarning, match="too low"):
        assert [row.empty_rate for row in evaluate(calibration_size=3).by_group] == [1, 1]


def test_the_command_gives_the_groups_as_a_table_as_json_and_as_csv(unlike_groups, tmp_path):
    (tmp_path / "log.jsonl").write_text("".join(map(to_line, unlike_groups)))
    command = ["evaluate", str(tmp_path / "log.jsonl"), "--method", "risk:signal", "--splits", "4"]
    command += ["--alpha", "0.15", "--groups-csv", str(tmp_path / "groups.csv")]
    app = _app(["evaluate"])
    printed = CliRunner().invoke(app, command).stdout
    (line,) = [each for each in printed.splitlines() if "falls short" in each]
    assert "group geometry" in line
    assert "--per-group" in printed
    (row,) = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    written = list(csv.DictReader((tmp_path / "groups.csv").read_text().splitlines()))
    assert [(each["name"], each["falls_short"]) for each in written] == [
        ("algebra", "False"),
        ("geometry", "True"),
    ]
    assert [float(each["coverage"]) for each in written] == [
        pytest.approx(each["coverage"]) for each in row["by_group"]
    ]


def test_the_command_takes_an_annotator_of_the_users_own(tmp_path):
    (tmp_path / "log.jsonl").write_text("".join(map(to_line, sums())))
    command = ["evaluate", str(tmp_path / "log.jsonl"), "--alpha", "0.2", "--splits", "4", "--json"]
    command += ["--method", "risk:largest_number"]
    command += ["--annotator", "tests.serving.filters:largest_number"]
    (row,) = json.loads(CliRunner().invoke(_app(["evaluate"]), command).stdout)
    assert row["method"] == "risk:largest_number" and row["apss"] > 0
