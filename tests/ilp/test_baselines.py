"""Tests of the baseline clusterings and the shuffled content type control."""

import pytest
from problems import make_random_problem

from newstune.ilp.baselines import cluster_by_lemma, cluster_greedily, shuffle_content_types
from newstune.ilp.problem import Problem

PROBLEM = Problem(
    id="a",
    content_types=["H", "M1", "C1", "D1", "D3"],
    singleton=[False] * 5,
    scores=[[], [0.5], [0.9, 0.8], [0.1, 0.51, 0.2], [0.3, 0.1, 0.4, 0.2]],
    lemmas=["say", "vote", "vote", "say", "win"],
)


def test_cluster_greedily_links_only_best_antecedent_above_threshold():
    assert cluster_greedily(PROBLEM) == [0, 1, 0, 1, 2]
    assert cluster_greedily(PROBLEM, threshold=0.6) == [0, 1, 0, 2, 3]
    assert cluster_greedily(PROBLEM, threshold=0.3) == [0, 0, 0, 0, 0]


def test_cluster_by_lemma_links_equal_lemmas_and_requires_lemmas():
    assert cluster_by_lemma(PROBLEM) == [0, 1, 1, 0, 2]
    with pytest.raises(ValueError, match="p0 has no lemmas"):
        cluster_by_lemma(make_random_problem(0, 3))


def test_shuffle_content_types_is_deterministic_and_skips_headline():
    content_types = ["H", "H", "M1", "M2", "C1", "C2", "D1", "D2", "D3", "D4", "NA"]
    problem = make_random_problem(0, 11).model_copy(update={"content_types": content_types})
    shuffled = shuffle_content_types(problem)
    assert shuffled.content_types[:2] == ["H", "H"]
    assert shuffled.content_types != content_types
    assert sorted(shuffled.content_types) == sorted(content_types)
    assert shuffled.scores == problem.scores
    assert shuffle_content_types(problem) == shuffled
