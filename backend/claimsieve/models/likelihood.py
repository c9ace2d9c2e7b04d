"""How likely a local model finds each token of a text, and each opening of its reply."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from transformers import DynamicCache, PreTrainedModel

from claimsieve.models.devices import by_length

_LOGIT_ROWS = 128

# For the last `count` tokens of each text, piece by piece: its row, [tokens, vocabulary], [tokens].
Logits = Iterator[tuple[int, Tensor, Tensor]]


@dataclass(frozen=True)
class _Window:
    """Tokens for one pass. The last `scored` of them are the ones that it reports on."""

    exchange: int
    tokens: list[int]
    scored: int


def _windows(exchange: int, prompt: list[int], reply: list[int], context: int) -> Iterator[_Window]:
    """Past the context length, each window sees the prompt's end and the latest reply text."""
    if len(prompt) + len(reply) <= context:
        yield _Window(exchange, prompt + reply, len(reply))
        return
    prompt = prompt[-(context // 3) :]
    room = context - len(prompt)
    done = 0
    while done < len(reply):
        start = max(0, done - room // 2)
        end = min(len(reply), start + room)
        yield _Window(exchange, prompt + reply[start:end], end - done)
        done = end


def _head(network: PreTrainedModel, states: Tensor) -> Tensor:
    logits: Tensor = network.get_output_embeddings()(states).float()
    # Some families rescale logits after the output layer.
    config = network.config.get_text_config()
    logits *= getattr(config, "logit_scale", 1.0) / getattr(config, "logits_scaling", 1.0)
    if cap := getattr(config, "final_logit_softcapping", None):
        logits = torch.tanh(logits / cap) * cap
    return logits


def fast_logits(
    network: PreTrainedModel, batch: Sequence[list[int]], counts: Sequence[int]
) -> Logits:
    """Runs the body once for the batch, and the output layer on a few tokens at a time."""
    width = max(map(len, batch))
    # Padding on the right needs no mask: a causal model never looks ahead.
    ids = torch.tensor([row + [0] * (width - len(row)) for row in batch], device=network.device)
    states = network.base_model(ids, use_cache=False).last_hidden_state
    for row, (tokens, count) in enumerate(zip(batch, counts, strict=True)):
        end = len(tokens)
        for start in range(end - count, end, _LOGIT_ROWS):
            stop = min(start + _LOGIT_ROWS, end)
            yield row, _head(network, states[row, start - 1 : stop - 1]), ids[row, start:stop]


def plain_logits(
    network: PreTrainedModel, batch: Sequence[list[int]], counts: Sequence[int]
) -> Logits:
    """The model's own forward pass, one text at a time."""
    for row, (tokens, count) in enumerate(zip(batch, counts, strict=True)):
        ids = torch.tensor([tokens], device=network.device)
        logits = network(ids, use_cache=False, logits_to_keep=count + 1).logits[0, -count - 1 : -1]
        targets = ids[0, -count:].split(_LOGIT_ROWS)
        for some, predicted in zip(logits.split(_LOGIT_ROWS), targets, strict=True):
            yield row, some.float(), predicted


def _statistics(logits: Tensor, targets: Tensor) -> Tensor:
    logprobs = logits.log_softmax(dim=-1)
    chosen = logprobs.gather(1, targets[:, None])[:, 0]
    entropy = -(logprobs.exp() * logprobs).sum(dim=-1)
    statistics = torch.stack([chosen, entropy, logprobs.amax(dim=-1)], dim=1).cpu()
    if not statistics.isfinite().all():
        raise FloatingPointError
    return statistics


@torch.inference_mode()
def token_statistics(
    network: PreTrainedModel,
    exchanges: Sequence[tuple[list[int], list[int]]],
    context: int,
    is_fast: bool = True,
) -> list[Tensor]:
    """For each (prompt, reply), [reply tokens, 3]: log-probability, entropy, the best token's."""
    windows = [
        window
        for position, (prompt, reply) in enumerate(exchanges)
        if reply
        for window in _windows(position, prompt, reply, context)
    ]
    logits_of = fast_logits if is_fast else plain_logits

    def read(places: list[int]) -> list[list[Tensor]]:
        texts = [windows[place].tokens for place in places]
        counts = [windows[place].scored for place in places]
        pieces: list[list[Tensor]] = [[] for _ in places]
        for row, logits, targets in logits_of(network, texts, counts):
            pieces[row].append(_statistics(logits, targets))
        return pieces

    by_window = by_length(read, [len(each.tokens) for each in windows], network.device.type)
    by_exchange = [[torch.empty(0, 3)] for _ in exchanges]
    for window, pieces in zip(windows, by_window, strict=True):
        by_exchange[window.exchange] += pieces
    return [torch.cat(pieces) for pieces in by_exchange]


def shared_logits(network: PreTrainedModel, prompts: Sequence[list[int]]) -> Iterator[Tensor]:
    """Each prompt's next-token logits. What it shares with the last prompt is not read again."""
    # Without a config every layer keeps its whole past, so that any of it can be cut off.
    cache = DynamicCache()
    previous: list[int] = []
    for prompt in prompts:
        matches = [a == b for a, b in zip(previous, prompt[:-1], strict=False)]
        shared = [*matches, False].index(False)
        if shared < len(previous):
            cache.crop(shared - len(previous))
        ids = torch.tensor([prompt[shared:]], device=network.device)
        yield network(ids, cache=cache, use_cache=True, logits_to_keep=1).logits[0, -1]
        previous = prompt


def separate_logits(network: PreTrainedModel, prompts: Sequence[list[int]]) -> Iterator[Tensor]:
    for prompt in prompts:
        ids = torch.tensor([prompt], device=network.device)
        yield network(ids, use_cache=False, logits_to_keep=1).logits[0, -1]


@torch.inference_mode()
def opening_chances(
    network: PreTrainedModel,
    prompts: Sequence[list[int]],
    groups: Sequence[list[int]],
    is_fast: bool = True,
) -> list[list[float]]:
    """For each prompt, the chance that its next token is in each group."""
    chances = []
    for logits in (shared_logits if is_fast else separate_logits)(network, prompts):
        shares = logits.float().softmax(dim=-1)
        if not shares.isfinite().all():
            raise FloatingPointError
        chances.append([float(shares[group].sum()) for group in groups])
    return chances
