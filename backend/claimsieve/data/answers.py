"""Claims, answers and datasets. All are immutable, and valid once built."""

import operator
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from numbers import Integral
from textwrap import shorten
from typing import Annotated, Any, NamedTuple, cast, overload

from pydantic import (
    BeforeValidator,
    FiniteFloat,
    InstanceOf,
    StrictStr,
    TypeAdapter,
    ValidationError,
)
from pydantic_core import to_jsonable_python

from claimsieve.conformal.graphs import topological_order
from claimsieve.data.contexts import Context, as_passages
from claimsieve.data.labels import Labelling, Span, labels_by_overlap, whole_answer_labels
from claimsieve.data.origin import Origin
from claimsieve.errors import ClaimSieveError, first_problem
from claimsieve.hashing import digest
from claimsieve.text.edges import infer_parents
from claimsieve.text.splitting import SPLITTER_VERSION, claim_bounds, lay_out

MAX_ANSWER_CHARACTERS = 200_000
MAX_CLAIMS = 1_000


class Turn(NamedTuple):
    """One earlier message of a chat."""

    role: str
    content: str


def _validators(**types: Any) -> dict[str, Callable[[Any], Any]]:
    return {name: TypeAdapter(kind).validator.validate_python for name, kind in types.items()}


def _validate(owner: object, validators: Mapping[str, Callable[[Any], Any]]) -> None:
    """Check the fields of a frozen object, and turn lists and NumPy's values into their types."""
    for name, validate in validators.items():
        try:
            object.__setattr__(owner, name, validate(getattr(owner, name)))
        except ValidationError as error:
            given = error.errors()[0]["input"]
            raise ClaimSieveError(f"`{name}`: {first_problem(error)}, not {given!r:.40}") from None
        except TypeError as error:
            raise ClaimSieveError(f"`{name}`: {error}") from None


@dataclass(frozen=True, slots=True, repr=False)
class Claim:
    """One step or statement of an answer.

    Args:
        text: What the claim says.
        parents: The positions, from 0, of the claims that it relies on.
        label: True or False, or None if its truth is unknown.
        features: Numbers of your own that a scorer may use, by name.

    Raises:
        ClaimSieveError: If a value has the wrong type, or a feature is not a finite number.

    >>> Claim("So 2x = 7.", parents=[0], label=True)
    Claim('So 2x = 7.', parents=(0,), label=True)
    """

    text: str
    parents: tuple[int, ...] = ()
    label: bool | None = None
    features: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _validate(self, _CLAIM_FIELDS)
        object.__setattr__(self, "parents", tuple(sorted(set(self.parents))))

    def __repr__(self) -> str:
        parts = [_excerpt(self.text)]
        if self.parents:
            parts.append(f"parents={self.parents}")
        if self.label is not None:
            parts.append(f"label={self.label}")
        if self.features:
            parts.append(f"features={len(self.features)}")
        return f"Claim({', '.join(parts)})"


def _no_text(label: object) -> object:
    if isinstance(label, str | bytes):  # pydantic would take "on" for True.
        raise ValueError("Input should be True, False or None")
    return label


_LABEL = Annotated[bool, BeforeValidator(_no_text)]
_INDEX = Annotated[int, BeforeValidator(operator.index)]
_NAME = Annotated[StrictStr, BeforeValidator(lambda v: str(v) if isinstance(v, Integral) else v)]
_CLAIM_FIELDS = _validators(
    text=StrictStr, parents=tuple[_INDEX, ...], label=_LABEL | None, features=dict[str, FiniteFloat]
)
_ANSWER_FIELDS = _validators(
    question=StrictStr,
    claims=tuple[InstanceOf[Claim], ...],
    id=_NAME | None,
    group=_NAME | None,
    samples=tuple[StrictStr, ...],
    text=StrictStr | None,
    history=tuple[Turn, ...],
    reference=_NAME | None,
    labelling=InstanceOf[Labelling],
    origin=InstanceOf[Origin],
)


@dataclass(frozen=True, slots=True, repr=False)
class Answer:
    """A question, and the claims that answer it. Their edges form a directed acyclic graph.

    To make one from raw text, use `Answer.from_text`.

    Args:
        question: What was asked.
        claims: The claims, in the order in which they were written.
        id: A name that is unique in its dataset. By default it is made from the content.
        group: A topic or other kind, for calibrating or reporting by group.
        samples: Other answers by the same model to the same question, as texts.
        text: The answer as it was written, if the claims were cut from it.
        context: The passages that the answer should rest on. A record or a table, as JSON, a
            dict or a DataFrame, is written out as passages.
        history: The system prompt and the turns before the question, as `(role, text)`.
        reference: The right final answer. Only labelling reads it.
        labelling: Who labelled the answer, and what the labels are about.
        origin: Which model wrote the answer, and how it was cut and annotated.

    Raises:
        ClaimSieveError: If a value has the wrong type, a claim relies on one that does not
            exist, the edges form a cycle, or the answer is past a limit of size.

    >>> Answer("What is 2x?", [Claim("x = 3."), Claim("So 2x = 6.", parents=[0])], id="first")
    Answer(id='first', question='What is 2x?', claims=2)
    """

    question: str
    claims: tuple[Claim, ...]
    id: str = ""
    group: str | None = None
    samples: tuple[str, ...] = ()
    _: KW_ONLY
    text: str | None = None
    context: tuple[str, ...] = ()
    history: tuple[Turn, ...] = ()
    reference: str | None = None
    labelling: Labelling = Labelling()  # noqa: RUF009 (frozen)
    origin: Origin = Origin()  # noqa: RUF009 (frozen)

    def __post_init__(self) -> None:
        _validate(self, _ANSWER_FIELDS)
        object.__setattr__(self, "context", as_passages(self.context))
        if len(self.labelling.samples) not in (0, len(self.samples)):
            raise ClaimSieveError("`sample_labels` needs one entry for each sample")
        if not all(0 <= each < len(self.samples) for each in self.origin.truncated_samples):
            raise ClaimSieveError("`truncated_samples` holds positions of samples, counted from 0")
        check_answer_size([claim.text for claim in self.claims])
        topological_order([claim.parents for claim in self.claims])
        if not self.id:
            object.__setattr__(self, "id", self.content_key[:12])

    def __repr__(self) -> str:
        parts = [f"id={self.id!r}", f"question={_excerpt(self.question)}"]
        counted = {"claims": self.claims, "samples": self.samples, "passages": self.context}
        parts += [f"{name}={len(items)}" for name, items in counted.items() if items]
        if self.is_labelled:
            parts.append(f"error_free={self.is_error_free}")
        return f"Answer({', '.join(parts)})"

    @classmethod
    def from_text(
        cls,
        question: str,
        text: str,
        samples: Sequence[str] = (),
        context: Context = (),
    ) -> "Answer":
        """Cut a text into claims and infer their edges.

        Args:
            question: What was asked.
            text: The answer as the model wrote it.
            samples: Other answers by the same model to the same question.
            context: The passage, passages, record or table that the answer should rest on.

        Returns:
            An answer without labels.

        Raises:
            ClaimSieveError: If a value has the wrong type, or the text is past a limit of size.

        >>> answer = Answer.from_text("What is 2x?", "We have x = 3.5 here. So 2x = 7")
        >>> answer.claims
        (Claim('We have x = 3.5 here.'), Claim('So 2x = 7', parents=(0,)))
        """
        if not isinstance(question, str) or not isinstance(text, str):
            raise ClaimSieveError("the question and the answer must each be a text")
        passages = as_passages(context)
        return cls(
            question,
            split(question, text, passages),
            samples=cast(tuple[str, ...], samples),  # Checked, and made a tuple, with the rest.
            text=text,
            context=passages,
            origin=Origin(splitter=SPLITTER_VERSION, edges_inferred=True),
        )

    @property
    def is_labelled(self) -> bool:
        """Whether labelling was begun. Such an answer calibrates, with what is unknown as wrong."""
        return self.labelling.draft or self.has_finished_labels

    @property
    def has_finished_labels(self) -> bool:
        """Whether the answer has labels, and nobody is known to have left off halfway."""
        if self.labelling.draft:
            return False
        has_spans = self.labelling.false_spans is not None
        return has_spans or any(claim.label is not None for claim in self.claims)

    @property
    def writer(self) -> str | None:
        """The name of the model that wrote the answer, if that is known."""
        generation = self.origin.generation
        return generation.model.name if generation else None

    @property
    def is_error_free(self) -> bool:
        """Whether every claim is labelled true."""
        return all(claim.label for claim in self.claims)

    @property
    def question_key(self) -> str:
        """The question with its context and chat: the same words elsewhere are another question."""
        earlier = [turn.content for turn in self.history if turn.role != "system"]
        return folded_text(" ".join([*self.context, *earlier, self.question]))

    @property
    def question_hash(self) -> str:
        """Stands for the question in filters, which hold none of their data's text."""
        return digest(self.question_key)[:10]

    @property
    def content_key(self) -> str:
        """A hash of the question and the claims' texts."""
        return digest(self.question, [claim.text for claim in self.claims])

    def layout(self) -> tuple[str, list[Span]]:
        """Give the answer as one text, and where each claim stands in it."""
        return lay_out([claim.text for claim in self.claims], self.text)


@dataclass(frozen=True, repr=False)
class Dataset(Sequence[Answer]):
    """A sequence of answers with distinct ids. `claimsieve.load` reads one from a file.

    Args:
        answers: The answers, in order.
        name: What messages and reports call the dataset.

    Raises:
        ClaimSieveError: If an item is not an `Answer`, or two answers have the same id.

    >>> Dataset([Answer.from_text("What is 2 + 2?", "It is 4.")], name="sums")
    Dataset(name='sums', answers=1, labelled=0)
    """

    answers: tuple[Answer, ...]
    name: str = "dataset"

    def __post_init__(self) -> None:
        object.__setattr__(self, "answers", tuple(checked_answers(self.answers)))
        seen: set[str] = set()
        for answer in self.answers:
            if answer.id in seen:
                raise ClaimSieveError(f"{self.name}: the id {answer.id!r} is used twice.")
            seen.add(answer.id)

    def __repr__(self) -> str:
        return f"Dataset(name={self.name!r}, answers={len(self)}, labelled={len(self.labelled)})"

    def __len__(self) -> int:
        return len(self.answers)

    def __iter__(self) -> Iterator[Answer]:
        return iter(self.answers)

    @overload
    def __getitem__(self, index: int) -> Answer: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...
    def __getitem__(self, index: int | slice) -> "Answer | Dataset":
        if isinstance(index, slice):
            return Dataset(self.answers[index], self.name)
        return self.answers[index]

    @cached_property
    def labelled(self) -> "Dataset":
        """The answers whose labelling was at least begun."""
        return Dataset(tuple(answer for answer in self if answer.is_labelled), self.name)

    @cached_property
    def fingerprint(self) -> str:
        """A hash that changes whenever anything in an answer does."""
        # NumPy's integers may stand among the spans and positions.
        return digest([digest(to_jsonable_python(answer, fallback=int)) for answer in self])

    @cached_property
    def labels_about(self) -> list[str]:
        """What the labels are about: the steps, the final answer, or some of each."""
        return sorted({answer.labelling.about for answer in self.labelled})

    @cached_property
    def labellers(self) -> list[str]:
        """Who made the labels."""
        return sorted({answer.labelling.by or "not stated" for answer in self.labelled})


def _excerpt(text: str) -> str:
    return repr(shorten(text[:200], 60, placeholder="…"))


def checked_answers(answers: Iterable[Answer]) -> Iterator[Answer]:
    if isinstance(answers, str | Mapping) or not isinstance(answers, Iterable):
        raise ClaimSieveError(f"Expected a list of answers, not {answers!r:.40}.")
    for answer in answers:
        if not isinstance(answer, Answer):
            raise ClaimSieveError(
                f"Expected an Answer, not {answer!r:.40}. Make one with `Answer.from_text`, or "
                "read dicts with `claimsieve.load`."
            )
        yield answer


def folded_text(text: str) -> str:
    """Give one form to texts that differ only in case, spacing or how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def split(question: str, text: str, context: Sequence[str] = ()) -> tuple[Claim, ...]:
    """Cut a text into claims, and infer their edges."""
    check_answer_size([text])
    pieces = [text[start:end] for start, end in claim_bounds(text)]
    check_answer_size(pieces)
    graph = infer_parents(question, pieces, text=text, has_context=bool(context))
    return tuple(map(Claim, pieces, graph))


def check_answer_size(texts: Sequence[str]) -> None:
    if len(texts) > MAX_CLAIMS:
        raise ClaimSieveError(f"the answer has {len(texts):,} claims; the limit is {MAX_CLAIMS:,}")
    if (size := sum(map(len, texts))) > MAX_ANSWER_CHARACTERS:
        raise ClaimSieveError(
            f"the answer has {size:,} characters; the limit is {MAX_ANSWER_CHARACTERS:,}"
        )


def with_inferred_edges(answer: Answer) -> Answer:
    texts = [claim.text for claim in answer.claims]
    has_context = bool(answer.context)
    graph = infer_parents(answer.question, texts, text=answer.text, has_context=has_context)
    claims = (replace(c, parents=parents) for c, parents in zip(answer.claims, graph, strict=True))
    return with_origin(replace(answer, claims=tuple(claims)), edges_inferred=True)


def with_origin(answer: Answer, **changes: Any) -> Answer:
    """Change some fields of the answer's origin."""
    return replace(answer, origin=replace(answer.origin, **changes))


def with_labelling(answer: Answer, **changes: Any) -> Answer:
    """Change some fields of the answer's labelling."""
    return replace(answer, labelling=replace(answer.labelling, **changes))


def without_samples(answer: Answer) -> Answer:
    """Drop the samples, and all that is recorded about them."""
    return replace(
        with_origin(with_labelling(answer, samples=()), truncated_samples=()), samples=()
    )


def with_claim_labels(answer: Answer, labels: Sequence[bool | None]) -> Answer:
    """Put the labels on the claims, and change nothing else."""
    claims = (replace(c, label=label) for c, label in zip(answer.claims, labels, strict=True))
    return replace(answer, claims=tuple(claims))


def with_labels(answer: Answer, labels: Sequence[bool | None], labelled_by: str | None) -> Answer:
    """Label the answer anew. The labels replace any that were given as spans."""
    labelled = with_claim_labels(answer, labels)
    return with_labelling(labelled, by=labelled_by, draft=False, false_spans=None)


def with_verdict(answer: Answer, is_right: bool, labelled_by: str | None) -> Answer:
    """Label the answer anew, as right or wrong as a whole."""
    labels = whole_answer_labels([claim.text for claim in answer.claims], is_right)
    return with_labels(answer, labels, labelled_by)


def with_false_spans(answer: Answer, spans: Sequence[Span]) -> Answer:
    """Label the answer by the false stretches of its text. With none, all of it is true."""
    text, bounds = answer.layout()
    if text != answer.text:
        raise ClaimSieveError("span labels need the answer's `text`, with its claims word for word")
    for start, end in spans:
        if not 0 <= start < end <= len(text):
            raise ClaimSieveError(
                f"the span [{start}, {end}] is no stretch of the text, which has {len(text):,} "
                "characters. A span is a start and an end, counted from 0 as in a Python slice"
            )
    labelled = with_claim_labels(answer, labels_by_overlap(bounds, spans))
    return with_labelling(labelled, false_spans=spans)


def with_text(
    asked: Answer,
    text: str,
    samples: Sequence[str] = (),
    *,
    truncated: bool = False,
    truncated_samples: Sequence[int] = (),
) -> Answer:
    """Give a question that has no claims yet the text that answers it, cut by the rules."""
    origin = replace(
        asked.origin,
        splitter=SPLITTER_VERSION,
        edges_inferred=True,
        truncated=truncated,
        truncated_samples=tuple(truncated_samples),
    )
    return replace(
        asked,
        claims=split(asked.question, text, asked.context),
        # An id that was made from the question alone would be the same for all its answers.
        id="" if asked.id == asked.content_key[:12] else asked.id,
        samples=tuple(samples),
        text=text,
        origin=origin,
    )


def with_features(answer: Answer, features: Sequence[Mapping[str, float]]) -> Answer:
    claims = (
        replace(claim, features={**claim.features, **more})
        for claim, more in zip(answer.claims, features, strict=True)
    )
    return replace(answer, claims=tuple(claims))
