import pytest

from newstune.core.relations import CHILD, COREFERENT, NONE, PARENT, SISTER, compute_relation_matrix
from newstune.metrics.classification import compute_confusion_matrix
from newstune.metrics.relations import compute_relation_confusion, compute_relation_scores


def score_pairs(*gold_and_predicted):
    gold, predicted = zip(*gold_and_predicted, strict=True)
    return compute_relation_scores(compute_confusion_matrix(gold, predicted, 5))


def test_relation_confusion_counts_each_pair_once():
    matrix = compute_relation_confusion(
        compute_relation_matrix([0, 0, 1], []), compute_relation_matrix([0, 1, 2], [])
    )
    assert (matrix.sum(), matrix[COREFERENT, NONE], matrix[NONE, NONE]) == (3, 1, 2)


def test_blanc_ignores_direction_and_excludes_unrelated_class():
    correct_pairs = [(NONE, NONE), (NONE, NONE), (CHILD, CHILD), (COREFERENT, COREFERENT)]
    scores = score_pairs(*correct_pairs, (PARENT, CHILD), (SISTER, NONE))
    expected_sister_blanc = 100 * (0 + 10 / 11) / 2
    assert (scores["blanc_fc"], scores["blanc_sp"], scores["directed_f1"]) == (100, 100, 50)
    assert scores["blanc_ss"] == pytest.approx(expected_sister_blanc)
    assert scores["blanc"] == pytest.approx((100 + 100 + expected_sister_blanc) / 3)


def test_missed_parent_links_lower_recall_but_not_precision():
    scores = score_pairs((PARENT, PARENT), (CHILD, NONE), (CHILD, NONE), (PARENT, NONE))
    assert (scores["sp_positive_precision"], scores["sp_positive_recall"]) == (100, 25)
    assert scores["directed_f1"] == pytest.approx(40)
