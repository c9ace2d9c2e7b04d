"""Signs that the labels are not what they seem: reversed, or leaked into a feature."""

from collections.abc import Iterable, Sequence
from math import sqrt

import numpy as np

from claimsieve.arrays import Bools, Floats
from claimsieve.data.answers import Answer
from claimsieve.errors import ClaimSieveError, Remedy, collected_warnings, warn
from claimsieve.features.providers import Provider, providers_for
from claimsieve.features.registry import SUPPLIED
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.general import prior, ready_scorer
from claimsieve.scorers.method import Setup
from claimsieve.scorers.registry import usable
from claimsieve.scorers.saved import LearnedScorer
from claimsieve.spec import FitSpec

_SUSPICIOUS_AUC = 0.98
_FEWEST_OF_EACH_LABEL = 3
# Labels are clearly reversed if their AUC is this low, and this many standard errors below chance.
_REVERSED_AUC = 0.38
_STANDARD_ERRORS = 2.5


def _auc(true: Floats, false: Floats) -> float:
    """Give the chance that a false one has a higher number than a true one."""
    true = np.sort(true)
    ranks = np.searchsorted(true, false, "left") + np.searchsorted(true, false, "right")
    return float(ranks.mean() / (2 * len(true)))


def refuse_reversed_labels(examples: Examples, spec: FitSpec) -> None:
    """Stop if the scorer that needs no labels clearly prefers the text that they call wrong."""
    # Someone who names a column, and gives no sources, may have answers of any kind.
    if spec.trust_labels or (spec.feature and not examples.has_sources):
        return
    examples = usable(examples, spec)
    setup = Setup.of(examples, spec)
    if not (share := _share_reversed(ready_scorer(setup), examples)):
        return
    own = [repr(each.name) for each in setup.providers if each.kind == "own" and each.higher]
    if own and not _share_reversed(prior(setup), examples):
        raise ClaimSieveError(
            f"The annotator {' or '.join(own)} seems to point the wrong way. In {share:.0%} of "
            "pairs, it trusts what the labels call false more than what they call true. Check its "
            "`higher`. If that is right, the labels look reversed.",
            Remedy("reverse labels"),
        )
    raise ClaimSieveError(
        f"The labels look reversed. In {share:.0%} of pairs, the ready-made scorer trusts "
        "what they call false more than what they call true.",
        Remedy("reverse labels"),
    )


def _share_reversed(scorer: LearnedScorer | None, examples: Examples) -> float | None:
    """Give the share of pairs that the scorer ranks against the labels, if it is clearly most."""
    if scorer is None:
        return None
    risks = scorer.risks(examples.table)
    owner = examples.graphs.owner
    has_evidence = ~examples.table.lacks_evidence(scorer.features)

    def mean_risks(claims: Bools) -> Floats:
        """The claims that answer one question are alike, so each question counts once."""
        claims = claims & examples.substantive & has_evidence[owner]
        counts = np.bincount(examples.questions[owner], claims)
        sums = np.bincount(examples.questions[owner], risks * claims)
        return np.asarray(sums[counts > 0] / counts[counts > 0])

    true = mean_risks(examples.true)
    false = mean_risks(examples.bad & (examples.count(examples.false) > 0)[owner])
    if not len(true) or not len(false):
        return None
    auc = _auc(true, false)
    standard_error = sqrt((len(true) + len(false) + 1) / (12 * len(true) * len(false)))
    return 1 - auc if auc <= min(_REVERSED_AUC, 0.5 - _STANDARD_ERRORS * standard_error) else None


def warn_of_leaks(answers: Sequence[Answer], providers: Iterable[Provider] | None = None) -> None:
    """Warn of a supplied feature that gives the label away. No model of ours sees a label."""
    if providers is None:
        with collected_warnings():
            providers = providers_for(answers)
    names = [name for each in providers if each.name == SUPPLIED for name in each.features]
    claims = [claim for answer in answers for claim in answer.claims]
    for name in names:
        true = [claim.features[name] for claim in claims if claim.label is True]
        false = [claim.features[name] for claim in claims if claim.label is False]
        if min(len(true), len(false)) < _FEWEST_OF_EACH_LABEL:
            continue
        auc = _auc(np.array(true), np.array(false))
        if max(auc, 1 - auc) >= _SUSPICIOUS_AUC:
            warn(
                f"The feature {name!r} all but equals the label (AUC {max(auc, 1 - auc):.3f}). If "
                "it leaks the label, the guarantee is void for new answers.",
                Remedy("leave out", name),
            )
