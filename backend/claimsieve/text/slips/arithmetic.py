"""Whether an equation or a comparison between numbers looks right. This only feeds features."""

import operator
import re
from collections.abc import Callable, Iterator
from fractions import Fraction

from claimsieve.text import units
from claimsieve.text.slips.expressions import Node, Number, Tree, as_written, value
from claimsieve.text.slips.statements import Side

_COMPARISONS = {"<": operator.lt, ">": operator.gt, "≤": operator.le, "≥": operator.ge}
# A calculator's last digits, as in "0.1 + 0.2 = 0.30000000000000004".
_FLOAT_ERROR = Fraction(1, 10**13)
_REMAINDER = re.compile(r"(\d{1,12})[\s,]*(?:with an? )?remainder(?: of)?\s+(\d{1,12})\b")


def value_with(side: Side, reading: Callable[[Number], Fraction]) -> Fraction:
    """The side's value when each of its numbers is read in this way."""
    assert side.tree
    return value(side.tree, lambda n: reading(n) if isinstance(n, Number) else as_written(n))


def spread(side: Side, loose: list[Number]) -> Fraction:
    """How far the side may be off if these numbers were rounded to their last digit."""

    def with_half_a_digit_more(moved: Number) -> Fraction:
        half = Fraction(10) ** -moved.decimals / (200 if moved.percent else 2)
        return value_with(side, lambda n: as_written(n) + (half if n is moved else 0))

    gaps = (abs(with_half_a_digit_more(n) - value_with(side, as_written)) for n in loose)
    return sum(gaps, Fraction(0))


def _as_markup(tree: Tree) -> Tree:
    """As a shop means "80 - 25%"."""
    if not isinstance(tree, Node):
        return tree
    parts = tuple(map(_as_markup, tree.parts))
    if tree.kind in ("+", "-") and isinstance(parts[1], Number) and parts[1].percent:
        return Node("*", (parts[0], Node(tree.kind, (Number(Fraction(1)), parts[1]))))
    return Node(tree.kind, parts)


def _measures(side: Side) -> set[units.Measure]:
    return {measure for number in side.numbers for measure, _ in units.measures(number.units)}


def readings(working: Side, result: Side) -> Iterator[tuple[Fraction, Fraction]]:
    """The values that the sides may have, in the result's notation and unit, plainest first."""
    assert working.tree

    def both(reading: Callable[[Number], Fraction]) -> tuple[Fraction, Fraction]:
        return value_with(working, reading), value_with(result, reading)

    points = 100 if result.is_bare and any(n.percent for n in result.numbers) else 1
    worked, stated = both(as_written)
    stated *= points
    yield worked * points, stated
    numbers = [*working.numbers, *result.numbers]
    if any(number.others for number in numbers):
        yield both(lambda n: n.others[0] if n.others else as_written(n))
    if any(number.percent for number in numbers):
        yield value(_as_markup(working.tree)) * points, stated
        if "*" not in working.operations or "/" in working.operations:
            yield both(lambda n: n.value)
        if any(number.value == 100 for number in numbers):
            yield worked * (1 if points > 1 else 100), stated
    if result.numbers and len(_measures(working) | _measures(result)) > 1:
        unit = units.size(result.numbers[-1].units)
        in_base_units = both(lambda n: as_written(n) * units.size(n.units))
        yield in_base_units[0] / unit, in_base_units[1] / unit
    for measure in _measures(result) - _measures(working):
        for factor in units.SILENT_FACTORS.get(measure.kind, ()):
            yield from ((worked / factor, stated), (worked * factor, stated))
        if measure.kind == "scale":
            yield worked / units.size([measure.name]), stated


def _agree(working: Side, result: Side, worked: Fraction, stated: Fraction) -> bool:
    """Whether the two values are the same, but for rounding."""
    gap, size = abs(worked - stated), abs(worked)
    is_whole = worked.denominator == stated.denominator == 1
    if "≈" in (working.relation, result.relation) and gap <= size / 100:
        return True
    if not gap or (("variable", "π") in working.items and gap <= size / 1000):
        return True
    if gap <= size * _FLOAT_ERROR and not is_whole:
        return True
    if not result.is_bare or not result.numbers:
        known = {number.value for number in working.numbers}
        new = [n for n in result.numbers if n.decimals and n.value not in known]
        return gap <= 2 * spread(result, new)
    # A quotient is often cut off, and a count of things is rounded up.
    step = Fraction(10) ** -result.numbers[0].decimals
    is_cut = "/" in working.operations and (abs(stated) < size or bool(result.numbers[0].units))
    return gap < step if is_cut else gap <= step / 2


def _remainder_holds(left: Side, right: Side, plain: str) -> bool | None:
    """None unless it is a division with a remainder, as in "17 / 5 = 3 remainder 2"."""
    found = _REMAINDER.match(plain, right.start)
    if not found or left.operations != {"/"} or len(left.numbers) != 2:
        return None
    top, bottom = (number.value for number in left.numbers)
    return int(found[1]) * bottom + int(found[2]) == top


def holds(left: Side, right: Side, plain: str) -> bool | None:
    """None if the sides state no calculation, as in "2 weeks = 130 * 14" or "25% = 15 pupils"."""
    if compare := _COMPARISONS.get(left.relation):
        has_units = any(number.units for number in [*left.numbers, *right.numbers])
        return None if has_units else compare(*next(readings(left, right)))
    if (verdict := _remainder_holds(left, right, plain)) is not None:
        return verdict
    working, result = (right, left) if left.is_bare and not right.is_bare else (left, right)
    if any(_agree(working, result, *values) for values in readings(working, result)):
        return True
    is_amount = left.is_bare and any(number.units or number.percent for number in left.numbers)
    return None if is_amount or working.is_bare else False
