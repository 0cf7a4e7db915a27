"""A common interface to the Gurobi and CBC solvers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Final

import numpy as np
from scipy.sparse import csr_array

from newstune.core.array_types import Bools, Floats

if TYPE_CHECKING:
    from gurobipy import Env, GurobiError

_GUROBI_SIZE_LIMIT_ERROR: Final = 10010  # Gurobi's error code
_ABSOLUTE_GAP: Final = 1e-9


@dataclass(frozen=True)
class MixedIntegerProgram:
    """Minimise `cost @ x`, subject to `constraint_matrix @ x <= upper_bounds` and 0 <= x <= 1."""

    cost: Floats
    constraint_matrix: csr_array
    upper_bounds: Floats
    is_integer: Bools  # which variables must be 0 or 1


MipBackend = Callable[[MixedIntegerProgram, float], Floats | None]
"""Takes a program and a timeout in seconds. Returns a proven optimum, or None on timeout."""


class GurobiUnavailableError(Exception):
    """Gurobi is missing, unlicensed or expired, or the model is too large for its licence."""


@cache
def _get_gurobi_environment() -> Env | str:
    """Return the Gurobi environment, or an error message if it cannot be created.

    A process creates only one environment, because licences limit the number of sessions.
    """
    try:
        import gurobipy
    except ImportError:
        return "gurobipy is not installed"
    try:
        return gurobipy.Env(
            params={"OutputFlag": 0, "Threads": 1, "MIPGap": 0, "MIPGapAbs": _ABSOLUTE_GAP}
        )
    except gurobipy.GurobiError as error:
        return _format_gurobi_error(error)


def _format_gurobi_error(error: GurobiError) -> str:
    # Gurobi's own message can contain licence keys, so only numbers are copied from it.
    if error.errno == _GUROBI_SIZE_LIMIT_ERROR:
        return "a model is too large for the Gurobi licence"
    message = str(error)
    licensed_version = re.search(r"license is for version (\d+)", message)
    if licensed_version:
        major = licensed_version[1]
        return f"the licence is for Gurobi {major}: run pip install 'gurobipy=={major}.*'"
    rejected_version = re.search(r"not valid for Gurobi version (\d+)", message)
    if rejected_version:
        major = rejected_version[1]
        return f"the licence is for a Gurobi before {major}: run pip install 'gurobipy<{major}'"
    if "expired" in message.lower():
        return f"the Gurobi licence has expired (error {error.errno})"
    return f"Gurobi has no valid licence, or no free session (error {error.errno})"


def release_gurobi_license() -> None:
    """Dispose of this process's Gurobi environment, which releases its licence session."""
    is_cached = _get_gurobi_environment.cache_info().currsize > 0
    if is_cached:
        environment = _get_gurobi_environment()
        if not isinstance(environment, str):
            environment.dispose()
    _get_gurobi_environment.cache_clear()


def solve_with_gurobi(program: MixedIntegerProgram, timeout_seconds: float) -> Floats | None:
    """Solve `program` with Gurobi.

    Returns:
        The variable values of a proven optimum, or None on timeout.

    Raises:
        GurobiUnavailableError: Gurobi is missing or unlicensed, or `program` exceeds the licence's
            size limit.
    """
    environment = _get_gurobi_environment()
    if isinstance(environment, str):
        raise GurobiUnavailableError(environment)
    import gurobipy

    try:
        with gurobipy.Model(env=environment) as model:
            model.Params.TimeLimit = timeout_seconds
            variable_types = np.where(
                program.is_integer, gurobipy.GRB.BINARY, gurobipy.GRB.CONTINUOUS
            )
            x = model.addMVar(len(program.cost), ub=1, obj=program.cost, vtype=variable_types)
            model.addMConstr(
                program.constraint_matrix, x, gurobipy.GRB.LESS_EQUAL, program.upper_bounds
            )
            model.optimize()
            if model.Status != gurobipy.GRB.OPTIMAL:
                return None
            return np.array(x.X)
    except gurobipy.GurobiError as error:
        raise GurobiUnavailableError(_format_gurobi_error(error)) from None


def solve_with_cbc(program: MixedIntegerProgram, timeout_seconds: float) -> Floats | None:
    """Solve `program` with CBC.

    Returns:
        The variable values of a proven optimum, or None on timeout.
    """
    import mip

    model = mip.Model(solver_name=mip.CBC)
    model.verbose = 0
    model.threads = 1
    model.max_mip_gap = 0
    model.max_mip_gap_abs = _ABSOLUTE_GAP

    variables = []
    for cost, is_integer in zip(program.cost.tolist(), program.is_integer, strict=True):
        variable_type = mip.BINARY if is_integer else mip.CONTINUOUS
        variables.append(model.add_var(ub=1, obj=cost, var_type=variable_type))

    columns = program.constraint_matrix.indices.tolist()
    coefficients = program.constraint_matrix.data.tolist()
    row_ranges = pairwise(program.constraint_matrix.indptr.tolist())
    for (start, end), upper_bound in zip(row_ranges, program.upper_bounds.tolist(), strict=True):
        row = [variables[column] for column in columns[start:end]]
        model.add_constr(mip.LinExpr(row, coefficients[start:end], -upper_bound, mip.LESS_OR_EQUAL))

    status = model.optimize(max_seconds=timeout_seconds, relax=not program.is_integer.any())
    if status != mip.OptimizationStatus.OPTIMAL:
        return None
    return np.array([variable.x for variable in variables], float)
