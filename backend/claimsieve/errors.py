"""The one exception and the one warning that users are meant to see.

A message says what is wrong. What to do about it is a `Remedy`, which Python, the command line
and the dashboard each put in their own words.
"""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

RemedyKind = Literal[
    "leave out",
    "label samples",
    "calibrate each model",
    "plan labels",
    "reverse labels",
    "name annotator",
]
# A sentence for each kind, in which `{}` stands for the remedy's subject.
RemedyWords = Mapping[RemedyKind, str]

PYTHON_WORDS: RemedyWords = {
    "leave out": 'To do without it, fit with `without=["{}"]`.',
    "label samples": "Give each answer its `sample_labels`.",
    "calibrate each model": "To calibrate each alone, fit with `per_model=True`.",
    "plan labels": "`claimsieve plan` estimates how many labels that takes.",
    "name annotator": "Give it as in `ClaimFilter.load(path, annotators=[…])`.",
    "reverse labels": "If 1, true or yes means that the text is wrong, load the file with "
    '`columns={{"wrong": NAME}}`. If the labels are right, fit with `trust_labels=True`.',
}


@dataclass(frozen=True)
class Remedy:
    """What the user can do. `subject` names the feature or annotator that it is done to."""

    kind: RemedyKind
    subject: str = ""


@dataclass(frozen=True)
class Note:
    """A message with its remedy, in a form that can be stored."""

    message: str
    remedy: Remedy | None = None

    def worded(self, words: RemedyWords) -> str:
        """Return the message, followed by the remedy in one front end's words."""
        if self.remedy is None:
            return self.message
        return f"{self.message} {words[self.remedy.kind].format(self.remedy.subject)}"


class _Noted(Exception):
    def __init__(self, message: str = "", remedy: Remedy | None = None) -> None:
        self.note = Note(message, remedy)
        super().__init__(self.note.worded(PYTHON_WORDS))


class ClaimSieveError(_Noted, ValueError):
    """A problem that the user can fix.

    Args:
        message: Names the place and the cause.
        remedy: What to do about it, where a setting helps.

    Example:
        >>> import claimsieve as cs
        >>> try:
        ...     cs.FitSpec(alpha=2)
        ... except cs.ClaimSieveError as error:
        ...     print(error)
        α must lie strictly between 0 and 1, but is 2.
    """


class ClaimSieveWarning(_Noted, UserWarning):
    """The work went on, but the user should know something about its result.

    Args:
        message: Says what to know.
        remedy: What to do about it, where a setting helps.

    Example:
        >>> import warnings
        >>> with warnings.catch_warnings():
        ...     warnings.simplefilter("error", ClaimSieveWarning)  # Stop at the first one.
    """


def warn(message: str | Note, remedy: Remedy | None = None) -> None:
    note = message if isinstance(message, Note) else Note(message, remedy)
    warnings.warn(ClaimSieveWarning(note.message, note.remedy), stacklevel=3)


@contextmanager
def collected_warnings() -> Iterator[list[Note]]:
    """Gather our own warnings in a list, which is filled when the block ends. Others pass on."""
    notes: list[Note] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ClaimSieveWarning)
        yield notes
    for each in caught:
        if not isinstance(each.message, ClaimSieveWarning):
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
        elif each.message.note not in notes:
            notes.append(each.message.note)


def first_problem(error: ValidationError) -> str:
    """Return pydantic's first complaint as one line, such as `claims[2].text: Field required`."""
    problem = error.errors(include_url=False, include_input=False)[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    cause = problem["msg"].removeprefix("Value error, ")
    return f"{place.lstrip('.')}: {cause}" if place else cause
