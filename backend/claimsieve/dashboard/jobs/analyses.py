"""The jobs that read a dataset, analyse a method on it, and fit its filter."""

import tempfile
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
from filelock import FileLock
from pydantic import BaseModel, ConfigDict, TypeAdapter, field_validator

from claimsieve.dashboard.jobs.shipped import ShippedCache
from claimsieve.dashboard.jobs.task import T, Task
from claimsieve.dashboard.views.browsing import opening_methods
from claimsieve.dashboard.views.wording import name_of
from claimsieve.data.answers import Answer, Dataset, without_samples
from claimsieve.datasets.library import Snapshot
from claimsieve.errors import Note, warn
from claimsieve.evaluation.analysis import Analysis, Summary, run_trials
from claimsieve.evaluation.comparison import Protocol
from claimsieve.evaluation.explanations import Explanation, Retention, each_feature_alone, explain
from claimsieve.evaluation.plans import Plan, plan
from claimsieve.features.interface import Need
from claimsieve.features.providers import Provider
from claimsieve.features.registry import SUPPLIED, WITH_MODEL
from claimsieve.features.table import ClaimTable, left_out
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.filters.fit import fit_filter
from claimsieve.filters.labelled import AUTOMATIC, Prepared, prepared
from claimsieve.filters.trials import Trial
from claimsieve.progress import Report, silent
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.splits import Preset
from claimsieve.spec import FitSpec

# Their features are scores in their own right, so each can serve as a method.
_READERS = {name: each for name, each in WITH_MODEL.items() if each.weights or each.higher}
_SCORING = (SUPPLIED, *_READERS)
_READINGS = {feature for each in _READERS.values() for feature in each.descriptions}
_NOT_TRAINING = tuple(each.name for each in fields(FitSpec) if not each.metadata["trains"])


class _StoredExamples(BaseModel):
    """`Prepared` as JSON. Its answers lack their samples, and all features but the readers'."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)

    name: str
    answers: list[Answer]
    offered_for: list[int]
    providers: tuple[Provider, ...]
    values: bytes
    lacking: dict[Need, list[bool]]
    fingerprint: str
    notes: list[Note]
    skipped: list[str]

    @classmethod
    def of(cls, labelled: Prepared) -> "_StoredExamples":
        table = labelled.examples.table
        return cls(
            name=labelled.answers.name,
            answers=[_lightened(answer) for answer in labelled.answers],
            offered_for=labelled.examples.offered_for.tolist(),
            providers=table.providers,
            values=table.values.tobytes(),
            lacking={need: lacks.tolist() for need, lacks in table.lacking.items()},
            fingerprint=labelled.fingerprint,
            notes=labelled.notes,
            skipped=labelled.skipped,
        )

    def restore(self) -> Prepared:
        answers = Dataset(tuple(self.answers), self.name)
        width = sum(len(provider.features) for provider in self.providers)
        values = np.frombuffer(self.values, dtype=np.float32).reshape(-1, width)
        lacking = {need: np.array(lacks, bool) for need, lacks in self.lacking.items()}
        table = ClaimTable.of(answers, self.providers, values, lacking)
        examples = Examples.of(answers, table, self.offered_for)
        return Prepared(answers, examples, self.fingerprint, self.notes, self.skipped)


_PREPARED = ShippedCache("prepared", TypeAdapter(_StoredExamples))


def _lightened(answer: Answer) -> Answer:
    claims = tuple(
        replace(claim, features={k: v for k, v in claim.features.items() if k in _READINGS})
        for claim in answer.claims
    )
    return replace(without_samples(answer), claims=claims)


def _stored(snapshot: Snapshot, choose: bool, run: list[str], report: Report) -> _StoredExamples:
    """Prepare a dataset once. `run` names the automatic annotators whose models may run."""
    key = "-".join([snapshot.stamp, *(["choose"] if choose else []), *run])
    if stored := _PREPARED.get(key):
        return stored
    # A page may train several methods at once, and each would load the same model.
    report("Waiting for any other job that is computing the features")
    with FileLock(_PREPARED.path(key).with_suffix(".lock")):
        stored = _PREPARED.get(key)
        if stored is None:
            report("Reading the answers and computing features")
            without = AUTOMATIC.keys() - set(run)
            labelled = prepared(snapshot.load(), choose, without=without, report=report)
            stored = _StoredExamples.of(labelled)
            _PREPARED.put(key, stored)
    return stored


def prepare(snapshot: Snapshot, spec: FitSpec | None = None, report: Report = silent) -> Prepared:
    """Like `prepared`, but stored. With no settings, no model is run."""
    if spec is None:
        return _stored(snapshot, False, [], report).restore()
    stored = _stored(snapshot, spec.choose, [], report)
    if due := [name for name in stored.skipped if name not in left_out(spec.without)]:
        stored = _stored(snapshot, spec.choose, due, report)
    return stored.restore()


@dataclass(frozen=True)
class Outline:
    """The few facts about a dataset that decide which settings make sense for it."""

    # Each feature's annotator, with those that a fit would add by itself.
    families: dict[str, str]
    groups: int
    models: int
    can_choose: bool
    labellers: list[str]
    labels_about: list[str]
    has_sources: bool
    is_example: bool

    @property
    def scores(self) -> list[str]:
        return [name for name, family in self.families.items() if family in _SCORING]

    @property
    def droppable(self) -> list[str]:
        """Whole annotators, and supplied columns one by one."""
        return sorted({name if of == SUPPLIED else of for name, of in self.families.items()})


class Read(Task[Outline]):
    """Also fetches the dataset and stores its features."""

    doing = "Reading {snapshot.data}"

    snapshot: Snapshot

    def run(self, report: Report) -> Outline:
        labelled = prepare(self.snapshot, report=report)
        families = dict(labelled.examples.table.families)
        for name in labelled.skipped:
            families |= dict.fromkeys(AUTOMATIC[name].descriptions, name)
        can_choose = "consistency" in families.values() and all(
            answer.labelling.samples for answer in self.snapshot.load().labelled
        )
        return Outline(
            families=families,
            groups=len(set(labelled.examples.groups)),
            models=len(set(labelled.examples.writers)),
            can_choose=can_choose,
            labellers=labelled.answers.labellers,
            labels_about=labelled.answers.labels_about,
            has_sources=labelled.examples.has_sources,
            is_example=any(answer.origin.example for answer in labelled.answers),
        )


class SpecTask(Task[T]):
    """Work on one dataset with the settings of a fit."""

    # The settings that cannot change the result. They are reset, so that it is stored only once.
    ignored: ClassVar[Collection[str]] = ()

    snapshot: Snapshot
    spec: FitSpec

    @property
    def title(self) -> str:
        return f"{self.doing} {name_of(self.spec.method)} on {self.snapshot.data}"

    @field_validator("spec")
    @classmethod
    def _narrowed(cls, spec: FitSpec) -> FitSpec:
        return replace(spec, **{name: getattr(FitSpec, name) for name in cls.ignored})

    def analysis(self, report: Report = silent) -> Analysis:
        trials = Analyse(snapshot=self.snapshot, spec=self.spec).result(report)
        return Analysis(prepare(self.snapshot, self.spec).examples, self.spec, trials)


class Analyse(SpecTask[list[Trial]]):
    doing = "Training"
    ignored = _NOT_TRAINING

    def run(self, report: Report) -> list[Trial]:
        labelled = prepare(self.snapshot, self.spec, report)
        for note in labelled.notes:
            warn(note)
        return run_trials(labelled.examples, self.spec, report=report)


class Summarise(SpecTask[Summary]):
    doing = "Testing"
    ignored = ("alpha",)

    def run(self, report: Report) -> Summary:
        return Summary.of(self.analysis(report), self.spec.guarantee)


class Explain(SpecTask[Explanation]):
    doing = "Explaining"
    ignored = _NOT_TRAINING

    def run(self, report: Report) -> Explanation:
        analysis = self.analysis(report)
        report("Computing SHAP values")
        return explain(analysis)


class TryAlone(SpecTask[dict[str, Retention]]):
    """What each feature keeps by itself."""

    doing = "Trying single features against"
    ignored = ("alpha",)

    def run(self, report: Report) -> dict[str, Retention]:
        return each_feature_alone(self.analysis(report), self.spec.guarantee, report)


class Planning(SpecTask[Plan]):
    doing = "Estimating what more labels would buy for"

    def run(self, report: Report) -> Plan:
        report("Simulating larger calibrations")
        return plan(self.snapshot.load(), self.spec, report)


class FitFilter(SpecTask[ClaimFilter]):
    doing = "Fitting a filter with"

    def run(self, report: Report) -> ClaimFilter:
        return fit_filter(self.snapshot.load(), self.spec, report=report)


class DrawPaper(Task[dict[str, str]]):
    """The result is the text of each file that `claimsieve paper` writes, by the file's name."""

    doing = "Making the paper's figures for {snapshot.data}"

    snapshot: Snapshot
    preset: Preset

    def run(self, report: Report) -> dict[str, str]:
        from claimsieve.evaluation.paper import exhibits  # Loads matplotlib.

        data = self.snapshot.data
        examples = prepare(self.snapshot, report=report).examples
        found = exhibits(examples, data, FitSpec(), Protocol(self.preset, jobs=-1), report)
        with tempfile.TemporaryDirectory() as folder:
            paths = [path for each in found for path in each.save(Path(folder), "svg", data)]
            return {path.name: path.read_text(encoding="utf-8") for path in paths}


def store_ahead(snapshot: Snapshot, spec: FitSpec, report: Report = silent) -> None:
    """Compute what the pages open with for these settings."""
    families = Read(snapshot=snapshot).result(report).families
    for method in dict.fromkeys([spec.method, *opening_methods(spec, families)]):
        Summarise(snapshot=snapshot, spec=replace(spec, method=method)).result(report)
    Explain(snapshot=snapshot, spec=spec).result(report)
    TryAlone(snapshot=snapshot, spec=spec).result(report)
