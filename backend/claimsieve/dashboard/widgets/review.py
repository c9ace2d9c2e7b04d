"""Reading what a server did with its answers, from its decision log or its sampled dataset."""

from pathlib import Path

import streamlit as st

from claimsieve.dashboard.views import review as views
from claimsieve.dashboard.widgets.sidebar import settings
from claimsieve.dashboard.widgets.text import notice, table, warn_once
from claimsieve.data.answers import Answer
from claimsieve.data.origin import Served
from claimsieve.datasets.library import imported_names, stored_answers
from claimsieve.errors import collected_warnings
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.serving.decisions import read_decisions

_MOST_READ = 200
_ON_A_PAGE = 10
Recorded = list[tuple[Answer, Served]]


def _logged(log: Path, sought: str) -> Recorded:
    with collected_warnings() as notes:
        decisions = read_decisions(log, _MOST_READ, sought)
    warn_once(notes)
    found = []
    for each in decisions:
        request = Served(
            request_id=each.request_id,
            time=each.time,
            filter_id=each.filter_id,
            enforced=not each.shadow,
            would_refuse=each.would_refuse,
        )
        served = views.with_result(request, each.answer, each.result)
        found.append((Answer.from_text(each.question, each.answer, context=each.context), served))
    return found


def _sampled(dataset: str, sought: str) -> Recorded:
    answers = stored_answers(dataset) if dataset in imported_names() else ()
    return [
        (answer, served)
        for answer in answers
        if (served := answer.origin.served)
        and any(
            sought.casefold() in text.casefold()
            for text in (served.request_id, answer.id, answer.question, answer.text or "")
        )
    ][-_MOST_READ:]


def _compare(sieve: ClaimFilter, recorded: Recorded) -> dict[Served, Served]:
    """Show the figures of both filters, and give the new verdicts for each record."""
    recorded = [(answer, served) for answer, served in recorded if views.has_verdicts(served)]
    if sieve.requirements.samples and not all(answer.samples for answer, _ in recorded):
        notice("The new filter needs samples, and these answers were recorded without.", "warning")
        return {}
    # Kept for the session, as the filter may run a model.
    new: dict[Served, Served] = st.session_state.setdefault(f"judged-by-{sieve.id}", {})
    due = {served: answer for answer, served in recorded if served not in new}
    with st.spinner("Filtering the recorded answers…"):
        for served, found in zip(due, sieve.assess([*due.values()]), strict=True):
            text, _ = found.best.answer.layout()
            new[served] = views.with_result(served, text, sieve.result(found))
    rows = []
    for old_id in dict.fromkeys(served.filter_id for _, served in recorded):
        old = [served for _, served in recorded if served.filter_id == old_id]
        if old_id:
            rows.append(views.filter_figures(f"Old ({old_id})", old))
        name = "New, on the same answers" if old_id else "New, on answers that no filter judged"
        rows.append(views.filter_figures(name, [new[served] for served in old]))
    table(rows)
    notice("This shows what readers would notice. Only labels show which filter is right.", "quiet")
    return new


def _show_answer(answer: Answer, served: Served, new: Served | None) -> None:
    facts = [f"Request {served.request_id}", f"{served.time:%d %B %Y, %H:%M:%S %Z}"]
    if served.filter_id:
        facts.append(f"filter {served.filter_id}")
    if served.mismatches:
        facts.append(f"not guaranteed: {', '.join(served.mismatches)}")
    if not views.has_verdicts(served):
        facts.append("no verdicts, as the answer ended early or had no text")
    is_shadow = served.filter_id and not served.enforced
    title = "In shadow: the reader would have got" if is_shadow else "The reader got"
    if served.would_refuse:
        title = "Enforcing would have refused this request. With --allow-mismatch it would give"
    parts = [views.shown_html(title, answer, served)]
    if new:
        parts.append(views.shown_html("The new filter gives", answer, new))
    if answer.context:
        parts.append(views.sources_html(answer, [served, new or served]))
    with st.container(border=True):
        notice(" · ".join(facts), "quiet")
        notice(answer.question)
        for column, part in zip(st.columns(len(parts)), parts, strict=True):
            column.html(part)


def show_review(sieve: ClaimFilter | None) -> None:
    """`sieve` is the filter that the page has fitted, which can be set beside the served one."""
    st.html(Path(__file__).parent / "assets" / "review.css")
    dataset = settings().dataset
    logging, seeking = st.columns(2)
    log = logging.text_input(
        "Decision log", placeholder="The path of the file of --log", key="log", bind="query-params"
    ).strip()
    sought = seeking.text_input(
        "Find", placeholder="A request's id, or some words", key="find", bind="query-params"
    ).strip()
    recorded = _logged(Path(log).expanduser(), sought) if log else _sampled(dataset, sought)
    if not recorded:
        what = "no answer with that id or text" if sought else "no recorded answer"
        notice(f"{log or dataset} has {what}. Give a log, or choose the dataset of --sample.")
        return
    with st.container(horizontal=True):
        is_all = st.toggle("Also show unchanged answers", key="all", bind="query-params") or sought
        label = "Compare with the filter fitted above"
        is_compared = st.toggle(label, disabled=not sieve, key="beside", bind="query-params")
    new = _compare(sieve, recorded) if sieve and is_compared else {}
    listed = [
        (answer, served)
        for answer, served in reversed(recorded)
        if is_all
        or (views.verdicts_differ(served, new.get(served)) if new else views.needs_a_look(served))
    ]
    which = (
        "differ under the new filter" if new else "had a claim marked or left out, or did not pass"
    )
    count = f"{len(listed)} of the latest {len(recorded)} answers in {log or dataset} {which}."
    notice(f"The latest answers in {log or dataset}: {len(listed)}." if is_all else count, "quiet")
    pages = range(0, len(listed), _ON_A_PAGE)
    start = 0
    if len(pages) > 1:
        page = st.number_input("Page", 1, len(pages), width=160, key="page", bind="query-params")
        start = pages[page - 1]
    for answer, served in listed[start : start + _ON_A_PAGE]:
        _show_answer(answer, served, new.get(served))
