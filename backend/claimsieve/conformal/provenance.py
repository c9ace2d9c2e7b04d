"""What a filter was calibrated on, and how a new answer differs from that."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from claimsieve.data.answers import Answer, Dataset
from claimsieve.data.origin import ModelId, Origin
from claimsieve.hashing import digest
from claimsieve.scorers.base import Stored
from claimsieve.text.words import share_in, terms

_VOCABULARY_SIZE = 3000
_UNFAMILIAR_SHARE = 0.02


def _short_hash(text: str) -> str:
    return digest(text)[:10]


def _hashed_terms(question: str) -> set[str]:
    """Hashed, so that a filter holds none of its data's text."""
    return {_short_hash(term) for term in terms(question)}


def _writing_settings(origin: Origin) -> tuple[str | None, float | None]:
    return origin.prompt, origin.sampling.get("answer_temperature")


class Provenance(Stored):
    data: str
    fingerprint: str
    labelled_by: list[str]
    training_answers: int
    calibration_answers: int
    origins: list[Origin]
    scored_by: list[ModelId]
    sample_counts: tuple[int, int]
    edges_inferred: list[bool]
    groups: list[str]
    questions: list[str]
    vocabulary: list[str]
    least_familiarity: float

    @classmethod
    def of(
        cls, dataset: Dataset, training: Sequence[Answer], held: Sequence[Answer]
    ) -> "Provenance":
        counts = Counter(
            term for answer in training for term in sorted(_hashed_terms(answer.question))
        )
        vocabulary = {term for term, _ in counts.most_common(_VOCABULARY_SIZE)}
        familiarity = [share_in(_hashed_terms(answer.question), vocabulary) for answer in held]
        origins = {
            answer.origin.model_dump_json(): answer.origin for answer in held if answer.origin
        }
        samples = [len(answer.samples) for answer in held]
        return cls(
            data=dataset.name,
            fingerprint=dataset.fingerprint,
            labelled_by=dataset.labellers,
            training_answers=len(training),
            calibration_answers=len(held),
            origins=list(origins.values()),
            scored_by=list(dict.fromkeys(answer.scored_by for answer in held if answer.scored_by)),
            sample_counts=(min(samples), max(samples)),
            edges_inferred=sorted({answer.edges_inferred for answer in held}),
            groups=sorted({answer.group or "" for answer in held}),
            questions=sorted({_short_hash(answer.question_key) for answer in [*training, *held]}),
            vocabulary=sorted(vocabulary),
            least_familiarity=float(np.quantile(familiarity, _UNFAMILIAR_SHARE, method="lower")),
        )

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.vocabulary)

    @cached_property
    def _asked(self) -> frozenset[str]:
        return frozenset(self.questions)

    def has_seen(self, answer: Answer) -> bool:
        return _short_hash(answer.question_key) in self._asked

    def differences(self, answer: Answer, families: set[str]) -> list[str]:
        """Reasons to doubt that the answer is exchangeable with the calibration answers."""
        found = [*self._writer_differences(answer.origin)]
        if "rescoring" in families and self.scored_by and answer.scored_by not in self.scored_by:
            found.append(
                f"It was rescored by {answer.scored_by or 'an unnamed model'}, but the calibration "
                f"answers by {self.scored_by[0]}."
            )
        fewest, most = self.sample_counts
        if "consistency" in families and not fewest <= len(answer.samples) <= most:
            usual = fewest if fewest == most else f"{fewest} to {most}"
            found.append(
                f"It has {len(answer.samples)} samples, but the calibration answers had {usual}."
            )
        if (answer.group or "") not in self.groups and any(self.groups):
            found.append("Its group is missing, or is one that no calibration answer had.")
        if answer.edges_inferred not in self.edges_inferred:
            found.append("Its edges were found in another way than the calibration answers' edges.")
        if share_in(_hashed_terms(answer.question), self._known) < self.least_familiarity:
            found.append("Its question is worded unlike nearly all calibration questions.")
        return found

    def _writer_differences(self, origin: Origin | None) -> list[str]:
        if not self.origins:
            return []
        writers = ", ".join(sorted({str(known.model) for known in self.origins}))
        if origin is None:
            return [f"Its model is not stated, and the calibration answers are by {writers}."]
        alike = [known for known in self.origins if known.model == origin.model]
        if not alike:
            return [f"It is by {origin.model}, but the calibration answers are by {writers}."]
        if origin.model_splits not in {known.model_splits for known in alike}:
            return ["It was split into claims in another way than the calibration answers."]
        if _writing_settings(origin) not in map(_writing_settings, alike):
            return [
                "It was written with another prompt or temperature than the calibration answers."
            ]
        return []
