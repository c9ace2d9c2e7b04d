"""A piece of long work whose result is stored under its own settings."""

import contextlib
import functools
from abc import abstractmethod
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, Self, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter

from claimsieve.dashboard.jobs.shipped import ShippedCache
from claimsieve.errors import Note, collected_warnings, warn
from claimsieve.hashing import digest
from claimsieve.progress import Report, silent
from claimsieve.store.cache import Cache
from claimsieve.store.jobs import Job, all_jobs

T = TypeVar("T")
_WARNINGS = ShippedCache("warnings", TypeAdapter(list[Note]))


@functools.cache
def _results(kind: type["Task[Any]"]) -> Cache[Any]:
    """A result is stored as the type that `run` returns."""
    return ShippedCache("results", TypeAdapter(get_type_hints(kind.run)["return"]))


class Task(BaseModel, Generic[T]):
    # A page uses few of the tasks, so each builds its validator on first use.
    model_config = ConfigDict(frozen=True, defer_build=True)

    # What the task does, as its progress box says it. Braces can hold its settings.
    doing: ClassVar[str]
    # How often a page looks at its progress.
    refresh_seconds: ClassVar[float] = 0.5

    @abstractmethod
    def run(self, report: Report) -> T: ...

    @property
    def title(self) -> str:
        return self.doing.format_map(dict(self))

    @property
    def is_resident(self) -> bool:
        """Whether it runs in the one worker that keeps its models loaded."""
        return False

    @property
    def owner(self) -> str:
        """The version of the imported dataset that this task works on, or "" if there is none."""
        return max((getattr(setting, "owner", "") for _, setting in self), default="")

    @property
    def job(self) -> Job:
        return Job(self.owner + digest(type(self).__name__, self.model_dump(mode="json")))

    @property
    def path(self) -> Path:
        return _results(type(self)).path(self.job.key)

    def stored(self) -> T | None:
        return _results(type(self)).get(self.job.key)

    def warnings(self) -> list[Note]:
        """What it warned of as it ran, perhaps in another process."""
        return _WARNINGS.get(self.job.key) or []

    def result(self, report: Report = silent) -> T:
        """The stored result, computed here and now if there is none."""
        result = self.stored()
        if result is None:
            with collected_warnings() as notes:
                result = self.run(report)
            if notes:
                _WARNINGS.put(self.job.key, notes)
            _results(type(self)).put(self.job.key, result)
        for note in self.warnings():
            warn(note)
        return result

    def start(self) -> None:
        """Compute the result in another process."""
        request = f"{type(self).__module__}:{type(self).__name__}\n{self.model_dump_json()}"
        self.job.start("claimsieve.dashboard.jobs.worker", request, self.is_resident)

    def start_afresh(self) -> None:
        """Discard the stored result, which may tell of a failure that has passed, and start."""
        self.path.unlink(missing_ok=True)
        _WARNINGS.path(self.job.key).unlink(missing_ok=True)
        self.start()

    @staticmethod
    def of(job: Job) -> "Task[Any]":
        """Read the task that a job was started for."""
        kind, _, settings = job.request().partition("\n")
        task: Task[Any] = resolve_name(kind).model_validate_json(settings)
        return task

    @classmethod
    def unfinished(cls) -> list[Self]:
        """List the tasks of this class that are running, or that stopped short."""
        found = []
        for job in all_jobs():
            # A job that ends removes its folder, and one of another release may not fit this code.
            with contextlib.suppress(OSError, ValueError, ImportError, AttributeError):
                task = Task.of(job)
                if isinstance(task, cls) and task.job == job:
                    found.append(task)
        return found
