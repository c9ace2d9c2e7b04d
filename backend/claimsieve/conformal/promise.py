"""Which guarantee is asked for, and the calibrations that give it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from claimsieve.arrays import Floats, Ints
from claimsieve.conformal.calibration import Calibration, calibrate, check_share

EVERYONE = ""


@dataclass(frozen=True)
class Promise:
    """By default coverage holds on average over calibrations, and over all groups together."""

    confidence: float | None = None
    per_group: bool = False

    def __post_init__(self) -> None:
        if self.confidence is not None:
            check_share("Confidence", self.confidence)

    def pools(self, groups: Sequence[str | None]) -> np.ndarray:
        """For each answer, the name of the calibration that applies to it."""
        if not self.per_group:
            return np.full(len(groups), EVERYONE)
        return np.array([group or EVERYONE for group in groups], dtype=str)

    def calibrate(
        self, scores: Floats, questions: Ints, pools: np.ndarray, draws: Floats
    ) -> dict[str, Calibration]:
        members = {str(pool): pools == pool for pool in np.unique(pools)}
        return {
            pool: calibrate(scores[inside], questions[inside], self.confidence, draws[inside])
            for pool, inside in members.items()
        }


def entry_levels(
    calibrations: Mapping[str, Calibration], closed: Floats, pools: np.ndarray
) -> Floats:
    """`pools` has one name for each risk. A pool that was never calibrated keeps nothing."""
    levels = np.ones(len(closed))
    for pool, calibration in calibrations.items():
        inside = pools == pool
        levels[inside] = calibration.entry_levels(closed[inside])
    return levels
