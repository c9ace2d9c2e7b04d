import random
from dataclasses import replace

import pytest

import claimsieve as cs
from claimsieve.data.answers import (
    with_features,
    with_labelling,
    with_labels,
    with_origin,
)
from claimsieve.errors import ClaimSieveError, ClaimSieveWarning
from claimsieve.evaluation.audit import audit, findings
from tests.serving.filters import as_one_claim, rag_log, saved, sums
from tests.synthetic import synthetic_answers


def test_drift_and_low_coverage_are_told_apart():
    old, new = synthetic_answers(300), synthetic_answers(300, seed=1)
    sieve = cs.fit(old, 0.1, method="hazard")
    calm = audit(sieve, [*old[:7], *new])
    assert (calm.already_seen, calm.labelled, calm.drifted, calm.below_target) == (
        7,
        300,
        False,
        False,
    )
    assert audit(sieve, _shifted(new, 1)).drifted
    wrong = audit(sieve, [with_labels(a, [False] * len(a.claims), None) for a in new])
    assert (wrong.drifted, wrong.below_target) == (False, True)


def test_a_parc_filter_sees_drift_on_felm_and_seldom_on_parc(mirror):
    parc, alarms = list(cs.load("parc")), []
    for seed in range(3):
        random.Random(seed).shuffle(parc)
        sieve = cs.fit(parc[:340], 0.1, method="hazard", seed=seed)
        alarms.append(audit(sieve, parc[340:]).drifted)
    assert sum(alarms) <= 1
    assert audit(sieve, cs.load("felm")).drifted


def test_another_precision_is_flagged():
    answers = cs.load("word-problems")
    sieve, new = cs.fit(answers[1:], 0.1, method="hazard", without=["rescoring"]), answers[0]
    assert sieve.apply(new).warnings == ()
    model = new.origin.generation.model.model_copy(update={"precision": "float32"})
    (warning,) = sieve.apply(
        with_origin(new, generation=new.origin.generation.model_copy(update={"model": model}))
    ).warnings
    assert "float32" in warning


def test_an_unknown_group_is_flagged_and_one_that_is_not_stated_is_not():
    sieve, (new,) = cs.fit(synthetic_answers(100), 0.2, method="hazard"), synthetic_answers(1, 5)
    assert sieve.apply(new).warnings == ()
    assert sieve.apply(replace(new, group=None)).warnings == ()
    (warning,) = sieve.apply(replace(new, group="poems")).warnings
    assert "no calibration answer had" in warning


def _shifted(answers, by):
    return [
        with_features(a, [{"signal": c.features["signal"] + by} for c in a.claims]) for a in answers
    ]


def test_the_order_of_a_file_changes_nothing_and_repeats_count_once():
    sieve = cs.fit(synthetic_answers(200), 0.1, method="risk:signal")
    new = synthetic_answers(300, seed=2, answers_per_question=2)
    by_risk = sorted(new, key=lambda answer: max(c.features["signal"] for c in answer.claims))
    found = audit(sieve, by_risk)
    assert (found.questions, found.drifted) == (150, False)
    assert found == audit(sieve, new) == audit(sieve, by_risk[::-1])


def test_a_moderate_shift_is_found_in_most_files():
    sieve = cs.fit(synthetic_answers(200), 0.1, method="risk:signal")
    files = [_shifted(synthetic_answers(200, seed), 0.15) for seed in range(1, 5)]
    assert sum(audit(sieve, answers).drifted for answers in files) >= 2


def _about_final_answers(answers):
    """As the reference check labels: every claim of an answer that ends wrong is false."""
    relabelled = (with_labels(a, [a.is_error_free] * len(a.claims), None) for a in answers)
    return [with_labelling(answer, about="final answer") for answer in relabelled]


def test_a_wrong_final_answer_counts_against_a_filter_of_steps_only_if_it_is_shown():
    sieve, new = cs.fit(sums(samples=3), 0.1, method="trust:number_support"), sums(samples=3)
    found = audit(sieve, _about_final_answers(_elsewhere(new)))
    wrong = [answer for answer in _elsewhere(new) if not answer.is_error_free]
    results = list(sieve.apply_all(wrong))
    shown = sum(result.complete for result in results)
    assert all(result.kept for result in results) and 0 < shown < len(wrong)
    assert (found.covered, found.audited, found.final_answers_only) == (60 - shown, 60, 60)
    assert "its steps are not checked" in "\n".join(findings(found, sieve))
    all_wrong = [with_labels(answer, [False, False], None) for answer in _elsewhere(new)]
    shown = sum(not result.dropped for result in sieve.apply_all(all_wrong))
    assert audit(sieve, _about_final_answers(all_wrong)).covered == 60 - shown < 40


def test_a_false_step_does_not_count_against_a_promise_about_final_answers():
    sieve = cs.fit(_about_final_answers(sums(samples=3)), 0.2, method="trust:number_support")
    new = [with_labels(answer, [False, True], None) for answer in _elsewhere(sums(samples=3))]
    found = audit(sieve, new)
    assert (found.audited, found.unlike_labels, found.below_target) == (0, 60, False)
    assert "60 questions are left out of coverage" in "\n".join(findings(found, sieve))


def test_under_mixed_labels_only_a_wrong_final_answer_that_is_shown_fails():
    old = sums(samples=3)
    old[:1] = _about_final_answers(old[:1])
    lenient = cs.fit(old, 0.9, method="trust:number_support")
    right = [a for a in _elsewhere(sums(samples=3)) if a.is_error_free]
    right = [
        replace(cs.Answer.from_text(a.question, f"{a.text} The answer is 7.", a.samples), id=a.id)
        for a in right
    ]
    slip_on_the_way, ends_wrong = (
        audit(lenient, [with_labels(answer, labels, None) for answer in right])
        for labels in ([False, True, True], [True, True, False])
    )
    assert (slip_on_the_way.covered, slip_on_the_way.final_answers_only) == (45, 45)
    shown = sum(each.final_answer is not None for each in lenient.apply_all(right))
    assert ends_wrong.covered == 45 - shown < 30


@pytest.mark.parametrize(("label", "covered"), [(None, 1), (False, 0)])
def test_text_that_asserts_nothing_fails_only_where_a_label_calls_it_false(label, covered):
    sieve = cs.fit(sums(), 0.2, method="risk:claim_index")
    answer = cs.Answer.from_text("How many?", "The box has 3 + 4 = 7 pears. I hope this helps!")
    assert sieve.apply(answer).kept == (0, 1)
    assert audit(sieve, [with_labels(answer, [True, label], None)]).covered == covered


def test_raw_text_is_no_drift_to_a_filter_that_was_fitted_on_given_claims():
    sieve = cs.fit([as_one_claim(each) for each in sums()], 0.2, method="risk:claim_index")
    new = _elsewhere(sums())
    assert not audit(sieve, new).drifted
    assert not audit(sieve, [*new[:30], *map(as_one_claim, new[30:])]).drifted


def _elsewhere(answers):
    """Give each a new question. Two that are nearly the same and share a text would count once."""
    return [replace(a, question=f"Count {n}a, {n}b, {n}c.") for n, a in enumerate(answers)]


def test_a_choosing_filter_is_judged_by_the_labels_of_what_it_chose(tmp_path):
    sieve = cs.ClaimFilter.load(saved(tmp_path, sums(samples=3), choose=True))
    wrong = [answer for answer in _elsewhere(sums(samples=3)) if not answer.is_error_free]
    found = audit(sieve, wrong)
    by_sample = sum(result.chosen > 0 for result in sieve.apply_all(wrong))
    assert by_sample and (found.covered, found.audited, found.empty_rate) == (by_sample, 15, 0)
    assert audit(sieve, [with_labelling(a, samples=(False,) * 3) for a in wrong]).covered == 0
    with pytest.warns(ClaimSieveWarning, match="sample_labels"):
        assert audit(sieve, [with_labelling(a, samples=()) for a in wrong]).labelled == 0


def test_under_shown_errors_count_among_the_answers_shown(tmp_path):
    sieve = cs.ClaimFilter.load(saved(tmp_path, sums(samples=3), promise="shown"))
    new = _elsewhere(sums(samples=3))
    new[1] = with_labels(new[1], [True, False], None)
    found = audit(sieve, new)
    assert (found.labelled, found.audited, found.covered) == (60, 45, 44)
    assert "Coverage among the answers shown: 44 of 45" in "\n".join(findings(found, sieve))


def test_answers_that_only_lack_their_passages_are_not_taken_for_drift():
    logged = rag_log(180)
    sieve = cs.fit(logged[:60], 0.2, method="trust:context_words", without=["entailment"])
    bare = [replace(each, context=()) for each in logged[60:160]]
    found = audit(sieve, [*bare, *logged[160:]])
    assert (found.drifted, found.lacking, found.questions) == (False, {"context": 100}, 20)
    with pytest.raises(ClaimSieveError, match="100 answers have no `context`"):
        audit(sieve, bare)
