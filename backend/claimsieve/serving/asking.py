"""Asking the upstream as the calibration answers were asked for, and refusing what is not so."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from claimsieve.data.answers import Answer, with_origin
from claimsieve.data.calls import UNKNOWN, read_request, request_settings, settings_of
from claimsieve.data.chats import Exchange
from claimsieve.data.origin import Generation, ModelId, Origin
from claimsieve.datasets.generation import answered
from claimsieve.errors import ClaimSieveError, Remedy
from claimsieve.features.model_runs import stamped
from claimsieve.features.providers import Provider
from claimsieve.features.rescoring import Rescoring, rescoring_rows
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.filters.provenance import calibrated_settings
from claimsieve.hashing import digest
from claimsieve.models.interface import NO_THINKING, Completion, Sampling
from claimsieve.models.negotiation import SEEDS, Request
from claimsieve.models.prompts import answer_prompt
from claimsieve.models.replies import Fields
from claimsieve.serving.chat import Api
from claimsieve.serving.refusals import RefusalError, nonsense

_SET_BY_THE_PROXY = ("claimsieve", "stream", "stream_options", "n", "logprobs", "top_logprobs")
_THINKING = ("thinking", "enable_thinking", *NO_THINKING)
# Where calibration does not say how its samples were asked for, they share these with the answer.
_SHARED_SETTINGS = {"temperature", "max_tokens", "stop", "verbosity", *_THINKING}


def _is_from_logprobs(provider: Provider) -> bool:
    by_server = any(model.precision == "server" for model in provider.models)
    return provider.name == Rescoring.name and by_server


def check_proxy(sieve: ClaimFilter, shadow: bool) -> None:
    """Raise if a proxy could judge no answer with this filter."""
    needs = sieve.requirements
    for provider in needs.providers:
        if not _is_from_logprobs(provider):
            raise ClaimSieveError(
                f"The filter needs the features {', '.join(provider.features)}, which came with "
                f"its data and which the proxy cannot compute. Fit with `--without "
                f"{provider.name}`, or serve without --upstream and send them to /v1/filter."
            )
        if shadow:
            raise ClaimSieveError(
                "The filter needs each answer's log-probabilities, and --shadow changes no request "
                "to ask for them.",
                Remedy("leave out", provider.name),
            )
    if needs.given_claims:
        raise ClaimSieveError(
            "The filter takes only answers that come cut into claims, and an upstream writes raw "
            "text. Serve without --upstream, and send the claims to /v1/filter."
        )


def proxy_notes(sieve: ClaimFilter, shadow: bool = False) -> list[str]:
    """Say what to know of a proxy for this filter."""
    needs = sieve.requirements
    known = sieve.provenance.generations
    names = sorted({each.model.name for each in known})
    models = ", ".join(names)
    notes = {
        f"The filter is for the model {models}.": len(names) == 1,
        f"The filter is calibrated for each of {models}.": len(names) > 1 and needs.model,
        f"The guarantee is for the mix of {models} in calibration, and for none of them alone. "
        "To calibrate each, fit with --per-model.": len(names) > 1 and not needs.model,
        "The filter does not say which model it is for, so any is accepted.": not known,
        f"Each answer costs {needs.samples} samples more.": needs.samples > 0,
        "The upstream must give log-probabilities.": bool(needs.providers),
        "The passages are read from each request's tool results or messages.": needs.context,
        'Each request must name its group: "claimsieve": {"group": …}.': needs.group,
    }
    if shadow:
        notes["In shadow mode, each answer is judged after it is passed on unchanged."] = True
    elif can_stream(sieve):
        notes["Streams get each claim as soon as it is complete."] = True
    else:
        notes["Streams get the whole filtered answer at the end."] = True
    for each in known:
        is_wrapped = each.prompt not in (None, "{question}") and not shadow
        notes[f"Questions are put into the calibration's prompt: {each.prompt!r}."] = is_wrapped
        if each.model.precision not in ("", "server"):
            notes[f"Calibration ran {each.model}. The upstream should run the same weights."] = True
    return [note for note, applies in notes.items() if applies]


def can_stream(sieve: ClaimFilter) -> bool:
    return sieve.can_stream and not sieve.requirements.providers


def client_fields(api: Api) -> Fields:
    return {name: value for name, value in api.body.items() if name not in _SET_BY_THE_PROXY}


@dataclass(frozen=True)
class Asking:
    """How one request is put to the upstream. `asked` is the answer to be, still without claims."""

    asked: Answer
    for_answer: Request
    for_samples: Request
    # The name that the client gave, where it may be short for the calibrated model's.
    alias: str | None
    # The client's switches for thinking, which decide whether a template opens the reasoning.
    thinking: str

    @classmethod
    def of(cls, api: Api, sieve: ClaimFilter) -> "Asking":
        exchange = _exchange(api, sieve)
        name = sieve.provenance.known_name(api.request.model)
        given = request_settings(api.body)
        known = _nearest(sieve.provenance.generations, name, given)
        question, prompt, changes = _in_template(api, exchange, known.prompt)
        fields = client_fields(api) | changes

        calibrated = dict(calibrated_settings(known) or {})
        calibrated.pop(UNKNOWN, None)
        if known.request is None and "answer_temperature" in known.sampling:
            calibrated = calibrated | {"temperature": known.sampling["answer_temperature"]}
        added = {setting: value for setting, value in calibrated.items() if setting not in given}
        logprobs = {"logprobs": True} if sieve.requirements.providers else {}

        is_alias = known.model.name != name and known.model.name.startswith(name)
        # Of the weights behind the upstream, only their name is known.
        model = ModelId(name=known.model.name if is_alias else name)
        if model.name == known.model.name and known.model.precision == "server":
            model = known.model
        sampling = dict(known.sampling)
        if "answer_temperature" in sampling and api.request.temperature is not None:
            sampling["answer_temperature"] = api.request.temperature
        generation = Generation(
            model=model,
            prompt=prompt,
            replied_as=known.replied_as,
            sampling=sampling,
            request=given | added,
        )
        return cls(
            asked=_asked(api, exchange, question, generation),
            for_answer=_request(fields | logprobs, added, known),
            for_samples=_for_samples(fields, calibrated, known),
            alias=name if is_alias else None,
            thinking=digest([given.get(switch) for switch in _THINKING]),
        )

    def by(self, replying_model: str | None) -> Answer:
        """Give `asked`, once a reply has named its model. A log records an alias's full name."""
        generation = self.asked.origin.generation
        if not generation:
            return self.asked
        changes: dict[str, object] = {}
        if self.alias and replying_model != generation.model.name:
            changes["model"] = ModelId(name=self.alias)
        if generation.replied_as and replying_model not in (None, generation.replied_as):
            changes["replied_as"] = replying_model
        if not changes:
            return self.asked
        return with_origin(self.asked, generation=generation.model_copy(update=changes))


def as_sent(
    api: Api, sieve: ClaimFilter | None, first: Completion, replying_model: str | None
) -> Answer:
    """Give the answer to be, with no claims yet, of a request that went upstream unchanged."""
    exchange = _exchange(api, sieve)
    name = api.request.model
    # Later requests are known by the name that they give, or by one that this is short for.
    if replying_model and replying_model.startswith(name):
        name = replying_model
    given = request_settings(api.body)
    template = _nearest(sieve.provenance.generations, name, given).prompt if sieve else None
    question, prompt, changes = _in_template(api, exchange, template)
    temperature = api.request.temperature
    generation = Generation(
        model=ModelId(name=name),
        prompt="{question}" if changes else prompt,
        replied_as=replying_model,
        sampling={} if temperature is None else {"answer_temperature": temperature},
        request=given,
        starts_in_reasoning=first.starts_in_reasoning,
    )
    return _asked(api, exchange, question, generation)


def _exchange(api: Api, sieve: ClaimFilter | None) -> Exchange:
    try:
        return read_request(api.body, needs_passages=bool(sieve and sieve.requirements.context))
    except ClaimSieveError as error:
        raise RefusalError(400, "invalid_request", f"No question: {error}.") from None


def _asked(api: Api, exchange: Exchange, question: str, generation: Generation) -> Answer:
    return Answer(
        question,
        (),
        id=api.id,
        group=(api.request.claimsieve.group or "").strip() or None,
        context=exchange.passages,
        history=tuple(exchange.history),
        origin=Origin(generation=generation),
    )


def within_limits(asked: Answer, first: Completion, samples: Sequence[Completion]) -> Answer:
    try:
        return answered(asked, first, samples)
    except ClaimSieveError as error:  # It gives sizes only.
        raise nonsense(f"too much: {error}") from None


def written(
    asked: Answer, first: Completion, samples: Sequence[Completion], sieve: ClaimFilter
) -> Answer:
    """Make the answer as `generate` does, with the features of its log-probabilities."""
    answer = within_limits(asked, first, samples)
    generation = answer.origin.generation
    if not sieve.requirements.providers or not generation or not answer.claims:
        return answer
    if not first.tokens:
        raise nonsense("no log-probabilities, and the filter was calibrated on them")
    rows = rescoring_rows(*answer.layout(), first.tokens)
    return stamped(answer, Rescoring(), generation.model, rows)


def _nearest(generations: Sequence[Generation], model: str, given: Fields) -> Generation:
    """Pick the way of asking in calibration that is most like the request."""

    def likeness(known: Generation) -> tuple[bool, bool, int, int]:
        settings = known.request or {"temperature": known.sampling.get("answer_temperature")}
        shared = sum(settings.get(name) == value for name, value in given.items())
        name = known.model.name
        return name == model, name.startswith(model), shared, -len(settings)

    return max(generations, key=likeness, default=Generation(model=ModelId(name=model)))


def _in_template(
    api: Api, exchange: Exchange, template: str | None
) -> tuple[str, str | None, Fields]:
    """Put the user's message into the calibration's prompt, unless the client has done so.

    Returns the bare question, the template if it was asked in that, and the fields to change.
    """
    if not template:
        return exchange.question, None, {}
    # Passages that the messages hold are not sent twice.
    unsent = exchange.passages if api.request.claimsieve.context else ()
    for text, passages in ((exchange.prompt, exchange.passages), (exchange.question, unsent)):
        before, _, after = str(answer_prompt(template, "\0", passages)).partition("\0")
        bare = text[len(before) : len(text) - len(after)]
        if bare and text == before + bare + after:
            return bare, template, {}
    # The whole message goes in, so that none of the client's own instructions is lost.
    changes = api.with_prompt(
        exchange.prompt, str(answer_prompt(template, exchange.prompt, unsent))
    )
    return exchange.question, template if changes else None, changes


def _request(fields: Fields, added: Fields, known: Generation) -> Request:
    """What a server accepted in calibration must be sent. Other added settings may be refused."""
    added = dict(added)
    limit = added.pop("max_tokens", None)
    max_tokens = int(limit) if limit else None
    if known.request is None:
        return Request(fields, optional=added, max_tokens=max_tokens)
    return Request(fields | added, max_tokens=max_tokens)


def _for_samples(fields: Fields, calibrated: Fields, known: Generation) -> Request:
    """Ask for samples with the calibration's settings, whatever the client set for the answer."""
    shared = set() if calibrated_settings(known) is not None else _SHARED_SETTINGS
    kept = {
        name: value
        for name, value in fields.items()
        if name != "seed" and settings_of({name: value}).keys() <= shared
    }
    added = {name: value for name, value in calibrated.items() if name not in kept}
    temperature = kept.get("temperature", added.get("temperature"))
    # A log's samples shared their answer's temperature, but at 0 they would all be the same.
    if temperature == 0 or (temperature is not None and "sample_temperature" in known.sampling):
        kept.pop("temperature", None)
        added["temperature"] = known.sampling.get("sample_temperature", Sampling.sample_temperature)
    for offer, choice in (("tools", "tool_choice"), ("functions", "function_call")):
        if fields.get(offer):
            kept[choice] = "none"
    request = _request(kept, added, known)
    if isinstance(fields.get("seed"), int):
        return replace(request, optional=request.optional | {"seed": (fields["seed"] + 1) % SEEDS})
    return request
