"""How good a set of risks is, judged by the hard rule on training answers."""

from collections.abc import Sequence

import numpy as np

from claimsieve.arrays import Floats
from claimsieve.conformal.calibration import calibrate
from claimsieve.conformal.examples import Examples
from claimsieve.conformal.rule import answer_scores

# A threshold moves with the calibration set, so judge a spread of levels around each α.
_WOBBLE = np.array([0.5, 0.75, 1.0, 1.25, 1.5])


def retention(
    closed: Floats, examples: Examples, alphas: Sequence[float], answer_reward: float = 0.0
) -> float:
    """Share of true claims kept, plus a reward for each answer that keeps one, over the α."""
    calibration = calibrate(
        answer_scores(closed, examples.bad, examples.graphs), examples.questions
    )
    levels = np.clip(np.outer(alphas, _WOBBLE).ravel(), calibration.levels[0], 0.99)
    thresholds = calibration.thresholds(levels)

    def share_below(values: Floats) -> float:
        return float(np.searchsorted(np.sort(values), thresholds).mean()) / max(len(values), 1)

    first_true = answer_scores(closed, examples.true, examples.graphs)
    return share_below(closed[examples.true]) + answer_reward * share_below(first_true)
