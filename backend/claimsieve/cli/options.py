"""Arguments that several commands share. It imports little, so that the dashboard starts soon."""

import os
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from claimsieve.errors import ClaimSieveError
from claimsieve.models import DEVICE_VARIABLE


def _use_device(device: str | None) -> None:
    if device:
        os.environ[DEVICE_VARIABLE] = device


Data = Annotated[str, Argument(metavar="DATA", help="A file, or the name of a dataset.")]
FilterFile = Annotated[Path, Argument(metavar="FILTER.json", help="A filter made by `fit`.")]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]
Column = Annotated[
    list[str] | None, Option(metavar="ROLE=NAME", help="Say what a column or key holds.")
]
Score = Annotated[
    bool,
    Option("--score", help="Also run the filter's models where features came from elsewhere."),
]
Annotators = Annotated[
    list[str] | None,
    Option("--annotator", metavar="MODULE:NAME", help="An annotator of your own. Repeatable."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]

Alpha = Annotated[float, Option(help="The accepted chance that an answer keeps a false claim.")]
Omission = Annotated[str, Option(help="The words that mark what `display` leaves out.")]
NoAnswer = Annotated[str, Option(help="What `display` says when nothing of substance is kept.")]
Doubtful = Annotated[
    Literal["mark", "omit"] | None,
    Option(help="Mark a doubtful claim as unverified, or leave it out. Default: as fitted."),
]
Unverified = Annotated[str, Option(metavar="WORD", help="The word that marks a doubtful claim.")]

Model = Annotated[str, Option(help="A Hugging Face id, a folder, or the name on the server.")]
Server = Annotated[str | None, Option(metavar="URL", help="An OpenAI-compatible endpoint.")]
Precision = Annotated[
    str | None,
    Option(help="float32, bfloat16, float16, int8 or int7. Default: what suits the device."),
]
Device = Annotated[
    str | None,
    Option(
        callback=_use_device,
        help="Where local models run: cpu, cuda, cuda:1 or mps. Default: a GPU if there is one.",
    ),
]
Revision = Annotated[str | None, Option(help="A branch, tag or commit on the hub.")]
Samples = Annotated[int, Option(min=0, help="Other answers to sample for each question.")]
MaxTokens = Annotated[int, Option(min=1, help="Longer answers are cut off, and marked so.")]
Prompt = Annotated[str, Option(help="A template that holds {question}.", show_default=False)]
BatchSize = Annotated[int, Option(min=1, help="Questions at a time. Lower it to save memory.")]


def named_columns(pairs: list[str] | None) -> dict[str, str]:
    if unclear := [pair for pair in pairs or () if "=" not in pair]:
        raise ClaimSieveError(f"--column takes ROLE=NAME, not {unclear[0]!r}.")
    return dict(pair.split("=", 1) for pair in pairs or ())
