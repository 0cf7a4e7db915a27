"""The worker's part in a model search: training a stack of replicates."""

from dataclasses import replace

import torch

from newstune.models.encoder.config import EncoderSpec
from newstune.models.nn.gpu import DeviceUsage, measure_device_usage
from newstune.models.nn.stack_training import TrainingRun
from newstune.models.nn.training import DivergenceError, TrainingMonitor
from newstune.pipeline.stage_loader import AnyModel
from newstune.search.execution.distributed_encoding import fetch_encodings
from newstune.search.execution.trainable import ReplicateOutput, ReplicateStack
from newstune.search.execution.worker import prepare_worker
from newstune.search.model_search.training_setup import TrainingSetup
from newstune.search.racing.replicates import ReplicateResult, ReplicateSpec

_MAX_SENT_PARAMETER_COUNT = 10**7  # a larger profiler is sent to the driver only for a fresh seed
# Torch has no exception type for these failures of its CPU allocator, of CUDA and of cuBLAS.
_ALLOCATION_FAILURE_MESSAGES = ("allocate memory", "out of memory", "alloc_failed")


class ReplicateTrainer:
    """Trains replicates in a Tune actor. It returns a model only for a fresh seed."""

    def __init__(self, setup: TrainingSetup) -> None:
        self._setup = setup
        self._fetched_encoders: set[EncoderSpec] = set()

    def train_stack(self, stack: ReplicateStack) -> list[ReplicateOutput]:
        """Set up this worker, train the replicates of `stack`, and measure their device usage."""
        prepare_worker()
        self._fetch_encodings(stack[0])
        try:
            with measure_device_usage() as usage:
                outputs = self.train_replicates(stack)
        except torch.OutOfMemoryError:
            self._setup.datasets.clear_cache()
            raise
        finally:
            torch.cuda.empty_cache()  # for the other workers on this GPU
        return [_add_device_usage(output, usage) for output in outputs]

    @staticmethod
    def is_out_of_memory(error: Exception) -> bool:
        """Return whether `error` reports a lack of CPU or GPU memory."""
        if isinstance(error, MemoryError | torch.OutOfMemoryError):
            return True
        message = str(error).lower()
        return isinstance(error, RuntimeError) and any(
            pattern in message for pattern in _ALLOCATION_FAILURE_MESSAGES
        )

    def _fetch_encodings(self, spec: ReplicateSpec) -> None:
        config = self._setup.build_config(spec.values)
        encoders = set(config.get_encoders()) - self._fetched_encoders
        fetch_encodings(self._setup.documents, encoders)
        self._fetched_encoders |= encoders

    def train_replicates(self, stack: ReplicateStack) -> list[ReplicateOutput]:
        """Train the replicates of `stack` together. One that diverges does not stop the others."""
        training_runs = []
        for spec in stack:
            config = self._setup.build_config(spec.values)
            monitor = TrainingMonitor(spec.should_continue)
            training_runs.append(TrainingRun(config, spec.seed, monitor))
        outcomes = self._setup.datasets.train_stack(training_runs)

        outputs = []
        for spec, training_run, outcome in zip(stack, training_runs, outcomes, strict=True):
            if isinstance(outcome, DivergenceError):
                outputs.append(ReplicateOutput.from_error(spec, outcome))
                continue
            monitor = training_run.monitor
            replicate = ReplicateResult.from_history(
                spec, monitor.history, self._setup.metric, monitor.stopped
            )
            outputs.append(self._build_output(replicate, outcome, monitor))
        return outputs

    def _build_output(
        self, replicate: ReplicateResult, model: AnyModel, monitor: TrainingMonitor
    ) -> ReplicateOutput:
        return ReplicateOutput(replicate, model.serialize() if replicate.is_fresh else None)


class ProfilerTrainer(ReplicateTrainer):
    """A trainer that also returns what ensemble selection needs of each unpruned replicate."""

    def _build_output(
        self, replicate: ReplicateResult, model: AnyModel, monitor: TrainingMonitor
    ) -> ReplicateOutput:
        if replicate.stopped:
            return ReplicateOutput(replicate)
        parameter_count = sum(tensor.numel() for tensor in model.members[0].state_dict().values())
        sends_model = replicate.is_fresh or parameter_count < _MAX_SENT_PARAMETER_COUNT
        serialized_model = model.serialize() if sends_model else None
        return ReplicateOutput(replicate, serialized_model, monitor.probabilities)


def _add_device_usage(output: ReplicateOutput, usage: DeviceUsage) -> ReplicateOutput:
    if output.replicate.error:
        return output
    replicate = replace(
        output.replicate,
        device=usage.device,
        peak_memory=usage.peak_memory,
        utilisation=usage.utilisation,
    )
    return replace(output, replicate=replicate)
