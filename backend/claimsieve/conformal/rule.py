"""The hard rule: keep a claim when it and all its ancestors have a risk below the threshold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from claimsieve.arrays import Bools, Floats, Ints
from claimsieve.conformal.graphs import Graphs

# What must pass for a claim to be kept, besides itself: nothing, its ancestors, or those and
# everything written before them.
Reach = Literal["self", "ancestors", "earlier"]

# Below every threshold that keeps anything. It is finite, so that JSON can hold it.
LOWEST_RISK = float(np.finfo(float).min)


def closed_risks(risks: Floats, graphs: Graphs, reach: Reach = "ancestors") -> Floats:
    """Return the largest risk among each claim and all that must be kept with it."""
    if reach == "self":
        return risks
    if reach == "earlier":
        # Text that asserts nothing is not spoiled by an error before it.
        risks = np.where(risks == LOWEST_RISK, risks, graphs.as_chains.closed(risks))
    return graphs.closed(risks)


def answer_scores(closed: Floats, bad: Bools, graphs: Graphs) -> Floats:
    """Return the largest threshold at which each answer keeps no bad claim. +∞ if it has none."""
    return graphs.least(np.where(bad, closed, np.inf))


@dataclass(frozen=True, eq=False)
class Risks:
    """A scorer's risks for some answers, and the two rules that overrule it.

    A `barred` claim has infinite risk, so neither it nor what rests on it is ever kept. An
    `exempt` claim asserts nothing, and has the lowest risk. Neither rule reads a label, and both
    hold in calibration too, so the guarantee covers them.
    """

    graphs: Graphs
    scored: Floats
    barred: Bools
    exempt: Bools
    reach: Reach = "ancestors"
    # One number an answer. It is computed only where answers are compared with each other.
    scored_answers: Floats | None = None
    # The threshold may not pass this quantile of the risks of the true calibration claims.
    ceiling_quantile: float | None = None

    @cached_property
    def own(self) -> Floats:
        """Each claim's risk, as if it rested on nothing."""
        return np.where(self.barred, np.inf, self._unbarred)

    @cached_property
    def closed(self) -> Floats:
        """What the threshold is compared with."""
        closed = closed_risks(self._unbarred, self.graphs, self.reach)
        rests_on_barred = self.graphs.closed(self.barred.astype(float)) > 0
        return np.where(rests_on_barred, np.inf, closed)

    @cached_property
    def of_answers(self) -> Floats:
        """Each answer's risk as a whole. It is infinite with a barred claim, or with no claim."""
        graphs = self.graphs
        scored = 0.0 if self.scored_answers is None else self.scored_answers
        risks = np.where(graphs.count(~self.exempt) > 0, scored, LOWEST_RISK)
        return np.where((graphs.count(self.barred) > 0) | (graphs.sizes == 0), np.inf, risks)

    @cached_property
    def as_whole_answers(self) -> "Risks":
        """Every claim takes its answer's risk, so an answer is kept whole or not at all."""
        none = np.zeros_like(self.barred)
        return Risks(self.graphs, self.of_answers[self.graphs.owner], none, none, "self")

    @cached_property
    def blockers(self) -> Ints:
        """For each claim, the position of the one whose risk is its closed risk.

        An ancestor comes first, then an earlier claim, then an ancestor that an earlier one blocks.
        """
        graphs = self.graphs
        searches = [(graphs, self.own)]
        if self.reach == "earlier":
            searches.append((graphs.as_chains, self._unbarred))
            searches.append((graphs, graphs.as_chains.closed(self._unbarred)))
        not_found = len(self.own)
        found = np.full(len(self.own), not_found)
        for along, values in searches:
            claims, causes = along.pairs
            fits = (found[claims] == not_found) & (values[causes] == self.closed[claims])
            np.minimum.at(found, claims[fits], causes[fits])
        return np.asarray(found - graphs.starts[graphs.owner])

    @cached_property
    def _unbarred(self) -> Floats:
        return np.where(self.exempt, LOWEST_RISK, self.scored)
