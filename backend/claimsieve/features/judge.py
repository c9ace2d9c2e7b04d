"""A model's verdict on each step: a process reward model's, or a chat model's."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from math import log, tanh
from typing import TYPE_CHECKING

from claimsieve.data.origin import ModelId
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.features.interface import (
    Evidence,
    LanguageModelAnnotator,
    ModelAnnotator,
    Row,
    Weight,
)
from claimsieve.models.judge import step_chances
from claimsieve.models.prompts import Attempt

if TYPE_CHECKING:
    from claimsieve.models.verifier import RewardModel

_VERIFIER_DESCRIPTIONS = {
    "verifier_trust": "The chance that the step is right, by the verifier.",
    "verifier_log_odds": "The log-odds that the step is right, by the verifier.",
    "verifier_lowest": "The lowest of those log-odds up to this step.",
}


def _verifier_rows(log_odds: Sequence[float]) -> Iterable[Row]:
    for odds, lowest in zip(log_odds, accumulate(log_odds, min), strict=True):
        yield {
            "verifier_trust": round((1 + tanh(odds / 2)) / 2, 7),
            "verifier_log_odds": round(odds, 3),
            "verifier_lowest": round(lowest, 3),
        }


class Verifier(ModelAnnotator):
    name = "verifier"
    descriptions = _VERIFIER_DESCRIPTIONS
    weights = {"verifier_log_odds": Weight(-3, scale=4)}  # noqa: RUF012
    default_model = "Qwen/Qwen2.5-Math-PRM-7B"

    @cached_property
    def classifier(self) -> "RewardModel":
        from claimsieve.models.verifier import RewardModel

        return RewardModel(self.choice)

    @property
    def model(self) -> ModelId:
        return self.classifier.id

    def compute(self, batch: Sequence[Evidence]) -> Iterable[Iterable[Row]]:
        return map(_verifier_rows, self.classifier.log_odds([(e.question, e.texts) for e in batch]))


_MOST_UNREAD = 0.9
_LEAST_CHANCE = 1e-6


def _judge_row(chance: float | None) -> Row:
    trust = 0.5 if chance is None else min(max(chance, _LEAST_CHANCE), 1 - _LEAST_CHANCE)
    return {
        "judge_trust": round(trust, 6),
        "judge_log_odds": round(log(trust / (1 - trust)), 3),
        "judge_unread": float(chance is None),
    }


class Judge(LanguageModelAnnotator):
    name = "judge"
    descriptions = {  # noqa: RUF012
        "judge_trust": "The chance that it is right, by the judge.",
        "judge_log_odds": "The log-odds that it is right, by the judge.",
        "judge_unread": "The judge gave no readable verdict, so its trust is one half.",
    }
    weights = {  # noqa: RUF012
        "judge_trust": Weight(-0.5, mean=0.7, scale=0.3),
        "judge_log_odds": Weight(-1, scale=4),
    }
    takes_server = True
    _steps = _unread = 0

    def compute(self, batch: Sequence[Evidence]) -> Iterable[Iterable[Row]]:
        attempts = [
            Attempt(each.question, each.texts, each.context, each.history) for each in batch
        ]
        found = step_chances(attempts, self.language_model)
        unread = sum(some.count(None) for some in found)
        self._steps += sum(map(len, found))
        self._unread += unread
        if unread and self._unread >= _MOST_UNREAD * self._steps:
            raise ClaimSieveError(
                f"{self.model} gave no readable verdict on {self._unread} of {self._steps} steps. "
                "Choose a more capable chat model as the judge, or one that holds longer prompts."
            )
        if unread:
            warn(
                f"{self.model} gave no readable verdict on some steps. They have `judge_unread` 1 "
                "and `judge_trust` 0.5."
            )
        return [[_judge_row(chance) for chance in some] for some in found]
