"""A filter as it is saved: its settings, its scorers, and one calibration for each form of answer.

Claims that were given go through other steps than raw text, and so does an answer that does not
name its model to a scorer that would use the name. So each such form is calibrated alone.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from statistics import fmean
from typing import Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator
from pydantic_core import from_json

from claimsieve.conformal.calibration import Calibration
from claimsieve.errors import ClaimSieveError, first_problem
from claimsieve.features.providers import Provider
from claimsieve.filters.migrations import migrated
from claimsieve.filters.provenance import Provenance
from claimsieve.hashing import digest
from claimsieve.scorers.saved import Scorer, Stored
from claimsieve.spec import FitSpec
from claimsieve.text.splitting import SPLITTER_VERSION

# Rises when the pipeline changes in a way that no splitter's or annotator's version records.
RULES_VERSION = 4

FormName = Literal["claims", "text", "claims, unnamed", "text, unnamed"]
UNNAMED: dict[FormName, FormName] = {"claims": "claims, unnamed", "text": "text, unnamed"}
Naming = Literal["model", "group"]

# What is noted of each answer's risks, to find drift.
SUMMARIES: dict[str, Callable[[Sequence[float]], float]] = {"mean_risk": fmean, "highest_risk": max}


class SavedCalibration(Stored):
    """JSON has no infinity, so the scores of error-free answers are counted and not listed."""

    finite_scores: list[float]
    error_free: int = Field(ge=0)
    levels: list[float]
    ceiling: float | None = Field(default=None, exclude_if=lambda ceiling: ceiling is None)

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        is_ordered = all(part == sorted(part) for part in (self.finite_scores, self.levels))
        if not is_ordered or len(self.levels) != len(self.finite_scores) + self.error_free + 1:
            raise ValueError("the calibration is damaged")
        return self

    @classmethod
    def of(cls, calibration: Calibration) -> "SavedCalibration":
        finite = calibration.scores[np.isfinite(calibration.scores)].tolist()
        return cls(
            finite_scores=finite,
            error_free=len(calibration.scores) - len(finite),
            levels=calibration.levels.tolist(),
            ceiling=calibration.ceiling if math.isfinite(calibration.ceiling) else None,
        )

    def restore(self) -> Calibration:
        scores = self.finite_scores + [math.inf] * self.error_free
        ceiling = math.inf if self.ceiling is None else self.ceiling
        return Calibration(np.array(scores), np.array(self.levels), ceiling)


class Errors(Stored):
    """How wrong the calibration answers were unfiltered, and what the filter caught of that."""

    answers: int
    wrong_answers: int
    false_claims: int
    caught: int


class Outcome(Stored):
    """What the filter does to its own calibration answers, at its α."""

    # Of the smallest group, where groups are calibrated alone.
    questions: int
    true_share: float
    empty_rate: float
    # Formats before 4 did not record them.
    errors: Errors | None = None


class Form(Stored):
    """The calibration of each group, for answers that arrive in one form."""

    calibrations: dict[str, SavedCalibration]
    drift_reference: dict[str, list[float]]
    # Formats 1 and 2 did not record it.
    outcome: Outcome | None = None

    @cached_property
    def restored(self) -> dict[str, Calibration]:
        return {group: saved.restore() for group, saved in self.calibrations.items()}


class SavedFilter(Stored):
    format_version: Literal[4] = 4
    rules_version: int = RULES_VERSION
    splitter: int = SPLITTER_VERSION
    spec: FitSpec
    providers: tuple[Provider, ...]
    scorer: Scorer
    # Scores raw text in its place, where `scorer` learned from claims that were cut in another way.
    text_scorer: Scorer | None = None
    # The first is the form that `scorer` was trained for.
    forms: dict[FormName, Form]
    # The names that the scorer uses and that every calibration answer gave.
    expected_names: tuple[Naming, ...] = ()
    provenance: Provenance

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        given = {name for provider in self.providers for name in provider.features}
        if not given >= {*self.scorer.features, *self.scorer_for("text").features}:
            raise ValueError("its scorer uses a feature that nothing provides")
        if not self.forms:
            raise ValueError("it has no calibration")
        if self.spec.doubtful is None:
            raise ValueError("it does not say how doubtful claims are shown")
        if self.splitter > SPLITTER_VERSION or self.rules_version > RULES_VERSION:
            raise ValueError("it needs a newer ClaimSieve")
        for provider in self.providers:
            if provider.kind == "built-in":
                provider.annotator({})
        return self

    @classmethod
    def from_json(cls, text: str | bytes, source: str = "filter") -> Self:
        """Parse a filter of any format. Every loader comes here. Errors name the `source`."""
        try:
            return cls.model_validate(migrated(from_json(text)))
        except ValidationError as error:
            cause = first_problem(error)
        except ValueError as error:
            cause = str(error)
        except (LookupError, TypeError, AttributeError):
            cause = "a part of it is missing"
        raise ClaimSieveError(f"{source}: not a usable filter: {cause}.")

    def to_json(self) -> str:
        return self.model_dump_json()

    def scorer_for(self, form: FormName) -> Scorer:
        is_text = form in ("text", UNNAMED["text"])
        return self.text_scorer if is_text and self.text_scorer else self.scorer

    @cached_property
    def id(self) -> str:
        """A short hash of all that is saved, by which logs name the filter."""
        return digest(self.to_json())[:12]

    @property
    def calibrated_form(self) -> Form:
        """The form that `scorer` was trained for."""
        return next(iter(self.forms.values()))

    @cached_property
    def is_outdated(self) -> bool:
        """Whether it was calibrated under other rules than those that it now runs on."""
        built_in = [provider for provider in self.providers if provider.kind == "built-in"]
        if any(each.version != each.annotator({}).version for each in built_in):
            return True
        return (self.rules_version, self.splitter) != (RULES_VERSION, SPLITTER_VERSION)
