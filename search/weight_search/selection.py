"""The result types of the weight search methods, and the cross-validation folds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

import numpy as np

from newstune.core.array_types import Floats, Ints
from newstune.corpus.splits import make_folds
from newstune.ilp.problem import Problem
from newstune.ilp.solver import SolverStats
from newstune.metrics.coreference import METRICS, Metric
from newstune.search.execution.budget import TimeBudget
from newstune.search.weight_search.summary import ProofSummary

TOP_POINT_COUNT: Final = 100
"""The number of best points that are proven optimal before all others."""


@dataclass(frozen=True)
class EvaluatedPoints:
    """All evaluated points with their scores, and the selected point."""

    selected_point: Floats  # [axis]
    points: Floats  # [point, axis]
    scores: Floats  # [point, metric]
    unproven_counts: Ints  # [point]: number of documents without an optimality proof
    link_thresholds: Floats  # [point]: the threshold that each was scored with

    def get_scores(self, metric: Metric) -> Floats:
        return self.scores[:, METRICS.index(metric)]

    def rank_points(self, metric: Metric) -> Ints:
        """Return the point indices, by descending `metric`."""
        return np.argsort(-self.get_scores(metric), kind="stable")

    def get_top_indices(self, metric: Metric) -> Ints:
        """Return the index of the selected point, followed by those of the top points."""
        selected_index = np.flatnonzero((self.points == self.selected_point).all(axis=1))[-1]
        return np.append(selected_index, self.rank_points(metric)[:TOP_POINT_COUNT])

    def summarize_proofs(self, metric: Metric) -> ProofSummary:
        is_proven = self.unproven_counts[self.get_top_indices(metric)] == 0
        is_selected_proven, *is_top_proven = is_proven.tolist()
        return ProofSummary(
            winner=is_selected_proven,
            top_points=len(is_top_proven),
            top_points_proven=sum(is_top_proven),
            unproven_points=int(np.count_nonzero(self.unproven_counts)),
        )


@dataclass(frozen=True)
class WeightSelection:
    """The point selected on all tuning documents, and the points for cross-validation.

    Attributes:
        fold_points: The point selected without each fold. Empty if there is only one document
            group, or if the search stopped before it finished every fold.
        is_finished: False if the budget or an interrupt stopped the search.
        stats: The solver statistics of all runs of this selection.
    """

    evaluated: EvaluatedPoints
    fold_points: list[Floats]
    is_finished: bool
    stats: SolverStats


def build_selection(
    evaluated: EvaluatedPoints,
    fold_points: list[Floats] | None,
    stats: Iterable[SolverStats],
    open_count: int,
    budget: TimeBudget,
) -> WeightSelection:
    """Return the result of a search method.

    Args:
        fold_points: The point selected without each fold, or None if the method stopped earlier.
        stats: The statistics of each part of the work.
        open_count: The number of unproven clusterings that more time might prove. They leave the
            search unfinished if `budget` has expired.
    """
    total_stats = sum_stats(stats)
    total_stats.add_counters({"unproven": open_count})
    is_finished = fold_points is not None and not (open_count and budget.is_expired)
    return WeightSelection(evaluated, fold_points or [], is_finished, total_stats)


def sum_stats(parts: Iterable[SolverStats]) -> SolverStats:
    """Return the sums of the counters of `parts`, with their first licence error."""
    total = SolverStats()
    for part in parts:
        total.add_counters(part.figures, part.refusal)
    return total


def get_group_id(problem: Problem) -> str:
    return problem.group or problem.id


def assign_folds(problems: list[Problem], fold_count: int) -> Ints:
    """Return each problem's fold index. A document group is never split across folds."""
    return np.array(make_folds(list(map(get_group_id, problems)), fold_count))


def list_held_out_folds(folds: Ints) -> list[int]:
    """Return the fold indices to hold out in turn. Empty if there is only one fold."""
    return list(range(folds.max() + 1)) if folds.any() else []
