"""Filters that earlier releases stored open whole, and say that they need fitting again."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import claimsieve as cs
from claimsieve.data.origin import ModelId
from claimsieve.features.providers import Provider
from claimsieve.filters.report import refit_notice

SAMPLES = Path(__file__).parent / "samples"
EARLIER = ["filter-v1.json", "filter-v1-raw.json", "filter-v2.json", "filter-v2-entailment.json"]


@pytest.mark.parametrize("name", EARLIER)
def test_an_earlier_filter_keeps_its_scorer_threshold_and_record(name, tmp_path):
    stored = json.loads((SAMPLES / name).read_text())
    cs.ClaimFilter.load(SAMPLES / name).save(tmp_path / "again.json")
    sieve = cs.ClaimFilter.load(tmp_path / "again.json")
    assert (sieve.alpha, sieve.spec.method) == (stored["alpha"], stored["method"])
    assert sieve.scorer.weights == stored["scorer"]["weights"]
    for form in sieve.forms.values():
        assert form.model_dump()["calibrations"] == stored["calibrations"]
        assert form.drift_reference == stored["drift_reference"]
    assert sieve.provenance.questions == stored["provenance"]["questions"]
    assert "outdated filter" in [each.kind for each in sieve.mismatches(cs.Answer("Why?", []))]


@pytest.mark.parametrize("name", EARLIER)
def test_todays_annotators_give_every_feature_of_an_earlier_filter(name):
    for provider in cs.ClaimFilter.load(SAMPLES / name).providers:
        if described := provider.annotator({}).descriptions:
            assert set(provider.own_names) <= set(described)


@pytest.mark.parametrize("name", ["filter-v1-raw.json", "filter-v2.json"])
def test_an_earlier_filter_runs_on_todays_rules_and_gives_no_guarantee(name):
    answers = cs.load(SAMPLES / "raw-answers.jsonl")
    results = list(cs.ClaimFilter.load(SAMPLES / name).apply_all(answers))
    assert [len(result.risks) for result in results] == [len(each.claims) for each in answers]
    assert any(result.kept for result in results)
    assert not any(result.guaranteed for result in results)


def test_the_command_in_its_warning_fits_it_again(tmp_path):
    old = cs.ClaimFilter.load(SAMPLES / "filter-v2.json")
    question = "Ann buys 10 tickets at $16 each. What does she pay?"
    command = old.filter(question, "She pays 10 * $16 = $160.").warnings[0].rpartition(": ")[2]
    subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=tmp_path, check=True)
    new = cs.ClaimFilter.load(tmp_path / "filter-v2.json")
    assert (new.spec, new.requirements, new.models) == (old.spec, old.requirements, [])
    assert "outdated filter" not in new.filter(question, "She pays 10 * $16 = $160.").mismatches


@pytest.mark.parametrize("name", ["filter-v3.json", "filter-v3-sources.json"])
def test_a_filter_of_format_3_goes_on_leaving_out_and_loses_only_its_vocabulary(name):
    stored = json.loads((SAMPLES / name).read_text())
    sieve = cs.ClaimFilter.load(SAMPLES / name)
    assert sieve.doubtful == "omit" and sieve.scorer.weights == stored["scorer"]["weights"]
    for form, saved in sieve.forms.items():
        assert saved.model_dump()["calibrations"] == stored["forms"][form]["calibrations"]
    assert sieve.provenance.questions == stored["provenance"]["questions"]
    assert stored["provenance"]["vocabulary"][0] not in sieve.to_json()


def test_a_filter_that_used_the_contradiction_rules_runs_without_them():
    sieve = cs.ClaimFilter.load(SAMPLES / "filter-v3-sources.json")
    text = "Dogs travel free. Zebras juggle 9 plutonium umbrellas in Peru."
    result = sieve.filter("What of dogs?", text, context="Dogs travel free. Cats do not.")
    assert result.display == "Dogs travel free. [left out: not reliable enough]"
    assert result.mismatches == ("outdated filter", "example")


def test_a_filter_of_todays_format_opens_whole(tmp_path):
    cs.ClaimFilter.load(SAMPLES / "filter-v4.json").save(tmp_path / "again.json")
    stored = json.loads((SAMPLES / "filter-v4.json").read_text())
    assert json.loads((tmp_path / "again.json").read_text()) == stored


def test_the_command_in_the_warning_names_a_judge_whose_verdicts_are_out_of_date():
    old = cs.ClaimFilter.load(SAMPLES / "filter-v2.json")
    served = ModelId(name="qwen3", precision="server")
    judge = Provider(name="judge", version=1, models=(served,), features=("judge_trust",))
    notice = refit_notice(old.model_copy(update={"providers": (*old.providers, judge)}), "f.json")
    assert notice.endswith("--with judge --model judge=qwen3 --server URL -o f.json")
