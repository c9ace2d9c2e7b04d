"""One test of whether new answers score like the calibration answers.

It is a Kolmogorov–Smirnov test on each summary of an answer's risks. An answer is compared with
the calibration answers in its own form, as given claims and raw text differ without any drift.

A file is tested once. A server tests a window of its latest questions again and again, so it uses
a far stricter level, and allows for questions that come in runs on one topic. Its rate of false
alarms is measured by `benchmarks.drift`, and not proved.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from claimsieve.arrays import Floats
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.filters.saved import SUMMARIES
from claimsieve.filters.verdicts import Assessment

FILE_LEVEL = 0.05
ALARM_LEVEL = 1e-4
WINDOW = 200
FEWEST_TESTED = 30
_TESTED_EVERY = 10
_RUN_LENGTH = 10

# For each of `SUMMARIES`, its values among the calibration answers.
Reference = Mapping[str, Sequence[float]]


class Observation(NamedTuple):
    """The form that an answer came in, and one value for each of `SUMMARIES`."""

    form: str
    summaries: list[float]

    @classmethod
    def of(cls, sieve: ClaimFilter, assessment: Assessment) -> "Observation":
        """The answer must have at least one claim."""
        risks = assessment.best.verdicts.risks.tolist()
        form = sieve.form_of(assessment.candidates[0].answer)
        return cls(form, [summarise(risks) for summarise in SUMMARIES.values()])


def references_of(sieve: ClaimFilter) -> dict[str, Reference]:
    return {name: form.drift_reference for name, form in sieve.forms.items()}


def _share_up_to(values: Floats, limits: Floats) -> Floats:
    return np.sort(values).searchsorted(limits, "right") / len(values)


def _design_effect(values: Floats) -> float:
    """Say how many of these values, in this order, tell as much as one independent value.

    It follows from the correlation between neighbours' ranks, taken to come from runs of ten.
    """
    ranks = _share_up_to(values, values)
    ranks -= ranks.mean()
    correlation = ranks[1:] @ ranks[:-1] / (ranks @ ranks) if np.ptp(values) else 1.0
    return 1 + _RUN_LENGTH * max(float(correlation), 0.0)


def _kolmogorov_smirnov(reference: Floats, new: Floats, in_runs: bool) -> float:
    """Give the two-sample test's p-value. SciPy's own test cannot count a run as fewer values."""
    from scipy.special import kolmogorov  # Slow to import.

    both = np.concatenate([reference, new])
    distance = np.abs(_share_up_to(reference, both) - _share_up_to(new, both)).max()
    independent = len(new) / _design_effect(new) if in_runs else len(new)
    return float(kolmogorov(distance / np.sqrt(1 / len(reference) + 1 / independent)))


def drift_p_value(
    references: Mapping[str, Reference], observations: Sequence[Observation], in_runs: bool = False
) -> float | None:
    """Test each summary in each form, with Bonferroni's correction. None if there is no test.

    There is one observation for each new question. Their order counts only with `in_runs`.
    """
    by_form = defaultdict(list)
    for form, summaries in observations:
        by_form[form].append(summaries)
    p_values = [
        _kolmogorov_smirnov(np.array(references[form][name]), values, in_runs)
        for form, rows in by_form.items()
        for name, values in zip(SUMMARIES, np.array(rows).T, strict=True)
        if len(references[form].get(name, ()))
    ]
    return min(1.0, min(p_values) * len(p_values)) if p_values else None


@dataclass(frozen=True)
class Window:
    """All that a monitor remembers for its test. `questions` counts all that it has ever seen."""

    questions: int = 0
    latest: tuple[Observation, ...] = ()
    # That of the last test, if there was one.
    p_value: float | None = None
    # How many questions had been seen when the alarm was raised. It stays until acknowledged.
    alarm_at: int | None = None

    def after(self, references: Mapping[str, Reference], new: Sequence[Observation]) -> "Window":
        """Add new questions in their order of arrival. How they are batched changes nothing."""
        window = self
        for observation in new:
            latest = (*window.latest, observation)[-WINDOW:]
            window = replace(window, questions=window.questions + 1, latest=latest)
            if window.questions % _TESTED_EVERY == 0 and len(latest) >= FEWEST_TESTED:
                window = replace(window, p_value=drift_p_value(references, latest, in_runs=True))
                if window.differs and window.alarm_at is None:
                    window = replace(window, alarm_at=window.questions)
        return window

    @property
    def differs(self) -> bool:
        return self.p_value is not None and self.p_value < ALARM_LEVEL
