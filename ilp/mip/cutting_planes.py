"""The cutting plane method for MIP solvers: a constraint is added only once it is violated.

The docstring of `newstune.ilp` states the ILP. A relaxation has a subset of its constraints, so its
optimum is a lower bound. An integral solution that violates no other constraint is optimal.
"""

import time
from typing import Final

import numpy as np
from scipy.sparse import csr_array

from newstune.core.array_types import Floats, Ints
from newstune.core.chains import build_chains_from_links
from newstune.ilp.mip.backends import MipBackend, MixedIntegerProgram
from newstune.ilp.objective import Costs

_VIOLATION_TOLERANCE: Final = 1e-5
_INTEGRALITY_TOLERANCE: Final = 10 * _VIOLATION_TOLERANCE
_MAX_TRIANGLES_PER_MENTION: Final = 60  # per round


def solve_with_cutting_planes(
    costs: Costs, backend: MipBackend, timeout_seconds: float
) -> Ints | None:
    """Solve the ILP given by `costs` with `backend`.

    Constraints are generated on linear relaxations, which are cheap and often have integral optima.

    Returns:
        The chain index of each mention in a proven optimum, or None on timeout.
    """
    deadline = time.monotonic() + timeout_seconds
    relaxation = _Relaxation(costs)
    require_integer = False
    while True:
        remaining_seconds = deadline - time.monotonic()
        if remaining_seconds <= 0:
            return None
        solution = relaxation.solve(backend, require_integer, remaining_seconds)
        if solution is None:
            return None
        if relaxation.add_violated_constraints(solution):
            continue
        x = np.triu(solution)
        if np.abs(x - x.round()).max() < _INTEGRALITY_TOLERANCE:
            links = np.argwhere(x > 0.5).tolist()
            return np.array(build_chains_from_links(len(x), links), np.int64)
        require_integer = True


class _Relaxation:
    """The ILP with the constraints generated so far.

    The variables form a square matrix and are indexed in row-major order. For i < j, x[i, j] is in
    row i and column j, above the diagonal, and y[i, j] is in row j and column i, below it.
    """

    def __init__(self, costs: Costs) -> None:
        self._costs = costs
        self._mention_count = len(costs.penalty)

        # A mention that cannot be exempt has y = x, so its penalties are added to the costs of x.
        penalties = costs.penalty[:, None] * costs.penalized
        can_be_exempt = costs.exempting.any(axis=1, keepdims=True)
        x_costs = costs.links + np.where(can_be_exempt, 0, penalties)
        y_costs = np.where(can_be_exempt, penalties, 0)
        self._has_y = y_costs > 0
        self._variable_costs = (np.triu(x_costs, 1) + y_costs.T).ravel()

        # Each constraint is: sum(coefficients * variables) <= upper bound.
        self._variables: list[list[int]] = []
        self._coefficients: list[list[int]] = []
        self._upper_bounds: list[int] = []

    def _get_x_index(self, first: Ints | int, second: Ints | int) -> Ints:
        indices: Ints = np.minimum(first, second) * self._mention_count + np.maximum(first, second)
        return indices

    def _get_y_index(self, mention: int, later: int) -> int:
        return later * self._mention_count + mention

    def solve(
        self, backend: MipBackend, require_integer: bool, timeout_seconds: float
    ) -> Floats | None:
        """Return the variable matrix at the optimum, or None on timeout."""
        # An unconstrained variable is 1 if its cost is negative, and otherwise 0. Omitting these
        # variables keeps the program small, which matters for size-limited licences.
        solution = (self._variable_costs < 0).astype(float)
        if self._upper_bounds:
            constrained, program = self._build_program(require_integer)
            values = backend(program, timeout_seconds)
            if values is None:
                return None
            solution[constrained] = values
        return solution.reshape(self._mention_count, self._mention_count)

    def _build_program(self, require_integer: bool) -> tuple[Ints, MixedIntegerProgram]:
        """Return the indices of the constrained variables, and the program over them."""
        constrained, columns = np.unique(np.concatenate(self._variables), return_inverse=True)
        coefficients = np.concatenate(self._coefficients).astype(float)
        row_lengths = [len(variables) for variables in self._variables]
        row_starts = np.append(0, np.cumsum(row_lengths))
        matrix_rows, matrix_columns = np.divmod(constrained, self._mention_count)
        is_x = matrix_rows < matrix_columns  # y is integral wherever x is
        program = MixedIntegerProgram(
            cost=self._variable_costs[constrained],
            constraint_matrix=csr_array((coefficients, columns, row_starts)),
            upper_bounds=np.array(self._upper_bounds),
            is_integer=is_x & require_integer,
        )
        return constrained, program

    def add_violated_constraints(self, solution: Floats) -> bool:
        """Add constraints that `solution` violates, and return whether there were any."""
        previous_count = len(self._upper_bounds)
        x = np.triu(solution) + np.triu(solution).T
        y = np.tril(solution).T
        for mention in range(self._mention_count):
            self._add_transitivity_constraints(x, mention)
        self._add_penalty_constraints(x, y)
        return len(self._upper_bounds) > previous_count

    def _add_transitivity_constraints(self, x: Floats, mention: int) -> None:
        """Add the most violated constraints x[i, j] + x[i, k] - x[j, k] <= 1, for i = `mention`."""
        linked = np.flatnonzero(x[mention] > _VIOLATION_TOLERANCE)
        mention_links = x[mention, linked]
        mutual_links = x[np.ix_(linked, linked)]
        excess = np.triu(mention_links[:, None] + mention_links - mutual_links - 1, 1)
        rows, columns = np.nonzero(excess > _VIOLATION_TOLERANCE)
        j = linked[rows]
        k = linked[columns]

        # Among equally violated constraints, those that avoid the costliest link matter most.
        violation = excess[rows, columns].round(3)
        order = np.lexsort((-self._costs.links[j, k], -violation))
        selected = order[:_MAX_TRIANGLES_PER_MENTION]
        triangles = np.column_stack(
            [self._get_x_index(mention, j), self._get_x_index(mention, k), self._get_x_index(j, k)]
        )
        self._variables += triangles[selected].tolist()
        self._coefficients += [[1, 1, -1]] * len(selected)
        self._upper_bounds += [1] * len(selected)

    def _add_penalty_constraints(self, x: Floats, y: Floats) -> None:
        """Add the violated constraints x[i, j] - y[i, j] - sum over k in E(i) of x[i, k] <= 0."""
        exempting_links = (x * self._costs.exempting).sum(axis=1, keepdims=True)
        is_violated = self._has_y & (x - exempting_links - y > _VIOLATION_TOLERANCE)
        for mention, later in np.argwhere(is_violated).tolist():
            antecedents = np.flatnonzero(self._costs.exempting[mention])
            positive_variables = [int(self._get_x_index(mention, later))]
            negative_variables = [
                self._get_y_index(mention, later),
                *self._get_x_index(mention, antecedents).tolist(),
            ]
            self._variables.append(positive_variables + negative_variables)
            self._coefficients.append([1] + [-1] * len(negative_variables))
            self._upper_bounds.append(0)
