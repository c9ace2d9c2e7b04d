"""Naming a model, and what to tell the user about it, without loading it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import huggingface_hub as hub

from claimsieve.data.origin import ModelId
from claimsieve.models.address import checked_address
from claimsieve.models.cached import CachedModel
from claimsieve.models.interface import DEFAULT_MODEL, LanguageModel
from claimsieve.progress import Report, silent

if TYPE_CHECKING:
    from claimsieve.models.local import LocalModel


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
        """Choose the same local model again."""
        revision = None if Path(model.name).is_dir() else model.revision or None
        return cls(model.name, precision=model.precision or None, revision=revision)

    def open(self, status: Report = silent) -> LanguageModel:
        """`status` hears of a download, and of each wait for a server."""
        if not self.server:
            return CachedModel(self.local(status))
        # Both imports are slow, and the dashboard's server never needs them.
        from claimsieve.models.server import ServerModel

        return CachedModel(ServerModel(self.name, self.server, status=status))

    def local(self, status: Report = silent) -> "LocalModel":
        from claimsieve.models.local import LocalModel

        return LocalModel(self.name, self.precision, self.revision, status=status)


_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_HUB_TIMEOUT = 5


@dataclass(frozen=True)
class ModelFacts:
    """`download_bytes` is the size of the weights, or None if that is unknown."""

    device: str
    precision: str
    download_bytes: int | None
    # A sentence, where that is so although there is a GPU.
    why_on_cpu: str | None = None


def _stored_bytes(choice: ModelChoice) -> int | None:
    """None unless all the weights are on this machine."""
    folder = Path(choice.name)
    if not folder.is_dir():
        config = hub.try_to_load_from_cache(choice.name, "config.json", revision=choice.revision)
        if not isinstance(config, str):
            return None
        folder = Path(config).parent
    for weights in _WEIGHTS:
        files = {weights}
        if (index := folder / f"{weights}.index.json").is_file():
            files = set(json.loads(index.read_bytes())["weight_map"].values())
        if all((folder / file).is_file() for file in files):
            return sum((folder / file).stat().st_size for file in files)
    return None


def _hub_bytes(choice: ModelChoice) -> int | None:
    def size_of(file: str) -> int:
        url = hub.hf_hub_url(choice.name, file, revision=choice.revision)
        return hub.get_hf_file_metadata(url, timeout=_HUB_TIMEOUT).size or 0

    listing = hub.model_info(
        choice.name, revision=choice.revision, files_metadata=True, timeout=_HUB_TIMEOUT
    )
    for weights in map(Path, _WEIGHTS):
        # Mirrors of the hub list files without their sizes.
        sizes = [
            file.size or size_of(file.rfilename)
            for file in listing.siblings or []
            if file.rfilename.startswith(weights.stem) and file.rfilename.endswith(weights.suffix)
        ]
        if sizes:
            return sum(sizes) if all(sizes) else None
    return None


def _if_known(measure: Callable[[ModelChoice], int | None], choice: ModelChoice) -> int | None:
    import httpx2  # Slow to load.

    try:
        return measure(choice)
    except (OSError, ValueError, KeyError, httpx2.HTTPError):
        return None


def is_downloaded(choice: ModelChoice) -> bool:
    return _if_known(_stored_bytes, choice) is not None


def model_facts(choice: ModelChoice, model: "LocalModel") -> ModelFacts:
    size = _if_known(_stored_bytes, choice)
    if size is None and not Path(choice.name).is_dir():
        size = _if_known(_hub_bytes, choice)
    return ModelFacts(model.device, model.precision, size, model.placement[1])
