"""What more labels should buy. These are estimates, and carry no guarantee.

Calibration at a larger size is simulated by resampling the labelled answers. What more training
would add cannot be, so that part is borrowed from the catalogue's learning curve.
"""

import csv
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from claimsieve.conformal.guarantees import thresholds_to_test
from claimsieve.data.answers import Answer
from claimsieve.datasets.downloads import SHIPPED
from claimsieve.evaluation.analysis import Analysis, run_trials
from claimsieve.evaluation.metrics import Curves, measure
from claimsieve.features.providers import Own
from claimsieve.filters.labelled import prepared
from claimsieve.filters.trials import training_size
from claimsieve.models.choice import ModelChoice
from claimsieve.progress import Report, silent
from claimsieve.scorers.examples import question_numbers
from claimsieve.scorers.method import Setup
from claimsieve.scorers.registry import method_of, usable
from claimsieve.spec import FitSpec

MORE_LABELS = (0, 25, 50, 100, 200)
LEARNING_CURVE = SHIPPED / "learning-curve.csv"
# With fewer questions, resampling says less than the catalogue does.
_FEWEST_TO_RESAMPLE = 12
_SPLITS = 4
_DRAWS = 25
_FURTHER = (400, 800, 1600, 3200, 6400)


@dataclass(frozen=True)
class Estimate:
    """With `more` labelled questions. `low` to `high` holds the middle 80% of `true_share`."""

    more: int
    questions: int
    true_share: float
    low: float
    high: float
    empty_rate: float


@dataclass(frozen=True)
class Plan:
    """`needed` more labels should make nine filters in ten keep something.

    It is None where no number that was tried does.
    """

    alpha: float
    questions: int
    estimates: list[Estimate]
    needed: int | None
    basis: str


@cache
def _catalogue() -> list[dict[str, float]]:
    with LEARNING_CURVE.open(encoding="utf-8") as file:
        return [{name: float(cell) for name, cell in row.items()} for row in csv.DictReader(file)]


def _usual(column: str, questions: int, alpha: float) -> float:
    """The catalogue's mean with this many labels, between the sizes and α that were measured."""
    alphas = sorted({row["alpha"] for row in _catalogue()})
    curves = [[(r["labels"], r[column]) for r in _catalogue() if r["alpha"] == a] for a in alphas]
    return float(np.interp(alpha, alphas, [np.interp(questions, *np.array(c).T) for c in curves]))


def _borrowed(now: int, more: int, spec: FitSpec) -> Estimate:
    """Estimate from the catalogue's learning curve alone."""
    total = now + more
    if total - training_size(total, Setup(spec)) < spec.guarantee.questions_needed(spec.alpha):
        return Estimate(more, total, true_share=0, low=0, high=0, empty_rate=1)
    columns = ("true_share", "low", "high", "empty_rate")
    return Estimate(more, total, *(_usual(column, total, spec.alpha) for column in columns))


def _resampled(analysis: Analysis, more: int) -> Estimate:
    """Estimate by calibrating on larger draws from the labelled answers."""
    spec = analysis.spec
    setup = Setup.of(usable(analysis.examples, spec), spec)
    now = setup.question_count
    total = now + more
    size = total - training_size(total, setup)
    rng = np.random.default_rng(0)
    alphas = np.array([spec.alpha])
    measures = []
    for held_out in map(analysis.held_out, range(_SPLITS)):
        weights = held_out.examples.weights(held_out.chosen)
        for _ in range(_DRAWS):
            drawn, training = rng.choice(len(weights), (2, size), p=weights / weights.sum())
            if spec.guarantee.whole_answers:
                risks = held_out.risks.of_answers[training]
                thresholds = thresholds_to_test(risks, held_out.examples.faulty[training], size)
                held_out = replace(held_out, thresholds=thresholds)
            levels = held_out.levels_if_new(drawn, spec.guarantee)
            measures.append(measure(held_out.examples, levels, held_out.chosen, alphas))
    curves = Curves.of(alphas, measures)
    shares = np.nan_to_num([curves.mean("true_share")[0], *curves.band("true_share")[:, 0]])
    if method_of(spec.method).learns(replace(setup, question_count=total)):
        # Below 50 labels the catalogue's gains are those of calibration, which is counted above.
        gain = _usual("true_share", max(total, 50), 0.1) / _usual("true_share", max(now, 50), 0.1)
        shares += max(gain - 1, 0) * shares * (1 - shares)
    share, low, high = shares.clip(0, 1).tolist()
    return Estimate(more, total, share, low, high, float(curves.mean("empty_rate")[0]))


def plan(
    answers: Sequence[Answer],
    spec: FitSpec,
    report: Report = silent,
    own: Own | None = None,
    choices: Mapping[str, ModelChoice] | None = None,
) -> Plan:
    """Estimate what more labels would buy. `answers` may have few labels, or none."""
    labelled = [answer for answer in answers if answer.is_labelled]
    now = len(set(question_numbers(labelled).tolist()))
    estimate: Callable[[int], Estimate]
    if now < _FEWEST_TO_RESAMPLE:
        basis = "the catalogue's datasets, as there are too few labels to judge these answers by"
        if spec.guarantee.whole_answers:
            # The catalogue's curve is of the other promise, so only the least number is known.
            needed = max(2 * spec.guarantee.questions_needed(spec.alpha) - now, 1)
            return Plan(spec.alpha, now, [], needed, basis)
        estimate = partial(_borrowed, now, spec=spec)
    else:
        basis = f"resampling the {now} labelled questions, and the catalogue's gain from training"
        examples = prepared(
            labelled, spec.choose, own, without=spec.without, choices=choices, report=report
        ).examples
        trials = run_trials(examples, spec, splits=_SPLITS, report=report)
        estimate = partial(_resampled, Analysis(examples, spec, trials))

    estimates = [estimate(more) for more in MORE_LABELS]
    tried = itertools.chain(estimates, map(estimate, _FURTHER))
    enough = next((each.more for each in tried if each.low > 0), None)
    return Plan(spec.alpha, now, estimates, enough, basis)


def plan_sentence(found: Plan) -> str:
    if found.needed is None:
        most = found.questions + _FURTHER[-1]
        return f"Even {most:,} labels are unlikely to prove this α. Raise it, or add a verifier."
    if not found.estimates:
        return f"This takes at least {found.needed:,} more labels, and usually several times that."
    if found.needed:
        return (
            f"With about {found.needed:,} more labels, nine filters in ten should keep something."
        )
    return "There are enough labels for a filter to keep something."
