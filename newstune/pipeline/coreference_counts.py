"""Coreference counts of the ILP's chains against the gold chains."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from newstune.core.array_types import Floats
from newstune.ilp.problem import Problem
from newstune.ilp.weights import Weights
from newstune.metrics.coreference import COUNT_VECTOR_SIZE, GoldChains
from newstune.metrics.matching import MatchRule
from newstune.pipeline.solution import solve_problem

if TYPE_CHECKING:
    from newstune.ilp.solver import Solver


def compute_counts_by_match(
    problems: Sequence[Problem], weights: Weights, solver: Solver
) -> dict[MatchRule, Floats]:
    """Solve the problems, and return the sum of their count vectors for each matching rule.

    The rule `type` is included only if every problem has `gold_by_type`.
    """
    counts: dict[MatchRule, Floats] = {"span": np.zeros(COUNT_VECTOR_SIZE)}
    if all(problem.gold_by_type is not None for problem in problems):
        counts["type"] = np.zeros(COUNT_VECTOR_SIZE)
    for problem in problems:
        chains = solve_problem(problem, weights, solver).chains
        counts["span"] += build_gold_chains(problem).compute_counts(chains)
        if "type" in counts:
            type_matched_gold = build_gold_chains(problem.with_type_matched_gold())
            counts["type"] += type_matched_gold.compute_counts(chains)
    return counts


def build_gold_chains(problem: Problem) -> GoldChains:
    return GoldChains(problem.gold or [], problem.gold_missed)
