"""Hashes that stay the same across processes, machines and releases."""

import hashlib
import json


def digest(*parts: object) -> str:
    """Thirty-two hex digits that stand for JSON-like parts."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def unit_hash(*parts: object) -> float:
    """A number in [0, 1) that looks random but depends on the parts alone."""
    return int(digest(*parts)[:12], 16) / 16**12
