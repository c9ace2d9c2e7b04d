"""The filter that a worker serves: whether it works, and its replacement while requests go on."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from claimsieve.data.answers import Answer, with_features
from claimsieve.errors import ClaimSieveError
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.serving.batching import Batcher
from claimsieve.serving.gate import Settings
from claimsieve.serving.keeping import filter_id
from claimsieve.serving.refusals import log
from claimsieve.serving.turns import Turns
from claimsieve.serving.watcher import Watcher

Health = Literal["ok", "stalled", "failing"]

_TRIAL = "We have 2 hours = 120 minutes. So 120 + 5 = 125."
_POLL_SECONDS = 0.05


class ServedFilter:
    """A request keeps the filter that it began with, and the next one gets `current`."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._path = path
        self._settings = settings
        self._turns = Turns()
        self._reloading = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self.current = self._loaded()

    async def start(self) -> None:
        async with self._reloading:
            try:
                await self._warm_up(self.current)
            except ClaimSieveError as error:
                self.current.is_failing = True
                log.warning("A trial answer failed. %s", error)
            self._stop_watching = self._watch(self.current)

    async def stop(self) -> None:
        async with self._reloading:
            self._stop_watching.set()
        await asyncio.gather(*self._tasks)

    @contextmanager
    def held(self) -> Iterator[Batcher]:
        batcher = self.current
        batcher.requests_in_hand += 1
        try:
            yield batcher
        finally:
            batcher.requests_in_hand -= 1

    def reload(self) -> None:
        """Begin to load the filter's file anew. Until that has worked, the old filter goes on."""
        self._keep(asyncio.create_task(self._replace()))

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
        sieve = self._settings.sieve(self._path)
        watcher = Watcher(sieve, self._path.name)
        return Batcher(sieve, self._settings.style, watcher, self._turns)

    async def _warm_up(self, batcher: Batcher) -> None:
        """Slow imports and local models load now, and not on a client's time or in its turn."""
        sieve = batcher.sieve
        if not any(annotator.choice.server for _, annotator in sieve.models):
            await asyncio.to_thread(sieve.with_own_models, [_trial_answer(sieve)])
            await self._turns.run(partial(_try, sieve))

    async def _replace(self) -> None:
        async with self._reloading:
            old, stop_watching_old = self.current, self._stop_watching
            if stop_watching_old.is_set():  # The server is stopping.
                return
            try:
                new = await asyncio.to_thread(self._loaded)
                await self._warm_up(new)
            except Exception as error:  # A user's own annotator may raise anything.
                log.error(
                    "The filter %s goes on, as the new one failed: %s", filter_id(old.sieve), error
                )
                return
            self.current, self._stop_watching = new, self._watch(new)
        log.warning("Now serving the filter %s.", filter_id(new.sieve))
        for shortfall in new.sieve.shortfalls:
            log.warning(shortfall.message)
        while old.requests_in_hand:
            await asyncio.sleep(_POLL_SECONDS)
        stop_watching_old.set()

    def _watch(self, batcher: Batcher) -> asyncio.Event:
        stop = asyncio.Event()
        self._keep(asyncio.create_task(batcher.watcher.keep_writing(stop)))
        return stop

    def _keep(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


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
