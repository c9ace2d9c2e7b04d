"""With few labels the judge's weight is ready-made, and a good judge must decide."""

import random

import pytest

from benchmarks.judge import judged, outcome
from claimsieve.data.answers import Answer, with_labels

CONTEXT = "Return shipping is free for Plus members. Refunds take five days. Shop {} opens at nine."
# Words mislead here: the error is copied from the source, and some true claims are not.
TRUE = ("Refunds take five days.", "Your money is back within a week.", "Doors open at nine.")
FALSE = "Return shipping is free."


def answers(count=150):
    rng = random.Random(0)
    for number in range(count):
        claims = [*rng.sample(TRUE, 2), *[FALSE] * (rng.random() < 0.4)]
        answer = Answer.from_text(f"Shop {number}?", " ".join(claims), (), CONTEXT.format(number))
        yield with_labels(answer, [claim != FALSE for claim in claims], "made up")


@pytest.mark.parametrize(("accuracy", "least_kept"), [(0.95, 0.75), (1.0, 0.9)])
def test_with_twenty_labels_the_judge_keeps_paraphrases_and_drops_copied_errors(
    accuracy, least_kept
):
    kept, coverage = outcome(judged(answers(), accuracy), without=("entailment",))
    assert kept > least_kept
    assert coverage > 0.89


def test_words_alone_cannot_tell_these_claims_apart():
    kept, _ = outcome(answers(), without=("entailment",))
    assert kept < 0.5
