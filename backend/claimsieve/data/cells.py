"""Labels and numbers as people type them."""

import math
import re
from collections.abc import Sequence

from claimsieve.errors import ClaimSieveError

_LABELS: dict[str, bool | None] = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "correct"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "incorrect"), False),
    "": None,
}
_NUMERIC = re.compile(r"[-+−]?(?:[\d.,'\s]*\d[.,]?(?:e[-+]?\d+)?|inf|infinity|nan)", re.I)
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def read_label(value: object) -> bool | None:
    word = "" if value is None else str(value).strip().casefold()
    word = re.sub(r"^([01])[.,]0+$", r"\1", word)
    if word not in _LABELS:
        raise ClaimSieveError(
            f"{str(value)[:40]!r} is not a label. Use true/false, yes/no, Y/N, 1/0 or "
            "correct/incorrect, or leave it blank for unknown"
        )
    return _LABELS[word]


def looks_numeric(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell))


def decimal_mark(column: Sequence[str]) -> str | None:
    """The mark that a column's unambiguous values use, if there are any."""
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
