"""Where state lives."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parents[1]


def checkout() -> Path | None:
    """The clone that this code runs from, or None when it was installed from a wheel."""
    root = PACKAGE.parents[1]
    return root if PACKAGE.parent.name == "backend" and (root / "app.py").exists() else None


def home() -> Path:
    if chosen := os.environ.get("CLAIMSIEVE_HOME"):
        return Path(chosen).expanduser().resolve()
    clone = checkout()
    return clone / "cache" if clone else platformdirs.user_data_path("claimsieve")


def derived(kind: str = "") -> Path:
    """A folder of things that can be computed again. Only these are ever cleared."""
    return home() / "derived" / kind


def owned(kind: str) -> Path:
    """A folder of the user's own work."""
    return home() / "user" / kind
