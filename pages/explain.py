"""What the scorer relies on, and how it compares with single features."""

import streamlit as st

from claimsieve.dashboard.jobs.analyses import Explain, TryAlone
from claimsieve.dashboard.views import explanations
from claimsieve.dashboard.views.tables import headline
from claimsieve.dashboard.views.wording import benefit_of, name_of, named
from claimsieve.dashboard.widgets.address import choose_tab
from claimsieve.dashboard.widgets.job_progress import required
from claimsieve.dashboard.widgets.results import (
    current_results,
    current_summary,
    row_of,
    show_labels,
    summary_of,
)
from claimsieve.dashboard.widgets.sidebar import settings
from claimsieve.dashboard.widgets.text import chart, heading, notice, table
from claimsieve.features.registry import describe
from claimsieve.scorers.registry import baseline_of


def what_matters() -> None:
    explanation = required(Explain(snapshot=chosen.snapshot, spec=chosen.spec))
    left, right = st.columns([2, 3])
    with left:
        chart(
            "Importance",
            "How far a feature moves a claim's risk.",
            explanations.importance_chart(explanation, chosen.method),
        )
    with right:
        chart(
            "Direction",
            "Each dot is a claim. Orange on the right: a high value raises the risk.",
            explanations.beeswarm(explanation),
        )
    exactness = "exact" if explanation.is_exact else "partly estimated by sampling"
    notice(
        "Risk is the scorer's doubt about a claim, and a SHAP value is one feature's part in it. "
        f"The values are {exactness}, and pooled over scorers that were trained on different "
        "splits of the answers.",
        "quiet",
    )
    families = results.prepared.examples.table.families
    table(
        [
            {"Feature": name, "Meaning": describe(name, families.get(name))}
            for name in explanations.importances(explanation)
        ]
    )


def true_against_false() -> None:
    explanation = required(Explain(snapshot=chosen.snapshot, spec=chosen.spec))
    titles = {"scorer": name_of(chosen.method), "baseline": f"{explanation.baseline} alone"}
    for column, (key, found) in zip(st.columns(2), explanation.separations.items(), strict=True):
        with column:
            if not found.true or not found.false:
                notice("This needs both true and false claims.")
                continue
            reading = "The less the two shapes overlap, the better the score."
            chart(titles[key], reading, explanations.separation_chart(found), key)
            gap, effect, overlap = st.columns(3)
            gap.metric(
                "Separation",
                f"{found.difference:.2f}",
                help="Mean trust of true claims minus that of false ones.",
            )
            effect.metric(
                "Cohen's d",
                f"{found.cohens_d:.2f}",
                help="That gap in pooled standard deviations. 0.8 counts as large.",
            )
            overlap.metric(
                "Overlap", f"{found.overlap:.0%}", help="The area that the two histograms share."
            )


def against_single_features() -> None:
    row = row_of(current_summary(), chosen.method)
    benefit = benefit_of(chosen.guarantee)
    table([headline(named(row), chosen.guarantee)])
    rows = [row]
    simple = baseline_of(chosen.spec, results.prepared.examples.table.families)
    if simple and (summary := summary_of(simple)):
        rows.append(row_of(summary, simple))
    singles = required(TryAlone(snapshot=chosen.snapshot, spec=chosen.spec))
    chart(
        f"{benefit.title} at α = {chosen.alpha:g}",
        "All are calibrated alike. Single features are tried on fewer splits, and the best are "
        "picked in hindsight, which flatters them.",
        explanations.single_features_chart(singles, rows, chosen.place, benefit),
        "singles",
    )


VIEWS = {
    "What matters": what_matters,
    "True against false": true_against_false,
    "Against single features": against_single_features,
}

heading("Explain", "What does the scorer rely on, and is it better than one simple signal?")
topic = choose_tab("topic", VIEWS)
chosen = settings()
results = current_results()
VIEWS[topic]()
show_labels()
