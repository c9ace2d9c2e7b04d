"""The decision log: one JSON line for each answer that a server has judged."""

import os
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from claimsieve.errors import ClaimSieveError, warn
from claimsieve.filters.results import FilterResult

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Decision:
    """What a filter made of one answer. In a line, the result's fields stand beside the others.

    The result's `spans` point into `answer`, and its `passages` into `context`. In `shadow` mode
    the client was given the upstream's reply, and otherwise the result's `display`. `would_refuse`
    says in shadow mode that enforcing would have refused the request.
    """

    time: datetime
    request_id: str
    filter_id: str
    shadow: bool
    question: str
    answer: str
    context: tuple[str, ...]
    result: FilterResult
    would_refuse: bool = False

    def line(self) -> bytes:
        fields = {"format_version": FORMAT_VERSION} | vars(self) | vars(self.result)
        del fields["result"]
        return to_json(fields, inf_nan_mode="strings", ensure_ascii=True) + b"\n"


_DECISION = TypeAdapter(Decision)


def append_lines(path: Path, lines: Sequence[bytes]) -> None:
    """Add to a log, which only its owner may read. It is opened anew, so it can be rotated."""
    try:
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
            # One write, so that the lines of several workers do not mix.
            log.write(_line_end_missing_from(path) + b"".join(lines))
    except OSError as error:
        raise ClaimSieveError(f"{path}: could not be written: {error.strerror}.") from None


def _line_end_missing_from(path: Path) -> bytes:
    """A full disk leaves half a line, which must not spoil the next."""
    if not path.is_file() or not path.stat().st_size:
        return b""
    with path.open("rb") as log:
        log.seek(-1, os.SEEK_END)
        return b"" if log.read(1) == b"\n" else b"\n"


def read_decisions(path: Path, most: int | None = None, holding: str = "") -> list[Decision]:
    """Read the `most` latest decisions whose ids or texts hold a text, oldest first."""
    try:
        with path.open("rb") as log:
            # A line with no end is still being written.
            whole = (line for line in log if line.endswith(b"\n") and line.strip())
            lines = deque(
                (line for line in whole if not holding or _holds(line, holding)), maxlen=most
            )
    except OSError as error:
        raise ClaimSieveError(f"{path}: {error.strerror}.") from None
    decisions = [decision for line in lines if (decision := _decision_in(line, path))]
    if len(decisions) < len(lines):
        warn(f"{path}: {len(lines) - len(decisions):,} of its lines are not decisions.")
    return decisions


def _holds(line: bytes, text: str) -> bool:
    try:
        fields = from_json(line)
        searched = [fields[name] for name in ("request_id", "id", "question", "answer", "display")]
        return text.casefold() in "\n".join(searched).casefold()
    except (ValueError, LookupError, TypeError):
        return False


def _decision_in(line: bytes, path: Path) -> Decision | None:
    try:
        fields = from_json(line)
        if fields["format_version"] <= FORMAT_VERSION:
            return _DECISION.validate_python(fields | {"result": fields})
    except (ValueError, LookupError, TypeError):
        return None
    raise ClaimSieveError(f"{path}: its format needs a newer ClaimSieve.")
