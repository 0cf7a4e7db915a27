"""Solving one ILP problem with fixed weights."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from newstune.core.chains import renumber_chains
from newstune.ilp.objective import Objective
from newstune.ilp.problem import Problem
from newstune.ilp.weights import Weights

if TYPE_CHECKING:
    from newstune.ilp.solver import Solver


@dataclass(frozen=True)
class ProblemSolution:
    """The solution of one ILP problem.

    Attributes:
        id: The id of the problem.
        chains: The chain id of each mention, numbered from 0 in order of first mention.
        objective: The value of the objective, which is minimized.
        optimal: Whether the solution is proven optimal.
    """

    id: str
    chains: list[int]
    objective: float
    optimal: bool


def solve_problem(problem: Problem, weights: Weights, solver: Solver) -> ProblemSolution:
    """Solve `problem` with `weights`, and return the best solution that `solver` finds."""
    terms = weights.terms
    objective = Objective.from_problem(problem, terms)
    weight_vector = terms.to_vector(weights)
    chains, is_optimal = solver.solve(objective.compute_costs(weight_vector))
    solver.log_fallback_once()
    return ProblemSolution(
        problem.id,
        renumber_chains(chains.tolist()),
        objective.compute_value(chains, weight_vector),
        is_optimal,
    )
