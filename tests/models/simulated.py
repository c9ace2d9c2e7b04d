"""A CUDA card that is simulated on the CPU. It tests decisions, and no kernel of a real card."""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode

from claimsieve.models import devices, quantise


class Card(TorchFunctionMode):
    """Whatever is sent to `cuda` stays on the CPU, and is counted. With a `fault`, that fails."""

    def __init__(self, free, fault):
        super().__init__()
        self.free, self.fault, self.tensors = free, fault, 0

    def _placed(self, value):
        if not (isinstance(value, str | torch.device) and str(value).startswith("cuda")):
            return value
        if self.fault:
            raise RuntimeError(self.fault)
        self.tensors += 1
        return "cpu"

    def __torch_function__(self, function, types, args=(), kwargs=None):
        named = {name: self._placed(value) for name, value in (kwargs or {}).items()}
        return function(*map(self._placed, args), **named)


@contextmanager
def simulated_card(monkeypatch, free=8e9, fault=None, is_listed=True):
    card = Card(free, fault)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: is_listed)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (card.free, card.free))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    # A card has none of the CPU's integer kernels.
    monkeypatch.setattr(quantise, "integer_layer", quantise.EmulatedLinear)
    devices._why_unusable.cache_clear()
    try:
        with card:
            yield card
    finally:
        devices._why_unusable.cache_clear()
