"""Whether the context supports a claim, by a published hallucination detector."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import tanh
from typing import TYPE_CHECKING

from claimsieve.data.origin import ModelId
from claimsieve.features.interface import Evidence, ModelAnnotator, Row, Weight
from claimsieve.models.prompts import Check

if TYPE_CHECKING:
    from claimsieve.models.detector import DetectorModel

DESCRIPTIONS = {
    "detector_trust": "The chance that the context supports it, by the detector.",
    "detector_log_odds": "The log-odds that the context supports it, by the detector.",
}
# The judge's weights, which were chosen by simulation for a reader that is seldom wrong.
WEIGHTS = {
    "detector_trust": Weight(-2, mean=0.7, scale=0.3),
    "detector_log_odds": Weight(-1, scale=4),
}


def _in_written_order(evidence: Evidence) -> list[Check]:
    """Each claim after the text before it, and before none, so that its verdict can be streamed."""
    text, spans = evidence.layout
    return [
        Check(evidence.question, evidence.context, text[start:end], text[spans[0][0] : start])
        for start, end in spans
    ]


def _row(log_odds: float) -> Row:
    return {
        "detector_trust": round((1 + tanh(log_odds / 2)) / 2, 5),
        "detector_log_odds": round(log_odds, 2),
    }


class Detector(ModelAnnotator):
    name = "detector"
    purpose = "Checks each claim against its context with LettuceDetect, FactCG or MiniCheck."
    needs = ("context",)
    streams = True
    reads_in_place = True
    descriptions = DESCRIPTIONS
    weights = WEIGHTS
    default_model = "KRLabsOrg/lettucedect-base-modernbert-en-v1"

    @cached_property
    def classifier(self) -> "DetectorModel":
        from claimsieve.models.detector import DetectorModel

        return DetectorModel(self.choice, self.status)

    @property
    def model(self) -> ModelId:
        return self.classifier.id

    def compute(self, batch: Sequence[Evidence]) -> Iterable[Iterable[Row]]:
        return [map(_row, self._log_odds(evidence)) for evidence in batch]

    def _log_odds(self, evidence: Evidence) -> list[float]:
        if not self.classifier.marks_tokens:
            checks = [Check("", evidence.context, said) for said in evidence.statements]
            return self.classifier.log_odds(checks)
        found = self.classifier.log_odds(_in_written_order(evidence))
        # A word that is marked in a heading counts against all that stands under it.
        return [
            min(found[each] for each in (place, *claim.rests_on))
            for place, claim in enumerate(evidence.framed)
        ]
