"""A language model on this machine: the fast paths that it allows, and its chat template."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import torch
from jinja2 import TemplateError
from torch import Tensor
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from claimsieve.errors import ClaimSieveError
from claimsieve.models.checkpoint import Checkpoint
from claimsieve.models.decoding import (
    Batch,
    LeanBatch,
    OnTokens,
    decode,
    decode_plainly,
    suits_lean_step,
)
from claimsieve.models.devices import in_halves
from claimsieve.models.interface import Completion, Likelihoods, OnText, Prompt, Sampling, messages
from claimsieve.models.likelihood import (
    fast_logits,
    opening_chances,
    shared_logits,
    token_statistics,
)
from claimsieve.models.quantise import INTEGER_PRECISIONS, quantise, weight_readers
from claimsieve.text.reasoning import without_reasoning

_LONG = [41, 17, 58, 23, 36, 12, 49, 27, 31, 54]
_SHORT = [41, 17, 33, 62, 19, 45]


@dataclass(frozen=True)
class Shortcuts:
    decoding: bool
    rescoring: bool
    openings: bool
    lean_step: bool


def _decoded(kind: type[Batch], network: PreTrainedModel) -> Tensor:
    """Pads a prompt, copies both, drops and moves rows, and reads two more tokens."""
    batch = kind(network, [_LONG[:-2], _SHORT[:-2]], copies=2, room=2)
    batch.keep(torch.tensor([0, 3], device=network.device))
    for place in (-2, -1):
        batch.extend(torch.tensor([[_LONG[place]], [_SHORT[place]]], device=network.device))
    return batch.logits


def _rescored(network: PreTrainedModel) -> Tensor:
    texts = [[*_LONG, _LONG[0]], [*_SHORT, _SHORT[0]]]
    return torch.cat([logits for _, logits, _ in fast_logits(network, texts, [1, 1])])


def _opened(network: PreTrainedModel) -> Tensor:
    return torch.stack(list(shared_logits(network, [_LONG, _SHORT])))


def _centred(logits: Tensor) -> Tensor:
    # A model may rule tokens out with a huge negative logit, which would hide every difference.
    logprobs = logits.float().log_softmax(dim=-1).clamp_min(-50)
    return logprobs - logprobs.mean(dim=-1, keepdim=True)


@torch.inference_mode()
def safe_shortcuts(network: PreTrainedModel) -> Shortcuts:
    """Each path predicts the token after two short texts."""
    texts = (torch.tensor([text], device=network.device) for text in (_LONG, _SHORT))
    expected = _centred(torch.cat([network(ids, use_cache=False).logits[:, -1] for ids in texts]))
    if not expected.isfinite().all():
        raise FloatingPointError
    tolerance = 0.001 if network.dtype == torch.float32 else 0.08

    def agrees(path: Callable[[PreTrainedModel], Tensor]) -> bool:
        try:
            return bool((_centred(path(network)) - expected).norm() <= tolerance * expected.norm())
        except Exception:  # A family that is built differently can fail in any way.
            return False

    is_lean = suits_lean_step(network) and agrees(partial(_decoded, LeanBatch))
    decodes = is_lean or agrees(partial(_decoded, Batch))
    return Shortcuts(decodes, agrees(_rescored), agrees(_opened), is_lean)


# Attention grows with the square of the window, and claims rarely lean on text further back.
_LONGEST_SCORING_WINDOW = 4096
_ROOM_TO_THINK = 4096
# Templates know the switch by either name, and ignore the other.
_NO_THINKING: dict[str, Any] = {"enable_thinking": False, "thinking": False}
# Some templates write today's date into the prompt, which would then differ from calibration's.
_FIXED_DATE = (
    "{% macro strftime_now(form) %}{{ form | replace('%Y', '2026') | replace('%B', 'January')"
    " | replace('%b', 'Jan') | replace('%m', '01') | replace('%d', '01') }}{% endmacro %}"
)


def _without_system_role(turns: list[dict[str, str]]) -> list[dict[str, str]]:
    """Many templates want a user and an assistant in strict turns, and nobody else."""
    merged: list[dict[str, str]] = []
    for turn in turns:
        role = "assistant" if turn["role"] == "assistant" else "user"
        if merged and merged[-1]["role"] == role:
            merged[-1]["content"] += f"\n\n{turn['content']}"
        else:
            merged.append({"role": role, "content": turn["content"]})
    return merged


def _rendered(tokenizer: PreTrainedTokenizerBase, turns: list[dict[str, str]]) -> str:
    template = _FIXED_DATE + tokenizer.get_chat_template()
    settings: dict[str, Any] = {**_NO_THINKING, "chat_template": template}
    for attempt in (turns, _without_system_role(turns)):
        try:
            return str(
                tokenizer.apply_chat_template(
                    attempt, add_generation_prompt=True, tokenize=False, **settings
                )
            )
        except TemplateError as error:
            cause = error
    raise ClaimSieveError(f"The chat template of {tokenizer.name_or_path!r} failed: {cause}")


def reply_text(tokenizer: PreTrainedTokenizerBase, tokens: list[int]) -> tuple[str, bool]:
    """The reply without its reasoning, and whether it had any."""
    # The marks around reasoning may be special tokens, so those go last.
    marked = str(tokenizer.decode(tokens))
    text = without_reasoning(marked)
    if text == marked:
        return str(tokenizer.decode(tokens, skip_special_tokens=True)), False
    for token in set(tokens):
        if not tokenizer.decode([token], skip_special_tokens=True):
            text = text.replace(str(tokenizer.decode([token])), "")
    return text.strip(), True


class LocalModel(Checkpoint):
    """Writes answers, and says how likely a given text is."""

    @cached_property
    def _loaded(self) -> tuple[PreTrainedModel, Shortcuts]:
        if type(self.config) in MODEL_FOR_CAUSAL_LM_MAPPING:
            network, _ = self.load(AutoModelForCausalLM)
        elif type(self.config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            network, _ = self.load(AutoModelForImageTextToText)
        else:
            raise ClaimSieveError(
                f"{self.name!r} is a {self.config.model_type} model, which cannot write text "
                "here. ClaimSieve never runs code that comes with a model. Choose another model."
            )
        with self.running():
            # The fast paths are tried before quantising, whose rounding would hide a small fault.
            with weight_readers(network) as read:
                shortcuts = safe_shortcuts(network)
            if self.precision in INTEGER_PRECISIONS:
                quantise(network, self.precision, spared=read)
        return network, shortcuts

    @property
    def network(self) -> PreTrainedModel:
        return self._loaded[0]

    @property
    def shortcuts(self) -> Shortcuts:
        return self._loaded[1]

    @property
    def context(self) -> int:
        return int(getattr(self.network.config.get_text_config(), "max_position_embeddings", 2048))

    @property
    def _steady_context(self) -> int:
        """Past this length LongRoPE turns every position anew, in all the rows of a batch."""
        rope = getattr(self.config.get_text_config(), "rope_parameters", None) or {}
        is_long = rope.get("rope_type") == "longrope"
        return int(rope["original_max_position_embeddings"]) if is_long else self.context

    def encode_prompt(self, prompt: Prompt) -> list[int]:
        turns = messages(prompt)
        if not self.tokenizer.chat_template:
            return list(
                self.tokenizer.encode("\n\n".join(turn["content"] for turn in turns) + "\n")
            )
        text = _rendered(self.tokenizer, turns)
        # A template with no switch opens the model's reasoning for it.
        if text.rstrip().endswith("<think>"):
            text += "\n</think>\n\n"
        # gpt-oss must name a channel before its first word, and would choose the one for reasoning.
        if text.endswith("<|start|>assistant"):
            text += "<|channel|>final<|message|>"
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def stop_tokens(self) -> set[int]:
        configured = self.network.generation_config.eos_token_id
        listed = configured if isinstance(configured, list) else [configured]
        return {token for token in [*listed, self.tokenizer.eos_token_id] if token is not None}

    def sample(
        self, prompts: Sequence[Prompt], sampling: Sampling, on_text: OnText | None = None
    ) -> list[list[Completion]]:
        encoded = [self.encode_prompt(prompt) for prompt in prompts]
        fitting = [each for each in encoded if len(each) + sampling.max_tokens <= self.context]
        watch = on_text if fitting[:1] == encoded[:1] else None
        written = iter(self._write(fitting, sampling, watch) if fitting else [])
        return [
            next(written) if prompt in fitting else self._too_long(prompt, sampling)
            for prompt in encoded
        ]

    def likelihoods(self, exchanges: Sequence[tuple[str, str]]) -> list[Likelihoods | None]:
        replies = self.tokenizer(
            [reply for _, reply in exchanges],
            add_special_tokens=False,
            return_offsets_mapping=True,
            verbose=False,
        )
        prompts = [self.encode_prompt(prompt) for prompt, _ in exchanges]
        with self.running():
            statistics = token_statistics(
                self.network,
                list(zip(prompts, replies["input_ids"], strict=True)),
                context=min(self._steady_context, _LONGEST_SCORING_WINDOW),
                is_fast=self.shortcuts.rescoring,
            )
        return [
            Likelihoods([end for _, end in offsets], *values.double().round(decimals=4).T.tolist())
            for offsets, values in zip(replies["offset_mapping"], statistics, strict=True)
        ]

    def openings(self, prompts: Sequence[str], words: Sequence[str]) -> list[list[float]]:
        encoded = [self.encode_prompt(prompt) for prompt in prompts]
        fitting = [each for each in encoded if len(each) <= self.context]
        groups = [self._first_tokens(word) for word in words]
        is_steady = all(len(each) <= self._steady_context for each in fitting)
        with self.running():
            is_fast = self.shortcuts.openings and is_steady
            found = iter(opening_chances(self.network, fitting, groups, is_fast))
        return [
            next(found) if len(each) <= self.context else [0.0] * len(words) for each in encoded
        ]

    def decode(
        self,
        prompts: Sequence[list[int]],
        sampling: Sampling,
        stops: Collection[int],
        on_tokens: OnTokens | None = None,
    ) -> list[list[int]]:
        """Tokens for each (prompt, temperature), by the fastest path that this model allows."""
        network, shortcuts = self._loaded

        def write(places: list[int]) -> list[list[int]]:
            batch = [prompts[place] for place in places]
            watch = on_tokens if places[0] == 0 else None
            is_steady = max(map(len, batch)) + sampling.max_tokens <= self._steady_context
            if not (shortcuts.decoding and is_steady):
                return decode_plainly(network, batch, sampling, stops, watch)
            kind = LeanBatch if shortcuts.lean_step else Batch
            return decode(network, batch, sampling, stops, watch, kind)

        with self.running():
            return in_halves(write, list(range(len(prompts))))

    def _first_tokens(self, word: str) -> list[int]:
        cases = (word.lower(), word.title(), word.upper())
        spelled = (space + case for case in cases for space in ("", " "))
        firsts = {self.tokenizer.encode(each, add_special_tokens=False)[0] for each in spelled}
        return sorted(token for token in firsts if str(self.tokenizer.decode([token])).strip())

    def _write(
        self, prompts: list[list[int]], sampling: Sampling, on_text: OnText | None, room: int = 0
    ) -> list[list[Completion]]:
        """A prompt whose replies were cut off by their reasoning is asked again, with `room`."""
        stops = self.stop_tokens()
        copies = len(sampling.temperatures)
        limit = min(sampling.max_tokens + room, self.context - max(map(len, prompts)))
        watch = partial(self._tell, on_text, stops, limit) if on_text else None
        rows = self.decode(prompts, replace(sampling, max_tokens=limit), stops, watch)
        replies = []
        for number, prompt in enumerate(prompts):
            completions = []
            needs_room = False
            for row in rows[number * copies : (number + 1) * copies]:
                text, has_reasoned = reply_text(self.tokenizer, row)
                is_cut_off = row[-1] not in stops
                if has_reasoned and is_cut_off:
                    needs_room = True
                if has_reasoned and not text:
                    completions.append(Completion.refused("it never stopped thinking"))
                else:
                    completions.append(Completion(text, truncated=is_cut_off))
            if needs_room and not room:
                shown = None if number else on_text
                (completions,) = self._write([prompt], sampling, shown, _ROOM_TO_THINK)
            replies.append(completions)
        return replies

    def _tell(self, on_text: OnText, stops: set[int], limit: int, rows: list[list[int]]) -> None:
        """Pass on the answer so far, and say how far its samples have come."""
        answer, *samples = rows
        on_text(reply_text(self.tokenizer, answer)[0])
        finished = sum(row[-1] in stops for row in samples)
        count = f"Samples finished: {finished} of {len(samples)}. " if samples else ""
        self._status(f"Writing on {self.device}. {count}Tokens", max(map(len, rows)), limit)

    def _too_long(self, prompt: list[int], sampling: Sampling) -> list[Completion]:
        why = (
            f"a prompt of {len(prompt)} tokens and an answer of {sampling.max_tokens} do not fit "
            f"the {self.context} that it can hold. Shorten the prompt or lower the token limit"
        )
        return [Completion.refused(why)] * len(sampling.temperatures)
