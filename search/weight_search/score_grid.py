"""The scores of all grid points, accumulated from per-document counts."""

from typing import Final

import numpy as np
from scipy.ndimage import gaussian_filter

from newstune.core.array_types import Floats, Ints
from newstune.metrics.coreference import COUNT_VECTOR_SIZE, METRICS
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.weight_search.evaluator import TuningMetric
from newstune.search.weight_search.grid_blocks import Region, get_region_shape
from newstune.search.weight_search.optimizers import PLATEAU_BANDWIDTH

_CHUNK_SIZE: Final = 20_000  # points scored at once


class ScoreGrid:
    """The metric counts of every grid point, summed by fold and part.

    Attributes:
        points: [point, axis], in row-major order.
    """

    def __init__(
        self, settings: WeightSearchConfig, tuning_metric: TuningMetric, folds: Ints
    ) -> None:
        self._tuning_metric = tuning_metric
        self._folds = folds
        self._part_indices = tuning_metric.part_masks.argmax(0)
        self._is_smoothed = settings.choose == "plateau"
        mesh = np.meshgrid(*(axis.get_values() for axis in settings.axes.values()), indexing="ij")
        self.shape = mesh[0].shape
        self.points: Floats = np.column_stack([values.ravel() for values in mesh])
        self._totals = np.zeros(
            (folds.max() + 1, len(tuning_metric.part_masks), *self.shape, COUNT_VECTOR_SIZE)
        )
        self._cached_scores: Floats | None = None  # cached until a count changes

    def add_counts(self, document_index: int, region: Region, counts: Floats) -> None:
        """Add a document's [point, count] to `region`. A single row applies to all its points."""
        if len(counts) > 1:
            counts = counts.reshape(*get_region_shape(region), COUNT_VECTOR_SIZE)
        fold, part = self._folds[document_index], self._part_indices[document_index]
        self._totals[fold, part, *region] += counts
        self._cached_scores = None

    def get_scores(self, excluded_fold: int | None) -> Floats:
        """Return [point, metric] without `excluded_fold`, or on all documents if it is None."""
        if excluded_fold is not None:
            return self._compute_scores(excluded_fold)
        if self._cached_scores is None:
            self._cached_scores = self._compute_scores(None)
        return self._cached_scores

    def _compute_scores(self, excluded_fold: int | None) -> Floats:
        tuning_metric = self._tuning_metric.select_documents(self._folds != excluded_fold)
        by_part = self._totals.reshape(*self._totals.shape[:2], -1, COUNT_VECTOR_SIZE)
        by_point = by_part.swapaxes(1, 2)  # [fold, point, part, count]
        included_totals = [totals for fold, totals in enumerate(by_point) if fold != excluded_fold]
        chunks = []
        for start in range(0, len(self.points), _CHUNK_SIZE):
            chunk_totals = [totals[start : start + _CHUNK_SIZE] for totals in included_totals]
            chunks.append(tuning_metric.compute_all_scores(np.sum(chunk_totals, axis=0)))
        return np.concatenate(chunks)

    def select_point(self, scores: Floats) -> Floats:
        """Return the maximum, smoothed if `choose` is `plateau`. Ties go to the most central."""
        values = scores[:, METRICS.index(self._tuning_metric.metric)].reshape(self.shape)
        if self._is_smoothed:
            sigmas = [PLATEAU_BANDWIDTH * (count - 1) for count in self.shape]
            values = gaussian_filter(values, sigmas, mode="nearest").round(9)
        best_points = self.points[(values == values.max()).ravel()]
        distances = ((best_points - best_points.mean(0)) ** 2).sum(1)
        point: Floats = best_points[distances.argmin()]
        return point
