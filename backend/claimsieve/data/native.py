"""The native format: one JSON object an answer."""

import json
import re
from collections.abc import Sequence
from typing import Any, Required

from pydantic import ConfigDict, StrictBool, StrictInt, TypeAdapter, ValidationError, with_config
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict

from claimsieve.data.answers import (
    Answer,
    Claim,
    Turn,
    split,
    with_claim_labels,
    with_false_spans,
    with_inferred_edges,
    with_labelling,
    with_verdict,
)
from claimsieve.data.cells import read_label, read_spans
from claimsieve.data.contexts import as_passages
from claimsieve.data.labels import Labelling, LabelsAbout, SampleLabel, Span
from claimsieve.data.opening import MAX_LINE_CHARACTERS
from claimsieve.data.origin import Generation, ModelId, Origin, Served, Stamp
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.text.splitting import SPLITTER_VERSION

Record = dict[str, Any]

FORMAT_VERSION = 2
# Other unknown keys are the user's own business. Ignoring these would lose labels or edges unseen.
_MISPLACED = {"labels": "label", "parent": "parents", "parents": "parents"}
_NEEDS_ESCAPE = re.compile("[\x85\u2028\u2029\ud800-\udfff]")
_CONFIG = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, extra="forbid")


class NativeRecord(dict[str, Any]):
    """A record that a reader has already put into the native format."""


@with_config(_CONFIG)
class _ClaimRecord(TypedDict, total=False):
    text: Required[str]
    parents: list[StrictInt] | None
    label: StrictBool | None
    features: dict[str, float]


@with_config(_CONFIG)
class _Extras(TypedDict, total=False):
    """Keys that a user's file may well hold with a meaning of its own."""

    label: StrictBool
    context: list[str]
    reference: str
    history: list[Turn]
    sample_labels: list[SampleLabel]
    refusal: str
    draft: StrictBool
    is_example: StrictBool
    served: Served


@with_config(_CONFIG)
class AnswerRecord(_Extras, total=False):
    format_version: int
    id: str
    question: Required[str]
    group: str
    text: str
    claims: list[_ClaimRecord]
    samples: list[str]
    edges_inferred: bool
    truncated: bool
    truncated_samples: list[StrictInt]
    restructured: bool
    labelled_by: str
    false_spans: list[tuple[StrictInt, StrictInt]]
    origin: Generation
    scored_by: ModelId
    labels_about: LabelsAbout
    splitter: int
    stamps: list[Stamp]


_ANSWER_RECORD = TypeAdapter(AnswerRecord)
_EXTRAS = TypeAdapter(_Extras)
NATIVE_KEYS = frozenset(AnswerRecord.__annotations__)
# A record is flat. These keys of it are the named fields of an answer's labelling and origin.
_LABELLING_KEYS = {
    "labelled_by": "by",
    "labels_about": "about",
    "draft": "draft",
    "restructured": "restructured",
    "sample_labels": "samples",
    "false_spans": "false_spans",
}
_ORIGIN_KEYS = {
    "origin": "generation",
    "splitter": "splitter",
    "edges_inferred": "edges_inferred",
    "truncated": "truncated",
    "truncated_samples": "truncated_samples",
    "refusal": "refusal",
    "stamps": "stamps",
    "is_example": "example",
    "served": "served",
}
_OWN_KEYS = {key: key for key in ("group", "samples", "text", "context", "reference", "history")}
_BLANK = Answer("", ())


def as_record(value: object) -> Record:
    if not isinstance(value, dict):
        raise ClaimSieveError(f"expected a JSON object, not {str(value)[:40]!r}")
    return value


def _known_keys(value: dict[str, Any], known: Any) -> dict[str, Any]:
    given = {str(key).strip().lower(): item for key, item in value.items() if item is not None}
    for key, meant in _MISPLACED.items():
        if key in given and key not in known:
            warn(f"The key `{key}` is ignored here. Give `{meant}` on each claim.")
    return {key: item for key, item in given.items() if key in known}


def _position(parent: object) -> object:
    # A row of an adjacency matrix would otherwise be read as the positions 0 and 1.
    if isinstance(parent, bool):
        raise ClaimSieveError("a parent is a position, not true or false")
    whole = re.fullmatch(r"\s*(-?\d{1,9})(\.0*)?\s*", str(parent))
    return int(whole[1]) if whole else parent


def _tidy_claim(position: int, value: object) -> object:
    if not isinstance(value, dict):
        return {"text": value} if isinstance(value, str) else value
    claim = _known_keys(value, _ClaimRecord.__annotations__)
    try:
        claim["label"] = read_label(claim.get("label"))
        if isinstance(claim.get("parents"), list | tuple):
            claim["parents"] = list(map(_position, claim["parents"]))
    except ClaimSieveError as error:
        raise ClaimSieveError(f"claims[{position}]: {error}") from None
    if isinstance(features := claim.get("features"), dict):
        claim["features"] = {name: v for name, v in features.items() if v is not None}
    return claim


def _tidied(value: object) -> object:
    """Make regular what people vary: the case of keys, nulls, and the words for labels."""
    record = _known_keys(as_record(value), NATIVE_KEYS)
    if isinstance(record.get("claims"), list | tuple):
        record["claims"] = [_tidy_claim(*numbered) for numbered in enumerate(record["claims"])]
    if record.get("label") == []:
        del record["label"]
    if isinstance(record.get("context"), str | dict | list):
        record["context"] = as_passages(record["context"])
    if "false_spans" in record:
        record["false_spans"] = read_spans(record["false_spans"], record.get("text"))
    for key in record.keys() & _Extras.__annotations__:
        extra = record.pop(key)
        try:
            if (extra := read_label(extra) if key == "label" else extra) is not None:
                record |= _EXTRAS.validate_python({key: extra})
        except (ValidationError, ClaimSieveError):
            warn(f"The key `{key}` is ignored where it does not hold what ClaimSieve means by it.")
    return record


def _with_whole_label(answer: Answer, is_right: bool) -> Answer:
    if any(claim.label is not None for claim in answer.claims):
        warn("The key `label` is ignored on an answer whose claims have labels of their own.")
        return answer
    if answer.claims and not is_right:
        # Leaving these answers unlabelled would calibrate on correct answers only.
        warn(
            "An incorrect answer does not say which claim is wrong, so its last claim counts as "
            "false and the others as unknown. Labelling claims one by one keeps more."
        )
    labelled = with_verdict(answer, is_right, answer.labelling.by)
    return with_labelling(labelled, about="final answer")


def _with_span_labels(answer: Answer, spans: Sequence[Span], version: int | None) -> Answer:
    """Label by the spans, and check the labels that the claims already have against them.

    Version 1 also stored as false what stands under a false heading. Where that heading is no
    claim of its own, as before splitter 4, those labels stay.
    """
    is_old_cut = answer.origin.splitter in (1, 2, 3)
    labelled = with_false_spans(answer, spans)
    labels = [claim.label for claim in labelled.claims]
    for position, claim in enumerate(answer.claims):
        if claim.label is False and spans and (is_old_cut or version == 1):
            labels[position] = labels[position] and not is_old_cut
        elif claim.label not in (None, labels[position]):
            raise ClaimSieveError(
                f"claims[{position}]: its label disagrees with `false_spans`. Give only one of them"
            )
    return with_claim_labels(labelled, labels)


def _take_fields(record: dict[str, Any], keys: dict[str, str]) -> dict[str, Any]:
    return {name: record.pop(key) for key, name in keys.items() if key in record}


def _take_origin(record: dict[str, Any]) -> Origin:
    fields = _take_fields(record, _ORIGIN_KEYS)
    stamps = fields.get("stamps", [])
    # Older files name the model that rescored an answer under a key of its own.
    rescorer = record.pop("scored_by", None)
    if rescorer and all(stamp.annotator != "rescoring" for stamp in stamps):
        stamp = Stamp(annotator="rescoring", version=1, model=rescorer, read="")
        fields["stamps"] = [*stamps, stamp]
    return Origin(**fields)


def is_regular(record: Record) -> bool:
    """Whether a record is native as it stands, as nearly all on the way to a filter are."""
    try:
        return bool(_ANSWER_RECORD.validate_python(record).keys() & {"claims", "text"})
    except ValidationError:
        return False


def from_record(value: object, unnamed: str = "") -> Answer:
    """Make an answer of a native record. `unnamed` is its id if it has none."""
    try:
        # A regular record is checked without a call back into Python.
        record: dict[str, Any] = dict(_ANSWER_RECORD.validate_python(value))
    except ValidationError:
        record = dict(_ANSWER_RECORD.validate_python(_tidied(value)))
    if (version := record.pop("format_version", None)) is None:
        record["id"] = record.get("id") or unnamed
    elif version > FORMAT_VERSION:
        raise ClaimSieveError(f"format version {version} needs a newer ClaimSieve")
    if "group" in record:
        record["group"] = record["group"].strip() or None
    claims, label = record.pop("claims", None), record.pop("label", None)
    if claims is not None:
        cut = tuple(
            Claim(c["text"], c.get("parents") or (), c.get("label"), c.get("features") or {})
            for c in claims
        )
    elif "text" in record:
        cut = split(record["question"], record["text"], as_passages(record.get("context")))
        record |= {"edges_inferred": True, "splitter": SPLITTER_VERSION}
    else:
        raise ClaimSieveError("an answer needs `claims` or `text`")
    record["origin"] = _take_origin(record)
    record["labelling"] = Labelling(**_take_fields(record, _LABELLING_KEYS))
    answer = Answer(claims=cut, **record)
    if claims and all(claim.get("parents") is None for claim in claims):
        answer = with_inferred_edges(answer)
    if answer.labelling.false_spans is not None:
        answer = _with_span_labels(answer, answer.labelling.false_spans, version)
    return answer if label is None else _with_whole_label(answer, label)


def _unlike_default(part: object, default: object, keys: dict[str, str]) -> dict[str, Any]:
    return {
        key: to_jsonable_python(getattr(part, name))
        for key, name in keys.items()
        if getattr(part, name) != getattr(default, name)
    }


def to_line(answer: Answer) -> str:
    record: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "id": answer.id,
        "question": answer.question,
        "claims": [
            {"text": claim.text, "parents": claim.parents, "label": claim.label}
            | ({"features": dict(claim.features)} if claim.features else {})
            for claim in answer.claims
        ],
    }
    record |= _unlike_default(answer, _BLANK, _OWN_KEYS)
    record |= _unlike_default(answer.labelling, _BLANK.labelling, _LABELLING_KEYS)
    record |= _unlike_default(answer.origin, _BLANK.origin, _ORIGIN_KEYS)
    # ASCII escapes keep U+2028 and its like from ending the line in other programs.
    line = json.dumps(record)
    if len(line) >= MAX_LINE_CHARACTERS:
        line = _NEEDS_ESCAPE.sub(_escaped, json.dumps(record, ensure_ascii=False))
    if len(line) >= MAX_LINE_CHARACTERS:
        raise ClaimSieveError(
            f"Answer {answer.id!r} would take {len(line):,} characters with its samples and "
            f"context, and a line may have {MAX_LINE_CHARACTERS:,}."
        )
    return line + "\n"


def _escaped(match: re.Match[str]) -> str:
    return json.dumps(match[0])[1:-1]
