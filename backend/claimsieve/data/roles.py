"""Which column or key holds what: guessed from its name, or chosen by the user.

`Roles.structured` first undoes what saving did to a record, so that a table, JSON and a DataFrame
give the same nested objects. `Roles.guess` then finds the path of each role's value in them.
"""

import functools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from claimsieve.data.cells import holds_spans, is_label, read_list, read_nested, unquoted
from claimsieve.data.chats import failed_status, is_call, is_chat
from claimsieve.data.contexts import holds_passages, holds_prose
from claimsieve.data.opening import TableRow
from claimsieve.errors import ClaimSieveError

# Role → header or key. An empty name switches the role off.
Columns = Mapping[str, str]

CHAT_NAMES = ("messages", "conversations", "conversation", "turns", "contents")
# Beside a model's response, these name the right answer.
REFERENCE_NAMES = ("answer", "answers", "answer_text", "solution")
# These may hold something other than a model's response.
DOUBTFUL_NAMES = (*REFERENCE_NAMES, "text", "result", "predictions")
# Under these names a yes means that the text is wrong, and under the next that it is right.
_WRONG_NAMES = [
    f"{start}{word}"
    for word in ("hallucinated", "unsupported", "unfaithful", "ungrounded", "incorrect", "wrong")
    for start in ("", "is_")
] + [
    *(f"{s}_{w}" for s in ("is", "has", "contains") for w in ("hallucination", "error")),
    "hallucination",
]
_GROUNDED_NAMES = [f"{s}{w}" for w in ("faithful", "grounded", "supported") for s in ("", "is_")]
# These are labels only if they hold labels, as a tool's scores go by the same names.
VERDICT_NAMES = (*_GROUNDED_NAMES, *_WRONG_NAMES)
ENDINGS = ("finish_reason", "stop_reason", "done_reason")
SAMPLE_NAME = re.compile(r"sample_?\d*")
PASSAGE_NAME = re.compile(r"(?:retrieved_)?(?:context|passage|document|chunk)_?\d+")
# The names that people give to each role. Of names split by `|`, the earlier wins. Between names
# split by a space no convention decides, and the user is asked.
_CONVENTIONS = {
    "question": f"{'|'.join(CHAT_NAMES)}|question|prompt|problem|query|questions|prompts|"
    "question_text|user_input|user_query|user_message|user_prompt|instruction|request|"
    "request_body|input|inputs|input_text|input_question|model_input",
    "claim": "claim|claim_text|subclaim|step_text|statement|sentence|claims|"
    "steps|completions|reasoning_steps|solution_steps|sentences",
    "answer": "response responses output outputs completion model_response model_output "
    "llm_response llm_output actual_output generated_text generated_solution assistant_response "
    "response_text response_body reply resps|output_text|model_output_text|output_answer|"
    "model_answer llm_answer generated_answer predicted_answer predicted_answers prediction "
    "generation generations completions choices|"
    f"{' '.join(REFERENCE_NAMES)}|predictions|text|result",
    "id": "answer_id|response_id|id|custom_id",
    "step": "claim_id|step|position|claim_index|step_number|step_id|step_no|step_nr|step_num|"
    "step_index|step_idx|claim_no|claim_number|claim_idx|sentence_id|sentence_index",
    "spans": "false_spans|error_spans|hallucinated_spans|hallucination_spans|unsupported_spans|"
    "spans|span_labels|hallucinations|hard_labels|annotations|labels|label",
    "label": "label|correct is_correct is_true verdict|labels|step_labels|step_label|claim_label|"
    f"human_label|{'|'.join(VERDICT_NAMES)}",
    "parents": "parents|parent|depends_on|premises|dependencies|dependency|deps|relies_on|"
    "parent_ids|parent_id|parent_steps",
    "group": "group|subject|category|domain|topic",
    "context": "retrieved_contexts|retrieved_context|retrieval_context|context|contexts|passages|"
    "documents|retrieved_documents|source_documents|retrieved_docs|retrieved_passages|"
    "retrieved_chunks|context_used|source_nodes|passage|document|article|"
    "chunks|ctxs|docs|knowledge|sources",
    "reference": "reference|reference_answer|ground_truth|ground_truth_answer|gold_answer|"
    "correct_answer|expected_answer|expected_output|expected_response|reference_output|"
    "reference_outputs|gt_answer|true_answer|ground_truths|ground_truth_answers|references|gold|"
    "expected|ideal|target|targets|expectations",
    "samples": "samples",
    "system": "system_prompt|system_message",
    "history": "history|chat_history|conversation_history",
    "model": "model|model_name|provided_model_name|model_id|llm|generator",
}
# Role → name → rank, best first.
NAMES = {
    role: {name: rank for rank, tied in enumerate(names.split("|")) for name in tied.split()}
    for role, names in _CONVENTIONS.items()
}
_KNOWN_NAMES = {name.replace("_", ""): name for names in NAMES.values() for name in names}
# Under these names a number is a count and a text is a whole answer. Only a list holds claims.
_CLAIMS_IF_LISTED = {"steps", "completions", "reasoning_steps", "solution_steps", "sentences"}
# These as often hold file names or counts.
_CONTEXT_IF_PROSE = {"chunks", "ctxs", "docs", "knowledge", "sources"}
_BY_A_MODEL = re.compile(
    r"(?!expected|gold|reference|target|ideal).+_(?:response|output|completion)|predictions"
)
_SCORE = re.compile(r"[01]?\.\d+")

# These roles are also looked for within objects, as in `inputs.question`.
_NESTED_ROLES = ("question", "answer", "context", "reference", "system", "history", "model")
_DEEPEST_PATH = 6
# Names of objects that only hold fields, and of fields that only hold their parent's text.
_HOLDERS = {
    *("attributes", "data", "doc", "example", "fields", "item", "kwargs", "llm", "metadata"),
    *("retrieval", "row", "run", "sample", "test_case", "variables", "vars"),
}
_TEXT_NAMES = ("value", "raw", "text", "content", "message")
# What a person puts under one of these may well be JSON.
_TYPED_NAMES = ("question", "prompt", "problem", "query", *NAMES["reference"])
# What tools note beside a text.
_NO_CONTENT = re.compile(
    r"(.*_)?(error|detail|status|id|type|model|usage|tokens|latency|cached|metadata)(_.*)?"
    r"|.+_(reason|start)"
)
# Besides the names of roles, these lead from a wrapper to its text.
_LEADS = (*_TEXT_NAMES, "args", "kwargs", "body", "candidates", "parts", "error", "page_content")
_DOTTED_NAME = re.compile(r"(\w+)\.([^\W\d].*)")


@functools.lru_cache(4096)
def folded(name: str) -> str:
    """Give one spelling to `userInput`, `USERINPUT`, `User Input` and `user.input`."""
    words = feature_name(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", name))
    return _KNOWN_NAMES.get(words, words)


def feature_name(column: str) -> str:
    """Name a feature after its column. Saved filters hold these names."""
    return re.sub(r"[\W_]+", "_", column.casefold()).strip("_")


@functools.cache
def names_of(*roles: str) -> frozenset[str]:
    return frozenset(name for role in roles for name in NAMES[role])


def look_up(record: object, path: str) -> Any:
    """Give the value under a key, or along a path such as `meta.tags.0`, even within JSON text."""
    record = read_nested(record)
    if isinstance(record, list):
        record = {str(position): item for position, item in enumerate(record)}
    if not isinstance(record, dict):
        return None
    first, dot, rest = path.partition(".")
    return look_up(record.get(first), rest) if dot and path not in record else record.get(path)


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def _is_container(name: str) -> bool:
    """Whether a name says that it holds fields, whatever they are called."""
    return name in _HOLDERS or name.endswith(("inputs", "outputs"))


def _was_flattened(name: str, paths: Iterable[str]) -> bool:
    """Whether the paths that follow a name in dotted columns are the fields of an object."""
    if _is_container(name) or name not in names_of(*NAMES):
        return True
    of_texts = names_of("question", "answer", "reference", "context")
    inner = {folded(path.partition(".")[0]) for path in paths}
    return name in of_texts and not inner.isdisjoint({*of_texts, *_LEADS})


def _is_the_only(key: str, record: Iterable[str]) -> bool:
    """Whether a key is a function's input or output, and no other column has its role."""
    role = {"input": "question", "output": "answer"}.get(folded(key))
    return role is not None and names_of(role).isdisjoint(map(folded, record))


def _is_written(name: str, nested: Mapping[object, object]) -> bool:
    """Whether an object in a text is what a person or a model wrote, and no tool's wrapper.

    To take one field of it would lose the others, so a wrapper has to show itself by its keys.
    """
    if _is_container(name) or name not in names_of("question", "answer", "claim", "reference"):
        return False
    keys = {folded(str(key)) for key, item in nested.items() if not is_blank(item)}
    beside_the_text = names_of("context", "system", "history", "model")
    texts = {key for key in keys - beside_the_text if not _NO_CONTENT.fullmatch(key)}
    if name in names_of("answer", "claim"):
        texts -= names_of("question")
        names_its_text = not names_of("answer").isdisjoint(folded(str(key)) for key in nested)
        return len(texts) > 1 or not texts <= names_of("answer") or not names_its_text
    own = names_of("question") if name in names_of("question") else names_of("answer", "reference")
    if texts & {*own, "raw", "kwargs"}:
        return False
    return len(texts) != 1 or (name in _TYPED_NAMES and texts.isdisjoint(_TEXT_NAMES))


def _is_failure(nested: Mapping[object, object]) -> bool:
    return bool(failed_status(nested)) or nested.keys() in ({"error"}, {"detail"})


def _decoded(name: str, value: object, is_cell: bool, may_be_listed: bool) -> object:
    """Read the list or object that a text spells out, unless it is what someone wrote."""
    if name[-1:].isdigit() and (SAMPLE_NAME.fullmatch(name) or PASSAGE_NAME.fullmatch(name)):
        return value
    nested = read_nested(value)
    if nested is value or is_call(nested) or is_chat(nested):
        return nested
    if isinstance(nested, dict):
        is_logged = is_cell and name in names_of("answer") and _is_failure(nested)
        is_written = _is_written(name, nested) and not is_logged
        return value if is_written else {str(key): item for key, item in nested.items()}
    is_text = name in names_of("question", "answer", "claim", "reference")
    return read_list(value) if may_be_listed or name.endswith("s") or not is_text else value


class _Field(NamedTuple):
    """A value, where it lies in its record, and the folded name that says what it holds."""

    name: str
    path: str
    value: Any


def _is_wrapper(value: object) -> bool:
    """Whether a value is an object around fields. A call, or one that failed, is read whole."""
    if not isinstance(value, dict) or not value:
        return False
    return not (is_call(value) or value.get("error") or failed_status(value))


def _children(parent: _Field) -> list[_Field]:
    return [_Field(folded(key), f"{parent.path}.{key}", v) for key, v in parent.value.items()]


def _with_inner_fields(fields: Iterable[_Field]) -> Iterator[_Field]:
    """Give each field, and those within wrappers. Nothing is taken from within a reference."""
    for each in fields:
        yield each
        if not _is_wrapper(each.value):
            continue
        if each.name in names_of("answer"):
            beside_the_text = names_of("question", "context", "system", "model")
            yield from (inner for inner in _children(each) if inner.name in beside_the_text)
        elif each.name in _HOLDERS or each.name in names_of("question"):
            for inner in _with_inner_fields(_children(each)):
                # The output of a dataset's example is the one that is expected.
                is_expected = each.name == "example" and inner.name in names_of("answer")
                is_response = inner.name in names_of("answer") and inner.name not in REFERENCE_NAMES
                if each.name != "metadata" or not is_response:
                    yield inner._replace(name="answer") if is_expected else inner


def _fields(record: Mapping[str, object]) -> list[_Field]:
    return list(_with_inner_fields(_Field(folded(key), key, v) for key, v in record.items()))


def has_field(record: Mapping[str, object], *roles: str) -> bool:
    return any(each.name in names_of(*roles) for each in _fields(record))


def _texts_within(found: _Field, role: str) -> list[_Field]:
    """Follow a wrapper to its text: the field with the best name, or else any that is a text."""
    if role not in ("question", "answer", "reference") or not _is_wrapper(found.value):
        return [found]
    inner = _children(found)
    names = [*NAMES[role], *(NAMES["answer"] if role == "reference" else ()), *_TEXT_NAMES]
    named = [each for each in inner if each.name in names]
    for each in sorted(named, key=lambda each: (is_blank(each.value), names.index(each.name))):
        if texts := _texts_within(each._replace(name=found.name), role):
            return texts
    # A function's output may be called anything. In a server's response it would be a complaint.
    if role == "answer" and not found.name.endswith(("output", "outputs")):
        return []
    unnamed = [each for each in inner if each.name not in names_of(*NAMES) and _is_text(each)]
    texts = [each._replace(name=found.name) for each in unnamed]
    return [] if role == "reference" and len(texts) > 1 else texts


def _is_text(found: _Field) -> bool:
    name, _, value = found
    alone = value[0] if isinstance(value, list) and len(value) == 1 else value
    return isinstance(alone, str) and not _NO_CONTENT.fullmatch(name)


def _fits(role: str, found: _Field) -> bool:
    """Whether the value bears out a name that has more than one common meaning."""
    name, _, value = found
    if role == "claim" and name in _CLAIMS_IF_LISTED:
        return isinstance(value, list)
    if role == "spans":
        return name.endswith("_spans") or value == [] or holds_spans(value)
    if name in _CONTEXT_IF_PROSE:
        return holds_prose(value, may_be_citations=name == "sources")
    if role == "context":
        return holds_passages(read_nested(value))
    if role == "history":
        return isinstance(value, list)
    if role == "model" or name == "predictions":
        return isinstance(value, str)
    if name in CHAT_NAMES:
        return is_call(value) or is_chat(value) or is_call({name: value}) or value == []
    if name == "choices":  # A server's replies, not the options of a multiple-choice question.
        return is_call({name: value})
    return True


def _preference(role: str, found: _Field, is_nested: bool) -> tuple[int, bool, bool, int, bool]:
    """Order the fields for a role, best first: by filling, by depth, and then by name."""
    # Even an empty response beats a name that may be the reference's, or that says little.
    doubt = int(role == "answer" and found.name in DOUBTFUL_NAMES)
    has_no_text = role == "answer" and _is_wrapper(found.value)
    if has_no_text and found.name == "outputs":  # They may be an evaluator's scores.
        doubt = 2
    # An empty label or id says something, so the next name does not stand in for it.
    gives_way = role in ("question", "answer", "context", "reference", "spans") and not doubt
    is_empty = is_blank(found.value) or has_no_text
    return doubt, is_empty and gives_way, is_nested, NAMES[role][found.name], is_empty


def _rivals(role: str, fields: list[_Field], record: Mapping[str, object]) -> list[str]:
    """Give the path of the best field for a role, or several where no convention decides."""
    ranked = [
        (_preference(role, each, each.path not in record), each)
        for outer in fields
        if outer.name in NAMES[role]
        # A response with no text is still the response, so that no other field stands in for it.
        for each in _texts_within(outer, role) or ([outer] if role == "answer" else [])
        if (role in _NESTED_ROLES or each.path in record) and _fits(role, each)
    ]
    best = min((preference for preference, _ in ranked), default=None)
    # A tool may repeat a field in several objects, as in `vars` and `testCase.vars`.
    distinct: dict[tuple[str, str], _Field] = {}
    for preference, each in ranked:
        if preference == best and not (distinct and is_blank(each.value)):
            distinct.setdefault((each.name, each.path.rpartition(".")[2]), each)
    found = list(distinct.values())
    if role == "answer" and found:
        found = _with_other_answers(found, [each for each in fields if each.path in record])
    return [each.path for each in found]


def _with_other_answers(best: list[_Field], own: list[_Field]) -> list[_Field]:
    """Add the rivals that leave open whether an `answer` is the model's or the reference."""
    texts = [each for each in own if isinstance(each.value, str)]
    if best[0].name in REFERENCE_NAMES:
        responses = (each for each in texts if _BY_A_MODEL.fullmatch(each.name))
        return [*(each for each in responses if not _SCORE.fullmatch(each.value)), *best]
    first, *within = map(folded, best[0].path.split("."))
    is_plainly_named = first in names_of("answer") and names_of("answer").union(_LEADS) >= {*within}
    if best[0] in own or is_plainly_named:
        return best
    return [*best, *(each for each in texts if each.name in REFERENCE_NAMES)]


def right_answer(record: Mapping[str, object], taken: Collection[str] = ()) -> dict[str, str]:
    """Give the role `reference` to a record's `answer` or `solution`, if it has one."""
    fields = _fields(record)
    named = (each for name in REFERENCE_NAMES for each in fields if each.name == name)
    paths = (text.path for each in named for text in _texts_within(each, "reference"))
    return next(({"reference": path} for path in paths if path not in taken), {})


def _paths(record: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in record.items():
        if _is_wrapper(value):
            yield from _paths(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}"


def _listed(names: Iterable[str]) -> str:
    shown = [repr(name[:40]) for name in names]
    return ", ".join(shown[:30]) + (f" and {len(shown) - 30:,} more" if len(shown) > 30 else "")


@dataclass
class Roles:
    """The user's choices for one reading, and a record of what that reading met.

    Attributes:
        chosen: The user's choices. The role `wrong` is kept as `label`, and its name in `wrong`.
        advice: How this user makes a choice: by a flag, an argument or a control of a page.
        features: Columns that a saved filter uses, and so are features whatever their names.
        seen: Every column met, in order.
        used: The role that each column was read in.
        layouts: The published layouts and unusual encodings met.
        chats: The messages up to each recent response, by its id, for requests that continue it.
        scores: Columns that are named like labels, and were found to hold something else.
    """

    chosen: Columns = field(default_factory=dict)
    advice: str = "--column {role}={name}"
    features: Collection[str] = ()
    seen: dict[str, None] = field(default_factory=dict)
    used: dict[str, str] = field(default_factory=dict)
    layouts: dict[str, None] = field(default_factory=dict)
    chats: dict[str, list[Any]] = field(default_factory=dict)
    scores: set[str] = field(default_factory=set)
    wrong: str = field(default="", init=False)

    def __post_init__(self) -> None:
        if not isinstance(self.chosen, Mapping):
            raise ClaimSieveError("`columns` maps roles to names, as in {'question': 'Prompt'}.")
        for role, name in self.chosen.items():
            if role not in (known := [*NAMES, "wrong"]):
                raise ClaimSieveError(f"{role!r} is not a column role. Use {', '.join(known)}.")
            if not isinstance(name, str):
                raise ClaimSieveError(f"The name of the {role} column is {name!r}, not a string.")
        if "wrong" in self.chosen:
            self.chosen = dict(self.chosen)
            self.wrong = self.chosen.pop("wrong")
            if self.wrong and self.chosen.get("label"):
                raise ClaimSieveError("Name a column for only one of the roles label and wrong.")
            self.chosen["label"] = self.chosen.get("label") or self.wrong

    def yes_is_wrong(self, column: str) -> bool:
        """Whether a yes in this column of labels means false, by the user's word or its name."""
        is_chosen = bool(self.wrong) and folded(column) == folded(self.wrong)
        return is_chosen or folded(column.rpartition(".")[2]) in _WRONG_NAMES

    def own_label(self, item: Mapping[str, Any]) -> str | None:
        """Find and note the key of a claim's or a reply's own label, if it is not just `label`."""
        chosen = folded(self.chosen.get("label", ""))
        keys = [key for key in item if chosen and folded(key) == chosen]
        named = names_of("label").intersection(map(folded, item))
        if "label" not in self.chosen and named.issubset(VERDICT_NAMES):
            keys = [key for key in item if folded(key) in VERDICT_NAMES]
            keys = [key for key in keys if not self._holds_scores(key, item[key])]
        if keys:
            self.note({"label": keys[0]})
        return next(iter(keys), None)

    def _holds_scores(self, column: str, value: object) -> bool:
        """The first value decides. To read only the scores of 0 and 1 would pick the easy cases."""
        if folded(column) in VERDICT_NAMES and column not in self.used and not is_label(value):
            self.scores.add(column)
        return column in self.scores

    @property
    def names_the_texts(self) -> bool:
        """Whether the user has said where the question or answer is, whatever the layout."""
        return any(self.chosen.get(role) for role in ("question", "answer", "claim"))

    def ask(self, problem: str, role: str, name: str = "NAME") -> ClaimSieveError:
        advice = self.advice.format(role=role, name=name)
        return ClaimSieveError(f"{problem}. Say which with {advice}.")

    def lacking(self, role: str, record: Mapping[str, object]) -> ClaimSieveError:
        what = "a question column" if role == "question" else "an answer or claim column"
        paths = list(filter(None, _paths(record)))
        self.seen |= dict.fromkeys(paths)
        return self.ask(f"needs {what}, but has {_listed(paths) or 'none'}", role)

    def _undotted(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """Gather dotted names into the objects that they were flattened from.

        A column such as `response.language` or `label.notes` is about a role and is not its value.
        """
        chosen = set(map(folded, self.chosen.values()))
        objects: dict[str, dict[str, Any]] = {}
        for key, value in record.items():
            parts = _DOTTED_NAME.fullmatch(key)
            if parts and folded(key) not in {*names_of(*NAMES), *ENDINGS, *chosen}:
                objects.setdefault(parts[1], {})[parts[2]] = value
        found = dict(record)
        for key, fields in objects.items():
            is_wanted = key not in record and (folded(key) in chosen or _is_the_only(key, record))
            if is_blank(record.get(key)) and (is_wanted or _was_flattened(folded(key), fields)):
                for name in fields:
                    del found[f"{key}.{name}"]
                found[key] = fields
        return found

    def structured(
        self, record: Mapping[str, Any], path: tuple[str, ...] = (), is_row: bool = False
    ) -> dict[str, Any]:
        """Turn dotted names into objects, and read the JSON within cells.

        >>> Roles().structured({"inputs.query": "When?", "outputs": '{"answer": "At 7."}'})
        {'outputs': {'answer': 'At 7.'}, 'inputs': {'query': 'When?'}}
        """
        if len(path) > _DEEPEST_PATH:
            return dict(record)
        is_row = is_row or isinstance(record, TableRow)
        chosen = {folded(name): role for role, name in self.chosen.items()}
        found = self._undotted(record if path else unquoted(dict(record)))
        for key, value in found.items():
            if key == "input" and "instruction" in found:  # It is a part of Alpaca's prompt.
                continue
            name = folded(path[-1] if path and key in _TEXT_NAMES else key)
            role = chosen.get(folded(".".join((*path, key))))
            name = role if role and name not in NAMES[role] else name
            # A table has no other way than text to hold a list.
            may_be_listed = is_row and (role in ("answer", "claim") or name in NAMES["reference"])
            found[key] = value = _decoded(name, value, is_row, may_be_listed)
            is_dotted = is_blank(record.get(key))
            is_whole = is_call(value) or name in names_of("context")
            if isinstance(value, dict) and (is_dotted or not is_whole):
                found[key] = self.structured(value, (*path, key), is_row)
        return found

    def given(self, record: Mapping[str, object]) -> dict[str, str]:
        """Give the choices that this record can meet, under its own spelling of their names."""
        spelt = {folded(name): name for name in record} if self.chosen else {}
        found = {}
        for role, name in self.chosen.items():
            if name and (name in record or look_up(record, name) is not None):
                found[role] = name
            elif folded(name) and folded(name) in spelt:
                found[role] = spelt[folded(name)]
        return found

    def guess(
        self, record: Mapping[str, object], among: Collection[str] = NAMES, chats: bool = True
    ) -> dict[str, str]:
        """Map roles to paths: the user's choices, and each role `among` that a name suggests.

        A chat is the first choice for the question, unless `chats` is false.
        """
        columns = self.given(record)
        settled = set(self.chosen)
        if self.chosen.get("answer"):
            settled.add("claim")
        if "label" in self.chosen:
            settled.add("spans")
        fields = [each for each in _fields(record) if chats or each.name not in CHAT_NAMES]
        names = {each.name for each in fields}
        for role in NAMES:
            if role in settled or role not in among or names.isdisjoint(NAMES[role]):
                continue
            free = [each for each in fields if each.path not in columns.values()]
            if role == "label":
                free = [each for each in free if not self._holds_scores(each.path, each.value)]
            rivals = _rivals(role, free, record)
            # Beside claims the whole answer is not needed, so a doubt about it does no harm.
            if len(rivals) > 1 and not (role == "answer" and "claim" in columns):
                self.note(columns)
                raise self.ask(f"any of {_listed(rivals)} could be the {role}", role, rivals[0])
            if len(rivals) == 1:
                columns[role] = rivals[0]
        if (
            "answer" not in columns
            or "reference" not in among
            or "reference" in {*columns, *settled}
        ):
            return columns
        is_beside_a_response = folded(columns["answer"]) not in REFERENCE_NAMES
        return columns | right_answer(record, columns.values()) if is_beside_a_response else columns

    def note(self, columns: Columns) -> None:
        for role, name in columns.items():
            self.used[name] = "wrong" if role == "label" and self.yes_is_wrong(name) else role

    def values(self, record: Mapping[str, object], columns: Columns) -> dict[str, Any]:
        """Give each role's value in a record, and note the columns as used."""
        self.note(columns)
        return {role: look_up(record, name) for role, name in columns.items()}

    def check_choices(self, record: Mapping[str, object] = {}) -> None:
        """Check that each chosen name is in this record, or was met in an earlier one."""
        met = {folded(name) for name in (*self.seen, *self.used, *self.given(record).values())}
        for name in self.chosen.values():
            if name and folded(name) not in met:
                raise ClaimSieveError(
                    f"no column is named {name!r}. There are {_listed(filter(None, self.seen))}."
                )

    @property
    def account(self) -> str:
        """What was used for what, and what was ignored. Empty for the native format."""
        by_role: dict[str, list[str]] = {}
        for name, role in self.used.items():
            if name:  # A summary's question is in no column.
                by_role.setdefault(role, []).append(name)
        taken = {*self.used, *(name.partition(".")[0] for name in self.used)}
        untaken = (name for name in self.seen if name and name not in taken)
        ignored = [name for name in untaken if name.partition(".")[0] not in self.used]
        uses = [f"{_listed(names)} as {role}" for role, names in by_role.items() if role]
        sentences = [
            f"Read as {' and '.join(self.layouts)}." if self.layouts else "",
            f"Used {'; '.join(uses)}." if uses else "",
            f"Ignored {_listed(ignored)}." if ignored else "",
        ]
        return " ".join(filter(None, sentences))
