"""Recording and shadowing. The client gets the upstream's own reply, and it is read afterwards."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

import httpx2
from pydantic import ValidationError
from pydantic_core import from_json, to_json
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from claimsieve.data.origin import Served as Recorded
from claimsieve.models.address import api_key
from claimsieve.models.client import ServerError, is_event_stream, read_outcome
from claimsieve.models.negotiation import Terms
from claimsieve.models.replies import Fields, Outcome
from claimsieve.serving.asking import as_sent, within_limits
from claimsieve.serving.chat import Api, Chat, ChatRequest, CompletionRequest, Completions, Served
from claimsieve.serving.gate import unless_left
from claimsieve.serving.loading import ServedFilter
from claimsieve.serving.proxy import Call, Proxy
from claimsieve.serving.refusals import RefusalError, log, log_fault, upstream_refusal
from claimsieve.serving.responses import Responses, ResponsesRequest

Headers = list[tuple[bytes, bytes]]

ANSWER_ROUTES = {f"/v1{api.route}" for api in (Chat, Completions, Responses)}
# These speak of one connection, or are set anew for the next.
_OF_ONE_HOP = {
    *(b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization", b"te"),
    *(b"trailer", b"transfer-encoding", b"upgrade", b"expect", b"host", b"date"),
}


def _passed_on(headers: Iterable[tuple[bytes, bytes]], *withheld: bytes) -> Headers:
    left_out = _OF_ONE_HOP.union(withheld)
    return [(name.lower(), value) for name, value in headers if name.lower() not in left_out]


@dataclass
class Relay:
    """An ASGI app for all the upstream's routes. With no `served` filter, it only records."""

    proxy: Proxy
    served: ServedFilter | None
    reading: set[asyncio.Task[None]] = field(default_factory=set)
    _said: set[str] = field(default_factory=set)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        with suppress(ClientDisconnect):
            await request.body()
            work = unless_left(request, self._pass_on(request, send))
            await asyncio.wait([work])
            if not work.cancelled():
                work.result()

    async def _pass_on(self, request: Request, send: Send) -> None:
        body = await request.body()
        fields = _fields_in(body) if request.scope["path"] in ANSWER_ROUTES else {}
        if "claimsieve" in fields:
            body = to_json({name: value for name, value in fields.items() if name != "claimsieve"})
        try:
            reply = await self.proxy.client.relay(self._upstream(request, body))
        except httpx2.HTTPError:
            raise upstream_refusal(ServerError("unreachable"), ()) from None
        is_answer = bool(fields) and reply.is_success
        pieces: list[bytes] = []
        try:
            async with aclosing(reply):
                start = {"status": reply.status_code, "headers": _passed_on(reply.headers.raw)}
                await send({"type": "http.response.start", **start})
                async for piece in reply.aiter_raw():
                    if is_answer:
                        pieces.append(piece)
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
            await send({"type": "http.response.body"})
        except httpx2.HTTPError:  # The client's connection now breaks as the upstream's did.
            request.state.status = 502
        finally:
            # A client may leave as soon as it has the last event.
            if pieces:
                self._read_later(request, fields, reply, pieces)

    def _upstream(self, request: Request, body: bytes) -> httpx2.Request:
        url = self.proxy.client.url
        headers = dict(_passed_on(request.headers.raw, b"content-length"))
        # The reply is to be read here too, whatever compression the client knows.
        headers[b"accept-encoding"] = b"identity"
        if self.proxy.settings.key:
            del headers[b"authorization"]
        if key := api_key(url):
            headers[b"authorization"] = f"Bearer {key}".encode()
        route = request.scope["raw_path"].decode("latin-1").removeprefix("/v1")
        query = f"?{request.url.query}" if request.url.query else ""
        return httpx2.Request(request.method, url + route + query, headers=headers, content=body)

    def _read_later(
        self, request: Request, fields: Fields, reply: httpx2.Response, pieces: list[bytes]
    ) -> None:
        if len(self.reading) >= self.proxy.settings.most_requests:
            self.proxy.keeper.count("lost", "shadow")
            return
        content = _one_by_one(pieces)
        copy = httpx2.Response(200, headers=reply.headers, content=content, request=reply.request)
        task = asyncio.create_task(self._read(request, fields, copy))
        self.reading.add(task)
        task.add_done_callback(self.reading.discard)

    async def _read(self, request: Request, fields: Fields, reply: httpx2.Response) -> None:
        try:
            async with asyncio.timeout(self.proxy.settings.timeout):
                api = self._api(request, fields)
                if self.served:
                    self._warn_if_unfilterable(api, fields)
                if not is_event_stream(reply):
                    await reply.aread()
                outcome = await read_outcome(reply, fields, read=api.reader(fields))
                await self._observe(request, api, outcome)
        except Exception as error:
            self.proxy.keeper.count("lost", "shadow")
            if isinstance(error, ServerError):
                error = upstream_refusal(error, ())
            if not isinstance(error, RefusalError):
                log_fault(error)
            else:
                message = f"An answer was passed on, but not read. {error.problem.message}"
                self._say_once(error.problem.code, message)

    def _say_once(self, kind: str, message: str) -> None:
        if kind not in self._said:
            self._said.add(kind)
            log.warning(message)

    def _warn_if_unfilterable(self, api: Api, fields: Fields) -> None:
        """Enforcing refuses these requests, which its owner should learn before the switch."""
        if fields.get("n") not in (None, 1):
            name = "n"
        elif api.structure_field and not self.proxy.settings.pass_structured:
            name = api.structure_field
        else:
            return
        self._say_once(name, f"Without --shadow, a request with `{name}` like this gets a 400.")

    def _api(self, request: Request, fields: Fields) -> Api:
        """Of several choices, the first is the answer."""
        fields, path = fields | {"n": None}, request.scope["path"].removeprefix("/v1")
        try:
            if path == Chat.route:
                return Chat(ChatRequest.model_validate(fields), request.state.id)
            if path == Completions.route:
                return Completions(CompletionRequest.model_validate(fields), request.state.id)
            asked = ResponsesRequest.model_validate(fields)
        except ValidationError:
            raise RefusalError(400, "invalid_request", "Its request has an unusual form.") from None
        return Responses(asked, request.state.id, self.proxy.memory)

    async def _observe(self, request: Request, api: Api, outcome: Outcome) -> None:
        api.id = outcome.id or api.id
        calls = api.tool_calls(outcome.choices[0])
        first = Terms().completion(outcome.choices[0])
        api.remember(Served(first.text, "stop", None, calls))
        if calls or api.structure_field or not first.text.strip():
            return
        keeper = self.proxy.keeper
        if self.served:
            await Call(self.proxy, self.served.current, api, request).shadow(first, outcome.model)
        elif keeper.draws():
            asked = await asyncio.to_thread(as_sent, api, None, first, outcome.model)
            answer = await asyncio.to_thread(within_limits, asked, first, ())
            keeper.sample(answer, Recorded(request_id=request.state.id, time=datetime.now(UTC)))


def _fields_in(body: bytes) -> Fields:
    """A body that is no JSON object is for the upstream to refuse."""
    with suppress(ValueError):
        if isinstance(fields := from_json(body), dict):
            return fields
    return {}


async def _one_by_one(pieces: list[bytes]) -> AsyncIterator[bytes]:
    """Let other requests go on while a long stream is read."""
    for piece in pieces:
        await asyncio.sleep(0)
        yield piece
