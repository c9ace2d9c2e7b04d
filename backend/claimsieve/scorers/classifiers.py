"""Scorers fitted to claim labels, and the logistic regression behind them."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol, Self, cast

import numpy as np

from claimsieve.arrays import Bools, Floats
from claimsieve.conformal.rule import Reach
from claimsieve.errors import ClaimSieveError
from claimsieve.features.table import ClaimTable
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.method import Method, Setup
from claimsieve.scorers.saved import BaseScorer, Forest, LearnedScorer, Scorer, order_of
from claimsieve.spec import FitSpec

_C = 0.05
_TREES = 48
_LEAVES = 96
_MOST_ROWS_A_TREE = 10_000
_FEWEST_ROWS = 400
_FEWEST_ERRORS = 20


def at_risk(examples: Examples, reach: Reach = "ancestors") -> Bools:
    """Claims with nothing bad before them. Only these can be an answer's first error."""
    bad = examples.bad.astype(float)
    return np.asarray(order_of(reach, examples.graphs).summed(bad) == bad)


def untrained(
    examples: Examples, reach: Reach = "ancestors", pooled: bool = False
) -> LearnedScorer:
    """A scorer that standardises these examples' features, and gives them no weight."""
    count = len(examples.table.names)
    scorer = LearnedScorer(
        summary="untrained",
        features=examples.table.names,
        reach=reach,
        pooled=pooled,
        means=[0.0] * count,
        scales=[1.0] * count,
        weights=[0.0] * count,
    )
    values = scorer.inputs(examples.table)
    spread = values.std(axis=0)
    scales = np.where(spread > 1e-12, spread, 1.0)
    return scorer.model_copy(
        update={"means": values.mean(axis=0).tolist(), "scales": scales.tolist()}
    )


def training_rows(examples: Examples, scorer: LearnedScorer) -> tuple[Floats, Bools]:
    """What a scorer of this shape learns from: standardised rows, and which of them are bad."""
    rows = scorer.standardise(examples.table)
    if scorer.pooled:
        return rows, examples.faulty
    taken = at_risk(examples, scorer.reach)
    return rows[taken], examples.bad[taken]


def _regressed(scorer: LearnedScorer, rows: Floats, bad: Bools, name: str) -> LearnedScorer:
    *weights, intercept = regress(rows, bad, np.full(rows.shape[1], 1 / _C))[0].tolist()
    return scorer.model_copy(
        update={"weights": weights, "intercept": intercept, "summary": f"{name} (C = {_C:g})"}
    )


def fit_logistic(examples: Examples) -> LearnedScorer:
    scorer = untrained(examples)
    labelled = examples.true | examples.false
    rows = scorer.standardise(examples.table)[labelled]
    return _regressed(scorer, rows, examples.bad[labelled], "logistic regression")


def fit_hazard(examples: Examples) -> LearnedScorer:
    scorer = untrained(examples)
    return _regressed(scorer, *training_rows(examples, scorer), "hazard model")


def _flatten(trees: list[Any]) -> Forest:
    nodes: dict[str, list[Any]] = {name: [] for name in Forest.model_fields}
    for tree in trees:
        start = len(nodes["feature"])
        is_leaf = tree.children_left < 0
        own = np.arange(tree.node_count)
        nodes["roots"].append(start)
        nodes["feature"] += np.where(is_leaf, 0, tree.feature).tolist()
        nodes["threshold"] += tree.threshold.round(4).tolist()
        nodes["left"] += (start + np.where(is_leaf, own, tree.children_left)).tolist()
        nodes["right"] += (start + np.where(is_leaf, own, tree.children_right)).tolist()
        nodes["error_rate"] += tree.value[:, 0, 1].round(4).tolist()
    return Forest(**nodes)


def fit_forest(examples: Examples, beside: LearnedScorer, seed: int) -> Forest:
    """Extra trees on the same rows and scale as a linear scorer."""
    from sklearn.ensemble import ExtraTreesClassifier  # Slow to load.

    rows, bad = training_rows(examples, beside)
    large = len(rows) > _MOST_ROWS_A_TREE
    model = ExtraTreesClassifier(
        _TREES,
        max_leaf_nodes=_LEAVES,
        min_samples_leaf=5,
        max_features=0.3,
        bootstrap=large,
        max_samples=_MOST_ROWS_A_TREE if large else None,
        random_state=seed % 2**32,
    ).fit(rows, bad)
    return _flatten([tree.tree_ for tree in model.estimators_])


def with_trees(scorer: LearnedScorer, examples: Examples, seed: int) -> LearnedScorer:
    """Unless there are so few rows, or so few errors, that trees would mostly fit noise."""
    _, bad = training_rows(examples, scorer)
    if len(bad) < _FEWEST_ROWS or not _FEWEST_ERRORS <= bad.sum() < len(bad):
        return scorer
    forest = fit_forest(examples, scorer, seed)
    return scorer.model_copy(update={"forest": forest, "summary": f"{scorer.summary}, with trees"})


def looking_ahead(scorer: LearnedScorer, examples: Examples, answer_reward: float) -> LearnedScorer:
    if scorer.pooled:
        return scorer
    # The objective's reward for a non-empty answer, counted in claims.
    bonus = answer_reward * float(examples.true.sum()) / len(examples)
    return scorer.model_copy(
        update={"lookahead": bonus, "summary": f"{scorer.summary}, looking ahead"}
    )


class Classifier(Protocol):
    """Any scikit-learn classifier or pipeline."""

    def fit(self, features: Any, labels: Any, /) -> Any: ...


@dataclass(frozen=True)
class ClassifierSpec(FitSpec):
    """The settings of `logistic`, with the user's classifier in place of the regression."""

    classifier: Any = None
    name: str = ""

    @classmethod
    def of(cls, classifier: Any, spec: FitSpec, taken: Collection[str]) -> Self:
        """Name the classifier after its class, with a number if that name is `taken`."""
        gives_scores = any(hasattr(classifier, m) for m in ("predict_proba", "decision_function"))
        if isinstance(classifier, type) or not gives_scores:
            raise ClaimSieveError(
                "A method is a name, or an instance of a scikit-learn classifier that has "
                f"`predict_proba` or `decision_function`, and not {classifier!r:.60}."
            )
        name = kind = type(classifier).__name__
        number = 1
        while name in taken:
            number += 1
            name = f"{kind} {number}"
        settings = asdict(replace(spec, method="logistic"))
        return cls(**settings, classifier=classifier, name=name)


class _ClassifierScorer(BaseScorer):
    """It holds code, so it can be evaluated but never saved in a filter."""

    fitted: Any

    def raw_risks(self, table: ClaimTable) -> Floats:
        rows = table.to_dataframe()[list(self.features)]
        if not hasattr(self.fitted, "predict_proba"):
            return np.asarray(self.fitted.decision_function(rows), float)
        # As log-odds, tiny chances lie further apart than the offsets that break ties.
        chances = np.asarray(self.fitted.predict_proba(rows), float).clip(min=1e-300)
        return np.asarray(np.log(chances[:, 1] / chances[:, 0]))


def _fit_own(examples: Examples, spec: ClassifierSpec) -> Scorer:
    from sklearn.base import clone  # Slow to load.

    labelled = examples.true | examples.false
    bad = examples.bad[labelled]
    if bad.all() or not bad.any():  # Most classifiers refuse a single class.
        return untrained(examples)
    model = clone(spec.classifier)
    parameters = model.get_params()
    unseeded = [n for n in parameters if n.endswith("random_state") and parameters[n] is None]
    model.set_params(**dict.fromkeys(unseeded, spec.seed % 2**32))
    model.fit(examples.table.to_dataframe()[labelled], bad.astype(int))
    scorer = _ClassifierScorer(summary=spec.name, features=examples.table.names, fitted=model)
    return cast(Scorer, scorer)


def _train(examples: Examples, setup: Setup) -> Scorer:
    if isinstance(setup.spec, ClassifierSpec):
        return _fit_own(examples, setup.spec)
    scorer = fit_hazard(examples) if setup.spec.method == "hazard" else fit_logistic(examples)
    reward = setup.answer_reward
    return looking_ahead(scorer, examples, reward) if reward else scorer


METHODS = (
    Method(
        "hazard",
        "First-error model",
        "Learns from your labels how likely each claim is to be the answer's first error.",
        "#cc79a7",
        _train,
    ),
    Method(
        "logistic",
        "Logistic regression",
        "Learns from your labels how likely each claim is to be false.",
        "#7b4fb3",
        _train,
    ),
)


_MOST_STEPS = 50
# The intercept is all but free. This keeps it finite when every label is the same.
_INTERCEPT_PRECISION = 0.01


def regress(
    rows: Floats,
    bad: Bools,
    precisions: Floats,
    offsets: Floats | float = 0.0,
    weights: Floats | float = 1.0,
    guess: Floats | None = None,
) -> tuple[Floats, Floats]:
    """The likeliest coefficients and their variances, by Newton's method. The intercept is last.

    `offsets` are added to the log-odds, and `weights` say how much each row counts.
    """
    from scipy.special import expit  # Slow to load.

    design = np.column_stack([rows, np.ones(len(rows))])
    precisions = np.append(precisions, _INTERCEPT_PRECISION)
    found = np.zeros(len(precisions)) if guess is None else guess

    def loss(at: Floats) -> float:
        odds = design @ at + offsets
        return float(
            (weights * (np.logaddexp(0, odds) - bad * odds)).sum() + precisions @ at**2 / 2
        )

    for _ in range(_MOST_STEPS):
        chances = expit(design @ found + offsets)
        scaled = design * np.sqrt(weights * chances * (1 - chances))[:, None]
        curvature = scaled.T @ scaled + np.diag(precisions)
        slope = design.T @ (weights * (chances - bad)) + precisions * found
        step = np.linalg.solve(curvature, slope)
        before = loss(found)
        while loss(found - step) > before + 1e-9:
            step /= 2
        found = found - step
        if step @ slope < 1e-4:
            break
    return found, np.diag(np.linalg.inv(curvature))
