"""A record or a table's row, whose keys say what they hold, as records of the native format."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from claimsieve.data import calls, chats
from claimsieve.data.cells import (
    holds_spans,
    is_verdict,
    read_label,
    read_labels,
    read_nested,
    read_spans,
    without_true_spans,
)
from claimsieve.data.contexts import as_passages
from claimsieve.data.native import NATIVE_KEYS, NativeRecord, Record, as_record, is_regular
from claimsieve.data.opening import NoAnswerError, TableRow
from claimsieve.data.published import SUMMARISE, published_layout
from claimsieve.data.roles import (
    CHAT_NAMES,
    DOUBTFUL_NAMES,
    ENDINGS,
    NAMES,
    PASSAGE_NAME,
    SAMPLE_NAME,
    VERDICT_NAMES,
    Columns,
    Roles,
    folded,
    has_field,
    is_blank,
    look_up,
    names_of,
    right_answer,
)
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.text.splitting import locate

# Native keys that mean the same beside any others, where they hold this kind of value.
_CARRIED = {
    "origin": dict,
    "labelled_by": str,
    "sample_labels": list,
    "truncated": bool,
    "truncated_samples": list,
}
_CLAIM_KEYS = {
    **dict.fromkeys((*names_of("claim"), "content", "step"), "text"),
    **dict.fromkeys(names_of("label").difference(VERDICT_NAMES), "label"),
    **dict.fromkeys(names_of("parents"), "parents"),
}
_OF_THE_LAST_REPLY = ("samples", "sample_labels", "truncated_samples", "reference", "truncated")
# The roles that a native record may fill under another name, where it lacks its own key.
_NATIVE_KEY_OF = {
    **{role: role for role in ("context", "reference", "system")},
    "spans": "false_spans",
    "model": "origin",
}
_OF_A_CHAT = NAMES.keys() - {"answer", "claim", "step", "parents"}
_OF_A_QUESTION = ("id", "group", "context", "reference", "system", "history")
# In a list with such a name every span is false, and a tag only gives the kind of error.
_NAMES_ERRORS = re.compile("false|error|hallucinat|unsupported")
_SUMMARY_NAMES = ("generated_summary", "model_summary", "summary")
_REMEMBERED_CHATS = 10_000
# A trace has a record for each step of an application. These steps have an output but no answer.
_STEP_KEYS = ("span_kind", "span_type", "run_type")
# Only beside one of these is a plain `type` the kind of a step.
_OF_A_STEP = {"span_id", "parent_span_id", "observation_id", "parent_observation_id"}
_OTHER_STEPS = {"retriever", "reranker", "embedding", "tool", "parser", "prompt", "guardrail"}


def _scalar(value: object) -> object:
    """Give None for a blank. pandas turns whole numbers into floats in a column that has a gap."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return None if is_blank(value) or value != value else value


def _reference(value: object) -> object:
    if chats.is_call(value) or chats.is_chat(value):
        return calls.read_response(value).text
    if isinstance(value, list) and len(value) == 1:
        return value[0]
    return str(value) if isinstance(value, bool) else value


def _turns(history: list[Any]) -> Iterator[Any]:
    """Read earlier turns given as messages, or as Alpaca's pairs of a question and a reply."""
    if chats.is_chat(history):
        messages = (turn for turn in chats.as_messages(history) if isinstance(turn, dict))
        yield from ((role, chats.content_text(m)) for m in messages if (role := chats.speaker(m)))
        return
    for turn in history:
        if isinstance(turn, list) and len(turn) == 2:
            yield from zip(("user", "assistant"), turn, strict=True)
        elif not isinstance(turn, dict):
            yield turn


def details(
    values: Mapping[str, Any], numbered: Iterable[object] = (), others: Iterable[object] = ()
) -> Record:
    """Put the values of the roles beside the question and answer under their native keys.

    Labels follow the order of the samples: a response's `others`, those listed, those `numbered`.
    """
    scalars: Record = {role: _scalar(value) for role, value in values.items()}
    given = {role: value for role, value in scalars.items() if value is not None}
    record: Record = {role: given[role] for role in ("id", "group", "context") if role in given}
    if "reference" in given:
        record["reference"] = _reference(given["reference"])
    system = [("system", given["system"])] if "system" in given else []
    if history := [*system, *_turns(given.get("history", []))]:
        record["history"] = history
    if "model" in given:
        record["origin"] = {"model": str(given["model"])}
    listed = given.get("samples", [])
    listed = listed if isinstance(listed, list) else [listed]
    # A sample is a text, or a reply that says how it ended.
    if replies := [*others, *listed, *numbered]:
        record["samples"] = [calls.text_of(r) if isinstance(r, dict) else r for r in replies]
    if cut_off := [position for position, each in enumerate(replies) if calls.is_cut_off(each)]:
        record["truncated_samples"] = cut_off
    return record


def _numbered_texts(record: Record, names: re.Pattern[str], role: str, roles: Roles) -> list[str]:
    """Gather a role's texts from columns such as `sample_1` and `sample_2`."""
    if roles.chosen.get(role) == "":
        return []
    chosen = roles.given(record).values()
    texts = {
        name: value
        for name, value in record.items()
        if isinstance(value, str) and name not in chosen and names.fullmatch(folded(name))
    }
    roles.used |= dict.fromkeys(texts, role)
    return list(filter(None, texts.values()))


def _all_details(record: Record, values: Record, roles: Roles, others: Iterable[object]) -> Record:
    """Give the details of the roles, with any columns of samples and any native keys."""
    chosen = roles.given(record).values()
    free = {name: value for name, value in record.items() if name not in chosen}
    samples = _numbered_texts(record, SAMPLE_NAME, "samples", roles)
    carried = {key: free[key] for key, kind in _CARRIED.items() if isinstance(free.get(key), kind)}
    if "model" not in carried.get("origin", {}) or "model" in roles.chosen:
        carried.pop("origin", None)
    roles.used |= {key: key for key in carried}
    filled = {key: value for key, value in carried.items() if value}
    return details(values, samples, others) | filled


def _with_settings(found: Record, record: Record, roles: Roles, request: object = None) -> Record:
    """Add how the model was asked."""
    is_whole = isinstance(request, dict) and not chats.is_message(request)
    if is_whole and "model" in (body := chats.body_of(request)):
        # Every field of a real request was sent to the model, also those that are not known here.
        settings = calls.request_settings(body)
    else:
        settings = calls.settings_of(request if is_whole else record)
    # Of a request that is not logged whole, no setting means that they were not logged.
    if found.get("origin", {}).keys() == {"model"} and (settings or is_whole):
        found["origin"] = found["origin"] | {"request": settings}
        if "temperature" in settings:
            found["origin"]["sampling"] = {"answer_temperature": settings["temperature"]}
        roles.used |= {key: "settings" for key, v in record.items() if calls.settings_of({key: v})}
    return found


def _with_ending(found: Record, record: Record, roles: Roles) -> Record:
    """Add whether the record says that the answer was cut off."""
    roles.used |= {key: "truncated" for key in record if folded(key) in ENDINGS}
    is_cut_off = calls.is_cut_off(record) or str(record.get("truncated")).lower() == "true"
    return found | {"truncated": True} if is_cut_off else found


def _as_claim(item: object) -> Record:
    """Read a step that is given as text, or as an object under the usual names."""
    if not isinstance(item, dict):
        return {"text": item}
    named = ((_CLAIM_KEYS.get(folded(name)), value) for name, value in item.items())
    return {k: v for k, v in named if k and (k != "text" or isinstance(v, str))} | item


def _with_own_label(claim: Any, roles: Roles) -> Any:
    """Read a claim's label from the key that the user chose, or one such as `hallucinated`."""
    if not isinstance(claim, dict) or not (key := roles.own_label(claim)):
        return claim
    return claim | {"label": read_label(claim[key], roles.yes_is_wrong(key))}


def _with_each(claims: list[Any], key: str, values: list[Any]) -> list[Record]:
    if len(values) != len(claims):
        raise ClaimSieveError(f"there are {len(claims)} claims, but {len(values)} `{key}` values")
    return [_as_claim(claim) | {key: value} for claim, value in zip(claims, values, strict=True)]


def _false_spans(spans: object, name: str) -> Record:
    are_all_false = _NAMES_ERRORS.search(folded(name))
    return {"false_spans": spans if are_all_false else without_true_spans(spans)}


def _with_labels(record: Record, values: Record, columns: Columns, roles: Roles) -> Record:
    """Label by spans, else by a list for the claims or for the answer and its samples, else whole.

    An empty list under a name such as `labels` is passed on as the `label`. It says that all is
    true only in a file whose other answers have spans.
    """
    spans, label = values.get("spans"), values.get("label")
    if holds_spans(label):
        return record | _false_spans(label, columns["label"])
    if spans:
        return record | _false_spans(spans, columns["spans"])
    labels = read_labels(label, roles.yes_is_wrong(columns.get("label", "")))
    # A reviewer may flag an answer and highlight nothing in it.
    if spans not in (None, "") and labels is not False:
        if folded(columns["spans"]).endswith("_spans"):
            return record | _false_spans(spans, columns["spans"])
        labels = read_labels(spans) if is_blank(label) else labels
    if not isinstance(labels, list) or not labels:
        return record if labels is None else record | {"label": labels}
    if "claims" in record:
        return record | {"claims": _with_each(record["claims"], "label", labels)}
    if len(labels) != 1 + len(record.get("samples", ())):
        raise ClaimSieveError(
            f"there are {len(labels)} labels for one text. Give its steps as a list, or one label"
        )
    return record | {"label": labels[0], "sample_labels": labels[1:]}


def _verdict(mark: Record, choice: object, roles: Roles) -> bool | None:
    """Read a reviewer's choice. A "yes" may as well answer "Is there a hallucination?"."""
    name = str(mark.get("from_name") or "")
    if is_verdict(choice) or folded(name) in names_of("label") or "label" in roles.chosen:
        return read_label(choice, roles.yes_is_wrong(name))
    raise ClaimSieveError(
        f"the choice {choice!r:.40} under {name!r:.40} does not say whether the answer is right. "
        f"If a yes means wrong, use {roles.advice.format(role='wrong', name=name)}. To read no "
        f"labels, use {roles.advice.format(role='label', name='')}"
    )


def _is_on_another_text(mark: Record, record: Record, roles: Roles) -> bool:
    """Whether a span lies on a field beside the answer, as evidence in the source does.

    Its `to_name` is that of a box on the reviewer's screen, so what it quotes decides first.
    """
    span, fields = mark["value"], record.get("data")
    if not holds_spans([span]) or not isinstance(fields, dict):
        return False
    start, end = read_spans([span], None)[0]
    holders = [name for name, text in fields.items() if str(text)[start:end] == span.get("text")]
    holders = holders or list(fields)
    if mark.get("to_name") in holders:
        holders = [mark["to_name"]]
    answer = find_columns(record, roles).get("answer", "")
    return answer.startswith("data.") and answer.split(".")[1] not in holders


def _with_reviews(record: Record, roles: Roles) -> Record:
    """Put the spans or the verdict from Label Studio's list of `annotations` in the record.

    A stretch is false if any reviewer marked it. A task that nobody finished has no labels, and
    neither has one with only ratings or comments. A record's own label comes before a verdict.
    """
    reviews = record.get("annotations")
    if not isinstance(reviews, list) or not (reviews or "data" in record):
        return record
    if not all(isinstance(look_up(review, "result"), list) for review in reviews):
        return record
    finished = [review for review in reviews if not review.get("was_cancelled")]
    marks = [mark for review in finished for mark in review["result"] if look_up(mark, "value")]
    marks = [mark for mark in marks if not _is_on_another_text(mark, record, roles)]
    spans = [mark["value"] for mark in marks if holds_spans([mark["value"]])]
    chosen = roles.chosen.get("label")
    named = [mark for mark in marks if chosen and mark.get("from_name") == chosen]
    if not named and (spans or (finished and not marks)):
        return record | {"annotations": spans}
    record = record | {"annotations": None}
    own = roles.guess(record, ("label",)).get("label")
    if not named and (chosen is not None or (own and not is_blank(look_up(record, own)))):
        return record
    choices = ((mark, c) for mark in named or marks for c in look_up(mark, "value.choices") or ())
    verdicts = {_verdict(mark, choice, roles) for mark, choice in choices} - {None}
    # As a word that means the same under any name.
    verdict = "correct" if all(verdicts) else "incorrect"
    return record | {chosen or "label": verdict} if verdicts else record


def _system_messages(record: Record, roles: Roles) -> list[Record]:
    if "system" in roles.chosen:
        return []
    # One word under `system` names the system that answered, and is no prompt.
    keys = [key for key in calls.SYSTEM_KEYS if " " in str(record.get(key, "")).strip()]
    keys = [key for key in keys if roles.used.setdefault(key, "system") == "system"]
    return calls.system_messages({key: record[key] for key in keys})


def _with_roles(native: Record, source: Record, columns: Columns, roles: Roles) -> Record:
    """Put the roles that a source record fills into a native one, and drop those switched off."""
    values = roles.values(source, columns)
    unread = {*roles.chosen, *columns.values()} - {"question"}
    if roles.chosen.keys() & {"label", "spans"}:
        unread.add("false_spans")
    kept = {key: value for key, value in native.items() if key not in unread and value is not None}
    if roles.chosen.get("label") == "" and isinstance(kept.get("claims"), list):
        kept["claims"] = _with_each(kept["claims"], "label", [None] * len(kept["claims"]))
    found = details(values)
    if "history" in found and isinstance(kept.get("history"), list):
        found["history"] += kept["history"]
    return _with_labels(kept | found, values, columns, roles)


def _native(record: Record, roles: Roles) -> Record:
    """Read a native record, with the keys that other tools use for what it lacks."""
    native = {name.strip().lower(): value for name, value in record.items()}
    wanted = {role for role, key in _NATIVE_KEY_OF.items() if is_blank(native.get(key))}
    exact = {"context", "reference", "samples"} & record.keys() - roles.chosen.keys()
    columns = {name: name for name in sorted(exact)} | roles.guess(record, wanted)
    listed = [
        key for key in ("label", "labels") if isinstance(record.get(key), list) and record[key]
    ]
    if listed and "label" not in roles.chosen:
        columns["label"] = listed[0]
    elif (
        "spans" not in columns and "false_spans" not in native and (key := roles.own_label(record))
    ):
        columns["label"] = key
    if isinstance(claims := native.get("claims"), list):
        claims = [c if look_up(c, "text") else _as_claim(c) for c in claims]
        native["claims"] = [_with_own_label(claim, roles) for claim in claims]
    found = _with_roles(native, record, columns, roles)
    if roles.wrong == "label" and native.get("labels_about") == "final answer" and claims:
        # These claims only spell out one label of the whole answer, so that is the one to turn.
        given = {read_label(claim.get("label")) for claim in claims} - {None}
        found["claims"] = _with_each(claims, "label", [None] * len(claims))
        found["label"] = False in given if given else found.get("label")
    # Native keys need no explaining.
    own = NATIVE_KEYS - roles.chosen.keys()
    roles.used |= {name: "" for name in record if name.strip().lower() in own}
    found = _with_ending(found, record, roles)
    return found if native.get("origin") else _with_settings(found, record, roles)


def _joined(
    record: Record, values: Record, asked: chats.Exchange, reply: calls.Reply, roles: Roles
) -> Record:
    """Join a question and its reply to what stands beside them. An explicit context comes first."""
    request = values["question"]
    if "model" not in roles.chosen:
        named = chats.body_of(request).get("model") if isinstance(request, dict) else None
        values = values | {"model": reply.model or values.get("model") or named}
    if "context" not in roles.chosen and not as_passages(values.get("context")):
        numbered = _numbered_texts(record, PASSAGE_NAME, "context", roles)
        values = values | {"context": list(numbered or reply.passages or asked.passages)}
    found = _all_details(record, values, roles, reply.others)
    opening = list(itertools.takewhile(lambda turn: turn.role == "system", asked.history))
    found["history"] = [*opening, *found.get("history", ()), *asked.history[len(opening) :]]
    found |= {"question": asked.question, "text": reply.text}
    if reply.truncated:
        found["truncated"] = True
    return _with_settings(_with_ending(found, record, roles), record, roles, request)


def _conversation(record: Record, columns: Columns, roles: Roles) -> Iterator[Record]:
    """Read each reply of a chat. Labels, a reference and samples beside it are the last one's."""
    columns = {role: name for role, name in columns.items() if role in _OF_A_CHAT}
    if (
        "id" in record and "id" not in roles.chosen
    ):  # A `response_id` names only one of its replies.
        columns["id"] = "id"
    values = roles.values(record, columns)
    key = columns["question"]
    roles.used[key] = "chat"
    messages = [*_system_messages(record, roles), *calls.messages_of(values["question"])]
    answered = [(asked, asked.reply) for asked in chats.exchanges(messages) if asked.reply]
    if not answered:
        raise ClaimSieveError(f"`{key}` has no user message followed by an assistant reply")
    for turn, (asked, message) in enumerate(answered, 1):
        reply = calls.Reply(chats.reply_text(message), passages=calls.stated_passages(message))
        answer = _joined(record, values, asked, reply, roles)
        labels = values
        if turn < len(answered):
            answer = {key: item for key, item in answer.items() if key not in _OF_THE_LAST_REPLY}
            labels = {}
        if "id" in answer and len(answered) > 1:
            answer["id"] = f"{answer['id']}-{turn}"
        if calls.is_cut_off(message):
            answer["truncated"] = True
        label = labels.get("label")
        has_verdict = label is not None and folded(columns["label"]) in VERDICT_NAMES
        if label is None and "spans" not in labels and (own_key := roles.own_label(message)):
            yield _with_labels(answer, {"label": message[own_key]}, {"label": own_key}, roles)
        elif "label" in roles.chosen or has_verdict or isinstance(label, list) or "spans" in labels:
            yield _with_labels(answer, labels, columns, roles)
        else:  # A log's `label` may be a tag of its own, which earns a warning and no refusal.
            own = {"label": message.get("label") if label is None else label}
            yield answer | own | {"false_spans": message.get("false_spans")}


def _asked(record: Record, columns: Columns, roles: Roles) -> tuple[chats.Exchange, list[Record]]:
    """Read the question. Also give the messages that a request which continues it inherits."""
    name = columns["question"]
    request = look_up(record, name)
    is_text = not isinstance(request, list | dict)
    if _scalar(request) is None or isinstance(request, bool) or not str(request).strip():
        raise ClaimSieveError("no question")
    # Alpaca splits a prompt into what to do and what to do it with.
    if is_text and folded(name) == "instruction" and "input" in record.keys() - columns.values():
        roles.used["input"] = "question"
        request = f"{request}\n\n{record['input']}" if record["input"] else request
    body = chats.body_of(request) if isinstance(request, dict) else record
    continued = str(body.get("previous_response_id") or "")
    if continued and continued not in roles.chats:
        warn("Some requests continue a response that the file does not hold before them.")
    earlier = roles.chats.get(continued, [])
    before = [*_system_messages(record, roles), *earlier]
    # What is called the question is taken whole. A prompt is searched for passages.
    is_bare = is_text and folded(name) == "question"
    if is_bare and not before:
        asked = chats.Exchange(request, [], (), request)
    else:
        asked = calls.read_request(request, before)
    # Messages that end in a reply came before the question that stands beside them.
    beside = look_up(request, "question") if asked.reply else None
    if isinstance(beside, str) and not _is_in_chat(beside, asked):
        asked = calls.read_request(beside, [*before, *calls.messages_of(request)])
    # A request's own instructions do not carry over to the next.
    own = calls.messages_of(body | {"instructions": None} if isinstance(request, dict) else request)
    return asked._replace(question=request) if is_bare else asked, [*earlier, *own]


def _reply(record: Record, name: str, roles: Roles) -> calls.Reply:
    """Read the answer's value. Several answers in a list are the choices of one response."""
    response = look_up(record, name)
    if not isinstance(response, list | dict):
        return calls.Reply("" if _scalar(response) is None else str(_scalar(response)))
    if isinstance(response, dict):
        try:
            return calls.read_response(response)
        except NoAnswerError:
            if chats.is_call(response) or chats.failed_status(response) or response.get("error"):
                raise
            raise NoAnswerError(str(roles.lacking("answer", {name: response}))) from None
    if len(response) == 1 and isinstance(response[0], list):
        response = response[0]
    is_plural = folded(name).endswith("s")
    are_texts = all(isinstance(item, str) for item in response)
    if are_texts and len(response) > 1 and not is_plural and "answer" not in roles.chosen:
        problem = f"{name!r} holds a list, of either one answer's claims or several answers"
        raise roles.ask(problem, "claim", name)
    are_answers = are_texts or (is_plural and all(map(calls.is_whole_reply, response)))
    return calls.read_response({"choices": response} if are_answers else response)


def _with_text(record: Record, columns: Columns, roles: Roles) -> Record:
    # A record that lacks its response must not have the reference read in its place.
    for role, other in (("answer", "reference"), ("reference", "answer")):
        if role in columns and roles.used.get(name := columns[role]) == other:
            problem = f"{name!r} stands beside a response in some records and alone in others"
            raise roles.ask(f"{problem}, so it could be the answer or the reference", "answer")
    values = roles.values(record, columns)
    asked, messages = _asked(record, columns, roles)
    reply = _reply(record, columns["answer"], roles)
    keys = columns["answer"].split(".")
    around = [record, *(look_up(record, ".".join(keys[:end])) for end in range(1, len(keys)))]
    if any(map(calls.is_cut_off, around)):
        reply = reply._replace(truncated=True)
    response = chats.body_of(values["answer"]) if isinstance(values["answer"], dict) else around[-1]
    if look_up(response, "id") and isinstance(response.get("output"), list):
        roles.chats[str(response["id"])] = [*messages, *response["output"]]
        if len(roles.chats) > _REMEMBERED_CHATS:
            del roles.chats[next(iter(roles.chats))]
    return _joined(record, values, asked, reply, roles)


def _with_claims(record: Record, columns: Columns, roles: Roles) -> Record:
    if not isinstance(listed := look_up(record, columns["claim"]), list):
        raise ClaimSieveError(f"{columns['claim']!r} must be a list")
    claims = [_with_own_label(_as_claim(item), roles) for item in listed]
    text = look_up(record, columns["answer"]) if "answer" in columns else None
    if not isinstance(text, str) or not locate([str(c.get("text")) for c in claims], text):
        text = None
        columns = {role: name for role, name in columns.items() if role != "answer"}
    values = roles.values(record, columns)
    if isinstance(parents := read_nested(values.get("parents")), list):
        claims = _with_each(claims, "parents", parents)
    found = _joined(record, values, _asked(record, columns, roles)[0], calls.Reply(), roles)
    return found | {"claims": claims, "text": text}


def _several_responses(record: Record, columns: Columns) -> list[Record]:
    """Give a record for each object of a list such as `responses`, with that object's own keys."""
    name = columns.get("answer", "")
    items = record.get(name)
    is_plural = folded(name).endswith("s") and folded(name) != "choices"
    if "claim" in columns or not is_plural or not isinstance(items, list):
        return []
    if not all(map(calls.is_whole_reply, items)):
        return []
    records = []
    given = read_nested(look_up(record, columns["label"])) if "label" in columns else None
    labels = given if isinstance(given, list) else read_labels(given)
    if labels is not None and not (isinstance(labels, list) and len(labels) == len(items)):
        raise ClaimSieveError(f"{name!r} holds {len(items)} answers, so give each its own label")
    for position, item in enumerate(items):
        own = {key: v for key, v in item.items() if folded(key) not in names_of("answer")}
        if "id" in columns and not names_of("id") & set(map(folded, own)):
            own[columns["id"]] = f"{record[columns['id']]}-{position + 1}"
        if isinstance(labels, list):
            own[columns["label"]] = labels[position]
        records.append(record | own | {name: {"choices": [item]}})
    return records


def _paired(record: Record, columns: Columns, roles: Roles) -> Iterator[Record]:
    """Read a record that has a question and, under another key, what answers it."""
    if several := _several_responses(record, columns):
        for each in several:
            yield from _paired(each, roles.guess(each) | {"question": columns["question"]}, roles)
        return
    unused = {"step"} if "claim" in columns else {"step", "parents"}
    columns = {role: name for role, name in columns.items() if role not in unused}
    # The question's own record may bring the id, as `doc_id` does beside `doc.question`.
    holder, dot, _ = columns["question"].partition(".")
    if dot and f"{holder}_id" in record and "id" not in {*columns, *roles.chosen}:
        columns["id"] = f"{holder}_id"
    found = (_with_claims if "claim" in columns else _with_text)(record, columns, roles)
    labels = {role: look_up(record, columns[role]) for role in columns.keys() & {"label", "spans"}}
    yield _with_labels(found, labels, columns, roles)


def _is_native(record: Record) -> bool:
    own = {name.strip().lower(): value for name, value in record.items() if value is not None}
    has_chat = any(chats.is_chat(own.get(name)) for name in CHAT_NAMES)
    has_answer = "claims" in own or ("text" in own and not has_chat)
    return has_answer and isinstance(own.get("question"), str | int | float)


def _is_named_a_chat(path: str) -> bool:
    return folded(path.rpartition(".")[2]) in CHAT_NAMES


def _columns_beside(
    record: Record, chat: str, last: chats.Exchange, roles: Roles
) -> dict[str, str] | None:
    """Give the columns of a record whose own question and answer are not those of its chat."""
    question = None
    try:
        own = roles.guess(record, ("question",), chats=False).get("question")
        question = look_up(record, own) if own else None
        if not isinstance(question, str) or not question.strip():
            return None
        columns = roles.guess(record, chats=False)
    except ClaimSieveError:
        # Rivals for a role do no harm if the chat is read in their place.
        if question is None or _is_in_chat(question, last):
            return None
        raise
    name = columns.get("claim") or columns.get("answer", "")
    said, reply = calls.text_of(look_up(record, name)).strip(), chats.reply_text(last.reply).strip()
    is_asked = _is_in_chat(question, last)
    is_a_response = (
        "answer" in columns and "claim" not in columns and folded(name) not in DOUBTFUL_NAMES
    )
    if is_a_response and not is_asked:
        return None if said == reply else columns
    if not said or said == reply or (is_asked and (said in reply or not is_a_response)):
        return None
    # Beside a question, `turns` came before it. `messages` may as well put it in other words.
    if folded(chat) not in ("turns", "contents"):
        problem = f"either {chat!r}, or {own!r} and {name!r}, could hold the question and answer"
        raise roles.ask(problem, "question", str(own))
    return columns


def _is_in_chat(question: str, last: chats.Exchange) -> bool:
    said = " ".join([*(turn.content for turn in last.history), last.prompt])
    return "".join(question.split()) in "".join(said.split())


def find_columns(record: Record, roles: Roles) -> dict[str, str]:
    """Map roles to paths. A chat that ends in a reply holds its answers, and needs no column."""
    name = roles.guess(record, ("question",)).get("question", "")
    if not name:  # To read a chat that is malformed gives the message that names its fault.
        listed = [key for key in record if _is_named_a_chat(key) and isinstance(record[key], list)]
        if listed and "question" not in roles.chosen:
            return roles.guess(record, _OF_A_CHAT) | {"question": listed[0]}
    if (
        roles.names_the_texts
        or not _is_named_a_chat(name)
        or not has_field(record, "answer", "claim")
    ):
        return roles.guess(record)
    exchanges = list(chats.exchanges(calls.messages_of(look_up(record, name))))
    if exchanges and not exchanges[-1].reply:
        return roles.guess(record)
    beside = _columns_beside(record, name, exchanges[-1], roles) if exchanges else None
    return beside or roles.guess(record, _OF_A_CHAT)


def _is_conversation(record: Record, columns: Columns) -> bool:
    """Whether the answers are the replies among the messages that hold the question."""
    if "question" not in columns or columns.keys() & {"answer", "claim"}:
        return False
    messages = look_up(record, columns["question"])
    replies = (each.reply for each in chats.exchanges(messages))
    return _is_named_a_chat(columns["question"]) or (chats.is_chat(messages) and any(replies))


def _check_answered(record: Record, columns: Columns) -> None:
    """Raise for a record of a request that failed, or of a step of a trace that is no answer."""
    keys = _STEP_KEYS if _OF_A_STEP.isdisjoint(map(folded, record)) else (*_STEP_KEYS, "type")
    kinds = {str(value).lower() for key, value in record.items() if folded(key) in keys}
    if kinds & _OTHER_STEPS:
        raise NoAnswerError(f"it is a trace's {min(kinds & _OTHER_STEPS)} step")
    name = columns.get("answer") or columns.get("claim", "")
    is_empty = is_blank(look_up(record, name))
    # With the response gone, an `answer` among the inputs is the reference.
    is_an_input = name not in record and right_answer(record).get("reference") == name
    if (is_empty or is_an_input) and (failure := calls.failure_in(record)):
        raise failure
    if is_empty and name and is_blank(look_up(record, columns.get("question", name))):
        raise NoAnswerError("it has no question and no answer")


def _summary_columns(record: Record, columns: Columns, roles: Roles) -> dict[str, str] | None:
    """Give the columns of a source and its summary, which have no question. None for others."""
    named = {folded(name): name for name in record}
    summary = next((named[name] for name in _SUMMARY_NAMES if name in named), None)
    is_unasked = roles.chosen["question"] == "" if "question" in roles.chosen else bool(summary)
    if "question" in columns or not is_unasked:
        return None
    found = dict(columns)
    # Beside a summary, a `text` is what it sums up.
    if summary and "answer" not in roles.chosen and folded(found.get("answer", "text")) == "text":
        found["answer"] = summary
    for name in ("text", "source"):
        if name in named and named[name] not in found.values():
            found.setdefault("context", named[name])
    return found if {"answer", "context"} <= found.keys() else None


def _keyed_records(record: Record, roles: Roles) -> Iterable[Record]:
    """Read a chat, or else a question and an answer under their usual keys."""
    record = _with_reviews(record, roles)
    columns = find_columns(record, roles)
    if _is_conversation(record, columns):
        return _conversation(record, columns, roles)
    if of_a_summary := _summary_columns(record, columns, roles):
        record, columns = record | {"": SUMMARISE}, of_a_summary | {"question": ""}
    _check_answered(record, columns)
    for role in ("question", "claim" if "claim" in columns else "answer"):
        if role not in columns:
            roles.note(columns)
            raise roles.lacking(role, record)
    return _paired(record, columns, roles)


def question_record(value: object, roles: Roles) -> Record:
    """Read a question that no model has answered yet. An `answer` beside it is the right one."""
    if isinstance(value, str) and value.strip():
        return {"question": value, "claims": []}
    if not isinstance(value, dict):
        raise ClaimSieveError("no text under `question`")
    roles.seen |= dict.fromkeys(value)
    record = roles.structured(value)
    usual = right_answer(record)
    if batched := record.keys() & {"body", "params"}:
        usual["question"] = min(batched)
    columns = {role: name for role, name in usual.items() if role not in roles.chosen}
    columns |= roles.guess(record, ("question", *_OF_A_QUESTION))
    if "question" not in columns:
        raise roles.ask("no text under `question` or its other names", "question")
    asked = _asked(record, columns, roles)[0]
    found = _joined(record, roles.values(record, columns), asked, calls.Reply(), roles)
    kept = {key: found[key] for key in ("question", *_OF_A_QUESTION) if key in found}
    return kept | {"claims": []}


def native_records(value: object, roles: Roles) -> list[Record]:
    """Turn one record of any layout into native ones: one for each answer that it holds."""
    record = as_record(value)
    is_row = isinstance(record, TableRow)
    if isinstance(record, NativeRecord) or (not roles.chosen and not is_row and is_regular(record)):
        return [record]
    whole = roles.structured(record) if is_row else record
    is_settled = roles.names_the_texts or {"question", "claims"} <= record.keys()
    layout = None if is_settled else published_layout(whole)
    try:
        if layout:
            roles.layouts[f"{layout.name}'s layout"] = None
            return [_with_roles(r, whole, roles.given(whole), roles) for r in layout.read(whole)]
        roles.seen |= dict.fromkeys(record)
        if not is_row and not roles.names_the_texts and _is_native(record):
            return [_native(record, roles)]
        return list(_keyed_records(whole if is_row else roles.structured(record), roles))
    except ClaimSieveError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        guess = f"this looks like {layout.name}'s layout, but " if layout else ""
        raise ClaimSieveError(f"{guess}a field is missing or malformed: {error}") from None
