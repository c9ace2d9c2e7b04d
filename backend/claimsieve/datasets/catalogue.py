"""The datasets that ClaimSieve knows by name."""

import importlib.util
import itertools
import tomllib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from claimsieve.data.answers import (
    Answer,
    Dataset,
    with_features,
    with_labelling,
    with_origin,
    with_verdict,
)
from claimsieve.data.json_files import json_values
from claimsieve.data.origin import Generation, ModelId
from claimsieve.data.published import GSM8K_MODELS, step_position
from claimsieve.data.reading import read_files
from claimsieve.data.roles import Roles
from claimsieve.datasets.downloads import SHIPPED, fetch, local_path
from claimsieve.datasets.shipped_features import attach_features
from claimsieve.errors import ClaimSieveError
from claimsieve.hashing import digest
from claimsieve.text.references import is_right

# MR-Math's verifiers, in the order of its files below. Higher means more trusted.
VERIFIERS = ("reasoneval_34b", "reasoneval_7b", "math_shepherd", "gpt4_judge")


def _read(path: Path) -> Dataset:
    return read_files([path], Roles())


def _each_file(*paths: Path) -> Iterable[Answer]:
    return (answer for path in paths for answer in _read(path))


def champ_file() -> Path:
    package = importlib.util.find_spec("champ_dataset")
    if package is None or package.origin is None:
        raise ClaimSieveError("The champ dataset needs `pip install champ-dataset`.")
    return Path(package.origin).parent / "dataset_files" / "v0.json"


def _parc(*paths: Path) -> Iterable[Answer]:
    # A file's name gives the source of its questions, and also an outcome that must not be kept.
    answers = [
        replace(answer, group=path.stem.partition("_")[0])
        for path in paths
        for answer in _read(path)
    ]
    answers.sort(key=lambda answer: answer.content_key)
    return (replace(answer, id=f"parc-{number}") for number, answer in enumerate(answers, 1))


def _processbench(labelled: Path, solutions: Path) -> Iterable[Answer]:
    samples = {
        "".join(record["question"].split()): tuple(record[m]["solution"] for m in GSM8K_MODELS)
        for record in json_values(solutions)
    }
    return (replace(a, samples=samples["".join(a.question.split())]) for a in _read(labelled))


def _gsm8k(solutions: Path) -> Iterable[Answer]:
    """Give each answer the other three as samples, all labelled by their final answers."""
    for number, record in enumerate(json_values(solutions), 1):
        question = record["question"]
        reference = record["ground_truth"].rpartition("A:")[2].strip()
        # The file runs from the weakest model to the best, so a place in it hints at the label.
        models = sorted(GSM8K_MODELS, key=lambda m: digest(question, record[m]["solution"]))
        texts = [record[model]["solution"] for model in models]
        verdicts = [is_right(text, reference) for text in texts]
        for place, (model, verdict) in enumerate(zip(models, verdicts, strict=True)):
            answer = Answer.from_text(question, texts[place], texts[:place] + texts[place + 1 :])
            answer = replace(answer, id=f"gsm8k-{number}-{place + 1}", reference=reference)
            if verdict is not None:
                answer = with_verdict(answer, verdict, None)
            answer = with_labelling(
                answer,
                by=CATALOGUE["gsm8k"].labelled_by,
                about="final answer",
                draft=verdict is None,
                samples=verdicts[:place] + verdicts[place + 1 :],
            )
            yield with_origin(answer, generation=Generation(model=ModelId(name=model)))


def _step_trust(record: dict[str, Any], output: dict[str, Any]) -> list[float]:
    """Give one verifier's trust in each step: that of its least trusted sub-step."""
    sizes = [len(parts) for parts in record["model_output_step_format"]]
    if "error_step_pred" in output:
        # The judge vouches only for the steps before the one that it blames.
        blamed = step_position(output["error_step_pred"])
        return [float(blamed is None or step < blamed) for step in range(len(sizes))]
    # ReasonEval gives [wrong, neutral, right], and a neutral step is not an error.
    trust = (1 - score[0] if isinstance(score, list) else score for score in output["scores"])
    return [min(itertools.islice(trust, size)) for size in sizes]


def _mr_math(labelled: Path, *verifiers: Path) -> Iterable[Answer]:
    outputs = [{line["id"]: line for line in json_values(path)} for path in verifiers]
    for answer, record in zip(_read(labelled), json_values(labelled), strict=True):
        columns = [_step_trust(record, output[record["id"]]) for output in outputs]
        rows = zip(*columns, strict=True)
        yield with_features(answer, [dict(zip(VERIFIERS, row, strict=True)) for row in rows])


@dataclass(frozen=True)
class Entry:
    """A dataset's credits, its files to download, and what reads them."""

    description: str
    publisher: str
    licence: str
    labelled_by: str
    files: Sequence[str] = ()
    example: bool = False
    read: Callable[..., Iterable[Answer]] = _each_file

    @property
    def is_at_hand(self) -> bool:
        return all(local_path(file).exists() for file in self.files)


# How each dataset is read that takes more than its files, one after the other.
_READERS: dict[str, Callable[..., Iterable[Answer]]] = {
    "champ": lambda: _read(champ_file()),
    "word-problems": lambda: _read(SHIPPED / "word-problems.jsonl"),
    "rag-example": lambda: _read(SHIPPED / "rag-example.jsonl"),
    "processbench-gsm8k": _processbench,
    "gsm8k": _gsm8k,
    "mr-math": _mr_math,
    "parc": _parc,
}
CATALOGUE = {
    name: Entry(**fields, read=_READERS.get(name, _each_file))
    for name, fields in tomllib.loads((SHIPPED / "catalogue.toml").read_text("utf-8")).items()
}
# The datasets of real answers. No result is reported from the made-up example.
MEASURED = [name for name, entry in CATALOGUE.items() if not entry.example]


def load_catalogued(name: str) -> Dataset:
    entry = CATALOGUE[name]
    answers = entry.read(*map(fetch, entry.files))
    if entry.example:
        answers = (with_origin(answer, example=True) for answer in answers)
    return Dataset(tuple(attach_features(name, answers)), name)
