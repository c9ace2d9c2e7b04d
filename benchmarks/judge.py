"""What a simulated judge adds to a filter with 20 labels: python -m benchmarks.judge [DATASET ...]

The simulation reads the labels, so it shows how a judge of a given accuracy would be used, and
says nothing of any real judge. It errs at random, where a real one errs on the hard claims.
"""

import warnings
from collections.abc import Iterable, Iterator
from typing import Annotated

import numpy as np
import typer

from benchmarks import label_curve
from claimsieve.data.answers import Answer
from claimsieve.data.origin import ModelId
from claimsieve.datasets.catalogue import load_catalogued
from claimsieve.errors import ClaimSieveWarning
from claimsieve.features.judge import Judge, judge_row
from claimsieve.features.model_runs import stamped
from claimsieve.filters.labelled import prepared
from claimsieve.spec import FitSpec

LABELS = 20
_MOST_ANSWERS = 300


def judged(answers: Iterable[Answer], accuracy: float) -> Iterator[Answer]:
    """Add the verdicts of a judge that says only yes or no, and is right this often."""
    rng = np.random.default_rng(0)
    for answer in answers:
        says_yes = [bool(claim.label) == (rng.random() < accuracy) for claim in answer.claims]
        rows = [judge_row(0.9 if yes else 0.1) for yes in says_yes]
        yield stamped(answer, Judge(), ModelId(name="simulated", precision="server"), rows)


def outcome(answers: Iterable[Answer], without: tuple[str, ...] = ()) -> tuple[float, float]:
    """Give the share of true claims kept at α = 0.1, and the coverage."""
    examples = prepared(answers, without=without).examples
    row = label_curve.measured(examples, FitSpec(), [LABELS]).query("alpha == 0.1").iloc[0]
    return row["true_share"], row["ecr"]


def main(names: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    warnings.simplefilter("ignore", ClaimSieveWarning)
    for name in names or ("ragtruth-qa", "qags-xsum"):
        dataset = load_catalogued(name)
        answers = dataset[:: 1 + len(dataset) // _MOST_ANSWERS]
        cases = {f"right {share:.0%}": judged(answers, share) for share in (0.5, 0.85, 0.95)}
        for judge, some in {"no judge": answers, **cases}.items():
            kept, coverage = outcome(some)
            print(f"{name}, {judge}: {kept:.0%} of true claims kept, coverage {coverage:.0%}")


if __name__ == "__main__":
    typer.run(main)
