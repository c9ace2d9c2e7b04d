import itertools
from dataclasses import replace

import numpy as np
import pytest

import claimsieve as cs
from claimsieve.conformal.guarantees import ClaimsGuarantee
from claimsieve.dashboard.jobs.analyses import Analyse, Explain, TryAlone
from claimsieve.data.answers import with_features, with_labels
from claimsieve.data.origin import ModelId
from claimsieve.datasets.library import Snapshot, import_dataset
from claimsieve.evaluation.explanations import Separation, shap_values
from claimsieve.evaluation.outcomes import Outcomes, TrueCoverage, exact_interval
from claimsieve.features.entailment import Entailment
from claimsieve.features.model_runs import stamped
from claimsieve.filters.label_checks import warn_of_leaks
from claimsieve.filters.labelled import prepared
from claimsieve.scorers.classifiers import fit_forest, fit_hazard
from claimsieve.spec import FitSpec
from tests.synthetic import synthetic_answers


def analysed(answers, name):
    import_dataset(cs.Dataset(answers), name)
    task = Analyse(snapshot=Snapshot.of(name), spec=FitSpec(method="hazard"))
    return task, task.analysis()


@pytest.mark.parametrize("by", ["split", "vote"])
def test_an_answer_is_shown_under_filters_that_never_saw_its_question(by):
    answers = synthetic_answers(120, answers_per_question=2)
    flipped = [with_labels(a, [not c.label for c in a.claims], None) for a in answers[:2]]
    one = analysed(answers, "one")[1].verdicts(ClaimsGuarantee(), by).levels
    other = analysed([*flipped, *answers[2:]], "other")[1].verdicts(ClaimsGuarantee(), by).levels
    own = sum(len(answer.claims) for answer in flipped)
    assert (one[:own] == other[:own]).all()
    assert (one[own:] != other[own:]).any()
    assert (one <= 1).all()


def test_explanations_find_the_informative_feature():
    analyse, _ = analysed(synthetic_answers(200), "one")
    explanation = Explain(snapshot=analyse.snapshot, spec=analyse.spec).result()
    assert max(explanation.shap, key=lambda name: np.abs(explanation.shap[name]).mean()) == "signal"
    singles = TryAlone(snapshot=analyse.snapshot, spec=analyse.spec).result()
    assert max(singles, key=lambda name: singles[name].true_share[9]) == "signal"
    learned, baseline = explanation.separations.values()
    assert learned.cohens_d > baseline.cohens_d > 0


@pytest.mark.parametrize("trees", [False, True])
def test_shap_values_equal_shapleys_definition(trees):
    examples = prepared(synthetic_answers(80)).examples.select(["signal", "frequency", "depth"])
    scorer = fit_hazard(examples)
    scorer = scorer.model_copy(
        update={"forest": fit_forest(examples, scorer, 0) if trees else None}
    )
    rows, exact = scorer.standardise(examples.table), np.zeros(3)
    for order in itertools.permutations(range(3)):
        mixed = rows.copy()
        for feature in order:
            before = scorer.log_odds(mixed).mean()
            mixed[:, feature] = rows[0, feature]
            exact[feature] += (scorer.log_odds(mixed).mean() - before) / 6
    sampled = shap_values(scorer, examples.table, np.zeros(2000, int), examples.table, 2).mean(
        axis=0
    )
    assert sampled == pytest.approx(exact, abs=0.03 if trees else 1e-9)


def test_separation_and_intervals_by_hand():
    apart = Separation(true=[1.0, 3.0], false=[-3.0, -1.0])
    assert (apart.difference, apart.cohens_d, apart.overlap) == pytest.approx((4, 8**0.5, 0))
    assert exact_interval(10, 10) == pytest.approx((0.025**0.1, 1))
    assert exact_interval(9, 10) == pytest.approx((0.5550, 0.9975), abs=1e-4)
    assert TrueCoverage.of(50, 0.1, None).chance_below(np.array([0.9])) == pytest.approx(
        0.431, abs=1e-3
    )
    assert TrueCoverage.of(50, 0.1, 0.95).chance_below(np.array([0.9])) <= 0.05


def test_coverage_by_set_size_is_certain_only_for_empty_answers():
    kept, covered = np.array([0, 0, 1, 2, 11]), np.array([True, True, True, False, True])
    examples = prepared(synthetic_answers(5)).examples
    empty, small, large = Outcomes(
        examples, kept >= 0, kept, kept, covered, covered, ~covered, kept
    ).by_size()
    assert (empty.answers, empty.low, empty.high, empty.empty_rate) == (2, 1, 1, 1)
    assert (small.name, small.coverage) == ("1–2 claims", 0.5)
    assert (large.name, large.low) == ("over 10 claims", pytest.approx(0.025))


def test_only_a_feature_that_equals_the_label_is_warned_of():
    answers = [
        with_features(a, [{"copy": 1 - c.label} for c in a.claims]) for a in synthetic_answers(50)
    ]
    with pytest.warns(cs.ClaimSieveWarning) as caught:
        warn_of_leaks(answers)
    assert ["'copy'" in str(warning.message) for warning in caught] == [True]


def test_our_own_entailment_features_are_never_taken_for_a_leak():
    def read(answer):
        answer = replace(answer, context="The box holds apples.")
        rows = [dict.fromkeys(Entailment.descriptions, float(c.label)) for c in answer.claims]
        return stamped(answer, Entailment(), ModelId(name="nli"), rows)

    made = prepared(map(read, synthetic_answers(50)))
    assert "entailment" in made.examples.table.families.values()
    assert [note.message for note in made.notes if "leak" in note.message] == []


def test_an_unseen_group_is_refused_only_by_a_per_group_filter():
    answers, (new,) = synthetic_answers(200), synthetic_answers(1, seed=9)
    stranger = replace(new, group="poetry")
    result = cs.fit(answers, 0.5, method="cf", per_group=True).apply(stranger)
    assert result.abstained
    assert "'poetry' had no calibration answers" in result.abstention
    assert cs.fit(answers, 0.5, method="cf").apply(stranger).kept
