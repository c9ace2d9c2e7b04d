"""Which device a local model runs on, at which precision, and in batches of what size."""

import functools
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import psutil
import torch

from claimsieve.errors import ClaimSieveError
from claimsieve.models import DEVICE_VARIABLE
from claimsieve.models.quantise import INTEGER_PRECISIONS, int7_is_fast, int8_is_fast

T = TypeVar("T")

PRECISIONS = ("float32", "bfloat16", "float16", *INTEGER_PRECISIONS)
# A few hundred tokens already keep a CPU busy, and more would only add padding.
_CPU_BATCH_TOKENS = 512
_GPU_BATCH_TOKENS = 16384
_NO_MEMORY = ("out of memory", "allocate memory", "not enough memory", "bad_alloc")


@functools.cache
def _why_unusable(device: str) -> str | None:
    """Try a sum on it, as torch also lists cards that its build has no code for."""
    try:
        torch.ones(1, device=device).add(1).item()
    except (AssertionError, ImportError, RuntimeError) as error:
        return str(error).strip().partition("\n")[0]
    return None


def chosen_device() -> tuple[str, str | None]:
    """The device that the user named, or else the fastest, and why a card was passed over."""
    if named := os.environ.get(DEVICE_VARIABLE):
        if cause := _why_unusable(named):
            raise ClaimSieveError(
                f"The device {named!r} cannot be used. Name cpu, or a GPU of this machine such as "
                f"cuda, cuda:1 or mps. The cause was: {cause:.200}"
            )
        return named, None
    # Torch lists no card if its driver is too old, or if this build is for the CPU alone.
    if torch.cuda.is_available() or shutil.which("nvidia-smi"):
        if cause := _why_unusable("cuda"):
            return "cpu", f"torch {torch.__version__} cannot use the GPU: {cause.rstrip('.')}"
        return "cuda", None
    return "mps" if torch.backends.mps.is_available() else "cpu", None


def fastest_precision(device: str) -> str:
    """bfloat16 comes before float16, in which some families overflow."""
    if device.startswith("cuda"):
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "bfloat16" if is_native else "float16"
    if device.startswith("mps"):
        return "bfloat16" if torch.backends.mps.is_macos_or_newer(14, 0) else "float16"
    if device != "cpu":
        return "float32"
    if int8_is_fast():
        return "int8"
    return "int7" if int7_is_fast() else "float32"


def free_bytes(device: str) -> int:
    if device.startswith("cuda"):
        # Torch holds on to the memory of models that are gone.
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(device)[0]
    return int(psutil.virtual_memory().available + psutil.swap_memory().free)


def is_lack_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or any(each in str(error).lower() for each in _NO_MEMORY)


def in_halves(compute: Callable[[list[int]], list[T]], places: list[int]) -> list[T]:
    """Compute a batch. Where memory runs out, compute each of its halves in the same way."""
    try:
        return compute(places)
    except Exception as error:
        if len(places) < 2 or not is_lack_of_memory(error):
            raise
    # Only now is the error gone, and with it the tensors that its traceback held.
    middle = len(places) // 2
    return in_halves(compute, places[:middle]) + in_halves(compute, places[middle:])


def by_length(
    compute: Callable[[list[int]], list[T]], lengths: Sequence[int], device: str
) -> list[T]:
    """One result for each sequence. `compute` takes the places of a batch."""
    found: dict[int, T] = {}
    for places in batches_by_length(lengths, device):
        found.update(zip(places, in_halves(compute, places), strict=True))
    return [found[place] for place in range(len(lengths))]


def batches_by_length(lengths: Sequence[int], device: str) -> Iterator[list[int]]:
    """Group the places of sequences of like length, so that little work goes into padding."""
    most_tokens = _CPU_BATCH_TOKENS if device == "cpu" else _GPU_BATCH_TOKENS
    batch: list[int] = []
    for place in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[place] > most_tokens:
            yield batch
            batch = []
        batch.append(place)
    if batch:
        yield batch
