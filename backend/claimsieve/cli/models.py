"""Commands that run a language model. All resume from the cache when run again."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from claimsieve import api
from claimsieve.cli.options import (
    Alpha,
    BatchSize,
    Column,
    Device,
    MaxTokens,
    Model,
    Output,
    Precision,
    Prompt,
    Revision,
    Samples,
    Seed,
    Server,
    named_columns,
)
from claimsieve.cli.terminal import save_answers, say
from claimsieve.conformal.calibration import check_share
from claimsieve.data.reading import read_questions
from claimsieve.datasets.generation import write_answers
from claimsieve.datasets.study import run_study
from claimsieve.errors import ClaimSieveError
from claimsieve.models.choice import ModelChoice
from claimsieve.models.interface import DEFAULT_MODEL, LanguageModel, Sampling
from claimsieve.models.prompts import ANSWER
from claimsieve.store.files import refuse_overwriting


def _opened(choice: ModelChoice) -> LanguageModel:
    """Each kind of wait for a server is said once. The hub shows its own bar for a download."""
    said: set[str] = set()

    def status(message: str, done: int = 0, total: int = 0, detail: object = None) -> None:
        if message not in said:
            said.add(message)
            say(message)

    return choice.open(status) if choice.server else choice.open()


def generate(
    questions: Annotated[Path, Argument(help="JSON Lines, CSV or plain lines.")],
    output: Output,
    model: Model = DEFAULT_MODEL,
    server: Server = None,
    precision: Precision = None,
    device: Device = None,
    revision: Revision = None,
    samples: Samples = Sampling.samples,
    max_tokens: MaxTokens = Sampling.max_tokens,
    prompt: Prompt = ANSWER,
    batch_size: BatchSize = 8,
    seed: Seed = 0,
    model_splits: Annotated[
        bool, Option("--model-splits", help="Let the model split its answers and find the edges.")
    ] = False,
    column: Column = None,
) -> None:
    """Answer questions, with samples and features."""
    refuse_overwriting(output, questions)
    asked = read_questions(questions, named_columns(column))
    sampling = Sampling(samples, max_tokens, seed=seed)
    writer = _opened(ModelChoice(model, server, precision, revision))
    answers = write_answers(asked, writer, sampling, prompt, batch_size, model_splits=model_splits)
    save_answers(answers, output, "Answering", len(asked))


def study(
    output: Output,
    model: Model = DEFAULT_MODEL,
    server: Server = None,
    precision: Precision = None,
    device: Device = None,
    revision: Revision = None,
    problems: Annotated[int, Option(min=1, help="How many word problems to pose.")] = 320,
    samples: Samples = Sampling.samples,
    max_tokens: MaxTokens = Sampling.max_tokens,
    prompt: Prompt = ANSWER,
    batch_size: BatchSize = 16,
    seed: Seed = 0,
    filter_file: Annotated[
        Path | None, Option("--filter", help="Also calibrate, and save the filter here.")
    ] = None,
    alpha: Alpha = 0.1,
) -> None:
    """Calibrate any model on word problems that a program labels."""
    check_share("α", alpha)
    for path in filter(None, (output, filter_file)):
        refuse_overwriting(path)
    if filter_file and filter_file.resolve() == output.resolve():
        raise ClaimSieveError(f"{output} is named for both the answers and the filter.")
    writer = _opened(ModelChoice(model, server, precision, revision))
    sampling = Sampling(samples, max_tokens, seed=seed)
    # The server's address stays out of the record: it may be private.
    words = ["claimsieve", "study", "--model", model]
    if not server:
        words += ["--revision", writer.id.revision, "--precision", writer.id.precision]
    words += ["--problems", str(problems), "--samples", str(samples)]
    words += ["--max-tokens", str(max_tokens), "--batch-size", str(batch_size), "--seed", str(seed)]
    if prompt != ANSWER:
        words += ["--prompt", prompt]
    command = shlex.join([*words, "-o", output.name])
    written = run_study(writer, problems, sampling, prompt, batch_size, command)
    save_answers(written, output, "Answering", problems)
    answers = api.load(output)
    error_free = sum(bool(a.claims) and a.is_error_free for a in answers)
    say(f"{error_free / len(answers):.0%} are error-free (checker-labelled).")
    if filter_file:
        api.fit(answers, alpha, seed=seed).save(filter_file)
        say(f"Wrote {filter_file}.")
