"""GSM8K's example solutions: four unlabelled answers a question."""

from collections.abc import Iterator
from typing import Any

_MODELS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")


def solutions(record: dict[str, Any]) -> list[str]:
    return [record[model]["solution"] for model in _MODELS]


def read(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    texts = solutions(record)
    for position, model in enumerate(_MODELS):
        yield {
            "question": record["question"],
            "text": texts[position],
            "samples": texts[:position] + texts[position + 1 :],
            "origin": {"model": {"name": model}},
        }
