"""Training runs from the Train page, saved so that they can be compared."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, JsonValue, model_validator
from pydantic_core import from_json

from claimsieve.dashboard.jobs.analyses import SpecTask, prepare
from claimsieve.datasets.library import Snapshot
from claimsieve.errors import warn
from claimsieve.evaluation.metrics import Row
from claimsieve.filters.migrations import spec_of, spec_of_format_3
from claimsieve.filters.trials import run_trial
from claimsieve.progress import Report
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.held_out import retention
from claimsieve.scorers.method import RELAXED, Setup
from claimsieve.scorers.registry import method_of, usable
from claimsieve.scorers.saved import Scorer
from claimsieve.scorers.splits import FEWEST_QUESTIONS, STANDARD, Split
from claimsieve.spec import FitSpec
from claimsieve.store.files import owned, write_text

_ANSWERS_TO_COOL = 160
_PORTIONS = 6


class Run(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants", defer_build=True)

    format_version: Literal[4] = 4
    name: str = ""
    made_at: str
    data: str
    # The version of the dataset that it was trained on. Formats 1 and 2 did not record it.
    owner: str | None = None
    labelled_by: list[str]
    spec: FitSpec
    scorer: Scorer
    # By step. For a scorer that is fitted in one go, each step has more `questions`.
    history: list[dict[str, float]]
    cooling: list[dict[str, float]]
    result: Row

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, saved: Any) -> Any:
        """Formats 1 and 2 held the settings in three places. Format 1 had no name or promise."""
        if not isinstance(saved, dict) or saved.get("format_version") not in (1, 2, 3):
            return saved
        alpha = saved.get("result", {}).get("alpha")
        spec = saved.get("spec") or spec_of(
            saved.get("recipe", {}), saved.get("promise", {}), alpha
        )
        return saved | {"format_version": 4, "spec": spec_of_format_3(spec)}

    @property
    def title(self) -> str:
        """What it is called among the methods."""
        return f"run {self.name or f'{self.spec.method} of {self.made_at}'}"

    def belongs_to(self, snapshot: Snapshot) -> bool:
        """Whether it was trained on this dataset, and not on an earlier one of the same name."""
        if self.data != snapshot.data:
            return False
        return snapshot.version.is_first if self.owner is None else self.owner == snapshot.owner

    def delete(self) -> None:
        for path in owned("runs").glob("*.json"):
            saved = _read(path, path.stat().st_mtime_ns)
            if saved and (saved.title, saved.made_at) == (self.title, self.made_at):
                path.unlink()


def saved_runs(on_problem: Callable[[str], None] = warn) -> list[Run]:
    """Newest first."""
    runs = []
    for path in owned("runs").glob("*.json"):
        if run := _read(path, path.stat().st_mtime_ns):
            runs.append(run)
        else:
            on_problem(f"{path} is damaged, or from a newer ClaimSieve, and is not shown.")
    return sorted(runs, key=lambda run: run.made_at, reverse=True)


@lru_cache(maxsize=256)
def _read(path: Path, changed_at: int) -> Run | None:
    try:
        return Run.model_validate(from_json(path.read_bytes()))
    except ValueError:
        return None


def _learning_curve(examples: Examples, setup: Setup, split: Split) -> Iterator[dict[str, float]]:
    """What a scorer that is fitted in one go keeps of unseen answers, as it gets more questions."""
    sizes = np.geomspace(min(FEWEST_QUESTIONS, split.trained), split.trained, _PORTIONS)
    for step, size in enumerate(np.unique(sizes.round().astype(int)).tolist(), 1):
        trial = run_trial(examples, setup, replace(split, trained=size), split.tested)
        held_out = trial.held_out(examples)
        kept = retention(held_out.risks.closed, held_out.examples, setup.alphas)
        yield {"step": step, "questions": size, "validation": kept}


class Train(SpecTask[Run]):
    """The result is the figure that every page gives. The history is that of the first split."""

    name: str = ""

    @property
    def title(self) -> str:
        return f"Training the run {self.name} on {self.snapshot.data}"

    def run(self, report: Report) -> Run:
        spec = self.spec
        prepared = prepare(self.snapshot, spec, report)
        history: list[dict[str, float]] = []

        def with_history(
            message: str, done: int = 0, total: int = 0, detail: JsonValue = None
        ) -> None:
            """The curves stay in sight while the other splits are trained."""
            report(message, done, total, [dict(point) for point in history])

        def on_step(point: dict[str, float]) -> None:
            history.append(point)
            with_history("Training on the first split, step", len(history), spec.steps)

        examples = usable(prepared.examples, spec)
        first = STANDARD.split(examples.questions, spec.seed)
        setup = replace(Setup.of(examples, replace(spec, promise="claims")), on_step=on_step)
        if spec.method in RELAXED:
            run_trial(examples, setup, first, first.tested)
        elif method_of(spec.method).learns(setup):
            for point in _learning_curve(examples, setup, first):
                history.append(point)
                with_history("Training on more and more questions", len(history), _PORTIONS)
        analysis = self.analysis(with_history)
        scorer = analysis.trained[0].scorer
        cooling = []
        if spec.method in RELAXED:
            from claimsieve.scorers.dcf.cooling import cool  # Loads torch.

            held_out = analysis.held_out(0).examples
            few = held_out.take(np.arange(min(len(held_out), _ANSWERS_TO_COOL)))
            cooling = list(cool(few, scorer.risks(few.table), spec, spec.alpha))
        run = Run(
            name=self.name,
            made_at=datetime.now(UTC).isoformat(timespec="seconds"),
            data=prepared.answers.name,
            owner=self.snapshot.owner,
            labelled_by=prepared.answers.labellers,
            spec=spec,
            scorer=scorer,
            history=history,
            cooling=cooling,
            result=analysis.curves_at(spec.guarantee, np.array([spec.alpha])).rows(spec.method)[0],
        )
        write_text(owned("runs") / f"{self.job.key}.json", run.model_dump_json())
        return run
