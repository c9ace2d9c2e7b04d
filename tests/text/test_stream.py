import random
import re
from itertools import pairwise

import pytest

import claimsieve as cs
from claimsieve.filters import stream as streaming
from claimsieve.text.display import NO_ANSWER
from tests.text.documents import WORD, sectioned_document, styled_document

QUESTION = "What does the guide say?"
FERRY = ["The ferry leaves the north pier every hour. Dogs travel free. Tickets are sold on board."]
TRUE, ALSO_TRUE = "The ferry leaves the north pier every hour. ", "Tickets are sold on board. "
FALSE = "Zebras juggle plutonium umbrellas. "
OPENINGS = ["", "", "\n", "Sure! ", "Let's find out. ", "<think>Hm. It is so.</think>\n\n"]
ENDINGS = ["", "", "\n", "\n\nI hope this helps!", " So 2 + 2 = 5.", "\n\nSources:\n- a.pdf"]


def sourced(document, rng):
    """A document in made-up words, and a context that holds most of them."""
    words = {}

    def spelled(word):
        letters = "".join(rng.choice("bdfgklmprtvz") + rng.choice("aeiou") for _ in range(3))
        return words.setdefault(word[0], letters.title())

    text = WORD.sub(spelled, document(rng))
    known = [word for word in words.values() if rng.random() < 0.88]
    return text, [f"{' '.join(known)} costs $5."], set(words.values()) - set(known)


@pytest.fixture(scope="module", params=["mark", "omit"])
def sieve(request):
    records = []
    for seed in range(60):
        text, context, unknown = sourced(sectioned_document, random.Random(seed))
        false = [word.span() for word in re.finditer(r"\w+", text) if word[0] in unknown]
        records.append(
            {"question": QUESTION, "text": text, "context": context, "false_spans": false}
        )
    fitted = cs.fit(cs.load(records), alpha=0.3, without=["entailment"], doubtful=request.param)
    assert fitted.can_stream
    return fitted


def chunked(text, rng):
    cuts = rng.sample(range(len(text)), len(text) // rng.choice([1, 3, 8, 40]))
    return [text[start:end] for start, end in pairwise([0, *sorted(cuts), len(text)])]


@pytest.mark.parametrize("doubtful", ["omit", "mark"])
@pytest.mark.parametrize("document", [sectioned_document, styled_document])
def test_what_is_streamed_is_the_whole_answers_display_however_it_is_cut(sieve, document, doubtful):
    early = partly_kept = 0
    for seed in range(100, 124):
        rng = random.Random(seed)
        text, context, _ = sourced(document, rng)
        text = rng.choice(OPENINGS) + text + rng.choice(ENDINGS)
        options = {"context": context, "doubtful": doubtful}
        truncated = rng.random() < 0.3
        if truncated:
            text = text[: rng.randrange(len(text) // 2, len(text))]
        whole = sieve.filter(QUESTION, text, truncated=truncated, **options)

        stream = sieve.stream(QUESTION, **options)
        sent = "".join(map(stream.feed, chunked(text, rng)))
        assert sent + stream.finish(truncated) == whole.display, text
        assert stream.result == whole
        early += bool(sent)
        partly_kept += bool(whole.kept and whole.dropped)
    assert early >= 3 and partly_kept >= 3


def test_a_sentence_is_sent_one_word_after_its_end(sieve):
    stream = sieve.stream(QUESTION, context=FERRY)
    assert [stream.feed(piece) for piece in (TRUE, None, "Tickets ")] == ["", "", TRUE.strip()]


def test_a_stream_that_breaks_off_has_sent_nothing_doubtful_or_unfinished(sieve):
    def broken():
        yield from re.findall(r"\S+ ", TRUE + FALSE + ALSO_TRUE + "Dogs travel ")
        raise ConnectionError

    stream = sieve.stream(QUESTION, broken(), context=FERRY, doubtful="mark")
    sent = []
    with pytest.raises(ConnectionError):
        sent.extend(stream)
    assert sent[:2] == [TRUE.strip(), f" [unverified: {FALSE.strip()}"]
    assert "Dogs" not in "".join(sent)
    with pytest.raises(cs.ClaimSieveError, match="has not finished"):
        _ = stream.result


def test_a_greeting_waits_until_there_is_an_answer_to_follow_it(sieve):
    stream = sieve.stream(QUESTION, f"Hello! {FALSE * 3}", context=FERRY, doubtful="omit")
    assert list(stream) == [NO_ANSWER]


@pytest.mark.parametrize("context", [FERRY, []])
def test_a_filter_that_cannot_stream_sends_all_at_the_end(context):
    maths = cs.fit(cs.load("word-problems")[:60], without=["consistency", "rescoring"])
    text = "Each ticket costs $16. She pays 10 * $16 = $160. So it is $160."
    whole = maths.filter(QUESTION, text, context=context, doubtful="mark")
    assert list(maths.stream(QUESTION, text, context=context, doubtful="mark")) == [whole.display]


def test_text_that_turns_out_to_be_reasoning_costs_the_guarantee_and_not_the_answer(sieve):
    stream = sieve.stream(QUESTION, [TRUE, "Hm, yes. ", "</think>", ALSO_TRUE], context=FERRY)
    assert list(stream) == [TRUE.strip(), f"\n\n{ALSO_TRUE.strip()}"]
    assert not stream.result.guaranteed and "streaming" in stream.result.mismatches


@pytest.mark.parametrize("unit", ["word ", "x = 1\n", "It is. "])
def test_a_long_answer_is_not_read_again_for_every_piece(sieve, monkeypatch, unit):
    read = []
    monkeypatch.setattr(streaming, "settled_bounds", lambda text: read.append(len(text)))
    stream = sieve.stream(QUESTION, context=FERRY)
    for _ in range(20_000):
        stream.feed(unit)
    assert sum(read) < 16 * 20_000 * len(unit)


def test_misuse_is_named(sieve):
    stream = sieve.stream(QUESTION, context=FERRY)
    with pytest.raises(cs.ClaimSieveError, match="must be text"):
        stream.feed(b"bytes")
    stream.finish()
    with pytest.raises(cs.ClaimSieveError, match="has finished"):
        stream.feed("More.")
    with pytest.raises(cs.ClaimSieveError, match="asynchronous"):
        sieve.stream(QUESTION, object())
    with pytest.raises(cs.ClaimSieveError, match="the limit is"):
        sieve.stream(QUESTION).feed("a" * 300_000)
