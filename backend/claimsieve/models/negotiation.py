"""Finding out what a server takes and how its model thinks, and asking it on those terms."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from claimsieve.models.client import ServerError
from claimsieve.models.interface import NO_THINKING, Completion
from claimsieve.models.replies import Choice, Fields, Outcome
from claimsieve.text.reasoning import may_be_reasoning, starts_in_reasoning, without_reasoning

T = TypeVar("T")
Send = Callable[[Fields], Awaitable[Outcome]]

LISTED_ALTERNATIVES = 5
SEEDS = 2**31

_TRIAL = [{"role": "user", "content": "Say hello."}]
_ROOMS_TO_THINK = (4096, 24576)
_LEAST_ROOM = 256
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_RECORDED = (*NO_THINKING, "temperature", "max_tokens")
_REFUSALS = (400, 422, 501)
# OpenAI forbids log-probabilities for some models, and some servers fail on an `n`.
_ODD_REFUSALS = {("logprobs", 403), ("n", 500)}
_MOST_TRIES = 3


@dataclass(frozen=True)
class Request:
    """What to ask a model.

    A server that refuses fields loses those of `optional`, in their order. `max_tokens` is for the
    answer alone: reasoning that cannot be switched off gets room beyond it. `stream` sends the
    request in place of the usual sender, where someone waits for its text.
    """

    fields: Fields
    optional: Fields = field(default_factory=dict)
    max_tokens: int | None = None
    stream: Send | None = None


@dataclass(frozen=True)
class Answered:
    """A server's outcome, and its choices without their reasoning."""

    outcome: Outcome
    completions: list[Completion]


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Run all the work at once. The first failure stops the rest."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


@dataclass
class Terms:
    """What has been found out about one model on one server."""

    limit_field: str = "max_tokens"
    refused: set[str] = field(default_factory=set)
    needs_room: bool = False
    ignores_newer_limit: bool = False
    # Some chat templates write the opening tag, so that a reply starts inside its reasoning.
    starts_in_reasoning: bool | None = None
    _shared_trial: asyncio.Task[Outcome | None] | None = None

    def answer_in(self, text: str) -> str:
        """Return the answer in a text that may be unfinished."""
        return "" if may_be_reasoning(text, self.starts_in_reasoning) else without_reasoning(text)

    async def ask(self, send: Send, request: Request) -> Answered:
        """Ask once, and again with more tokens for as long as reasoning uses them up."""
        rooms = list(_ROOMS_TO_THINK) if request.max_tokens else []
        while True:
            room = rooms.pop(0) if rooms and self.needs_room else 0
            outcome, sent = await self._with_room(send, request, room)
            await self._note_reasoning(send, request, outcome)
            if not rooms or not any(self._is_starved(each, outcome) for each in outcome.choices):
                break
            self.needs_room = True
        settings = {name: sent[name] for name in _RECORDED if name in sent}
        completions = [replace(self.completion(c), request=settings) for c in outcome.choices]
        return Answered(outcome, completions)

    async def replies(self, send: Send, request: Request, count: int) -> list[Completion]:
        """Get `count` replies, each with a text or a refusal, and the settings that gave it.

        That takes one request where the server takes `n`, and else one for each reply, all at once.
        """
        found: list[Completion] = []
        if count > 1 and "n" not in self.refused:
            several = replace(request, optional={"n": count} | request.optional)
            some = await self._completions(send, several)
            found = [each for each in some if each.text.strip() or each.refusal][:count]
            if len(some) == len(found) == 1 and not found[0].refusal:
                self.refused.add("n")
        missing = range(len(found), count)
        return found + await together(self._one(send, request, n, count) for n in missing)

    async def _one(self, send: Send, request: Request, place: int, count: int) -> Completion:
        """Ask again after an empty reply. Each try has its own seed, or all would be the same."""
        for tries in range(_MOST_TRIES):
            some = await self._completions(send, _reseeded(request, place + tries * count))
            if some and (some[0].text.strip() or some[0].refusal):
                return some[0]
        if not some:
            raise ServerError("unreadable")
        return Completion.refused(f"it sent {_MOST_TRIES} empty replies")

    async def _completions(self, send: Send, request: Request) -> list[Completion]:
        """Return nothing for an unreadable reply, and a refusal where the prompt is at fault."""
        try:
            return (await self.ask(send, request)).completions
        except ServerError as error:
            if error.kind == "unreadable":
                return []
            # Servers word this in many ways. One that answers another prompt is not at fault.
            may_be_prompt = error.status in (400, 413, 422) or error.status >= 500
            if error.is_about_prompt or (may_be_prompt and await self._trial(send, request, 0)):
                return [Completion.refused(f"the server refused it: {error}")]
            raise

    async def _trial(self, send: Send, request: Request, room: int) -> Outcome | None:
        """Ask a chat model something trivial with the same settings. None means that it failed."""
        chat = dict.fromkeys(request.fields.keys() & {"messages", "input"}, _TRIAL)
        if not chat:
            return None
        trial = Request(request.fields | chat, request.optional, request.max_tokens)
        try:
            outcome, _ = await self._with_room(send, trial, room)
        except ServerError:
            return None
        return outcome

    async def _note_reasoning(self, send: Send, request: Request, outcome: Outcome) -> None:
        """Learn whether replies start inside their reasoning, which one cut off cannot show."""
        telling = [c for c in outcome.choices if c.finish_reason == "stop" or c.shows_reasoning]
        cut_off = [c.text for c in outcome.choices if c.finish_reason == "length" and c.text]
        if not telling and cut_off and self.starts_in_reasoning is None:
            shared = self._shared_trial
            # Each batch of a judge has an event loop of its own.
            if not shared or shared.cancelled() or shared.get_loop() != asyncio.get_running_loop():
                # The limit that a client of the proxy set would cut the trial off too.
                fields = {k: v for k, v in request.fields.items() if k not in _LIMIT_FIELDS}
                roomy = Request(fields, request.optional, request.max_tokens or _LEAST_ROOM)
                asking = self._trial(send, roomy, _ROOMS_TO_THINK[0])
                shared = self._shared_trial = asyncio.create_task(asking)
            if trial := await asyncio.shield(shared):
                self.starts_in_reasoning = starts_in_reasoning(trial.choices[0].text)
            else:
                self._shared_trial = None  # The next reply that is cut off asks again.
        elif telling and telling[0].text.strip():
            self.starts_in_reasoning = starts_in_reasoning(telling[0].text)

    def _is_starved(self, choice: Choice, outcome: Outcome) -> bool:
        """Whether reasoning used up the token limit."""
        has_reasoned = choice.shows_reasoning or outcome.counts_reasoning
        return choice.finish_reason == "length" and (
            has_reasoned or not self.answer_in(choice.text)
        )

    def completion(self, choice: Choice) -> Completion:
        """Give a choice without its reasoning."""
        if choice.finish_reason == "length" and not self.answer_in(choice.text).strip():
            return Completion.refused("it never stopped thinking")
        return choice.completion

    async def _with_room(self, send: Send, request: Request, room: int) -> tuple[Outcome, Fields]:
        """Add room to the token limit, and halve it while the server finds it too large."""
        while True:
            limit = {"max_tokens": request.max_tokens + room} if request.max_tokens else {}
            try:
                return await self._negotiated(send, replace(request, fields=request.fields | limit))
            except ServerError as error:
                if not room or error.status not in _REFUSALS:
                    raise
                room = room // 2 if room > _LEAST_ROOM else 0

    async def _negotiated(self, send: Send, request: Request) -> tuple[Outcome, Fields]:
        # Suspects go one by one. The last to go is known to be refused, and so is one that the
        # server named as its `param`. Any others are offered again.
        dropped: list[str] = []
        proven: set[str] = set()
        failed_with: set[str] = set()
        while True:
            left_out = self.refused.union(dropped)
            offered = {k: v for k, v in request.optional.items() if k not in left_out}
            sent = request.fields | offered
            named = dict(sent)
            if request.max_tokens:
                named[self.limit_field] = named.pop("max_tokens")
            if self.ignores_newer_limit and "max_completion_tokens" in named:
                named["max_tokens"] = named.pop("max_completion_tokens")
            if named.get("logprobs") is True:
                named["top_logprobs"] = LISTED_ALTERNATIVES
            try:
                outcome = await (request.stream or send)(named)
            except ServerError as error:
                if request.max_tokens and "max_tokens" in named and _wants_newer_limit(error):
                    self.limit_field = "max_completion_tokens"
                    continue
                suspect = _suspect(error, request.fields, offered)
                if suspect is None:
                    raise
                dropped.append(suspect)
                failed_with = set(offered)
                if error.param == suspect or error.status not in _REFUSALS:
                    proven.add(suspect)
                continue
            if _overran(named.get("max_completion_tokens"), outcome):
                self.ignores_newer_limit = True
                continue
            # More than one is gone if another request found the true cause meanwhile.
            gone = failed_with - offered.keys()
            self.refused.update(proven, gone if len(gone) == 1 else ())
            if self.refused.issuperset(dropped):
                return outcome, sent
            dropped = []


def _overran(limit: object, outcome: Outcome) -> bool:
    """Ollama takes `max_completion_tokens` without complaint, and ignores it."""
    written = outcome.tokens("completion_tokens")
    return outcome.is_by_ollama and isinstance(limit, int) and written > limit


def _wants_newer_limit(error: ServerError) -> bool:
    """Ollama knows only `max_tokens`, and OpenAI's newer models only a newer name."""
    is_unknown = error.param == "max_tokens" and "unsupported_parameter" in error.codes
    return is_unknown or "Use 'max_completion_tokens'" in str(error)


def _suspect(error: ServerError, required: Fields, offered: Fields) -> str | None:
    """Name the optional field that is likeliest to have caused the error, if any may have."""
    if error.is_about_prompt or error.param in list(required):
        return None
    if error.status not in _REFUSALS:
        return next((name for name in offered if (name, error.status) in _ODD_REFUSALS), None)
    return max(offered, key=lambda name: (name == error.param, error.mentions(name)), default=None)


def _reseeded(request: Request, step: int) -> Request:
    if "seed" not in request.optional:
        return request
    seed = (request.optional["seed"] + step) % SEEDS
    return replace(request, optional=request.optional | {"seed": seed})
