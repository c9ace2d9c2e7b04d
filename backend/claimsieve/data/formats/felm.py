"""FELM: answers in five domains, labelled by segment."""

from collections.abc import Iterator
from typing import Any


def read(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    segments = zip(record["segmented_response"], record["labels"], strict=True)
    yield {
        "id": f"felm-{record['index']}",
        "question": record["prompt"],
        "group": record["domain"],
        "claims": [{"text": s.strip(), "label": label} for s, label in segments if s.strip()],
        "labelled_by": "FELM's annotators",
    }
