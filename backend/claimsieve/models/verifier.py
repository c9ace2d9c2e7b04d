"""Process reward models: how each family is shown a solution, and where its verdicts are read."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain, islice, pairwise
from typing import Any, NamedTuple

import torch
from pydantic import TypeAdapter
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    AutoModelForCausalLM,
    AutoModelForTokenClassification,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    Qwen2Config,
    Qwen2Model,
    Qwen2PreTrainedModel,
)
from transformers.modeling_outputs import TokenClassifierOutput

from claimsieve.errors import ClaimSieveError, warn
from claimsieve.models.cached import remembered
from claimsieve.models.checkpoint import Classifier
from claimsieve.models.devices import by_length
from claimsieve.models.prompts import defused
from claimsieve.progress import pause
from claimsieve.store.cache import Cache

Solution = tuple[str, tuple[str, ...]]

_REWARDS = Cache("step-rewards", TypeAdapter(list[float]))
# The published verifiers were trained on no more than this, whatever their configs allow.
_LONGEST_WINDOW = 4096


class Convention(ABC):
    """One family's way of marking steps. `kind` is the class that loads its weights."""

    kind: Any

    def __init__(self, tokenizer: PreTrainedTokenizerBase, config: PreTrainedConfig) -> None:
        self.tokenizer = tokenizer
        self.config = config

    def encode(self, question: str, steps: Sequence[str]) -> list[list[int]]:
        """The prompt's tokens, then each step's. A step's verdict is read at its last token.

        Places are counted here and never searched for, so a separator in a step shifts nothing.
        """
        question, *steps = defused([question, *steps], self.tokenizer)
        return self._encode(question, steps)

    @abstractmethod
    def _encode(self, question: str, steps: Sequence[str]) -> list[list[int]]: ...

    def log_odds(
        self, network: PreTrainedModel, inputs: Mapping[str, Tensor], rows: Tensor, places: Tensor
    ) -> Tensor:
        """That the step which ends at each (row, place) is right."""
        logits: Tensor = network(**inputs).logits[rows, places].float()
        return logits[:, 1] - logits[:, 0]

    def _cut(self, pieces: Sequence[str]) -> list[list[int]]:
        """Encoded as one text, as a tokenizer may treat the start of a text differently."""
        encoded = self.tokenizer(
            "".join(pieces), add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        starts = [start for start, _ in encoded["offset_mapping"]]
        ends = [bisect_left(starts, end) for end in accumulate(map(len, pieces))]
        return [encoded["input_ids"][start:end] for start, end in pairwise([0, *ends])]

    def _begun(self, pieces: list[list[int]]) -> list[list[int]]:
        first = self.tokenizer.bos_token_id
        return pieces if first is None else [[first, *pieces[0]], *pieces[1:]]


class _QwenNetwork(Qwen2PreTrainedModel):
    """The checkpoint names code of its own for this head, and that code is never run."""

    def __init__(self, config: Qwen2Config) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.model = Qwen2Model(config)
        self.score = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2))
        self.post_init()  # type: ignore[no-untyped-call]

    def forward(self, **inputs: Tensor) -> TokenClassifierOutput:
        return TokenClassifierOutput(logits=self.score(self.model(**inputs).last_hidden_state))


class QwenMath(Convention):
    kind = _QwenNetwork
    system = "Please reason step by step, and put your final answer within \\boxed{}."

    def _encode(self, question: str, steps: Sequence[str]) -> list[list[int]]:
        turns = [{"role": "system", "content": self.system}, {"role": "user", "content": question}]
        prompt = self.tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, tokenize=False
        )
        return self._cut([str(prompt), *(f"{step}<extra_0>" for step in steps)])


class MathShepherd(Convention):
    """A language model that would write + or - after each step's tag."""

    kind = AutoModelForCausalLM

    def _encode(self, question: str, steps: Sequence[str]) -> list[list[int]]:
        bare = (re.sub(r"(?i)^step \d+[:.]\s*", "", step) for step in steps)
        lines = [f"Step {number}: {step} ки" for number, step in enumerate(bare, 1)]
        pieces = [("\n" if place else " ") + line for place, line in enumerate(lines)]
        return self._begun(self._cut([question, *pieces]))

    def log_odds(
        self, network: PreTrainedModel, inputs: Mapping[str, Tensor], rows: Tensor, places: Tensor
    ) -> Tensor:
        kept, columns = places.unique(return_inverse=True)
        logits: Tensor = network(**inputs, logits_to_keep=kept).logits[rows, columns].float()
        good, bad = (piece[-1] for piece in self._cut(["+", " -"]))
        if logits.softmax(dim=1)[:, [good, bad]].sum(dim=1).mean() < 0.5:
            warn(
                f"{self.config.name_or_path} seldom answers a step's tag with + or -, as "
                "Math-Shepherd does. If it is a chat model, use it as a judge."
            )
        return logits[:, good] - logits[:, bad]


class Trl(Convention):
    """TRL does not save its separator. A `step_separator` in config.json replaces its default."""

    kind = AutoModelForTokenClassification

    def _encode(self, question: str, steps: Sequence[str]) -> list[list[int]]:
        texts = [getattr(self.config, "step_separator", "\n"), question, *steps]
        encoded = self.tokenizer(texts, add_special_tokens=False, verbose=False)
        separator, prompt, *pieces = encoded["input_ids"]
        # Some tokenizers drop white space, and a step must still have a token to be read at.
        blank = [self.tokenizer.unk_token_id or 0]
        return self._begun([prompt, *(piece + separator or blank for piece in pieces)])


def convention_for(config: PreTrainedConfig) -> type[Convention]:
    architecture = (config.architectures or ["not stated"])[0]
    if architecture == "Qwen2ForProcessRewardModel":
        return QwenMath
    if architecture.endswith("ForTokenClassification") and config.num_labels == 2:
        return Trl
    if architecture.endswith("ForCausalLM"):
        return MathShepherd
    raise ClaimSieveError(
        f"{config.name_or_path} is not a verifier: its architecture is {architecture}. Give a "
        "model like Qwen2.5-Math-PRM or Math-Shepherd, or a token classifier with two labels."
    )


class Window(NamedTuple):
    tokens: list[int]
    verdicts: list[int]


def windows(prompt: list[int], steps: Sequence[list[int]], size: int) -> Iterator[Window]:
    """Each step's verdict falls in exactly one window, and in order.

    A later window has the prompt, and fills up to half of the rest with the steps just before.
    """
    if len(prompt) > size // 2 and len(prompt) + sum(map(len, steps)) > size:
        prompt = prompt[: size // 4] + prompt[-(size // 4) :]
    room = size - len(prompt)
    steps = [step[-room:] for step in steps]
    done = 0
    while done < len(steps):
        first = done
        end = done + 1
        used = len(steps[done])
        while first and used + len(steps[first - 1]) <= (room + len(steps[done])) // 2:
            first -= 1
            used += len(steps[first])
        while end < len(steps) and used + len(steps[end]) <= room:
            used += len(steps[end])
            end += 1
        ends = [len(prompt) + length - 1 for length in accumulate(map(len, steps[first:end]))]
        yield Window([*prompt, *chain(*steps[first:end])], ends[done - first :])
        done = end


class RewardModel(Classifier):
    def _default_precision(self) -> str:
        return "float32" if self.device == "cpu" else super()._default_precision()

    @cached_property
    def convention(self) -> Convention:
        return convention_for(self.config)(self.tokenizer, self.config)

    @cached_property
    def network(self) -> PreTrainedModel:
        return self.load_whole(self.convention.kind)

    def log_odds(self, solutions: Sequence[Solution]) -> list[list[float]]:
        """For each (question, steps), that each step is right."""
        return remembered(_REWARDS, self.id.model_dump(), solutions, self._compute)

    def _compute(self, solutions: list[Solution]) -> list[list[float]]:
        size = min(self.window, _LONGEST_WINDOW)
        encoded = (self.convention.encode(*solution) for solution in solutions)
        cut = [window for prompt, *steps in encoded for window in windows(prompt, steps, size)]

        def read(places: list[int]) -> list[list[float]]:
            pause()
            return self._read([cut[place] for place in places])

        with self.running():
            verdicts = chain(*by_length(read, [len(window.tokens) for window in cut], self.device))
        return [list(islice(verdicts, len(steps))) for _, steps in solutions]

    @torch.no_grad()
    def _read(self, batch: Sequence[Window]) -> list[list[float]]:
        tokens = [torch.tensor(window.tokens, device=self.device) for window in batch]
        inputs = {
            "input_ids": pad_sequence(tokens, batch_first=True),
            "attention_mask": pad_sequence([torch.ones_like(t) for t in tokens], batch_first=True),
        }
        read = [(row, place) for row, window in enumerate(batch) for place in window.verdicts]
        rows, places = torch.tensor(read, device=self.device).T
        odds = self.convention.log_odds(self.network, inputs, rows, places)
        if not odds.isfinite().all():
            raise FloatingPointError
        return [odds[rows == row].tolist() for row in range(len(batch))]
