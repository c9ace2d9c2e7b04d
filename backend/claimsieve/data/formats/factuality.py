"""The files of Conformal Factuality, and of Coherent Factuality, which adds graphs."""

from collections.abc import Iterator
from typing import Any

_GRADES = {"Y": True, "S": True, "N": False, "U": False}
_FEATURES = {"frequency-score": "frequency", "gpt-score": "stated_confidence"}


def _label(claim: dict[str, Any]) -> object:
    if "manual_annotation" in claim:
        return claim["manual_annotation"]
    grade = claim.get("annotation", "")
    return _GRADES.get(grade.strip().upper(), grade)


def read(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    claims = record["claims"]
    graph = record.get("dep_graph") or [[] for _ in claims]
    authors = "Coherent" if "dep_graph" in record else "Conformal"
    yield {
        "question": record["prompt"],
        "claims": [
            {
                "text": claim["subclaim"],
                "parents": [parent for parent, edge in enumerate(row) if edge == 1],
                "label": _label(claim),
                "features": {new: claim[old] for old, new in _FEATURES.items() if old in claim},
            }
            for claim, row in zip(claims, graph, strict=True)
        ],
        "labelled_by": f"the {authors} Factuality authors",
    }
