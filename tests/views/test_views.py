import html
import re
from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claimsieve.evaluation.metrics import Row
from claimsieve.views.tables import results_csv
from claimsieve.views.typeset import typeset

PIECES = [
    "$",
    "$$",
    r"\(",
    r"\)",
    r"\text{",
    r"\href{",
    r"\style{",
    "{",
    "}",
    "<b>",
    "<script>",
    '"',
    "x",
    r"\frac",
    "&",
    " ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_only_mathml_is_ever_markup(text):
    for tag in re.findall(r"<[^>]*>", typeset(text)):
        assert re.fullmatch(r'</?m[a-z]+( (?!href|style|on)[a-z]+="[^"]*")*>', tag)


@pytest.mark.parametrize(
    "text",
    ["$5 and $7", "a <= b :smile: ![x](y)", r"$\text{<b>}$", r"$\href{a}{b}$", r"$\left( x$"],
)
def test_money_markup_and_broken_maths_stay_as_typed(text):
    assert typeset(text) == html.escape(text)


def test_maths_is_typeset():
    assert "<mfrac>" in typeset(r"so \(\frac{1}{2}\) remains")


def test_a_cell_never_starts_a_formula():
    row = Row("=cmd()", *[0.5] * (len(fields(Row)) - 1))
    assert results_csv([row]).splitlines()[1].startswith("'=cmd(),0.5")
