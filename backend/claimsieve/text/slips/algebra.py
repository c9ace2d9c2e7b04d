"""Equations with variables: whether one is an identity, and whether it keeps its solution."""

import functools
from fractions import Fraction

from claimsieve.hashing import unit_hash
from claimsieve.text.slips.expressions import Node, Number, Tree, as_written, value
from claimsieve.text.slips.statements import Side


@functools.lru_cache(maxsize=256)
def _arbitrary(name: str) -> Fraction:
    """A value at which hardly any equation holds, unless it holds at all values."""
    return Fraction(1000 + int(unit_hash(name) * 9000), 997)


def _degree(tree: Tree | None) -> int | None:
    """At most that of the polynomial, or None if it is no polynomial."""
    if not isinstance(tree, Node):
        return int(isinstance(tree, str) and tree != "π")
    degrees = [degree for part in tree.parts if (degree := _degree(part)) is not None]
    if len(degrees) < len(tree.parts):
        return None
    match tree:
        case Node("+" | "-" | "negative"):
            return max(degrees)
        case Node("*"):
            return sum(degrees)
        case Node("/") if not degrees[1]:
            return degrees[0]
        case Node("^", (_, Number(power))) if power.denominator == 1:
            return degrees[0] * power.numerator
    return None if any(degrees) else 0


def _gap(left: Side, right: Side, at: dict[str, Fraction]) -> Fraction:
    assert left.tree and right.tree

    def valuation(leaf: Number | str) -> Fraction:
        return at[leaf] if isinstance(leaf, str) and leaf in at else as_written(leaf)

    return value(left.tree, valuation) - value(right.tree, valuation)


def is_identity(left: Side, right: Side) -> bool | None:
    """None unless both sides have the same variables."""
    if left.variables != right.variables:
        return None
    gap = _gap(left, right, {name: _arbitrary(name) for name in left.variables})
    return abs(gap) < Fraction(1, 10**9)


def solution(left: Side, right: Side) -> tuple[str, Fraction] | None:
    """The variable of a linear equation that has only one, and its value."""
    names = left.variables | right.variables
    if len(names) != 1 or not {_degree(left.tree), _degree(right.tree)} <= {0, 1}:
        return None
    (name,) = names
    at_0, at_1 = (_gap(left, right, {name: Fraction(point)}) for point in (0, 1))
    return (name, at_0 / (at_0 - at_1)) if at_0 != at_1 else None
