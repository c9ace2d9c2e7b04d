"""What a filter says about one answer."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Drop:
    """`blocked_by` is the claim that holds this one back, unless its own risk does."""

    position: int
    reason: Literal["own risk", "ancestor", "earlier claim", "not calibrated"]
    blocked_by: int | None = None


@dataclass(frozen=True)
class FilterResult:
    """`kept` holds positions in dependency order, and `text` those claims verbatim, one a line.

    `abstention` says why nothing was kept, and `warnings` why the guarantee may not apply.
    """

    id: str
    kept: tuple[int, ...]
    text: str
    dropped: tuple[Drop, ...]
    abstained: bool
    abstention: str | None
    risks: tuple[float, ...]
    entry_levels: tuple[float, ...]
    warnings: tuple[str, ...]
