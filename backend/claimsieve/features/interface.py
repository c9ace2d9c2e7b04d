"""What an annotator is, and all that it may see of an answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, Self

from claimsieve.data.answers import Answer, Turn
from claimsieve.data.origin import ModelId, Stamp
from claimsieve.errors import ClaimSieveError
from claimsieve.features.passages import (
    Passages,
    has_pronoun,
    passages_of,
    refers_back,
    statement,
    stems,
    words,
)
from claimsieve.hashing import digest
from claimsieve.models.choice import ModelChoice
from claimsieve.models.interface import DEFAULT_MODEL, LanguageModel
from claimsieve.progress import Report, silent
from claimsieve.text.numbers import mentioned, numbers, results
from claimsieve.text.splitting import lay_out
from claimsieve.text.structure import Framed, framed_claims
from claimsieve.text.words import terms

Row = Mapping[str, float]
Need = Literal["samples", "context"]
# What a higher number means: that the claim is likelier to be false, or to be true.
Direction = Literal["risk", "trust"]

_LEAST_SHARE_SERVED = 0.8
# A text that is this much of another, word for word, is a copy of it.
_COPIED_SHARE = 0.9
# A reply with no more words than this, or no more content words, needs its question.
_SHORT_WORDS, _SHORT_CONTENT = 4, 2
_LONGEST_QUESTION = 300
_FORMATTING = str.maketrans("", "", "*_#`$,;:!")


def _bare(text: str) -> str:
    return "".join(text.casefold().translate(_FORMATTING).split()).rstrip(".")


def _needs_earlier_text(text: str) -> bool:
    return len(words(text)) <= _SHORT_WORDS or len(stems(text)) <= _SHORT_CONTENT


def _without_copies(answer: Answer) -> tuple[str, ...]:
    """Leave out the samples that repeat the answer, as they agree with it whatever it says."""
    if not answer.samples:
        return ()
    own = _bare(answer.text or "".join(claim.text for claim in answer.claims))
    independent = []
    for sample in answer.samples:
        shorter, longer = sorted([own, _bare(sample)], key=len)
        is_copy = len(shorter) >= _COPIED_SHARE * len(longer) and shorter in longer
        if not is_copy:
            independent.append(sample)
    return tuple(independent)


@dataclass(frozen=True)
class Evidence:
    """An answer without its labels or reference, so that no annotator can read one.

    Attributes:
        question: What the model was asked.
        texts: The text of each claim.
        parents: For each claim, the positions of the claims that it relies on.
        samples: Other answers to the same question, without any copy of this one.
        context: The passages that the answer should rest on.
        history: The system prompt and the turns before the question.
        text: The answer as it was written.
        writer: The model that wrote it.
        group: The kind of question.

    Example:
        >>> Evidence("What is 2 + 2?", ("It is 4.",), ((),)).numbers
        [{4.0}]
    """

    question: str
    texts: tuple[str, ...]
    parents: tuple[tuple[int, ...], ...]
    samples: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    history: tuple[Turn, ...] = ()
    text: str | None = None
    writer: str | None = None
    group: str | None = None

    @classmethod
    def of(cls, answer: Answer) -> "Evidence":
        return cls(
            answer.question,
            tuple(claim.text for claim in answer.claims),
            tuple(claim.parents for claim in answer.claims),
            _without_copies(answer),
            answer.context,
            answer.history,
            answer.text,
            answer.writer,
            answer.group,
        )

    @cached_property
    def layout(self) -> tuple[str, list[tuple[int, int]]]:
        return lay_out(self.texts, self.text)

    @cached_property
    def framed(self) -> list[Framed]:
        """Each claim under its headings, its lead-in and its table's header."""
        return framed_claims(*self.layout)

    @cached_property
    def statements(self) -> list[str]:
        """What each claim says in its place, as it is held against the context."""
        return [statement(claim) for claim in self.framed]

    @cached_property
    def own_statements(self) -> list[str]:
        """What each claim says apart from its headings. A table's row keeps its columns."""
        return [
            statement(replace(claim, frames=claim.frames[-1:] if claim.is_row else ()))
            for claim in self.framed
        ]

    def new_stems(self, text: str) -> frozenset[str]:
        """The words and numbers of a text that are in neither the context nor the question."""
        unasked = stems(text) - stems(self.question)
        return frozenset(stem for stem in unasked if stem not in self.passages.places)

    @cached_property
    def new_in_headings(self) -> list[int]:
        """For each claim, how many such words only its headings and its lead-in have."""
        pairs = zip(self.statements, self.own_statements, strict=True)
        return [len(self.new_stems(whole) - stems(own)) for whole, own in pairs]

    @cached_property
    def asked(self) -> str:
        """The end of the question, after the user's turn before it if it is a follow-up."""
        earlier = [turn.content for turn in self.history if turn.role == "user"][-1:]
        is_follow_up = _needs_earlier_text(self.question) or has_pronoun(self.question)
        turns = [*earlier, self.question] if is_follow_up else [self.question]
        return " ".join(" ".join(turns)[-_LONGEST_QUESTION:].split())

    @cached_property
    def hypotheses(self) -> list[str]:
        """The statements as a model reads them: one that cannot stand alone has the question too.

        That is a short one or one that opens with a pronoun, before any that stands alone.
        """
        found = list(self.statements)
        for place, said in enumerate(self.statements if self.asked else ()):
            if self.framed[place].is_frame:
                continue
            if _needs_earlier_text(said) or refers_back(said):
                found[place] = f'The answer to "{self.asked}" is: {said}'
            if not _needs_earlier_text(said):
                break
        return found

    @cached_property
    def passages(self) -> Passages:
        return passages_of(self.context)

    @cached_property
    def given(self) -> set[float]:
        return set(mentioned(self.question))

    @cached_property
    def question_terms(self) -> frozenset[str]:
        return terms(self.question)

    @cached_property
    def terms(self) -> list[frozenset[str]]:
        return [terms(text) for text in self.texts]

    @cached_property
    def numbers(self) -> list[set[float]]:
        return [set(numbers(text)) for text in self.texts]

    @cached_property
    def results(self) -> list[set[float]]:
        return [set(results(text)) for text in self.texts]

    @cached_property
    def introduced(self) -> list[set[float]]:
        """For each claim, the numbers that neither the question nor an earlier claim holds."""
        seen = set(self.given)
        introduced = []
        for some in self.numbers:
            introduced.append(some - seen)
            seen |= some
        return introduced


class Weight(NamedTuple):
    """Adds `weight` × (feature − `mean`) / `scale` to the log-odds that a claim is false."""

    weight: float
    mean: float = 0
    scale: float = 1


class Annotator(ABC):
    """Turns answers into named numbers for each claim.

    Subclass it and write `compute`, or wrap a function in `annotator`.

    Attributes:
        name: What filters and `without` call it.
        version: Saved filters record it, so results that change take a new version.
        needs: What an answer must have: `samples`, `context`, both or neither.
        descriptions: What each feature means.
        streams: Whether a claim's features depend on nothing that is written after it, or the
            names of those that do not.
        higher: Whether a higher number means `risk` or `trust`, for all features or by feature.
            With few labels, such features then order the claims, whatever their scale.
        weights: In place of `higher`, for features of known scale: a (weight, mean, scale) for
            each, by which it is added to the other annotators' features.

    Example:
        >>> class Length(Annotator):
        ...     name = "length"
        ...
        ...     def compute(self, batch):
        ...         return [[{"length": len(text)} for text in each.texts] for each in batch]
        >>> Length().annotate([Evidence("Why?", ("So.",), ((),))])
        [[{'length': 3}]]
    """

    name: str
    version: int = 1
    needs: tuple[Need, ...] = ()
    descriptions: Mapping[str, str] = {}
    streams: bool | tuple[str, ...] = False
    higher: Direction | Mapping[str, Direction] | None = None
    weights: Mapping[str, Weight] = {}
    # Whether it reads each claim together with the headings and the lead-in above it.
    reads_in_place: bool = False
    # Whether its features lie on the claims, and are not computed at each use.
    is_stored: ClassVar[bool] = False

    @abstractmethod
    def compute(self, batch: Sequence[Evidence]) -> Iterable[Iterable[Row]]:
        """Give, for each answer, one row of named numbers a claim."""

    def annotate(self, batch: Sequence[Evidence]) -> list[list[Row]]:
        """Call `compute`, and check that it gave one row a claim."""
        found = [list(rows) for rows in self.compute(batch)]
        if [len(rows) for rows in found] != [len(evidence.texts) for evidence in batch]:
            raise ClaimSieveError(f"The annotator {self.name!r} must give one row for each claim.")
        return found

    def read(self, answers: Sequence[Answer], evidence: Sequence[Evidence]) -> list[list[Row]]:
        """Give the rows that a scorer gets. `evidence` is that of the same answers."""
        return self.annotate(evidence)

    def features(self, answers: Sequence[Answer]) -> list[str]:
        """Name the numbers that it gives on all of these answers."""
        return list(self.descriptions or self.annotate([Evidence.of(answers[0])])[0][0])

    def directions(self, features: Sequence[str]) -> dict[str, Direction]:
        """Give the direction of each of these features that has one, and check `higher`."""
        higher = self.higher or {}
        given = dict(higher) if isinstance(higher, Mapping) else dict.fromkeys(features, higher)
        if any(direction not in ("risk", "trust") for direction in given.values()):
            raise ClaimSieveError(f'`higher` of {self.name!r} must be "risk" or "trust".')
        if unknown := {*given, *self.weights} - {*features, *self.descriptions}:
            raise ClaimSieveError(
                f"The annotator {self.name!r} describes {min(unknown)!r}, but its features are "
                f"{', '.join(features)}."
            )
        return given

    def streams_feature(self, name: str) -> bool:
        return name in self.streams if isinstance(self.streams, tuple) else self.streams

    def lacks(self, answer: Answer | Evidence) -> Need | None:
        return next((need for need in self.needs if not getattr(answer, need)), None)

    def served(self, answers: Sequence[Answer], evidence: Sequence[Evidence]) -> list[Answer]:
        """List the answers that have what it needs, or none if too many lack it.

        A filter keeps nothing of an answer that lacks it, which is a fair price only for a few.
        """
        able = [a for a, each in zip(answers, evidence, strict=True) if not self.lacks(each)]
        return able if len(able) >= _LEAST_SHARE_SERVED * len(answers) else []

    def is_present(self, answers: Sequence[Answer]) -> bool:
        """Whether it has anything to say about these answers."""
        return True

    def partial_features(self, answers: Sequence[Answer], given: Sequence[str]) -> list[str]:
        """Name what it has for only some of the answers. It gives `given` on all."""
        is_anywhere = any(not self.lacks(answer) for answer in answers)
        return [f"those of {self.name}"] if self.descriptions and is_anywhere and not given else []

    def why_missing(self, answer: Answer) -> str:
        return f"The annotator {self.name!r} must give it for every claim."


class StoredAnnotator(Annotator):
    """One whose features lie on the claims: the user's columns, or a model's."""

    is_stored = True

    def stored_rows(self, answer: Answer) -> list[Row]:
        return [claim.features for claim in answer.claims]

    def read(self, answers: Sequence[Answer], evidence: Sequence[Evidence]) -> list[list[Row]]:
        return [self.stored_rows(answer) for answer in answers]

    def stored_everywhere(self, answers: Sequence[Answer]) -> set[str]:
        rows = [row for answer in answers for row in self.stored_rows(answer)]
        return set(rows[0]).intersection(*rows) if rows else set()


@dataclass(eq=False)
class FunctionAnnotator(Annotator):
    name: str
    function: Callable[[Evidence], Iterable[Row]]
    descriptions: Mapping[str, str] = field(default_factory=dict)
    needs: tuple[Need, ...] = ()
    version: int = 1
    streams: bool | tuple[str, ...] = False
    reads_in_place: bool = False
    weights: Mapping[str, Weight] = field(default_factory=dict)

    def compute(self, batch: Sequence[Evidence]) -> Iterable[Iterable[Row]]:
        return (self.function(evidence) if evidence.texts else () for evidence in batch)


def stamp_of(answer: Answer, name: str) -> Stamp | None:
    return next((stamp for stamp in answer.origin.stamps if stamp.annotator == name), None)


class ModelAnnotator(StoredAnnotator):
    """Too slow to run at each use, so its features are stored on the claims, with a stamp."""

    default_model: str
    # The megabytes that each of its usual models takes to download.
    model_sizes: ClassVar[Mapping[str, int]] = {}
    # One line for someone who chooses among them.
    purpose: ClassVar[str] = ""
    # Whether its model may be on an OpenAI-compatible server.
    takes_server: ClassVar[bool] = False
    # Whether `fit` runs it unasked, on answers that have what it needs.
    is_automatic: ClassVar[bool] = False
    # Whether a file's columns of its names are its own, even with no stamp.
    is_known_by_names: ClassVar[bool] = False

    def __init__(self, choice: ModelChoice | None = None, status: Report = silent) -> None:
        self.choice = choice or ModelChoice(self.default_model)
        # Hears of a download, and of each wait for a server.
        self.status = status

    @property
    @abstractmethod
    def model(self) -> ModelId:
        """Found without loading the weights."""

    @classmethod
    def like(cls, model: ModelId, server: str | None = None) -> Self | None:
        """One that runs the recorded model again. A filter never holds a server's address."""
        if model.precision != "server":
            return cls(ModelChoice.like(model))
        return cls(ModelChoice(model.name, server)) if server else None

    @classmethod
    def default_for(cls, answers: Sequence[Answer]) -> str:
        """Name the model that suits these answers. It reads no label."""
        return cls.default_model

    @property
    def named_model(self) -> str:
        """Its model's name, and its size if that is known."""
        size = self.model_sizes.get(self.choice.name)
        return f"{self.choice.name} ({size} MB)" if size else self.choice.name

    def as_used_on(self, answers: Sequence[Answer]) -> Self:
        """Return one with the model that has read some of these answers, or that suits them."""
        stamps = (stamp_of(answer, self.name) for answer in answers)
        models = (s.model for s in stamps if s and s.model and s.version == self.version)
        model = next(models, None)
        return (model and self.like(model)) or type(self)(ModelChoice(self.default_for(answers)))

    def reading_hash(self, answer: Answer) -> str:
        """Hash all that it reads of an answer."""
        samples = answer.samples if "samples" in self.needs else ()
        return digest(answer.content_key, answer.context, answer.history, samples)[:12]

    def is_stale(self, answer: Answer) -> bool:
        """Whether the stored features are known to be of another text, or another version."""
        stamp = stamp_of(answer, self.name)
        if stamp is None:
            return False
        return stamp.version != self.version or stamp.read not in ("", self.reading_hash(answer))

    def stored_rows(self, answer: Answer) -> list[Row]:
        return [{}] * len(answer.claims) if self.is_stale(answer) else super().stored_rows(answer)

    def features(self, answers: Sequence[Answer]) -> list[str]:
        stored = self.stored_everywhere(answers)
        return [name for name in self.descriptions if name in stored]

    def partial_features(self, answers: Sequence[Answer], given: Sequence[str]) -> list[str]:
        partial = super().partial_features(answers, given)
        if partial and any(map(self.is_stale, answers)):
            return [f"those of {self.name}, which are out of date until it runs again"]
        return partial

    def is_present(self, answers: Sequence[Answer]) -> bool:
        """A column that only shares one of its names is the user's."""
        if self.is_known_by_names:
            return any(self.descriptions.keys() & a.claims[0].features.keys() for a in answers)
        return any(stamp_of(answer, self.name) for answer in answers)

    def why_missing(self, answer: Answer) -> str:
        changed = "The answer changed since it was computed. " if self.is_stale(answer) else ""
        where = " If a server has it, name that with --server or CLAIMSIEVE_SERVER."
        why = f"{changed}It comes from {self.name}, whose model the filter cannot run."
        return why + where if self.takes_server else why


class LanguageModelAnnotator(ModelAnnotator):
    default_model = DEFAULT_MODEL

    @cached_property
    def language_model(self) -> LanguageModel:
        return self.choice.open(self.status)

    @property
    def model(self) -> ModelId:
        return self.language_model.id
