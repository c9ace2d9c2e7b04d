"""The two promises: what each says, what it needs, and how it is calibrated."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from claimsieve.arrays import Bools, Floats, Ints, Texts
from claimsieve.conformal.calibration import (
    Calibration,
    beta_quantile,
    calibrate,
    one_per_question,
    questions_needed,
    threshold_rank,
)
from claimsieve.conformal.rule import Risks
from claimsieve.errors import Note, Remedy

Promise = Literal["claims", "shown"]
# The name of the one group, where groups and models are not calibrated alone.
EVERYONE = ""

_MOST_THRESHOLDS = 50
_ABOVE_ALL_RISKS = np.finfo(float).max


@dataclass(frozen=True, eq=False)
class ScoredAnswers:
    """Labelled answers that the scorer never saw. Each array has one entry an answer."""

    scores: Floats
    risks: Floats
    questions: Ints
    groups: Texts

    def take(self, answers: Ints | Bools) -> "ScoredAnswers":
        return ScoredAnswers(
            self.scores[answers], self.risks[answers], self.questions[answers], self.groups[answers]
        )


@dataclass(frozen=True)
class Guarantee(ABC):
    """A promise, the confidence with which it holds, and the groups that it is made to."""

    confidence: float | None = None
    per_group: bool = False
    per_model: bool = False

    # Answers are shown whole or not at all. Training answers then fix the thresholds to test.
    whole_answers: ClassVar[bool]

    @abstractmethod
    def deciding(self, risks: Risks) -> Risks:
        """Return the risks that decide what is kept."""

    @abstractmethod
    def _calibrate(self, answers: ScoredAnswers, thresholds: Floats, seed: int) -> Calibration: ...

    @abstractmethod
    def _statement(self, share: str, labels_about: Collection[str]) -> str: ...

    def calibrate(
        self, answers: ScoredAnswers, thresholds: Floats, seed: int = 0
    ) -> dict[str, Calibration]:
        """Calibrate each group on its own answers. `thresholds` are those to test, if any."""
        return {
            str(group): self._calibrate(answers.take(answers.groups == group), thresholds, seed)
            for group in np.unique(answers.groups)
        }

    @property
    def grouping(self) -> str:
        """What is calibrated alone, in a word or three. Empty if all answers are together."""
        kinds = {"group": self.per_group, "model": self.per_model}
        return " and ".join(kind for kind, is_alone in kinds.items() if is_alone)

    def groups_of(self, groups: Sequence[str] | Texts, models: Sequence[str] | Texts) -> Texts:
        """Name, for each answer, the calibration that applies to it."""
        if self.per_group and self.per_model:
            return np.array([f"{g} · {m}" for g, m in zip(groups, models, strict=True)], str)
        if self.per_group or self.per_model:
            return np.array(groups if self.per_group else models, str)
        return np.full(len(groups), EVERYONE)

    def questions_needed(self, alpha: float) -> int:
        return questions_needed(alpha, self.confidence)

    def sentence(
        self, alpha: float, labels_about: Collection[str] = ("steps",), judges: Sequence[str] = ()
    ) -> str:
        """State the promise. It says only what every one of the labels supports.

        `judges` are the models that made some of the labels.
        """
        how = f"With {self.confidence * 100:g}% confidence" if self.confidence else "On average"
        statement = self._statement(f"at least {100 * (1 - alpha):g} of 100", labels_about)
        if judges:
            statement += f", as judged by {' and '.join(judges)}, which may itself be wrong"
        if not self.grouping:
            return f"{how}, {statement}."
        caveat = ", and not for all of them at once" if self.confidence else ""
        return f"{how}, {statement}. That holds for each {self.grouping} taken alone{caveat}."

    def range_sentence(
        self, alpha: float, questions: int, unfiltered: float = 0.0, has_ceiling: bool = False
    ) -> str:
        """Say how far one filter can lie from the average. Empty where that does not apply.

        No filter does worse than the share of answers that are right `unfiltered`, and one whose
        threshold has a ceiling may do better than its rank says.
        """
        return ""

    def too_few(self, alpha: float, group: str = EVERYONE) -> str:
        sure = f" with {self.confidence * 100:g}% confidence" if self.confidence else ""
        return (
            f"α = {alpha:g}{sure} needs calibration answers to at least "
            f"{self.questions_needed(alpha)} questions{self._within(group)}. "
            "With fewer, nothing is kept."
        )

    def obstacle(self, calibration: Calibration | None, alpha: float, group: str) -> Note | None:
        """Say why nothing at all can be kept in this group, if that is so."""
        if calibration is None and not group.strip(" ·"):
            return Note(f"Each {self.grouping} was calibrated alone, and this answer names none.")
        if calibration is None:
            return Note(
                f"The {self.grouping} {group!r} had no calibration answers, so nothing is "
                "promised for it."
            )
        least_alpha = float(calibration.levels[0])
        return self._unproved(alpha, least_alpha, group) if least_alpha > alpha else None

    def _unproved(self, alpha: float, least_alpha: float, group: str) -> Note:
        return Note(self.too_few(alpha, group))

    def _within(self, group: str) -> str:
        return f" in the {self.grouping} {group!r}" if group else ""


@dataclass(frozen=True)
class ClaimsGuarantee(Guarantee):
    """With probability 1 − α, an answer keeps no bad claim. An empty answer is a success."""

    whole_answers = False

    def deciding(self, risks: Risks) -> Risks:
        return risks

    def _calibrate(self, answers: ScoredAnswers, thresholds: Floats, seed: int) -> Calibration:
        return calibrate(answers.scores, answers.questions, self.confidence, seed)

    def _statement(self, share: str, labels_about: Collection[str]) -> str:
        if "final answer" not in labels_about:
            return f"for {share} new questions, every claim that is kept is true"
        if "steps" not in labels_about:
            return f"for {share} new questions, nothing is kept of an answer that ends wrong"
        return f"for {share} new questions, no wrong final answer is shown"

    def range_sentence(
        self, alpha: float, questions: int, unfiltered: float = 0.0, has_ceiling: bool = False
    ) -> str:
        rank = threshold_rank(questions, alpha, self.confidence)
        if rank == 0:
            return ""
        low = float(beta_quantile(questions + 1 - rank, rank, 0.05))
        high = float(beta_quantile(questions + 1 - rank, rank, 0.95))
        if unfiltered >= high:
            return f"No filter does worse than the unfiltered answers: {unfiltered:.0%} are right."
        low = max(low, unfiltered)
        spread = f"nine filters in ten lie between {low:.0%} and {high:.0%}"
        if has_ceiling:
            spread = f"19 filters in 20 reach {low:.0%} or more"
        return (
            f"One filter's own rate depends on which answers were labelled: from {questions:,} "
            f"questions, {spread}."
        )


@dataclass(frozen=True)
class ShownGuarantee(Guarantee):
    """With the given confidence, at most α of the answers that are shown hold a bad claim.

    This is Learn then Test (Angelopoulos et al., arXiv 2110.01052). Thresholds are tested in an
    order that was fixed on training answers, until one fails. So all that pass hold together.
    """

    confidence: float = 0.9

    whole_answers = True

    def deciding(self, risks: Risks) -> Risks:
        return risks.as_whole_answers

    def _calibrate(self, answers: ScoredAnswers, thresholds: Floats, seed: int) -> Calibration:
        drawn = answers.take(one_per_question(answers.questions, seed))
        shown = np.searchsorted(np.sort(drawn.risks), thresholds)
        wrong = np.searchsorted(np.sort(drawn.scores), thresholds)
        # For each threshold, the least α at which it and all before it pass.
        levels = np.maximum.accumulate(error_bound(wrong, shown, self.confidence))
        return Calibration(thresholds, np.append(levels, 1.0))

    def _statement(self, share: str, labels_about: Collection[str]) -> str:
        if "final answer" in labels_about:
            return f"{share} answers that are shown end in the right final answer"
        return f"{share} answers that are shown hold no false claim"

    def _unproved(self, alpha: float, least_alpha: float, group: str) -> Note:
        return Note(
            f"The labels{self._within(group)} cannot prove α = {alpha:g} with "
            f"{self.confidence:.0%} confidence, only α = {math.ceil(100 * least_alpha) / 100:g}, "
            f"so nothing is shown. It needs calibration answers to at least "
            f"{self.questions_needed(alpha)} questions that score well and are all right, and "
            "more for each that is wrong.",
            Remedy("plan labels"),
        )


GUARANTEES: Mapping[Promise, type[Guarantee]] = {"claims": ClaimsGuarantee, "shown": ShownGuarantee}


def entry_levels(calibrations: Mapping[str, Calibration], closed: Floats, groups: Texts) -> Floats:
    """Return the least α that keeps each risk. A group that was never calibrated keeps nothing."""
    levels = np.ones(len(closed))
    for group, calibration in calibrations.items():
        inside = groups == group
        levels[inside] = calibration.entry_levels(closed[inside])
    return levels


def error_bound(wrong: Floats | Ints, shown: Floats | Ints, confidence: float) -> Floats:
    """Return the least α with BinomCDF(wrong; shown, α) ≤ 1 − confidence."""
    right = np.maximum(shown - wrong, 1e-9)
    return np.where(shown > wrong, beta_quantile(wrong + 1, right, confidence), 1.0)


def thresholds_to_test(risks: Floats, faulty: Bools, calibrating: int) -> Floats:
    """Choose rising thresholds from training answers, starting where a test is likeliest to pass.

    Below that, too few answers are shown to prove anything. The start depends neither on α nor on
    the confidence, so the same thresholds serve the whole slider.
    """
    finite = np.isfinite(risks).sum()
    if not finite:
        return np.array([_ABOVE_ALL_RISKS])
    order = np.argsort(risks)
    places = np.unique(np.linspace(0, finite - 1, _MOST_THRESHOLDS).astype(int))
    shown = (places + 1) / len(risks)
    # A run of right answers is partly luck, so errors are also taken to rise smoothly.
    seen = np.cumsum(faulty[order])[places] / len(risks)
    wrong = 0.5 * seen + 0.5 * faulty.mean() * shown**4
    start = np.argmin(error_bound(wrong * calibrating, shown * calibrating, 0.9))
    return np.append(np.unique(risks[order][places[start:-1]]), _ABOVE_ALL_RISKS)
