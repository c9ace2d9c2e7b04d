"""An answer's context, cut into short passages that can be searched by their words."""

import math
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from claimsieve.data.answers import Answer
from claimsieve.text.numbers import NUMBER, mentioned, value_of, without_markers
from claimsieve.text.sentences import STOP, sentence_bounds
from claimsieve.text.structure import Framed, framed_claims, outline
from claimsieve.text.words import terms

# Thai, kana and Chinese are written without spaces, so each character counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|{NUMBER.pattern}|[^\W\d_{_UNSPACED}]{{1,40}}")
_STEM_LETTERS = 5
_TIME = re.compile(
    r"(?<![\d:.])(?P<hour>[01]?\d|2[0-4])(?=:\d| ?[ap]\.?m\b)"
    r"(?::(?P<minute>[0-5]?\d)(?!\d))?(?: ?(?P<half>[ap])\.?m\b)?",
    re.IGNORECASE,
)
_LONGEST_PASSAGE = 500
_PIECE = re.compile(rf"\S.{{0,{_LONGEST_PASSAGE - 1}}}(?!\S)|\S{{1,{_LONGEST_PASSAGE}}}", re.DOTALL)
# A line of a record, as `data.contexts` writes it. A longer value is prose, and is cut as such.
_FIELD = re.compile(r"(?m)^(?P<keys>\w[^:.!?\n]{0,120}): (?P<value>(?:(?![.!?] ).){1,120}?)\.?$")
UNKNOWN = "not known"
_CANDIDATES = 12
# A word that is in more passages says little about which is meant, and would only cost time.
_MOST_PLACES = 1000
_SOURCE = r"""(?:the\ )?(?:(?:given|provided|retrieved|above|available|structured)\ ){0,2}
    (?:passage|document|context|source|text|article|information|data|record|excerpt)s?
    (?:\ \#?\d{1,2}(?:(?:,|,?\ and)\ \d{1,2}){0,9})?(?:\ (?:provided|given|above))?"""
# Words that only point to the context, and that the context therefore never holds.
_ATTRIBUTION = re.compile(
    rf"""(?:,\ )?\b(?:based\ on|according\ to|as\ (?:per|\w+ed\ in))\ {_SOURCE}(?:,|(?=[.:]|$))
    | (?:^|(?<=[,:.]\ )){_SOURCE}\ (?:also\ )?
      (?:state|say|mention|note|explain|suggest|indicate|report|add|describe|discusse?|highlight)s?
      \b(?:\ that\b)?
    | ^{_SOURCE}(?:\ ?:)+ | \ ?\(\ ?(?:(?:\w+\ ){{0,3}}{_SOURCE})?\ ?\)""",
    re.IGNORECASE | re.VERBOSE,
)
# A sentence that opens with one of these takes its subject from an earlier one.
_PRONOUNS = frozenset(
    ["it", "its", "they", "their", "he", "his", "she", "her", "this", "these", "those"]
)
# An item with an address and no more words than this is an entry in a list of sources.
_LONGEST_LINK = 5
_LONGEST_TITLE = 80
_LONGEST_HEADING = 200
_MOST_HEADINGS = 3


class Citation(NamedTuple):
    """Where the passage behind a claim stands in the answer's context.

    Attributes:
        index: Which entry of the context holds it, counted from 0.
        start: Where it starts in that entry.
        end: Where it ends, as in a Python slice.

    Example:
        >>> context = ["Delivery is free. Returns take 5 days."]
        >>> index, start, end = Citation(0, 18, 38)
        >>> context[index][start:end]
        'Returns take 5 days.'
    """

    index: int  # type: ignore[assignment]
    start: int
    end: int


class Field(NamedTuple):
    """One value of a record. `group` holds the keys of the objects around it."""

    group: str
    key: str
    value: str


class _Passage(NamedTuple):
    text: str
    start: int
    end: int
    fields: Sequence[Field] = ()


def _without_sources(claim: Framed) -> str:
    return " ".join(_ATTRIBUTION.sub(" ", without_markers(claim.statement)).split())


def statement(claim: Framed) -> str:
    """Give what a claim says under its headings, without words that only point to a source.

    A claim that does nothing but point to one is read as it is written, as the source may be false.
    """
    is_link = bool(claim.items) and "://" in claim.body and len(claim.body.split()) <= _LONGEST_LINK
    if claim.is_row or (words(_without_sources(Framed(claim.body))) and not is_link):
        return _without_sources(claim)
    return f"{replace(claim, body='').statement} {claim.body}".strip()


def has_pronoun(sentence: str) -> bool:
    return not _PRONOUNS.isdisjoint(words(sentence))


def refers_back(sentence: str) -> bool:
    return not _PRONOUNS.isdisjoint(words(sentence)[:1])


def _on_24_hour_clock(time: re.Match[str]) -> str:
    hour = int(time["hour"])
    if time["half"]:
        hour = hour % 12 + (12 if time["half"].lower() == "p" else 0)
    minute = int(time["minute"] or 0)
    return f"{hour}:{minute}" if minute else str(hour)


def normalised(text: str) -> str:
    """Give characters and times of day one spelling, so that 5 pm matches 17:00."""
    return _TIME.sub(_on_24_hour_clock, unicodedata.normalize("NFKC", text))


def written_words(text: str) -> list[str]:
    return _WORD.findall(normalised(text))


@lru_cache(maxsize=1024)
def words(text: str) -> Sequence[str]:
    return written_words(text.casefold())


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str | None:
    if word[-1].isdecimal():
        return str(value_of(word))
    return word.removesuffix("s")[:_STEM_LETTERS] if terms(word) or not word.isascii() else None


@lru_cache(maxsize=1024)
def stems(text: str) -> frozenset[str]:
    """Numbers by value, and the beginnings of content words, so that endings do not matter."""
    return frozenset(filter(None, map(_stem, words(text))))


def _sentences(prose: str, offset: int = 0) -> Iterator[_Passage]:
    # Text taken from a PDF breaks its lines in the middle of sentences.
    unwrapped = re.sub(r"(?<=[\w,])\r?\n(?=[a-z])", lambda gap: " " * len(gap[0]), prose)
    for start, end in sentence_bounds(unwrapped):
        for piece in _PIECE.finditer(prose, start, end):
            yield _Passage(piece[0], offset + piece.start(), offset + piece.end())


def _field(line: re.Match[str]) -> Field:
    group, _, key = line["keys"].rpartition(", ")
    return Field(group, key, line["value"])


def _records(document: str) -> Iterator[_Passage]:
    """Join neighbouring fields of one object, so that a value is read with the name of its row."""
    runs: list[list[re.Match[str]]] = []
    for line in _FIELD.finditer(document):
        is_next_line = bool(runs) and line.start() == runs[-1][-1].end() + 1
        if (
            is_next_line
            and _field(line).group == _field(runs[-1][0]).group
            and line.end() - runs[-1][0].start() < _LONGEST_PASSAGE
        ):
            runs[-1].append(line)
        else:
            runs.append([line])
    for run in runs:
        fields = [_field(line) for line in run]
        cells = [f"{run[0]['keys']}: {fields[0].value}"]
        cells += [f"{field.key}: {field.value}" for field in fields[1:]]
        text = f"{'; '.join(cells)}." if len(run) > 1 else run[0][0]
        yield _Passage(text, run[0].start(), run[-1].end(), fields)


def _table_rows(document: str) -> Iterator[_Passage]:
    """Give each cell of a Markdown table the name of its column."""
    header = ""
    for line in outline(document).lines:
        written = document[line.body : line.end]
        if line.kind == "header":
            header = written
            yield _Passage("", line.body, line.tail)
        elif line.kind == "row" and len(header + written) <= 2 * _LONGEST_PASSAGE:
            cells = Framed(written, (header,), is_row=True).statement
            yield _Passage(f"{cells.removesuffix('.')}.", line.body, line.end)


def _cut(document: str) -> Iterator[_Passage]:
    done = 0
    for row in sorted([*_table_rows(document), *_records(document)], key=lambda row: row.start):
        if row.start >= done:
            yield from _sentences(document[done : row.start], done)
            yield row
            done = row.end
    yield from _sentences(document[done:], done)


def _is_title(passage: _Passage, document: str) -> bool:
    """Whether it is a short line with no stop that opens a paragraph, as a document's title is."""
    text, start, end, fields = passage
    opens = start == 0 or document.endswith(("\n\n", "\n\r\n"), 0, start)
    is_line = opens and document.startswith(("\n", "\r"), end) and len(text) <= _LONGEST_TITLE
    return is_line and not fields and text[0].isalpha() and (text[-1].isalnum() or text[-1] == ")")


def _under_headings(document: str) -> Iterator[_Passage]:
    """Cut a document, and begin each passage with the headings and the lead-in above it."""
    passages = [passage for passage in _cut(document) if passage.text]
    starts = [passage.start for passage in passages]
    titles = [passage for passage in passages if _is_title(passage, document)]
    reaches = {
        (title.start, title.end): later.start if later else len(document)
        for title, later in zip_longest(titles, titles[1:])
    }
    headers = {line.body for line in outline(document).lines if line.kind == "header"}
    for start, end, reach, _ in outline(document).frames:
        if start not in headers and end - start <= _LONGEST_HEADING:
            reaches[start, end] = reach
    above: list[list[str]] = [[] for _ in passages]
    repeated = set()
    for (start, end), reach in sorted(reaches.items()):
        for place in range(bisect_left(starts, end), bisect_left(starts, reach)):
            above[place].append(document[start:end].rstrip("-=\r\n "))
            repeated.add(end)
    for passage, headings in zip(passages, above, strict=True):
        # A heading alone would pass for the subject of whatever is read next to it.
        if passage.end in repeated and not STOP.search(passage.text):
            continue
        opening = Framed("", tuple(headings[-_MOST_HEADINGS:])).statement
        text = f"{opening} {passage.text.removeprefix('- ')}" if opening else passage.text
        yield passage._replace(text=text)


def _flag_names(field: Field, row: Sequence[Field]) -> set[str]:
    """How a claim may name a field: by its key's words together, or by the last of them."""
    key = words(field.key)
    # Keys often share a prefix that no writer repeats, as in `hasGarden` and `hasGarage`.
    if len(key) > 1 and sum(words(other.key)[:1] == key[:1] for other in row) > 1:
        key = key[1:]
    return {name.removesuffix("s") for name in ["".join(key), *key[-1:]] if stems(name)}


class Passages:
    """Sentences, pieces of very long ones, and rows of records, each under its headings.

    Methods give and take places in `texts`. `citations` and `stems` run parallel to it. `flags`
    holds the fields that say yes, no or nothing, by name and then by place.
    """

    def __init__(self, context: Sequence[str]) -> None:
        distinct: dict[str, tuple[int, _Passage]] = {}
        # For a passage that opens with a pronoun, the last one before it that does not.
        self._subjects: dict[int, int] = {}
        for index, document in enumerate(context):
            subject = None
            for passage in _under_headings(document):
                place = len(distinct)
                if passage.text in distinct:
                    continue
                distinct[passage.text] = index, passage
                if not refers_back(passage.text):
                    subject = place
                elif subject is not None:
                    self._subjects[place] = subject
        self.texts = list(distinct)
        self.length = sum(map(len, self.texts))
        self.citations = [Citation(index, p.start, p.end) for index, p in distinct.values()]
        self.flags: dict[str, dict[int, Field]] = {}
        for place, (_, passage) in enumerate(distinct.values()):
            for field in passage.fields:
                if field.value in ("yes", "no", UNKNOWN):
                    for name in _flag_names(field, passage.fields):
                        self.flags.setdefault(name, {})[place] = field
        self.numbers = {number for text in self.texts for number in mentioned(normalised(text))}
        self.stems = [stems(text) for text in self.texts]
        self.places: dict[str, list[int]] = {}
        for place, some in enumerate(self.stems):
            for stem in some:
                self.places.setdefault(stem, []).append(place)
        # A word counts for more the fewer passages hold it.
        self._weights = {
            stem: math.log1p(len(self.texts) / len(places)) for stem, places in self.places.items()
        }
        self._weight_of_new = math.log1p(max(len(self.texts), 1))
        # Several annotators ask about the same claim.
        self.closest = lru_cache(maxsize=256)(self._closest)

    def weight(self, some: frozenset[str]) -> float:
        return math.fsum(self._weights.get(stem, self._weight_of_new) for stem in some)

    def _closest(self, wanted: frozenset[str]) -> Sequence[int]:
        """Find a few passages that share words with a claim, best first."""
        scores: dict[int, float] = defaultdict(float)
        for stem in sorted(wanted & self.places.keys()):
            weight = self._weights[stem]
            for place in self.places[stem][:_MOST_PLACES]:
                scores[place] -= weight
        return sorted(sorted(scores), key=scores.__getitem__)[:_CANDIDATES]

    def covering(self, wanted: frozenset[str], most: int) -> list[int]:
        """The closest, and then each time the one that holds most of what is still missing."""
        chosen: list[int] = []
        while len(chosen) < most and (closest := self.closest(wanted)):
            chosen.append(closest[0])
            wanted -= self.stems[closest[0]]
        return chosen

    def with_subjects(self, places: Sequence[int]) -> list[int]:
        return list({*places, *(self._subjects.get(place, place) for place in places)})

    def joined(self, places: Sequence[int]) -> str:
        texts = (self.texts[place] for place in sorted(places))
        return " ".join(f"{text}." if text[-1].isalnum() else text for text in texts)


@lru_cache(maxsize=8)
def passages_of(context: tuple[str, ...]) -> Passages:
    """Kept for a while, as many answers may rest on one long context."""
    return Passages(context)


def cited_passages(answer: Answer) -> list[Citation | None]:
    """Name the passage that each claim rests on most, or None if none shares a word with it."""
    if not answer.context:
        return [None] * len(answer.claims)
    passages = passages_of(answer.context)
    claims = framed_claims(*answer.layout())
    closest = (passages.closest(stems(statement(claim))) for claim in claims)
    return [passages.citations[places[0]] if places else None for places in closest]
