"""The state that the driver passes to every Ray task and Tune trial."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

from newstune.cluster.driver_cache import DriverCache
from newstune.cluster.resources import TaskResources, hide_unassigned_gpus

_active_context: ContextVar[WorkerContext] = ContextVar("worker_context")


@dataclass(frozen=True)
class WorkerContext:
    """What a worker needs from its driver. Code on a worker reads it with `get_worker_context`.

    Attributes:
        driver_cache: The source and destination of cache files.
        thread_count: The number of threads to compute with. It affects floating-point results, so
            it does not grow when a trial is retried with more CPUs.
    """

    driver_cache: DriverCache
    thread_count: int

    @classmethod
    def from_driver(cls, resources: TaskResources) -> Self:
        """Return the context for workers with `resources`. Call it in the driver process."""
        return cls(DriverCache.from_current_node(), resources.cpus)

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Set up this worker for one task or trial: its cache directory and its visible GPUs."""
        self.driver_cache.activate_if_local()
        with _active_context.set(self), hide_unassigned_gpus():
            yield


def get_worker_context() -> WorkerContext:
    """Return the context of the running task or trial.

    Raises:
        LookupError: This code is not running in a task or trial.
    """
    return _active_context.get()
