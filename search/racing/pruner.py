"""Pruning thresholds, which stop a candidate's first replicate early.

A training run has a checkpoint at each tenth of its epochs. It continues past checkpoint t only if

    best score so far  >=  leader's mean - seed_std - gain(t)

where gain(t) is the 60% quantile of the improvement of complete runs after checkpoint t. The right
side is the threshold. It is sent with the spec, and `ReplicateSpec.should_continue` applies it.
"""

import math
from collections import deque

import numpy as np

from newstune.search.racing.replicates import CHECKPOINT_COUNT, ReplicateResult

_GAIN_QUANTILE = 0.6
_MIN_CURVES = 4
_MAX_CURVES = 200


class Pruner:
    """Estimates from the latest learning curves how much a training run can still improve."""

    def __init__(self, metric: str) -> None:
        self._metric = metric
        self._gains: deque[list[float]] = deque(maxlen=_MAX_CURVES)  # [curve, checkpoint]

    def add_learning_curve(self, replicate: ReplicateResult) -> None:
        """Record a learning curve. Incomplete ones are skipped, as they understate the gains."""
        if replicate.stopped or replicate.error:
            return
        curve = [scores[self._metric] for scores in replicate.history]
        gains = []
        for checkpoint in range(CHECKPOINT_COUNT):
            epoch_count = len(curve) * checkpoint // CHECKPOINT_COUNT
            best_so_far = max(curve[:epoch_count], default=-math.inf)
            gains.append(replicate.score - best_so_far)
        self._gains.append(gains)

    def compute_thresholds(self, leader_mean: float, seed_std: float) -> tuple[float, ...]:
        """Return a threshold per checkpoint, or () with fewer than `_MIN_CURVES` curves."""
        if len(self._gains) < _MIN_CURVES:
            return ()
        # A gain is infinite before the first epoch, so the quantile must not interpolate.
        gains = np.quantile(list(self._gains), _GAIN_QUANTILE, axis=0, method="higher")
        thresholds = leader_mean - seed_std - gains
        return tuple(thresholds.tolist())
