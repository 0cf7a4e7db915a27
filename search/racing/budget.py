"""Division of a race's time budget between exploration and confirmation of the finalists."""

from collections.abc import Sequence
from statistics import fmean

from newstune.search.racing.replicates import Candidate

_MAX_RESERVE_FRACTION = 0.4  # as a fraction of the budget
_MAX_OVERRUN_FACTOR = 1.05  # as a multiple of the budget


def estimate_confirmation_seconds(
    leaders: Sequence[Candidate], seed_count: int, worker_count: int
) -> float:
    """Estimate the wall-clock time to train each leader on `seed_count` more seeds."""
    durations = []
    for leader in leaders:
        durations.append(fmean(replicate.seconds for replicate in leader.shared_replicates))
    new_replicate_seconds = sum(durations) * seed_count / max(worker_count, 1)
    running_replicate_seconds = max(durations, default=0)
    return new_replicate_seconds + running_replicate_seconds


def has_exploration_time(budget: float, elapsed_seconds: float, confirmation_time: float) -> bool:
    """Return whether the remaining budget exceeds the time reserved for confirmation."""
    reserved_seconds = min(confirmation_time, _MAX_RESERVE_FRACTION * budget)
    return elapsed_seconds + reserved_seconds < budget


def exceeds_budget(budget: float, elapsed_seconds: float, required_seconds: float) -> bool:
    """Return whether `required_seconds` more would exceed `_MAX_OVERRUN_FACTOR * budget`."""
    return elapsed_seconds + required_seconds > _MAX_OVERRUN_FACTOR * budget
