"""How the server says no: in the shape of OpenAI's errors, and in its own words only."""

import logging
import re
import traceback
from collections.abc import Collection, Mapping

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from claimsieve.models.client import CUT_PROMPT, ServerError

log = logging.getLogger("claimsieve.serve")

_LOGGED_FRAMES = 8
_KEPT_HEADERS = ("request-id", "x-request-id", "retry-after", "retry-after-ms")
_RATE_LIMITS = ("x-ratelimit-", "anthropic-ratelimit-")
# An id, a number or a date, and so no sentence.
_HEADER_VALUE = re.compile(r"[\w.:=+/-]{1,128}|\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT", re.ASCII)
# An error's own words may quote what the model wrote, so only these are repeated.
_KNOWN_CODES = (
    "content_filter",
    "content_policy_violation",
    "insufficient_quota",
    "invalid_api_key",
    "invalid_prompt",
    "model_not_found",
    "rate_limit_exceeded",
    "unsupported_parameter",
    "unsupported_value",
)
_MEANINGS = {
    400: "it refused the request",
    401: "it refused the key",
    403: "it does not allow this",
    404: "it has no such model or route. Its address usually ends in /v1",
    429: "it is over its rate limit or quota",
}
# Clients search the message. LangChain looks for the code, or in a stream for the first phrase.
_OVERFLOW = (
    "The request exceeds the context window, the model's maximum context length "
    "(context_length_exceeded)."
)


class Problem(BaseModel):
    message: str
    type: str
    code: str
    param: str | None = None


class ErrorReply(BaseModel):
    error: Problem


class RefusalError(HTTPException):
    """Its message goes to the client, so it never holds a word of a model's reply."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, message, headers)
        kind = "invalid_request_error" if status < 500 else "server_error"
        self.problem = Problem(message=message, type=kind, code=code, param=param)

    @property
    def response(self) -> JSONResponse:
        return JSONResponse({"error": self.problem.model_dump()}, self.status_code, self.headers)


class UncoveredError(RefusalError):
    """`kinds` are those of the request's mismatches."""

    def __init__(self, why: str, kinds: Collection[str]) -> None:
        message = f"The guarantee does not cover this request. {why}"
        super().__init__(400, "unlike_calibration", message)
        self.kinds = kinds


def kept_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Pick the upstream's request id and rate limits."""
    return {
        name: value
        for name, value in headers.items()
        if (name in _KEPT_HEADERS or name.startswith(_RATE_LIMITS))
        and _HEADER_VALUE.fullmatch(value)
    }


def nonsense(what: str) -> RefusalError:
    return RefusalError(502, "upstream_nonsense", f"The upstream sent {what}.")


def upstream_refusal(error: ServerError, sent: Collection[str]) -> RefusalError:
    """Reword the upstream's error. `sent` names the fields that it was sent."""
    if error.kind == "unreachable":
        return RefusalError(502, "upstream_down", "The upstream cannot be reached.")
    if error.kind == "unreadable":
        return nonsense("a reply that cannot be read")
    if error.kind != "status":
        return RefusalError(502, "upstream_broke_off", "The upstream broke off.")
    headers = kept_headers(error.headers)
    if error.is_overflow:
        message = f"{_OVERFLOW} {CUT_PROMPT}" if str(error) == CUT_PROMPT else _OVERFLOW
        return RefusalError(400, "context_length_exceeded", message, headers=headers)

    code = next((known for known in _KNOWN_CODES if known in error.codes), "upstream_error")
    param = _refused_field(error, sent)
    meaning = _MEANINGS.get(error.status, "its own log says why")
    about = f" It names `{param}`." if param else ""
    message = f"The upstream answered {error.status}: {meaning}.{about}"
    status = error.status if 400 <= error.status < 600 else 502
    return RefusalError(status, code, message, param, headers)


def _refused_field(error: ServerError, sent: Collection[str]) -> str | None:
    """OpenAI gives a path such as `reasoning.effort`. Most servers only mention the field."""
    named = str(error.param).replace("[", ".").partition(".")[0]
    if named in sent:
        return named
    ordinary_words = ("model", "messages", "input", "prompt", "user", "text")
    mentioned = (name for name in sent if name not in ordinary_words and error.mentions(name))
    return next(mentioned, None) if error.status in (400, 422) else None


def log_fault(error: BaseException) -> None:
    """Log it by its kind and place only, since its message may quote a text or a key."""
    frames = "".join(traceback.format_tb(error.__traceback__, limit=-_LOGGED_FRAMES))
    log.error("A request met %s.\n%s", type(error).__name__, frames.rstrip())


def refusal_for(error: BaseException) -> RefusalError:
    if isinstance(error, RefusalError):
        return error
    log_fault(error)
    return RefusalError(
        500, "filter_failed", "The filter failed, so nothing is shown. Its log says where."
    )
