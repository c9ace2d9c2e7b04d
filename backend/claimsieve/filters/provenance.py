"""What a filter was calibrated on, and the one comparison of a new answer with that.

The comparison speaks only of what both sides state. A model, a prompt or a setting that the caller
or the calibration data left unsaid is no mismatch.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import Field, JsonValue

from claimsieve.data.answers import Answer, Dataset, with_origin
from claimsieve.data.calls import UNKNOWN
from claimsieve.data.origin import Generation, ModelId
from claimsieve.data.prompts import instructions_of
from claimsieve.features.interface import Evidence, stamp_of
from claimsieve.features.providers import Provider
from claimsieve.hashing import digest
from claimsieve.models.interface import NO_THINKING
from claimsieve.scorers.saved import Stored
from claimsieve.text.reasoning import starts_in_reasoning

MismatchKind = Literal[
    "model",
    "prompt",
    "sampling",
    "unknown setting",
    "system prompt",
    "samples",
    "group",
    "splitting",
    "annotator model",
    "seen question",
    "example",
    "outdated filter",
    "streaming",
]


@dataclass(frozen=True)
class Mismatch:
    """A reason to doubt that an answer is exchangeable with the calibration answers.

    Attributes:
        kind: A short fixed string, for programs.
        message: A sentence, for people. It may quote what the caller sent.

    Example:
        >>> Mismatch("model", "It is by b, but the calibration answers are by a.").kind
        'model'
    """

    kind: MismatchKind
    message: str


def short_hash(text: str) -> str:
    """Stand in for a text, so that a filter holds none of its data's words."""
    return digest(text)[:10]


def _system_prompt(answer: Answer) -> str | None:
    """Hash the system prompt without its passages. None if it is not known that there was one."""
    said = instructions_of(answer)
    generation = answer.origin.generation
    # Where the whole request is known, no system turn means that there was none.
    if said is not None or (generation and (generation.prompt or generation.request is not None)):
        return short_hash(said or "")
    return None


def _is_same_model(one: ModelId, other: ModelId) -> bool:
    if one.name.removesuffix(":latest") != other.name.removesuffix(":latest"):
        return False
    if one.precision == other.precision == "server":  # Its revision is only its address.
        return True
    details = ((one.precision, other.precision), (one.revision, other.revision))
    return all(mine == theirs for mine, theirs in details if mine and theirs)


def calibrated_settings(known: Generation) -> dict[str, JsonValue] | None:
    """Give all the sampling settings of an answer, or None if they are not known."""
    is_by_generate = known.sampling.keys() >= {"max_tokens", "answer_temperature", "seed"}
    if known.request is not None or not is_by_generate:
        return known.request
    # A local model is sent no request, but `generate` sets these and nothing else.
    temperature = known.sampling["answer_temperature"]
    return {**NO_THINKING, "temperature": temperature, "max_tokens": known.sampling["max_tokens"]}


def _other_settings(new: Generation, known: Sequence[Generation]) -> list[str]:
    """Name the sampling settings whose value no calibration answer had."""
    requests = [found for found in map(calibrated_settings, known) if found is not None]
    sent = calibrated_settings(new)
    if sent is None or not requests:
        seen = {each.sampling.get("answer_temperature") for each in known}
        asked = new.sampling.get("answer_temperature", (sent or {}).get("temperature"))
        return [] if asked is None or None in seen or asked in seen else ["temperature"]

    def is_covered(name: str, value: JsonValue, calibrated: JsonValue) -> bool:
        if name == "max_tokens" and isinstance(value, int):
            # A lower limit only cuts answers off sooner, and their unfinished end is never kept.
            return not isinstance(calibrated, int) or 0 < value <= calibrated
        return value == calibrated

    # A server may have refused a setting that only a local model had, such as a thinking switch.
    names = {*sent, *(name for each in known for name in each.request or ())} - {UNKNOWN}
    return sorted(
        name
        for name in names
        if not any(is_covered(name, sent.get(name), each.get(name)) for each in requests)
    )


def _unknown_settings(generation: Generation | None) -> set[str]:
    names = (generation.request or {}).get(UNKNOWN) if generation else None
    return set(map(str, names)) if isinstance(names, list) else set()


class Provenance(Stored):
    data: str
    fingerprint: str
    labelled_by: list[str]
    labels_about: tuple[str, ...]
    training_answers: int
    calibration_answers: int
    generations: list[Generation]
    # The fewest and the most samples that a calibration answer had, without copies of itself.
    sample_counts: tuple[int, int]
    # Each of these two holds the values that occurred. Formats 1 and 2 did not record the second.
    edges_inferred: list[bool]
    had_context: list[bool]
    groups: list[str]
    # What cut the answers that came in claims: an earlier release's splitter, or else their user.
    splitter: int | None = None
    is_example: bool = False
    # These two hold hashes, of whole texts.
    system_prompts: tuple[str, ...]
    questions: list[str]
    # Whether a reply began in reasoning that its chat template had opened.
    starts_in_reasoning: bool = Field(default=False, exclude_if=lambda starts: not starts)

    @classmethod
    def of(
        cls,
        labelled: Dataset,
        fingerprint: str,
        training: Sequence[Answer],
        calibration: Sequence[Answer],
        splitter: int | None,
        seen: Set[str],
    ) -> "Provenance":
        """`seen` holds the hashes of the questions that a shipped scorer was trained on."""
        asked = {answer.question_hash for answer in [*training, *calibration]}
        stated = [each.origin.generation for each in calibration if each.origin.generation]
        sample_counts = [len(Evidence.of(answer).samples) for answer in calibration]
        system_prompts = {_system_prompt(answer) for answer in calibration}
        return cls(
            data=labelled.name,
            fingerprint=fingerprint,
            labelled_by=labelled.labellers,
            labels_about=tuple(labelled.labels_about),
            training_answers=len(training),
            calibration_answers=len(calibration),
            generations=list({each.model_dump_json(): each for each in stated}.values()),
            sample_counts=(min(sample_counts), max(sample_counts)),
            edges_inferred=sorted({answer.origin.edges_inferred for answer in calibration}),
            had_context=sorted({bool(answer.context) for answer in calibration}),
            groups=sorted({answer.group or "" for answer in calibration}),
            splitter=splitter,
            is_example=any(answer.origin.example for answer in calibration),
            system_prompts=() if system_prompts == {None} else _known(system_prompts),
            questions=sorted({*asked, *seen}),
            starts_in_reasoning=any(each.starts_in_reasoning for each in stated)
            or any(starts_in_reasoning(answer.text or "") for answer in calibration),
        )

    @cached_property
    def _questions(self) -> frozenset[str]:
        return frozenset(self.questions)

    @property
    def unknown_settings(self) -> set[str]:
        """The settings that ClaimSieve does not know, and that every calibration answer had."""
        return set.intersection(*map(_unknown_settings, self.generations or (None,)))

    def has_seen(self, answer: Answer) -> bool:
        return answer.question_hash in self._questions

    def known_name(self, model: str) -> str:
        """Spell a model's name as the calibration answers do, so `qwen3:latest` as `qwen3`."""
        same = (g.model for g in self.generations if _is_same_model(g.model, ModelId(name=model)))
        return next((known.name for known in same), model)

    def with_known_name(self, answer: Answer) -> Answer:
        generation = answer.origin.generation
        if generation is None:
            return answer
        name = self.known_name(generation.model.name)
        if name == generation.model.name:
            return answer
        model = generation.model.model_copy(update={"name": name})
        return with_origin(answer, generation=generation.model_copy(update={"model": model}))

    def of_request(self, answer: Answer) -> Iterator[Mismatch]:
        """Compare what is known before the model writes."""
        if self.is_example:
            yield Mismatch("example", "The filter was fitted on a made-up example.")
        if answer.origin.generation and self.generations:
            yield from self._of_generation(answer.origin.generation)
        # The value of such a setting is not kept, so one that all of calibration had counts too.
        generation = answer.origin.generation
        unknown = _unknown_settings(generation) or self.unknown_settings
        if unknown and generation and generation.request is not None:
            yield Mismatch(
                "unknown setting",
                f"It or the calibration answers were asked for with {', '.join(sorted(unknown))}, "
                "which ClaimSieve does not know and cannot compare.",
            )
        system_prompt = _system_prompt(answer)
        # Where the calibration answers had several, a new one is part of the usual variety.
        if len(self.system_prompts) == 1 and system_prompt not in (None, *self.system_prompts):
            yield Mismatch("system prompt", "Its system prompt is not that of the calibration.")
        if answer.group and any(self.groups) and answer.group not in self.groups:
            yield Mismatch("group", "Its group is one that no calibration answer had.")
        if self.has_seen(answer):
            message = "Its question is one that the filter was fitted on, not a new one."
            yield Mismatch("seen question", message)

    def of_samples(self, answer: Answer) -> Iterator[Mismatch]:
        fewest, most = self.sample_counts
        count = len(Evidence.of(answer).samples)
        if not fewest <= count <= most:
            usual = fewest if fewest == most else f"{fewest} to {most}"
            copies = " that are no copy of it" if count < len(answer.samples) else ""
            message = f"It has {count} samples{copies}, but the calibration answers had {usual}."
            yield Mismatch("samples", message)

    def of_annotators(self, answer: Answer, providers: Sequence[Provider]) -> Iterator[Mismatch]:
        for provider in providers:
            stamp = stamp_of(answer, provider.name) if provider.models else None
            if stamp and stamp.model and stamp.model not in provider.models:
                yield Mismatch(
                    "annotator model",
                    f"Its {provider.name} features are by {stamp.model}, but the calibration "
                    f"answers' are by {provider.models[0]}.",
                )

    def _of_generation(self, new: Generation) -> Iterator[Mismatch]:
        alike = [known for known in self.generations if _is_same_model(known.model, new.model)]
        if not alike:
            writers = ", ".join(sorted({str(known.model) for known in self.generations}))
            message = f"It is by {new.model}, but the calibration answers are by {writers}."
            yield Mismatch("model", message)
            return
        replies = {known.replied_as.removesuffix(":latest") for known in alike if known.replied_as}
        if replies and new.replied_as and new.replied_as.removesuffix(":latest") not in replies:
            yield Mismatch("model", "The upstream names another model than it did in calibration.")
        prompts = {known.prompt for known in alike}
        if new.prompt is not None and None not in prompts and new.prompt not in prompts:
            yield Mismatch("prompt", "It was asked with another prompt than in calibration.")
        if names := _other_settings(new, alike):
            message = f"It was written with another {' and '.join(names)} than in calibration."
            yield Mismatch("sampling", message)


def _known(system_prompts: Set[str | None]) -> tuple[str, ...]:
    """Beside answers that state a system prompt, one that states none had none."""
    return tuple(sorted({each or short_hash("") for each in system_prompts}))
