"""Requests to a model and its responses, logged one by one or in batches.

Covers OpenAI's chat, completions and Responses APIs, Anthropic's messages, Gemini and Ollama.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from math import isfinite
from types import UnionType
from typing import Any, NamedTuple

from pydantic import JsonValue

from claimsieve.data.cells import decimal_mark, read_number
from claimsieve.data.chats import (
    Exchange,
    Message,
    as_messages,
    body_of,
    exchanges,
    failed_status,
    first_given,
    is_message,
    reply_text,
    speaker,
    tool_results,
)
from claimsieve.data.contexts import as_passages, holds_passages
from claimsieve.data.opening import Entry, NoAnswerError, at
from claimsieve.data.prompts import besides_the_question
from claimsieve.data.roles import ENDINGS, folded, look_up, names_of
from claimsieve.errors import ClaimSieveError

SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
_ASKED = ("messages", "contents", "input", "prompt", "question", "query", "problem", "text")
_REPLIED = ("output", "content", "message", "response", "completion", "answer", "text")
_CONTEXT_KEYS = ("context", "contexts", "documents", "retrieval_context", "source_documents")
_ENVELOPE = ("id", "method", "url", "body", "params", "response", "result", "error")
_CUT_OFF = {
    *("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"),
    *("content_filter", "safety", "recitation", "abort", "pause_turn"),
}

# What changes the answers that a model gives, under the names of chat completions.
_OFF_AT_ZERO = ("dry_multiplier", "xtc_probability", "dynatemp_range", "min_tokens")
SETTINGS: dict[str, type | UnionType] = {
    **dict.fromkeys(("temperature", "top_p", "top_k", "min_p", "max_tokens"), int | float),
    **dict.fromkeys(("frequency_penalty", "presence_penalty", "repetition_penalty"), int | float),
    **dict.fromkeys(("typical_p", "top_a", "top_n_sigma", "mirostat", *_OFF_AT_ZERO), int | float),
    **dict.fromkeys(("logit_bias", "thinking", "chat_template_kwargs"), dict),
    **dict.fromkeys(("reasoning_effort", "verbosity"), str),
    "stop": list | str,
    "enable_thinking": bool,
}
_OTHER_NAMES = {
    **dict.fromkeys(("max_completion_tokens", "max_output_tokens", "num_predict"), "max_tokens"),
    "n_predict": "max_tokens",
    "stop_sequences": "stop",
    "repeat_penalty": "repetition_penalty",
    "effort": "reasoning_effort",
}
_SETTINGS_WITHIN = {
    *("generation_config", "inference_config", "config", "options", "reasoning", "text"),
    *("extra_body", "model_parameters", "invocation_params", "invocation_parameters"),
    *("attributes", "llm", "inputs"),
}
# To send one of these is the same as to send nothing.
_NEUTRAL = {
    **dict.fromkeys(("top_p", "repetition_penalty", "best_of"), 1),
    **dict.fromkeys(("frequency_penalty", "presence_penalty", *_OFF_AT_ZERO), 0),
    "truncation": "disabled",
}
# The fields of a request that hold its text, or that leave the model's way of writing as it is.
_NO_SETTINGS = {
    *(*_ASKED, *_CONTEXT_KEYS, "system", "instructions", "system_instruction", "claimsieve"),
    *("model", "n", "seed", "stream", "stream_options", "logprobs", "top_logprobs", "include"),
    *("tools", "tool_choice", "parallel_tool_calls", "functions", "function_call", "modalities"),
    *("response_format", "format", "echo", "prediction", "previous_response_id", "background"),
    *("store", "metadata", "user", "safety_identifier", "service_tier", "storage_routing", "usage"),
    *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "cache_prompt"),
    *("summary", "generate_summary", "exclude", "keep_alive", "anthropic_version", "session_id"),
    *("id", "timestamp", "timeout", "extra_headers", "headers", "api_key", "api_base", "base_url"),
}
# The key of `Generation.request` that names all the other fields. Their values may hold any text.
UNKNOWN = "unknown"


class Reply(NamedTuple):
    """A response. `others` holds any further choices that the same request gave."""

    text: str = ""
    truncated: bool = False
    others: Sequence[Any] = ()
    model: object = None
    passages: Sequence[str] = ()


def system_messages(request: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"role": "system", "content": request[key]} for key in SYSTEM_KEYS if request.get(key)]


def messages_of(request: Any) -> list[Message]:
    """Give a request, a list of messages or a plain prompt as messages."""
    request = body_of(request)
    system = []
    if isinstance(request, dict) and not is_message(request):
        system = system_messages(request)
        if (key := next((key for key in _ASKED if request.get(key)), None)) is None:
            raise ClaimSieveError(f"the request has none of the keys {', '.join(_ASKED)}")
        request = request[key]
    listed = as_messages(request if isinstance(request, list) else [request])
    if not any(is_message(item) or tool_results(item) for item in listed):
        listed = [{"role": "user", "content": listed}]
    return [*system, *listed]


def stated_passages(call: Any) -> tuple[str, ...]:
    """Give the passages that a request, a response or a message holds under a key."""
    body = body_of(call) if isinstance(call, dict) else {}
    own = [look_up(body, f"{within}claimsieve.context") for within in ("", "extra_body.")]
    usual = [value for key, value in body.items() if folded(key) in _CONTEXT_KEYS]
    given = filter(holds_passages, [*own, *usual])
    return next(filter(None, map(as_passages, given)), ())


def read_request(
    request: Any, earlier: Sequence[Message] = (), *, needs_passages: bool = False
) -> Exchange:
    """Read the last question of a request, as logs and the proxy both do.

    The passages are an explicit `context`, else tool results, else what the system and user
    messages hold besides the question. `earlier` is the chat that the request continues. With
    `needs_passages`, a short text that nothing marks counts too.

    >>> asked = read_request({"prompt": "Context: It opens at 7.\\n\\nQuestion: When?"})
    >>> asked.question, asked.passages
    ('When?', ('It opens at 7.',))
    """
    found = list(exchanges([*earlier, *messages_of(request)]))
    if not found:
        raise ClaimSieveError("the request has no message from the user")
    asked = found[-1]
    if passages := stated_passages(request):
        return asked._replace(passages=passages)
    if needs_passages and not asked.passages:
        system_prompt = "\n".join(turn.content for turn in asked.history if turn.role == "system")
        question, unmarked = besides_the_question(asked.prompt, system_prompt)
        return asked._replace(question=question, passages=as_passages(unmarked))
    return asked


def settings_of(request: Any) -> dict[str, JsonValue]:
    """Give a request's sampling settings, whatever its API, for `Generation.request`.

    >>> settings_of({"max_output_tokens": 90, "reasoning": {"effort": "low"}, "top_p": 1, "n": 2})
    {'max_tokens': 90, 'reasoning_effort': 'low'}
    """
    return {name: value for name, value in _fields(request) if _is_setting(name, value)}


def request_settings(request: dict[str, Any]) -> dict[str, JsonValue]:
    """Give the settings of a whole request, and under `UNKNOWN` the names of its other fields.

    >>> request_settings({"model": "m", "top_k": 5, "reasoning": {"max_tokens": 900}})
    {'top_k': 5, 'unknown': ['reasoning.max_tokens']}
    """
    unknown = {
        name
        for name, value in _fields(request)
        if not _is_setting(name, value) and name.rpartition(".")[2] not in _NO_SETTINGS
    }
    return settings_of(request) | ({UNKNOWN: [*sorted(unknown)]} if unknown else {})


def _is_setting(name: str, value: object) -> bool:
    return name in SETTINGS and isinstance(value, SETTINGS[name])


def _fields(request: Any) -> Iterator[tuple[str, Any]]:
    """Yield each field that is set, at any depth, with a setting under its usual name."""
    request = body_of(request)
    for key, value in request.items() if isinstance(request, dict) else ():
        name = _OTHER_NAMES.get(folded(key), folded(key))
        if SETTINGS.get(name) == int | float and isinstance(value, str):  # A table's cell.
            with suppress(ClaimSieveError):
                number = read_number(value, decimal_mark([value]))
                value = int(number) if number.is_integer() else number
        is_blank = value in ("", [], {}) or (isinstance(value, float) and not isfinite(value))
        if name in _SETTINGS_WITHIN and isinstance(value, dict):
            for inner, item in _fields(value):
                # Within `reasoning`, a limit is on the thinking and not on the answer.
                is_apart = name == "reasoning" and inner != "reasoning_effort"
                yield f"reasoning.{inner}" if is_apart else inner, item
        # An empty object may switch a thing on, as `web_search_options` does.
        elif value not in (None, _NEUTRAL.get(name)) and not (is_blank and name in SETTINGS):
            yield name, [value] if name == "stop" and isinstance(value, str) else value


def is_cut_off(reply: object) -> bool:
    """Whether a reply says that a token limit or a content filter ended it."""
    if not isinstance(reply, dict):
        return False
    reasons = [value for key, value in reply.items() if folded(key) in ENDINGS]
    reasons.append(look_up(reply, "incomplete_details.reason"))
    within = first_given(reply, "response_metadata", "generation_info", "metadata")
    is_incomplete = reply.get("status") == "incomplete" or is_cut_off(within)
    return is_incomplete or any(str(reason).lower() in _CUT_OFF for reason in reasons)


def _said(reply: Any) -> Any:
    """Find the message, or the list of items, within a response or one of its choices."""
    if isinstance(reply, list):
        return [_said(item) for item in reply]
    if is_message(reply):
        return reply if speaker(reply) == "assistant" else None
    if isinstance(reply, dict) and reply.get("type") is None and not reply.get("thought"):
        keys = (*_REPLIED, "parts", *(key for key in reply if folded(key) in names_of("answer")))
        key = next((key for key in keys if reply.get(key)), None)
        return reply if key is None else _said(reply[key])
    return reply


def text_of(reply: Any) -> str:
    return reply_text(_said(reply))


def is_whole_reply(item: object) -> bool:
    """Whether an item of a list is an answer in itself, and not a part of one or of a trace."""
    if not isinstance(item, dict):
        return False
    if item.get("type") is not None:
        return str(item["type"]).endswith("Generation")
    return speaker(item) == "assistant" or not is_message(item)


def failure_in(record: Any) -> NoAnswerError | None:
    """Give the error that a response, or the record around it, reports."""
    failure = record.get("error") if isinstance(record, dict) else None
    while isinstance(failure, dict):
        failure = failure.get("message") or failure.get("error") or failure.get("code")
    return NoAnswerError(f"the request failed: {str(failure)[:200]!r}") if failure else None


def read_response(response: Any) -> Reply:
    """Read a response, a message, or the state of an agent, whose last message is the answer."""
    status, response = failed_status(response), body_of(response)
    if status:
        raise failure_in(response) or NoAnswerError(f"the request failed with the status {status}")
    about = response if isinstance(response, dict) else {}
    state = as_messages(about["messages"]) if isinstance(about.get("messages"), list) else []
    first, *others = about.get("choices") or about.get("candidates") or state[-1:] or [response]
    if not (text := text_of(first)).strip():
        raise failure_in(response) or NoAnswerError("the response has no text")
    model = first_given(about, "model", "modelVersion", "model_version")
    passages = stated_passages(about) or tool_results(state or _said(first))
    return Reply(text, is_cut_off(first), others, model, passages)


def _side(value: Any) -> str | None:
    """Say which half of a batch a record is. A record that holds both needs no joining."""
    if not isinstance(value, dict) or value.get("custom_id") is None:
        return None
    if any(folded(key) in names_of("question") and item is not None for key, item in value.items()):
        return None
    asks = bool(value.get("body") or value.get("params"))
    replies = any(isinstance(value.get(key), dict) for key in ("response", "result", "error"))
    return "both" if asks and replies else "request" if asks else "result" if replies else None


def _joined(request: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    outcome = result["result"] if isinstance(result.get("result"), dict) else {}
    response = result.get("response") or outcome.get("message")
    failure = result.get("error") or outcome.get("error") or outcome.get("type")
    extras = {key: item for key, item in (result | request).items() if key not in _ENVELOPE}
    return extras | {
        "request": request.get("body") or request["params"],
        "response": response or {"error": failure},
    }


def join_batches(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Join a batch's requests to their results, in any order. Other records pass through."""
    waiting: dict[str, dict[str, Entry]] = {"request": {}, "result": {}}
    for entry in entries:
        value = entry.value
        if (side := _side(value)) is None:
            yield entry
            continue
        name = str(value["custom_id"])
        if side == "both":
            yield entry._replace(value=_joined(value, value))
        elif side == "request" and (other := waiting["result"].pop(name, None)):
            yield other._replace(value=_joined(value, other.value))
        elif side == "result" and (other := waiting["request"].pop(name, None)):
            yield entry._replace(value=_joined(other.value, value))
        elif (other := waiting[side].setdefault(name, entry)) is not entry:
            cause = ClaimSieveError(f"the custom_id {name!r} is already used at {other.place}")
            yield entry._replace(problem=at(entry.source, entry.place, cause))
    advice = "Give a batch's input file and its output file together"
    for name, entry in waiting["result"].items():
        cause = ClaimSieveError(f"no request has the custom_id {name!r}. {advice}")
        yield entry._replace(problem=at(entry.source, entry.place, cause))
    for name, entry in waiting["request"].items():
        cause = NoAnswerError(f"no result has the custom_id {name!r}. {advice}")
        yield entry._replace(problem=at(entry.source, entry.place, cause))
