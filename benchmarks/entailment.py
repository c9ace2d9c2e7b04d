"""Entailment's throughput beside the small model of release 0.2.0, on the same cores, in one run.

python -m benchmarks.entailment [--against CHECKOUT] [--answers N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import claimsieve as cs
from benchmarks.throughput import ROOT, exported, write

BASELINE = "8b119c6"
TARGET = 0.5
DATASETS = ("ragtruth-qa", "ragtruth-summary", "ragtruth-data2txt")
# Each version runs its own `score` command twice. The first run loads the libraries and is not
# timed. The second includes loading the model, and starts with an empty cache.
_TIMED = """
import os, sys, time
from claimsieve.cli.main import main

# On one thread, processor time is the same measure without the noise of other programs.
clock = time.process_time if os.environ.get("OMP_NUM_THREADS") == "1" else time.perf_counter
for data in sys.argv[1:]:
    sys.argv = ["claimsieve", "score", data, "--with", "entailment", "-o", data + ".read.jsonl"]
    start = clock()
    try:
        main()
    except SystemExit as end:
        assert not end.code
print(clock() - start)
"""


def seconds(checkout: Path, answers: list[dict[str, object]]) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        greeting = {"question": "Who?", "text": "It is Ann.", "context": ["Ann is here."]}
        files = [write(folder / "first.jsonl", [greeting]), write(folder / "all.jsonl", answers)]
        settings = {"PYTHONPATH": str(checkout / "backend"), "CLAIMSIEVE_HOME": name}
        printed = subprocess.run(
            [sys.executable, "-c", _TIMED, *map(str, files)],
            env=os.environ | settings,
            check=True,
            capture_output=True,
            text=True,
        ).stdout
    return float(printed.splitlines()[-1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="A checkout of 0.2.0. Default: from git.")
    parser.add_argument("--answers", type=int, default=8, help="From each of three datasets.")
    options = parser.parse_args()
    # Answers to one source share sentences, which would be read only once.
    chosen = [answer for name in DATASETS for answer in cs.load(name)[::7][: options.answers]]
    answers: list[dict[str, object]] = [
        {"question": each.question, "text": each.text, "context": each.context} for each in chosen
    ]
    with tempfile.TemporaryDirectory() as folder:
        before = seconds((options.against or exported(Path(folder), BASELINE)).resolve(), answers)
    now = seconds(ROOT, answers)
    print("| version | answers a second |\n|---|---|")
    print(f"| 0.2.0 | {len(answers) / before:.2f} |\n| this one | {len(answers) / now:.2f} |")
    print(f"\n{before / now:.2f} times as fast on {len(answers)} answers (target {TARGET:g})")
    return int(before / now < TARGET)


if __name__ == "__main__":
    sys.exit(main())
