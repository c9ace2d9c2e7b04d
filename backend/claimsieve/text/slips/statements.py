"""Finding equations and comparisons in a text, and where each of their sides begins and ends."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

from claimsieve.text.slips.expressions import Item, Number, Tree, operations, parse, read_number
from claimsieve.text.slips.notation import RELATION, Token, tokens
from claimsieve.text.units import is_measure

_SENTENCE_END = re.compile(r"[.?:;\n](?:(?<!\n)[ \n](?=\s*[A-Z])|(?<=\n)(?=[A-Z][a-z]{2}))")
_SIGNS = {
    **{"**": "^", "\\times": "*", "\\cdot": "*", "\\div": "÷", "divided by": "÷"},
    **{"multiplied by": "*", "times": "*", "plus": "+", "minus": "-"},
    **{"\\approx": "≈", "<=": "≤", ">=": "≥", "\\lt": "<", "\\gt": ">"},
    **{"\\le": "≤", "\\leq": "≤", "\\ge": "≥", "\\geq": "≥"},
}
_ENDS_A_SIDE = """
    is are was were be and or so then thus hence therefore if when since because but which that
    where while as has have had gives get gets we he she they it equals means than not will would
"""
_UNREADABLE = """
    sin cos tan cot sec csc log ln lg exp mod modulo gcd lcm max abs floor ceil choose
    factorial root pm am xor squared cubed power half halves third thirds fourths fifths tenths
    twice double triple negative o'clock
"""
_ENDING_WORDS, _UNREADABLE_WORDS = frozenset(_ENDS_A_SIDE.split()), frozenset(_UNREADABLE.split())
_MOST_UNIT_WORDS = 5
_JUNK = ("junk", "")
_CLOSE = ("close", ")")
_AMOUNTS = ("number", "mixed", "currency")
_OPERANDS = (*_AMOUNTS, "open", "function", "pi")


@dataclass(slots=True, eq=False)
class Side:
    """What stands between two relations, or between one and the prose around it."""

    start: int = 0
    end: int = 0
    items: list[Item] = field(default_factory=list)
    # The relation that leads to the next side of the statement.
    relation: str = ""
    tree: Tree | None = field(init=False)
    numbers: list[Number] = field(init=False)
    variables: set[str] = field(init=False)
    operations: set[str] = field(init=False)

    def finish(self) -> None:
        self.tree = None if _JUNK in self.items else parse(self.items)
        self.numbers = [item for item in self.items if isinstance(item, Number)]
        self.variables = {i[1] for i in self.items if isinstance(i, tuple) and i[0] == "variable"}
        self.variables.discard("π")
        self.operations = operations(self.tree)

    @property
    def is_bare(self) -> bool:
        """One number or letter, with nothing to work out."""
        return self.operations <= {"negative"}


class _Reader:
    """Gathers tokens into sides. Words after a number are its units; other words end the side."""

    def __init__(self, plain: str, start: int, end: int) -> None:
        self.plain = plain
        self.tokens = [*tokens(plain, start, end), *[Token("end", "", end, end)] * 3]
        self.at = 0
        self.statements: list[list[Side]] = []
        self.sides: list[Side] = []
        self.begin_side()

    def read(self) -> list[list[Side]]:
        while (token := self.tokens[self.at]).kind != "end":
            self.at += 1
            try:
                _HANDLERS.get(token.kind, _Reader.junk)(self, token)
            except ArithmeticError:
                self.junk(token)
        self.stop()
        return self.statements

    @property
    def ahead(self) -> Token:
        return self.tokens[self.at]

    @property
    def after_operand(self) -> bool:
        last = self.items[-1] if self.items else _JUNK
        return isinstance(last, Number) or last[0] in ("close", "variable", "postfix")

    def is_spaced(self, token: Token) -> bool:
        return self.plain[token.start - 1 : token.start] in " \t\n"

    def add(self, token: Token, *items: Item) -> None:
        side = self.sides[-1]
        if not self.items:
            side.start = token.start
        side.end = token.end
        self.unit_words = 0
        self.items.extend(items)

    def junk(self, token: Token) -> None:
        self.add(token, _JUNK)

    def stop(self, token: Token | None = None) -> None:
        if len(self.sides) > 1:
            if self.opened and self.opened[0][2]:
                # The bracket opened an aside, as in "= 7 (since".
                count, _, self.sides[-1].end = self.opened[0]
                del self.items[count:]
            for side in self.sides:
                side.finish()
            self.statements.append(self.sides)
        elif not self.items:
            return
        self.sides = []
        self.begin_side()

    def begin_side(self) -> None:
        self.sides.append(Side())
        self.items = self.sides[-1].items
        # For each open bracket: its place in `items`, its end in the text, and, if it may open an
        # aside, where the side ended before it.
        self.opened: list[tuple[int, int, int]] = []
        self.unit_words = 0

    def line(self, token: Token) -> None:
        dangling = bool(self.items) and not self.after_operand and self.items[-1] != _JUNK
        if not (dangling or self.ahead.kind == "relation" or self.ahead.text == "+"):
            self.stop()

    def relation(self, token: Token) -> None:
        if self.opened:
            # The statement is inside the bracket, as in "12 pairs (24 / 2 = 12)".
            count, start, _ = self.opened[-1]
            inner = Side(start, self.sides[-1].end, self.items[count + 1 :])
            self.stop()
            self.sides = [inner]
        self.sides[-1].relation = _SIGNS.get(token.text, token.text)
        self.begin_side()

    def number(self, token: Token) -> None:
        number = read_number(token.text)
        before = self.tokens[self.at - 2]
        # In "2 hours 30 minutes" the number belongs to the one before, in a way that is not read.
        is_compound = self.unit_words and is_measure(before.text) and is_measure(self.ahead.text)
        if self.unit_words and not is_compound:
            self.stop()
        elif self.after_operand:
            self.junk(token)
        if before.kind == "word" and before.end == token.start and before.text.isascii():
            self.items.extend([] if self.items and not self.after_operand else [_JUNK])
        if before.kind == "currency":
            number.units = (before.text,)
            token = token._replace(start=before.start)
        self.add(token, number)

    def percent(self, token: Token) -> None:
        if self.items and isinstance(last := self.items[-1], Number):
            last.percent = True
            self.add(token)
        else:
            self.junk(token)

    def operator(self, token: Token) -> None:
        sign = _SIGNS.get(token.text, token.text)
        ahead = self.ahead
        tight = not self.is_spaced(token) and ahead.start == token.end
        if self.after_operand and ahead.kind == "word":
            is_unit = len(ahead.text) > 2 or is_measure(ahead.text)
            if sign == "/" and is_unit and (tight or self.unit_words):
                self.unit(token._replace(text="per"))
                return
            if sign == "-" and tight and (self.unit_words or len(ahead.text) > 2):
                return
        if sign == "^" and self.unit_words:
            is_braced = ahead.kind == "open"
            self.at = min(self.at + (3 if is_braced else 1), len(self.tokens) - 3)
            self.power(self.tokens[self.at - (2 if is_braced else 1)])
            return
        if not self.items and len(self.sides) == 1:
            lead = self.plain[max(token.start - 20, 0) : token.start].rpartition("\n")[2]
            if sign in "-*" and not lead.strip() and self.is_spaced(ahead):
                return  # A bullet.
            if self.is_spaced(ahead) or lead[-1:].isalnum():
                self.junk(token)
        self.add(token, ("operator", "tight /" if sign == "/" and tight else sign))

    def power(self, token: Token) -> None:
        digits = unicodedata.normalize("NFKC", token.text)
        if self.unit_words:
            self.unit(token._replace(text=f"^{digits}"))
        else:
            self.add(token, ("operator", "^"), read_number(digits))

    def function(self, token: Token) -> None:
        if self.unit_words:
            self.stop()
        name = {"ac": "/", "om": "choose"}.get(token.text[-2:], "√")
        if self.ahead.text == "[" or (name in ("/", "choose") and self.ahead.text != "{"):
            self.junk(token)
        self.add(token, ("function", name))

    def word(self, token: Token) -> None:
        word = token.text.lower()
        if self.after_operand and self.ahead.kind in _OPERANDS and self.is_times(word, token):
            self.add(token, ("operator", _SIGNS.get(word, "*")))
        elif len(word) == 1 and word < "\u0400" and not self.is_prose_letter(word, token):
            self.variable(token)
        elif self.is_unknown_maths(word, token):
            if self.unit_words and len(self.sides) > 1:
                self.stop()
            self.junk(token)
        elif not self.after_operand or word in _ENDING_WORDS or self.unit_words >= _MOST_UNIT_WORDS:
            self.stop()
        elif word.isascii() and not self.is_spaced(token) and len(word) < 4 and self.is_bare_word():
            self.add(token, *(("variable", letter) for letter in token.text))
        else:
            self.unit(token._replace(text=word))

    def is_unknown_maths(self, word: str, token: Token) -> bool:
        is_called = self.ahead.kind == "open" and self.ahead.start == token.end
        return word in _UNREADABLE_WORDS or (word.isascii() and is_called)

    def is_bare_word(self) -> bool:
        """Whether the letters just read follow a number directly and are no unit, as in "2ab"."""
        return not self.unit_words and not is_measure(self.tokens[self.at - 1].text)

    def is_times(self, word: str, token: Token) -> bool:
        if word == "x":
            return self.ahead.kind != "open" or self.is_spaced(token)
        if word == "of":
            last = self.items[-1]
            fraction = last == _CLOSE or self.items[-2:-1] == [("operator", "tight /")]
            share = isinstance(last, Number) and (last.percent or last.value < 1)
            return not self.unit_words and (fraction or share)
        return word in _SIGNS

    def is_prose_letter(self, letter: str, token: Token) -> bool:
        ahead = self.ahead
        introduces = len(ahead.text) > 1 if ahead.kind == "word" else ahead.kind in _AMOUNTS
        if introduces and self.is_spaced(ahead):
            is_name = token.text.isupper() and not self.items and ahead.kind in _AMOUNTS
            if is_name or (letter in "ai" and (self.is_spaced(token) or not self.items)):
                return True
        # In "5m" the letter may be a variable, and in "5 m" it is a unit.
        follows_number = bool(self.items) and isinstance(self.items[-1], Number)
        stands_apart = self.is_spaced(token) or self.unit_words > 0
        return follows_number and stands_apart and is_measure(letter)

    def variable(self, token: Token) -> None:
        name = token.text
        ahead = self.ahead
        if self.unit_words:
            self.stop()
        if ahead.kind == "subscript":
            self.at += 1
            name += ahead.text
            token = token._replace(end=ahead.end)
        elif ahead.kind == "open" and name not in "abcmnxyz":
            self.junk(token)
        self.add(token, ("variable", name))

    def unit(self, token: Token) -> None:
        last = next((item for item in reversed(self.items) if isinstance(item, Number)), None)
        if last is None or self.items[-1] not in (last, _CLOSE):
            self.stop()
            return
        last.units += (token.text,)
        self.unit_words += 1
        if self.ahead.kind in ("operator", "relation") or self.unit_words == 1:
            self.sides[-1].end = token.end

    def open(self, token: Token) -> None:
        aside = self.after_operand and self.is_spaced(token) and token.text == "("
        if aside:
            for length, inner in enumerate(self.tokens[self.at : self.at + 16], 1):
                if inner.kind in ("relation", "open"):
                    break
                if inner.kind == "close":
                    within = self.tokens[self.at : self.at + length]
                    if any(t.kind == "word" and len(t.text) > 1 for t in within):
                        self.at += length
                        return
                    break
        if self.unit_words:
            self.stop()
            aside = False
        self.opened.append((len(self.items), token.end, self.sides[-1].end if aside else 0))
        self.add(token, ("open", "("))

    def close(self, token: Token) -> None:
        if self.opened:
            self.opened.pop()
            self.add(token, _CLOSE)
        elif len(self.sides) > 1 or (len(self.items) == 1 and self.ahead.kind != "operator"):
            self.stop()
        else:
            self.junk(token)


_HANDLERS = {
    **{kind: getattr(_Reader, kind) for kind in ("number", "percent", "relation")},
    **{kind: getattr(_Reader, kind) for kind in ("operator", "power", "function", "word")},
    **{kind: getattr(_Reader, kind) for kind in ("open", "close", "line")},
    "stop": _Reader.stop,
    "mixed": _Reader.number,
    "degree": lambda reader, token: reader.unit(token._replace(text="degrees")),
    "currency": lambda reader, token: None,
    "pi": lambda reader, token: reader.add(token, ("variable", "π")),
    "factorial": lambda reader, token: reader.add(token, ("postfix", "!")),
}


def statements(plain: str) -> Iterator[list[Side]]:
    """Each chain of sides that relations join, in a text without markup."""
    ends = [0, *(found.end() for found in _SENTENCE_END.finditer(plain)), len(plain)]
    for start, end in itertools.pairwise(ends):
        if RELATION.search(plain, start, end):
            yield from _Reader(plain, start, end).read()
