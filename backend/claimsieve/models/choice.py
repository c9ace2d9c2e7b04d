"""Naming a model without loading it."""

from dataclasses import dataclass
from pathlib import Path

from claimsieve.data.origin import ModelId
from claimsieve.models.address import checked_address
from claimsieve.models.cached import CachedModel
from claimsieve.models.interface import DEFAULT_MODEL, LanguageModel


@dataclass(frozen=True)
class ModelChoice:
    """A hub id or a folder, or, with `server`, the name that the server knows a model by."""

    name: str = DEFAULT_MODEL
    server: str | None = None
    precision: str | None = None
    revision: str | None = None

    def __post_init__(self) -> None:
        # Checked here, before a job or a command line that holds the address is stored.
        if self.server:
            checked_address(self.server)

    @classmethod
    def like(cls, model: ModelId) -> "ModelChoice":
        """The same local model again. `int8` is left to the default, as most devices lack it."""
        precision = None if model.precision in ("", "int8") else model.precision
        revision = None if Path(model.name).is_dir() else model.revision or None
        return cls(model.name, None, precision, revision)

    def open(self) -> LanguageModel:
        # Both imports are slow, and the dashboard's server never needs them.
        if self.server:
            from claimsieve.models.server import ServerModel

            return CachedModel(ServerModel(self.name, self.server))
        from claimsieve.models.local import LocalModel

        return CachedModel(LocalModel(self.name, self.precision, self.revision))
