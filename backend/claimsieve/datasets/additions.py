"""Adding a file's answers, labels and references to an imported dataset, and undoing that."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import BaseModel

from claimsieve.data.answers import Answer, folded_text, with_claim_labels, with_origin
from claimsieve.datasets import library
from claimsieve.datasets.answer_file import with_free_id
from claimsieve.datasets.label_store import LabelStore, has_same_claims, judged_unknown, save_edit
from claimsieve.errors import ClaimSieveError
from claimsieve.store.cache import purge
from claimsieve.store.files import write_text

FROM_A_FILE = "labels from a file"
# A kind of answer is rare below this share of the stored answers.
_RARE_SHARE = 0.2
# A file may exceed a rare kind's share by this much before the user is asked.
_ALLOWED_RISE = 0.2


@dataclass
class Addition:
    """What a file would change. `labelled` and `differing` hold stored answers with its labels."""

    new: list[Answer] = field(default_factory=list)
    labelled: dict[str, Answer] = field(default_factory=dict)
    differing: dict[str, Answer] = field(default_factory=dict)
    references: dict[str, str] = field(default_factory=dict)
    # The references that would take the place of others.
    other_references: dict[str, str] = field(default_factory=dict)
    known: int = 0
    # New answers of a kind that is unusual in the dataset, and how many each such kind has.
    unlike: list[Answer] = field(default_factory=list)
    kinds: Counter[str] = field(default_factory=Counter)

    def agreed(self, overwrite: bool, mix: bool) -> "Addition":
        """Keep what is safe, and what the user agreed to overwrite or to mix in."""
        return Addition(
            new=self.new + (self.unlike if mix else []),
            labelled=self.labelled | (self.differing if overwrite else {}),
            references=self.references | (self.other_references if overwrite else {}),
        )


class _Undoing(BaseModel):
    """What an addition did: the ids it added or labelled, the references before it, and when."""

    format_version: Literal[1] = 1
    added: set[str]
    labelled: set[str] = set()
    references: dict[str, str | None]
    revision: int


def _wordings(answer: Answer) -> set[tuple[str, str]]:
    texts = (answer.layout()[0], "".join(claim.text for claim in answer.claims))
    return {(folded_text(answer.question), folded_text(text).replace(" ", "")) for text in texts}


def _same_answers(given: Answer, worded_alike: Sequence[Answer]) -> list[Answer]:
    """Find the stored answers that a file's answer is. A sheet of labels may omit their sources."""
    same = [each for each in worded_alike if each.question_key == given.question_key]
    if not same:
        fitting = [each for each in worded_alike if given.context in ((), each.context)]
        is_sure = len(fitting) == 1 and not given.history
        same = [each for each in fitting if each.id == given.id or is_sure]
    return [each for each in same if each.id == given.id] or same


def _with_labels_of(stored: Answer, given: Answer) -> Answer:
    spans = given.labelling.false_spans if given.text == stored.text else None
    labelling = replace(given.labelling, false_spans=spans, samples=stored.labelling.samples)
    if has_same_claims(stored, given):
        labelling = replace(labelling, restructured=stored.labelling.restructured)
        labelled = with_claim_labels(stored, [claim.label for claim in given.claims])
        return replace(labelled, labelling=labelling)
    cut = {key: getattr(given.origin, key) for key in ("splitter", "edges_inferred", "stamps")}
    return with_origin(replace(stored, claims=given.claims, labelling=labelling), **cut)


def _verdicts(answer: Answer) -> set[tuple[int, str, bool]]:
    claims = enumerate(answer.claims)
    return {(place, c.text, c.label) for place, c in claims if c.label is not None}


def _kinds(answer: Answer) -> set[str]:
    """A filter fits the mix that it is given, so answers of another kind cost the rest claims."""
    return {
        "have sources" if answer.context else "have no sources",
        f"were written by {answer.writer}" if answer.writer else "name no model",
    }


def _unusual_kinds(stored: Sequence[Answer], fresh: Sequence[Answer]) -> Counter[str]:
    """Count the fresh answers of each kind that the stored ones lack, or have far less often."""
    before, added = (Counter(k for each in some for k in _kinds(each)) for some in (stored, fresh))
    unusual: Counter[str] = Counter()
    for kind, count in added.items():
        share = before[kind] / max(len(stored), 1)
        rise = count / len(fresh) - share
        if share == 0 or (share < _RARE_SHARE and rise > _ALLOWED_RISE):
            unusual[kind] = count
    return unusual


def plan_addition(stored: Sequence[Answer], answers: Iterable[Answer]) -> Addition:
    """Compare a file with a dataset's answers as they are labelled now. Nothing is changed."""
    by_wording = defaultdict(list)
    for answer in stored:
        for wording in _wordings(answer):
            by_wording[wording].append(answer)
    plan, ids = Addition(), {answer.id for answer in stored}
    fresh = []
    for given in answers:
        alike = {each.id: each for wording in _wordings(given) for each in by_wording[wording]}
        if not (same := _same_answers(given, list(alike.values()))):
            fresh.append(with_free_id(given, ids))  # Two files may each count their ids from 1.
            ids.add(fresh[-1].id)
        plan.known += bool(same)
        for answer in same:
            if given.reference not in (None, answer.reference):
                changed = plan.references if answer.reference is None else plan.other_references
                changed[answer.id] = str(given.reference)
            taken = _with_labels_of(answer, given)
            if not _verdicts(taken) <= _verdicts(answer):
                is_recut = answer.labelling.restructured and not has_same_claims(answer, taken)
                only_adds = _verdicts(answer) <= _verdicts(taken) and not is_recut
                (plan.labelled if only_adds else plan.differing)[answer.id] = taken
    plan.kinds = _unusual_kinds(stored, fresh)
    for answer in fresh:
        (plan.new if _kinds(answer).isdisjoint(plan.kinds) else plan.unlike).append(answer)
    return plan


def add_answers(
    name: str, answers: Iterable[Answer], overwrite: bool = False, mix: bool = False
) -> Addition:
    """Make the `agreed` part of an addition, and return it."""
    with library.DatasetVersion.of(name).locked():
        current = library.current_answers(name)
        plan = plan_addition([answer for answer, _ in current], answers).agreed(overwrite, mix)
        if plan == Addition():
            return plan
        references = plan.references
        originals = library.stored_answers(name)
        undoing = _Undoing(
            added={answer.id for answer in plan.new},
            labelled=set(plan.labelled),
            references={each.id: each.reference for each in originals if each.id in references},
            revision=LabelStore(name).revision(),
        )
        # First, so that an addition that is killed halfway can be undone too.
        write_text(library.addition_path(name), undoing.model_dump_json())
        kept = (replace(a, reference=references.get(a.id, a.reference)) for a in originals)
        library.rewrite_answers(name, [*kept, *plan.new])
        for answer, seen in current:
            if taken := plan.labelled.get(answer.id):
                save_edit(name, taken, seen, FROM_A_FILE, judged_unknown(taken, None))
    return plan


def undo_addition(name: str) -> int:
    """Take back the last addition, but for answers that were labelled since. Count those."""
    store, version = LabelStore(name), library.DatasetVersion.of(name)
    with version.locked():
        if not library.addition_path(name).exists():
            raise ClaimSieveError(f"{name} has no addition to undo.")
        undoing = _Undoing.model_validate_json(library.addition_path(name).read_bytes())
        worked_on = set()
        latest = store.latest()
        for id_, edit in store.standing().items():
            if edit.revision <= undoing.revision:
                continue
            if edit.action == FROM_A_FILE:
                store.undo(id_, latest[id_].revision)
            else:
                worked_on.add(id_)
        originals, leaving = library.stored_answers(name), undoing.added - worked_on
        kept = [
            replace(answer, reference=undoing.references.get(answer.id, answer.reference))
            for answer in originals
            if answer.id not in leaving
        ]
        store.forget(leaving)
        library.rewrite_answers(name, kept)
        library.addition_path(name).unlink()
        purge(version.owner, library.texts_of(originals) - library.texts_of(kept))
    return len(worked_on & (undoing.added | undoing.labelled))
