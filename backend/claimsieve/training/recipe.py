"""Everything that decides how a scorer is trained, apart from the data and α."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from claimsieve.errors import ClaimSieveError

METHODS = ("auto", "dcf", "dcf-direct", "hazard", "logistic", "cf", "independent")
RELAXED = ("dcf", "dcf-direct")
# How much an answer that is not left empty counts, against the share of true claims kept.
GOALS = {"claims": 0.0, "answers": 1.0}
ANCESTOR_WEIGHTS = ("product", "mean")
# One scorer trained over this band serves the whole slider, so kept sets only grow with α.
ALPHA_BAND = (0.03, 0.05, 0.1, 0.15, 0.2)


@dataclass(frozen=True)
class Recipe:
    method: str = "auto"
    goal: str = "claims"
    without: tuple[str, ...] = ()
    temperature: float = 0.2
    rank_window: float = 2.0
    steps: int = 100
    ancestor_weights: str = "product"
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.method.startswith("cf:"):
            _check_choice("method", self.method, [*METHODS, "cf:FEATURE"])
        _check_choice("goal", self.goal, list(GOALS))
        _check_choice("ancestor weighting", self.ancestor_weights, ANCESTOR_WEIGHTS)
        sizes = (self.temperature, self.rank_window, self.steps)
        if not all(0 < size < math.inf for size in sizes) or self.seed < 0:
            raise ClaimSieveError(
                "Temperatures and steps must be positive, and the seed 0 or more."
            )

    @property
    def answer_reward(self) -> float:
        return GOALS[self.goal]

    @property
    def useful_jobs(self) -> int:
        """For joblib. Quick methods are done before other processes would have started."""
        return -1 if self.method in ("auto", *RELAXED) else 1

    @property
    def depends_on_alpha(self) -> bool:
        return self.method.partition(":")[0] in ("cf", *RELAXED)


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ClaimSieveError(f"{value!r} is not a {name}. Choose from {', '.join(choices)}.")


def why_unavailable(method: str, features: Sequence[str]) -> str | None:
    if method in ("cf", "independent") and "frequency" not in features:
        return (
            f"{method} needs a frequency for each claim, and these answers have neither samples "
            "nor a `frequency` feature. cf:FEATURE works with any other feature."
        )
    if method.startswith("cf:") and method[3:] not in features:
        return f"These answers have no feature {method[3:]!r}. They have: {', '.join(features)}."
    return None
