"""Where state lives, and writes that either happen whole or leave the old file as it was."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import platformdirs
import psutil

from claimsieve.errors import ClaimSieveError

PACKAGE = Path(__file__).resolve().parents[1]
# A draft's name is a random id, and then its writer's process id, which old releases left out.
_DRAFTS = f".{'[0-9a-f]' * 32}*.part"


def remove_dead_drafts(folder: Path) -> None:
    """Delete the hidden files that writers in this folder left when they were killed."""
    for draft in folder.glob(_DRAFTS):
        writer = draft.stem.partition("-")[2]
        if not (writer.isdecimal() and psutil.pid_exists(int(writer))):
            with suppress(OSError):
                draft.unlink()


@contextmanager
def _named_when_whole(draft: Path, mode: int) -> Iterator[IO[bytes]]:
    """A file with no name leaves nothing behind, even if the process is killed while it fills."""
    try:
        descriptor = os.open(draft.parent, os.O_TMPFILE | os.O_RDWR, mode)
    except (AttributeError, OSError):  # Only Linux can name such a file. Elsewhere it is copied.
        with tempfile.TemporaryFile(dir=draft.parent) as unnamed:
            yield unnamed
            unnamed.seek(0)
            draft.touch(mode)
            with draft.open("wb") as copy:
                shutil.copyfileobj(unnamed, copy)
                copy.flush()
                os.fsync(copy.fileno())
    else:
        with os.fdopen(descriptor, "w+b") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
            # Without `src_dir_fd`, Python would link the entry in /proc and not the file.
            os.link(f"/proc/self/fd/{descriptor}", draft, src_dir_fd=descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file() and not path.is_dir():
        # A pipe or a device such as /dev/stdout must be written to, never replaced.
        with path.open("wb") as device:
            yield device
        return
    # Written through a link, so that the link stays.
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}-{os.getpid()}.part")
    try:
        make_folder(target.parent)
        if not target.is_relative_to(derived()):  # Its folders are too large to list at each write.
            remove_dead_drafts(target.parent)
        with _named_when_whole(draft, 0o600 if target.exists() else 0o666) as file:
            yield file
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise ClaimSieveError(f"{path}: could not be written: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def refuse_overwriting(output: Path, *inputs: str | Path) -> None:
    """Refuse a command's output if it would cost one of its inputs, or any stored work."""
    target = Path(os.path.realpath(output))
    stores = (owned(""), home() / "downloads", PACKAGE / "datasets" / "shipped")
    if any(target.is_relative_to(store.resolve()) for store in stores):
        problem = "lies where ClaimSieve keeps its datasets and labels"
    elif output.is_file() and any(Path(i).is_file() and output.samefile(i) for i in inputs):
        problem = "is also the input, and would be lost"
    elif output in map(Path, inputs) and not output.exists():
        problem = "would be read in place of the dataset of that name"
    else:
        return
    raise ClaimSieveError(f"{output} {problem}. Name another file.")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def checkout() -> Path | None:
    """The clone that this code runs from, or None when it was installed from a wheel."""
    root = PACKAGE.parents[1]
    return root if PACKAGE.parent.name == "backend" and (root / "app.py").exists() else None


def home() -> Path:
    if chosen := os.environ.get("CLAIMSIEVE_HOME"):
        return Path(chosen).expanduser().resolve()
    clone = checkout()
    return clone / "cache" if clone else platformdirs.user_data_path("claimsieve")


def make_folder(folder: Path) -> None:
    """The state folder's parts hold users' texts, so they are made for their owner alone."""
    for part in (owned(""), derived()):
        if folder.is_relative_to(part):
            part.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)


def derived(kind: str = "") -> Path:
    """A folder of things that can be computed again. Only these are ever cleared."""
    return home() / "derived" / kind


def owned(kind: str) -> Path:
    """A folder of the user's own work."""
    return home() / "user" / kind
