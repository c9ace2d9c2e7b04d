"""Recorded answers: what their readers got, and what another filter would give them."""

import html
from collections.abc import Sequence
from statistics import fmean

from claimsieve.dashboard.views.typeset import from_markdown, from_segments, typeset
from claimsieve.data.answers import Answer
from claimsieve.data.origin import Served, ServedClaim
from claimsieve.features.passages import cited_passages
from claimsieve.filters.results import FilterResult
from claimsieve.text.display import Segment


class Segmented(Served):
    """A record made from a result. A dataset's holds only the text, with its marks written out."""

    segments: tuple[Segment, ...]


def with_result(served: Served, text: str, result: FilterResult) -> Served:
    """Put a result's verdicts in the record of a request. Its spans point into `text`."""
    claims = tuple(
        ServedClaim(text=text[start:end], status=status)
        for (start, end), status in zip(result.spans, result.statuses, strict=True)
    )
    verdicts = {"claims": claims, "shown": result.display, "mismatches": result.mismatches}
    return Segmented.model_validate(dict(served) | verdicts | {"segments": result.segments})


def doubted(served: Served) -> list[ServedClaim]:
    return [claim for claim in served.claims if claim.status != "kept"]


def verdicts_differ(old: Served, new: Served | None) -> bool:
    """Whether two filters doubt other claims, or one marks what the other leaves out."""

    def fates(served: Served) -> set[tuple[str, bool]]:
        return {(claim.text, claim.text in (served.shown or "")) for claim in doubted(served)}

    return new is not None and fates(old) != fates(new)


def needs_a_look(served: Served) -> bool:
    """Whether its reader got, or under enforcing would get, anything but the model's answer."""
    return bool(doubted(served)) or served.would_refuse or not has_verdicts(served)


def has_verdicts(served: Served) -> bool:
    """A stream that ended early has none, and nor has a model's refusal."""
    return bool(served.claims) or not served.filter_id


def shown_html(title: str, answer: Answer, served: Served) -> str:
    """Write the filtered text with its marks as highlights, and each claim that was not kept."""
    if isinstance(served, Segmented):
        text = from_segments(served.segments)
    else:
        text = from_markdown(served.shown or answer.layout()[0])
    claims = "".join(
        f"<li>{typeset(claim.text)} <small>({html.escape(claim.status)})</small></li>"
        for claim in doubted(served)
    )
    listed = f"<small>Marked or left out</small><ul>{claims}</ul>" if claims else ""
    return f'<div class="review"><small>{title}</small>{text}{listed}</div>'


def sources_html(answer: Answer, records: Sequence[Served]) -> str:
    """Write the sources. The closest passage of each doubted claim is highlighted."""
    texts = {claim.text for served in records for claim in doubted(served)}
    pairs = zip(answer.claims, cited_passages(answer), strict=True)
    closest = [cited for claim, cited in pairs if cited and claim.text in texts]
    sources = "".join(
        f"<li>{typeset(source, tuple((c.start, c.end) for c in closest if c.index == index))}</li>"
        for index, source in enumerate(answer.context)
    )
    title = "Sources, with the passages closest to the doubted claims"
    return f'<div class="review sources"><small>{title}</small><ol>{sources}</ol></div>'


def filter_figures(name: str, records: Sequence[Served]) -> dict[str, str]:
    claims = sum(len(each.claims) for each in records)
    kept = claims - sum(len(doubted(each)) for each in records)
    return {
        "Filter": name,
        "Answers": f"{len(records):,}",
        "Claims kept": f"{kept / max(claims, 1):.0%}",
        "Kept whole": f"{fmean(not doubted(each) for each in records):.0%}",
        "Nothing kept": f"{fmean(len(doubted(e)) == len(e.claims) for e in records):.0%}",
    }
