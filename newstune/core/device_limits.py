"""Limits on device use: concurrency, stack size and GPU access. It does not import torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Final

TRIALS_PER_GPU: Final = 4
"""Concurrent Tune trials on one GPU. One process leaves most of a GPU idle, even with a stack."""

_MAX_CPU_STACK_SIZE = 4  # larger stacks are no faster on a CPU
_MAX_GPU_STACK_SIZE = 16


def get_max_stack_size(on_gpu: bool) -> int:
    """Return the maximum number of networks to train as one stack."""
    return _MAX_GPU_STACK_SIZE if on_gpu else _MAX_CPU_STACK_SIZE


_is_gpu_allowed = ContextVar("is_gpu_allowed", default=True)


def is_gpu_allowed() -> bool:
    """Return whether the current thread may compute on a GPU."""
    return _is_gpu_allowed.get()


@contextmanager
def restrict_gpu_access(gpus: float | None) -> Iterator[None]:
    """Make `get_default_device` return the CPU inside the block, if `gpus` is 0.

    It does not set CUDA_VISIBLE_DEVICES. CUDA reads that variable once per process, so the
    caller would have no GPU after the block either.
    """
    token = _is_gpu_allowed.set(is_gpu_allowed() and gpus != 0)
    try:
        yield
    finally:
        _is_gpu_allowed.reset(token)
