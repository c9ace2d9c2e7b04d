"""Scorers fitted to claim labels."""

from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from claimsieve.arrays import Bools
from claimsieve.conformal.examples import Examples
from claimsieve.scorers import LearnedScorer
from claimsieve.scorers.base import Reach, order_of
from claimsieve.scorers.forest import Forest

DEFAULT_C = 0.05
_TREES, _LEAVES, _MOST_ROWS_A_TREE = 48, 96, 10_000


def at_risk(examples: Examples, reach: Reach = "ancestors") -> Bools:
    """Claims with nothing bad before them. Only these can be an answer's first error."""
    bad = examples.bad.astype(float)
    return np.asarray(order_of(reach, examples.graphs).summed(bad) == bad)


def _regression(
    examples: Examples, rows: Bools, c: float, summary: str, reach: Reach
) -> LearnedScorer:
    values = examples.table.columns(examples.table.names)
    scales = values.std(axis=0)
    scorer = LearnedScorer(
        summary=summary,
        features=examples.table.names,
        reach=reach,
        means=values.mean(axis=0).tolist(),
        scales=np.where(scales > 1e-12, scales, 1.0).tolist(),
        weights=[0.0] * len(scales),
    )
    if len(np.unique(examples.bad[rows])) < 2:
        return scorer
    model = LogisticRegression(C=c, solver="newton-cholesky")
    model.fit(scorer.standardise(examples.table)[rows], examples.bad[rows])
    fitted = {"weights": model.coef_[0].tolist(), "intercept": float(model.intercept_[0])}
    return scorer.model_copy(update=fitted)


def fit_logistic(examples: Examples, c: float = DEFAULT_C) -> LearnedScorer:
    labelled = examples.true | examples.false
    return _regression(examples, labelled, c, f"logistic regression (C = {c:g})", "ancestors")


def fit_hazard(
    examples: Examples, c: float = DEFAULT_C, reach: Reach = "ancestors"
) -> LearnedScorer:
    order = ", in written order" if reach == "earlier" else ""
    return _regression(
        examples, at_risk(examples, reach), c, f"hazard model (C = {c:g}{order})", reach
    )


def _flatten(trees: list[Any]) -> Forest:
    nodes: dict[str, list[Any]] = {name: [] for name in Forest.model_fields}
    for tree in trees:
        start, is_leaf = len(nodes["feature"]), tree.children_left < 0
        own = np.arange(tree.node_count)
        nodes["roots"].append(start)
        nodes["feature"] += np.where(is_leaf, 0, tree.feature).tolist()
        nodes["threshold"] += tree.threshold.round(4).tolist()
        nodes["left"] += (start + np.where(is_leaf, own, tree.children_left)).tolist()
        nodes["right"] += (start + np.where(is_leaf, own, tree.children_right)).tolist()
        nodes["error_rate"] += tree.value[:, 0, 1].round(4).tolist()
    return Forest(**nodes)


def fit_forest(examples: Examples, beside: LearnedScorer, seed: int) -> Forest | None:
    """Extra trees on the same claims and scale as a hazard model."""
    rows = at_risk(examples, beside.reach)
    if len(np.unique(examples.bad[rows])) < 2:
        return None
    large = rows.sum() > _MOST_ROWS_A_TREE
    model = ExtraTreesClassifier(
        _TREES,
        max_leaf_nodes=_LEAVES,
        min_samples_leaf=5,
        max_features=0.3,
        bootstrap=bool(large),
        max_samples=_MOST_ROWS_A_TREE if large else None,
        random_state=seed % 2**32,
    ).fit(beside.standardise(examples.table)[rows], examples.bad[rows])
    return _flatten([tree.tree_ for tree in model.estimators_])


def looking_ahead(scorer: LearnedScorer, examples: Examples, answer_reward: float) -> LearnedScorer:
    # The objective's reward for a non-empty answer, counted in claims.
    bonus = answer_reward * float(examples.true.sum()) / len(examples)
    return scorer.model_copy(
        update={"lookahead": bonus, "summary": f"{scorer.summary}, looking ahead"}
    )
