"""Tests of plugin link terms. The built-in terms are tested in test_objective.py."""

import itertools
import pickle
import re
from contextlib import ExitStack
from functools import cache

import numpy as np
import pytest
from plugins import install_plugin
from problems import (
    compute_reference_objective,
    iter_partitions,
    make_random_problem,
    make_random_weights,
)

from newstune import InputError
from newstune.ilp.objective import Objective
from newstune.ilp.parametric_grid import PROVEN, ParametricGrid
from newstune.ilp.parametric_line import find_breakpoints
from newstune.ilp.solver import Solver, SolverEffort
from newstune.ilp.terms import compute_link_coefficients
from newstune.ilp.weights import TermLayout, Weights

PLUGIN_SOURCE = """
import numpy as np
from newstune.ilp.terms import LinkTerm
TERM = LinkTerm({sign}, lambda problem: {pairs})
"""
MENTION_COUNT = 6
CLUSTERINGS = list(iter_partitions(MENTION_COUNT))


@pytest.fixture
def install_term(tmp_path):
    """Yield a function that installs the term `k_x`, with `pairs` as an expression in `problem`."""
    with ExitStack() as stack:

        def install_link_term(pairs, sign=1):
            source = PLUGIN_SOURCE.format(sign=sign, pairs=pairs)
            stack.enter_context(
                install_plugin(tmp_path, "my-terms", source, {"link_terms": {"k_x": "TERM"}})
            )
            return TermLayout.from_weight_names(["k_x"])

        yield install_link_term


@pytest.mark.parametrize(
    "pairs",
    [
        "[[0, 2.5, 0], [0, 0, 300], [0, 0, 0]]",
        "[[0, 0, 0], [2.5, 0, 0], [0, 300, 0]]",
        "[[0, 2.5, 0], [1, 0, 7], [0, 300, 0]]",
        "[[np.inf, 2.5, 0], [2.5, np.nan, 300], [0, 300, -1]]",
    ],
)
def test_link_coefficients_use_larger_entry_of_each_pair(install_term, pairs):
    install_term(pairs, sign=-1)
    coefficients = compute_link_coefficients("k_x", make_random_problem(0, 3))
    assert coefficients.tolist() == [[0, -2.5, 0], [-2.5, 0, -300], [0, -300, 0]]


def test_link_coefficients_negate_read_only_unsigned_matrix(install_term):
    install_term("np.broadcast_to(np.uint8(200), (2, 2))", sign=-1)
    coefficients = compute_link_coefficients("k_x", make_random_problem(0, 2))
    assert coefficients.tolist() == [[0, -200], [-200, 0]]


def test_objective_stores_boolean_terms_as_int8(install_term):
    terms = install_term("np.ones((3, 3), bool)")
    objective = Objective.from_problem(make_random_problem(0, 3), terms)
    assert objective.terms.dtype == np.int8
    assert objective.terms[:, :, -1].tolist() == [[0, 1, 1], [1, 0, 1], [1, 1, 0]]


@pytest.mark.parametrize(
    ("pairs", "sign", "expected_error"),
    [
        ("np.ones((3, 3))", 1, "expected shape (2, 2), got (3, 3)"),
        ("None", 1, "expected shape (2, 2), got ()"),
        ("[[], [1]]", 1, "pairs raised ValueError"),
        ("[[0, np.nan], [1, 0]]", 1, "got nan for the mentions 0 and 1"),
        ("[[0, 1], [-2, 0]]", 1, "got -2 for the mentions 1 and 0"),
        ("[[0, np.inf], [0, 0]]", 1, "from 0 to 1,000,000, got inf"),
        ("[['0', '1'], ['1', '0']]", 1, "booleans or real numbers"),
        ("np.full((2, 2), 'a', np.dtypes.StringDType())", 1, "booleans or real numbers"),
        ("[[0, None], [1, 0]]", 1, "booleans or real numbers"),
        ("[[0, 1j], [1, 0]]", 1, "booleans or real numbers"),
        ("problem.lemmas[0]", 1, "pairs raised TypeError: 'NoneType'"),
        ("np.ones((2, 2))", 2, "sign must be 1 or -1, got 2"),
        ("np.ones((2, 2))", "'+'", "sign must be 1 or -1, got '+'"),
    ],
)
def test_invalid_term_error_names_term_and_document(install_term, pairs, sign, expected_error):
    terms = install_term(pairs, sign)
    with pytest.raises(
        InputError, match=f"'k_x', on the document 'p7': .*{re.escape(expected_error)}"
    ):
        Objective.from_problem(make_random_problem(7, 2), terms)


@pytest.mark.parametrize("mention_count", [0, 1])
def test_term_is_not_called_for_document_without_pairs(install_term, mention_count):
    terms = install_term("1 / 0")
    objective = Objective.from_problem(make_random_problem(0, mention_count), terms)
    weights = Weights(k_x=1).to_vector()
    chains, proven = Solver().solve(objective.compute_costs(weights))
    assert chains.tolist() == [0] * mention_count
    assert proven
    assert objective.compute_value(chains, weights) == 0

    direction = terms.get_direction("k_x")
    solution = ParametricGrid(
        objective, weights, [np.outer([0, 1], direction)], Solver()
    ).solve_first_pass()
    assert solution.clusterings[solution.clustering_indices].tolist() == [[0] * mention_count] * 2
    breakpoint_positions, _ = find_breakpoints(
        objective, weights, direction, 1, Solver(), SolverEffort.FULL
    )
    assert breakpoint_positions == []


class BruteForceOracle:
    """A random problem, and the objective of all its clusterings with a real-valued `k_x`."""

    def __init__(self, seed, sign, scale):
        self.problem = make_random_problem(seed, MENTION_COUNT, spread=1, bias=sign)
        self.weights = make_random_weights(seed)
        counts = scale * np.random.default_rng(seed).exponential(
            size=(MENTION_COUNT, MENTION_COUNT)
        )
        self.base_values = self.compute_objectives(self.weights)
        self.per_k_l = self.compute_objectives(Weights(k_l=1)) - self.compute_objectives(Weights())
        self.per_k_x = np.zeros(len(CLUSTERINGS))
        for index, chains in enumerate(CLUSTERINGS):
            for i, j in itertools.combinations(range(MENTION_COUNT), 2):
                if chains[i] == chains[j]:
                    self.per_k_x[index] += sign * max(counts[i, j], counts[j, i])

    def compute_objectives(self, weights):
        return np.array(
            [compute_reference_objective(self.problem, weights, chains) for chains in CLUSTERINGS]
        )

    def assert_optimal(self, chains, k_x, extra_k_l=0):
        """Assert that a clustering is optimal, and return its objective."""
        values = self.base_values + k_x * self.per_k_x + extra_k_l * self.per_k_l
        _, chain_indices = np.unique(chains, return_inverse=True)
        value = values[CLUSTERINGS.index(chain_indices.tolist())]
        assert value == pytest.approx(values.min(), abs=1e-5)
        return value


get_oracle = cache(BruteForceOracle)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("scale", "max_weight"), [(1, 2), (1e-8, 1e8), (1e4, 1e-3)])
def test_point_grid_and_line_solves_are_exact_with_real_valued_term(
    install_term, solver, sign, scale, max_weight
):
    random_expression = "np.random.default_rng(int(problem.id[1:])).exponential(size=(6, 6))"
    terms = install_term(f"{scale} * {random_expression}", sign)
    k_x = terms.get_direction("k_x")
    k_l = terms.get_direction("k_l")
    axes = np.linspace(0, max_weight, 25), [0, 0.5, 1, 4]
    axis_offsets = [np.outer(axes[0], k_x), np.outer(axes[1], k_l)]
    breakpoint_count = 0

    seeds = range(6) if solver.config.branch_steps else range(2)
    for seed in seeds:
        oracle = get_oracle(seed, sign, scale)
        objective = pickle.loads(pickle.dumps(Objective.from_problem(oracle.problem, terms)))
        origin = terms.to_vector(oracle.weights)

        weights = origin + max_weight / 4 * k_x
        chains, proven = solver.solve(objective.compute_costs(weights))
        assert proven
        expected = oracle.assert_optimal(chains, max_weight / 4)
        assert objective.compute_value(chains, weights) == pytest.approx(expected)

        solution = ParametricGrid(objective, origin, axis_offsets, solver).solve_first_pass()
        assert (solution.status == PROVEN).all()
        for (weight, extra_k_l), clustering_index in zip(
            itertools.product(*axes), solution.clustering_indices, strict=True
        ):
            oracle.assert_optimal(solution.clusterings[clustering_index], weight, extra_k_l)

        breakpoint_positions, clusterings = find_breakpoints(
            objective, origin, k_x, max_weight, solver, SolverEffort.FULL
        )
        intervals = itertools.pairwise([0, *breakpoint_positions, max_weight])
        for chains, (start, end) in zip(clusterings, intervals, strict=True):
            oracle.assert_optimal(chains, start)
            oracle.assert_optimal(chains, end)
        breakpoint_count += len(breakpoint_positions)
    assert breakpoint_count >= len(seeds)
