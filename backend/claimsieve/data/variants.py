"""An answer in other forms: cut afresh from its text, or with one of its samples in its place."""

from dataclasses import replace

from claimsieve.data.answers import (
    Answer,
    split,
    with_claim_labels,
    with_features,
    with_labelling,
    with_labels,
    with_origin,
    with_text,
    with_verdict,
)
from claimsieve.data.labels import SampleLabel, Span, labels_by_overlap
from claimsieve.errors import ClaimSieveError
from claimsieve.text.edges import reading_order
from claimsieve.text.splitting import SPLITTER_VERSION
from claimsieve.text.structure import framed_claims


def is_raw_text(answer: Answer) -> bool:
    """Whether today's rules cut the answer, and nobody has edited the result."""
    return answer.origin.splitter == SPLITTER_VERSION and not answer.labelling.restructured


def order_of_claims(answer: Answer) -> list[tuple[int, ...]]:
    """Give what must be shown before each claim, where doubtful claims are left out.

    Claims that come with their own graph, and are no prose, need only their headings.
    """
    text, spans = answer.layout()
    if answer.context or answer.origin.edges_inferred or text == answer.text:
        return reading_order(text, spans)
    return [claim.rests_on for claim in framed_claims(text, spans)]


def recut(answer: Answer) -> Answer:
    """Cut the answer's text by today's rules, as if it had arrived as raw text.

    Labels belong to stretches of the text, and carry over by overlap. Features and stamps stay
    if the claims come out the same, and are dropped if not. An answer that has no text is read
    as its claims, one to a line.
    """
    text = answer.layout()[0] if answer.text is None else answer.text
    claims = split(answer.question, text, answer.context)
    origin = replace(answer.origin, splitter=SPLITTER_VERSION, edges_inferred=True)
    is_same_cut = [claim.text for claim in claims] == [claim.text for claim in answer.claims]
    if is_same_cut:
        pairs = zip(answer.claims, claims, strict=True)
        claims = tuple(replace(old, parents=new.parents) for old, new in pairs)
    else:
        origin = replace(origin, stamps=())
    if origin.generation and origin.generation.model_splits:
        generation = origin.generation.model_copy(update={"model_splits": False})
        origin = replace(origin, generation=generation)
    labelling = replace(answer.labelling, restructured=False, samples=_sample_labels(answer))
    fresh = replace(answer, claims=claims, text=text, origin=origin, labelling=labelling)
    if is_same_cut or all(claim.label is None for claim in answer.claims):
        return fresh

    labels = labels_by_overlap(fresh.layout()[1], *_doubted_stretches(answer, text))
    if all(label is None for label in labels):
        # It must not pass for an answer that nobody has begun.
        fresh = with_labelling(fresh, draft=True)
    return with_claim_labels(fresh, labels)


def _doubted_stretches(answer: Answer, text: str) -> tuple[list[Span], list[Span]]:
    """Find the stretches of the text that are false, and those of unknown truth."""
    if answer.labelling.false_spans is not None:
        return list(answer.labelling.false_spans), []
    if answer.is_error_free:
        return [], []

    laid_out, bounds = answer.layout()
    if laid_out != text:
        return _doubted_around_quotes(answer, text)
    labelled = list(zip(bounds, (claim.label for claim in answer.claims), strict=True))
    false = [span for span, label in labelled if label is False]
    unknown = [span for span, label in labelled if label is None]
    return false, unknown


def _doubted_around_quotes(answer: Answer, text: str) -> tuple[list[Span], list[Span]]:
    """Where claims reword the text, only what a true claim quotes is known to be true."""
    false: list[Span] = []
    unknown: list[Span] = []
    done = 0
    for claim in answer.claims:
        quote = claim.text.strip()
        start = text.find(quote, done)
        if start < 0:
            continue
        if text[done:start].strip():
            unknown.append((done, start))
        done = start + len(quote)
        if claim.label is False:
            false.append((start, done))
        elif claim.label is None:
            unknown.append((start, done))
    if text[done:].strip():
        unknown.append((done, len(text)))
    if not false and not unknown:
        # The doubted claim is nowhere in the text, so it may be about any of it.
        unknown.append((0, len(text)))
    return false, unknown


def _sample_labels(answer: Answer) -> tuple[SampleLabel, ...]:
    """Give the samples' labels for today's cut. Of an older cut, only "all true" still holds."""
    labels = answer.labelling.samples
    if answer.origin.splitter in (None, SPLITTER_VERSION):
        return labels
    return tuple(all(each) if isinstance(each, tuple) else each for each in labels)


def candidates(answer: Answer) -> list[Answer]:
    """List the answer and then each sample as an answer, each with the others as its samples.

    Samples bring no features, so the answer's own are put aside.
    """
    bare = replace(answer, claims=tuple(replace(claim, features={}) for claim in answer.claims))
    bare = with_origin(with_labelling(bare, samples=()), stamps=())
    found = [bare]
    labels = _sample_labels(answer) or (None,) * len(answer.samples)
    for position, label in enumerate(labels):
        sample = _sample_as_answer(bare, position)
        count = len(sample.claims)
        if isinstance(label, bool):
            sample = with_verdict(sample, label, answer.labelling.by)
        elif label is not None and len(label) != count:
            raise ClaimSieveError(
                f"Answer {answer.id!r}: sample {position + 1} has {count} claims and "
                f"{len(label)} labels"
            )
        elif label is not None:
            sample = with_labels(sample, label, answer.labelling.by)
        found.append(sample)
    return [
        with_features(each, [{"is_sample": float(number > 0)}] * len(each.claims))
        for number, each in enumerate(found)
    ]


def _sample_as_answer(answer: Answer, position: int) -> Answer:
    """Put one sample in the answer's place, and the answer first among the samples."""
    texts = [answer.layout()[0], *answer.samples]
    is_truncated = [answer.origin.truncated]
    is_truncated += [each in answer.origin.truncated_samples for each in range(len(answer.samples))]
    text = texts.pop(position + 1)
    truncated = is_truncated.pop(position + 1)
    cut_off = [each for each, is_cut_off in enumerate(is_truncated) if is_cut_off]
    sample = with_text(answer, text, texts, truncated=truncated, truncated_samples=cut_off)
    unlabelled = with_labelling(replace(sample, id=answer.id), draft=False, false_spans=None)
    return with_origin(unlabelled, refusal=None)
