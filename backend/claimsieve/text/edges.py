"""Which other claims each claim relies on: by the argument, and by where it stands in the text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

from claimsieve.text.conclusions import announced_answer
from claimsieve.text.markup import without_citations
from claimsieve.text.numbers import mentioned, numbers, results
from claimsieve.text.phrases import asserts_nothing
from claimsieve.text.reasoning import answer_only
from claimsieve.text.splitting import lay_out
from claimsieve.text.structure import Framed, Item, Line, framed_claims, outline
from claimsieve.text.words import symbols

# Where something stands among parts that are independent of each other, outermost first. It maps
# each list, table or run of sections to the item, row or section, both by where they start.
Branches = dict[int, int]

_STEP_LABEL = re.compile(r"[\W_]*(?:step\s*(\d{1,3})|(\d{1,3})[.)]\s)", re.I)
_STEP_REFERENCE = re.compile(r"\b(?:step|equation)\s*\(?(\d{1,3})\b", re.I)
_BACK_REFERENCE = re.compile(
    r"\b(?:this|these|therefore|thus|hence|so|above|previous|substitut\w+|simplif\w+|both sides)\b"
)
# "This restaurant" names its subject. "This means" and "Therefore" take theirs from before.
_FOLLOWS_ON = re.compile(
    r"[\W\d_]*(?:therefore|thus|hence|so(?! far| many| much)|consequently|as a result|otherwise"
    r"|because of (?:this|that)|for (?:this|that) reason|in (?:this|that) case|doing so|the latter"
    r"|(?:this|that|these|those) (?:is|are|was|were|has|have|will|would|can|could|may|should"
    r"|means?|makes?|gives?|leaves?|helps?|allows?|causes?|leads?|shows?|includes?|ensures?"
    r"|applies|involves?|requires?|prevents?|reduces?|suggests?|indicates?|also)"
    r"|daher|deshalb|donc|por lo tanto)\b|因此|所以",
    re.I,
)
_CALCULATION = re.compile(r"[\d)%] ?(?:[-+*/×÷^x]|\\times|\\cdot|\\div) ?[\\$(]*\d[^=]*=")
# Each is compared with every later step.
_MOST_SUMMARIES = 50


def infer_parents(
    question: str, claims: Sequence[str], *, text: str | None = None, has_context: bool = False
) -> list[tuple[int, ...]]:
    """Give the positions of the claims that each claim relies on.

    Every claim relies on the headings and the lead-in above it. With a context that is all, as it
    otherwise rests on that context. A step of an argument also relies on those whose numbers and
    symbols it reuses, or else on the one before it. `text` is the answer as it was written.

    >>> claims = ["The ferry leaves at ten.", "Dogs travel free.", "This is new."]
    >>> infer_parents("", claims), infer_parents("", claims, has_context=True)
    ([(), (0,), (1,)], [(), (), ()])
    """
    placed = framed_claims(*lay_out(claims, text))
    asserting = [position for position, aside in enumerate(asserts_nothing(claims)) if not aside]
    if has_context:
        graph: dict[int, set[int]] = {position: set() for position in asserting}
        summaries = {}
    else:
        texts = [without_citations(claim) for claim in claims]
        summaries = _summaries(question, texts, placed, asserting)
        steps = [position for position in asserting if position not in summaries]
        graph = _derivations(question, texts, placed, steps)
    for position, parents in graph.items():
        parents.update(frame for frame in placed[position].rests_on if frame in graph)
    graph |= summaries
    return [tuple(sorted(graph.get(position, ()))) for position in range(len(claims))]


def reading_order(text: str, spans: Sequence[tuple[int, int]]) -> list[tuple[int, ...]]:
    """Give what stands just before each claim, and must be shown if the claim is.

    Only the Markdown makes claims independent: the items of an unordered list, the rows of a
    table, and the sections that real headings divide.

    >>> reading_order("Pack:\\n- Tea.\\n- Jam.\\n\\nGo.", [(0, 5), (6, 12), (13, 19), (21, 24)])
    [(), (0,), (0,), (1, 2)]
    """
    answer, places = answer_only(text, spans)
    lines = outline(answer).lines
    branches = list(_branches_of_lines(lines))
    starts = [line.start for line in lines]
    tails = [line.tail for line in lines]
    # A claim that runs over several lines stands in the place of each.
    visits = [
        (position, branch)
        for position, (start, end) in enumerate(places)
        for branch in branches[bisect_right(tails, start) : bisect_left(starts, end)] or [{}]
    ]
    found: list[set[int]] = [set() for _ in spans]
    for (position, _), before in zip(visits, _predecessors(visits), strict=True):
        found[position].update(earlier for earlier in before if earlier != position)
    return [tuple(sorted(some)) for some in found]


def _branches_of_lines(lines: Sequence[Line]) -> Iterator[Branches]:
    headings: list[Line] = []
    sections: Branches = {}
    for line in lines:
        if line.kind == "heading" and not line.items:
            headings = [*(above for above in headings if above.level < line.level), line]
            # A run of sections goes by its depth, as no list starts at a negative place.
            sections = {-depth: heading.start for depth, heading in enumerate(headings, 1)}
        yield sections | _bullets(line.items)


def _summaries(
    question: str, texts: list[str], placed: list[Framed], steps: list[int]
) -> dict[int, set[int]]:
    """Find the headings and the opening that state a result, and the steps that derive each."""
    summaries: dict[int, set[int]] = {}
    places = [place for place, step in enumerate(steps[:-1]) if not place or placed[step].is_frame]
    for place in places[:_MOST_SUMMARIES]:
        position = steps[place]
        text, is_heading = texts[position], placed[position].is_frame
        if _CALCULATION.search(text):
            continue
        later = [step for step in steps[place + 1 :] if not placed[step].is_frame]
        is_premise = not is_heading and bool(later) and _FOLLOWS_ON.match(placed[later[0]].body)
        if is_premise and not announced_answer([text]):
            continue
        stated = set(numbers(text)) - mentioned(question)
        uses = [step for step in later if not stated.isdisjoint(numbers(texts[step]))]
        derives = [step for step in uses if not stated.isdisjoint(results(texts[step]))]
        is_derived = bool(derives) and derives[0] == uses[0]
        is_final = is_derived and not any(results(texts[s]) for s in later if s > derives[-1])
        is_announced = not place and bool(later) and bool(announced_answer([text]))
        # "Answer: Tom has 5 apples." may be the first step, and no result at all.
        is_first_step = not is_heading and not derives and any(results(texts[s]) for s in uses)
        if is_final or (is_derived and (is_heading or is_announced)):
            summaries[position] = set(derives)
        elif is_announced and not is_first_step:
            summaries[position] = {*derives, later[-1]}
    return summaries


def _derivations(
    question: str, texts: list[str], placed: list[Framed], steps: list[int]
) -> dict[int, set[int]]:
    """Draw edges from reused numbers and symbols and from back-references, else from before."""
    given = mentioned(question)
    source: dict[float | str, int] = {}
    labelled: dict[str, int] = {}
    graph: dict[int, set[int]] = {}
    visits = [(step, _bullets(placed[step].items)) for step in steps]
    for position, before in zip(steps, _predecessors(visits), strict=True):
        text = texts[position]
        stated, outcomes = numbers(text), results(text)
        used: set[float | str] = {*stated, *symbols(text)}
        parents = {source[item] for item in used if item in source}
        if not outcomes and placed[position].items:
            # Neighbours may well name the same year or price.
            parents = {
                p for p in parents if results(texts[p]) or not _are_peers(placed, p, position)
            }
        if labelled:
            parents.update(labelled[n] for n in _STEP_REFERENCE.findall(text) if n in labelled)
        # One finished calculation followed by another from the question's numbers is a new branch.
        operands = set(stated) - set(outcomes)
        from_givens = not parents and outcomes and operands and operands <= given
        branches = from_givens and before and results(texts[before[-1]])
        is_tied = parents.issuperset(before)
        if not (branches or is_tied) and (not parents or _BACK_REFERENCE.search(text.lower())):
            parents.update(before)
        if graph and placed[position].items and _FOLLOWS_ON.match(placed[position].body):
            parents.add(next(reversed(graph)))
        graph[position] = parents

        source.update(dict.fromkeys([*(used - given), *outcomes], position))
        if label := _STEP_LABEL.match(text):
            labelled[label[1] or label[2]] = position
    return graph


def _bullets(items: Iterable[Item]) -> Branches:
    return {item.list_start: item.start for item in items if not item.is_numbered}


def _are_peers(placed: list[Framed], one: int, other: int) -> bool:
    mine, theirs = _bullets(placed[one].items), _bullets(placed[other].items)
    return any(theirs.get(start, item) != item for start, item in mine.items())


def _predecessors(visits: Iterable[tuple[int, Branches]]) -> Iterator[list[int]]:
    """Give what comes just before each claim, from its position and where it stands.

    Each item of an unordered list follows what stands before the list, and what stands after the
    list follows all its items.
    """
    before: list[int] = []
    before_list: dict[int, list[int]] = {}
    item_ends: dict[int, list[int]] = {}
    earlier: Branches = {}
    for position, branches in visits:
        for start, item in reversed(earlier.items()):
            if start not in branches:
                before = item_ends[start] + before
            elif branches[start] != item:
                item_ends[start] += before
                before = before_list[start]
        for start in branches.keys() - earlier.keys():
            before_list[start] = before
            item_ends[start] = []
        yield before
        before = [position]
        earlier = branches
