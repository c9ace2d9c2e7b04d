"""ProcessBench: solutions with the position of their first error."""

from collections.abc import Iterator
from typing import Any

from claimsieve.data.answers import first_error_labels


def read(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    steps, first_error = record["steps"], record["label"]
    if not isinstance(steps, list):
        raise TypeError("`steps` must be a list")
    labels = first_error_labels(len(steps), None if first_error == -1 else first_error)
    yield {
        "id": record.get("id"),
        "question": record["problem"],
        "claims": [{"text": s, "label": label} for s, label in zip(steps, labels, strict=True)],
        "labelled_by": "ProcessBench's experts",
        "origin": {"model": {"name": record["generator"]}} if "generator" in record else None,
    }
