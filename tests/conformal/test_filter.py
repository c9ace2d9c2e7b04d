import json
import subprocess
import sys

import numpy as np
import pytest

from claimsieve.conformal.calibration import calibrate
from claimsieve.data.answers import Answer, Claim, Dataset, with_labels, with_origin
from claimsieve.data.origin import Generation, ModelId
from claimsieve.errors import ClaimSieveError
from claimsieve.features.providers import Provider
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.filters.provenance import Provenance
from claimsieve.filters.results import Drop
from claimsieve.filters.saved import Form, SavedCalibration
from claimsieve.scorers.saved import FeatureScorer
from claimsieve.spec import FitSpec
from tests.synthetic import synthetic_answers

*ANSWERS, NEW = synthetic_answers(101, seed=0)
DAMAGED = {"finite_scores": [1], "error_free": 0, "levels": []}


def sieve(alpha=0.2, reach="ancestors", pool="", known=ANSWERS):
    """Risk is `signal`. At α = 0.2 the threshold is 2."""
    scores = np.array([1.0, 2.0, 3.0, *[np.inf] * 6])
    calibrations = {pool: SavedCalibration.of(calibrate(scores, np.arange(9)))}
    return ClaimFilter(
        spec=FitSpec(alpha=alpha, method="cf:signal", per_group=bool(pool), doubtful="omit"),
        scorer=FeatureScorer(summary="", features=("signal",), slope=1, intercept=0, reach=reach),
        forms={"claims": Form(calibrations=calibrations, drift_reference={})},
        providers=[Provider(name="supplied", features=("signal",))],
        provenance=Provenance.of(Dataset(known), "", known[:50], known[50:], None, set()),
    )


def answer(*claims, group=None):
    made = [
        Claim(f"c{place}", parents, features={"signal": risk})
        for place, (risk, parents) in enumerate(claims)
    ]
    return Answer(NEW.question, made, group=group)


def test_kept_claims_come_in_dependency_order_and_each_drop_has_a_reason():
    claims = (0, (1,)), (1.5, ()), (2, ()), (0, (2,)), (0, (3,))
    result = sieve().apply(answer(*claims, group=ANSWERS[0].group))
    assert (result.kept, result.text) == ((1, 0), "c1\nc0")
    assert result.dropped == (Drop(2, "own risk"), Drop(3, "ancestor", 2), Drop(4, "ancestor", 2))
    assert result.entry_levels == (0.2, 0.2, 0.3, 0.3, 0.3)
    assert (result.abstained, result.warnings) == (False, ())


def test_an_earlier_claim_can_block():
    result = sieve(reach="earlier").apply(answer((0, ()), (5, ()), (0, (0,))))
    assert result.dropped == (Drop(1, "own risk"), Drop(2, "earlier claim", 1))


@pytest.mark.parametrize(
    ("settings", "asked", "cause"),
    [
        ({}, answer((9, ())), "No claim is safe"),
        ({}, answer(), "No claim is safe"),
        ({"reach": "earlier"}, answer(), "No claim is safe"),
        ({"alpha": 0.05}, answer((-9, ())), "at least 19 questions"),
        ({"pool": "algebra"}, answer((-9, ()), group="poetry"), "'poetry' had no calibration"),
    ],
)
def test_an_abstention_says_why(settings, asked, cause):
    result = sieve(**settings).apply(asked)
    assert (result.kept, result.abstained) == ((), True)
    assert cause in result.abstention


def test_results_depend_neither_on_labels_nor_on_the_batch():
    made = sieve()
    flipped = [with_labels(a, [not c.label for c in a.claims], None) for a in ANSWERS]
    assert list(made.apply_all(flipped)) == [made.apply(each) for each in ANSWERS]


def test_a_missing_feature_is_never_filled_in():
    with pytest.raises(ClaimSieveError, match="lacks the feature 'signal'"):
        sieve().apply(Answer("q", [Claim("c")]))


def test_another_model_or_cut_is_warned_of():
    def by(name, each, **settings):
        return with_origin(each, generation=Generation(model=ModelId(name=name), **settings))

    made = sieve(known=[by("small", each) for each in ANSWERS])
    assert made.apply(by("small", NEW)).warnings == ()
    (model,) = made.apply(by("large", NEW)).warnings
    assert "by large" in model
    assert made.apply(by("small", with_origin(NEW, edges_inferred=True))).mismatches == (
        "splitting",
    )


def test_a_saved_filter_gives_the_same_results(tmp_path):
    sieve().save(tmp_path / "filter.json")
    loaded = ClaimFilter.load(tmp_path / "filter.json")
    assert list(loaded.apply_all(ANSWERS)) == list(sieve().apply_all(ANSWERS))


def test_applying_a_filter_loads_no_torch(tmp_path):
    sieve().save(tmp_path / "filter.json")
    script = """
import sys
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.data.answers import Answer, Claim
result = ClaimFilter.load(sys.argv[1]).apply(Answer("q", [Claim("c", features={"signal": 0})]))
print(result.kept, {"torch", "transformers", "sklearn"} & set(sys.modules))
"""
    command = [sys.executable, "-c", script, tmp_path / "filter.json"]
    assert subprocess.check_output(command, text=True) == "(0,) set()\n"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 5}, "needs a newer ClaimSieve"),
        ({"splitter": 99}, "needs a newer ClaimSieve"),
        (
            {"providers": [{"name": "graph", "version": 99, "features": ["signal"]}]},
            "needs a newer",
        ),
        ({"providers": []}, "nothing provides"),
        ({"format_version": 1}, "a part of it is missing"),
        ({"spec": {"alpha": 2}}, "α must lie"),
        ({"forms": {"claims": {"calibrations": {"": DAMAGED}}}}, "damaged"),
    ],
)
def test_an_unusable_filter_is_refused(tmp_path, change, cause):
    path = tmp_path / "filter.json"
    path.write_text(json.dumps(json.loads(sieve().model_dump_json()) | change))
    with pytest.raises(ClaimSieveError, match=rf"filter\.json: .*{cause}"):
        ClaimFilter.load(path)
