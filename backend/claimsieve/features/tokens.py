"""A language model's view of a text, token by token."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TokenScores:
    """Parallel lists, in nats. Token i ends at character `ends[i]` of the text."""

    ends: list[int]
    logprobs: list[float]
    entropies: list[float]
    best_logprobs: list[float]
