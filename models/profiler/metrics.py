"""Profiler metrics, in percent, computed from confusion matrices."""

from collections.abc import Sequence

import numpy as np

from newstune.core.array_types import Floats, Ints
from newstune.core.content_types import CONTENT_TYPES
from newstune.metrics.classification import (
    F1,
    compute_class_scores,
    compute_overall_scores,
    compute_precision_recall_f1,
)
from newstune.models.nn.training import Scores
from newstune.models.profiler.config import SPEECH_CLASSES, Task

VALIDATION_FOLD_COUNT = 5


def compute_task_scores(matrix: Ints, task: Task, classes: Sequence[str] = CONTENT_TYPES) -> Scores:
    """Return the overall scores, plus the speech scores or the F1 of each of `classes`."""
    precision, recall, f1 = compute_class_scores(matrix).tolist()
    if task == "speech":
        speech_index = SPEECH_CLASSES.index("speech")
        speech_scores = {
            "f1": f1[speech_index],
            "precision": precision[speech_index],
            "recall": recall[speech_index],
        }
        return speech_scores | compute_overall_scores(matrix)
    class_scores = {f"f1_{label}": value for label, value in zip(classes, f1, strict=True)}
    return compute_overall_scores(matrix) | class_scores


def compute_metric_from_counts(counts: Floats, task: Task) -> Floats:
    """Map [..., count, class] to the task's metric. The counts are correct, predicted and gold."""
    f1: Floats = compute_precision_recall_f1(*np.moveaxis(counts, -2, 0))[F1]
    return f1[..., SPEECH_CLASSES.index("speech")] if task == "speech" else f1.mean(-1)
