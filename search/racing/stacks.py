"""Grouping of a race's replicates into stacks, since same-shape networks train faster together."""

import math

from newstune.search.racing.race import Race
from newstune.search.racing.replicates import FIRST_FRESH_SEED, Candidate, ReplicateSpec
from newstune.search.racing.state import ConfigProposed

_CANDIDATES_PER_STACK_SLOT = 4  # a stack gets one new candidate per this many earlier ones


class StackedRace(Race):
    """A race that selects a replicate, and then fills its stack with others of the same shape."""

    def start_next_stack(
        self, elapsed_seconds: float, worker_count: int, max_size: int
    ) -> list[ReplicateSpec]:
        """Select the next stack of replicates, and mark them as running.

        Args:
            elapsed_seconds: The time used so far.
            worker_count: The number of workers. Stacks are kept small enough to use all of them.
            max_size: The maximum number of replicates in the stack.

        Returns:
            An empty list if no replicate can start now.
        """
        remaining_count = self._count_remaining_replicates(default=max_size * worker_count)
        max_size = min(max_size, math.ceil(remaining_count / max(worker_count, 1)))
        first_spec = self.start_next_replicate(elapsed_seconds, worker_count)
        if first_spec is None:
            return []
        stack = [first_spec]
        reference = self.candidates[first_spec.number]
        # The winner's first fresh seed is exported. Unstacked, `train` reproduces it bit for bit.
        can_stack = reference.stack_key is not None and first_spec.seed != FIRST_FRESH_SEED
        while can_stack and len(stack) < max_size:
            if self.finalists is None:
                spec = self._explore_same_shape(
                    reference, len(stack), elapsed_seconds, worker_count
                )
            else:
                spec = self._confirm_same_finalist(reference, elapsed_seconds, worker_count)
            if spec is None:
                break
            stack.append(spec)
        return stack

    def _count_remaining_replicates(self, default: int) -> int:
        """Count the replicates that this phase must still run, or `default` if it is unbounded."""
        if self.finalists is not None:
            return sum(
                finalist.count_missing_seeds(self.fresh_seeds)
                for finalist in self._get_active_finalists()
            )
        if self.settings.trials is None:
            return default
        new_candidate_count = (
            0 if self._is_space_exhausted else self.settings.trials - len(self.candidates)
        )
        required_count = sum(
            candidate.count_missing_seeds(self._required_seeds)
            for candidate in self._incomplete_candidates
        )
        return required_count + new_candidate_count * len(self._required_seeds)

    def _explore_same_shape(
        self, reference: Candidate, stack_size: int, elapsed_seconds: float, worker_count: int
    ) -> ReplicateSpec | None:
        """Start a replicate with the shape of `reference`. Early candidates try other shapes."""
        for candidate in self._incomplete_candidates:
            seed = candidate.find_next_seed(self._required_seeds)
            if (
                seed is not None
                and not candidate.error
                and candidate.stack_key == reference.stack_key
            ):
                return self._start_replicate(candidate, seed)
        if self.settings.seeds or not self._has_exploration_time(elapsed_seconds, worker_count):
            return None
        spec = self._start_repeat(reference.stack_key) if self._can_repeat() else None
        can_add = (
            self._can_add_candidate()
            and stack_size < len(self.candidates) // _CANDIDATES_PER_STACK_SLOT
        )
        if spec is not None or not can_add:
            return spec
        tried_values = [candidate.values for candidate in self.candidates]
        values = self.sampler.propose_same_shape(
            reference.values, tried_values, self.get_observations()
        )
        if values is None or self._get_stack_key(values) != reference.stack_key:
            return None
        self._emit_event(ConfigProposed(config=values))
        return self._start_replicate(self.candidates[-1], self._required_seeds[0])

    def _confirm_same_finalist(
        self, finalist: Candidate, elapsed_seconds: float, worker_count: int
    ) -> ReplicateSpec | None:
        """Start the finalist's next fresh seed, if the budget allows it for all finalists."""
        seed = finalist.find_next_seed(self.fresh_seeds)
        if seed is None or self._must_end_before(seed, elapsed_seconds, worker_count):
            return None
        return self._start_replicate(finalist, seed)
