import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import claimsieve as cs
from claimsieve.dashboard.jobs.analyses import Analyse
from claimsieve.dashboard.jobs.runs import Train, saved_runs
from claimsieve.dashboard.jobs.task import Task
from claimsieve.datasets.library import Snapshot, import_dataset
from claimsieve.errors import ClaimSieveError, Note, warn
from claimsieve.progress import silent
from claimsieve.spec import FitSpec
from claimsieve.store import jobs
from claimsieve.store.files import owned, write_text
from tests.synthetic import synthetic_answers


@pytest.fixture
def snapshot():
    import_dataset(cs.Dataset(synthetic_answers(160)), "mine")
    return Snapshot.of("mine")


def state_when_over(job):
    while (state := job.state()) == "running":
        time.sleep(0.05)
    return state


def test_a_job_is_started_once_cancelled_killed_and_resumed(snapshot):
    task = Analyse(snapshot=snapshot, spec=FitSpec(method="hazard"))
    task.start()
    process = (task.job.folder / "process").read_text()
    task.start()
    assert (task.job.folder / "process").read_text() == process
    task.job.cancel()
    assert task.job.state() == "cancelled"
    task.start()
    psutil.Process(int((task.job.folder / "process").read_text().split()[0])).kill()
    assert state_when_over(task.job) == "interrupted"
    assert task.stored() is None
    task.start()
    state_when_over(task.job)
    assert task.stored() == task.run(silent)


@pytest.mark.parametrize("chosen", [None, "ACTIVE"])
def test_a_jobs_threads_sleep_unless_the_user_says_otherwise(snapshot, monkeypatch, chosen):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    if chosen:
        monkeypatch.setenv("OMP_WAIT_POLICY", chosen)
    task = Analyse(snapshot=snapshot, spec=FitSpec(method="hazard"))
    task.start()
    worker = psutil.Process(int((task.job.folder / "process").read_text().split()[0]))
    while not (environment := worker.environ()):  # Empty until the new program has started.
        time.sleep(0.01)
    task.job.cancel()
    assert environment["OMP_WAIT_POLICY"] == (chosen or "PASSIVE")


def test_a_failed_job_says_why(snapshot):
    task = Analyse(snapshot=snapshot, spec=FitSpec(method="cf:absent"))
    task.start()
    assert state_when_over(task.job) == "failed"
    assert "no feature 'absent'" in task.job.progress().error.message


@pytest.mark.parametrize("method", ["dcf", "dcf-direct"])
def test_a_run_is_saved_and_cools_to_the_hard_rule(snapshot, method):
    run = Train(snapshot=snapshot, spec=FitSpec(method=method, steps=10)).result()
    assert [saved.history for saved in saved_runs()] == [run.history]
    warm, *_, cold = run.cooling
    assert warm["agreement"] < 0.98 < cold["agreement"]
    assert cold["soft_threshold"] == pytest.approx(cold["hard_threshold"], abs=0.03)


@pytest.mark.parametrize("method", ["hazard", "dcf"])
def test_a_run_shows_what_it_has_learned_until_it_ends(snapshot, method, monkeypatch):
    monkeypatch.setattr("claimsieve.scorers.splits.Design.usual_splits", lambda *_: 1)
    heard = []
    task = Train(snapshot=snapshot, spec=FitSpec(method=method, steps=4))
    run = task.result(lambda message, done=0, total=0, detail=None: heard.append(detail))
    assert len(run.history) >= 4
    assert run.history[:2] in heard
    assert heard[-1] == run.history


def within(stored, opened):
    if isinstance(stored, dict):
        return all(within(part, opened[name]) for name, part in stored.items())
    return json.dumps(stored) == json.dumps(opened)  # NaN equals NaN.


def assert_holds_all_of(run, path):
    stored = json.loads(path.read_text())
    recipe = stored.pop("recipe")
    recipe.pop("whole", None)
    promise = stored.pop("promise", {"about": "claims"})
    promise["promise"] = promise.pop("about")
    stored["spec"] = recipe | promise | {"without": sorted(recipe["without"])}
    assert within(stored | {"format_version": 4}, json.loads(run.model_dump_json()))


def test_a_version_1_run_opens_whole():
    shutil.copytree(Path(__file__).parents[1] / "samples" / "user-v1", owned(""))
    (run,) = saved_runs()
    assert (run.spec.method, len(run.history), len(run.cooling)) == ("dcf-direct", 3, 7)
    assert_holds_all_of(run, next(owned("runs").iterdir()))


def test_a_version_2_run_opens_whole():
    sample = Path(__file__).parents[1] / "samples" / "run-v2.json"
    owned("runs").mkdir(parents=True)
    shutil.copy(sample, owned("runs"))
    (run,) = saved_runs()
    assert (run.title, run.spec.confidence, len(run.history)) == ("run sample", 0.9, 3)
    assert_holds_all_of(run, sample)


@pytest.mark.parametrize("version", [3, 4])
def test_a_later_run_opens_whole(version):
    sample = Path(__file__).parents[1] / "samples" / f"run-v{version}.json"
    owned("runs").mkdir(parents=True)
    shutil.copy(sample, owned("runs"))
    (run,) = saved_runs()
    stored = json.loads(sample.read_text()) | {"format_version": 4}
    assert within(stored, json.loads(run.model_dump_json()))
    assert run.spec.doubtful == ("omit" if version == 3 else None)


def test_an_earlier_run_belongs_to_its_dataset_until_that_is_replaced():
    owned("runs").mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "samples" / "run-v2.json", owned("runs"))
    (run,) = saved_runs()
    for replace in (False, True):
        import_dataset(cs.Dataset(synthetic_answers(10)), "sample", replace)
        assert run.belongs_to(Snapshot.of("sample")) is not replace


class Warns(Task[int]):
    def run(self, report) -> int:
        warn("Mind the gap.")
        return 1


def test_a_stored_result_keeps_its_warnings():
    for _ in range(2):
        with pytest.warns(cs.ClaimSieveWarning, match="Mind the gap"):
            Warns().result()
    assert Warns().warnings() == [Note("Mind the gap.")]


class Spawns(Task[int]):
    """Starts a process that would outlive it, and then waits or ends."""

    doing = "Spawning"

    seconds: int

    def run(self, report) -> int:
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        owned("").mkdir(parents=True, exist_ok=True)
        write_text(owned("child"), str(child.pid))
        time.sleep(self.seconds)
        return child.pid


def soon(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.05)
    return False


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("end", ["killed", "cancelled", "finished"])
def test_a_job_leaves_no_process_behind_however_it_ends(end, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    task = Spawns(seconds=1 if end == "finished" else 60)
    task.start()
    worker = psutil.Process(int((task.job.folder / "process").read_text().split()[0]))
    assert soon(owned("child").exists)
    children = worker.children(recursive=True)
    assert int(owned("child").read_text()) in [child.pid for child in children]
    if end == "killed":
        worker.kill()
    elif end == "cancelled":
        task.job.cancel()
    assert soon(lambda: not any(map(is_alive, children)))
    assert soon(lambda: not worker.is_running())


def test_running_jobs_are_listed_with_their_titles_and_a_result_can_be_made_again(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    task = Spawns(seconds=1)
    task.start()
    assert [each.title for each in Task.unfinished()] == ["Spawning"]
    assert Train.unfinished() == []
    state_when_over(task.job)
    first = task.stored()
    assert Task.unfinished() == []
    task.start_afresh()
    assert task.stored() is None
    state_when_over(task.job)
    assert task.stored() not in (None, first)


class Resides(Task[int]):
    seconds: float
    fails: bool = False

    @property
    def is_resident(self):
        return True

    def run(self, report) -> int:
        report("Begun")
        time.sleep(self.seconds)
        if self.fails:
            raise ClaimSieveError("It broke.")
        return os.getpid()


def test_the_resident_takes_jobs_in_turn_and_ends_when_idle(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    monkeypatch.setattr(jobs, "_RESIDENT", jobs._Resident())
    first, dropped, last = Resides(seconds=0), Resides(seconds=60), Resides(seconds=0.1)
    failing = Resides(seconds=0, fails=True)
    for task in (first, dropped, failing, last):
        task.start()
    dropped.job.cancel()
    state_when_over(last.job)
    assert (dropped.job.state(), failing.job.state()) == ("cancelled", "failed")
    assert first.stored() == last.stored()
    worker = psutil.Process(last.stored())

    dropped.start()
    assert soon(lambda: dropped.job.progress().message == "Begun")
    dropped.job.cancel()
    assert not is_alive(worker)
    last.start_afresh()
    state_when_over(last.job)
    successor = psutil.Process(last.stored())
    monkeypatch.setattr(jobs, "IDLE_SECONDS", 0)
    assert soon(lambda: not is_alive(successor))
