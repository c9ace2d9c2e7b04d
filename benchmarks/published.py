"""Checks against what the datasets' authors published: PARC's edges and CF's subgraph labels."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

import claimsieve as cs
from claimsieve.conformal.guarantees import ClaimsGuarantee
from claimsieve.data.json_files import json_values
from claimsieve.datasets.catalogue import CATALOGUE
from claimsieve.datasets.downloads import fetch
from claimsieve.filters.labelled import prepared
from claimsieve.scorers.baselines import FREQUENCY
from claimsieve.scorers.held_out import HeldOut
from claimsieve.text.edges import infer_parents

Guess = Callable[[str, Sequence[str]], Sequence[Sequence[int]]]


def previous_step(question: str, claims: Sequence[str]) -> list[list[int]]:
    return [[position - 1] if position else [] for position in range(len(claims))]


def edge_accuracy(answers: cs.Dataset, guess: Guess) -> str:
    right = guessed = given = 0
    for answer in answers:
        graph = guess(answer.question, [claim.text for claim in answer.claims])
        for claim, parents in zip(answer.claims, graph, strict=True):
            right += len(set(parents) & set(claim.parents))
            guessed, given = guessed + len(parents), given + len(claim.parents)
    return f"precision {right / guessed:.2f}, recall {right / given:.2f}"


def leave_one_out(alpha: float) -> str:
    examples = prepared(cs.load("math-gpt4")).examples
    table = replace(examples.table, vetoed=np.zeros(len(examples.true), bool))  # They have no veto.
    held_out = HeldOut(np.arange(len(examples)), examples, FREQUENCY.assess(table))
    owner = examples.graphs.owner
    verdicts: Counter[str] = Counter()
    shares, covered = [], []
    for number, record in enumerate(json_values(fetch(CATALOGUE["math-gpt4"].files[0]))):
        kept = (
            held_out.levels(np.arange(len(examples)) != number, ClaimsGuarantee())[owner == number]
            <= alpha
        )
        shares.append(kept.mean())
        covered.append(not (kept & examples.bad[owner == number]).any())
        judged, mask = record["graph_annotations"], kept.astype(int).tolist()
        verdicts[
            "n"
            if mask in judged["n"]
            else "y"
            if mask in judged["y"] or not kept.any()
            else "unreached"
        ] += 1
    return (
        f"α = {alpha}: ECR {np.mean(covered):.2f}, {np.mean(shares):.0%} of claims kept, "
        f"{np.mean(np.equal(shares, 0)):.0%} empty; by subgraph labels "
        f"{verdicts['y'] / (verdicts['y'] + verdicts['n']):.2f}, which do not reach "
        f"{verdicts['unreached'] / len(examples):.0%} of kept sets"
    )


def main() -> None:
    # The edge rules were chosen on the first half.
    unseen = cs.load("parc")[253:]
    print("inferred edges:", edge_accuracy(unseen, infer_parents))
    print("previous step: ", edge_accuracy(unseen, previous_step))
    for alpha in (0.05, 0.1, 0.15, 0.2):
        print(leave_one_out(alpha))


if __name__ == "__main__":
    main()
