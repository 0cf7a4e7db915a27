"""The queue that assigns stacks to rounds.

All trials of one round (one `tune.run` call) have the same resources. A stack that needs more
resources, or an encoder that has not run yet, waits for a later round. Mixing sizes in one round
would starve the large trials: a full GPU is never free while small trials keep taking fractions.
"""

from collections import Counter, deque
from collections.abc import Callable
from typing import Protocol

from newstune.cluster.resources import TaskResources
from newstune.core.device_limits import get_max_stack_size
from newstune.search.execution.trainable import ReplicateStack
from newstune.search.racing.replicates import ReplicateSpec
from newstune.search.racing.stacks import StackedRace

_LARGE_STACKS_PER_GPU = 2  # pending large stacks at which a round of small ones ends


class DataPreparer(Protocol):
    """The driver's view of what a replicate needs before it can train."""

    def requires_full_gpu(self, spec: ReplicateSpec) -> bool: ...

    def is_data_ready(self, spec: ReplicateSpec) -> bool:
        """Return whether the data of `spec` exists. If not, the driver calls `prepare_data`."""

    def prepare_data(self, spec: ReplicateSpec, resources: TaskResources) -> None: ...


class StackQueue:
    """Dispatches the race's new stacks, and those that were deferred or must be retried.

    Args:
        race: The source of new stacks.
        preparer: Reports a replicate's data and GPU requirements.
        default_resources: The resources of a trial that is not large.
        get_elapsed_seconds: Returns the search's elapsed time.

    Attributes:
        resources: The resources of each trial in the current round.
    """

    def __init__(
        self,
        race: StackedRace,
        preparer: DataPreparer,
        default_resources: TaskResources,
        get_elapsed_seconds: Callable[[], float],
    ) -> None:
        self._race = race
        self._preparer = preparer
        self._default_resources = default_resources
        self._max_resources = default_resources.get_maximum()
        self._get_elapsed_seconds = get_elapsed_seconds
        self._max_stack_size = get_max_stack_size(on_gpu=bool(default_resources.gpus))
        self._pending_stacks: deque[ReplicateStack] = deque()
        self._out_of_memory_ids: set[int] = set()  # candidate ids
        self._worker_death_counts: Counter[tuple[int, int]] = Counter()  # by candidate id and seed
        self._running_large_stacks: list[ReplicateStack] = []
        self.resources = default_resources
        self._is_round_over = False

    def get_pending_specs(self) -> list[ReplicateSpec]:
        """Return the first spec of each pending stack. If there is none, request a stack first."""
        if not self._pending_stacks:
            self._request_stack(self._default_resources.count_worker_slots())
        return [stack[0] for stack in self._pending_stacks]

    def start_round(self) -> None:
        """Select the round's resources. The data of the pending stacks must be prepared."""
        has_large = any(map(self._is_large, self._pending_stacks))
        self.resources = self._max_resources if has_large else self._default_resources
        self._is_round_over = False

    def pop_stack(self, worker_count: int) -> ReplicateStack | None:
        """Return a stack for this round, or None if none is available now."""
        while True:
            for stack in self._pending_stacks:
                if self._fits_round(stack):
                    self._pending_stacks.remove(stack)
                    if self._is_large(stack):
                        self._running_large_stacks.append(stack)
                    return stack
            if self._must_end_round(worker_count):
                self._is_round_over = True
            if self._is_round_over or not self._request_stack(worker_count):
                return None

    def _request_stack(self, worker_count: int) -> bool:
        specs = self._race.start_next_stack(
            self._get_elapsed_seconds(), worker_count, self._max_stack_size
        )
        if specs:
            self._pending_stacks.append(tuple(specs))
        return bool(specs)

    def _is_large(self, stack: ReplicateStack) -> bool:
        if self._max_resources == self._default_resources:
            return False
        if stack[0].number in self._out_of_memory_ids:
            return True
        return bool(self._default_resources.gpus) and self._preparer.requires_full_gpu(stack[0])

    def _fits_round(self, stack: ReplicateStack) -> bool:
        if not self._preparer.is_data_ready(stack[0]):
            return False
        if self.resources == self._default_resources:
            return not self._is_large(stack)
        # A small stack may use a GPU that would otherwise idle until the large stacks finish.
        return self._is_large(stack) or bool(self._running_large_stacks)

    def _must_end_round(self, worker_count: int) -> bool:
        """Return whether to end the round, given that no pending stack fits it."""
        if not self._pending_stacks:
            return False
        if not all(self._preparer.is_data_ready(stack[0]) for stack in self._pending_stacks):
            return True
        if self.resources != self._default_resources:
            return True
        gpu_count = worker_count * self._default_resources.gpus
        return len(self._pending_stacks) >= _LARGE_STACKS_PER_GPU * gpu_count

    def on_stack_end(self, stack: ReplicateStack) -> None:
        if stack in self._running_large_stacks:
            self._running_large_stacks.remove(stack)

    def record_worker_death(self, spec: ReplicateSpec) -> int:
        """Record that the worker of `spec` died, and return the count for that replicate."""
        self._worker_death_counts[spec.number, spec.seed] += 1
        return self._worker_death_counts[spec.number, spec.seed]

    def retry_stack(self, stack: ReplicateStack) -> None:
        self._pending_stacks.append(stack)

    def split_and_retry(self, stack: ReplicateStack, is_out_of_memory: bool) -> None:
        """Requeue a crashed stack as two halves, to isolate the failing replicate."""
        middle = len(stack) // 2
        self._pending_stacks += [stack[:middle], stack[middle:]]
        if is_out_of_memory:
            self._max_stack_size = min(self._max_stack_size, middle)

    def retry_with_max_resources(self, stack: ReplicateStack) -> bool:
        """Requeue `stack` with a full GPU, or a full node on CPU, after an out-of-memory error.

        Returns:
            False, without requeuing, if `stack` already ran with the maximum resources.
        """
        if self.resources == self._max_resources:
            return False
        self._out_of_memory_ids.add(stack[0].number)
        self._pending_stacks.append(stack)
        return True
