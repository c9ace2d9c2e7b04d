"""What a server keeps of its answers when asked to: a random sample, and the decision log.

Both are written behind the replies. What cannot be written waits in a bounded backlog, and is tried
again, so that no failure here reaches a client.
"""

import asyncio
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Generic, TypeVar

from claimsieve.data.answers import Answer, with_origin
from claimsieve.data.native import to_line
from claimsieve.data.origin import Served, ServedClaim
from claimsieve.datasets.library import extend_dataset
from claimsieve.errors import ClaimSieveError
from claimsieve.serving.batching import Batcher, Judged
from claimsieve.serving.decisions import Decision, append_lines
from claimsieve.serving.gate import Settings
from claimsieve.serving.refusals import log, log_fault

T = TypeVar("T")
# Takes what happened, such as `lost`, and the name of the store.
Count = Callable[[str, str], None]

_MOST_WAITING_BYTES = 64 * 2**20
_RETRY_SECONDS = 1.0


@dataclass
class Backlog(Generic[T]):
    """What waits for one store, each with its size. Only the event loop changes it."""

    store: str
    write: Callable[[Sequence[T]], None]
    count: Count
    waiting: list[tuple[T, int]] = field(default_factory=list)
    _bytes: int = 0
    _writing: asyncio.Task[None] | None = None
    _is_failing: bool = False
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
        while self.waiting:
            items, sizes = zip(*self.waiting, strict=True)
            try:
                await asyncio.to_thread(self.write, items)
            except Exception as error:
                self._note_failure(error)
                if self._is_closing:
                    log.warning("%d answers never reached the %s.", len(items), self.store)
                    return
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self._is_failing = False
                del self.waiting[: len(items)]
                self._bytes -= sum(sizes)

    def _note_failure(self, error: Exception) -> None:
        self.count("write_failures", self.store)
        if not self._is_failing:
            # An unforeseen error's message could quote an answer, and this log holds no text.
            cause = error if isinstance(error, ClaimSieveError) else type(error).__name__
            log.warning("Writing the %s fails and is retried. %s", self.store, cause)
        self._is_failing = True


class Keeper:
    def __init__(self, settings: Settings, count: Count) -> None:
        self._settings = settings
        self._sample = Backlog("sample", partial(extend_dataset, settings.sample or ""), count)
        self._log = settings.log and Backlog("log", partial(append_lines, settings.log), count)
        self.backlogs = [self._sample, *([self._log] if self._log else [])]

    def draws(self) -> bool:
        """Decide by chance whether the sample gets an answer."""
        return bool(self._settings.sample) and random.random() < self._settings.sample_rate

    def sample(self, answer: Answer, served: Served) -> None:
        if answer.claims:
            # Clients and upstreams may repeat their ids.
            named = replace(answer, id=f"{answer.id}-{served.request_id[-8:]}")
            self._sample.add(with_origin(named, served=served), len(to_line(answer)))

    def saw(self, batcher: Batcher, judged: Judged, request_id: str, shadow: bool = False) -> None:
        """Note a judged answer in the filter's monitor, the log and the sample."""
        try:
            self._note(batcher, judged, request_id, shadow)
        except Exception as error:  # The client is still owed its reply.
            log_fault(error)

    def _note(self, batcher: Batcher, judged: Judged, request_id: str, shadow: bool) -> None:
        given, assessment, result = judged
        sieve, now = batcher.sieve, datetime.now(UTC)
        answer = assessment.best.answer if assessment else given
        if assessment:
            batcher.watcher.saw(given, assessment, result)
        if self._log:
            text, _ = answer.layout()
            line = Decision(
                now,
                request_id,
                filter_id(sieve),
                shadow,
                given.question,
                text,
                given.context,
                result,
            ).line()
            self._log.add(line, len(line))
        if self.draws():
            verdicts = zip(answer.claims, result.statuses, strict=True)
            served = Served(
                request_id=request_id,
                time=now,
                filter_id=filter_id(sieve),
                claims=tuple(ServedClaim(text=c.text, status=status) for c, status in verdicts),
                shown=result.display,
                enforced=not shadow,
                mismatches=result.mismatches,
            )
            # Choosing strips an answer of its features and its samples' labels.
            # The filter's own copy has its models' features, but may have lost the context.
            is_whole = answer.context == given.context and not sieve.spec.choose
            self.sample(answer if is_whole else given, served)


def filter_id(sieve):
    from claimsieve.hashing import digest

    return getattr(sieve, "id", None) or digest(sieve.model_dump_json())[:12]
