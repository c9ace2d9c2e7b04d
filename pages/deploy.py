"""From live traffic to a served filter: the path, the filter, and what it then does."""

import html
from dataclasses import replace
from functools import partial

import streamlit as st

from claimsieve.dashboard.jobs.analyses import FitFilter
from claimsieve.dashboard.views.commands import usage_snippets
from claimsieve.dashboard.views.report import render_report
from claimsieve.dashboard.views.wording import in_page_words
from claimsieve.dashboard.widgets.address import choose_tab
from claimsieve.dashboard.widgets.job_progress import on_request, ready
from claimsieve.dashboard.widgets.question_form import at_any_alpha, try_filter
from claimsieve.dashboard.widgets.results import (
    analysis_of,
    current_promise,
    current_results,
    require_dataset,
    show_labels,
)
from claimsieve.dashboard.widgets.sidebar import is_turned_off, link, settings
from claimsieve.dashboard.widgets.text import command, download, heading, notice
from claimsieve.datasets.library import catalogue_entry
from claimsieve.errors import ClaimSieveError
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.scorers.registry import baseline_of
from claimsieve.serving.monitor import monitors

UPSTREAM = "--upstream http://localhost:11434/v1"


def as_list(sentences: list[str]) -> str:
    return "\n".join(f"• {in_page_words(sentence)}" for sentence in sentences)


def offer_report() -> None:
    st.subheader("The report", anchor=False)
    st.write(
        "One HTML file that prints well: the promise and its assumptions, who labelled the "
        "data, curves, groups, failures, and the command that makes it again. Its figures are from "
        "trials that keep some labels back to test on. The filter's own are from all its "
        "calibration answers, so the two differ."
    )
    simple = baseline_of(spec, outline.families)
    analyses = {spec.method: results.analysis}
    if simple and (baseline := analysis_of(replace(spec, method=simple))):
        analyses[simple] = baseline
    report = partial(render_report, chosen.dataset, results.prepared, analyses, spec)
    download("Download the report", report, "report.html", disabled=simple not in (None, *analyses))


def offer_filter() -> ClaimFilter | None:
    st.subheader("The filter", anchor=False)
    if is_turned_off("fitting a filter"):
        return None
    st.write("One small JSON file, with a scorer and its threshold. It holds none of your text.")
    if sieve := on_request(task, "Fit the filter"):
        # The promise itself stands at the top of the page.
        facts = [line for line in sieve.report() if line != promise]
        is_sound = not (sieve.shortfalls or sieve.provenance.is_example)
        notice(as_list(facts), "success" if is_sound else "warning")
        download("Download the filter", sieve.to_json, "filter.json", type="primary")
    return sieve


def show_snippets(snippets: dict[str, tuple[str, str]]) -> None:
    for title, (language, code) in snippets.items():
        notice(title, "quiet")
        st.code(code, language, wrap_lines=True)


def show_path() -> None:
    """Give each step with its command. It needs no label and no filter."""
    data = "served" if catalogue_entry(chosen.dataset) else chosen.dataset
    fit = spec.command("fit", data, "-o", "filter.json")
    serve = f"claimsieve serve filter.json {UPSTREAM} --sample {data} --log decisions.jsonl"
    steps = {
        "Record": (
            "Put your model's address after --upstream, and give your application the base URL "
            "http://127.0.0.1:8000/v1. Its answers pass unchanged, and are kept as a dataset.",
            f"claimsieve serve {UPSTREAM} --sample {data} --sample-rate 1",
        ),
        "Label": (f"Choose {data} in the sidebar, and label its answers as they come.", None),
        "Fit": ("Make the filter from the labelled answers.", fit),
        "Shadow": (
            "The filter judges each answer, and your readers see no change.",
            f"{serve} --shadow",
        ),
        "Enforce": ("Readers now get the filtered answers.", serve),
        "Review": (
            "“Review it” shows what was marked or left out, and “Watch it” looks for drift.",
            "claimsieve monitor",
        ),
        "Fit again": (
            "Label more, and compare the new filter with the old under “Review it”. The server "
            "loads it without a restart. It printed its PID when it started.",
            f"{fit} && kill -HUP PID",
        ),
    }
    st.subheader("From live traffic to a guarded application", anchor=False)
    for number, (title, (meaning, line)) in enumerate(steps.items(), 1):
        words, action = st.columns([2, 3], vertical_alignment="center")
        words.html(f"<b>{number}. {title}.</b> {html.escape(meaning)}")
        with action:
            if line:
                command(line)
            else:
                link("label", "Label answers", ":material/checklist:")


def show_usage(sieve: ClaimFilter) -> None:
    from claimsieve.serving.asking import proxy_notes  # Slow to load.

    try:
        notice(as_list(proxy_notes(sieve)), "quiet")
    except ClaimSieveError as error:
        notice(error.note, "warning")
    st.subheader("Without the proxy", anchor=False)
    show_snippets(usage_snippets(sieve))
    again = spec.command("fit", chosen.dataset, "-o", "filter.json")
    show_snippets({"To fit the same filter again": ("bash", again)})


heading("Deploy", "Fit a filter with the sidebar's settings, serve it, and see what it does.")
if monitors():
    from claimsieve.dashboard.widgets.monitor import show_alarms  # Slow to load.

    show_alarms()
chosen = settings()
spec = chosen.spec
task = FitFilter(snapshot=chosen.snapshot, spec=spec)
taking = st.container()
step = choose_tab("step", ("Use it", "Try it", "Review it", "Watch it"))
# These come first, as they need neither labels nor the sidebar's results.
if step == "Use it":
    show_path()
elif step == "Review it" and not is_turned_off("reading recorded answers"):
    from claimsieve.dashboard.widgets.review import show_review  # Slow to load.

    show_review(ready(task))
elif step == "Watch it":
    from claimsieve.dashboard.widgets.monitor import show_monitor  # Slow to load.

    show_monitor(ready(task))

with taking:
    outline = require_dataset()
    results = current_results()
    promise = current_promise()
    notice(promise, "promise")
    show_labels()
    filtering, reporting = st.columns([3, 2], gap="large")
with reporting:
    offer_report()
with filtering:
    fitted = offer_filter()

tried = at_any_alpha(fitted)
if fitted and step == "Use it":
    show_usage(fitted)
elif tried and step == "Try it":
    try_filter(tried, is_pasting=True)
elif step == "Try it" and not is_turned_off("trying a filter"):
    notice("Press “Fit the filter” first.", "quiet")
