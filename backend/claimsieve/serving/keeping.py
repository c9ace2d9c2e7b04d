"""What a server keeps of its answers when asked to: a random sample, and the decision log.

Both are written behind the replies. What cannot be written waits in a bounded backlog, and is tried
again, so that no failure here reaches a client.
"""

import asyncio
import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Generic, TypeVar

from claimsieve.data.answers import Answer, with_origin
from claimsieve.data.native import to_line
from claimsieve.data.origin import Served, ServedClaim
from claimsieve.datasets.library import extend_dataset
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.serving.batching import Judged
from claimsieve.serving.decisions import Decision, append_lines
from claimsieve.serving.gate import Settings
from claimsieve.serving.metrics import count_refusal
from claimsieve.serving.refusals import log, log_fault
from claimsieve.serving.watcher import Watcher, write_failure

T = TypeVar("T")

_MOST_WAITING_BYTES = 64 * 2**20
_RETRY_SECONDS = 1.0


@dataclass
class Backlog(Generic[T]):
    """What waits for one store, each with its size. Only the event loop changes it."""

    store: str
    write: Callable[[Sequence[T]], None]
    count: Callable[[str, str], None]
    waiting: list[tuple[T, int]] = field(default_factory=list)
    _bytes: int = 0
    _writing: asyncio.Task[None] | None = None
    _is_closing: bool = False

    def add(self, item: T, size: int) -> None:
        if self._bytes + size > _MOST_WAITING_BYTES:
            self.count("lost", self.store)
            return
        self.waiting.append((item, size))
        self._bytes += size
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write_all())

    async def close(self) -> None:
        self._is_closing = True
        if self._writing:
            await self._writing

    async def _write_all(self) -> None:
        has_failed = False
        while self.waiting:
            items, sizes = zip(*self.waiting, strict=True)
            try:
                await asyncio.to_thread(self.write, items)
            except Exception as error:
                self.count("write_failures", self.store)
                if not has_failed:
                    log.warning(write_failure(self.store, error))
                has_failed = True
                if self._is_closing:
                    log.warning("%d answers never reached the %s.", len(items), self.store)
                    return
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                del self.waiting[: len(items)]
                self._bytes -= sum(sizes)


class Keeper:
    """With no filter there is no `watcher`, and nothing is counted."""

    def __init__(self, settings: Settings, watcher: Watcher | None) -> None:
        self.watcher = watcher
        self._settings = settings
        self._sample = Backlog("sample", partial(extend_dataset, settings.sample or ""), self.count)
        self._log = settings.log and Backlog("log", partial(append_lines, settings.log), self.count)
        self.backlogs = [self._sample, *([self._log] if self._log else [])]

    def count(self, event: str, store: str) -> None:
        if self.watcher:
            self.watcher.tally.counts[event, store] += 1

    def refused(self, kinds: Collection[str]) -> None:
        if self.watcher:
            count_refusal(self.watcher.tally, kinds)

    def draws(self) -> bool:
        """Decide by chance whether the sample gets an answer."""
        return bool(self._settings.sample) and random.random() < self._settings.sample_rate

    def sample(self, answer: Answer, served: Served) -> None:
        if answer.claims:
            # Clients and upstreams may repeat their ids.
            answer = replace(answer, id=f"{answer.id}-{served.request_id[-8:]}")
            answer = with_origin(answer, served=served)
            self._sample.add(answer, len(to_line(answer)))

    def saw(
        self,
        sieve: ClaimFilter,
        judged: Judged,
        request_id: str,
        shadow: bool = False,
        would_refuse: bool = False,
    ) -> None:
        """Note a judged answer in the filter's monitor, the log and the sample."""
        try:
            self._note(sieve, judged, request_id, shadow, would_refuse)
        except Exception as error:  # The client is still owed its reply.
            log_fault(error)

    def _note(
        self, sieve: ClaimFilter, judged: Judged, request_id: str, shadow: bool, would_refuse: bool
    ) -> None:
        given, assessment, result = judged
        now = datetime.now(UTC)
        answer = assessment.best.answer if assessment else given
        if self.watcher and assessment:
            self.watcher.saw(sieve, given, assessment, result)
        if self._log:
            text, _ = answer.layout()
            line = Decision(
                now,
                request_id,
                sieve.id,
                shadow,
                given.question,
                text,
                given.context,
                result,
                would_refuse,
            ).line()
            self._log.add(line, len(line))
        if self.draws():
            verdicts = zip(answer.claims, result.statuses, strict=True)
            served = Served(
                request_id=request_id,
                time=now,
                filter_id=sieve.id,
                claims=tuple(ServedClaim(text=c.text, status=status) for c, status in verdicts),
                shown=result.display,
                enforced=not shadow,
                mismatches=result.mismatches,
                would_refuse=would_refuse,
            )
            # Choosing strips an answer of its features and its samples' labels.
            # The filter's own copy has its models' features, but may have lost the context.
            is_whole = answer.context == given.context and not sieve.spec.choose
            self.sample(answer if is_whole else given, served)
