"""The hard rule in plain Python, one threshold at a time, to hold the fast version against."""

import math
from collections.abc import Sequence
from fractions import Fraction

Parents = Sequence[Sequence[int]]
# (parents, risks, bad), each with one entry a claim.
PlainAnswer = tuple[Parents, Sequence[float], Sequence[bool]]


def plain_kept(parents: Parents, risks: Sequence[float], threshold: float) -> set[int]:
    """The claims below the threshold, less those that rely on a dropped claim."""
    kept = {claim for claim, risk in enumerate(risks) if risk < threshold}
    while orphans := {claim for claim in kept if not kept.issuperset(parents[claim])}:
        kept -= orphans
    return kept


def plain_score(parents: Parents, risks: Sequence[float], bad: Sequence[bool]) -> float:
    """The largest threshold at which no bad claim is kept."""
    for risk in sorted(set(risks)):
        just_above = math.nextafter(risk, math.inf)
        if any(bad[claim] for claim in plain_kept(parents, risks, just_above)):
            return risk
    return math.inf


def plain_threshold(scores: Sequence[float], alpha: float) -> float:
    rank = math.floor(Fraction(str(alpha)) * (len(scores) + 1))
    return sorted(scores)[rank - 1] if rank else -math.inf


def plain_split(
    calibration: Sequence[PlainAnswer], test: Sequence[PlainAnswer], alpha: float
) -> tuple[float, float]:
    """(ECR, APSS) on the test answers."""
    threshold = plain_threshold([plain_score(*answer) for answer in calibration], alpha)
    covered = size = 0
    for parents, risks, bad in test:
        kept = plain_kept(parents, risks, threshold)
        covered += not any(bad[claim] for claim in kept)
        size += len(kept)
    return covered / len(test), size / len(test)
