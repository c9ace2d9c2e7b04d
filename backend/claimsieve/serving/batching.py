"""Filtering the answers of concurrent requests together, as a batch costs little more than one."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from claimsieve.data.answers import Answer
from claimsieve.filters.claim_filter import ANSWERS_AT_ONCE, ClaimFilter
from claimsieve.filters.results import FilterResult
from claimsieve.filters.verdicts import Assessment
from claimsieve.serving.turns import Turns, settle
from claimsieve.text.display import DisplayStyle

# Cutting a text into claims is work too, so it waits for its turn.
Make = Callable[[], Answer]
# A longer answer is filtered alone, so that the others of a batch need not wait for it.
_MOST_CHARACTERS_IN_COMPANY = 2_000


class Judged(NamedTuple):
    """An answer as it was given, and its result. One with no text to judge has no assessment."""

    given: Answer
    assessment: Assessment | None
    result: FilterResult


@dataclass
class Batcher:
    """One loaded filter. `is_failing` says whether the last answer that it assessed raised."""

    sieve: ClaimFilter
    style: DisplayStyle
    turns: Turns
    is_failing: bool = False
    _waiting: deque[tuple[Make, Future[Judged]]] = field(default_factory=deque)

    async def filter(self, make: Make) -> Judged:
        """Raises what making or filtering this answer raised, and nothing of its neighbours'."""
        reply: Future[Judged] = Future()
        self._waiting.append((make, reply))
        replies: list[Future[Judged]] = []
        self.turns.start(partial(self._filter_waiting, replies), replies)
        return await asyncio.wrap_future(reply)

    def _filter_waiting(self, replies: list[Future[Judged]]) -> None:
        """Fill one batch, and filter it. It is empty if an earlier batch took all that waited."""
        answers: list[Answer] = []
        while self._waiting and len(answers) < ANSWERS_AT_ONCE:
            make, reply = self._waiting.popleft()
            if reply.cancelled():  # It timed out, or its client left.
                continue
            try:
                answer = make()
            except Exception as error:
                with suppress(InvalidStateError):
                    reply.set_exception(error)
                continue
            if sum(len(claim.text) for claim in answer.claims) > _MOST_CHARACTERS_IN_COMPANY:
                self.turns.start(partial(self._assess, [answer], [reply]), [reply])
            else:
                answers.append(answer)
                replies.append(reply)
        if answers:
            self._assess(answers, replies)

    def _assess(self, answers: list[Answer], replies: list[Future[Judged]]) -> None:
        assessed = self.sieve.assess_each(answers)
        for answer, found, reply in zip(answers, assessed, replies, strict=True):
            settle(reply, partial(self._judged, answer, found))

    def _judged(self, answer: Answer, found: Assessment | Exception) -> Judged:
        self.is_failing = isinstance(found, Exception)
        if isinstance(found, Exception):
            raise found
        return Judged(answer, found, self.sieve.result(found, self.style))
