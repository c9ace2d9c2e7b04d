"""Seeded splits by question, so that answers to one question always stay together."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from claimsieve.arrays import Bools, Ints
from claimsieve.errors import ClaimSieveError

FEWEST_QUESTIONS = 4


def count_questions(questions: Ints) -> int:
    return len(np.unique(questions))


def check_enough(questions: Ints) -> None:
    if (count := count_questions(questions)) < FEWEST_QUESTIONS:
        raise ClaimSieveError(
            f"This needs labelled answers to at least {FEWEST_QUESTIONS} different questions, "
            f"but there are {count}."
        )


def shuffled_ranks(questions: Ints, seed: Sequence[int]) -> Ints:
    """For each answer, its question's place in a random order of the questions."""
    distinct, inverse = np.unique(questions, return_inverse=True)
    return np.random.default_rng(list(seed)).permutation(len(distinct))[inverse]


@dataclass(frozen=True, eq=False)
class Split:
    """Questions stand in a row by `places`. The first `tested` test and the last `trained` train.

    What lies between calibrates, and so does the training part for a scorer that learns nothing.
    """

    seed: int
    number: int
    places: Ints
    tested: int
    trained: int

    @property
    def training(self) -> Bools:
        return np.asarray(self.places > self.places.max() - self.trained)

    @property
    def test(self) -> Bools:
        return self.places < self.tested

    def tests(self, draws: int) -> Iterator[Bools]:
        """Its own test part, then others of that size from outside the training part."""
        yield self.test
        is_held_out = ~self.training
        for draw in range(1, draws):
            test = np.zeros_like(is_held_out)
            test[is_held_out] = (
                shuffled_ranks(self.places[is_held_out], [self.seed, self.number, draw])
                < self.tested
            )
            yield test


@dataclass(frozen=True)
class Design:
    """Shares of the questions. `test` is None where one question is left out at a time.

    A design that `rotates` tests every question once in each round of splits.
    """

    training: float
    test: float | None
    draws: int = 1
    rotates: bool = True
    trains_each_alpha: bool = False

    def turns(self, count: int) -> int:
        return 1 if not self.rotates else round(1 / self.test) if self.test else count

    def trained(self, count: int) -> int:
        """Return how many of `count` questions train, for a method that learns."""
        return int(count * self.training + 1e-9)

    def most_tested(self, count: int) -> int:
        """Return the size of the largest test part."""
        if self.rotates:
            return math.ceil(count / self.turns(count))
        return max(round(count * (self.test or 0)), 1)

    def usual_splits(self, questions: Ints) -> int:
        """Large datasets vary little between splits, so one round of four serves them."""
        if self.test is None:
            return count_questions(questions)
        return 4 if self.rotates and len(questions) > 2000 else 20

    def split(self, questions: Ints, seed: int = 0, number: int = 0) -> Split:
        count = count_questions(questions)
        turns = self.turns(count)
        rounds, turn = divmod(number, turns)
        start, end = count * turn // turns, count * (turn + 1) // turns
        tested = end - start if self.rotates else self.most_tested(count)
        places = (shuffled_ranks(questions, [seed, rounds]) - start) % count
        trained = min(self.trained(count), count - tested - 1)
        return Split(seed, number, places, tested, trained)


STANDARD = Design(0.5, 0.25, draws=20)
Preset = Literal["standard", "paper", "leave-one-out"]
PRESETS: dict[Preset, Design] = {
    "standard": STANDARD,
    "paper": Design(0.7, 0.15, rotates=False, trains_each_alpha=True),
    "leave-one-out": Design(0.5, None, trains_each_alpha=True),
}
