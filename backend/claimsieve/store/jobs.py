"""Long work in a process of its own, so that it outlives a page and can be cancelled."""

import contextlib
import os
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil
from filelock import FileLock
from pydantic import BaseModel, JsonValue, ValidationError

from claimsieve.errors import Note
from claimsieve.store.files import derived, make_folder, write_text

State = Literal["new", "running", "failed", "cancelled", "interrupted"]
# A job runs beside a browser. Torch's threads spin by default, and stall when a core is taken.
_SHARED_CORES = {"OMP_WAIT_POLICY": "PASSIVE"}
# Marks work that a page asked for. Whoever can open a page can type an address into it.
PAGE_VARIABLE = "CLAIMSIEVE_STARTED_BY_PAGE"
IDLE_SECONDS = 600


class Progress(BaseModel):
    message: str = "Starting"
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    detail: JsonValue = None
    error: Note | None = None


@dataclass(frozen=True)
class Job:
    """A folder that holds the request, the progress and the id of the process."""

    key: str

    @property
    def folder(self) -> Path:
        return derived("jobs") / self.key

    def start(self, worker: str, request: str, is_resident: bool = False) -> None:
        """Run `python -m worker KEY`, or give the key to the resident, unless this is running."""
        make_folder(self.folder)
        with FileLock(self.folder.with_suffix(".lock")):
            if self._process():
                return
            (self.folder / "cancelled").unlink(missing_ok=True)
            write_text(self.folder / "request.json", request)
            self.report(Progress())
            if is_resident:
                _RESIDENT.send(self, worker)
            else:
                self.assign(self.spawn(worker, self.key))

    def spawn(self, *arguments: str, stdin: int = subprocess.DEVNULL) -> psutil.Popen:
        with (self.folder / "log.txt").open("wb") as log:
            process = psutil.Popen(
                [sys.executable, "-m", *arguments],
                env={**_SHARED_CORES, **os.environ, PAGE_VARIABLE: "1"},
                stdin=stdin,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        # A process that has ended stays listed until its parent has waited for it.
        threading.Thread(target=process.wait, daemon=True).start()
        return process

    def assign(self, process: psutil.Process) -> None:
        write_text(self.folder / "process", f"{process.pid} {process.create_time()}")

    def release(self) -> None:
        """Stop counting as running, although the process lives on."""
        (self.folder / "process").unlink(missing_ok=True)

    def leave_queue(self) -> bool:
        """Whether it was still waiting for the resident. Only one caller is ever told so."""
        try:
            (self.folder / "queued").unlink()
        except FileNotFoundError:
            return False
        return True

    def request(self) -> str:
        return (self.folder / "request.json").read_text(encoding="utf-8")

    def report(self, progress: Progress) -> None:
        write_text(self.folder / "progress.json", progress.model_dump_json())

    def progress(self) -> Progress:
        try:
            return Progress.model_validate_json((self.folder / "progress.json").read_bytes())
        except (OSError, ValidationError):
            return Progress()

    def state(self) -> State:
        if self._process():
            return "running"
        if (self.folder / "cancelled").exists():
            return "cancelled"
        if self.progress().error:
            return "failed"
        return "interrupted" if (self.folder / "process").exists() else "new"

    def cancel(self) -> None:
        if process := self._process():
            (self.folder / "cancelled").touch()
            if self.leave_queue():
                self.release()
                return
            with contextlib.suppress(psutil.NoSuchProcess):
                for member in [*process.children(recursive=True), process]:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        member.kill()
                process.wait(10)

    def forget(self) -> None:
        # First, so that a job that is half gone is not listed as unfinished.
        (self.folder / "request.json").unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _process(self) -> psutil.Process | None:
        """Process ids are reused, so the start time must match too."""
        try:
            pid, started = (self.folder / "process").read_text().split()
            process = psutil.Process(int(pid))
            is_ours = abs(process.create_time() - float(started)) < 1
            return process if is_ours and process.status() != psutil.STATUS_ZOMBIE else None
        except (OSError, ValueError, psutil.Error):
            return None


class _Resident:
    """A worker that takes keys in turn from its input, so that what it has loaded stays loaded.

    It ends when its input is closed: once it has long been idle, or this process has ended.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.process: psutil.Popen | None = None
        self.jobs: list[Job] = []

    def send(self, job: Job, worker: str) -> None:
        with self.lock:
            if self.process is None or not self.process.is_running():
                self.process = job.spawn(worker, stdin=subprocess.PIPE)
                threading.Thread(target=self._end_if_idle, args=[self.process], daemon=True).start()
            elif any(each.state() == "running" for each in self.jobs):
                job.report(Progress(message="Waiting for an earlier job that uses a model"))
            (job.folder / "queued").touch()
            job.assign(self.process)
            self.jobs.append(job)
            self.process.stdin.write(f"{job.key}\n".encode())
            self.process.stdin.flush()

    def _end_if_idle(self, process: psutil.Popen) -> None:
        used = time.monotonic()
        while process.is_running() and self.process is process:
            time.sleep(1)
            with self.lock:
                if self.jobs:
                    used = time.monotonic()
                    self.jobs = [job for job in self.jobs if job.state() == "running"]
                elif time.monotonic() - used > IDLE_SECONDS:
                    self.process = None
        process.stdin.close()


_RESIDENT = _Resident()


def all_jobs() -> list[Job]:
    return [Job(path.name) for path in sorted(derived("jobs").glob("*/"))]


def end_jobs_of(owner: str) -> None:
    """Stop the jobs of one version of a dataset, and delete their logs and progress."""
    for job in all_jobs():
        if job.key.startswith(owner):
            job.cancel()
            job.forget()


class Reporter:
    """Writes a job's progress a few times a second, with an estimate of the time left."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.written = 0.0
        # The step under way, when it began, and how far it had come by then.
        self.message = ""
        self.began = 0.0
        self.done_before = 0

    def __call__(
        self, message: str, done: int = 0, total: int = 0, detail: JsonValue = None
    ) -> None:
        now = time.monotonic()
        if message != self.message:
            self.message = message
            self.began = now
            self.done_before = done
        elif now - self.written < 0.1 and not 0 < total == done:
            return
        left = None
        if done > self.done_before:
            left = (now - self.began) / (done - self.done_before) * (total - done)
        self.written = now
        self.job.report(
            Progress(message=message, done=done, total=total, seconds_left=left, detail=detail)
        )
