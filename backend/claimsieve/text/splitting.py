"""Cutting an answer into claims, one step each, losing nothing but a model's reasoning."""

import re
from collections.abc import Iterator, Sequence

from claimsieve.text.markup import blanked, first_unclosed, without_citations
from claimsieve.text.reasoning import answer_bounds, reasoning_bounds
from claimsieve.text.sentences import MARKER, OPENERS, STOP, sentence_bounds
from claimsieve.text.structure import outline

# Saved filters record this. Rules that cut differently take a new number.
SPLITTER_VERSION = 4

_ITEM = re.compile(
    r"(?P<step>[\W_]{0,12}(?:(?:step|case|part|schritt|paso|étape|шаг|步骤) ?\d|第.{1,3}步))"
    r"|(?P<number>[#*_ >]{0,12}\(?\d{1,3}(?:[.)][\s*]|、))|(?P<letter>\(?[a-z][.)]\s)"
    r"|(?P<bullet>[-*+•]\s)|(?P<row>\|)",
    re.IGNORECASE,
)
# A numbered instruction and the working after it are one step, and are judged as one.
_INSTRUCTION = re.compile(
    r"[\W_]{0,20}(?:step \d{1,3}|\d{1,3})(?:[:.)]| -)[\W_]{0,20}"
    r"(?:calculat|comput|find|determin|add|subtract|multiply|divid|convert|identify|solv|simplify"
    r"|us|apply|set|substitut|check|understand|defin|writ|evaluat|count|combin|express|analy[sz])"
    r"(?:e|ing)?\b[^=\n]*",
    re.IGNORECASE,
)
_CONTINUATION = re.compile(r"[=≈≡≤≥<,]|> ?[\d\0]|(?:where|which|and|or|for|since|because)\b")
_UNFINISHED = re.compile(
    r"(?:\b(?:the|an|of|to|and|or|at|in|on|by|for|from|with|is|are|was|were|than|that|his|their"
    r"|between|into|about|per|its|be|equals|has|have"
    r"|Mrs?\.|Ms\.|Dr\.|e\.g\.|i\.e\.)|[\d\0)] [-+*/×÷])\Z"
)
_FIRST_WORD = re.compile(r"[^\W\d_]+")
_FORMULA = re.compile(r"[^\W\d][\w(), ]{0,30}?[-+*/^ \w()]{0,20}[=≈≡≤≥<>]")
_CONTENT = re.compile(r"[^\W_]")
_WHOLE_SENTENCE = re.compile(r"[^\W\d_]{2}[)\"”’*]{0,3}(?:[.!?。！？])[)\"”’*]{0,3}\Z")
# Read backwards. Scripts that put no space between words have no unfinished ones.
_UNFINISHED_WORD = re.compile(r"\A[^\s\u3040-\u9fff]*")
_FIRST_WORDS = re.compile(r"\S*?[^\W\d_]{2}|\S+\s+\S")
_WRAPPED_WIDTH = 35


def _leads_in(before: str) -> bool:
    if before.rstrip("*_ ").endswith((":", ",", "=", "：", "，")):
        return True
    return len(before) < 300 and bool(MARKER.fullmatch(before) or _INSTRUCTION.fullmatch(before))


def _is_wrapped(before: str, after: str, is_cased: bool, is_running: bool) -> bool:
    """Whether a line ends in the middle of a sentence.

    In running text, `before` did not begin a step on a line of its own.
    """
    word = (_FIRST_WORD.match(after) or [""])[0]
    if _UNFINISHED.search(before, max(0, len(before) - 8)):
        return not (word.istitle() and word.lower() in OPENERS)
    is_full = len(before) >= _WRAPPED_WIDTH and bool(STOP.search(after[-4:]))
    is_prose = before[-1].islower() and "=" not in before and "=" not in after
    if word.islower():
        runs_on = is_cased or is_full or before.endswith((" a", "-"))
    elif after[0].isdigit() or after[0] in "$(":
        runs_on = is_prose and (is_full or is_running)
    else:
        runs_on = is_prose and is_running and word.istitle() and word.lower() not in OPENERS
    return runs_on and not _ends_in_stop(before) and not _FORMULA.match(after)


class _Steps:
    """Joins sentences and lines into steps. A heading or a lead-in is a step of its own."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.outline = outline(text)
        self.rows = {line.start for line in self.outline.lines if line.kind == "row"}
        self.headings = {line.start for line in self.outline.lines if line.kind == "heading"}
        self.title_ends = {frame.end for frame in self.outline.frames if frame.kind == "title"}
        self.title_ends |= {line.tail for line in self.outline.lines if line.kind == "heading"}
        self.start = self.end = 0
        # The last sentence that held words, and whether it followed another on its line.
        self.before = ""
        self.is_running = False
        self.follows_title = False
        # The kinds of list item in the step so far, and how far each was indented.
        self.items: set[tuple[str | None, int]] = set()

    def bounds(self) -> Iterator[tuple[int, int]]:
        for start, end in sentence_bounds(self.outline.masked, self.rows | self.headings):
            sentence = self.text[start:end].rstrip()
            if not self.end:
                self.start = start
            # A rule, a citation or a stray bracket neither opens nor closes a step.
            if _CONTENT.search(sentence) and self.outline.prose[start:end].strip(" .,;"):
                item = self._item(start, sentence)
                if self.before and not self._continues(start, sentence, item):
                    yield self.start, self.end
                    self.start = start
                    self.items.clear()
                if item:
                    self.items.add(item)
                self.before = sentence
                self.follows_title = False
            self.end = start + len(sentence)
            self.follows_title |= self.end in self.title_ends
        if self.end:
            yield self.start, self.end

    def _item(self, start: int, sentence: str) -> tuple[str | None, int] | None:
        _, line_break, indent = self.text[self.end : start].rpartition("\n")
        if line_break and start - len(indent) in self.rows:
            return "row", len(indent)
        item = _ITEM.match(sentence)
        return (item.lastgroup, len(indent) if line_break else 0) if item else None

    def _continues(self, start: int, sentence: str, item: tuple[str | None, int] | None) -> bool:
        before, was_running = self.before, self.is_running
        line_breaks = self.text.count("\n", self.end, start)
        self.is_running = not line_breaks
        if self.follows_title or start in self.headings:
            return False
        if item:
            return item not in self.items and _leads_in(before)
        # The last item of a list may be an instruction, and leads into no paragraph after it.
        leaves_list = self.text.endswith("\n\n", 0, start) and before[0].isdigit()
        if _leads_in(before) and not (leaves_list and _WHOLE_SENTENCE.search(before[-8:])):
            return True
        is_cased = line_breaks == 1 and _is_cased(self.text, self.start)
        if line_breaks == 1 and _is_wrapped(before, sentence, is_cased, was_running):
            is_new_block = sentence.startswith(("#", ">")) and not _CONTINUATION.match(sentence)
            self.is_running = not is_new_block
            return self.is_running
        if _ends_in_stop(before):
            return sentence.startswith("=")
        is_formula = not self.outline.masked[start : start + len(sentence)].strip("\0.,; ")
        return bool(_CONTINUATION.match(sentence)) or (is_formula and before[-1].isalpha())


def _ends_in_stop(sentence: str) -> bool:
    return bool(
        STOP.search(sentence[-4:]) or STOP.search(without_citations(sentence).rstrip()[-4:])
    )


def _is_cased(text: str, start: int) -> bool:
    """Whether the writer began this step with a capital, and so would begin the next with one."""
    word = _FIRST_WORD.search(text, start, start + 30)
    return bool(word and word[0].istitle() and len(word[0]) > 1)


def claim_bounds(text: str) -> list[tuple[int, int]]:
    """Find each claim's start and end. Only white space and reasoning lie between them."""
    return [
        (offset + start, offset + end)
        for offset, stop in answer_bounds(text)
        for start, end in _Steps(text[offset:stop]).bounds()
    ]


def split_claims(text: str) -> list[str]:
    """Cut a text into claims."""
    return [text[start:end] for start, end in claim_bounds(text)]


def unfinished_end(claims: Sequence[str]) -> list[bool]:
    """Say for each claim of an answer that was cut off whether more of it may be missing.

    The last claim is whole only if it ends a sentence of words: "It costs $16." may go on.

    >>> unfinished_end(["She pays $160.", "The answer is $16"]), unfinished_end(["It is red."])
    ([False, True], [False])
    """
    if not claims:
        return []
    last = claims[-1]
    is_whole = _WHOLE_SENTENCE.search(last[-8:]) and first_unclosed(last) == len(last)
    is_whole = is_whole and split_claims(f"{last} Smith agrees.")[-1] == "Smith agrees."
    return [*[False] * (len(claims) - 1), not is_whole]


def without_unfinished_end(text: str) -> str:
    """Drop a word that may go on, and dashes that may yet be an underline or a table's rule."""
    text = _UNFINISHED_WORD.sub("", text[::-1], count=1)[::-1]
    last_line = text.rpartition("\n")[2]
    return text if last_line.strip("-=|:> \t") else text.removesuffix(last_line)


def settled_bounds(text: str) -> list[tuple[int, int]]:
    """Give the first claims of an answer that is still being written, as far as no more text can
    change them.

    >>> settled_bounds("It is 5 ft. 6 "), settled_bounds("It is 5 ft. So it")
    ([], [(0, 11)])
    """
    text = without_unfinished_end(text)
    bounds = claim_bounds(text)
    offset, stop = [part for part in answer_bounds(text) if part[0] < part[1] or not part[0]][-1]
    horizon = offset + first_unclosed(text[offset:stop])
    while len(bounds) > 1:
        next_start, _ = bounds.pop()
        start, end = bounds[-1]
        following = text[next_start:horizon]
        if next_start < horizon and _is_settled(text[start:end], following):
            return bounds
    return []


def _is_settled(claim: str, following: str) -> bool:
    """Say whether enough has followed a claim to show that it ends there."""
    if "\n" in following and _CONTENT.search(following.partition("\n")[0]):
        return True
    if _ITEM.match(following):
        return len(following.split()) > 1 and not following.startswith("|")
    return _ends_in_stop(claim) and bool(_FIRST_WORDS.match(following))


def locate(claims: Sequence[str], text: str) -> list[tuple[int, int]] | None:
    """Find the claims, if they are the whole text, with or without its reasoning."""
    bounds = _word_for_word(claims, text)
    if bounds is None and (reasoning := reasoning_bounds(text)):
        return _word_for_word(claims, blanked(text, reasoning, " "))
    return bounds


def _word_for_word(claims: Sequence[str], text: str) -> list[tuple[int, int]] | None:
    bounds, done = [], 0
    for claim in claims:
        start = text.find(claim, done)
        if start < 0 or text[done:start].strip():
            return None
        done = start + len(claim)
        bounds.append((start, done))
    return None if text[done:].strip() else bounds


def lay_out(claims: Sequence[str], text: str | None) -> tuple[str, list[tuple[int, int]]]:
    """Give one text that holds the claims, which is `text` if that does, and each one's place."""
    if text is not None and (bounds := locate(claims, text)) is not None:
        return text, bounds
    bounds, start = [], 0
    for claim in claims:
        bounds.append((start, start + len(claim)))
        start += len(claim) + 1
    return "\n".join(claims), bounds
