"""Classification metrics, in percent, from confusion matrices indexed [..., gold, predicted]."""

from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from newstune.core.array_types import Floats, Ints

PRECISION: Final = 0
RECALL: Final = 1
F1: Final = 2
"""Indices into the first axis of the result of `stack_with_f1`."""


def divide_or_zero(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Divide elementwise, with the result 0 where `denominator` is not positive."""
    numerator, denominator = np.broadcast_arrays(
        np.asarray(numerator, float), np.asarray(denominator, float)
    )
    result: Floats = np.divide(
        numerator, denominator, out=np.zeros(numerator.shape), where=denominator > 0
    )
    return result


def stack_with_f1(precision: Floats, recall: Floats) -> Floats:
    """Stack precision, recall and their harmonic mean on a new first axis."""
    f1 = divide_or_zero(2 * precision * recall, precision + recall)
    return np.stack([precision, recall, f1])


def compute_precision_recall_f1(
    correct: ArrayLike, predicted: ArrayLike, gold: ArrayLike
) -> Floats:
    """Return precision, recall and F1, stacked on a new first axis, from item counts."""
    return stack_with_f1(
        precision=100 * divide_or_zero(correct, predicted),
        recall=100 * divide_or_zero(correct, gold),
    )


def compute_confusion_matrix(gold: ArrayLike, predicted: ArrayLike, class_count: int) -> Ints:
    """Return the [gold, predicted] confusion matrix of two arrays of class indices."""
    cell_indices = np.asarray(gold, np.int64) * class_count + np.asarray(predicted, np.int64)
    return np.bincount(cell_indices, minlength=class_count**2).reshape(class_count, class_count)


def compute_class_scores(matrix: Ints) -> Floats:
    """Return precision, recall and F1 of each class, as [measure, class]."""
    return compute_precision_recall_f1(matrix.diagonal(), matrix.sum(axis=0), matrix.sum(axis=1))


def compute_overall_scores(matrix: Ints) -> dict[str, float]:
    """Return micro F1 and the macro scores, which include classes that do not occur."""
    precision, recall, macro_f1 = compute_class_scores(matrix).mean(axis=1).tolist()
    micro_f1 = float(100 * divide_or_zero(matrix.trace(), matrix.sum()))
    return {
        "macro_f1": macro_f1,
        "micro_f1": micro_f1,
        "macro_precision": precision,
        "macro_recall": recall,
    }


def binarize_confusion_matrix(matrix: Ints, positive_classes: list[int]) -> Ints:
    """Collapse a confusion matrix to two classes: `positive_classes`, then all the others."""
    is_positive = np.isin(np.arange(len(matrix)), positive_classes)
    membership = np.stack([is_positive, ~is_positive]).astype(np.int64)
    return membership @ matrix @ membership.T
