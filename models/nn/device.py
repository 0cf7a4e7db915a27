"""Selection of the device and the floating-point precision, and tensor transfers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from numpy.typing import NDArray

from newstune.core.device_limits import is_gpu_allowed

_FEATURE_MEMORY_FRACTION = 0.5  # of the process's GPU memory quota; the rest is for training

_is_reference = ContextVar("is_reference", default=False)
_gpu_fraction = 1.0


def get_default_device() -> torch.device:
    """Return the GPU if this process may use one, otherwise the CPU."""
    has_gpu = is_gpu_allowed() and not _is_reference.get() and torch.cuda.is_available()
    return torch.device("cuda" if has_gpu else "cpu")


@contextmanager
def use_reference_kernels() -> Iterator[None]:
    """Within the context, use plain torch on the CPU in float32, to verify the fast paths."""
    token = _is_reference.set(True)
    try:
        yield
    finally:
        _is_reference.reset(token)


def supports_half_kernels(device: torch.device) -> bool:
    """Return whether `half_kernels.py` can run. On x86 it requires the F16C instructions."""
    has_f16c = torch.cpu.get_capabilities().get("f16c", True)
    return device.type == "cpu" and has_f16c and not _is_reference.get()


def get_compute_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 if the hardware supports it natively, else float32: emulation is slower."""
    if device.type == "cuda":
        has_native_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_native_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if has_native_bfloat16 and not _is_reference.get() else torch.float32


def use_mixed_precision(device: torch.device, is_compute_bound: bool) -> torch.autocast:
    """Return an autocast context that uses bfloat16 if the hardware supports it.

    On a CPU it is enabled only if `is_compute_bound`; otherwise the casts cost more than they save.
    """
    is_beneficial = is_compute_bound or device.type == "cuda"
    enabled = is_beneficial and get_compute_dtype(device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


def to_device(values: torch.Tensor | NDArray[np.generic], device: torch.device) -> torch.Tensor:
    """Copy `values` to `device` asynchronously. A plain `to` would synchronize with the GPU."""
    tensor = values if isinstance(values, torch.Tensor) else torch.from_numpy(values)
    if tensor.device.type == device.type:
        return tensor
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def concat_on_device(
    tensors: Sequence[torch.Tensor], device: torch.device, dimension: int = 0
) -> torch.Tensor:
    """Concatenate `tensors` on `device`, preserving their dtype."""
    with torch.autocast(device.type, enabled=False):  # CPU autocast rejects float16 in `cat`
        return torch.cat([to_device(tensor, device) for tensor in tensors], dimension)


def set_gpu_fraction(fraction: float) -> None:
    """Set the fraction of GPU memory that this process may use when it shares the GPU."""
    global _gpu_fraction
    _gpu_fraction = fraction


def move_to_gpu_if_fits(features: torch.Tensor) -> torch.Tensor:
    """Move `features` to the GPU if total usage stays below half of the process's memory quota."""
    device = get_default_device()
    if device.type != "cuda" or features.is_cuda:
        return features
    total_bytes = torch.cuda.get_device_properties(device).total_memory
    limit_bytes = _FEATURE_MEMORY_FRACTION * _gpu_fraction * total_bytes
    fits = torch.cuda.memory_allocated(device) + features.nbytes < limit_bytes
    return features.to(device) if fits else features


@contextmanager
def use_thread_count(thread_count: int) -> Iterator[None]:
    """Within the context, run torch with exactly `thread_count` threads."""
    previous_count = torch.get_num_threads()
    torch.set_num_threads(thread_count)
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)
