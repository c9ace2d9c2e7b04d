import json
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pytest

MODULE = """
import claimsieve as cs

@cs.annotator
def length(answer):
    return [len(text) for text in answer.texts]
"""


@pytest.fixture
def fitted(run, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "my_checks", raising=False)
    Path("my_checks.py").write_text(MODULE)
    return run("fit old.jsonl --annotator my_checks:length --method risk:length -o filter.json")


def test_a_function_in_the_working_folder_serves_fit_filter_and_check(run, fitted):
    assert "filter filter.json --annotator my_checks:length ANSWERS" in fitted.err
    lines = run("filter filter.json new.jsonl --annotator my_checks:length").out.splitlines()
    first = json.loads(Path("new.jsonl").read_text().splitlines()[0])
    lengths = [len(claim["text"]) for claim in first["claims"]]
    assert json.loads(lines[0])["risks"] == pytest.approx(lengths, abs=1e-3)
    assert "drift" in run("check filter.json new.jsonl --annotator my_checks:length").out


def test_a_filters_file_never_runs_code(run, fitted):
    del sys.modules["my_checks"]
    assert "--annotator MODULE:NAME" in run("filter filter.json new.jsonl", expected=1).err
    assert "my_checks" not in sys.modules and "my_checks" not in Path("filter.json").read_text()


@pytest.mark.parametrize("name", ["absent:length", "json:absent", "no name"])
def test_an_annotator_that_cannot_be_imported_is_named(run, name):
    printed = run(f"fit old.jsonl --annotator {name.replace(' ', '/')} -o filter.json", expected=1)
    assert "cannot be imported" in printed.err and "Traceback" not in printed.err


def test_spawned_processes_import_it_by_its_name(run, fitted, monkeypatch):
    spawning = partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))
    monkeypatch.setattr(
        "claimsieve.cli.workers.ProcessPoolExecutor",
        lambda jobs, mp_context=None, **more: spawning(1, **more),
    )
    monkeypatch.setattr("claimsieve.cli.workers._BATCHES_ALONE", 1)
    command = "filter filter.json new.jsonl --annotator my_checks:length --jobs"
    assert run(f"{command} 2").out == run(f"{command} 1").out


def test_a_report_and_a_plan_are_of_the_filter_that_reads_with_it(run, fitted):
    settings = "--method risk:length --annotator my_checks:length"
    run(f"report old.jsonl {settings} -o report.html")
    assert f"fit old.jsonl --alpha 0.1 {settings} -o filter.json" in Path("report.html").read_text()
    assert "resampling" in run(f"plan old.jsonl {settings}").out


def test_a_module_alone_is_refused_with_the_form_to_use(run, fitted):
    assert "MODULE:NAME" in run("fit old.jsonl --annotator my_checks -o other.json", 1).err
