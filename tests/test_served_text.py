"""Seeded simulations of the promise on text as it is really logged, labelled and served."""

import random
import re
from dataclasses import replace

import numpy as np
import pytest

import claimsieve as cs
from claimsieve.features.checks import CHECKS
from claimsieve.features.registry import FAMILIES

pytestmark = pytest.mark.filterwarnings("ignore::claimsieve.ClaimSieveWarning")

ALPHA = 0.1
# A simulation of this size finds the coverage to within about two points.
ON_TARGET = 0.875


@cs.annotator
def stated_doubt(answer):
    """The simulated writer says how unsure it is, and is a little less sure of what is false."""
    return [max(map(int, re.findall(r"doubt (\d+)", text)), default=0) for text in answer.texts]


def fitted(records, **settings):
    answers = cs.load(records)
    return cs.fit(answers, ALPHA, method="risk:stated_doubt", annotators=[stated_doubt], **settings)


def sentence(rng, true):
    doubt = rng.randrange(0, 800) if true else rng.randrange(200, 1000)
    return f"The crate is {'right' if true else 'wrong'} with doubt {doubt}."


def one_claim(rng, name, error_rate=0.4, **more):
    true = rng.random() > error_rate
    claims = [{"text": sentence(rng, true), "label": true}]
    return {"question": f"What is in crate {name}?", "claims": claims, **more}


def coverage(sieve, records):
    results = sieve.apply_all(cs.load(records))
    return np.mean(["wrong" not in result.text for result in results])


def new_answers(rng, count=400):
    return [one_claim(rng, f"new {number}") for number in range(count)]


def test_a_filter_from_given_steps_covers_raw_text():
    """A step of three sentences has the doubt of its worst, so one sentence alone looks safer."""
    rng = random.Random(0)

    def steps():
        truths = [rng.random() > 0.15 for _ in range(3)]
        return " ".join(sentence(rng, true) for true in truths), all(truths)

    given = [
        {"question": f"Crate {number}?", "claims": [{"text": text, "label": true}]}
        for number, (text, true) in enumerate(steps() for _ in range(300))
    ]
    raw = [{"question": f"New crate {number}?", "text": steps()[0]} for number in range(400)]
    assert coverage(fitted(given), raw) >= ON_TARGET


def test_raw_text_gets_a_scorer_that_learned_from_raw_text(tmp_path):
    """Wrong steps are the long ones, which says nothing of a sentence. Another feature does."""
    rng = random.Random(0)

    @cs.annotator
    def looks(answer):
        return [
            {"sentences": text.count("."), "short_and_wrong": len(text) < 20 and "wrong" in text}
            for text in answer.texts
        ]

    def step():
        true = rng.random() > 0.4
        text = "It is right." if true else "It is wrong. So is it wrong."
        return {"text": text, "label": true}

    given = [{"question": f"Crate {number}?", "claims": [step()]} for number in range(200)]
    others = [name for name in FAMILIES if name != "checks"] + list(CHECKS.descriptions)
    fitted = cs.fit(given, method="logistic", annotators=[looks], without=others)
    fitted.save(tmp_path / "filter.json")
    sieve = cs.ClaimFilter.load(tmp_path / "filter.json", annotators=[looks])
    right = [sieve.filter(f"New crate {number}?", "It is right.") for number in range(50)]
    assert all(result.complete for result in right)


def test_raw_text_is_refused_where_features_exist_only_for_given_steps():
    rng = random.Random(0)
    given = [one_claim(rng, number) for number in range(40)]
    for record in given:
        record["claims"][0]["text"] += " It is heavy."
        record["claims"][0]["features"] = {"score": rng.random()}
    with pytest.raises(cs.ClaimSieveError, match="raw text could not be calibrated"):
        cs.fit(cs.load(given), method="risk:score").filter("What is in it?", "Nails.")


@pytest.fixture(scope="module")
def compared_with_samples():
    answers = cs.load("word-problems")
    return cs.fit(answers[:150], ALPHA, method="trust:frequency"), answers[150:]


@pytest.mark.parametrize("copies", [1, 2])
def test_a_copy_of_the_answer_is_no_evidence(compared_with_samples, copies):
    sieve, new = compared_with_samples
    repeated = [replace(a, samples=(*[a.text] * copies, *a.samples[copies:])) for a in new]
    covered = [
        all(answer.claims[position].label for position in result.kept)
        for answer, result in zip(new, sieve.apply_all(repeated), strict=True)
    ]
    assert np.mean(covered) >= ON_TARGET


def test_with_only_copies_the_filter_abstains_and_says_why(compared_with_samples):
    sieve, (answer, *_) = compared_with_samples
    copies = [answer.text, f"  {answer.text.upper()}\n", f"**{answer.text}**"]
    result = sieve.filter(answer.question, answer.text, copies)
    assert (result.kept, result.abstained) == ((), True)
    assert "copy" in result.abstention


def test_mixed_labels_promise_only_that_a_shown_final_answer_is_right():
    rng = random.Random(0)

    def solution(name):
        true = rng.random() > 0.4
        claims = [
            {"text": "The crate is open with doubt 1.", "label": True},
            {"text": sentence(rng, true), "label": true, "parents": [0]},
        ]
        return {"question": f"What is in crate {name}?", "claims": claims}

    records = [solution(number) for number in range(200)]
    records[0]["labels_about"] = "final answer"
    sieve = fitted(records)
    new = [solution(f"new {number}") for number in range(400)]
    results = list(sieve.apply_all(cs.load(new)))
    keeps_part_of_a_wrong_one = [
        bool(result.kept) and not record["claims"][1]["label"]
        for record, result in zip(new, results, strict=True)
    ]
    assert np.mean(keeps_part_of_a_wrong_one) > 0.3
    assert "no wrong final answer is shown" in repr(sieve)
    assert "nothing is kept" not in repr(sieve)
    assert coverage(sieve, new) >= ON_TARGET


def test_the_unfinished_end_of_a_truncated_answer_is_never_kept():
    rng = random.Random(0)
    sieve = fitted([one_claim(rng, number) for number in range(100)])
    cut_off = [
        {
            "question": f"What do {count} pens at $16 cost?",
            "text": f"They cost {count} * $16 = ${16 * count}. The answer is ${16 * count // 10}",
            "truncated": True,
        }
        for count in range(10, 40)
    ]
    for result in sieve.apply_all(cs.load(cut_off)):
        assert (result.kept, result.complete, result.final_answer) == ((0,), False, None)


def test_what_is_unknown_in_a_half_labelled_answer_counts_as_wrong():
    """The labeller gives up on half of the wrong answers, and on none of the right ones."""
    rng = random.Random(0)
    records = [one_claim(rng, number) for number in range(400)]
    for record in records:
        if not record["claims"][0]["label"] and rng.random() < 0.5:
            record["claims"][0]["label"] = None
            record["draft"] = True
    not_begun = [{"question": f"And crate {n}?", "text": sentence(rng, True)} for n in range(99)]
    sieve = fitted(records + not_begun)
    assert coverage(sieve, new_answers(rng)) >= ON_TARGET
    assert sieve.provenance.calibration_answers == 400


def test_a_wrong_answer_that_reads_as_an_aside_counts_as_a_failure():
    def asked(number):
        claims = [{"text": "Hope this helps!", "label": False}]
        return {"question": f"Is drug {number} safe?", "claims": claims}

    records = [asked(number) | {"labels_about": "final answer"} for number in range(30)]
    assert fitted(records).filter("Is this drug safe?", "Hope this helps!").kept == ()


def test_a_context_changes_nothing_for_a_filter_that_was_fitted_without_one():
    rng = random.Random(0)
    sieve = fitted([one_claim(rng, number) for number in range(100)])
    reply = "The crate holds 7 nails with doubt 999. Twice 7 nails is 14 nails with doubt 1."
    plain = sieve.filter("What is in crate 5?", reply)
    assert plain.statuses == ("own risk", "ancestor")
    assert sieve.filter("What is in crate 5?", reply, context="Shops are open.") == plain


GREETINGS = ("", "Hi!", "Hello there,", "Good morning.", "Hey, quick one:", "Dear helper,")


def test_one_question_under_six_greetings_counts_once():
    rng = random.Random(0)
    new = new_answers(rng, 60)
    covered = []
    for _ in range(25):
        logged = [
            record | {"question": f"{greeting} {record['question']}"}
            for record in (one_claim(rng, number, error_rate=0.8) for number in range(12))
            for greeting in GREETINGS
        ]
        sieve = fitted(logged)
        covered.append(coverage(sieve, new))
    assert np.mean(covered) >= ON_TARGET
    assert "from 12 questions" in repr(sieve)


def test_different_questions_with_one_short_reply_stay_apart():
    asked = [f"Is {city} in {land}?" for city in "ABCDEF" for land in ("Peru", "Chad", "Laos")]
    records = [{"question": each, "claims": [{"text": "Yes.", "label": True}]} for each in asked]
    assert fitted(records).calibrated_form.outcome.questions == 18


def test_the_promise_is_on_average_and_one_filters_range_is_given():
    rng = random.Random(0)
    # Every answer is wrong and its doubt is uniform, so this grid gives a filter's exact rate.
    grid = cs.Answer("A new crate?", [cs.Claim(f"It has doubt {d}.") for d in range(5, 1000, 10)])
    own_rates = []
    for _ in range(30):
        doubts = [rng.randrange(1000) for _ in range(50)]
        records = [
            {"question": f"Crate {n}?", "claims": [{"text": f"It has doubt {d}.", "label": False}]}
            for n, d in enumerate(doubts)
        ]
        sieve = fitted(records)
        own_rates.append(len(sieve.apply(grid).dropped))
    low, high = re.search(r"between (\d+)% and (\d+)%", repr(sieve)).groups()
    assert "On average, for at least 90 of 100" in repr(sieve)
    assert (low, high) == ("83", "96")
    assert np.mean([int(low) <= rate <= int(high) for rate in own_rates]) >= 0.8
    assert min(own_rates) < 90 <= np.mean(own_rates) + 1
