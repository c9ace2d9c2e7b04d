import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import claimsieve as cs
from claimsieve.data.native import to_line
from claimsieve.data.reading import read_questions
from claimsieve.features.rescoring import Rescoring
from claimsieve.serving.monitor import Monitor

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SAMPLES = Path(__file__).parents[1] / "samples"


def test_evaluate_prints_one_row_for_each_method_and_alpha(run):
    out = run(
        "evaluate old.jsonl --method cf --method hazard --alpha 0.01 --alpha 0.2 --splits 4 --json"
    )
    rows = json.loads(out.out, parse_constant=pytest.fail)
    assert [(row["method"], row["alpha"]) for row in rows] == [
        ("cf", 0.01),
        ("cf", 0.2),
        ("hazard", 0.01),
        ("hazard", 0.2),
    ]
    assert (rows[0]["ecr"], rows[0]["apss"], rows[0]["empty_rate"]) == (1, 0, 1)
    assert rows[3]["true_retained"] > rows[1]["true_retained"]
    assert "at least 99 questions" in out.err


def test_a_table_is_utf8_whatever_the_streams_encoding(run):
    command = [sys.executable, "-m", "claimsieve", "evaluate", "old.jsonl", "--method", "cf"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "α" in printed.decode()


def test_fit_filter_check_and_report(run):
    run("fit old.jsonl --alpha 0.2 --method hazard --confidence 0.9 -o f.json")
    lines = [json.loads(line) for line in run("filter f.json new.jsonl").out.splitlines()]
    for answer, line in zip(cs.load("new.jsonl"), lines, strict=True):
        assert line["text"] == "\n".join(answer.claims[position].text for position in line["kept"])
        assert sorted(line["kept"] + [drop["position"] for drop in line["dropped"]]) == list(
            range(len(answer.claims))
        )
        assert line["abstained"] == (not line["kept"])
    assert "exact 95% interval" in run("check f.json new.jsonl --strict").out
    assert "No new answers" in run("check f.json old.jsonl").out
    run("report old.jsonl --alpha 0.2 --method hazard -o r.html")
    page = Path("r.html").read_text()
    assert "at least 80 of 100" in page
    assert "claimsieve report old.jsonl --alpha 0.2 --method hazard" in page


def test_monitor_says_how_a_served_filter_stands_and_takes_its_id(run, monkeypatch, tmp_path):
    monkeypatch.setenv("CLAIMSIEVE_HOME", str(tmp_path / "home"))
    assert "No filter has been served" in run("monitor").err
    served = Monitor.of(cs.ClaimFilter.load(SAMPLES / "filter-v1.json"), "f.json").path.stem
    assert run("monitor").out.startswith(f"{served} f.json: Not tested for drift yet.")
    assert run(f"monitor --acknowledge {served}").out.startswith(served)
    assert f"Monitors: {served}." in run("monitor --acknowledge other", expected=1).err


def test_a_filter_whose_features_are_all_there_loads_no_torch():
    program = (
        "import sys, atexit; from claimsieve.cli.main import main\n"
        "atexit.register(lambda: print({'torch', 'sklearn'} & set(sys.modules), file=sys.stderr))\n"
        "main()"
    )
    arguments = ["filter", SAMPLES / "filter-v1.json", SAMPLES / "filter-v1-answers.jsonl"]
    finished = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )
    assert finished.stderr.endswith("set()\n")
    results = [json.loads(line) for line in finished.stdout.splitlines()]
    assert len(results) == len(cs.load(arguments[-1]))
    assert results[0]["kept"]
    assert "outdated filter" in results[0]["mismatches"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate absent.csv", "absent.csv: no such file"),
        ("evaluate old.jsonl --alpha 1.5", "between 0 and 1"),
        ("evaluate old.jsonl --method magic", "'magic' is not a method"),
        ("fit old.jsonl --alpha 0.1 --without typo -o f.json", "'typo' is neither"),
        (
            "fit old.jsonl --alpha 0.1 --method cf --without frequency -o f.json",
            "needs a frequency",
        ),
        ("filter old.jsonl new.jsonl", "not a usable filter"),
        ("convert old.jsonl -o old.jsonl/inside", "could not be written"),
    ],
)
def test_a_mistake_gets_one_message(run, line, message):
    printed = run(line, expected=1)
    assert message in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)


def test_the_command_runs_a_filters_model_only_where_features_are_missing(run, monkeypatch):
    run("fit word-problems --method risk:lm_entropy -o f.json")
    read = []

    def compute(_, batch):
        read.extend(each.question for each in batch)
        return [[{"lm_entropy": 9.0}] * len(each.texts) for each in batch]

    monkeypatch.setattr(Rescoring, "compute", compute)
    monkeypatch.setattr(Rescoring, "model", cs.ClaimFilter.load("f.json").models[0][0].models[0])
    bare = '{"question": "Bare?", "text": "2 + 2 = 4"}'
    Path("a.jsonl").write_text(to_line(cs.load("word-problems")[0]) + bare)
    results = [json.loads(line) for line in run("filter f.json a.jsonl").out.splitlines()]
    assert read == ["Bare?"]
    assert results[1]["risks"] == pytest.approx([9.0], abs=1e-3)


def test_a_filter_never_fills_in_a_supplied_feature(run):
    run("fit old.jsonl --method risk:signal -o f.json")
    Path("a.jsonl").write_text('{"question": "Q", "claims": ["2 + 2 = 4"]}')
    assert "lacks the feature 'signal'" in run("filter f.json a.jsonl", expected=1).err


def test_the_version_is_printed(run):
    assert run("--version").out == f"claimsieve {cs.__version__}\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.txt", "\ufeffWhat, now?\r\n\r\nWhy?"),
        ("q.csv", "Our list\n\nQuestion;Note\nWhat, now?;x\nWhy?;\n"),
        ("q.jsonl", '{"Question": "What, now?"}\n{"question": "Why?"}\n'),
    ],
)
def test_questions_are_read_from_any_format(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert [each.question for each in read_questions(tmp_path / name)] == ["What, now?", "Why?"]


@pytest.mark.model
def test_generate_score_and_study_on_a_real_model(run):
    Path("q.txt").write_text("What is 2 + 3?\nWhat is 4 * 6?\n")
    run(f"generate q.txt --model {SMALL_MODEL} --samples 2 --max-tokens 16 -o a.jsonl")
    written = cs.load("a.jsonl")
    assert [len(answer.samples) for answer in written] == [2, 2]
    Path("bare.jsonl").write_text(
        "\n".join(json.dumps({"question": a.question, "text": a.text}) for a in written)
    )
    run(f"score bare.jsonl --model {SMALL_MODEL} -o b.jsonl")
    assert [answer.claims for answer in cs.load("b.jsonl")] == [answer.claims for answer in written]
    assert written[0].claims[0].features["lm_mean_logprob"] < 0

    run(f"study --model {SMALL_MODEL} --problems 6 --samples 0 --max-tokens 12 -o s.jsonl")
    assert cs.load("s.jsonl").labellers == ["a program (checker-labelled)"]
    run("fit s.jsonl --alpha 0.5 --method cf:lm_entropy -o f.json")
    assert run("filter f.json bare.jsonl --score").out.count("entry_levels") == 2
