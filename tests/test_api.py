import json
import math
from dataclasses import replace

import pandas as pd
import pytest

import claimsieve as cs
from claimsieve.data.native import to_line
from tests.features.suite import check_annotator
from tests.synthetic import synthetic_answers

CLAIMS = [cs.Claim("c")]


@cs.annotator
def hedging(answer):
    return [text.lower().count("perhaps") for text in answer.texts]


def hedged(answers):
    """False claims start with a hedge, and nothing else tells of the label."""
    return [
        replace(
            a,
            claims=[
                replace(c, text=("" if c.label else "Perhaps. ") + c.text, features={})
                for c in a.claims
            ],
        )
        for a in answers
    ]


def test_a_users_function_becomes_a_feature_and_a_filter(tmp_path):
    check_annotator(hedging)
    cs.fit(hedged(synthetic_answers(80)), method="risk:hedging", annotators=[hedging]).save(
        tmp_path / "f"
    )
    sieve = cs.ClaimFilter.load(tmp_path / "f", annotators=[hedging])
    result = sieve.filter(
        "How many?", "Ann has 3 pens. So it is perhaps, just perhaps, 9.", omission="[cut]"
    )
    assert (result.kept, result.display) == ((0,), "Ann has 3 pens. [cut]")
    assert (result.spans, result.complete, result.final_answer) == (
        ((0, 15), (16, 50)),
        False,
        None,
    )
    for given in ([], [cs.annotator(len, name="hedging", version=2)]):
        with pytest.raises(cs.ClaimSieveError, match="version 1 of your annotator 'hedging'"):
            cs.ClaimFilter.load(tmp_path / "f", annotators=given)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda answer: [1], "one row for each claim"),
        (lambda answer: [math.nan] * len(answer.texts), "finite numbers"),
        (lambda answer: ["high"] * len(answer.texts), "finite numbers"),
        (lambda answer: [{text: 1} for text in answer.texts], "for every claim"),
    ],
)
def test_a_faulty_annotator_is_named(function, cause):
    with pytest.raises(cs.ClaimSieveError, match=f"'mine'.*{cause}"):
        cs.fit(synthetic_answers(40), annotators=[cs.annotator(function, name="mine")])


def test_an_opening_alone_is_shown_as_no_answer():
    sieve = cs.fit(hedged(synthetic_answers(80)), method="risk:hedging", annotators=[hedging])
    result = sieve.filter("How many?", "Let's solve this step by step. It is perhaps, perhaps 9.")
    assert (result.kept, result.display) == ((0,), "No reliable answer can be given.")
    whole = sieve.filter("How many?", "**Ann** has 3 + 6 = 9.\n\nThe answer is 9.")
    assert (whole.complete, whole.final_answer) == (True, "9")
    assert whole.display == "**Ann** has 3 + 6 = 9.\n\nThe answer is 9."


def test_fit_says_what_new_answers_must_bring():
    sieve = cs.fit(cs.load("word-problems"), method="cf")
    assert sieve.requirements.samples == 3
    assert "must bring 3 `samples`" in repr(sieve)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: cs.Answer("q", CLAIMS, samples="one sample"),
        lambda: cs.Answer.from_text("q", "So 4.", "one sample"),
        lambda: cs.Answer.from_text("q", None),
        lambda: cs.Answer(None, CLAIMS),
        lambda: cs.Answer("q", CLAIMS, group=math.nan),
        lambda: cs.Answer("q", ["a claim"]),
        lambda: cs.Answer("q", CLAIMS, samples=[3]),
        lambda: cs.Claim(4),
        lambda: cs.Claim("c", parents=0),
        lambda: cs.Claim("c", parents=["0"]),
        lambda: cs.Claim("c", features={"f": "high"}),
        lambda: cs.Claim("c", features=[1]),
        lambda: cs.Dataset([{"question": "q"}]),
        lambda: cs.load(3),
        lambda: cs.fit("champ"),
        lambda: cs.fit(synthetic_answers(40), "0.1"),
        lambda: cs.fit(synthetic_answers(40), without="graph"),
        lambda: cs.fit(synthetic_answers(40), annotators=[len]),
        lambda: cs.fit(synthetic_answers(40), promise="all"),
        lambda: cs.fit(synthetic_answers(40), method="cf").apply("a text"),
        lambda: cs.evaluate(synthetic_answers(40), 0.1),
        lambda: cs.evaluate(synthetic_answers(40), methods="cf"),
    ],
)
def test_a_wrong_type_gets_a_clear_error(mistake):
    with pytest.raises(cs.ClaimSieveError):
        mistake()


def test_a_data_frame_or_dicts_serve_as_answers():
    answers = synthetic_answers(40)
    records = [json.loads(to_line(answer)) for answer in answers]
    sieve = cs.fit(answers, method="hazard")
    assert cs.fit(iter(records), method="hazard").scorer == sieve.scorer
    assert list(sieve.apply_all(records)) == list(sieve.apply_all(answers))
    frame = pd.DataFrame({"Frage": ["Why?"], "Antwort": ["We add. It is 4."]})
    (answer,) = cs.load(frame, {"question": "Frage", "answer": "Antwort"})
    assert [claim.text for claim in answer.claims] == ["We add.", "It is 4."]


def test_a_supplied_column_can_be_left_out():
    sieve = cs.fit(synthetic_answers(40), method="hazard", without=["signal"])
    assert {"frequency", "signal"} & set(sieve.scorer.features) == {"frequency"}


def test_a_copy_at_another_alpha_does_not_repeat_what_the_first_one_kept():
    sieve = cs.fit(synthetic_answers(100), method="hazard")
    assert "of the true claims" in str(sieve.using(alpha=0.1))
    assert "of the true claims" not in str(sieve.using(alpha=0.3))
    with pytest.raises(cs.ClaimSieveError, match="between 0 and 1"):
        sieve.using(alpha=0)


def test_apply_takes_a_dict_as_apply_all_does():
    sieve = cs.fit(cs.load("word-problems"), without=["consistency", "rescoring"])
    record = {"question": "Ann buys 10 tickets at $16 each.", "text": "She pays 10 * $16 = $160."}
    assert sieve.apply(record) == next(sieve.apply_all([record]))


def test_a_filter_asks_for_the_context_that_only_its_edges_depend_on():
    answers = cs.load("rag-example")
    sieve = cs.fit(answers, without=["context"])
    assert "splitting" in sieve.filter("Is it open?", "It is open. It is free.").mismatches
    assert "need only a question and a text" not in str(sieve)
    assert "`context`" in str(sieve)


def test_the_scorer_of_raw_text_also_does_without_what_is_left_out():
    steps = [
        {
            "question": f"What is {n} + 2?",
            "claims": [{"text": f"We add. {n} + 2 = {n + 2 + n % 2}.", "label": n % 2 == 0}],
        }
        for n in range(60)
    ]
    sieve = cs.fit(steps, method="logistic", without=["checks"])
    assert "provably_wrong" not in sieve.text_scorer.features
