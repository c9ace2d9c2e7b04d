"""The default filter on answers that rest on sources: python -m benchmarks.rag [ROW ...]

Answers are read as raw text, and 50 of them are labelled. The figures go to docs/rag.csv.
Each file of subtle errors holds pairs of a true answer and one with an error. They are
model-written and model-labelled, and 40 of them calibrate.
"""

import warnings
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

import claimsieve as cs
from benchmarks import flips, label_curve, tables
from claimsieve.data.variants import recut
from claimsieve.filters.labelled import prepared

PATH = tables.DOCS / "rag.csv"
# Nothing may be chosen on the second file, or it would measure nothing.
SUBTLE = {
    "Subtle errors that the weights were chosen on": "verdicts.jsonl",
    "Other subtle errors": "subtle_errors.jsonl",
}
BY_GPT = ", by GPT"
# Inserting "not" takes English sentences, and the subtle errors have too few.
FLIPPED = (*flips.DATASETS, "memerag-en", f"ragtruth-qa{BY_GPT}", f"ragtruth-summary{BY_GPT}")
ROWS = (*FLIPPED, "memerag-de", "memerag-es", *SUBTLE)
_SUBTLE_LABELS = 40
_FLIPPED_SENTENCES = 100


def answers_of(row: str) -> list[cs.Answer]:
    if row in SUBTLE:
        return list(cs.load(Path(__file__).with_name(SUBTLE[row])))
    name, by_gpt, _ = row.partition(BY_GPT)
    return [each for each in cs.load(name) if not by_gpt or (each.writer or "").startswith("gpt")]


def measured(row: str) -> pd.DataFrame:
    """Give retention and coverage at α = 0.1 in each mode, and the fate of flipped sentences."""
    labelled = prepared(map(recut, answers_of(row)))
    sizes = [_SUBTLE_LABELS if row in SUBTLE else flips.LABELS]
    figures = pd.concat(
        label_curve.measured(labelled.examples, cs.FitSpec(doubtful=mode), sizes)
        .query("alpha == 0.1")
        .assign(dataset=row, doubtful=mode)
        for mode in ("mark", "omit")
    )
    flipped = flips.Count(0, 0)
    if row in FLIPPED:
        flipped = flips.still_kept(*flips.fitted(labelled.answers), sentences=_FLIPPED_SENTENCES)
    return figures.assign(flipped=flipped.tried, flipped_kept=flipped.still_kept)


def main(names: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    warnings.simplefilter("ignore", cs.ClaimSieveWarning)
    rows = pd.concat(map(measured, names or ROWS))
    if not names:
        rows.round(4).to_csv(PATH, index=False)
    print(tables.rag_table(rows))


if __name__ == "__main__":
    typer.run(main)
