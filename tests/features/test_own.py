"""An annotator describes itself, so a user's own is as good as a built-in one."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import claimsieve as cs
from claimsieve.filters.labelled import prepared
from claimsieve.scorers.method import Setup
from claimsieve.scorers.registry import train
from claimsieve.spec import FitSpec

CONTEXT = "The shop opens at nine."
TEXT = "It opens at nine. It sells pens. It is in Rome."
SCALES = {
    "probability": ("risk", lambda odds: 1 / (1 + np.exp(-odds))),
    "0 to 100": ("trust", lambda odds: 100 / (1 + np.exp(odds))),
    "logit": ("risk", lambda odds: odds),
}


def answers(count, seed=0):
    """Only the question's last digits tell which claims are false."""
    found = []
    for number, labels in enumerate(np.random.default_rng(seed).random((count, 3)) > 0.2):
        question = f"Shop {seed}-{number}? {''.join(str(int(true)) for true in labels)}"
        texts = [f"It has {thing}." for thing in ("pens", "ink", "maps")]
        claims = [cs.Claim(text, (), bool(true)) for text, true in zip(texts, labels, strict=True)]
        found.append(cs.Answer(question, claims, context=(f"{CONTEXT} Page {number}.",)))
    return found


def log_odds(answer):
    noise = np.random.default_rng(list(answer.question.encode())).normal(size=3)
    return noise + np.array([-3 if true == "1" else 3 for true in answer.question[-3:]])


def fitted(own, count=40):
    return cs.fit(answers(count), annotators=[own], without=["entailment"])


def kept(sieve):
    new = answers(40, seed=1)
    shown = [[place in each.kept for place in range(3)] for each in sieve.apply_all(new)]
    true = np.array([[claim.label for claim in answer.claims] for answer in new])
    return np.array(shown)[true]


def test_a_detector_decides_alike_on_every_scale_and_spends_no_labels():
    shown = []
    for higher, scale in SCALES.values():
        own = cs.annotator(lambda a, scale=scale: scale(log_odds(a)), name="own", higher=higher)
        sieve = fitted(own)
        assert not sieve.provenance.training_answers
        shown.append(kept(sieve).tolist())
    assert shown[0] == shown[1] == shown[2]
    assert np.mean(shown[0]) > 0.9  # The ceiling costs about one true claim in twenty.


def test_a_function_that_says_no_direction_is_learned_from_a_training_part():
    assert fitted(cs.annotator(log_odds)).provenance.training_answers


def test_a_class_may_give_the_direction_of_only_some_features():
    class Own(cs.Annotator):
        name = "own"
        higher = {"doubt": "risk"}  # noqa: RUF012

        def compute(self, batch):
            return [[{"doubt": odds, "other": 1} for odds in log_odds(each)] for each in batch]

    sieve = fitted(Own())
    assert not sieve.provenance.training_answers
    assert "other" not in sieve.scorer.features
    assert kept(sieve).mean() > 0.9


def test_the_built_in_features_order_the_claims_on_which_a_detector_ties():
    sieve = fitted(cs.annotator(lambda answer: 0, name="own", higher="risk"))
    result = sieve.filter("When?", f"{CONTEXT} Rex has 12 cats.", context=CONTEXT)
    assert result.risks[0] < result.risks[1]


def test_with_many_labels_a_detector_starts_from_its_direction():
    own = {"log_odds": cs.annotator(log_odds, higher="risk")}
    examples = prepared(answers(30), own=own, without=["entailment"]).examples
    faultless = examples.take(np.flatnonzero(~examples.faulty))
    scorer = train(faultless, Setup.of(examples, FitSpec()))
    assert scorer.weights[scorer.features.index("log_odds")] > 1


def rows(function, **settings):
    own = cs.annotator(function, name="own", **settings)
    (found,) = own.annotate([cs.Evidence.of(cs.Answer.from_text("What?", TEXT))])
    return [row["own"] for row in found]


@pytest.mark.parametrize("given", [0.25, np.float32(0.25), {"own": 0.25}])
def test_one_number_for_a_whole_answer_goes_to_each_claim(given):
    assert rows(lambda answer: given) == [0.25] * 3
    with pytest.raises(cs.ClaimSieveError, match="cannot stream"):
        rows(lambda answer: given, streams=True)


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([], [0, 0, 0]),
        ([(27, 31)], [0, 1, 0]),
        ([(17, 18)], [0, 0, 0]),
        ([(12, 20, 0.4), (27, 31, 0.9)], [0.4, 0.9, 0]),
        ([{"start": 42, "end": 47, "confidence": 0.7, "text": "Rome."}], [0, 0, 0.7]),
    ],
)
def test_a_claim_gets_the_highest_score_of_the_spans_that_touch_it(spans, expected):
    assert rows(lambda answer: spans, spans=True) == expected


@pytest.mark.parametrize("spans", [None, [3], [(5, 2)], [(0, 99)], [(0, 2, -1)], [{"start": 1}]])
def test_what_is_no_span_of_the_answer_is_refused(spans):
    with pytest.raises(cs.ClaimSieveError, match="must give"):
        rows(lambda answer: spans, spans=True)


@pytest.mark.parametrize(
    ("higher", "message"), [("up", '"risk" or "trust"'), ({"odds": "risk"}, "describes 'odds'")]
)
def test_a_mistake_in_the_direction_is_named(higher, message):
    with pytest.raises(cs.ClaimSieveError, match=message):
        fitted(cs.annotator(log_odds, higher=higher))


NEW_FILE = """
from claimsieve.features.interface import FunctionAnnotator, Weight

INKY = FunctionAnnotator(
    "inky",
    lambda answer: [{"says_ink": "ink" in text} for text in answer.texts],
    {"says_ink": "It speaks of ink."},
    needs=("context",),
    streams=True,
    weights={"says_ink": Weight(7)},
)
"""
USE = """
import claimsieve as cs

sieve = cs.fit(cs.load("rag-example"), without=["entailment"])
assert sieve.can_stream and not sieve.provenance.training_answers
assert sieve.scorer.weights[sieve.scorer.features.index("says_ink")] == 7
"""


def test_a_new_built_in_annotator_needs_only_its_own_file_and_the_registry(tmp_path):
    package = shutil.copytree(Path(cs.__file__).parent, tmp_path / "claimsieve")
    (package / "features" / "inky.py").write_text(NEW_FILE)
    registry = package / "features" / "registry.py"
    opening = "ANNOTATORS: tuple[Annotator, ...] = ("
    entry = f"from claimsieve.features.inky import INKY\n{opening}INKY,"
    registry.write_text(registry.read_text().replace(opening, entry))
    subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, check=True)
