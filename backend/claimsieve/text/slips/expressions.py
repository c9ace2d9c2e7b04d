"""Written maths as a tree, and its exact value. Nothing is ever run as code."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from typing import NamedTuple

from claimsieve.text.numbers import exact_values

# These bound the work on one side of an equation, whatever it says.
_MOST_ITEMS = 120
_MOST_DIGITS = 60
_MOST_BITS = 4000
_LARGEST_FACTORIAL = 300

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
# A slash with no spaces makes a fraction, so "6 / 1/2" is 12.
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "÷": 2, "beside": 2, "tight /": 3, "^": 5}
_MEANING = {"÷": "/", "tight /": "/", "beside": "*"}


class Unreadable(ArithmeticError):
    """Not maths that can be worked out within the limits."""


@dataclass(slots=True, eq=False)
class Number:
    """A written number. `others` are its values where commas, points or spaces mean otherwise."""

    value: Fraction
    text: str = ""
    decimals: int = 0
    others: tuple[Fraction, ...] = ()
    percent: bool = False
    # Its currency sign, and the words after it.
    units: tuple[str, ...] = ()


class Node(NamedTuple):
    kind: str
    parts: tuple["Tree", ...]


# A string is a variable, or π.
Tree = Number | str | Node
# A number, or (kind, text) for a sign, a bracket, a function or a variable.
Item = Number | tuple[str, str]
Valuation = Callable[[Number | str], Fraction]


def read_number(written: str) -> Number:
    if len(written) > _MOST_DIGITS:
        raise Unreadable
    if written.isdecimal():
        return Number(Fraction(int(written)), written)
    try:
        (likeliest, *others), decimals = exact_values(written)
    except ValueError:
        raise Unreadable from None
    return Number(likeliest, written, decimals or 0, tuple(others))


class _Parser:
    def __init__(self, items: Sequence[Item]) -> None:
        self.rest = [("end", ""), *reversed(items)]

    def expression(self, above: int = 0) -> Tree:
        tree = self.operand()
        while True:
            ahead = self.rest[-1]
            kind, sign = ("number", "") if isinstance(ahead, Number) else ahead
            if kind == "postfix":
                self.rest.pop()
                tree = Node(sign, (tree,))
                continue
            if kind in ("end", "close"):
                return tree
            sign = sign if kind == "operator" else "beside"
            if (binding := _BINDING[sign]) <= above:
                return tree
            if kind == "operator":
                self.rest.pop()
            right = self.expression(binding - 1 if sign == "^" else binding)
            tree = Node(_MEANING.get(sign, sign), (tree, right))

    def operand(self) -> Tree:
        match self.rest.pop():
            case Number() as number:
                return number
            case ("variable", str(name)):
                return name
            case ("open", _):
                inner = self.expression()
                if self.rest.pop() == ("close", ")"):
                    return inner
            case ("operator", "-"):
                return Node("negative", (self.expression(_BINDING["^"] - 1),))
            case ("function", "/" | "choose" as name):
                return Node(name, (self.operand(), self.operand()))
            case ("function", str(name)):
                return Node(name, (self.operand(),))
        raise Unreadable


def parse(items: Sequence[Item]) -> Tree | None:
    if len(items) == 1 and isinstance(items[0], Number):
        return items[0]
    if len(items) > _MOST_ITEMS:
        return None
    parser = _Parser(items)
    try:
        tree = parser.expression()
    except Unreadable:
        return None
    return tree if len(parser.rest) == 1 else None


def operations(tree: Tree | None) -> set[str]:
    if not isinstance(tree, Node):
        return set()
    return {tree.kind}.union(*map(operations, tree.parts))


def as_written(leaf: Number | str) -> Fraction:
    if isinstance(leaf, Number):
        return leaf.value / 100 if leaf.percent else leaf.value
    if leaf == "π":
        return Fraction(math.pi)
    raise Unreadable


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if _bits(base) * abs(exponent) > _MOST_BITS or (base < 0 and exponent.denominator > 1):
        raise Unreadable
    if exponent.denominator == 1:
        return base**exponent.numerator
    rough = Fraction(float(base) ** float(exponent))
    neat = rough.limit_denominator(10**4)
    return neat if abs(neat - rough) <= rough / 10**14 else rough


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _count(number: Fraction) -> int:
    if number.denominator > 1 or not 0 <= number <= _LARGEST_FACTORIAL:
        raise Unreadable
    return number.numerator


OPERATIONS: dict[str, Callable[..., Fraction]] = {
    **_ARITHMETIC,
    "^": _power,
    "negative": operator.neg,
    "√": lambda number: _power(number, Fraction(1, 2)),
    "!": lambda number: Fraction(math.factorial(_count(number))),
    "choose": lambda n, k: Fraction(math.comb(_count(n), _count(k))),
}


def value(tree: Tree, valuation: Valuation = as_written) -> Fraction:
    """Exact, but for irrational numbers. Raises an ArithmeticError where there is none."""
    if not isinstance(tree, Node):
        return valuation(tree)
    result = OPERATIONS[tree.kind](*[value(part, valuation) for part in tree.parts])
    if _bits(result) > _MOST_BITS:
        raise Unreadable
    return result


def shown(number: Fraction) -> str:
    """A value as a person would write it.

    >>> shown(Fraction(27, 2)), shown(Fraction(22, 7))
    ('13.5', 'about 3.14286')
    """
    top, bottom = Decimal(number.numerator), Decimal(number.denominator)
    exact = Context(prec=30).divide(top, bottom)
    if exact == number:
        return f"{exact:f}" if abs(exact.adjusted()) < 30 else f"{exact.normalize():e}"
    rough = Context(prec=max(6, exact.adjusted() + 3) if exact.adjusted() < 20 else 6).plus(exact)
    return f"about {rough:g}"
