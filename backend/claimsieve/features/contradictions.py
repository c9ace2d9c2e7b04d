"""Where a claim matches its source, but for a negation or a figure. It needs no model.

A word or a figure has a place: the content words on either side of it. A claim is held against
the likest place in the closest passages. It contradicts them if only one of the two denies the
word there, or if they have different figures there.
"""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from claimsieve.features.context import named_flags
from claimsieve.features.interface import Evidence, FunctionAnnotator, Row
from claimsieve.features.passages import UNKNOWN, Passages, normalised, stems
from claimsieve.text.numbers import SPELLED_NUMBER, in_digits
from claimsieve.text.units import QUANTITY, Quantity, quantity_at, value_in
from claimsieve.text.words import share_in

DESCRIPTIONS = {
    "negation_flipped": "It denies what its source says, or says what its source denies",
    "figure_changed": "Its source has another number, sign, currency or unit in the same place",
}

# Content words on each side that make up a place, and that a negation bears on.
_REACH = 3
# A claim with a smaller share of its content words in the closest passages is merely unsupported.
_LEAST_MATCH = 0.3
# Two places are alike if they share this many words, of six.
_ALIKE = 2
# Of one sentence. Each is held against each of the source's.
_MOST_FIGURES = 40
_TOKEN = re.compile(r"[^\W_]+(?:['’][a-z]+)?")
_CLAUSE_BREAK = re.compile(
    r"[;:()—]|[,.!?](?!\d)| - |\b(?:but|however|although|though|while|whereas|because)\b", re.I
)
_NEGATION = re.compile(
    r"no|not|never|none|neither|cannot|nobody|nothing|\w+n['’]t|(?:do|does|did|ca|wo|is)nt"
)
# Words that a negation may fairly stand for, as "did not find" does for "failed to find".
_IMPLIES_NEGATION = re.compile(
    r"nor|non|without|except|rather|instead|avoid\w*|den[iy]\w*|declin\w*|refus\w*|fail\w*|lack\w*"
    r"|prevent\w*|stop\w*|reject\w*|ban(?:s|ned)?|prohibit\w*|absen\w+|yet|false"
    r"|(?:un(?!der|i[tvoqf]|til)|i[mn](?=\w+ble))(?P<root>\w{4,})|(?P<lacked>\w{3,})less"
)
_NO_NEGATION = re.compile(
    r"\bnot (?:only|just|to mention)\b|\bor not\b|\bif not\b|\bno (?:matter|doubt)\b|\bno\. ?\d"
    r"|\bno (?:more|less|fewer|later|earlier) than\b|\bbut not (?:limited|least)\b|^\W*no[,.!:]"
    rf"|: {UNKNOWN}",
    re.IGNORECASE,
)
# "The passages do not mention a fee" is about the source, and denies nothing in it.
_ABOUT_THE_SOURCE = re.compile(
    r"(?:\bnot|n['’]t) (?:\w+ly )?(?:mention|specif[iy]|stated)"
    r"|\bno(?:t enough| \w+)? (?:information|mention)"
    r"|\b(?:passage|context|text|data|source|document)s?\b[\w ]{0,12}\bdo(?:es)?(?: not|n['’]t)",
    re.IGNORECASE,
)

# "One" is mostly no amount, as in "one of them".
_SPELLED = re.compile(
    rf"\b(?!one\b(?![ -](?:hundred|thousand|minute|hour|week|month|year))){SPELLED_NUMBER}", re.I
)
_SPACED_THOUSANDS = re.compile(r"(?<=\d,) (?=\d{3}\b)")
# "Passage 2" and the 5 of "4 out of 5" are no amounts that the source should hold.
_LABEL = re.compile(
    r"\b(?:(?:passage|step|source|document)s?|out of) (?:\d+(?:,|,? and| &) )*$", re.IGNORECASE
)
_ROUGHLY = re.compile(
    r"(?:\b(?:about|around|approximately|roughly|nearly|almost|over|under|than|least)|~)\W*$", re.I
)
_RISES = (
    r"\+|profit|rose|rise[ns]?|rising|up(?! to| from)|gr[eo]wn?|increas\w+|gain\w*|climb\w*|jump\w*"
)
_FALLS = (
    r"fell|fall\w*|down(?! from)|drop\w*|decreas\w+|declin\w+|los[st]\w*|shr[aiu]nk|minus|negative"
)
_DIRECTION = re.compile(rf"(?<!\w)(?:(?P<rises>{_RISES})|{_FALLS})(?!\w)", re.IGNORECASE)
_DIRECTION_AFTER = re.compile(
    r"^ (?:(?P<rises>higher|increase|rise|gain|profit)|lower|decrease|fall|drop|loss)\b"
)


class _Place(NamedTuple):
    """The stems before a word or a figure, and those after it."""

    before: frozenset[str]
    after: frozenset[str]

    @classmethod
    def between(cls, before: Sequence[str], after: Sequence[str]) -> "_Place":
        return cls(frozenset(before[-_REACH:]), frozenset(after[:_REACH]))

    def likeness(self, other: "_Place") -> int:
        """Count the stems that both have on the same side."""
        return len(self.before & other.before) + len(self.after & other.after)


class _Denial(NamedTuple):
    """A word that negates, and the positions of the stems that it bears on, nearest first."""

    word: str
    scope: Sequence[int]
    is_explicit: bool


class _Figure(NamedTuple):
    """`direction` is 1 or -1 where a sign or a word says that the amount rose or fell."""

    amount: Quantity
    direction: int
    is_rough: bool
    place: _Place
    digits: str
    ends_sentence: bool


class _Sentence:
    """Its stems in order, and its denials. Figures are slow to read, and often not needed."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.stems, self.denials = _with_denials(normalised(text))
        # The position of the first stem that each explicit negation bears on.
        self.denied_first = {d.scope[0] for d in self.denials if d.is_explicit and d.scope}

    @cached_property
    def figures(self) -> list[_Figure]:
        text = _SPACED_THOUSANDS.sub("", normalised(_SPELLED.sub(in_digits, self.text)))
        return list(islice(_figures(text), _MOST_FIGURES))

    def place(self, position: int) -> _Place:
        return _Place.between(self.stems[:position], self.stems[position + 1 :])

    def denies(self, position: int, ignoring: Sequence[str] = ()) -> bool:
        return any(position in each.scope and each.word not in ignoring for each in self.denials)


@lru_cache(maxsize=1 << 16)
def _stems_of(word: str) -> tuple[str, ...]:
    return () if _NEGATION.fullmatch(word) else tuple(sorted(stems(word)))


def _stems_in_order(text: str) -> list[str]:
    return [stem for word in _TOKEN.findall(text.lower()) for stem in _stems_of(word)]


def _with_denials(text: str) -> tuple[list[str], list[_Denial]]:
    said: list[str] = []
    denials = []
    for clause in _CLAUSE_BREAK.split(_NO_NEGATION.sub(" ", text).lower()):
        end = len(said) + len(_stems_in_order(clause))
        for word in _TOKEN.findall(clause):
            scope = range(len(said), min(len(said) + _REACH, end))
            if _NEGATION.fullmatch(word):
                # With nothing after it, as in "dogs are not" or "parking: no", it looks back.
                denials.append(_Denial(word, scope or range(len(said))[-1:], is_explicit=True))
            elif implied := _IMPLIES_NEGATION.fullmatch(word):
                # Without its ending, so that "fail" and "failed" are one word.
                denials.append(_Denial(word[:4], scope, is_explicit=False))
                word = implied["root"] or implied["lacked"] or word
            said += _stems_of(word)
    return said, denials


def _direction(amount: Quantity, lead: str, rest: str) -> int:
    if amount.value < 0:
        return -1
    last_words = " ".join(re.split(r"[,;\d]", lead)[-1].split()[-3:])
    # The word may also follow, as in "a 5% increase" and "8% higher".
    found = [*_DIRECTION.finditer(last_words), *_DIRECTION_AFTER.finditer(rest)]
    if not found:
        return 0
    return 1 if found[-1]["rises"] else -1


def _figures(text: str) -> Iterator[_Figure]:
    for found in QUANTITY.finditer(text):
        lead = text[max(found.start() - 120, 0) : found.start()]
        if _LABEL.search(lead) or not (read := quantity_at(found)):
            continue
        amount, end = read
        yield _Figure(
            amount=amount,
            direction=_direction(amount, lead, text[end : end + 20]),
            is_rough=bool(_ROUGHLY.search(lead)),
            place=_Place.between(_stems_in_order(lead), _stems_in_order(text[end : end + 120])),
            digits=found["number"],
            ends_sentence=text[found.end("number") :] == ".",
        )


@lru_cache(maxsize=4096)
def _read(sentence: str) -> _Sentence:
    return _Sentence(sentence)


class _Match(NamedTuple):
    """Where a source has a word of the claim. The greatest is the likest."""

    likeness: int
    is_denied: bool
    heads_denial: bool


def _matches(claim: _Sentence, position: int, sources: Sequence[_Sentence]) -> Iterator[_Match]:
    place = claim.place(position)
    # "Not without" does not restate "without".
    shared = [denial.word for denial in claim.denials if not denial.is_explicit]
    for source in sources:
        for at, stem in enumerate(source.stems):
            if stem == claim.stems[position]:
                yield _Match(
                    likeness=place.likeness(source.place(at)),
                    is_denied=source.denies(at, shared),
                    heads_denial=at in source.denied_first,
                )


def _likest(found: Sequence[_Match]) -> list[_Match]:
    """One shared word more or less is no ground to prefer a place."""
    best = max((match.likeness for match in found), default=0)
    return [match for match in found if match.likeness >= best - 1]


def _adds_negation(claim: _Sentence, sources: Sequence[_Sentence]) -> bool:
    for denial in claim.denials:
        if not denial.is_explicit or not denial.scope:
            continue
        # The first denied word that the sources have decides. With none, the denial has no ground.
        each_word = (list(_matches(claim, position, sources)) for position in denial.scope)
        found = next(filter(None, each_word), [])
        if not any(match.is_denied for match in _likest(found)):
            return True
    return False


def _drops_negation(claim: _Sentence, sources: Sequence[_Sentence]) -> bool:
    denied = {each.stems[at] for each in sources for at in each.denied_first}
    for position, stem in enumerate(claim.stems):
        if stem not in denied or claim.denies(position) or claim.denies(position + 1):
            continue
        found = list(_matches(claim, position, sources))
        best = max(found)
        neighbours = sum(map(len, claim.place(position)))
        is_alike = best.likeness >= min(_ALIKE, neighbours)
        if is_alike and best.heads_denial and all(match.is_denied for match in _likest(found)):
            return True
    return False


def _may_restate(claimed: _Figure, source: _Figure) -> bool:
    # Text that was saved word by word breaks "31.8" into two sentences.
    if source.ends_sentence and claimed.digits.startswith(f"{source.digits}."):
        return True
    exact = value_in(source.amount, claimed.amount)
    if exact is None:
        return False
    stated = claimed.amount.value
    # "Fell by 4%" restates "-4%", which a bare "4%" does not.
    if stated * exact < 0 and not claimed.direction == source.direction == -1:
        return False
    if stated * exact > 0 and claimed.direction * source.direction < 0:
        return False
    step = Fraction(1, 10 ** (claimed.amount.places or 0))
    if claimed.amount.scale > 1:
        step = Fraction(claimed.amount.scale, 10 ** len(claimed.digits.partition(".")[2]))
    slack = step / 2
    if claimed.is_rough:
        slack = max(slack, abs(stated) / 5)
    elif exact != source.amount.value:
        slack = max(slack, abs(stated) / 50)
    return abs(abs(stated) - abs(exact)) <= slack


def _resemblance(claimed: _Figure, source: _Figure) -> int:
    """The likeness of their places, and more for the same digits or the same unit."""
    likeness = claimed.place.likeness(source.place)
    if claimed.digits == source.digits:
        return likeness + _ALIKE
    measures = {(figure.amount.currency, *figure.amount.unit[:1]) for figure in (claimed, source)}
    return likeness + 1 if len(measures) == 1 and measures != {("",)} else likeness


def _restates(claimed: _Figure, source: _Figure, least_likeness: int) -> bool:
    is_alike = claimed.place.likeness(source.place) >= least_likeness
    return is_alike and _may_restate(claimed, source)


def _is_changed(claimed: _Figure, claim: _Sentence, sources: Sequence[_Sentence]) -> bool:
    twins = (each for source in sources for each in source.figures if each.digits == claimed.digits)
    if any(_restates(claimed, twin, _ALIKE) for twin in twins):
        return False
    figures = [figure for source in sources for figure in source.figures]
    for rival in figures:
        lead = _resemblance(claimed, rival) - _ALIKE
        # In the closest passage, one shared word less will do.
        needed = -1 if rival in sources[0].figures else 0
        # A figure that the source also gives elsewhere needs a much likelier rival.
        if lead < needed or any(_restates(claimed, each, lead) for each in figures):
            continue
        # One that the claim restates in as good a place, as in "56 °F (13 °C)", is no rival.
        as_good = claimed.place.likeness(rival.place) - 1
        if not any(_restates(each, rival, as_good) for each in claim.figures):
            return True
    return False


def _flips_negation(text: str, passages: Passages, sources: Sequence[_Sentence]) -> bool:
    values: dict[tuple[str, str], set[str]] = {}
    for clause, said, field in named_flags(text, passages):
        values.setdefault((clause, said), set()).add(field.value)
    for (clause, said), named in values.items():
        # One "no" among the fields that a clause names is enough to explain its negation.
        is_flipped = "no" in named if said == "yes" else named == {"yes"}
        if is_flipped:
            return True
        text = text.replace(clause, " ")
    claim = _read(text)
    return _adds_negation(claim, sources) or _drops_negation(claim, sources)


def _compared(text: str, passages: Passages) -> Row:
    wanted = stems(text)
    closest = passages.closest(wanted)
    sources = [_read(passages.texts[place]) for place in closest]
    held = frozenset().union(*(passages.stems[place] for place in closest))
    claim = _read(text)
    return {
        "negation_flipped": share_in(wanted, held) >= _LEAST_MATCH
        and _flips_negation(text, passages, sources)
        and not _ABOUT_THE_SOURCE.search(text),
        "figure_changed": any(_is_changed(figure, claim, sources) for figure in claim.figures),
    }


def _rows(evidence: Evidence) -> Iterator[Row]:
    passages = evidence.passages
    return (_compared(text, passages) for text in evidence.statements)


CONTRADICTIONS = FunctionAnnotator(
    "contradictions", _rows, DESCRIPTIONS, needs=("context",), streams=True, reads_in_place=True
)
