"""Taking a prompt apart into its instructions, its passages and its question.

Passages are what a tag or a label marks (`<context>`, `Context:`), or what follows a sentence that
points at them ("Use the following context"). A system prompt with neither holds passages only if
it states facts at length, or about the question.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from claimsieve.data.answers import Answer
from claimsieve.text.words import share_in, terms

_SOURCE = (
    r"(?:context|passage|document|doc|source|article|excerpt|extract|snippet|chunk|reference"
    r"|search[ _]result|knowledge(?:[ _]base)?|evidence)s?"
)
# Word problems use these words too, so they count only in a system prompt or before "Question:".
_VAGUE_SOURCE = r"(?:information|info|text|content|data|facts|records?|notes|background)"
_TAG = rf"</?(?:\w{{1,20}}[_-])?{_SOURCE}(?:[_-]\w{{1,20}})?(?:\s[^<>]{{0,200}})?>"
_RULE = r"^[ \t]*+(?:-{3,}|={3,}|\"{3}|`{3}\w*)[ \t]*$"
_LINES = re.IGNORECASE | re.MULTILINE


def _label(word: str) -> str:
    """Match a word that heads what follows, as in `Word:`, `**Word:**` or `## Word`."""
    return rf"^[ \t#*\[]{{0,12}}(?:{word})[ *\]]{{0,4}}(?::\**|$)"


_QUALIFIER = r"(?:(?:retrieved|relevant|provided|reference|source|background|the) )?"
_NUMBERED = _label(rf"{_SOURCE} ?[#\[]?\d{{1,3}}")
_HEADING = _label(rf"{_QUALIFIER}{_SOURCE}(?: information| material| text)?")
_INLINE_HEADING = rf"(?<=[.?!] ){_SOURCE}:"
_OPENING = re.compile(f"{_TAG}|{_NUMBERED}|{_HEADING}|{_INLINE_HEADING}", _LINES)
_VAGUE_OPENING = re.compile(_label(_QUALIFIER + _VAGUE_SOURCE), _LINES)
_ANY_TAG = re.compile(_TAG, _LINES)
_CLOSING_TAG = re.compile(rf"(?=</){_TAG}", _LINES)
_BORDER = re.compile(rf"{_TAG}|{_NUMBERED}|{_RULE}|^(?=\[\d{{1,3}}\])", _LINES)
_RULE_LINE = re.compile(_RULE, _LINES)
_QUESTION = re.compile(
    _label(r"(?:user(?:'s)?[ _])?(?:question|query)|user|human|q")
    + r"|<(?:user_)?(?:question|query)>|\b(?:answer (?:the|this)(?: \w+)? |(?<=[.?!] ))"
    r"(?:question|query):",
    _LINES,
)
_AFTER_QUESTION = re.compile(
    _label(r"(?:\w+ )?answer|response|assistant|output|a") + r"|</(?:user_)?(?:question|query)>",
    _LINES,
)
_EXAMPLE = re.compile(_label(r"(?:\w+ )?examples?(?: \d+)?|q|problem(?: \d+)?|solution"), _LINES)
_SENTENCE = re.compile(r"(?:\d{1,2}[.)] )?\S[^\n]*?(?:[.!?:](?=\s)|$)", re.MULTILINE)

_POINTING = re.compile(r"\b(?:following|retrieved|attached|these|this|here|below)\b", re.I)
_INTRODUCING = re.compile(
    r"\b(?:use|using|answer\w*|respond|reply|summari[sz]e|read|based|according|refer|rely"
    r"|provided|below|here (?:is|are))\b",
    re.I,
)
_ORDER = re.compile(
    r"^[\W\d]{0,6}(?:always|never|do not|don't|please|if|when|only|use|using|based|given|answer"
    r"|respond|reply|be|keep|cite|say|give|show|think|solve|write|put|end|avoid|explain|provide"
    r"|include|make|round|check|follow|format|return|state|act)\b",
    re.I,
)
_ADDRESSING = re.compile(rf"\b(?:you|your|must|should)\b|{_ORDER.pattern}", re.I)
_ABOUT_ANSWERING = re.compile(
    r"\b(?:context|passages?|sources|answer\w*|question|query|respon(?:d|se|ses)|reply|cite"
    r"|citations?|concise\w*|brief\w*|sentences?|markdown|assistant|step by step"
    r"|(?:don't|do not) know|(?:the|these|provided) documents)\b",
    re.I,
)
_ABOUT_THE_CHAT = re.compile(
    r"^you are an? |\bthe assistant\b|\bthe user asks\b|\b(?:rules|instructions?)\b.*:$", re.I
)
# With this many words of plain statements, a text is a source even if nothing says so.
_LONG = 40


class PromptParts(NamedTuple):
    """A message's passages, and the rest of it: the instructions and any question."""

    passages: list[str]
    rest: str


def _is_instruction(sentence: str) -> bool:
    """Whether a sentence says how to answer. Help pages also say "you" and give orders."""
    is_order = _ADDRESSING.search(sentence) and _ABOUT_ANSWERING.search(sentence)
    return bool(is_order or _ABOUT_THE_CHAT.search(sentence[:300]))


def _points_at_sources(sentence: str, trusts_vague_words: bool) -> bool:
    if not _INTRODUCING.search(sentence):
        return False
    if re.match(r"\W*(?:please )?summari[sz]e\b", sentence, re.I):
        return True
    if re.search(rf"\b{_SOURCE}\b", sentence, re.I):
        return bool(_POINTING.search(sentence) or _is_instruction(sentence))
    has_vague_word = re.search(rf"\b{_VAGUE_SOURCE}\b", sentence, re.I)
    return bool(trusts_vague_words and has_vague_word and _POINTING.search(sentence))


def _states_facts(text: str, question: str) -> bool:
    """Whether a text that nothing marks is a source, and not rules or worked examples."""
    if _EXAMPLE.search(text):
        return False
    stated = [s for s in _SENTENCE.findall(text) if not _ORDER.match(s) and not _is_instruction(s)]
    words = sum(len(sentence.split()) for sentence in stated if not _ADDRESSING.search(sentence))
    return words >= _LONG or _is_about(question, " ".join(stated))


def _is_about(question: str, text: str) -> bool:
    asked = terms(question)
    return bool(asked) and share_in(asked, terms(text)) >= 0.5


def _after_instructions(text: str, start: int) -> int:
    for sentence in _SENTENCE.finditer(text, start):
        leads_in = sentence[0].endswith(":") and _points_at_sources(sentence[0], False)
        if not leads_in and not _is_instruction(sentence[0]):
            return sentence.start()
    return len(text)


def _without_named_tags(text: str) -> str:
    """Blank out the tags that a sentence only names, as in "Use the <context></context> tags".

    Within a line, a tag marks passages only if it is closed before it recurs, with something
    between the two. Every other character keeps its place.
    """
    characters = list(text)
    following: dict[str, re.Match[str]] = {}
    for tag in reversed(list(_ANY_TAG.finditer(text))):
        name = tag[0].strip("</>").split()[0].lower()
        after, following[name] = following.get(name), tag
        before = text[max(tag.start() - 20, 0) : tag.start()].rstrip(" \t")
        if tag[0][1] == "/" or before[-1:] in ("", "\n") or text.startswith("\n", tag.end()):
            continue
        if not after or after[0][1] != "/":
            characters[tag.start()] = " "
        elif len(text[tag.end() : after.start()].strip()) <= len("and") and before[-1] != ">":
            characters[tag.start()] = characters[after.start()] = " "
    return "".join(characters)


@lru_cache(64)
def _opening(text: str, trusts_vague_words: bool) -> tuple[int, int] | None:
    """Find where the instructions end and where the passages start. A label lies between."""
    text = _without_named_tags(text)
    marked = _OPENING.search(text) or (_VAGUE_OPENING.search(text) if trusts_vague_words else None)
    sentences = _SENTENCE.finditer(text, 0, marked.start() if marked else len(text))
    pointer = next((s for s in sentences if _points_at_sources(s[0], trusts_vague_words)), None)
    start = _after_instructions(text, pointer.end()) if pointer else len(text)
    # A label further down may belong to a passage, as "Source: handbook.pdf" does.
    is_within = marked and marked[0].lower().strip(" #*:") in ("source", "reference", "references")
    if marked and not (is_within and start < marked.start()):
        return marked.start(), marked.start() if _BORDER.match(marked[0]) else marked.end()
    return (start, start) if pointer else None


def _closing(body: str, holds_question: bool) -> tuple[int, int]:
    """Find where the passages end, and where the prompt goes on after them."""
    closings = list(_CLOSING_TAG.finditer(_without_named_tags(body)))
    if not closings and _RULE_LINE.match(body.lstrip()):
        closings = list(_RULE_LINE.finditer(body))[1:]
    if closings:
        return closings[-1].span()
    labels = list(_QUESTION.finditer(body)) if holds_question else []
    end = labels[-1].start() if labels else len(body)
    lines = body[:end].rstrip().split("\n")
    while lines and _is_closing_line(lines[-1]):
        lines.pop()
    end = len("\n".join(lines))
    return end, end


def _is_closing_line(line: str) -> bool:
    is_bare_label = _AFTER_QUESTION.fullmatch(line.strip())
    return bool(is_bare_label) or all(_is_instruction(s[0]) for s in _SENTENCE.finditer(line))


def _passages(body: str) -> list[str]:
    """Cut at the passages' own marks, so that their numbers hold, or else at blank lines."""
    pieces = [piece for piece in map(str.strip, _BORDER.split(body)) if piece]
    if len(pieces) == 1:
        pieces = [piece for piece in map(str.strip, re.split(r"\n\s*\n", pieces[0])) if piece]
    return pieces


def _parted(text: str, opening: tuple[int, int], holds_question: bool) -> PromptParts:
    head, body = text[: opening[0]], text[opening[1] :]
    end, resumes = _closing(body, holds_question)
    return PromptParts(_passages(body[:end]), f"{head.strip()}\n\n{body[resumes:].strip()}".strip())


def read_system_prompt(text: str, question: str) -> PromptParts:
    """Part a system prompt into its passages and its instructions.

    >>> read_system_prompt("Answer from the context. Context: It opens at 7.", "When?")
    PromptParts(passages=['It opens at 7.'], rest='Answer from the context.')
    >>> read_system_prompt("You are a maths tutor. Round to cents.", "What is 2 + 2?").passages
    []
    """
    opening = _opening(text, trusts_vague_words=True)
    if opening is None:
        start = _after_instructions(text, 0)
        if not _states_facts(text[start:], question):
            return PromptParts([], text)
        opening = start, start
    parts = _parted(text, opening, holds_question=question in text)
    # More orders after "Use the context" are no passage, unless they are on the question's subject.
    found = "\n".join(parts.passages)
    are_orders = all(_ADDRESSING.search(sentence[0]) for sentence in _SENTENCE.finditer(found))
    is_unmarked = are_orders and opening[0] == opening[1] and not _BORDER.search(text)
    if is_unmarked and not _is_about(question, found):
        return PromptParts([], text.strip())
    return parts


def _labelled_question(text: str) -> str:
    """Give what follows the last "Question:", without the orders and the "Answer:" after it."""
    for label in reversed(list(_QUESTION.finditer(text))[-3:]):
        asked = _AFTER_QUESTION.split(text[label.end() :], maxsplit=1)[0].strip()
        first, *more = asked.split("\n")
        while more and _is_closing_line(more[-1]):
            more.pop()
        if first:
            return "\n".join([first, *more]).strip()
    return ""


def _awaits_passages(system_prompt: str) -> bool:
    """Whether a system prompt speaks of sources, and holds none itself."""
    speaks_of_them = _opening(system_prompt, trusts_vague_words=False) is not None
    return speaks_of_them and not read_system_prompt(system_prompt, "").passages


def read_user_message(text: str, system_prompt: str = "") -> tuple[str, list[str]]:
    """Give the question and the passages of a user's message. Without passages it stays whole.

    >>> read_user_message("Context: It opens at 7.\\n\\nQuestion: When?\\nAnswer:")
    ('When?', ['It opens at 7.'])
    """
    labels = list(_QUESTION.finditer(text))
    opening = _opening(text, trusts_vague_words=bool(labels))
    if opening and len(labels) > 1 and "example" in text[: opening[0]].lower():
        # The passages of a worked example end with its question. The real ones come after it.
        question, passages = read_user_message(text[labels[-2].end() :].partition("\n")[2])
        return (question, passages) if passages else (text, [])
    if opening is None and "\n" not in text and not labels:
        return text, []
    if opening is None:
        is_expected = _awaits_passages(system_prompt)
        is_long = bool(labels) and _states_facts(text[: labels[-1].start()], "")
        if not is_expected and not (is_long and text.count("\n\n") > 1):
            return text, []
        opening = (_after_instructions(text, 0),) * 2
    elif not re.search(r"[\n:>]", text):
        return text, []

    head = text[: opening[0]]
    is_asked_first = bool(_labelled_question(head)) or "?" in head
    passages, rest = _parted(text, opening, holds_question=not is_asked_first)
    question = _labelled_question(rest)
    if not question:
        if _ANY_TAG.search(head):  # What speaks of the tags is the template, and asks nothing.
            rest = rest.removeprefix(head.strip()).strip() or rest
        others = [line for line in rest.split("\n") if not _is_closing_line(line)]
        is_last = not any("?" in line for line in others) and len(passages) > 1
        if is_last and passages[-1].endswith("?"):
            others = [passages.pop()]
        question = "\n".join(others).strip() or rest
    return (question, passages) if question and passages else (text, [])


def besides_the_question(prompt: str, system_prompt: str) -> tuple[str, list[str]]:
    """Take any text beside the question for passages, where it is known that there must be some."""
    question, passages = read_user_message(prompt, "Use the following context.")
    rest = system_prompt[_after_instructions(system_prompt, 0) :]
    if not passages and not all(map(_ADDRESSING.search, _SENTENCE.findall(rest))):
        passages = _passages(rest)
    return question, passages


def may_hide_passages(answers: Sequence[Answer]) -> int:
    """Count the answers that have no passages, though their prompts look long enough to hold some.

    A template shows by its several lines, or by a system prompt that changes with the question.
    """
    systems = [" ".join(t.content for t in a.history if t.role == "system") for a in answers]
    is_changing = len(set(systems)) > len(systems) / 2

    def is_long(text: str, is_template: bool) -> bool:
        # In bytes, as a Chinese character says about as much as three letters.
        return len(text.encode(errors="replace")) >= (200 if is_template else 600)

    return sum(
        is_long(system, is_changing) or is_long(answer.question, "\n" in answer.question)
        for answer, system in zip(answers, systems, strict=True)
        if not answer.context
    )


def instructions_of(answer: Answer) -> str | None:
    """Give the answer's system prompt with its passages and its question set aside.

    What is left is the same for all requests that fill in one template. None if there is no prompt.
    """
    prompts = [turn.content for turn in answer.history if turn.role == "system"]
    if not prompts:
        return None
    rests = (read_system_prompt(prompt, answer.question).rest for prompt in prompts)
    instructions = "\n".join(filter(None, rests))
    for quoted in (*answer.context, answer.question):
        if " " in quoted.strip() and quoted in instructions:
            instructions = re.sub(rf"\s*{re.escape(quoted)}", "", instructions).strip()
    return instructions
