"""An answer's lists, tables and headings, and the frames that each claim stands under.

A frame is a heading, a lead-in, a label or a table's header. It gives its meaning to what stands
under it, so each claim there is read together with it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

from markdown_it.token import Token

from claimsieve.text.markup import (
    blanked,
    blocks,
    citation_bounds,
    fences,
    masked,
    without_bare_citations,
)
from claimsieve.text.reasoning import answer_only
from claimsieve.text.sentences import OPENERS, STOP, sentence_bounds

_MAY_HAVE_BLOCKS = re.compile(r"^[ \t]*(?:[-*+•>#=_~`]|\d{1,9}[.)]\s)|\|[ :]*-|-[ :]*\|", re.M)
_LINE = re.compile(r"^(?P<indent>[ \t>]*+)[^\n]*[^\s]", re.MULTILINE)
# A colon before a formula is part of one sentence with it, and no lead-in.
_FORMULA = re.compile(r"[\0(\\]|(?:(?!(?<!\.)[.!?] ).){0,300}?[=≈≡≤≥^]")
_ITEM_MARKER = re.compile(r"(?:[-*+•]|\d{1,9}[.)])[ \t>]*")
_HEADING_MARKER = re.compile(r"#*[ \t]*")
_BOLD_LINE = re.compile(r"(\*\*|__)(?:(?!\1).){1,200}(?<!\.)\1[:：]?")
_LABEL = re.compile(
    r"(?:\*\*[^*\n]{1,80}(?:[:：]\*\*|\*\* ?[:：])|[^\W\d_][\w'’/&-]*+(?: [\w'’/&-]++){0,3}:(?= )"
    r"|[^\W\d_][\w'’/&-]*+(?: [\w'’/&-]++){4,9}:(?= [A-Z])|\w{1,8}：)(?=[ \t]*\S)"
)
_COLON = re.compile("[:：]")
# Such a lead-in and its item are one sentence, and a colon would hide what is denied.
_VERB_FOLLOWS = re.compile(r"(?:\b(?:never|always|(?:can)?not|must|should)|n['’]t):$", re.I)
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_DECORATION = re.compile(
    r"\*\*|__|^-{3,}\r?$|^[ \t>]*(?:#{1,6} |[-*+•] |\d{1,3}[.)] )*", re.MULTILINE
)
_SPACE_BEFORE_PUNCTUATION = re.compile(r" (?=[.,;:!?](?: |$))")
# Lines that serve as headings rank below the six levels of real ones.
_BOLD_TITLE, _BOLD_LABEL, _PLAIN_LABEL = 7, 8, 9

FrameKind = Literal["title", "sentence", "label"]


class Item(NamedTuple):
    """An item of a list, or a row of a table, which counts as a list without numbers."""

    start: int
    end: int
    list_start: int
    list_end: int
    is_numbered: bool


@dataclass(slots=True)
class Line:
    """A line that is not blank. A code block or a formula counts as one, however tall.

    Its words run from `body` to `end`. A heading's underline or a header's rule runs on to `tail`.
    Lines of one paragraph or table share their `block`.
    """

    start: int
    body: int
    end: int
    tail: int
    block: int = 0
    kind: Literal["text", "heading", "header", "row", "code", "rule", "underline"] = "text"
    level: int = 0
    items: tuple[Item, ...] = ()

    @property
    def opened(self) -> list[Item]:
        """The items that begin on this line."""
        return [item for item in self.items if item.start == self.start]


class Frame(NamedTuple):
    """What stands between `end` and `reach` is under the frame.

    A title means nothing alone, and a sentence happens to lead into a list. Each is a claim of its
    own. A label runs into its first sentence, and is part of that claim.
    """

    start: int
    end: int
    reach: int
    kind: FrameKind


@dataclass(frozen=True)
class Outline:
    """`masked` is the text with NUL over maths and code, and `prose` lacks the citations too."""

    masked: str
    prose: str
    lines: list[Line]
    frames: list[Frame] = field(default_factory=list)


@lru_cache(maxsize=128)  # The cut, the edges, the features and the display all ask.
def outline(text: str) -> Outline:
    """Read the lines and frames of a text that holds no reasoning."""
    hidden = masked(text)
    prose = blanked(hidden, citation_bounds(hidden), " ")
    lines = [
        Line(line.start(), line.end("indent"), line.end(), line.end())
        for line in _LINE.finditer(hidden)
    ]
    if _MAY_HAVE_BLOCKS.search(text):
        lines = _parsed(text, hidden, lines)
    else:
        # Plain paragraphs need no parser, which costs as much as the rest of the cut.
        for before, line in pairwise(lines):
            is_next = hidden.count("\n", before.end, line.start) == 1
            line.block = before.block if is_next else line.start
        if not _COLON.search(prose):
            return Outline(hidden, prose, lines)
    return Outline(hidden, prose, lines, _FrameReader(text, prose, lines).frames())


def _parsed(text: str, hidden: str, lines: list[Line]) -> list[Line]:
    """Give each line its place in the blocks that the parser finds."""
    # The parser is shown a rule in place of each code block, which is masked.
    source = blanked(hidden, [(fence.start, fence.end) for fence in fences(text)], "_")
    tokens, starts = blocks(source)
    line_starts = [line.start for line in lines]
    list_at_level: dict[int, tuple[int, int]] = {}
    for token in tokens:
        if not token.map or token.type == "inline":
            continue
        start, end = starts[token.map[0]], starts[token.map[1]]
        inside = lines[bisect_left(line_starts, start) : bisect_left(line_starts, end)]
        if token.type in ("bullet_list_open", "ordered_list_open"):
            list_at_level[token.level + 1] = (start, end)
        elif token.type == "list_item_open" and inside:
            item = Item(start, end, *list_at_level[token.level], is_numbered=bool(token.info))
            _skip(_ITEM_MARKER, hidden, inside[0])
            for line in inside:
                line.items += (item,)
        elif token.type in ("paragraph_open", "heading_open", "table_open", "hr") and inside:
            _mark_block(token, hidden, inside, end)
    return [line for line in lines if line.kind != "underline"]


def _skip(marker: re.Pattern[str], hidden: str, line: Line) -> None:
    if found := marker.match(hidden, line.body, line.end):
        line.body = found.end()


def _mark_block(token: Token, hidden: str, lines: list[Line], end: int) -> None:
    first = lines[0]
    words = hidden[first.body : first.end]
    for line in lines:
        line.block = first.start
    if token.type == "hr" and not words.strip("-*_ \t"):
        first.kind = "rule"
    elif token.type == "hr" and words.endswith("\0"):
        first.kind = "code"
    elif token.type == "heading_open" and token.markup.startswith("#"):
        first.kind = "heading"
        first.level = len(token.markup)
        _skip(_HEADING_MARKER, hidden, first)
    elif token.type == "heading_open" and len(lines) == 2 and _is_title(words):
        first.kind = "heading"
        first.level = int(token.tag[1])
        _underline(first, lines[1])
    elif token.type == "heading_open":
        # Models often put a rule right under a paragraph, and mean no heading by it.
        lines[-1].kind = "rule"
    elif token.type == "table_open":
        first.kind = "header"
        _underline(first, lines[1])
        for row in lines[2:]:
            row.kind = "row"
            row.items += (Item(row.start, row.end, first.start, end, is_numbered=False),)


def _underline(line: Line, underline: Line) -> None:
    line.tail = underline.end
    underline.kind = "underline"


def _is_title(words: str) -> bool:
    return 0 < len(words.split()) <= 8 and not re.search(r"[.!?。=\0,\d]", words)


def _ends_in_colon(words: str) -> bool:
    return words.rstrip("*_ ").endswith((":", "："))


def _rank(line: Line, words: str) -> int:
    """Give the level of a heading, or of a line that serves as one, and 0 for any other line."""
    if line.kind != "text":
        return line.level
    if _BOLD_LINE.fullmatch(words):
        return _BOLD_LABEL if _ends_in_colon(words) else _BOLD_TITLE
    if _ends_in_colon(words) and len(words.split()) <= 4 and not words[0].islower():
        return 0 if words.split()[0].strip(",:").lower() in OPENERS - {"i"} else _PLAIN_LABEL
    return 0


def _list_begun_by(line: Line | None) -> Item | None:
    """Give the first item of the list or table that begins on this line."""
    opened = line.opened if line else []
    return next((item for item in opened if item.start == item.list_start), None)


class _FrameReader:
    """Finds the frames. Whether a line is one depends on no more than the line after it."""

    def __init__(self, text: str, prose: str, lines: list[Line]) -> None:
        self.text = text
        self.prose = prose
        self.lines = [line for line in lines if line.kind != "rule"]
        self.starts = [line.start for line in self.lines]
        self.block_ends = {line.block: line.tail for line in lines}
        self.table_ends = {line.block: line.end for line in lines if line.kind == "row"}
        self.found: list[Frame] = []
        # For each heading that still holds: its depth in lists, its rank, and its place in `found`.
        self.headings: list[tuple[int, float, int]] = []

    def frames(self) -> list[Frame]:
        for number, line in enumerate(self.lines):
            following = self.lines[number + 1] if number + 1 < len(self.lines) else None
            words = self.prose[line.body : line.end].strip()
            rank = _rank(line, words)
            if rank:
                self._end_headings(line, rank, line.start)
            elif _ends_in_colon(words):
                start = self._start_of_last_sentence(number)
                self._end_headings(line, _PLAIN_LABEL, start if start > line.body else line.start)
            rank_below = self._rank_led_into(line, words, following)
            if line.kind == "header":
                reach = self.table_ends.get(line.block, 0)
                self.found.append(Frame(line.body, line.tail, reach, "title"))
            elif rank_below and not 0 < rank < rank_below:
                self._read_label(line)
                self._read_introduction(number, rank_below)
            elif rank and (rank < _PLAIN_LABEL or not self._is_formula(following)):
                self._read_heading(number, rank, following)
            elif line.kind == "text":
                self._read_label(line)
                if following:
                    self._read_lead_in(number, words, following)
        return [frame for frame in self.found if self._has_text(frame)]

    def _rank_led_into(self, line: Line, words: str, following: Line | None) -> int:
        """Give the rank of the heading that follows this line's colon, or 0 if none does."""
        if not following or line.items or following.items or line.kind != "text":
            return 0
        if not _ends_in_colon(words):
            return 0
        below = self.prose[following.body : following.end].strip()
        is_lead_in = _ends_in_colon(below) and not re.search(r"[.!?。=\0]", below)
        return _rank(following, below) or (_PLAIN_LABEL if is_lead_in else 0)

    def _read_introduction(self, number: int, rank_below: int) -> None:
        """Note a lead-in to headings. It holds over all their sections, so it ranks just above."""
        line = self.lines[number]
        start = self._start_of_last_sentence(number)
        self._end_headings(line, rank_below - 0.5, start)
        self.headings.append((0, rank_below - 0.5, len(self.found)))
        self.found.append(Frame(start, line.end, len(self.text), "title"))

    def _has_text(self, frame: Frame) -> bool:
        below = bisect_right(self.starts, frame.end)
        is_run_in = self.lines[below - 1].end > frame.end
        return is_run_in or (below < len(self.starts) and self.starts[below] < frame.reach)

    def _end_headings(self, line: Line, rank: float, end: int) -> None:
        while self.headings and self.headings[-1][:2] >= (len(line.items), rank):
            *_, place = self.headings.pop()
            reach = min(self.found[place].reach, end)
            self.found[place] = self.found[place]._replace(reach=reach)

    def _read_heading(self, number: int, rank: int, following: Line | None) -> None:
        line = self.lines[number]
        reach = self._reach_over_list(number) if following else 0
        # A label over a list ends with that list. Any other heading holds until the next.
        if rank < _BOLD_LABEL or not reach:
            reach = max(reach, line.items[-1].end if line.items else len(self.text))
        self.headings.append((len(line.items), rank, len(self.found)))
        self.found.append(Frame(line.body, line.tail, reach, "title"))

    def _read_label(self, line: Line) -> None:
        """Note the "Pros:" of "Pros: It is cheap. It is light."."""
        has_colon = _COLON.search(self.prose, line.body, line.end)
        if label := has_colon and _LABEL.match(self.prose, line.body, line.end):
            reach = line.opened[-1].end if line.opened else line.end
            self.found.append(Frame(line.body, label.end(), reach, "label"))

    def _read_lead_in(self, number: int, words: str, following: Line) -> None:
        line = self.lines[number]
        has_colon = _ends_in_colon(words)
        reach = self._reach_over_list(number)
        is_over_prose = following.kind == "text" and not following.opened
        if not reach and has_colon and is_over_prose and not self._is_formula(following):
            reach = self.block_ends[following.block]
            self.headings.append((len(line.items), _PLAIN_LABEL, len(self.found)))
        if not reach or not (line.items or words.strip("\0.,; ")):
            return
        start = self._start_of_last_sentence(number)
        is_title = has_colon or (start == line.body and not line.items and _is_title(words))
        self.found.append(Frame(start, line.end, reach, "title" if is_title else "sentence"))

    def _reach_over_list(self, number: int) -> int:
        """Give the end of the list or table that this line leads into, or 0 if there is none."""
        line, following = self.lines[number : number + 2]
        if following.kind == "header" and not following.opened:
            is_inside = line.items == following.items
            return self.table_ends.get(following.block, 0) if is_inside else 0
        first = _list_begun_by(following)
        if not first:
            return 0
        depth = following.items.index(first)
        if len(line.items) > depth:
            # Models often leave the bullets under a numbered item without their indent.
            is_above = line.items[depth].is_numbered and not first.is_numbered
            return first.list_end if is_above else 0
        # So a numbered list can be parsed as several, with bullets between them.
        reach = first.list_end
        while (place := bisect_left(self.starts, reach)) < len(self.lines):
            item = _list_begun_by(self.lines[place])
            if not item or self.lines[place].items.index(item) != depth:
                break
            reach = item.list_end
        return reach

    def _start_of_last_sentence(self, number: int) -> int:
        line = first = self.lines[number]
        # A wrapped sentence may have begun a few lines earlier.
        for earlier in reversed(self.lines[max(0, number - 4) : number]):
            goes_on = (
                earlier.block == line.block and self.prose[first.body : first.end][:1].islower()
            )
            if not goes_on or _ends_in_colon(self.prose[earlier.body : earlier.end]):
                break
            first = earlier
        paragraph = self.prose[first.body : line.end].replace("\n", " ")
        *_, (start, _) = (0, 0), *sentence_bounds(paragraph)
        return first.body + start

    def _is_formula(self, line: Line | None) -> bool:
        if line is None or line.opened:
            return False
        return bool(_FORMULA.match(self.prose, line.body, line.end))


@dataclass(frozen=True, slots=True)
class Framed:
    """A claim in its place.

    `frames` are those that it stands under, as written and outermost first. `body` is the claim
    without a label that it begins with. `rests_on` holds the claims that are its frames, and
    `items` the items and the row that it stands in. `is_frame` says that it is itself a heading, a
    lead-in or a header, which means nothing without the claims under it.
    """

    body: str
    frames: tuple[str, ...] = ()
    rests_on: tuple[int, ...] = ()
    items: tuple[Item, ...] = ()
    is_row: bool = False
    is_frame: bool = False

    @property
    def statement(self) -> str:
        """What the claim says in its place, as plain text."""
        frames, body = self.frames, self.body
        if self.is_row and frames:
            names, cells = _cells(frames[-1]), _cells(body)
            pairs = zip_longest(names[: len(cells)], cells, fillvalue="")
            body = "; ".join(f"{name}: {cell}".strip(": ") for name, cell in pairs if cell)
            frames = frames[:-1]
        said = [_plain(frame) for frame in frames]
        said = [part if STOP.search(part) or _ends_in_colon(part) else f"{part}:" for part in said]
        words = _plain(body)
        if said and _VERB_FOLLOWS.search(said[-1]):
            said[-1] = said[-1].rstrip(":")
            words = words[:1].lower() + words[1:]
        return " ".join([*said, words]).strip()


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL_BORDER.split(row.strip().removeprefix("|"))]


@lru_cache(maxsize=1024)  # A frame is asked for again by each claim under it.
def _plain(text: str) -> str:
    words = " ".join(_DECORATION.sub("", without_bare_citations(text)).split())
    return _SPACE_BEFORE_PUNCTUATION.sub("", words)


def framed_claims(text: str, spans: Sequence[tuple[int, int]]) -> list[Framed]:
    """Put each claim in its place. Only `is_frame` depends on the text after the claim.

    >>> text = "Never:\\n- Crush them.\\n- Take them with wine [2]."
    >>> [claim.statement for claim in framed_claims(text, [(0, 6), (7, 20), (21, 47)])]
    ['Never:', 'Never crush them.', 'Never take them with wine.']
    """
    answer, places = answer_only(text, spans)
    found = outline(answer)
    if not found.frames and not any(line.items for line in found.lines):
        return [Framed(text[start:end]) for start, end in spans]
    starts = [start for start, _ in places]
    ends = [end for _, end in places]
    above: list[list[Frame]] = [[] for _ in spans]
    rests_on: list[list[int]] = [[] for _ in spans]
    titles: set[int] = set()
    for frame in found.frames:
        below = bisect_right(ends, frame.end)
        under = range(below, bisect_left(starts, frame.reach))
        holders = range(bisect_right(ends, frame.start), below)
        if holders and under and frame.kind == "title":
            titles.update(holders)
            # These claims are judged by those under them, which must therefore read all of them.
            frame = frame._replace(start=min(frame.start, starts[holders[0]]))
        elif not holders and frame.kind != "label":
            holders = under[:1]  # Claims that were given may join a frame to its first item.
        for position in under:
            above[position].append(frame)
            rests_on[position] += [holder for holder in holders if holder < position]

    line_ends = [line.end for line in found.lines]
    claims = []
    for position, (start, end) in enumerate(places):
        body = answer[_body_start(answer, start, above[position]) : end].lstrip()
        line = found.lines[min(bisect_right(line_ends, end - len(body)), len(line_ends) - 1)]
        framed = Framed(
            body=body,
            frames=tuple(_words_of(answer, frame) for frame in above[position]),
            rests_on=tuple(rests_on[position]),
            items=line.items,
            is_row=line.kind == "row",
            is_frame=position in titles,
        )
        claims.append(framed)
    return claims


def _body_start(answer: str, start: int, frames: list[Frame]) -> int:
    """Pass over the frames with which a claim begins."""
    for frame in frames:
        if frame.end > start and not _DECORATION.sub("", answer[start : frame.start]).strip():
            start = frame.end
    return start


def _words_of(answer: str, frame: Frame) -> str:
    words, _, last_line = answer[frame.start : frame.end].rpartition("\n")
    is_underlined = words and not last_line.strip("-=|:> \t")
    return words.rstrip() if is_underlined else answer[frame.start : frame.end]
