"""Turning the ways in which a local model fails into advice."""

from collections.abc import Iterator
from contextlib import contextmanager

from claimsieve.errors import ClaimSieveError


@contextmanager
def explained_loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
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
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "memory" not in str(error).lower():
            raise
        raise ClaimSieveError(
            f"There is not enough memory for {name!r}. Choose a smaller model, lower "
            "--batch-size, --samples or --max-tokens, or use a model server with --server."
        ) from error
