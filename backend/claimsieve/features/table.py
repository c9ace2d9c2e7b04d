"""The features of many answers as one matrix. It holds no labels."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, get_args

import numpy as np

from claimsieve.arrays import Bools, Floats, Ints, batches, ranges
from claimsieve.conformal.graphs import Graphs
from claimsieve.data.answers import Answer
from claimsieve.data.variants import order_of_claims
from claimsieve.errors import ClaimSieveError
from claimsieve.features.interface import Evidence, Need
from claimsieve.features.providers import Own, Provider, providers_for
from claimsieve.features.registry import ANNOTATORS, DESCRIPTIONS, FAMILIES, VETO
from claimsieve.hashing import unit_hash
from claimsieve.text.phrases import asserts_nothing
from claimsieve.text.splitting import unfinished_end
from claimsieve.text.structure import framed_claims

if TYPE_CHECKING:
    import pandas as pd

_LARGEST = 1e30
_ANSWERS_AT_ONCE = 64
VETO_FEATURE = ("checks", "provably_wrong")


def name_among(families: Mapping[str, str], family: str, feature: str) -> str | None:
    """Find what an annotator's feature is called among these features, if it is there."""
    names = (feature, f"{family}.{feature}")
    return next((name for name in names if families.get(name) == family), None)


def graphs_of(answers: Sequence[Answer], in_order: bool = False) -> Graphs:
    """With `in_order`, each claim also rests on what the reader must be shown before it."""
    parents = [[claim.parents for claim in answer.claims] for answer in answers]
    return Graphs.of(parents, [order_of_claims(each) for each in answers] if in_order else None)


def _claims_under(answer: Answer) -> list[int]:
    """Count the claims under each heading, lead-in or header. Any other claim has 0."""
    placed = framed_claims(*answer.layout())
    counts = [0] * len(placed)
    for position, claim in enumerate(placed):
        for frame in claim.rests_on:
            if placed[frame].is_frame:
                counts[frame] = position - frame
    return counts


def left_out(without: Collection[str]) -> set[str]:
    """Spell out what the setting leaves out: `context` stands for all that reads the context."""
    readers = {each.name for each in ANNOTATORS if "context" in each.needs}
    return {*without, *readers} if "context" in without else set(without)


def features_left(families: Mapping[str, str], without: Collection[str]) -> dict[str, str]:
    """Give the features that the setting leaves, each with its family."""
    dropped = left_out(without)
    return {name: family for name, family in families.items() if not dropped & {name, family}}


def _tie_break(answer: Answer) -> float:
    """An answer with a context may be streamed, so its number must be known before its text."""
    return unit_hash(answer.question_key if answer.context else answer.content_key)


@dataclass(frozen=True, eq=False)
class ClaimTable:
    providers: tuple[Provider, ...]
    # [claims, features].
    values: Floats
    graphs: Graphs
    # One number in [0, 1) an answer.
    tie_breaks: Floats
    # For each thing that an annotator may need, the answers that lack it.
    lacking: Mapping[Need, Bools]
    # The claims that are provably wrong, that a token limit cut off, and that assert nothing.
    vetoed: Bools
    unfinished: Bools
    exempt: Bools
    # For a heading, a lead-in or a header, how many of the next claims stand under it. Else 0.
    claims_under: Ints
    # The features that come from reading a claim together with its headings.
    read_in_place: frozenset[str]

    @classmethod
    def of(
        cls,
        answers: Sequence[Answer],
        providers: Sequence[Provider],
        values: Floats,
        lacking: Mapping[Need, Bools],
        own: Own | None = None,
        in_order: bool = False,
    ) -> "ClaimTable":
        in_place = [each for each in providers if each.annotator(own or {}).reads_in_place]
        unfinished: list[bool] = []
        asides: list[bool] = []
        for answer in answers:
            texts = [claim.text for claim in answer.claims]
            unfinished += unfinished_end(texts) if answer.origin.truncated else [False] * len(texts)
            asides += asserts_nothing(texts)
        table = cls(
            providers=tuple(providers),
            values=values,
            graphs=graphs_of(answers, in_order),
            tie_breaks=np.array([_tie_break(answer) for answer in answers]),
            lacking=lacking,
            vetoed=np.zeros(len(values), bool),
            unfinished=np.array(unfinished, bool),
            exempt=np.array(asides, bool),
            claims_under=np.array([n for each in answers for n in _claims_under(each)], int),
            read_in_place=frozenset(name for each in in_place for name in each.features),
        )
        veto = table.name_of(*VETO_FEATURE)
        vetoed = table.columns([veto])[:, 0] > 0 if veto else table.vetoed
        return replace(table, vetoed=vetoed, exempt=table.exempt & ~vetoed & ~table.unfinished)

    @cached_property
    def families(self) -> dict[str, str]:
        """Each feature's provider, in the order of the columns."""
        return {name: provider.name for provider in self.providers for name in provider.features}

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.families)

    def name_of(self, family: str, feature: str) -> str | None:
        return name_among(self.families, family, feature)

    def without(self, unwanted: Collection[str]) -> list[str]:
        """List the features left once some families or single features are taken out."""
        families = dict.fromkeys([*FAMILIES, *self.families.values(), VETO])
        if unknown := left_out(unwanted) - {*families, *DESCRIPTIONS, *self.names}:
            raise ClaimSieveError(
                f"{min(unknown)!r} is neither a feature nor a family ({', '.join(families)})."
            )
        return list(features_left(self.families, unwanted))

    @cached_property
    def frames_and_items(self) -> tuple[Ints, Ints]:
        """Pair each frame with each claim under it that is no frame itself. Sorted by frame."""
        frames = np.flatnonzero(self.claims_under)
        items = ranges(frames + 1, self.claims_under[frames])
        is_item = self.claims_under[items] == 0
        return np.repeat(frames, self.claims_under[frames])[is_item], items[is_item]

    def read_with(self, frames: Ints, items: Ints) -> Floats:
        """Give a row for each frame as it reads with that item, whose reading includes it."""
        is_in_place = np.array([name in self.read_in_place for name in self.names], bool)
        return np.where(is_in_place, self.values[items], self.values[frames])

    def ruled_without(self, unwanted: Iterable[str]) -> "ClaimTable":
        """Lift the veto, if it is among the things that the settings leave out."""
        return replace(self, vetoed=np.zeros_like(self.vetoed)) if VETO in unwanted else self

    def blanked(self, family: str) -> "ClaimTable":
        """Set one family's features to 0."""
        is_kept = np.array([each != family for each in self.families.values()])
        return replace(self, values=np.where(is_kept, self.values, 0))

    def lacks_evidence(self, features: Sequence[str]) -> Bools:
        """Mark the answers that lack something that these features need."""
        lacks = np.zeros(len(self.tie_breaks), bool)
        for provider in self.providers:
            if provider.needs and not set(features).isdisjoint(provider.features):
                for need in provider.needs:
                    lacks |= self.lacking[need]
        return lacks

    def columns(self, names: Sequence[str]) -> Floats:
        """Copy these columns, row by row."""
        places = [self.names.index(name) for name in names]
        return self.values.take(places, axis=1).astype(np.float64)

    def to_dataframe(self) -> "pd.DataFrame":
        import pandas as pd  # Slow to load.

        return pd.DataFrame(self.columns(self.names), columns=list(self.names))

    def providers_of(self, names: Sequence[str]) -> tuple[Provider, ...]:
        narrowed = (provider.only(names) for provider in self.providers)
        return tuple(provider for provider in narrowed if provider.features)

    def select(self, names: Sequence[str]) -> "ClaimTable":
        """Keep these columns, in the order that they have here."""
        places = [place for place, name in enumerate(self.names) if name in names]
        return replace(self, providers=self.providers_of(names), values=self.values[:, places])

    def take(self, answers: Ints) -> "ClaimTable":
        claims = self.graphs.claims_of(answers)
        return replace(
            self,
            values=self.values[claims],
            graphs=self.graphs.take(answers),
            tie_breaks=self.tie_breaks[answers],
            lacking={need: lacks[answers] for need, lacks in self.lacking.items()},
            vetoed=self.vetoed[claims],
            unfinished=self.unfinished[claims],
            exempt=self.exempt[claims],
            claims_under=self.claims_under[claims],
        )


def _block(provider: Provider, rows: list[list[float]]) -> Floats:
    try:
        block = np.array(rows, dtype=float).reshape(len(rows), len(provider.features))
    except (TypeError, ValueError):
        block = np.array([np.nan])
    if not np.isfinite(block).all():
        raise ClaimSieveError(f"The annotator {provider.name!r} must give finite numbers.")
    return block.clip(-_LARGEST, _LARGEST)


def featurise(
    answers: Sequence[Answer],
    providers: Sequence[Provider] | None = None,
    own: Own | None = None,
    in_order: bool = False,
) -> ClaimTable:
    """Compute the providers' features: by default, all that these answers can be given."""
    if providers is None:
        providers = providers_for(answers, own)
    width = sum(len(provider.features) for provider in providers)
    values = np.empty((sum(len(answer.claims) for answer in answers), width), dtype=np.float32)
    lacking: dict[Need, list[bool]] = {need: [] for need in get_args(Need)}
    done = 0
    for batch in batches(answers, _ANSWERS_AT_ONCE):
        evidence = [Evidence.of(answer) for answer in batch]
        for need, lacks in lacking.items():
            lacks += [not getattr(each, need) for each in evidence]
        rows = np.hstack([_block(p, p.values(batch, evidence, own or {})) for p in providers])
        values[done : done + len(rows)] = rows
        done += len(rows)
    marks = {need: np.array(lacks, bool) for need, lacks in lacking.items()}
    table = ClaimTable.of(answers, providers, values, marks, own, in_order)
    # A heading says nothing alone, so its own row is that of reading it with its first item.
    frames, items = table.frames_and_items
    frames, firsts = np.unique(frames, return_index=True)
    values[frames] = table.read_with(frames, items[firsts])
    return table
