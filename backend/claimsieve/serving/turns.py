"""Work on the filter runs one piece at a time, and long work gives way between its slices."""

import asyncio
import heapq
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, TypeVar

from claimsieve.progress import pausing

T = TypeVar("T")
# Paused work keeps its thread. The limit on requests bounds them long before this does.
_MOST_THREADS = 100_000


class _Abandoned(BaseException):
    """Stops work that nobody waits for. It is no `Exception`, so that nothing tries it again."""


def settle(reply: Future[T], work: Callable[[], T]) -> None:
    """Give a reply the work's result or its error, unless it is cancelled."""
    with suppress(InvalidStateError):
        try:
            reply.set_result(work())
        except Exception as error:
            reply.set_exception(error)


class Turns:
    """Only the thread that has the turn runs, so that no model is used by two at once."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "filter")
        self._lock = threading.Lock()
        # A heap of when each piece of work is due, its order of arrival, and what wakes it.
        self._waiting: list[tuple[float, int, Callable[[], object]]] = []
        self._arrivals = count()
        self._taken_at: float | None = None

    @property
    def held_seconds(self) -> float:
        """How long the work that has the turn has gone without a pause."""
        now = time.monotonic()
        return now - (self._taken_at or now)

    async def run(self, work: Callable[[], T]) -> T:
        """Run the work in turn. Cancelling this stops it at its next pause."""
        reply: Future[T] = Future()
        self.start(partial(settle, reply, work), [reply])
        return await asyncio.wrap_future(reply)

    def start(self, work: Callable[[], None], replies: Sequence[Future[Any]]) -> None:
        """Queue the work. It stops once all the `replies` that it is for are cancelled."""
        with self._lock:
            self._queue(partial(self._threads.submit, self._take_turn, work, replies))
            if self._taken_at is None:
                self._wake_next()

    def _take_turn(self, work: Callable[[], None], replies: Sequence[Future[Any]]) -> None:
        began = time.thread_time()

        def stop_if_abandoned() -> None:
            if replies and all(reply.cancelled() for reply in replies):
                raise _Abandoned

        def give_way() -> None:
            stop_if_abandoned()
            has_turn = threading.Event()
            with self._lock:
                # The more it has computed, the longer new work may pass it.
                self._queue(has_turn.set, delay=time.thread_time() - began)
                self._wake_next()
            has_turn.wait()
            stop_if_abandoned()

        try:
            with suppress(_Abandoned), pausing(give_way):
                stop_if_abandoned()
                work()
        finally:
            with self._lock:
                self._wake_next()

    def _queue(self, wake: Callable[[], object], delay: float = 0) -> None:
        heapq.heappush(self._waiting, (time.monotonic() + delay, next(self._arrivals), wake))

    def _wake_next(self) -> None:
        self._taken_at = time.monotonic() if self._waiting else None
        if self._waiting:
            _, _, wake = heapq.heappop(self._waiting)
            wake()
