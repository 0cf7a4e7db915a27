"""Tests of the built-in solver on small problems whose K_L weights are as large as link costs."""

import itertools
from functools import cache

import numpy as np
import pytest
from numba import njit
from problems import iter_partitions

from newstune.ilp.exact.components import find_components
from newstune.ilp.exact.exact_solver import SOLVED, solve_points
from newstune.ilp.objective import Objective
from newstune.ilp.problem import Problem
from newstune.ilp.weights import Weights

MENTION_COUNT = 7
CONTENT_TYPES = ["D1", "D3", "C2", "M1"]
CLUSTERINGS = np.array(list(iter_partitions(MENTION_COUNT)))
LINKED = CLUSTERINGS[:, :, None] == CLUSTERINGS[:, None, :]  # [clustering, mention, mention]


@njit
def call_find_components(costs):
    """Call `find_components`, which has no Python wrapper."""
    return find_components(costs)


def solve_with_step_limit(costs, max_steps):
    chains, unsolved = solve_points(costs.links[None], costs.penalty[None], *costs[2:], max_steps)
    return chains[0], unsolved[0]


def make_problem(content_types, links):
    """Return a problem whose links have the costs in the lower triangle of `links`."""
    mention_count = len(content_types)
    probabilities = 1 / (1 + np.exp(links))
    scores = [probabilities[later, :later].tolist() for later in range(mention_count)]
    return Problem(
        id="a", content_types=content_types, singleton=[True] * mention_count, scores=scores
    )


class BruteForceCase:
    """A random problem, with the cost of each of its clusterings from the documented terms."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        types = rng.choice(CONTENT_TYPES, MENTION_COUNT, p=[0.45, 0.3, 0.15, 0.1])
        k_l = dict(zip(["D1", "D3", "C2"], rng.exponential(1.5, 3), strict=True))
        # Most links are either strong or slightly costly, so that exemptions are often optimal.
        is_strong = rng.random((MENTION_COUNT, MENTION_COUNT)) < rng.uniform(0.1, 0.6)
        strong = -rng.uniform(0, 6, (MENTION_COUNT, MENTION_COUNT))
        costly = rng.uniform(0, rng.uniform(0.2, 4), (MENTION_COUNT, MENTION_COUNT))
        links = np.where(is_strong, strong, costly)
        problem = make_problem(types.tolist(), links)
        self.costs = Objective.from_problem(problem).compute_costs(Weights(k_l=k_l).to_vector())

        self.totals = np.zeros(len(CLUSTERINGS))
        for earlier, later in itertools.combinations(range(MENTION_COUNT), 2):
            self.totals += LINKED[:, earlier, later] * links[later, earlier]
        for mention, code in enumerate(types):
            other_type_links = LINKED[:, mention] & (types != code)
            is_exempt = other_type_links[:, :mention].any(axis=1)
            count = (other_type_links & (types != "M1"))[:, mention:].sum(axis=1)
            self.totals += np.where(is_exempt, 0, k_l.get(code, 0) * count)


@cache
def get_cases():
    return [BruteForceCase(seed) for seed in range(1500)]


def test_exact_solver_matches_brute_force_optimum():
    for case in get_cases():
        chains, unsolved = solve_with_step_limit(case.costs, 10**9)
        assert (unsolved == SOLVED).all()
        assert case.costs.compute_total(chains) == pytest.approx(case.totals.min(), abs=1e-6)


def test_exact_solver_is_optimal_or_reports_unsolved_at_any_step_limit():
    outcomes = set()
    for seed, case in enumerate(get_cases()):
        chains, unsolved = solve_with_step_limit(case.costs, seed * 7 % 3000)
        is_proven = (unsolved == SOLVED).all()
        outcomes.add(is_proven)
        if is_proven:
            assert case.costs.compute_total(chains) == pytest.approx(case.totals.min(), abs=1e-6)
    assert outcomes == {True, False}


def test_find_components_never_splits_an_optimal_chain():
    multi_component_count = 0
    for case in get_cases():
        components = call_find_components(case.costs)
        optimum = CLUSTERINGS[case.totals.argmin()]
        for chain in set(optimum):
            assert len(set(components[optimum == chain])) == 1
        if len(set(components)) > 1:
            multi_component_count += 1
    assert multi_component_count > 100


def test_exact_solver_marks_whole_component_unsolved_at_step_limit():
    for case in get_cases()[:100]:
        components = call_find_components(case.costs)
        is_isolated = np.bincount(components)[components] == 1
        _, unsolved = solve_with_step_limit(case.costs, 0)
        assert unsolved.tolist() == np.where(is_isolated, SOLVED, components).tolist()


@pytest.mark.parametrize(
    ("content_types", "link_cost"),
    [
        ("M1 D1 D3 D3", 1.5),  # the link to D1 costs more than one penalty, and saves two
        ("D1 M1 D1 D3 D3", 0.3),  # it ends the opening run early, and so exempts the second D1
    ],
)
def test_exact_solver_accepts_costly_links_that_lower_the_penalty(content_types, link_cost):
    types = content_types.split()
    mention_count = len(types)
    main_event = types.index("M1")
    links = np.full((mention_count, mention_count), -5.0)
    links[main_event] = 0.01
    links[main_event, main_event + 1] = link_cost
    links[:, main_event] = links[main_event]
    problem = make_problem(types, links)
    chains, _ = solve_with_step_limit(
        Objective.from_problem(problem).compute_costs(Weights(k_l=1).to_vector()), 10**9
    )
    assert chains.tolist() == [0] * mention_count
