"""Where each feature comes from. A filter records this, and never takes one origin for another."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from operator import not_
from pkgutil import resolve_name
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from claimsieve.data.answers import Answer
from claimsieve.data.origin import ModelId
from claimsieve.errors import ClaimSieveError, Remedy, warn
from claimsieve.features.interface import (
    Annotator,
    Direction,
    Evidence,
    ModelAnnotator,
    Need,
    Weight,
    stamp_of,
)
from claimsieve.features.own import annotator as from_function
from claimsieve.features.registry import (
    ANNOTATORS,
    FAMILIES,
    SUPPLIED,
    VETO,
    WITH_MODEL,
    Supplied,
    built_in,
)

# The user's own annotators, by name.
Own = Mapping[str, Annotator]


class Provider(BaseModel):
    """The record of one annotator: its version, its models and the features that it gives.

    A feature whose name an earlier provider has taken is called `PROVIDER.FEATURE`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    kind: Literal["built-in", "own"] = "built-in"
    version: int = 1
    needs: tuple[Need, ...] = ()
    models: tuple[ModelId, ...] = ()
    features: tuple[str, ...]
    # What one of the user's own says of its features, by its own names for them.
    higher: dict[str, Direction] = Field(default={}, exclude_if=not_)
    weights: dict[str, Weight] = Field(default={}, exclude_if=not_)

    @property
    def own_names(self) -> list[str]:
        """The features as the annotator itself calls them."""
        if self.name == SUPPLIED:
            return list(self.features)
        return [name.removeprefix(f"{self.name}.") for name in self.features]

    @property
    def is_on_server(self) -> bool:
        """Whether its model is asked on a server, whose address a filter never holds."""
        takes_server = self.name in WITH_MODEL and WITH_MODEL[self.name].takes_server
        return takes_server and any(model.precision == "server" for model in self.models)

    def only(self, wanted: Sequence[str]) -> "Provider":
        return self.model_copy(update={"features": tuple(n for n in self.features if n in wanted)})

    def annotator(self, own: Own) -> Annotator:
        """Find the annotator. A built-in one is always today's version."""
        if self.kind == "built-in":
            return built_in(self.name, self.version)
        if self.name not in own or own[self.name].version != self.version:
            raise ClaimSieveError(
                f"The filter needs version {self.version} of your annotator {self.name!r}.",
                Remedy("name annotator"),
            )
        return own[self.name]

    def model_annotator(self, server: str | None = None) -> ModelAnnotator | None:
        """Find what can run the recorded model again. Nothing is loaded yet."""
        annotator = self.annotator({}) if self.kind == "built-in" else None
        if not isinstance(annotator, ModelAnnotator):
            return None
        server = server or os.environ.get("CLAIMSIEVE_SERVER")
        runners = (annotator.like(model, server) for model in self.models)
        return next((runner for runner in runners if runner), None)

    def values(
        self, answers: Sequence[Answer], evidence: Sequence[Evidence], own: Own
    ) -> list[list[float]]:
        """Return [claims, features] of all the answers.

        An answer that lacks what the annotator needs gets zeros. Its claims are never kept.
        """
        annotator = self.annotator(own)
        names = self.own_names
        able = [place for place, each in enumerate(evidence) if not annotator.lacks(each)]
        found = annotator.read([answers[n] for n in able], [evidence[n] for n in able])
        rows_of = dict(zip(able, found, strict=True))
        values: list[list[float]] = []
        for place, answer in enumerate(answers):
            if place not in rows_of:
                values += [[0.0] * len(names)] * len(answer.claims)
                continue
            try:
                values += [[row[name] for name in names] for row in rows_of[place]]
            except KeyError as missing:
                raise ClaimSieveError(
                    f"Answer {answer.id!r} lacks the feature {missing.args[0]!r}. "
                    f"{annotator.why_missing(answer)}",
                    Remedy("leave out", self.name),
                ) from None
        return values


def by_name(annotators: Sequence[Annotator]) -> Own:
    is_list = isinstance(annotators, Sequence)
    if not is_list or not all(isinstance(each, Annotator) for each in annotators):
        raise ClaimSieveError("`annotators` takes a list. Wrap a function in `annotator` first.")
    names = [each.name for each in annotators]
    for name in names:
        if name in (*FAMILIES, VETO) or names.count(name) > 1:
            raise ClaimSieveError(f"The annotator name {name!r} is taken. Choose another.")
    return dict(zip(names, annotators, strict=True))


def imported(names: Iterable[str] | None) -> list[Annotator]:
    """Import annotators that the user named as MODULE:NAME. A filter's file never names one."""
    found = []
    for name in names or ():
        # A command has its own folder on the path, and not the one that it is run in.
        if "" not in sys.path:
            sys.path.append("")
        try:
            target = resolve_name(name.replace(".py:", ":", 1))
            if isinstance(target, type):
                target = target()
            if not callable(target) and not isinstance(target, Annotator):
                raise TypeError("it is no function")
        except Exception as error:  # The user's module may raise anything.
            raise ClaimSieveError(
                f"The annotator {name!r} cannot be imported: {type(error).__name__}: {error}. Give "
                "it as MODULE:NAME, where the module is installed or is a file in this folder."
            ) from error
        found.append(target if isinstance(target, Annotator) else from_function(target))
    return found


def _provider(annotator: Annotator, features: list[str], answers: Sequence[Answer]) -> Provider:
    stamps = (stamp_of(answer, annotator.name) for answer in answers)
    models = Counter(stamp.model for stamp in stamps if stamp and stamp.model)
    is_own = annotator.name not in FAMILIES
    own_names = [name.removeprefix(f"{annotator.name}.") for name in features]
    return Provider(
        name=annotator.name,
        kind="own" if is_own else "built-in",
        version=annotator.version,
        needs=annotator.needs,
        models=tuple(model for model, _ in models.most_common()),
        features=tuple(features),
        higher=annotator.directions(own_names) if is_own else {},
        weights=dict(annotator.weights) if is_own else {},
    )


def providers_for(answers: Sequence[Answer], own: Own | None = None) -> list[Provider]:
    """Record every annotator that can serve these answers. A gap is never filled in."""
    answers = [answer for answer in answers if answer.claims]
    evidence = [Evidence.of(answer) for answer in answers]
    present = [each for each in ANNOTATORS if each.is_present(answers)]
    stored_by_models = [
        name for each in present if isinstance(each, ModelAnnotator) for name in each.descriptions
    ]
    providers: list[Provider] = []
    taken: set[str] = set()
    partial: list[str] = []
    for annotator in (Supplied(stored_by_models), *(own or {}).values(), *present):
        served = annotator.served(answers, evidence)
        names = annotator.features(served) if served else []
        partial += annotator.partial_features(answers, names)
        if names:
            features = [f"{annotator.name}.{name}" if name in taken else name for name in names]
            providers.append(_provider(annotator, features, served))
            taken.update(names)
    if partial:
        warn(f"Only some claims have these features, so none use them: {', '.join(partial)}.")
    return providers
