"""What the reader sees: the kept claims in the answer's own formatting, and marks for the rest."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Literal

from claimsieve.errors import ClaimSieveError
from claimsieve.text.markup import Pair, continuation, masked, pairs
from claimsieve.text.reasoning import answer_only, ends_in_reasoning
from claimsieve.text.structure import Line, framed_claims, outline

OMISSION = "[left out: not reliable enough]"
NO_ANSWER = "No reliable answer can be given."
UNVERIFIED = "unverified"
Doubtful = Literal["omit", "mark"]

# The fate of each character. What no claim covers is left out with no mark.
_KEPT, _DROPPED, _UNCLAIMED = "k", "d", " "
_RUN = re.compile(f"{_KEPT}+|{_DROPPED}(?:{_UNCLAIMED}*+{_DROPPED})*+")
_CONTENT = re.compile(r"[^\W_]")
_QUOTE_MARKS = re.compile(r"(?<=\n)[ \t]*>[ \t>]*")
_PIPE = re.compile(r"(?<!\\)\|")
_LIST_NUMBER = re.compile(r"(\d+)[.)][ \t]*$")
_UNASSIGNED_CHARACTERS = 0x40000


@dataclass(frozen=True)
class DisplayStyle:
    """How a reader is shown what was not kept.

    With `doubtful="mark"`, dropped claims stay, each stretch of them inside "[unverified: …]".
    With `"omit"`, `omission` stands in for each run of them, and `no_answer` for an answer of
    which nothing is left. None leaves that choice to the filter.
    """

    doubtful: Doubtful | None = None
    omission: str = OMISSION
    no_answer: str = NO_ANSWER
    unverified: str = UNVERIFIED

    def __post_init__(self) -> None:
        if self.doubtful not in ("omit", "mark", None):
            raise ClaimSieveError(f"`doubtful` must be 'omit' or 'mark', not {self.doubtful!r}.")
        for name in ("omission", "no_answer", "unverified"):
            if not isinstance(words := getattr(self, name), str):
                raise ClaimSieveError(f"`{name}` must be text, not {words!r:.40}.")


DEFAULT_STYLE = DisplayStyle()


@dataclass(frozen=True)
class Segment:
    """A piece of what the reader is shown, for an application that styles the marks itself.

    Attributes:
        text: Markdown. A doubtful piece comes without its mark, and closes what it opens.
        kind: `plain` for kept claims and the mark-up between claims, `doubtful` for claims that
            must be shown as unverified, and `notice` for words that stand in for what is left out.

    Example:
        >>> pieces = [Segment("It is red. ", "plain"), Segment("It flies.", "doubtful")]
        >>> "".join(f"=={s.text}==" if s.kind == "doubtful" else s.text for s in pieces)
        'It is red. ==It flies.=='
    """

    text: str
    kind: Literal["plain", "doubtful", "notice"]


def segments(
    text: str, spans: Sequence[tuple[int, int]], kept: Collection[int], style: DisplayStyle
) -> list[Segment]:
    """Write the claims whose positions are in `kept`, and mark or leave out the rest.

    The model's reasoning, and any words that no span covers, are left out with no mark.
    """
    answer, places = answer_only(text, spans)
    kept = set(kept)
    if len(kept) == len(places) and not _CONTENT.search(_uncovered(answer, places)):
        found = [Segment(answer, "plain")] if places else []
    elif style.doubtful != "mark" and not kept:
        found = [Segment(style.omission, "notice")]
    else:
        found = _Page(answer, places, kept, style).segments()
    # What follows a tag that is never closed may have been the rest of the answer.
    if found and found[-1].kind != "notice" and style.omission and ends_in_reasoning(text):
        found += [Segment("\n\n", "plain"), Segment(style.omission, "notice")]
    return found


def joined(pieces: Iterable[Segment], style: DisplayStyle) -> str:
    """Write the segments as one text, with a mark around each doubtful one."""
    return "".join(
        _marked(piece.text, style.unverified) if piece.kind == "doubtful" else piece.text
        for piece in pieces
    )


def display(
    text: str, spans: Sequence[tuple[int, int]], kept: Collection[int], style: DisplayStyle
) -> str:
    """Write what the reader is shown.

    >>> text, spans = "**It is 7. It is even.** Done.", [(0, 10), (11, 24), (25, 30)]
    >>> display(text, spans, {0}, DisplayStyle("omit", omission="[…]"))
    '**It is 7.** […]'
    >>> display(text, spans, {0, 2}, DisplayStyle("mark"))
    '**It is 7.** [unverified: **It is even.**] Done.'
    """
    return joined(segments(text, spans, kept, style), style)


def display_so_far(
    text: str, spans: Sequence[tuple[int, int]], kept: Collection[int], style: DisplayStyle
) -> str:
    """Write as much of an unfinished answer as its whole `display` is sure to begin with.

    `spans` are the claims that are settled. An omission waits for the next kept claim. A heading
    that is not kept waits with all under it, as a later claim there may yet vouch for it.
    """
    text, spans = answer_only(text, spans)
    # What follows the settled claims shows whether the last of them is a heading.
    placed = framed_claims(text, [*spans, (spans[-1][1], len(text))])
    enclosing = pairs(text)
    for last in reversed(range(len(spans))):
        claim, end = placed[last], spans[last][1]
        awaits_frame = any(placed[n].is_frame and n not in kept for n in claim.rests_on)
        is_shown = last in kept or style.doubtful == "mark"
        is_enclosed = any(pair.start < end < pair.end for pair in enclosing)
        if is_shown and not (claim.is_frame or awaits_frame or is_enclosed):
            so_far = [place for place in kept if place <= last]
            written = display(text[:end], spans[: last + 1], so_far, style)
            # A doubtful stretch may go on.
            return written if last in kept else written.removesuffix("]")
    return ""


def _uncovered(text: str, spans: Sequence[tuple[int, int]]) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _stripped(text: str, start: int, end: int) -> tuple[int, int] | None:
    part = text[start:end]
    return (end - len(part.lstrip()), start + len(part.rstrip())) if part.strip() else None


def _marked(words: str, unverified: str) -> str:
    """Mark doubtful words. A bracket of theirs that would end the mark gets a look-alike."""
    characters = list(words)
    depth = 0
    for bracket in re.finditer(r"[][]", masked(words)):
        if bracket[0] == "[":
            depth += 1
        elif depth:
            depth -= 1
        else:
            characters[bracket.start()] = "］"
    space = "" if words.startswith("\n") else " "
    return f"[{unverified}:{space}{''.join(characters)}]"


class _Page:
    """Writes the lines in order, remembering whether the run being left out has its mark yet."""

    def __init__(
        self, text: str, spans: list[tuple[int, int]], kept: set[int], style: DisplayStyle
    ) -> None:
        self.text = text
        self.style = style
        self.outline = outline(text)
        self.pairs = pairs(text)
        self.is_marked = False
        self.fates = self._fates(spans, kept)
        # Characters that the text lacks enclose what is doubtful or a notice, until it is split.
        used = {*text, *style.omission}
        unused = (each for each in map(chr, count(_UNASSIGNED_CHARACTERS)) if each not in used)
        self.doubt_edge, self.notice_edge = islice(unused, 2)
        self.omission = style.omission and f"{self.notice_edge}{style.omission}{self.notice_edge}"

    def _fates(self, spans: list[tuple[int, int]], kept: set[int]) -> str:
        fates = [_UNCLAIMED] * len(self.text)

        def paint(start: int, end: int, fate: str) -> None:
            fates[start:end] = fate * (end - start)

        for place, (start, end) in enumerate(spans):
            paint(start, end, _KEPT if place in kept else _DROPPED)
        # Spaces and mark-up between kept claims are kept with them.
        for gap in re.finditer(f"(?<![^{_KEPT}]){_UNCLAIMED}++(?!{_DROPPED})", "".join(fates)):
            if not _CONTENT.search(self.text, *gap.span()):
                paint(*gap.span(), _KEPT)
        return "".join(fates)

    def segments(self) -> list[Segment]:
        found = []
        for number, stretch in enumerate(self._written().split(self.doubt_edge)):
            if number % 2:
                found.append(Segment(stretch, "doubtful"))
                continue
            for count_before, part in enumerate(stretch.split(self.notice_edge)):
                found.append(Segment(part, "notice" if count_before % 2 else "plain"))
        return [segment for segment in found if segment.text]

    def _doubtful(self, words: str, indent: str) -> str:
        if words.startswith(("```", "~~~", "$$\n", "\\[\n")):  # A block needs lines of its own.
            words = f"\n{indent}{words}\n{indent}"
        return f"{self.doubt_edge}{words}{self.doubt_edge}"

    @property
    def _omits(self) -> bool:
        return self.style.doubtful != "mark"

    def _written(self) -> str:
        out: list[str] = []
        previous: Line | None = None
        was_replaced = False
        done = 0
        next_kept = -1
        for line in self._lines():
            first = min(line.body, line.end - 1)
            if next_kept < first:
                found = self.fates.find(_KEPT, first)
                next_kept = found if found >= 0 else len(self.text)
            is_gone = self._omits and next_kept >= line.end
            written = self._mark(line, next_kept) if is_gone else self._line(line)
            gap = self.text[done : line.start]
            done = line.tail
            if not written:
                continue
            # A mark is a paragraph, which would run on from what a heading or a table would end.
            is_replaced = is_gone and line.kind not in ("text", "row") and not line.opened
            if previous:
                out.append(self._gap(previous, line, gap, is_replaced or was_replaced))
            elif not line.start - len(gap) and self.fates[first] == _KEPT:
                out.append(gap)
            out.append(written)
            previous = line
            was_replaced = is_replaced or (line.kind == "code" and not written.endswith(("`", "~")))
        return "".join(out)

    def _lines(self) -> Iterator[Line]:
        """Give the lines, with those that emphasis or HTML holds together as one."""
        following = 0
        reach = 0
        group: Line | None = None
        for line in map(self._with_its_number, self.outline.lines):
            if group and line.start < reach:
                group = replace(group, end=line.tail, tail=line.tail)
            else:
                yield from [group] if group else []
                group = line
            while following < len(self.pairs) and self.pairs[following].start < line.tail:
                reach = max(reach, self.pairs[following].end)
                following += 1
        yield from [group] if group else []

    def _with_its_number(self, line: Line) -> Line:
        """Count a number as text unless it only counts items. "45. That many." may be an answer."""
        number = _LIST_NUMBER.search(self.text, line.start, line.body)
        if not number or not line.opened:
            return line
        opens_list = line.opened[-1].start == line.opened[-1].list_start
        only_counts = number[1] == "1" if opens_list else len(number[1]) < len("1889")
        return line if only_counts else replace(line, body=number.start())

    def _gap(self, previous: Line, line: Line, gap: str, stands_apart: bool) -> str:
        """Give what divides two written lines. `gap` stood before the second."""
        is_adjacent = previous.tail + len(gap) == line.start
        lists = {item.list_start for item in previous.items}
        is_alike = previous.block == line.block or any(i.list_start in lists for i in line.opened)
        if gap.count("\n") > 1 and is_adjacent:
            return gap
        if (is_adjacent or is_alike) and not stands_apart:
            return gap if is_adjacent else gap.lstrip(" \t")
        return "\n\n"

    def _mark(self, line: Line, next_kept: int) -> str:
        """Write what stands for a line of which nothing is kept."""
        if line.kind == "row":
            return self._row(line)
        # An item stays for what is kept inside it, and for the numbers of the items after it.
        holds_place = any(
            next_kept < (item.list_end if item.is_numbered else item.end) for item in line.opened
        )
        holds_place = holds_place and next_kept < len(self.text)
        is_dropped = _DROPPED in self.fates[line.start : line.end] and line.kind != "rule"
        if not holds_place and (self.is_marked or not is_dropped or not self.omission):
            return ""
        self.is_marked = True
        return re.sub("#.*", "", self.text[line.start : line.body]) + self.omission

    def _line(self, line: Line) -> str:
        underline = self.text[line.end : line.tail]
        # The last line may be a code block that the model never closed.
        is_last_code = line.kind == "code" and line.start == self.outline.lines[-1].start
        is_whole = self._is_kept(line.body, line.end)
        if (is_whole and not is_last_code) or (line.kind == "rule" and not self._omits):
            self.is_marked = False
            return self.text[line.start : line.tail]
        if line.kind in ("header", "row"):
            return self._row(line) + underline
        prefix = self.text[line.start : line.body]
        body = self._cut(line.body, line.end, continuation(prefix), self.omission)
        return body and prefix + body + underline

    def _row(self, row: Line) -> str:
        within = self._pairs(row.body, row.end)
        pipes = [
            pipe.start()
            for pipe in _PIPE.finditer(self.text, row.body, row.end)
            if not any(pair.start < pipe.start() < pair.end for pair in within)
        ]
        cells = list(zip([row.body, *(p + 1 for p in pipes)], [*pipes, row.end], strict=True))
        if not _stripped(self.text, *cells[0]):
            del cells[0]
        if cells and not _stripped(self.text, *cells[-1]):
            del cells[-1]
        omission = " ".join(_PIPE.sub(r"\\|", self.omission).split())
        shown = [self._cut(start, end, "", omission) for start, end in cells]
        if row.kind == "row" and not any(shown):
            return ""
        return f"{self.text[row.start : row.body]}| {' | '.join(shown)} |"

    def _is_kept(self, start: int, end: int) -> bool:
        return self.fates.count(_KEPT, start, end) == end - start

    def _pairs(self, start: int, end: int) -> list[Pair]:
        return self.pairs[bisect_left(self.pairs, (start,)) : bisect_left(self.pairs, (end,))]

    def _cut(self, start: int, end: int, indent: str, omission: str) -> str:
        """Write what is left of a line or a cell."""
        words = list(_QUOTE_MARKS.sub(lambda marks: " " * len(marks[0]), self.text[start:end]))
        for pair in self._pairs(start, end):
            for left, right in ((pair.start, pair.inner_start), (pair.inner_end, pair.end)):
                words[left - start : right - start] = " " * (right - left)
        bare = "".join(words)
        written = ""
        touching: list[Pair] = []
        passed = written_to = start
        for run in _RUN.finditer(self.fates, start, end):
            touching = [pair for pair in touching if pair.end > run.start()]
            touching += self._pairs(passed, run.end())
            passed = run.end()
            core = _stripped(bare, run.start() - start, run.end() - start)
            is_kept = run[0][0] == _KEPT
            if not core or (self._omits and self.is_marked and not is_kept):
                continue
            piece = omission
            if is_kept or not self._omits:
                piece = self._closed(core[0] + start, core[1] + start, run.span(), touching, indent)
            if not is_kept and not self._omits:
                piece = self._doubtful(piece, indent)
            self.is_marked = not is_kept
            in_block = any("\n" in pair.closer and pair.start < run.start() for pair in touching)
            is_new_line = in_block or "\n" in self.text[written_to : core[0] + start]
            if written and piece:
                written += f"\n{indent}" if is_new_line else " "
            written += piece
            written_to = core[1] + start
        return written

    def _closed(
        self, start: int, end: int, run: tuple[int, int], within: list[Pair], indent: str
    ) -> str:
        """Give the words from start to end in all the mark-up around them, as written if kept."""
        around = [pair for pair in within if pair.inner_start <= start < pair.inner_end]
        before = "".join(pair.opener for pair in around if pair.start < run[0])
        first = min([start, *(pair.start for pair in around if pair.start >= run[0])])
        if before.endswith("\n"):
            line_so_far = self.text[self.text.rfind("\n", 0, first) + 1 : first]
            before += indent if line_so_far.strip(" \t>") else line_so_far
        around = [pair for pair in reversed(within) if pair.inner_start < end <= pair.inner_end]
        written = [pair for pair in around if pair.inner_end < pair.end <= run[1]]
        piece = self.text[first : max([end, *(pair.end for pair in written)])]
        after = "".join(pair.closer for pair in around[len(written) :])
        if after and (len(piece) - len(piece.rstrip("\\"))) % 2:
            piece = piece[:-1]
        return before + piece + after
