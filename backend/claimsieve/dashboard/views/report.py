"""One self-contained HTML file for a reviewer."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
from jinja2 import Environment, PackageLoader
from plotly.offline import get_plotlyjs

from claimsieve import __version__
from claimsieve.dashboard.views import browsing, coverage, wording
from claimsieve.dashboard.views.answer import cards_of
from claimsieve.dashboard.views.figures import with_svg_button
from claimsieve.dashboard.views.tables import headline, html_table, wholeness
from claimsieve.dashboard.views.typeset import typeset
from claimsieve.data.labels import MODEL_LABELLED
from claimsieve.datasets.library import catalogue_entry, is_named
from claimsieve.evaluation.analysis import Analysis, Summary
from claimsieve.filters.labelled import Prepared
from claimsieve.filters.trials import labels_needed
from claimsieve.scorers.registry import method_of
from claimsieve.scorers.splits import count_questions
from claimsieve.spec import FitSpec

_EXAMPLES_OF_EACH = 2


def _drawn(chart: coverage.Chart, width: int) -> tuple[str, str, str]:
    chart.figure.update_layout(template="plotly_white", width=width, font_size=11, dragmode=False)
    settings = with_svg_button(chart.title)
    drawn = chart.figure.to_html(full_html=False, include_plotlyjs=False, config=settings)
    return chart.title, chart.reading, str(drawn)


def render_report(
    data: str,
    prepared: Prepared,
    analyses: Mapping[str, Analysis],
    spec: FitSpec,
    flags: Sequence[str] = (),
) -> str:
    """Write the report. `analyses` holds the method of `spec` first, and then its baseline.

    `flags` name the annotators, for the commands that make it again.
    """
    alpha = spec.alpha
    guarantee = spec.guarantee
    answers = prepared.answers
    analysis = analyses[spec.method]
    calibrating = analysis.calibration_questions
    summaries = {name: Summary.of(each, guarantee) for name, each in analyses.items()}
    rows = {
        name: each.curves_at(guarantee, np.array([alpha])).rows(name)[0]
        for name, each in analyses.items()
    }
    row, *baselines = rows.values()
    named = [wording.named(each) for each in rows.values()]

    is_example = any(answer.origin.example for answer in answers)
    doubtful = spec.with_doubtful(prepared.examples.has_sources).doubtful or "omit"
    verdicts = analysis.verdicts(guarantee)
    outcomes = verdicts.outcomes(alpha)
    index = browsing.Index(answers)
    examples = {}
    for title in (browsing.CAUGHT, browsing.MISSED, browsing.EMPTY):
        numbers = index.matching(browsing.OUTCOMES[title](outcomes))
        examples[title] = [
            (typeset(answers[n].question), cards_of(answers[n], verdicts.of_answer(n), doubtful))
            for n in numbers[:_EXAMPLES_OF_EACH]
        ]
    weaknesses = list(coverage.slice_charts(outcomes, alpha, guarantee, spec.method))
    if not guarantee.whole_answers:
        confidence = guarantee.confidence or 0.95
        weaknesses.append(coverage.luck_chart(calibrating, alpha, confidence, row.ecr_unfiltered))

    # What a promise about whole answers needs depends on the errors, so a count would mislead.
    lacking = [] if guarantee.whole_answers else labels_needed(prepared.examples, spec)
    loader = PackageLoader("claimsieve.dashboard.views")
    template = Environment(loader=loader, autoescape=True).get_template("report.html")
    return template.render(
        made=f"{date.today()} with ClaimSieve {__version__}",
        spec=spec,
        guarantee=guarantee,
        promise=wording.promise_sentence(spec, answers, is_example),
        luck="" if is_example else wording.range_sentence(analysis, spec, row.ecr_unfiltered),
        doubtful=doubtful,
        wording=wording,
        method_of=method_of,
        prepared=prepared,
        answers=answers,
        entry=catalogue_entry(data) if is_named(data) else None,
        questions=count_questions(prepared.examples.questions),
        calibrating=calibrating,
        splits=len(analysis.curves(guarantee).values["ecr"]),
        models=sorted({str(a.origin.generation.model) for a in answers if a.origin.generation}),
        inferred=sum(answer.origin.edges_inferred for answer in answers),
        model_labelled=sum(MODEL_LABELLED in (answer.labelling.by or "") for answer in answers),
        warnings=[each.message for each in lacking] + [note.message for note in prepared.notes],
        row=row,
        baselines=baselines,
        tables=[
            html_table([headline(each, guarantee) for each in named]),
            html_table([wholeness(each) for each in named]),
        ],
        charts=[_drawn(c, 345) for c in coverage.trade_off_charts(summaries, rows, guarantee)],
        weaknesses=[_drawn(chart, 690) for chart in weaknesses],
        examples=examples,
        report_command=spec.command("report", data, *flags, "-o", "report.html"),
        fit_command=spec.command("fit", data, *flags, "-o", "filter.json"),
        plotly=get_plotlyjs(),
    )
