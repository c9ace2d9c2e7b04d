"""A Hugging Face model's files: finding them, loading them, and explaining what goes wrong."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx2
import torch
from huggingface_hub.utils.tqdm import tqdm
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModel,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import logging
from transformers.utils.hub import cached_file

from claimsieve.data.origin import ModelId
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.hashing import digest
from claimsieve.models.choice import ModelChoice
from claimsieve.models.devices import (
    PRECISIONS,
    chosen_device,
    fastest_precision,
    free_bytes,
    is_lack_of_memory,
)
from claimsieve.models.quantise import INTEGER_PRECISIONS, quantise
from claimsieve.models.recent import Recent
from claimsieve.progress import Report, silent

_SECONDS_BETWEEN_REPORTS = 0.25
# What a card must hold besides the weights: an output layer, and one question with its samples.
_ROOM_TO_WORK = 1.5e9
_LOADING_ERRORS = (ImportError, OSError, ValueError, SafetensorError, httpx2.HTTPError)


@contextmanager
def quiet_loading() -> Iterator[None]:
    """Hides transformers' bar for reading weights. The hub's bar for a download still shows."""
    previous = logging.set_tqdm_hook(lambda bar, args, kw: bar(*args, **kw | {"disable": True}))
    try:
        yield
    finally:
        logging.set_tqdm_hook(previous)


def download_bar(name: str, status: Report) -> type | None:
    """A `tqdm_class` for the hub that tells `status` the megabytes. None leaves the hub its own."""
    if status is silent:
        return None
    # The hub fetches files side by side, and counts their bytes on more than one bar.
    lock, latest, most = threading.Lock(), 0.0, 0

    class Bar(tqdm):
        def __init__(self, *args: Any, **settings: Any) -> None:
            self.counts_bytes = settings.get("unit") == "B"
            super().__init__(*args, **settings | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            nonlocal latest, most
            with lock:
                self.n += n or 0
                if not (self.counts_bytes and self.total):
                    return
                most = max(most, int(self.n))
                if most >= self.total:
                    status(f"Loading {name}")
                elif time.monotonic() - latest > _SECONDS_BETWEEN_REPORTS:
                    latest = time.monotonic()
                    status(f"Downloading {name}, in MB", most // 10**6, int(self.total) // 10**6)

    return Bar


def _loading_advice(name: str, error: Exception, is_quantised: bool) -> str | None:
    """None for an error that is no fault of the model or of this machine."""
    cause = "The cause was: " + str(error).strip().partition("\n")[0]
    if "trust_remote_code" in str(error):
        return (
            f"The model {name!r} needs its own Python code, and ClaimSieve never runs code that "
            "comes with a model. Choose another model, or run it on a model server."
        )
    # Each method of quantising fails in its own way where its package or device is absent.
    if is_quantised and isinstance(error, ImportError | RuntimeError | ValueError):
        return (
            f"{name!r} is stored already quantised, in a way that this machine cannot load. Choose "
            f"the model that it was made from, or run it on a model server. {cause}"
        )
    if isinstance(error, ImportError):
        return (
            f"The model {name!r} needs a package that is not installed. Install it, or choose "
            f"another model. {cause}"
        )
    if isinstance(error, _LOADING_ERRORS):
        return (
            f"Could not load the model {name!r}. Check the spelling, the connection and the free "
            "disk space, run `hf auth login` if the model is gated, or give a folder that holds "
            f"it. {cause}"
        )
    return None


def _state_type(device: str, precision: str) -> torch.dtype:
    if precision not in INTEGER_PRECISIONS:
        dtype: torch.dtype = getattr(torch, precision)
        return dtype
    # Sixteen-bit states halve the key-value cache. Sums of whole numbers would overflow float16.
    if device == "cpu":
        is_halved = precision == "int8" and torch.cpu.get_capabilities().get("avx512_bf16")
    else:
        is_halved = fastest_precision(device) == "bfloat16"
    return torch.bfloat16 if is_halved else torch.float32


class Checkpoint:
    """A model on this machine. Its weights load on first use, so cached work never waits for them.

    Code that comes with a model is never run.
    """

    def __init__(
        self,
        name: str,
        precision: str | None = None,
        revision: str | None = None,
        device: str | None = None,
        status: Report = silent,
    ) -> None:
        self.name = name
        self.revision = revision
        self._named_device = device
        self._named_precision = precision
        self._status = status
        if precision and precision not in PRECISIONS:
            raise ClaimSieveError(f"Precision must be one of {', '.join(PRECISIONS)}.")

    @cached_property
    def placement(self) -> tuple[str, str | None]:
        """The device, and a sentence that says why if that is the CPU although there is a GPU."""
        device, cause = (self._named_device, None) if self._named_device else chosen_device()
        if device.startswith("cuda") and not self._is_quantised:
            dtype = _state_type(device, self._named_precision or fastest_precision(device))
            needed = self._weight_bytes(AutoModel, dtype) + _ROOM_TO_WORK
            if needed > (free := free_bytes(device)):
                cause = f"it needs {needed / 1e9:.1f} GB, and {device} has {free / 1e9:.1f} GB free"
        if cause is None:
            return device, None
        why = f"{self.name} runs on the CPU, as {cause}."
        warn(why)
        return "cpu", why

    @property
    def device(self) -> str:
        return self.placement[0]

    @cached_property
    def precision(self) -> str:
        return self._named_precision or self._default_precision()

    def _default_precision(self) -> str:
        return fastest_precision(self.device)

    @cached_property
    def id(self) -> ModelId:
        with self._loading():
            config = cached_file(self.name, "config.json", revision=self.revision)
            if config is None:
                raise FileNotFoundError("it has no config.json")
        folder = Path(config).parent
        if Path(self.name).is_dir():
            files = [(f.name, f.stat().st_size, f.stat().st_mtime) for f in folder.iterdir()]
            return ModelId(name=self.name, revision=digest(sorted(files)), precision=self.precision)
        return ModelId(name=self.name, revision=folder.name, precision=self.precision)

    @cached_property
    def config(self) -> PreTrainedConfig:
        with self._loading():
            config: PreTrainedConfig = AutoConfig.from_pretrained(
                self.name, revision=self.revision, trust_remote_code=False
            )
        return config

    @cached_property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        with self._loading():
            return AutoTokenizer.from_pretrained(
                self.name, revision=self.revision, trust_remote_code=False
            )

    def load(self, kind: Any) -> tuple[PreTrainedModel, set[str]]:
        """Load the weights into a model class of transformers, and name those that are missing."""
        self._status(f"Loading {self.name}")
        if self.device.startswith("cuda"):
            # On recent cards it corrupts long answers: github.com/pytorch/pytorch/issues/193893.
            torch.backends.cuda.enable_cudnn_sdp(False)
        dtype = _state_type(self.device, self.precision)
        if not self._is_quantised:
            self._check_memory(kind, dtype)
        with self._loading(self._is_quantised), quiet_loading():
            network, report = kind.from_pretrained(
                self.name,
                config=self.config,
                revision=self.revision,
                dtype=dtype,
                trust_remote_code=False,
                tqdm_class=download_bar(self.name, self._status),
                output_loading_info=True,
            )
            torch.nn.Module.to(network, self.device)
        return network, set(report["missing_keys"])

    @property
    def _is_quantised(self) -> bool:
        return bool(getattr(self.config, "quantization_config", None))

    def _weight_bytes(self, kind: Any, dtype: torch.dtype) -> int:
        with self._loading(), torch.device("meta"):
            if issubclass(kind, PreTrainedModel):
                outline = kind(self.config)
            else:
                outline = kind.from_config(self.config, trust_remote_code=False)
        return int(outline.num_parameters() * dtype.itemsize)

    def _check_memory(self, kind: Any, dtype: torch.dtype) -> None:
        """Refuse before any download, as the system would end the process without a word."""
        needed = self._weight_bytes(kind, dtype)
        free = free_bytes(self.device)
        if needed > free:
            halving = "the precision bfloat16, which halves that, or " if dtype.itemsize > 2 else ""
            raise ClaimSieveError(
                f"{self.name!r} needs {needed / 1e9:.1f} GB to load in {self.precision}, and "
                f"{self.device} has {free / 1e9:.1f} GB free. Choose {halving}a smaller model."
            )

    @contextmanager
    def _loading(self, is_quantised: bool = False) -> Iterator[None]:
        with self.running():
            try:
                yield
            except ClaimSieveError:
                raise
            except Exception as error:
                advice = _loading_advice(self.name, error, is_quantised)
                if advice is None or is_lack_of_memory(error):
                    raise
                raise ClaimSieveError(advice) from error

    @contextmanager
    def running(self) -> Iterator[None]:
        """Turn an overflow, or a lack of memory, into advice."""
        try:
            yield
        except FloatingPointError:
            advice = {
                "float16": "Its values overflow that precision: choose bfloat16 or float32.",
                "float32": "Its weights may be damaged: fetch them again, or choose another model.",
            }.get(self.precision, "Choose float32 as the precision.")
            raise ClaimSieveError(
                f"{self.name!r} gives NaN or infinity in {self.precision}. {advice}"
            ) from None
        except (MemoryError, OSError, RuntimeError, SafetensorError) as error:
            if not is_lack_of_memory(error):
                raise
            raise ClaimSieveError(
                f"There is not enough memory for {self.name!r}. Choose a smaller model, fewer "
                "samples or a lower token limit, or use a model server."
            ) from error


class Classifier(Checkpoint):
    """A model that reads a text and gives a verdict."""

    def __init__(self, choice: ModelChoice, status: Report = silent) -> None:
        if choice.server:
            raise ClaimSieveError(f"{choice.name} is a classifier, which no chat server can run.")
        super().__init__(choice.name, choice.precision, choice.revision, status=status)
        self._recent: Recent[Any, Any] = Recent()
        # A tokenizer cannot serve two threads at once, and the weights should load only once.
        self._lock = threading.Lock()

    @cached_property
    def window(self) -> int:
        """The most tokens that it can read at once."""
        positions = getattr(self.config, "max_position_embeddings", 2048)
        return int(min(positions, self.tokenizer.model_max_length))

    def load_whole(self, kind: Any) -> PreTrainedModel:
        self.config.use_cache = False
        network, missing = self.load(kind)
        if missing:
            # Transformers fills the gap with random numbers.
            raise ClaimSieveError(f"{self.name} is another kind of model: it lacks {min(missing)}.")
        if self.precision in INTEGER_PRECISIONS:
            quantise(network, self.precision, self._spared(network))
        return network

    def _spared(self, network: PreTrainedModel) -> set[torch.nn.Module]:
        """The linear layers that an integer precision leaves exact."""
        return set()
