"""A filter says that it needs fitting again only if a version changed with the rules it runs on.

`python -m tests.test_rule_versions` records what each new version gives. It changes no old record.
"""

import json
import random
from functools import cache
from pathlib import Path

import pytest

import claimsieve as cs
from claimsieve.data.variants import order_of_claims, recut
from claimsieve.features.entailment import pairs_of
from claimsieve.features.interface import Evidence
from claimsieve.features.judge import _attempt, step_prompts
from claimsieve.features.registry import ANNOTATORS
from claimsieve.features.table import featurise
from claimsieve.filters.saved import RULES_VERSION
from claimsieve.hashing import digest
from claimsieve.text.phrases import PHRASES
from claimsieve.text.splitting import SPLITTER_VERSION
from tests.text.documents import sectioned_document, styled_document
from tests.text.test_splitting import SENTENCES, STEPS

RECORD = Path(__file__).with_name("samples") / "rule-versions.json"


def corpora():
    """Reasoning with samples, answers with sources, and every layout that the tests know."""
    texts = [between.join(steps) for between, steps in STEPS.values()]
    texts += SENTENCES.replace(" | ", " ").strip().split("\n")
    for document in (sectioned_document, styled_document):
        texts += [document(random.Random(seed)) for seed in range(15)]
    yield [recut(answer) for answer in cs.load("word-problems")[:60]]
    yield [recut(answer) for answer in cs.load("rag-example")]
    for context in ((), SENTENCES):
        yield [cs.Answer.from_text("What of it?", text, context=context) for text in texts]


@cache
def todays_results():
    """Hash what each versioned part makes of the same answers, by its name and version."""
    cut, rules = [], [sorted(PHRASES)]
    features = {each.name: [] for each in ANNOTATORS if each.descriptions}
    for answers in corpora():
        cut += [[(claim.text, claim.parents) for claim in each.claims] for each in answers]
        table = featurise(answers)
        rules += [list(map(order_of_claims, answers)), table.claims_under.tolist()]
        # A model's features change with what it is shown, and no model is needed to see that.
        for evidence in (Evidence.of(each) for each in answers if each.context):
            features["entailment"].append(pairs_of(evidence))
            features["detector"].append(evidence.statements)
            features["judge"].append(step_prompts(_attempt(evidence), True))
        for provider in table.providers:
            if provider.name in features and not provider.annotator({}).is_stored:
                columns = table.columns(provider.features)
                features[provider.name].append([f"{total:.4g}" for total in columns.sum(axis=0)])
    found = {f"splitter {SPLITTER_VERSION}": digest(cut), f"rules {RULES_VERSION}": digest(rules)}
    # A new cut changes all features, and is itself reason enough to fit again.
    for each in ANNOTATORS:
        if features.get(each.name):
            name = f"{each.name} {each.version} on splitter {SPLITTER_VERSION}"
            found[name] = digest(features[each.name])
    return {name: hashed[:16] for name, hashed in found.items()}


@pytest.mark.filterwarnings("ignore::claimsieve.ClaimSieveWarning")
def test_no_cut_edge_or_feature_changes_while_its_version_does_not():
    recorded = json.loads(RECORD.read_text())
    today = todays_results()
    assert today.keys() <= recorded.keys(), "Run `python -m tests.test_rule_versions`."
    changed = [name for name, hashed in today.items() if recorded[name] != hashed]
    assert changed == [], "These give other results than before, so raise their versions."


if __name__ == "__main__":
    before = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    RECORD.write_text(json.dumps(todays_results() | before, indent=2, sort_keys=True) + "\n")
