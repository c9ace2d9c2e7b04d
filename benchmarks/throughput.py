"""`claimsieve filter` beside the last release, in one run. Each fits its own filter.

python -m benchmarks.throughput [--against CHECKOUT] [--answers N]
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import claimsieve as cs
from tests.synthetic import synthetic_answers

ROOT = Path(__file__).resolve().parents[1]
BASELINE = "952caed"
DENSE_CLAIMS = 1_000
Record = dict[str, Any]


def exported(folder: Path, commit: str = BASELINE) -> Path:
    archive = folder / "baseline.tar"
    subprocess.run(["git", "archive", "-o", archive, commit, "backend"], cwd=ROOT, check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder


def as_claims(answer: cs.Answer) -> Record:
    claims = [
        {"text": c.text, "parents": c.parents, "label": c.label, "features": dict(c.features)}
        for c in answer.claims
    ]
    return {"question": answer.question, "claims": claims}


def write(path: Path, records: Iterable[Record]) -> Path:
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records), encoding="utf-8")
    return path


def seconds(checkout: Path, *arguments: object) -> tuple[float, float]:
    """On the clock, and of all cores together."""
    command = [sys.executable, "-m", "claimsieve", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(checkout / "backend")}
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    took, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return took, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def workloads(count: int) -> dict[str, tuple[list[Record], list[Record]]]:
    """The labelled answers to fit on, and those to filter."""
    labelled = [as_claims(answer) for answer in synthetic_answers(600)]
    short = [as_claims(answer) for answer in synthetic_answers(count, seed=1)]
    claims = (
        c for answer in synthetic_answers(DENSE_CLAIMS, 2) for c in as_claims(answer)["claims"]
    )
    dense = [next(claims) | {"parents": list(range(n))} for n in range(DENSE_CLAIMS)]
    school = cs.load("gsm8k")[:count]
    judged = [
        {"question": a.question, "claims": [{"text": c.text, "label": c.label} for c in a.claims]}
        for a in school[:400]
    ]
    raw = [{"question": a.question, "text": a.layout()[0]} for a in school]
    return {
        f"{len(short):,} synthetic answers": (labelled, short),
        f"{len(raw):,} `gsm8k` answers as raw text": (judged, raw),
        f"one answer of {DENSE_CLAIMS:,} claims with every edge": (
            labelled,
            [{"question": "How many?", "claims": dense}],
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--against", type=Path, help=f"A checkout of {BASELINE}. Default: from git."
    )
    parser.add_argument("--answers", type=int, default=20_000)
    options = parser.parse_args()
    print(f"| input | {BASELINE} | this version | times as fast | for each second of CPU |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        checkouts = (options.against or exported(folder)).resolve(), ROOT
        for title, (labelled, new) in workloads(options.answers).items():
            known, sieve = write(folder / "labelled.jsonl", labelled), folder / "filter.json"
            one, many = write(folder / "one.jsonl", labelled[:1]), write(folder / "new.jsonl", new)
            net = []
            for checkout in checkouts:
                seconds(checkout, "fit", known, "--alpha", 0.1, "--method", "hazard", "-o", sieve)
                starting, whole = (seconds(checkout, "filter", sieve, data) for data in (one, many))
                net.append(
                    [all_told - start for all_told, start in zip(whole, starting, strict=True)]
                )
            cells = [
                f"{len(new) / clock:,.0f} a second" if len(new) > 1 else f"{clock:.1f} s"
                for clock, _ in net
            ]
            cells += [f"{old / this:.1f}" for old, this in zip(*net, strict=True)]
            print(f"| {title} | {' | '.join(cells)} |", flush=True)
    print("\nThe time that the command takes on one short answer is left out.")


if __name__ == "__main__":
    main()
