"""Tuning of a system's link threshold. All systems are tuned by the same procedure.

A threshold is represented by its log odds, the offset, which the ILP adds to every link's cost.
"""

from collections.abc import Callable
from typing import Final

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from newstune.core.array_types import Floats
from newstune.search.weight_search.evaluator import TuningMetric, WeightEvaluator

_MAX_OFFSET: Final = 8.0
_THRESHOLD_DIGITS: Final = 4
_STEPS_PER_STD: Final = 10  # per standard deviation of the pairs' log odds
_STEP_RANGE: Final = (1 / 64, 1 / 4)
_BLOCK_STEPS: Final = 4
_MAX_BLOCKS: Final = 16
_MAX_SCORE_DROP: Final = 2.0  # the scan of a side stops this many points below the best score
_SMOOTHING_STEPS: Final = 2.0

type CountsByOffset = Callable[[Floats], Floats]
"""Maps [offset] to a system's [offset, document, count]."""


def to_link_threshold(offset: float) -> float:
    """Convert `offset` to the link threshold probability, rounded as in an export."""
    return round(float(expit(offset)), _THRESHOLD_DIGITS)


def tune_ilp_offset(
    evaluator: WeightEvaluator, tuning_metric: TuningMetric, weights: Floats
) -> float:
    """Return the best offset for the ILP at the weight vector `weights`."""
    return tune_offset(
        evaluator,
        tuning_metric,
        lambda offsets: evaluator.compute_counts_at_offsets(weights, offsets),
    )


def compute_counts_at_tuned_offset(
    evaluator: WeightEvaluator, tuning_metric: TuningMetric, weights: Floats
) -> Floats:
    """Return the ILP's [document, count] at the weight vector `weights` and its best offset."""
    offset = tune_ilp_offset(evaluator, tuning_metric, weights)
    counts: Floats = evaluator.compute_counts_at_offsets(weights, np.array([offset]))[0]
    return counts


def tune_offset(
    evaluator: WeightEvaluator, tuning_metric: TuningMetric, compute_counts: CountsByOffset
) -> float:
    """Return the offset that maximizes the smoothed score. Ties go to the offset nearest to 0.

    The scan moves outwards only until the score has dropped on both sides, because offsets that
    link almost every pair are slow to solve. The unsmoothed maximum would mostly be noise.
    """
    start, step = _plan_scan(evaluator)
    scores: dict[float, float] = {}
    steps = np.arange(-2 * _BLOCK_STEPS, 2 * _BLOCK_STEPS + 1)
    for _ in range(_MAX_BLOCKS):
        offsets = start + step * steps
        offsets = offsets[np.abs(offsets) <= _MAX_OFFSET]
        if not len(offsets):
            break
        values = tuning_metric.compute_score(tuning_metric.sum_by_part(compute_counts(offsets)))
        scores.update(zip(offsets.tolist(), values.tolist(), strict=True))
        min_score = max(scores.values()) - _MAX_SCORE_DROP
        next_steps = [
            (end - start) / step + side * distance
            for side, end in ((-1, min(scores)), (1, max(scores)))
            if scores[end] >= min_score
            for distance in range(1, _BLOCK_STEPS + 1)
        ]
        steps = np.array(next_steps)

    offsets, values = np.array(sorted(scores.items())).T
    smoothed = gaussian_filter1d(values, _SMOOTHING_STEPS, mode="nearest").round(9)
    return float(min(offsets[smoothed == smoothed.max()], key=abs))


def _plan_scan(evaluator: WeightEvaluator) -> tuple[float, float]:
    """Return the first offset and the step, which follow the location and scale of the scores.

    At the first offset, as many pairs score above the threshold as corefer. The step is a power of
    two that divides it, so that scans on overlapping documents share their solves.
    """
    log_odds = np.concatenate([document.pair_log_odds for document in evaluator.documents])
    if not len(log_odds):
        return 0.0, _STEP_RANGE[1]
    step = 2 ** np.round(np.log2(np.clip(log_odds.std() / _STEPS_PER_STD, *_STEP_RANGE)))
    coreferent_pairs = sum(document.coreferent_pair_count for document in evaluator.documents)
    start = np.quantile(log_odds, 1 - coreferent_pairs / len(log_odds))
    return float(step * np.round(np.clip(start, -_MAX_OFFSET, _MAX_OFFSET) / step)), float(step)
