"""Parametric solving of one document along a line of weights, with two solves per optimum."""

from typing import Final, NamedTuple

import numpy as np

from newstune.core.array_types import Floats, Ints
from newstune.ilp.objective import Objective
from newstune.ilp.solver import Solver, SolverEffort

TOLERANCE: Final = 1e-7
"""Costs that are closer than this count as equal."""


class _CostLine(NamedTuple):
    """A clustering, and its cost as a function of t."""

    chains: Ints
    intercept: float
    slope: float
    proven: bool

    def evaluate_at(self, t: float) -> float:
        return self.intercept + t * self.slope


def find_breakpoints(
    objective: Objective,
    origin: Floats,
    direction: Floats,
    length: float,
    solver: Solver,
    effort: SolverEffort,
) -> tuple[list[float], list[Ints]]:
    """Solve along `origin + t * direction` for all t in [0, `length`] (Eisner and Severance).

    The method solves where the cost lines of two optima intersect. That either finds a lower line
    between them, or shows that the intersection is a breakpoint. It does not solve between two
    unproven optima, because each such solve would exhaust its step limit.

    Returns:
        The n values of t at which the optimum changes, and the n + 1 clusterings of the intervals
        that they delimit.
    """
    endpoints = np.array([origin, origin + length * direction])
    if not direction @ objective.active_weights:
        endpoints = endpoints[:1]
    endpoint_chains, proven = solver.solve_at_points(objective, endpoints, effort)
    if (endpoint_chains[0] == endpoint_chains[-1]).all():
        return [], [endpoint_chains[0]]

    def build_cost_line(chains: Ints, is_proven: bool) -> _CostLine:
        base, terms = objective.compute_term_values(chains)
        return _CostLine(chains, base + float(terms @ origin), float(terms @ direction), is_proven)

    def find_optimum_at(t: float) -> _CostLine:
        solutions = solver.solve_at_points(objective, (origin + t * direction)[None], effort)
        return build_cost_line(solutions.chains[0], solutions.proven[0])

    # The cost difference caused by a slope difference grows with `length`.
    slope_tolerance = TOLERANCE / max(length, 1)
    left = build_cost_line(endpoint_chains[0], proven[0])
    # A stack of the optima to the right of `left`, with the nearest on top.
    pending = [build_cost_line(endpoint_chains[-1], proven[-1])]
    breakpoints: list[float] = []
    clusterings = [left.chains]
    while pending:
        right = pending[-1]
        if left.slope - right.slope > slope_tolerance:
            crossing = (right.intercept - left.intercept) / (left.slope - right.slope)
            # Rounding, or an unproven solve, can put it outside the remaining interval.
            lower_bound = breakpoints[-1] if breakpoints else 0
            crossing = min(max(crossing, lower_bound), length)
            middle = find_optimum_at(crossing) if left.proven or right.proven else left
            is_between = left.slope > middle.slope > right.slope
            if is_between and middle.evaluate_at(crossing) < left.evaluate_at(crossing) - TOLERANCE:
                pending.append(middle)
                continue
            breakpoints.append(crossing)
            clusterings.append(right.chains)
        left = pending.pop()
    return breakpoints, clusterings
