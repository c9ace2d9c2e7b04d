"""Results that can be computed again. A damaged entry counts as a missing one."""

import functools
import gzip
import hashlib
import json
import shutil
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from claimsieve.store.files import PACKAGE, derived, remove_dead_drafts, replacing
from claimsieve.store.jobs import all_jobs

T = TypeVar("T")

# What shows, serves or exports results, and what stores them ready-made. None of it computes one.
_NOT_COMPUTING = (
    "__init__.py",
    "api.py",
    "cli/",
    "serving/",
    "dashboard/app.py",
    "dashboard/pages/",
    "dashboard/shipped/",
    "dashboard/views/",
    "dashboard/widgets/",
)


@dataclass(frozen=True)
class Cache(Generic[T]):
    """Values of one type as gzipped JSON, whose checksum exposes a cut-off or altered file."""

    kind: str
    adapter: TypeAdapter[T]

    def path(self, key: str) -> Path:
        return derived(self.kind) / f"{key}.json.gz"

    def get(self, key: str) -> T | None:
        try:
            return self.adapter.validate_json(gzip.decompress(self.path(key).read_bytes()))
        except (OSError, EOFError, zlib.error, ValidationError):
            return None

    def put(self, key: str, value: T) -> None:
        with replacing(self.path(key)) as file:
            file.write(gzip.compress(self.adapter.dump_json(value), compresslevel=1))


@functools.cache
def code_version() -> str:
    """Hash the code and the shipped data that a stored result could depend on."""
    files = {
        path.relative_to(PACKAGE).as_posix(): path
        for pattern in ("**/*.py", "**/*.json", "**/*.txt", "*/shipped/*")
        for path in PACKAGE.glob(pattern)
    }
    state = hashlib.sha256()
    for name, path in sorted(files.items()):
        if path.is_file() and not name.startswith(_NOT_COMPUTING):
            # Git may check text out with either line ending.
            state.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return state.hexdigest()[:16]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


def _holds_any(entry: Path, texts: Collection[str]) -> bool:
    try:
        stored = json.loads(gzip.decompress(entry.read_bytes()))
    except (OSError, EOFError, zlib.error, ValueError):
        return True  # It is of no use, and may still hold the text.
    return any(string.strip() in texts for string in _strings(stored))


def purge(owner: str, texts: Collection[str]) -> None:
    """Delete the entries whose key starts with `owner`, and all that hold one of `texts`.

    The second kind has no owner: a model's output, or a result of an earlier release.
    """
    for entry in derived().glob("*/*.json.gz"):
        if entry.name.startswith(owner) or _holds_any(entry, texts):
            entry.unlink(missing_ok=True)
    for folder in derived().glob("*/"):
        remove_dead_drafts(folder)


def cache_size() -> int:
    return sum(path.stat().st_size for path in derived().rglob("*") if path.is_file())


def clear_cache() -> None:
    """A job that is running keeps its folder, without which it would end in silence."""
    for job in all_jobs():
        if job.state() != "running":
            job.forget()
    for folder in derived().glob("*/"):
        if folder != derived("jobs"):
            shutil.rmtree(folder, ignore_errors=True)
