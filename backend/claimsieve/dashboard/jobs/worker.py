"""The process behind a job: `python -m claimsieve.dashboard.jobs.worker KEY`.

With no key it is the resident, which reads one key a line.
"""

import os
import signal
import sys
import time
import traceback

from claimsieve.dashboard.jobs.task import Task
from claimsieve.errors import ClaimSieveError, Note
from claimsieve.store.jobs import Job, Progress, Reporter


def _guard_process_group() -> None:
    """Fork a guard that ends all that this worker starts, even if the worker is killed."""
    worker = os.getpid()
    if not hasattr(os, "fork") or os.getpgrp() != worker or os.fork() != 0:
        return
    while os.getppid() == worker:
        time.sleep(0.2)
    # A pool of processes gets a moment to free its shared memory.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(worker, signal.SIGTERM)
    time.sleep(0.5)
    os.killpg(worker, signal.SIGKILL)


def work(job: Job) -> None:
    task = Task.of(job)
    try:
        task.result(Reporter(job))
    except ClaimSieveError as error:
        job.report(Progress(error=error.note))
        job.release()
    except Exception as error:
        log = job.folder / "log.txt"
        message = f"Unexpected {type(error).__name__}. The details are in {log}."
        log.write_text(traceback.format_exc(), encoding="utf-8")
        job.report(Progress(error=Note(message)))
        sys.exit(1)  # A fault of a GPU spoils all later work of the process.
    else:
        job.forget()


if __name__ == "__main__":
    _guard_process_group()
    if sys.argv[1:]:
        work(Job(sys.argv[1]))
    else:
        for line in sys.stdin:
            if (queued := Job(line.strip())).leave_queue():
                work(queued)
