import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claimsieve.text.spans import spans
from claimsieve.text.splitting import claim_bounds, locate, split_claims

PIECES = [
    *("$", "$$", "\\[", "\\]", "\\(", "\\)", "\\begin{align}", "\\end{align}", "```", "**", "## "),
    *("\n", "\r\n", " ", ". ", "? ", ":", "=", "。", "\0", "\u2028", "-"),
    *("Step 1", "3.5", "1.", "Mr.", "So x", "and", "Then we add"),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).map("".join)

STEPS = {
    "decimals": (" ", ["We get 3.5 litres.", "Half of it is 1.75."]),
    "last line without a stop": (" ", ["Add them.", "The total is 7"]),
    "money": (" ", ["A pen costs $5.", "A book costs $7.", "Both cost $12."]),
    "inline maths": (" ", ["We get $x = 1. Y$ here.", r"Then \(a. B\) holds."]),
    "factorial": (" ", ["There are 5! Orders in all.", "That is 120."]),
    "abbreviations": (" ", ["Mr. Lee buys approx. 3 kg.", "He pays."]),
    "display maths": ("\n", ["Solve it:\n$$\nx = 1. \\\\\nY = 2\n$$", "Thus x is 1."]),
    "spaced display rows": ("\n", ["We have\n\\[\na = 1. \\\\[2pt]\nB = 2\n\\]", "So it holds."]),
    "environment": ("\n", ["Note:\n\\begin{align*}\na &= 1.\nB &= 2\n\\end{align*}", "Done."]),
    "code": ("\n", ["Run this:\n```\nx = 1\nPrint(x)\n```", "It prints 1."]),
    "headings": ("\n\n", ["## Setup\nLet x = 3.", "**Solve**\nThen 2x = 6."]),
    "list markers": ("\n", ["1. We add 2 + 3 = 5.", "2. We double it to 10."]),
    "instruction": ("\n", ["Step 1: Calculate the total.\n3 + 4 = 7.", "So it is 7."]),
    "continued equation": ("\n", ["x = 3 + 4\n= 7", "So x is odd."]),
    "rule": ("\n", ["First.\n---", "Second."]),
    "chinese": ("", ["先加。", "再减。"]),
}


@pytest.mark.parametrize(("between", "steps"), STEPS.values(), ids=STEPS)
def test_each_step_is_one_claim(between, steps):
    assert split_claims(between.join(steps)) == steps


@settings(max_examples=300)
@given(texts)
def test_only_white_space_lies_outside_the_claims(text):
    claims = split_claims(text)
    assert "".join("".join(claims).split()) == "".join(text.split())
    assert all(claim and claim == claim.strip() for claim in claims)
    assert locate(claims, text) == claim_bounds(text)


@settings(max_examples=300)
@given(texts)
def test_spans_cover_the_text(text):
    assert "".join(text[span.start : span.end] for span in spans(text)) == text


def test_money_is_not_maths():
    found = [(span.kind, span.content) for span in spans(r"$5 and $7, so $x=2$ or \[y\]")]
    assert found == [
        ("text", "$5 and $7, so "),
        ("inline", "x=2"),
        ("text", " or "),
        ("display", "y"),
    ]


def test_claims_that_leave_words_out_are_not_located():
    assert locate(["One.", "Three."], "One. Two. Three.") is None
    assert locate(["One."], "One. Two.") is None
