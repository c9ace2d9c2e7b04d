"""One pass over an answer: what holds in each claim, what looks wrong, and what is provably so."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from claimsieve.text.numbers import CALCULATOR
from claimsieve.text.slips.algebra import is_identity, solution
from claimsieve.text.slips.arithmetic import holds
from claimsieve.text.slips.notation import RELATION, without_markup
from claimsieve.text.slips.proof import Surroundings, disproof
from claimsieve.text.slips.statements import Side, statements

# No real claim states more. Past this many, the rest of a claim goes unchecked.
_MOST_RELATIONS = 200
# How many claims, and how many characters, are read on either side of a wrong calculation.
_CLAIMS_AROUND = 10
_REACH = 1000


@dataclass(frozen=True, slots=True)
class Slip:
    """A provably wrong statement: characters `start` to `end` of the claim at `position`."""

    position: int
    start: int
    end: int
    written: str
    reason: str


@dataclass(slots=True)
class Findings:
    """Of one claim. A set holds True if such a statement is right, and False if one looks wrong."""

    calculations: set[bool] = field(default_factory=set)
    identities: set[bool] = field(default_factory=set)
    solutions: set[bool] = field(default_factory=set)
    # A calculation that looks wrong ends in one number, and so is no running total.
    has_wrong_result: bool = False
    slips: list[Slip] = field(default_factory=list)


def _links(plain: str) -> Iterator[tuple[Side, Side, bool]]:
    """Each pair of readable sides that a relation joins, and whether it opens its chain."""
    pairs = (
        (left, right, left is chain[0])
        for chain in statements(plain)
        for left, right in itertools.pairwise(chain)
    )
    within_bounds = itertools.islice(pairs, _MOST_RELATIONS)
    return (link for link in within_bounds if link[0].tree and link[1].tree)


def _calculate(left: Side, right: Side, plain: str, found: Findings) -> bool:
    """Record whether a calculation holds, and say if it looks wrong."""
    verdict = holds(left, right, plain)
    if verdict is not None:
        found.calculations.add(verdict)
    found.has_wrong_result |= verdict is False and right.is_bare
    return verdict is False


class _Reviewer:
    def __init__(self, question: str, texts: Sequence[str], looks_ahead: bool) -> None:
        self.question = question
        self.texts = texts
        self.looks_ahead = looks_ahead
        self.solved: dict[str, Fraction] = {}

    def claim(self, position: int) -> Findings:
        text = self.texts[position]
        found = Findings()
        if not RELATION.search(text) and text.isascii():
            return found
        plain = without_markup(text)
        # GSM8K's notes, as in "<<9+4=13>>", are calculations of their own.
        notes = "; ".join(CALCULATOR.findall(text))
        for source in (plain, notes):
            for left, right, opens_chain in _links(source):
                with contextlib.suppress(ArithmeticError):
                    if not left.variables and not right.variables:
                        is_wrong = _calculate(left, right, source, found)
                        if is_wrong and source is plain:
                            found.slips += self.slips(position, plain, left, right)
                    elif opens_chain and left.relation == "=":
                        self.follow(left, right, found)
        return found

    def follow(self, left: Side, right: Side, found: Findings) -> None:
        """Compare an equation's solution with the last one that its variable had."""
        if (identity := is_identity(left, right)) is not None:
            found.identities.add(identity)
        if not identity and (solved := solution(left, right)):
            name, root = solved
            if name in self.solved:
                found.solutions.add(abs(root - self.solved[name]) <= abs(root) / 200)
            self.solved[name] = root

    def slips(self, position: int, plain: str, working: Side, result: Side) -> Iterator[Slip]:
        start, end = working.start, result.end
        earlier = self.texts[max(position - _CLAIMS_AROUND, 0) : position]
        later = self.texts[position + 1 : position + _CLAIMS_AROUND] if self.looks_ahead else ()
        around = Surroundings(
            self.question,
            "\n".join([*(text[-_REACH:] for text in earlier), plain[:start]])[-_REACH:],
            "\n".join([plain[end:], *(text[:_REACH] for text in later)])[:_REACH],
        )
        if reason := disproof(working, result, plain, around):
            text = self.texts[position]
            end = _end_of_markup(text, start, end)
            yield Slip(position, start, end, text[start:end], reason)


def _end_of_markup(text: str, start: int, end: int) -> int:
    """Where a span ends once the braces and the bold that it leaves open are closed."""
    while text.count("{", start, end) > text.count("}", start, end):
        if (close := text.find("}", end, end + 40)) < 0:
            break
        end = close + 1
    return end + 2 if text.count("**", start, end) % 2 and text.startswith("**", end) else end


def review(question: str, texts: Sequence[str], looks_ahead: bool = True) -> list[Findings]:
    """Check each claim. With `looks_ahead`, a later claim may deny or correct a false statement."""
    reviewer = _Reviewer(question, texts, looks_ahead)
    return [reviewer.claim(position) for position in range(len(texts))]


def find_slips(question: str, texts: Sequence[str]) -> list[Slip]:
    """The provably wrong statements in an answer's claims, in written order.

    >>> [slip.reason for slip in find_slips("What do ten cost?", ["They cost 10 * $16 = $170."])]
    ['10 * $16 is 160, not 170.']
    """
    return [slip for findings in review(question, texts) for slip in findings.slips]
