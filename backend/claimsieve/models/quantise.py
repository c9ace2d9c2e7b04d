"""Eight-bit linear layers for CPUs with integer dot-product instructions."""

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

_BLOCK = 32
_ZERO_POINT = 128
# A few activations are hundreds of times the rest, and would use up the eight bits. Turning
# weights and inputs by one orthogonal matrix spreads them out and leaves the product unchanged.
_ROTATION = torch.tensor(hadamard(_BLOCK), dtype=torch.float32) / _BLOCK**0.5


def int8_is_fast() -> bool:
    """Without VNNI, oneDNN's 8-bit kernels are slower and can overflow."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_vnni") or capabilities.get("avx_vnni"))


def _rotated_rows(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Rows turned and scaled to ±127, with one scale a row so that no row affects another."""
    rows = (matrix.float().reshape(-1, _BLOCK) @ _ROTATION).reshape(-1, matrix.shape[-1])
    scales = rows.abs().amax(dim=1, keepdim=True).clamp_min_(1e-12).div_(127)
    return rows.div_(scales), scales


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        rows, scales = _rotated_rows(linear.weight.detach())
        self.packed = torch.ops.onednn.qlinear_prepack(rows.round_().to(torch.int8), None)
        self.scales = scales.flatten()
        self.zero_points = torch.zeros(len(rows), dtype=torch.long)
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        rows, scales = _rotated_rows(inputs)
        unsigned = rows.add_(_ZERO_POINT + 0.5).to(torch.uint8)
        outputs: Tensor = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, _ZERO_POINT, self.packed, self.scales, self.zero_points,
            None, 1.0, 0, torch.float32, "none", [], "",
        ).mul_(scales)  # fmt: skip
        if self.bias is not None:
            outputs += self.bias
        return outputs.to(inputs.dtype).reshape(*inputs.shape[:-1], -1)


def quantise(network: nn.Module) -> None:
    for name, child in network.named_children():
        if type(child) is nn.Linear and child.in_features % _BLOCK == 0:
            setattr(network, name, Int8Linear(child))
        else:
            quantise(child)
