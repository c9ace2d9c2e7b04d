import itertools

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.special import expit, logit
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from claimsieve.data.answers import Answer, Claim
from claimsieve.evaluation.explanations import shap_values
from claimsieve.features.table import graphs_of
from claimsieve.scorers import classifiers
from claimsieve.scorers.baselines import signed
from claimsieve.scorers.saved import Forest, LearnedScorer, Unit, children_median, lookahead_risks
from tests.synthetic import examples_with


def chains(*sizes):
    return graphs_of([Answer("q", [Claim("c")] * size) for size in sizes]).as_chains


def test_a_forest_predicts_what_scikit_learn_does(examples, monkeypatch):
    fitted = []

    def recording(*arguments, **settings):
        fitted.append(ExtraTreesClassifier(*arguments, **settings))
        return fitted[0]

    monkeypatch.setattr("sklearn.ensemble.ExtraTreesClassifier", recording)
    forest = classifiers.fit_forest(examples, classifiers.fit_hazard(examples), seed=0)
    # Saved thresholds have four decimals, so these rows stay clear of that rounding.
    rows = np.random.default_rng(0).normal(size=(5000, 4)).round(1) + 0.01234
    rates = expit(forest.log_odds(rows)) * 1.02 - 0.01
    gaps = np.abs(rates - fitted[0].predict_proba(rows)[:, 1])
    assert gaps.max() < 1e-4


def test_a_tree_that_leads_backwards_is_refused():
    nodes = {"feature": [0, 0], "threshold": [0, 0], "error_rate": [0, 0]}
    with pytest.raises(ValidationError, match="damaged"):
        Forest(roots=[0], left=[1, 0], right=[1, 1], **nodes)


def test_a_learned_scorer_survives_json(examples):
    hazard = classifiers.fit_hazard(examples)
    forest = classifiers.fit_forest(examples, hazard, seed=0)
    scorer = hazard.model_copy(update={"forest": forest, "lookahead": 1.0})
    restored = LearnedScorer.model_validate_json(scorer.model_dump_json())
    alone = restored.risks(examples.take(np.array([0])).table)
    assert np.array_equal(alone, scorer.risks(examples.table)[: len(alone)])


@pytest.mark.parametrize("bonus", [0.0, 3.0])
def test_lookahead_keeps_the_best_prefix_of_a_chain_at_any_price(bonus):
    graphs = chains(*range(1, 9), *range(1, 9))
    hazards = np.random.default_rng(0).uniform(0.01, 0.6, len(graphs.owner))
    closed = graphs.closed(lookahead_risks(logit(hazards), graphs, bonus))
    for answer, price in itertools.product(range(16), np.geomspace(0.005, 2, 40)):
        own = graphs.owner == answer
        survival = np.cumprod(1 - hazards[own])
        true_claims = np.cumsum(survival) + bonus * survival[0]
        worth = [0, *(price * true_claims - (1 - survival))]
        assert np.sum(closed[own] < np.log(price)) == np.argmax(worth)


def test_the_median_over_children_is_the_upper_one():
    graphs = graphs_of([Answer("q", [Claim("a"), Claim("b", (0,)), Claim("c", (0, 1))])])
    assert children_median(np.array([1.0, 9.0, 4.0]), graphs).tolist() == [9, 4, 4]


def test_a_single_features_sign_is_learned(examples):
    assert signed(examples, "frequency").slope < 0 < signed(examples, "signal").slope


def test_only_claims_with_nothing_bad_before_them_are_at_risk():
    claims = [Claim("a", (), False), Claim("b", (0,), True), Claim("c", (), True)]
    answers = [Answer("q", claims)]
    made = examples_with(answers, "depth")
    assert classifiers.at_risk(made).tolist() == [True, False, True]
    assert classifiers.at_risk(made, "earlier").tolist() == [True, False, False]


def test_the_hazard_model_is_scikit_learns_logistic_regression(examples):
    scorer = classifiers.fit_hazard(examples)
    theirs = LogisticRegression(C=0.05, tol=1e-8).fit(*classifiers.training_rows(examples, scorer))
    assert scorer.weights == pytest.approx(theirs.coef_[0], abs=1e-3)
    assert scorer.intercept == pytest.approx(theirs.intercept_[0], abs=2e-3)


@pytest.mark.parametrize("pooled", [False, True])
def test_shap_values_add_up_to_the_log_odds_of_a_scorer_with_hidden_units(examples, pooled):
    unit = Unit(weights=[1, -1, 0.5, 2], bias=0.3, output=1.5)
    scorer = classifiers.fit_hazard(examples).model_copy(update={"units": [unit], "pooled": pooled})
    risks, claims = scorer.raw_risks(examples.table), np.arange(0, 60, 7)
    usual = scorer.log_odds(scorer.standardise(examples.table)).mean()
    values = shap_values(scorer, examples.table, claims, examples.table, orders=400)
    assert values.sum(axis=1) == pytest.approx(risks[claims] - usual, abs=0.2)
