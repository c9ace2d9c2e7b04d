"""Integer linear layers: eight bits, which are fast with VNNI, and seven, fast with AVX2."""

import functools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

INTEGER_PRECISIONS = ("int8", "int7")
_BLOCK = 32
_ZERO_POINT = 128
# A few activations are hundreds of times the rest, and would use up the eight bits. Turning
# weights and inputs by one orthogonal matrix spreads them out and leaves the product unchanged.
_ROTATION = torch.tensor(hadamard(_BLOCK), dtype=torch.float32) / _BLOCK**0.5


def int8_is_fast() -> bool:
    """Without VNNI, oneDNN's 8-bit kernels are slower and can overflow."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_vnni") or capabilities.get("avx_vnni"))


@functools.cache
def int7_is_fast() -> bool:
    """The kernel is tried too, as torch has deprecated the tensors that it is packed from."""
    if not torch.cpu.get_capabilities().get("avx2"):
        return False
    linear = nn.Linear(_BLOCK, 1, bias=False, device="meta")
    linear.weight = nn.Parameter(torch.ones(1, _BLOCK))
    try:
        Int7Linear(linear)(torch.ones(_BLOCK))
    except (AttributeError, RuntimeError):
        return False
    return True


@functools.cache
def _rotation_on(device: torch.device) -> Tensor:
    """Copied once, as each copy to a GPU waits for all its earlier work."""
    rotation: Tensor = _ROTATION.to(device)
    return rotation


def _rotated_rows(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Rows turned and scaled to ±127, with one scale a row so that no row affects another."""
    blocks = matrix.float().reshape(-1, _BLOCK) @ _rotation_on(matrix.device)
    rows = blocks.reshape(-1, matrix.shape[-1])
    scales = rows.abs().amax(dim=1, keepdim=True).clamp_min_(1e-12).div_(127)
    return rows.div_(scales), scales


def _eight_bit_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Give whole numbers, and a scale for each row."""
    rows, scales = _rotated_rows(weight)
    return rows.round_().to(torch.int8), scales.flatten()


class IntegerLinear(nn.Module):
    """Subclasses pack the weights, and multiply them by rows that are scaled to ±127."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.bias = None if linear.bias is None else linear.bias.detach()

    def multiply(self, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def scaled(self, rows: Tensor, scales: Tensor) -> Tensor:
        outputs = self.multiply(rows).mul_(scales)
        return outputs if self.bias is None else outputs.add_(self.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = self.scaled(*_rotated_rows(inputs))
        return outputs.to(inputs.dtype).reshape(*inputs.shape[:-1], -1)


class Int8Linear(IntegerLinear):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__(linear)
        rows, self.scales = _eight_bit_weights(linear.weight.detach())
        self.packed = torch.ops.onednn.qlinear_prepack(rows, None)
        self.zero_points = torch.zeros(len(rows), dtype=torch.long)

    def multiply(self, rows: Tensor) -> Tensor:
        unsigned = rows.add(_ZERO_POINT + 0.5).to(torch.uint8)
        outputs: Tensor = torch.ops.onednn.qlinear_pointwise(
            qx=unsigned,
            x_scale=1.0,
            x_zero_point=_ZERO_POINT,
            qw=self.packed,
            w_scale=self.scales,
            w_zero_point=self.zero_points,
            bias=None,
            output_scale=1.0,
            output_zero_point=0,
            output_dtype=torch.float32,
            post_op_name="none",
            post_op_args=[],
            post_op_algorithm="",
        )
        return outputs


def paired_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers and a scale a row, such that no two neighbours add up to more than ±128.

    AVX2 multiplies neighbours by inputs of up to 255, and adds the two products in 16 bits.
    """
    rows, scales = _rotated_rows(weight)
    excess = (rows[:, ::2] + rows[:, 1::2]).abs().amax(dim=1, keepdim=True).div_(127).clamp_min_(1)
    return rows.div_(excess).round_().to(torch.int8), (scales * excess).flatten()


class Int7Linear(IntegerLinear):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__(linear)
        rows, scales = paired_weights(linear.weight.detach())
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*quantized tensor creation functions")
            weight = torch._make_per_channel_quantized_tensor(
                rows, scales.double(), torch.zeros(len(rows), dtype=torch.long), 0
            )
        self.packed = torch.ops.quantized.linear_prepack(weight, None)

    def multiply(self, rows: Tensor) -> Tensor:
        # `op` skips torch's search of the arguments for fake tensors, which is slow.
        kernel = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.op
        outputs: Tensor = kernel(rows, 1.0, _ZERO_POINT, self.packed)
        return outputs


class EmulatedLinear(IntegerLinear):
    """The same whole numbers, multiplied as floats: on a GPU, or a CPU that lacks the kernel."""

    def __init__(self, linear: nn.Linear, precision: str) -> None:
        super().__init__(linear)
        rounded = _eight_bit_weights if precision == "int8" else paired_weights
        rows, self.scales = rounded(linear.weight.detach())
        # bfloat16 holds each of them exactly.
        self.rows = rows.to(linear.weight.dtype)

    def multiply(self, rows: Tensor) -> Tensor:
        whole = rows.add(0.5).floor_().to(self.rows.dtype)
        return nn.functional.linear(whole, self.rows) * self.scales


def integer_layer(linear: nn.Linear, precision: str) -> IntegerLinear:
    is_on_cpu = linear.weight.device.type == "cpu"
    if is_on_cpu and precision == "int8" and int8_is_fast():
        return Int8Linear(linear)
    if is_on_cpu and precision == "int7" and int7_is_fast():
        return Int7Linear(linear)
    return EmulatedLinear(linear, precision)


def products(inputs: Tensor, *layers: nn.Module) -> list[Tensor]:
    """Each layer's output for float32 [rows, width] inputs, which are turned and scaled once."""
    integers = [layer for layer in layers if isinstance(layer, IntegerLinear)]
    if len(integers) < len(layers):
        return [layer(inputs) for layer in layers]
    rows, scales = _rotated_rows(inputs)
    return [layer.scaled(rows, scales) for layer in integers]


@contextmanager
def weight_readers(network: nn.Module) -> Iterator[set[nn.Module]]:
    """Collects the linear layers whose weights the model reads itself, as Mamba does."""
    read: set[nn.Module] = set()

    class Watched(nn.Linear):
        def __getattr__(self, name: str) -> Tensor | nn.Module:
            if name == "weight":
                read.add(self)
            return super().__getattr__(name)

        def forward(self, input: Tensor) -> Tensor:
            return nn.functional.linear(input, super().__getattr__("weight"), self.bias)  # type: ignore[arg-type]

    layers = [layer for layer in network.modules() if type(layer) is nn.Linear]
    for layer in layers:
        layer.__class__ = Watched
    try:
        yield read
    finally:
        for layer in layers:
            layer.__class__ = nn.Linear


def quantise(network: nn.Module, precision: str, spared: set[nn.Module]) -> None:
    for name, child in network.named_children():
        if type(child) is nn.Linear and child.in_features % _BLOCK == 0 and child not in spared:
            setattr(network, name, integer_layer(child, precision))
        else:
            quantise(child, precision, spared)
