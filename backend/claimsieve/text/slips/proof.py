"""When a calculation is provably wrong: it was read whole, and no reading makes it right.

Each test here can only withhold the veto. What it lets pass still counts as looking wrong.
"""

import contextlib
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from claimsieve.text.numbers import mentioned, numbers
from claimsieve.text.slips.arithmetic import readings, spread, value_with
from claimsieve.text.slips.expressions import Number, as_written, shown
from claimsieve.text.slips.statements import Side

_FOUR_OPERATIONS = {"+", "-", "*", "/", "negative"}
_SENTENCE_ENDS = (". ", "? ", "! ")
# Blank space, and what opens or closes a formula.
_FRAME = " \t\n$\\[]{}"
_QUOTES = frozenset('"“”„«»‘「『`>')
# After one of these, a number is the end of a longer expression: "half of 10 + 2 = 6".
_JOINING = frozenset({"of", "than", "times", "plus", "minus", "over", "by", "less", "from"})
# Only words can tell that a statement is assumed, reported or denied.
_NOT_ASSERTED = re.compile(
    r"\b(?:if|whether|suppos|assum|imagine|would|claim|says|said|wr[io]te|think|thought|not\b|"
    r"cannot|never|false|wrong|incorrect|mistake|error|typo|contradict|absurd|impossible)|n't",
    re.IGNORECASE,
)


class Surroundings(NamedTuple):
    """The question, and the answer's text on either side of a calculation."""

    question: str
    before: str
    after: str


def _since_last(text: str, ends: tuple[str, ...]) -> str:
    return text[max((text.rfind(end) + len(end) for end in ends if end in text), default=0) :]


def _sentence_before(around: Surroundings) -> str:
    """With the line that leads up to it, unless that ends in a full stop."""
    return _since_last(around.before, (*_SENTENCE_ENDS, ".\n"))


def _is_plain(number: Number) -> bool:
    """It has no percent sign, and its points and commas can mean only one thing."""
    has_thousands = "," in number.text and not number.decimals
    return not number.percent and (not number.others or has_thousands)


def _is_only_named(working: Side, result: Number) -> bool:
    """The working is in one currency or has no unit, and a word only names what is counted."""
    currency = tuple(unit for unit in result.units[:1] if not unit.isalpha())
    if any(number.units not in ((), currency) for number in working.numbers):
        return False
    if result.units == currency:
        return True
    # A word may give the digits after a point another meaning, as in "4.3 + 2.4 = 7.1 overs".
    is_count = bool(currency) or not any(number.decimals for number in working.numbers)
    # Scripts without capitals often have no spaces either, so their "word" may be a whole clause.
    return is_count and result.units[-1].lower() != result.units[-1].upper()


def _is_plain_arithmetic(working: Side, result: Side, written: str) -> bool:
    """The four operations on plain numbers give one number, and no unit changes on the way."""
    if working.is_bare or not result.is_bare or len(result.numbers) != 1:
        return False
    # An aside in brackets is passed over, so it must hold no number: "$20 (for 3 people)".
    if len(numbers(written)) != len(working.numbers):
        return False
    if not working.operations <= _FOUR_OPERATIONS or ("variable", "π") in working.items:
        return False
    # A product without a sign may be a footnote: "120 (1) + 80 (2)".
    signs = [item for item in working.items if isinstance(item, tuple)]
    if sum(kind in ("operator", "function") for kind, _ in signs) < len(working.numbers) - 1:
        return False
    # Among signs with spaces, one with none may make a range, a date or a score: "3 * 40-50".
    words = written.split()
    if len(words) > 1 and any(sign in word.strip("(-/") for word in words for sign in "-/"):
        return False
    # Accountants put a loss in brackets.
    if any(f"({''.join(n.units)}{n.text})" in written for n in working.numbers):
        return False
    is_plain = all(map(_is_plain, [*working.numbers, *result.numbers]))
    return is_plain and _is_only_named(working, result.numbers[0])


def _stands_free(working: Side, result: Number, around: Surroundings) -> bool:
    """No unread word or number touches it, and it ends its sentence or its line."""
    ending = around.after.partition("\n")[0].lstrip(_FRAME)
    if not (around.after.lstrip(" $").startswith("\\]") or ending[:2].strip() in ("", ".")):
        return False
    # Another clause may qualify it, as in "With the driver, ...". One word, as in "So,", cannot.
    lead = _since_last(around.before, (*_SENTENCE_ENDS, ": ", "\n", "=")).strip(_FRAME + "-*#")
    words = lead.lower().replace("'", "").split()
    words[:1] = [word.removesuffix(",") for word in words[:1]]
    if words and (words[-1] in _JOINING or not all(map(str.isalpha, words))):
        return False
    said = "".join(filter(str.isalpha, _sentence_before(around)))
    if said.lower() in ("", "so", "then", "thus", "hence", "therefore"):
        return True
    # In prose it must be the answer's own working: on known numbers, or from one to an amount.
    known = mentioned(around.question) | mentioned(around.before)
    are_known = [float(number.value) in known for number in working.numbers]
    return any(are_known) if result.units else all(are_known)


def _is_asserted(worked: Fraction, result: Number, around: Surroundings) -> bool:
    """It is not quoted, in another base, taken from the question, or put right afterwards."""
    # An equation in the question may be the one under discussion, or may define an operator.
    if "=" in around.question or float(result.value) in numbers(around.question):
        return False
    if "base " in f"{around.question} {around.before}".lower():
        return False
    sentence = _sentence_before(around)
    if float(worked) in numbers(sentence) + numbers(around.after):
        return False
    following = around.after.lstrip(_FRAME + ".").replace("\n", " ").partition(". ")[0]
    is_quoted = not _QUOTES.isdisjoint(sentence) or around.before.count("```") % 2 == 1
    return not is_quoted and not _NOT_ASSERTED.search(f"{sentence} {following}")


def _in_base(base: int, number: Number) -> Fraction:
    return Fraction(int(number.text, base))


def _on_a_clock(number: Number) -> Fraction:
    """In minutes, so that "1030 + 45" is "1115"."""
    hours, minutes = divmod(number.value * (100 if number.decimals else 1), 100)
    if minutes >= 60:
        raise ValueError
    return hours * 60 + minutes


def _in_other_systems(working: Side, result: Side) -> Iterator[bool]:
    """Whether it holds in each system that its digits allow."""
    bases: list[Callable[[Number], Fraction]] = [partial(_in_base, n) for n in (2, 8, 16)]
    for system in [*bases, _on_a_clock]:
        with contextlib.suppress(ValueError, ArithmeticError):
            yield value_with(working, system) == value_with(result, system)


def _may_be_right(working: Side, result: Side) -> bool:
    (number,) = result.numbers
    worked, stated = next(readings(working, result))
    # A slip is a near miss. Another unit, scale or sign, or a modulus, at least halves or doubles.
    if not worked or not Fraction(1, 2) < stated / worked < 2:
        return True
    # A count of days or of fence posts may include both of its ends, or neither.
    if working.operations <= {"-", "/"} and len(working.numbers) == 2 and abs(worked - stated) == 1:
        return True
    # The result may be rounded either way at its last digit but 0, and so may each decimal.
    digits = str(number.value)
    places = number.decimals or len(digits.rstrip("0")) - len(digits)
    margin = Fraction(10) ** -places + spread(working, [n for n in working.numbers if n.decimals])
    is_rounded = abs(worked - stated) < margin
    return is_rounded or (not number.units and any(_in_other_systems(working, result)))


def disproof(working: Side, result: Side, plain: str, around: Surroundings) -> str | None:
    """Why an equation that looks wrong is surely so, or None if there is any doubt."""
    written = " ".join(plain[working.start : working.end].split())
    if working.relation != "=" or not _is_plain_arithmetic(working, result, written):
        return None
    worked, (stated,) = value_with(working, as_written), result.numbers
    is_whole = _stands_free(working, stated, around) and _is_asserted(worked, stated, around)
    if not is_whole or _may_be_right(working, result):
        return None
    return f"{written} is {shown(worked)}, not {shown(value_with(result, as_written))}."
