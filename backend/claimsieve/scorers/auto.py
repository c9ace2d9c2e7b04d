"""The default method: a scorer that needs no labels, adapted to the labels once they are many."""

from collections import Counter
from collections.abc import Mapping
from math import sqrt

import numpy as np

from claimsieve.arrays import Floats, Ints
from claimsieve.conformal.rule import Reach
from claimsieve.features.registry import BUILT_IN, SUPPLIED
from claimsieve.scorers.classifiers import (
    looking_ahead,
    regress,
    training_rows,
    untrained,
    with_trees,
)
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.general import (
    detector_signs,
    is_beside_context,
    is_supplied,
    prior,
    ready_scorer,
    seen_by_prior,
    should_stream,
    usual_reach,
)
from claimsieve.scorers.held_out import hold_out, retention
from claimsieve.scorers.method import ALPHA_BAND, Method, Setup
from claimsieve.scorers.saved import LearnedScorer, Scorer
from claimsieve.scorers.splits import count_questions, shuffled_ranks

# From this many labelled questions, half of them teach more than they would add to calibration.
MANY_QUESTIONS = 80
# Beside a context the ready scorer is harder to improve on.
MANY_QUESTIONS_BESIDE_CONTEXT = 200
# With fewer faulty training questions than this, cross-validation mostly measures noise.
_FEWEST_FAULTY = 20
_FOLDS = 3
# Beside a context, a claim that looks worse than this share of the true ones is never kept.
_CEILING_QUANTILE = 0.95
_REACHES: tuple[Reach, ...] = ("earlier", "ancestors")
# Choosing adds this column itself.
_IS_SAMPLE = "is_sample"

# The labels may scale the whole prior scorer. This is the prior precision of that factor.
_FACTOR_PRECISION = 20.0
# Prior variances of the changes to the weights: of one cheap feature, of all of a checker's
# features together (a checker has ready-made weights), and of all of the user's own together.
_CHEAP_VARIANCE = 1 / 120
_CHECKER_VARIANCE = 0.1
_BROUGHT_VARIANCE = 0.5
# Beside a context, what matters is whether it supports the claim, and not how that is worded.
_CHEAP_SHARE_BESIDE_CONTEXT = 0.2
# When the variances are estimated again, the prior ones count as this many observations.
_PRIOR_COUNT_A_WEIGHT = 0.3
_MOST_PRIOR_COUNT = 3.0
_ROUNDS = 3
# Where a detector's weight starts, for each standard deviation on the training answers.
_DETECTOR_WEIGHT = 1.5


def _on_scale_of(scorer: LearnedScorer, known: LearnedScorer | None) -> Floats:
    """Give the weights with which `scorer` would compute what `known` does."""
    if known is None:
        return np.zeros(len(scorer.features))
    slopes = dict(zip(known.features, np.divide(known.weights, known.scales), strict=True))
    return np.multiply([slopes.get(name, 0.0) for name in scorer.features], scorer.scales)


def _prior_variances(families: Mapping[str, str], setup: Setup) -> tuple[Ints, Floats]:
    """Give each feature's group, and the prior variance of each group's changes.

    A column that someone took the trouble to bring is likelier to matter than a cheap one. It may
    also matter where its neighbours do not, so it is a group of its own.
    """
    sizes = Counter(families.values())
    cheap_share = _CHEAP_SHARE_BESIDE_CONTEXT if is_beside_context(setup) else 1.0
    groups = []
    variances = {}
    for name, family in families.items():
        group = (family, name if is_supplied(family) else "")
        groups.append(group)
        if is_supplied(family):
            variances[group] = _BROUGHT_VARIANCE / sizes[family]
        elif BUILT_IN[family].weights:
            variances[group] = _CHECKER_VARIANCE / sizes[family]
        else:
            variances[group] = _CHEAP_VARIANCE * cheap_share
    numbers = [list(variances).index(group) for group in groups]
    return np.array(numbers), np.array(list(variances.values()))


def adapt(scorer: LearnedScorer, setup: Setup, examples: Examples) -> LearnedScorer:
    """Fit an untrained scorer's weights, starting from those of the prior scorer.

    How far each group of features may move is learned too, by MacKay's updates.
    """
    families = examples.table.families
    known = prior(setup)
    signs = detector_signs(setup)
    start = _on_scale_of(scorer, known)
    start += [_DETECTOR_WEIGHT * signs.get(name, 0) for name in scorer.features]
    rows, bad = training_rows(examples, scorer)
    prior_log_odds = rows @ start
    design = np.column_stack([rows, prior_log_odds])

    group, expected = _prior_variances(families, setup)
    prior_counts = np.minimum(_PRIOR_COUNT_A_WEIGHT * np.bincount(group), _MOST_PRIOR_COUNT)
    variances = expected
    found = np.zeros(design.shape[1] + 1)
    for _ in range(_ROUNDS):
        precisions = np.append(1 / variances[group], _FACTOR_PRECISION)
        found, uncertainties = regress(design, bad, precisions, prior_log_odds, guess=found)
        well_measured = np.bincount(group, 1 - uncertainties[:-2] * precisions[:-1])
        moved = np.bincount(group, found[:-2] ** 2)
        variances = (moved + prior_counts * expected) / (well_measured + prior_counts)
    *changes, growth, intercept = found.tolist()

    summary = "whole-answer model" if scorer.pooled else "hazard model"
    if known:
        summary += f" built on {known.summary}"
    if scorer.reach == "earlier":
        summary += ", in written order"
    weights = ((1 + growth) * start + changes).tolist()
    fitted = scorer.model_copy(
        update={"weights": weights, "intercept": intercept, "summary": summary}
    )
    if should_stream(setup):
        return fitted
    return looking_ahead(fitted, examples, setup.least_answer_reward)


def _has_unknown_columns(setup: Setup) -> bool:
    """Whether the user brought numbers whose direction only labels can show."""
    described = {each.name for each in setup.providers if each.higher or each.weights}
    known = {_IS_SAMPLE, *BUILT_IN[SUPPLIED].weights}
    return any(
        name not in known if family == SUPPLIED else family not in described
        for name, family in setup.families.items()
        if is_supplied(family)
    )


def _learns(setup: Setup) -> bool:
    many = MANY_QUESTIONS_BESIDE_CONTEXT if is_beside_context(setup) else MANY_QUESTIONS
    if setup.question_count >= many or _has_unknown_columns(setup):
        return True
    # A plan may be asked for before any feature is known.
    return bool(setup.families) and ready_scorer(setup) is None


def _best_reach(examples: Examples, setup: Setup) -> Reach:
    """Choose how far an error spreads, by cross-validation on the training answers."""
    usual = usual_reach(setup)
    has_few_errors = count_questions(examples.questions[examples.faulty]) < _FEWEST_FAULTY
    if has_few_errors or is_beside_context(setup):
        return usual
    fold = shuffled_ranks(examples.questions, [setup.spec.seed]) % _FOLDS
    # A few low α rest on a handful of answers, too few to choose by.
    alphas = sorted({*setup.alphas, *ALPHA_BAND})
    # Roughly the sampling error of a difference in retention. A smaller lead is not believed.
    margin = 0.4 / sqrt(count_questions(examples.questions))

    def merit(reach: Reach) -> float:
        def fit(part: Examples) -> Scorer:
            return adapt(untrained(part, reach), setup, part)

        closed = np.empty(len(examples.true))
        for each in range(_FOLDS):
            _, held_out = hold_out(examples, fold != each, fit)
            closed[examples.graphs.claims_of(held_out.answers)] = held_out.risks.closed
        kept = retention(closed, examples, alphas, setup.least_answer_reward)
        return kept + margin if reach == usual else kept

    return max(_REACHES, key=merit)


def _without_later_text(examples: Examples) -> Examples:
    """Leave out the features that wait for the whole answer, but for those the user asked for."""
    kept = []
    for provider in examples.table.providers:
        is_asked_for = is_supplied(provider.name) or BUILT_IN[provider.name].weights
        for name, own_name in zip(provider.features, provider.own_names, strict=True):
            if is_asked_for or BUILT_IN[provider.name].streams_feature(own_name):
                kept.append(name)
    return examples.select(kept)


def _train(examples: Examples, setup: Setup) -> Scorer:
    ceiling = _CEILING_QUANTILE if is_beside_context(setup) else None
    return _scorer(examples, setup).model_copy(update={"ceiling_quantile": ceiling})


def _scorer(examples: Examples, setup: Setup) -> Scorer:
    start = ready_scorer(setup)
    if start and not len(examples):
        return start
    if should_stream(setup):
        examples = _without_later_text(examples)

    def fitted(shape: LearnedScorer) -> LearnedScorer:
        return with_trees(adapt(shape, setup, examples), examples, setup.spec.seed)

    # Labels about final answers do not say which step went wrong.
    if setup.final_only:
        return fitted(untrained(examples, pooled=True))
    if setup.spec.guarantee.whole_answers:
        return fitted(untrained(examples, usual_reach(setup)))
    scorer = fitted(untrained(examples, _best_reach(examples, setup)))
    chooser = fitted(untrained(examples, pooled=True)) if setup.spec.choose else None
    return scorer.model_copy(update={"chooser": chooser})


METHODS = (
    Method(
        "auto",
        "Automatic",
        f"With fewer than {MANY_QUESTIONS} labelled questions ({MANY_QUESTIONS_BESIDE_CONTEXT} if "
        "the answers have sources), it uses a ready-made scorer. With more, it adapts that scorer "
        "to your labels.",
        "#0f7fc4",
        _train,
        _learns,
        seen_by_prior,
        is_slow=True,
    ),
)
