"""Training and calibrating: the only way that a filter is made."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from claimsieve.arrays import Bools, Ints
from claimsieve.conformal.calibration import one_per_question
from claimsieve.conformal.rule import Risks
from claimsieve.data.answers import Answer, with_features
from claimsieve.data.variants import is_raw_text
from claimsieve.errors import Remedy, warn
from claimsieve.features.interface import Annotator, ModelAnnotator
from claimsieve.features.providers import Provider, by_name
from claimsieve.features.registry import SOURCE, VETO
from claimsieve.features.table import VETO_FEATURE, ClaimTable
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.filters.label_checks import refuse_reversed_labels
from claimsieve.filters.labelled import Prepared, naming_failure_of, prepared
from claimsieve.filters.pipeline import Pipeline
from claimsieve.filters.provenance import Provenance
from claimsieve.filters.saved import (
    SUMMARIES,
    UNNAMED,
    Errors,
    Form,
    FormName,
    Naming,
    Outcome,
    SavedCalibration,
)
from claimsieve.filters.trials import needs_training_part, run_trial
from claimsieve.models.choice import ModelChoice
from claimsieve.progress import Report, silent
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.held_out import HeldOut
from claimsieve.scorers.method import Setup
from claimsieve.scorers.registry import method_of, usable
from claimsieve.scorers.saved import Scorer
from claimsieve.scorers.splits import STANDARD, Split, count_questions
from claimsieve.spec import FitSpec
from claimsieve.text.splitting import SPLITTER_VERSION

_FEWEST_TRAINING_QUESTIONS = 10
# Raw text is refused, as little of it would be kept, if more than this share of the answers cannot
# be scored in that form, or if those of them that are wrong use up more than this share of α.
_MOST_UNSCORED = 0.5
_MOST_FORCED_FAILURES = 0.25


class Scored(NamedTuple):
    """One form's scorer, its view of the answers that it never saw, and those that calibrate."""

    scorer: Scorer
    held_out: HeldOut
    calibrates: Bools


def fit_filter(
    answers: Iterable[Answer],
    spec: FitSpec,
    annotators: Sequence[Annotator] = (),
    report: Report = silent,
    choices: Mapping[str, ModelChoice] | None = None,
) -> ClaimFilter:
    """Make a filter from labelled answers, and warn of what the user should know about it.

    `choices` holds the model of each annotator that the user asked for.
    """
    method_of(spec.method)
    own = by_name(annotators)
    labelled = prepared(
        answers, spec.choose, own, without=spec.without, choices=choices, report=report
    )
    for note in labelled.notes:
        warn(note)
    refuse_reversed_labels(labelled.examples, spec)
    report("Training and calibrating")
    server = next((each.server for each in (choices or {}).values() if each.server), None)
    sieve = calibrated(labelled, spec, report).using(annotators, server=server)
    for note in sieve.shortfalls:
        warn(note)
    _warn_of_several_models(labelled.examples, spec)
    return sieve


def calibrated(labelled: Prepared, spec: FitSpec, report: Report = silent) -> ClaimFilter:
    """Train a scorer and calibrate it, for each form in which new answers may come."""
    spec = spec.with_doubtful(labelled.examples.has_sources)
    scorer, held_out, training = trained(labelled.examples, spec)
    providers = _providers(labelled.examples.table, scorer, spec)
    pipeline = Pipeline(spec, providers, labelled.own, _models(labelled, providers))

    # Every answer has a text, but only those that came in claims can speak for such claims.
    answers = [labelled.answers[number] for number in held_out.answers.tolist()]
    as_text: Scored | None = Scored(scorer, held_out, np.ones(len(answers), bool))
    if not all(map(is_raw_text, labelled.answers)):
        as_text = _scored_as_text(labelled, pipeline, report)
    splitter, came_in_claims = _given_claims(answers)
    forms: dict[FormName, Scored] = {}
    if as_text is None or _can_calibrate(held_out, came_in_claims, spec):
        forms["claims"] = Scored(scorer, held_out, came_in_claims)
    if as_text:
        forms["text"] = as_text
    if expected_names := _expected_names(held_out.examples, providers):
        forms |= {UNNAMED[name]: _unnamed(each, pipeline) for name, each in forms.items()}

    first = next(iter(forms.values()))
    return ClaimFilter(
        spec=spec,
        providers=providers,
        scorer=first.scorer,
        text_scorer=as_text.scorer if as_text and as_text.scorer != first.scorer else None,
        forms={name: _calibration(each, spec) for name, each in forms.items()},
        expected_names=expected_names,
        provenance=Provenance.of(
            labelled.answers,
            fingerprint=labelled.fingerprint,
            training=[labelled.answers[number] for number in training.tolist()],
            calibration=[answers[place] for place in np.flatnonzero(held_out.chosen)],
            splitter=splitter,
            seen=method_of(spec.method).seen(Setup.of(usable(labelled.examples, spec), spec)),
        ),
    )


def trained(examples: Examples, spec: FitSpec) -> tuple[Scorer, HeldOut, Ints]:
    """Train on the first split that `evaluate` uses, and score all the other answers.

    The third result holds the places of the answers that were trained on.
    """
    examples = usable(examples, spec)
    setup = Setup.of(examples, spec)
    split = _split(examples, setup)
    trial = run_trial(examples, setup, split, setup.question_count - split.trained)
    training = np.flatnonzero(split.training & needs_training_part(setup))
    return trial.scorer, trial.held_out(examples), training


def _split(examples: Examples, setup: Setup) -> Split:
    """Let more than half of the questions calibrate where α needs them and training can do so."""
    split = STANDARD.split(examples.questions, setup.spec.seed)
    needed = setup.spec.guarantee.questions_needed(setup.spec.alpha)
    spare = setup.question_count - needed
    half_is_too_few = spare < split.trained
    leaves_enough_to_train = spare >= min(needed, _FEWEST_TRAINING_QUESTIONS)
    return replace(split, trained=spare) if half_is_too_few and leaves_enough_to_train else split


def _providers(table: ClaimTable, scorer: Scorer, spec: FitSpec) -> tuple[Provider, ...]:
    """Record only what new answers need: the scorer's features, and the veto's."""
    used = list(scorer.features)
    veto = table.name_of(*VETO_FEATURE)
    if veto and VETO not in spec.without:
        used.append(veto)
    return table.providers_of(used)


def _models(labelled: Prepared, providers: Sequence[Provider]) -> list[ModelAnnotator]:
    """List the fit's models. Raw text that an earlier release cut needs the recorded ones too."""
    models = {model.name: model for model in labelled.models}
    if any(each.origin.splitter not in (None, SPLITTER_VERSION) for each in labelled.answers):
        for recorded in filter(None, (provider.model_annotator() for provider in providers)):
            models.setdefault(recorded.name, recorded)
    return list(models.values())


def _given_claims(answers: Sequence[Answer]) -> tuple[int | None, Bools]:
    """Find what cut most of the answers that today's rules did not, and mark those that it cut.

    It is None for claims that the user gave, and otherwise an earlier release's splitter. An
    answer that a labeller edited came in the form that it had before.
    """
    splitters = [answer.origin.splitter for answer in answers]
    others = Counter(each for each in splitters if each != SPLITTER_VERSION)
    usual = others.most_common(1)[0][0] if others else None
    return usual, np.array([each == usual for each in splitters], bool)


def _can_calibrate(held_out: HeldOut, among: Bools, spec: FitSpec) -> bool:
    """A few answers in claims among much raw text earn no calibration of their own."""
    count = count_questions(held_out.examples.questions[among])
    return bool(among.all()) or count >= spec.guarantee.questions_needed(spec.alpha)


def _scored_as_text(labelled: Prepared, pipeline: Pipeline, report: Report) -> Scored | None:
    """Train again on the answers as raw text, since sentences look unlike longer steps.

    Returns None if too many answers lost their stored features in the new cut.
    """
    spec, providers = pipeline.spec, pipeline.providers
    answers = [pipeline.read(answer, as_text=True) for answer in labelled.answers]
    with naming_failure_of(pipeline.models):
        answers = pipeline.run_models(answers, report)
    stored = [
        name
        for each in providers
        if each.annotator(pipeline.own).is_stored
        for name in each.own_names
    ]
    unscored = np.array([_lost_features(answer, stored, providers) for answer in answers], bool)
    if unscored.mean() > _MOST_UNSCORED:
        return None

    blank = dict.fromkeys(stored, 0.0)
    answers = [
        with_features(answer, [blank] * len(answer.claims)) if lost else answer
        for answer, lost in zip(answers, unscored, strict=True)
    ]
    examples = Examples.of(
        answers, pipeline.annotate(answers), labelled.examples.offered_for.tolist()
    )
    examples = replace(examples, questions=labelled.examples.questions)
    if (unscored & examples.faulty).mean() > _MOST_FORCED_FAILURES * spec.alpha:
        return None

    # Blank features would teach nonsense, and an answer without labels teaches nothing.
    is_scored = ~unscored[examples.graphs.owner]
    teaching = replace(examples, true=examples.true & is_scored, false=examples.false & is_scored)
    # What the settings leave out is gone from the providers, but for the veto's own feature.
    without = tuple(name for name in spec.without if name in (VETO, *VETO_FEATURE))
    scorer, held_out, _ = trained(teaching, replace(spec, without=without))
    rest = examples.take(held_out.answers)
    risks = _at_worst(held_out.risks, unscored[held_out.answers], rest)
    return Scored(scorer, replace(held_out, examples=rest, risks=risks), np.ones(len(rest), bool))


def _at_worst(risks: Risks, unscored: Bools, examples: Examples) -> Risks:
    """Keep all of an unscored answer if it has a bad claim, and none of it otherwise."""
    always_kept = (unscored & examples.faulty)[examples.graphs.owner]
    never_kept = (unscored & ~examples.faulty)[examples.graphs.owner]
    barred = (risks.barred & ~always_kept) | never_kept
    return replace(risks, exempt=risks.exempt | always_kept, barred=barred)


def _lost_features(answer: Answer, stored: Sequence[str], providers: Sequence[Provider]) -> bool:
    # One that lacks what an annotator needs never had them, and is not kept in any case.
    has_needs = all(getattr(answer, need) for provider in providers for need in provider.needs)
    return has_needs and any(name not in c.features for c in answer.claims for name in stored)


def _expected_names(examples: Examples, providers: Sequence[Provider]) -> tuple[Naming, ...]:
    used = [name for each in providers if each.name == SOURCE for name in each.own_names]
    names: dict[Naming, list[str]] = {
        "model": examples.writers.tolist(),
        "group": examples.groups.tolist(),
    }
    return tuple(
        kind
        for kind, given in names.items()
        if all(given) and any(name.startswith(f"{kind}=") for name in used)
    )


def _unnamed(named: Scored, pipeline: Pipeline) -> Scored:
    """Score the held-out answers as if they named neither their model nor their group."""
    held_out = named.held_out
    blind = pipeline.score(held_out.examples.table, named.scorer, unnamed=True)
    risks = replace(held_out.risks, scored=blind.scored, scored_answers=blind.scored_answers)
    return named._replace(held_out=replace(held_out, risks=risks))


def _calibration(scored: Scored, spec: FitSpec) -> Form:
    """Calibrate one form, and record what that does to its own calibration answers."""
    _, held_out, calibrates = scored
    calibrations = held_out.calibrate(calibrates, spec.guarantee, spec.seed)
    kept = held_out.levels(calibrates, spec.guarantee, spec.seed) <= spec.alpha
    examples = held_out.examples
    counted = calibrates & held_out.chosen
    weights = examples.weights(counted)
    true = float(weights @ examples.count(examples.true))
    true_kept = float(weights @ examples.count(kept & examples.true))
    groups = held_out.groups(spec.guarantee)
    sizes = [count_questions(examples.questions[counted & (groups == g)]) for g in calibrations]
    errors = Errors(
        answers=counted.sum(),
        wrong_answers=(counted & examples.faulty).sum(),
        false_claims=examples.count(examples.false)[counted].sum(),
        caught=examples.count(examples.false & ~kept)[counted].sum(),
    )
    outcome = Outcome(
        questions=min(sizes),
        true_share=true_kept / true if true else 0.0,
        empty_rate=weights @ (examples.count(kept) == 0) / weights.sum(),
        errors=errors,
    )
    return Form(
        calibrations={group: SavedCalibration.of(each) for group, each in calibrations.items()},
        drift_reference=_drift_reference(held_out, np.flatnonzero(counted), spec.seed),
        outcome=outcome,
    )


def _drift_reference(held_out: HeldOut, answers: Ints, seed: int) -> dict[str, list[float]]:
    drawn = answers[one_per_question(held_out.examples.questions[answers], seed)]
    by_answer = np.split(held_out.risks.scored, held_out.examples.graphs.starts[1:])
    risks = [by_answer[answer].tolist() for answer in drawn if len(by_answer[answer])]
    return {name: sorted(map(summarise, risks)) for name, summarise in SUMMARIES.items()}


def _warn_of_several_models(examples: Examples, spec: FitSpec) -> None:
    count = len(set(examples.writers.tolist()))
    if spec.per_model and not any(examples.writers):
        warn("No answer names its model, so all are calibrated together.")
    elif count > 1 and not spec.per_model:
        warn(
            f"These answers are by {count} models. The promise holds for their mix, and can fail "
            "for any one of them.",
            Remedy("calibrate each model"),
        )
