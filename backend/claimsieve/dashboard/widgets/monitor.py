"""Watching the filters that are served from this state folder, and checking a file for drift."""

from contextlib import suppress

import streamlit as st

from claimsieve.dashboard.views import monitor as views
from claimsieve.dashboard.widgets.sidebar import is_read_only
from claimsieve.dashboard.widgets.text import chart, notice, table
from claimsieve.dashboard.widgets.uploading import uploaded_dataset
from claimsieve.errors import ClaimSieveError, collected_warnings
from claimsieve.evaluation.audit import audit, findings
from claimsieve.evaluation.drift import WINDOW
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.serving.monitor import Monitor, monitor_path, monitors


def show_alarms() -> None:
    """Show the alarm of every served filter, whichever filter the page has fitted since."""
    for monitor in monitors():
        with suppress(ClaimSieveError):  # `show_monitor` names a damaged one.
            if monitor.read().alarm_time:
                notice(f"{_name(monitor)}: {views.standing(monitor)[0]}", "error")
                st.button(
                    "Acknowledge",
                    key=f"acknowledge-{monitor.path.stem}",
                    on_click=monitor.acknowledge,
                    help="Ends the alarm. It returns if the next questions differ too.",
                    disabled=is_read_only(),
                )


def _name(monitor: Monitor) -> str:
    return f"{monitor.read().name} ({monitor.path.stem[:6]})"


def show_monitor(sieve: ClaimFilter | None) -> None:
    """Open the monitor of the filter that the page has fitted, or another on request."""
    offered: dict[str, Monitor] = {}
    chosen = None
    for monitor in monitors():
        try:
            name = _name(monitor)
        except ClaimSieveError as error:
            notice(error.note, "warning")
            continue
        if sieve and monitor.path == monitor_path(sieve):
            chosen = monitor
        else:
            offered[name] = monitor
    if offered:
        other = st.selectbox(
            "Watch another served filter",
            list(offered),
            None,
            placeholder="None: the filter fitted above" if sieve else "Choose one",
            key="watched",
            bind="query-params",
            width=420,
        )
        chosen = offered[other] if other else chosen
    if chosen:
        _show_figures(chosen)
    else:
        notice(
            "Figures appear here once “claimsieve serve filter.json” has answered requests with "
            "this filter, on this machine or with the same CLAIMSIEVE_HOME.",
            "quiet",
        )
    checked = chosen.sieve if chosen else sieve
    if checked and not is_read_only():
        _check_upload(checked)


def _show_figures(monitor: Monitor) -> None:
    reading = monitor.read()
    periods = monitor.history()
    sieve = monitor.sieve
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(
            f"{reading.name}: {sieve.spec.method} at α = {sieve.alpha:g}, calibrated on "
            f"{sieve.provenance.data}.",
            "quiet",
        )
        st.button("Refresh", icon=":material/refresh:")
    if not periods:
        notice("It has not filtered an answer yet.")
        return
    if reading.alarm_time:
        notice("This filter has raised the alarm at the top of the page.", "warning")
        st.markdown("\n".join(["**What to do**", *(f"1. {step}" for step in views.WHAT_TO_DO)]))
    else:
        notice(*views.standing(monitor))
    figures = views.headline_figures(reading)
    for place, (name, value) in zip(st.columns(len(figures)), figures.items(), strict=True):
        place.metric(name, value)
    left, right = st.columns(2, gap="large")
    with left:
        steady = "Each line should stay level. A step means that something changed."
        chart("What readers get", steady, views.shares_chart(periods))
        chart("Traffic", "Few answers make the lines above jumpy.", views.traffic_chart(periods))
    with right:
        meaning = f"Each test compares the latest {WINDOW} new questions with the calibration."
        chart("The test for drift", meaning, views.drift_chart(periods))
        table(views.warning_rows(reading))


def _check_upload(sieve: ClaimFilter) -> None:
    st.subheader("Check a file for drift", anchor=False)
    st.write("Upload new answers. Labels, if any, also audit coverage.")
    result = st.container()
    if (dataset := uploaded_dataset()) is None:
        return
    key = (monitor_path(sieve), dataset.fingerprint)
    if st.session_state.get("drift-check", (None,))[0] != key:
        with st.spinner("Filtering…"), collected_warnings() as notes:
            found = audit(sieve, dataset)
        st.session_state["drift-check"] = key, found, notes
    _, found, notes = st.session_state["drift-check"]
    is_fine = found.mismatched < views.MANY_MISMATCHES * found.questions and not found.lacking
    with result:
        for line in [*findings(found, sieve), *notes]:
            said = line.removeprefix("WARNING: ")
            if said != line:
                notice(said[0].upper() + said[1:], "error")
            else:
                notice(line, "success" if line.startswith("No drift") and is_fine else "quiet")
