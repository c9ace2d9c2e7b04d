"""A request's way through the upstream and the filter. It fails closed."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from claimsieve.data.answers import Answer
from claimsieve.errors import ClaimSieveError
from claimsieve.filters.provenance import Mismatch
from claimsieve.filters.results import FilterResult
from claimsieve.filters.stream import FilterStream
from claimsieve.models.address import api_key
from claimsieve.models.client import Client, OnReply, ServerError, is_event_stream, read_outcome
from claimsieve.models.interface import Completion
from claimsieve.models.negotiation import Answered, Terms
from claimsieve.models.negotiation import Request as ModelRequest
from claimsieve.models.replies import Fields, Outcome, Reply
from claimsieve.serving.asking import (
    Asking,
    as_sent,
    can_stream,
    client_fields,
    within_limits,
    written,
)
from claimsieve.serving.batching import Batcher, Judged
from claimsieve.serving.chat import Api, Finish, Served, Unfiltered
from claimsieve.serving.gate import CLIENT_LEFT, Settings, time_limit, unless_left
from claimsieve.serving.keeping import Keeper
from claimsieve.serving.refusals import (
    RefusalError,
    kept_headers,
    log_fault,
    nonsense,
    refusal_for,
    upstream_refusal,
)
from claimsieve.serving.responses import Memory
from claimsieve.text.display import Segment

# A stream's status and headers cannot change once it has begun, so it waits a little for them.
FIRST_SIGN_SECONDS = 2.0
KEEP_ALIVE_SECONDS = 1.0
_UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
_KEY_HEADERS = ("Authorization", "OpenAI-Organization", "OpenAI-Project")
_TOOL_CALLS = Unfiltered(("Tool calls are not filtered. Any text beside them is withheld.",))
_STRUCTURED = Unfiltered(("Structured output is not filtered.",))


@dataclass
class Proxy:
    """What all requests share."""

    client: Client
    keeper: Keeper
    settings: Settings
    memory: Memory = field(default_factory=Memory)

    def __post_init__(self) -> None:
        # For each route, model and way of thinking. Bounded, as clients choose those.
        self.terms = lru_cache(maxsize=64)(lambda known, *key: Terms(starts_in_reasoning=known))

    async def pass_on(self, request: Request, route: str, body: Fields | None = None) -> Response:
        """Relay a route whose reply holds no answer."""
        try:
            async with time_limit(request, self.settings.timeout):
                reply = await self.client.open(route, body, self.key_headers(request))
        except ServerError as error:
            raise upstream_refusal(error, body or ()) from None
        if is_event_stream(reply):
            await reply.aclose()
            raise nonsense("a stream, where none was asked for")
        return Response(reply.content, 200, kept_headers(reply.headers), "application/json")

    async def answer(self, request: Request, batcher: Batcher, api: Api) -> Response:
        """Ask the upstream, and reply with the filtered answer, whole or as a stream."""
        if (name := api.structure_field) and not self.settings.pass_structured:
            message = (
                f"`{name}` asks for structured output, which cannot be filtered. To let it through "
                "marked as unfiltered, start `serve` with --pass-structured."
            )
            raise RefusalError(400, "structured_output", message, name)
        call = Call(self, batcher, api, request)
        work = unless_left(request, call.served())
        work.add_done_callback(lambda _: call.has_news.set())

        await (call.news(FIRST_SIGN_SECONDS) if api.request.stream else asyncio.wait([work]))
        if work.cancelled():
            return Response(status_code=CLIENT_LEFT)
        # A failure is raised here, and so keeps its status, unless there is text to send first.
        fails_later = bool(work.done() and call.shown and work.exception())
        served = work.result() if work.done() and not fails_later else None
        headers = call.upstream_headers | _verdict_headers(served, call.mismatches)
        if served and not api.request.stream:
            body = to_json(api.whole(served), inf_nan_mode="null")
            return Response(body, headers=headers, media_type="application/json")
        events = _events(request, call, work)
        return StreamingResponse(events, 200, headers | _UNBUFFERED, "text/event-stream")

    def key_headers(self, request: Request) -> dict[str, str]:
        """Pass the client's key on, unless the upstream has its own or it is this server's."""
        if api_key(self.client.url) or self.settings.key:
            return {}
        given = {name: request.headers.get(name, "") for name in _KEY_HEADERS}
        return {name: value for name, value in given.items() if value and value.isascii()}


@dataclass
class Call:
    """One client's request: what it costs upstream, and the text that it may be shown so far."""

    proxy: Proxy
    batcher: Batcher
    api: Api
    request: Request
    shown: str = ""
    has_news: asyncio.Event = field(default_factory=asyncio.Event)
    mismatches: Sequence[Mismatch] = ()
    upstream_headers: dict[str, str] = field(default_factory=dict)
    _live: "_Live | None" = None
    _is_noted: bool = False

    async def news(self, seconds: float) -> None:
        """Wait at most so long for more text, or for the end."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.has_news.wait(), seconds)
        self.has_news.clear()

    async def served(self) -> Served:
        try:
            async with time_limit(self.request, self.proxy.settings.timeout):
                served = await (self._structured() if self.api.structure_field else self._prose())
        except ClaimSieveError as error:  # A judge's server may have quoted the answer.
            if isinstance(error, ServerError):
                raise upstream_refusal(error, self.api.body) from None
            log_fault(error)
            raise RefusalError(
                502,
                "annotator_failed",
                "One of the filter's annotators failed, so nothing more is shown. Send an answer "
                "to /v1/filter to see why.",
            ) from None
        finally:
            if self.shown and self._live and not self._is_noted:
                self._note_unfinished(self._live.asked)
        if not served.text.startswith(self.shown):
            raise nonsense("a refusal after the answer had begun")
        self.api.remember(served)
        return served

    async def shadow(self, first: Completion, replying_model: str | None) -> None:
        """Judge an answer that the client has already been given."""
        sieve = self.batcher.sieve
        asked = await asyncio.to_thread(as_sent, self.api, sieve, first, replying_model)
        samples = []
        if count := sieve.requirements.samples:
            asking = await asyncio.to_thread(Asking.of, self.api, sieve)
            samples = await self._terms(asking).replies(self._send, asking.for_samples, count)
        judged = await self._filter_whole(asked, first, samples)
        mismatches = await asyncio.to_thread(sieve.mismatches, asked)
        self._note(judged, would_refuse=bool(self.proxy.settings.refusal(mismatches)))

    def _note(self, judged: Judged, would_refuse: bool = False) -> FilterResult:
        self._is_noted = True
        shadow = self.proxy.settings.shadow
        self.proxy.keeper.saw(
            self.batcher.sieve, judged, self.request.state.id, shadow, would_refuse
        )
        return judged.result

    def _note_unfinished(self, asked: Answer) -> None:
        """Keep what a reader got of a stream that broke off, or that ended in a tool call."""
        judged = self._withheld(asked, "The stream ended before its answer did.")
        sent = (Segment(self.shown, "plain"),)
        result = replace(judged.result, display=self.shown, segments=sent, abstained=False)
        self._note(judged._replace(result=result))

    def _terms(self, asking: Asking) -> Terms:
        known = self.batcher.sieve.provenance.starts_in_reasoning or None
        terms = self.proxy.terms(known, self.api.route, self.api.request.model, asking.thinking)
        if not self.api.takes_n:
            terms.refused.add("n")
        return terms

    async def _structured(self) -> Served:
        request = ModelRequest(client_fields(self.api))
        answered = await Terms().ask(partial(self._send, is_answer=True), request)
        (first, *_) = answered.completions
        return self._tool_calls(answered) or Served(
            first.text, _finish(answered, is_empty=not first.text), _STRUCTURED
        )

    async def _prose(self) -> Served:
        sieve = self.batcher.sieve
        asking = await asyncio.to_thread(Asking.of, self.api, sieve)
        await self._check(asking.asked)
        terms = self._terms(asking)
        # With no passages yet, a model that has tools is about to call one.
        may_be_final = bool(asking.asked.context) or not self.api.offers_tools
        for_answer = asking.for_answer
        if self.api.request.stream and can_stream(sieve) and may_be_final:
            stream = partial(self._send_streaming, asking, terms)
            optional = self.api.counting | for_answer.optional
            for_answer = replace(for_answer, optional=optional, stream=stream)

        count = sieve.requirements.samples
        sampling = asyncio.create_task(terms.replies(self._send, asking.for_samples, count))
        try:
            answered = await terms.ask(partial(self._send, is_answer=True), for_answer)
            if calls := self._tool_calls(answered):
                return calls
            self.api.hear(answered.outcome.choices[0])
            asked = asking.by(answered.outcome.model)
            if asked is not asking.asked:
                await self._check(asked)
            (first, *_) = answered.completions
            if first.refusal:  # Its words are a model's text too.
                why = "The model declined, or used up its tokens on reasoning."
                judged = self._withheld(asked, why)
            elif not first.text.strip():
                raise nonsense("a reply with no text")
            elif self._live and self.shown:
                return await self._finish_stream(self._live, answered)
            else:
                judged = await self._filter_whole(asked, first, await sampling)
        finally:
            sampling.cancel()
            sampling.add_done_callback(lambda done: done.cancelled() or done.exception())
        result = self._note(judged)
        return Served(result.display, _finish(answered, result.abstained), result)

    async def _check(self, asked: Answer) -> None:
        self.mismatches = await asyncio.to_thread(self.batcher.sieve.mismatches, asked)
        if watcher := self.proxy.keeper.watcher:
            watcher.log_mismatches(each.kind for each in self.mismatches)
        if refusal := self.proxy.settings.refusal(self.mismatches):
            self.proxy.keeper.refused(refusal.kinds)
            raise refusal

    def _tool_calls(self, answered: Answered) -> Served | None:
        choice = answered.outcome.choices[0]
        calls = self.api.tool_calls(choice) if self.api.offers_tools else {}
        if not calls:
            return None
        finish: Finish = "function_call" if "function_call" in calls else "tool_calls"
        finish = "length" if choice.finish_reason == "length" else finish
        return Served(self.shown, finish, _TOOL_CALLS, calls)

    def _withheld(self, asked: Answer, why: str) -> Judged:
        result = replace(
            FilterResult.withheld(self.api.id, why, self.batcher.style.no_answer),
            guaranteed=not self.mismatches,
            mismatches=tuple(each.kind for each in self.mismatches),
            warnings=tuple(each.message for each in self.mismatches),
        )
        return Judged(asked, None, result)

    async def _filter_whole(
        self, asked: Answer, first: Completion, samples: list[Completion]
    ) -> Judged:
        if samples and all(sample.refusal for sample in samples):
            return self._withheld(asked, "The filter needs samples, and the upstream gave none.")
        return await self.batcher.filter(
            partial(written, asked, first, samples, self.batcher.sieve)
        )

    async def _finish_stream(self, live: "_Live", answered: Answered) -> Served:
        stream = live.stream
        await self._feed(live)
        self.shown += await self._step(
            live, partial(stream.finish, answered.completions[0].truncated)
        )
        self._note(Judged(stream.assessment.best.answer, stream.assessment, stream.result))
        return Served(self.shown, _finish(answered, stream.result.abstained), stream.result)

    async def _send(
        self, fields: Fields, is_answer: bool = False, on_reply: OnReply = lambda _: None
    ) -> Outcome:
        api = self.api
        sent = api.spelled(fields)
        response = await self.proxy.client.open(
            api.route, sent, self.proxy.key_headers(self.request)
        )
        if is_answer and not self.upstream_headers:
            self.upstream_headers = kept_headers(response.headers)
        outcome = await read_outcome(response, sent, on_reply, api.reader(sent))
        _add_usage(api.usage, outcome.usage)
        return outcome

    async def _send_streaming(self, asking: Asking, terms: Terms, fields: Fields) -> Outcome:
        """Ask for the answer as a stream, and filter it while it comes."""
        if self.shown and self._live:  # It is too late to ask again.
            if self._live.outcome is None:
                raise ServerError("broke_off")
            return self._live.outcome
        batcher = self.batcher
        opened = terms.starts_in_reasoning
        live = _Live(
            asking.asked, FilterStream(batcher.sieve, asking.asked, batcher.style, (), opened)
        )
        self._live = live
        streamed = fields | {"stream": True}
        reading = asyncio.create_task(self._send(streamed, is_answer=True, on_reply=live.hear))
        reading.add_done_callback(lambda _: live.has_grown.set())
        try:
            # Tokens that come while the filter works are fed to it together.
            while await live.has_grown.wait() and not reading.done():
                live.has_grown.clear()
                if asking.by(live.model) is asking.asked:
                    await self._feed(live)
        finally:
            reading.cancel()
        live.outcome = reading.result()
        return live.outcome

    async def _feed(self, live: "_Live") -> None:
        piece = "".join(live.pieces[live.fed :])
        live.fed = len(live.pieces)
        if kept := await self._step(live, partial(live.stream.feed, piece)):
            self.shown += kept
            self.has_news.set()

    async def _step(self, live: "_Live", step: Callable[[], str]) -> str:
        try:
            return await self.batcher.turns.run(step)
        except Exception:
            # An answer that is over a size limit is refused as when it comes whole.
            so_far = Completion("".join(live.pieces), truncated=False)
            await asyncio.to_thread(within_limits, live.asked, so_far, ())
            self.batcher.is_failing = True
            raise


@dataclass
class _Live:
    """A reply that is filtered while it comes."""

    asked: Answer
    stream: FilterStream
    pieces: list[str] = field(default_factory=list)
    fed: int = 0
    model: str | None = None
    outcome: Outcome | None = None
    has_grown: asyncio.Event = field(default_factory=asyncio.Event)

    def hear(self, reply: Reply) -> None:
        self.pieces.append(reply.first_text)
        self.model = reply.model or self.model
        self.has_grown.set()


def _finish(answered: Answered, is_empty: bool) -> Finish:
    reason = answered.outcome.choices[0].finish_reason
    if is_empty or reason == "content_filter":
        return "content_filter"
    return "length" if reason == "length" else "stop"


def _add_usage(total: Fields, used: Fields) -> None:
    """Add up the counts of tokens and their details, and take nothing else."""
    for name, value in used.items():
        if not name.isidentifier():
            continue
        if name.endswith("_details") and isinstance(value, dict):
            _add_usage(total.setdefault(name, {}), value)
        elif (name.endswith("_tokens") or name == "cost") and type(value) in (int, float):
            total[name] = total.get(name, 0) + value


def _verdict_headers(served: Served | None, known: Sequence[Mismatch]) -> dict[str, str]:
    """Give the verdict for clients that drop our field. A stream may begin before it is known."""
    result = served.verdict if served else None
    if isinstance(result, Unfiltered):
        return {"X-ClaimSieve-Verdict": "unfiltered", "X-ClaimSieve-Guaranteed": "false"}
    mismatches = result.mismatches if result else dict.fromkeys(each.kind for each in known)
    headers = {"X-ClaimSieve-Verdict": "streaming"}
    if result:
        verdict = "abstained" if result.abstained else "complete" if result.complete else "partial"
        headers["X-ClaimSieve-Verdict"] = verdict
        headers["X-ClaimSieve-Kept"] = f"{len(result.kept)}/{len(result.statuses)}"
    headers["X-ClaimSieve-Guaranteed"] = "false" if mismatches else "true"
    if mismatches:
        headers["X-ClaimSieve-Mismatches"] = ", ".join(mismatches)
    return headers


async def _events(request: Request, call: Call, work: asyncio.Task[Served]) -> AsyncIterator[bytes]:
    """Send kept text as it comes. Comments, which clients ignore, keep the connection alive."""
    api = call.api
    sent = 0
    try:
        while sent < len(call.shown) or not work.done():
            piece = call.shown[sent:]
            sent += len(piece)
            yield b"".join(api.text_events(piece)) if piece else b": filtering\n\n"
            if not work.done():
                await call.news(KEEP_ALIVE_SECONDS)
        if work.cancelled():
            return
        if failure := work.exception():
            refusal = refusal_for(failure)
            request.state.status = refusal.status_code
            yield api.failure_event(refusal.problem)
            return
        if rest := work.result().text[sent:]:
            yield b"".join(api.text_events(rest))
        yield b"".join(api.last_events(work.result()))
    finally:
        work.cancel()
