"""How long work says how far it has come, and gives way to other work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from pydantic import JsonValue


class Report(Protocol):
    def __call__(
        self, message: str, done: int = 0, total: int = 0, detail: JsonValue = None
    ) -> None: ...


def silent(message: str, done: int = 0, total: int = 0, detail: JsonValue = None) -> None:
    """A report that goes nowhere."""


@contextmanager
def progress_bar() -> Iterator[Report]:
    """Show progress on standard error, if that is a terminal or a notebook."""
    from rich.console import Console  # Slow to load.
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield silent
        return
    columns = [*Progress.get_default_columns(), MofNCompleteColumn()]
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("Starting", total=None)

        def report(message: str, done: int = 0, total: int = 0, detail: JsonValue = None) -> None:
            bar.update(task, description=message, completed=done, total=total or None)

        yield report


_ON_PAUSE: ContextVar[Callable[[], None] | None] = ContextVar("on_pause", default=None)


def pause() -> None:
    """Let other work have a turn. A model calls this before each slice of work, holding no lock."""
    if on_pause := _ON_PAUSE.get():
        on_pause()


@contextmanager
def pausing(on_pause: Callable[[], None]) -> Iterator[None]:
    """Call `on_pause` at each `pause` in this block. It may wait, or raise to stop the work."""
    token = _ON_PAUSE.set(on_pause)
    try:
        yield
    finally:
        _ON_PAUSE.reset(token)
