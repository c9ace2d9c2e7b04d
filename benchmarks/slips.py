"""What the veto catches and wrongly hits in each dataset, and how many planted slips it finds.

It also measures the default filter on chained sums, where a wrong step looks like a running total.

python -m benchmarks.slips [--show]    `--show` also lists the true claims that it hits
"""

import random
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

import claimsieve as cs
from claimsieve.data.json_files import json_values
from claimsieve.datasets.catalogue import MEASURED
from claimsieve.datasets.downloads import fetch
from claimsieve.text.slips.review import review

SOLUTIONS = 200
SHARE_OF_WRONG_CHAINS = 0.2
# A result, in its calculator note and after it, of a calculation that the prose writes out too.
WRITTEN_OUT = re.compile(
    r"\d[^=<>.,\n]{0,30}[-+*/x×÷–][^=<>\n]{0,30}\d[^=<>\n]{0,30}= *\$?"
    r"<<[^<>=]*\d[-+*/][^<>=]*=(?P<noted>[\d.]+)>>(?P<stated>\d+(?:,\d{3})*(?:\.\d+)?)(?!/\d)"
)


def row(name: str, show: bool) -> str:
    claims: Counter[bool | None] = Counter()
    vetoed: Counter[bool | None] = Counter()
    doubted: Counter[bool | None] = Counter()
    for answer in cs.load(name):
        texts = [claim.text for claim in answer.claims]
        findings = review(answer.question, texts, looks_ahead=not answer.context)
        for claim, found in zip(answer.claims, findings, strict=True):
            claims[claim.label] += 1
            vetoed[claim.label] += bool(found.slips)
            doubted[claim.label] += False in found.calculations
            for slip in found.slips if show and claim.label else ():
                print(f"{name} {answer.id}: {slip.written!r}: {slip.reason}", file=sys.stderr)
    cells = (f"{count[label]:,}" for label in (False, True) for count in (claims, doubted, vetoed))
    return f"| `{name}` | {' | '.join(cells)} |"


def planted() -> Iterator[tuple[str, list[str]]]:
    """GSM8K's own questions and solutions, each up to a line whose result was changed."""
    rng = random.Random(0)
    records = list(json_values(fetch("gsm8k/example_model_solutions.jsonl")))
    for record in rng.sample(records, len(records)):
        lines = record["ground_truth"].splitlines()
        places = [
            (n, found) for n, line in enumerate(lines) for found in WRITTEN_OUT.finditer(line)
        ]
        if places:
            position, found = rng.choice(places)
            right = Decimal(found["stated"].replace(",", ""))
            wrong = abs(right + rng.choice((-10, -2, -1, 1, 2, 10)))
            wrong += wrong == right
            line = lines[position]
            lines[position] = f"{line[: found.start('noted')]}{wrong}>>{wrong}{line[found.end() :]}"
            # The later lines use the right value, which would pass for a correction.
            yield record["question"], lines[: position + 1]


def _chain(rng: random.Random) -> tuple[str, str, int, bool]:
    """Work a sum out one term at a time: the sum, its working, its result, and if that is right."""
    terms = [rng.randint(-9, 9) for _ in range(4)]
    is_right = rng.random() > SHARE_OF_WRONG_CHAINS
    wrong_length = 0 if is_right else rng.choice((4, 3))
    sides = []
    while len(terms) > 1:
        sides.append(f"({' + '.join(map(str, terms))})")
        # The mistake is to add a term twice, so that the next side holds the whole sum.
        first = sum(terms) if len(terms) == wrong_length else terms[0] + terms[1]
        is_right = is_right or (len(terms) == wrong_length and not sum(terms[2:]))
        terms = [first, *terms[2:]]
    return sides[0], " = ".join([*sides, str(terms[0])]), terms[0], is_right


def chained_sums(count: int) -> list[cs.Answer]:
    """Answers that work out three sums, as in "(-7 + -4 + 1) = (-11 + 1) = -10", and add them."""
    rng = random.Random(0)
    answers = []
    for _ in range(count):
        sums, workings, results, labels = zip(*(_chain(rng) for _ in "ABC"), strict=True)
        claims = [
            cs.Claim(f"We calculate {name}: {working}.", label=label)
            for name, working, label in zip("ABC", workings, labels, strict=True)
        ]
        total = f"So the total is {' + '.join(map(str, results))} = {sum(results)}."
        claims.append(cs.Claim(total, parents=(0, 1, 2), label=True))
        answers.append(cs.Answer(f"What is the total of {', '.join(sums)}?", tuple(claims)))
    return answers


def kept_of_chained_sums(labels: int, new: int = 300) -> tuple[float, float]:
    """Give the share kept of the claims that are true with all they rest on, and the coverage."""
    answers = chained_sums(labels + new)
    with warnings.catch_warnings(action="ignore", category=cs.ClaimSieveWarning):
        results = cs.fit(answers[:labels], alpha=0.1).apply_all(answers[labels:])
    sound: list[bool] = []
    covered = 0
    for answer, result in zip(answers[labels:], results, strict=True):
        right = {position for position, claim in enumerate(answer.claims) if claim.label}
        right = {position for position in right if right >= {*answer.claims[position].parents}}
        sound += [position in result.kept for position in right]
        covered += right >= {*result.kept}
    return sum(sound) / len(sound), covered / new


def main() -> None:
    print("| dataset | false claims | look wrong | vetoed | true claims | look wrong | vetoed |")
    print("|---|---|---|---|---|---|---|")
    for name in MEASURED:
        print(row(name, "--show" in sys.argv), flush=True)
    print()
    cases = list(planted())[:SOLUTIONS]
    planted_in = [review(question, lines)[-1] for question, lines in cases]
    doubted = sum(False in found.calculations for found in planted_in)
    vetoed = sum(bool(found.slips) for found in planted_in)
    print(f"Of {len(cases)} slips planted in GSM8K, {doubted} look wrong and {vetoed} are vetoed.")
    for labels in (50, 200):
        kept, coverage = kept_of_chained_sums(labels)
        print(f"Chained sums, {labels} labels: {kept:.0%} kept, coverage {coverage:.0%}.")


if __name__ == "__main__":
    main()
