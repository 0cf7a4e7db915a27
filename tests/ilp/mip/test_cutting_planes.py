"""Tests of the cutting plane method."""

import numpy as np
import pytest
from problems import make_random_problem, make_random_weights

from newstune.ilp.mip import backends
from newstune.ilp.mip.cutting_planes import solve_with_cutting_planes
from newstune.ilp.objective import Costs, Objective


def test_cutting_planes_solve_integer_program_after_fractional_relaxation():
    # Only the three links of mention 0 have negative costs. The LP optimum sets each to 0.5.
    links = np.full((4, 4), 5.0)
    links[0] = links[:, 0] = [0, -1, -1.2, -1.1]
    np.fill_diagonal(links, 0)
    no_pairs = np.zeros((4, 4), bool)
    integer_flags = []

    def record_and_solve(program, timeout_seconds):
        integer_flags.append(program.is_integer.any())
        return backends.solve_with_cbc(program, timeout_seconds)

    chains = solve_with_cutting_planes(
        Costs(links, np.zeros(4), no_pairs, no_pairs), record_and_solve, 10
    )
    assert chains.tolist() == [0, 1, 0, 2]
    assert integer_flags == [False, True]


@pytest.mark.parametrize(
    ("backend", "timeout_seconds"), [(backends.solve_with_cbc, 0), (lambda *_: None, 10)]
)
def test_cutting_planes_return_none_on_timeout(backend, timeout_seconds):
    costs = Objective.from_problem(make_random_problem(0, 12)).compute_costs(
        make_random_weights(0).to_vector()
    )
    assert solve_with_cutting_planes(costs, backend, timeout_seconds) is None
