import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

import claimsieve as cs
from benchmarks.drift import observations
from claimsieve.cli.results import monitor as monitor_command
from claimsieve.dashboard.views.monitor import standing
from claimsieve.errors import ClaimSieveError
from claimsieve.evaluation.drift import Observation
from claimsieve.serving.monitor import Monitor, Period, Tally, monitor_path
from claimsieve.store.files import owned
from tests.serving.filters import QUESTION, TEXT, as_one_claim, saved, sums
from tests.serving.servers import serve_command, served

SAMPLES = Path(__file__).parents[1] / "samples"


def tally(numbers, risk=0.5):
    counts = {("answers", ""): len(numbers), ("claims", ""): 3 * len(numbers), ("kept", ""): 2}
    return Tally(counts, [(f"{n:010x}", Observation("text", [risk, risk])) for n in numbers])


@pytest.fixture
def sieve():
    return cs.ClaimFilter.load(SAMPLES / "filter-v2.json")


def test_a_question_counts_once_across_workers_and_restarts(sieve):
    def work(start):
        Monitor.of(sieve, "filter.json").record(tally(range(start, start + 20)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(0, 80, 10)))
    reading = Monitor.of(sieve, "renamed.json").read()
    assert (reading.window.questions, reading.total("answers")) == (90, 160)
    assert monitor_path(sieve.using(alpha=0.3)) != monitor_path(sieve)


def test_the_alarm_keeps_its_time_and_figures_add_up_by_period(sieve):
    monitor = Monitor.of(sieve, "filter.json")
    monitor.record(tally([0]), now=60)
    assert monitor.read().alarm_time is None
    for minute in (2, 3, 4):
        monitor.record(tally(range(100 * minute, 100 * minute + 100), risk=99), now=60 * minute)
    assert monitor.read().alarm_time == 120
    periods = [period[:4] for period in monitor.history(2)]
    assert periods == [(60, 1, 3, 2), (120, 200, 600, 4), (240, 100, 300, 2)]


def test_an_alarm_stays_until_it_is_acknowledged_and_returns_if_the_drift_goes_on(sieve, capsys):
    monitor = Monitor.of(sieve, "filter.json")
    monitor.record(tally(range(100), risk=99), now=60)
    calm = [(f"{1000 + n:010x}", each) for n, each in enumerate(like_calibration(sieve, 300))]
    reading = Monitor.of(sieve, "filter.json").record(Tally(observations=calm))
    assert (reading.window.differs, reading.alarm_time, standing(monitor)[1]) == (
        False,
        60,
        "error",
    )
    with pytest.raises(ClaimSieveError, match=f"Monitors: {monitor.path.stem}"):
        monitor_command(acknowledge="another")
    monitor_command(acknowledge=monitor.path.stem)
    assert "filter.json: Not tested for drift yet" in capsys.readouterr().out
    assert (monitor.read().total("answers"), monitor.read().window.questions) == (100, 400)
    assert monitor.record(tally(range(100, 200), risk=99), now=120).alarm_time == 120


def like_calibration(sieve, count):
    summaries = np.transpose([*sieve.forms["text"].drift_reference.values()])
    return observations(np.random.default_rng(0).choice(summaries, count))


def test_nothing_is_green_while_many_of_the_latest_answers_have_mismatches(sieve):
    monitor = Monitor.of(sieve, "filter.json")
    calm = [(f"{n:010x}", each) for n, each in enumerate(like_calibration(sieve, 50))]
    kinds = []
    for minute, (answers, warned) in enumerate([(9000, 9), (200, 30), (200, 0)], 1):
        counts = {("answers", ""): answers, ("warned", ""): warned}
        monitor.record(Tally(counts, calm), now=60 * minute)
        kinds.append(standing(monitor)[1])
    assert kinds == ["success", "warning", "success"]


@pytest.mark.parametrize(("version", "p_value"), [(1, 1 / 7.35918), (2, 1), (3, None)])
def test_a_stored_monitor_is_found_by_its_filter_and_goes_on(sieve, version, p_value):
    path = owned("monitors") / "195ca37d7216cc2a.sqlite"
    path.parent.mkdir(parents=True)
    shutil.copy(SAMPLES / f"monitor-v{version}.sqlite", path)
    monitor = Monitor.of(sieve, "filter.json")
    assert monitor.sieve.alpha == sieve.alpha
    assert monitor.history() == [Period(60, 3, 9, 2, 0, 0, pytest.approx(p_value))]
    reading = monitor.record(tally(range(2, 13)))
    assert (reading.total("answers"), reading.window.questions) == (14, 13)


def test_a_filter_of_format_3_keeps_the_name_of_its_monitor():
    assert monitor_path(cs.ClaimFilter.load(SAMPLES / "filter-v3.json")).stem == "5a84f9c540c556a4"


def test_an_alarm_of_an_earlier_release_stays(tmp_path):
    path = Path(shutil.copy(SAMPLES / "monitor-v2.sqlite", tmp_path))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "UPDATE about SET alarm_time = 60, wealth = json_set(wealth, '$.alarm_at', 3)"
        )
    assert standing(Monitor(path))[0].startswith("Drift alarm, since 01 January 1970, 00:01")


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_monitor_loses_the_hashes_of_its_questions_words(tmp_path, version):
    path = Path(shutil.copy(SAMPLES / f"monitor-v{version}.sqlite", tmp_path))
    hashed_word = b"0163cd1fac"
    assert hashed_word in path.read_bytes()
    assert Monitor(path).sieve.alpha
    assert hashed_word not in path.read_bytes()


def test_servers_that_run_at_once_count_apart_and_a_restart_takes_up_its_counts(sieve, monkeypatch):
    def worker_of(pid):
        monkeypatch.setattr("multiprocessing.parent_process", lambda: SimpleNamespace(pid=pid))
        return Monitor.of(sieve, "filter.json")

    workers = [worker_of(pid) for pid in (11, 22, 11)]
    totals = [each.record(tally(range(5))).total("answers") for each in workers]
    assert totals == [5, 5, 10]
    assert Monitor(monitor_path(sieve)).read().total("answers") == 15
    del workers[::2]
    assert [worker_of(pid).read().total("answers") for pid in (22, 33)] == [5, 10]


def test_raw_text_raises_no_alarm_in_a_filter_that_was_fitted_on_given_claims(tmp_path):
    fitted = saved(tmp_path, [as_one_claim(each) for each in sums(100)], "risk:claim_index")
    with served(fitted) as client:
        ask(client, range(60))
        found = metrics(client)
    assert (found["drift_questions"], found["drift_alarm"]) == (60, 0)


def test_a_newer_monitor_is_refused(sieve):
    monitor = Monitor.of(sieve, "filter.json")
    with closing(sqlite3.connect(monitor.path)) as database:
        database.execute("PRAGMA user_version = 4")
    with pytest.raises(ClaimSieveError, match="needs a newer ClaimSieve"):
        monitor.read()


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("plain"), sums(), "risk:claim_index")


def ask(client, numbers):
    for number in numbers:
        answer = {"question": f"{QUESTION} Try {number}.", "text": TEXT}
        assert client.post("/v1/filter", json=answer).is_success


def metrics(client):
    return {
        " ".join([sample.name.removeprefix("claimsieve_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }


def test_counts_and_samples_wait_out_a_failure_that_is_exported(plain, tmp_path, caplog):
    path = monitor_path(cs.ClaimFilter.load(plain))
    with served(plain, sample="served", sample_rate=1.0) as client:
        # A file where the datasets' folder should be fails every write, even root's.
        owned("datasets").parent.mkdir(parents=True, exist_ok=True)
        owned("datasets").touch()
        ask(client, range(2))
        assert metrics(client)["monitor_up"] == 1
        intact = shutil.copy(path, tmp_path)
        (tmp_path / "damaged").write_bytes(b"damaged" * 1000)
        (tmp_path / "damaged").replace(path)
        ask(client, range(2, 22))
        while not (found := metrics(client))["write_failures_total sample"]:
            assert found["monitor_up"] == 0
        assert (found["backlog monitor"], found["backlog sample"]) == (20, 22)
        assert found["answers_total"] == 22
        assert found["write_failures_total monitor"] > 0
        Path(intact).replace(path)
        owned("datasets").unlink()
        found = metrics(client)
        assert (found["monitor_up"], found["backlog monitor"]) == (1, 0)
        assert (found["answers_total"], found["drift_questions"]) == (22, 22)
    assert len(cs.load("served")) == Monitor(path).read().total("answers") == 22
    assert caplog.text.count("writing the monitor fails") == 1


def test_the_backlog_is_bounded_and_what_it_loses_is_counted(plain, monkeypatch, caplog):
    monkeypatch.setattr("claimsieve.serving.watcher._MOST_WAITING_OBSERVATIONS", 5)
    monkeypatch.setattr("claimsieve.serving.keeping._MOST_WAITING_BYTES", 3000)
    owned("monitors").parent.mkdir(parents=True)
    owned("monitors").touch()
    with served(plain, sample="served", sample_rate=1.0) as client:
        owned("datasets").touch()
        ask(client, range(12))
        found = metrics(client)
        assert found["lost_total monitor"] == 7
        assert 0 < found["backlog sample"] == 12 - found["lost_total sample"] < 12
        owned("monitors").unlink()
        found = metrics(client)
        assert (found["answers_total"], found["drift_questions"]) == (12, 5)
    assert "answers never reached the sample" in caplog.text


def test_the_command_serves_with_a_damaged_monitor_and_leaves_it_as_it_is(plain):
    path = monitor_path(cs.ClaimFilter.load(plain))
    path.parent.mkdir(parents=True)
    path.write_bytes(b"damaged" * 1000)
    with serve_command(plain) as (url, _), httpx2.Client(base_url=url, trust_env=False) as client:
        ask(client, range(3))
        found = metrics(client)
    assert (found["monitor_up"], found["answers_total"]) == (0, 3)
    assert path.read_bytes() == b"damaged" * 1000
