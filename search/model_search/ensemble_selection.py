"""Greedy ensemble selection with replacement (Caruana et al., 2004), as in AutoGluon."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from newstune.core.array_types import Floats, Ints
from newstune.metrics.classification import compute_confusion_matrix
from newstune.metrics.intervals import Estimate, estimate_difference
from newstune.models.nn.training import Scores
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.metrics import compute_metric_from_counts, compute_task_scores
from newstune.models.profiler.validation import ValidationLabels, predict_held_out

_MAX_ENSEMBLE_SIZE = 20
_MIN_PROBABILITY = 1e-6


@dataclass(frozen=True)
class EnsembleEstimate:
    """The cross-validated scores of ensemble selection, and its gain over the baselines."""

    scores: Scores
    gain: Estimate


class EnsembleSelector:
    """Selects ensemble members from trained replicates by log loss on the validation data.

    Args:
        replicate_probabilities: One array [1 + fold, sentence, class] per replicate: at its best
            epoch, then at the epoch selected without each fold. A replicate of an earlier release
            has only the first of these.
        gold: The validation labels and folds.
        config: Provides the task and its classes.
    """

    def __init__(
        self,
        replicate_probabilities: Sequence[Floats],
        gold: ValidationLabels,
        config: ProfilerConfig,
    ) -> None:
        self._replicate_probabilities = replicate_probabilities
        self._gold = gold
        self._config = config

    def select_members(self, without_fold: int | None = None) -> Counter[int]:
        """Return each selected replicate's count, by index. `without_fold` is held out, if set."""
        sentence_indices = np.flatnonzero(self._gold.folds != without_fold)
        epoch_index = 0 if without_fold is None else 1 + without_fold
        labels = self._gold.labels[sentence_indices]
        gold_probabilities = np.array(
            [
                probabilities[epoch_index, sentence_indices, labels]
                for probabilities in self._replicate_probabilities
            ],
            np.float32,
        )
        selected_indices: list[int] = []
        losses = []
        probability_sum = np.full(gold_probabilities.shape[1], _MIN_PROBABILITY, np.float32)
        for ensemble_size in range(1, _MAX_ENSEMBLE_SIZE + 1):
            ensemble_probabilities = (probability_sum + gold_probabilities) / ensemble_size
            replicate_losses = -np.log(ensemble_probabilities).mean(1)
            selected_indices.append(int(replicate_losses.argmin()))
            losses.append(replicate_losses.min())
            probability_sum += gold_probabilities[selected_indices[-1]]
        return Counter(selected_indices[: 1 + np.argmin(losses)])

    def cross_validate(self, baselines: Sequence[Floats]) -> EnsembleEstimate | None:
        """Score each fold with the members and epochs selected on the other folds.

        Args:
            baselines: The probabilities of the replicates that the gain is measured against,
                by their mean score.

        Returns:
            None with one fold, or if a replicate lacks the epochs selected without each fold.
        """
        gold = self._gold
        folds = np.unique(gold.folds).tolist()
        if len(folds) < 2 or any(
            len(probabilities) == 1 for probabilities in self._replicate_probabilities
        ):
            return None
        predicted = np.zeros_like(gold.labels)
        for fold in folds:
            is_held_out = gold.folds == fold
            selected_indices = self.select_members(without_fold=fold).elements()
            probability_sum = np.sum(
                [
                    self._replicate_probabilities[index][1 + fold, is_held_out]
                    for index in selected_indices
                ],
                0,
                float,
            )
            predicted[is_held_out] = probability_sum.argmax(1)

        config = self._config
        confusion_matrix = compute_confusion_matrix(gold.labels, predicted, len(config.classes))
        counts_by_baseline = [
            self._count_predictions(predict_held_out(probabilities, gold.folds))
            for probabilities in baselines
        ]
        baseline_counts = np.stack(counts_by_baseline, 1)
        ensemble_counts = np.broadcast_to(
            self._count_predictions(predicted)[:, None], baseline_counts.shape
        )

        def compute_mean_score(counts: Floats) -> Floats:
            sample_scores: Floats = compute_metric_from_counts(counts, config.task).mean(1)
            return sample_scores

        gain = estimate_difference(
            ensemble_counts, baseline_counts, gold.groups, compute_mean_score
        )
        return EnsembleEstimate(
            compute_task_scores(confusion_matrix, config.task, config.classes), gain
        )

    def _count_predictions(self, predicted: Ints) -> Floats:
        """Return [document, count, class], where the counts are correct, predicted and gold."""
        gold = self._gold
        counts = np.zeros((3, len(gold.groups), len(self._config.classes)))
        correct_counts, predicted_counts, gold_counts = counts
        np.add.at(correct_counts, (gold.document_indices, gold.labels), predicted == gold.labels)
        np.add.at(predicted_counts, (gold.document_indices, predicted), 1)
        np.add.at(gold_counts, (gold.document_indices, gold.labels), 1)
        return counts.swapaxes(0, 1)
