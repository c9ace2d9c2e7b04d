"""What a person can do to an answer on the Label page, and their way through a dataset."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from claimsieve.conformal.graphs import topological_order
from claimsieve.data.answers import (
    Answer,
    Claim,
    with_false_spans,
    with_labelling,
    with_labels,
    with_origin,
)
from claimsieve.data.labels import first_error_labels
from claimsieve.datasets.label_store import (
    ORIGINAL,
    SUGGESTION,
    Edit,
    EditConflict,
    LabelStore,
    edited,
    judged_unknown,
    save_edit,
    still_to_judge,
)
from claimsieve.errors import ClaimSieveError
from claimsieve.hashing import digest

BY_PEOPLE = "people, on the Label page"
_VERDICTS = {"true": True, "false": False, "unknown": None}
_UNREAD = "A key or click came before this answer was on screen, so it was not used."

Action = Mapping[str, Any]


def labelling_order(answers: Sequence[Answer]) -> list[Answer]:
    """Shuffle in a fixed way, blind to content: choosing by score would void the guarantee."""
    return sorted(answers, key=lambda answer: digest("labelling order", answer.id))


def first_error_at(answer: Answer, position: int | None) -> Answer:
    labels = first_error_labels(len(answer.claims), position)
    return with_labelling(with_labels(answer, labels, BY_PEOPLE), about="steps")


def rest_confirmed(answer: Answer, unknown: Collection[str]) -> Answer:
    """Label true each claim that is neither false nor judged to be unknown."""
    labels = [
        True if claim.label is None and claim.text not in unknown else claim.label
        for claim in answer.claims
    ]
    return with_labelling(with_labels(answer, labels, BY_PEOPLE), about="steps")


def relabelled(answer: Answer, position: int, label: bool | None) -> Answer:
    if answer.labelling.about != "steps":  # Those labels say nothing of the other steps.
        answer = with_labelling(
            with_labels(answer, [None] * len(answer.claims), None), about="steps"
        )
    labels = [label if place == position else c.label for place, c in enumerate(answer.claims)]
    # Correcting one label leaves the credit for the others where it was.
    return with_labels(answer, labels, answer.labelling.by or BY_PEOPLE)


def read_parents(typed: str) -> list[int]:
    """Read positions from claim numbers, which people count from 1."""
    words = re.findall(r"[^\s,;]+", typed)
    if unclear := [word for word in words if not re.fullmatch(r"[0-9]{1,9}", word)]:
        raise ClaimSieveError(f"“Relies on” takes claim numbers, such as 1, 3, not {unclear[0]!r}.")
    return [int(word) - 1 for word in words]


def with_parents(answer: Answer, position: int, parents: Sequence[int]) -> Answer:
    count, dependants = len(answer.claims), {position}
    for claim in topological_order([claim.parents for claim in answer.claims]):
        if dependants.intersection(answer.claims[claim].parents):
            dependants.add(claim)
    for parent in parents:
        start = f"Claim {position + 1} cannot rely on"
        if not 0 <= parent < count:
            raise ClaimSieveError(f"{start} claim {parent + 1}: the claims run from 1 to {count}.")
        if parent == position:
            raise ClaimSieveError(f"{start} itself.")
        if parent in dependants:
            raise ClaimSieveError(
                f"{start} claim {parent + 1}, which relies on it: they would form a cycle."
            )
    claims = list(answer.claims)
    claims[position] = replace(claims[position], parents=tuple(parents))
    return with_origin(_restructured(answer, claims), edges_inferred=False)


def _restructured(answer: Answer, claims: Iterable[Claim]) -> Answer:
    return with_labelling(replace(answer, claims=tuple(claims)), restructured=True)


def split_at(answer: Answer, position: int, character: int) -> Answer:
    """Split a claim, so that its second half relies on the first. Only `true` holds for both."""
    whole = answer.claims[position]
    first, second = whole.text[:character].strip(), whole.text[character:].strip()
    if not first or not second:
        raise ClaimSieveError("Split inside the claim, so that both halves have text.")

    def shifted(claim: Claim) -> Claim:
        return replace(claim, parents=tuple(p + (p >= position) for p in claim.parents))

    claims = [shifted(claim) for claim in answer.claims]
    claims[position : position + 1] = [
        Claim(first, claims[position].parents, whole.label or None),
        Claim(second, (position,), whole.label),
    ]
    halved = _restructured(answer, claims)
    spans = answer.labelling.false_spans
    return halved if spans is None else with_false_spans(halved, spans)


def merged_with_next(answer: Answer, position: int) -> Answer:
    if position + 1 >= len(answer.claims):
        raise ClaimSieveError("The last claim has no next one to merge with.")
    first, second = answer.claims[position : position + 2]
    text, bounds = answer.layout()
    label = False if False in (first.label, second.label) else first.label and second.label
    outside = {*first.parents, *second.parents} - {position, position + 1}
    merged = Claim(text[bounds[position][0] : bounds[position + 1][1]], tuple(outside), label)
    claims = [*answer.claims[:position], merged, *answer.claims[position + 2 :]]
    shifted = (replace(c, parents=tuple(p - (p > position) for p in c.parents)) for c in claims)
    try:
        return _restructured(answer, shifted)
    except ClaimSieveError:
        raise ClaimSieveError(
            f"Claims {position + 1} and {position + 2} cannot merge: one relies on the other "
            "through a third claim. Change “relies on” first."
        ) from None


@dataclass(frozen=True)
class Sheet:
    """An answer as its labeller sees it. Ids recur between datasets, but a `token` does not."""

    original: Answer
    answer: Answer
    token: str
    revision: int
    unknown: frozenset[str]
    to_judge: list[int]

    @property
    def is_begun(self) -> bool:
        return self.answer.is_labelled

    @property
    def is_finished(self) -> bool:
        return self.answer.has_finished_labels

    @property
    def is_half_labelled(self) -> bool:
        return self.is_begun and not self.is_finished


def _changed(sheet: Sheet, action: Action) -> Answer:
    answer = sheet.answer
    position = min(action["position"], len(answer.claims) - 1)
    match action["kind"]:
        case "all true":
            return first_error_at(answer, None)
        case "rest true":
            return rest_confirmed(answer, sheet.unknown)
        case "first error":
            return first_error_at(answer, position)
        case "edges":
            return with_parents(answer, position, read_parents(action["parents"]))
        case "split":
            return split_at(answer, position, action["character"])
        case "merge":
            return merged_with_next(answer, position)
        case kind:
            return relabelled(answer, position, _VERDICTS[kind])


@dataclass
class LabelSession:
    """`originals` are in labelling order. `handled` is the number of the last batch of actions."""

    dataset: str
    originals: Sequence[Answer]
    place: int = -1
    handled: str | None = None
    problem: str | None = None
    remark: str | None = None
    met_conflict: bool = False
    # Whether the answer on screen is there only because no other was left to label.
    _is_waiting: bool = False
    # The ids of the answers that this labeller edited, newest last, and each one's last revision.
    _done: list[str] = field(default_factory=list)
    _left_at: dict[str, int] = field(default_factory=dict)
    _sheets: dict[str, Sheet] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.store = LabelStore(self.dataset)
        self._places = {answer.id: place for place, answer in enumerate(self.originals)}
        if self.place < 0:
            begun = (place for place, sheet in enumerate(self.sheets()) if sheet.is_half_labelled)
            self.place = next(begun, -1)
        if self.place < 0 or self._is_waiting:
            self._advance()

    def continued(self, originals: Sequence[Answer]) -> "LabelSession":
        """Go on in a dataset that has grown. An answer that is being read stays on screen."""
        ids, shown = [answer.id for answer in originals], self.originals[self.place].id
        return replace(self, originals=originals, place=ids.index(shown) if shown in ids else -1)

    def sheets(self) -> list[Sheet]:
        latest = self.store.latest()
        return [self._sheet(place, latest.get(id_)) for id_, place in self._places.items()]

    def current(self) -> Sheet:
        history = self.store.history(self.originals[self.place].id)
        return self._sheet(self.place, history[-1] if history else None)

    def handle(self, batch: Mapping[str, Any]) -> None:
        """Apply `actions`, made while the answer `id` was shown at `revision`. Each batch once."""
        if batch["number"] == self.handled:
            return
        self.handled, self.problem, self.remark = batch["number"], None, None
        self.met_conflict = self._is_waiting = False
        # The browser knows best: after a restart, this session may have begun elsewhere.
        self.place = self._places.get(batch["id"], self.place)
        seen = {self.place: batch["revision"]}
        for action in batch["actions"]:
            try:
                self._apply(action, seen)
            except ClaimSieveError as error:
                self.problem = str(error)
                self.met_conflict |= isinstance(error, EditConflict)

    def _sheet(self, place: int, edit: Edit | None) -> Sheet:
        revision, original = edit.revision if edit else ORIGINAL, self.originals[place]
        sheet = self._sheets.get(original.id)
        if sheet is None or sheet.revision != revision or sheet.original is not original:
            answer, unknown = edited(original, edit), frozenset(judged_unknown(original, edit))
            token = digest(self.dataset, original.id, original.content_key)
            sheet = Sheet(
                original, answer, token, revision, unknown, still_to_judge(answer, unknown)
            )
            self._sheets[original.id] = sheet
        return sheet

    def _advance(self) -> None:
        """Move to the next unfinished answer, if there is one."""
        sheets = self.sheets()
        places = ((self.place + step) % len(sheets) for step in range(1, len(sheets) + 1))
        self.place = next((p for p in places if not sheets[p].is_finished), max(self.place, 0))
        self._is_waiting = sheets[self.place].is_finished

    def _apply(self, action: Action, seen: dict[int, int]) -> None:
        kind, sheet = action["kind"], self.current()
        if kind in ("next", "previous"):
            self.place = (self.place + (1 if kind == "next" else -1)) % len(self.originals)
        elif kind == "go":
            place = action.get("place", self.place)
            if action.get("id") in self._places:
                place = self._places[action["id"]]
            self.place = min(max(place, 0), len(self.originals) - 1)
        elif kind == "undo":
            self._undo(action["token"], seen)
        elif action["token"] != sheet.token or self.place not in seen:
            raise ClaimSieveError(_UNREAD)
        else:
            unknown = set(sheet.unknown)
            if kind == "unknown":
                unknown |= {claim.text for claim in sheet.answer.claims[action["position"] :][:1]}
            answer = _changed(sheet, action)
            revision = save_edit(self.dataset, answer, seen[self.place], kind, unknown)
            seen[self.place] = self._left_at[answer.id] = revision
            self._done.append(answer.id)
            if kind in ("all true", "rest true", "first error"):
                self._advance()

    def _undo(self, shown: str, seen: dict[int, int]) -> None:
        """Undo a suggestion on screen, else this labeller's last edit, else the dataset's last.

        The dataset's last may be anyone's, so it is undone only if its token is the one `shown`.
        """
        steps = self.store.steps(self.originals[self.place].id)
        if steps and steps[-1].action == SUGGESTION:
            pass
        elif self._done and (id_ := self._done.pop()) in self._places:
            self.place = self._places[id_]
            if [edit.revision for edit in self.store.steps(id_)[-1:]] != [self._left_at[id_]]:
                raise EditConflict
        elif (last := next(iter(self.store.standing()), None)) in self._places:
            self.place = self._places[last]
            if self.current().token != shown:
                self.remark = (
                    "This answer was the last to be changed. Undo again to take that back."
                )
                return
        else:
            raise ClaimSieveError("There is nothing to undo.")
        sheet = self.current()
        self._left_at[sheet.answer.id] = revision = self.store.undo(sheet.answer.id, sheet.revision)
        if self.place in seen:
            seen[self.place] = revision
        self.remark = "The last change to this answer was undone."
