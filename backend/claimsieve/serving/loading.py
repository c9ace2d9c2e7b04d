"""The filter that a worker serves: whether it works, and its replacement while requests go on."""

import asyncio
import os
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from claimsieve.data.answers import Answer, with_features
from claimsieve.errors import ClaimSieveError
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.serving.batching import Batcher
from claimsieve.serving.gate import Settings
from claimsieve.serving.refusals import log
from claimsieve.serving.turns import Turns
from claimsieve.serving.watcher import Watcher

Health = Literal["ok", "stalled", "failing"]

_TRIAL = "We have 2 hours = 120 minutes. So 120 + 5 = 125."


class ServedFilter:
    """A request keeps the filter that it began with, and the next one gets `current`."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._path = path
        self._settings = settings
        self._turns = Turns()
        self._is_reload_due = asyncio.Event()
        self.current = self._loaded()
        self.watcher = Watcher(self.current.sieve, path.name)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        # Only a process's main thread can hear signals, and Windows has no SIGHUP.
        if threading.current_thread() is threading.main_thread() and os.name == "posix":
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self._is_reload_due.set)
        try:
            await self._warm_up(self.current.sieve)
        except ClaimSieveError as error:
            self.current.is_failing = True
            log.warning("A trial answer failed. %s", error)
        stop = asyncio.Event()
        writing = asyncio.create_task(self.watcher.keep_writing(stop))
        reloading = asyncio.create_task(self._keep_reloading())
        yield
        reloading.cancel()
        stop.set()
        await writing

    async def _keep_reloading(self) -> None:
        """Load the filter's file anew whenever asked. Until that works, the old filter goes on."""
        while await self._is_reload_due.wait():
            self._is_reload_due.clear()
            try:
                new = await asyncio.to_thread(self._loaded)
                await self._warm_up(new.sieve)
            except Exception as error:  # A user's own annotator may raise anything.
                log.error("The new filter is refused, and the old one goes on. %s", error)
                continue
            await self.watcher.follow(new.sieve)
            self.current = new
            log.warning("Now serving the filter %s.", new.sieve.id)
            for shortfall in new.sieve.shortfalls:
                log.warning(shortfall.message)

    async def health(self) -> Health:
        if self._turns.held_seconds > self._settings.timeout:
            return "stalled"
        batcher = self.current
        if not batcher.is_failing:
            return "ok"
        # The last answer may have been at fault itself, or the judge's server may be back.
        try:
            async with asyncio.timeout(self._settings.timeout):
                await self._turns.run(partial(_try, batcher.sieve))
        except Exception:
            return "failing"
        batcher.is_failing = False
        return "ok"

    def _loaded(self) -> Batcher:
        return Batcher(self._settings.sieve(self._path), self._settings.style, self._turns)

    async def _warm_up(self, sieve: ClaimFilter) -> None:
        """Slow imports and local models load now, and not on a client's time or in its turn."""
        if not any(annotator.choice.server for _, annotator in sieve.models):
            await asyncio.to_thread(sieve.with_own_models, [_trial_answer(sieve)])
            await self._turns.run(partial(_try, sieve))


def _trial_answer(sieve: ClaimFilter) -> Answer:
    answer = Answer.from_text("How long is it?", _TRIAL, ["It is 125."], "It takes 2 hours.")
    if sieve.requirements.given_claims:
        answer = Answer(
            answer.question, answer.claims, samples=answer.samples, context=answer.context
        )
    rows = [dict.fromkeys(sieve.requirements.features, 0.0)] * len(answer.claims)
    return with_features(answer, rows)


def _try(sieve: ClaimFilter) -> None:
    sieve.apply(_trial_answer(sieve))
