"""Confidence bounds on a candidate's mean score.

All candidates are assumed to have the same `seed_std`, the standard deviation of one seed's score.
A mean over n seeds has the standard error seed_std / sqrt(n), and its confidence bounds are one
standard error to either side. They guide the search, and are too narrow to report as intervals.
"""

import math
from collections.abc import Iterable

from newstune.search.racing.replicates import Candidate

_PRIOR_STD = 1.0  # in score points
_PRIOR_DEGREES_OF_FREEDOM = 2


def estimate_pooled_std(candidates: Iterable[Candidate]) -> float:
    """Estimate `seed_std` from a prior and the candidates that have several shared seeds."""
    squared_deviations = []
    degrees_of_freedom = _PRIOR_DEGREES_OF_FREEDOM
    for candidate in candidates:
        if len(candidate.shared_replicates) > 1:
            degrees_of_freedom += len(candidate.shared_replicates) - 1
            for replicate in candidate.shared_replicates:
                squared_deviations.append((replicate.score - candidate.mean) ** 2)
    prior_sum_of_squares = _PRIOR_DEGREES_OF_FREEDOM * _PRIOR_STD**2
    return math.sqrt((sum(squared_deviations) + prior_sum_of_squares) / degrees_of_freedom)


def compute_lower_bound(candidate: Candidate, seed_std: float) -> float:
    return candidate.mean - _compute_standard_error(seed_std, len(candidate.shared_replicates))


def compute_upper_bound(candidate: Candidate, seed_std: float) -> float:
    """Return the upper bound. Running seeds count, so idle workers spread over the candidates."""
    seed_count = len(candidate.shared_replicates) + len(candidate.running_seeds)
    return candidate.mean + _compute_standard_error(seed_std, seed_count)


def _compute_standard_error(seed_std: float, seed_count: int) -> float:
    return seed_std / math.sqrt(seed_count)
