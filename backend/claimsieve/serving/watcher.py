"""A worker's notes on what it serves, written behind the replies so as to hold none up.

No failure here stops filtering. What cannot be written waits in a bounded backlog and is tried
again. The failures, and whatever the bounds push out, are counted like everything else.
"""

import asyncio
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from claimsieve.data.answers import Answer
from claimsieve.errors import ClaimSieveError
from claimsieve.evaluation.drift import Observation
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.filters.results import FilterResult
from claimsieve.filters.verdicts import Assessment
from claimsieve.serving.metrics import Status, count_result
from claimsieve.serving.monitor import Monitor, Reading, Tally
from claimsieve.serving.refusals import log

_WRITE_SECONDS = 1.0
# Counts add up in place, so only these can grow while writes fail.
_MOST_WAITING_OBSERVATIONS = 50_000


def write_failure(store: str, error: Exception) -> str:
    # An unforeseen error's message could quote an answer, and the server's log holds no text.
    cause = error if isinstance(error, ClaimSieveError) else type(error).__name__
    return f"Answers are served, but writing the {store} fails and is retried. {cause}"


class Watcher:
    """`name` is the filter's. Only the event loop changes its state, and threads just write."""

    def __init__(self, sieve: ClaimFilter, name: str) -> None:
        self.tally = Tally()
        self._sieve = sieve
        self._name = name
        self._monitor: Monitor | None = None
        self._reading = Reading(name)
        self._said: set[str] = set()
        self._writing = asyncio.Lock()

    def saw(
        self, sieve: ClaimFilter, given: Answer, assessment: Assessment, result: FilterResult
    ) -> None:
        self.log_mismatches(result.mismatches)
        count_result(self.tally, result)
        # The risks of a filter that has since been replaced say nothing of the new one's.
        if sieve is self._sieve and result.risks and not sieve.provenance.has_seen(given):
            self.tally.observations.append((given.question_hash, Observation.of(sieve, assessment)))

    async def follow(self, sieve: ClaimFilter) -> None:
        """Turn to the monitor of the filter that is served from now on."""
        await self._write_tally()
        async with self._writing:
            self._sieve, self._monitor, self._reading = sieve, None, Reading(self._name)
            self.tally.observations.clear()
            self._said.clear()

    def log_mismatches(self, kinds: Iterable[str]) -> None:
        """Log only the kind, as a mismatch's sentence may quote the request."""
        for kind in kinds:
            self._say_once(f"A request differs from calibration ({kind}).")

    async def keep_writing(self, stop: asyncio.Event) -> None:
        """Write every second, and once more when told to stop."""
        await self._write_tally()
        is_last = False
        while not is_last:
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), _WRITE_SECONDS)
            is_last = stop.is_set()
            if self.tally.counts:
                await self._write_tally()
        if self._unrecorded:
            log.warning("%d answers never reached the monitor.", self._unrecorded)

    async def status(self, other_backlogs: dict[str, int]) -> Status:
        """Give what the monitor held when it last worked, with this worker's unwritten counts."""
        await self._write_tally()
        totals = Counter(self._reading.totals)
        totals.update(self.tally.counts)
        reading = self._reading._replace(totals=dict(totals))
        backlog = {"monitor": self._unrecorded, **other_backlogs}
        return Status(reading, is_up=self._monitor is not None, backlog=backlog)

    @property
    def _unrecorded(self) -> int:
        return int(self.tally.counts.get(("answers", ""), 0))

    async def _write_tally(self) -> None:
        async with self._writing:
            tally = self.tally
            self.tally = Tally()
            try:
                if self._monitor is None:
                    self._monitor = await asyncio.to_thread(Monitor.of, self._sieve, self._name)
                self._reading = await asyncio.to_thread(self._monitor.record, tally)
            except Exception as error:
                # Opened afresh next time, so a damaged file can be deleted without a restart.
                self._monitor = None
                self._put_back(tally)
                self.tally.counts["write_failures", "monitor"] += 1
                self._say_once(write_failure("monitor", error))
        if at := self._reading.window.alarm_at:
            self._say_once(
                f"Drift alarm at question {at:,}: served answers score unlike the calibration's. "
                "Label some recent answers, run `claimsieve check`, and fit again. "
                "`claimsieve monitor` acknowledges the alarm."
            )

    def _put_back(self, unwritten: Tally) -> None:
        for key, count in unwritten.counts.items():
            self.tally.counts[key] += count
        waiting = unwritten.observations + self.tally.observations
        self.tally.observations = waiting[-_MOST_WAITING_OBSERVATIONS:]
        self.tally.counts["lost", "monitor"] += len(waiting) - len(self.tally.observations)

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            log.warning(message)
            self._said.add(message)
