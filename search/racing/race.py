"""The racing algorithm, which selects the next replicate to train.

It uses only configs, seeds and scores, and is independent of Ray and of the models.

Seed noise is as large as the differences between good configs, so one seed per config selects by
chance, and five seeds for every config waste most of the time. A race has two phases instead:

1. Exploration. A candidate gets one seed, which is pruned if it is far behind (`pruner.py`). It
   gets further seeds only while it can still win (`confidence.py`). All candidates share these
   seeds.
2. Confirmation. The best candidates are trained on fresh seeds, which alone determine the winner,
   because the scores that selected them are biased upwards.
"""

from collections import deque
from collections.abc import Callable, Hashable

from newstune.search.racing.budget import (
    estimate_confirmation_seconds,
    exceeds_budget,
    has_exploration_time,
)
from newstune.search.racing.confidence import compute_lower_bound, compute_upper_bound
from newstune.search.racing.pruner import Pruner
from newstune.search.racing.replicates import (
    FIRST_FRESH_SEED,
    Candidate,
    ParameterValues,
    ReplicateResult,
    ReplicateSpec,
)
from newstune.search.racing.sampler import CandidateSampler, Observation
from newstune.search.racing.settings import RaceSettings
from newstune.search.racing.state import (
    ConfigProposed,
    FinalistsChosen,
    RaceEvent,
    RaceState,
    SearchExtended,
    SeedFinished,
)

_MIN_CANDIDATES_BEFORE_REPEATS = 8
_REPEATS_PER_CANDIDATE = 0.5  # a repeat is any replicate of a candidate after its first
_DEFAULT_FRESH_SEED_COUNT = 5
_MIN_FRESH_SEED_COUNT = 2  # regardless of the budget


class Race(RaceState):
    """A race state that also schedules replicates.

    Args:
        settings: The search space, limits and seed counts.
        metric: The name of the score to maximize.
        write_event: Called with each event before it is applied. Replaying the events restores
            the state.
        confirm: Whether the race ends by training the finalists on fresh seeds.
        has_gpus: Whether to search the parameters that require a GPU.

    Attributes:
        target_fresh_seed_count: The number of fresh seeds per finalist if the budget allows.
    """

    def __init__(
        self,
        settings: RaceSettings,
        metric: str,
        write_event: Callable[[RaceEvent], None] = lambda event: None,
        confirm: bool = True,
        has_gpus: bool = False,
    ) -> None:
        super().__init__(settings.seeds)
        self.settings = settings
        self.metric = metric
        self.sampler = CandidateSampler(settings, has_gpus)
        self._requested_fresh_seed_count = settings.fresh_seeds or settings.seeds
        self.target_fresh_seed_count = (
            (self._requested_fresh_seed_count or _DEFAULT_FRESH_SEED_COUNT) if confirm else 0
        )
        self._write_event = write_event
        self._pruner = Pruner(metric)
        self._incomplete_candidates: deque[Candidate] = deque()  # may lack a required seed
        self._running_count = 0
        self._finished_repeat_count = 0
        self._is_space_exhausted = False

    # Events

    def apply_event(self, event: RaceEvent) -> None:
        super().apply_event(event)
        if isinstance(event, ConfigProposed):
            self.candidates[-1].stack_key = self._get_stack_key(event.config)
            self._incomplete_candidates.append(self.candidates[-1])
        elif isinstance(event, SeedFinished):
            self._pruner.add_learning_curve(event.replicate)
            if event.replicate.seed > 0 and not event.replicate.is_fresh:
                self._finished_repeat_count += 1

    def _get_stack_key(self, values: ParameterValues) -> Hashable | None:
        return self.settings.build_config(values).get_stack_key()

    def record_result(self, replicate: ReplicateResult) -> None:
        """Record the result of a running replicate."""
        self._emit_event(SeedFinished(replicate=replicate))
        self._running_count -= 1

    def has_remaining_budget(self, worker_count: int) -> bool:
        """Return whether `trials` and `budget` allow another candidate."""
        return self._can_add_candidate() and self._has_exploration_time(
            self.elapsed_seconds, worker_count
        )

    def resume_exploration(self, after_test: bool) -> None:
        """Return to exploration if finalists were selected. They keep their fresh replicates."""
        if self.finalists is not None:
            self._emit_event(SearchExtended(after_test=after_test))

    def _emit_event(self, event: RaceEvent) -> None:
        self._write_event(event)
        self.apply_event(event)

    # Results

    def get_observations(self) -> list[Observation]:
        """Return the sampler's data. Pruned candidates count, and failed ones as the worst."""
        means = [candidate.mean for candidate in self.candidates if candidate.shared_replicates]
        worst_mean = min(means, default=0)
        observations = []
        for candidate in self.candidates:
            if candidate.error:
                observations.append((candidate.values, worst_mean))
            elif candidate.shared_replicates:
                observations.append((candidate.values, candidate.mean))
        return observations

    def _get_leaders(self) -> list[Candidate]:
        """Return the candidates that would be the finalists if exploration ended now."""
        return self.rank_candidates()[: self.settings.finalists]

    # Scheduling

    def start_next_replicate(
        self, elapsed_seconds: float, worker_count: int
    ) -> ReplicateSpec | None:
        """Select the next replicate to train, and mark it as running.

        Args:
            elapsed_seconds: The time used so far.
            worker_count: The number of replicates that can run in parallel.

        Returns:
            None if the race is finished, or if the choice depends on replicates that are running.
        """
        if self.finalists is None:
            spec = self._start_exploration_replicate(elapsed_seconds, worker_count)
            if spec is not None:
                return spec
            if self._running_count:
                return None
            self._select_finalists(self._get_leaders(), self.target_fresh_seed_count)
        return self._start_confirmation_replicate(elapsed_seconds, worker_count)

    def _start_replicate(self, candidate: Candidate, seed: int) -> ReplicateSpec:
        candidate.running_seeds.add(seed)
        self._running_count += 1
        can_prune = seed == 0 and not self.settings.seeds
        thresholds = self._compute_pruning_thresholds() if can_prune else ()
        return ReplicateSpec(candidate.number, seed, candidate.values, thresholds)

    def _compute_pruning_thresholds(self) -> tuple[float, ...]:
        ranking = self.rank_candidates()
        if not ranking:
            return ()
        return self._pruner.compute_thresholds(ranking[0].mean, self.estimate_seed_std())

    def _start_exploration_replicate(
        self, elapsed_seconds: float, worker_count: int
    ) -> ReplicateSpec | None:
        """Start a required seed, else a repeat, else a new candidate."""
        spec = self._start_required_seed()
        if spec is not None:
            return spec
        if not self._has_exploration_time(elapsed_seconds, worker_count):
            return None
        if self._can_repeat():
            spec = self._start_repeat()
            if spec is not None:
                return spec
        if not self._can_add_candidate():
            return None
        self._add_candidate()
        return self._start_exploration_replicate(elapsed_seconds, worker_count)

    def _start_required_seed(self) -> ReplicateSpec | None:
        while self._incomplete_candidates:
            candidate = self._incomplete_candidates[0]
            seed = candidate.find_next_seed(self._required_seeds)
            if seed is not None and not candidate.error:
                return self._start_replicate(candidate, seed)
            self._incomplete_candidates.popleft()
        return None

    def _has_exploration_time(self, elapsed_seconds: float, worker_count: int) -> bool:
        budget = self.settings.budget
        if budget is None or not self.candidates:
            return True
        # Even with no fresh seeds, the final evaluation needs one round of training.
        seed_count = max(self.target_fresh_seed_count, 1)
        confirmation_time = estimate_confirmation_seconds(
            self._get_leaders(), seed_count, worker_count
        )
        return has_exploration_time(budget, elapsed_seconds, confirmation_time)

    def _can_add_candidate(self) -> bool:
        if self._is_space_exhausted:
            return False
        max_candidates = self.settings.trials
        return max_candidates is None or len(self.candidates) < max_candidates

    def _add_candidate(self) -> None:
        tried_values = [candidate.values for candidate in self.candidates]
        values = self.sampler.propose_values(tried_values, self.get_observations())
        if values is None:
            self._is_space_exhausted = True
        else:
            self._emit_event(ConfigProposed(config=values))

    def _can_repeat(self) -> bool:
        """Limit repeats in proportion to candidates, plus `max_seeds` after the last candidate."""
        if self.settings.seeds:
            return False
        max_repeats = _REPEATS_PER_CANDIDATE * len(self.candidates)
        if not self._can_add_candidate():
            max_repeats += self.settings.max_seeds
        elif len(self.candidates) < _MIN_CANDIDATES_BEFORE_REPEATS:
            return False
        running_repeat_count = sum(
            len(candidate.running_seeds - {0}) for candidate in self.candidates
        )
        return self._finished_repeat_count + running_repeat_count < max_repeats

    def _start_repeat(self, stack_key: Hashable | None = None) -> ReplicateSpec | None:
        """Start another seed of the most promising candidate that can still win.

        A candidate can win if its upper confidence bound >= the leader's lower confidence bound.
        """
        ranking = self.rank_candidates()
        if not ranking:
            return None
        seed_std = self.estimate_seed_std()
        leader_lower_bound = compute_lower_bound(ranking[0], seed_std)
        ranking.sort(key=lambda candidate: compute_upper_bound(candidate, seed_std), reverse=True)
        for candidate in ranking:
            if compute_upper_bound(candidate, seed_std) < leader_lower_bound:
                break
            seed = candidate.find_next_seed(range(self.settings.max_seeds))
            if seed is not None and stack_key in (None, candidate.stack_key):
                return self._start_replicate(candidate, seed)
        return None

    def _select_finalists(self, finalists: list[Candidate], seed_count: int) -> None:
        candidate_ids = [finalist.number for finalist in finalists]
        self._emit_event(FinalistsChosen(finalists=candidate_ids, seeds=seed_count))

    def _start_confirmation_replicate(
        self, elapsed_seconds: float, worker_count: int
    ) -> ReplicateSpec | None:
        """Start fresh seeds round-robin, so that all finalists have equally many at the end."""
        finalists = self._get_active_finalists()
        seed = self._find_next_fresh_seed(finalists)
        if seed is None:
            return None
        if self._must_end_before(seed, elapsed_seconds, worker_count):
            self._select_finalists(finalists, seed - FIRST_FRESH_SEED)
            return None
        pending_finalists = [finalist for finalist in finalists if not finalist.has_seed(seed)]
        return self._start_replicate(pending_finalists[0], seed)

    def _find_next_fresh_seed(self, finalists: list[Candidate]) -> int | None:
        """Return the lowest fresh seed that some finalist lacks."""
        seeds = [finalist.find_next_seed(self.fresh_seeds) for finalist in finalists]
        return min((seed for seed in seeds if seed is not None), default=None)

    def _must_end_before(self, seed: int, elapsed_seconds: float, worker_count: int) -> bool:
        """Return whether the budget excludes the fresh seed `seed`.

        A budget can reduce the default fresh seed count, but not one that the user set. Once one
        finalist has a seed, all finalists get it.
        """
        budget = self.settings.budget
        finalists = self._get_active_finalists()
        if (
            budget is None
            or self._requested_fresh_seed_count
            or seed - FIRST_FRESH_SEED < _MIN_FRESH_SEED_COUNT
        ):
            return False
        if any(finalist.has_seed(seed) for finalist in finalists):
            return False
        round_count = max(
            finalist.count_missing_seeds(range(FIRST_FRESH_SEED, seed + 1))
            for finalist in finalists
        )
        return exceeds_budget(
            budget,
            elapsed_seconds,
            estimate_confirmation_seconds(self._get_leaders(), round_count, worker_count),
        )
