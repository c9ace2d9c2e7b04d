"""The verbs of the public interface."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from claimsieve.data.answers import Answer, Dataset
from claimsieve.data.reading import as_answers, read_records
from claimsieve.datasets.library import load_dataset
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.evaluation.comparison import (
    DEFAULT_ALPHAS,
    Evaluation,
    Protocol,
    compare,
    specs_for,
)
from claimsieve.features.interface import Annotator
from claimsieve.features.providers import by_name
from claimsieve.features.registry import WITH_MODEL
from claimsieve.features.table import featurise, left_out
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.filters.fit import fit_filter
from claimsieve.filters.labelled import models_for, prepared, read_by
from claimsieve.models.choice import ModelChoice
from claimsieve.progress import progress_bar
from claimsieve.scorers.classifiers import Classifier
from claimsieve.scorers.splits import Preset
from claimsieve.spec import FitSpec, documents_settings

if TYPE_CHECKING:
    import pandas as pd


def load(
    data: str | os.PathLike[str] | Iterable[Any], columns: Mapping[str, str] | None = None
) -> Dataset:
    """Read answers from wherever they are.

    Args:
        data: A file, the name of a dataset, a pandas DataFrame, or any iterable of dicts.
        columns: Which column or key holds what, as in `{"question": "Prompt"}`. Most names are
            recognised without it.

    Returns:
        The answers, in their order. Raw text is cut into claims.

    Raises:
        ClaimSieveError: The data cannot be read. The message names the place and the cause.

    Example:
        >>> len(load("word-problems"))
        304
    """
    if isinstance(data, str | os.PathLike):
        return load_dataset(os.fspath(data), columns)
    return read_records(data, columns)


@documents_settings()
def fit(
    answers: Iterable[Answer],
    alpha: float = 0.1,
    *,
    annotators: Sequence[Annotator] = (),
    with_: str | None = None,
    model: str | None = None,
    server: str | None = None,
    **settings: Any,
) -> ClaimFilter:
    """Calibrate a filter on labelled answers.

    A method that learns is first trained on some of the questions, and calibrated on the others.
    Answers with a context are read by an entailment model, which is downloaded on first use.

    Args:
        answers: Labelled answers, as `load` gives them, or dicts or a DataFrame.
        alpha: The accepted chance that a filtered answer keeps a false claim.
        annotators: Your own sources of features.
        with_: An annotator that runs a model, such as `judge` or `detector`, to read each claim.
        model: Its model: a Hugging Face id, a folder, or the name on the server.
        server: The OpenAI-compatible endpoint of a judge.
        **settings: Those of `FitSpec`.

    Returns:
        The filter. Print it to see what it promises and what it needs.

    Raises:
        ClaimSieveError: A setting makes no sense, or the answers cannot serve for it.

    Example:
        >>> answers = load("word-problems")
        >>> sieve = fit(answers[:300], alpha=0.1, method="hazard", without=["consistency"])
        >>> result = sieve.apply(answers[300])
        >>> len(result.kept) + len(result.dropped) == len(answers[300].claims)
        True
    """
    spec = FitSpec(alpha=alpha, **settings)
    dataset = read_records(as_answers(answers))
    choices = _choice(dataset, with_, model, server)
    with progress_bar() as report:
        return fit_filter(dataset, spec, annotators, report, choices)


def _choice(
    answers: Dataset, name: str | None, model: str | None, server: str | None
) -> dict[str, ModelChoice]:
    if name is None and not model and not server:
        return {}
    if name not in WITH_MODEL:
        raise ClaimSieveError(f"`with_` must name one of {', '.join(WITH_MODEL)}, not {name!r}.")
    if server and not (model and WITH_MODEL[name].takes_server):
        raise ClaimSieveError("`server` is for a judge, and needs its name there as `model`.")
    return {name: ModelChoice(model or WITH_MODEL[name].default_for(answers), server)}


@documents_settings(but=["alpha", "method"])
def evaluate(
    answers: Iterable[Answer],
    alphas: Sequence[float] = DEFAULT_ALPHAS,
    *,
    methods: Sequence[str | Classifier] = (),
    annotators: Sequence[Annotator] = (),
    preset: Preset = "standard",
    splits: int | None = None,
    calibration_size: int | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> Evaluation:
    """Measure coverage and retention on answers that the filter never saw, over repeated splits.

    Args:
        answers: Labelled answers, as `load` gives them, or dicts or a DataFrame.
        alphas: The α to measure at.
        methods: The methods to compare on the same splits. By default `auto`, and `cf` where the
            answers have samples. Any scikit-learn classifier or pipeline is a method too: on each
            split, a copy is fitted to the columns of `feature_table`, with 1 for a false claim.
        annotators: Your own sources of features.
        preset: How the questions are split into training, calibration and test.
        splits: How often to split and train. By default 20, or 4 on large data.
        calibration_size: Calibrate on at most this many questions.
        jobs: How many processes to use, as joblib's `n_jobs`.
        **settings: Those of `FitSpec`.

    Returns:
        One row for each method and α. `to_dataframe()` gives them as a DataFrame.

    Raises:
        ClaimSieveError: A setting makes no sense, or the answers cannot serve for a method.

    Example:
        >>> (row,) = evaluate(load("word-problems"), [0.2], methods=["cf"], splits=4)
        >>> row.ecr > 0.75
        True
    """
    for name in ("alpha", "method"):
        if name in settings:
            raise TypeError(f"evaluate() takes a list as `{name}s`, and no `{name}`")
    spec = FitSpec(**settings)
    protocol = Protocol(preset, splits, calibration_size, jobs)
    with progress_bar() as report:
        own = by_name(annotators)
        labelled = prepared(answers, spec.choose, own, without=spec.without, report=report)
        for note in labelled.notes:
            warn(note)
        specs = specs_for(labelled.examples, methods, spec)
        return compare(labelled.examples, specs, alphas, protocol, report)


def feature_table(
    answers: Iterable[Answer], *, annotators: Sequence[Annotator] = (), without: Sequence[str] = ()
) -> "pd.DataFrame":
    """Compute the features that scorers see, for your own analysis.

    Args:
        answers: Answers with or without labels, as `load` gives them, or dicts or a DataFrame.
        annotators: Your own sources of features.
        without: Features or annotators to leave out.

    Returns:
        A pandas DataFrame with one row a claim and one column a feature. Its index holds the
        `answer`'s id, the `claim`'s position, its `text` and its `label`, so that no label is
        taken for a feature. `reset_index()` turns those into columns.

    Raises:
        ClaimSieveError: The answers cannot be read, or `without` names something unknown.

    Example:
        >>> table = feature_table(load("word-problems")[:20])
        >>> table["is_source"].tolist()[0], list(table.index.names)
        (1.0, ['answer', 'claim', 'text', 'label'])
    """
    import pandas as pd  # Slow to load.

    spec = FitSpec(without=without)  # type: ignore[arg-type]
    read = read_records(as_answers(answers))
    models = [each for each in models_for(read, {}) if each.name not in left_out(spec.without)]
    with progress_bar() as report:
        read = read_by(read, models, (), report)
    table = featurise(read, own=by_name(annotators))
    claims = [
        (answer.id, position, claim.text, claim.label)
        for answer in read
        for position, claim in enumerate(answer.claims)
    ]
    index = pd.MultiIndex.from_tuples(claims, names=["answer", "claim", "text", "label"])
    return table.select(table.without(spec.without)).to_dataframe().set_index(index)
