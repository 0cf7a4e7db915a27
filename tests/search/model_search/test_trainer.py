"""The classification of training errors."""

import numpy as np
import pytest
import torch

from newstune.search.model_search.trainer import ReplicateTrainer


@pytest.mark.parametrize("allocate", [torch.empty, np.empty])
def test_failed_cpu_allocation_is_out_of_memory(allocate):
    with pytest.raises((RuntimeError, MemoryError)) as error_info:
        allocate(2**58)  # more than the address space
    assert ReplicateTrainer.is_out_of_memory(error_info.value)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (torch.OutOfMemoryError(), True),
        (torch.AcceleratorError("CUDA error: out of memory"), True),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"), True),
        (RuntimeError("shapes cannot be multiplied"), False),
        (ValueError("unknown label 'out of memory'"), False),
    ],
)
def test_is_out_of_memory_reads_message_only_of_runtime_error(error, expected):
    assert ReplicateTrainer.is_out_of_memory(error) == expected
