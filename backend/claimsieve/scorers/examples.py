"""Features together with labels: what training, calibration and evaluation work on."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from claimsieve.arrays import Bools, Floats, Ints, Texts, numbered
from claimsieve.conformal.graphs import Graphs
from claimsieve.data.answers import Answer, folded_text
from claimsieve.features.table import ClaimTable, graphs_of
from claimsieve.spec import FitSpec
from claimsieve.text.conclusions import final_answer

_BY_CLAIM = ("true", "false", "concludes")
_BY_ANSWER = ("questions", "question_hashes", "offered_for", "groups", "writers", "final_only")

# Two questions are nearly the same if they have the same numbers, and share this many of the
# shorter one's words.
_SHARED_WORDS = 0.5
# Different questions may well get the same reply, such as "Yes.", if it is this short and common.
_SHORT_REPLY_WORDS = 8
_COMMON_REPLY_SHARE = 1 / 8
_MOST_COMPARED = 100


def question_numbers(answers: Sequence[Answer]) -> Ints:
    """Number the questions, so that the answers to one question share a number.

    A log may hold one answer many times, under questions that differ only by a greeting. So
    questions that are nearly the same, and got the same text, are one question too.
    """
    hashes = [answer.question_hash for answer in answers]
    repeats: dict[tuple[str, frozenset[str]], dict[str, str]] = defaultdict(dict)
    for answer, name in zip(answers, hashes, strict=True):
        reply = folded_text(" ".join(claim.text for claim in answer.claims))
        repeats[reply, frozenset(answer.context)][name] = answer.question

    links: list[tuple[str, str]] = []
    question_count = len(set(hashes))
    for (reply, _), questions in repeats.items():
        is_short = len(reply.split()) < _SHORT_REPLY_WORDS
        is_common = len(questions) > _COMMON_REPLY_SHARE * question_count
        if len(questions) > 1 and not (is_short and is_common):
            links += _nearly_the_same(questions)
    if not links:
        return numbered(hashes)

    from networkx import Graph, connected_components  # Slow to import.

    stands_for: dict[str, str] = {}
    for linked in connected_components(Graph(links)):
        stands_for |= dict.fromkeys(linked, min(linked))
    return numbered(stands_for.get(name, name) for name in hashes)


def _nearly_the_same(questions: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Pair the hash of each question with that of an earlier one that is nearly the same."""
    distinct: dict[str, set[str]] = {}
    for name, question in questions.items():
        words = set(re.findall(r"\w+", question.casefold()))
        for other, other_words in islice(distinct.items(), _MOST_COMPARED):
            overlaps = len(words & other_words) >= _SHARED_WORDS * min(len(words), len(other_words))
            numbers_differ = any(map(str.isdigit, "".join(words ^ other_words)))
            if overlaps and not numbers_differ:
                yield name, other
                break
        else:
            distinct[name] = words


@dataclass(frozen=True, eq=False)
class Examples:
    table: ClaimTable
    # One entry a claim. `concludes` marks the claim that states an answer's final answer.
    true: Bools
    false: Bools
    concludes: Bools
    # One entry an answer. `offered_for` is the answer that a candidate may be chosen for.
    # `final_only` marks labels of the final answer, which do not say which step went wrong.
    questions: Ints
    question_hashes: Texts
    offered_for: Ints
    groups: Texts
    writers: Texts
    final_only: Bools
    # The graphs for leaving out, until `as_shown` has chosen between them and the table's.
    in_order: Graphs | None = None

    @classmethod
    def of(
        cls, labelled: Sequence[Answer], table: ClaimTable, offered_for: Sequence[int] | None = None
    ) -> "Examples":
        labels = [claim.label for answer in labelled for claim in answer.claims]
        concludes = np.zeros(len(labels), bool)
        for answer, start in zip(labelled, table.graphs.starts, strict=True):
            if final := final_answer([claim.text for claim in answer.claims]):
                concludes[start + final[0]] = True
        return cls(
            table=table,
            true=np.array([label is True for label in labels], bool),
            false=np.array([label is False for label in labels], bool),
            concludes=concludes,
            questions=question_numbers(labelled),
            question_hashes=np.array([answer.question_hash for answer in labelled], str),
            offered_for=np.arange(len(labelled))
            if offered_for is None
            else np.array(offered_for, int),
            groups=np.array([answer.group or "" for answer in labelled], str),
            writers=np.array([answer.writer or "" for answer in labelled], str),
            final_only=np.array([answer.labelling.about != "steps" for answer in labelled], bool),
            in_order=graphs_of(labelled, in_order=True),
        )

    def __len__(self) -> int:
        return len(self.questions)

    @property
    def graphs(self) -> Graphs:
        return self.table.graphs

    @property
    def has_sources(self) -> bool:
        """Whether most of the answers have a context."""
        return 2 * int(self.table.lacking["context"].sum()) < len(self)

    @cached_property
    def substantive(self) -> Bools:
        """The claims that tell a reader something: all but headings and listed phrases."""
        return np.asarray(~self.table.exempt & (self.table.claims_under == 0))

    @cached_property
    def bad(self) -> Bools:
        """The claims that must not be kept: those that are false, or of unknown truth.

        Text that asserts nothing is bad only where a label calls it false. A label about the
        final answer does that only if there is no other text for it to be about.
        """
        is_about_others = self.final_only & (self.count(~self.table.exempt) > 0)
        called_false = self.false & ~is_about_others[self.graphs.owner]
        return np.where(self.table.exempt, called_false, ~self.true)

    @cached_property
    def faulty(self) -> Bools:
        """For each answer, whether it has a bad claim."""
        return self.count(self.bad) > 0

    @cached_property
    def reachable(self) -> Bools:
        """True with no bad ancestor: what a perfect scorer keeps."""
        return np.asarray(self.true & (self.graphs.closed(self.bad.astype(float)) == 0))

    def count(self, claims: Bools) -> Ints:
        """Count how many of these claims each answer has."""
        return self.graphs.count(claims)

    def weights(self, among: Bools) -> Floats:
        """Weigh the answers so that each question among these counts once."""
        sizes = np.bincount(self.questions, among)[self.questions]
        return np.asarray(among / np.maximum(sizes, 1))

    def select(self, features: Sequence[str]) -> "Examples":
        return replace(self, table=self.table.select(features))

    def as_shown(self, spec: FitSpec) -> "Examples":
        """Add the edges of reading order, if these settings leave doubtful claims out."""
        omits = spec.with_doubtful(self.has_sources).doubtful == "omit"
        graphs = self.in_order if omits and self.in_order else self.graphs
        return replace(self, table=replace(self.table, graphs=graphs), in_order=None)

    def take(self, answers: Ints) -> "Examples":
        claims = self.graphs.claims_of(answers)
        return Examples(
            self.table.take(answers),
            in_order=self.in_order and self.in_order.take(answers),
            **{name: getattr(self, name)[claims] for name in _BY_CLAIM},
            **{name: getattr(self, name)[answers] for name in _BY_ANSWER},
        )
