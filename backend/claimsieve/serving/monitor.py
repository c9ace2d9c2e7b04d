"""What is remembered of a served filter: one SQLite file, shared by workers, with no text in it."""

import multiprocessing
import socket
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from claimsieve.errors import ClaimSieveError, first_problem
from claimsieve.evaluation.drift import WINDOW, Observation, Window, references_of
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.hashing import digest
from claimsieve.store.database import transaction
from claimsieve.store.files import owned

FIGURES = ("answers", "claims", "kept", "empty", "warned")

_FORMAT_1 = (
    "CREATE TABLE about (name TEXT, filter TEXT, wealth TEXT, alarm_time REAL)",
    "CREATE TABLE questions (hash INTEGER PRIMARY KEY)",
    "CREATE TABLE totals (name TEXT, label TEXT, value REAL, PRIMARY KEY (name, label))",
    f"CREATE TABLE minutes (minute INTEGER PRIMARY KEY, {', '.join(FIGURES)}, evidence REAL)",
)
# Formats 1 and 2 differed only in the wealth of a test martingale, whose inverse is a p-value.
_TO_FORMAT_3 = (
    "ALTER TABLE about RENAME COLUMN wealth TO drift",
    """UPDATE about SET drift = json_object(
        'questions', json_extract(drift, '$.questions'),
        'alarm_at', json_extract(drift, '$.alarm_at'))""",
    "ALTER TABLE minutes RENAME COLUMN evidence TO p_value",
    "UPDATE minutes SET p_value = MIN(1, 1 / p_value)",
    "CREATE TABLE servers (number INTEGER PRIMARY KEY, process TEXT)",
    "CREATE TABLE counts (server, name, label, value REAL, PRIMARY KEY (server, name, label))",
    "INSERT INTO counts SELECT 0, * FROM totals",
    "DROP TABLE totals",
    # The filter's hashes of single words could be undone with a dictionary.
    "PRAGMA secure_delete = ON",
    "UPDATE about SET filter = json_replace(filter, '$.provenance.vocabulary', NULL)",
)
_MIGRATIONS = (_FORMAT_1, (), _TO_FORMAT_3)
_ADD_COUNT = """INSERT INTO counts VALUES (?, ?, ?, ?)
    ON CONFLICT (server, name, label) DO UPDATE SET value = value + excluded.value"""
_TOTALS = """SELECT name, label, SUM(value) FROM counts
    WHERE server = COALESCE(?, server) GROUP BY name, label"""
_ADD_MINUTE = f"""INSERT INTO minutes VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (minute) DO UPDATE SET
    {", ".join(f"{name} = {name} + excluded.{name}" for name in FIGURES)},
    p_value = excluded.p_value"""
_PERIODS = f"""SELECT MIN(minute) * 60, {", ".join(f"SUM({name})" for name in FIGURES)},
    MIN(p_value) FROM minutes GROUP BY minute / ? ORDER BY 1"""
_WINDOW = TypeAdapter(Window)
# Short, as a failed write is tried again and `/metrics` waits for it.
_WAIT_SECONDS = 2


@dataclass
class Tally:
    """What one worker has seen since it last wrote. `counts` go by a name and a label."""

    counts: dict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(int))
    # The hash of each new question, and what was noted of its answer's risks.
    observations: list[tuple[str, Observation]] = field(default_factory=list)


class Period(NamedTuple):
    """`start` is in seconds since 1970, and `p_value` is the least that a minute ended with."""

    start: int
    answers: int
    claims: int
    kept: int
    empty: int
    warned: int
    p_value: float | None


class Reading(NamedTuple):
    name: str
    window: Window = Window()
    alarm_time: float | None = None
    totals: Mapping[tuple[str, str], float] = {}

    def total(self, name: str, label: str = "") -> int:
        return int(self.totals.get((name, label), 0))


def monitor_path(sieve: ClaimFilter) -> Path:
    """Give a filter's monitor file. It follows the calibration, and not the filter's file name."""
    first = sieve.calibrated_form
    scores = {group: saved.finite_scores for group, saved in first.calibrations.items()}
    others = [each for each in references_of(sieve).values() if each != first.drift_reference]
    identity = digest(
        sieve.alpha, sieve.provenance.fingerprint, scores, first.drift_reference, *others
    )
    return owned("monitors") / f"{identity[:16]}.sqlite"


def monitors() -> list["Monitor"]:
    """List the monitors of this state folder, with the last one written to first."""
    paths = owned("monitors").glob("*.sqlite")
    return [Monitor(path) for path in sorted(paths, key=lambda path: -path.stat().st_mtime)]


def _reading(database: sqlite3.Connection, server: int | None) -> Reading:
    """Its totals are those of one server, or of all."""
    about = database.execute("SELECT name, drift, alarm_time FROM about").fetchone()
    if about is None:
        raise sqlite3.DatabaseError("a part of it is missing")
    name, window, alarm_time = about
    totals = {(row[0], row[1]): row[2] for row in database.execute(_TOTALS, (server,))}
    return Reading(name, _WINDOW.validate_json(window), alarm_time, totals)


def _store(database: sqlite3.Connection, window: Window, alarm_time: float | None) -> None:
    stored = (_WINDOW.dump_json(window).decode(), alarm_time)
    database.execute("UPDATE about SET drift = ?, alarm_time = ?", stored)


def _holds(lock: FileLock) -> bool:
    with suppress(Timeout):
        lock.acquire(blocking=False)
    return lock.is_locked


def _join(database: sqlite3.Connection, path: Path) -> tuple[int, FileLock]:
    """Find this server's number: that of its other workers, or the first that no server holds.

    So servers that run at once count apart, and one that restarts takes up its counts again.
    The number stays taken for as long as the lock lives.
    """
    server = multiprocessing.parent_process() or multiprocessing.current_process()
    process = f"{socket.gethostname()} {server.pid}"
    own = database.execute("SELECT number FROM servers WHERE process = ?", (process,)).fetchone()
    for number in own or count():
        lock = FileLock(path.with_suffix(f".{number}.lock"), thread_local=False)
        if _holds(lock):
            break
    database.execute("REPLACE INTO servers VALUES (?, ?)", (number, process))
    return number, lock


def _first_answers(database: sqlite3.Connection, tally: Tally) -> list[Observation]:
    """Note the tally's questions, and keep the first answer to each: repeats are no evidence."""
    note = "INSERT OR IGNORE INTO questions VALUES (?)"
    return [
        observation
        for question, observation in tally.observations
        if database.execute(note, (int(question, 16),)).rowcount
    ]


@dataclass(frozen=True)
class Monitor:
    """One that a server has opened gives that server's counts, and any other those of all."""

    path: Path
    server: int | None = None
    _lock: FileLock | None = None

    @classmethod
    def of(cls, sieve: ClaimFilter, name: str) -> "Monitor":
        """Open the filter's monitor for a server. It is made if there is none."""
        path = monitor_path(sieve)
        with cls(path)._opened(write=True) as database:
            if database.execute("SELECT 1 FROM about").fetchone() is None:
                saved = sieve.to_json()
                database.execute("INSERT INTO about VALUES ('', ?, '{}', NULL)", (saved,))
            database.execute("UPDATE about SET name = ?", (name,))
            return cls(path, *_join(database, path))

    @cached_property
    def sieve(self) -> ClaimFilter:
        with self._opened() as database:
            (saved,) = database.execute("SELECT filter FROM about").fetchone()
            return ClaimFilter.from_json(saved, str(self.path))

    def record(self, tally: Tally, now: float | None = None) -> Reading:
        """Add a server's tally, whole or not at all, and give the new reading."""
        references = references_of(self.sieve)
        now = now or time.time()
        with self._opened(write=True) as database:
            if self._lock:
                _holds(self._lock)  # The worker that held it may have gone.
            before = _reading(database, self.server)
            window = before.window.after(references, _first_answers(database, tally))
            _store(database, window, before.alarm_time or (now if window.alarm_at else None))
            counts = [(self.server, *key, value) for key, value in tally.counts.items()]
            database.executemany(_ADD_COUNT, counts)
            figures = [tally.counts.get((name, ""), 0) for name in FIGURES]
            if any(figures):
                database.execute(_ADD_MINUTE, (int(now // 60), *figures, window.p_value))
            return _reading(database, self.server)

    def acknowledge(self) -> None:
        """End the alarm, and test only the questions from now on. All counts stay."""
        with self._opened(write=True) as database:
            _store(database, Window(_reading(database, self.server).window.questions), None)

    def read(self) -> Reading:
        with self._opened() as database:
            return _reading(database, self.server)

    def mismatch_share(self) -> float:
        """Give the share of the latest answers that had a mismatch, over whole minutes."""
        answers = warned = 0
        with self._opened() as database:
            for row in database.execute("SELECT answers, warned FROM minutes ORDER BY minute DESC"):
                answers, warned = answers + row[0], warned + row[1]
                if answers >= WINDOW:
                    break
        return warned / max(answers, 1)

    def history(self, most: int = 120) -> list[Period]:
        """Give the figures over time, in about `most` periods of whole minutes."""
        with self._opened() as database:
            (span,) = database.execute("SELECT MAX(minute) - MIN(minute) FROM minutes").fetchone()
            minutes = (span or 0) // most + 1
            return [Period(*row) for row in database.execute(_PERIODS, (minutes,))]

    @contextmanager
    def _opened(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with transaction(
                self.path, _MIGRATIONS, write=write, timeout=_WAIT_SECONDS
            ) as database:
                yield database
        except ValidationError as error:
            cause = first_problem(error)
            raise ClaimSieveError(f"{self.path}: the monitor is damaged: {cause}.") from None
