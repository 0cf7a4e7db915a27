"""The worker-side Tune trainable, which trains successive stacks in a reused Ray actor."""

import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self

import ray
from ray import tune

from newstune.cluster.worker_context import WorkerContext
from newstune.core.array_types import Floats
from newstune.core.errors import InputError
from newstune.search.racing.replicates import ReplicateResult, ReplicateSpec

ReplicateStack = tuple[ReplicateSpec, ...]
"""The replicates that are trained together in one Tune trial."""

OUTPUT_KEY = "stack_output"
"""The key of the `StackOutput` in a Tune trial's result."""

_MAX_ERROR_LENGTH = 300


class SaveableModel(Protocol):
    """A trained model, serialized for transfer between processes."""

    @property
    def weights(self) -> bytes: ...

    def write_files(self, directory: Path, /, *, base_directory: Path) -> None: ...


@dataclass(frozen=True)
class ReplicateOutput:
    """A replicate's result, which is journaled, and the data that the driver saves beside it.

    Attributes:
        model: Set only if the final evaluation may need it.
        probabilities: The model's probabilities on the validation data.
        traceback: The traceback of `replicate.error` or of `fatal_error`.
        fatal_error: An error of the node or the input, not of the config. It aborts the search.
    """

    replicate: ReplicateResult
    model: SaveableModel | None = None
    probabilities: Floats | None = None
    traceback: str | None = None
    fatal_error: Exception | None = None

    @classmethod
    def from_error(cls, spec: ReplicateSpec, error: Exception) -> Self:
        """Return the output of a replicate that failed because of its config."""
        first_line, *_ = f"{type(error).__name__}: {error}".splitlines()
        replicate = ReplicateResult(spec.number, spec.seed, error=first_line[:_MAX_ERROR_LENGTH])
        return cls(replicate, traceback="".join(traceback.format_exception(error)))


@dataclass(frozen=True)
class StackOutput:
    """The result of one Tune trial. It is a class because Tune flattens dictionaries.

    Attributes:
        has_crashed: Whether an error aborted the whole stack. Every replicate then has that error.
    """

    outputs: Sequence[ReplicateOutput]
    has_crashed: bool = False
    is_out_of_memory: bool = False


class StackTrainer(Protocol):
    """The training code of a search. Each Tune actor has its own copy, which may cache data."""

    def train_stack(self, stack: ReplicateStack) -> Sequence[ReplicateOutput]:
        """Return one output for each replicate of `stack`."""

    def is_out_of_memory(self, error: Exception) -> bool:
        """Return whether `train_stack` raised `error` for lack of CPU or GPU memory."""


class StackTrainable(tune.Trainable):
    """A Tune trainable that trains one stack in one step.

    Models are returned with the result instead of through checkpoints, so a cluster needs no
    shared storage.
    """

    def setup(  # type: ignore[override]
        self,
        config: dict[str, ReplicateStack],
        trainer: StackTrainer,
        worker_context: WorkerContext,
    ) -> None:
        self._trainer = trainer
        self._worker_context = worker_context

    def reset_config(self, new_config: dict[str, ReplicateStack]) -> bool:
        """Allow Tune to reuse the actor. `step` reads the stack from the new config."""
        return True

    def step(self) -> dict[str, object]:
        start_time = time.monotonic()
        with self._worker_context.activate():
            stack_output = self._train_catching_errors(self.config["stack"])
        outputs = _add_time_and_node(stack_output.outputs, time.monotonic() - start_time)
        return {OUTPUT_KEY: replace(stack_output, outputs=outputs), "done": True}

    def _train_catching_errors(self, stack: ReplicateStack) -> StackOutput:
        try:
            return StackOutput(self._trainer.train_stack(stack))
        except (InputError, OSError) as error:
            output = ReplicateOutput.from_error(stack[0], error)
            return StackOutput([replace(output, fatal_error=error)])
        except Exception as error:  # attributed to the config, such as out of memory
            return StackOutput(
                [ReplicateOutput.from_error(spec, error) for spec in stack],
                has_crashed=True,
                is_out_of_memory=self._trainer.is_out_of_memory(error),
            )


def _add_time_and_node(outputs: Sequence[ReplicateOutput], seconds: float) -> list[ReplicateOutput]:
    """Record where a stack ran, and divide its `seconds` in proportion to the epoch counts."""
    epoch_counts = [max(len(output.replicate.history), 1) for output in outputs]
    completed_outputs = []
    for output, epoch_count in zip(outputs, epoch_counts, strict=True):
        replicate = replace(
            output.replicate,
            seconds=seconds * epoch_count / sum(epoch_counts),
            ended=time.time(),
            node=ray.util.get_node_ip_address(),
            gpus=",".join(str(gpu) for gpu in ray.get_gpu_ids()),
            stack=len(outputs),
        )
        completed_outputs.append(replace(output, replicate=replicate))
    return completed_outputs
