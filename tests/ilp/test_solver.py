"""One test suite for the built-in solver, Gurobi and CBC."""

import json

import numpy as np
import pytest
from problems import (
    compute_min_objective,
    compute_reference_objective,
    make_news_problem,
    make_random_problem,
    make_random_weights,
)

from newstune.ilp.objective import Objective
from newstune.ilp.problem import Problem, read_problems
from newstune.ilp.solver import Solver, use_process_solver
from newstune.ilp.solver_config import SolverConfig
from newstune.ilp.weights import PAPER_WEIGHTS, Weights
from newstune.metrics.coreference import GoldChains, compute_f1_scores
from newstune.pipeline.solution import solve_problem


def test_solver_matches_brute_force(solver):
    name = "branching" if solver.config.branch_steps else solver.config.name
    solves_before = solver.stats.figures[f"{name}_solves"]
    for seed in range(60):
        problem = make_random_problem(seed, 2 + seed % 6, spread=1)
        weights = make_random_weights(seed)
        expected_objective = pytest.approx(compute_min_objective(problem, weights), abs=1e-6)
        resolution = solve_problem(problem, weights, solver)
        assert resolution.optimal
        assert resolution.objective == expected_objective
        assert (
            compute_reference_objective(problem, weights, resolution.chains) == expected_objective
        )
    assert solver.stats.figures[f"{name}_solves"] > solves_before + 30


def test_solver_matches_built_in_solver_on_larger_problems(solver):
    built_in_solver = Solver(SolverConfig(branch_steps=10**12))
    for seed in range(6):
        problem = make_random_problem(seed, 13, bias=-1.5)
        costs = Objective.from_problem(problem).compute_costs(make_random_weights(seed).to_vector())
        expected, _ = built_in_solver.solve(costs)
        chains, _ = solver.solve(costs)
        assert chains.tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_solver_matches_built_in_solver_on_long_news_documents(solver, seed):
    problem = make_news_problem(seed, 45)
    costs = Objective.from_problem(problem).compute_costs(make_random_weights(seed).to_vector() / 2)
    expected, is_proven = Solver().solve(costs)
    chains, _ = solver.solve(costs)
    assert is_proven
    assert costs.compute_total(chains) == pytest.approx(costs.compute_total(expected), abs=1e-6)


def test_solver_needs_no_mip_call_for_250_mentions():
    solver = Solver()
    assert solve_problem(make_news_problem(0, 250), PAPER_WEIGHTS, solver).optimal
    assert solver.stats.figures["gurobi_solves"] == solver.stats.figures["cbc_solves"] == 0


def test_solver_makes_no_mip_call_after_deadline():
    solver = Solver()
    solver.deadline = 0
    assert not solve_problem(
        make_random_problem(1, 60, spread=0.3, bias=0), Weights(), solver
    ).optimal
    counters = solver.stats.figures
    assert (counters["unproven"], counters["gurobi_solves"], counters["cbc_solves"]) == (1, 0, 0)


def test_solver_selects_costly_link_that_exempts_from_penalty(solver):
    rows = [[], [0.45], [0.45, 0.99]]
    problem = Problem(id="a", content_types=["M1", "D1", "D3"], singleton=[True] * 3, scores=rows)
    assert solve_problem(problem, Weights(), solver).chains == [0, 1, 1]
    assert solve_problem(problem, Weights(k_l=2), solver).chains == [0, 0, 0]


@pytest.mark.parametrize(
    ("rows", "expected_chains"), [([], []), ([[]], [0]), ([[], [1], [0, 0]], [0, 0, 1])]
)
def test_solver_handles_empty_problems_and_scores_of_zero_and_one(solver, rows, expected_chains):
    mention_count = len(rows)
    problem = Problem(
        id="a", content_types=["NA"] * mention_count, singleton=[False] * mention_count, scores=rows
    )
    resolution = solve_problem(problem, Weights(), solver)
    assert resolution.chains == expected_chains
    assert resolution.objective == pytest.approx(0, abs=1e-4)


def test_use_process_solver_resets_stats_for_each_task():
    for _ in range(2):
        with use_process_solver(SolverConfig()) as solver:
            solve_problem(make_random_problem(0, 4), Weights(), solver)
        assert solver.stats.figures["branching_solves"] == 1


@pytest.mark.parametrize("name", ["intra-type", "ceo-dev"])
def test_solver_matches_reference_solutions(solver, reference_data_directory, name):
    problems = read_problems(reference_data_directory / f"ilp/{name}.jsonl")
    # The MIP solvers are far slower than the built-in one, so they get a sample of the documents.
    is_sampled = name == "ceo-dev" and not solver.config.branch_steps
    if is_sampled:
        problems = problems[::8]
    for line in (reference_data_directory / f"ilp/{name}.answers.jsonl").read_text().splitlines():
        reference = json.loads(line)
        weights = Weights(**reference["weights"])
        resolutions = {problem.id: solve_problem(problem, weights, solver) for problem in problems}
        objectives = {key: resolution.objective for key, resolution in resolutions.items()}
        expected_objectives = reference["objective"]
        if is_sampled:
            expected_objectives = {key: expected_objectives[key] for key in objectives}
        assert objectives == pytest.approx(expected_objectives, abs=1e-4)
        if is_sampled or "scores" not in reference:
            continue
        counts = [
            GoldChains(problem.gold).compute_counts(resolutions[problem.id].chains)
            for problem in problems
        ]
        expected = list(reference["scores"].values())
        assert compute_f1_scores(np.sum(counts, axis=0)) == pytest.approx(expected, abs=0.01)
