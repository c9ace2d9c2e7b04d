"""SQLite files that carry the version of their format."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from claimsieve.errors import ClaimSieveError
from claimsieve.store.files import make_folder

# For each version of a format, counted from 1, the statements that make it from the one before.
Migrations = Sequence[Sequence[str]]


@contextmanager
def transaction(
    path: Path, migrations: Migrations, *, write: bool = False, timeout: float = 30
) -> Iterator[sqlite3.Connection]:
    """Open the file in its latest format. Commit at the end, or roll back on an error.

    Only a writer creates a missing file. It waits up to `timeout` seconds for other writers.
    """
    try:
        if write:
            make_folder(path.parent)
        # Even a reader may have to roll back what a killed writer left.
        address = f"{path.absolute().as_uri()}?mode={'rwc' if write else 'rw'}"
        connection = sqlite3.connect(address, timeout, isolation_level=None, uri=True)
        with closing(connection) as database, database:
            is_old = _format_version(database, path, migrations) < len(migrations)
            database.execute("BEGIN IMMEDIATE" if write or is_old else "BEGIN")
            if is_old:
                _migrate(database, path, migrations)
            yield database
    except (sqlite3.Error, OSError) as error:
        raise ClaimSieveError(f"{path}: {error}. Nothing was changed.") from error


def _format_version(database: sqlite3.Connection, path: Path, migrations: Migrations) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > len(migrations):
        raise ClaimSieveError(f"{path}: format {version} needs a newer ClaimSieve.")
    return version


def _migrate(database: sqlite3.Connection, path: Path, migrations: Migrations) -> None:
    # Read again under the lock, as another process may have migrated the file meanwhile.
    for statements in migrations[_format_version(database, path, migrations) :]:
        for statement in statements:
            database.execute(statement)
    database.execute(f"PRAGMA user_version = {len(migrations)}")
