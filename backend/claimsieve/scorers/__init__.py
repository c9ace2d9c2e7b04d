"""Trained scorers in their saved form. NumPy only."""

from typing import Annotated

from pydantic import Field

from claimsieve.scorers.learned import LearnedScorer
from claimsieve.scorers.single import FeatureScorer

__all__ = ["FeatureScorer", "LearnedScorer", "Scorer"]

Scorer = Annotated[FeatureScorer | LearnedScorer, Field(discriminator="kind")]
