from dataclasses import replace

import numpy as np
import pytest

import claimsieve
from benchmarks import label_curve
from claimsieve import Answer, Claim
from claimsieve.conformal.guarantees import ClaimsGuarantee
from claimsieve.conformal.rule import answer_scores
from claimsieve.data.labels import Labelling, whole_answer_labels
from claimsieve.features.registry import DESCRIPTIONS
from claimsieve.filters.labelled import prepared
from claimsieve.filters.trials import run_trial
from claimsieve.scorers.general import prior
from claimsieve.scorers.held_out import HeldOut
from claimsieve.scorers.method import Setup
from claimsieve.scorers.registry import METHODS, train, usable
from claimsieve.scorers.splits import STANDARD
from claimsieve.spec import FitSpec
from tests.scorers.measuring import kept, trained
from tests.synthetic import examples_with, synthetic_answers

CHEAP = {"claim_index": "graph", "argues": "roles"}


@pytest.fixture(scope="module")
def population():
    return prepared(synthetic_answers(1500, seed=3)).examples


def setup_with(families, questions=50):
    return Setup(FitSpec(), question_count=questions, families=families)


@pytest.mark.parametrize(
    ("families", "questions", "learns"),
    [
        (CHEAP, 79, False),
        (CHEAP, 80, True),
        (CHEAP | {"context_new_words": "context"}, 199, False),
        (CHEAP | {"context_new_words": "context"}, 200, True),
        (CHEAP | {"frequency": "supplied", "judge_trust": "judge"}, 50, False),
        (CHEAP | {"is_sample": "supplied"}, 50, False),
        (CHEAP | {"my_score": "supplied"}, 50, True),
        (CHEAP | {"judge_trust": "supplied"}, 50, True),
        (CHEAP | {"exclaims": "exclaims"}, 50, True),
        ({"model=a": "source"}, 50, True),
    ],
)
def test_a_training_part_is_taken_for_many_labels_or_unknown_columns(families, questions, learns):
    assert METHODS["auto"].learns(setup_with(families, questions)) == learns


@pytest.mark.parametrize(
    ("family", "feature", "sign"),
    [
        ("supplied", "frequency", -1),
        ("judge", "judge_trust", -1),
        ("judge", "judge_log_odds", -1),
        ("verifier", "verifier_log_odds", -1),
        ("entailment", "entailment_few", -1),
        ("entailment", "entailment_contradiction", 1),
        ("context", "context_passage_pairs", -1),
        ("context", "context_new_words", 1),
        ("context", "context_field_conflict", 1),
    ],
)
def test_few_labels_still_use_the_columns_whose_direction_is_known(family, feature, sign):
    assert family == "supplied" or feature in DESCRIPTIONS
    scorer = prior(setup_with(CHEAP | {feature: family}))
    assert sign * scorer.weights[scorer.features.index(feature)] > 0


@pytest.mark.parametrize("count", [25, 200])
def test_the_default_fit_beside_a_context_streams_and_drops_an_unsupported_sentence(count):
    example = claimsieve.load("rag-example")
    copies = enumerate(([*example] * 4)[:count])
    answers = [
        replace(each, question=f"{n}?", context=(*each.context, f"Page {n}."), id=str(n))
        for n, each in copies
    ]
    sieve = claimsieve.fit(answers, without=["entailment"])
    assert bool(sieve.provenance.training_answers) == (count == 200)
    assert sieve.can_stream
    source = "The museum is open on Mondays in the summer months."
    assert sieve.filter("When?", source, context=source).complete
    assert not sieve.filter("When?", "Tickets cost 12 euros in Rome.", context=source).complete


def test_more_labels_keep_no_less_beside_a_context(mirror):
    examples = prepared(claimsieve.load("qags-cnndm")).examples
    curve = label_curve.measured(examples, FitSpec(), [25, 50, 100, 200]).query("alpha == 0.1")
    assert curve["true_share"].is_monotonic_increasing
    assert curve["true_share"].iloc[1] > 0.6
    assert curve["ecr"].min() > 0.89


def test_beside_a_context_one_false_sentence_does_not_block_the_next():
    assert prior(setup_with(CHEAP)).reach == "earlier"
    assert prior(setup_with(CHEAP | {"context_new_words": "context"})).reach == "ancestors"


@pytest.mark.parametrize("labels", [20, 200])
@pytest.mark.parametrize(
    "spec",
    [
        FitSpec(method="general"),
        FitSpec(method="auto"),
        FitSpec(method="auto", without=("signal",)),
    ],
    ids=["general", "auto with an unknown column", "auto"],
)
def test_coverage_lies_between_both_bounds(population, spec, labels):
    """Each trained scorer is calibrated many times over, on as many answers as `fit` leaves it."""
    everyone, rng, covered = usable(population, spec), np.random.default_rng(labels), []
    for number in range(3):
        order = rng.permutation(len(everyone))
        mine, new = everyone.take(order[:labels]), everyone.take(order[labels:])
        split = STANDARD.split(mine.questions, number)
        trial = run_trial(mine, Setup.of(mine, spec), split, labels)
        size = len(trial.answers)
        held = HeldOut(order[labels:], new, trial.scorer.assess(new.table))
        scores = answer_scores(held.risks.closed, new.bad, new.graphs)
        for _ in range(300):
            calibrates = rng.permutation(len(new)) < size
            (calibration,) = held.calibrate(calibrates, ClaimsGuarantee()).values()
            covered.append(np.mean(scores[~calibrates] >= calibration.thresholds([0.1])[0]))
    error = 4 * np.std(covered) / len(covered) ** 0.5
    assert 0.9 - error <= np.mean(covered) <= 0.9 + 1 / (size + 1) + error
    assert np.mean(covered) == pytest.approx(1 - (size + 1) // 10 / (size + 1), abs=error)


@pytest.mark.parametrize("count", [50, 120])
def test_calibration_labels_never_change_the_scorer(count):
    answers, spec = synthetic_answers(count, seed=4), FitSpec(without=("signal",))
    examples = usable(prepared(answers).examples, spec)
    split = STANDARD.split(examples.questions)
    trial = run_trial(examples, Setup.of(examples, spec), split, count)
    flips = np.isin(examples.graphs.owner, trial.answers)
    flipped = replace(examples, true=examples.true ^ flips, false=examples.false ^ flips)
    assert run_trial(flipped, Setup.of(flipped, spec), split, count).scorer == trial.scorer


def test_few_labels_keep_about_as_much_as_a_supplied_frequency_alone(population):
    few = usable(population.take(np.arange(50)), spec := FitSpec(without=("signal",)))
    scorer = train(few.take(np.arange(0)), Setup.of(few, spec))
    assert kept(scorer, population) > 0.9 * kept(trained(few, "trust:frequency"), population)
    assert kept(scorer, population) > kept(trained(few, "general"), population) + 0.08


def test_one_good_column_is_found_among_sixty_useless_ones(population):
    few, new = population.take(np.arange(60)), population.take(np.arange(60, 1500))
    assert kept(trained(few, "auto"), new) > kept(trained(few, "risk:signal"), new) - 0.03


def test_it_follows_the_graph_where_errors_do_not_spread_in_written_order():
    rng, answers = np.random.default_rng(0), []
    for number in range(150):
        labels = (rng.random(5) > 0.25).tolist()
        claims = [Claim("c", (), true, {"x": rng.normal(4 * true)}) for true in labels]
        answers.append(Answer(f"q{number}", claims))
    assert trained(examples_with(answers, "x"), "auto").reach == "ancestors"


def final_only(count, seed):
    """Every claim but the first tells of the final answer's truth."""
    rng, answers = np.random.default_rng(seed), []
    for number, right in enumerate((rng.random(count) < 0.6).tolist()):
        claims = [
            Claim("c", (), label, {"x": rng.normal(1.5 * right * (place > 0))})
            for place, label in enumerate(whole_answer_labels(["It is 1."] * 5, right))
        ]
        answers.append(
            Answer(f"q{number} of {seed}", claims, labelling=Labelling(about="final answer"))
        )
    return examples_with(answers, "x", "claim_index")


def test_labels_about_final_answers_train_a_scorer_of_whole_answers():
    some, new = final_only(200, 0), final_only(500, 1)
    scorer = trained(some, "auto")
    assert kept(scorer, new) > 0.8 > 0.4 > kept(trained(some, "hazard"), new)
    assert np.ptp(scorer.risks(new.table).reshape(-1, 5), axis=1).max() == 0
    assert prior(replace(Setup.of(some, FitSpec()), final_only=True)).pooled


def test_candidates_are_chosen_by_a_scorer_of_whole_answers(examples):
    scorer = trained(examples, "auto", choose=True)
    risks = scorer.answer_risks(examples.table)
    assert np.array_equal(risks, scorer.chooser.answer_risks(examples.table))
    assert np.mean(risks[examples.faulty][:, None] > risks[~examples.faulty]) > 0.8
