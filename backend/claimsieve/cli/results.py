"""Commands that measure methods."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from claimsieve.cli import options
from claimsieve.cli.annotate import Models, model_choices
from claimsieve.cli.filters import With
from claimsieve.cli.options import Column, Data, named_columns
from claimsieve.cli.settings import Methods, with_settings
from claimsieve.cli.terminal import as_json, print_json, print_table, say
from claimsieve.conformal.guarantees import Guarantee
from claimsieve.dashboard.jobs import analyses
from claimsieve.dashboard.jobs.analyses import Analyse, store_ahead
from claimsieve.dashboard.views.groups import group_figures
from claimsieve.dashboard.views.tables import headline, results_csv, wholeness
from claimsieve.dashboard.views.wording import labels_sentence
from claimsieve.data.answers import Dataset
from claimsieve.datasets.library import Snapshot, load_dataset
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.evaluation import plans
from claimsieve.evaluation.analysis import Analysis, run_trials
from claimsieve.evaluation.comparison import (
    DEFAULT_ALPHAS,
    PAPER_ALPHAS,
    Evaluation,
    Protocol,
    compare,
    specs_for,
)
from claimsieve.evaluation.metrics import Row
from claimsieve.features.providers import by_name, imported
from claimsieve.filters.labelled import AUTOMATIC, Prepared, prepared
from claimsieve.progress import Report, progress_bar
from claimsieve.scorers.registry import baseline_of
from claimsieve.scorers.splits import Preset
from claimsieve.spec import FitSpec
from claimsieve.store.files import refuse_overwriting, write_text

Splits = Annotated[
    int | None, Option(min=1, help="Times to split and train. Default: 20, or 4 on large data.")
]
Jobs = Annotated[int, Option(help="Processes to use. -1 is one for each core.")]
_PRESET_HELP = (
    "The shares of the questions that train, calibrate and test: 50/25/25 for `standard` and "
    "70/15/15 for `paper`. `leave-one-out` suits small data."
)


def _print_rows(rows: Sequence[Row], guarantee: Guarantee) -> None:
    for figures in ([headline(row, guarantee) for row in rows], map(wholeness, rows)):
        lines = [
            {"Method": "", "α": f"{r.alpha:g}", **f} for r, f in zip(rows, figures, strict=True)
        ]
        print_table(list(lines[0]), (list(line.values()) for line in lines))
    for row in rows:
        if row.method != rows[0].method:
            print(
                f"{row.method} minus {rows[0].method} at α = {row.alpha:g}, on the same splits: "
                f"{100 * row.difference:+.1f} ± {100 * row.difference_sd:.1f} points of true "
                "claims kept"
            )


def _print_groups(found: Evaluation, guarantee: Guarantee) -> None:
    if not found.by_group:
        return
    for row in found:
        lines = [group_figures(each, guarantee) for each in found.groups_of(row)]
        print(f"\n{row.method} at α = {row.alpha:g}, with each answer tested once:")
        print_table(list(lines[0]), (list(line.values()) for line in lines))
    for kind in sorted({each.kind for each in found.by_group if each.falls_short}):
        if kind not in guarantee.grouping:
            print(f"The promise is for the mix of all {kind}s. --per-{kind} makes it for each.")


def _prepared(
    answers: Dataset,
    spec: FitSpec,
    models: With,
    model: Models,
    server: str | None,
    annotators: options.Annotators,
    report: Report,
) -> Prepared:
    """Read the answers with the annotators that the flags name."""
    own = by_name(imported(annotators))
    choices = model_choices(models, model, server, answers=answers)
    found = prepared(
        answers, spec.choose, own, without=spec.without, choices=choices, report=report
    )
    for note in found.notes:
        warn(note)
    return found


@with_settings()
def evaluate(
    data: Data,
    spec: FitSpec,
    method: Methods = None,
    alpha: Annotated[
        list[float] | None, Option(help="Repeatable. Default: 0.05, 0.1 and 0.2.")
    ] = None,
    splits: Splits = None,
    preset: Annotated[Preset, Option(help=_PRESET_HELP)] = "standard",
    calibration_size: Annotated[
        int | None, Option(min=1, help="Calibrate on at most this many questions.")
    ] = None,
    models: With = None,
    model: Models = None,
    server: options.Server = None,
    annotators: options.Annotators = None,
    jobs: Jobs = -1,
    json: options.Json = False,
    csv: Annotated[Path | None, Option(help="Also write one row for each split here.")] = None,
    groups_csv: Annotated[
        Path | None, Option(help="Also write one row for each model and group here.")
    ] = None,
    column: Column = None,
) -> None:
    """Measure coverage and retention over repeated splits."""
    for path in filter(None, [csv, groups_csv]):
        refuse_overwriting(path, data)
    protocol = Protocol(preset, splits, calibration_size, jobs)
    alphas = alpha or (PAPER_ALPHAS if preset == "paper" else DEFAULT_ALPHAS)
    with progress_bar() as report:
        report("Reading the answers and computing features")
        answers = load_dataset(data, named_columns(column))
        labelled = _prepared(answers, spec, models, model, server, annotators, report)
        specs = specs_for(labelled.examples, method or (), spec)
        found = compare(labelled.examples, specs, alphas, protocol, report)
    labels = labels_sentence(labelled.answers.labellers, labelled.answers.labels_about)
    say(f"{labels} Spread is the standard deviation over splits.")
    if csv:
        numbers = [number for number, rows in enumerate(found.by_split) for _ in rows]
        write_text(
            csv, results_csv((row for rows in found.by_split for row in rows), split=numbers)
        )
    if groups_csv and found.by_group:
        write_text(groups_csv, results_csv(found.by_group))
    elif groups_csv:
        warn(f"The answers have one model and one group, so {groups_csv} is not written.")
    if json:
        print_json([as_json(r) | {"by_group": [*map(as_json, found.groups_of(r))]} for r in found])
    else:
        _print_rows(found, spec.guarantee)
        _print_groups(found, spec.guarantee)


@with_settings(
    but=[
        "alpha",
        "method",
        "promise",
        "confidence",
        "per_group",
        "per_model",
        "choose",
        "goal",
        "doubtful",
    ]
)
def paper(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where to write.")],
    spec: FitSpec,
    ending: Annotated[
        Literal["svg", "pdf", "png"], Option("--format", help="The figures' format.")
    ] = "svg",
    splits: Splits = None,
    preset: Annotated[Preset, Option(help=_PRESET_HELP)] = "paper",
    jobs: Jobs = -1,
    column: Column = None,
) -> None:
    """Draw the DCF paper's figures for your data, with their numbers as CSV."""
    from claimsieve.evaluation.paper import exhibits  # Loads matplotlib.

    try:  # Before the work, which takes minutes.
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ClaimSieveError(f"{output}: cannot be a folder: {error.strerror}.") from error
    protocol = Protocol(preset, splits, jobs=jobs)
    with progress_bar() as report:
        report("Reading the answers and computing features")
        # The paper uses no feature that needs a model.
        labelled = prepared(
            load_dataset(data, named_columns(column)), without=AUTOMATIC, report=report
        )
        for note in labelled.notes:
            warn(note)
        found = list(exhibits(labelled.examples, labelled.answers.name, spec, protocol, report))
    for exhibit in found:
        for path in exhibit.save(output, ending, data):
            print(path)
    say(labels_sentence(labelled.answers.labellers, labelled.answers.labels_about))


@with_settings()
def report(
    data: Data,
    output: options.Output,
    spec: FitSpec,
    models: With = None,
    model: Models = None,
    server: options.Server = None,
    annotators: options.Annotators = None,
    column: Column = None,
) -> None:
    """Write a self-contained HTML report for a reviewer."""
    from claimsieve.dashboard.views.report import render_report  # Loads plotly.

    refuse_overwriting(output, data)
    snapshot = Snapshot.of(data, named_columns(column))
    # A server's address stays out of a file that is passed around.
    given = {"--with": models, "--model": model, "--annotator": annotators}
    flags = [word for flag, values in given.items() for v in values or () for word in (flag, v)]
    with progress_bar() as reporter:
        if flags or server:
            labelled = _prepared(snapshot.load(), spec, models, model, server, annotators, reporter)
        else:
            labelled = analyses.prepare(snapshot, spec, reporter)
        found = {}
        examples = labelled.examples
        for method in filter(None, [spec.method, baseline_of(spec, examples.table.families)]):
            each = replace(spec, method=method)
            if flags:  # The dashboard stores no results of other annotators.
                trials = run_trials(examples, each, report=reporter)
            else:
                trials = Analyse(snapshot=snapshot, spec=each).result(reporter)
            found[method] = Analysis(examples, each, trials)
    write_text(output, render_report(data, labelled, found, spec, flags))
    say(f"Wrote {output}.")


@with_settings()
def plan(
    data: Data,
    spec: FitSpec,
    models: With = None,
    model: Models = None,
    server: options.Server = None,
    annotators: options.Annotators = None,
    json: options.Json = False,
    column: Column = None,
) -> None:
    """Estimate what 25, 50, 100 and 200 more labels would buy."""
    answers = load_dataset(data, named_columns(column))
    choices = model_choices(models, model, server, answers=answers)
    with progress_bar() as reporter:
        found = plans.plan(answers, spec, reporter, by_name(imported(annotators)), choices)
    if json:
        print_json(found)
        return
    print(f"An estimate at α = {spec.alpha:g}, from {found.basis}.")
    if found.estimates:
        print_table(
            ("More labels", "In all", "True claims kept", "Likely range", "Empty"),
            (
                (
                    f"+{e.more}",
                    str(e.questions),
                    f"{e.true_share:.0%}",
                    f"{e.low:.0%} to {e.high:.0%}",
                    f"{e.empty_rate:.0%}",
                )
                for e in found.estimates
            ),
        )
    print(plans.plan_sentence(found))


def monitor(
    acknowledge: Annotated[
        str | None, Option(metavar="ID", help="End this monitor's alarm. The id's start will do.")
    ] = None,
) -> None:
    """Say how each served filter stands, or acknowledge an alarm."""
    from claimsieve.dashboard.views.monitor import standing  # Loads plotly.
    from claimsieve.serving.monitor import monitors

    found = {each.path.stem: each for each in monitors()}
    if acknowledge is not None:
        named = [name for name in found if acknowledge and name.startswith(acknowledge)]
        if len(named) != 1:
            known = ", ".join(found) or "none"
            raise ClaimSieveError(f"No monitor has the id {acknowledge!r}. Monitors: {known}.")
        found[named[0]].acknowledge()
    if not found:
        say("No filter has been served from this state folder.")
    for name, each in found.items():
        try:
            print(f"{name} {each.read().name}: {standing(each)[0]}")
        except ClaimSieveError as error:
            warn(error.note)


@with_settings(but=["alpha"])
def prepare(data: Data, spec: FitSpec, method: Methods = None, column: Column = None) -> None:
    """Compute ahead what the dashboard shows, for a demo or for read-only sharing."""
    snapshot = Snapshot.of(data, named_columns(column))
    specs = [replace(spec, method=name) for name in method or ["auto"]]
    with progress_bar() as reporter:
        for each in specs:
            store_ahead(snapshot, each, reporter)
    say(f"Stored {', '.join(each.method for each in specs)} for {data}.")
