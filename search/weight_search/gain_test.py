"""Significance tests of the score difference between two points, on the tuning documents."""

from typing import Final

import numpy as np

from newstune.core.array_types import Floats
from newstune.metrics.intervals import compute_standard_error
from newstune.search.settings.weight_space import WeightSpace
from newstune.search.weight_search.evaluator import TuningMetric, WeightEvaluator
from newstune.search.weight_search.link_threshold import compute_counts_at_tuned_offset
from newstune.search.weight_search.selection import get_group_id

_SIGNIFICANT_GAIN_IN_STANDARD_ERRORS: Final = 2.0
_LARGE_GAIN_IN_POINTS: Final = 0.5
_LARGE_GAIN_IN_STANDARD_ERRORS: Final = 0.5


class GainTest:
    """Compares points on the tuning documents, each with its own tuned link threshold."""

    def __init__(
        self, space: WeightSpace, evaluator: WeightEvaluator, tuning_metric: TuningMetric
    ) -> None:
        self._space = space
        self._evaluator = evaluator
        self._tuning_metric = tuning_metric
        self._counts_by_point: dict[bytes, Floats] = {}

    def set_offset(self, point: Floats, offset: float) -> None:
        """Use `offset` at `point`, whose link threshold is already tuned on these documents."""
        weights, offsets = self._space.to_vector(point), np.array([offset])
        [counts] = self._evaluator.compute_counts_at_offsets(weights, offsets)
        self._counts_by_point[point.tobytes()] = counts

    def compute_gain(self, point: Floats, other: Floats) -> float:
        """Return the tuning metric at `point` minus that at `other`, in percentage points."""
        counts = np.array([self._compute_counts(point), self._compute_counts(other)])
        totals = self._tuning_metric.sum_by_part(counts)
        score, other_score = self._tuning_metric.compute_score(totals)
        return float(score - other_score)

    def is_significantly_better(self, point: Floats, other: Floats) -> bool:
        min_gain = _SIGNIFICANT_GAIN_IN_STANDARD_ERRORS * self._compute_standard_error(point, other)
        return self.compute_gain(point, other) > min_gain

    def is_worth_exporting(self, point: Floats) -> bool:
        """Return whether the gain of `point` over the lower bounds is significant, or else large.

        Its terms are known to be informative, so a large gain is likely to be real even if there
        are too few documents for significance.
        """
        lower_bounds = self._space.lower_bounds
        standard_error = self._compute_standard_error(point, lower_bounds)
        large_gain = max(_LARGE_GAIN_IN_POINTS, _LARGE_GAIN_IN_STANDARD_ERRORS * standard_error)
        significant_gain = _SIGNIFICANT_GAIN_IN_STANDARD_ERRORS * standard_error
        return self.compute_gain(point, lower_bounds) > min(significant_gain, large_gain)

    def _compute_standard_error(self, point: Floats, other: Floats) -> float:
        """Return the larger of the gain's standard errors over documents and over groups.

        A few groups can agree by chance, and the documents of one group are not independent.
        """
        first = self._tuning_metric.split_by_part(self._compute_counts(point))
        second = self._tuning_metric.split_by_part(self._compute_counts(other))
        problems = self._evaluator.problems
        document_ids = [problem.id for problem in problems]
        group_ids = list(map(get_group_id, problems))
        return max(
            compute_standard_error(first, second, clusters, self._tuning_metric.compute_score)
            for clusters in (document_ids, group_ids)
        )

    def _compute_counts(self, point: Floats) -> Floats:
        """Return [document, count] at `point`, with its tuned threshold."""
        key = point.tobytes()
        if key not in self._counts_by_point:
            weights = self._space.to_vector(point)
            self._counts_by_point[key] = compute_counts_at_tuned_offset(
                self._evaluator, self._tuning_metric, weights
            )
        return self._counts_by_point[key]
