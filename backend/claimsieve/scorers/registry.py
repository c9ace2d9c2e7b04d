"""Every method by name, and the way from the settings to a trained scorer."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from claimsieve.errors import ClaimSieveError
from claimsieve.features.table import features_left
from claimsieve.features.writer import FEWEST_ANSWERS, Writer
from claimsieve.scorers import auto, baselines, classifiers, dcf, general
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.method import Method, Setup
from claimsieve.scorers.saved import Scorer
from claimsieve.spec import FitSpec

_MOST_INDICATORS = 30

# A new method is one file and one line here. Colours are ones that colour-blind viewers tell apart.
_REGISTRY = (
    *auto.METHODS,
    *dcf.METHODS,
    *general.METHODS,
    *classifiers.METHODS,
    *baselines.METHODS,
)
METHODS = {method.name: method for method in _REGISTRY}


def method_of(name: str) -> Method:
    kind, colon, _ = name.partition(":")
    if (method := METHODS.get(f"{kind}:FEATURE" if colon else kind)) is None:
        raise ClaimSieveError(f"{name!r} is not a method. Choose from {', '.join(METHODS)}.")
    return method


def why_unavailable(spec: FitSpec, families: Mapping[str, str]) -> str | None:
    """Say why the method cannot run on features of these families, if that is so."""
    method = spec.method
    features = features_left(families, spec.without)
    if not features:
        return "No feature is left to train on."
    if method == "dcf-paper" and not set(features) & set(dcf.paper_features(families)):
        return "dcf-paper needs the graph or coherence features, or a frequency, and none is left."
    if method in ("cf", "independent") and "frequency" not in features:
        return (
            f"{method} needs a frequency for each claim, and these answers have neither samples "
            f"nor a `frequency` feature. {method}:FEATURE works with any other feature."
        )
    if ":" in method and spec.feature not in features:
        return f"These answers have no feature {spec.feature!r}. They have: {', '.join(features)}."
    return None


def baseline_of(spec: FitSpec, families: Mapping[str, str]) -> str | None:
    """Name the simple method to hold these settings against, from the features that they leave."""
    for method, feature in (("cf", "frequency"), ("cf:claim_index", "claim_index")):
        if feature in features_left(families, spec.without) and method != spec.method:
            return method
    return None


def usable(examples: Examples, spec: FitSpec) -> Examples:
    """The examples with only the features that the settings allow, and the edges they ask for."""
    method_of(spec.method)
    allowed = examples.table.without(spec.without)
    if reason := why_unavailable(spec, examples.table.families):
        raise ClaimSieveError(reason)
    table = examples.table.select(allowed).ruled_without(spec.without)
    return replace(examples, table=table).as_shown(spec)


def _with_common_indicators(examples: Examples, spec: FitSpec) -> Examples:
    """Which models and groups get a feature of their own is settled on training answers."""
    table = examples.table
    names = [n for n, of in table.families.items() if of == Writer.name and n != spec.feature]
    counts = table.columns(names)[table.graphs.starts[table.graphs.sizes > 0]].sum(axis=0)
    common = np.argsort(-counts, kind="stable")[:_MOST_INDICATORS]
    rare = set(names) - {names[n] for n in common if counts[n] >= FEWEST_ANSWERS}
    return examples.select([name for name in table.names if name not in rare] or table.names)


def train(examples: Examples, setup: Setup) -> Scorer:
    """One scorer for all the α, fitted to these examples alone. They must be `usable` ones."""
    training = _with_common_indicators(examples, setup.spec)
    return method_of(setup.spec.method).train(training, setup)
