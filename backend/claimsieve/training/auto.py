"""Choosing a scorer by cross-validation within the training answers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from claimsieve.conformal.examples import Examples
from claimsieve.conformal.rule import closed_risks
from claimsieve.scorers import FeatureScorer, LearnedScorer, Scorer
from claimsieve.scorers.base import Reach
from claimsieve.scorers.forest import Forest
from claimsieve.training import baselines
from claimsieve.training.classifiers import (
    DEFAULT_C,
    fit_forest,
    fit_hazard,
    fit_logistic,
    looking_ahead,
)
from claimsieve.training.objective import retention
from claimsieve.training.recipe import ALPHA_BAND, Recipe

Fit = Callable[[Examples], Scorer]

_FOLDS = 3
# Even when claims are the goal, an answer that keeps something is worth a little.
_LEAST_ANSWER_REWARD = 0.15
# With fewer faulty answers than this, a learned scorer mostly fits noise.
_FEWEST_FAULTY = 20
_REACHES: tuple[Reach, ...] = ("earlier", "ancestors")


class _Contest:
    """Scores each candidate on training answers that it was not fitted to."""

    def __init__(
        self, examples: Examples, alphas: Sequence[float], reward: float, seed: int
    ) -> None:
        self.examples, self.alphas, self.reward = examples, alphas, reward
        _, questions = np.unique(examples.questions, return_inverse=True)
        fold = np.random.default_rng(seed).permutation(questions.max() + 1)[questions] % _FOLDS
        self.folds = [
            (
                examples.take(np.flatnonzero(fold != k)),
                examples.take(held),
                examples.graphs.claims_of(held),
            )
            for k in range(_FOLDS)
            if len(held := np.flatnonzero(fold == k))
        ]
        # Roughly the sampling error of a difference in merit. A smaller lead is not believed.
        self.margin = 0.4 / np.sqrt(questions.max() + 1)
        self.merit = cache(self._merit)

    def _merit(self, fit: Fit) -> float:
        closed = np.empty(len(self.examples.true))
        for training, held, claims in self.folds:
            scorer = fit(training)
            closed[claims] = closed_risks(scorer.risks(held.table), held.graphs, scorer.reach)
        return retention(closed, self.examples, self.alphas, self.reward)

    def winner(self, favourite: Fit, *rivals: Fit) -> Fit:
        best = max(rivals, key=self.merit)
        return best if self.merit(best) > self.merit(favourite) + self.margin else favourite


def _best_single_feature(
    examples: Examples, alphas: Sequence[float], reward: float
) -> FeatureScorer:
    """The best of many features is often lucky, so frequency stays unless it is far behind."""
    scorers = [baselines.signed(examples, name) for name in examples.table.names]
    best = max(scorers, key=lambda scorer: baselines.merit(scorer, examples, alphas, reward))
    if "frequency" not in examples.table.names:
        return best
    usual = baselines.with_best_mix(baselines.FREQUENCY, examples, alphas, reward)
    lead = baselines.merit(best, examples, alphas, reward) - baselines.merit(
        usual, examples, alphas, reward
    )
    return best if lead > 2 / np.sqrt(len(examples)) else usual


def fit_auto(examples: Examples, recipe: Recipe, alphas: Sequence[float]) -> Scorer:
    reward = max(recipe.answer_reward, _LEAST_ANSWER_REWARD)
    # A few low α rest on a handful of answers, too few to choose by.
    alphas = sorted({*alphas, *ALPHA_BAND})
    single = _best_single_feature(examples, alphas, recipe.answer_reward)
    faulty = np.unique(examples.questions[examples.graphs.owner[examples.bad]])
    if len(faulty) < _FEWEST_FAULTY:
        return single
    contest = _Contest(examples, alphas, reward, recipe.seed)
    hazard_of = cache(fit_hazard)

    @cache
    def forest_of(part: Examples, reach: Reach) -> Forest | None:
        return fit_forest(part, hazard_of(part, DEFAULT_C, reach), recipe.seed)

    def hazard(c: float, reach: Reach, trees: bool) -> Fit:
        def fit(part: Examples) -> LearnedScorer:
            scorer = hazard_of(part, c, reach)
            if trees:
                summary = f"{scorer.summary} with trees"
                scorer = scorer.model_copy(
                    update={"forest": forest_of(part, reach), "summary": summary}
                )
            return looking_ahead(scorer, part, reward)

        return fit

    def direct(part: Examples) -> LearnedScorer:
        from claimsieve.training.relaxed import fit_relaxed  # Loads torch.

        return fit_relaxed(part, replace(recipe, method="dcf-direct", steps=40), alphas)

    orders = {hazard(DEFAULT_C, reach, trees=False): reach for reach in _REACHES}
    reach = orders[contest.winner(*orders)]
    strengths = (DEFAULT_C, DEFAULT_C / 5, DEFAULT_C * 10)
    hazards = [hazard(c, reach, trees) for trees in (True, False) for c in strengths]
    return contest.winner(*hazards, fit_logistic, direct, lambda _: single)(examples)
