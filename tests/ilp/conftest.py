"""Fixtures for the ILP tests."""

from contextlib import closing

import pytest

from newstune.ilp.solver import Solver
from newstune.ilp.solver_config import SolverConfig


@pytest.fixture(scope="session", params=["branching", "gurobi", "cbc"])
def solver(request):
    """Yield each solver in turn. On teardown, assert that it never fell back to another one."""
    name = request.param
    config = SolverConfig() if name == "branching" else SolverConfig(name=name, branch_steps=0)
    with closing(Solver(config)) as solver:
        yield solver
    for other_name in {"gurobi", "cbc"} - {name}:
        assert solver.stats.figures[f"{other_name}_solves"] == 0
