"""Tests of the objective function against an independent reference implementation."""

import itertools
import math

import numpy as np
import pytest
from problems import (
    TYPES,
    compute_reference_objective,
    iter_partitions,
    make_random_problem,
    make_random_weights,
)

from newstune.ilp.objective import Objective
from newstune.ilp.problem import Problem
from newstune.ilp.weights import BUILT_IN_TERMS, Weights


def make_problem(content_types, score=0.5):
    mention_count = len(content_types)
    rows = [[score] * later for later in range(mention_count)]
    return Problem(
        id="a", content_types=content_types, singleton=[False] * mention_count, scores=rows
    )


@pytest.mark.parametrize("seed", range(10))
def test_objective_matches_reference_for_every_clustering(seed):
    problem = make_random_problem(seed, 5).model_copy(update={"related": [(0, 2), (4, 1)]})
    weights = make_random_weights(seed)
    objective = Objective.from_problem(problem)
    costs = objective.compute_costs(weights.to_vector())
    unlinked_cost = compute_reference_objective(problem, weights, range(5))
    for chains in map(np.array, iter_partitions(5)):
        expected = pytest.approx(compute_reference_objective(problem, weights, chains))
        assert objective.compute_value(chains, weights.to_vector()) == expected
        assert unlinked_cost + costs.compute_total(chains) == expected


def test_objective_matches_reference_for_every_content_type_triple():
    k_l = {"M2": 1, "C1": 2, "C2": 4, "D1": 8, "D2": 16, "D3": 32, "D4": 64}
    weights = Weights(k_m=0.1, k_c=0.01, k_l=k_l)
    one_chain = np.zeros(3, int)
    for content_types in itertools.product(TYPES, repeat=3):
        problem = make_problem(content_types)
        value = Objective.from_problem(problem).compute_value(one_chain, weights.to_vector())
        assert value == pytest.approx(compute_reference_objective(problem, weights, one_chain))


@pytest.mark.parametrize(
    ("chain", "expected_count"),
    [("D1 D1 C2 NA M1 D1", 4), ("M2 D3 D4", 2), ("M1 D1 D3", 0), ("NA D1 D3", 0), ("C1 M1 C1", 0)],
)
def test_k_l_term_is_opening_run_length_times_other_type_count(chain, expected_count):
    objective = Objective.from_problem(make_problem(chain.split()))
    _, terms = objective.compute_term_values(np.zeros(len(objective), int))
    assert terms @ BUILT_IN_TERMS.get_direction("k_l") == expected_count


@pytest.mark.parametrize(("score", "chains"), [(0, [0, 0]), (1, [0, 1])])
def test_objective_clips_probabilities_of_zero_and_one(score, chains):
    objective = Objective.from_problem(make_problem(["NA", "NA"], score))
    assert objective.compute_value(np.array(chains), Weights().to_vector()) == pytest.approx(
        math.log(1e6)
    )


def test_active_weights_are_those_that_affect_some_clustering():
    active = Objective.from_problem(make_problem(["H", "C2", "D1", "D4", "M1"])).active_weights
    names = np.array(BUILT_IN_TERMS.names)
    assert names[active].tolist() == ["k_m", "k_c", "k_n", "k_l.C2", "k_l.D1"]
