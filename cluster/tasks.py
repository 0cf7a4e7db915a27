"""Running a function over many inputs as Ray tasks."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import cast

import ray
from ray import ObjectRef
from ray.exceptions import RayTaskError, WorkerCrashedError

from newstune.cluster.resources import TaskResources
from newstune.cluster.worker_context import WorkerContext
from newstune.core.errors import InputError
from newstune.core.progress import Progress

RESOURCE_TIMEOUT_SECONDS = 900
"""How long a search waits when the cluster has no node that can run its work."""

MAX_ATTEMPTS = 4
"""How many times a task or replicate is started, if its worker process or node keeps dying."""

_NODE_POLL_INTERVAL_SECONDS = 5
_QUEUED_PER_WORKER = 4
_MIN_QUEUED = 8  # pending tasks make a cloud's autoscaler add nodes


class TaskPool[Shared, Item, Result]:
    """A queue of items, each of which is processed by a Ray task: `function(shared, item)`.

    Ray retries a task whose worker or node dies. `function` runs in an active `WorkerContext`.

    Args:
        function: The function that each task calls.
        shared: Its first argument, which is sent to each node once.
        resources: The CPUs and GPUs of each task.
        in_order: Submit only as many tasks as can run, so that the first pending item starts next.

    Attributes:
        pending: The items that are not submitted yet. Callers may add to it at any time.
        submitted: The item of each unfinished task, by the task's reference.
    """

    def __init__(
        self,
        function: Callable[[Shared, Item], Result],
        shared: Shared,
        resources: TaskResources,
        in_order: bool = False,
    ) -> None:
        self.pending: deque[Item] = deque()
        self.submitted: dict[ObjectRef[object], Item] = {}
        self._task = _remote_task.options(num_cpus=resources.cpus, num_gpus=resources.gpus)
        self._function = function
        self._shared = ray.put(shared)
        self._worker_context = WorkerContext.from_driver(resources)
        self._worker_counter = WorkerCounter(resources)
        self._in_order = in_order

    def run(
        self,
        should_stop: Callable[[], bool] = lambda: False,
        grace_seconds: float = 0,
        on_poll: Callable[[], None] = lambda: None,
    ) -> Iterator[tuple[Item, Result]]:
        """Run tasks until none remains or `should_stop()` is true. Cancel the rest on exit.

        Args:
            should_stop: Checked at least once a second.
            grace_seconds: How long the submitted tasks may still take to finish after a stop.
            on_poll: Called after each result, and at least once a second until a stop.

        Yields:
            Each finished task's item and result, in completion order.

        Raises:
            InputError: No node could run the tasks for `RESOURCE_TIMEOUT_SECONDS`, or the worker
                of a task died `MAX_ATTEMPTS` times.
        """
        try:
            while (self.pending or self.submitted) and not should_stop():
                self._submit_pending()
                yield from self.collect_finished()
                on_poll()

            grace_deadline = time.monotonic() + grace_seconds
            while self.submitted and time.monotonic() < grace_deadline:
                yield from self.collect_finished()
        finally:
            self._cancel_submitted()

    def _submit_pending(self) -> None:
        """Submit pending items, up to a limit that depends on the number of workers."""
        worker_count = self._worker_counter.get_count()
        self._worker_counter.check_timeout(has_worker=worker_count > 0)
        max_submitted = (
            max(worker_count, 1)
            if self._in_order
            else max(_QUEUED_PER_WORKER * worker_count, _MIN_QUEUED)
        )
        while self.pending and len(self.submitted) < max_submitted:
            item = self.pending.popleft()
            reference = self._task.remote(self._function, self._shared, item, self._worker_context)
            self.submitted[reference] = item

    def collect_finished(self) -> Iterator[tuple[Item, Result]]:
        """Yield `(item, result)` for one task, if any finishes within a second."""
        finished, _ = ray.wait(list(self.submitted), timeout=1)
        for reference in finished:
            item = self.submitted.pop(reference)
            yield item, cast(Result, _get_task_result(reference))  # Ray's task type is not generic

    def _cancel_submitted(self) -> None:
        for reference in self.submitted:
            ray.cancel(reference, force=True)


def run_tasks[Shared, Item, Result](
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    resources: TaskResources,
) -> Iterator[tuple[Item, Result]]:
    """Run one task for each item. Yield `(item, function(shared, item))` in completion order."""
    pool = TaskPool(function, shared, resources)
    pool.pending.extend(items)
    return pool.run()


def run_missing_tasks[Shared, Item, Result](
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    resources: TaskResources,
    *,
    label: str,
    has_result: Callable[[Item], bool],
    save_result: Callable[[Item, Result], None],
    prepare_item: Callable[[Item], None] = lambda item: None,
) -> None:
    """Run a task for each item whose result is not on disk, so that interrupted work resumes.

    Args:
        function: Called as `function(shared, item)` on a worker.
        shared: Sent to each node once.
        items: All items, including those of earlier runs.
        resources: The CPUs and GPUs of each task.
        label: The label of the progress bar.
        has_result: Returns whether an item's result is saved.
        save_result: Saves a result on the driver. It must write atomically.
        prepare_item: Called on the driver with each missing item, before any task starts.
    """
    missing_items = [item for item in items if not has_result(item)]
    if not missing_items:
        return
    for item in missing_items:
        prepare_item(item)
    with Progress(label, len(missing_items)) as progress:
        for item, result in run_tasks(function, shared, missing_items, resources):
            save_result(item, result)
            progress.advance()


class WorkerCounter:
    """Tracks how many tasks or Tune trials with `resources` the cluster can run at once."""

    def __init__(self, resources: TaskResources) -> None:
        self._resources = resources
        self._worker_count = resources.count_worker_slots()
        self._last_poll_time = time.monotonic()
        self._last_worker_time = time.monotonic()

    def get_count(self) -> int:
        """Return the count, which is refreshed at intervals as nodes join or leave."""
        if time.monotonic() - self._last_poll_time > _NODE_POLL_INTERVAL_SECONDS:
            self._worker_count = self._resources.count_worker_slots()
            self._last_poll_time = time.monotonic()
        return self._worker_count

    def check_timeout(self, has_worker: bool) -> None:
        """Raise InputError if `has_worker` has been false for `RESOURCE_TIMEOUT_SECONDS`."""
        if has_worker:
            self._last_worker_time = time.monotonic()
        elif time.monotonic() - self._last_worker_time > RESOURCE_TIMEOUT_SECONDS:
            raise InputError(
                f"For {RESOURCE_TIMEOUT_SECONDS // 60} minutes no node had {self._resources.cpus} "
                f"CPUs and {self._resources.gpus:g} GPUs free. See `ray status`. "
                "Run the same command again to resume the search."
            )


def _run_task(
    function: Callable[..., object], shared: object, item: object, context: WorkerContext
) -> object:
    with context.activate():
        return function(shared, item)


# Without `max_calls`, Ray would start a new process for each GPU task, and load the encoder again.
_remote_task = ray.remote(max_retries=MAX_ATTEMPTS - 1, max_calls=0)(_run_task)


def _get_task_result(reference: ObjectRef[object]) -> object:
    """Return a task's result. Raise an InputError or OSError without Ray's wrapper."""
    try:
        return ray.get(reference)
    except RayTaskError as error:
        if isinstance(error.cause, InputError | OSError):
            raise error.cause from None
        raise
    except WorkerCrashedError:
        raise InputError(
            f"A task's worker process died {MAX_ATTEMPTS} times, possibly out of memory. "
            "Run the same command again to resume the search."
        ) from None
