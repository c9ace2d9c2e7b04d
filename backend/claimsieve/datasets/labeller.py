"""Labelling a whole dataset: by comparison with its reference answers, or by a judge model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from claimsieve.data.answers import Answer, with_labelling, with_labels, with_verdict
from claimsieve.data.labels import MODEL_LABELLED
from claimsieve.datasets.label_store import FEATURES, LabelStore, has_verdict
from claimsieve.errors import ClaimSieveError
from claimsieve.models.choice import ModelChoice
from claimsieve.models.interface import LanguageModel
from claimsieve.models.judge import suggest_labels
from claimsieve.text.references import is_right

BY_REFERENCE = "comparison with the reference answer (checker-labelled, final answers only)"
BATCH_ACTION = "labelled from the reference"


def by_judge(answer: Answer, reference: str, model: LanguageModel, name: str) -> Answer:
    """Label each claim as the judge says. With no verdict, the answer becomes a draft.

    The judge reads the answer's passages and the reference, of which one may be empty.
    """
    labels = suggest_labels(answer, reference, model)
    judged = with_labels(answer, labels, f"{name} ({MODEL_LABELLED})")
    return with_labelling(judged, about="steps", draft=not has_verdict(judged))


def by_reference(answer: Answer, reference: str) -> Answer:
    """Mark the answer right or wrong as a whole. One that cannot be read becomes a draft."""
    verdict = is_right(answer.layout()[0], reference, answer.question)
    if verdict is None:
        unknown = with_labels(answer, [None] * len(answer.claims), BY_REFERENCE)
        return with_labelling(unknown, about="final answer", draft=True)
    labelled = with_verdict(answer, verdict, BY_REFERENCE)
    return with_labelling(labelled, about="final answer")


@dataclass
class Tally:
    """Each answer counts under one of the first six."""

    right: int = 0
    wrong: int = 0
    unreadable: int = 0
    without_reference: int = 0
    already_labelled: int = 0
    empty: int = 0
    samples: int = 0
    unreadable_samples: int = 0

    def summary(self) -> str:
        counts = {
            "Samples labelled": self.samples,
            "Already labelled, and left as they were": self.already_labelled,
            "Without a reference": self.without_reference,
            "Empty or declined": self.empty,
        }
        return (
            f"Answers labelled: {self.right + self.wrong:,} "
            f"({self.right:,} right, {self.wrong:,} wrong)."
        ) + "".join(f" {what}: {count:,}." for what, count in counts.items() if count)

    def caution(self) -> str | None:
        counts = {"answer": self.unreadable, "sample": self.unreadable_samples}
        listed = [f"{n:,} {what}{'' if n == 1 else 's'}" for what, n in counts.items() if n]
        if not listed:
            return None
        return (
            f"No verdict could be read for {' and '.join(listed)}. Calibration counts those "
            "as wrong, so the filter keeps more once you label them another way."
        )


def can_label(answer: Answer, has_judge: bool) -> bool:
    """Whether there is anything to compare it with. Only a judge can use the passages."""
    return bool((answer.reference or "").strip() or (has_judge and answer.context))


def check_references(answers: Sequence[Answer], name: str, has_judge: bool = False) -> None:
    if any(can_label(answer, has_judge) for answer in answers):
        return
    if any(answer.context for answer in answers):
        advice = "A judge can label them from their passages: add `--by judge`."
    else:
        advice = "Give each a `reference`: the right final answer, or a worked solution."
        advice += " The passages in a `context` will do too." if has_judge else ""
    raise ClaimSieveError(f"{name}: no answer has a reference to compare with. {advice}")


class Labeller:
    """Labels one answer at a time, and counts. With no `judge`, it compares final answers."""

    def __init__(self, judge: ModelChoice | None = None, overwrite: bool = False) -> None:
        self.judge, self.overwrite, self.tally = judge, overwrite, Tally()

    @cached_property
    def _model(self) -> LanguageModel:
        assert self.judge
        return self.judge.open()

    def __call__(self, answer: Answer) -> Answer:
        if not can_label(answer, has_judge=bool(self.judge)):
            self.tally.without_reference += 1
            return answer
        if not answer.claims:
            self.tally.empty += 1
            return answer
        reference = answer.reference or ""
        if has_verdict(answer) and not self.overwrite:
            self.tally.already_labelled += 1
        else:
            answer = self._labelled(answer, reference)
        # Beside labels about steps, a sample's label would be taken to be about steps too.
        if self.judge or (answer.is_labelled and answer.labelling.about == "steps"):
            return answer
        labels = list(answer.labelling.samples or (None,) * len(answer.samples))
        for position, sample in enumerate(answer.samples):
            if labels[position] is None:
                labels[position] = is_right(sample, reference, answer.question)
                self.tally.samples += labels[position] is not None
        self.tally.unreadable_samples += labels.count(None)
        return with_labelling(answer, samples=tuple(labels))

    def _labelled(self, answer: Answer, reference: str) -> Answer:
        if self.overwrite:
            answer = with_labelling(answer, samples=())
        if self.judge:
            answer = by_judge(answer, reference, self._model, self.judge.name)
        else:
            answer = by_reference(answer, reference)
        if not has_verdict(answer):
            self.tally.unreadable += 1
        elif answer.is_error_free:
            self.tally.right += 1
        else:
            self.tally.wrong += 1
        return answer


def undoable(dataset: str) -> dict[str, int]:
    """Find the revisions of the answers that were labelled in a batch and not edited since."""
    store = LabelStore(dataset)
    return {
        answer_id: edit.revision
        for answer_id, edit in store.latest().items()
        if (store.steps(answer_id)[-1] if edit.action == FEATURES else edit).action == BATCH_ACTION
    }
