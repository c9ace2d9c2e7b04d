"""Training a linear scorer through the relaxed filter."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch.nn.functional import layer_norm

from claimsieve.conformal.examples import Examples
from claimsieve.scorers import LearnedScorer
from claimsieve.training.classifiers import at_risk, fit_hazard
from claimsieve.training.recipe import Recipe
from claimsieve.training.soft import Batch, DirectRelaxation, GridRelaxation, span_of

OnStep = Callable[[int, float, LearnedScorer], None]

_LEARNING_RATE = 0.01
_PULL_TO_START = 3.0
# On fewer claims than this, waking a second thread takes longer than the work it would share.
_CLAIMS_WORTH_THREADS = 20_000


def relaxation_for(recipe: Recipe, grid_points: int = 32) -> DirectRelaxation | GridRelaxation:
    if recipe.method == "dcf":
        return GridRelaxation(
            recipe.temperature, recipe.rank_window, recipe.ancestor_weights, grid_points
        )
    return DirectRelaxation(recipe.temperature, recipe.rank_window)


@contextmanager
def _threads_for(claims: int) -> Iterator[None]:
    available = torch.get_num_threads()
    torch.set_num_threads(1 if claims < _CLAIMS_WORTH_THREADS else available)
    try:
        yield
    finally:
        torch.set_num_threads(available)


def fit_relaxed(
    examples: Examples,
    recipe: Recipe,
    alphas: Sequence[float],
    on_step: OnStep | None = None,
    device: str | None = None,
) -> LearnedScorer:
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    start = fit_hazard(examples)
    distinct, questions = np.unique(examples.questions, return_inverse=True)
    if not any(start.weights) or len(distinct) < 2:
        return start

    def tensor(values: object) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device)

    # A bad claim behind another changes neither an answer's score nor the true claims kept.
    graphs, claims = examples.graphs.pruned(examples.true | at_risk(examples))
    batch = Batch.of(graphs, examples.bad[claims], device)
    standardised = start.standardise(examples.table)[claims]
    features, levels = tensor(standardised), tensor(list(alphas))
    true = examples.true[claims]
    is_first = np.arange(len(claims)) == graphs.starts[graphs.owner]
    worth = true * (1 + recipe.answer_reward * is_first * true.sum() / len(examples))

    anchor = tensor(np.array(start.weights) / (standardised @ start.weights).std())
    # Training moves an offset from the start, so weight decay pulls it back there.
    offset = torch.zeros_like(anchor, requires_grad=True)
    start_risks = features @ anchor
    relaxation, rng = relaxation_for(recipe), np.random.default_rng(recipe.seed)
    optimiser = torch.optim.Adam([offset], _LEARNING_RATE, weight_decay=_PULL_TO_START, fused=True)
    later_iterates = []

    def scorer_with(moved: torch.Tensor) -> LearnedScorer:
        summary = f"{recipe.method} (T = {recipe.temperature:g})"
        return start.model_copy(
            update={"weights": (anchor + moved).tolist(), "intercept": 0.0, "summary": summary}
        )

    with _threads_for(len(claims)):
        for step in range(recipe.steps):
            calibrates = (rng.permutation(len(distinct)) % 2 == 0)[questions]
            predicted = worth * ~calibrates[graphs.owner]
            risks = layer_norm(torch.addmv(start_risks, features, offset), start_risks.shape)
            calibration = torch.tensor(np.flatnonzero(calibrates), device=device)
            kept, _ = relaxation(risks, batch, calibration, levels, span_of(risks))
            loss = (tensor(-predicted / max(predicted.sum(), 1)) @ kept).mean()
            (offset.grad,) = torch.autograd.grad(loss, offset)
            optimiser.step()
            if 2 * (step + 1) >= recipe.steps:
                later_iterates.append(offset.detach().clone())
            if on_step:
                on_step(step + 1, loss.item(), scorer_with(offset))
    return scorer_with(torch.stack(later_iterates).mean(dim=0))
