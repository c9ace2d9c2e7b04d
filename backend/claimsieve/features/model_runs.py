"""Running the annotators that need a model, and storing their features on the claims."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from claimsieve.arrays import batches
from claimsieve.data.answers import Answer, with_features
from claimsieve.data.origin import ModelId, Stamp
from claimsieve.errors import ClaimSieveError
from claimsieve.features.interface import Evidence, ModelAnnotator, Row, stamp_of
from claimsieve.features.registry import WITH_MODEL
from claimsieve.models.choice import ModelChoice
from claimsieve.progress import Report, silent


def stamped(
    answer: Answer, annotator: ModelAnnotator, model: ModelId, rows: Sequence[Row]
) -> Answer:
    """Store the rows on the claims, with a stamp that says which model read which text."""
    stamp = Stamp(
        annotator=annotator.name,
        version=annotator.version,
        model=model,
        read=annotator.reading_hash(answer),
    )
    others = [each for each in answer.origin.stamps if each.annotator != annotator.name]
    origin = replace(answer.origin, stamps=(*others, stamp))
    return replace(with_features(answer, rows), origin=origin)


def annotated(
    answers: Iterable[Answer], annotator: ModelAnnotator, batch_size: int = 8
) -> Iterator[Answer]:
    """Yield the answers with this annotator's features on their claims."""
    for batch in batches(answers, batch_size):
        for answer in batch:
            if need := annotator.lacks(answer):
                raise ClaimSieveError(
                    f"Answer {answer.id!r} has no `{need}`, which {annotator.name} needs."
                )
        found = annotator.annotate([Evidence.of(answer) for answer in batch])
        for answer, rows in zip(batch, found, strict=True):
            yield stamped(answer, annotator, annotator.model, rows)


def lacking_features(
    answers: Sequence[Answer], annotator: ModelAnnotator, features: Iterable[str]
) -> list[int]:
    """Find the places of the answers that this annotator can read, and has yet to."""
    wanted = set(features)
    return [
        place
        for place, answer in enumerate(answers)
        if not annotator.lacks(answer)
        and not all(wanted <= row.keys() for row in annotator.stored_rows(answer))
    ]


def _is_proven(answer: Answer, annotator: ModelAnnotator) -> bool:
    """Whether a stamp shows that this very model read this very text."""
    stamp = stamp_of(answer, annotator.name)
    return bool(stamp and stamp.read and stamp.model == annotator.model)


def completed(
    answers: Sequence[Answer],
    annotator: ModelAnnotator,
    features: Iterable[str],
    report: Report = silent,
    replaces: bool = False,
    batch_size: int = 8,
) -> list[Answer]:
    """Run the annotator where these features are missing, or were made from another text.

    If it `replaces`, it also runs where they may have come from elsewhere.
    """
    places = set(lacking_features(answers, annotator, features))
    for place, answer in enumerate(answers if replaces else ()):
        if answer.claims and not annotator.lacks(answer) and not _is_proven(answer, annotator):
            places.add(place)
    found = list(answers)
    if places:
        report(f"Starting {annotator.name} with {annotator.named_model}")
    fresh = annotated([answers[place] for place in sorted(places)], annotator, batch_size)
    for done, (place, answer) in enumerate(zip(sorted(places), fresh, strict=True), 1):
        found[place] = answer
        report(f"Running {annotator.name}", done, len(places))
    return found


def chosen_annotators(
    answers: Sequence[Answer], choices: Mapping[str, ModelChoice], report: Report = silent
) -> Iterator[ModelAnnotator]:
    """Give each annotator its chosen model, having checked that all can read these answers."""
    for name in choices:
        for need in WITH_MODEL[name].needs:
            if lacking := [each.id for each in answers if each.claims and not getattr(each, need)]:
                raise ClaimSieveError(
                    f"{name} needs `{need}` on every answer, and {len(lacking):,} of "
                    f"{len(answers):,} have none. The first is {lacking[0]!r}."
                )
    return (WITH_MODEL[name](choice, report) for name, choice in choices.items())


def with_annotations(
    answers: Sequence[Answer],
    choices: Mapping[str, ModelChoice],
    report: Report = silent,
    batch_size: int = 8,
) -> list[Answer]:
    """Run each annotator with its chosen model. One model is held at a time."""
    found = list(answers)
    for annotator in chosen_annotators(answers, choices, report):
        found = completed(found, annotator, annotator.descriptions, report, True, batch_size)
    return found
