"""Speed and memory of the local models on a CUDA GPU: python -m benchmarks.gpu

The models have the published shapes and random weights, so nothing is downloaded. Weights do not
change the speed, except that no reply ends before the token limit.
"""

import os
import random
import string
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    PreTrainedModel,
)

from claimsieve.models import DEVICE_VARIABLE
from claimsieve.models.cached import FORGET_VARIABLE
from claimsieve.models.choice import ModelChoice
from claimsieve.models.decoding import decode
from claimsieve.models.entailment import InferenceModel
from claimsieve.models.interface import Sampling
from claimsieve.models.likelihood import token_statistics
from tests.models.tiny import save_tiny_model

# The shape of cross-encoder/nli-deberta-v3-xsmall.
ENTAILMENT = {
    "hidden_size": 384,
    "pooler_hidden_size": 384,
    "intermediate_size": 1536,
    "num_hidden_layers": 12,
    "num_attention_heads": 6,
    "relative_attention": True,
    "position_buckets": 256,
    "share_att_key": True,
    "pos_att_type": ["p2c", "c2p"],
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
    "initializer_range": 0.05,
    "id2label": dict(enumerate(["contradiction", "entailment", "neutral"])),
}
WRITERS: dict[str, dict[str, Any]] = {
    "SmolLM2-1.7B": {
        "model_type": "llama",
        "vocab_size": 49152,
        "hidden_size": 2048,
        "intermediate_size": 8192,
        "num_hidden_layers": 24,
        "num_attention_heads": 32,
        "tie_word_embeddings": True,
    },
    "Qwen2.5-7B": {
        "model_type": "qwen2",
        "vocab_size": 152064,
        "hidden_size": 3584,
        "intermediate_size": 18944,
        "num_hidden_layers": 28,
        "num_attention_heads": 28,
        "num_key_value_heads": 4,
    },
}
# Eight answers of six claims, as `fit` reads them.
CLAIMS_AT_ONCE = 48
PROMPT_TOKENS = 100
SAMPLING = Sampling(samples=4, max_tokens=320)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def entailment() -> None:
    """The tokenizer has one token a character, and a pair has 40 to 140, as in RAGTruth."""
    rng = random.Random(0)
    letters = partial(rng.choices, string.ascii_letters)
    pairs = [("".join(letters(k=rng.randint(20, 120))), "".join(letters(k=20))) for _ in range(528)]
    config = AutoConfig.for_model("deberta-v2", **ENTAILMENT)
    os.environ[FORGET_VARIABLE] = "1"
    readings = []
    print("| entailment on | claims a second |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        network = AutoModelForSequenceClassification.from_config(config)
        save_tiny_model(folder, network)  # type: ignore[no-untyped-call]
        for device in ("cpu", "cuda"):
            os.environ[DEVICE_VARIABLE] = device
            model = InferenceModel(ModelChoice(folder))
            model.tokenizer.pad_token = "<unk>"
            first, *timed = (
                partial(model.relations, pairs[start : start + CLAIMS_AT_ONCE])
                for start in range(0, len(pairs), CLAIMS_AT_ONCE)
            )
            readings.append(torch.tensor(first()))
            print(f"| {device} | {len(timed) * CLAIMS_AT_ONCE / sum(map(seconds, timed)):,.0f} |")
    print(f"\nThe CPU used {torch.get_num_threads()} threads.")
    print(f"The log-odds differ by at most {(readings[0] - readings[1]).abs().max():.1e}.\n")


def generated(network: PreTrainedModel, prompts: list[list[int]]) -> None:
    ids = torch.tensor(prompts, device="cuda")
    network.generate(  # type: ignore[operator]
        ids,
        attention_mask=torch.ones_like(ids),
        do_sample=True,
        num_return_sequences=len(SAMPLING.temperatures),
        max_new_tokens=SAMPLING.max_tokens,
        min_new_tokens=SAMPLING.max_tokens,
        pad_token_id=0,
    )


def writing(name: str) -> None:
    with torch.device("cuda"):
        config = AutoConfig.for_model(**WRITERS[name])
        network = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    generated(network, [[1] * PROMPT_TOKENS])
    for questions in (8, 64):
        prompts = torch.randint(1000, (questions, PROMPT_TOKENS)).tolist()
        exchanges = [(prompt, [1] * SAMPLING.max_tokens) for prompt in prompts]
        tokens = questions * SAMPLING.max_tokens
        written = tokens * len(SAMPLING.temperatures)
        torch.cuda.reset_peak_memory_stats()
        ours = seconds(partial(decode, network, prompts, SAMPLING, ()))
        memory = torch.cuda.max_memory_allocated() / 1e9
        theirs = seconds(partial(generated, network, prompts))
        rescoring = seconds(partial(token_statistics, network, exchanges, 4096))
        print(
            f"| {name} | {questions} | {written / ours:,.0f} | {theirs / ours:.2f} | "
            f"{memory:.0f} GB | {tokens / rescoring:,.0f} |",
            flush=True,
        )


def main() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("This benchmark needs a CUDA GPU.")
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    entailment()
    print("| shape | questions | tokens written a second | against `generate` | memory | ", end="")
    print("tokens rescored a second |\n|---|---|---|---|---|---|")
    for name in WRITERS:
        writing(name)


if __name__ == "__main__":
    main()
