"""Whether the context entails a claim, by a natural language inference model."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import tanh
from typing import TYPE_CHECKING

from claimsieve.data.origin import ModelId
from claimsieve.features.interface import Evidence, ModelAnnotator, Row, Weight
from claimsieve.features.passages import Passages, stems

if TYPE_CHECKING:
    from claimsieve.models.entailment import InferenceModel, Relation

DESCRIPTIONS = {
    "entailment_trust": "The chance that the passages which cover its words entail it.",
    "entailment_few": "The log-odds that the passages which cover its words entail it.",
    "entailment_contradiction": "The log-odds that the closest passages contradict it.",
}
WEIGHTS = {
    "entailment_few": Weight(-1, scale=5),
    "entailment_contradiction": Weight(1.5, scale=5),
}

_MOST_PASSAGES = 3


def premise(statement: str, passages: Passages) -> str:
    """The few passages that a claim is read against, however long the context is."""
    # The opening is all there is to go on where no word is shared.
    opening = range(min(len(passages.texts), _MOST_PASSAGES))
    return passages.joined(passages.covering(stems(statement), _MOST_PASSAGES) or opening)


def _row(reading: "Relation") -> Row:
    return {
        "entailment_trust": round((1 + tanh(reading.entails / 2)) / 2, 5),
        "entailment_few": round(reading.entails, 2),
        "entailment_contradiction": round(reading.contradicts, 2),
    }


class Entailment(ModelAnnotator):
    name = "entailment"
    is_automatic = True
    version = 2
    streams = True
    reads_in_place = True
    needs = ("context",)
    descriptions = DESCRIPTIONS
    weights = WEIGHTS
    purpose = "Checks each claim against its context."
    default_model = "cross-encoder/nli-deberta-v3-xsmall"

    @cached_property
    def classifier(self) -> "InferenceModel":
        from claimsieve.models.entailment import InferenceModel

        return InferenceModel(self.choice)

    @property
    def model(self) -> ModelId:
        return self.classifier.id

    def compute(self, batch: Sequence[Evidence]) -> Iterable[Iterable[Row]]:
        pairs = [
            (premise(statement, evidence.passages), statement)
            for evidence in batch
            for statement in evidence.statements
        ]
        rows = map(_row, self.classifier.relations(pairs))
        return [[next(rows) for _ in evidence.texts] for evidence in batch]
