"""Filtering a stream of any length: in order, in constant memory, and on past a bad answer."""

import itertools
import json
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

from claimsieve.arrays import batches
from claimsieve.cli.terminal import in_command_words
from claimsieve.data.answers import Answer
from claimsieve.data.reading import Pending, Unreadable, answer_of
from claimsieve.errors import ClaimSieveError, Note, collected_warnings
from claimsieve.features.providers import imported
from claimsieve.filters.claim_filter import ANSWERS_AT_ONCE, ClaimFilter
from claimsieve.filters.results import FilterResult
from claimsieve.text.display import DisplayStyle

Record = Pending | Answer

# A short file is done before other processes would have started.
_BATCHES_ALONE = 3
_MOST_PROCESSES = 8


class Done(NamedTuple):
    """One batch as JSON lines, with what should be said of it."""

    lines: str
    errors: list[str]
    notes: list[Note]


@dataclass(frozen=True)
class Filtering:
    """A filter and how to run it. `rescores` also replaces features that came from elsewhere."""

    sieve: ClaimFilter
    style: DisplayStyle
    rescores: bool = False
    # The user's annotators as MODULE:NAME, by which other processes import them.
    annotators: Sequence[str] = ()

    def _results(self, read: Sequence[Answer | Unreadable]) -> Iterator[FilterResult | Unreadable]:
        answers = [each for each in read if isinstance(each, Answer)]
        if self.rescores:
            answers = self.sieve.with_own_models(answers)
        assessments = iter(self.sieve.assess_each(answers))
        for each in read:
            outcome = next(assessments) if isinstance(each, Answer) else each
            if isinstance(outcome, Unreadable):
                yield outcome
            elif isinstance(outcome, ClaimSieveError):
                yield Unreadable(each.id, in_command_words(outcome))
            elif isinstance(outcome, Exception):
                raise outcome
            else:
                yield self.sieve.result(outcome, self.style)

    def __call__(self, records: Sequence[Record]) -> Done:
        with collected_warnings() as notes:
            read = [answer_of(each) for each in records]
            results = list(self._results(read))
        lines = (each._asdict() if isinstance(each, Unreadable) else each for each in results)
        doubts = dict.fromkeys(
            w for r in results if isinstance(r, FilterResult) for w in r.warnings
        )
        notes += [Note(f"The guarantee may not apply to some answers. {each}") for each in doubts]
        return Done(
            lines="\n".join(map(json.JSONEncoder(default=vars).encode, lines)),
            errors=[each.error for each in results if isinstance(each, Unreadable)],
            notes=notes,
        )


_in_worker: list[Filtering] = []


def _start_worker(filtering: Filtering) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sieve = filtering.sieve.using(imported(filtering.annotators))
    _in_worker.append(replace(filtering, sieve=sieve))


def _work(records: Sequence[Record]) -> Done:
    return _in_worker[0](records)


def filter_stream(
    filtering: Filtering, records: Iterable[Record], is_pipe: bool, jobs: int | None
) -> Iterator[Done]:
    """Whoever writes to a pipe may wait for each reply, so a pipe is taken a record at a time."""
    jobs = 1 if is_pipe else jobs or min(os.cpu_count() or 1, _MOST_PROCESSES)
    remaining = batches(records, 1 if is_pipe else ANSWERS_AT_ONCE)
    for batch in itertools.islice(remaining, None if jobs == 1 else _BATCHES_ALONE):
        yield filtering(batch)
    if jobs == 1:
        return
    waiting: deque[Future[Done]] = deque()
    sent = replace(filtering, sieve=filtering.sieve.bare())
    # A fork can use neither the GPU nor the threads of a model that has already run.
    context = multiprocessing.get_context("spawn" if filtering.sieve.models else None)
    with ProcessPoolExecutor(jobs, context, initializer=_start_worker, initargs=(sent,)) as pool:
        problem = None
        try:
            for batch in remaining:
                waiting.append(pool.submit(_work, batch))
                if len(waiting) > 3 * jobs:
                    yield waiting.popleft().result()
        except ClaimSieveError as error:  # The file broke off. What came before it still counts.
            problem = error
        yield from (each.result() for each in waiting)
        if problem:
            raise problem
