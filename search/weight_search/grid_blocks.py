"""The task unit of a grid search (one document on one block of points) and its checkpoint file."""

import hashlib
import json
import time
from dataclasses import asdict, dataclass, replace
from math import prod
from pathlib import Path
from typing import Final, Self

import numpy as np

from newstune.core.array_types import Bools, Floats, Ints
from newstune.core.file_io import atomic_write
from newstune.ilp.parametric_grid import GridSolution, ParametricGrid
from newstune.ilp.problem import Problem
from newstune.ilp.solver import Solver, SolverStats, use_process_solver
from newstune.metrics.coreference import COUNT_VECTOR_SIZE
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.weight_search.evaluator import ProblemEvaluator
from newstune.search.weight_search.selection import sum_stats

_MAX_BLOCK_COST: Final = 10**8  # points * mentions**2; a first pass of at most 30 seconds

type Region = tuple[slice, ...]
"""A hyperrectangle of the grid: one index range for each axis."""


@dataclass(frozen=True, eq=False)
class GridBlock:
    """One document on one region of the grid.

    Attributes:
        document_index: The index of `problem` among the tuning documents.
    """

    document_index: int
    problem: Problem
    region: Region

    @property
    def cost(self) -> int:
        """A rough estimate of the solving time, in arbitrary units."""
        return _estimate_cost(self.region, len(self.problem))

    @property
    def file_name(self) -> str:
        key = repr((self.problem.id, self.problem.seed, self.region))
        return f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.npz"


def get_region_shape(region: Region) -> list[int]:
    return [index_range.stop - index_range.start for index_range in region]


def _estimate_cost(region: Region, mention_count: int) -> int:
    return prod(get_region_shape(region)) * mention_count**2


def split_region(region: Region, mention_count: int) -> list[Region]:
    """Bisect `region` until each block is a short task, so that a long document runs in parallel.

    The last axis is split first. By default it is K_N, along which the fewest points share a
    solution.
    """
    splittable_axes = [axis for axis, length in enumerate(get_region_shape(region)) if length > 1]
    if not splittable_axes or _estimate_cost(region, mention_count) <= _MAX_BLOCK_COST:
        return [region]
    axis = splittable_axes[-1]
    start, stop = region[axis].start, region[axis].stop
    middle = (start + stop) // 2
    subregions = []
    for half in (slice(start, middle), slice(middle, stop)):
        subregions += split_region((*region[:axis], half, *region[axis + 1 :]), mention_count)
    return subregions


@dataclass(frozen=True)
class BlockResult:
    """The current solutions of a block, and their metric counts.

    Attributes:
        solution: The distinct clusterings, and each point's clustering index and proof status.
        first_pass_choice: [point]: the clustering index after the first pass, in which all points
            get the same solver effort.
        seconds: The total solving time.
    """

    solution: GridSolution
    first_pass_choice: Ints
    counts: Floats  # [clustering, count]
    stats: SolverStats
    seconds: float

    def get_counts(self, choice: Ints) -> Floats:
        """Return [point, count] for the [point] clustering indices `choice`.

        If the block has only one clustering, the result is a single row.
        """
        return self.counts[choice] if len(self.counts) > 1 else self.counts

    def get_best_counts(self) -> Floats:
        """Return `get_counts` for the best clustering that is known at each point."""
        return self.get_counts(self.solution.clustering_indices)

    def save(self, path: Path) -> None:
        index_dtype = np.min_scalar_type(len(self.counts))
        with atomic_write(path) as temp_path:
            np.savez_compressed(
                temp_path,
                clusterings=self.solution.clusterings,
                choice=self.solution.clustering_indices.astype(index_dtype),
                status=self.solution.status,
                surveyed=self.first_pass_choice.astype(index_dtype),
                counts=self.counts,
                tally=json.dumps(asdict(self.stats)),
                seconds=self.seconds,
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(
                solution=GridSolution(arrays["clusterings"], arrays["choice"], arrays["status"]),
                first_pass_choice=arrays["surveyed"],
                counts=arrays["counts"],
                stats=SolverStats(**json.loads(str(arrays["tally"]))),
                seconds=float(arrays["seconds"]),
            )


@dataclass(frozen=True)
class ProofTask:
    """A request to prove the optimality of some points of a block within `seconds`."""

    block: GridBlock
    previous_result: BlockResult
    point_mask: Bools  # [point]: True for the points to prove
    seconds: float


def solve_first_pass(settings: WeightSearchConfig, block: GridBlock) -> BlockResult:
    """Solve every point of `block` with the same low solver effort."""
    start_time = time.perf_counter()
    document = ProblemEvaluator(block.problem, settings.space.terms)
    with use_process_solver(settings.solver) as solver:
        parametric_grid = _build_parametric_grid(settings, document, block.region, solver)
        solution = parametric_grid.solve_first_pass()
    counts = _compute_counts(document, solution, first_index=0)
    seconds = time.perf_counter() - start_time
    return BlockResult(solution, solution.clustering_indices, counts, solver.stats, seconds)


def prove_points(settings: WeightSearchConfig, task: ProofTask) -> BlockResult:
    """Solve the points of `task.point_mask` with full effort, for about `task.seconds`."""
    start_time = time.perf_counter()
    previous = task.previous_result
    document = ProblemEvaluator(task.block.problem, settings.space.terms)
    with use_process_solver(settings.solver) as solver:
        parametric_grid = _build_parametric_grid(settings, document, task.block.region, solver)
        solution = parametric_grid.prove_points(previous.solution, task.point_mask, task.seconds)
    new_counts = _compute_counts(document, solution, first_index=len(previous.counts))
    return replace(
        previous,
        solution=solution,
        counts=np.concatenate([previous.counts, new_counts]),
        stats=sum_stats([previous.stats, solver.stats]),
        seconds=previous.seconds + time.perf_counter() - start_time,
    )


def _build_parametric_grid(
    settings: WeightSearchConfig, document: ProblemEvaluator, region: Region, solver: Solver
) -> ParametricGrid:
    space = settings.space
    steps = []
    for axis, index_range, direction in zip(
        space.axes.values(), region, space.directions, strict=True
    ):
        steps.append(np.outer(axis.get_values()[index_range], direction))
    return ParametricGrid(document.objective, space.origin, steps, solver)


def _compute_counts(document: ProblemEvaluator, solution: GridSolution, first_index: int) -> Floats:
    """Return [clustering, count] for the clusterings from `first_index` on."""
    counts = [document.compute_counts(chains) for chains in solution.clusterings[first_index:]]
    return np.reshape(counts, (-1, COUNT_VECTOR_SIZE))
