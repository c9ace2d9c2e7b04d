"""Reading what an OpenAI-compatible server sends back. Servers leave out many fields."""

import codecs
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import ceil, exp, log
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from claimsieve.data.calls import is_cut_off
from claimsieve.models.address import without_key
from claimsieve.models.interface import Completion, Likelihoods
from claimsieve.text.reasoning import reasoning_bounds, starts_in_reasoning, without_reasoning

Fields = dict[str, Any]

# The finish reasons of OpenRouter, vLLM and DeepSeek for a reply that they could not complete.
BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
# Servers write -9999 for "very unlikely", which would swamp every mean.
_LEAST_LOGPROB = -30.0


class _Alternative(BaseModel):
    token: str = ""
    logprob: float | None = None

    @property
    def bounded(self) -> float:
        is_usable = self.logprob is not None and self.logprob > _LEAST_LOGPROB
        return min(self.logprob or 0.0, 0.0) if is_usable else _LEAST_LOGPROB


class Token(_Alternative):
    bytes: list[int] | None = None
    top_logprobs: list[_Alternative] | None = None


class _Logprobs(BaseModel):
    """Chat gives `content`. The completions API gives three parallel lists."""

    content: list[Token] | None = None
    tokens: list[str] | None = None
    token_logprobs: list[float | None] | None = None
    top_logprobs: list[dict[str, float] | None] | None = None

    @property
    def listed(self) -> list[Token]:
        columns = (self.tokens or [], self.token_logprobs or [], self.top_logprobs or [])
        return self.content or [
            Token(token=token, logprob=logprob, top_logprobs=_alternatives(others))
            for token, logprob, others in zip(*columns, strict=False)
        ]


def _alternatives(logprobs: dict[str, float] | None) -> list[_Alternative]:
    return [_Alternative(token=token, logprob=value) for token, value in (logprobs or {}).items()]


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    # Tool calls, and the state that goes with them, are for the proxy.
    model_config = ConfigDict(extra="allow")

    content: str | list[_Part] | None = None
    refusal: str | None = None
    # Servers differ in what they call it.
    reasoning: Any = None
    reasoning_content: Any = None


class Piece(BaseModel):
    """One choice of a whole reply, or the part of one that a stream's event holds."""

    index: int | None = None
    message: _Message | None = None
    delta: _Message | None = None
    text: str | None = None
    logprobs: _Logprobs | None = None
    finish_reason: str | None = None

    @property
    def said(self) -> _Message:
        return self.message or self.delta or _Message(content=self.text)

    @property
    def content(self) -> str:
        content = self.said.content
        if isinstance(content, list):
            return "".join(part.text for part in content if part.type == "text")
        return content or ""


class Reply(BaseModel):
    """A whole reply, or one event of a stream."""

    choices: list[Piece] | None = None
    id: Any = None
    model: Any = None
    system_fingerprint: Any = None
    usage: Any = None

    @property
    def first_text(self) -> str:
        return "".join(piece.content for piece in self.choices or [] if not piece.index)


def _entropy(logprobs: Sequence[float]) -> float:
    """Return a lower bound: the tokens that the server does not list count as one."""
    rest = 1 - sum(map(exp, logprobs))
    return -sum(exp(value) * value for value in [*logprobs, log(rest) if rest > 0 else 0.0])


def _token_bounds(text: str, tokens: Sequence[Token]) -> list[float] | None:
    """Find where in the text each token starts, and where the last ends, if they spell it."""
    # One character can be spread over several tokens.
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    pieces = [decoder.decode(bytes(t.bytes)) if t.bytes else t.token for t in tokens]
    spelled = "".join(pieces)
    bounds = list(accumulate(map(len, pieces), initial=0))
    offset = spelled.rfind(text)
    if offset >= 0:
        return [bound - offset for bound in bounds]
    if "\N{REPLACEMENT CHARACTER}" not in spelled:
        return None
    # Ollama loses the bytes of a character that is spread out. The ASCII between such characters
    # is matched exactly, and the tokens in each gap share the text of that gap evenly.
    runs = re.findall(r"[\0-\x7f]+|[^\0-\x7f]+", text)
    groups = (f"({re.escape(run)})" if run.isascii() else r"([^\0-\x7f]++)" for run in runs)
    found = re.search("".join(groups), spelled)
    if not found:
        return None
    in_spelled = [found.start(), *(found.end(number + 1) for number in range(len(runs)))]
    in_text = list(accumulate(map(len, runs), initial=0))
    return list(np.interp(bounds, in_spelled, in_text, left=-1))


def token_likelihoods(text: str, tokens: Sequence[Token]) -> Likelihoods | None:
    """Score the text by its tokens, leaving out hidden reasoning and a stop token."""
    if all(token.logprob is None for token in tokens):
        return None
    bounds = _token_bounds(text, tokens)
    if bounds is None:
        return None
    scores = Likelihoods(ends=[], logprobs=[], entropies=[], best_logprobs=[])
    for token, start, end in zip(tokens, bounds, bounds[1:], strict=False):
        if start < len(text) and (end > 0 or start == 0):
            listed = [each.bounded for each in token.top_logprobs or [token]]
            scores.ends.append(min(ceil(end if end > start else start + 1), len(text)))
            scores.logprobs.append(round(token.bounded, 4))
            scores.entropies.append(round(_entropy(listed), 4))
            scores.best_logprobs.append(round(max(token.bounded, *listed), 4))
            weighed = [*(token.top_logprobs or []), token]
            scores.alternatives.append({each.token: round(each.bounded, 4) for each in weighed})
    return scores


@dataclass(frozen=True)
class Choice:
    """One thing that the model wrote, put together from its pieces."""

    pieces: list[Piece]

    @property
    def text(self) -> str:
        """All of the text, with any reasoning in it."""
        return "".join(piece.content for piece in self.pieces)

    @property
    def finish_reason(self) -> str | None:
        """Why it ended. Whatever a server calls being cut off, it is `length` here."""
        reason = next(filter(None, (piece.finish_reason for piece in reversed(self.pieces))), None)
        is_usual = reason in ("content_filter", *BROKEN_OFF)
        return "length" if not is_usual and is_cut_off({"finish_reason": reason}) else reason

    @property
    def shows_reasoning(self) -> bool:
        is_apart = any(
            piece.said.reasoning or piece.said.reasoning_content for piece in self.pieces
        )
        return is_apart or bool(reasoning_bounds(self.text))

    @property
    def completion(self) -> Completion:
        text = without_reasoning(self.text)
        if refusal := "".join(piece.said.refusal or "" for piece in self.pieces):
            return Completion.refused(f"it refused: {shortened(refusal)}")
        if self.finish_reason == "content_filter" and not text.strip():
            return Completion.refused("the server's content filter withheld the reply")
        tokens = [
            token for piece in self.pieces if piece.logprobs for token in piece.logprobs.listed
        ]
        return Completion(
            text,
            truncated=self.finish_reason in ("length", "content_filter"),
            tokens=token_likelihoods(text, tokens),
            starts_in_reasoning=starts_in_reasoning(self.text),
        )


@dataclass(frozen=True)
class Outcome:
    """What one request gave: one choice or more, the model's full name, and the tokens used."""

    choices: list[Choice]
    model: str | None
    usage: Fields
    id: str | None = None
    is_by_ollama: bool = False

    def tokens(self, *names: str) -> int:
        """Give the first of these counts that `usage` holds, or 0."""
        return next((n for n in map(self.usage.get, names) if isinstance(n, int)), 0)

    @property
    def counts_reasoning(self) -> bool:
        details = self.usage.get("completion_tokens_details")
        return isinstance(details, dict) and bool(details.get("reasoning_tokens"))


def outcome_of(replies: Sequence[Reply], is_stream: bool) -> Outcome | None:
    """Put a reply together. A choice that broke off is left out, and with none left it is None."""
    grouped: dict[int, list[Piece]] = defaultdict(list)
    model = None
    usage: Fields = {}
    for reply in replies:
        model = reply.model if isinstance(reply.model, str) and reply.model else model
        usage = reply.usage if isinstance(reply.usage, dict) else usage
        for place, piece in enumerate(reply.choices or []):
            grouped[(piece.index or 0) if is_stream else place].append(piece)
    whole = [
        choice
        for choice in map(Choice, grouped.values())
        if choice.finish_reason not in BROKEN_OFF
        and (choice.finish_reason or choice.pieces[0].message)
    ]
    id = next((reply.id for reply in replies if isinstance(reply.id, str) and reply.id), None)
    is_by_ollama = any(reply.system_fingerprint == "fp_ollama" for reply in replies)
    return Outcome(whole, model, usage, id, is_by_ollama) if whole else None


def shortened(said: str) -> str:
    """Make a server's own words fit to be shown and stored."""
    return " ".join(without_key(said).split())[:300]
