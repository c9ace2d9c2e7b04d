"""Any readable file, DataFrame or iterable of records as answers, or as questions to answer.

`sources` gives a file's records, `roles` finds what each field holds, `records` and `tables` put
them into the native format, and `native` makes an `Answer` of each.
"""

import itertools
import sys
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from claimsieve.data.answers import Answer, Dataset, checked_answers, with_false_spans
from claimsieve.data.calls import join_batches
from claimsieve.data.native import from_record
from claimsieve.data.opening import (
    Entry,
    NoAnswerError,
    at,
    file_kind,
    located,
    read_text,
    unpacked_name,
)
from claimsieve.data.prompts import may_hide_passages
from claimsieve.data.records import native_records, question_record
from claimsieve.data.roles import Columns, Roles, folded, names_of
from claimsieve.data.sheets import TABLE_KINDS, Shape, read_sheet
from claimsieve.data.sources import (
    IN_MEMORY,
    JSON_KINDS,
    PARQUET_KINDS,
    file_entries,
    gathered,
    object_entries,
    record_entries,
)
from claimsieve.errors import ClaimSieveError, warn

PYTHON_ADVICE = "columns={{{role!r}: {name!r}}}"


class Unreadable(NamedTuple):
    """A line or record that gave no answer."""

    id: str
    error: str


class Pending(NamedTuple):
    """A native record that has yet to be checked and split. It can go to another process."""

    source: Path | str
    place: str
    unnamed: str
    record: Any
    problem: ClaimSieveError | None = None

    def answer(self) -> Answer:
        if self.problem:
            raise self.problem
        if isinstance(self.record, Answer):
            return self.record
        with located(self.source, self.place):
            return from_record(self.record, self.unnamed)


def _id_of(value: Any, *keys: str) -> str:
    given = map(value.get, [*keys, "custom_id", "id"]) if isinstance(value, dict) else ()
    return next((str(name) for name in given if isinstance(name, str | int) and name != ""), "")


def _pending(entries: Iterable[Entry], roles: Roles, whole: object) -> Iterator[Pending]:
    number = 0
    for source, place, value, problem in join_batches(entries):
        records: list[Any] = [value]
        if not problem and not isinstance(value, Answer):
            try:
                records = native_records(value, roles)
            except ClaimSieveError as error:
                problem = at(source, place, error)
        if problem:
            ids = (name for name, role in roles.used.items() if role == "id")
            records = [{"id": _id_of(value, *ids)}]
        for record in records:
            number += 1
            yield Pending(source, place, f"answer-{number}", record, problem)
    if not number:
        raise ClaimSieveError(f"{whole}: it holds no answers.")
    with located(str(whole)):
        roles.check_choices()


def tell(source: object, roles: Roles) -> None:
    if roles.account:
        print(f"{source}: {roles.account}", file=sys.stderr)


def answer_of(pending: Pending | Answer) -> Answer | Unreadable:
    """Check and split a record. This is the costly half of reading."""
    if isinstance(pending, Answer):
        return pending
    try:
        return pending.answer()
    except ClaimSieveError as error:
        return Unreadable(_id_of(pending.record) or pending.unnamed, str(error))


def each_record(
    path: Path, columns: Columns | None = None, features: Sequence[str] = ()
) -> Iterator[Pending]:
    """Yield each record, not yet checked or split. The path `-` is standard input."""
    roles, is_told = Roles(columns or {}, features=features), False
    for pending in _pending(file_entries(Path(path), roles, Shape()), roles, path):
        if not is_told and not pending.problem:
            tell(path, roles)
            is_told = True
        yield pending


def _sound(records: Iterable[Pending]) -> Iterator[tuple[Pending, Answer]]:
    """Yield the answers, and raise at a bad record. Warn once of requests that got no answer."""
    first, unanswered, total = None, 0, 0
    for pending in records:
        total += 1
        if isinstance(pending.problem, NoAnswerError):
            first, unanswered = first or pending.problem, unanswered + 1
        else:
            yield pending, pending.answer()
    if first and unanswered == total:
        raise first
    if first:
        warn(f"Left out {unanswered:,} of {total:,} requests, which got no answer. First: {first}")


def _merged(first: Answer, again: Answer, where: str, roles: Roles) -> Answer:
    """Give one answer for two records with its id, as an export has for two raters or metrics."""
    same = [(each.question_key, each.content_key, each.writer) for each in (first, again)]
    if same[0] != same[1] or not roles.account:
        advice = f". To read without ids, use {roles.advice.format(role='id', name='')}"
        raise ClaimSieveError(f"the id {first.id!r} is already used at {where}{advice}")
    labels = [[claim.label for claim in answer.claims] for answer in (first, again)]
    if labels[0] != labels[1] and first.is_labelled and again.is_labelled:
        raise ClaimSieveError(f"the labels of {first.id!r} disagree with those at {where}")
    return first if first.is_labelled else again


def answers_of(entries: Iterable[Entry], roles: Roles, source: str, name: str) -> Dataset:
    answers: dict[str, Answer] = {}
    places: dict[str, tuple[Path | str, str]] = {}
    unmarked = []
    for entry, answer in _sound(_pending(entries, roles, source)):
        if isinstance(entry.record, dict) and entry.record.get("label") == []:
            unmarked.append(answer.id)
        if answer is entry.record and answer.id in answers and answer.id == answer.content_key[:12]:
            # Identical answers that were given no id share one made from their content.
            answer = replace(answer, id=f"{answer.id}-{len(answers) + 1}")
        if answer.id in answers:
            file, place = places[answer.id]
            with located(entry.source, entry.place):
                where = place if file == entry.source else f"{file}, {place}"
                answers[answer.id] = _merged(answers[answer.id], answer, where, roles)
        else:
            answers[answer.id], places[answer.id] = answer, (entry.source, entry.place)
    if any(answer.labelling.false_spans for answer in answers.values()):
        for each in unmarked:
            if answers[each].text is not None and not answers[each].is_labelled:
                answers[each] = with_false_spans(answers[each], [])
        _warn_if_none_is_true(source, answers.values())
    _warn_of_lookalikes(source, {answer.group for answer in answers.values() if answer.group})
    if "context" not in roles.chosen and not any(name.endswith("layout") for name in roles.layouts):
        warn_of_missed_passages(source, list(answers.values()), roles.advice)
    return Dataset(tuple(answers.values()), name)


def warn_of_missed_passages(source: str, answers: Sequence[Answer], advice: str) -> None:
    if (count := may_hide_passages(answers)) > len(answers) / 2:
        warn(
            f"{source}: {count:,} of {len(answers):,} answers have long prompts in which no "
            "passages were found, so their claims are checked against no source. Put the passages "
            "between <context> and </context> in the prompt, or give them as `context`. If there "
            f"are none, say so with {advice.format(role='context', name='')}."
        )


def read_files(paths: Sequence[Path], roles: Roles, shape: Shape | None = None) -> Dataset:
    """Read the answers of one file, or of several such as a batch's input and output."""
    entries = (entry for path in paths for entry in file_entries(path, roles, shape or Shape()))
    return answers_of(entries, roles, ", ".join(map(str, paths)), unpacked_name(paths[0]).stem)


def read_dataset(path: Path, columns: Columns | None = None) -> Dataset:
    roles = Roles(columns or {})
    dataset = read_files([path], roles)
    tell(path, roles)
    return dataset


def read_records(data: Any, columns: Columns | None = None) -> Dataset:
    """Read a pandas DataFrame, or any iterable of dicts or answers, as a file of them.

    >>> (answer,) = read_records([{"question": "2 + 2?", "text": "We add. It is 4."}])
    >>> answer.id, len(answer.claims)
    ('answer-1', 2)
    """
    if isinstance(data, Dataset):
        return data
    roles = Roles({} if columns is None else columns, PYTHON_ADVICE)
    dataset = answers_of(gathered(object_entries(data), roles), roles, IN_MEMORY, "dataset")
    tell(IN_MEMORY.capitalize(), roles)
    return dataset


def _warn_if_none_is_true(source: str, answers: Collection[Answer]) -> None:
    unlabelled = sum(not answer.is_labelled for answer in answers)
    if unlabelled and not any(answer.is_error_free for answer in answers):
        warn(
            f"{source}: {unlabelled:,} answers have no span labels, and count as unlabelled. For "
            "an answer that was checked and has no false span, write []."
        )


def _warn_of_lookalikes(source: str, groups: set[str]) -> None:
    spellings: dict[str, str] = {}
    for group in sorted(groups):
        plain = unicodedata.normalize("NFKC", group).casefold().strip(". ")
        if (other := spellings.setdefault(plain, group)) != group:
            warn(f"{source}: {other!r} and {group!r} count as two groups. Spell them alike if one.")


def as_answers(given: Any) -> Iterable[Answer]:
    """Pass answers through, and read a DataFrame or dicts as `load` does."""
    if isinstance(given, Dataset):
        return given
    if hasattr(given, "to_dict"):
        return read_records(given)
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise ClaimSieveError(f"Expected answers, a DataFrame or dicts, not {given!r:.40}.")
    first = list(itertools.islice(rest := iter(given), 1))
    every = itertools.chain(first, rest)
    are_dicts = first and isinstance(first[0], Mapping)
    return read_records(every) if are_dicts else checked_answers(every)


def _question_entries(path: Path, roles: Roles) -> Iterable[Entry]:
    if file_kind(path) in (*JSON_KINDS, *PARQUET_KINDS):
        return record_entries(path)
    if file_kind(path) not in TABLE_KINDS:
        lines = read_text(path)[0].split("\n")
        header = {folded(name) for name in lines[0].split("\t")} if "\t" in lines[0] else set()
        if not header & {*names_of("question"), folded(roles.chosen.get("question", "question"))}:
            numbered = enumerate(map(str.strip, lines), 1)
            return [Entry(path, f"line {number}", line) for number, line in numbered if line]
    return read_sheet(path, roles, Shape())


def read_questions(path: Path, columns: Columns | None = None) -> list[Answer]:
    """Read questions, each as an answer that has no claims yet."""
    roles = Roles(columns or {})
    questions: dict[str, Answer] = {}
    for number, entry in enumerate(_question_entries(path, roles), 1):
        if entry.problem:
            raise entry.problem
        with located(path, entry.place):
            question = from_record(question_record(entry.value, roles), f"answer-{number}")
            if questions.setdefault(question.id, question) is not question:
                raise ClaimSieveError(f"the id {question.id!r} is used twice")
    if not questions:
        raise ClaimSieveError(f"{path}: the file holds no questions.")
    with located(path):
        roles.check_choices()
    tell(path, roles)
    return list(questions.values())
