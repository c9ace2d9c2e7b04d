"""One method on one split, and the sizes of the split's parts.

Fitting, evaluating, the dashboard and the report all train here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from claimsieve.arrays import Bools, Floats, Ints, Texts
from claimsieve.conformal.calibration import one_per_question
from claimsieve.conformal.guarantees import EVERYONE, thresholds_to_test
from claimsieve.data.answers import Answer
from claimsieve.errors import ClaimSieveError, collected_warnings, warn
from claimsieve.features.providers import Provider, providers_for
from claimsieve.features.table import features_left
from claimsieve.scorers.examples import Examples, question_numbers
from claimsieve.scorers.held_out import Fit, HeldOut, hold_out
from claimsieve.scorers.method import Setup
from claimsieve.scorers.registry import method_of, train
from claimsieve.scorers.saved import Scorer
from claimsieve.scorers.splits import (
    FEWEST_QUESTIONS,
    STANDARD,
    Design,
    Split,
    count_questions,
    shuffled_ranks,
)
from claimsieve.spec import FitSpec

_THRESHOLD_FOLDS = 3
_MOST_LABELS_ASKED = 100_000


@dataclass(frozen=True)
class Trial:
    """A trained scorer and its view of the answers that it never saw, in a form that is stored."""

    scorer: Scorer
    answers: list[int]
    risks: list[float]
    answer_risks: list[float] | None
    thresholds: list[float]

    def held_out(self, examples: Examples) -> HeldOut:
        answers = np.array(self.answers, int)
        rest = examples.take(answers)
        of_answers = None if self.answer_risks is None else np.array(self.answer_risks)
        risks = self.scorer.with_rules(rest.table, np.array(self.risks), of_answers)
        return HeldOut(answers, rest, risks, np.array(self.thresholds))


def needs_training_part(setup: Setup) -> bool:
    """A guarantee about whole answers fixes its thresholds there, even if nothing is learned."""
    return setup.spec.guarantee.whole_answers or method_of(setup.spec.method).learns(setup)


def training_size(count: int, setup: Setup, design: Design = STANDARD) -> int:
    """Return how many questions would train, were `count` of them labelled."""
    if not needs_training_part(replace(setup, question_count=count)):
        return 0
    return design.trained(count)


def calibration_size(count: int, setup: Setup, design: Design = STANDARD) -> int:
    """Return the fewest questions that calibrate in any split of `count`."""
    return count - design.most_tested(count) - training_size(count, setup, design)


def already_seen(examples: Examples, setup: Setup) -> Bools:
    """Mark the answers to questions that the method was trained on before it shipped."""
    seen = np.isin(examples.question_hashes, list(method_of(setup.spec.method).seen(setup)))
    if seen.any():
        warn(
            f"{count_questions(examples.questions[seen])} questions are among those that the "
            "shipped scorer was trained on, so they neither calibrate nor test."
        )
    return seen


def _thresholds(training: Examples, fit: Fit, seed: int, calibrating: int) -> Floats:
    """Choose from risks that are out of fold, as a scorer flatters its own training answers."""
    fold_of = shuffled_ranks(training.questions, [seed]) % _THRESHOLD_FOLDS
    folds = np.unique(fold_of)
    risks: list[Floats] = [np.empty(0)]
    faulty: list[Bools] = [np.empty(0, bool)]
    for fold in folds if len(folds) > 1 else ():
        _, held_out = hold_out(training, fold_of != fold, fit, compares_answers=True)
        chosen = np.flatnonzero(held_out.chosen)
        drawn = chosen[one_per_question(held_out.examples.questions[chosen], seed)]
        risks.append(held_out.risks.of_answers[drawn])
        faulty.append(held_out.examples.faulty[drawn])
    return thresholds_to_test(np.concatenate(risks), np.concatenate(faulty), calibrating)


def run_trial(examples: Examples, setup: Setup, split: Split, calibrating: int) -> Trial:
    """Train on the split's training part, and score the other answers.

    `examples` are already `usable`. About `calibrating` questions will calibrate.
    """
    spec = replace(setup.spec, seed=split.seed + split.number, without=())
    training = split.training & needs_training_part(setup)
    unseen = ~training & ~already_seen(examples, setup)
    if not unseen.any():
        raise ClaimSieveError(f"No question is new to {spec.method}. Choose another method.")

    def fit(part: Examples) -> Scorer:
        return train(part, replace(setup, spec=spec))

    scorer, held_out = hold_out(
        examples, training, fit, unseen, compares_answers=spec.compares_answers
    )
    thresholds: Floats = np.empty(0)
    if spec.guarantee.whole_answers:
        trained_on = examples.take(np.flatnonzero(training))
        thresholds = _thresholds(trained_on, fit, spec.seed, calibrating)
    of_answers = held_out.risks.scored_answers
    return Trial(
        scorer=scorer,
        answers=held_out.answers.tolist(),
        risks=held_out.risks.scored.tolist(),
        answer_risks=None if of_answers is None else np.nan_to_num(of_answers).tolist(),
        thresholds=thresholds.tolist(),
    )


@dataclass(frozen=True)
class Shortfall:
    """`more` questions must be labelled, in the named group or model if there is one."""

    more: int
    message: str


def _shape_of(
    labelled: Sequence[Answer] | Examples, spec: FitSpec
) -> tuple[Sequence[Provider], Ints, Texts]:
    """Return the features' providers, and each answer's question and group."""
    guarantee = spec.guarantee
    if isinstance(labelled, Examples):
        groups = guarantee.groups_of(labelled.groups, labelled.writers)
        return labelled.table.providers, labelled.questions, groups
    with collected_warnings():
        providers = providers_for(labelled)
    return (
        providers,
        question_numbers(labelled),
        guarantee.groups_of([a.group or "" for a in labelled], [a.writer or "" for a in labelled]),
    )


def _more_needed(in_group: int, total: int, setup: Setup, design: Design) -> int:
    """Find how many more of a group's questions give it enough calibration in every split."""
    needed = setup.spec.guarantee.questions_needed(setup.spec.alpha)
    more = max(FEWEST_QUESTIONS - total, needed - in_group, 0)
    while more < _MOST_LABELS_ASKED:
        calibrating = calibration_size(total + more, setup, design)
        lacking = needed - calibrating * (in_group + more) // (total + more)
        if lacking <= 0:
            break
        more += lacking
    return more


def labels_needed(
    labelled: Sequence[Answer] | Examples,
    spec: FitSpec,
    design: Design = STANDARD,
    at_most: int | None = None,
) -> list[Shortfall]:
    """List what each group lacks. The list is empty once every split can keep something.

    `labelled` may be empty. `at_most` is a limit that the user has put on the calibration size.
    """
    providers, questions, groups = _shape_of(labelled, spec)
    families = {name: provider.name for provider in providers for name in provider.features}
    setup = Setup(spec, families=features_left(families, spec.without), providers=providers)
    total = count_questions(questions)
    found = []
    for group in np.unique(groups).tolist() or [EVERYONE]:
        count = count_questions(questions[groups == group])
        cause = spec.guarantee.too_few(spec.alpha, group)
        if more := _more_needed(count, total, setup, design):
            noun = "question" if more == 1 else "questions"
            found.append(Shortfall(more, f"{cause} Label answers to {more} more {noun}."))
        elif at_most and at_most * count // total < spec.guarantee.questions_needed(spec.alpha):
            message = f"{cause} The calibration size is set to {at_most}: raise it."
            found.append(Shortfall(0, message))
    return found
