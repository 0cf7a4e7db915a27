"""Faster CPU kernels for bfloat16 inference with frozen weights."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

from newstune.models.nn.torch_private import apply_packed_linear, pack_linear_weight

_TYPICAL_ROW_COUNT = 400
_BFLOAT16_TOLERANCE = 0.02


class FrozenKernels(TorchFunctionMode):
    """A context manager that substitutes faster linear and attention kernels.

    It overrides torch functions instead of modules, so it works with any architecture. The weights
    must not change during its lifetime.
    """

    def __init__(self) -> None:
        super().__init__()
        self._packed_weights: dict[Tensor, Tensor] = {}
        self._replacements: dict[object, Callable[..., object]] = {
            scaled_dot_product_attention: _compute_attention
        }
        if self._can_pack_weights():
            self._replacements[linear] = self._apply_linear

    def __torch_function__(
        self,
        func: Callable[..., object],
        types: object,
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        function = self._replacements.get(func, func)
        return function(*args, **(kwargs or {}))

    def _can_pack_weights(self) -> bool:
        """Probe the two private oneDNN operators, which other torch versions may lack or change."""
        values = torch.linspace(-1, 1, 32 * 16).view(32, 16).bfloat16()
        rows = values[:3]
        weight = torch.nn.Parameter(values, requires_grad=False)
        bias = values[:, 0].contiguous()
        expected = linear(rows, weight, bias)
        try:
            result = self._apply_linear(rows, weight, bias)
            return torch.allclose(result, expected, _BFLOAT16_TOLERANCE, _BFLOAT16_TOLERANCE)
        except Exception:  # a missing or changed operator can raise any exception
            return False

    def _apply_linear(self, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """Apply a linear layer. Each weight is prepacked once; torch repacks it on every call."""
        is_temporary = not isinstance(weight, torch.nn.Parameter)  # caching it would leak memory
        if is_temporary or input.dim() < 2:
            return linear(input, weight, bias)
        packed_weight = self._packed_weights.get(weight)
        if packed_weight is None:
            packed_weight = pack_linear_weight(weight, _TYPICAL_ROW_COUNT)
            self._packed_weights[weight] = packed_weight
        return apply_packed_linear(input, packed_weight, bias)


def _compute_attention(
    query: Tensor, key: Tensor, value: Tensor, *args: Any, **kwargs: Any
) -> Tensor:
    """Compute attention with two matmuls, in under half the time of torch's fused kernel."""
    is_masked = kwargs.get("is_causal") or kwargs.get("attn_mask") is not None
    if args or is_masked or kwargs.get("enable_gqa"):
        return scaled_dot_product_attention(query, key, value, *args, **kwargs)
    scale = kwargs.get("scale") or query.shape[-1] ** -0.5
    scores = (query * scale) @ key.contiguous().mT  # [..., query, key]
    return torch.softmax(scores, -1, out=scores) @ value
