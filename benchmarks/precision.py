"""What another precision does to a model's predictions and answers.

python -m benchmarks.precision [--model ID] [--precision P] [--against P] [--emulated-in P]
"""

import argparse
import gc
from collections.abc import Sequence
from unittest.mock import patch

import torch
from torch import Tensor

from claimsieve.datasets.word_problems import draw_problem
from claimsieve.models.devices import PRECISIONS
from claimsieve.models.interface import DEFAULT_MODEL, Sampling
from claimsieve.models.local import LocalModel
from claimsieve.models.prompts import ANSWER, answer_prompt
from claimsieve.models.quantise import EmulatedLinear, quantise
from claimsieve.text.numbers import final_number

Tokens = Sequence[list[int]]


@torch.inference_mode()
def predictions(model: LocalModel, prompts: Tokens, replies: Tokens) -> list[Tensor]:
    """For each reply, [tokens, vocabulary]: log-probabilities given the text before each token."""
    found = []
    for prompt, reply in zip(prompts, replies, strict=False):
        ids = torch.tensor([prompt + reply[:-1]], device=model.device)
        logits = model.network(ids, logits_to_keep=len(reply), use_cache=False).logits[0]
        found.append(logits.float().log_softmax(dim=-1).cpu())
    return found


def report_predictions(exact: Sequence[Tensor], rounded: Sequence[Tensor]) -> None:
    pairs = list(zip(exact, rounded, strict=True))
    divergence = torch.cat([(p.exp() * (p - q)).sum(dim=-1) for p, q in pairs])
    agrees = torch.cat([p.argmax(dim=-1) == q.argmax(dim=-1) for p, q in pairs])
    print(f"| tokens compared | {len(agrees)} |")
    print(f"| mean KL, nats | {divergence.mean():.4f} |")
    print(f"| 99th percentile of KL | {divergence.quantile(0.99):.4f} |")
    print(f"| same top token | {agrees.float().mean():.1%} |")


def report_answers(exact: Sequence[str], rounded: Sequence[str], results: Sequence[float]) -> None:
    before, after = ([final_number(text) for text in texts] for texts in (exact, rounded))
    outcomes = [(a == r, b == r) for a, b, r in zip(before, after, results, strict=True)]
    counts = {
        "greedy answers whose text changed": sum(map(str.__ne__, exact, rounded)),
        "whose final number changed": sum(a != b for a, b in zip(before, after, strict=True)),
        "right before": sum(was for was, _ in outcomes),
        "right after": sum(now for _, now in outcomes),
        "right turned wrong": outcomes.count((True, False)),
        "wrong turned right": outcomes.count((False, True)),
    }
    for name, count in counts.items():
        print(f"| {name} | {count} of {len(results)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--precision", choices=PRECISIONS, help="default: what suits the device")
    parser.add_argument("--against", choices=PRECISIONS, default="float32")
    parser.add_argument(
        "--emulated-in", help="multiply integers in bfloat16, as a GPU does, or in float32"
    )
    parser.add_argument("--problems", type=int, default=16)
    parser.add_argument("--compared", type=int, default=4, help="answers compared token by token")
    parser.add_argument("--max-tokens", type=int, default=Sampling().max_tokens)
    options = parser.parse_args()

    greedy = Sampling(samples=0, max_tokens=options.max_tokens)
    problems = [draw_problem(1, number) for number in range(options.problems)]
    model = LocalModel(options.model, options.against)
    prompts = [model.encode_prompt(answer_prompt(ANSWER, each.question)) for each in problems]
    exact = model.decode(prompts, greedy, model.stop_tokens())
    expected = predictions(model, prompts, exact[: options.compared])

    # Both precisions at once may not fit in memory.
    model = LocalModel(options.model, options.emulated_in or options.precision)
    gc.collect()
    if options.emulated_in:
        with patch("claimsieve.models.quantise.integer_layer", EmulatedLinear):
            quantise(model.network, options.precision, spared=set())
    stops = model.stop_tokens()
    rounded = model.decode(prompts, greedy, stops)
    print(f"{model.id} against {options.against}\n\n| measure | value |\n|---|---|")
    report_predictions(expected, predictions(model, prompts, exact[: options.compared]))
    before, after = (
        model.tokenizer.batch_decode(rows, skip_special_tokens=True) for rows in (exact, rounded)
    )
    report_answers(before, after, [float(problem.result) for problem in problems])
    cut_off = [sum(row[-1] not in stops for row in rows) for rows in (exact, rounded)]
    print(f"| cut off, before and after | {cut_off[0]} and {cut_off[1]} |")


if __name__ == "__main__":
    main()
