"""Every use of torch's private attributes and undocumented operators.

Check this module before raising the upper bound on `torch` in `pyproject.toml`.
"""

from typing import Final

import torch
from torch import Tensor, nn

sigmoid_backward: Final = torch.ops.aten.sigmoid_backward.default
"""Takes a gradient and a sigmoid's output. Returns `gradient * output * (1 - output)`."""

tanh_backward: Final = torch.ops.aten.tanh_backward.default
"""Takes a gradient and a tanh's output. Returns `gradient * (1 - output**2)`."""


def set_parameter_tensor(module: nn.Module, name: str, tensor: Tensor) -> None:
    """Replace a parameter with a plain tensor, as `torch.func.functional_call` does.

    `setattr` would require an `nn.Parameter`, through which no gradient reaches `tensor`.
    """
    module._parameters[name] = tensor  # type: ignore[assignment]


def pack_linear_weight(weight: Tensor, row_count: int) -> Tensor:
    """Return `weight` in oneDNN's memory layout, optimized for inputs of `row_count` rows."""
    packed_weight: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, row_count)
    return packed_weight


def apply_packed_linear(rows: Tensor, packed_weight: Tensor, bias: Tensor | None) -> Tensor:
    """Apply a linear layer whose weight is a result of `pack_linear_weight`."""
    # The last three arguments disable the fused activation.
    result: Tensor = torch.ops.mkldnn._linear_pointwise(rows, packed_weight, bias, "none", [], "")
    return result
