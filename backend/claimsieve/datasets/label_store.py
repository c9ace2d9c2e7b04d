"""Every labelling action, appended to SQLite, and how it is laid over an imported answer."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import Any

from claimsieve.data.answers import Answer, Claim, with_labelling, with_origin, without_samples
from claimsieve.data.native import from_record, to_line
from claimsieve.errors import ClaimSieveError
from claimsieve.store.database import transaction
from claimsieve.store.files import owned

ORIGINAL = 0
UNDO = "undo"
FEATURES = "features added"
SUGGESTION = "judge's suggestion"

# The texts of the claims that were judged to be of unknown truth, as against not yet judged.
_UNKNOWN = "judged_unknown"
# Under their own key: the native one goes with the samples, which an edit does not repeat.
_SAMPLE_LABELS = "labels_of_samples"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS edits (
    revision INTEGER PRIMARY KEY AUTOINCREMENT,
    answer_id TEXT NOT NULL,
    action TEXT NOT NULL,
    answer TEXT,               -- a native line; NULL is the answer as imported
    undo_to INTEGER NOT NULL,  -- the revision that undo restores; 0 is the answer as imported
    made_at TEXT NOT NULL
)"""
_MIGRATIONS = [[_SCHEMA, "CREATE INDEX IF NOT EXISTS by_answer ON edits (answer_id)"]]


class EditConflict(ClaimSieveError):
    """Someone else changed the answer after it was shown."""

    def __str__(self) -> str:
        return (
            "This answer was changed elsewhere, so your action was not applied. "
            "Its latest version is shown."
        )


@dataclass(frozen=True)
class Edit:
    revision: int
    answer_id: str
    action: str
    answer: str | None
    undo_to: int
    made_at: str


@dataclass(frozen=True)
class LabelStore:
    dataset: str

    @property
    def path(self) -> Path:
        return owned("labels") / f"{self.dataset}.sqlite"

    def latest(self) -> dict[str, Edit]:
        newest = "SELECT MAX(revision) FROM edits GROUP BY answer_id"
        return {edit.answer_id: edit for edit in self._select(f"revision IN ({newest})")}

    def history(self, answer_id: str) -> list[Edit]:
        return self._select("answer_id = ?", answer_id)

    def revision(self) -> int:
        newest = self._select("revision = (SELECT MAX(revision) FROM edits)")
        return newest[0].revision if newest else ORIGINAL

    def save(self, answer_id: str, seen: int, action: str, answer: str) -> int:
        """Store the new state, provided that the answer is still at the revision `seen`."""
        with self._editing(answer_id, seen) as database:
            return _append(database, answer_id, action, answer, seen)

    def undo(self, answer_id: str, seen: int) -> int:
        with self._editing(answer_id, seen) as database:
            earlier = database.execute(
                "SELECT answer, undo_to FROM edits WHERE revision = "
                "(SELECT undo_to FROM edits WHERE revision = ?)",
                [seen],
            ).fetchone()
            answer, undo_to = earlier or (None, ORIGINAL)
            return _append(database, answer_id, UNDO, answer, undo_to)

    def amend(self, edit: Edit, answer: str) -> None:
        """Add features to the latest state, with no further step to undo. A newer edit wins."""
        with suppress(EditConflict), self._editing(edit.answer_id, edit.revision) as database:
            _append(database, edit.answer_id, FEATURES, answer, edit.undo_to)

    def standing(self) -> dict[str, Edit]:
        """Give each answer's newest edit that has not been undone, the newest of all first."""
        undone, found = Counter[str](), dict[str, Edit]()
        for edit in reversed(self._select("action != ?", FEATURES)):
            undone[edit.answer_id] += 1 if edit.action == UNDO else -1
            if undone[edit.answer_id] < 0:
                found.setdefault(edit.answer_id, edit)
        return found

    def steps(self, answer_id: str) -> list[Edit]:
        """The answer's history, without the edits that only added features."""
        return [edit for edit in self.history(answer_id) if edit.action != FEATURES]

    def forget(self, answer_ids: Collection[str]) -> None:
        """Delete the history of answers that leave, which a later one with their id would meet."""
        with transaction(self.path, _MIGRATIONS, write=True) as database:
            database.executemany("DELETE FROM edits WHERE answer_id = ?", zip(answer_ids))

    def delete(self) -> None:
        for path in (self.path, self.path.with_suffix(".sqlite-journal")):
            path.unlink(missing_ok=True)

    def _select(self, condition: str, *values: str) -> list[Edit]:
        if not self.path.exists():
            return []
        with transaction(self.path, _MIGRATIONS) as database:
            rows = database.execute(
                f"SELECT * FROM edits WHERE {condition} ORDER BY revision", values
            )
            return [Edit(*row) for row in rows]

    @contextmanager
    def _editing(self, answer_id: str, seen: int) -> Iterator[sqlite3.Connection]:
        with transaction(self.path, _MIGRATIONS, write=True) as database:
            query = "SELECT MAX(revision) FROM edits WHERE answer_id = ?"
            if (database.execute(query, [answer_id]).fetchone()[0] or ORIGINAL) != seen:
                raise EditConflict
            yield database


def _append(
    database: sqlite3.Connection, answer_id: str, action: str, answer: str | None, undo_to: int
) -> int:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    row = [answer_id, action, answer, undo_to, now]
    return (
        database.execute("INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        or ORIGINAL
    )


def save_edit(
    dataset: str, answer: Answer, seen: int, action: str, unknown: Collection[str] = ()
) -> int:
    """Save the answer's new state. `unknown` holds the texts of claims judged to be unknown."""
    return LabelStore(dataset).save(answer.id, seen, action, edit_line(answer, unknown))


def edit_line(answer: Answer, unknown: Collection[str] = ()) -> str:
    """Write what is saved of an edited answer. The rest is taken from the imported one."""
    slim = replace(without_samples(answer), context=(), history=(), reference=None)
    slim = with_origin(slim, served=None)
    more = {_UNKNOWN: sorted(unknown), _SAMPLE_LABELS: answer.labelling.samples}
    return json.dumps(json.loads(to_line(slim)) | more) + "\n"


def has_same_claims(one: Answer, other: Answer) -> bool:
    """Compare the claims but for white space, which a split strips and a merge may not restore."""
    first, second = (["".join(c.text.split()) for c in each.claims] for each in (one, other))
    return first == second


def edited(original: Answer, edit: Edit | None) -> Answer:
    """Lay an edit over the imported answer. It is a draft if begun and not finished."""
    answer = _overlaid(original, json.loads(edit.answer)) if edit and edit.answer else original
    unknown = judged_unknown(original, edit)
    if not (answer.is_labelled or unknown):
        return answer
    is_finished = has_verdict(answer) and not still_to_judge(answer, unknown)
    return with_labelling(answer, draft=not is_finished)


def _overlaid(original: Answer, record: dict[str, Any]) -> Answer:
    saved = from_record(record)
    of_samples = record.get(_SAMPLE_LABELS, ())
    if len(of_samples) != len(original.samples):
        of_samples = original.labelling.samples
    labelling = replace(saved.labelling, samples=of_samples)
    answer = replace(original, claims=saved.claims, labelling=labelling)
    answer = with_origin(answer, edges_inferred=saved.origin.edges_inferred)
    if not has_same_claims(original, saved):
        return with_origin(answer, stamps=saved.origin.stamps, splitter=saved.origin.splitter)
    pairs = list(zip(original.claims, saved.claims, strict=True))
    claims = (
        Claim(old.text, new.parents, new.label, {**new.features, **old.features})
        for old, new in pairs
    )
    if all(old.parents == new.parents for old, new in pairs):
        answer = with_origin(
            with_labelling(answer, restructured=original.labelling.restructured),
            edges_inferred=original.origin.edges_inferred,
        )
    return replace(answer, claims=tuple(claims))


def has_verdict(answer: Answer) -> bool:
    return any(claim.label is not None for claim in answer.claims)


def _without_verdict(answer: Answer) -> list[int]:
    """List the claims with no label, up to the first error."""
    sound = takewhile(lambda claim: claim.label is not False, answer.claims)
    return [position for position, claim in enumerate(sound) if claim.label is None]


def judged_unknown(original: Answer, edit: Edit | None) -> set[str]:
    """Give the texts judged to be unknown. A blank in a finished imported answer is one."""
    has_step_labels = original.has_finished_labels and original.labelling.about == "steps"
    imported = _without_verdict(original) if has_step_labels else []
    saved = json.loads(edit.answer).get(_UNKNOWN, ()) if edit and edit.answer else ()
    return {*saved, *(original.claims[position].text for position in imported)}


def still_to_judge(answer: Answer, unknown: Collection[str]) -> list[int]:
    """List the claims that count as false only because nobody has come to them yet.

    Steps after an error rest on it, and need no label. Sentences from sources each stand alone.
    """
    if answer.labelling.about != "steps" and any(c.label is False for c in answer.claims):
        return []
    blank = [position for position, claim in enumerate(answer.claims) if claim.label is None]
    unjudged = blank if answer.context else _without_verdict(answer)
    return [position for position in unjudged if answer.claims[position].text not in unknown]
