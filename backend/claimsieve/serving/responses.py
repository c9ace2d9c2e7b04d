"""OpenAI's Responses API."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from itertools import pairwise, starmap
from typing import Any, ClassVar, Literal

from pydantic import BaseModel
from pydantic_core import from_json, to_json

from claimsieve.models.client import ServerError, status_within
from claimsieve.models.replies import Choice, Fields, Reply
from claimsieve.serving.chat import Api, ApiRequest, Served, data_event, with_last_words
from claimsieve.serving.refusals import Problem, RefusalError

_MOST_REMEMBERED_BYTES = 64_000_000
_REASONS = {"length": "max_output_tokens", "content_filter": "content_filter"}
# Items that the upstream needs back in the next turn, and that hold no text for the reader.
_STATE = (
    *("compaction", "program", "program_output", "tool_search_call", "tool_search_output"),
    *("additional_tools", "configuration_update", "reasoning_deadline"),
)
_ECHOED: Fields = {
    "instructions": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "temperature": None,
    "tool_choice": "auto",
    "tools": [],
    "top_p": None,
}


class ResponsesRequest(ApiRequest):
    input: str | list[Fields]
    previous_response_id: str | None = None
    include: list[str] | None = None
    reasoning: Fields | None = None
    text: Fields | None = None
    # With any of these, the proxy would not see the whole request or its answer.
    background: Literal[False] | None = None
    conversation: None = None
    prompt: None = None


class Memory:
    """The latest conversations and their items, by id. They are never written to disk.

    The filter needs the earlier turns, and those that the upstream stores are not filtered.
    """

    def __init__(self) -> None:
        self._kept: OrderedDict[str, bytes] = OrderedDict()
        self._size = 0

    def keep(self, id: str, items: list[Fields]) -> None:
        self._size -= len(self._kept.pop(id, b""))
        self._kept[id] = to_json(items)
        self._size += len(self._kept[id])
        while self._size > _MOST_REMEMBERED_BYTES:
            self._size -= len(self._kept.popitem(last=False)[1])

    def recall(self, id: str, param: str) -> list[Fields]:
        if id not in self._kept:
            raise RefusalError(
                400,
                "previous_response_not_found",
                f"This worker does not remember what `{param}` refers to. Send the whole "
                "conversation in `input`, as clients do with `store: false`.",
                param,
            )
        self._kept.move_to_end(id)
        items: list[Fields] = from_json(self._kept[id])
        return items


class Responses(Api):
    route = "/responses"
    id_prefix = "resp_"
    takes_n = False
    counting: ClassVar[Fields] = {}

    def __init__(self, request: ResponsesRequest, request_id: str, memory: Memory) -> None:
        super().__init__(request, request_id)
        self.usage = {
            "input_tokens": 0,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 0,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 0,
        }
        self._memory = memory
        self._sequence = 0
        self._message_id = self.id.replace(self.id_prefix, "msg_")
        self._has_text = False
        self._state: list[Fields] = []
        self._phase: Fields = {}
        self._previous = self.body.pop("previous_response_id", None)
        self._items = (
            memory.recall(self._previous, "previous_response_id") if self._previous else []
        )
        given = self.body["input"]
        for item in [{"role": "user", "content": given}] if isinstance(given, str) else given:
            is_reference = item.get("type") == "item_reference" or item.keys() == {"id"}
            self._items += memory.recall(str(item.get("id")), "input") if is_reference else [item]
        if self._previous or not isinstance(given, str):
            self.body["input"] = list(starmap(_without_own_id, pairwise([{}, *self._items])))

    @property
    def structure_field(self) -> str | None:
        wanted = (self.body.get("text") or {}).get("format")
        is_text = not wanted or (isinstance(wanted, dict) and wanted.get("type") == "text")
        return super().structure_field if is_text else "text.format"

    def spelled(self, fields: Fields) -> Fields:
        named = dict(fields)
        for chat_name in ("max_tokens", "max_completion_tokens"):
            if chat_name in named:
                named["max_output_tokens"] = named.pop(chat_name)
        if effort := named.pop("reasoning_effort", None):
            named["reasoning"] = (named.get("reasoning") or {}) | {"effort": effort}
        if verbosity := named.pop("verbosity", None):
            named["text"] = (named.get("text") or {}) | {"verbosity": verbosity}
        if named.pop("logprobs", None):
            named["include"] = [*(named.get("include") or ()), "message.output_text.logprobs"]
        return named

    def reader(self, sent: Fields) -> Callable[[Fields], Reply]:
        return _Reader(sent.get("max_output_tokens"))

    def tool_calls(self, choice: Choice) -> Fields:
        items = _items_of(choice)
        # The upstream's own tools have their output in the same response, and are withheld.
        done = {item.call_id for item in items if item.type.endswith("_output")}
        calls = [item for item in items if item.is_call and item.call_id not in done - {None}]
        return {"output": _for_next_turn(items, calls)} if calls else {}

    def hear(self, choice: Choice) -> None:
        items = _items_of(choice)
        self._state = [item.model_dump(exclude_unset=True) for item in items if item.type in _STATE]
        if any(item.phase == "final_answer" for item in items):
            self._phase = {"phase": "final_answer"}

    def remember(self, served: Served) -> None:
        if self.body.get("store") is False:
            return
        output = self._output(served)
        unsent = self._state if self.request.stream else []
        self._memory.keep(self.id, self._items + unsent + output)
        for item in output:
            if item.get("id"):
                self._memory.keep(item["id"], [item])

    def with_prompt(self, old: str, new: str) -> Fields:
        given = self.body["input"]
        if isinstance(given, str):
            return {"input": new} if given == old else {}
        items = with_last_words(given, old, new)
        return {"input": items} if items else {}

    def whole(self, served: Served) -> Fields:
        reason = _REASONS.get(served.finish)
        return self._response("incomplete" if reason else "completed") | {
            "incomplete_details": {"reason": reason} if reason else None,
            "output": self._output(served),
            "usage": self.usage,
            "claimsieve": served.verdict,
        }

    def text_events(self, text: str) -> Iterator[bytes]:
        yield from self._first_events()
        if not self._has_text:
            self._has_text = True
            empty = self._message("") | {"status": "in_progress", "content": []}
            yield self._event("output_item.added", output_index=0, item=empty)
            yield self._part_event("content_part.added", part=_part(""))
        yield self._part_event("output_text.delta", delta=text, logprobs=[])

    def last_events(self, served: Served) -> Iterator[bytes]:
        yield from self._first_events()
        whole = self.whole(served)
        for index, item in enumerate(whole["output"]):
            place = {"output_index": index, "item_id": item.get("id")}
            if item.get("id") == self._message_id:
                yield self._part_event("output_text.done", text=served.text, logprobs=[])
                yield self._part_event("content_part.done", part=_part(served.text))
            elif item["type"] == "function_call":
                arguments = item.get("arguments", "")
                empty = item | {"arguments": "", "status": "in_progress"}
                yield self._event("output_item.added", output_index=index, item=empty)
                yield self._event("function_call_arguments.delta", delta=arguments, **place)
                yield self._event("function_call_arguments.done", arguments=arguments, **place)
            else:
                yield self._event("output_item.added", output_index=index, item=item)
            yield self._event("output_item.done", output_index=index, item=item)
        yield self._event(whole["status"], response=whole)

    def failure_event(self, problem: Problem) -> bytes:
        # The API's own event is flat, but the `openai` client raises only on an `error` key.
        return self._encoded(problem.model_dump() | {"type": "error", "error": problem})

    def _response(self, status: str) -> Fields:
        return {name: self.body.get(name, usual) for name, usual in _ECHOED.items()} | {
            "id": self.id,
            "object": "response",
            "created_at": self.created,
            "model": self.request.model,
            "previous_response_id": self._previous,
            "status": status,
            "error": None,
            "output": [],
        }

    def _message(self, text: str) -> Fields:
        return {
            "id": self._message_id,
            "type": "message",
            "role": "assistant",
            "status": "completed",
            "content": [_part(text)],
            **self._phase,
        }

    def _output(self, served: Served) -> list[Fields]:
        messages = [self._message(served.text)] if served.text else []
        # In a stream, the answer has taken the first place before the state is known.
        state = [] if self.request.stream else self._state
        return [*state, *messages, *served.calls.get("output", ())]

    def _first_events(self) -> Iterator[bytes]:
        if not self._sequence:
            yield self._event("created", response=self._response("in_progress"))
            yield self._event("in_progress", response=self._response("in_progress"))

    def _encoded(self, event: Fields) -> bytes:
        numbered = event | {"sequence_number": self._sequence}
        self._sequence += 1
        return b"event: %b\n%b" % (event["type"].encode(), data_event(numbered))

    def _event(self, kind: str, **fields: object) -> bytes:
        return self._encoded({"type": f"response.{kind}", **fields})

    def _part_event(self, kind: str, **fields: object) -> bytes:
        place = {"item_id": self._message_id, "output_index": 0, "content_index": 0}
        return self._event(kind, **place, **fields)


def _part(text: str) -> Fields:
    return {"type": "output_text", "text": text, "annotations": []}


def _without_own_id(before: Fields, item: Fields) -> Fields:
    """An earlier answer has an id of the proxy's, which the upstream would look up in vain."""
    is_answer = item.get("role") == "assistant" and before.get("type") != "reasoning"
    return {name: value for name, value in item.items() if not (is_answer and name == "id")}


class _Part(BaseModel, extra="allow"):
    type: str = ""
    text: str = ""
    refusal: str = ""
    logprobs: list[Fields] | None = None


class _Item(BaseModel, extra="allow"):
    id: str | None = None
    type: str = ""
    call_id: str | None = None
    phase: str | None = None
    content: list[_Part] | None = None

    @property
    def is_call(self) -> bool:
        is_tools = self.type.endswith("_call") and bool(self.call_id)
        return is_tools or self.type in ("function_call", "mcp_approval_request")

    @property
    def is_answer(self) -> bool:
        return self.type == "message" and self.phase != "commentary"


def _items_of(choice: Choice) -> list[_Item]:
    return list(map(_Item.model_validate, getattr(choice.pieces[-1].said, "items", ())))


def _for_next_turn(items: list[_Item], calls: list[_Item]) -> list[Fields]:
    """Keep the calls and their state, without a word that is written for the reader.

    The upstream takes a reasoning item back only with the item that followed it.
    """
    kept: list[Fields] = []
    thoughts: list[Fields] = []
    for item in items:
        fields = item.model_dump(exclude_unset=True)
        if item.type == "reasoning":
            thoughts.append(fields | {"summary": []})
            continue
        if item in calls or item.type in _STATE:
            kept += [*thoughts, fields]
        elif item.type == "message" and thoughts:
            about = item.model_dump(include={"id", "type", "role", "phase"}, exclude_unset=True)
            kept += [*thoughts, about | {"status": "completed", "content": [_part("")]}]
        thoughts = []
    return kept


class _Response(BaseModel):
    id: Any = None
    status: str = "completed"
    model: str | None = None
    output: list[_Item]
    incomplete_details: Fields | None = None
    usage: Fields | None = None
    error: Fields | None = None


class _Event(BaseModel):
    type: str = ""
    item: _Item | None = None
    delta: str | Fields = ""
    response: Fields = {}


class _Reader:
    """Reads each event of one response, or the whole of it, as a chunk of a chat."""

    def __init__(self, token_limit: object) -> None:
        self._token_limit = token_limit
        self._is_aside = False
        self._has_text = False

    def __call__(self, said: Fields) -> Reply:
        event = _Event.model_validate(said)
        if event.type in ("error", "response.failed"):
            error = event.response.get("error") or said
            raise ServerError("status", status_within({"error": error}) or 502, error)
        if event.type in ("", "response.completed", "response.incomplete"):
            return self._ending(_Response.model_validate(event.response or said))
        text = ""
        if event.type == "response.output_item.added" and event.item:
            self._is_aside = not event.item.is_answer
            text = "\n" if event.item.is_answer and self._has_text else ""
        elif event.type == "response.output_text.delta" and not self._is_aside:
            text = str(event.delta)
            self._has_text = self._has_text or bool(text)
        chunk = {"choices": [{"delta": {"content": text}}], "model": event.response.get("model")}
        return Reply.model_validate(chunk)

    def _ending(self, response: _Response) -> Reply:
        if response.status not in ("completed", "incomplete"):
            raise ServerError("broke_off")
        answers = [item.content or [] for item in response.output if item.is_answer]
        parts = [part for answer in answers for part in answer]
        texts = ("".join(p.text for p in answer if p.type == "output_text") for answer in answers)
        # Ollama calls a response complete even if it was cut off.
        written = (response.usage or {}).get("output_tokens")
        finish = "length" if written and written == self._token_limit else "stop"
        if response.status == "incomplete":
            is_filtered = (response.incomplete_details or {}).get("reason") == "content_filter"
            finish = "content_filter" if is_filtered else "length"
        said = {
            "content": "" if self._has_text else "\n".join(texts),
            "refusal": "".join(part.refusal for part in parts),
            "reasoning": any(item.type == "reasoning" for item in response.output),
            "items": response.output,
        }
        tokens = {"content": [token for part in parts for token in part.logprobs or ()]}
        choice = {"delta": said, "logprobs": tokens, "finish_reason": finish}
        about = response.model_dump(include={"id", "model", "usage"})
        return Reply.model_validate(about | {"choices": [choice]})
