"""The server's settings, and who may ask, how much, for how long and how many at once."""

import asyncio
import hmac
import ipaddress
import os
import time
import uuid
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from claimsieve.features.providers import imported
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.filters.provenance import Mismatch
from claimsieve.serving.asking import check_proxy
from claimsieve.serving.refusals import RefusalError, UncoveredError, refusal_for
from claimsieve.text.display import DisplayStyle

T = TypeVar("T")

KEY_VARIABLE = "CLAIMSIEVE_SERVE_KEY"
REQUEST_ID = "X-ClaimSieve-Request-Id"
MAX_BODY_BYTES = 4_000_000
# What proxies log for a client that left before its reply.
CLIENT_LEFT = 499
_MOST_READING_SECONDS = 30
# The guarantee is known not to cover these. Other mismatches are only reasons for doubt.
_UNCOVERED = ("model", "sampling")
_STRICTLY_UNCOVERED = (*_UNCOVERED, "system prompt", "unknown setting")
_ALLOWING = "Ask as in calibration, fit on such requests, or start `serve` with --allow-mismatch."


class Settings(BaseModel):
    """The options of `claimsieve serve`. `server` runs the filter's judge."""

    filter_file: Path | None = None
    upstream: str | None = None
    server: str | None = None
    annotators: list[str] = []
    shadow: bool = False
    allow_mismatch: bool = False
    strict: bool = False
    pass_structured: bool = False
    style: DisplayStyle = DisplayStyle()
    timeout: float = 120
    most_requests: int = 256
    sample: str | None = None
    sample_rate: float = 0.01
    log: Path | None = None

    @cached_property
    def key(self) -> str:
        """What clients must send, if anything. It stays in the environment."""
        return os.environ.get(KEY_VARIABLE, "").strip()

    def refusal(self, mismatches: Sequence[Mismatch]) -> UncoveredError | None:
        """Give the error with which enforcing refuses these mismatches, or None if it does not."""
        if self.allow_mismatch and not self.strict:
            return None
        refused = _STRICTLY_UNCOVERED if self.strict else _UNCOVERED
        if not (reasons := [each.message for each in mismatches if each.kind in refused]):
            return None
        remedy = "The server runs with --strict." if self.strict else _ALLOWING
        return UncoveredError(" ".join([*reasons, remedy]), [each.kind for each in mismatches])

    def sieve(self, path: Path) -> ClaimFilter:
        """Load a filter. Raises if it cannot be served in this way."""
        server = self.server or os.environ.get("CLAIMSIEVE_SERVER") or self.upstream
        sieve = ClaimFilter.load(path, annotators=imported(self.annotators)).using(server=server)
        if self.upstream:
            check_proxy(sieve, self.shadow)
        return sieve


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _names_loopback(address: bytes) -> bool:
    try:
        return is_loopback(urlsplit(address.decode("latin-1")).hostname or "")
    except ValueError:
        return False


def _is_local(headers: dict[bytes, bytes]) -> bool:
    """A web page can reach loopback through a browser, by its own name or from its own site."""
    return (
        _names_loopback(b"//" + headers.get(b"host", b"localhost"))
        and _names_loopback(headers.get(b"origin", b"//localhost"))
        and headers.get(b"sec-fetch-site") != b"cross-site"
    )


def _is_the_upstreams(scope: Scope) -> bool:
    """A path with `..` could lead out of the upstream's API, with its key."""
    path = scope["path"]
    return scope["raw_path"].startswith(b"/v1/") and path != "/v1/filter" and ".." not in path


def too_large() -> RefusalError:
    return RefusalError(413, "too_large", f"The body is over {MAX_BODY_BYTES:,} bytes, the limit.")


@dataclass
class Gate:
    """Stands before every route. Only the `routes` that do work are counted.

    With a `relay`, that gets all the upstream's routes, and their limits are the upstream's own.
    """

    app: ASGIApp
    settings: Settings
    routes: Collection[str]
    count: Callable[[str, int, float], None]
    relay: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reading_seconds = min(max(self.settings.timeout, 1), _MOST_READING_SECONDS)
        if scope["type"] != "http":
            scope["state"]["reading_seconds"] = reading_seconds  # For each `Connection`.
            return await self.app(scope, receive, send)
        began = scope["state"]["began"] = time.monotonic()
        request_id = scope["state"]["id"] = uuid.uuid4().hex
        status = 0
        is_reading = True

        async def receive_in_time() -> Message:
            nonlocal is_reading
            left = began + reading_seconds - time.monotonic()
            try:
                async with asyncio.timeout(left if is_reading else None):
                    message = await receive()
            except TimeoutError:
                why = f"The body took over {reading_seconds:g} s."
                raise RefusalError(408, "slow_body", why, None, {"Connection": "close"}) from None
            is_reading = message.get("more_body", False)
            return message

        async def send_noted(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)[REQUEST_ID] = request_id
            await send(message)

        try:
            if scope["path"] != "/health":
                self._admit(dict(scope["headers"]))
            if self.relay and _is_the_upstreams(scope):
                return await self.relay(scope, receive, send_noted)
            # FastAPI enforces the limit, but its own refusal of a stated length does not name it.
            if int(dict(scope["headers"]).get(b"content-length", 0)) > MAX_BODY_BYTES:
                raise too_large()
            # Every body here is JSON, though `curl -d` calls it a form.
            MutableHeaders(scope=scope)["content-type"] = "application/json"
            await self.app(scope, receive_in_time, send_noted)
        except Exception as error:  # Uvicorn would log its message, which may quote a text.
            refusal = refusal_for(error)
            if not status:
                await refusal.response(scope, receive, send_noted)
        finally:
            if scope["path"] in self.routes:
                # A stream that fails has already said 200, and leaves its real status here.
                final = scope["state"].get("status") or status or CLIENT_LEFT
                self.count(scope["path"], final, time.monotonic() - began)

    def _admit(self, headers: dict[bytes, bytes]) -> None:
        if key := self.settings.key:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            is_right = hmac.compare_digest(given.strip(), key.encode())
            if scheme.lower() != b"bearer" or not is_right:
                message = "Send this server's key, as `Authorization: Bearer KEY`."
                raise RefusalError(
                    401, "invalid_api_key", message, headers={"WWW-Authenticate": "Bearer"}
                )
        elif not _is_local(headers):
            raise RefusalError(
                403,
                "not_local",
                "Without a key, this server answers only to localhost, and to no other site's "
                f"pages. Start it with {KEY_VARIABLE} set to serve others.",
            )


def places(count: int) -> Callable[[], AsyncIterator[None]]:
    """Make a FastAPI dependency that holds a place from a body's end until its reply is sent."""
    free = asyncio.Semaphore(count)

    async def hold() -> AsyncIterator[None]:
        if free.locked():
            message = "The server has all the requests that it can hold. Try again shortly."
            raise RefusalError(503, "overloaded", message, headers={"Retry-After": "1"})
        async with free:
            yield

    return hold


@asynccontextmanager
async def time_limit(request: Request, seconds: float) -> AsyncIterator[None]:
    """Answer 504 once so many seconds have passed since the request began."""
    try:
        async with asyncio.timeout(request.state.began + seconds - time.monotonic()):
            yield
    except TimeoutError:
        message = f"The request did not finish in {seconds:g} s."
        raise RefusalError(504, "timeout", message) from None


def unless_left(request: Request, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start the work, and cancel it if the client leaves. The body must have been read."""
    task = asyncio.create_task(work)
    # All that can still come is word that the client has left.
    leaving = asyncio.ensure_future(request.receive())
    leaving.add_done_callback(lambda _: task.cancel())
    task.add_done_callback(lambda _: leaving.cancel())
    return task


class Connection(HttpToolsProtocol):
    """Closes a connection whose request never comes. Uvicorn times only silence after a reply."""

    _closing: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_request()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle is None or self.cycle.response_complete:
            self._expect_request()
        elif self._closing:
            self._closing.cancel()
            self._closing = None

    def _expect_request(self) -> None:
        if not self._closing:
            seconds = self.app_state["reading_seconds"]
            self._closing = self.loop.call_later(seconds, self.transport.close)
