"""Scoring and selection of a profiler's epochs on the validation documents."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from newstune.core.array_types import Bools, Floats, Ints
from newstune.corpus.document_groups import assign_groups
from newstune.corpus.splits import make_folds
from newstune.metrics.classification import compute_confusion_matrix
from newstune.models.nn.training import UNLABELLED, Scores, TrainingMonitor
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.examples import Example
from newstune.models.profiler.metrics import VALIDATION_FOLD_COUNT, compute_task_scores


class ValidationLabels:
    """The gold labels and folds of the labelled validation sentences.

    Attributes:
        is_labelled: [segment], over all documents.
        labels: [labelled sentence]: class indices.
        document_indices: [labelled sentence]
        groups: [document]: the group of each document.
        folds: [labelled sentence]: 0-based fold indices. A group is never split across folds.
    """

    def __init__(self, config: ProfilerConfig, examples: Sequence[Example]) -> None:
        labels_by_document = [example.segments.get_gold_labels(config) for example in examples]
        labels = np.concatenate(labels_by_document)
        document_indices = np.repeat(
            np.arange(len(examples)),
            [len(document_labels) for document_labels in labels_by_document],
        )
        self.is_labelled = labels != UNLABELLED
        self.labels: Ints = labels[self.is_labelled]
        self.document_indices: Ints = document_indices[self.is_labelled]
        self.groups = assign_groups(example.document for example in examples)
        document_folds = np.array(make_folds(self.groups, VALIDATION_FOLD_COUNT))
        self.folds: Ints = document_folds[self.document_indices]


class ValidationScorer:
    """Scores the epochs of one training run.

    It stores probabilities as [1 + fold, sentence, class]: first those of the best epoch overall,
    then for each fold those of the epoch that is best on the other folds.
    """

    def __init__(self, config: ProfilerConfig, gold: ValidationLabels) -> None:
        self._config = config
        self._gold = gold
        self._fold_count = int(gold.folds.max()) + 1
        self._best_scores = np.full(1 + self._fold_count, -np.inf)
        shape = (1 + self._fold_count, len(gold.labels), len(config.classes))
        self._best_probabilities: Floats = np.zeros(shape, np.float32)

    def score_epoch(self, segment_probabilities: Tensor) -> Scores:
        """Score one epoch's probabilities, [segment, class], and store them if they are best."""
        gold = self._gold
        probabilities = segment_probabilities.numpy()[gold.is_labelled]
        predicted = probabilities.argmax(1)
        scores = self._score_sentences(predicted)
        metric_values = [scores[self._config.metric]]
        for fold in range(self._fold_count):
            metric_values.append(
                self._score_sentences(predicted, gold.folds != fold)[self._config.metric]
            )
        self._best_probabilities[np.greater(metric_values, self._best_scores)] = probabilities
        self._best_scores = np.maximum(self._best_scores, metric_values)
        return scores

    def _score_sentences(self, predicted: Ints, mask: Bools | slice = slice(None)) -> Scores:
        config = self._config
        matrix = compute_confusion_matrix(
            self._gold.labels[mask], predicted[mask], len(config.classes)
        )
        return compute_task_scores(matrix, config.task, config.classes)

    def finalize(self, monitor: TrainingMonitor) -> None:
        """Set `monitor.probabilities`, and add `cv_<metric>` to the best epoch's scores.

        The best epoch's score has a selection bias. `cv_<metric>` scores each fold at the epoch
        selected on the other folds, so it is omitted if there is only one fold.
        """
        metric = self._config.metric
        monitor.probabilities = self._best_probabilities
        if self._fold_count > 1:
            predicted = predict_held_out(self._best_probabilities, self._gold.folds)
            best_epoch = max(monitor.history, key=lambda scores: scores[metric])
            best_epoch[f"cv_{metric}"] = self._score_sentences(predicted)[metric]


def predict_held_out(probabilities: Floats, folds: Ints) -> Ints:
    """Predict each sentence at the epoch selected without its fold. See `ValidationScorer`."""
    predicted: Ints = probabilities[1 + folds, np.arange(len(folds))].argmax(1)
    return predicted
