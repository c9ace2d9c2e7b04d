"""Published hallucination detectors: how each is shown a claim, and where its verdict is read."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import torch
from pydantic import TypeAdapter
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    PreTrainedConfig,
    PreTrainedModel,
)

from claimsieve.errors import ClaimSieveError
from claimsieve.models.cached import remembered
from claimsieve.models.checkpoint import Classifier
from claimsieve.models.devices import by_length
from claimsieve.models.prompts import Check, defused
from claimsieve.progress import pause
from claimsieve.store.cache import Cache
from claimsieve.text.sentences import sentence_bounds

_SUPPORT = Cache("detections", TypeAdapter(float))
# A text that is cut out of another may take a few more tokens alone.
_SPARE_TOKENS = 16


class Format(NamedTuple):
    """The input that a family was trained on, as its own repository writes it.

    `labels` are the places of "unsupported" and "supported" among the logits. `longest` bounds the
    whole input, and `longest_part` the context in it, both in tokens.
    """

    template: str
    longest: int
    longest_part: int
    labels: tuple[int, int] = (0, 1)
    loader: type = AutoModelForSequenceClassification


LETTUCEDETECT = Format(
    "Briefly answer the following question:\n{question}\nBear in mind that your response should be "
    "strictly based on the following {count} passages:\n{part}\nIn case the passages do not "
    "contain the necessary information to answer the question, please reply with: "
    '"Unable to answer based on given passages."\noutput:',
    longest=4096,
    longest_part=4096,
    labels=(1, 0),
    loader=AutoModelForTokenClassification,
)
_LETTUCEDETECT_SUMMARY = "Summarize the following text:\n{part}\noutput:"
FACTCG = Format(
    '{part}\n\nChoose your answer: based on the paragraph above can we conclude that "{claim}"?'
    "\n\nOPTIONS:\n- Yes\n- No\nI think the answer is ",
    longest=2048,
    longest_part=700,
)
MINICHECK = Format("{part}{end}{claim}", longest=2048, longest_part=400)
# It would write 0 or 1, and these are the first tokens of each in T5's vocabulary.
MINICHECK_T5 = Format("predict: {part}{end}{claim}", 2048, 650, (3, 209), AutoModelForSeq2SeqLM)


def format_of(name: str, config: PreTrainedConfig) -> Format:
    """FactCG and MiniCheck share an architecture, so only a name tells them apart."""
    architecture = (config.architectures or ["not stated"])[0]
    said = str(getattr(config, "detector_format", name)).lower()
    families = [family for family in ("factcg", "minicheck") if family in said]
    if architecture == "T5ForConditionalGeneration" and families == ["minicheck"]:
        return MINICHECK_T5
    if architecture.endswith("ForTokenClassification") and config.num_labels == 2:
        return LETTUCEDETECT
    is_checker = architecture.endswith("ForSequenceClassification") and config.num_labels == 2
    if is_checker and len(families) == 1:
        return FACTCG if families == ["factcg"] else MINICHECK
    raise ClaimSieveError(
        f"{name} is no detector that ClaimSieve knows how to ask: it is a {architecture} with "
        f"{config.num_labels} labels. Give a token classifier with two labels, or a FactCG or "
        'MiniCheck classifier. If it is one by another name, set `detector_format` to "factcg" or '
        '"minicheck" in its config.json. Run an entailment model as `entailment`, and a chat model '
        "as `judge`."
    )


class _Input(NamedTuple):
    """A piece of a claim beside a part of the context. A token classifier marks `claim_tokens`."""

    tokens: list[int]
    claim_tokens: Sequence[int] = (0,)


class DetectorModel(Classifier):
    def _default_precision(self) -> str:
        # With one precision every device gives the same features.
        return "float32"

    def _spared(self, network: PreTrainedModel) -> set[torch.nn.Module]:
        # T5 reads these layers' weights itself.
        return {layer for name, layer in network.named_modules() if name.endswith(".wo")}

    @cached_property
    def format(self) -> Format:
        return format_of(self.name, self.config)

    @property
    def marks_tokens(self) -> bool:
        """Whether it reads a claim after the text before it. The others read a claim alone."""
        return self.format is LETTUCEDETECT

    @cached_property
    def network(self) -> PreTrainedModel:
        return self.load_whole(self.format.loader)

    @cached_property
    def _longest(self) -> int:
        # T5 and DeBERTa-v3 know only relative positions, so they read past their stated window.
        is_relative = self.config.model_type in ("t5", "deberta-v2")
        return self.format.longest if is_relative else min(self.format.longest, self.window)

    def log_odds(self, checks: Sequence[Check]) -> list[float]:
        """That the context supports each claim: every piece of it, by the best part for each."""
        stored = partial(remembered, _SUPPORT, self.id.model_dump(), compute=self._compute)
        return self._recent.replies(checks, stored)

    def _compute(self, checks: list[Check]) -> list[float]:
        claims = []
        for check in checks:
            pause()
            with self._lock:
                claims.append(self._inputs(check))
        inputs = [each for pieces in claims for parts in pieces for each in parts]

        def read(places: list[int]) -> list[float]:
            pause()
            with self._lock:
                return self._read([inputs[place] for place in places])

        with self.running():
            odds = iter(by_length(read, [len(each.tokens) for each in inputs], self.device))
        return [min(max(next(odds) for _ in parts) for parts in pieces) for pieces in claims]

    def _inputs(self, check: Check) -> list[list[_Input]]:
        """Pair each piece of the claim with each part of the context. As a rule there is one."""
        passages, template = check.context, self.format.template
        if self.marks_tokens:
            passages = tuple(f"passage {n}: {passage}" for n, passage in enumerate(passages, 1))
            template = template if check.question.strip() else _LETTUCEDETECT_SUMMARY
        question, context, before, claim = defused(
            [check.question, "\n".join(passages), check.before, check.claim], self.tokenizer
        )
        question = self._cut(question, self._longest // 8)[0]
        before = self._cut(before, self._longest // 4)[-1]
        fields = {"question": question, "count": len(passages), "end": self.tokenizer.eos_token}

        def encoded(part: str, piece: str) -> _Input:
            prompt = template.format(part=part.strip(), claim=piece, **fields)
            if not self.marks_tokens:
                return _Input(self.tokenizer(prompt, verbose=False)["input_ids"])
            pair = self.tokenizer(
                prompt, before + piece, return_offsets_mapping=True, verbose=False
            )
            spans = zip(pair.sequence_ids(), pair["offset_mapping"], strict=True)
            own = [n for n, (side, (_, end)) in enumerate(spans) if side == 1 and end > len(before)]
            return _Input(pair["input_ids"], own or [0])

        inputs = []
        for piece in self._cut(claim, self._longest // 4):
            room = self._longest - len(encoded("", piece).tokens) - _SPARE_TOKENS
            if room < _SPARE_TOKENS:
                raise ClaimSieveError(
                    f"{self.name} reads only {self._longest} tokens, which leaves none for sources."
                )
            parts = self._cut(context, min(room, self.format.longest_part))
            inputs.append([encoded(part, piece) for part in parts])
        return inputs

    def _cut(self, text: str, most_tokens: int) -> list[str]:
        """Cut a text into parts of at most this many tokens, between sentences where it can be."""
        encoded = self.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        spans = encoded["offset_mapping"]
        if len(spans) <= most_tokens:
            return [text]
        ends = [end for _, end in spans]
        openings = [0, *(bisect_right(ends, start) for start, _ in sentence_bounds(text))]
        firsts = [0]
        while (limit := firsts[-1] + most_tokens) < len(spans):
            opening = openings[bisect_right(openings, limit) - 1]
            firsts.append(opening if opening > firsts[-1] else limit)
        starts = [0, *(spans[first][0] for first in firsts[1:]), len(text)]
        return [text[start:end] for start, end in pairwise(starts)]

    @torch.inference_mode()
    def _read(self, batch: Sequence[_Input]) -> list[float]:
        tokens = [torch.tensor(each.tokens, device=self.device) for each in batch]
        padding = self.tokenizer.pad_token_id or 0
        inputs = {
            "input_ids": pad_sequence(tokens, batch_first=True, padding_value=padding),
            "attention_mask": pad_sequence([torch.ones_like(t) for t in tokens], batch_first=True),
        }
        if self.format is MINICHECK_T5:
            inputs["decoder_input_ids"] = torch.zeros_like(inputs["input_ids"][:, :1])
        logits = self.network(**inputs).logits.float()
        unsupported, supported = self.format.labels
        # [input, token]. A claim checker has one verdict for an input, which counts as one token.
        odds = (logits[..., supported] - logits[..., unsupported]).reshape(len(batch), -1)
        if not odds.isfinite().all():
            raise FloatingPointError
        return [float(odds[n, list(each.claim_tokens)].min()) for n, each in enumerate(batch)]
