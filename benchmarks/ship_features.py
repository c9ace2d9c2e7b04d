"""Remake the model features that ship with the catalogue. It resumes if interrupted."""

from typing import Annotated

import typer

from claimsieve.datasets.catalogue import load_catalogued
from claimsieve.datasets.shipped_features import save_features
from claimsieve.features.entailment import ENGLISH_MODEL, Entailment
from claimsieve.features.model_runs import annotated
from claimsieve.features.rescoring import Rescoring
from claimsieve.models.choice import ModelChoice

RESCORED = (
    "champ",
    "processbench-gsm8k",
    "parc",
    "felm",
    "math-gpt4",
    "math-llama",
    "factscore",
    "nq",
    "math-claims",
)
WITH_SOURCES = (
    "rag-example",
    "qags-cnndm",
    "qags-xsum",
    "ragtruth-qa",
    "ragtruth-summary",
    "ragtruth-data2txt",
    "memerag-en",
    "memerag-de",
    "memerag-es",
)
ANNOTATOR_OF = {
    **dict.fromkeys(RESCORED, Rescoring(ModelChoice("HuggingFaceTB/SmolLM2-360M-Instruct"))),
    **dict.fromkeys(WITH_SOURCES, Entailment(ModelChoice(ENGLISH_MODEL, precision="int7"))),
}


def main(names: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    for name in names or ANNOTATOR_OF:
        annotator = ANNOTATOR_OF[name]
        answers = list(annotated(load_catalogued(name), annotator))
        save_features(name, answers, annotator.name, list(annotator.descriptions))
        print(name, annotator.model)


if __name__ == "__main__":
    typer.run(main)
