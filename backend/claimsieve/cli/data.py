"""Commands about datasets."""

import sys
from typing import Annotated, Literal

from typer import Argument, Exit, Option, confirm

from claimsieve.cli.options import (
    Column,
    Data,
    Device,
    Model,
    Output,
    Precision,
    Revision,
    Server,
    named_columns,
)
from claimsieve.cli.terminal import print_json, print_table, save_answers, say
from claimsieve.data.reading import Unreadable, answer_of, read_files, tell
from claimsieve.data.roles import Roles
from claimsieve.data.sheets import SEPARATORS, Shape
from claimsieve.datasets.catalogue import CATALOGUE
from claimsieve.datasets.labeller import Labeller, check_references
from claimsieve.datasets.library import (
    imported_names,
    input_path,
    is_named,
    labels_at_stake,
    load_dataset,
    records_of,
    remove_dataset,
)
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.filters.label_checks import warn_of_leaks
from claimsieve.models.choice import ModelChoice
from claimsieve.models.interface import DEFAULT_MODEL
from claimsieve.store import cache
from claimsieve.store.files import refuse_overwriting
from claimsieve.text.slips import find_slips


def datasets() -> None:
    """List the catalogue, with source, licence and who labelled."""
    rows = [
        (
            name,
            entry.description,
            entry.publisher,
            entry.licence,
            entry.labelled_by,
            "yes" if entry.is_at_hand else "on request",
        )
        for name, entry in CATALOGUE.items()
    ]
    rows += [(name, "imported or recorded", "", "", "", "yes") for name in imported_names()]
    print_table(("name", "answers", "source", "licence", "labelled by", "here"), rows, lines=True)


def convert(
    data: Annotated[
        list[str],
        Argument(
            metavar="DATA...",
            help="The name of a dataset, or files such as a batch's input and output.",
        ),
    ],
    output: Output,
    column: Column = None,
    separator: Annotated[
        str | None, Option(help=f"A table's separator: {', '.join(SEPARATORS)}, or a character.")
    ] = None,
    header_row: Annotated[int | None, Option(min=1, help="The row of a table's header.")] = None,
) -> None:
    """Write any readable input as native JSON Lines."""
    if separator and separator not in SEPARATORS and (len(separator) > 1 or separator in '"\r\n '):
        raise ClaimSieveError(f"--separator takes {', '.join(SEPARATORS)} or one character.")
    refuse_overwriting(output, *data)
    roles = Roles(named_columns(column))
    if len(data) == 1 and is_named(data[0]):
        dataset = load_dataset(data[0], roles.chosen)
    else:
        paths = [input_path(each) for each in data]
        shape = Shape(separator and SEPARATORS.get(separator, separator), header_row)
        dataset = read_files(paths, roles, shape)
        tell(", ".join(data), roles)
    warn_of_leaks(dataset)
    save_answers(dataset, output, "Writing", len(dataset))


def label(
    data: Data,
    output: Output,
    by: Annotated[
        Literal["reference", "judge"],
        Option(
            help="`reference` compares final answers; `judge` asks a model about each claim, by "
            "its passages or its reference."
        ),
    ] = "reference",
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the labels that answers already have.")
    ] = False,
    model: Model = DEFAULT_MODEL,
    server: Server = None,
    precision: Precision = None,
    device: Device = None,
    revision: Revision = None,
    column: Column = None,
) -> None:
    """Label answers from their references or passages, with no manual work."""
    refuse_overwriting(output, data)
    dataset = load_dataset(data, named_columns(column))
    check_references(dataset, data, has_judge=by == "judge")
    judge = ModelChoice(model, server, precision, revision) if by == "judge" else None
    labeller = Labeller(judge, overwrite)
    save_answers(map(labeller, dataset), output, "Labelling", len(dataset))
    say(labeller.tally.summary())
    if labeller.tally.right + labeller.tally.wrong:
        say(
            "These are model-labelled: a filter fitted on them promises agreement with this judge."
            if judge
            else "These are checker-labelled, and about final answers only, not steps."
        )
    if labeller.tally.already_labelled:
        say("To replace existing labels, add --overwrite.")
    if caution := labeller.tally.caution():
        warn(caution)


def remove(
    name: Annotated[str, Argument(metavar="NAME", help="An imported dataset.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Delete an imported dataset and its labels."""
    count = labels_at_stake(name)
    what = f"{name} and its {count:,} labelled answer{'' if count == 1 else 's'}"
    if not yes:
        if count:
            say(f"To keep a copy: claimsieve convert {name} -o {name}.jsonl")
        confirm(f"Delete {what}? This cannot be undone.", abort=True, err=True)
    remove_dataset(name)
    say(f"Removed {what}.")


def clear_cache() -> None:
    """Delete stored results and model output. Labels, imported data and runs stay."""
    size = cache.cache_size()
    cache.clear_cache()
    say(f"Freed {size / 1e6:.1f} MB.")


def lint(data: Data, column: Column = None) -> None:
    """Name each provably wrong statement, in one JSON line an answer. DATA may be -."""
    first_error = ""
    for answer in map(answer_of, records_of(data, named_columns(column))):
        if isinstance(answer, Unreadable):
            print_json(answer._asdict())
            first_error = first_error or answer.error
            continue
        slips = find_slips(answer.question, [claim.text for claim in answer.claims])
        errors = [{"position": s.position, "written": s.written, "reason": s.reason} for s in slips]
        print_json({"id": answer.id, "errors": errors})
        sys.stdout.flush()
    if first_error:
        say(f"Error: {first_error}")
        raise Exit(1)
