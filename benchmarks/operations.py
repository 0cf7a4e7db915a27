"""The number of torch operations per training step of the default search's first config.

    python benchmarks/operations.py

The GPU code path is run on the CPU, over NewsDiscourse's training documents. Views launch no
kernel and are not counted. The LSTM adds a fixed number per sentence of a batch's longest document.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from newstune.core.tables import Table
from newstune.corpus.loader import load_corpus
from newstune.models.datasets import Datasets
from newstune.models.nn.device import use_reference_kernels
from newstune.models.nn.stack_training import StackMember, StackTrainer, TrainingRun
from newstune.models.nn.training import TrainingMonitor
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.model import Profiler
from newstune.models.profiler.network import ProfilerNetwork

BATCH_SIZES = [2, 8, 16]
SEED_COUNTS = [1, 4, 16]
DOCUMENT_COUNT = 128
SYNCHRONIZING_OPERATIONS = {
    torch.ops.aten._local_scalar_dense.default,
    torch.ops.aten.nonzero.default,
}


class OperationCounter(TorchDispatchMode):
    operation_count = 0
    sync_count = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if not func.is_view:
            self.operation_count += 1
        if func in SYNCHRONIZING_OPERATIONS:
            self.sync_count += 1
        return func(*args, **(kwargs or {}))


def count_operations(config, examples, seed_count):
    members = []
    for seed in range(seed_count):
        network = ProfilerNetwork(config, [examples[0].means.shape[1:]])
        members.append(
            StackMember(network, TrainingRun(config, seed, TrainingMonitor()), compute_scores=None)
        )
    with use_reference_kernels():
        trainer = StackTrainer(members, examples)
        with OperationCounter() as counter:
            trainer.run_epoch()
    step_count = len(examples) / config.batch_size
    return f"{counter.operation_count / step_count:.0f} ({counter.sync_count / step_count:.0f})"


if __name__ == "__main__":
    config = ProfilerConfig(variant="direct", least_steps=1)
    examples = Datasets(Profiler, load_corpus("newsdiscourse")).get_examples(config, "train")
    examples = examples[:: len(examples) // DOCUMENT_COUNT][:DOCUMENT_COUNT]
    rows = []
    for batch_size in BATCH_SIZES:
        batch_config = config.with_overrides({"batch_size": batch_size})
        rows.append(
            [
                batch_size,
                *(
                    count_operations(batch_config, examples, seed_count)
                    for seed_count in SEED_COUNTS
                ),
            ]
        )
    columns = ["batch size", *(f"{seed_count} seeds" for seed_count in SEED_COUNTS)]
    print(Table("Operations a step (and those that wait for the device)", columns, rows))
