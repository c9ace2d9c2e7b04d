"""With few labels the judge's weight is ready-made, and a good judge must decide."""

import random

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


def test_twenty_labels_and_a_good_judge_keep_paraphrases_and_drop_copied_errors():
    without_judge, _ = outcome(answers(), without=("entailment",))
    kept, coverage = outcome(judged(answers(), accuracy=0.95), without=("entailment",))
    assert without_judge < 0.5
    assert kept > 0.85
    assert coverage > 0.89
