"""The searcher and the trial scheduler that make Ray Tune run the stacks of a `StackQueue`."""

from collections.abc import Callable

from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from newstune.cluster.connection import list_launchable_resources
from newstune.cluster.tasks import WorkerCounter
from newstune.search.execution.stack_queue import StackQueue
from newstune.search.execution.trainable import ReplicateStack

_TRIALS_FOR_AUTOSCALER = 8  # extra pending trials, which make an autoscaler add nodes


class StackDispatcher(Searcher):
    """Hands Tune the next stack through its `Searcher` interface. It samples nothing itself.

    It requests a stack only when a worker is free, so that the race can use all results so far.

    Args:
        queue: The source of stacks.
        get_round_size: Maps the worker count to the number of trials after which the round ends.

    Attributes:
        worker_counter: Counts the trials that the cluster can run.
    """

    def __init__(self, queue: StackQueue, get_round_size: Callable[[int], int]) -> None:
        super().__init__()
        self.worker_counter = WorkerCounter(queue.resources)
        self._queue = queue
        self._get_round_size = get_round_size
        self._spare_trial_count = _TRIALS_FOR_AUTOSCALER if list_launchable_resources() else 0
        self._started_trial_count = 0
        self._unfinished_trial_count = 0
        self._is_waiting_for_result = False

    def suggest(self, trial_id: str) -> dict[str, ReplicateStack] | str | None:  # type: ignore[override]
        """Return a trial's config, None if none is available yet, or FINISHED to end the round."""
        worker_count = self.worker_counter.get_count()
        capacity = max(worker_count + self._spare_trial_count, 1)
        if self._is_waiting_for_result or self._unfinished_trial_count >= capacity:
            return None
        stack = None
        if self._started_trial_count < self._get_round_size(worker_count):
            stack = self._queue.pop_stack(worker_count)
        if stack is not None:
            self._started_trial_count += 1
            self._unfinished_trial_count += 1
            return {"stack": stack}
        self._is_waiting_for_result = True
        return None if self._unfinished_trial_count else Searcher.FINISHED

    def on_trial_end(self) -> None:
        self._unfinished_trial_count -= 1
        self._is_waiting_for_result = False

    def on_trial_complete(self, trial_id: str, result: object = None, error: bool = False) -> None:
        """Do nothing: results reach the race through a callback."""

    def save(self, checkpoint_path: str) -> None:
        """Do nothing: the journal stores the state."""


class NewestFirstScheduler(FIFOScheduler):
    """Assigns a free actor to the newest pending trial.

    Tune would assign it to the oldest, and terminate the actor that is starting for that trial.
    With short trials, actors on additional nodes would then never finish starting.
    """

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._pending_trials: list[Trial] = []

    def on_trial_add(self, tune_controller: object, trial: Trial) -> None:
        self._pending_trials.append(trial)

    def choose_trial_to_run(self, tune_controller: object) -> Trial | None:
        self._pending_trials = [
            trial for trial in self._pending_trials if trial.status == Trial.PENDING
        ]
        return self._pending_trials[-1] if self._pending_trials else None
