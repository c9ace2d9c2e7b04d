"""Whether the context entails a claim, by a natural language inference model."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import log1p, tanh
from typing import TYPE_CHECKING

from claimsieve.data.answers import Answer
from claimsieve.data.origin import ModelId
from claimsieve.features.interface import Evidence, ModelAnnotator, Row, Weight
from claimsieve.features.passages import Passages, stems

if TYPE_CHECKING:
    from claimsieve.models.entailment import InferenceModel, Relation

DESCRIPTIONS = {
    "entailment_trust": "The chance that the passages which cover its words entail it.",
    "entailment_few": "The log-odds that the passages which cover its words entail it.",
    "entailment_contradiction": "The log-odds that the closest passages contradict it.",
    "entailment_new_heading": "`context_new_in_headings`, times the chance of no entailment.",
}
WEIGHTS = {
    "entailment_few": Weight(-1.5, scale=5),
    "entailment_contradiction": Weight(1.25, scale=5),
    "entailment_new_heading": Weight(1.5),
}

ENGLISH_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
MULTILINGUAL_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
SMALL_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
# Text in another script often holds Latin names and code, and needs fewer letters of its own.
_LEAST_LATIN = 0.8
_SAMPLED_CHARACTERS = 1000

_MOST_PASSAGES = 3
# A context of no more characters is read whole, as choosing from it saves nothing.
_SHORT_CONTEXT = 500


def premise(statement: str, passages: Passages, most: int = _MOST_PASSAGES) -> str:
    """The few passages that a claim is read against, however long the context is."""
    if passages.length <= _SHORT_CONTEXT:
        return passages.joined(range(len(passages.texts)))
    # The opening is all there is to go on where no word is shared.
    places = passages.covering(stems(statement), most) or range(len(passages.texts))[:most]
    return passages.joined(passages.with_subjects(places))


def pairs_of(evidence: Evidence) -> list[tuple[str, str]]:
    """The premise and hypothesis of each claim but the frames, which are read with their items.

    A claim's headings may need a passage of their own.
    """
    return [
        (premise(said, evidence.passages, _MOST_PASSAGES + bool(claim.frames)), said)
        for claim, said in zip(evidence.framed, evidence.hypotheses, strict=True)
        if not claim.is_frame
    ]


def _row(reading: "Relation", new_in_headings: int) -> Row:
    trust = (1 + tanh(reading.entails / 2)) / 2
    return {
        "entailment_trust": round(trust, 5),
        "entailment_few": round(reading.entails, 2),
        "entailment_contradiction": round(reading.contradicts, 2),
        # The model passes over "Here is a summary:", but not over a heading that asserts something.
        "entailment_new_heading": round((1 - trust) * log1p(new_in_headings), 2),
    }


class Entailment(ModelAnnotator):
    name = "entailment"
    is_automatic = True
    version = 3
    streams = True
    reads_in_place = True
    needs = ("context",)
    descriptions = DESCRIPTIONS
    weights = WEIGHTS
    purpose = "Checks each claim against its context."
    default_model = ENGLISH_MODEL
    model_sizes = {ENGLISH_MODEL: 370, MULTILINGUAL_MODEL: 560, SMALL_MODEL: 280}  # noqa: RUF012

    @classmethod
    def default_for(cls, answers: Sequence[Answer]) -> str:
        """The English model reads German and Spanish as well as the multilingual one does."""
        characters: Counter[str] = Counter()
        for answer in answers:
            characters.update(answer.layout()[0])
            characters.update(" ".join(answer.context)[:_SAMPLED_CHARACTERS])
        letters = Counter({each: count for each, count in characters.items() if each.isalpha()})
        latin = sum(n for each, n in letters.items() if "LATIN" in unicodedata.name(each, ""))
        return ENGLISH_MODEL if latin >= _LEAST_LATIN * letters.total() else MULTILINGUAL_MODEL

    @cached_property
    def classifier(self) -> "InferenceModel":
        from claimsieve.models.entailment import InferenceModel

        return InferenceModel(self.choice, self.status)

    @property
    def model(self) -> ModelId:
        return self.classifier.id

    def compute(self, batch: Sequence[Evidence]) -> Iterable[Iterable[Row]]:
        pairs = [pair for evidence in batch for pair in pairs_of(evidence)]
        readings = iter(self.classifier.relations(pairs))
        for evidence in batch:
            rows: list[Row] = []
            for place, claim in enumerate(evidence.framed):
                if not claim.is_frame:
                    row = _row(next(readings), evidence.new_in_headings[place])
                    # The frames just above it take its row too.
                    rows += [row] * (place + 1 - len(rows))
            yield rows
