"""Tests of the local search heuristic."""

import numpy as np
from problems import make_random_problem, make_random_weights

from newstune.ilp.exact.exact_solver import solve_points
from newstune.ilp.objective import Objective
from newstune.ilp.problem import Problem
from newstune.ilp.weights import Weights


def solve_by_local_search(costs):
    """Return the local search result, by running the exact solver with a step limit of 0."""
    chains, _ = solve_points(costs.links[None], costs.penalty[None], *costs[2:], 0)
    return chains[0]


def test_local_search_result_is_optimal_under_single_moves():
    for seed in range(10):
        problem = make_random_problem(seed, 20, spread=0.5, bias=0)
        costs = Objective.from_problem(problem).compute_costs(
            make_random_weights(seed).to_vector() / 4
        )
        chains = solve_by_local_search(costs)
        min_neighbor_cost = np.inf
        for mention in range(len(chains)):
            for chain in range(len(chains) + 1):
                neighbor = chains.copy()
                neighbor[mention] = chain
                min_neighbor_cost = min(min_neighbor_cost, costs.compute_total(neighbor))
        assert costs.compute_total(chains) <= min_neighbor_cost + 1e-9


def test_local_search_links_nothing_when_penalty_exceeds_link_gain():
    problem = Problem(id="a", content_types=["D1", "D3"], singleton=[True] * 2, scores=[[], [0.9]])
    objective = Objective.from_problem(problem)
    for k_l, expected_chains in [(1, [0, 0]), (5, [0, 1])]:
        costs = objective.compute_costs(Weights(k_l=k_l).to_vector())
        assert solve_by_local_search(costs).tolist() == expected_chains
