"""The closed list of whole phrases that assert nothing. It is the only text that is not scored."""

from collections.abc import Sequence
from pathlib import Path

_IGNORED = str.maketrans("’", "'", "*_,，")


def _folded(text: str) -> str:
    return " ".join(text.casefold().translate(_IGNORED).split()).strip("¡¿.!?。！？ ")


_LINES = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
PHRASES = frozenset(_folded(line) for line in _LINES if line and not line.startswith("#"))
_LONGEST = 2 * max(map(len, PHRASES))


def asserts_nothing(texts: Sequence[str]) -> list[bool]:
    """Say for each claim whether it is, from end to end, a greeting or a refusal of the list.

    >>> asserts_nothing(["Hi there!", "Sure!", "Could you double your dose?", "I don't know."])
    [True, False, False, True]
    """
    # An item of a list says what its lead-in makes of it.
    return [
        len(text) < _LONGEST and not text.startswith("* ") and _folded(text) in PHRASES
        for text in texts
    ]
