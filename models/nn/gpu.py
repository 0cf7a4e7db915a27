"""GPU diagnostics, and measurement of device usage during training."""

import os
import resource
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from statistics import fmean

import torch

from newstune.core.errors import get_first_line
from newstune.models.nn.device import get_default_device

_SAMPLE_INTERVAL_SECONDS = 0.5
_MEGABYTE = 2**20
_RSS_UNIT_BYTES = 2**10  # the unit of `ru_maxrss` on Linux
_CPU_HINT = "Or pass --gpus 0 to use the CPU."


def diagnose_gpus(gpu_count: int) -> str | None:
    """Run a test matrix multiplication on each of the first `gpu_count` GPUs.

    Returns:
        An error message with the fix, or None if all GPUs work.
    """
    if os.environ.get("NEWSTUNE_SIMULATED_GPUS"):
        return None
    if torch.version.cuda is None and torch.version.hip is None:
        return (
            f"torch {torch.__version__} was built without CUDA, and would use the CPU. Install a "
            f"CUDA build there, as https://pytorch.org/get-started/locally shows. {_CPU_HINT}"
        )
    with warnings.catch_warnings(record=True, action="always") as caught_warnings:
        visible_count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if visible_count < gpu_count:
        reason = f" ({get_first_line(caught_warnings[0].message)})" if caught_warnings else ""
        return (
            f"torch sees {visible_count} of {gpu_count} GPUs{reason}, and would use the CPU. "
            f"It needs a driver for CUDA {torch.version.cuda}: update the driver, or install the "
            "torch build for the CUDA version that `nvidia-smi` shows. "
            f"Also check CUDA_VISIBLE_DEVICES. {_CPU_HINT}"
        )
    for gpu_index in range(gpu_count):
        try:
            ones = torch.ones(8, 8, device=torch.device("cuda", gpu_index))
            if (ones @ ones).mean().item() != len(ones):
                return f"GPU {gpu_index} returns incorrect results. {_CPU_HINT}"
        except RuntimeError as error:
            return (
                f"GPU {gpu_index} cannot compute: {get_first_line(error)}. See `nvidia-smi`, and "
                f"install a torch build that supports this GPU. {_CPU_HINT}"
            )
    return None


def get_device_name() -> str:
    """Return the model name of the default GPU, or `cpu`."""
    device = get_default_device()
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


@dataclass
class DeviceUsage:
    """The device usage of a training run.

    Attributes:
        device: The GPU's name, or `cpu`.
        peak_memory: In MB. On a GPU, the peak tensor memory; otherwise the process's peak RSS.
        utilisation: The percentage of time in which the GPU ran kernels of any process.
    """

    device: str
    peak_memory: float | None = None
    utilisation: float | None = None


@contextmanager
def measure_device_usage() -> Iterator[DeviceUsage]:
    """Yield a `DeviceUsage` whose measurements are set when the context exits."""
    usage = DeviceUsage(get_device_name())
    if get_default_device().type != "cuda":
        yield usage
        max_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        usage.peak_memory = max_rss * _RSS_UNIT_BYTES / _MEGABYTE
        return
    torch.cuda.reset_peak_memory_stats()
    with _sample_utilisation() as samples:
        yield usage
    usage.peak_memory = torch.cuda.max_memory_allocated() / _MEGABYTE
    usage.utilisation = fmean(samples) if samples else None


@contextmanager
def _sample_utilisation() -> Iterator[list[float]]:
    samples: list[float] = []
    stop_event = threading.Event()

    def poll_utilisation() -> None:
        with suppress(Exception):  # NVML has custom errors, and no data for a MIG slice
            while not stop_event.wait(_SAMPLE_INTERVAL_SECONDS):
                samples.append(torch.cuda.utilization())

    thread = threading.Thread(target=poll_utilisation, daemon=True)
    thread.start()
    try:
        yield samples
    finally:
        stop_event.set()
        thread.join()
