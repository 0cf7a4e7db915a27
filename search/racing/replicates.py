"""The data types of a race: candidates, replicate specs and replicate results."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Self

from pydantic import JsonValue

ParameterValues = dict[str, JsonValue]
"""A point of the search space: a value for each active parameter."""

FIRST_FRESH_SEED = 1000
"""The first fresh seed. Lower seeds are shared by all candidates, the rest are for finalists."""

CHECKPOINT_COUNT = 10
"""The number of evenly spaced points at which a training run can be pruned."""

_ROUNDING_TOLERANCE = 1e-9


@dataclass(frozen=True)
class ReplicateSpec:
    """A request to train one candidate with one seed.

    Attributes:
        number: The candidate's id.
        values: The candidate's parameter values.
        thresholds: The minimum score at each checkpoint. If empty, the replicate is never pruned.
    """

    number: int
    seed: int
    values: ParameterValues
    thresholds: tuple[float, ...] = ()

    @property
    def is_fresh(self) -> bool:
        return self.seed >= FIRST_FRESH_SEED

    def should_continue(self, progress: float, best_score: float | None) -> bool:
        """Return whether to continue training. `progress` is the fraction of epochs completed."""
        if not self.thresholds or best_score is None:
            return True
        checkpoint = int(progress * CHECKPOINT_COUNT + _ROUNDING_TOLERANCE)
        return best_score >= self.thresholds[checkpoint]


@dataclass(frozen=True)
class ReplicateResult:
    """The result of training one candidate with one seed. Its fields are stored in the journal.

    Attributes:
        number: The candidate's id.
        score: The best epoch's score.
        history: The metrics of each epoch.
        stopped: Whether it was pruned.
        error: The error message, if it failed.
        seconds: Its portion of the training time of its stack.
        ended: The end time, in Unix time.
        node: The IP address of the node that trained it.
        gpus: The comma-separated ids of its GPUs on that node.
        stack: The number of replicates in its stack. The next three fields describe the stack.
        device: `cpu`, or the GPU's name.
        peak_memory: The peak memory use, in MB.
        utilisation: The GPU utilisation, in percent.
    """

    number: int
    seed: int
    score: float = 0
    history: list[dict[str, float]] = field(default_factory=list)
    stopped: bool = False
    error: str | None = None
    seconds: float = 0
    ended: float = 0
    node: str = ""
    gpus: str = ""
    stack: int = 1
    device: str = ""
    peak_memory: float | None = None
    utilisation: float | None = None

    @classmethod
    def from_history(
        cls,
        spec: ReplicateSpec,
        history: list[dict[str, float]],
        metric: str,
        is_pruned: bool = False,
    ) -> Self:
        """Return the result of training `spec`. Its score is the best epoch's `metric`."""
        score = max(scores[metric] for scores in history)
        return cls(spec.number, spec.seed, score, history, is_pruned)

    @property
    def is_fresh(self) -> bool:
        return self.seed >= FIRST_FRESH_SEED

    @property
    def status(self) -> str:
        if self.error:
            return "failed"
        return "stopped early" if self.stopped else "finished"

    @property
    def start_time(self) -> float:
        return self.ended - self.seconds

    def get_best_epoch(self, metric: str) -> dict[str, float]:
        return max(self.history, key=lambda scores: scores[metric])


@dataclass
class Candidate:
    """One point of the search space and its replicates.

    A failed replicate eliminates the candidate, so no mean silently omits a seed.

    Attributes:
        number: The candidate's id, which is its index in the race.
        stack_key: Equal for candidates that can train in one stack. None if it cannot be stacked.
        shared_replicates: The results on the seeds that all candidates share, sorted by seed.
        fresh_replicates: The results on a finalist's fresh seeds, sorted by seed.
        running_seeds: The seeds that are being trained.
        error: The error message of its first failed replicate.
        stopped: Whether a replicate was pruned.
        mean: The mean score of `shared_replicates`.
    """

    number: int
    values: ParameterValues
    stack_key: Hashable | None = None
    shared_replicates: list[ReplicateResult] = field(default_factory=list)
    fresh_replicates: list[ReplicateResult] = field(default_factory=list)
    running_seeds: set[int] = field(default_factory=set)
    error: str | None = None
    stopped: bool = False
    mean: float = -math.inf

    @property
    def is_active(self) -> bool:
        return not self.error and not self.stopped

    @property
    def status(self) -> str:
        if self.error:
            return "failed"
        if self.stopped:
            return "stopped early"
        if self.fresh_replicates:
            return "finalist"
        return "finished"

    def add_replicate(self, replicate: ReplicateResult) -> None:
        self.running_seeds.discard(replicate.seed)
        if replicate.stopped:
            self.stopped = True
        if replicate.error:
            self.error = self.error or replicate.error
            return
        replicates = self.fresh_replicates if replicate.is_fresh else self.shared_replicates
        replicates.append(replicate)
        replicates.sort(key=lambda result: result.seed)
        self.mean = fmean(result.score for result in self.shared_replicates)

    def has_seed(self, seed: int) -> bool:
        """Return whether `seed` is finished or running."""
        return seed in self._get_started_seeds()

    def find_next_seed(self, seeds: range) -> int | None:
        """Return the first of `seeds` that is neither finished nor running."""
        started_seeds = self._get_started_seeds()
        for seed in seeds:
            if seed not in started_seeds:
                return seed
        return None

    def count_missing_seeds(self, seeds: range) -> int:
        """Count the `seeds` that are neither finished nor running."""
        return len(set(seeds) - self._get_started_seeds())

    def _get_started_seeds(self) -> set[int]:
        finished_seeds = {
            replicate.seed for replicate in self.shared_replicates + self.fresh_replicates
        }
        return finished_seeds | self.running_seeds
