"""Sampling speed against transformers' `generate` and llama.cpp, as ratios within one run.

    python -m benchmarks.sampling [--model ID] [--questions N] [--samples K] [--max-tokens N]
                                  [--against generate | llama.cpp]

Speed counts the tokens of the answers, never padding, and includes reading the prompts.
llama.cpp takes part where it is installed (see `llama_cpp_peer`), with a SmolLM2 model.
"""

import argparse
import gc
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch
from transformers import GenerationMixin

from claimsieve.datasets.word_problems import draw_problem
from claimsieve.models.devices import chosen_device
from claimsieve.models.interface import DEFAULT_MODEL, Sampling
from claimsieve.models.local import LocalModel
from claimsieve.models.prompts import ANSWER, answer_prompt

OVER_LOOP, OVER_BATCH, OVER_LLAMA_CPP = 8.0, 1.3, 1.6


def ours(model: LocalModel, prompts: Sequence[list[int]], sampling: Sampling) -> int:
    return sum(map(len, model.decode(prompts, sampling, model.stop_tokens())))


def generate(model: LocalModel, prompts: Sequence[list[int]], sampling: Sampling) -> int:
    """One call with as many rows as ours. It has one temperature, so its answer is sampled too."""
    assert isinstance(model.network, GenerationMixin)
    stops, width = model.stop_tokens(), max(map(len, prompts))
    ids = [[0] * (width - len(prompt)) + prompt for prompt in prompts]
    mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
    torch.manual_seed(sampling.seed)
    with torch.inference_mode():
        rows = model.network.generate(
            torch.tensor(ids, device=model.device),
            attention_mask=torch.tensor(mask, device=model.device),
            do_sample=True,
            temperature=sampling.sample_temperature,
            top_k=50,
            top_p=1.0,
            num_return_sequences=len(sampling.temperatures),
            max_new_tokens=sampling.max_tokens,
            eos_token_id=sorted(stops),
            pad_token_id=min(stops),
        )[:, width:].tolist()
    return sum(next((n for n, t in enumerate(row, 1) if t in stops), len(row)) for row in rows)


def loop(model: LocalModel, prompts: Sequence[list[int]], max_tokens: int, seconds: float) -> int:
    """Whole answers, one at a time, until the time is up. More would not change its speed."""
    tokens, deadline = 0, time.perf_counter() + seconds
    for prompt in prompts:
        tokens += generate(model, [prompt], Sampling(samples=0, max_tokens=max_tokens))
        if time.perf_counter() > deadline:
            break
    return tokens


def speed(name: str, write: Callable[[], int]) -> float:
    # On one thread, processor time is the same measure without other programs' noise.
    is_alone = torch.get_num_threads() == 1 and chosen_device()[0] == "cpu"
    clock = time.process_time if is_alone else time.perf_counter
    start = clock()
    tokens, seconds = write(), clock() - start
    print(f"| {name} | {tokens} | {seconds:.1f} | {tokens / seconds:.1f} |", flush=True)
    return tokens / seconds


def warmed(model: LocalModel, prompts: Sequence[list[int]]) -> LocalModel:
    for write in (ours, generate):
        write(model, [prompts[0][:8]], Sampling(samples=0, max_tokens=2))
    return model


def against_llama_cpp(model: LocalModel, prompts: Sequence[list[int]], sampling: Sampling) -> float:
    """Every row runs to the limit, so both do the same work. The peer's faster cache counts."""
    from benchmarks.llama_cpp_peer import LlamaCpp
    from tests.models.gguf_file import write_gguf

    def tokens(decode: Callable[..., list[list[int]]], last: object) -> int:
        return sum(map(len, decode(prompts, sampling, last)))

    with tempfile.TemporaryDirectory() as folder:
        peer = LlamaCpp(write_gguf(model.name, Path(folder, "q8.gguf")), torch.get_num_threads())
        peer.decode([prompts[0][:8]], Sampling(samples=0, max_tokens=2), unified_cache=True)
        first = speed("llama.cpp, Q8_0, one cache", partial(tokens, peer.decode, True))
        own = speed(f"ClaimSieve, {model.precision}, no stops", partial(tokens, model.decode, ()))
        second = speed("llama.cpp, Q8_0, a cache a row", partial(tokens, peer.decode, False))
    return own / max(first, second)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--precision")
    parser.add_argument("--questions", type=int, default=4)
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument("--max-tokens", type=int, default=Sampling().max_tokens)
    parser.add_argument("--loop-seconds", type=float, default=20)
    parser.add_argument("--against", choices=["generate", "llama.cpp"], help="default: both")
    options = parser.parse_args()
    has_peer = bool(find_spec("llama_cpp") and find_spec("gguf")) and "SmolLM2" in options.model
    if options.against == "llama.cpp" and not has_peer:
        parser.error("this needs a SmolLM2 model, and the packages llama-cpp-python and gguf")

    sampling = Sampling(samples=options.samples, max_tokens=options.max_tokens)
    model = LocalModel(options.model, options.precision)
    questions = [draw_problem(1, number).question for number in range(options.questions)]
    prompts = [model.encode_prompt(answer_prompt(ANSWER, question)) for question in questions]
    print(
        f"{model.id} on {model.device}, {torch.get_num_threads()} threads: {len(prompts)} "
        f"questions × {options.samples + 1} answers of at most {options.max_tokens} tokens\n"
    )
    print("| sampler | tokens | seconds | tokens a second |\n|---|---|---|---|")
    warmed(model, prompts)
    ratios = []
    if has_peer and options.against != "generate":
        ratios.append((against_llama_cpp(model, prompts, sampling), "llama.cpp", OVER_LLAMA_CPP))
    if options.against != "llama.cpp":
        own = speed(f"ClaimSieve, {model.precision}", partial(ours, model, prompts, sampling))
        batched = speed(
            f"batched generate, {model.precision}", partial(generate, model, prompts, sampling)
        )
        # Both precisions at once may not fit in memory.
        del model
        gc.collect()
        plain = warmed(LocalModel(options.model, "float32"), prompts)
        single = speed(
            "generate one at a time, float32",
            partial(loop, plain, prompts, options.max_tokens, options.loop_seconds),
        )
        ratios += [
            (own / single, "the loop", OVER_LOOP),
            (own / batched, "batched generate", OVER_BATCH),
        ]
    print()
    for ratio, peer, target in ratios:
        print(f"{ratio:.2f} times {peer} (target {target:g})")
    return int(any(ratio < target for ratio, _, target in ratios))


if __name__ == "__main__":
    sys.exit(main())
