"""How often the drift monitor alarms without drift, and how soon it does after a real change.

python -m benchmarks.drift [--streams N] [--splits N]
"""

import argparse
import random
import warnings
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

import claimsieve as cs
from claimsieve.arrays import Floats
from claimsieve.evaluation.drift import (
    FILE_LEVEL,
    WINDOW,
    Observation,
    Reference,
    Window,
    drift_p_value,
)
from claimsieve.filters.saved import SUMMARIES

LENGTH = 2_000
CALIBRATED_ON = (150, 50)
QUIET = (0, 200)
FILE_LENGTH = 200
SHIFTS = (0, 0.2, 0.3, 0.5)


class Runs(NamedTuple):
    """`likeness` is the correlation between the risks of two answers on one topic."""

    length: int
    likeness: float


ORDERS = (Runs(1, 0.0), Runs(10, 0.3), Runs(10, 0.7), Runs(10, 1.0), Runs(20, 0.3), Runs(50, 0.3))


def simulated_summaries(runs: Runs, length: int, seed: int) -> tuple[Floats, Floats]:
    """Give 200 calibration answers, each on its own topic, and a stream of like answers in runs.

    Odd seeds give many tied risks, as a scorer with few features does.
    """
    rng = np.random.default_rng(seed)
    topics = (np.arange(length) + rng.integers(runs.length)) // runs.length
    shared = rng.normal(size=(topics[-1] + 1, 3))[topics]
    own = rng.normal(size=(length, 3))
    stream = runs.likeness**0.5 * shared + (1 - runs.likeness) ** 0.5 * own
    risks = np.vstack([rng.normal(size=(200, 3)), stream])
    if seed % 2:
        risks = risks.round()
    summaries = np.stack([risks.mean(axis=1), risks.max(axis=1)], axis=1)
    return summaries[:200], summaries[200:]


def references(calibration: Floats) -> dict[str, Reference]:
    return {"text": dict(zip(SUMMARIES, calibration.T.tolist(), strict=True))}


def observations(summaries: Floats) -> list[Observation]:
    return [Observation("text", each) for each in summaries.tolist()]


def alarm_at(calibration: Floats, stream: Floats) -> int | None:
    return Window().after(references(calibration), observations(stream)).alarm_at


def is_found_by_check(calibration: Floats, new: Floats) -> bool:
    p_value = drift_p_value(references(calibration), observations(new))
    return p_value is not None and p_value < FILE_LEVEL


def false_alarms(runs: Runs, streams: int, length: int = LENGTH) -> int:
    return sum(bool(alarm_at(*simulated_summaries(runs, length, seed))) for seed in range(streams))


def print_false_alarms(streams: int) -> None:
    print(f"Simulated streams of {LENGTH:,} questions, with no drift.\n")
    print("| run length | correlation within a run | false alarms |\n|---|---|---|")
    for runs in ORDERS:
        found = false_alarms(runs, streams)
        print(f"| {runs.length} | {runs.likeness:g} | {found} of {streams} |", flush=True)


def print_power(files: int) -> None:
    """A shift of 0 gives the false alarms."""
    print(f"\nAlarms in {files:,} simulated files of {FILE_LENGTH} questions, in random order.\n")
    print("| shift of each risk, in standard deviations | `check` | the monitor |\n|---|---|---|")
    # Even seeds have no ties, which the slightest shift would give away.
    pairs = [simulated_summaries(Runs(1, 0.0), FILE_LENGTH, 2 * seed) for seed in range(files)]
    for shift in SHIFTS:
        checked = sum(is_found_by_check(old, new + shift) for old, new in pairs)
        monitored = sum(bool(alarm_at(old, new + shift)) for old, new in pairs)
        print(f"| {shift:g} | {checked} | {monitored} |", flush=True)


def first_answers(name: str, most: int) -> list[cs.Answer]:
    """One random answer for each of some random questions."""
    answers = [answer for answer in cs.load(name) if answer.claims]
    random.Random(0).shuffle(answers)
    return [*{answer.question_key: answer for answer in answers}.values()][:most]


def summarised(sieve: cs.ClaimFilter, answers: Sequence[cs.Answer]) -> Floats:
    """Send each answer as a server gets it: as raw text."""
    sent = [cs.Answer.from_text(each.question, each.layout()[0]) for each in answers]
    return np.array([Observation.of(sieve, each).summaries for each in sieve.assess(sent)])


def print_change(splits: int) -> None:
    """The scorer is trained once. Each split draws the calibration answers and the stream anew."""
    school = first_answers("gsm8k", 700)
    sieve = cs.fit(school[:200], 0.1, without=["consistency"])
    old = summarised(sieve, school[200:])
    new = summarised(sieve, first_answers("processbench-math", 400))
    print("\nFrom school maths (`gsm8k`) to competition problems (`processbench-math`).\n")
    print(
        "| calibration questions | questions before the change | alarms before it | "
        f"found within {WINDOW} | median delay |\n|---|---|---|---|---|"
    )
    for calibrating, quiet in product(CALIBRATED_ON, QUIET):
        delays = np.empty(splits)
        for seed in range(splits):
            rng = np.random.default_rng(seed)
            drawn = rng.permutation(old)[: calibrating + quiet]
            stream = np.vstack([drawn[calibrating:], rng.permutation(new)[:WINDOW]])
            delays[seed] = (alarm_at(drawn[:calibrating], stream) or np.inf) - quiet
        later = delays[delays > 0]
        print(
            f"| {calibrating} | {quiet} | {splits - len(later)} | "
            f"{np.isfinite(later).sum()} of {splits} | {np.median(later):.0f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--splits", type=int, default=100)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print_false_alarms(options.streams)
    print_power(options.streams)
    print_change(options.splits)


if __name__ == "__main__":
    main()
