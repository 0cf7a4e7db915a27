"""Solving of problems at given weights, and scoring against their gold chains."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from math import comb
from typing import Self

import numpy as np
from scipy.special import expit

from newstune.core.array_types import Bools, Floats, Ints
from newstune.ilp.baselines import cluster_greedily
from newstune.ilp.objective import Objective
from newstune.ilp.parametric_line import find_breakpoints
from newstune.ilp.problem import Problem
from newstune.ilp.solver import Solver, SolverEffort
from newstune.ilp.weights import BUILT_IN_TERMS, TermLayout, Weights
from newstune.metrics.coreference import COUNT_VECTOR_SIZE, METRICS, Metric, compute_f1_scores
from newstune.pipeline.coreference_counts import build_gold_chains

_MIN_INTERVAL_WIDTH = 1e-9  # closer breakpoints differ only by floating-point error

type _SolutionsByOffset = dict[float, tuple[Floats, bool]]
"""Maps an offset to the metric counts of its solution, and whether that is proven optimal."""


@dataclass(frozen=True)
class TuningMetric:
    """The score to maximize: one metric, pooled within each part and averaged over the parts.

    Attributes:
        part_masks: The documents of each part. A part is one split, or several pooled splits.
    """

    metric: Metric
    part_masks: Bools  # [part, document]

    @classmethod
    def create_pooled(cls, metric: Metric, document_count: int) -> Self:
        """Return a tuning metric with all documents in one part."""
        return cls(metric, np.ones((1, document_count), bool))

    def select_documents(self, document_mask: Bools) -> Self:
        return type(self)(self.metric, self.part_masks[:, document_mask])

    def sum_by_part(self, counts: Floats) -> Floats:
        """Sum [..., document, count] to [..., part, count]."""
        return self.part_masks @ counts

    def split_by_part(self, counts: Floats) -> Floats:
        """Expand [document, count] to [document, part, count], with zeros in the other parts."""
        return self.part_masks.T[:, :, None] * counts[:, None]

    def compute_all_scores(self, totals: Floats) -> Floats:
        """Compute [..., metric] from [..., part, count].

        Scores are rounded, so that floating-point error does not break ties.
        """
        has_documents = self.part_masks.any(1)
        averaged: Floats = compute_f1_scores(totals[..., has_documents, :]).mean(-2).round(9)
        return averaged

    def compute_score(self, totals: Floats) -> Floats:
        """Compute the score of `metric`, with shape [...], from [..., part, count]."""
        return self.compute_all_scores(totals)[..., METRICS.index(self.metric)]


@dataclass(frozen=True)
class StepFunction:
    """A piecewise constant score: `values[i]` between `edges[i]` and `edges[i + 1]`."""

    edges: Floats
    values: Floats


class ProblemEvaluator:
    """Solves and scores one problem. It caches solutions by weights and counts by clustering.

    Attributes:
        seconds: The total solving time so far.
    """

    def __init__(self, problem: Problem, terms: TermLayout) -> None:
        self.problem = problem
        self.seconds = 0.0
        self._terms = terms
        self._gold_chains = build_gold_chains(problem)
        self._counts_by_clustering: dict[bytes, Floats] = {}
        self._solution_cache: dict[tuple[bytes, SolverEffort], _SolutionsByOffset] = {}
        self._greedy_counts_by_offset: dict[float, Floats] = {}

    @cached_property
    def objective(self) -> Objective:
        return Objective.from_problem(self.problem, self._terms)

    @cached_property
    def offset_objective(self) -> Objective:
        """The objective for vectors of the form [link threshold offset, *weights]."""
        return self.objective.with_offset_term()

    @cached_property
    def pair_log_odds(self) -> Floats:
        """The log odds of each pair's score."""
        return -self.objective.base[np.triu_indices(len(self.problem), 1)]

    @cached_property
    def coreferent_pair_count(self) -> int:
        sizes = Counter(chain for chain in self.problem.gold or () if chain is not None)
        return sum(comb(size, 2) for size in sizes.values())

    def solve_at_offsets(
        self, weights: Floats, offsets: Sequence[float], solver: Solver, effort: SolverEffort
    ) -> list[tuple[Floats, bool]]:
        """Return for each offset the metric counts, and whether the solution is proven optimal."""
        cache_key = weights[self.objective.active_weights].tobytes(), effort
        by_offset = self._solution_cache.setdefault(cache_key, {})
        missing_offsets = [offset for offset in offsets if offset not in by_offset]
        if missing_offsets:
            start_time = time.perf_counter()
            vectors = np.empty((len(missing_offsets), 1 + len(weights)))
            vectors[:, 0], vectors[:, 1:] = missing_offsets, weights
            solutions = solver.solve_at_points(self.offset_objective, vectors, effort)
            for offset, chains, is_proven in zip(missing_offsets, *solutions, strict=True):
                by_offset[offset] = self.compute_counts(chains), bool(is_proven)
            self.seconds += time.perf_counter() - start_time
        return [by_offset[offset] for offset in offsets]

    def compute_greedy_counts(self, offset: float) -> Floats:
        """Return the metric counts of greedy linking at the threshold with log odds `offset`."""
        if offset not in self._greedy_counts_by_offset:
            chains = cluster_greedily(self.problem, float(expit(offset)))
            self._greedy_counts_by_offset[offset] = self.compute_counts(chains)
        return self._greedy_counts_by_offset[offset]

    def compute_counts(self, chains: Sequence[int] | Ints) -> Floats:
        """Return the counts from which the coreference metrics of `chains` are computed."""
        clustering = np.asarray(chains, np.int16).tobytes()
        if clustering not in self._counts_by_clustering:
            self._counts_by_clustering[clustering] = self._gold_chains.compute_counts(chains)
        return self._counts_by_clustering[clustering]


@dataclass(frozen=True)
class WeightEvaluator:
    """Solves and scores a set of problems at any weights."""

    documents: Sequence[ProblemEvaluator]
    solver: Solver
    terms: TermLayout

    @classmethod
    def from_problems(
        cls, problems: Iterable[Problem], solver: Solver, terms: TermLayout = BUILT_IN_TERMS
    ) -> Self:
        return cls([ProblemEvaluator(problem, terms) for problem in problems], solver, terms)

    @property
    def problems(self) -> list[Problem]:
        return [document.problem for document in self.documents]

    def select_documents(self, document_mask: Bools) -> Self:
        return type(self)(list(compress(self.documents, document_mask)), self.solver, self.terms)

    def compute_counts(self, weights: Weights | Floats) -> Floats:
        """Solve every problem with full solver effort, and return [document, count]."""
        vector = self.terms.to_vector(weights) if isinstance(weights, Weights) else weights
        counts, _ = self.solve_problems(vector, SolverEffort.FULL)
        return counts

    def solve_problems(
        self, weights: Floats, effort: SolverEffort, offset: float = 0
    ) -> tuple[Floats, int]:
        """Return [document, count], and the number of solutions that are not proven optimal."""
        counts = np.zeros((len(self.documents), COUNT_VECTOR_SIZE))
        unproven_count = 0
        for row, document in enumerate(self.documents):
            [(counts[row], is_proven)] = document.solve_at_offsets(
                weights, [offset], self.solver, effort
            )
            unproven_count += not is_proven
        return counts, unproven_count

    def compute_counts_at_offsets(self, weights: Floats, offsets: Floats) -> Floats:
        """Return [offset, document, count], solving with the lowest solver effort."""
        offset_list = offsets.tolist()
        counts_by_document = []
        for document in self.documents:
            solutions = document.solve_at_offsets(
                weights, offset_list, self.solver, SolverEffort.LOW
            )
            counts_by_document.append([counts for counts, _ in solutions])
        return np.array(counts_by_document).swapaxes(0, 1)

    def compute_greedy_counts(self, offsets: Floats) -> Floats:
        """Return [offset, document, count] for greedy linking."""
        return np.array(
            [
                [document.compute_greedy_counts(offset) for document in self.documents]
                for offset in offsets.tolist()
            ]
        )

    def score_line(
        self,
        tuning_metric: TuningMetric,
        start: Floats,
        step: Floats,
        length: float,
        offset: float = 0,
    ) -> StepFunction:
        """Score `start + t * step` exactly, for all t from 0 to `length` (as in Och's line search).

        A document's counts change only at its breakpoints, so the totals at any t are the totals at
        0 plus the changes before t. Each solve uses medium solver effort.

        Args:
            offset: The log odds of the link threshold.
        """
        start, step = np.append(offset, start), np.append(0, step)
        counts_at_start = []
        positions: list[float] = []
        count_deltas = []  # each [part, count]
        for index, document in enumerate(self.documents):
            start_time = time.perf_counter()
            document_positions, clusterings = find_breakpoints(
                document.offset_objective, start, step, length, self.solver, SolverEffort.MEDIUM
            )
            counts = np.array([document.compute_counts(chains) for chains in clusterings])
            document.seconds += time.perf_counter() - start_time
            counts_at_start.append(counts[0])
            positions += document_positions
            for delta in np.diff(counts, axis=0):
                count_deltas.append(np.outer(tuning_metric.part_masks[:, index], delta))

        sorted_deltas = [count_deltas[index] for index in np.argsort(positions, kind="stable")]
        totals = np.cumsum(
            [tuning_metric.sum_by_part(np.array(counts_at_start)), *sorted_deltas], axis=0
        )
        edges = np.array([0, *np.sort(positions), length])
        is_retained = (np.diff(edges) > _MIN_INTERVAL_WIDTH) | (length == 0)
        return StepFunction(
            np.append(edges[:-1][is_retained], length),
            tuning_metric.compute_score(totals[is_retained]),
        )
