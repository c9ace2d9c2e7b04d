"""Whether the guarantee covers an answer that was asked for, or pasted, on a page."""

from typing import Literal

from claimsieve.dashboard.jobs.ask import Ask
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.filters.report import promise
from claimsieve.filters.results import FilterResult

# The one dataset whose questions a program makes, so that more of their kind can be drawn.
DEMO = "word-problems"


def standing(
    sieve: ClaimFilter, asked: Ask, result: FilterResult
) -> tuple[str, Literal["warning", "info", "success"]]:
    """Give a sentence and its colour. Green needs all to be checked, and none of it to differ."""
    provenance = sieve.provenance
    kinds, reasons = [*result.mismatches], [*result.warnings]
    writers = {each.model.name for each in provenance.generations}
    sampler = provenance.known_name(asked.choice.name)
    if asked.pasted and asked.writes and writers and sampler not in writers:
        kinds.append("samples")
        reasons.append(f"Its samples are by {sampler}, which wrote no calibration answer.")
    if reasons:
        heading = f"The guarantee does not apply to this answer ({', '.join(kinds)})."
        return "\n".join([heading, *reasons]), "warning"
    if asked.pasted or not any(each.prompt and each.sampling for each in provenance.generations):
        unchecked = "it was written with the model, prompt and settings of the calibration answers"
    elif provenance.data == DEMO and not asked.is_drawn:
        unchecked = "its question is like the word problems of the calibration"
    else:
        checked = "its model, prompt and settings are those of the calibration"
        scope = f"For questions like those of {provenance.data}: {promise(sieve)}"
        return f"The guarantee applies: {checked}.\n{scope}", "success"
    return f"Nothing is known to differ, but the guarantee applies only if {unchecked}.", "info"
