"""Results go to standard output. Progress and warnings go to standard error."""

import dataclasses
import json
import math
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from claimsieve.data.answers import Answer
from claimsieve.data.native import to_line
from claimsieve.errors import ClaimSieveError, ClaimSieveWarning, RemedyWords
from claimsieve.progress import progress_bar
from claimsieve.store.files import replacing

COMMAND_WORDS: RemedyWords = {
    "leave out": "To do without it, fit with `--without {}`.",
    "label samples": "Label them by their reference answers: `claimsieve label --by reference`.",
    "calibrate each model": "To calibrate each alone, pass --per-model.",
    "plan labels": "`claimsieve plan` estimates how many labels that takes.",
    "name annotator": "Name it with `--annotator MODULE:NAME`.",
    "reverse labels": "If 1, true or yes means that the text is wrong, read the file with "
    "`--column wrong=NAME`. If the labels are right, pass --trust-labels.",
}


def in_command_words(problem: BaseException | str) -> str:
    """Word an error or a warning, with its remedy as a flag or a command."""
    if isinstance(problem, ClaimSieveError | ClaimSieveWarning):
        return problem.note.worded(COMMAND_WORDS)
    return str(problem)


def say(message: object) -> None:
    print(message, file=sys.stderr)


def as_json(record: Any) -> dict[str, Any]:
    """JSON has no NaN, so an undefined share is null."""
    fields = dataclasses.asdict(record).items()
    return {name: None if isinstance(v, float) and math.isnan(v) else v for name, v in fields}


def print_json(value: object) -> None:
    print(json.dumps(value, default=vars))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], lines: bool = False) -> None:
    table = Table(show_lines=lines)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 200).print(table)


def save_answers(answers: Iterable[Answer], output: Path, doing: str, total: int = 0) -> None:
    """The file appears only once it is whole."""
    count = 0
    with progress_bar() as report, replacing(output) as file:
        report(doing, 0, total)
        for count, answer in enumerate(answers, 1):
            file.write(to_line(answer).encode())
            report(doing, count, total)
    say(f"Wrote {count:,} {'answer' if count == 1 else 'answers'} to {output}.")
