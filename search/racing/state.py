"""The state of a race, and the events that change it. It imports no sampler and no model."""

from statistics import fmean
from typing import Annotated

from pydantic import Discriminator, Tag

from newstune.core.config import Config
from newstune.search.racing.confidence import compute_lower_bound, estimate_pooled_std
from newstune.search.racing.replicates import (
    FIRST_FRESH_SEED,
    Candidate,
    ParameterValues,
    ReplicateResult,
)

_EVENT_TAGS = ("replicate", "config", "finalists", "after_test")


class _BaseEvent(Config):
    """Base class of the journal's events.

    Attributes:
        elapsed: The search's elapsed time in seconds, summed over all runs of its command.
    """

    elapsed: float = 0


class ConfigProposed(_BaseEvent):
    """A candidate was added. Its id is the number of candidates before it."""

    config: ParameterValues


class SeedFinished(_BaseEvent):
    """A replicate finished, was pruned or failed."""

    replicate: ReplicateResult


class FinalistsChosen(_BaseEvent):
    """The confirmation phase started, or its seed count was reduced.

    Attributes:
        finalists: The ids of the candidates to confirm.
        seeds: The number of fresh seeds per finalist.
    """

    finalists: list[int]
    seeds: int


class SearchExtended(_BaseEvent):
    """The race returned to the exploration phase.

    Attributes:
        after_test: Whether its winner had already been scored on test data.
    """

    after_test: bool


def _get_event_tag(event: object) -> str | None:
    """Return the key that identifies the event type. Trying each type would dominate a replay."""
    keys = event if isinstance(event, dict) else getattr(event, "__dict__", {})
    return next((key for key in _EVENT_TAGS if key in keys), None)


RaceEvent = Annotated[
    Annotated[ConfigProposed, Tag("config")]
    | Annotated[SeedFinished, Tag("replicate")]
    | Annotated[FinalistsChosen, Tag("finalists")]
    | Annotated[SearchExtended, Tag("after_test")],
    Discriminator(_get_event_tag),
]


class RaceState:
    """The candidates of a race and their results so far.

    Args:
        seed_count: The fixed number of seeds per candidate, or None if seeds are raced.

    Attributes:
        candidates: The candidates, indexed by id.
        replicates: The results, in order of arrival.
        finalists: None during exploration.
        fresh_seeds: The seeds on which the finalists are trained.
        elapsed_seconds: The elapsed time at the last stored event.
        earlier_test_count: How often a winner was scored on test data before an extension.
        replicate_count_at_extension: The length of `replicates` at the last extension.
    """

    def __init__(self, seed_count: int | None) -> None:
        self.candidates: list[Candidate] = []
        self.replicates: list[ReplicateResult] = []
        self.finalists: list[Candidate] | None = None
        self.fresh_seeds = range(0)
        self.elapsed_seconds = 0.0
        self.earlier_test_count = 0
        self.replicate_count_at_extension = 0
        self._required_seeds = range(seed_count or 1)

    def apply_event(self, event: RaceEvent) -> None:
        """Update the state with `event`."""
        self.elapsed_seconds = max(self.elapsed_seconds, event.elapsed)
        if isinstance(event, ConfigProposed):
            self.candidates.append(Candidate(len(self.candidates), event.config))
        elif isinstance(event, FinalistsChosen):
            self.finalists = [self.candidates[candidate_id] for candidate_id in event.finalists]
            self.fresh_seeds = range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + event.seeds)
        elif isinstance(event, SearchExtended):
            self.finalists = None
            self.earlier_test_count += event.after_test
            self.replicate_count_at_extension = len(self.replicates)
        else:
            self.candidates[event.replicate.number].add_replicate(event.replicate)
            self.replicates.append(event.replicate)

    @property
    def is_finished(self) -> bool:
        if self.finalists is None:
            return False
        required_count = len(self.fresh_seeds)  # a finalist from before an extension may have more
        return all(
            len(finalist.fresh_replicates) >= required_count
            for finalist in self._get_active_finalists()
        )

    def estimate_seed_std(self) -> float:
        """Estimate the standard deviation of one seed's score."""
        return estimate_pooled_std(self.candidates)

    def rank_candidates(self) -> list[Candidate]:
        """Rank by the shared seeds' lower confidence bound, which penalizes having few seeds."""
        seed_std = self.estimate_seed_std()
        ranked = []
        for candidate in self.candidates:
            has_required_seeds = len(candidate.shared_replicates) >= len(self._required_seeds)
            if candidate.is_active and has_required_seeds:
                ranked.append(candidate)
        ranked.sort(key=lambda candidate: compute_lower_bound(candidate, seed_std), reverse=True)
        return ranked

    def get_final_ranking(self) -> list[Candidate]:
        """Return the ranking. In a finished race the finalists are first, by fresh seed mean."""
        if not self.is_finished:
            return self.rank_candidates()
        confirmed = [
            finalist for finalist in self._get_active_finalists() if finalist.fresh_replicates
        ]
        confirmed.sort(key=_compute_fresh_mean, reverse=True)
        confirmed_ids = {finalist.number for finalist in confirmed}
        others = [
            candidate
            for candidate in self.rank_candidates()
            if candidate.number not in confirmed_ids
        ]
        return confirmed + others

    def _get_active_finalists(self) -> list[Candidate]:
        return [finalist for finalist in self.finalists or () if not finalist.error]


def _compute_fresh_mean(candidate: Candidate) -> float:
    return fmean(replicate.score for replicate in candidate.fresh_replicates)
