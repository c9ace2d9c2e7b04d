"""The file of an imported dataset: native lines, which can be read while more are appended."""

import json
import mmap
import os
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from claimsieve.data.answers import Answer
from claimsieve.data.native import from_record, to_line
from claimsieve.data.opening import MAX_FILE_BYTES, located, open_bytes
from claimsieve.errors import ClaimSieveError
from claimsieve.store.files import write_text


def with_free_id(answer: Answer, taken: Container[str]) -> Answer:
    names = chain([answer.id], (f"{answer.id}-{number}" for number in count(2)))
    free = next(each for each in names if each not in taken)
    return answer if free == answer.id else replace(answer, id=free)


def _is_cut_off(line: bytes) -> bool:
    """Whether the end of this line has yet to be written, or its writer was killed."""
    if line.endswith(b"\n"):
        return False
    try:
        json.loads(line)
    except ValueError:
        return True
    return False


def _answer(line: bytes, number: int) -> Answer:
    try:
        record = json.loads(line)
    except ValueError as error:
        raise ClaimSieveError(f"not valid JSON: {error}") from None
    return from_record(record, f"answer-{number}")


def read_answers(path: Path, known: dict[bytes, Answer] | None = None) -> tuple[Answer, ...]:
    """Read the whole lines. An id that recurs is numbered, as appending does not look at ids.

    With `known`, which is filled here, a growing file's earlier lines are not parsed again.
    """
    answers: dict[str, Answer] = {}
    with open_bytes(path, MAX_FILE_BYTES) as file:
        for number, line in enumerate(file, 1):
            if _is_cut_off(line):
                break
            if line.isspace():
                continue
            with located(path, f"line {number}"):
                answer = (known or {}).get(line) or _answer(line, number)
            if known is not None:
                known[line] = answer
            answer = with_free_id(answer, answers)
            answers[answer.id] = answer
    if not answers:
        raise ClaimSieveError(f"{path}: it holds no answers.")
    return tuple(answers.values())


def append_answers(path: Path, answers: Sequence[Answer]) -> None:
    """Append all of the answers or none. The caller keeps other writers away."""
    lines = "".join(map(to_line, answers))
    if not path.exists() or not path.stat().st_size:
        write_text(path, lines)
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        end = content.rfind(b"\n") + 1
        last = content[end:]
    if not _is_cut_off(last):  # An editor saved the file with no line break at its end.
        end, lines = end + len(last), "\n" + lines
    os.truncate(path, end)
    try:
        with path.open("ab") as appending:
            appending.write(lines.encode())
            appending.flush()
            os.fsync(appending.fileno())
    except OSError:
        os.truncate(path, end)
        raise
