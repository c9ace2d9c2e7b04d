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
from claimsieve.models.choice import ModelChoice
from claimsieve.models.judge import chances
from claimsieve.models.prompts import Attempt, step_prompts
from claimsieve.models.recent import Recent
from claimsieve.progress import Report, silent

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
    purpose = "Checks each step of a maths solution. Slow without a GPU."
    descriptions = _VERIFIER_DESCRIPTIONS
    weights = {"verifier_log_odds": Weight(-3, scale=4)}  # noqa: RUF012
    default_model = "Qwen/Qwen2.5-Math-PRM-7B"

    @cached_property
    def classifier(self) -> "RewardModel":
        from claimsieve.models.verifier import RewardModel

        return RewardModel(self.choice, self.status)

    @property
    def model(self) -> ModelId:
        return self.classifier.id

    def compute(self, batch: Sequence[Evidence]) -> Iterable[Iterable[Row]]:
        return map(_verifier_rows, self.classifier.log_odds([(e.question, e.texts) for e in batch]))


_MOST_UNREAD = 0.9
_LEAST_CHANCE = 1e-6


def judge_row(chance: float | None) -> Row:
    # A judge that could not read its sources, or gave no verdict, has vouched for nothing.
    trust = min(max(chance or 0, _LEAST_CHANCE), 1 - _LEAST_CHANCE)
    return {
        "judge_trust": round(trust, 6),
        "judge_log_odds": round(log(trust / (1 - trust)), 3),
        "judge_unread": float(chance is None),
    }


def _attempt(evidence: Evidence) -> Attempt:
    frames = [claim.frames for claim in evidence.framed]
    return Attempt(evidence.question, evidence.texts, evidence.context, evidence.history, frames)


class Judge(LanguageModelAnnotator):
    name = "judge"
    purpose = "Asks a chat model whether each claim is right, or supported by its context."
    version = 2
    streams = True
    reads_in_place = True
    takes_server = True
    descriptions = {  # noqa: RUF012
        "judge_trust": "The chance that it is right, by the judge.",
        "judge_log_odds": "The log-odds that it is right, by the judge.",
        "judge_unread": "The judge gave no readable verdict, so it has no trust.",
    }
    # A plain yes against a plain no outweighs what a claim's words say, as a rule.
    weights = {  # noqa: RUF012
        "judge_trust": Weight(-2, mean=0.7, scale=0.3),
        "judge_log_odds": Weight(-1, scale=4),
    }

    def __init__(self, choice: ModelChoice | None = None, status: Report = silent) -> None:
        super().__init__(choice, status)
        self._recent: Recent[str, float | None] = Recent()
        self._asked = self._unread = 0

    def compute(self, batch: Sequence[Evidence]) -> Iterable[Iterable[Row]]:
        # Not every server gives log-probabilities, as a local model does.
        asks_confidence = bool(self.choice.server)
        prompts = [p for each in batch for p in step_prompts(_attempt(each), asks_confidence)]
        rows = map(judge_row, self._recent.replies(prompts, self._ask))
        return [[next(rows) for _ in evidence.texts] for evidence in batch]

    def _ask(self, prompts: Sequence[str]) -> list[float | None]:
        found = chances(prompts, self.language_model)
        self._asked += len(found)
        self._unread += found.count(None)
        if None in found and self._unread >= _MOST_UNREAD * self._asked:
            raise ClaimSieveError(
                f"{self.model} gave no readable verdict on {self._unread} of {self._asked} claims. "
                "Choose a more capable chat model as the judge, or let it hold longer prompts."
            )
        if None in found:
            warn(f"{self.model} gave no readable verdict on some claims, which count as doubtful.")
        return found
