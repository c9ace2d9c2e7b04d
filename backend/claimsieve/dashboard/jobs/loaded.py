"""The models that a resident worker keeps loaded from one question to the next."""

import gc
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pydantic import JsonValue

from claimsieve.features.interface import LanguageModelAnnotator, ModelAnnotator
from claimsieve.models.cached import CachedModel
from claimsieve.models.choice import ModelChoice
from claimsieve.models.interface import LanguageModel
from claimsieve.progress import Report, silent

if TYPE_CHECKING:
    from claimsieve.models.local import LocalModel


@dataclass
class Loaded:
    """A model outlives its job, so it reports here, and `status` tells the job under way."""

    report: Report = silent
    # The answer so far, which goes out with every report.
    text: str = ""
    writers: dict[ModelChoice, "LocalModel"] = field(default_factory=dict)
    readers: dict[ModelChoice, ModelAnnotator] = field(default_factory=dict)

    def status(self, message: str, done: int = 0, total: int = 0, detail: JsonValue = None) -> None:
        self.report(message, done, total, self.text)

    def keep_only(self, choices: Collection[ModelChoice]) -> None:
        if unwanted := {*self.writers, *self.readers} - {*choices}:
            for choice in unwanted:
                self.writers.pop(choice, None)
                self.readers.pop(choice, None)
            gc.collect()

    def writer(self, choice: ModelChoice) -> LanguageModel:
        if choice.server:
            return choice.open(self.status)
        return CachedModel(self.writers.setdefault(choice, choice.local(self.status)))

    def reader(self, annotator: ModelAnnotator) -> ModelAnnotator:
        annotator.status = self.status
        if not isinstance(annotator, LanguageModelAnnotator):
            return self.readers.setdefault(annotator.choice, annotator)
        annotator.language_model = self.writer(annotator.choice)
        return annotator


LOADED = Loaded()
