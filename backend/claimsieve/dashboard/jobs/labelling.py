"""Jobs that add labels or features to an imported dataset."""

from contextlib import suppress
from dataclasses import replace

from claimsieve.dashboard.jobs.task import Task
from claimsieve.datasets.label_store import SUGGESTION, EditConflict, LabelStore, save_edit
from claimsieve.datasets.labeller import (
    BATCH_ACTION,
    Labeller,
    Tally,
    by_judge,
    undoable,
)
from claimsieve.datasets.library import (
    DatasetVersion,
    Snapshot,
    current_answers,
    load_dataset,
    update_dataset,
)
from claimsieve.errors import ClaimSieveError
from claimsieve.features.model_runs import with_annotations
from claimsieve.models.choice import ModelChoice
from claimsieve.progress import Report


class LabelAll(Task[Tally]):
    """Labels an imported dataset's unlabelled answers, each as an edit that can be undone."""

    doing = "Labelling {snapshot.data}"

    snapshot: Snapshot
    judge: ModelChoice | None = None

    def run(self, report: Report) -> Tally:
        dataset = self.snapshot.data
        labeller = Labeller(self.judge)
        with self.snapshot.version.locked():
            answers = current_answers(dataset)
        for done, (answer, seen) in enumerate(answers):
            report("Labelling", done, len(answers))
            before = replace(labeller.tally)
            if (labelled := labeller(answer)) == answer:
                continue
            unknown = []
            if self.judge and labelled.has_finished_labels:
                unknown = [claim.text for claim in labelled.claims if claim.label is None]
            try:
                with self.snapshot.version.locked():
                    save_edit(dataset, labelled, seen, BATCH_ACTION, unknown)
            except EditConflict:
                # Someone labelled it meanwhile, and their label stands.
                labeller.tally = replace(before, already_labelled=before.already_labelled + 1)
        return labeller.tally


class UndoAll(Task[int]):
    """The result is the number of answers restored."""

    doing = "Undoing the automatic labels of {snapshot.data}"

    snapshot: Snapshot

    def run(self, report: Report) -> int:
        store = LabelStore(self.snapshot.data)
        revisions = undoable(self.snapshot.data)
        done = 0
        for answer_id, seen in revisions.items():
            report("Undoing", done, len(revisions))
            with self.snapshot.version.locked(), suppress(EditConflict):
                store.undo(answer_id, seen)
                done += 1
        return done


class Suggest(Task[int]):
    """The result is the revision that holds the suggestion."""

    doing = "Suggesting labels for an answer of {dataset.name}"

    dataset: DatasetVersion
    answer_id: str
    seen: int
    reference: str
    choice: ModelChoice

    def run(self, report: Report) -> int:
        report("Asking the judge")
        with self.dataset.locked():
            answers = load_dataset(self.dataset.name)
        answer = next(answer for answer in answers if answer.id == self.answer_id)
        judged = by_judge(answer, self.reference, self.choice.open(report), self.choice.name)
        if not judged.has_finished_labels:
            raise ClaimSieveError("The judge gave no readable verdict. Try a larger model.")
        with self.dataset.locked():
            return save_edit(self.dataset.name, judged, self.seen, SUGGESTION)


class Annotate(Task[int]):
    """Stores features in an imported dataset."""

    dataset: DatasetVersion
    choices: dict[str, ModelChoice]

    @property
    def title(self) -> str:
        return f"Reading {self.dataset.name} with {' and '.join(self.choices)}"

    def run(self, report: Report) -> int:
        answers = with_annotations(load_dataset(self.dataset.name), self.choices, report)
        update_dataset(self.dataset, answers)
        return len(answers)
