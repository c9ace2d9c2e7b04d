"""The one held-out path: train on some questions, and score the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from claimsieve.arrays import Bools, Floats, Ints, Texts
from claimsieve.conformal.calibration import Calibration, calibrate
from claimsieve.conformal.guarantees import Guarantee, ScoredAnswers, entry_levels
from claimsieve.conformal.rule import Risks, answer_scores
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.saved import TIE_BREAK_SIZE, Scorer

Fit = Callable[[Examples], Scorer]

# A threshold moves with the calibration set, so retention is judged at these multiples of each α.
_AROUND_ALPHA = np.array([0.5, 0.75, 1.0, 1.25, 1.5])


def safest(risks: Risks, offered_for: Ints) -> Bools:
    """Mark, among the candidates for each answer, the first with the least risk.

    One that asserts nothing answers nothing, so it wins only where no other candidate is left.
    """
    asserts = risks.graphs.count(~risks.exempt) > 0
    order = np.lexsort((np.where(asserts, risks.of_answers, np.inf), offered_for))
    _, firsts = np.unique(offered_for[order], return_index=True)
    chosen = np.zeros(len(offered_for), bool)
    chosen[order[firsts]] = True
    return chosen


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Answers that a scorer never saw, ready to be calibrated and tested many times over.

    `answers` says which of the dataset's they are. Masks given to its methods cover these alone.
    `thresholds` are those to test, for a guarantee about whole answers.
    """

    answers: Ints
    examples: Examples
    risks: Risks
    thresholds: Floats = field(default_factory=lambda: np.empty(0))

    @cached_property
    def chosen(self) -> Bools:
        """All answers, unless some are candidates for the same answer."""
        return safest(self.risks, self.examples.offered_for)

    def groups(self, guarantee: Guarantee) -> Texts:
        return self._scored(guarantee).groups

    def calibrate(
        self, among: Bools, guarantee: Guarantee, seed: int = 0
    ) -> dict[str, Calibration]:
        calibrating = self._scored(guarantee).take(among & self.chosen)
        calibrations = guarantee.calibrate(calibrating, self.thresholds, seed)
        return self._with_ceiling(calibrations, among & self.chosen, guarantee)

    def levels(self, among: Bools, guarantee: Guarantee, seed: int = 0) -> Floats:
        """Return the entry level of every claim, once calibrated on some of the answers."""
        return self._levels(self.calibrate(among, guarantee, seed), guarantee)

    def levels_if_new(self, answers: Ints, guarantee: Guarantee) -> Floats:
        """Like `levels`, for estimates: each of these, repeats too, is a question of its own."""
        drawn = replace(self._scored(guarantee).take(answers), questions=np.arange(len(answers)))
        calibrations = guarantee.calibrate(drawn, self.thresholds)
        is_drawn = np.isin(np.arange(len(self.answers)), answers)
        return self._levels(self._with_ceiling(calibrations, is_drawn, guarantee), guarantee)

    def _with_ceiling(
        self, calibrations: dict[str, Calibration], among: Bools, guarantee: Guarantee
    ) -> dict[str, Calibration]:
        """Where fewer than α of the answers are wrong, the threshold alone would keep anything."""
        risks, examples = self.risks, self.examples
        if risks.ceiling_quantile is None or guarantee.whole_answers:
            return calibrations
        owner = examples.graphs.owner
        is_usual = among[owner] & examples.true & examples.substantive & ~risks.barred
        capped = dict(calibrations)
        for group, calibration in calibrations.items():
            usual = risks.scored[is_usual & (self.groups(guarantee) == group)[owner]]
            if len(usual):
                highest = np.quantile(usual, risks.ceiling_quantile, method="higher")
                # Claims that differ from that one only by their tie-break stay with it.
                capped[group] = replace(calibration, ceiling=float(highest) + TIE_BREAK_SIZE)
        return capped

    def _levels(self, calibrations: dict[str, Calibration], guarantee: Guarantee) -> Floats:
        groups = self.groups(guarantee)[self.examples.graphs.owner]
        return entry_levels(calibrations, guarantee.deciding(self.risks).closed, groups)

    @cached_property
    def _scored_so_far(self) -> dict[Guarantee, ScoredAnswers]:
        return {}

    def _scored(self, guarantee: Guarantee) -> ScoredAnswers:
        if guarantee not in self._scored_so_far:
            examples = self.examples
            closed = guarantee.deciding(self.risks).closed
            self._scored_so_far[guarantee] = ScoredAnswers(
                scores=answer_scores(closed, examples.bad, examples.graphs),
                risks=self.risks.of_answers,
                questions=examples.questions,
                groups=guarantee.groups_of(examples.groups, examples.writers),
            )
        return self._scored_so_far[guarantee]


def hold_out(
    examples: Examples,
    training: Bools,
    fit: Fit,
    is_held_out: Bools | None = None,
    *,
    compares_answers: bool = False,
) -> tuple[Scorer, HeldOut]:
    """Fit on the training answers, and score the `held` ones: by default, all the others."""
    answers = np.flatnonzero(~training if is_held_out is None else is_held_out)
    if np.isin(examples.questions[answers], examples.questions[training]).any():
        raise AssertionError("a question is both trained on and held out")
    # An answer that nobody could label, or that lacks its evidence, calibrates but teaches nothing.
    has_labels = examples.count(examples.true | examples.false) > 0
    teaches = training & has_labels & ~examples.table.lacks_evidence(examples.table.names)
    scorer = fit(examples.take(np.flatnonzero(teaches if teaches.any() else training)))
    rest = examples.take(answers)
    return scorer, HeldOut(answers, rest, scorer.assess(rest.table, compares_answers))


def retention(
    closed: Floats, examples: Examples, alphas: Sequence[float], answer_reward: float = 0.0
) -> float:
    """Return the share of true claims kept, plus a reward for each answer that keeps one.

    This is how methods compare scorers on training answers. It is a mean over the α.
    """
    scores = answer_scores(closed, examples.bad, examples.graphs)
    calibration = calibrate(scores, examples.questions)
    levels = np.clip(np.outer(alphas, _AROUND_ALPHA).ravel(), calibration.levels[0], 0.99)
    thresholds = calibration.thresholds(levels)

    def share_below(values: Floats) -> float:
        return float(np.searchsorted(np.sort(values), thresholds).mean()) / max(len(values), 1)

    first_true = answer_scores(closed, examples.true, examples.graphs)
    return share_below(closed[examples.true]) + answer_reward * share_below(first_true)
