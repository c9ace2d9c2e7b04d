"""Every annotator and feature by name."""

from collections.abc import Iterable, Sequence

from claimsieve.data.answers import Answer
from claimsieve.errors import ClaimSieveError
from claimsieve.features import (
    checks,
    consistency,
    context,
    detector,
    entailment,
    judge,
    rescoring,
    structure,
    wording,
    writer,
)
from claimsieve.features.interface import (
    Annotator,
    Evidence,
    ModelAnnotator,
    Row,
    StoredAnnotator,
    Weight,
)

ANNOTATORS: tuple[Annotator, ...] = (
    structure.STRUCTURE,
    wording.COHERENCE,
    wording.ROLES,
    wording.NOVELTY,
    checks.CHECKS,
    consistency.CONSISTENCY,
    context.CONTEXT,
    writer.Writer(),
    rescoring.Rescoring(),
    entailment.Entailment(),
    detector.Detector(),
    judge.Verifier(),
    judge.Judge(),
)

# Features that came with the user's data, and the rule that drops provable errors.
SUPPLIED = "supplied"
VETO = "veto"
SOURCE = writer.Writer.name
FAMILIES = (*(each.name for each in ANNOTATORS), SUPPLIED)
WITH_MODEL = {each.name: type(each) for each in ANNOTATORS if isinstance(each, ModelAnnotator)}
DESCRIPTIONS = {name: said for each in ANNOTATORS for name, said in each.descriptions.items()}


class Supplied(StoredAnnotator):
    """The columns that came with the user's data. `reserved` are those that a model stored."""

    name = SUPPLIED
    weights = {  # noqa: RUF012
        "frequency": Weight(-2, mean=2, scale=3),
        "stated_confidence": Weight(-0.5, mean=0.8, scale=0.25),
    }

    def __init__(self, reserved: Sequence[str] = ()) -> None:
        self.reserved = set(reserved)

    def compute(self, batch: Sequence[Evidence]) -> Iterable[Iterable[Row]]:
        raise ClaimSieveError("Supplied features come with the answers, and cannot be computed.")

    def features(self, answers: Sequence[Answer]) -> list[str]:
        return sorted(self.stored_everywhere(answers) - self.reserved)

    def partial_features(self, answers: Sequence[Answer], given: Sequence[str]) -> list[str]:
        anywhere = {name for answer in answers for row in self.stored_rows(answer) for name in row}
        return sorted(anywhere - self.reserved - set(given))

    def why_missing(self, answer: Answer) -> str:
        return "Give it under `features` on every claim."


BUILT_IN = {each.name: each for each in (Supplied(), *ANNOTATORS)}


def built_in(name: str, version: int) -> Annotator:
    if name in BUILT_IN and version <= BUILT_IN[name].version:
        return BUILT_IN[name]
    raise ClaimSieveError(f"version {version} of the annotator {name!r} needs a newer ClaimSieve")


def describe(feature: str, family: str | None = None) -> str:
    if family is not None and family not in FAMILIES:
        return f"Given by the annotator {family}"
    if family != SUPPLIED and writer.is_indicator(feature):
        return f"The answer's {feature.replace('=', ' is ', 1)}"
    own_name = "" if family == SUPPLIED else feature.removeprefix(f"{family}.")
    return DESCRIPTIONS.get(own_name, "Supplied with the data")
