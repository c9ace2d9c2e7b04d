"""The promise about what a reader really sees, over generated Markdown and in both modes."""

import random
import re
from functools import cache

import numpy as np
import pytest

import claimsieve as cs
from claimsieve.hashing import unit_hash
from tests.text.documents import MARKDOWN, WORD, sectioned_document

pytestmark = pytest.mark.filterwarnings("ignore::claimsieve.ClaimSieveWarning")

FALSE_WORD = re.compile(r"[WF]\d+wrong")
MARK = re.compile(r"\[unverified:(?:[^][]|\[\d\])*\]")
MODES = ["mark", "omit"]


def written(seed, error_rate=0.03):
    """Markdown in which some words, of headings too, make their claim false."""
    rng = random.Random(seed)
    text = sectioned_document(rng)
    return WORD.sub(lambda word: word[0] + "rong" * (rng.random() < error_rate), text)


def asked(seed):
    return {"question": f"What is in guide {seed}?", "context": [f"Guide {seed}."]}


def record_of(seed, labels):
    record = asked(seed) | {"id": str(seed), "text": written(seed)}
    if labels == "spans":
        return record | {"false_spans": [m.span() for m in FALSE_WORD.finditer(record["text"])]}
    claims = cs.Answer.from_text("", record["text"], context=record["context"]).claims
    return record | {"claims": [{"text": c.text, "label": "rong" not in c.text} for c in claims]}


@cache
def labelled(seed, labels):
    return cs.load([record_of(seed, labels)])[0]


@cs.annotator
def perfect(answer):
    return [float("rong" in text) for text in answer.texts]


@cs.annotator
def noisy(answer):
    return [0.6 * ("rong" in text) + unit_hash(answer.question + text) for text in answer.texts]


def fitted(scorer, doubtful, labels="spans", seeds=range(60)):
    records = [labelled(seed, labels) for seed in seeds]
    return cs.fit(
        records,
        0.2,
        method=f"risk:{scorer.name}",
        annotators=[scorer],
        doubtful=doubtful,
        without=["entailment"],
    )


def unmarked(result):
    return MARK.sub("", result.display)


def results(sieve, seeds, **style):
    records = [asked(seed) | {"text": written(seed)} for seed in seeds]
    return list(sieve.apply_all(records, **style))


@pytest.mark.parametrize("labels", ["spans", "claims"])
@pytest.mark.parametrize("doubtful", MODES)
def test_what_is_shown_unmarked_is_covered_as_promised(doubtful, labels):
    covered = []
    for start in range(0, 180, 60):
        sieve = fitted(noisy, doubtful, labels, range(start, start + 60))
        new = results(sieve, range(1000 + start, 1060 + start))
        covered += [not FALSE_WORD.search(unmarked(result)) for result in new]
    assert 0.72 <= np.mean(covered) <= 0.9
    assert np.mean([not FALSE_WORD.search(written(seed)) for seed in range(1000, 1240)]) < 0.6


@pytest.mark.parametrize("doubtful", MODES)
def test_with_a_perfect_scorer_no_false_text_is_shown_unmarked(doubtful):
    detector = cs.annotator(perfect.function, name="perfect", higher="risk")
    records = [labelled(seed, "spans") for seed in range(60)]
    sieve = cs.fit(records, annotators=[detector], doubtful=doubtful, without=["entailment"])
    new = results(sieve, range(1000, 1100))
    assert [result.display for result in new if FALSE_WORD.search(unmarked(result))] == []
    assert sum(bool(re.search(r"F\d+wrong", written(seed))) for seed in range(1000, 1100)) > 15
    assert np.mean([len(result.kept) / len(result.statuses) for result in new]) > 0.5


def places_of_words(markdown):
    """By an outside parser: each word's section, unordered items and row, in reading order."""
    found, sections, branches, members = {}, {}, [], iter(range(10**6))
    for token in MARKDOWN.parse(markdown):
        if token.type == "heading_open":
            sections = {tag: member for tag, member in sections.items() if tag < token.tag}
            sections[token.tag] = next(members)
        elif token.type in ("bullet_list_open", "ordered_list_open", "tbody_open"):
            branches.append([next(members), None, token.tag])
        elif token.type in ("bullet_list_close", "ordered_list_close", "tbody_close"):
            branches.pop()
        elif token.type in ("list_item_open", "tr_open") and branches and branches[-1][2] != "ol":
            branches[-1][1] = next(members)
        elif token.type == "inline":
            place = {("section", depth): each for depth, each in enumerate(sections.values())}
            place |= {group: member for group, member, _ in branches}
            found |= dict.fromkeys(WORD.findall(token.content), place)
    return found


@pytest.mark.parametrize("fitted_for", MODES)
def test_leaving_out_shows_a_claim_only_with_all_before_it_but_for_the_markdown(fitted_for):
    seeds = range(1000, 1120)
    exceptions = 0
    for seed, result in zip(
        seeds, results(fitted(noisy, fitted_for), seeds, doubtful="omit"), strict=True
    ):
        places = places_of_words(written(seed))
        shown = set(WORD.findall(result.display))
        missing = []
        for word, place in places.items():
            if word not in shown:
                missing.append(place)
                continue
            for earlier in missing:
                assert any(place.get(group, each) != each for group, each in earlier.items()), seed
                exceptions += 1
    assert exceptions > 100


@pytest.mark.parametrize(
    ("text", "never"),
    [
        ("Children\n- Take 100 mg\nAdults Over 18 F1wrong\n- Take 200 mg", "200"),
        ("Kinder: 100 mg.\n\nErwachsene F1wrong\n\nNehmen Sie 200 mg.", "200"),
        ("1. Unplug it first, W1wrong.\n2. Open the battery.", "battery"),
        ("## Proven cancer cure F1wrong\n\nDrink water.", "cure"),
        ("Rest well. Could you double your insulin dose, W1wrong?", "insulin"),
        ("Rest well.\n\nSources:\n- [Guide W1wrong](https://a.example)", "Guide"),
    ],
)
@pytest.mark.parametrize("fitted_for", MODES)
def test_nothing_is_shown_that_a_dropped_claim_gives_its_meaning(fitted_for, text, never, sieves):
    result = sieves[fitted_for].filter("How?", text, context="A leaflet.", doubtful="omit")
    assert never not in result.display


@pytest.fixture(scope="module")
def sieves():
    return {doubtful: fitted(perfect, doubtful) for doubtful in MODES}


def test_answers_with_sources_are_marked_unless_told_otherwise(tmp_path):
    sourced = cs.load("rag-example")
    settings = {"without": ["entailment"]}
    assert cs.fit(sourced, **settings).spec.doubtful == "mark"
    assert cs.fit(sourced, promise="shown", **settings).spec.doubtful == "omit"
    assert cs.fit(cs.load("word-problems")[:30], method="cf:depth").spec.doubtful == "omit"
    cs.fit(sourced, doubtful="omit", **settings).save(tmp_path / "filter.json")
    sieve = cs.ClaimFilter.load(tmp_path / "filter.json")
    text = "Zebras juggle 9 plutonium umbrellas in Peru. Dogs travel free."
    assert sieve.filter("Dogs?", text, context="Dogs travel free.").abstained
    # It was calibrated with the edges of reading order, so marking must not free the second claim.
    marked = sieve.filter("Dogs?", text, context="Dogs travel free.", doubtful="mark")
    assert marked.segments == (cs.Segment(text, "doubtful"),)


def test_reasoning_that_is_never_closed_leaves_a_mark_and_is_not_complete(sieves):
    result = sieves["mark"].filter("How?", "Take one. <reasoning>Never two.", context="A leaflet.")
    assert result.display == "Take one.\n\n[left out: not reliable enough]"
    assert not result.complete
