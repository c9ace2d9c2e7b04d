"""Setting aside what a model thinks before it answers."""

import re
from bisect import bisect
from collections.abc import Sequence

_NAME = r"(?:(?:seed|mm):)?(?:think|thinking|thoughts?|reasoning|scratchpad|inner_monologue)"
_TAG = re.compile(
    rf"""
    (?=[<\[◁])
    (?: (?P<opens> <{_NAME}> | \[THINK\] | ◁think▷ | <\|(?:begin_of_thought|START_THINKING)\|>
        | (?:<\|start\|>assistant)? <\|channel\|>analysis<\|message\|> | <\|channel>thought )
      | (?P<closes> </{_NAME}> | \[/THINK\] | ◁/think▷ | <\|(?:end_of_thought|END_THINKING)\|>
        | (?:<\|end\|>)? (?:<\|start\|>assistant)? <\|channel\|>final<\|message\|> | <channel\|> )
      # Some models also wrap the answer that follows their reasoning.
      | </?(?:answer|response)> | <\|(?:(?:begin|end)_of_solution|(?:START|END)_RESPONSE|return)\|>
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)", re.MULTILINE)
_IN_A_SENTENCE = re.compile(r"""\w ["'“‘(]?\0(?:["'”’)]|[.,;](?:\s|$)| [a-z])""")
# How models usually begin to think.
_THINKING_ALOUD = re.compile(
    r"\s*(?:(?:(?:ok(?:ay)?|alright),? (?:so|let|i|the user)|hm+|let me (?:see|think)|first, i"
    r"|the user (?:ask|is|want|say|said|need)\w*|(?:we|i) (?:need to|must)"
    r"|(?:here['’]s a )?thinking process)\b|(?:好的|首先)，(?:我|用户)|嗯|用户[问想])",
    re.IGNORECASE,
)


def _is_only_mentioned(text: str, tag: re.Match[str], fences: list[int]) -> bool:
    """An answer about tags quotes them in code, or uses them as words of a sentence."""
    start, end = tag.span()
    passed = bisect(fences, start)
    if passed % 2 and passed < len(fences):
        return True
    before, after = text[max(0, start - 200) : start].rpartition("\n")[2], text[end : end + 200]
    if before.count("`") % 2 and "`" in after.partition("\n")[0]:
        return True
    return bool(_IN_A_SENTENCE.search(f"{before[-3:]}\0{after[:2]}"))


def reasoning_bounds(text: str) -> list[tuple[int, int]]:
    """Find where the reasoning stands, tags included, in order.

    A chat template may have written the opening tag, so a lone closing tag ends reasoning that
    began with the text. A reply may be cut off, so a lone opening tag's reasoning runs to the end.
    """
    tags = list(_TAG.finditer(text))
    if not any(tag.lastgroup for tag in tags):
        return []
    fences = [fence.start() for fence in _FENCE.finditer(text)]
    bounds: list[tuple[int, int]] = []
    opened: int | None = None
    has_reasoned = False
    for tag in tags:
        if opened is not None:
            if tag["closes"]:
                bounds.append((opened, tag.end()))
                opened = None
                if bisect(fences, tag.start()) % 2:
                    # The reasoning left a fence open, which must not hide the tags that follow.
                    del fences[bisect(fences, tag.start()) - 1]
        elif _is_only_mentioned(text, tag, fences):
            continue
        elif tag["opens"]:
            opened, has_reasoned = tag.start(), True
        elif tag["closes"]:
            # After a whole block, a stray closing tag at the very end closes nothing.
            if has_reasoned and tag is tags[-1] and not text[tag.end() :].strip():
                bounds.append(tag.span())
            else:
                bounds, has_reasoned = [(0, tag.end())], True
        elif has_reasoned:
            bounds.append(tag.span())
    return bounds if opened is None else [*bounds, (opened, len(text))]


def starts_in_reasoning(text: str) -> bool:
    """Whether the text starts with reasoning that has a closing tag and no opening one."""
    bounds = reasoning_bounds(text)
    if not bounds or bounds[0][0] > 0:
        return False
    all_but_the_closing_tag = text[: bounds[0][1] - 1]
    return not reasoning_bounds(all_but_the_closing_tag)


def may_be_reasoning(beginning: str, awaits_closing_tag: bool | None) -> bool:
    """Say whether a closing tag may yet show that all of a reply so far was reasoning.

    `awaits_closing_tag` says whether the chat template opens the reasoning. Where that is not
    known, the reply's first words tell.
    """
    if awaits_closing_tag is None:
        awaits_closing_tag = bool(_THINKING_ALOUD.match(beginning))
    return awaits_closing_tag and not reasoning_bounds(beginning)


def ends_in_reasoning(text: str) -> bool:
    """Whether a tag opens reasoning that is never closed, and so hides the rest of the text."""
    bounds = reasoning_bounds(f"{text}\n.")
    return bool(bounds) and bounds[-1][1] > len(text)


def answer_bounds(text: str) -> list[tuple[int, int]]:
    """Find the stretches between the reasoning. Some may be empty."""
    edges = [0, *(edge for bound in reasoning_bounds(text) for edge in bound), len(text)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def answer_only(text: str, spans: Sequence[tuple[int, int]]) -> tuple[str, list[tuple[int, int]]]:
    """Take the reasoning out of a text, and move the spans to their places in what is left."""
    parts = answer_bounds(text)
    if len(parts) == 1:
        return text, list(spans)
    pieces, starts, moved_to = [], [], []
    length = 0
    for start, end in parts:
        piece = text[start:end].rstrip()
        if piece:
            pieces.append(piece.lstrip() if start else piece)
            starts.append(start + len(piece) - len(pieces[-1]))
            moved_to.append(length)
            length += len(pieces[-1]) + len("\n\n")

    def moved(position: int) -> int:
        part = bisect(starts, position) - 1
        return moved_to[part] + min(position - starts[part], len(pieces[part])) if part >= 0 else 0

    return "\n\n".join(pieces), [(moved(start), moved(end)) for start, end in spans]


def without_reasoning(text: str) -> str:
    """Give the answer alone, which is empty if the model never stopped thinking.

    >>> without_reasoning("<think>Is it 8? No.</think> It is 7.")
    'It is 7.'
    """
    return answer_only(text, [])[0]
