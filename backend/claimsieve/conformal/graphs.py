"""The graphs of many answers as flat arrays, so that no answer is padded to the longest."""

import graphlib
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain, compress, count
from operator import or_
from typing import TYPE_CHECKING

import numpy as np

from claimsieve.arrays import Bools, Floats, Ints, ranges
from claimsieve.errors import ClaimSieveError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# For each claim of one answer, the positions of its parents.
Edges = Sequence[Sequence[int]]


def topological_order(parents: Edges) -> list[int]:
    """Order the positions with parents first, and otherwise as written."""
    if all(0 <= parent < child for child, some in enumerate(parents) for parent in some):
        return list(range(len(parents)))
    for child, some in enumerate(parents):
        for parent in some:
            if not 0 <= parent < len(parents):
                raise ClaimSieveError(
                    f"claim {child} has the unknown parent {parent}; "
                    f"positions run from 0 to {len(parents) - 1}"
                )
    sorter = graphlib.TopologicalSorter(dict(enumerate(parents)))
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        cycle = " → ".join(map(str, error.args[1]))
        raise ClaimSieveError(f"the claims form a cycle: {cycle}") from None
    order: list[int] = []
    ready: list[int] = []
    while sorter.is_active():
        ready = sorted([*ready, *sorter.get_ready()], reverse=True)
        order.append(ready.pop())
        sorter.done(order[-1])
    return order


def _lineages(parents: Edges) -> list[Sequence[int]]:
    """Each claim with its ancestors, in order. Claims on a cycle are each other's ancestors."""
    masks = [1 << claim for claim in range(len(parents))]
    points_forward = any(parent > claim for claim, some in enumerate(parents) for parent in some)
    while True:
        before = masks.copy()
        for claim, some in enumerate(parents):
            masks[claim] = reduce(or_, map(masks.__getitem__, some), masks[claim])
        if not points_forward or masks == before:
            break
    return [array("i", compress(count(), map("1".__eq__, f"{mask:b}"[::-1]))) for mask in masks]


def _square(columns: Ints, starts: Ints) -> "csr_array":
    from scipy.sparse import csr_array  # Slow to load, and the first page needs no graphs.

    size = len(starts) - 1
    return csr_array((np.ones(len(columns), bool), columns, starts), shape=(size, size))


def _matrix(rows: Sequence[Sequence[int]], firsts: Ints) -> "csr_array":
    """`firsts` holds, for each row, the number of its answer's first claim."""
    starts = np.cumsum([0, *map(len, rows)])
    columns = np.fromiter(chain.from_iterable(rows), np.int32, starts[-1])
    columns += np.repeat(firsts.astype(np.int32), np.diff(starts))
    return _square(columns, starts)


@dataclass(frozen=True, eq=False)
class Graphs:
    """Claims are numbered straight through all answers.

    Row v of `parents` marks the claims that v relies on. Row v of `closure` marks v and all its
    ancestors.
    """

    sizes: Ints
    parents: "csr_array"
    closure: "csr_array"

    @classmethod
    def of(cls, answers: Sequence[Edges], closed_over: Sequence[Edges] | None = None) -> "Graphs":
        """Take, for each answer and each of its claims, the positions of the claim's parents.

        `closed_over` holds more edges in the same form, which count only towards the closure.
        """
        for graph in answers:
            topological_order(graph)
        sizes = np.array([len(graph) for graph in answers], dtype=np.int64)
        firsts = np.repeat(np.cumsum(sizes) - sizes, sizes)
        parents = [some for graph in answers for some in graph]
        if closed_over is not None:
            answers = [
                [(*own, *more) for own, more in zip(*graphs, strict=True)]
                for graphs in zip(answers, closed_over, strict=True)
            ]
        closure = [some for graph in answers for some in _lineages(graph)]
        return cls(sizes, _matrix(parents, firsts), _matrix(closure, firsts))

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def owner(self) -> Ints:
        """The answer that each claim belongs to."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """(claim, ancestor) for every entry of the closure, sorted by claim."""
        claims = np.repeat(np.arange(len(self.owner)), np.diff(self.closure.indptr))
        return claims, self.closure.indices.astype(np.int64)

    @cached_property
    def as_chains(self) -> "Graphs":
        """The same claims, each relying on the one written before it."""
        claims = np.arange(len(self.owner))
        before = claims - self.starts[self.owner]

        def band(first: Ints, length: Ints) -> "csr_array":
            return _square(ranges(first, length), np.cumsum([0, *length]))

        previous = band(claims - 1, np.minimum(before, 1))
        return Graphs(self.sizes, previous, band(claims - before, before + 1))

    def count(self, claims: Bools) -> Ints:
        """Count how many of these claims each answer has."""
        return np.bincount(self.owner[claims], minlength=len(self.sizes))

    def claims_of(self, answers: Ints) -> Ints:
        return ranges(self.starts[answers], self.sizes[answers])

    def take(self, answers: Ints) -> "Graphs":
        return self._within(self.claims_of(answers), self.sizes[answers])

    def pruned(self, wanted: Bools) -> tuple["Graphs", Ints]:
        """The graphs of the wanted claims and their ancestors, and which claims those are."""
        claims, ancestors = self.pairs
        kept = np.unique(ancestors[wanted[claims]])
        return self._within(kept, np.bincount(self.owner[kept], minlength=len(self.sizes))), kept

    def _within(self, claims: Ints, sizes: Ints) -> "Graphs":
        return Graphs(sizes, self.parents[claims][:, claims], self.closure[claims][:, claims])

    def summed(self, values: Floats) -> Floats:
        """For each claim, the sum over it and its ancestors."""
        return np.add.reduceat(values[self.closure.indices], self.closure.indptr[:-1])

    def closed(self, values: Floats) -> Floats:
        """For each claim, the largest value over it and its ancestors."""
        return np.maximum.reduceat(values[self.closure.indices], self.closure.indptr[:-1])

    def least(self, values: Floats) -> Floats:
        """For each answer, the smallest value of its claims, or +∞ if it has none."""
        least = np.full(len(self.sizes), np.inf)
        np.minimum.at(least, self.owner, values)
        return least
