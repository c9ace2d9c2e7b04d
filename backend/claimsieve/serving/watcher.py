"""A worker's notes on what it serves, written behind the replies so as to hold none up.

No failure here stops filtering. What cannot be written waits in a bounded backlog and is tried
again. The failures, and whatever the bounds push out, are counted like everything else.
"""

import asyncio
import random
import time
import uuid
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from claimsieve.data.answers import Answer
from claimsieve.data.native import to_line
from claimsieve.datasets.library import extend_dataset
from claimsieve.errors import ClaimSieveError
from claimsieve.evaluation.drift import Observation
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.filters.results import FilterResult
from claimsieve.filters.verdicts import Assessment
from claimsieve.serving.metrics import Status, count_result
from claimsieve.serving.monitor import Monitor, Reading, Tally
from claimsieve.serving.refusals import log, log_fault

_WRITE_SECONDS = 1.0
_SHARE_OF_TIME_STORING = 0.05
# Counts add up in place, so only these two can grow while writes fail.
_MOST_WAITING_OBSERVATIONS = 50_000
_MOST_WAITING_SAMPLE_BYTES = 64 * 2**20


class Watcher:
    """`name` is the filter's. With `sample`, each answer goes to that dataset by the chance `rate`.

    Only the event loop changes its state. Threads just write what it hands them.
    """

    def __init__(
        self, sieve: ClaimFilter, name: str, sample: str | None = None, rate: float = 0.0
    ) -> None:
        self.tally = Tally()
        self._sieve = sieve
        self._name = name
        self._sample = sample
        self._rate = rate
        self._monitor: Monitor | None = None
        self._reading = Reading(name)
        # Each sampled answer that is not yet stored, with its size.
        self._drawn: list[tuple[Answer, int]] = []
        self._drawn_bytes = 0
        self._said: set[str] = set()
        self._writing = asyncio.Lock()

    def saw(self, given: Answer, assessment: Assessment, result: FilterResult) -> None:
        self.log_mismatches(result.mismatches)
        try:
            self._note(given, assessment, result)
        except Exception as error:  # The client is still owed its reply.
            log_fault(error)

    def log_mismatches(self, kinds: Iterable[str]) -> None:
        """Log only the kind, as a mismatch's sentence may quote the request."""
        for kind in kinds:
            self._say_once(f"A request differs from calibration ({kind}).")

    def _note(self, given: Answer, assessment: Assessment, result: FilterResult) -> None:
        count_result(self.tally, result)
        if result.risks and not self._sieve.provenance.has_seen(given):
            observation = Observation.of(self._sieve, assessment)
            self.tally.observations.append((given.question_hash, observation))
        if self._sample and given.claims and random.random() < self._rate:
            # Choosing strips an answer of its features and its samples' labels.
            # The filter's own copy has its models' features, but may have lost the context.
            annotated = assessment.best.answer
            is_whole = annotated.context == given.context and not self._sieve.spec.choose
            self._draw(annotated if is_whole else given)

    async def keep_writing(self, stop: asyncio.Event) -> None:
        """Write every second, and once more when told to stop."""
        await self._write_tally()
        sample_due = 0.0
        is_last = False
        while not is_last:
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), _WRITE_SECONDS)
            is_last = stop.is_set()
            began = time.monotonic()
            if self._drawn and (is_last or began >= sample_due):
                await self._write_sample()
                # The dataset is written whole, so the larger it grows, the less often.
                sample_due = began + (time.monotonic() - began) / _SHARE_OF_TIME_STORING
            if self.tally.counts:
                await self._write_tally()
        for store, count in self._backlog().items():
            if count:
                log.warning("%d answers never reached the %s.", count, store)

    async def status(self) -> Status:
        """Give what the monitor held when it last worked, with this worker's unwritten counts."""
        await self._write_tally()
        totals = Counter(self._reading.totals)
        totals.update(self.tally.counts)
        reading = self._reading._replace(totals=dict(totals))
        return Status(reading, is_up=self._monitor is not None, backlog=self._backlog())

    def _backlog(self) -> dict[str, int]:
        unrecorded = int(self.tally.counts.get(("answers", ""), 0))
        return {"monitor": unrecorded, "sample": len(self._drawn)}

    def _draw(self, answer: Answer) -> None:
        size = len(to_line(answer))
        if self._drawn_bytes + size > _MOST_WAITING_SAMPLE_BYTES:
            self.tally.counts["lost", "sample"] += 1
            return
        self._drawn.append((replace(answer, id=f"{answer.id}-{uuid.uuid4().hex[:8]}"), size))
        self._drawn_bytes += size

    async def _write_sample(self) -> None:
        answers = [answer for answer, _ in self._drawn]
        try:
            await asyncio.to_thread(extend_dataset, str(self._sample), answers)
        except Exception as error:
            self._note_failure("sample", error)
            return
        del self._drawn[: len(answers)]
        self._drawn_bytes = sum(size for _, size in self._drawn)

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
                self._note_failure("monitor", error)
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

    def _note_failure(self, store: str, error: Exception) -> None:
        self.tally.counts["write_failures", store] += 1
        # An unforeseen error's message could quote an answer, and the log holds no text.
        cause = error if isinstance(error, ClaimSieveError) else type(error).__name__
        self._say_once(f"Answers are served, but writing the {store} fails and is retried. {cause}")

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            log.warning(message)
            self._said.add(message)
