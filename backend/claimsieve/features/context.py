"""How much of a claim's wording stands in the answer's context."""

import math
import re
from collections.abc import Iterator, Sequence

from claimsieve.features.interface import Evidence, FunctionAnnotator, Row, Weight
from claimsieve.features.passages import (
    UNKNOWN,
    Field,
    Passages,
    normalised,
    stems,
    words,
    written_words,
)
from claimsieve.text.numbers import numbers
from claimsieve.text.words import share_in

DESCRIPTIONS = {
    "context_words": "The share of its content words that the context holds.",
    "context_new_words": "How many of its words are in neither the context nor the question (log).",
    "context_new_in_headings": "How many more such words its headings have (log).",
    "context_new_numbers": "It has a number that is in neither the context nor the question.",
    "context_new_names": "It has a name that is in neither the context nor the question.",
    "context_best_passage": "The share of its content that the closest passage holds.",
    "context_few_passages": "The share of its content that three passages hold together.",
    "context_pairs": "The share of its word pairs that the closest passages hold.",
    "context_triples": "The share of its word triples that the closest passages hold.",
    "context_passage_pairs": "The share of its word pairs that the one closest passage holds.",
    "context_longest_run": "The share of its words that its longest copied run covers.",
    "context_runs": "How many copied runs and new words it is made of (log).",
    "context_negation": "Either it or the closest passage is negated, but not both.",
    "context_added_negation": "`context_words` if it is negated and the closest passage is not.",
    "context_field_conflict": "It speaks of a record's empty field, or reverses a yes or a no.",
}
WEIGHTS = {
    "context_new_words": Weight(1),
    "context_new_in_headings": Weight(0.5),
    "context_passage_pairs": Weight(-0.5, mean=0.5, scale=0.25),
    "context_new_numbers": Weight(2),
    "context_new_names": Weight(1),
    "context_field_conflict": Weight(3),
    "context_added_negation": Weight(3),
}

_NEGATION = re.compile(r"\b(?:no|not|never|none|nor|neither|cannot|without)\b|n['’]t\b", re.I)
# A contrast, or a comma or "and" before a new subject or verb. A plain list is one clause.
_CLAUSE_BREAK = re.compile(
    r"[;.]\s|\b(?:but|however|although|though|while|whereas)\b|(?:,|\band) "
    r"(?=(?:it|they|t?here|the|is|has|have|does|do|no|with|offers?|provides?)\b)",
    re.IGNORECASE,
)
_ABOUT_KNOWING = re.compile(
    r"\b(?:inform|detail|specif|mention|list|state|know|say)", re.IGNORECASE
)


def _runs_of(some: Sequence[str], size: int) -> Iterator[tuple[str, ...]]:
    return zip(*(some[start:] for start in range(size)), strict=False)


def _copied_runs(claim: Sequence[str], source: Sequence[str]) -> list[int]:
    """Lengths of the longest runs that the source holds, from left to right. A new word is 0."""
    text = f" {' '.join(source)} "
    runs = []
    start = 0
    while start < len(claim):
        end = start
        while end < len(claim) and f" {' '.join(claim[start : end + 1])} " in text:
            end += 1
        runs.append(end - start)
        start = max(end, start + 1)
    return runs


def _is_negated(text: str, frames: Sequence[str]) -> bool:
    """A frame such as "Never:" negates its items, but only by the clause that leads to them."""
    leading = [_CLAUSE_BREAK.split(frame)[-1] for frame in frames]
    return any(map(_NEGATION.search, [text, *leading]))


def _wording(text: str, denies: bool, passages: Passages) -> Row:
    wanted = stems(text)
    said = words(text)
    closest = passages.closest(wanted)
    covering = passages.covering(wanted, 3)
    best = passages.joined(closest[:1])
    near = [word for n in sorted({*closest, *covering}) for word in words(passages.texts[n])]
    runs = _copied_runs(said, near)
    in_context = share_in(wanted, passages.places.keys())
    source_denies = bool(_NEGATION.search(best))

    def share_held(places: Sequence[int]) -> float:
        found = wanted & frozenset().union(*(passages.stems[place] for place in places))
        return passages.weight(found) / passages.weight(wanted) if wanted else 1.0

    def copied(source: Sequence[str], size: int) -> float:
        if not said:
            return 0.0
        size = min(size, len(said))
        grams = set(_runs_of(said, size))
        return share_in(grams, grams.intersection(_runs_of(source, size)))

    return {
        "context_words": in_context,
        "context_best_passage": share_held(closest[:1]),
        "context_few_passages": share_held(covering),
        "context_pairs": copied(near, 2),
        "context_triples": copied(near, 3),
        "context_passage_pairs": copied(words(best), 2),
        "context_longest_run": max(runs) / len(said) if said else 0.0,
        "context_runs": math.log1p(len(runs)),
        "context_negation": float(denies != source_denies),
        "context_added_negation": in_context if denies and not source_denies else 0.0,
    }


def _phrases(clause: str) -> set[str]:
    """Runs of up to three words, written together, so that "Wi-Fi" matches the key `WiFi`."""
    said = words(clause)
    return {"".join(gram).removesuffix("s") for size in (1, 2, 3) for gram in _runs_of(said, size)}


def _flag_meant(name: str, claim: frozenset[str], passages: Passages) -> Field | None:
    """Find the yes-or-no field that a claim speaks of, when it uses this name."""
    flags = passages.flags.get(name, {})
    # In a table every row has the field, and the claim is about the row that it is closest to.
    places = passages.closest(claim) if len(flags) > 1 else flags
    field = next((flags[place] for place in places if place in flags), None)
    if field is None:
        return None
    # "Street" may mean the address, unless the claim also names the group: parking.
    is_ambiguous = any(len(passages.places.get(stem, ())) > len(flags) for stem in stems(name))
    if is_ambiguous and ", " in field.group and claim.isdisjoint(stems(field.group.split()[-1])):
        return None
    return field


def _conflicts_with_flag(text: str, passages: Passages) -> bool:
    """Whether some clause names a yes-or-no field, and says otherwise than the field does."""
    if not passages.flags:
        return False
    claim = stems(text)
    for clause in _CLAUSE_BREAK.split(text):
        said = "no" if _NEGATION.search(clause) else "yes"
        agreeing = {said, UNKNOWN} if said == "no" and _ABOUT_KNOWING.search(clause) else {said}
        fields = (_flag_meant(name, claim, passages) for name in _phrases(clause))
        if any(field and field.value not in agreeing for field in fields):
            return True
    return False


def _names(text: str) -> frozenset[str]:
    return stems(" ".join(word for word in written_words(text)[1:] if word[0].isupper()))


def _rows(evidence: Evidence) -> Iterator[Row]:
    """A lead-in often speaks of the answer itself, so its new words are counted apart."""
    passages = evidence.passages
    known_numbers = evidence.given | passages.numbers
    for place, own in enumerate(evidence.own_statements):
        whole = evidence.statements[place]
        yield {
            **_wording(own, _is_negated(own, evidence.framed[place].frames), passages),
            "context_new_words": math.log1p(len(evidence.new_stems(own))),
            "context_new_in_headings": math.log1p(evidence.new_in_headings[place]),
            "context_new_numbers": float(not known_numbers.issuperset(numbers(normalised(own)))),
            "context_new_names": float(bool(_names(whole) & evidence.new_stems(whole))),
            "context_field_conflict": float(_conflicts_with_flag(whole, passages)),
        }


CONTEXT = FunctionAnnotator(
    "context",
    _rows,
    DESCRIPTIONS,
    needs=("context",),
    version=3,
    streams=True,
    reads_in_place=True,
    weights=WEIGHTS,
)
