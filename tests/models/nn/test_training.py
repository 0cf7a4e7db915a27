"""Tests of the training loop."""

import pytest

from newstune.models.nn.training import DivergenceError, TrainingMonitor
from newstune.models.profiler.config import ProfilerConfig


def test_training_stops_on_monitor_request_and_raises_on_divergence(profiler_datasets, encoder):
    monitor = TrainingMonitor(should_continue=lambda progress, best: progress < 0.25)
    profiler_datasets.train(ProfilerConfig(encoder=encoder), 0, monitor)
    assert (len(monitor.history), monitor.stopped) == (2, True)
    with pytest.raises(DivergenceError):
        profiler_datasets.train(ProfilerConfig(encoder=encoder, learning_rate=1e30), 0)


@pytest.mark.parametrize("averaging", [0, 1])
def test_training_is_deterministic_per_seed_and_keeps_best_epoch(
    profiler_datasets, encoder, averaging
):
    config = ProfilerConfig(encoder=encoder, learning_rate=0.03, width=16, averaging=averaging)
    monitor = TrainingMonitor()
    model = profiler_datasets.train(config, 1, monitor)
    weights = model.serialize().weights
    assert profiler_datasets.train(config, 1).serialize().weights == weights
    assert profiler_datasets.train(config, 2).serialize().weights != weights
    best = max(scores["macro_f1"] for scores in monitor.history)
    assert model.compute_scores(profiler_datasets.get_examples(config, "dev"))["macro_f1"] == best
