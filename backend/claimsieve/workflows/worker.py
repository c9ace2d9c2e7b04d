"""The process behind a job: `python -m claimsieve.workflows.worker KEY`."""

import sys
from typing import Any

from claimsieve.errors import ClaimSieveError
from claimsieve.store.jobs import Job, Progress, Reporter
from claimsieve.workflows.analysing import Analyse
from claimsieve.workflows.asking import Ask, Inspect
from claimsieve.workflows.explaining import Explain
from claimsieve.workflows.filters import FitFilter
from claimsieve.workflows.judging import Suggest
from claimsieve.workflows.runs import Train
from claimsieve.workflows.task import Task

_TASKS: tuple[type[Task[Any]], ...] = (Analyse, Ask, Explain, FitFilter, Inspect, Suggest, Train)


def work(job: Job) -> None:
    name, _, settings = job.request().partition("\n")
    task = next(kind for kind in _TASKS if kind.__name__ == name).model_validate_json(settings)
    try:
        task.result(Reporter(job))
    except ClaimSieveError as error:
        job.report(Progress(error=str(error)))
    except Exception as error:
        log = job.folder / "log.txt"
        job.report(Progress(error=f"Unexpected {type(error).__name__}. The details are in {log}."))
        raise
    else:
        job.forget()


if __name__ == "__main__":
    work(Job(sys.argv[1]))
