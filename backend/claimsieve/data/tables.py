"""A table with one row a claim: what its columns mean, and its rows as native records."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from claimsieve.data.calls import read_request
from claimsieve.data.cells import (
    decimal_mark,
    is_label,
    is_missing,
    looks_numeric,
    read_label,
    read_list,
    read_nested,
    read_number,
)
from claimsieve.data.chats import is_call, is_chat
from claimsieve.data.native import NativeRecord
from claimsieve.data.opening import Entry, at, located
from claimsieve.data.records import details, find_columns
from claimsieve.data.roles import (
    NAMES,
    REFERENCE_NAMES,
    SAMPLE_NAME,
    VERDICT_NAMES,
    Columns,
    Roles,
    feature_name,
    folded,
    look_up,
    names_of,
)
from claimsieve.errors import ClaimSieveError, warn

_OF_THE_ANSWER = ("group", "reference", "samples", "system", "history", "model")
# Steps under these headers are what `parents` refers to, whatever the cells say.
_SURELY_STEPS = {"claim_id", "step", "position", "claim_index", "step_number", "id"}
_WHO = r"annotator|rater|label?ler|reviewer|worker|coder|completed_by|labell?ed_by"
_ANNOTATOR = re.compile(rf"(?:{_WHO})(?:_id|_name|_email)?")
_COUNTED = r"step|claim|sentence|row|line|item|task|turn|question|answer|response|sample|page"
# These tell how a label was made or where a row stands, and nothing that a new answer would bring.
_METADATA = re.compile(
    rf"|(.*_)?[uq]?id|.*_at|index|idx|row|line|no|nr|num|number|order|unnamed_\d+|index_level_\d+|"
    rf"({_COUNTED})_?(id|no|nr|num|number|index|idx)|({_WHO}|label|annotation)s?(_.*|\d+)?|"
    r"(.*_)?label|(.*_)?time(_spent|_taken|_m?s|_sec|_seconds)?|(.*_)?timestamp|(.*_)?date|"
    r"duration(_.*)?|elapsed(_.*)?|seconds|agreement|seed|version|round|batch|fold|split|user|task|"
    r"project|(.*_)?is_correct|final_answer.*|first_error.*"
)
_OF_A_CLAIM = ("question", "claim", "id", "step", "parents")
_NEVER_FEATURES = {*names_of("label", "reference"), *REFERENCE_NAMES}
_WORD_BEFORE_NUMBER = re.compile(r"(?:\b(?:step|claim|sentence)s?[\s_-]*#?|#)\s*(?=\d)")
_NAME = re.compile(r"""[^\s,;|&\[\](){}'"]+""")
_RANGE = re.compile(r"(\d{1,3})[-–](\d{1,3})")
_NO_STEP = {"-", "–", "—", "and"}
_THE_QUESTION = {"the", "question", "problem", "given", "q"}


def as_cell(value: object) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return "" if value is None or value != value else str(value).strip()


def _column(table: list[Entry], name: str) -> list[str]:
    return [as_cell(look_up(row.value, name)) for row in table]


def _is_numeric(cells: list[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(looks_numeric, filled)) > len(filled)


def is_claim_row(record: Mapping[str, object], roles: Roles) -> bool:
    """Whether a record of JSON or Parquet is one claim, and so a row of a table."""
    if "claims" in record or roles.chosen.get("answer") or roles.chosen.get("claim") == "":
        return False
    found = roles.guess(record, ("claim", "step", "parents"))
    if "claim" in found:
        is_named = "claim" in roles.chosen or "text" not in record
        return is_named and isinstance(record.get(found["claim"]), str)
    step = record.get(found.get("step", ""))
    if isinstance(step, str) and len(step.split()) > 2:
        return "text" not in record
    return "text" in record and ("parents" in found or ("step" in found and "label" in record))


def _claim_columns(
    table: list[Entry], typical: Mapping[str, object], roles: Roles
) -> dict[str, str] | None:
    """Map roles to headers. None for a table with one row an answer."""

    def repeats(role: str) -> bool:
        return role in columns and len(set(_column(table, columns[role]))) < len(table)

    columns = roles.guess(typical, _OF_A_CLAIM)
    free = (name for name in typical if name not in columns.values())
    text = next((name for name in free if folded(name) == "text"), None)
    if "claim" not in {*columns, *roles.chosen} and not roles.chosen.get("answer"):
        steps = _column(table, columns["step"]) if "step" in columns.keys() - roles.chosen else []
        if any(len(cell.split()) > 2 for cell in steps):
            columns["claim"] = columns.pop("step")
        elif text and (repeats("id") or columns.keys() & {"parents", "step"}):
            columns["claim"] = text
    if "claim" not in columns or isinstance(look_up(typical, columns["claim"]), list):
        return None
    verdicts = [name for name in typical if folded(name) in VERDICT_NAMES]
    roles.scores |= {name for name in verdicts if not all(map(is_label, _column(table, name)))}
    columns |= roles.guess(typical, ("question",), chats=False)
    columns |= roles.guess(typical, NAMES.keys() - {*_OF_A_CLAIM, "answer", "spans"})
    columns.pop("answer", None)
    guessed = {role: name for role, name in columns.items() if role not in roles.chosen}
    if "context" in guessed and _is_numeric(_column(table, guessed["context"])):
        del columns["context"]
    # An `id` that never repeats, while the question does, names the claim and not the answer.
    if folded(guessed.get("id", "")) == "id" and repeats("question") and not repeats("id"):
        name = columns.pop("id")
        if "step" not in roles.chosen:
            columns.setdefault("step", name)
    for name in typical:
        if _ANNOTATOR.fullmatch(folded(name)):
            columns.setdefault("annotator", name)
    return columns


def step_names(cell: str) -> list[str]:
    """List the steps that a cell names.

    >>> step_names("Steps 1 and 2."), step_names("['c1', 'c2']"), step_names("n/a")
    (['1', '2'], ['c1', 'c2'], [])
    """
    found = _NAME.findall(_WORD_BEFORE_NUMBER.sub("", cell.casefold()))
    names = (re.sub(r"\.0*$|:$", "", name) for name in found)
    return [name for name in names if name not in _NO_STEP and not is_missing(name)]


def _first_step(parents: list[str]) -> int:
    """Say where unnumbered steps start: people count "step 1" from 1, and programs from 0."""
    worded = [cell for cell in parents if _WORD_BEFORE_NUMBER.search(cell.casefold())]
    return int(bool(worded) and not any("0" in step_names(cell) for cell in worded))


def _parent_positions(cell: str, position: Mapping[str, int]) -> list[int]:
    found = []
    for name in step_names(cell):
        ends = _RANGE.fullmatch(name)
        if name in position:
            found.append(position[name])
        elif ends and ends[1] in position and ends[2] in position:
            first, last = sorted((position[ends[1]], position[ends[2]]))
            found.extend(range(first, last + 1))
        elif name not in _THE_QUESTION:
            steps = list(position)
            raise ClaimSieveError(
                f"unknown parent {name!r}; this answer's claims run from {steps[0]} to {steps[-1]}"
            )
    return found


@dataclass(frozen=True)
class _Row:
    """A row whose cells are looked up by their role."""

    entry: Entry
    columns: Columns

    def __getitem__(self, role: str) -> str:
        return self.cell(self.columns[role]) if role in self.columns else ""

    def cell(self, name: str) -> str:
        return as_cell(look_up(self.entry.value, name))

    def error(self, cause: str) -> ClaimSieveError:
        return at(self.entry.source, self.entry.place, ClaimSieveError(cause))


def _runs(rows: list[_Row]) -> list[list[_Row]]:
    """Group rows by id, or else while one question runs on. A blank continues the row above."""
    answers: dict[object, list[_Row]] = {}
    key: object = None
    # Where one thing is asked of many contexts, only the context tells the answers apart.
    by_context = len({row["question"] for row in rows} - {""}) == 1
    for row in rows:
        first = answers[key][0] if answers else None
        if row["id"]:
            key = row["id"]
        elif (
            first is None
            or row["question"] not in ("", first["question"])
            or (row["step"] and row["step"] == first["step"])
            or (by_context and not row["step"] and row["context"] not in ("", first["context"]))
        ):
            key = (row.entry.place,)
        answers.setdefault(key, []).append(row)
    return list(answers.values())


def _by_answer(rows: list[_Row]) -> list[list[_Row]]:
    """Group rows into answers. With no ids, the same claims under two annotators are one."""
    claims = {(row["question"], row["claim"], row["annotator"]) for row in rows}
    if any(row["id"] for row in rows) or len({claim[:2] for claim in claims}) == len(claims):
        return _runs(rows)
    by_annotator: dict[str, list[_Row]] = {}
    for row in rows:
        by_annotator.setdefault(row["annotator"], []).append(row)
    answers: dict[object, list[_Row]] = {}
    for own in by_annotator.values():
        times: Counter[object] = Counter()
        for run in _runs(own):
            content = (run[0]["question"], *(row["claim"] for row in run))
            times[content] += 1
            answers.setdefault((content, times[content]), []).extend(run)
    return list(answers.values())


def _counts_rows(name: str, answers: list[list[_Row]]) -> bool:
    """Whether a column runs 0, 1, 2 or 1, 2, 3 down every answer."""
    for rows in answers:
        steps = ["".join(step_names(row.cell(name))) for row in rows]
        steps = list(dict.fromkeys(steps)) if rows[0]["annotator"] else steps
        start = int(steps[0] == "1")
        if len(rows) > 1 and len(steps) == 1 and len({row["claim"] for row in rows}) > 1:
            return False
        if steps != [str(start + place) for place in range(len(steps))]:
            return False
    return any(len(rows) > 1 for rows in answers)


def _explains_parents(name: str, answers: list[list[_Row]]) -> bool:
    """Whether every parent is another row, by this column or, for "", by its position from 0."""
    for rows in answers:
        steps = ["".join(step_names(r.cell(name))) if name else str(n) for n, r in enumerate(rows)]
        position = {step: place for place, step in enumerate(dict.fromkeys(steps))}
        try:
            parents = [_parent_positions(row["parents"], position) for row in rows]
        except ClaimSieveError:
            return False
        is_own_parent = any(position[s] in own for s, own in zip(steps, parents, strict=True))
        if is_own_parent or len(position) < len({row["claim"] for row in rows}):
            return False
    return True


def _by_step(rows: list[_Row], first_step: int) -> dict[str, list[_Row]]:
    """Map each step to its rows, one for each time that it was labelled."""
    steps: dict[str, list[_Row]] = {}
    times: Counter[tuple[str, str]] = Counter()
    unnumbered: dict[tuple[str, int], str] = {}
    for row in rows:
        times[row["claim"], row["annotator"]] += 1
        occurrence = (row["claim"], times[row["claim"], row["annotator"]])
        step = "".join(step_names(row["step"]))
        step = step or unnumbered.setdefault(occurrence, str(first_step + len(steps)))
        same = steps.setdefault(step, [])
        if same and same[0]["claim"] != row["claim"]:
            raise same[0].error(
                f"step {step} occurs twice in one answer, with another claim at {row.entry.place}"
            )
        same.append(row)
    if all(step.isdecimal() and len(step) < 10 for step in steps):
        return dict(sorted(steps.items(), key=lambda pair: int(pair[0])))
    return steps


@dataclass(frozen=True)
class _Table:
    """What holds for every answer of a table. `features` gives each one's decimal mark."""

    features: dict[str, str | None]
    samples: list[str]
    has_edges: bool
    first_step: int
    yes_is_wrong: bool

    def claim(self, same: list[_Row], position: Mapping[str, int]) -> dict[str, Any]:
        first = same[0]
        if not first["claim"]:
            raise first.error("the claim is blank")
        parents: list[int] = []
        labels: dict[bool | None, _Row] = {}
        for row in same:
            with located(row.entry.source, row.entry.place):
                parents += _parent_positions(row["parents"], position)
                labels[read_label(row["label"], self.yes_is_wrong)] = row
        if True in labels and False in labels:
            raise labels[False].error(
                "the labels disagree. This claim is false here but true at "
                f"{labels[True].entry.place}. Settle which it is"
            )
        features = {}
        for name, mark in self.features.items():
            if not is_missing(cell := first.cell(name)):
                with located(first.entry.source, f"{first.entry.place}, column {name!r}"):
                    features[feature_name(name)] = read_number(cell, mark)
        return {
            "text": first["claim"],
            "parents": parents if self.has_edges else None,
            "label": next((label for label in labels if label is not None), None),
            "features": features,
        }

    def record(self, rows: list[_Row]) -> NativeRecord:
        first, questions = rows[0], {row["question"] for row in rows} - {""}
        if len(questions) != 1:
            cause = f"the id {first['id']!r} has several questions" if questions else "no question"
            raise first.error(cause)
        cells = {role: next((r[role] for r in rows if r[role]), "") for role in _OF_THE_ANSWER}
        values = {role: read_list(cell) for role, cell in cells.items()}
        contexts = map(read_list, dict.fromkeys(row["context"] for row in rows))
        values["context"] = [p for c in contexts for p in (c if isinstance(c, list) else [c])]
        record = details(values | {"id": first["id"]}, filter(None, map(first.cell, self.samples)))
        for key in ("labelled_by", "labels_about"):
            if said := dict.fromkeys(filter(None, (row.cell(key) for row in rows))):
                record[key] = ", ".join(said)
        steps = _by_step(rows, self.first_step)
        position = {step: place for place, step in enumerate(steps)}
        claims = [self.claim(same, position) for same in steps.values()]
        question = questions.pop()
        if is_chat(request := read_nested(question)) or is_call(request):
            with located(first.entry.source, first.entry.place):
                question = read_request(request).question
        return NativeRecord(record, question=question, claims=claims)


def _features(table: list[Entry], names: list[str], roles: Roles) -> dict[str, str | None]:
    """Map to its decimal mark each column of numbers that is not about the labelling."""
    marks = {}
    for name in names:
        is_a_label = folded(name) in _NEVER_FEATURES and name not in roles.scores
        is_metadata = is_a_label or _METADATA.fullmatch(folded(name))
        cells = _column(table, name)
        if (is_metadata and feature_name(name) not in roles.features) or not _is_numeric(cells):
            continue
        marks[name] = decimal_mark(cells)
        if gaps := [row for row, cell in zip(table, cells, strict=True) if is_missing(cell)]:
            warn(
                f"{gaps[0].source}: the column {name!r} has no value in {len(gaps):,} of "
                f"{len(table):,} rows, first at {gaps[0].place}. A feature with gaps is dropped "
                "when a filter is fitted. Fill them to use it."
            )
    return marks


def _answers_of_claims(table: list[Entry], columns: dict[str, str], roles: Roles) -> list[Entry]:
    rows = [_Row(entry, columns) for entry in table]
    answers = _by_answer(rows)
    free = [name for name in table[0].value if name not in columns.values()]
    counters = [name for name in free if _counts_rows(name, answers)]
    # To miss the column that numbers the steps would shift every parent by one.
    if "step" not in roles.chosen and folded(columns.get("step", "")) not in _SURELY_STEPS:
        named = columns.pop("step", "")
        candidates = [*([named] if named else counters), "", *free]
        if step := next((name for name in candidates if _explains_parents(name, answers)), named):
            columns["step"] = step
    samples = [name for name in free if SAMPLE_NAME.fullmatch(folded(name))]
    taken = {*counters, *samples, *columns.values()}
    features = _features(table, [name for name in free if name not in taken], roles)
    roles.note(columns | {name: name for name in free if name == "labels_about"})
    roles.used |= dict.fromkeys(samples, "samples") | dict.fromkeys(features, "features")
    parents = [row["parents"] for row in rows]
    yes_is_wrong = roles.yes_is_wrong(columns.get("label", ""))
    whole = _Table(features, samples, any(parents), _first_step(parents), yes_is_wrong)
    entries = []
    for together in answers:
        first = together[0]
        try:
            entries.append(first.entry._replace(value=whole.record(together)))
        except ClaimSieveError as error:
            entries.append(first.entry._replace(value={"id": first["id"]}, problem=error))
    return entries


def table_entries(table: list[Entry], roles: Roles) -> list[Entry]:
    """Give one entry for each answer of a table, whether a row is an answer or a claim."""
    firsts = {name: next(filter(None, _column(table, name)), "") for name in table[0].value}
    typical = roles.structured(firsts, is_row=True)
    with located(table[0].source):
        roles.check_choices(typical)
        columns = _claim_columns(table, typical, roles)
        if columns is None:
            found = find_columns(typical, roles)
            roles.note({r: name for r, name in found.items() if r not in ("step", "parents")})
            return table
        if "question" not in columns:
            roles.note(columns)
            raise roles.lacking("question", firsts)
    return _answers_of_claims(table, columns, roles)
