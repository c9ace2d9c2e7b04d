"""Natural language inference: whether one text entails or contradicts another."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from pydantic import TypeAdapter
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AutoModelForSequenceClassification, PreTrainedConfig, PreTrainedModel
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from claimsieve.errors import ClaimSieveError
from claimsieve.models.cached import remembered
from claimsieve.models.checkpoint import Classifier
from claimsieve.models.devices import by_length
from claimsieve.models.quantise import INTEGER_PRECISIONS, int7_is_fast, products
from claimsieve.progress import pause
from claimsieve.store.cache import Cache

Pair = tuple[str, str]


class Relation(NamedTuple):
    """Log-odds. For a model with two labels, all that is not entailed counts as contradicted."""

    entails: float
    contradicts: float


_RELATIONS = Cache("relations", TypeAdapter(Relation))
_LONGEST_PAIR = 1024
# The default model reads this many in about 0.2 s on one core.
_TOKENS_IN_A_SLICE = 200


def _is_deberta_v3(config: PreTrainedConfig) -> bool:
    """Whether the network has the layout that `LeanDeberta` computes."""
    return bool(
        config.model_type == "deberta-v2"
        and config.relative_attention
        and getattr(config, "share_att_key", False)
        and getattr(config, "position_buckets", 0) > 0
        and set(config.pos_att_type or ()) == {"c2p", "p2c"}
        and not config.position_biased_input
        and not config.type_vocab_size
        and not getattr(config, "conv_kernel_size", 0)
    )


def _by_distance(scores: Tensor) -> Tensor:
    """Turns [heads, token, distance] into [heads, token, other token], without copying.

    For n tokens, the distances from a token to another run from 1 − n to n − 1.
    """
    heads, tokens, distances = scores.shape
    strides = (tokens * distances, distances - 1, 1)
    return scores.as_strided((heads, tokens, tokens), strides, tokens - 1)


class LeanDeberta:
    """DeBERTa's forward pass for a CPU, with little but the arithmetic.

    Transformers projects all 512 relative positions again in each layer of each batch, and
    multiplies every token with all of them. Here they are projected once, and only those in reach
    are used.
    """

    @torch.inference_mode()
    def __init__(self, network: Any, window: int) -> None:
        self.network = network
        self.window = window
        self.heads = network.config.num_attention_heads
        # Three scores add up: content with content, with position, and position with content.
        self.scale = (3 * network.config.hidden_size / self.heads) ** -0.5
        encoder = network.base_model.encoder
        span = encoder.position_buckets
        distances = torch.arange(1 - window, window)
        buckets = make_log_bucket_position(distances, span, encoder.max_relative_positions).long()
        embeddings = encoder.get_rel_embedding()
        before = embeddings[(span - buckets).clamp(0, 2 * span - 1)]
        after = embeddings[(span + buckets).clamp(0, 2 * span - 1)]
        attentions = [layer.attention.self for layer in encoder.layer]
        self.positions = [
            (self._split(each.key_proj(before)), self._split(each.query_proj(after)))
            for each in attentions
        ]

    def logits(self, tokens: list[int]) -> Tensor:
        """[1, labels], from the tokens of one pair."""
        body = self.network.base_model
        states = body.embeddings(torch.tensor([tokens]))[0]
        for layer, positions in zip(body.encoder.layer, self.positions, strict=True):
            if len(tokens) > _TOKENS_IN_A_SLICE:
                pause()
            each = layer.attention.self
            projected = products(states, each.query_proj, each.key_proj, each.value_proj)
            queries, keys, values = map(self._split, projected)
            mixed = self._attend(queries, keys, values, *positions)
            if layer is body.encoder.layer[-1]:
                # The verdict is read from the first token alone.
                states, mixed = states[:1], mixed[:1]
            states = layer.attention.output(mixed, states)
            states = layer.output(layer.intermediate(states), states)
        logits: Tensor = self.network.classifier(self.network.pooler(states[None]))
        return logits

    def _split(self, states: Tensor) -> Tensor:
        """[tokens, width] as [heads, tokens, head width]."""
        return states.view(len(states), self.heads, -1).transpose(0, 1)

    def _attend(
        self,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        position_keys: Tensor,
        position_queries: Tensor,
    ) -> Tensor:
        tokens = queries.shape[1]
        in_reach = slice(self.window - tokens, self.window + tokens - 1)
        to_positions = _by_distance(queries @ position_keys[:, in_reach].mT)
        from_positions = _by_distance(keys @ position_queries[:, in_reach].mT)
        bias = (to_positions + from_positions.mT).mul_(self.scale)
        mixed = scaled_dot_product_attention(
            queries[None], keys[None], values[None], bias[None], scale=self.scale
        )
        return mixed[0].transpose(0, 1).flatten(1)


def _log_odds(logits: Tensor, label: int) -> Tensor:
    others = [place for place in range(logits.shape[1]) if place != label]
    return logits[:, label] - logits[:, others].logsumexp(dim=1)


class InferenceModel(Classifier):
    def _default_precision(self) -> str:
        # Unlike int8, it is fast on any x86 processor, so a filter is as fast where it is served.
        return "int7" if self.device == "cpu" and int7_is_fast() else "float32"

    def _spared(self, network: PreTrainedModel) -> set[torch.nn.Module]:
        return set(network.modules()) - set(network.base_model.modules())

    @cached_property
    def labels(self) -> tuple[int, int]:
        """The places of entailment and contradiction, which differ from model to model."""
        names = {int(place): name.lower() for place, name in (self.config.id2label or {}).items()}
        entails = [place for place, name in names.items() if name.startswith(("entail", "support"))]
        others = [place for place in names if place not in entails]
        if len(others) > 1:
            others = [place for place in others if names[place].startswith(("contra", "refute"))]
        if len(entails) != 1 or len(others) != 1:
            raise ClaimSieveError(
                f"{self.name} is not an entailment model: `id2label` in its config.json must name "
                f"`entailment` and what stands against it, but has {', '.join(names.values()):.80}."
            )
        return entails[0], others[0]

    @cached_property
    def network(self) -> PreTrainedModel:
        return self.load_whole(AutoModelForSequenceClassification)

    @cached_property
    def _lean(self) -> LeanDeberta | None:
        is_suited = self.device == "cpu" and self.network.dtype == torch.float32
        if is_suited and _is_deberta_v3(self.config):
            return LeanDeberta(self.network, min(self.window, _LONGEST_PAIR))
        return None

    def relations(self, pairs: Sequence[Pair]) -> list[Relation]:
        """Read each (premise, hypothesis)."""
        return self._recent.replies(
            pairs, lambda new: remembered(_RELATIONS, self.id.model_dump(), new, self._compute)
        )

    @torch.inference_mode()
    def _compute(self, pairs: list[Pair]) -> list[Relation]:
        labels = self.labels
        with self._lock, self.running():
            lean = self._lean
            network = self.network
            encoded = self.tokenizer(
                [premise for premise, _ in pairs],
                [hypothesis for _, hypothesis in pairs],
                truncation=True,
                max_length=min(self.window, _LONGEST_PAIR),
                # A "[SEP]" in the text stays text.
                split_special_tokens=True,
            )

        def read(places: list[int]) -> list[Relation]:
            pause()
            batch = {name: [rows[place] for place in places] for name, rows in encoded.items()}
            if lean:
                logits = lean.logits(*batch["input_ids"])
            else:
                padded = self.tokenizer.pad(batch, return_tensors="pt")
                logits = network(**padded.to(self.device)).logits.float()
            if not logits.isfinite().all():
                raise FloatingPointError
            odds = torch.stack([_log_odds(logits, label) for label in labels], dim=1)
            return [Relation(*each) for each in odds.tolist()]

        with self.running():
            if self.device != "cpu" and self.precision not in INTEGER_PRECISIONS:
                return by_length(read, list(map(len, encoded["input_ids"])), self.device)
            # Rounding to whole numbers would magnify the last bits that a batch changes.
            return [relation for place in range(len(pairs)) for relation in read([place])]
