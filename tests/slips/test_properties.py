import itertools
import math
import random
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.slips import kept_of_chained_sums
from claimsieve.features.checks import CHECKS
from claimsieve.features.interface import Evidence
from claimsieve.text.slips import expressions, find_slips, review

SIGNS = {
    "+": ["+"],
    "-": ["-", "−"],
    "*": ["*", "×", r"\times", "x", "·"],
    "/": ["/", "÷", r"\div"],
}
FRAMES = [
    *("#", "So #.", "She pays # dollars.", "Total = #", "Step 2: we get # apples in all.", "**#**"),
    *(
        "`#`",
        r"\[ # \]",
        r"It is \(#\), as before.",
        "- Cost: #",
        "所以#个。",
        "It costs more (#).",
    ),
]


def calculation(rng, depth):
    """Its text and its value. The text has only the brackets that precedence needs."""
    if not depth or rng.random() < 0.2:
        number = Fraction(rng.randint(1, 10 ** rng.randint(1, 6)), rng.choice([1, 1, 1, 10, 4]))
        grouped = number.denominator == 1 and rng.random() < 0.5
        return f"{int(number):,}" if grouped else f"{float(number):.12g}", number, 3
    sign = rng.choice("+-*/")
    (one, a, binds_a), (other, b, binds_b) = (calculation(rng, depth - 1) for _ in "ab")
    sign = "+" if sign == "/" and not b else sign
    binds = 1 if sign in "+-" else 2
    one, other = (
        (f"({one})" if binds_a < binds else one),
        (f"({other})" if binds_b <= binds else other),
    )
    value = a / b if sign == "/" else {"+": a + b, "-": a - b, "*": a * b}[sign]
    return f"{one} {rng.choice(SIGNS[sign])} {other}", value, binds


def rounded(value, places):
    digits = str(math.floor(abs(value) * 10**places + Fraction(1, 2))).zfill(places + 1)
    return "-" * (value < 0) + (f"{digits[:-places]}.{digits[-places:]}" if places else digits)


def statements(count, error):
    rng = random.Random(0)
    while count:
        text, value, binds = calculation(rng, 3)
        if binds < 3:
            count -= 1
            result = rounded(value + error, rng.choice([0, 1, 2, 4]))
            yield rng.choice(FRAMES).replace("#", f"{text} = {result}")


def findings_of(text):
    return review.review("", [text])[0]


def test_no_true_calculation_is_vetoed_and_hardly_any_is_doubted():
    found = {text: findings_of(text) for text in statements(1000, 0)}
    assert [text for text in found if found[text].slips] == []
    doubted = [text for text in found if found[text].calculations != {True}]
    assert len(doubted) <= 20, doubted


def test_nearly_every_changed_result_looks_wrong():
    missed = [text for text in statements(500, 7) if False not in findings_of(text).calculations]
    assert len(missed) <= 15, missed


def test_each_correction_is_the_true_value():
    rng = random.Random(0)
    corrected = 0
    for _ in range(500):
        text, value, _ = calculation(rng, 2)
        for slip in find_slips("", [f"{text} = {rounded(value * Fraction(9, 8), 2)}"]):
            corrected += 1
            assert slip.written.startswith(text)
            assert f" is {expressions.shown(value)}, not " in slip.reason
    assert corrected > 200


def test_no_result_that_was_reduced_by_a_modulus_is_vetoed():
    for a, b, modulus in itertools.product(range(2, 30, 3), range(2, 30, 4), (7, 12, 24, 26)):
        texts = [f"{a} + {b} = {(a + b) % modulus}", f"{a} * {b} = {a * b % modulus}"]
        assert find_slips("", texts) == []


def test_only_a_false_step_changes_the_solution():
    rng = random.Random(0)
    for _ in range(50):
        a, b, c = rng.randint(2, 12), rng.randint(1, 50), rng.randint(51, 200)
        steps = [
            f"We have {a}x + {b} = {c}.",
            f"Subtracting {b} from both sides, {a}x = {c - b}.",
            f"So x = {rounded(Fraction(c - b, a), 2)}.",
            f"Expanding, (y + {a})(y - {b}) = y^2 + ({a - b})y - {a * b}.",
        ]
        _, second, _, expanded = review.review("", steps)
        assert second.solutions == expanded.identities == {True}
        steps[1] = steps[1].replace(f"= {c - b}", f"= {c + b}")
        assert review.review("", steps)[1].solutions == {False}


SYMBOLS = r"""0 1 2 7 10 100 0.5 1,5 1,200 ½ 1/2 1e99 x y a π + - * / ^ ( ) { } | ! % $ = = = < ≈ :
, . ° \frac \sqrt \binom \boxed \text{ ² << >> ** _ \\ hours minutes km million per of and is So"""
PIECES = [*SYMBOLS.split(), "Expanding,", "The answer is", "remainder", "half of", "twice", "\n"]


@settings(max_examples=200, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=14).map(" ".join), max_size=3))
def test_any_text_is_read_and_each_slip_points_into_it(texts):
    for slip in find_slips(" ".join(texts[:1]), texts):
        assert slip.written and texts[slip.position][slip.start : slip.end] == slip.written


@pytest.mark.parametrize(
    "text",
    ["1 + 1 = 3, " * 5000, "1 + 1 = " * 5000, "(" * 5000 + "1 = 2", "2^" * 5000 + "2 = 3"],
    ids=["statements", "chain", "brackets", "tower"],
)
def test_the_work_on_a_claim_is_bounded(text, monkeypatch):
    additions = []
    monkeypatch.setitem(expressions.OPERATIONS, "+", lambda a, b: additions.append(a) or a + b)
    assert len(find_slips("", [text])) <= 200
    assert len(additions) <= 5000


def test_the_annotator_vetoes_only_what_is_sure():
    texts = ("3 + 4 = 7.", "6 * 7 = 43.", "So 2 ^ 3 = 9.", "(x + 1)^2 = x^2 + 7")
    (rows,) = CHECKS.annotate([Evidence("", texts, ((),) * len(texts))])
    names = ("provably_wrong", "arithmetic_wrong", "arithmetic_right", "not_an_identity")
    assert [[int(row[name]) for name in names] for row in rows] == [
        [0, 0, 1, 0],
        [1, 1, 0, 0],
        [0, 1, 0, 0],
        [0, 0, 0, 1],
    ]


def test_a_running_total_is_doubted_and_not_vetoed():
    (findings,) = review.review("", ["11 + 6 + 3 = 20 + 3 = 23"])
    assert False in findings.calculations
    assert not findings.slips


def test_with_50_labels_wrong_links_of_a_chain_cost_few_true_claims():
    kept, coverage = kept_of_chained_sums(50, new=100)
    assert kept > 0.8
    assert coverage > 0.85


@pytest.mark.parametrize("later", ["This is a contradiction.", "I mean 5."])
def test_beside_a_context_no_later_claim_changes_a_veto(later):
    def is_vetoed(texts, context):
        (rows,) = CHECKS.annotate([Evidence("", texts, ((),) * len(texts), context=context)])
        return rows[0]["provably_wrong"]

    assert is_vetoed(("She has two pens and three more. That is 2 + 3 = 6 pens.",), ("A source.",))
    assert is_vetoed(
        ("She has two pens and three more. That is 2 + 3 = 6 pens.", later), ("A source.",)
    )
    assert not is_vetoed(("She has two pens and three more. That is 2 + 3 = 6 pens.", later), ())
