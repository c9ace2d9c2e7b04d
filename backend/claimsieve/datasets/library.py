"""Finding a dataset by name or by path, and keeping those that the user has imported."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from filelock import FileLock
from pydantic import Field

from claimsieve.data.answers import Answer, Dataset, with_features, with_origin
from claimsieve.data.native import to_line
from claimsieve.data.opening import STANDARD_INPUT
from claimsieve.data.reading import Pending, each_record, read_dataset, warn_of_missed_passages
from claimsieve.data.roles import Columns, Roles
from claimsieve.datasets.answer_file import append_answers, read_answers
from claimsieve.datasets.catalogue import CATALOGUE, Entry, load_catalogued
from claimsieve.datasets.label_store import (
    ORIGINAL,
    LabelStore,
    edit_line,
    edited,
    has_same_claims,
    has_verdict,
    judged_unknown,
)
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.hashing import digest
from claimsieve.store.cache import code_version, purge
from claimsieve.store.files import make_folder, owned, replacing, write_text
from claimsieve.store.jobs import end_jobs_of

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,59}")


def imported_path(name: str) -> Path:
    return owned("datasets") / f"{name}.jsonl"


def _version_path(name: str) -> Path:
    return owned("datasets") / f"{name}.version"


def addition_path(name: str) -> Path:
    """Where the dataset's last addition is noted, so that it can be undone."""
    return owned("datasets") / f"{name}.addition"


def _owner(name: str) -> str:
    """Return the id of the dataset's version, which starts the keys of its jobs and results."""
    path = _version_path(name)
    # A dataset that has never been replaced or removed has no such file.
    return digest(name, path.read_text() if path.exists() else "")[:16] + "-"


def imported_names() -> list[str]:
    return sorted(path.stem for path in owned("datasets").glob("*.jsonl"))


def dataset_names() -> list[str]:
    return list(dict.fromkeys([*CATALOGUE, *imported_names()]))


def catalogue_entry(name: str) -> Entry | None:
    """Look a name up in the catalogue, unless an imported dataset had that name first."""
    return CATALOGUE[name] if name in CATALOGUE and name not in imported_names() else None


def is_named(data: str) -> bool:
    """Whether `data` names a dataset. A file of the same name wins."""
    return not Path(data).is_file() and data in dataset_names()


def existing_file(data: str) -> Path:
    if not Path(data).exists():
        known = ", ".join(dataset_names())
        raise ClaimSieveError(f"{data}: no such file, and no dataset has this name ({known}).")
    return Path(data)


def input_path(data: str) -> Path:
    return STANDARD_INPUT if data == "-" else existing_file(data)


def load_dataset(data: str, columns: Columns | None = None) -> Dataset:
    if not is_named(data):
        return read_dataset(existing_file(data), columns)
    if columns and columns != {"context": ""}:
        warn(f"Columns are chosen only for a file, and {data} is a stored dataset.")
    if catalogue_entry(data):
        return load_catalogued(data)
    dataset = Dataset(tuple(answer for answer, _ in current_answers(data)), data)
    # A file was looked at when it was imported, and recorded traffic never is.
    if dataset[0].origin.served and "context" not in (columns or {}):
        warn_of_missed_passages(data, dataset, Roles.advice)
    return dataset


def records_of(
    data: str, columns: Columns, features: Sequence[str] = ()
) -> Iterable[Pending | Answer]:
    """Give a named dataset's answers, or the records of a file or of `-` as they are read."""
    if is_named(data):
        return load_dataset(data, columns)
    return each_record(input_path(data), columns, features)


def stored_answers(name: str) -> Dataset:
    """Read an imported dataset's answers as they came, while a server may be adding to them."""
    return Dataset(read_answers(imported_path(name)), name)


def current_answers(name: str) -> list[tuple[Answer, int]]:
    """Read an imported dataset's answers as they are labelled now, each with its revision."""
    edits = LabelStore(name).latest()
    pairs = ((each, edits.get(each.id)) for each in stored_answers(name))
    return [(edited(each, edit), edit.revision if edit else ORIGINAL) for each, edit in pairs]


@contextmanager
def _changing() -> Iterator[None]:
    folder = owned("datasets")
    try:
        make_folder(folder)
        with FileLock(folder / ".lock"):
            yield
    except OSError as error:
        raise ClaimSieveError(f"{error.filename or folder}: {error.strerror}.") from error


def _is_stored(name: str) -> bool:
    """Whether a dataset has this name, or labels whose dataset's file has gone."""
    return name in imported_names() or bool(_NAME.fullmatch(name) and LabelStore(name).revision())


def _check_stored(name: str) -> None:
    if not _is_stored(name):
        what = "is in the catalogue, and cannot be changed" if name in CATALOGUE else "is unknown"
        imported = ", ".join(imported_names()) or "none"
        raise ClaimSieveError(f"The dataset {name!r} {what}. Imported datasets: {imported}.")


def _check_name(name: str, may_exist: bool) -> None:
    if not _NAME.fullmatch(name):
        raise ClaimSieveError("A name takes up to 60 lower-case letters, digits, - and _.")
    if catalogue_entry(name) or (not may_exist and _is_stored(name)):
        raise ClaimSieveError(f"The name {name!r} is taken. Choose another.")


def texts_of(answers: Iterable[Answer]) -> set[str]:
    """All the texts by which these answers may be found in the cache."""
    texts: set[str] = set()
    for answer in answers:
        texts |= {answer.question, answer.text or "", *answer.samples, *answer.context}
        texts |= {claim.text for claim in answer.claims}
    return {text.strip() for text in texts} - {""}


def _end_version(name: str) -> None:
    """Stop the jobs of a stored dataset, and delete its labels and what the cache holds of it."""
    owner = _owner(name)
    write_text(_version_path(name), uuid.uuid4().hex)
    end_jobs_of(owner)
    try:
        texts = texts_of(answer for answer, _ in current_answers(name))
    except ClaimSieveError:  # A damaged dataset's results are still found by their owner.
        texts = set()
    purge(owner, texts)
    addition_path(name).unlink(missing_ok=True)
    LabelStore(name).delete()


def import_dataset(dataset: Dataset, name: str, replace: bool = False) -> None:
    """Store a dataset. With `replace`, an imported one of this name goes, with its labels."""
    with _changing():
        _check_name(name, may_exist=replace)
        with replacing(imported_path(name)) as file:
            file.writelines(to_line(answer).encode() for answer in dataset)
            file.flush()
            # Only once the new answers are written, and before they can meet the old labels.
            if _is_stored(name):
                _end_version(name)


def rewrite_answers(name: str, answers: Iterable[Answer]) -> None:
    """Write the file of a dataset that is `held` anew. Its labels stay."""
    write_text(imported_path(name), "".join(map(to_line, answers)))


def extend_dataset(name: str, answers: Sequence[Answer]) -> None:
    """Append answers, making the dataset if need be. With none, only check the name.

    Several processes may do so at once, and the cost does not grow with the dataset.
    """
    _check_name(name, may_exist=name in imported_names())
    if answers:
        with _changing():
            path = imported_path(name)
            before = path.stat() if path.exists() else None
            append_answers(path, answers)
            # No result depends on unlabelled answers, so a server's recording makes none stale.
            if before and not any(answer.is_labelled for answer in answers):
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def labels_at_stake(name: str) -> int:
    """Count the answers of an imported dataset that hold a label, from its file or made since."""
    _check_stored(name)
    try:
        return sum(has_verdict(answer) for answer, _ in current_answers(name))
    except ClaimSieveError:  # A damaged dataset is the one that most needs removing.
        return sum(edit.answer is not None for edit in LabelStore(name).latest().values())


def remove_dataset(name: str) -> None:
    """Delete an imported dataset and its labels, its jobs and its text in the cache."""
    with _changing():
        _check_stored(name)
        _end_version(name)
        imported_path(name).unlink(missing_ok=True)


@dataclass(frozen=True)
class DatasetVersion:
    """An imported dataset, from its import until it is replaced or removed."""

    name: str
    owner: str

    @classmethod
    def of(cls, name: str) -> "DatasetVersion":
        return cls(name, _owner(name))

    @property
    def is_first(self) -> bool:
        """Whether no dataset of this name was ever replaced or removed."""
        return not _version_path(self.name).exists()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep this version in place during a read or a write. Raise if it has ended."""
        with _changing():
            if self != DatasetVersion.of(self.name) or self.name not in imported_names():
                raise ClaimSieveError(f"The dataset {self.name!r} was replaced or removed.")
            yield


def _with_features_of(answer: Answer, annotated: Answer | None) -> Answer:
    """Add the features of `annotated`, if it was made from the same claims."""
    if not annotated or annotated.question != answer.question:
        return answer
    if not has_same_claims(answer, annotated):
        return answer
    featured = with_features(answer, [claim.features for claim in annotated.claims])
    return with_origin(featured, stamps=annotated.origin.stamps)


def update_dataset(version: DatasetVersion, answers: Iterable[Answer]) -> None:
    """Store the features of these answers in an imported dataset. No label is read or changed.

    An answer whose claims were split or merged while it was being annotated is left as it is.
    """
    name = version.name
    annotated, store = {answer.id: answer for answer in answers}, LabelStore(name)
    with version.locked():
        originals, edits = stored_answers(name), store.latest()
        rewrite_answers(name, (_with_features_of(a, annotated.get(a.id)) for a in originals))
        for original in originals:
            edit = edits.get(original.id)
            if edit and not has_same_claims(original, current := edited(original, edit)):
                featured = _with_features_of(current, annotated.get(original.id))
                if featured != current:
                    store.amend(edit, edit_line(featured, judged_unknown(original, edit)))


@dataclass(frozen=True)
class Snapshot:
    """A dataset at one moment. The stamp changes with its content, its labels and the code.

    Unlabelled answers that a server appends change only `size`, which no stored result is keyed by.
    """

    data: str
    stamp: str
    owner: str = ""
    columns: tuple[tuple[str, str], ...] = ()
    size: Annotated[int, Field(exclude=True)] = 0

    def load(self) -> Dataset:
        return load_dataset(self.data, dict(self.columns))

    @property
    def version(self) -> DatasetVersion:
        return DatasetVersion(self.data, self.owner)

    @classmethod
    def of(cls, data: str, columns: Columns | None = None) -> "Snapshot":
        if is_named(data) and catalogue_entry(data):
            return cls(data, digest(data, code_version()))
        if is_named(data):
            path, revision, owner = imported_path(data), LabelStore(data).revision(), _owner(data)
        else:
            path, revision, owner = existing_file(data), ORIGINAL, ""
        file = path.stat()
        identity = file.st_ino if is_named(data) else file.st_size
        state = (str(path.resolve()), identity, file.st_mtime_ns, revision, code_version())
        chosen = tuple(sorted((columns or {}).items()))
        return cls(data, owner + digest(*state, *chosen), owner, chosen, file.st_size)
