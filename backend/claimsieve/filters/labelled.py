"""From the user's answers to the labelled examples that a fit or an evaluation works on."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from claimsieve.conformal.calibration import one_per_question
from claimsieve.data.answers import Answer, Dataset, folded_text
from claimsieve.data.reading import as_answers, read_records
from claimsieve.data.variants import candidates
from claimsieve.errors import ClaimSieveError, Note, Remedy, collected_warnings, warn
from claimsieve.features.interface import Evidence, ModelAnnotator
from claimsieve.features.model_runs import chosen_annotators, completed, lacking_features
from claimsieve.features.providers import Own, providers_for
from claimsieve.features.registry import ANNOTATORS, SOURCE
from claimsieve.features.table import left_out
from claimsieve.filters.label_checks import warn_of_leaks
from claimsieve.filters.pipeline import Pipeline
from claimsieve.models.choice import ModelChoice
from claimsieve.progress import Report, silent
from claimsieve.scorers.examples import Examples, question_numbers
from claimsieve.scorers.splits import check_enough
from claimsieve.spec import FitSpec

# The annotators whose models a fit runs by itself.
AUTOMATIC = {
    each.name: each for each in ANNOTATORS if isinstance(each, ModelAnnotator) and each.is_automatic
}


@dataclass(frozen=True, eq=False)
class Prepared:
    """The labelled answers beside their features. When choosing, their samples are among them."""

    answers: Dataset
    examples: Examples
    fingerprint: str
    # What the user should know about these answers.
    notes: list[Note]
    # The automatic annotators that would suit them, but were left out.
    skipped: list[str]
    # What annotated them, and can do so again for another cut.
    own: Own = field(default_factory=dict)
    models: Sequence[ModelAnnotator] = ()


def labelled_part(answers: Iterable[Answer], choose: bool = False) -> Dataset:
    """Keep the answers whose labelling has begun. What is unknown in them counts as wrong."""
    dataset = read_records(as_answers(answers))

    def has_labels(answer: Answer) -> bool:
        # A filter may pick a sample of an answer that nobody could label, so calibration must too.
        has_labelled_sample = any(label is not None for label in answer.labelling.samples)
        return answer.is_labelled or (choose and has_labelled_sample)

    labelled = Dataset(tuple(filter(has_labels, dataset)), dataset.name)
    if not labelled:
        raise ClaimSieveError(
            f"{dataset.name}: no answer has a label, and calibration needs them. If a column holds "
            "them, give it the role `label`, or the role `wrong` if its yes marks an error."
        )
    if len(labelled) < len(dataset):
        warn(
            f"{len(dataset) - len(labelled)} of {len(dataset)} answers have no labels and are left "
            "out. Unless they were skipped at random, the promise does not cover answers like them."
        )
    return labelled


def _warn_of_shared_questions(labelled: Dataset) -> None:
    """One instruction for every context, as in summarising, is no cause for doubt."""
    wordings = len({folded_text(answer.question) for answer in labelled})
    questions = len(set(question_numbers(labelled).tolist()))
    if 1 < wordings <= questions / 2:
        warn(
            f"{wordings} wordings count as {questions} questions, as their contexts or chats "
            "differ. If the wording decides whether an answer is right, the promise covers only "
            "new contexts for these wordings, and no new question."
        )


def _with_samples(labelled: Dataset) -> tuple[Dataset, list[int]]:
    """Return every candidate as an answer of its own, and the answer that each is offered for."""
    texts_offered: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for answer in labelled:
        if not answer.labelling.samples:
            raise ClaimSieveError(
                f"Choosing needs samples with labels, and answer {answer.id!r} has none.",
                Remedy("label samples"),
            )
        texts_offered[answer.question_hash].add(
            tuple(sorted([answer.layout()[0], *answer.samples]))
        )
    if any(claim.features for answer in labelled for claim in answer.claims):
        warn("Choosing uses no supplied or stored model features, as samples have none.")
    drawn = set(one_per_question([answer.question_hash for answer in labelled], 0).tolist())
    offered: list[Answer] = []
    offered_for: list[int] = []
    for place, answer in enumerate(labelled):
        # Where a question's answers are each other's samples, one of them stands for all.
        if place not in drawn and len(texts_offered[answer.question_hash]) == 1:
            continue
        for number, candidate in enumerate(candidates(answer)):
            name = f"{answer.id} (sample {number})" if number else answer.id
            offered.append(replace(candidate, id=name))
            offered_for.append(place)
    return Dataset(tuple(offered), labelled.name), offered_for


def models_for(
    answers: Sequence[Answer], choices: Mapping[str, ModelChoice], report: Report = silent
) -> list[ModelAnnotator]:
    """List the models that the user chose, and the automatic ones that suit these answers."""
    evidence = [Evidence.of(answer) for answer in answers]
    automatic = [
        annotator.as_used_on(answers)
        for name, annotator in AUTOMATIC.items()
        if name not in choices and annotator.served(answers, evidence)
    ]
    return [*chosen_annotators(answers, choices, report), *automatic]


@contextmanager
def naming_failure_of(models: Iterable[ModelAnnotator]) -> Iterator[None]:
    """Say how to do without a model that the user did not ask for, should it fail."""
    try:
        yield
    except ClaimSieveError as error:
        unasked = next((model.name for model in models if model.is_automatic), None)
        if unasked is None:
            raise
        message = f"These answers are read with {unasked}, but a model failed. {error.note.message}"
        raise ClaimSieveError(message, Remedy("leave out", unasked)) from error


def read_by(
    answers: Dataset, models: Iterable[ModelAnnotator], chosen: Collection[str], report: Report
) -> Dataset:
    """Run each model where its features are missing. A `chosen` one also replaces another's."""
    found: Sequence[Answer] = answers
    for model in models:
        with naming_failure_of([] if model.name in chosen else [model]):
            found = completed(found, model, model.descriptions, report, model.name in chosen)
    return Dataset(tuple(found), answers.name)


def prepared(
    answers: Iterable[Answer],
    choose: bool = False,
    own: Own | None = None,
    *,
    without: Collection[str] = (),
    choices: Mapping[str, ModelChoice] | None = None,
    report: Report = silent,
) -> Prepared:
    """Compute every feature that the labelled answers can have.

    `without` only says which automatic annotators not to run, so that one result serves many
    settings. `choices` holds the models that the user asked for. Warnings are returned as notes,
    and not raised.
    """
    own, choices = own or {}, choices or {}
    with collected_warnings() as notes:
        labelled = labelled_part(answers, choose)
        fingerprint = labelled.fingerprint
        _warn_of_shared_questions(labelled)
        if edited := sum(answer.labelling.restructured for answer in labelled):
            warn(
                f"{edited} answers had their claims or edges edited during labelling. A filter "
                "calibrates raw text on its own cut of them, so the edits do it no harm. Measured "
                "figures are of the edited claims, and may be better than those of raw text."
            )
        offered_for = None
        if choose:
            labelled, offered_for = _with_samples(labelled)
        suited = models_for(labelled, choices, report)
        models = [model for model in suited if model.name not in left_out(without)]
        skipped = [
            model.name
            for model in suited
            if model not in models and lacking_features(labelled, model, model.descriptions)
        ]
        labelled = read_by(labelled, models, choices, report)
        report("Computing features")
        providers = providers_for(labelled, own)
        if choose:  # A sample does not say which model wrote it.
            providers = [provider for provider in providers if provider.name != SOURCE]
        warn_of_leaks(labelled, providers)
        table = Pipeline(FitSpec(choose=choose), providers, own).annotate(labelled)
        examples = Examples.of(labelled, table, offered_for)
    check_enough(examples.questions)
    return Prepared(labelled, examples, fingerprint, notes, skipped, own, models)
