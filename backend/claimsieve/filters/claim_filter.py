"""A calibrated filter at work: it sends new answers through the pipeline, and judges them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import PrivateAttr

from claimsieve.arrays import batches
from claimsieve.conformal.guarantees import Guarantee
from claimsieve.data.answers import Answer, Turn, with_origin
from claimsieve.data.opening import open_text
from claimsieve.data.origin import Generation, ModelId
from claimsieve.data.reading import as_answers
from claimsieve.data.variants import is_raw_text, recut
from claimsieve.errors import ClaimSieveError, Note, Remedy
from claimsieve.features.interface import Annotator, Evidence, ModelAnnotator
from claimsieve.features.providers import Own, Provider, by_name
from claimsieve.features.registry import SUPPLIED
from claimsieve.filters.pipeline import Pipeline
from claimsieve.filters.provenance import Mismatch
from claimsieve.filters.report import refit_notice, report
from claimsieve.filters.requirements import Requirements
from claimsieve.filters.results import FilterResult, result_of
from claimsieve.filters.saved import UNNAMED, FormName, SavedFilter
from claimsieve.filters.stream import FilterStream
from claimsieve.filters.verdicts import Assessment, Candidate, Verdicts
from claimsieve.scorers.held_out import safest
from claimsieve.store.files import write_text
from claimsieve.text.display import (
    DEFAULT_STYLE,
    NO_ANSWER,
    OMISSION,
    UNVERIFIED,
    DisplayStyle,
    Doubtful,
)
from claimsieve.text.splitting import SPLITTER_VERSION

ANSWERS_AT_ONCE = 64

_NO_EVIDENCE = {
    "samples": "The filter compares an answer with its `samples`, and this one has none that is "
    "not a copy of it.",
    "context": "The filter checks an answer against its `context`, and this one has no passages.",
}


class ClaimFilter(SavedFilter):
    """Keeps claims so that, with probability 1 − `alpha`, none of those kept is false.

    Make one with `claimsieve.fit`, or read one with `ClaimFilter.load`. Printing it says what it
    promises, what it keeps and what new answers must bring.

    Attributes:
        spec: The settings that it was fitted with.

    Example:
        >>> import claimsieve as cs
        >>> sieve = cs.fit(cs.load("word-problems"), without=["consistency", "rescoring"])
        >>> sieve.alpha, sieve.requirements.sentences()
        (0.1, [])
    """

    _own: Own = PrivateAttr(default_factory=dict)
    _server: str | None = PrivateAttr(None)
    _file_name: str = PrivateAttr("filter.json")

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, annotators: Sequence[Annotator] = ()
    ) -> "ClaimFilter":
        """Read a filter that any release saved.

        Args:
            path: The filter's JSON file.
            annotators: Those of your own that it was fitted with. A filter holds no code.

        Returns:
            The filter. One from an earlier release runs on today's rules, so its results are not
            `guaranteed`, and their warnings give the command that fits it again.

        Raises:
            ClaimSieveError: The file is not a filter, or one of its annotators is not given.

        Example:
            >>> sieve = ClaimFilter.load("filter.json")  # doctest: +SKIP
        """
        with open_text(Path(path)) as file:
            text = file.read()
        loaded = cls.from_json(text, str(path))
        loaded._file_name = Path(path).name
        return loaded.using(annotators)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the filter as one JSON file, which holds none of its data's text.

        Args:
            path: The file to write. It is replaced whole or not at all.

        Raises:
            ClaimSieveError: The file cannot be written.

        Example:
            >>> sieve.save("filter.json")  # doctest: +SKIP
        """
        write_text(Path(path), self.to_json() + "\n")

    def using(
        self,
        annotators: Sequence[Annotator] = (),
        *,
        server: str | None = None,
        alpha: float | None = None,
    ) -> "ClaimFilter":
        """Copy the filter, with your `annotators`, its judge's `server`, or another `alpha`."""
        parts = {name: getattr(self, name) for name in type(self).model_fields}
        if alpha is not None and alpha != self.alpha:
            parts["spec"] = replace(self.spec, alpha=alpha)
            # What it keeps of its calibration answers is known only for the α of its fit.
            parts["forms"] = {
                name: form.model_copy(update={"outcome": None}) for name, form in self.forms.items()
            }
        copy = self.model_construct(**parts)
        copy._own = {**self._own, **by_name(annotators)}
        copy._server = server or self._server
        copy._file_name = self._file_name
        for provider in copy.providers:
            provider.annotator(copy._own)
        return copy

    def bare(self) -> "ClaimFilter":
        """Copy it without your annotators or any loaded model, to send to another process."""
        copy = self.using()
        copy._own = {}
        return copy

    def filter(
        self,
        question: str,
        text: str,
        samples: Sequence[str] = (),
        context: str | Sequence[str] = (),
        *,
        group: str | None = None,
        model: str | None = None,
        system: str | None = None,
        truncated: bool = False,
        doubtful: Doubtful | None = None,
        omission: str = OMISSION,
        no_answer: str = NO_ANSWER,
        unverified: str = UNVERIFIED,
    ) -> FilterResult:
        """Filter a model's reply. The filter's models run if it has any.

        Args:
            question: What the model was asked.
            text: Its reply, as it wrote it.
            samples: Other replies to the same question, if the filter compares with them.
            context: The passages or the record that the reply should rest on.
            group: The kind of question, if the calibration answers had groups.
            model: The model that wrote the reply, if you know.
            system: Its system prompt, if you know. `""` says that there was none.
            truncated: Whether a token limit cut the reply off.
            doubtful: `"mark"` or `"omit"`, to show doubtful claims otherwise than as fitted.
            omission: The words that mark what `display` leaves out.
            no_answer: What `display` says when nothing of substance is kept.
            unverified: The word that marks a doubtful claim.

        Returns:
            What was kept, and whether the guarantee covers it.

        Raises:
            ClaimSieveError: The filter needs features or given claims, which raw text lacks.

        Example:
            >>> import claimsieve as cs
            >>> sieve = cs.fit(cs.load("word-problems"), without=["consistency", "rescoring"])
            >>> reply = "Each ticket costs $16. She pays 10 * $16 = $170."
            >>> sieve.filter("Ann buys 10 tickets at $16 each. What does she pay?", reply).display
            'Each ticket costs $16. [left out: not reliable enough]'
        """
        answer = _reply(question, text, samples, context, group, model, system)
        (assessment,) = self.assess([with_origin(answer, truncated=truncated)])
        return self.result(assessment, DisplayStyle(doubtful, omission, no_answer, unverified))

    def stream(
        self,
        question: str,
        chunks: Iterable[str | None] = (),
        samples: Sequence[str] = (),
        context: str | Sequence[str] = (),
        *,
        group: str | None = None,
        model: str | None = None,
        system: str | None = None,
        doubtful: Doubtful | None = None,
        omission: str = OMISSION,
        no_answer: str = NO_ANSWER,
        unverified: str = UNVERIFIED,
    ) -> FilterStream:
        """Filter a reply while the model writes it.

        Args:
            question: What the model was asked.
            chunks: Its reply, in pieces of any size. Leave it out to `feed` the pieces yourself.
            samples: Other replies to the same question, if the filter compares with them.
            context: The passages or the record that the reply should rest on.
            group: The kind of question, if the calibration answers had groups.
            model: The model that writes the reply, if you know.
            system: Its system prompt, if you know. `""` says that there is none.
            doubtful: `"mark"` or `"omit"`, to show doubtful claims otherwise than as fitted.
            omission: The words that mark what `display` leaves out.
            no_answer: What `display` says when nothing of substance is kept.
            unverified: The word that marks a doubtful claim.

        Returns:
            An iterator of text that adds up to the whole reply's `display`. Unless `can_stream`
            is true, all of it comes at the end. Its `result` is then that of `filter`.

        Raises:
            ClaimSieveError: The filter needs features or given claims, which raw text lacks.

        Example:
            >>> import claimsieve as cs
            >>> sieve = cs.fit(cs.load("word-problems"), without=["consistency", "rescoring"])
            >>> chunks = ["Each ticket costs $16. She pa", "ys 10 * $16 = $170."]
            >>> "".join(sieve.stream("Ann buys 10 tickets at $16 each.", chunks))
            'Each ticket costs $16. [left out: not reliable enough]'
        """
        asked = _reply(question, "", samples, context, group, model, system)
        return FilterStream(
            self, asked, DisplayStyle(doubtful, omission, no_answer, unverified), chunks
        )

    def apply(
        self,
        answer: Answer,
        *,
        doubtful: Doubtful | None = None,
        omission: str = OMISSION,
        no_answer: str = NO_ANSWER,
        unverified: str = UNVERIFIED,
    ) -> FilterResult:
        """Filter one answer, which may come with its own claims and features.

        Args:
            answer: An answer or a dict. Its labels and its reference are never read.
            doubtful: `"mark"` or `"omit"`, to show doubtful claims otherwise than as fitted.
            omission: The words that mark what `display` leaves out.
            no_answer: What `display` says when nothing of substance is kept.
            unverified: The word that marks a doubtful claim.

        Returns:
            What was kept, and whether the guarantee covers it.

        Raises:
            ClaimSieveError: The answer lacks a feature that the filter cannot compute.

        Example:
            >>> import claimsieve as cs
            >>> answers = cs.load("word-problems")
            >>> cs.fit(answers[:300], method="hazard").apply(answers[300]).id == answers[300].id
            True
        """
        style = DisplayStyle(doubtful, omission, no_answer, unverified)
        return self.result(self.assess(list(as_answers([answer])))[0], style)

    def apply_all(
        self,
        answers: Iterable[Answer],
        *,
        doubtful: Doubtful | None = None,
        omission: str = OMISSION,
        no_answer: str = NO_ANSWER,
        unverified: str = UNVERIFIED,
    ) -> Iterator[FilterResult]:
        """Filter many answers, in batches and in constant memory.

        Args:
            answers: Answers, dicts or a DataFrame.
            doubtful: `"mark"` or `"omit"`, to show doubtful claims otherwise than as fitted.
            omission: The words that mark what `display` leaves out.
            no_answer: What `display` says when nothing of substance is kept.
            unverified: The word that marks a doubtful claim.

        Returns:
            An iterator with one result for each answer, in order.

        Raises:
            ClaimSieveError: An answer lacks a feature that the filter cannot compute.

        Example:
            >>> import claimsieve as cs
            >>> answers = cs.load("word-problems")
            >>> len(list(cs.fit(answers[:300], method="hazard").apply_all(answers[300:])))
            4
        """
        style = DisplayStyle(doubtful, omission, no_answer, unverified)
        for batch in batches(as_answers(answers), ANSWERS_AT_ONCE):
            for assessment in self.assess(batch):
                yield self.result(assessment, style)

    def assess(self, answers: Sequence[Answer]) -> list[Assessment]:
        """Read, annotate and score the answers, and find their verdicts at every α."""
        offered = [self._pipeline.candidates(self._read(answer)) for answer in answers]
        by_form: dict[FormName, list[int]] = {}
        for place, (first, *_) in enumerate(offered):
            by_form.setdefault(self.form_of(first), []).append(place)
        found: dict[int, Assessment] = {}
        for form, places in by_form.items():
            assessed = self._assess_form([offered[place] for place in places], form)
            found.update(zip(places, assessed, strict=True))
        return [found[place] for place in range(len(answers))]

    def assess_each(self, answers: Sequence[Answer]) -> list[Assessment | Exception]:
        """Like `assess`, but an answer that fails gives its error, and spoils no other."""
        try:
            return list(self.assess(answers))
        except Exception as error:
            if len(answers) == 1:
                return [error]
        return [self.assess_each([answer])[0] for answer in answers]

    def result(self, assessment: Assessment, style: DisplayStyle = DEFAULT_STYLE) -> FilterResult:
        """Show an assessment at the filter's α."""
        mismatches = self.mismatches(assessment.candidates[0].answer)
        return result_of(assessment, self.alpha, mismatches=mismatches, style=style)

    def mismatches(self, answer: Answer) -> list[Mismatch]:
        """List the reasons why the guarantee may not cover an answer.

        The answer may have no claims yet, to check a request before the model is asked.
        """
        found = list(self.provenance.of_request(answer))
        if self.is_outdated:
            found.insert(0, Mismatch("outdated filter", refit_notice(self, self._file_name)))
        if not answer.claims:
            return found
        if self.requirements.samples:
            found += self.provenance.of_samples(answer)
        found += self.provenance.of_annotators(answer, self.providers)
        if not self._is_cut_as_calibrated(answer):
            message = "Its claims or edges were made in another way than in calibration."
            found.append(Mismatch("splitting", message))
        return found

    def with_own_models(self, answers: Sequence[Answer]) -> list[Answer]:
        """Replace stored features by the filter's own models', unless they provably are those."""
        return self._pipeline.run_models(answers, replaces=True)

    def form_of(self, answer: Answer) -> FormName:
        """Name the calibration that applies to an answer."""
        if is_raw_text(answer) and "text" not in self.forms:
            raise ClaimSieveError(
                "This filter takes only answers that come cut into claims. Its features exist for "
                "the given claims of its calibration answers, so raw text could not be calibrated.",
                self._raw_text_remedy,
            )
        form: FormName = "text" if is_raw_text(answer) or "claims" not in self.forms else "claims"
        names = {"model": answer.writer, "group": answer.group}
        return form if all(names[kind] for kind in self.expected_names) else UNNAMED[form]

    @property
    def alpha(self) -> float:
        """The accepted chance that a filtered answer keeps a false claim."""
        return self.spec.alpha

    @cached_property
    def guarantee(self) -> Guarantee:
        return self.spec.guarantee

    @property
    def doubtful(self) -> Doubtful:
        """How it shows a doubtful claim, unless told otherwise."""
        return self.spec.doubtful or "omit"

    @cached_property
    def models(self) -> list[tuple[Provider, ModelAnnotator]]:
        """The annotators that run a model and that it can run again. None is loaded yet."""
        found = ((each, each.model_annotator(self._server)) for each in self.providers)
        return [(provider, annotator) for provider, annotator in found if annotator]

    @cached_property
    def requirements(self) -> Requirements:
        """What each new answer must bring, beyond its question and its text."""
        needs = {need for provider in self.providers for need in provider.needs}
        runnable = [provider for provider, _ in self.models]
        stored = [each for each in self.providers if each.annotator(self._own).is_stored]
        if self.spec.choose:  # Choosing adds the one supplied column itself.
            stored = [each for each in stored if each.name != SUPPLIED]
        compares = self.spec.choose or "samples" in needs
        return Requirements(
            samples=self.provenance.sample_counts[1] if compares else 0,
            context="context" in needs,
            group=self.spec.per_group and any(self.provenance.groups),
            model=self.spec.per_model and bool(self.provenance.generations),
            given_claims="text" not in self.forms,
            providers=tuple(provider for provider in stored if provider not in runnable),
        )

    @cached_property
    def can_stream(self) -> bool:
        """Whether each claim's verdict is known as soon as the claim is complete."""
        features_stream = all(
            provider.annotator(self._own).streams_feature(name)
            for provider in self.providers
            for name in provider.own_names
        )
        # Only beside a context do the edges and the veto never look at later text.
        return (
            features_stream
            and self.scorer_for("text").streams
            and self.requirements.context
            and not self.requirements.given_claims
            and not self.spec.compares_answers
        )

    @property
    def shortfalls(self) -> list[Note]:
        """Why nothing will be kept, for each group in which that is so."""
        calibrations = self.calibrated_form.restored.items()
        found = (self.guarantee.obstacle(each, self.alpha, group) for group, each in calibrations)
        return [obstacle for obstacle in found if obstacle]

    def report(self) -> list[str]:
        """Say what the filter promises, what it keeps, and what new answers must bring."""
        lines = report(self, self.requirements, self.can_stream)
        return [*lines, refit_notice(self, self._file_name)] if self.is_outdated else lines

    def __repr__(self) -> str:
        title = f"ClaimFilter: {self.spec.method} at α = {self.alpha:g}, on {self.provenance.data}"
        return "\n  ".join([title, *self.report()])

    def __str__(self) -> str:
        return repr(self)

    @cached_property
    def _pipeline(self) -> Pipeline:
        models = [annotator for _, annotator in self.models]
        reads_context = self.provenance.had_context != [False]
        return Pipeline(self.spec, self.providers, self._own, models, reads_context)

    def _read(self, answer: Answer) -> Answer:
        """An answer that an earlier release cut is raw text, unless calibration had that cut."""
        calibrated = self.provenance.splitter if "claims" in self.forms else None
        is_known_cut = answer.origin.splitter in (None, SPLITTER_VERSION, calibrated)
        as_text = not is_known_cut and "text" in self.forms
        return self.provenance.with_known_name(self._pipeline.read(answer, as_text))

    def _assess_form(self, offered: list[list[Answer]], form: FormName) -> list[Assessment]:
        """`offered` holds each answer's candidates: itself, and its samples when choosing."""
        pipeline, scorer = self._pipeline, self.scorer_for(form)
        answers = pipeline.run_models([each for some in offered for each in some])
        table = pipeline.annotate(answers)
        risks = pipeline.score(table, scorer, unnamed=form in UNNAMED.values())
        writers = [answer.writer or "" for answer in answers]
        groups = self.guarantee.groups_of([answer.group or "" for answer in answers], writers)
        calibrations = self.forms[form].restored
        verdicts = Verdicts.of(table, risks, self.guarantee, calibrations, groups)
        obstacles = {
            group: self.guarantee.obstacle(calibrations.get(group), self.alpha, group)
            for group in set(groups.tolist())
        }

        scored = []
        for place, start in enumerate(table.graphs.starts.tolist()):
            own = verdicts.take(slice(start, start + len(answers[place].claims)))
            if obstacles[groups[place]]:
                own = own.uncalibrated()
            scored.append(Candidate(answers[place], own, float(risks.of_answers[place])))

        sizes = [len(some) for some in offered]
        winners = np.flatnonzero(safest(risks, np.repeat(np.arange(len(offered)), sizes)))
        lacks_evidence = table.lacks_evidence(scorer.features)
        found = []
        first = 0
        for size, winner in zip(sizes, winners.tolist(), strict=True):
            obstacle = obstacles[groups[winner]]
            if lacks_evidence[winner]:
                obstacle = self._missing_evidence(answers[winner])
            candidates = scored[first : first + size]
            found.append(Assessment(candidates, winner - first, obstacle, self.doubtful))
            first += size
        return found

    def _missing_evidence(self, answer: Answer) -> Note:
        evidence = Evidence.of(answer)
        needs = sorted({need for provider in self.providers for need in provider.needs})
        return Note(" ".join(_NO_EVIDENCE[need] for need in needs if not getattr(evidence, need)))

    def _is_cut_as_calibrated(self, answer: Answer) -> bool:
        lacks_context = not answer.context and self.provenance.had_context == [True]
        if lacks_context and answer.origin.edges_inferred and not self.requirements.context:
            return False
        if is_raw_text(answer):
            return True
        if "claims" in self.forms:
            is_same_cut = answer.origin.splitter == self.provenance.splitter
            return is_same_cut and answer.origin.edges_inferred in self.provenance.edges_inferred
        own = [(claim.text, claim.parents) for claim in recut(answer).claims]
        return own == [(claim.text, claim.parents) for claim in answer.claims]

    @property
    def _raw_text_remedy(self) -> Remedy | None:
        stored = (each.name for each in self.providers if each.annotator(self._own).is_stored)
        return next((Remedy("leave out", name) for name in stored), None)


def _reply(
    question: str,
    text: str,
    samples: Sequence[str],
    context: str | Sequence[str],
    group: str | None,
    model: str | None,
    system: str | None,
) -> Answer:
    """Make an answer of raw text, with what the caller knows of how it was written."""
    for name, value in {"model": model, "system": system}.items():
        if not isinstance(value, str | None):
            raise ClaimSieveError(f"`{name}` must be text, not {value!r:.40}")
    answer = replace(
        Answer.from_text(question, text, samples, context),
        group=group,
        history=() if system is None else (Turn("system", system),),
    )
    generation = Generation(model=ModelId(name=model)) if model else None
    return with_origin(answer, generation=generation)
