"""Whether the arithmetic and algebra written in a claim hold."""

import re
from collections.abc import Iterator

from claimsieve.features.interface import Evidence, FunctionAnnotator
from claimsieve.text.numbers import final_number
from claimsieve.text.slips.review import review

DESCRIPTIONS = {
    "provably_wrong": "A statement in it is provably wrong",
    "arithmetic_wrong": "A calculation in it looks wrong",
    "arithmetic_right": "It has calculations, and all are right",
    "algebra_right": "An identity holds, or an equation keeps its earlier solution",
    "not_an_identity": "Two sides in the same variables differ",
    "solution_changed": "A linear equation has another solution than the one before",
    "fraction_appears": "Introduces a fraction where the question has whole numbers",
    "negative_result": "A result is negative",
    "answer_ends_in_fraction": "The final number is a fraction, unlike the question's",
}
_NEGATIVE_RESULT = re.compile(r"=\s{0,3}\\?\$?[-−]\\?\$?\d")


def _compute(evidence: Evidence) -> Iterator[dict[str, float]]:
    whole_givens = all(number.is_integer() for number in evidence.given)
    final = final_number(evidence.texts[-1]) if evidence.texts else None
    # An answer with a context may be filtered as it is written, so nothing after a claim may count.
    findings = review(evidence.question, evidence.texts, looks_ahead=not evidence.context)
    for text, found, introduced in zip(evidence.texts, findings, evidence.introduced, strict=True):
        yield {
            "provably_wrong": bool(found.slips),
            "arithmetic_wrong": False in found.calculations,
            "arithmetic_right": found.calculations == {True},
            "algebra_right": True in found.identities or True in found.solutions,
            "not_an_identity": False in found.identities,
            "solution_changed": False in found.solutions,
            "fraction_appears": whole_givens and any(not n.is_integer() for n in introduced),
            "negative_result": bool(_NEGATIVE_RESULT.search(text)),
            "answer_ends_in_fraction": whole_givens
            and final is not None
            and not final.is_integer(),
        }


CHECKS = FunctionAnnotator(
    "checks",
    _compute,
    DESCRIPTIONS,
    version=4,
    streams=tuple(name for name in DESCRIPTIONS if name != "answer_ends_in_fraction"),
)
