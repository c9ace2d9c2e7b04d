"""PARC: solutions whose steps name their premises."""

from collections.abc import Iterator
from typing import Any


def read(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    # Entry 0 is the question. Premises go by step number, which can skip; verdicts go by position.
    annotated = record["premise_annotation"]["steps"][1:]
    position = {step["step_number"]: place for place, step in enumerate(annotated)}
    verdicts = record["error_annotation"]["error_annotations"]["step_level"]
    yield {
        "question": record["question"],
        "claims": [
            {
                "text": text,
                "parents": [position[number] for number, *_ in step["premises"] if number != 0],
                "label": {True: False, False: True}[verdict["has_error"]],
            }
            for text, step, verdict in zip(record["steps"], annotated, verdicts, strict=True)
        ],
        "labelled_by": "PARC (labeller not stated)",
    }
