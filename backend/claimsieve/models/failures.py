"""Turning the ways in which a local model fails into advice."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2
from safetensors import SafetensorError

from claimsieve.errors import ClaimSieveError

_NO_MEMORY = re.compile(r"(out of|allocate|not enough) memory|bad_alloc", re.IGNORECASE)


def _is_lack_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))


@contextmanager
def explained_loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SafetensorError, httpx2.HTTPError) as error:
        if _is_lack_of_memory(error):
            raise
        cause = str(error).strip().partition("\n")[0]
        raise ClaimSieveError(
            f"Could not load the model {name!r}. Check the spelling, the connection and the free "
            "disk space, run `hf auth login` if the model is gated, or give a folder that holds "
            f"it. The cause was: {cause}"
        ) from error


@contextmanager
def explained_memory(name: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, OSError, RuntimeError, SafetensorError) as error:
        if not _is_lack_of_memory(error):
            raise
        raise ClaimSieveError(
            f"There is not enough memory for {name!r}. Choose a smaller model, lower "
            "--batch-size, --samples or --max-tokens, or use a model server with --server."
        ) from error
