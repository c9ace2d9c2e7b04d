"""OpenAI's chat and completions APIs, and what every API that the proxy filters has in common.

A reply is built afresh from the fields named here, so nothing else of the upstream's can slip in.
"""

import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic_core import to_json

from claimsieve.data.chats import content_text
from claimsieve.filters.results import FilterResult
from claimsieve.models.client import CHAT, COUNTING
from claimsieve.models.negotiation import LISTED_ALTERNATIVES
from claimsieve.models.replies import Choice, Fields, Reply
from claimsieve.serving.refusals import Problem, nonsense

Finish = Literal["stop", "length", "content_filter", "tool_calls", "function_call"]

# How vLLM, SGLang and llama.cpp are asked for structured output, besides `response_format`.
_GRAMMARS = ("structured_outputs", "grammar", "json_schema", "regex", "ebnf")
# The fields of a tool call that a stream sends bit by bit.
_GROWING = ("arguments", "input", "reasoning", "reasoning_content")


class ForTheFilter(BaseModel):
    """What the filter may be told besides the request. The upstream never gets this field."""

    model_config = ConfigDict(extra="forbid")

    context: str | list[Any] | Fields = []
    group: str | None = None


class PassedOn(BaseModel):
    """Any other field goes to the upstream as it is."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)


class ApiRequest(PassedOn):
    model: str = Field(min_length=1, max_length=500)
    temperature: float | None = None
    stream: bool | None = None
    stream_options: Fields | None = None
    n: int | None = None
    response_format: Fields | None = None
    claimsieve: ForTheFilter = ForTheFilter()

    @field_validator("n")
    @classmethod
    def _is_one(cls, n: int | None) -> int | None:
        if n not in (None, 1):
            raise ValueError("the guarantee is for one answer a request, so send several requests")
        return n


class Said(PassedOn):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Fields] | None = None


class ChatRequest(ApiRequest):
    messages: list[Said]
    modalities: list[Literal["text"]] | None = None


class CompletionRequest(ApiRequest):
    prompt: str | tuple[str]
    echo: Literal[False] | None = None


@dataclass(frozen=True)
class Unfiltered:
    """Marks tool calls and structured output, which no guarantee covers."""

    warnings: tuple[str, ...]
    unfiltered: Literal[True] = True
    guaranteed: Literal[False] = False


class FilteredReply(BaseModel):
    """The route's usual reply, with `choices` or `output`. `usage` counts the samples too."""

    model_config = ConfigDict(extra="allow")

    choices: list[Fields] = []
    output: list[Fields] = []
    claimsieve: FilterResult | Unfiltered


@dataclass(frozen=True)
class Served:
    """All that a client is given, in any API. `calls` is what `Api.tool_calls` found."""

    text: str
    finish: Finish
    verdict: FilterResult | Unfiltered | None
    calls: Fields = field(default_factory=dict)


class Api(ABC):
    """One request in one API: how to ask the upstream, and how to read and write the replies."""

    route: ClassVar[str]
    id_prefix: ClassVar[str]
    takes_n: ClassVar[bool] = True
    # What makes the upstream count a stream's tokens.
    counting: ClassVar[Fields] = COUNTING

    def __init__(self, request: ApiRequest, request_id: str) -> None:
        self.request = request
        self.body: Fields = request.model_dump(mode="json", exclude_unset=True)
        self.id = f"{self.id_prefix}{request_id}"
        self.created = int(time.time())
        self.usage: Fields = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}

    @property
    def structure_field(self) -> str | None:
        """The field that asks for structured output, if any does."""
        if self.request.response_format and self.request.response_format.get("type") != "text":
            return "response_format"
        given = (name for name, value in self.body.items() if value)
        return next((n for n in given if n in _GRAMMARS or n.startswith("guided_")), None)

    @property
    def offers_tools(self) -> bool:
        return bool(self.body.get("tools") or self.body.get("functions"))

    def spelled(self, fields: Fields) -> Fields:
        """Rename the fields that the proxy added under chat's names."""
        return fields

    def reader(self, sent: Fields) -> Callable[[Fields], Reply]:
        """Give the function that reads each event of the upstream's reply to these fields."""
        return Reply.model_validate

    def tool_calls(self, choice: Choice) -> Fields:
        """Give a reply's tool calls, with the state that the upstream will want back, or `{}`."""
        return {}

    def hear(self, choice: Choice) -> None:  # noqa: B027 (most APIs have no such state)
        """Note the state that goes with an answer, which the upstream will want back."""

    def remember(self, served: Served) -> None:  # noqa: B027 (most APIs keep nothing)
        """Keep what a later request may refer to."""

    @abstractmethod
    def with_prompt(self, old: str, new: str) -> Fields:
        """Give the fields that replace the user's last words, or `{}` if those are not `old`."""

    @abstractmethod
    def whole(self, served: Served) -> Fields:
        """Write the reply in one piece."""

    @abstractmethod
    def text_events(self, text: str) -> Iterator[bytes]:
        """Write the next piece of a streamed answer."""

    @abstractmethod
    def last_events(self, served: Served) -> Iterator[bytes]:
        """End a stream whose text has all been sent."""

    def failure_event(self, problem: Problem) -> bytes:
        return data_event({"error": problem})


def data_event(said: Fields) -> bytes:
    return b"data: %b\n\n" % to_json(said, inf_nan_mode="null")


def with_last_words(messages: list[Fields], old: str, new: str) -> list[Fields] | None:
    """Replace the user's last message, if it is the text `old` and holds nothing else."""
    places = [place for place, message in enumerate(messages) if message.get("role") == "user"]
    if not places:
        return None
    last = messages[places[-1]]
    parts = last["content"] if isinstance(last.get("content"), list) else []
    if content_text(last) != old or not all(isinstance(p, dict) and "text" in p for p in parts):
        return None
    return [*messages[: places[-1]], last | {"content": new}, *messages[places[-1] + 1 :]]


class _ChoicesApi(Api):
    """An API whose replies list `choices`."""

    objects: ClassVar[tuple[str, str]]  # What it calls a whole reply, and a chunk.

    @abstractmethod
    def _holding(self, text: str, calls: Fields, is_chunk: bool) -> Fields:
        """Give the fields of a choice that hold its text and its tool calls."""

    def _reply(self, text: str, calls: Fields, finish: Finish | None, is_chunk: bool) -> Fields:
        choice = {"index": 0, "logprobs": None, "finish_reason": finish}
        return {
            "id": self.id,
            "object": self.objects[is_chunk],
            "created": self.created,
            "model": self.request.model,
            "choices": [choice | self._holding(text, calls, is_chunk)],
        }

    def whole(self, served: Served) -> Fields:
        reply = self._reply(served.text, served.calls, served.finish, is_chunk=False)
        return reply | {"usage": self.usage, "claimsieve": served.verdict}

    def text_events(self, text: str) -> Iterator[bytes]:
        yield data_event(self._reply(text, {}, None, is_chunk=True))

    def last_events(self, served: Served) -> Iterator[bytes]:
        if served.calls:
            yield data_event(self._reply("", served.calls, None, is_chunk=True))
        last = self._reply("", {}, served.finish, is_chunk=True)
        yield data_event(last | {"claimsieve": served.verdict})
        if (self.request.stream_options or {}).get("include_usage"):
            yield data_event(last | {"choices": [], "usage": self.usage})
        yield b"data: [DONE]\n\n"


class Completions(_ChoicesApi):
    route = "/completions"
    id_prefix = "cmpl-"
    objects = ("text_completion", "text_completion")

    def spelled(self, fields: Fields) -> Fields:
        named = {name: value for name, value in fields.items() if name != "top_logprobs"}
        return named | {"logprobs": LISTED_ALTERNATIVES} if fields.get("logprobs") else named

    def with_prompt(self, old: str, new: str) -> Fields:
        return {"prompt": new} if self.body["prompt"] in (old, [old]) else {}

    def _holding(self, text: str, calls: Fields, is_chunk: bool) -> Fields:
        return {"text": text}


class _Function(BaseModel):
    name: str
    arguments: str = ""


class _Custom(BaseModel):
    name: str
    input: str = ""


class _ToolCall(BaseModel):
    id: str
    type: Literal["function", "custom"] = "function"
    function: _Function | None = None
    custom: _Custom | None = None
    # Gemini's `thought_signature`, as Google and LiteLLM give it.
    extra_content: Any = None
    provider_specific_fields: Any = None


class _Calls(BaseModel):
    tool_calls: list[_ToolCall] | None = None
    function_call: _Function | None = None
    # The state of DeepSeek, vLLM, OpenRouter and LiteLLM, which a tool loop must send back.
    reasoning_content: Any = None
    reasoning: Any = None
    reasoning_details: Any = None
    thinking_blocks: Any = None


class Chat(_ChoicesApi):
    route = CHAT
    id_prefix = "chatcmpl-"
    objects = ("chat.completion", "chat.completion.chunk")
    _has_named_role = False

    def with_prompt(self, old: str, new: str) -> Fields:
        messages = with_last_words(self.body["messages"], old, new)
        return {"messages": messages} if messages else {}

    def tool_calls(self, choice: Choice) -> Fields:
        message: Fields = {}
        try:
            for piece in choice.pieces:
                _merge(message, piece.said.model_dump())
            calls = _Calls.model_validate(message | {"tool_calls": _joined_calls(message) or None})
        except (ValidationError, AttributeError, TypeError):
            raise nonsense("a tool call that cannot be read") from None
        has_calls = calls.tool_calls or calls.function_call
        return calls.model_dump(exclude_none=True) if has_calls else {}

    def _holding(self, text: str, calls: Fields, is_chunk: bool) -> Fields:
        if not is_chunk:
            return {"message": {"role": "assistant", "content": text or None, **calls}}
        delta: Fields = {"content": text} if text else dict(calls)
        if "tool_calls" in delta:
            delta["tool_calls"] = [{"index": n, **c} for n, c in enumerate(calls["tool_calls"])]
        if not self._has_named_role:
            delta["role"] = "assistant"
            self._has_named_role = True
        return {"delta": delta}


def _merge(so_far: Fields, delta: Fields) -> None:
    for name, value in delta.items():
        if not so_far.get(name):
            so_far[name] = so_far.get(name) if value is None else value
        elif isinstance(value, dict):
            _merge(so_far[name], value)
        elif isinstance(value, list) or (value and name in _GROWING):
            so_far[name] += value


def _joined_calls(message: Fields) -> list[Fields]:
    """Join the parts of each call. Gemini leaves out their `index`, or gives them all 0."""
    calls: list[Fields] = []
    for part in message.get("tool_calls") or ():
        is_named = bool((part.get("function") or part.get("custom") or {}).get("name"))
        alike = [call for call in calls if part.get("index") in (None, call.get("index"))]
        if part.get("id"):
            alike = [call for call in alike if call.get("id") == part["id"]]
        if alike and (part.get("id") or not is_named):
            _merge(alike[-1], part)
        else:
            calls.append(part)
    return [call | {"id": call.get("id") or f"call_{uuid.uuid4().hex}"} for call in calls]
