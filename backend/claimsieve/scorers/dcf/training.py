"""Training a scorer through the relaxed filter."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from claimsieve.arrays import Floats
from claimsieve.scorers.auto import adapt
from claimsieve.scorers.classifiers import at_risk, untrained, with_trees
from claimsieve.scorers.dcf.loss import ConformalLoss
from claimsieve.scorers.dcf.relaxations import Batch, lookahead_risks
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.general import usual_reach
from claimsieve.scorers.held_out import hold_out, retention
from claimsieve.scorers.method import Setup
from claimsieve.scorers.saved import LearnedScorer, Unit, order_of
from claimsieve.scorers.splits import FEWEST_QUESTIONS, count_questions, shuffled_ranks

_LEARNING_RATE = 0.005
_PULL_TO_START = 0.1
_UNITS = 8
# One training question in this many only says when to stop.
_VALIDATES = 4
# Validation is noisy, so the further a scorer has moved, the more it must gain to be believed.
_PRICE_OF_A_STEP = 0.0005
# Training stops once it has stayed clearly below its best for this many steps.
_PATIENCE = 30
# On fewer claims than this, waking a second thread takes longer than the work it would share.
_CLAIMS_WORTH_THREADS = 20_000
# For a scorer that starts from random weights, and so has far to go.
_RANDOM_SPREAD = 0.05
_RATE_FROM_RANDOM = 0.05


class _Correction(torch.nn.Module):
    """What training adds to a scorer's log-odds: a linear part and hidden units, at first 0."""

    def __init__(self, width: int, seed: int) -> None:
        super().__init__()
        drawn = np.random.default_rng(seed).normal(size=(width + 1, _UNITS)).astype(np.float32)
        self.hidden: Tensor
        self.register_buffer("hidden", torch.tensor(drawn[1:] / width**0.5))
        self.biases: Tensor
        self.register_buffer("biases", torch.tensor(drawn[0]))
        # Every parameter is a distance from the start, so weight decay pulls it back there.
        self.linear = torch.nn.Parameter(torch.zeros(width))
        self.turns = torch.nn.Parameter(torch.zeros(width, _UNITS))
        self.outputs = torch.nn.Parameter(torch.zeros(_UNITS))

    def forward(self, rows: Tensor) -> Tensor:
        units = torch.tanh(rows @ (self.hidden + self.turns) + self.biases)
        return rows @ self.linear + units @ self.outputs

    def added_to(self, scorer: LearnedScorer) -> LearnedScorer:
        hidden = (self.hidden + self.turns).T.double().round(decimals=4)
        each = zip(hidden.tolist(), self.biases.tolist(), self.outputs.tolist(), strict=True)
        units = tuple(Unit(weights=w, bias=b, output=output) for w, b, output in each if output)
        weights = np.add(scorer.weights, self.linear.tolist()).tolist()
        return scorer.model_copy(update={"weights": weights, "units": units})


@contextmanager
def _threads_for(claims: int) -> Iterator[None]:
    available = torch.get_num_threads()
    torch.set_num_threads(1 if claims < _CLAIMS_WORTH_THREADS else available)
    try:
        yield
    finally:
        torch.set_num_threads(available)


def fit_from_random(
    examples: Examples, setup: Setup, loss_of: ConformalLoss | None = None
) -> LearnedScorer:
    """Train the paper's linear scorer. All that it learns comes through the relaxed filter."""
    spec = setup.spec
    loss_of = loss_of or ConformalLoss.of(spec, setup.alphas)
    shape = untrained(examples)
    drawn = np.random.default_rng(spec.seed).normal(0, _RANDOM_SPREAD, len(shape.features))
    summary = f"dcf-paper (T = {spec.temperature:g}, ancestors by {spec.ancestor_weights})"

    standardised = shape.standardise(examples.table)

    def scorer_with(weights: Floats) -> LearnedScorer:
        # The loss ignores the risks' scale. With one spread, the weights of two fits compare.
        scaled = weights / (float((standardised @ weights).std()) or 1.0)
        return shape.model_copy(update={"weights": scaled.tolist(), "summary": summary})

    # No weight decides the fate of a barred or an exempt claim, or of an error behind another.
    fixed = np.isinf(shape.assess(examples.table).closed) | examples.table.exempt
    graphs, claims = examples.graphs.pruned((examples.true | at_risk(examples)) & ~fixed)
    if count_questions(examples.questions) < 2 or len(claims) < 2:
        return scorer_with(drawn)
    batch = Batch.of(graphs, examples.bad[claims], examples.questions)
    rows = torch.tensor(standardised[claims], dtype=torch.float32)
    weights = torch.tensor(drawn, dtype=torch.float32, requires_grad=True)
    optimiser = torch.optim.Adam([weights], _RATE_FROM_RANDOM, fused=True)
    course: list[Floats] = []
    with _threads_for(len(claims)):
        for step in range(1, spec.steps + 1):
            loss = loss_of(rows @ weights, batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            course.append(weights.detach().double().numpy())
            if setup.on_step:
                closed = scorer_with(course[-1]).assess(examples.table).closed
                kept = retention(closed, examples, setup.alphas)
                setup.on_step({"step": step, "loss": loss.item(), "training": kept})
    # Each step follows one random halving of the questions, so the later steps are averaged.
    return scorer_with(np.mean(course[spec.steps // 2 :], axis=0))


def descend(
    examples: Examples, start: LearnedScorer, loss_of: ConformalLoss, seed: int, device: str
) -> Iterator[tuple[float, _Correction]]:
    """Each step's loss, and the correction so far. It never ends."""
    graphs = order_of(start.reach, examples.graphs)
    whole = Batch.of(graphs, examples.bad, examples.questions, device)
    # A bad claim behind another changes neither an answer's score nor the true claims kept.
    pruned, claims = graphs.pruned(examples.true | at_risk(examples, start.reach))
    batch = Batch.of(pruned, examples.bad[claims], examples.questions, device)
    standardised = start.standardise(examples.table)
    places = torch.tensor(claims, device=device)
    rows, log_odds = (
        torch.tensor(values, dtype=torch.float32, device=device)
        for values in (standardised, start.log_odds(standardised))
    )
    correction = _Correction(len(start.features), seed).to(device)
    optimiser = torch.optim.Adam(
        correction.parameters(), _LEARNING_RATE, weight_decay=_PULL_TO_START, fused=True
    )
    while True:
        risks = log_odds + correction(rows)
        if start.lookahead is not None:
            risks = lookahead_risks(risks, whole, start.lookahead)
        loss = loss_of(risks[places], batch)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield loss.item(), correction


def fit_relaxed(examples: Examples, setup: Setup, device: str = "cpu") -> LearnedScorer:
    """The correction that validates best is added to a start that is fitted to all the examples.

    It has a few hundred parameters, which do not repay a CUDA context in each worker process.
    """
    spec = setup.spec
    fit_start = partial(adapt, untrained(examples, usual_reach(setup)), setup)
    best = final = fit_start(examples)
    if count_questions(examples.questions) < FEWEST_QUESTIONS:
        return final
    trains = shuffled_ranks(examples.questions, [spec.seed]) % _VALIDATES > 0
    start, held_out = hold_out(examples, trains, fit_start)
    assert isinstance(start, LearnedScorer)

    def validation(scorer: LearnedScorer) -> float:
        closed = scorer.assess(held_out.examples.table).closed
        reward = setup.least_answer_reward
        return retention(closed, held_out.examples, setup.alphas, reward) / (1 + reward)

    loss_of = ConformalLoss.of(spec, setup.alphas)
    history = [validation(start)]
    best_step = 0
    steps = descend(examples.take(np.flatnonzero(trains)), start, loss_of, spec.seed, device)
    with _threads_for(len(examples.true)):
        for step, (loss, correction) in enumerate(islice(steps, spec.steps), 1):
            kept = validation(correction.added_to(start))
            history.append(kept)
            if kept - history[best_step] > _PRICE_OF_A_STEP * (step - best_step):
                best = correction.added_to(final)
                best_step = step
            if setup.on_step:
                setup.on_step({"step": step, "loss": loss, "validation": kept})
            if max(history[-_PATIENCE:]) < max(history) - _PRICE_OF_A_STEP * _PATIENCE:
                break
    summary = f"{spec.method} (T = {spec.temperature:g}, best at step {best_step})"
    # Trees flatter the answers that they were grown on, so they join only after training.
    return with_trees(best.model_copy(update={"summary": summary}), examples, spec.seed)
