import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from newstune.metrics.classification import (
    binarize_confusion_matrix,
    compute_confusion_matrix,
    compute_overall_scores,
)


def test_overall_scores_include_absent_classes():
    gold, predicted = np.random.default_rng(0).integers(0, 7, (2, 200))

    def compute_reference_scores(average):
        options = {"labels": range(9), "average": average, "zero_division": 0}
        *measures, _support = precision_recall_fscore_support(gold, predicted, **options)
        return [100 * measure for measure in measures]

    precision, recall, macro_f1 = compute_reference_scores("macro")
    _, _, micro_f1 = compute_reference_scores("micro")
    expected = {
        "macro_f1": macro_f1,
        "micro_f1": micro_f1,
        "macro_precision": precision,
        "macro_recall": recall,
    }
    assert compute_overall_scores(compute_confusion_matrix(gold, predicted, 9)) == pytest.approx(
        expected, rel=1e-9
    )


def test_binarize_confusion_matrix_merges_positive_classes():
    matrix = compute_confusion_matrix(
        gold=[0, 0, 0, 1, 2, 2], predicted=[2, 0, 1, 1, 1, 2], class_count=3
    )
    assert binarize_confusion_matrix(matrix, [0, 2]).tolist() == [[3, 2], [0, 1]]
