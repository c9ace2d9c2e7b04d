import random
import re
from itertools import groupby, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claimsieve.text.display import DisplayStyle, Segment, display, display_so_far, segments
from claimsieve.text.edges import reading_order
from claimsieve.text.splitting import claim_bounds, settled_bounds
from claimsieve.text.structure import framed_claims
from tests.text.documents import WORD, Rendered, places, sectioned_document, styled_document
from tests.text.test_splitting import texts

MARK = "[…]"


def shown(marked, omission=MARK, doubtful="omit"):
    """The display of a text whose kept claims stand in ⟦ ⟧ and whose dropped ones in ⟨ ⟩."""
    text, spans, kept = "", [], set()
    for part in re.split(r"(⟦.*?⟧|⟨.*?⟩)", marked, flags=re.DOTALL):
        if part.startswith(("⟦", "⟨")):
            if part[0] == "⟦":
                kept.add(len(spans))
            part = part[1:-1]
            spans.append((len(text), len(text) + len(part)))
        text += part
    return display(text, spans, kept, DisplayStyle(doubtful, omission))


CASES = {
    "one mark a run": ("⟦A.⟧ ⟨B.⟩ ⟨C.⟩\n\n⟨D.⟩\n\n⟦E.⟧ ⟨F.⟩", "A. […]\n\nE. […]"),
    "nothing kept": ("⟨# A⟩\n⟨B.⟩", "[…]"),
    "no claims": ("<think>Hm", ""),
    "lines": ("⟦A⟧\n⟨B⟩\n⟨C⟩\n⟦D⟧", "A\n[…]\nD"),
    "hard line break": ("⟦A  \nB⟧\n⟨C⟩", "A  \nB\n[…]"),
    "windows lines": ("⟦A⟧\r\n⟨B⟩\r\n⟦D⟧", "A\r\n[…]\r\nD"),
    "list": ("⟦1. A⟧\n⟨2. B⟩\n⟦3. C⟧", "1. A\n2. […]\n3. C"),
    "list without its start": ("⟦Do:⟧\n⟨1. A⟩\n⟨2. B⟩\n⟦3. C⟧", "Do:\n1. […]\n2. […]\n3. C"),
    "list without its end": ("⟦1. A⟧\n⟨2. B⟩\n⟨3. C⟩", "1. A\n2. […]"),
    "list that is gone": ("⟦Do:\n- A⟧\n\n⟨Never:\n- B⟩\n⟨- C⟩", "Do:\n- A\n\n[…]"),
    "lists that touch": (
        "⟦Do:⟧\n⟦- A⟧\n⟦Never:⟧\n⟨- B⟩\n⟦- C⟧",
        "Do:\n- A\nNever:\n- […]\n- C",
    ),
    "a dropped section": ("⟦## A⟧\n⟦B.⟧\n⟨## C⟩\n⟨D.⟩\n⟦## E⟧", "## A\nB.\n\n[…]\n\n## E"),
    "underlined heading": ("⟦Risks\n-----⟧\n⟦A.⟧ ⟨B.⟩", "Risks\n-----\nA. […]"),
    "a result is no list marker": ("⟦It is⟧\n⟨42. Yes.⟩", "It is\n[…]"),
    "reasoning that never ends": ("⟦A.⟧\n<reasoning>Take care.", "A.\n\n[…]"),
    "quotation": ("⟨> A.⟩ ⟦B.⟧", "> […] B."),
    "emphasis": ("⟨**A.⟩ ⟦B *c.⟧ ⟨D.***⟩", "[…] **B *c.*** […]"),
    "products": ("⟦So 2*3.⟧ ⟨So 4*5.⟩", "So 2*3. […]"),
    "prices": ("⟦It is $5.⟧ ⟨So 2*$<<2*5=10>>10.⟩", "It is $5. […]"),
    "link": ("⟦See [this.⟧ ⟨Page](http://a.example).⟩", "See [this.] […]"),
    "html": ('⟨<a href="b">A.⟩ ⟦C.</a>⟧', "[…] <a>C.</a>"),
    "code": ("⟨```py\nif a:⟩\n    ⟦b()⟧\n⟨c()\n```⟩", "[…]\n```py\n    b()\n```\n[…]"),
    "code that was cut off": ("⟨A.⟩\n\n⟦```\nb(⟧", "[…]\n\n```\nb(\n```"),
    "maths": ("⟦$$\nx = 1⟧\n⟨- y\n$$⟩", "$$\nx = 1\n$$\n[…]"),
    "environment left open": (r"⟦\begin{a} b.⟧ ⟨C.⟩", r"\begin{a} b. […]"),
    "groups": (r"⟦\(\left( a^{b⟧ ⟨c} \right)\)⟩", r"\(\left( a^{b}\right.\) […]"),
    "row": ("⟦|A|B|\n|-|-|⟧\n⟨|c|d|⟩\n⟦|e|f|⟧", "|A|B|\n|-|-|\n| […] |  |\n|e|f|"),
    "header": ("⟦|A|B|\n|-|-|⟧\n⟨|c|d|⟩\n⟦|e|⟧⟨f|⟩", "|A|B|\n|-|-|\n| […] |  |\n| e | […] |"),
    "reasoning": ("<think>**Hm</think>\n\n⟦A.⟧ ⟦B.⟧", "A. B."),
    "reasoning inside a claim": ("⟦Hm.⟧ ⟨No.⟩\n⟦</think>\nA.⟧ ⟨B.⟩", "A. […]"),
    "words that no claim covers": ("Psst. ⟦A.⟧ Secret. ⟦B.⟧\nMore", "A. B."),
    "mark-up that no claim covers": ("1. **⟦A⟧**\n2. ⟦B⟧", "1. **A**\n2. B"),
}


@pytest.mark.parametrize(("marked", "expected"), CASES.values(), ids=CASES)
def test_what_the_reader_sees(marked, expected):
    assert shown(marked) == expected


def test_the_deployers_words_cannot_break_a_table():
    assert shown("⟦|A|\n|-|\n|b|⟧\n⟨|c|⟩", "cut |\nhere") == "|A|\n|-|\n|b|\n| cut \\| here |"


MARKED = {
    "a stretch": ("⟦A.⟧ ⟨B.⟩ ⟨C.⟩ ⟦D.⟧", "A. [unverified: B. C.] D."),
    "a bracket": ("⟨It is (0, 1] or [2].⟩", "[unverified: It is (0, 1］ or [2].]"),
    "everything": ("⟨# A\nB.⟩", "# [unverified: A]\n[unverified: B.]"),
    "items": ("⟨Do:\n1. A⟩\n⟦2. B⟧", "[unverified: Do:]\n1. [unverified: A]\n2. B"),
    "a heading": ("⟨## Proven cure⟩\n⟦Rest.⟧", "## [unverified: Proven cure]\nRest."),
    "a header": ("⟨|A|\n|-|⟩\n⟦|b|⟧", "| [unverified: A] |\n|-|\n|b|"),
    "cells": ("⟦|A|B|\n|-|-|\n|c|d|⟧\n⟨|e||⟩", "|A|B|\n|-|-|\n|c|d|\n| [unverified: e] |  |"),
    "code": ("⟦A.⟧\n\n⟨```\nb()\n```⟩", "A.\n\n[unverified:\n```\nb()\n```\n]"),
    "reasoning": ("<think>Hm.</think>⟨A.⟩", "[unverified: A.]"),
}


@pytest.mark.parametrize(("marked", "expected"), MARKED.values(), ids=MARKED)
def test_doubtful_text_can_be_marked_in_place(marked, expected):
    assert shown(marked, doubtful="mark") == expected


def some_of(spans, rng):
    return {place for place in range(len(spans)) if rng.random() < 0.6}


def in_order(text, spans, rng):
    """Some claims, each with all that stands before it."""
    kept = set()
    for place, before in enumerate(reading_order(text, spans)):
        if kept.issuperset(before) and rng.random() < 0.85:
            kept.add(place)
    return kept


def with_their_frames(text, spans, kept):
    for place, claim in enumerate(framed_claims(text, spans)):
        if not kept.issuperset(claim.rests_on):
            kept.discard(place)
    return kept


def words_of(text, spans, positions):
    return [word for p in sorted(positions) for word in WORD.findall(text[slice(*spans[p])])]


def test_each_kept_claim_keeps_its_headings_and_number_and_no_dropped_text_appears():
    for seed in range(400):
        rng = random.Random(seed)
        text = sectioned_document(rng)
        spans = claim_bounds(text)
        kept = in_order(text, spans, rng)
        result = display(text, spans, kept, DisplayStyle(omission=MARK))
        why = f"seed {seed}\n{text}\n{kept}\n{result}"
        before, after = places(text), places(result)
        expected = [word for word in words_of(text, spans, kept) if word[0] == "W"]
        assert list(after) == expected, why
        assert after == {word: before[word] for word in expected}, why
        assert WORD.findall(result) == words_of(text, spans, kept), why


def test_marking_keeps_every_word_in_its_place_and_leaves_only_kept_claims_unmarked():
    for seed in range(200):
        rng = random.Random(seed)
        text = sectioned_document(rng)
        spans = claim_bounds(text)
        kept = some_of(spans, rng)
        result = display(text, spans, kept, DisplayStyle("mark"))
        assert WORD.findall(result) == WORD.findall(text) and places(result) == places(text), seed
        unmarked = re.sub(r"\[unverified:(?:[^][]|\[\d\])*\]", "", result)
        assert WORD.findall(unmarked) == words_of(text, spans, kept), seed


def test_segments_tell_our_marks_from_the_same_words_in_the_answer():
    text, spans = "[unverified: A.] **B.** C.", [(0, 16), (17, 23), (24, 26)]
    assert segments(text, spans, {0, 2}, DisplayStyle("mark")) == [
        Segment("[unverified: A.] ", "plain"),
        Segment("**B.**", "doubtful"),
        Segment(" C.", "plain"),
    ]
    assert segments(text, spans, {0}, DisplayStyle("omit", MARK))[1:] == [Segment(MARK, "notice")]
    assert display(text, spans, {0, 1}, DisplayStyle("mark", unverified="ungeprüft")).endswith(
        " [ungeprüft: C.]"
    )


def check_growing(text, rng, doubtful, step=1):
    """Check that what is settled and shown of each beginning is how the whole answer begins."""
    spans = claim_bounds(text)
    kept = some_of(spans, rng)
    style = DisplayStyle(doubtful, MARK)
    whole = display(text, spans, kept, style)
    so_far, count = "", 0
    for end in range(rng.randrange(step), len(text) + 1, step):
        settled = settled_bounds(text[:end])
        assert settled == spans[: len(settled)], text[:end]
        if len(settled) > count:
            count = len(settled)
            so_far = display_so_far(text[:end], settled, kept & set(range(count)), style)
            assert whole.startswith(so_far), text[:end]
    return so_far


@pytest.mark.parametrize("document", [sectioned_document, styled_document])
def test_what_is_shown_of_an_unfinished_answer_is_never_taken_back(document):
    shown_early = 0
    for seed in range(24):
        rng = random.Random(seed)
        doubtful = rng.choice(["omit", "mark"])
        shown_early += bool(check_growing(document(rng), rng, doubtful, step=3))
    assert shown_early > 12


def users_bounds(text, rng):
    places = [m.start() for m in re.finditer(r"\s|W\d|(?<=\dw)|(?<=\*)\*", text)]
    cuts = sorted({0, len(text), *rng.sample(places, min(len(places), rng.randint(1, 8)))})
    return [(a, b) for a, b in pairwise(cuts) if text[a:b].strip()]


@pytest.mark.parametrize("bounds_of", [lambda text, rng: claim_bounds(text), users_bounds])
def test_any_kept_set_shows_its_claims_alone_with_no_mark_up_left_open(bounds_of):
    for seed in range(400):
        rng = random.Random(seed)
        text = styled_document(rng)
        spans = bounds_of(text, rng)
        assert display(text, spans, range(len(spans)), DisplayStyle()) == text
        kept = with_their_frames(text, spans, some_of(spans, rng))
        result = display(text, spans, kept, DisplayStyle(omission=MARK))
        why = f"seed {seed}\n{text}\n{spans} {kept}\n{result}"

        words = [re.findall(r"W\d+w", text[start:end]) for start, end in spans]
        expected = [w if p in kept else MARK for p, some in enumerate(words) for w in some]
        found = re.findall(r"W\d+w|\[…\]", result)
        assert [w for w in found if w != MARK] == [w for w in expected if w != MARK], why
        if all(words):
            assert [w for w, _ in groupby(found)] == [w for w, _ in groupby(expected)], why

        before, after = Rendered(text), Rendered(result + "\n\nEND")
        assert after.styles.pop("END") == set() and not after.open, why
        assert after.styles == {word: before.styles[word] for word in found if word != MARK}, why
        assert not re.search(r"[*_~`|#]", after.prose), why
        assert result.count("$") % 2 == 0, why
        for opener, closer in ["{}", "[]", (r"\(", r"\)"), (r"\left", r"\right"), ("begin", "end")]:
            assert result.count(opener) == result.count(closer), why


@settings(max_examples=300)
@given(texts, st.randoms(use_true_random=False))
def test_ill_formed_text_cut_anywhere_is_shown_too(text, rng):
    cuts = sorted({0, len(text), *(rng.randint(0, len(text)) for _ in range(4))})
    spans = list(pairwise(cuts))
    result = display(text, spans, range(0, len(spans), 2), DisplayStyle(omission=""))
    assert {*filter(str.isalnum, result)} <= {*text, *"leftright", *"end"}


@pytest.mark.parametrize(
    ("marked", "marking", "omitting"),
    [
        ("⟨1889.⟩ ⟦It opened then.⟧", "[unverified: 1889.] It opened then.", "[…] It opened then."),
        ("⟦Hi.⟧\n\n⟨45. That many.⟩", "Hi.\n\n[unverified: 45. That many.]", "Hi.\n\n[…]"),
        ("⟦1889. Open.⟧\n⟨1901.⟩ ⟦Shut.⟧", "1889. Open.\n[unverified: 1901.] Shut.", None),
        ("⟦1. Open.⟧\n⟨2. Shut.⟩", "1. Open.\n2. [unverified: Shut.]", "1. Open.\n2. […]"),
    ],
)
def test_a_number_that_may_be_the_answer_does_not_pass_for_a_lists(marked, marking, omitting):
    assert shown(marked, doubtful="mark") == marking
    assert omitting is None or shown(marked) == omitting
