"""Tests of the Gurobi and CBC backends."""

import itertools

import gurobipy
import numpy as np
import pytest
from scipy.sparse import csr_array

from newstune.ilp.mip import backends


@pytest.fixture(autouse=True)
def reset_gurobi_environment():
    backends.release_gurobi_license()
    yield
    backends.release_gurobi_license()


def make_knapsack(seed, item_count, constraint_count):
    """Return a knapsack with correlated values and weights, so many solutions are near-optimal."""
    rng = np.random.default_rng(seed)
    weights = rng.uniform(10, 100, (constraint_count, item_count))
    values = weights.mean(axis=0) + rng.uniform(0, 1, item_count)
    return backends.MixedIntegerProgram(
        cost=-values,
        constraint_matrix=csr_array(weights),
        upper_bounds=weights.sum(axis=1) / 2,
        is_integer=np.ones(item_count, bool),
    )


@pytest.mark.parametrize("backend", [backends.solve_with_gurobi, backends.solve_with_cbc])
@pytest.mark.parametrize("factor", [1, 1e5])  # 1e5 puts all solutions within the default gaps
def test_backend_solves_with_zero_optimality_gap(backend, factor):
    assignments = np.array(list(itertools.product([0, 1], repeat=12)))
    for seed in range(5):
        program = make_knapsack(seed, 12, 2)
        program.cost[-1] *= factor
        is_feasible = (assignments @ program.constraint_matrix.T <= program.upper_bounds).all(
            axis=1
        )
        min_cost = (assignments[is_feasible] @ program.cost).min()
        assert backend(program, 60).round() @ program.cost == pytest.approx(min_cost, abs=1e-4)


@pytest.mark.parametrize("backend", [backends.solve_with_gurobi, backends.solve_with_cbc])
def test_backend_returns_none_on_timeout(backend):
    assert backend(make_knapsack(0, 150, 30), 0.2) is None


@pytest.mark.parametrize(
    ("message", "expected_text"),
    [
        ("Version number is 14.0, license is for version 12.0", "pip install 'gurobipy==12.*'"),
        ("Request denied: license not valid for Gurobi version 14", "pip install 'gurobipy<14'"),
        ("License expired 2020-01-01", "has expired"),
    ],
)
def test_gurobi_license_error_reports_cause_or_required_version(
    monkeypatch, message, expected_text
):
    def raise_license_error(**options):
        raise gurobipy.GurobiError(10009, message)

    monkeypatch.setattr(gurobipy, "Env", raise_license_error)
    with pytest.raises(backends.GurobiUnavailableError) as error_info:
        backends.solve_with_gurobi(make_knapsack(0, 2, 1), 1)
    assert expected_text in str(error_info.value)
