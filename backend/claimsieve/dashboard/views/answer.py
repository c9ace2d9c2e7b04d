"""All that the browser needs to show one answer at any α: its claims, sources and reader's view."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

import numpy as np

from claimsieve.conformal.graphs import topological_order
from claimsieve.dashboard.views.layout import layouts
from claimsieve.dashboard.views.typeset import from_segments, typeset
from claimsieve.data.answers import Answer
from claimsieve.evaluation.analysis import ALPHAS
from claimsieve.features.interface import Direction, ModelAnnotator
from claimsieve.features.passages import cited_passages
from claimsieve.features.registry import ANNOTATORS
from claimsieve.filters.results import result_of
from claimsieve.filters.verdicts import Assessment, Candidate, Verdicts
from claimsieve.text.display import DisplayStyle, Doubtful
from claimsieve.text.slips import Slip
from claimsieve.text.slips.review import review

View = Literal["graph", "text"]

# For each status, a few words and a sentence. `blocker` is the claim that holds this one back.
_WORDS = {
    "kept": ("● Kept", "Kept."),
    "own risk": ("✕ {fate}: too doubtful", "{fate}, as the scorer doubts it."),
    "ancestor": (
        "↳ {fate} with claim {blocker}",
        "{fate} with claim {blocker}, which it rests on.",
    ),
    "earlier claim": (
        "↳ {fate} after claim {blocker}",
        "{fate} with claim {blocker}, which comes before it.",
    ),
    "provable error": ("✕ {fate}: provable error", "{fate}, as it holds a provable error."),
    "unfinished": ("✕ {fate}: cut off", "{fate}, as the token limit cut it off."),
    "no evidence": ("○ {fate}: no evidence", "{fate}, as it lacks samples or sources."),
    "answer withheld": ("○ Withheld", "Withheld: an answer is shown whole or not at all."),
    "not calibrated": ("○ {fate}: too few labels", "{fate}, as too few labels calibrate."),
    "outvoted": ("✕ {fate} by vote", "{fate}, as at least half of the filters doubt it."),
    "unscored": ("Not scored", "No filter has judged it."),
}
_FATES = {"mark": "Marked", "omit": "Dropped"}
_STEPS = np.arange(1, 101) / 100
# Past this many characters in all, the reader's view is written for the current α alone.
_MOST_READ_AHEAD = 100_000


def _step_up(level: float) -> float:
    """Give the first stop of the slider that keeps a claim of this entry level."""
    return float(_STEPS[np.searchsorted(_STEPS, level)])


@dataclass(frozen=True)
class Stage:
    """A claim's status from the α `since` upwards, until its next stage."""

    since: float
    status: str
    words: str
    reason: str


@dataclass(frozen=True)
class Card:
    """One claim, with the stages that it goes through as α rises."""

    position: int
    html: str
    parents: tuple[int, ...]
    label: bool | None
    stages: list[Stage]

    def at(self, alpha: float) -> Stage:
        return next(stage for stage in reversed(self.stages) if stage.since <= alpha)


def _stages(answer: Answer, verdicts: Verdicts, fate: str) -> list[list[Stage]]:
    found = []
    for position, reasons in enumerate(verdicts.reasons(answer)):
        level = float(verdicts.levels[position])
        own_level = float(verdicts.own_levels[position])
        starts: dict[str, float] = {reasons.own: 0.0}
        if own_level < level:
            starts[reasons.blocked] = own_level
        starts["kept"] = level
        entry = f"It is kept from α = {_step_up(level):g} upwards."
        if _step_up(level) == 1:
            entry = "No α keeps it."
        blocker = verdicts.blockers[position] + 1
        stages = []
        for status, since in starts.items():
            words, reason = (each.format(fate=fate, blocker=blocker) for each in _WORDS[status])
            stages.append(Stage(since, status, words, f"{reason} {entry}"))
        found.append(stages)
    return found


def cards_of(answer: Answer, verdicts: Verdicts | None, doubtful: Doubtful) -> list[Card]:
    """Make the claims' cards, in dependency order. With no verdicts they are not scored."""
    claims = answer.claims
    if verdicts is None:
        stages = [[Stage(0.0, "unscored", *_WORDS["unscored"])]] * len(claims)
    else:
        stages = _stages(answer, verdicts, _FATES[doubtful])
    return [
        Card(n, typeset(claims[n].text), claims[n].parents, claims[n].label, stages[n])
        for n in topological_order([claim.parents for claim in claims])
    ]


def sources_content(answer: Answer) -> list[list[dict[str, Any]]]:
    """Cut each source into pieces. A piece lists the claims whose closest passage it is."""
    citing: list[dict[tuple[int, int], list[int]]] = [defaultdict(list) for _ in answer.context]
    for position, cited in enumerate(cited_passages(answer)):
        if cited:
            citing[cited.index][cited.start, cited.end].append(position)
    sources = []
    for source, passages in zip(answer.context, citing, strict=True):
        pieces: list[dict[str, Any]] = []
        done = 0
        for (start, end), claims in sorted(passages.items()):
            pieces.append({"text": source[done:start], "claims": []})
            pieces.append({"text": source[max(start, done) : end], "claims": claims})
            done = max(end, done)
        sources.append([*pieces, {"text": source[done:], "claims": []}])
    return sources


def reader_content(
    answer: Answer, verdicts: Verdicts, alpha: float, fitted: Doubtful
) -> dict[str, Any]:
    """Write what a reader gets, in both styles, for each stretch of α that keeps the same claims.

    Readings share most of their HTML, so each is a list of places in `lines`.
    """
    assessment = Assessment([Candidate(answer, verdicts, risk=0.0)], doubtful=fitted)
    starts = sorted({0.01, *(_step_up(level) for level in verdicts.levels if level <= ALPHAS[-1])})
    stretches = list(zip(starts, [*starts[1:], 1.0], strict=True))
    if len(starts) * len(answer.layout()[0]) > _MOST_READ_AHEAD:
        stretches = [(since, until) for since, until in stretches if since <= alpha < until]
    lines: dict[str, int] = {}
    readings = []
    for since, until in stretches:
        reading: dict[str, Any] = {"since": since, "until": until}
        for doubtful in get_args(Doubtful):
            result = result_of(assessment, since, style=DisplayStyle(doubtful))
            written = from_segments(result.segments).split("\n")
            places = [lines.setdefault(line, len(lines)) for line in written]
            reading[doubtful] = {"lines": places, "why": result.abstention or ""}
        readings.append(reading)
    return {"lines": list(lines), "readings": readings}


@dataclass(frozen=True)
class Opinion:
    """One number that a model gave each claim. `higher` is None if it does not say which way."""

    reader: str
    feature: str
    meaning: str
    higher: Direction | None
    values: list[float]


def opinions_of(answer: Answer) -> list[Opinion]:
    """Gather what each model that read this answer has stored on its claims. No label is needed."""
    found = []
    for reader in (each for each in ANNOTATORS if isinstance(each, ModelAnnotator)):
        features = reader.features([answer])
        higher = reader.directions(features)
        for name, weight in reader.weights.items():
            higher[name] = "risk" if weight.weight > 0 else "trust"
        for name in features:
            values = [row[name] for row in reader.stored_rows(answer)]
            meaning = reader.descriptions[name]
            found.append(Opinion(reader.name, name, meaning, higher.get(name), values))
    return found


def _leading_opinions(answer: Answer) -> list[Opinion]:
    """A card has room for one number from each model that judges claims: its first."""
    opinions = opinions_of(answer)
    judges = dict.fromkeys(each.reader for each in opinions if each.higher)
    return [next(each for each in opinions if each.reader == judge) for judge in judges]


def slips_of(answer: Answer) -> dict[int, list[Slip]]:
    """Find each claim's provable slips, by the rules that the filter applies to this answer."""
    texts = [claim.text for claim in answer.claims]
    findings = review(answer.question, texts, looks_ahead=not answer.context)
    return {position: found.slips for position, found in enumerate(findings) if found.slips}


def _underlined(text: str, slips: list[Slip]) -> dict[str, Any]:
    return {
        "html": typeset(text, tuple((slip.start, slip.end) for slip in slips)),
        "reasons": list(dict.fromkeys(slip.reason for slip in slips)),
    }


def _hint(answer: Answer, is_drawn: bool) -> str:
    if not any(claim.parents for claim in answer.claims):
        edges = "No claim relies on another."
    elif not is_drawn:
        edges = "This graph is too tangled to draw, so each claim lists what it relies on."
    elif answer.origin.edges_inferred:
        edges = "Arrows lead to the claims that rely on it, as inferred from the text."
    else:
        edges = "Arrows lead to the claims that rely on it."
    what = "details and its closest passage" if answer.context else "details"
    return f"Click a claim for {what}. {edges}" if answer.claims else "The answer is blank."


def answer_content(
    answer: Answer, panels: Mapping[str, Verdicts | None], view: View, doubtful: Doubtful
) -> dict[str, Any]:
    """Gather all that does not change with α. Each panel shows the claims under one filter."""
    parents = tuple(claim.parents for claim in answer.claims)
    drawn = layouts(parents) if view == "graph" and any(parents) else []
    return {
        "question": typeset(answer.question),
        "panels": [
            {"title": title, "cards": list(map(asdict, cards_of(answer, verdicts, doubtful)))}
            for title, verdicts in panels.items()
        ],
        "slips": {
            str(position): _underlined(answer.claims[position].text, slips)
            for position, slips in slips_of(answer).items()
        },
        "sources": sources_content(answer),
        "layouts": [asdict(layout) for layout in drawn],
        "opinions": list(map(asdict, _leading_opinions(answer))) if view == "graph" else [],
        "doubtful": doubtful,
        "view": view,
        "hint": _hint(answer, bool(drawn)),
        "inferred": answer.origin.edges_inferred,
        "labelled": answer.is_labelled,
        "scored": None not in panels.values(),
    }
