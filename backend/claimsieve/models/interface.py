"""What ClaimSieve needs from a language model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any, Protocol

from claimsieve.data.answers import Turn
from claimsieve.data.origin import ModelId
from claimsieve.errors import ClaimSieveError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# vLLM, SGLang and llama.cpp know the first switch. OpenAI and Ollama know the second.
NO_THINKING: dict[str, Any] = {
    "chat_template_kwargs": {"enable_thinking": False},
    "reasoning_effort": "none",
}

OnText = Callable[[str], None]
# What a user says, or a whole chat that ends with it.
Prompt = str | tuple[Turn, ...]


def messages(prompt: Prompt) -> list[dict[str, str]]:
    turns = (Turn("user", prompt),) if isinstance(prompt, str) else prompt
    return [turn._asdict() for turn in turns]


@dataclass(frozen=True)
class Sampling:
    """One answer, and `samples` more to compare it with."""

    samples: int = 4
    max_tokens: int = 320
    answer_temperature: float = 0.0
    sample_temperature: float = 0.7
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("samples", 0), ("max_tokens", 1), ("seed", 0)):
            value = getattr(self, name)
            if not isinstance(value, int) or value < least:
                raise ClaimSieveError(
                    f"{name} must be a whole number, {least} or more, but is {value!r}."
                )
        for name in ("answer_temperature", "sample_temperature"):
            value = getattr(self, name)
            if not isinstance(value, int | float) or not 0 <= value < inf:
                raise ClaimSieveError(f"{name} must be a number, 0 or more, but is {value!r}.")

    @property
    def temperatures(self) -> list[float]:
        return [self.answer_temperature] + [self.sample_temperature] * self.samples


@dataclass(frozen=True)
class Likelihoods:
    """Parallel lists, in nats. Token i ends at character `ends[i]` of the text."""

    ends: list[int]
    logprobs: list[float]
    entropies: list[float]
    best_logprobs: list[float]
    # Only a server fills this in: the tokens that it weighed at each place.
    alternatives: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Completion:
    """A reply without the model's reasoning. With a `refusal`, which says why, it has no text."""

    text: str
    truncated: bool
    # Only a server fills this in, as it cannot be asked to score the text afterwards.
    tokens: Likelihoods | None = None
    refusal: str | None = None
    # Only a server fills these in: the settings that it accepted, such as the token limit, and
    # whether its chat template opened the reasoning.
    request: dict[str, Any] | None = None
    starts_in_reasoning: bool = False

    @classmethod
    def refused(cls, why: str) -> "Completion":
        return cls("", truncated=False, refusal=why)


class LanguageModel(Protocol):
    @property
    def id(self) -> ModelId: ...

    def sample(
        self, prompts: Sequence[Prompt], sampling: Sampling, on_text: OnText | None = None
    ) -> list[list[Completion]]:
        """For each prompt the answer, then its samples. `on_text` sees the first answer grow."""

    def likelihoods(self, exchanges: Sequence[tuple[str, str]]) -> list[Likelihoods | None]:
        """How likely each token of each (prompt, reply) is. None where the model cannot say."""

    def openings(self, prompts: Sequence[str], words: Sequence[str]) -> list[list[float]]:
        """For each prompt, the chance that the reply opens with each word, in any case.

        All zeros where the model cannot say: for a server, or a prompt that is too long.
        """
