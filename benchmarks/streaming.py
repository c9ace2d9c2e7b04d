"""How much later a kept sentence reaches the reader through the proxy than the model wrote it.

python -m benchmarks.streaming [--data NAME] [--answers N]
python -m benchmarks.streaming --growth     what ten times the text costs a stream in Python

A mock upstream replays real answers at 30 tokens a second, with no wait before the first token.
The filter is the default one for the data, so `claimsieve serve` runs entailment on each claim.
"""

import argparse
import os
import tempfile
import time
import warnings
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import median

import openai
from transformers import AutoTokenizer

import claimsieve as cs
from claimsieve.filters.results import says_something
from tests.models.fakes import SMALL_MODEL
from tests.serving.servers import Body, mock_upstream, serve_command, streamed

TOKENS_A_SECOND = 30
TARGETS = {"first": 1.5, "last": 1.15}
MOST_CALIBRATION_ANSWERS = 100
# Enough of a claim's end to find it again in what was shown.
_ENDING = 15
_SHORT, _LONG, _TOKEN_SIZE = 2_000, 20_000, 4


def paced(tokens: list[str], written: list[float]) -> Iterator[str]:
    """Give the tokens on time, and note when each was written."""
    began = time.perf_counter()
    for count, token in enumerate(tokens, 1):
        time.sleep(max(began + count / TOKENS_A_SECOND - time.perf_counter(), 0))
        written.append(time.perf_counter())
        yield token


def time_of(position: int, pieces: list[str], times: list[float]) -> float:
    """When a text that came in these pieces reached this length."""
    lengths = accumulate(map(len, pieces))
    return next(at for length, at in zip(lengths, times, strict=True) if length >= position)


def ratios(
    client: openai.OpenAI, answer: cs.Answer, tokens: list[str], written: list[float]
) -> dict[str, float]:
    """Divide the reader's wait by the upstream's own, for the first and the last kept sentence."""
    began = time.perf_counter()
    pieces: list[str] = []
    arrived: list[float] = []
    for chunk in client.chat.completions.create(
        model=answer.writer or "writer",
        messages=[{"role": "user", "content": answer.question}],
        stream=True,
        extra_body={"claimsieve": {"context": answer.context}},
    ):
        pieces.append(chunk.choices[0].delta.content or "")
        arrived.append(time.perf_counter())
    verdict = chunk.model_dump()["claimsieve"]
    shown = "".join(pieces)
    if shown != verdict["display"]:
        raise RuntimeError(f"what was streamed of {answer.id} is not its display")

    texts = ["".join(tokens)[start:end] for start, end in verdict["spans"]]
    cut = cs.Answer.from_text(answer.question, "".join(tokens), context=answer.context)
    kept = [k for k in sorted(verdict["kept"]) if says_something(cut, [k])]
    if verdict["abstained"] or not kept:
        return {}
    found = {}
    for name, claim, find in (("first", kept[0], shown.find), ("last", kept[-1], shown.rfind)):
        ending = texts[claim][-_ENDING:]
        position = find(ending) + len(ending) if ending in shown else len(shown)
        own = time_of(verdict["spans"][claim][1], tokens, written) - began
        found[name] = (time_of(position, pieces, arrived) - began) / own
    return found


def growth_line(data: cs.Dataset) -> str:
    """No model runs, as its time for each claim would hide that of reading the text again."""
    sieve = cs.fit(data[:MOST_CALIBRATION_ANSWERS], 0.1, without=["entailment"])
    if not sieve.can_stream:
        raise RuntimeError("the filter does not stream")
    text = "\n\n".join(each.layout()[0] for each in data[-200:])

    def seconds(start: int, size: int) -> float:
        pieces = [text[at : at + _TOKEN_SIZE] for at in range(start, start + size, _TOKEN_SIZE)]
        began = time.process_time()
        "".join(sieve.stream(data[-1].question, pieces, context=data[-1].context))
        return time.process_time() - began

    seconds(0, _SHORT)
    # Each stream has a text of its own, so that none finds another's work remembered.
    short = median(seconds(_SHORT * place, _SHORT) for place in range(1, 10))
    long = median(seconds(_LONG * place, _LONG) for place in range(1, 4))
    return (
        f"A stream of {_SHORT:,} characters takes {short:.3f} s of CPU, and one of {_LONG:,} takes "
        f"{long:.3f} s: {long / short:.1f} times as much."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="ragtruth-qa")
    parser.add_argument("--answers", type=int, default=20)
    parser.add_argument("--growth", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    data = cs.load(options.data)
    if options.growth:
        print(growth_line(data))
        return
    new = list({each.question_hash: each for each in data}.values())[-options.answers :]
    asked = {each.question_hash for each in new}
    others = [each for each in data if each.question_hash not in asked]
    sieve = cs.fit(others[:MOST_CALIBRATION_ANSWERS], 0.1)
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    tokens: list[str] = []
    written: list[float] = []

    def script(request: Body) -> Iterator[Body]:
        return streamed(request, paced(tokens, written))

    measured = []
    with tempfile.TemporaryDirectory() as folder, mock_upstream(script) as upstream:
        os.environ["CLAIMSIEVE_HOME"] = folder
        path = Path(folder, "filter.json")
        sieve.save(path)
        with serve_command(path, "--upstream", upstream.url, "--allow-mismatch") as (url, _):
            client = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
            for answer in new:
                text = answer.layout()[0]
                offsets = tokenizer(text, return_offsets_mapping=True)["offset_mapping"]
                cuts = [0, *(start for start, _ in offsets[1:]), len(text)]
                tokens[:] = [text[start:end] for start, end in pairwise(cuts)]
                written.clear()
                measured.append(ratios(client, answer, tokens, written))

    shown = [each for each in measured if each]
    models = ", ".join(provider.name for provider, _ in sieve.models) or "no model"
    print(f"{len(shown)} of {len(new)} answers of {options.data} keep a claim. It runs {models}.")
    print("\n| kept sentence | median ratio | worst | within the target |\n|---|---|---|---|")
    for name, target in TARGETS.items():
        some = [each[name] for each in shown]
        within = f"{sum(ratio <= target for ratio in some)} of {len(some)} within {target}"
        print(f"| {name} | {median(some):.2f} | {max(some):.2f} | {within} |")


if __name__ == "__main__":
    main()
