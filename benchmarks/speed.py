"""Ratios within one run: the sweep against the plain rule, and the time of one fit."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress
from statistics import median

import numpy as np

import claimsieve as cs
from claimsieve.conformal.guarantees import ClaimsGuarantee
from claimsieve.evaluation.analysis import ALPHAS
from claimsieve.evaluation.metrics import Measures, measure
from claimsieve.filters.labelled import prepared
from claimsieve.scorers.held_out import hold_out
from claimsieve.scorers.method import Setup
from claimsieve.scorers.registry import train
from claimsieve.scorers.splits import STANDARD
from claimsieve.spec import FitSpec
from tests.reference import plain_split


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def main() -> None:
    answers = cs.load("champ")
    examples = prepared(answers).examples
    examples = replace(examples, table=replace(examples.table, vetoed=np.zeros_like(examples.true)))
    is_training = STANDARD.split(examples.questions).training
    training = examples.take(np.flatnonzero(is_training))
    for method in ("auto", "dcf", "dcf-direct"):
        took = seconds(partial(train, training, Setup.of(examples, FitSpec(method=method))), 3)
        print(f"{method} fits in {took:.2f} s")

    # One answer a question, which is all that the plain rule knows, and few enough to wait for.
    few = np.isin(np.arange(len(examples)), np.flatnonzero(~is_training)[::2][:50])
    fit = partial(train, setup=Setup.of(examples, FitSpec(method="hazard")))
    _, held_out = hold_out(examples, is_training, fit, few)
    by_answer = np.split(held_out.risks.scored, held_out.examples.graphs.starts[1:])
    plain = [
        ([c.parents for c in answer.claims], risks.tolist(), [not c.label for c in answer.claims])
        for answer, risks in zip(
            (answers[n] for n in held_out.answers.tolist()), by_answer, strict=True
        )
    ]
    tests = [np.random.default_rng(seed).permutation(50) < 25 for seed in range(100)]
    slow_results: list[tuple[float, float]] = []
    slow = seconds(
        lambda: slow_results.extend(
            plain_split([*compress(plain, ~test)], [*compress(plain, test)], alpha)
            for test in tests
            for alpha in ALPHAS.tolist()
        )
    )

    def sweep() -> list[Measures]:
        return [
            measure(held_out.examples, held_out.levels(~t, ClaimsGuarantee()), t, ALPHAS)
            for t in tests
        ]

    fast, fast_results = seconds(sweep, 5), [np.c_[m["ecr"], m["apss"]] for m in sweep()]
    np.testing.assert_allclose(np.concatenate(fast_results), slow_results)
    print(f"100 splits by 50 α: {fast:.3f} s against {slow:.1f} s, {slow / fast:.0f} times as fast")


if __name__ == "__main__":
    main()
