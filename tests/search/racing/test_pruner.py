"""Pruning thresholds, and their application to a replicate."""

import math

import pytest

from newstune.search.racing.pruner import Pruner
from newstune.search.racing.replicates import ReplicateResult, ReplicateSpec


def make_replicate_from_curve(curve, **fields):
    return ReplicateResult(0, 0, max(curve), [{"f1": score} for score in curve], **fields)


def compute_test_thresholds(replicates):
    """Return the thresholds for a leader mean of 60 and a `seed_std` of 2."""
    pruner = Pruner("f1")
    for result in replicates:
        pruner.add_learning_curve(result)
    return pruner.compute_thresholds(60, 2)


def test_threshold_subtracts_seed_std_and_gain_quantile():
    curves = [make_replicate_from_curve([40, 40 + gain]) for gain in range(1, 7)]
    # Two epochs: the first ends at the fifth checkpoint. The 60% quantile of 1 to 6 is 4.
    assert compute_test_thresholds(curves) == (-math.inf,) * 5 + (60 - 2 - 4,) * 5


def test_gain_is_relative_to_best_score_so_far():
    assert compute_test_thresholds([make_replicate_from_curve([40, 10, 43])] * 4)[-1] == 60 - 2 - 3


def test_thresholds_are_empty_with_fewer_than_four_complete_curves():
    complete = [make_replicate_from_curve([40, 41])] * 3
    incomplete = [
        make_replicate_from_curve([40], stopped=True),
        ReplicateResult(0, 0, error="diverged"),
    ]
    assert compute_test_thresholds(complete + incomplete) == ()


def test_thresholds_use_only_latest_curves():
    old_curves = [make_replicate_from_curve([40, 50])] * 200
    recent_curves = [make_replicate_from_curve([40, 41])] * 200
    assert compute_test_thresholds(old_curves + recent_curves)[-1] == 60 - 2 - 1


@pytest.mark.parametrize(
    ("progress", "threshold"), [(0.1, 1), (0.25, 2), (0.7 - 0.4, 3), (0.99, 9)]
)
def test_should_continue_compares_with_last_checkpoint_threshold(progress, threshold):
    spec = ReplicateSpec(0, 0, {}, thresholds=tuple(range(10)))
    assert spec.should_continue(progress, threshold)
    assert not spec.should_continue(progress, threshold - 0.01)
    assert spec.should_continue(progress, None)
