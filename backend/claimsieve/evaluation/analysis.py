"""One method's scorers over repeated splits, and all that follows from them without retraining."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from claimsieve.arrays import Bools, Floats
from claimsieve.conformal.guarantees import Guarantee
from claimsieve.evaluation.metrics import Curves, Measures, Row, measure
from claimsieve.evaluation.outcomes import Tested
from claimsieve.filters.trials import (
    Trial,
    already_seen,
    calibration_size,
    needs_training_part,
    run_trial,
)
from claimsieve.filters.verdicts import BY_CLAIM, Verdicts
from claimsieve.progress import Report, silent
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.held_out import HeldOut
from claimsieve.scorers.method import ALPHA_BAND, Setup
from claimsieve.scorers.registry import method_of, usable
from claimsieve.scorers.splits import STANDARD, Design, Split, count_questions, shuffled_ranks
from claimsieve.spec import FitSpec

ALPHAS = np.arange(1, 51) / 100
SHARES_ANSWERED = np.arange(1, 51) / 50
_BANDED = ("ecr", "empty_rate", "apss", "true_share")


def run_trials(
    examples: Examples,
    spec: FitSpec,
    design: Design = STANDARD,
    splits: int | None = None,
    alphas: Sequence[float] | None = None,
    jobs: int | None = -1,
    report: Report = silent,
) -> list[Trial]:
    """Train on each split: for these `alphas`, or for the whole slider. `jobs` is joblib's."""
    from joblib import Parallel, delayed

    examples = usable(examples, spec)
    count = splits or design.usual_splits(examples.questions)
    setup = Setup.of(examples, spec, alphas or ALPHA_BAND)
    size = calibration_size(setup.question_count, setup, design)
    parts = [design.split(examples.questions, spec.seed, number) for number in range(count)]
    if not needs_training_part(setup):
        return [run_trial(examples, setup, parts[0], size)] * count
    already_seen(examples, setup)  # Other processes cannot warn.
    # Quick methods are done before other processes would have started.
    jobs = 1 if jobs == -1 and not method_of(spec.method).is_slow else jobs
    trials: list[Trial] = []
    report(f"Training {spec.method} on each split", 0, count)
    tasks = (delayed(run_trial)(examples, setup, split, size) for split in parts)
    for trial in Parallel(n_jobs=jobs, return_as="generator")(tasks):
        trials.append(trial)
        report(f"Training {spec.method} on each split", len(trials), count)
    return trials


@dataclass(frozen=True, eq=False)
class Analysis:
    """`examples` may hold more features than the settings allow."""

    examples: Examples
    spec: FitSpec
    trained: list[Trial]
    design: Design = STANDARD
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    _curves: dict[tuple[Guarantee, int | None], Curves] = field(default_factory=dict)
    _verdicts: dict[tuple[Guarantee, str], Tested] = field(default_factory=dict)
    _held: dict[int, HeldOut] = field(default_factory=dict)

    @cached_property
    def splits(self) -> list[Split]:
        questions = self.examples.questions
        return [self.design.split(questions, self.spec.seed, n) for n in range(len(self.trained))]

    def held_out(self, split: int) -> HeldOut:
        trial = self.trained[split]
        if id(trial) not in self._held:
            self._held[id(trial)] = trial.held_out(self._usable)
        return self._held[id(trial)]

    @property
    def calibration_questions(self) -> int:
        held_out = self.held_out(0)
        return count_questions(held_out.examples.questions[~self.splits[0].test[held_out.answers]])

    def curves(self, guarantee: Guarantee, at_most: int | None = None) -> Curves:
        if (guarantee, at_most) not in self._curves:
            self._curves[guarantee, at_most] = self.curves_at(guarantee, ALPHAS, at_most)
        return self._curves[guarantee, at_most]

    def curves_at(self, guarantee: Guarantee, alphas: Floats, at_most: int | None = None) -> Curves:
        """`at_most` shrinks the calibration to that many questions, but not the test."""
        if self.design.test is None:  # One test question a split gives shares only when pooled.
            tested = self.verdicts(guarantee)
            return Curves.of(alphas, [measure(self.examples, tested.levels, tested.chosen, alphas)])
        measures: list[Measures] = []
        for split in self.splits:
            held_out = self.held_out(split.number)
            for draw, everywhere in enumerate(split.tests(self.design.draws)):
                test = everywhere[held_out.answers]
                seed = split.seed + draw
                calibration = _calibrating(held_out, test, at_most, [seed, split.number])
                levels = held_out.levels(calibration, guarantee, seed)
                measures.append(measure(held_out.examples, levels, test & held_out.chosen, alphas))
        return Curves.of(alphas, measures)

    def verdicts(self, guarantee: Guarantee, by: Literal["split", "vote"] = "split") -> Tested:
        """Each answer under the first split that tests it, or by majority vote over all that do."""
        if (guarantee, by) not in self._verdicts:
            found = self._voted(guarantee) if by == "vote" else self.tested_once(guarantee)
            self._verdicts[guarantee, by] = found
        return self._verdicts[guarantee, by]

    def tested_once(self, guarantee: Guarantee, at_most: int | None = None) -> Tested:
        """Judge each answer under the first split that tests it."""
        return self._round(guarantee, self.splits[: self._turns], at_most)

    def split_testing(self, answer: int) -> int:
        return next(split.number for split in self.splits if split.test[answer])

    @cached_property
    def _usable(self) -> Examples:
        return usable(self.examples, self.spec)

    def _round(
        self, guarantee: Guarantee, splits: Sequence[Split], at_most: int | None = None
    ) -> Tested:
        """An answer that none of these splits can test keeps nothing, and is not `chosen`."""
        graphs = self.examples.graphs
        count = len(graphs.owner)
        found = Tested(
            levels=np.ones(count),
            own_levels=np.ones(count),
            risks=np.zeros(count),
            blockers=np.arange(count) - graphs.starts[graphs.owner],
            own_reasons=np.full(count, "not calibrated", dtype=object),
            guarantee=guarantee,
            examples=self.examples,
            chosen=np.zeros(len(self.examples), bool),
        )
        for split in splits:
            held_out = self.held_out(split.number)
            test = split.test[held_out.answers]
            calibrating = _calibrating(held_out, test, at_most, [split.seed, split.number])
            calibrations = held_out.calibrate(calibrating, guarantee, split.seed)
            groups = held_out.groups(guarantee)
            verdicts = Verdicts.of(
                held_out.examples.table, held_out.risks, guarantee, calibrations, groups
            )
            tested = verdicts.take(held_out.examples.graphs.claims_of(np.flatnonzero(test)))
            found.chosen[held_out.answers[test]] = held_out.chosen[test]
            for name in BY_CLAIM:
                getattr(found, name)[graphs.claims_of(held_out.answers[test])] = getattr(
                    tested, name
                )
        return found

    @property
    def _turns(self) -> int:
        return self.design.turns(count_questions(self.examples.questions))

    def _voted(self, guarantee: Guarantee) -> Tested:
        """Votes have no one reason, so no claim is blamed on another."""
        starts = range(0, len(self.splits), self._turns)
        votes = [self._round(guarantee, self.splits[n : n + self._turns]).levels for n in starts]
        # More than half of the splits keep a claim exactly when α reaches its upper median level.
        levels = np.sort(votes, axis=0)[len(votes) // 2]
        first = self.verdicts(guarantee)
        reasons = np.where(first.own_reasons == "own risk", "outvoted", first.own_reasons)
        return replace(first, levels=levels, own_levels=levels, own_reasons=reasons)


def _calibrating(held_out: HeldOut, test: Bools, at_most: int | None, seed: Sequence[int]) -> Bools:
    """Mark the answers outside the test part, or those to `at_most` random questions of them."""
    calibrating = ~test
    if at_most is not None:
        calibrating[~test] = shuffled_ranks(held_out.examples.questions[~test], seed) < at_most
    return calibrating


def _error_by_share(held_out: HeldOut) -> Floats:
    """Among the safest-looking answers, for each share of them. Each question counts once."""
    chosen = np.flatnonzero(held_out.chosen)
    order = chosen[np.argsort(held_out.risks.of_answers[chosen], kind="stable")]
    weights = held_out.examples.weights(held_out.chosen)[order]
    shown = weights.cumsum()
    wrong = (weights * held_out.examples.faulty[order]).cumsum()
    return np.asarray(np.interp(SHARES_ANSWERED, shown / shown[-1], wrong / shown))


class Summary(BaseModel):
    """`rows` and `bands` go by α. `error_by_share` is only for a promise about answers shown."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    rows: list[Row]
    bands: dict[str, tuple[list[float], list[float]]]
    error_by_share: list[float]
    calibration_questions: int

    @classmethod
    def of(cls, analysis: Analysis, guarantee: Guarantee, at_most: int | None = None) -> "Summary":
        curves = analysis.curves(guarantee, at_most)
        splits = range(len(analysis.trained))
        errors = [_error_by_share(analysis.held_out(n)) for n in splits if guarantee.whole_answers]
        return cls(
            rows=curves.rows(analysis.spec.method),
            bands={name: curves.band(name).tolist() for name in _BANDED},
            error_by_share=np.mean(errors, axis=0).tolist() if errors else [],
            calibration_questions=analysis.calibration_questions,
        )

    def column(self, metric: str) -> Floats:
        return np.array([getattr(row, metric) for row in self.rows])
