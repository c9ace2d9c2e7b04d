"""Batched sampling: each prompt is computed once, and finished rows leave the batch."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import rms_norm, scaled_dot_product_attention
from transformers import DynamicCache, GenerationMixin, LogitsProcessorList, PreTrainedModel
from transformers.cache_utils import DynamicLayer

from claimsieve.hashing import digest
from claimsieve.models.interface import Sampling
from claimsieve.models.quantise import products

_TOP_K = 50
_BLOCK = 64
_LEAN_FAMILIES = ("llama", "mistral", "qwen2", "qwen3")

# Hears, after each step, the tokens so far of the first prompt's answer and samples.
OnTokens = Callable[[list[list[int]]], None]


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
        start = self.length
        self.length += key_states.shape[2]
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


class Batch:
    """`copies` rows for each prompt, growing a token at a time. `logits` is [rows, vocabulary]."""

    def __init__(
        self, network: PreTrainedModel, prompts: Sequence[list[int]], copies: int, room: int
    ) -> None:
        self.network = network
        device = network.device
        width = max(map(len, prompts))
        ids = torch.tensor([[0] * (width - len(p)) + p for p in prompts], device=device)
        self.mask = torch.tensor(
            [[0] * (width - len(p)) + [1] * len(p) for p in prompts], device=device
        )
        self.cache = DynamicCache(config=network.config)
        self._read(ids, (self.mask.cumsum(1) - 1).clamp_min(0))
        source = torch.arange(len(prompts), device=device).repeat_interleave(copies)
        _fan_out(self.cache, source, width + room)
        self.logits: Tensor = self.logits[source]
        self.mask = self.mask[source]

    def keep(self, rows: Tensor) -> None:
        self.cache.reorder_cache(rows)  # type: ignore[arg-type]
        self.mask = self.mask[rows]

    def extend(self, tokens: Tensor) -> None:
        positions = self.mask.sum(dim=1, keepdim=True)
        self.mask = torch.nn.functional.pad(self.mask, (0, 1), value=1)
        self._step(tokens, positions)

    def _step(self, tokens: Tensor, positions: Tensor) -> None:
        self._read(tokens, positions)

    def _read(self, ids: Tensor, positions: Tensor) -> None:
        self.logits = self.network(
            ids,
            attention_mask=self.mask,
            position_ids=positions,
            cache=self.cache,
            logits_to_keep=1,
        ).logits[:, -1]


def suits_lean_step(network: PreTrainedModel) -> bool:
    config = network.config
    is_plain = config.model_type in _LEAN_FAMILIES and not getattr(config, "sliding_window", None)
    return is_plain and network.device.type == "cpu" and network.dtype == torch.float32


def _normed(states: Tensor, norm: Any) -> Tensor:
    return rms_norm(states, states.shape[-1:], norm.weight, norm.variance_epsilon)


class LeanBatch(Batch):
    """The step of Llama and its near relations, with little but the arithmetic.

    On a CPU, transformers' own step spends about as long around the products as in them.
    """

    def _step(self, tokens: Tensor, positions: Tensor) -> None:
        body: Any = self.network.base_model
        states = body.embed_tokens(tokens[:, 0])
        rows = len(tokens)
        # [rows, 1, head width]
        cos, sin = body.rotary_emb(states, positions)
        width = cos.shape[-1]
        sin[..., : width // 2].neg_()
        padding = self.mask.float().log_()[:, None, None]
        for layer, past in zip(body.layers, self.cache.layers, strict=True):
            attention = layer.self_attn
            mlp = layer.mlp
            inputs = _normed(states, layer.input_layernorm)
            projected = products(inputs, attention.q_proj, attention.k_proj, attention.v_proj)
            queries, keys, values = (each.view(rows, -1, width) for each in projected)
            if "q_norm" in attention._modules:
                queries, keys = _normed(queries, attention.q_norm), _normed(keys, attention.k_norm)
            heads = keys.shape[1]
            both = torch.cat([queries, keys], dim=1)
            both = (both * cos).addcmul_(both.roll(width // 2, -1), sin)
            keys, values = past.update(both[:, -heads:, None], values[:, :, None])  # type: ignore[union-attr]
            # The queries that share a key head stand in for a sequence.
            queries = both[:, :-heads].view(rows, heads, -1, width)
            mixed = scaled_dot_product_attention(queries, keys, values, padding)
            states += products(mixed.reshape(rows, -1), attention.o_proj)[0]
            inputs = _normed(states, layer.post_attention_layernorm)
            gate, up = products(inputs, mlp.gate_proj, mlp.up_proj)
            states += products(up.mul_(mlp.act_fn(gate)), mlp.down_proj)[0]
        self.logits = self.network.get_output_embeddings()(_normed(states, body.norm))


def _uniforms(prompts: Sequence[list[int]], sampling: Sampling, device: torch.device) -> Tensor:
    """[rows, steps]. Each row has its own stream, so its text does not depend on its batch."""
    copies = len(sampling.temperatures)
    seeds = [int(digest(sampling.seed, p, copy), 16) for p in prompts for copy in range(copies)]
    streams = np.stack([np.random.default_rng(seed).random(sampling.max_tokens) for seed in seeds])
    return torch.tensor(streams, dtype=torch.float32, device=device)


def _likeliest(logits: Tensor) -> tuple[Tensor, Tensor]:
    """As `topk`, but quicker: the best k tokens lie in the k blocks with the best peaks."""
    rows, size = logits.shape
    if size % _BLOCK or size < _BLOCK * _TOP_K:
        return logits.topk(min(_TOP_K, size))
    blocks = logits.reshape(rows, -1, _BLOCK)
    best = blocks.amax(dim=-1).topk(_TOP_K).indices
    top, places = blocks.take_along_dim(best[:, :, None], dim=1).flatten(1).topk(_TOP_K)
    return top, best.gather(1, places // _BLOCK) * _BLOCK + places % _BLOCK


def _draw(logits: Tensor, temperatures: Tensor, uniforms: Tensor) -> Tensor:
    top, tokens = _likeliest(logits.float())
    # NaN sorts above every number.
    if not top[:, 0].isfinite().all():
        raise FloatingPointError
    weights = torch.softmax((top - top[:, :1]) / temperatures.clamp_min(1e-6)[:, None], dim=-1)
    picks = (weights.cumsum(dim=-1)[:, :-1] < uniforms[:, None]).sum(dim=-1, keepdim=True)
    return tokens.gather(1, picks)


@torch.inference_mode()
def decode(
    network: PreTrainedModel,
    prompts: Sequence[list[int]],
    sampling: Sampling,
    stops: Collection[int],
    on_tokens: OnTokens | None = None,
    kind: type[Batch] = Batch,
) -> list[list[int]]:
    """Tokens for each (prompt, temperature), prompt-major. A finished row ends with its stop."""
    device = network.device
    batch = kind(network, prompts, len(sampling.temperatures), sampling.max_tokens)
    temperatures = torch.tensor(sampling.temperatures * len(prompts), device=device)
    uniforms = _uniforms(prompts, sampling, device)
    written: list[list[int]] = [[] for _ in uniforms]
    rows = torch.arange(len(written), device=device)
    for step in range(sampling.max_tokens):
        tokens = _draw(batch.logits, temperatures[rows], uniforms[rows, step])
        drawn = tokens[:, 0].tolist()
        for row, token in zip(rows.tolist(), drawn, strict=True):
            written[row].append(token)
        if on_tokens:
            on_tokens(written[: len(sampling.temperatures)])
        running = [token not in stops for token in drawn]
        if not any(running) or step + 1 == sampling.max_tokens:
            break
        if not all(running):
            kept = torch.tensor(_fill_gaps(running), device=device)
            batch.keep(kept)
            rows, tokens = rows[kept], tokens[kept]
        batch.extend(tokens)
    return written


@torch.inference_mode()
def decode_plainly(
    network: PreTrainedModel,
    prompts: Sequence[list[int]],
    sampling: Sampling,
    stops: Collection[int],
    on_tokens: OnTokens | None = None,
) -> list[list[int]]:
    """The same tokens as `decode`, by the model's own `generate`, one prompt at a time."""
    rows = []
    for number, prompt in enumerate(prompts):
        rows += _generated(network, prompt, sampling, stops, None if number else on_tokens)
    return rows


def _generated(
    network: PreTrainedModel,
    prompt: list[int],
    sampling: Sampling,
    stops: Collection[int],
    on_tokens: OnTokens | None,
) -> list[list[int]]:
    assert isinstance(network, GenerationMixin)
    temperatures = torch.tensor(sampling.temperatures, device=network.device)
    uniforms = _uniforms([prompt], sampling, network.device)
    written: list[list[int]] = [[] for _ in uniforms]

    def leave_one_token(ids: Tensor, logits: Tensor) -> Tensor:
        tokens = _draw(logits, temperatures, uniforms[:, ids.shape[1] - len(prompt)])
        for row, token in zip(written, tokens[:, 0].tolist(), strict=True):
            if not row or row[-1] not in stops:
                row.append(token)
        if on_tokens:
            on_tokens(written)
        return torch.full_like(logits, -torch.inf).scatter_(1, tokens, 0.0)

    ids = torch.tensor([prompt] * len(written), device=network.device)
    network.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        logits_processor=LogitsProcessorList([leave_one_token]),
        do_sample=False,
        num_beams=1,
        repetition_penalty=1.0,
        max_new_tokens=sampling.max_tokens,
        eos_token_id=sorted(stops) or None,
        pad_token_id=min(stops, default=0),
    )
    return written
