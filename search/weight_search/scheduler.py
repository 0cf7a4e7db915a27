"""Scheduling of a weight search's tasks and solves, within its time budget."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from heapq import nlargest
from math import inf
from operator import itemgetter
from typing import Final

from newstune.cluster.tasks import TaskPool
from newstune.core.progress import Progress
from newstune.ilp.problem import Problem
from newstune.ilp.solver import Solver
from newstune.ilp.solver_config import PROOF_TIMEOUT_SECONDS
from newstune.search.execution.budget import TimeBudget

_SLICE_SECONDS: Final = 5  # after this time a task returns its partial result for checkpointing
_GRACE_SECONDS: Final = _SLICE_SECONDS + 1
_SLOWEST_DOCUMENT_COUNT: Final = 3


class Scheduler:
    """Limits the tasks and the solves of one run by the time budget, and stops them on a signal.

    Attributes:
        budget: Limits the selection of the weights, but not their evaluation.
        is_interrupted: Whether `interrupt` was called.
    """

    def __init__(self, budget: TimeBudget) -> None:
        self.budget = budget
        self.is_interrupted = False
        self._active_solvers: list[Solver] = []
        self._seconds_by_document: defaultdict[str, float] = defaultdict(float)

    def interrupt(self) -> None:
        """Start no more tasks, and reduce the effort of all later solves in this process."""
        self.is_interrupted = True
        self.budget.expire()
        for solver in self._active_solvers:
            solver.deadline = 0

    @contextmanager
    def use_solver(self, solver: Solver, deadline: float = inf) -> Iterator[Solver]:
        """Yield `solver` for one stage in the driver, and release its licence on exit.

        Args:
            deadline: The `time.monotonic` value after which it no longer uses full effort. An
                interrupt has the same effect.
        """
        solver.deadline = deadline
        self._active_solvers.append(solver)
        try:
            if self.is_interrupted:
                solver.deadline = 0
            yield solver
        finally:
            self._active_solvers.remove(solver)
            solver.close()

    def get_slice_seconds(self) -> float:
        """Return the time limit, in seconds, of a task that starts now."""
        return min(_SLICE_SECONDS, self.budget.remaining_seconds)

    def get_proof_deadline(self, default_seconds: float = PROOF_TIMEOUT_SECONDS) -> float:
        """Return the `time.monotonic` deadline of a stage that only proves optimality.

        Args:
            default_seconds: The time limit of the stage if the budget has no limit.
        """
        if self.budget.limit_seconds is None:
            return time.monotonic() + default_seconds
        return time.monotonic() + self.budget.remaining_seconds

    def record_time(self, problem: Problem, seconds: float) -> None:
        """Add `seconds` to the time spent on `problem`, for the list of slowest documents."""
        self._seconds_by_document[f"{problem.id} ({len(problem)} mentions)"] += seconds

    def run_within_budget[Shared, Item, Result](
        self,
        pool: TaskPool[Shared, Item, Result],
        progress: Progress,
        get_remaining_work: Callable[[], tuple[float, str]],
        deadline: float = inf,
    ) -> Iterator[tuple[Item, Result]]:
        """Run the tasks of `pool` until all finish, the budget expires or `deadline` passes.

        Tasks that are already running then get one more time slice to return.

        Args:
            get_remaining_work: Returns the remaining part of the total of `progress`, and a
                description of it.
            deadline: A `time.monotonic` value.

        Returns:
            An iterator of each finished task's item and result.
        """

        def should_stop() -> bool:
            return self.budget.is_expired or time.monotonic() >= deadline

        def update_progress() -> None:
            progress.set_remaining(*get_remaining_work(), self._format_slowest_documents())

        return pool.run(should_stop, _GRACE_SECONDS, update_progress)

    def _format_slowest_documents(self) -> str:
        slowest = nlargest(
            _SLOWEST_DOCUMENT_COUNT, self._seconds_by_document.items(), key=itemgetter(1)
        )
        entries = [f"{document} {seconds:.0f} s" for document, seconds in slowest if seconds >= 1]
        return f". Slowest: {', '.join(entries)}" if entries else ""
