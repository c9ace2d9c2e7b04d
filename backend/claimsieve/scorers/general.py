"""The scorers that need no labels: `general`, and fixed weights for features of known direction.

`general` comes trained, and `python -m benchmarks.general` makes it again.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from claimsieve.conformal.rule import Reach
from claimsieve.errors import ClaimSieveError
from claimsieve.features.interface import Annotator
from claimsieve.features.providers import Provider
from claimsieve.features.registry import BUILT_IN, SUPPLIED
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.method import Method, Setup
from claimsieve.scorers.saved import LearnedScorer, Stored

PATH = Path(__file__).with_name("general.json")
# True claims in a usual answer, which turn the reward for a non-empty one into claims.
_USUAL_CLAIMS = 8


class Term(NamedTuple):
    """Adds `weight` × (feature − `mean`) / `scale` to the log-odds of a first error."""

    family: str
    feature: str
    mean: float
    scale: float
    weight: float


class Model(Stored):
    """For answers that have these optional families of features."""

    needs: tuple[str, ...]
    intercept: float
    terms: tuple[Term, ...]


class Variant(Stored):
    """`questions` holds the hash of each training question, in every spelling that is known."""

    trained_on: tuple[str, ...]
    questions: frozenset[str]
    models: tuple[Model, ...]

    def model_for(self, families: Mapping[str, str]) -> Model:
        present = set(families.values())
        usable = (model for model in self.models if present.issuperset(model.needs))
        return max(usable, key=lambda model: len(model.needs))


class Shipped(Stored):
    format_version: Literal[1] = 1
    # Of each annotator, when the variants were trained.
    versions: dict[str, int]
    variants: tuple[Variant, ...]


@cache
def shipped() -> Shipped:
    return Shipped.model_validate_json(PATH.read_bytes())


def variant_for(setup: Setup) -> Variant:
    """The first of those that have seen fewest of the user's questions: as a rule, none."""
    return min(shipped().variants, key=lambda variant: len(variant.questions & setup.questions))


def assembled(
    summary: str, terms: list[Term], intercept: float, setup: Setup, reach: Reach = "earlier"
) -> LearnedScorer | None:
    """A feature that the answers lack counts as having its mean."""
    named = {setup.name_of(term.family, term.feature): term for term in terms}
    found = {name: term for name, term in named.items() if name}
    if not found:
        return None
    return LearnedScorer(
        summary=summary,
        features=tuple(found),
        reach=reach,
        means=[term.mean for term in found.values()],
        scales=[term.scale for term in found.values()],
        weights=[term.weight for term in found.values()],
        intercept=intercept,
        pooled=setup.final_only,
        lookahead=setup.least_answer_reward * _USUAL_CLAIMS,
    )


def _train(_: Examples, setup: Setup) -> LearnedScorer:
    variant = variant_for(setup)
    model = variant.model_for(setup.families)
    summary = f"general (trained on {', '.join(variant.trained_on)})"
    if scorer := assembled(summary, list(model.terms), model.intercept, setup):
        return scorer
    raise ClaimSieveError("None of the features that `general` was trained on is left.")


_USUAL_LOG_ODDS = -2.0
# Beside a detector of unknown scale, the ready-made weights count for so little that they only
# order the claims on which it ties.
_SHARE_BESIDE_DETECTOR = 1e-5
# So wide a scale that no detector's number is clipped.
_WIDEST_SCALE = 1e9


def _annotators(setup: Setup) -> list[Annotator | Provider]:
    """What describes each family of features that may be used."""
    own = {each.name: each for each in setup.providers if each.kind == "own"}
    described: dict[str, Annotator | Provider] = {**BUILT_IN, **own}
    return [each for name, each in described.items() if name in setup.families.values()]


def is_supplied(family: str) -> bool:
    """Whether these features came with the user's data, or from the user's own annotator."""
    return family == SUPPLIED or family not in BUILT_IN


def is_beside_context(setup: Setup) -> bool:
    """Whether some feature holds the claims against a context."""
    return any("context" in each.needs for each in _annotators(setup))


def should_stream(setup: Setup) -> bool:
    """Whether a claim's risk should be known as soon as it is written, as beside a context.

    The other settings here ask for something that only the whole answer can show.
    """
    needs_whole_answer = setup.final_only or setup.spec.compares_answers or setup.answer_reward
    return is_beside_context(setup) and not needs_whole_answer


def unseen_variant(setup: Setup) -> Variant | None:
    """None beside a context: `general` was trained on maths, and misleads about such prose."""
    if is_beside_context(setup):
        return None
    variant = variant_for(setup)
    return variant if variant.questions.isdisjoint(setup.questions) else None


def seen_by_prior(setup: Setup) -> frozenset[str]:
    """Never one of the user's: where every variant has seen some, the prior does without them."""
    variant = unseen_variant(setup)
    return variant.questions if variant else frozenset()


def weighted_terms(setup: Setup) -> list[Term]:
    """The ready-made weights of the features that may be used."""
    return [
        Term(each.name, feature, mean, scale, weight)
        for each in _annotators(setup)
        for feature, (weight, mean, scale) in each.weights.items()
        if setup.name_of(each.name, feature)
    ]


def detector_signs(setup: Setup) -> dict[str, int]:
    """For each feature of known direction and unknown scale, 1 if it rises with risk, or −1."""
    return {
        name: 1 if direction == "risk" else -1
        for each in setup.providers
        for feature, direction in each.higher.items()
        if feature not in each.weights and (name := setup.name_of(each.name, feature))
    }


def usual_reach(setup: Setup) -> Reach:
    """In a derivation an error spoils what follows it. Statements of fact stand alone."""
    is_factual = is_beside_context(setup) or setup.name_of(SUPPLIED, "frequency")
    return "ancestors" if is_factual else "earlier"


def prior(setup: Setup) -> LearnedScorer | None:
    """The sum of all ready-made weights, as log-odds, if any feature has one."""
    terms = weighted_terms(setup)
    parts = list(dict.fromkeys(t.feature if t.family == SUPPLIED else t.family for t in terms))
    intercept = _USUAL_LOG_ODDS
    if variant := unseen_variant(setup):
        model = variant.model_for(setup.families)
        terms += model.terms
        parts.insert(0, "general")
        intercept = model.intercept
    scorer = assembled(" with ".join(parts), terms, intercept, setup, usual_reach(setup))
    if scorer and should_stream(setup):
        return scorer.model_copy(update={"lookahead": None})
    return scorer


def ready_scorer(setup: Setup) -> LearnedScorer | None:
    """The best scorer that needs no label, if any feature allows one.

    Only labels or calibration answers could tell a detector's scale. So its numbers are the risks
    as they are, which orders the claims alike on every scale.
    """
    known = prior(setup)
    signs = detector_signs(setup)
    if not signs:
        return known
    parts = [*signs, *([f"ties by {known.summary}"] if known else [])]
    known = known or LearnedScorer(summary="", features=(), means=[], scales=[], weights=[])
    return LearnedScorer(
        summary=" with ".join(parts),
        features=(*signs, *known.features),
        is_log_odds=False,
        reach=usual_reach(setup),
        means=[0.0] * len(signs) + known.means,
        scales=[_WIDEST_SCALE] * len(signs) + known.scales,
        weights=[sign * _WIDEST_SCALE for sign in signs.values()]
        + [_SHARE_BESIDE_DETECTOR * weight for weight in known.weights],
    )


METHODS = (
    Method(
        "general",
        "Pretrained on maths",
        "Comes trained on public maths answers, so all your labels go to setting the threshold.",
        "#332288",
        _train,
        learns=lambda _: False,
        seen=lambda setup: variant_for(setup).questions,
    ),
)
