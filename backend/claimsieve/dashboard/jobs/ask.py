"""Answering one question, or taking a pasted answer, with all that a filter needs."""

import json
from dataclasses import fields, replace

from claimsieve.dashboard.jobs.loaded import LOADED
from claimsieve.dashboard.jobs.task import Task
from claimsieve.data.answers import Answer, with_origin
from claimsieve.data.native import from_record, to_line
from claimsieve.data.origin import Generation, ModelId
from claimsieve.datasets.generation import write_answers
from claimsieve.errors import ClaimSieveError
from claimsieve.features.interface import ModelAnnotator
from claimsieve.features.model_runs import completed
from claimsieve.features.providers import Provider
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.models.choice import ModelChoice, ModelFacts, model_facts
from claimsieve.models.interface import Sampling
from claimsieve.models.prompts import ANSWER, answer_prompt
from claimsieve.progress import Report


def calibrated_writing(sieve: ClaimFilter) -> tuple[str, Sampling]:
    """The prompt and sampling of the calibration answers, or the defaults if those are unknown."""
    known = next((o for o in sieve.provenance.generations if o.prompt and o.sampling), None)
    names = {each.name for each in fields(Sampling)}
    stated = (
        {name: value for name, value in known.sampling.items() if name in names} if known else {}
    )
    sampling = Sampling(**stated)  # type: ignore[arg-type]
    prompt = (known and known.prompt) or ANSWER
    return prompt, sampling if sieve.requirements.samples else replace(sampling, samples=0)


def read_answer(line: str) -> Answer:
    return from_record(json.loads(line))


class Inspect(Task[ModelFacts]):
    doing = "Checking {choice.name}"

    choice: ModelChoice
    visit: str

    @property
    def is_resident(self) -> bool:
        return True

    def run(self, report: Report) -> ModelFacts:
        report("Checking the model and this machine")
        # Another model is about to be used, and should be judged by the memory that it will find.
        if self.choice not in {*LOADED.writers, *LOADED.readers}:
            LOADED.keep_only(())
        return model_facts(self.choice, LOADED.writers.get(self.choice) or self.choice.local())


class Ask(Task[str]):
    """The result is the answer as a native line, with the features of all the `readers`.

    The model writes only what was not pasted.
    """

    # Redrawing more often takes cores from a model that runs on the CPU.
    refresh_seconds = 0.25

    question: str
    # Whether the program that made the calibration questions also made this one.
    is_drawn: bool = False
    pasted: str = ""
    samples: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    group: str | None = None
    # The model that wrote a pasted answer, if the user said.
    pasted_by: str | None = None
    choice: ModelChoice
    prompt: str
    sampling: Sampling
    readers: tuple[Provider, ...] = ()
    version: str

    @property
    def title(self) -> str:
        return "Reading the pasted answer" if self.pasted else f"Asking {self.choice.name}"

    @property
    def writes(self) -> bool:
        return not self.pasted or (self.sampling.samples > 0 and not self.samples)

    @property
    def runs_a_model(self) -> bool:
        return self.writes or bool(self.readers)

    @property
    def is_resident(self) -> bool:
        return any(not choice.server for choice in self._choices())

    def _annotators(self) -> list[tuple[Provider, ModelAnnotator]]:
        found = ((each, each.model_annotator(self.choice.server)) for each in self.readers)
        return [(provider, annotator) for provider, annotator in found if annotator]

    def _choices(self) -> list[ModelChoice]:
        reading = [annotator.choice for _, annotator in self._annotators()]
        return [self.choice, *reading] if self.writes else reading

    def run(self, report: Report) -> str:
        LOADED.report = report
        LOADED.text = self.pasted
        LOADED.keep_only(self._choices())
        answer = Answer.from_text(self.question, self.pasted, self.samples, self.context)
        answer = replace(answer, group=self.group)
        if self.pasted_by:
            answer = with_origin(answer, generation=Generation(model=ModelId(name=self.pasted_by)))
        if self.writes:
            answer = self._written(answer)
        if not answer.claims:
            raise ClaimSieveError("The answer is empty.")
        for provider, annotator in self._annotators():
            LOADED.status(f"Running {annotator.choice.name} for {provider.name}")
            (answer,) = completed([answer], LOADED.reader(annotator), provider.own_names)
        return to_line(answer)

    def _written(self, given: Answer) -> Answer:
        def show(text: str) -> None:
            LOADED.text = self.pasted or text
            if self.choice.server:  # A local model reports by itself, as it can count its tokens.
                count = self.sampling.samples
                LOADED.status(f"Writing. Samples asked for: {count}" if count else "Writing")

        LOADED.status(f"Asking {self.choice.name}")
        model = LOADED.writer(self.choice)
        if not self.pasted:
            return next(write_answers([given], model, self.sampling, self.prompt, on_text=show))
        prompt = answer_prompt(self.prompt, self.question, self.context)
        ((_, *others),) = model.sample([prompt], self.sampling, show)
        return replace(given, samples=tuple(each.text for each in others if not each.refusal))
