"""What training through the filter adds, and which of its relaxations it needs.

The paper's ablation is known to us only in outline, so this one is a reconstruction too.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import torch
import typer
from torch import Tensor

from claimsieve.arrays import Floats
from claimsieve.conformal.guarantees import ClaimsGuarantee
from claimsieve.datasets.catalogue import load_catalogued
from claimsieve.evaluation.metrics import measure
from claimsieve.filters.labelled import prepared
from claimsieve.scorers.auto import adapt
from claimsieve.scorers.classifiers import untrained, with_trees
from claimsieve.scorers.dcf import paper_features
from claimsieve.scorers.dcf.loss import ConformalLoss
from claimsieve.scorers.dcf.relaxations import Batch, DirectRelaxation, GridRelaxation
from claimsieve.scorers.dcf.training import fit_from_random
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.general import usual_reach
from claimsieve.scorers.held_out import Fit, hold_out
from claimsieve.scorers.method import Setup
from claimsieve.scorers.registry import train, usable
from claimsieve.scorers.saved import Scorer
from claimsieve.scorers.splits import STANDARD
from claimsieve.spec import FitSpec

Trainer = Callable[[Examples, Setup], Scorer]

DATASETS = ("champ", "processbench-gsm8k", "parc", "felm")
ABLATED_ON = ("processbench-gsm8k", "parc")
ALPHA = 0.1
T = FitSpec.temperature
WINDOW = FitSpec.rank_window


def _all_on(places: Tensor, like: Tensor) -> Tensor:
    return torch.nn.functional.one_hot(places, len(like)).to(like.dtype)


class HardKeep(GridRelaxation):
    def _log_keep(self, risks: Tensor, grid: Tensor) -> Tensor:
        return -30.0 * (risks[:, None] >= grid)


class HardCoherence(GridRelaxation):
    def _ancestor_coherence(self, log_keep: Tensor, batch: Batch) -> Tensor:
        claims = batch.claim[:, None].expand(-1, self.grid_points)
        return log_keep.scatter_reduce(0, claims, log_keep[batch.ancestor], "amin")


class HardValidity(GridRelaxation):
    def _log_validity(self, log_coherent: Tensor, batch: Batch) -> Tensor:
        return super()._log_validity(-30.0 * (log_coherent.exp() < 0.5), batch)


class HardSupremum(GridRelaxation):
    def _soft_supremum(self, violation: Tensor, grid: Tensor) -> Tensor:
        return torch.where(violation < 0.5, grid, grid[0]).amax(dim=1)


class HardArgmax(GridRelaxation):
    def _soft_argmax(self, thresholds: Tensor, grid: Tensor) -> Tensor:
        return _all_on(((grid[:, None] < thresholds).sum(dim=0) - 1).clamp_min(0), grid).T


ABLATIONS: dict[str, GridRelaxation | DirectRelaxation | None] = {
    "no training": None,
    "every stage soft": GridRelaxation(T, WINDOW),
    "hard keep": HardKeep(T, WINDOW),
    "hard ancestor coherence": HardCoherence(T, WINDOW),
    "geometric mean over ancestors": GridRelaxation(T, WINDOW, "mean"),
    "hard validity": HardValidity(T, WINDOW),
    "hard supremum": HardSupremum(T, WINDOW),
    "hard quantile": GridRelaxation(T, 0.01),
    "hard argmax": HardArgmax(T, WINDOW),
    "no grid (`dcf-direct`)": DirectRelaxation(T, WINDOW),
}


class AblatedLoss(ConformalLoss):
    """With no relaxation, or one that passes no gradient, the weights stay as they were drawn."""

    def __init__(self, relaxation: GridRelaxation | DirectRelaxation | None, seed: int) -> None:
        super().__init__(seed=seed)
        self.trains = relaxation is not None
        self.relaxation = relaxation or self.relaxation

    def forward(self, risks: Tensor, batch: Batch) -> Tensor:
        nothing = 0 * risks.sum()
        return nothing + super().forward(risks, batch) if self.trains else nothing


def from_scratch(
    relaxation: GridRelaxation | DirectRelaxation | None, examples: Examples, setup: Setup
) -> Scorer:
    """Train `dcf-paper` through another relaxation."""
    examples = examples.select(paper_features(examples.table.families))
    return fit_from_random(examples, setup, AblatedLoss(relaxation, setup.spec.seed))


def untrained_dcf(examples: Examples, setup: Setup) -> Scorer:
    start = adapt(untrained(examples, usual_reach(setup)), setup, examples)
    return with_trees(start, examples, setup.spec.seed)


def by_name(method: str, examples: Examples, setup: Setup) -> Scorer:
    return train(examples, replace(setup, spec=replace(setup.spec, method=method)))


def _with_setup(trainer: Trainer, setup: Setup) -> Fit:
    return lambda part: trainer(part, setup)


def measured(examples: Examples, trainer: Trainer, splits: int, seed: int) -> Floats:
    """True claims kept, answers left empty and coverage, on the splits that `evaluate` uses."""
    found = []
    for number in range(splits):
        split = STANDARD.split(examples.questions, seed, number)
        setup = Setup.of(examples, FitSpec(seed=seed + number))
        _, held_out = hold_out(examples, split.training, _with_setup(trainer, setup))
        for everywhere in split.tests(STANDARD.draws):
            test = everywhere[held_out.answers]
            got = measure(
                held_out.examples,
                held_out.levels(~test, ClaimsGuarantee()),
                test,
                np.array([ALPHA]),
            )
            found.append([got[name][0] for name in ("true_share", "empty_rate", "ecr")])
    return np.asarray(np.mean(found, axis=0))


def print_table(
    data: Mapping[str, Examples], trainers: Mapping[str, Trainer], splits: int, seed: int
) -> None:
    print("\n| | " + " | ".join(f"`{name}`" for name in data) + " |\n|---|" + "---|" * len(data))
    for label, trainer in trainers.items():
        cells = (measured(examples, trainer, splits, seed) for examples in data.values())
        said = (f"{kept:.1%} ({empty:.0%}, {ecr:.1%})" for kept, empty, ecr in cells)
        print(f"| {label} | {' | '.join(said)} |", flush=True)


def main(splits: int = 4, seed: int = 0) -> None:
    torch.set_num_threads(1)
    spec = FitSpec(without=("source",))
    data = {name: usable(prepared(load_catalogued(name)).examples, spec) for name in DATASETS}
    print(f"True claims kept at α = {ALPHA} (answers left empty, coverage), over {splits} splits.")
    parts: dict[str, Trainer] = {
        "`hazard`": partial(by_name, "hazard"),
        "`dcf` with no step of training": untrained_dcf,
        "`dcf`": partial(by_name, "dcf"),
    }
    print_table(data, parts, splits, seed)
    print("\n`dcf-paper`, with one stage of its relaxation changed.")
    ablated = {label: partial(from_scratch, each) for label, each in ABLATIONS.items()}
    print_table({name: data[name] for name in ABLATED_ON}, ablated, splits, seed)


if __name__ == "__main__":
    typer.run(main)
