"""Labels, numbers and lists as people and programs type them."""

import ast
import math
import re
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json

from claimsieve.errors import ClaimSieveError

# What R, pandas, Excel and databases write for a value that is not there.
_MISSING = {"", "na", "n/a", "#n/a", "#nv", "#n/d", "<na>", "nan", "null", "none"}
# After the English words come Excel's in other languages, and then their yes and no.
_TRUE = (
    "true t yes y 1 right wahr vrai verdadero vero verdadeiro waar sant sand sann tosi "
    "prawda pravda igaz doğru истина істина ja oui sí si sì sim да 是 はい"
)
_FALSE = (
    "false f no n 0 wrong falsch faux falso onwaar falskt falsk usann epätosi fałsz "
    "nepravda hamis yanlış yanliş ложь хибність nein non não nee nej нет 否 いいえ"
)
# Only these say what they judge. A tool may well tag a span "true" for "is a hallucination".
_GOOD_VERDICTS = {"correct", "supported", "faithful", "grounded", "accurate", "factual", "pass"}
_BAD_VERDICTS = "incorrect unsupported unfaithful ungrounded inaccurate hallucinated fail"
_VERDICTS = {*_GOOD_VERDICTS, *_BAD_VERDICTS.split(), "right", "wrong"}
_LABELS: dict[str, bool | None] = {
    **dict.fromkeys([*_TRUE.split(), *_GOOD_VERDICTS], True),
    **dict.fromkeys([*_FALSE.split(), *_BAD_VERDICTS.split()], False),
    **dict.fromkeys(_MISSING, None),
}
# As a span's tag, "factual" is as often the kind of its error.
_TRUE_TAGS = _GOOD_VERDICTS - {"factual"}
_SPAN_KEYS = (
    ("start", "end"),
    ("start_offset", "end_offset"),
    ("startOffset", "endOffset"),
    ("start_idx", "end_idx"),
    ("start_index", "end_index"),
    ("start_char", "end_char"),
    ("begin", "end"),
)
_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_JSON_STRING = re.compile(r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"')
_TEXT_LIST = re.compile(rf"\[\s*+(?:(?:{_QUOTED})[\s,]*+)*+\]")
_NUMERIC = re.compile(r"[-+−]?(?:[\d.,'\s]*\d[.,]?(?:e[-+]?\d+)?|inf|infinity|nan)", re.I)
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def read_label(value: object, yes_is_wrong: bool = False) -> bool | None:
    """Read a label. With `yes_is_wrong`, it answers a question such as "Is it hallucinated?"."""
    if value is None or isinstance(value, bool):
        return None if value is None else value != yes_is_wrong
    word = unicodedata.normalize("NFKC", str(value)).strip().casefold()
    word = re.sub(r"^([01])[.,]0+$", r"\1", word)
    if word not in _LABELS:
        raise ClaimSieveError(
            f"{str(value)[:40]!r} is not a label. Use true/false, yes/no, Y/N, 1/0 or "
            "correct/incorrect, or leave it blank for unknown"
        )
    return read_label(_LABELS[word], yes_is_wrong and not is_verdict(word))


def is_label(value: object) -> bool:
    """Whether a value reads as a label or a list of them, unlike a score or a comment."""
    try:
        read_labels(value)
    except ClaimSieveError:
        return False
    return True


def is_verdict(word: object) -> bool:
    """Whether a word says by itself that a text is right or wrong, as "yes" does not."""
    return str(word).strip().casefold() in _VERDICTS


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def unquoted(record: dict[str, Any]) -> dict[str, Any]:
    """Read the cells that a tracing tool wrote as JSON strings, with their quotes and escapes.

    A person may put a whole cell in quotes too, so one such cell without an escape stays as it is.
    """
    cells = {name: cell for name, cell in record.items() if isinstance(cell, str)}
    quoted = {name: cell for name, cell in cells.items() if _JSON_STRING.fullmatch(cell)}
    encoded = len(quoted) + sum(cell.startswith(('{"', '[{"')) for cell in cells.values())
    if encoded < 2 and not any(re.search(r'\\(?:[n"]|u\w{4})', cell) for cell in quoted.values()):
        return record
    return record | {name: from_json(cell) for name, cell in quoted.items()}


def read_nested(cell: object) -> object:
    """Read a list or an object that JSON or Python wrote into a cell. Anything else stays."""
    if not isinstance(cell, str) or cell[:1] + cell[-1:] not in ("[]", "{}"):
        return cell
    try:
        return from_json(cell)
    except ValueError:
        pass
    try:
        # A backslash that is no escape makes Python warn.
        with warnings.catch_warnings(action="ignore"):
            # NumPy puts no commas between items, and Python would join them into one.
            if _TEXT_LIST.fullmatch(cell):
                return [ast.literal_eval(item) for item in re.findall(_QUOTED, cell)]
            return ast.literal_eval(re.sub(r"\}\n *\{", "}, {", cell))
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return cell


def read_list(cell: object) -> object:
    """Read the list of texts or objects that a cell spells out. `[0, 1]` stays an interval."""
    value = read_nested(cell)
    return value if isinstance(value, list) and all(map(_holds_text, value)) else cell


def _holds_text(item: object) -> bool:
    return any(map(_holds_text, item)) if isinstance(item, list) else isinstance(item, str | dict)


def read_labels(value: object, yes_is_wrong: bool = False) -> list[bool | None] | bool | None:
    """Read one label, or a list of them such as `[True, False]`, `[1 0]` or `["yes", "no"]`."""
    if isinstance(value, str) and value[:1] + value[-1:] == "[]":
        value = re.findall(r"""[^\s,;'"]+""", value[1:-1])
    if isinstance(value, list):
        return [read_label(item, yes_is_wrong) for item in value]
    return read_label(value, yes_is_wrong)


def holds_spans(value: object) -> bool:
    """Whether a value is a list of `{start, end}` objects, or of lists such as `[start, end]`."""
    spans = read_nested(value)
    first = spans[0] if isinstance(spans, list) and spans else None
    is_citation = isinstance(first, dict) and "citation" in str(first.get("type"))
    return _span_ends(first) is not None and not is_citation


def _span_ends(span: object) -> tuple[int, int] | None:
    """Give a span's start and end, or None for what is no span."""
    ends: Sequence[object] = ()
    if isinstance(span, list | tuple):
        ends = span[:2]
    elif isinstance(span, dict):
        keys = next((pair for pair in _SPAN_KEYS if span.keys() >= set(pair)), ())
        ends = [span[key] for key in keys]
    if len(ends) != 2 or not all(re.fullmatch(r"-?\d{1,9}(\.0)?", str(end)) for end in ends):
        return None
    return int(float(str(ends[0]))), int(float(str(ends[1])))


def read_spans(value: object, text: object) -> list[tuple[int, int]]:
    """Read the false stretches of a text. A quote with no place is false wherever it stands."""
    spans = read_nested(value)
    if isinstance(spans, str) and " " in spans.strip():  # One word may as well be "none".
        spans = [spans]
    if not isinstance(spans, list | tuple):
        raise ClaimSieveError(f"span labels are a list such as [[4, 9]], not {spans!r:.40}")
    found = []
    for span in spans:
        ends, quote = _span_ends(span), span.get("text") if isinstance(span, dict) else span
        if isinstance(quote, str) and quote.strip() and isinstance(text, str):
            found += _where_quoted(quote, text, ends)
        elif ends:
            found.append(ends)
        else:
            raise ClaimSieveError(
                f"a span has a whole start and end, or quotes the text, unlike {span!r:.60}"
            )
    return found


def without_true_spans(value: object) -> object:
    """Leave out the spans that are tagged as correct."""
    spans = read_nested(value)
    return [s for s in spans if not _is_tagged_true(s)] if isinstance(spans, list) else value


def _is_tagged_true(span: Any) -> bool:
    if _span_ends(span) is None and not isinstance(span, dict):
        return False
    tags = (span.get("labels") or span.get("label")) if isinstance(span, dict) else span[2:]
    tags = tags if isinstance(tags, list | tuple) else [tags]
    return bool(tags) and all(str(tag).casefold() in _TRUE_TAGS for tag in tags)


def _where_quoted(quote: str, text: str, ends: tuple[int, int] | None) -> list[tuple[int, int]]:
    """Find a span by its words. Browsers count emoji twice, and line ends change in a file."""
    if ends and text[ends[0] : ends[1]] == quote:
        return [ends]
    words = r"\s+".join(map(re.escape, quote.split()))
    places = [match.span() for match in re.finditer(words, text)]
    if not places:
        raise ClaimSieveError(f"a span quotes {quote[:40]!r}, which is not in the answer's text")
    if ends:
        return [min(places, key=lambda place: abs(place[0] - ends[0]))]
    # "5" is not meant in "15", unless it stands nowhere alone, as in a script with no spaces.
    alone = [
        (a, b) for a, b in places if not any(map(str.isalnum, text[:a][-1:] + text[b : b + 1]))
    ]
    return alone or places


def looks_numeric(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell))


def decimal_mark(column: Sequence[str]) -> str | None:
    """Find the decimal mark that a column's unambiguous values use, if there are any."""
    for cell in filter(looks_numeric, column):
        marks = re.findall("[.,]", cell)
        if marks and not _MAYBE_THOUSANDS.fullmatch(cell):
            return marks[-1] if marks.count(marks[-1]) == 1 else {".": ",", ",": "."}[marks[-1]]
    return None


def read_number(cell: str, mark: str | None) -> float:
    if mark is None and "," in cell:
        raise ClaimSieveError(
            f"{cell!r} could hold a decimal comma or a thousands separator. Write it with a "
            "decimal point and no separator"
        )
    separator = r"[.'\s]" if mark == "," else r"[,'\s]"
    plain = re.sub(rf"(?<=\d){separator}(?=\d{{3}}(?!\d))", "", cell).replace("−", "-")
    try:
        number = float(plain.replace(mark or ".", "."))
    except ValueError:
        raise ClaimSieveError(f"{cell[:40]!r} is not a number") from None
    if not math.isfinite(number):
        raise ClaimSieveError(f"{cell[:40]!r} is not a finite number")
    return number
