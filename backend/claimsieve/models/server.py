"""A model behind an OpenAI-compatible server, such as vLLM or Ollama."""

import asyncio
import os
import queue
import time
from collections.abc import Callable, Sequence
from functools import partial

from anyio.from_thread import start_blocking_portal
from openai import RetryEvent

from claimsieve.data.origin import ModelId
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.hashing import digest
from claimsieve.models.address import checked_address
from claimsieve.models.client import (
    CHAT,
    COUNTING,
    CUT_PROMPT,
    Client,
    ServerError,
    could_be_cut,
    read_outcome,
)
from claimsieve.models.interface import (
    NO_THINKING,
    Completion,
    Likelihoods,
    OnText,
    Prompt,
    Sampling,
    messages,
)
from claimsieve.models.negotiation import SEEDS, Request, Send, Terms, together
from claimsieve.models.replies import Fields, Outcome, Reply
from claimsieve.progress import Report, pause, silent

TIMEOUT_VARIABLE = "CLAIMSIEVE_SERVER_PATIENCE"
_DEFAULT_TIMEOUT = 110.0
_SILENT_TRIES = 2
_PAUSE_SECONDS = 0.01
_LONGEST_CHANCE_REPEAT = 150


def _configured_timeout() -> float:
    given = os.environ.get(TIMEOUT_VARIABLE, "").strip()
    if given and not (given.isdecimal() and int(given) > 0):
        raise ClaimSieveError(f"{TIMEOUT_VARIABLE} must be a number of seconds, 1 or more.")
    return float(given or _DEFAULT_TIMEOUT)


class ServerModel:
    """Retries rate limits and faults, and gives up after `timeout` seconds of silence."""

    def __init__(
        self,
        name: str,
        url: str,
        concurrency: int = 8,
        retries: int = 5,
        timeout: float | None = None,
        status: Report = silent,
    ) -> None:
        self.name = name
        self.url = checked_address(url)
        self.concurrency = concurrency
        self.retries = retries
        self.timeout = timeout or _configured_timeout()
        # After one silence all requests stream, so that a slow server shows that it is working.
        self.is_slow = False
        self._status = status
        self._terms = Terms()

    @property
    def id(self) -> ModelId:
        # A server does not say which weights it holds, so its address stands for them.
        return ModelId(name=self.name, revision=digest(self.url), precision="server")

    def sample(
        self, prompts: Sequence[Prompt], sampling: Sampling, on_text: OnText | None = None
    ) -> list[list[Completion]]:
        if not prompts:
            return []
        took_temperature = "temperature" not in self._terms.refused
        try:
            replies = self._on_own_thread(prompts, sampling, on_text)
        except ServerError as error:
            raise ClaimSieveError(f"{self.url} {self._advice(error)}") from None
        if any(CUT_PROMPT in (row[0].refusal or "") for row in replies):
            warn(f"A reply from {self.url} is not used. {CUT_PROMPT}")
        if on_text and replies[0][0].text:
            on_text(replies[0][0].text)
        if took_temperature and "temperature" in self._terms.refused:
            warn(f"{self.name!r} takes no temperature, so its answers and samples all use its own.")
        if sampling.samples > 1 and sampling.sample_temperature > 0 and all(map(_alike, replies)):
            warn(
                f"Every sample from {self.url} equals its answer, so agreement with samples says "
                "nothing. The server may ignore the temperature: turn sampling on in its settings."
            )
        return replies

    def likelihoods(self, exchanges: Sequence[tuple[str, str]]) -> list[Likelihoods | None]:
        return [None] * len(exchanges)

    def openings(self, prompts: Sequence[str], words: Sequence[str]) -> list[list[float]]:
        return [[0.0] * len(words) for _ in prompts]

    def _on_own_thread(
        self, prompts: Sequence[Prompt], sampling: Sampling, on_text: OnText | None
    ) -> list[list[Completion]]:
        """The caller may have an event loop. Callbacks stay on its thread, to draw or cancel."""
        calls: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()

        def waiting(note: str) -> None:
            calls.put(partial(self._status, f"Waiting for {self.name} at {self.url}: {note}"))

        def show(text: str) -> None:
            if on_text:
                calls.put(partial(on_text, self._terms.answer_in(text)))

        async def ask_all() -> list[list[Completion]]:
            batch = _Batch(self, waiting)
            try:
                return await together(
                    self._row(batch, prompt, sampling, show if on_text and place == 0 else None)
                    for place, prompt in enumerate(prompts)
                )
            finally:
                await batch.client.close()

        with start_blocking_portal() as portal:
            work = portal.start_task_soon(ask_all)
            work.add_done_callback(lambda _: calls.put(None))
            while call := _next_call(calls):
                call()
            return work.result()

    async def _row(
        self, batch: "_Batch", prompt: Prompt, sampling: Sampling, on_text: OnText | None
    ) -> list[Completion]:
        """Ask for the answer to one prompt and for its samples, side by side."""

        def request(purpose: str, temperature: float, stream: Send | None, **more: bool) -> Request:
            seed = int(digest(sampling.seed, prompt, purpose), 16) % SEEDS
            return Request(
                {"model": self.name, "messages": messages(prompt)},
                optional={**NO_THINKING, **more, "seed": seed, "temperature": temperature},
                max_tokens=sampling.max_tokens,
                stream=stream,
            )

        stream = partial(batch.send, on_text=on_text)
        for_answer = request("answer", sampling.answer_temperature, stream, logprobs=True)
        for_samples = request("samples", sampling.sample_temperature, None)
        answer, samples = await together(
            [
                self._terms.replies(batch.send, for_answer, 1),
                self._terms.replies(batch.send, for_samples, sampling.samples),
            ]
        )
        return answer + samples

    def _advice(self, error: ServerError) -> str:
        match error.status or error.kind:
            case "silent":
                return (
                    f"timed out: it sent nothing for {self.timeout:g} s, over two tries. Check "
                    "that it is working, or give it longer by setting the environment variable "
                    f"{TIMEOUT_VARIABLE} to a number of seconds."
                )
            case "unreachable" | "broke_off":
                return "cannot be reached. Check the address and that the server is running."
            case "unreadable":
                return (
                    f"sent 3 empty or unreadable replies in a row for {self.name!r}. Check that "
                    "this is the address of its API, which usually ends in /v1."
                )
            case 401:
                return (
                    "refused access. Set CLAIMSIEVE_API_KEY to a key that it accepts. For the "
                    "dashboard, also set CLAIMSIEVE_SERVER to this address."
                )
            case 403:
                return (
                    "does not allow this. Check that the key in CLAIMSIEVE_API_KEY may use "
                    f"{self.name!r}. It said: {error}"
                )
            case 404:
                return (
                    f"has no model {self.name!r}. Check the model's name, and the address, which "
                    f"usually ends in /v1. It said: {error}"
                )
            case 429:
                return "is still over its rate limit or quota. Wait, then run this again to resume."
        return f"could not answer. It said: {error}"


class _Batch:
    """The requests of one batch. A reply to any of them shows that the others are only queued."""

    def __init__(self, model: ServerModel, waiting: Callable[[str], None]) -> None:
        self.client = Client(model.url, model.retries, self._retrying)
        self._model = model
        self._waiting = waiting
        self._slots = asyncio.Semaphore(model.concurrency)
        self._quiet_since = time.monotonic()

    def _retrying(self, retry: RetryEvent) -> None:
        causes = {None: "a failed connection", 429: "a rate limit"}
        cause = causes.get(retry.status_code, f"a fault ({retry.status_code})")
        self._waiting(f"try {retry.next_attempt}, after {cause}")
        self._heard(delay=retry.planned_delay)

    def _heard(self, delay: float = 0) -> None:
        self._quiet_since = max(self._quiet_since, time.monotonic() + delay)

    async def send(self, fields: Fields, on_text: OnText | None = None) -> Outcome:
        """Stream where that is of use. A stream that fails gives way to a plain request."""
        silences = 0
        may_stream = True
        async with self._slots:
            while True:
                streams = may_stream and (on_text is not None or self._model.is_slow)
                note = "try 2, after no reply" if silences else "try 1"
                reading = self._read(_streamed(fields) if streams else fields, on_text)
                try:
                    outcome = await self._unless_silent(asyncio.create_task(reading), note)
                except ServerError as error:
                    if error.kind == "silent":
                        self._model.is_slow = True
                        silences += 1
                    elif streams and not error.is_about_prompt:
                        may_stream = False
                    else:
                        raise
                    if silences == _SILENT_TRIES:
                        raise
                    continue
                first = outcome.choices[0]
                if not streams or first.text.strip() or first.finish_reason != "stop":
                    return outcome
                may_stream = False

    async def _read(self, fields: Fields, on_text: OnText | None) -> Outcome:
        text = ""

        def hear(reply: Reply) -> None:
            nonlocal text
            self._heard()
            text += reply.first_text
            if on_text and text:
                on_text(text)

        return await read_outcome(await self.client.open(CHAT, fields), fields, hear)

    async def _unless_silent(self, reading: asyncio.Task[Outcome], note: str) -> Outcome:
        began = time.monotonic()
        limit = self._model.timeout / _SILENT_TRIES
        tick = min(1, limit / 4)
        try:
            while not reading.done():
                quiet = time.monotonic() - max(began, self._quiet_since)
                if quiet >= limit:
                    raise ServerError("silent")
                if quiet >= tick:
                    self._waiting(note)
                await asyncio.wait([reading], timeout=tick)
            return reading.result()
        finally:
            reading.cancel()


def _next_call(calls: queue.SimpleQueue[Callable[[], None] | None]) -> Callable[[], None] | None:
    """While the server works, other work may have a turn."""
    try:
        return calls.get(timeout=_PAUSE_SECONDS)
    except queue.Empty:
        return pause


def _streamed(fields: Fields) -> Fields:
    """Some servers refuse to count, so they are asked to only where the prompt could be cut."""
    return fields | {"stream": True} | (COUNTING if could_be_cut(fields) else {})


def _alike(replies: Sequence[Completion]) -> bool:
    texts = {reply.text for reply in replies}
    return len(texts) == 1 and len(texts.pop()) > _LONGEST_CHANCE_REPEAT
