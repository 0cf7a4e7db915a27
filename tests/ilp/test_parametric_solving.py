"""Tests of parametric solving on grids and lines of weights, against brute force."""

import itertools

import numpy as np
import pytest
from problems import iter_partitions, make_random_problem, make_random_weights

from newstune.ilp.objective import Objective
from newstune.ilp.parametric_grid import ABANDONED, PENDING, PROVEN, ParametricGrid
from newstune.ilp.parametric_line import find_breakpoints
from newstune.ilp.solver import PointSolutions, Solver, SolverEffort
from newstune.ilp.weights import BUILT_IN_TERMS

DIRECTIONS = [BUILT_IN_TERMS.get_direction(name) for name in ("k_m", "k_l", "k_s", "k_n", "k_c")]
ZERO_WEIGHTS = np.zeros_like(DIRECTIONS[0])


def compute_min_objectives(objective, weights):
    """Return the minimum objective value at each row of `weights`, by brute force."""
    values = [
        objective.compute_term_values(np.array(chains))
        for chains in iter_partitions(len(objective))
    ]
    bases, terms = map(np.array, zip(*values, strict=True))
    return (bases + weights @ terms.T).min(axis=1)


def compute_grid_weights(origin, axis_offsets):
    return origin + np.array([sum(offsets) for offsets in itertools.product(*axis_offsets)])


def is_optimal(objective, solution, weights):
    clusterings = solution.clusterings[solution.clustering_indices]
    values = list(map(objective.compute_value, clusterings, weights, strict=True))
    return np.isclose(values, compute_min_objectives(objective, weights), rtol=0, atol=1e-6)


class UnprovenSolver(Solver):
    """Returns unproven singletons where K_N exceeds 1, or exceeds 4 with full effort."""

    def solve_at_points(self, objective, weights, effort):
        chains, proven = super().solve_at_points(objective, weights, effort)
        is_unproven = weights @ DIRECTIONS[3] > (4 if effort == SolverEffort.FULL else 1)
        chains[is_unproven] = np.arange(len(objective))
        return PointSolutions(chains, proven & ~is_unproven)


@pytest.mark.parametrize("seed", range(12))
def test_grid_first_pass_is_optimal_at_every_point(solver, seed):
    rng = np.random.default_rng(seed)
    objective = Objective.from_problem(make_random_problem(seed, 7, bias=-2))
    axes = DIRECTIONS[: 2 + seed % 4] if solver.config.branch_steps else DIRECTIONS[2:4]
    axis_offsets = [np.outer(np.sort(rng.uniform(0, 4, rng.integers(1, 7))), axis) for axis in axes]
    origin = make_random_weights(seed).to_vector() / 4
    solution = ParametricGrid(objective, origin, axis_offsets, solver).solve_first_pass()
    assert (solution.status == PROVEN).all()
    assert is_optimal(objective, solution, compute_grid_weights(origin, axis_offsets)).all()


def test_grid_of_paper_size_needs_few_solves():
    solver = Solver()
    axis_offsets = [np.outer(np.arange(1, 11) / 2, axis) for axis in DIRECTIONS]
    solution = ParametricGrid(
        Objective.from_problem(make_random_problem(3, 12, bias=-2)),
        ZERO_WEIGHTS,
        axis_offsets,
        solver,
    ).solve_first_pass()
    assert len(solution.clusterings) > 5
    assert solver.stats.figures["branching_solves"] < 3000


@pytest.mark.parametrize("seed", range(6))
def test_grid_marks_points_proven_only_after_a_proof(seed):
    objective = Objective.from_problem(make_random_problem(seed, 7, bias=-2))
    axis_offsets = [np.outer(np.arange(11) / 2, axis) for axis in DIRECTIONS[2:4]]
    weights = compute_grid_weights(ZERO_WEIGHTS, axis_offsets)
    k_n = weights @ DIRECTIONS[3]
    grid = ParametricGrid(objective, ZERO_WEIGHTS, axis_offsets, UnprovenSolver())

    solution = grid.solve_first_pass()
    assert (solution.status[k_n > 1] == PENDING).all()
    assert (solution.status[k_n == 0] == PROVEN).all()

    is_requested = k_n == 3
    solution = grid.prove_points(solution, is_requested)
    assert (solution.status[is_requested] == PROVEN).all()
    assert (solution.status[k_n > 3] == PENDING).all()
    assert is_optimal(objective, solution, weights)[solution.status == PROVEN].all()

    call_count = 0
    while (solution.status == PENDING).any():
        solution = grid.prove_points(solution, np.ones(len(weights), bool), timeout_seconds=0)
        call_count += 1
    assert call_count > 10
    assert (solution.status == np.where(k_n > 4, ABANDONED, PROVEN)).all()
    assert is_optimal(objective, solution, weights)[k_n <= 4].all()


@pytest.mark.parametrize("seed", range(15))
def test_find_breakpoints_matches_brute_force_along_line(seed):
    objective = Objective.from_problem(make_random_problem(seed, 7, bias=-2))
    origin = make_random_weights(seed).to_vector()
    direction = DIRECTIONS[1 + seed % 3]
    solver = Solver()
    breakpoint_positions, clusterings = find_breakpoints(
        objective, origin, direction, 6, solver, SolverEffort.MEDIUM
    )
    assert solver.stats.figures["branching_solves"] <= 2 * len(breakpoint_positions) + 3
    positions = np.array([*np.linspace(0, 6, 61), *breakpoint_positions])
    weights = origin + np.outer(positions, direction)
    selected = [
        clusterings[np.searchsorted(breakpoint_positions, position)] for position in positions
    ]
    values = list(map(objective.compute_value, selected, weights, strict=True))
    assert values == pytest.approx(compute_min_objectives(objective, weights), abs=1e-6)


def test_find_breakpoints_solves_only_endpoints_when_unproven():
    objective = Objective.from_problem(make_random_problem(1, 60, spread=0.3, bias=0))
    solver = Solver()
    find_breakpoints(objective, ZERO_WEIGHTS, DIRECTIONS[2], 0.05, solver, SolverEffort.LOW)
    counters = solver.stats.figures
    assert counters["branching_solves"] == counters["cut_short"] == 2
