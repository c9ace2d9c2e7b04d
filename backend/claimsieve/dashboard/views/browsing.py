"""Finding answers worth looking at, and the methods that the pages open with."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import shorten

import numpy as np

from claimsieve.arrays import Bools, Ints
from claimsieve.data.answers import Answer
from claimsieve.evaluation.analysis import Analysis
from claimsieve.evaluation.outcomes import Outcomes, Tested
from claimsieve.scorers.registry import baseline_of, why_unavailable
from claimsieve.spec import FitSpec

PAPER_METHOD = "dcf-paper"
CAUGHT = "A false claim was caught"
DEPENDANTS = "A claim went with a false one"
MISSED = "A false claim got through"
WHOLE = "Right, and kept whole"
EMPTY = "Nothing was kept"
# Every page and the report count and list answers by these.
OUTCOMES: dict[str, Callable[[Outcomes], Bools]] = {
    CAUGHT: lambda outcomes: outcomes.caught,
    DEPENDANTS: lambda outcomes: outcomes.caught & (outcomes.dropped_with_error > 0),
    MISSED: lambda outcomes: outcomes.missed,
    WHOLE: lambda outcomes: outcomes.right_and_whole,
    EMPTY: lambda outcomes: outcomes.counted & (outcomes.kept == 0),
}
_EASY_CLAIMS = 6
_EASY_CHARACTERS = 600


def opening_methods(spec: FitSpec, families: Mapping[str, str]) -> list[str]:
    """Name the methods that pages compare: this one, the paper's, its baseline and `auto`."""
    paper = replace(spec, method=PAPER_METHOD)
    names = dict.fromkeys([spec.method, PAPER_METHOD, baseline_of(paper, families), "auto"])
    return [n for n in names if n and not why_unavailable(replace(spec, method=n), families)]


def _opening(text: str, width: int) -> str:
    # `shorten` alone would leave nothing of a text without spaces.
    shortened = shorten(text[: 3 * width], width, placeholder="…")
    return f"{text[:width]}…" if shortened == "…" else shortened


def _reading_effort(answer: Answer) -> tuple[bool, float]:
    characters = len(answer.question) + sum(len(claim.text) for claim in answer.claims)
    effort = abs(len(answer.claims) - _EASY_CLAIMS) + characters / _EASY_CHARACTERS
    return answer.origin.truncated, effort


@dataclass(frozen=True, eq=False)
class Index:
    """Answers by their numbers, with what lists need of each computed once."""

    answers: Sequence[Answer]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {answer.id: number for number, answer in enumerate(self.answers)}

    @cached_property
    def _easiest_first(self) -> list[int]:
        return sorted(range(len(self.answers)), key=lambda n: _reading_effort(self.answers[n]))

    @cached_property
    def _texts(self) -> list[str]:
        return [
            " ".join([a.id, a.question, *(claim.text for claim in a.claims), *a.context]).casefold()
            for a in self.answers
        ]

    @cached_property
    def _question_counts(self) -> Counter[str]:
        return Counter(answer.question[:60] for answer in self.answers)

    def title(self, number: int) -> str:
        """Describe an answer by its question, and by its own words where others ask alike."""
        answer = self.answers[number]
        if self._question_counts[answer.question[:60]] == 1:
            return _opening(answer.question, 110)
        words = " ".join(claim.text for claim in answer.claims[:5])
        return f"{_opening(answer.question, 40)} → {_opening(words, 90)}"

    def matching(self, wanted: Bools, search: str = "") -> list[int]:
        """List the wanted answers that hold all the words, the easiest to read first."""
        numbers = set(np.flatnonzero(wanted).tolist())
        words = search.casefold().split()
        return [
            number
            for number in self._easiest_first
            if number in numbers and all(word in self._texts[number] for word in words)
        ]


def caught_first(matches: list[int], tested: Tested) -> list[int]:
    """Open a list with an answer that shows the filter at work. It does not move with α."""
    outcomes = tested.outcomes(FitSpec.alpha)
    clear = set(np.flatnonzero(outcomes.caught & (outcomes.kept > 1)).tolist())
    first = next((number for number in matches if number in clear), None)
    return sorted(matches, key=lambda number: number != first)


def judged_by_working(analysis: Analysis, outcomes: Outcomes) -> Bools:
    """Mark the answers whose filter keeps something of some answer."""
    is_judged = np.zeros(len(outcomes.kept), bool)
    is_working = is_judged.copy()
    for split in analysis.splits:
        first_tested = split.test & ~is_judged
        is_working[first_tested] = outcomes.kept[first_tested & outcomes.counted].any()
        is_judged |= split.test
    return is_working


def disagreements(one: Tested, other: Tested, alpha: float) -> Ints:
    """Count, for each answer, the claims that only one of the two keeps."""
    return one.examples.count((one.levels <= alpha) != (other.levels <= alpha))


def clear_wins(own: Outcomes, other: Outcomes) -> dict[int, int]:
    """Find where `own` keeps no error, and at least two more true claims than `other`.

    Among samples, each is judged on the one that it chose. So each answer of `own` is given with
    its counterpart under `other`, which must also have lost that many more: it may be shorter.
    """
    true = own.examples.count(own.examples.true)
    own_lost = true - own.true_kept
    other_lost = true - other.true_kept
    offered_for = own.examples.offered_for
    counterparts = {offered_for[n]: int(n) for n in np.flatnonzero(other.counted)}
    wins = {}
    for number in np.flatnonzero(own.counted & own.covered).tolist():
        rival = counterparts.get(offered_for[number])
        if rival is None:
            continue
        more_kept = own.true_kept[number] - other.true_kept[rival]
        if min(more_kept, other_lost[rival] - own_lost[number]) >= 2:
            wins[number] = rival
    return wins
