"""Metrics of pairwise relations: one-versus-rest BLANC for each class (Araki et al., 2014)."""

import numpy as np

from newstune.core.array_types import Ints
from newstune.core.relations import CHILD, INVERSE_RELATIONS, PARENT, RELATION_CLASSES
from newstune.metrics.classification import (
    F1,
    binarize_confusion_matrix,
    compute_class_scores,
    compute_confusion_matrix,
    compute_precision_recall_f1,
)


def compute_relation_confusion(gold: Ints, predicted: Ints) -> Ints:
    """Return the confusion matrix of two [mention, mention] matrices, counting each pair once."""
    pairs = np.triu_indices(len(gold), 1)
    return compute_confusion_matrix(gold[pairs], predicted[pairs], len(INVERSE_RELATIONS))


def compute_relation_scores(matrix: Ints, subevents: bool = True) -> dict[str, float]:
    """Return the relation scores of a confusion matrix, by name.

    Args:
        matrix: The [gold, predicted] counts of relations.
        subevents: If False, only the classes FC and NC are scored.

    Returns:
        The BLANC of each class, such as `blanc_fc`, their mean without NC as `blanc`, the
        parent-child F1 as `directed_f1`, and precisions and recalls. `blanc_sp` ignores direction.
    """
    related_classes = ["fc", "sp", "ss"] if subevents else ["fc"]
    # For each class: [precision, recall, F1] of its pairs (positive) and of all others (negative).
    binary_scores = {
        name: compute_class_scores(binarize_confusion_matrix(matrix, RELATION_CLASSES[name]))
        for name in [*related_classes, "nc"]
    }
    blanc = {name: float(measures[F1].mean()) for name, measures in binary_scores.items()}

    scores = {"blanc": float(np.mean([blanc[name] for name in related_classes]))}
    for name, value in blanc.items():
        scores[f"blanc_{name}"] = value
    if subevents:
        scores["directed_f1"] = _compute_directed_f1(matrix)
    for name, (precision, recall, _) in binary_scores.items():
        for index, polarity in enumerate(["positive", "negative"]):
            scores[f"{name}_{polarity}_precision"] = float(precision[index])
            scores[f"{name}_{polarity}_recall"] = float(recall[index])
    return scores


def _compute_directed_f1(matrix: Ints) -> float:
    """Return the F1 of the parent-child pairs. A reversed pair counts as an error."""
    directions = [PARENT, CHILD]
    correct = matrix.diagonal()[directions].sum()
    predicted = matrix[:, directions].sum()
    gold = matrix[directions].sum()
    return float(compute_precision_recall_f1(correct, predicted, gold)[F1])
