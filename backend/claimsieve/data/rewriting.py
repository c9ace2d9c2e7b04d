"""Adding features to a user's own file, which keeps every key that ClaimSieve does not read."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from claimsieve.data.answers import Answer
from claimsieve.data.native import Record, to_line
from claimsieve.data.opening import Entry
from claimsieve.data.reading import answers_of
from claimsieve.data.roles import Columns, Roles
from claimsieve.errors import ClaimSieveError, collected_warnings


def _with_features(record: Record, answer: Answer) -> Record:
    scored = json.loads(to_line(answer))
    added = {key: scored[key] for key in ("stamps", "splitter", "edges_inferred") if key in scored}
    # No label is copied onto the claims, so each stays in the one place where its owner put it.
    cut = [{"text": claim.text, "parents": list(claim.parents)} for claim in answer.claims]
    claims = []
    for own, claim in zip(record.get("claims") or cut, answer.claims, strict=True):
        keys: Record = own if isinstance(own, dict) else {"text": own}
        claims.append(keys | {"features": (keys.get("features") or {}) | dict(claim.features)})
    return record | added | {"claims": claims}


def lines_with_features(
    path: Path, answers: Sequence[Answer], columns: Columns | None = None
) -> str:
    """Give the JSON Lines at `path` with the features of `answers`, which were read from it.

    Raises:
        ClaimSieveError: If the result would not read as just these answers.
    """
    with suppress(ValueError, TypeError, AttributeError), collected_warnings():
        own = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        records = [_with_features(*pair) for pair in zip(own, answers, strict=True)]
        entries = [Entry(path, "", record) for record in records]
        if list(answers_of(entries, Roles(columns or {}), str(path), path.stem)) == list(answers):
            return "".join(json.dumps(record) + "\n" for record in records)
    raise ClaimSieveError(
        f"{path} is also the input, and cannot take the features without loss. Name another file."
    )
