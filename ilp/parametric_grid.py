"""Parametric solving of one document at every point of a grid of weights.

The cost of a clustering is linear in the weights, so a clustering that is optimal at two points is
optimal at every point between them. Each axis is bisected: first its two endpoints, then the
midpoint, then the midpoints of the halves. A point is solved only if, along every axis, its two
enclosing points have different clusterings.
"""

import time
from dataclasses import dataclass
from functools import lru_cache
from math import inf, prod
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from newstune.core.array_types import Bools, Floats, Ints
from newstune.ilp.objective import Objective
from newstune.ilp.solver import Solver, SolverEffort

PROVEN: Final = 0
PENDING: Final = 1
ABANDONED: Final = 2
"""The point was not proven optimal even with `SolverEffort.FULL`."""


@dataclass(frozen=True)
class GridSolution:
    """A document's distinct clusterings, and the clustering and proof status of each grid point."""

    clusterings: NDArray[np.int16]  # [clustering, mention]: the first mention of its chain
    clustering_indices: Ints  # [point]: an index into `clusterings`
    status: NDArray[np.int8]  # [point]: PROVEN, PENDING or ABANDONED


class _BisectionLevel(NamedTuple):
    """Grid points whose enclosing points all belong to earlier levels."""

    points: Ints
    lower_neighbors: Ints  # [axis, point]: its neighbour, or the point itself at an endpoint
    upper_neighbors: Ints


class ParametricGrid:
    """Solves one document on a grid of weights, whose points are indexed in row-major order.

    Args:
        objective: The document's objective.
        origin: The weight vector to which the offsets are added.
        axis_offsets: For each axis, [value, weight]: the offset of each of its values, in order.
        solver: Solves the points whose clustering cannot be inferred.
    """

    def __init__(
        self, objective: Objective, origin: Floats, axis_offsets: list[Floats], solver: Solver
    ) -> None:
        self._objective = objective
        self._origin = origin
        self._axis_offsets = axis_offsets
        self._solver = solver
        self._shape = tuple(map(len, axis_offsets))
        self._index_by_clustering: dict[bytes, int] = {}  # by serialized clustering

    def solve_first_pass(self) -> GridSolution:
        """Solve every point with `SolverEffort.LOW`. Unproven points get a heuristic clustering."""
        point_count = prod(self._shape)
        clustering_indices = np.zeros(point_count, np.int64)
        status = np.full(point_count, PENDING, np.int8)
        self._index_by_clustering = {}
        for level in _compute_levels(self._shape):
            is_inferred = _infer_from_neighbors(
                level, clustering_indices, status, require_proof=True
            )
            remaining = _select_points(level, ~is_inferred)
            has_heuristic_clustering = _infer_from_neighbors(
                remaining, clustering_indices, status, require_proof=False
            )
            points = remaining.points[~has_heuristic_clustering]
            clustering_indices[points], proven = self._solve_points(points, SolverEffort.LOW)
            status[points[proven]] = PROVEN
        return self._build_solution(clustering_indices, status)

    def prove_points(
        self, previous: GridSolution, is_requested: Bools, timeout_seconds: float = inf
    ) -> GridSolution:
        """Solve the requested pending points with `SolverEffort.FULL`.

        Args:
            previous: The result of an earlier pass. It is not modified.
            is_requested: [point]: whether to solve the point if it is `PENDING`.
            timeout_seconds: A soft limit, which is checked after each solve.
        """
        deadline = time.monotonic() + timeout_seconds
        clustering_indices = previous.clustering_indices.astype(np.int64)
        status = previous.status.copy()
        self._index_by_clustering = {
            chains.tobytes(): index for index, chains in enumerate(previous.clusterings)
        }
        for level in _compute_levels(self._shape):
            pending = _select_points(level, status[level.points] == PENDING)
            is_inferred = _infer_from_neighbors(
                pending, clustering_indices, status, require_proof=True
            )
            points = pending.points[~is_inferred]
            for point in points[is_requested[points]].reshape(-1, 1):
                clustering_indices[point], proven = self._solve_points(point, SolverEffort.FULL)
                status[point] = np.where(proven, PROVEN, ABANDONED)
                if time.monotonic() > deadline:
                    return self._build_solution(clustering_indices, status)
        return self._build_solution(clustering_indices, status)

    def _solve_points(self, points: Ints, effort: SolverEffort) -> tuple[list[int], Bools]:
        """Return the clustering index of each point, and whether it is proven optimal."""
        coordinates = np.unravel_index(points, self._shape)
        offsets = [
            axis_offsets[coordinate]
            for axis_offsets, coordinate in zip(self._axis_offsets, coordinates, strict=True)
        ]
        weights = self._origin + np.sum(offsets, axis=0)
        clusterings, proven = self._solver.solve_at_points(self._objective, weights, effort)
        indices = []
        for chains in clusterings.astype(np.int16):
            next_index = len(self._index_by_clustering)
            indices.append(self._index_by_clustering.setdefault(chains.tobytes(), next_index))
        return indices, proven

    def _build_solution(self, clustering_indices: Ints, status: NDArray[np.int8]) -> GridSolution:
        flattened = np.frombuffer(b"".join(self._index_by_clustering), np.int16)
        clusterings = flattened.reshape(len(self._index_by_clustering), len(self._objective))
        return GridSolution(clusterings, clustering_indices, status)


def _select_points(level: _BisectionLevel, mask: Bools) -> _BisectionLevel:
    return _BisectionLevel(
        level.points[mask], level.lower_neighbors[:, mask], level.upper_neighbors[:, mask]
    )


def _infer_from_neighbors(
    level: _BisectionLevel, clustering_indices: Ints, status: NDArray[np.int8], require_proof: bool
) -> Bools:
    """Assign to each point the clustering that both of its neighbours on some axis have.

    With `require_proof`, only proven neighbours count, and the point is marked as proven too.

    Returns:
        The mask of the points of `level` that were assigned a clustering.
    """
    is_inferred = np.zeros(len(level.points), bool)
    for lower, upper in zip(level.lower_neighbors, level.upper_neighbors, strict=True):
        remaining = np.flatnonzero(~is_inferred)
        lower, upper = lower[remaining], upper[remaining]
        agree = (lower != upper) & (clustering_indices[lower] == clustering_indices[upper])
        if require_proof:
            agree &= (status[lower] == PROVEN) & (status[upper] == PROVEN)
        is_inferred[remaining[agree]] = True
        clustering_indices[level.points[remaining[agree]]] = clustering_indices[lower[agree]]
    if require_proof:
        status[level.points[is_inferred]] = PROVEN
    return is_inferred


@lru_cache(maxsize=8)
def _compute_levels(shape: tuple[int, ...]) -> list[_BisectionLevel]:
    """Group the grid points by level: the sum of their bisection depths over all axes."""
    points = np.arange(prod(shape))
    depths = np.zeros(len(points), np.int64)
    lower_neighbors = []
    upper_neighbors = []
    for axis, coordinates in enumerate(np.unravel_index(points, shape)):
        depth, lower, upper = _bisect_axis(shape[axis])[:, coordinates]
        stride = prod(shape[axis + 1 :])
        depths += depth
        lower_neighbors.append(points + (lower - coordinates) * stride)
        upper_neighbors.append(points + (upper - coordinates) * stride)
    all_points = _BisectionLevel(points, np.array(lower_neighbors), np.array(upper_neighbors))
    return [_select_points(all_points, depths == depth) for depth in range(depths.max() + 1)]


def _bisect_axis(length: int) -> Ints:
    """Return three rows: each index's depth, and the two indices of which it is the midpoint."""
    indices = np.arange(length)
    table = np.array([np.zeros_like(indices), indices, indices])
    intervals = [(1, 0, length - 1)]
    while intervals:
        depth, lower, upper = intervals.pop()
        if upper - lower > 1:
            middle = (lower + upper) // 2
            table[:, middle] = depth, lower, upper
            intervals += [(depth + 1, lower, middle), (depth + 1, middle, upper)]
    return table
