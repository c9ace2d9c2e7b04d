"""Bringing filters and settings that earlier releases stored up to today's format.

An earlier filter keeps its scorer and its threshold, and runs on today's rules for cutting and
annotating. Those are not the rules of its calibration, so its results are not `guaranteed`.
"""

from typing import Any

from claimsieve.errors import ClaimSieveError
from claimsieve.features.registry import ANNOTATORS, SOURCE, SUPPLIED, VETO
from claimsieve.features.writer import is_indicator
from claimsieve.filters.provenance import short_hash

Saved = dict[str, Any]

FORMAT_VERSION = 4

# Format 1 named its features, but not where they came from. These were the built-in ones.
_FORMAT_1_FEATURES = {
    "graph": """
        claim_index relative_position answer_length in_degree out_degree ancestors reachability
        depth pagerank betweenness closeness is_source is_sink
    """,
    "coherence": """
        inference_gap_size new_terms has_missing_dependencies coherent_to_ancestors question_overlap
        repetition new_numbers givens_used givens_pending answer_ignores_given answer_skips_given
        dead_end
    """,
    "roles": """
        plans defines concludes argues hedges restates computes equals_signs operators number_count
        largest_number proper_names claim_length question_length question_numbers
    """,
    "checks": """
        arithmetic_wrong arithmetic_right algebra_right not_an_identity solution_changed
        fraction_appears negative_result answer_ends_in_fraction
    """,
    "consistency": """
        frequency number_support number_unsupported number_confirmed later_support word_support
        phrase_support best_phrase_support formula_support formulas_unsupported conclusion_agreement
        sample_consensus final_agreement final_confirmed rival_agreement missed_number
    """,
    "rescoring": """
        lm_mean_logprob lm_min_logprob lm_surprise lm_entropy lm_regret lm_digit_logprob
        lm_digit_min_logprob lm_digit_surprise lm_digit_entropy lm_digit_regret lm_maths_regret
        lm_answer_logprob lm_answer_entropy lm_answer_digit_logprob lm_answer_digit_entropy
    """,
}
# Features that an annotator no longer gives, with the nearest that it does.
_SUCCESSORS = dict.fromkeys(
    ("entailment_passage", "entailment_wide", "entailment_best"), "entailment_few"
)
# Rules that found contradictions, and the plain features that stand in for theirs.
_GONE = "contradictions"
_GONE_FEATURES = {"negation_flipped": "context_negation", "figure_changed": "context_new_numbers"}
_NEEDS = {annotator.name: annotator.needs for annotator in ANNOTATORS}


def migrated(saved: Saved) -> Saved:
    """Return a saved filter of any format in today's."""
    version = saved.get("format_version", 1)
    if version not in range(1, FORMAT_VERSION + 1):
        raise ClaimSieveError(f"format {version!r} needs a newer ClaimSieve")
    if version == 1:
        saved = _format_1_to_2(saved)
    if version <= 2:
        saved = _format_2_to_3(saved) | {"rules_version": version}
    return _format_3_to_4(saved) if version <= 3 else saved


def spec_of_format_3(spec: Saved) -> Saved:
    """Bring up to date the settings of a filter or a run, which then always left claims out."""
    without = [name for name in spec.get("without", ()) if name not in (_GONE, *_GONE_FEATURES)]
    return spec | {"doubtful": "omit", "without": without}


def spec_of(recipe: Saved, promise: Saved, alpha: float) -> Saved:
    """Join the parts in which formats 1 and 2 of filters and runs stored their settings."""
    spec = {name: value for name, value in (recipe | promise).items() if name != "whole"}
    spec["promise"] = spec.pop("about", "claims")
    return spec | {"alpha": alpha}


def _family_in_format_1(feature: str, had_samples: bool) -> str:
    if is_indicator(feature):
        return SOURCE
    for family, names in _FORMAT_1_FEATURES.items():
        # Without samples, a `frequency` can only have come with the data.
        if feature in names.split() and (had_samples or family != "consistency"):
            return family
    return SUPPLIED


def _format_1_to_2(saved: Saved) -> Saved:
    provenance = saved["provenance"]
    rescorers = provenance.pop("scored_by")
    features: dict[str, list[str]] = {}
    for name in saved["scorer"]["features"]:
        family = _family_in_format_1(name, had_samples=provenance["sample_counts"][1] > 0)
        features.setdefault(family, []).append(name)
    providers = [
        {"name": family, "features": names, "models": rescorers if family == "rescoring" else []}
        for family, names in features.items()
    ]
    return saved | {"providers": providers, "splitter": 1, "veto": False}


def _provider(saved: Saved) -> Saved:
    is_own = saved.get("kind") == "own"
    features = saved["features"]
    return {
        "name": saved["name"],
        "kind": "own" if is_own else "built-in",
        "version": saved.get("version", 1),
        "needs": () if is_own else _NEEDS.get(saved["name"], ()),
        "models": saved.get("models", []),
        "features": list(dict.fromkeys(_SUCCESSORS.get(name, name) for name in features)),
    }


def _scorer(saved: Saved) -> Saved:
    scorer = saved | {"features": [_SUCCESSORS.get(name, name) for name in saved["features"]]}
    return scorer | {"chooser": _scorer(saved["chooser"])} if saved.get("chooser") else scorer


def _left_out(saved: Saved) -> list[str]:
    """Work out `without` as far as it matters: what a new fit would ask new answers to bring."""
    used = {provider["name"] for provider in saved["providers"]}
    costly = ["rescoring", SUPPLIED]
    if saved["provenance"]["sample_counts"][1] > 0:
        costly.append("consistency")
    if "context" in used:
        costly.append("entailment")
    names = [name for name in costly if name not in used and ":" not in saved["method"]]
    if saved["format_version"] == 2 and not saved["veto"]:
        names.append(VETO)
    return names


def _provenance(saved: Saved) -> Saved:
    provenance = {"labels_about": ["steps"], "system_prompts": [], "had_context": [], **saved}
    generations = provenance.pop("origins")
    # These formats did not tell "no system prompt" from "not stated".
    was_asked_by_us = any(each.get("prompt") for each in generations)
    if provenance["system_prompts"] == [short_hash("")] and not was_asked_by_us:
        provenance["system_prompts"] = []
    return provenance | {"generations": generations}


def _format_2_to_3(saved: Saved) -> Saved:
    recipe = {
        "method": saved["method"],
        "choose": saved.get("choose", False),
        "without": _left_out(saved),
    }
    form = {"calibrations": saved["calibrations"], "drift_reference": saved["drift_reference"]}
    return {
        "format_version": 3,
        "spec": spec_of(recipe, saved["promise"], saved["alpha"]),
        "splitter": saved["splitter"],
        "providers": [_provider(provider) for provider in saved["providers"]],
        "scorer": _scorer(saved["scorer"]),
        "forms": {"claims": form, "text": form},
        "provenance": _provenance(saved["provenance"]),
    }


def _without_contradictions(scorer: Saved | None) -> Saved | None:
    """Make the scorer read each feature that is gone as 0, which it was for nearly every claim."""
    if scorer is None:
        return None
    features = scorer["features"]
    scorer = scorer | {"features": [_GONE_FEATURES.get(name, name) for name in features]}
    if scorer["kind"] != "learned":
        return scorer
    scales = zip(features, scorer["scales"], strict=True)
    return scorer | {
        "scales": [1e12 if name in _GONE_FEATURES else scale for name, scale in scales],
        "chooser": _without_contradictions(scorer.get("chooser")),
    }


def _format_3_to_4(saved: Saved) -> Saved:
    providers = {provider["name"]: provider for provider in saved["providers"]}
    if gone := providers.pop(_GONE, None):
        context = providers.get("context", gone | {"name": "context", "version": 1, "features": []})
        features = [*context["features"], *map(_GONE_FEATURES.get, gone["features"])]
        providers["context"] = context | {"features": list(dict.fromkeys(features))}
    provenance = saved["provenance"] | {"is_example": saved["provenance"]["data"] == "rag-example"}
    # Hashes of single words could be undone with a dictionary.
    del provenance["vocabulary"], provenance["least_familiarity"]
    return saved | {
        "format_version": 4,
        "spec": spec_of_format_3(saved["spec"]),
        "providers": list(providers.values()),
        "scorer": _without_contradictions(saved["scorer"]),
        "text_scorer": _without_contradictions(saved.get("text_scorer")),
        "provenance": provenance,
    }
