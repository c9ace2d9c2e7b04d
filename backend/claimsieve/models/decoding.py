"""Batched sampling: each prompt is computed once, and finished rows leave the batch."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache, PreTrainedModel
from transformers.cache_utils import DynamicLayer

from claimsieve.hashing import digest
from claimsieve.models.interface import Sampling

_TOP_K = 50


class _ReservedLayer(DynamicLayer):
    """A key-value cache written in place. The stock one copies itself for every token."""

    def __init__(self, filled: DynamicLayer, rows: Tensor, room: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.is_initialized = True
        self.length = filled.get_seq_length()
        self.buffers = []
        for states in (filled.keys, filled.values):
            assert states is not None
            buffer = states.new_empty(len(rows), states.shape[1], room, states.shape[3])
            buffer[:, :, : self.length] = states[rows]
            self.buffers.append(buffer)

    def get_seq_length(self) -> int:
        return self.length

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        start, self.length = self.length, self.length + key_states.shape[2]
        keys, values = (buffer[: len(key_states), :, : self.length] for buffer in self.buffers)
        keys[:, :, start:], values[:, :, start:] = key_states, value_states
        return keys, values

    def reorder_cache(self, beam_idx: Tensor) -> None:
        moved = torch.nonzero(beam_idx != torch.arange(len(beam_idx), device=beam_idx.device))[:, 0]
        for buffer in self.buffers:
            buffer[moved, :, : self.length] = buffer[beam_idx[moved], :, : self.length]


def _fan_out(cache: DynamicCache, rows: Tensor, room: int) -> None:
    for position, layer in enumerate(cache.layers):
        if type(layer) is DynamicLayer:
            cache.layers[position] = _ReservedLayer(layer, rows, room)
        else:
            layer.reorder_cache(rows)  # type: ignore[arg-type]


def _fill_gaps(running: Sequence[bool]) -> list[int]:
    """The running rows, ordered so that the fewest move: the last ones take the freed places."""
    count = sum(running)
    spare = [row for row in range(count, len(running)) if running[row]]
    return [row if running[row] else spare.pop() for row in range(count)]


def _draw(logits: Tensor, temperatures: Tensor, uniforms: Tensor) -> Tensor:
    top, tokens = logits.float().topk(min(_TOP_K, logits.shape[-1]))
    weights = torch.softmax((top - top[:, :1]) / temperatures.clamp_min(1e-6)[:, None], dim=-1)
    picks = (weights.cumsum(dim=-1)[:, :-1] < uniforms[:, None]).sum(dim=-1, keepdim=True)
    return tokens.gather(1, picks)


@torch.inference_mode()
def decode(
    network: PreTrainedModel,
    prompts: Sequence[list[int]],
    sampling: Sampling,
    stops: Collection[int],
    on_tokens: Callable[[list[int]], None] | None = None,
) -> list[list[int]]:
    """Tokens for each (prompt, temperature), prompt-major. A finished row ends with its stop."""
    device, copies = network.device, len(sampling.temperatures)
    width = max(map(len, prompts))
    ids = torch.tensor([[0] * (width - len(p)) + p for p in prompts], device=device)
    mask = torch.tensor([[0] * (width - len(p)) + [1] * len(p) for p in prompts], device=device)
    cache = DynamicCache(config=network.config)
    logits = network(
        ids,
        attention_mask=mask,
        position_ids=(mask.cumsum(1) - 1).clamp_min(0),
        cache=cache,
        logits_to_keep=1,
    ).logits[:, -1]

    source = torch.arange(len(prompts), device=device).repeat_interleave(copies)
    _fan_out(cache, source, width + sampling.max_tokens)
    logits, mask = logits[source], mask[source]
    temperatures = torch.tensor(sampling.temperatures * len(prompts), device=device)
    # Each row has its own random stream, so its text does not depend on its batch.
    seeds = [int(digest(sampling.seed, p, copy), 16) for p in prompts for copy in range(copies)]
    streams = np.stack([np.random.default_rng(seed).random(sampling.max_tokens) for seed in seeds])
    uniforms = torch.tensor(streams, dtype=torch.float32, device=device)

    written: list[list[int]] = [[] for _ in seeds]
    rows = torch.arange(len(seeds), device=device)
    for step in range(sampling.max_tokens):
        tokens = _draw(logits, temperatures[rows], uniforms[rows, step])
        drawn = tokens[:, 0].tolist()
        for row, token in zip(rows.tolist(), drawn, strict=True):
            written[row].append(token)
        if on_tokens:
            on_tokens(written[0])
        running = [token not in stops for token in drawn]
        if not any(running) or step + 1 == sampling.max_tokens:
            break
        if not all(running):
            kept = torch.tensor(_fill_gaps(running), device=device)
            cache.reorder_cache(kept)  # type: ignore[arg-type]
            rows, tokens, mask = rows[kept], tokens[kept], mask[kept]
        positions = mask.sum(dim=1, keepdim=True)
        mask = torch.nn.functional.pad(mask, (0, 1), value=1)
        logits = network(tokens, attention_mask=mask, position_ids=positions, cache=cache).logits[
            :, -1
        ]
    return written
