"""Checking a deployed filter against new answers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from claimsieve.arrays import Bools, batches
from claimsieve.conformal.calibration import one_per_question
from claimsieve.data.answers import Answer
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.evaluation.drift import FILE_LEVEL, Observation, drift_p_value, references_of
from claimsieve.evaluation.outcomes import exact_interval
from claimsieve.features.table import ClaimTable
from claimsieve.filters.claim_filter import ANSWERS_AT_ONCE, ClaimFilter
from claimsieve.filters.results import FilterResult
from claimsieve.filters.verdicts import Assessment
from claimsieve.scorers.examples import Examples, question_numbers


@dataclass(frozen=True)
class Audit:
    """Drift and coverage count one new answer a question, since those are independent.

    `covered` is out of `audited`: the labelled answers, or under the promise `shown`, those of
    them that are shown. `unlike_labels` counts the questions that are left out of coverage,
    as their labels are about steps and the filter's promise is about final answers.
    `final_answers_only` counts those that are judged by their final answer alone, as their labels
    and the filter's agree on nothing more. `lacking` counts the new answers that are left out of
    everything, by the evidence that they lack. `mismatched` counts the questions with a mismatch.
    """

    answers: int
    already_seen: int
    questions: int
    empty_rate: float | None
    drift_p_value: float | None
    drifted: bool
    labelled: int
    covered: int
    coverage_interval: tuple[float, float] | None
    below_target: bool
    labelled_by: list[str]
    mismatches: dict[str, int]
    audited: int
    unlike_labels: int
    final_answers_only: int
    lacking: dict[str, int]
    mismatched: int


def _lacks(answer: Answer, sieve: ClaimFilter) -> str | None:
    """Name the evidence that every calibration answer had. Without it, an answer must differ."""
    if sieve.provenance.had_context == [True] and not answer.context:
        return "context"
    if sieve.requirements.samples and sieve.provenance.sample_counts[0] and not answer.samples:
        return "samples"
    return None


def _one_per_question(answers: Iterable[Answer]) -> list[Answer]:
    """Draw from the answers sorted by their text, so that the order of a file changes nothing."""
    ordered = sorted(answers, key=lambda answer: (answer.content_key, answer.id))
    drawn = one_per_question(question_numbers(ordered), 0)
    return [ordered[place] for place in drawn.tolist()]


def _filtered(
    sieve: ClaimFilter, answers: Sequence[Answer]
) -> Iterator[tuple[Assessment, FilterResult]]:
    for batch in batches(answers, ANSWERS_AT_ONCE):
        for assessment in sieve.assess(batch):
            yield assessment, sieve.result(assessment)


def _outcomes(
    sieve: ClaimFilter, labelled: Sequence[Answer]
) -> Iterator[tuple[Answer, FilterResult]]:
    """Give each answer as the filter cut or chose it, with its result."""
    for assessment, result in _filtered(sieve, labelled):
        offered = assessment.candidates
        # Counting only the choices that happen to have labels would favour the first answer.
        if sieve.spec.choose and any(e.answer.claims and not e.answer.is_labelled for e in offered):
            warn("The filter chooses among samples, so only answers with `sample_labels` count.")
        else:
            yield assessment.best.answer, result


def _is_judged_by_final_answer(answer: Answer, sieve: ClaimFilter) -> bool:
    """Say whether labels about steps and about final answers meet, in the filter or with it."""
    return len({answer.labelling.about, *sieve.provenance.labels_about}) > 1


def _is_covered(answer: Answer, result: FilterResult, sieve: ClaimFilter) -> bool:
    """Judge an answer by calibration's own rule for which claims must not be kept."""
    no_features = np.empty((len(answer.claims), 0))
    example = Examples.of([answer], ClaimTable.of([answer], [], no_features, {}))
    kept: Bools = np.isin(np.arange(len(answer.claims)), result.kept)
    if not _is_judged_by_final_answer(answer, sieve):
        return not (kept & example.bad).any()
    if example.concludes.any():
        return not (kept & example.bad & example.concludes).any()
    # With no claim that states a final answer, it is shown once the whole answer is.
    return not (kept.all() and example.bad.any())


def audit(sieve: ClaimFilter, answers: Sequence[Answer]) -> Audit:
    """Test new answers for drift, and measure coverage on those of them that have labels."""
    unseen = [answer for answer in answers if not sieve.provenance.has_seen(answer)]
    lacking = Counter(filter(None, (_lacks(answer, sieve) for answer in unseen)))
    new = [answer for answer in unseen if not _lacks(answer, sieve)]
    if lacking and not new:
        raise ClaimSieveError(" ".join(_lacking_findings(lacking)) + " None is left to check.")
    results: list[FilterResult] = []
    observations = []
    for assessment, result in _filtered(sieve, _one_per_question(new)):
        results.append(result)
        if result.risks:
            observations.append(Observation.of(sieve, assessment))
    p_value = drift_p_value(references_of(sieve), observations)

    labelled = [answer for answer in new if answer.is_labelled]
    comparable = labelled
    if "steps" not in sieve.provenance.labels_about:
        # A false step does not make the final answer wrong.
        comparable = [answer for answer in labelled if answer.labelling.about != "steps"]
    drawn = _one_per_question(comparable)
    outcomes = list(_outcomes(sieve, drawn))
    are_covered = [
        _is_covered(answer, result, sieve)
        for answer, result in outcomes
        if result.kept or not sieve.guarantee.whole_answers
    ]
    interval = exact_interval(sum(are_covered), len(are_covered)) if are_covered else None
    return Audit(
        answers=len(answers),
        already_seen=len(answers) - len(unseen),
        questions=len(results),
        empty_rate=fmean(each.abstention is not None for each in results) if results else None,
        drift_p_value=p_value,
        drifted=p_value is not None and p_value < FILE_LEVEL,
        labelled=len(outcomes),
        covered=sum(are_covered),
        coverage_interval=interval,
        below_target=interval is not None and interval[1] < 1 - sieve.alpha,
        labelled_by=sorted({answer.labelling.by or "not stated" for answer, _ in outcomes}),
        mismatches=dict(Counter(warning for result in results for warning in result.warnings)),
        audited=len(are_covered),
        unlike_labels=len(_one_per_question(labelled)) - len(drawn),
        final_answers_only=sum(_is_judged_by_final_answer(each, sieve) for each, _ in outcomes),
        lacking=dict(lacking),
        mismatched=sum(not result.guaranteed for result in results),
    )


def _lacking_findings(lacking: Mapping[str, int]) -> list[str]:
    return [
        f"{count} answers have no `{evidence}`, unlike the calibration answers, and are left out."
        for evidence, count in lacking.items()
    ]


def _coverage_findings(found: Audit, sieve: ClaimFilter) -> Iterator[str]:
    among = " among the answers shown" if sieve.guarantee.whole_answers else ""
    if found.coverage_interval:
        low, high = found.coverage_interval
        verdict = f"Coverage{among}"
        if found.below_target:
            verdict = f"WARNING: coverage{among} is below target"
        yield (
            f"{verdict}: {found.covered} of {found.audited} = {found.covered / found.audited:.1%} "
            f"(exact 95% interval {low:.1%} to {high:.1%}; target {1 - sieve.alpha:.1%}). "
            f"Labels: {'; '.join(found.labelled_by)}."
        )
    elif found.labelled:
        yield f"None of the {found.labelled} labelled answers is shown."
    if found.final_answers_only:
        yield (
            f"{found.final_answers_only} answers are judged by their final answer alone, as some "
            "labels, theirs or the filter's, are about steps and others about final answers. Such "
            "an answer fails only if a wrong final answer is shown, and its steps are not checked."
        )
    if found.unlike_labels:
        yield (
            f"{found.unlike_labels} questions are left out of coverage: their labels are about "
            "steps, and the filter's promise is about final answers."
        )


def findings(found: Audit, sieve: ClaimFilter) -> list[str]:
    """Word an audit, one finding a line."""
    lines = _lacking_findings(found.lacking)
    if found.already_seen:
        lines.append(
            f"{found.already_seen} of {found.answers} answers are to questions that the filter "
            "was fitted on, and are left out."
        )
    if found.drift_p_value is None:
        return [*lines, "No new answers are left to check."]
    verdict = "WARNING: scores have drifted from calibration" if found.drifted else "No drift found"
    lines.append(f"{verdict} (p = {found.drift_p_value:.3g}, {found.questions} questions).")
    lines += [f"{count} answers: {difference}" for difference, count in found.mismatches.items()]
    return [*lines, *_coverage_findings(found, sieve), f"Empty rate: {found.empty_rate:.1%}."]
