"""The one client for OpenAI-compatible servers. `generate`, the judge and the proxy all use it."""

import re
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from typing import Any, Literal

import httpx2
import openai
from pydantic import ValidationError
from pydantic_core import from_json

from claimsieve.data.calls import messages_of
from claimsieve.data.chats import content_text, speaker
from claimsieve.errors import ClaimSieveError
from claimsieve.models.address import api_key, withheld_headers
from claimsieve.models.replies import BROKEN_OFF, Fields, Outcome, Reply, outcome_of, shortened

CHAT = "/chat/completions"
# A stream counts its tokens only when asked to, and only that count shows a cut prompt.
COUNTING: Fields = {"stream_options": {"include_usage": True}}
MOST_REPLY_BYTES = 256_000_000
_CONNECT_SECONDS = 10
# The words of OpenAI and vLLM, llama.cpp, Anthropic, Gemini and LiteLLM.
_OVERFLOW = (
    *("context length", "context size", "context window", "contextwindow"),
    *("maximum model length", "prompt is too long", "exceeds the maximum number of tokens"),
)
_FLAGGED = ("content_filter", "content_policy", "invalid_prompt", "flagged")
# No server's context is shorter than this.
_LEAST_CONTEXT_TOKENS = 1024
# Ollama cuts a prompt to its context, to one token less, or to half of it and two.
_OLLAMA_CUTS = {2**power + offset for power in range(11, 21) for offset in (-1, 0, 2)}
CUT_PROMPT = (
    "It cut the prompt to its context length, and so its model read only a part. For Ollama, "
    "raise OLLAMA_CONTEXT_LENGTH."
)

Failure = Literal["unreachable", "broke_off", "unreadable", "silent", "status"]
OnReply = Callable[[Reply], None]


class ServerError(ClaimSieveError):
    """A request that failed. Its message is the server's own, which may quote a model's reply."""

    def __init__(
        self,
        kind: Failure,
        status: int = 0,
        body: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        details = body if isinstance(body, dict) else {"message": body or kind}
        super().__init__(shortened(str(details.get("message") or details)))
        self.kind: Failure = kind
        self.status = status
        self.headers = headers or {}
        self.codes = (details.get("code"), details.get("type"))
        self.param = details.get("param")
        self._said = str(body)

    def mentions(self, field: str) -> bool:
        return field in re.findall(r"\w+", self._said)

    @property
    def is_overflow(self) -> bool:
        """Whether the prompt and its token limit do not fit the model's context."""
        said = self._said.lower().replace("_", " ").replace("-", " ")
        return self.status != 429 and any(words in said for words in _OVERFLOW)

    @property
    def is_about_prompt(self) -> bool:
        is_flagged = any(word in self._said for word in _FLAGGED)
        return (is_flagged and self.status in (400, 403, 422)) or self.is_overflow


def _parsed(data: str | bytes) -> Fields:
    try:
        said = from_json(data)
    except ValueError:
        raise ServerError("unreadable") from None
    if not isinstance(said, dict):
        raise ServerError("unreadable")
    return said


def status_within(said: Fields) -> int | None:
    """Return the status of an error that came inside an HTTP 200, as OpenRouter's do."""
    error = said.get("error")
    match said.get("choices"):
        case [{"finish_reason": reason} as only] if reason in BROKEN_OFF:
            error = error or only.get("error") or reason
    if not error:
        return None
    code = str(error.get("code")) if isinstance(error, dict) else ""
    if code == "rate_limit_exceeded":
        return 429
    return int(code) if code in map(str, range(400, 600)) else 502


def is_event_stream(response: httpx2.Response) -> bool:
    return "text/event-stream" in response.headers.get("content-type", "").lower()


class _Http(httpx2.AsyncClient):
    """Bounds a whole reply, and gives it its true status, so that the library knows to retry."""

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if response.is_success and is_event_stream(response):
            return response
        body = bytearray()
        async with aclosing(response):
            async for piece in response.aiter_bytes():
                body += piece
                if len(body) > MOST_REPLY_BYTES:
                    raise ServerError("unreadable")
        status = response.status_code
        if response.is_success and body.lstrip().startswith(b"{"):
            status = status_within(_parsed(bytes(body))) or status
        response.headers.pop("content-encoding", None)
        return httpx2.Response(
            status, headers=response.headers, content=bytes(body), request=request
        )


@contextmanager
def _as_server_errors() -> Iterator[None]:
    """No error is chained, as a server may quote the key back."""
    try:
        yield
    except openai.APIStatusError as error:
        # Gemini puts its error in a list.
        body = error.body[0] if isinstance(error.body, list) and error.body else error.body
        body = body.get("error", body) if isinstance(body, dict) else body
        raise ServerError("status", error.status_code, body, error.response.headers) from None
    except (openai.APIConnectionError, httpx2.HTTPError) as error:
        never_began = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
        raise ServerError("unreachable" if never_began else "broke_off") from None


class Client:
    """Connections to one server, for one event loop. It sets no limit on a reply's time."""

    def __init__(
        self,
        url: str,
        retries: int = 0,
        on_retry: Callable[[openai.RetryEvent], None] | None = None,
    ) -> None:
        self.url = url
        self._http = _Http(
            limits=httpx2.Limits(max_keepalive_connections=64),
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        )
        withheld: Fields = dict.fromkeys(withheld_headers(url), openai.omit)
        self._library = openai.AsyncOpenAI(
            base_url=url,
            api_key="none",  # The library insists on one. Each request sets its own header.
            default_headers=withheld,
            max_retries=retries,
            on_retry=on_retry,
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
            http_client=self._http,
        )

    async def close(self) -> None:
        await self._library.close()

    async def relay(self, request: httpx2.Request) -> httpx2.Response:
        """Send a request as it is, and leave its reply unread, whatever its status."""
        return await httpx2.AsyncClient.send(self._http, request, stream=True)

    async def open(
        self, route: str, fields: Fields | None, headers: Mapping[str, str] | None = None
    ) -> httpx2.Response:
        """POST the fields, or GET if there are none. An event stream is left unread."""
        key = api_key(self.url)
        sent: Fields = {"Authorization": f"Bearer {key}" if key else openai.omit, **(headers or {})}
        request: Fields = {"cast_to": httpx2.Response, "options": {"headers": sent}, "stream": True}
        with _as_server_errors():
            if fields is None:
                response: httpx2.Response = await self._library.get(route, **request)
            else:
                response = await self._library.post(route, body=fields, **request)
        return response


async def _events(response: httpx2.Response) -> AsyncIterator[Fields]:
    """Yield each JSON object of a stream, or the one of a whole reply. An error is raised."""
    if not is_event_stream(response):
        yield _parsed(response.content)
        return
    with _as_server_errors():
        async for event in httpx2.EventSource(response, MOST_REPLY_BYTES):
            if event.data.strip() in ("", "[DONE]"):
                continue
            said = _parsed(event.data)
            if status := status_within(said):
                raise ServerError("status", status, said.get("error"), response.headers)
            yield said


def _prompt_text(sent: Fields) -> str:
    """Give the text that a model must read. A template may shorten its own earlier turns."""
    texts: list[str] = []
    for item in messages_of(sent) if any(map(sent.get, ("messages", "input", "prompt"))) else ():
        if not isinstance(item, dict) or item.get("type") == "compaction":
            texts.clear()  # It stands for all that came before.
        elif speaker(item) != "assistant":
            texts.append(content_text(item.get("output") or item))
    return "\n".join(texts)


def could_be_cut(sent: Fields) -> bool:
    return len(_prompt_text(sent)) > _LEAST_CONTEXT_TOKENS


def _was_cut(sent: Fields, outcome: Outcome) -> bool:
    """Whether the server dropped a part of the prompt, as Ollama does without a word."""
    if not could_be_cut(sent) or sent.get("truncation") == "auto":  # Or the client asked for it.
        return False
    read = outcome.tokens("prompt_tokens", "input_tokens")
    if outcome.is_by_ollama and read in _OLLAMA_CUTS:
        return True
    least = 1 if outcome.is_by_ollama else _LEAST_CONTEXT_TOKENS
    # Each word takes a token at least. Other servers' small counts may only be placeholders.
    return least <= read < len(_prompt_text(sent).split())


async def read_outcome(
    response: httpx2.Response,
    sent: Fields,
    on_reply: OnReply = lambda _: None,
    read: Callable[[Fields], Reply] = Reply.model_validate,
) -> Outcome:
    """Read the reply to the fields `sent`, streamed or whole. `on_reply` gets each event."""
    is_stream = is_event_stream(response)
    replies: list[Reply] = []
    async with aclosing(response):
        async for said in _events(response):
            try:
                reply = read(said)
            except ValidationError:
                raise ServerError("unreadable") from None
            for piece in reply.choices or ():
                if is_stream and piece.delta:  # Some servers repeat all the text so far beside it.
                    piece.message = None
            replies.append(reply)
            on_reply(reply)
    outcome = outcome_of(replies, is_stream)
    if outcome is None:
        raise ServerError("broke_off" if is_stream else "unreadable")
    if _was_cut(sent, outcome):
        raise ServerError("status", 400, CUT_PROMPT)
    return outcome
