"""The server: its settings and its routes."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Body, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import SkipValidation, ValidationError
from pydantic_core import from_json, to_json
from starlette.exceptions import HTTPException
from uvicorn.supervisors import Multiprocess

from claimsieve.data.answers import Answer
from claimsieve.data.native import AnswerRecord, from_record
from claimsieve.errors import ClaimSieveError, first_problem
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.filters.results import FilterResult
from claimsieve.models.client import Client
from claimsieve.serving.chat import (
    Chat,
    ChatRequest,
    CompletionRequest,
    Completions,
    FilteredReply,
    PassedOn,
)
from claimsieve.serving.gate import (
    CLIENT_LEFT,
    MAX_BODY_BYTES,
    Gate,
    Settings,
    places,
    time_limit,
    too_large,
    unless_left,
)
from claimsieve.serving.keeping import Keeper
from claimsieve.serving.loading import Health, ServedFilter
from claimsieve.serving.metrics import count_request
from claimsieve.serving.proxy import Proxy
from claimsieve.serving.refusals import ErrorReply, RefusalError, UncoveredError
from claimsieve.serving.relay import ANSWER_ROUTES, Relay
from claimsieve.serving.responses import Responses, ResponsesRequest

SETTINGS_VARIABLE = "CLAIMSIEVE_SERVE_SETTINGS"

_POSTS_WITH_NO_ANSWER = ("/embeddings", "/moderations", "/rerank", "/responses/input_tokens")


class _JsonRequest(Request):
    async def json(self) -> Any:
        """Unlike Python's parser, this is quick, and refuses half of a surrogate pair."""
        return from_json(await self.body())


class _JsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_json(request: Request) -> Response:
            return await handle(_JsonRequest(request.scope, request.receive))

        return handle_json


def create_app(settings: Settings) -> Gate:
    served = ServedFilter(settings.filter_file, settings) if settings.filter_file else None

    def count_reply(route: str, status: int, seconds: float) -> None:
        if served:
            count_request(served.watcher.tally, route, status, seconds)

    keeper = Keeper(settings, served.watcher if served else None)
    proxy = Proxy(Client(settings.upstream), keeper, settings) if settings.upstream else None
    relay = Relay(proxy, served) if proxy and (settings.shadow or not served) else None

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with served.running() if served else nullcontext():
            yield
            if relay:
                await asyncio.gather(*relay.reading)
            await asyncio.gather(*(backlog.close() for backlog in keeper.backlogs))
        if proxy:
            await proxy.client.close()

    app = FastAPI(
        title="ClaimSieve",
        lifespan=lifespan,
        max_body_size=MAX_BODY_BYTES,
        responses={status: {"model": ErrorReply} for status in ("4XX", "5XX")},
        exception_handlers={
            HTTPException: partial(_refusal, is_proxy=bool(proxy)),
            RequestValidationError: _invalid_body,
            Exception: _leave_to_the_gate,
        },
        # The pages that show the description load scripts from another site.
        docs_url=None,
        redoc_url=None,
    )
    # The gate checks the key. This only says so in the description.
    keyed = [Depends(HTTPBearer(auto_error=False))] if settings.key else []
    place = Depends(places(settings.most_requests))
    work = APIRouter(prefix="/v1", dependencies=[*keyed, place], route_class=_JsonRoute)
    if served:
        _add_filter_route(work, served, keeper, settings)
    if served and proxy and not relay:
        _add_proxy_routes(work, served, proxy)
    app.include_router(work)

    @app.get("/health")
    async def health(response: Response) -> dict[Literal["status"], Health]:
        """Needs no key. 503 if the filter is stalled or failing, unless clients do without it."""
        status = await served.health() if served else "ok"
        if served:
            response.headers["X-ClaimSieve-Filter-Id"] = served.current.sieve.id
        if status != "ok" and not relay:
            response.status_code = 503
        return {"status": status}

    @app.get("/metrics", response_class=Response, dependencies=keyed)
    async def metrics() -> Response:
        """Counts and drift evidence of all workers, in Prometheus's text format."""
        if not served:
            raise RefusalError(404, "no_route", "With no filter, nothing is counted.")
        backlogs = {each.store: len(each.waiting) for each in keeper.backlogs}
        if relay:
            backlogs["shadow"] = len(relay.reading)
        status = await served.watcher.status(backlogs)
        return Response(generate_latest(status), media_type=CONTENT_TYPE_LATEST)

    routes = {getattr(route, "path", "") for route in work.routes}
    return Gate(app, settings, routes | ANSWER_ROUTES if relay else routes, count_reply, relay)


def _add_filter_route(
    router: APIRouter, served: ServedFilter, keeper: Keeper, settings: Settings
) -> None:
    def answer_in(record: object, sieve: ClaimFilter) -> Answer:
        try:
            answer = from_record(record)
        except ValidationError as error:
            raise RefusalError(422, "invalid_answer", f"{first_problem(error)}.") from None
        except ClaimSieveError as error:
            raise RefusalError(422, "invalid_answer", f"{error}.") from None
        if settings.strict and (refusal := settings.refusal(sieve.mismatches(answer))):
            raise refusal
        return answer

    async def filtered(request: Request, record: object) -> FilterResult:
        batcher = served.current
        make = partial(answer_in, record, batcher.sieve)
        try:
            async with time_limit(request, settings.timeout):
                judged = await batcher.filter(make)
        except UncoveredError as refusal:
            keeper.refused(refusal.kinds)
            raise
        except ClaimSieveError as error:
            if _is_incomplete(batcher.sieve, await asyncio.to_thread(make)):
                raise RefusalError(422, "invalid_answer", str(error)) from None
            raise RefusalError(502, "annotator_failed", str(error)) from None
        keeper.saw(batcher.sieve, judged, request.state.id)
        return judged.result

    # The reader validates the record, after it has tidied it as it does a file's.
    @router.post("/filter", response_model=FilterResult)
    async def filter_answer(
        request: Request, record: Annotated[AnswerRecord, SkipValidation, Body()]
    ) -> Response:
        """Filter one answer in the native format."""
        work = unless_left(request, filtered(request, record))
        await asyncio.wait([work])
        if work.cancelled():
            return Response(status_code=CLIENT_LEFT)
        return Response(to_json(work.result(), inf_nan_mode="null"), media_type="application/json")


def _add_proxy_routes(router: APIRouter, served: ServedFilter, proxy: Proxy) -> None:
    @router.post(Chat.route, response_model=FilteredReply)
    async def chat(request: Request, body: ChatRequest) -> Response:
        """OpenAI's chat completions, with the filtered answer as the message's content."""
        return await proxy.answer(request, served.current, Chat(body, request.state.id))

    @router.post(Responses.route, response_model=FilteredReply)
    async def responses(request: Request, body: ResponsesRequest) -> Response:
        """OpenAI's Responses API, with the filtered answer as the output's text."""
        return await proxy.answer(
            request, served.current, Responses(body, request.state.id, proxy.memory)
        )

    @router.post(Completions.route, response_model=FilteredReply)
    async def completions(request: Request, body: CompletionRequest) -> Response:
        """OpenAI's completions, with the filtered answer as the choice's text."""
        return await proxy.answer(request, served.current, Completions(body, request.state.id))

    @router.get("/models")
    async def models(request: Request) -> Response:
        """The upstream's models."""
        return await proxy.pass_on(request, "/models")

    @router.get("/models/{name:path}")
    async def model(request: Request, name: str) -> Response:
        """The details of one of the upstream's models."""
        if ".." in name:  # It could lead to another of the upstream's routes.
            raise HTTPException(404)
        return await proxy.pass_on(request, f"/models/{quote(name, safe=':@')}")

    async def pass_on(request: Request, body: PassedOn) -> Response:
        """Passed on to the upstream, as the reply holds no answer."""
        route = request.scope["path"].removeprefix(router.prefix)
        return await proxy.pass_on(request, route, body.model_dump(mode="json"))

    for route in _POSTS_WITH_NO_ANSWER:
        router.post(route)(pass_on)


async def _refusal(request: Request, error: Any, is_proxy: bool) -> Response:
    if isinstance(error, RefusalError):
        return error.response
    if error.status_code == 413:
        return too_large().response
    if error.status_code == 400:
        message = f"The body is not JSON: {error.__cause__}."
        return RefusalError(400, "invalid_json", message).response
    why = "OpenAI's routes need `--upstream`."
    if is_proxy:
        why = "Other routes are not passed on, as they could return a model's text unfiltered."
    message = f"{error.detail}. /openapi.json lists what this server answers. {why}"
    return RefusalError(error.status_code, "no_route", message, None, error.headers).response


async def _invalid_body(request: Request, error: RequestValidationError) -> Response:
    problem = error.errors()[0]
    name = str(problem["loc"][1]) if problem["loc"][1:] else None
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "none_required":
        cause = "the proxy must see the whole request, so send all of it in `input`"
    return RefusalError(400, "invalid_request", f"`{name or 'body'}`: {cause}.", name).response


async def _leave_to_the_gate(request: Request, error: Exception) -> Response:
    raise error


def _is_incomplete(sieve: ClaimFilter, answer: Answer) -> bool:
    """Whether a failure is the answer's fault, and not that of a model."""
    needed = set(sieve.requirements.features)
    return not sieve.models or any(needed - claim.features.keys() for claim in answer.claims)


def _stop_with(parent: multiprocessing.process.BaseProcess) -> None:
    parent.join()
    signal.raise_signal(signal.SIGTERM)


class Supervisor(Multiprocess):
    """Passes SIGHUP on. Uvicorn would replace the workers, and close their clients' connections."""

    def handle_hup(self) -> None:
        for worker in self.processes:
            is_ready = worker.wait_until_ready(
                self.config.timeout_worker_healthcheck, self.should_exit
            )
            if is_ready and worker.pid:
                os.kill(worker.pid, signal.SIGHUP)


def survive_sighup() -> None:
    """It asks for a reload, and must not end a process that has no filter, or none yet."""
    if os.name == "posix":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)


def worker_app() -> Gate:
    """Each worker is a new process, and finds its settings in the environment."""
    survive_sighup()
    # A parent that is killed outright cannot stop its workers.
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_stop_with, args=[parent], daemon=True).start()
    return create_app(Settings.model_validate_json(os.environ[SETTINGS_VARIABLE]))
