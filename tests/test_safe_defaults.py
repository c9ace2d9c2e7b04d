"""What a fit with no settings must refuse, catch or keep to itself."""

import random
from dataclasses import replace

import pytest

import claimsieve as cs
from claimsieve.data.answers import with_labelling, with_labels, with_origin, with_verdict
from claimsieve.data.origin import Generation
from claimsieve.evaluation.audit import audit
from claimsieve.filters.provenance import short_hash
from claimsieve.serving.metrics import count_result
from claimsieve.serving.monitor import Tally
from tests.test_served_text import fitted, sentence

pytestmark = pytest.mark.filterwarnings("ignore::claimsieve.ClaimSieveWarning")

NO_MODEL = {"without": ["entailment"]}
WARRANTY = {"question": "How long is the warranty?", "context": "The warranty lasts two years."}


@pytest.fixture(scope="module")
def sourced():
    """The example's answers, as if they were a team's own."""
    return [with_origin(answer, example=False) for answer in cs.load("rag-example")]


def test_a_model_that_is_seldom_wrong_still_gets_a_filter_that_catches_errors(sourced):
    right = [answer for answer in sourced if answer.is_error_free]
    wrong = [answer for answer in sourced if not answer.is_error_free]
    sieve = cs.fit([*right, wrong[0]], **NO_MODEL)
    assert sieve.filter(text="The warranty lasts two years.", **WARRANTY).complete
    invented = "Acme gives a warranty of 9 years, with free yearly servicing."
    assert sieve.filter(text=invented, **WARRANTY).statuses == ("own risk",)
    assert sieve.calibrated_form.outcome.true_share >= 0.93
    assert "Unfiltered, 1 of those answers were wrong. It catches 1 of their 1" in repr(sieve)


def test_the_papers_methods_get_no_ceiling(sourced):
    right = [answer for answer in sourced if answer.is_error_free]
    sieve = cs.fit(right, method="risk:context_new_words", **NO_MODEL)
    assert sieve.filter(text="Zebras juggle plutonium umbrellas in Peru.", **WARRANTY).complete


@pytest.mark.parametrize(
    "reverse",
    [
        lambda answer: with_labels(answer, [not claim.label for claim in answer.claims], None),
        lambda answer: with_verdict(answer, not answer.is_error_free, None),
    ],
)
def test_reversed_labels_stop_a_fit_unless_they_are_trusted(sourced, reverse):
    backwards = list(map(reverse, sourced))
    with pytest.raises(cs.ClaimSieveError, match=r"look reversed.*wrong.*trust_labels"):
        cs.fit(backwards, **NO_MODEL)
    assert cs.fit(backwards, trust_labels=True, **NO_MODEL).provenance.calibration_answers == 64


def test_an_annotator_that_points_the_wrong_way_is_named_and_not_the_labels(sourced):
    def new_words(answer):
        return [len(answer.new_stems(text)) for text in answer.texts]

    upside_down = cs.annotator(new_words, higher="trust")
    with pytest.raises(cs.ClaimSieveError, match=r"'new_words' seems to point the wrong way"):
        cs.fit(sourced, annotators=[upside_down], **NO_MODEL)


def test_labels_that_the_scorer_cannot_rank_do_not_stop_a_fit(sourced):
    for seed in range(5):
        rng = random.Random(seed)
        shuffled = [with_verdict(answer, rng.random() < 0.6, None) for answer in sourced]
        assert cs.fit(shuffled, **NO_MODEL).provenance.calibration_answers == 64


@pytest.mark.parametrize("odd_one", ["edited", "given"])
def test_one_answer_in_another_form_earns_no_guarantee_for_that_form(odd_one):
    rng = random.Random(0)
    raw = [
        with_verdict(cs.Answer.from_text(f"Crate {n}?", sentence(rng, n % 3 > 0)), n % 3 > 0, None)
        for n in range(60)
    ]
    odd = {
        "edited": with_labelling(raw[0], restructured=True),
        "given": with_origin(raw[0], splitter=None),
    }
    sieve = fitted([odd[odd_one], *raw[1:]])
    (coarse,) = cs.load([{"question": "New?", "steps": ["It is right with doubt 1. It is big."]}])
    assert sieve.apply(coarse).mismatches == ("splitting",)
    assert sieve.filter("New?", "It is right with doubt 1.").guaranteed


def test_given_claims_are_calibrated_only_on_answers_that_came_in_claims():
    def answer(number, in_claims):
        made = with_verdict(cs.Answer.from_text(f"Crate {number}?", "It has doubt 5."), True, None)
        return with_origin(made, splitter=None) if in_claims else made

    sieve = fitted([answer(number, number < 20) for number in range(50)])
    sizes = {name: form.outcome.questions for name, form in sieve.forms.items()}
    assert sizes == {"claims": 20, "text": 50}


def test_a_filter_from_the_example_never_claims_a_guarantee(sourced):
    sieve = cs.fit(list(cs.load("rag-example"))[:50], **NO_MODEL)
    result = sieve.filter(text="The warranty lasts two years.", **WARRANTY)
    assert (result.guaranteed, result.mismatches) == (False, ("example",))
    assert "promises nothing" in repr(sieve) and "90 of 100" not in repr(sieve)
    assert cs.fit(sourced, **NO_MODEL).filter(text="It is two years.", **WARRANTY).guaranteed


def test_a_filter_on_a_judges_labels_promises_agreement_with_that_judge(sourced):
    judged = [with_labelling(answer, by="big-model (model-labelled)") for answer in sourced]
    assert "is true, as judged by big-model" in cs.fit(judged, **NO_MODEL).report()[0]


def test_a_saved_filter_holds_no_word_of_its_questions(sourced):
    private = [replace(answer, question=f"Hiv? {answer.question}") for answer in sourced]
    saved = cs.fit(private, **NO_MODEL).to_json()
    assert short_hash("hiv") not in saved and "hiv" not in saved.lower()


def test_an_answer_that_is_marked_throughout_counts_as_empty(sourced):
    sieve = cs.fit(sourced, **NO_MODEL)
    invented = cs.Answer.from_text(**WARRANTY, text="Zebras juggle 9 plutonium umbrellas in Peru.")
    tally = Tally()
    count_result(tally, sieve.apply(invented))
    assert tally.counts["empty", ""] == audit(sieve, [invented]).empty_rate == 1


def test_a_fit_says_that_an_unknown_setting_of_its_answers_voids_requests(sourced):
    asked = Generation(model="writer", request={"unknown": ["provider"]})
    sieve = cs.fit([with_origin(answer, generation=asked) for answer in sourced], **NO_MODEL)
    assert "asked for with provider" in str(sieve)
    new = cs.Answer.from_text(**WARRANTY, text="It lasts two years.")
    plain = asked.model_copy(update={"request": {}})
    assert sieve.apply(with_origin(new, generation=plain)).mismatches == ("unknown setting",)
    assert sieve.apply(new).guaranteed, "What a caller does not state is no mismatch."
