"""Commands that make, apply and check a filter."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from claimsieve.cli import options
from claimsieve.cli.annotate import Models, model_choices
from claimsieve.cli.options import Column, Data, FilterFile, named_columns
from claimsieve.cli.settings import with_settings
from claimsieve.cli.terminal import as_json, print_json, say
from claimsieve.cli.workers import Filtering, filter_stream
from claimsieve.dashboard.views.wording import labels_sentence
from claimsieve.datasets.library import load_dataset, records_of
from claimsieve.errors import warn
from claimsieve.evaluation.audit import audit, findings
from claimsieve.features.providers import imported
from claimsieve.features.registry import WITH_MODEL
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.filters.fit import fit_filter
from claimsieve.progress import progress_bar
from claimsieve.spec import FitSpec
from claimsieve.store.files import refuse_overwriting
from claimsieve.text.display import NO_ANSWER, OMISSION, UNVERIFIED, DisplayStyle

_MOST_ERRORS_SAID = 5

With = Annotated[
    list[str] | None,
    Option(
        "--with",
        metavar="NAME",
        help=f"Also read each claim with a model: {', '.join(WITH_MODEL)}. Repeatable.",
    ),
]
JudgeServer = Annotated[
    str | None, Option("--server", metavar="URL", help="Where the filter's judge is served.")
]


@with_settings()
def fit(
    data: Data,
    output: options.Output,
    spec: FitSpec,
    models: With = None,
    model: Models = None,
    server: options.Server = None,
    annotators: options.Annotators = None,
    device: options.Device = None,
    column: Column = None,
) -> None:
    """Calibrate a filter on labelled answers, and save it."""
    refuse_overwriting(output, data)
    answers = load_dataset(data, named_columns(column))
    choices = model_choices(models, model, server, answers=answers)
    own = imported(annotators)
    with progress_bar() as report:
        sieve = fit_filter(answers, spec, own, report, choices)
    sieve.save(output)
    provenance = sieve.provenance
    count = provenance.training_answers
    trained = f"trained on {count:,} answers and " if count else ""
    say(f"Wrote {output}, {trained}calibrated on {provenance.calibration_answers:,} answers.")
    say(labels_sentence(provenance.labelled_by, provenance.labels_about))
    for line in sieve.report():
        say(line)
    flags = [word for name in annotators or () for word in ("--annotator", name)]
    saved = shlex.join([str(output), *flags, *(["--server", server] if server else [])])
    proxy = "" if sieve.requirements.given_claims else " --upstream URL"
    say(f"Next: `claimsieve filter {saved} ANSWERS`, or `claimsieve serve {saved}{proxy}`.")


def apply(
    filter_file: FilterFile,
    data: Data,
    score: options.Score = False,
    annotators: options.Annotators = None,
    server: JudgeServer = None,
    doubtful: options.Doubtful = None,
    omission: options.Omission = OMISSION,
    no_answer: options.NoAnswer = NO_ANSWER,
    unverified: options.Unverified = UNVERIFIED,
    column: Column = None,
    device: options.Device = None,
    jobs: Annotated[
        int | None, Option(min=1, help="Processes for a long file. Default: up to 8 cores.")
    ] = None,
) -> None:
    """Filter answers, and print one JSON line for each. DATA may be - for standard input."""
    sieve = ClaimFilter.load(filter_file, annotators=imported(annotators)).using(server=server)
    failed = 0
    records = records_of(data, named_columns(column), sieve.scorer.features)
    is_pipe = data == "-" or Path(data).is_fifo()
    # Each process would load its own copy of a model.
    jobs = jobs or (1 if sieve.models else None)
    style = DisplayStyle(doubtful, omission, no_answer, unverified)
    filtering = Filtering(sieve, style, score, annotators or ())
    for done in filter_stream(filtering, records, is_pipe, jobs):
        print(done.lines, flush=True)
        for note in done.notes:
            warn(note)
        for error in done.errors[: max(_MOST_ERRORS_SAID - failed, 0)]:
            say(f"Error: {error}")
        failed += len(done.errors)
    if failed > _MOST_ERRORS_SAID:
        say(f"Error: {failed:,} answers in all could not be filtered.")
    if failed:
        raise typer.Exit(1)


def check(
    filter_file: FilterFile,
    data: Data,
    score: options.Score = False,
    annotators: options.Annotators = None,
    server: JudgeServer = None,
    json: options.Json = False,
    strict: Annotated[
        bool, Option("--strict", help="Exit with 3 on drift or low coverage.")
    ] = False,
    column: Column = None,
) -> None:
    """Test new answers for drift. Where labelled, audit coverage."""
    sieve = ClaimFilter.load(filter_file, annotators=imported(annotators)).using(server=server)
    answers = load_dataset(data, named_columns(column))
    found = audit(sieve, sieve.with_own_models(answers) if score else answers)
    if json:
        print_json(as_json(found))
    else:
        print("\n".join(findings(found, sieve)))
    if strict and (found.drifted or found.below_target):
        raise typer.Exit(3)
