"""Tests of cross-validated epoch selection."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import torch

from newstune.models.nn.training import TrainingMonitor
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.examples import Example
from newstune.models.profiler.validation import ValidationLabels, ValidationScorer

CONFIG = ProfilerConfig(labels=["A", "B"])


def validate_epochs(folds, is_correct_by_epoch):
    labels = np.arange(len(folds)) % 2
    gold = SimpleNamespace(labels=labels, folds=folds, is_labelled=np.ones(len(folds), bool))
    scorer, monitor = ValidationScorer(CONFIG, gold), TrainingMonitor()
    for is_correct in is_correct_by_epoch:
        predicted = np.where(is_correct, labels, 1 - labels)
        monitor.history.append(scorer.score_epoch(torch.eye(2)[predicted]))
    scorer.finalize(monitor)
    return monitor.history


def test_cv_score_selects_epoch_without_scored_fold():
    # Only fold 0 is correct in epoch 0. It is large enough to select that epoch for the others.
    folds = np.repeat(range(5), [18, 2, 2, 2, 2])
    assert validate_epochs(folds, [folds == 0, folds != 0])[0]["cv_macro_f1"] == 0
    assert validate_epochs(folds, [folds == 0])[0]["cv_macro_f1"] > 60


def test_cv_score_is_omitted_for_single_fold():
    assert "cv_macro_f1" not in validate_epochs(np.zeros(4, int), [True])[0]


def test_documents_of_one_group_share_a_fold(sample):
    documents = [replace(sample.documents[index], group=str(index // 2)) for index in range(8)]
    gold = ValidationLabels(ProfilerConfig(), [Example(document, None) for document in documents])
    assert gold.folds.tolist() == (gold.document_indices // 2).tolist()
