"""Running annotators that need a model. It resumes from the cache when run again."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from claimsieve.cli.options import Column, Data, Device, Output, Server, named_columns
from claimsieve.cli.terminal import save_answers, say
from claimsieve.data.answers import Answer, with_features
from claimsieve.data.rewriting import lines_with_features
from claimsieve.datasets.library import load_dataset
from claimsieve.errors import ClaimSieveError
from claimsieve.features.model_runs import with_annotations
from claimsieve.features.registry import FAMILIES, WITH_MODEL
from claimsieve.models.choice import ModelChoice
from claimsieve.progress import progress_bar
from claimsieve.store.files import refuse_overwriting, write_text

_EACH = "With several annotators, repeat it as ANNOTATOR=VALUE."

Names = Annotated[
    list[str] | None,
    Option(
        "--with",
        metavar="NAME",
        help=f"One of {', '.join(WITH_MODEL)}. Repeatable. Default: rescoring.",
    ),
]
Models = Annotated[
    list[str] | None,
    Option(
        help="A Hugging Face id, a folder, or the name on the server. "
        f"Default: the annotator's own. {_EACH}"
    ),
]
Precisions = Annotated[
    list[str] | None, Option(help=f"Such as float32. Default: what suits the device. {_EACH}")
]
Revisions = Annotated[list[str] | None, Option(help=f"A branch, tag or commit on the hub. {_EACH}")]
BatchSize = Annotated[int, Option(min=1, help="Answers at a time. Lower it to save memory.")]


def _for_each(flag: str, values: Sequence[str] | None, names: Sequence[str]) -> dict[str, str]:
    found = {}
    for value in values or ():
        if not names:
            raise ClaimSieveError(f"`{flag} {value}` needs `--with NAME`, to say what it is for.")
        name, is_named, rest = value.partition("=")
        if not (is_named and name in WITH_MODEL):
            if len(names) > 1:
                raise ClaimSieveError(
                    f"Say which annotator `{flag}` is for, as in `{flag} {names[0]}={value}`."
                )
            name, rest = names[0], value
        if name not in names:
            raise ClaimSieveError(f"`{flag} {value}` needs `--with {name}`.")
        found[name] = rest
    return found


def _checked_names(given: Sequence[str], server: str | None) -> list[str]:
    names = list(dict.fromkeys(given))
    for name in names:
        if name not in WITH_MODEL:
            why = "needs no model, and runs by itself" if name in FAMILIES else "is no annotator"
            raise ClaimSieveError(f"{name!r} {why}. `--with` takes {', '.join(WITH_MODEL)}.")
    if server and not any(WITH_MODEL[name].takes_server for name in names):
        served = " or ".join(name for name, kind in WITH_MODEL.items() if kind.takes_server)
        raise ClaimSieveError(f"`--server` is for `--with {served}`. The others run locally.")
    return names


def model_choices(
    annotators: Sequence[str] | None,
    model: Sequence[str] | None,
    server: str | None,
    precision: Sequence[str] | None = None,
    revision: Sequence[str] | None = None,
    answers: Sequence[Answer] = (),
) -> dict[str, ModelChoice]:
    """Read `--with` and the flags that go with it, as each annotator's model for `answers`."""
    names = _checked_names(annotators or (), server)
    models = _for_each("--model", model, names)
    precisions = _for_each("--precision", precision, names)
    revisions = _for_each("--revision", revision, names)
    choices = {}
    for name in names:
        address = server if WITH_MODEL[name].takes_server else None
        if address and name not in models:
            raise ClaimSieveError("With `--server`, give the name on the server with `--model`.")
        chosen = models.get(name) or WITH_MODEL[name].default_for(answers)
        choices[name] = ModelChoice(chosen, address, precisions.get(name), revisions.get(name))
    return choices


def score(
    data: Data,
    output: Output,
    annotators: Names = None,
    model: Models = None,
    server: Server = None,
    precision: Precisions = None,
    revision: Revisions = None,
    device: Device = None,
    batch_size: BatchSize = 8,
    column: Column = None,
) -> None:
    """Add the features of models that read each claim to existing answers."""
    columns = named_columns(column)
    dataset = load_dataset(data, columns)
    choices = model_choices(
        annotators or ["rescoring"], model, server, precision, revision, dataset
    )
    is_in_place = output.is_file() and Path(data).is_file() and output.samefile(data)
    if is_in_place:
        refuse_overwriting(output)
        # A file that cannot take features is refused before any model runs.
        trial = [with_features(each, [{"trial": 0.0}] * len(each.claims)) for each in dataset]
        lines_with_features(output, trial, columns)
    else:
        refuse_overwriting(output, data)
    with progress_bar() as report:
        answers = with_annotations(dataset, choices, report, batch_size)
    if is_in_place:
        write_text(output, lines_with_features(output, answers, columns))
        say(f"Added the features to {output}.")
    else:
        save_answers(answers, output, "Writing", len(answers))
