"""Greedy ensemble selection on synthetic probabilities."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from newstune.models.profiler.config import ProfilerConfig
from newstune.search.model_search.ensemble_selection import EnsembleSelector

DOCUMENT_COUNT = 20
FOLD_COUNT = 5
CONFIG = ProfilerConfig(labels=["a", "b", "c"])
GROUPS = [str(index) for index in range(DOCUMENT_COUNT)]


def make_gold(rng, sentence_count, fold_count=FOLD_COUNT):
    documents = np.arange(sentence_count) % DOCUMENT_COUNT
    labels = rng.integers(3, size=sentence_count)
    folds = documents % fold_count
    return SimpleNamespace(labels=labels, document_indices=documents, groups=GROUPS, folds=folds)


def make_probabilities(rng, gold, signal):
    odds = np.exp(rng.normal(size=(len(gold.labels), 3)) + signal * np.eye(3)[gold.labels])
    return np.stack([odds / odds.sum(1, keepdims=True)] * (1 + FOLD_COUNT))


@pytest.mark.parametrize("seed", range(5))
def test_select_members_is_close_to_optimal_mixture(seed):
    rng = np.random.default_rng(seed)
    gold = make_gold(rng, 300)
    replicate_probabilities = [
        make_probabilities(rng, gold, signal) for signal in (1.5, 1.2, 1.0, -1)
    ]

    def compute_loss(indices):
        mean = np.mean([replicate_probabilities[index][0] for index in indices], 0)
        return -np.log(mean[np.arange(300), gold.labels]).mean()

    selected = EnsembleSelector(replicate_probabilities, gold, CONFIG).select_members()
    best_loss = min(map(compute_loss, itertools.combinations_with_replacement(range(4), 12)))
    assert compute_loss(list(selected.elements())) < best_loss + 0.002
    assert 3 not in selected


def test_cross_validate_reports_gain_for_independent_errors():
    rng = np.random.default_rng(0)
    gold = make_gold(rng, 1000)
    replicate_probabilities = [make_probabilities(rng, gold, signal=1) for _ in range(8)]
    estimate = EnsembleSelector(replicate_probabilities, gold, CONFIG).cross_validate(
        baselines=replicate_probabilities[:2]
    )
    assert 10 < estimate.gain.low < estimate.gain.value < estimate.gain.high


def test_cross_validate_reports_chance_level_for_random_replicates():
    rng = np.random.default_rng(0)
    gold = make_gold(rng, 100)
    replicate_probabilities = [make_probabilities(rng, gold, signal=0) for _ in range(500)]
    selector = EnsembleSelector(replicate_probabilities, gold, CONFIG)
    mean = np.mean(
        [replicate_probabilities[index][0] for index in selector.select_members().elements()], 0
    )
    assert (mean.argmax(1) == gold.labels).mean() > 0.5
    assert selector.cross_validate(replicate_probabilities[:1]).scores["micro_f1"] < 43


def test_cross_validate_returns_none_for_single_fold():
    rng = np.random.default_rng(0)
    gold = make_gold(rng, 40, fold_count=1)
    replicate_probabilities = [make_probabilities(rng, gold, signal=1)]
    assert (
        EnsembleSelector(replicate_probabilities, gold, CONFIG).cross_validate(
            replicate_probabilities
        )
        is None
    )


def test_cross_validate_uses_epochs_selected_without_each_fold():
    rng = np.random.default_rng(0)
    gold = make_gold(rng, 300)
    probabilities = make_probabilities(rng, gold, signal=0)
    probabilities[0] = np.eye(3)[gold.labels]  # the epoch chosen on all folds fits them perfectly
    assert (
        EnsembleSelector([probabilities], gold, CONFIG)
        .cross_validate([probabilities])
        .scores["micro_f1"]
        < 43
    )
    assert (
        EnsembleSelector([probabilities, probabilities[:1]], gold, CONFIG).cross_validate(
            [probabilities]
        )
        is None
    )
