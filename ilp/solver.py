"""The exact solver's front end: the built-in solver first, then Gurobi or CBC where needed."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from math import comb, inf
from typing import Final, NamedTuple

import numpy as np

from newstune.core.array_types import Bools, Floats, Ints
from newstune.core.errors import InputError
from newstune.core.progress import log_notice
from newstune.ilp.exact.exact_solver import SOLVED, solve_points
from newstune.ilp.mip.mip_client import MipClient
from newstune.ilp.mip.mip_server import MipRequest
from newstune.ilp.objective import Costs, Objective
from newstune.ilp.solver_config import SolverConfig

_DEFAULT_COUNTERS = ("branching_solves", "gurobi_solves", "cbc_solves", "fallbacks", "unproven")
_LINKS_PER_BATCH: Final = 100_000  # so that a batch's costs fit in the CPU cache
_MIN_MENTION_COUNT: Final = 64  # shorter documents get the step limit of this length
_REFERENCE_MENTION_COUNT: Final = 250  # `branch_steps` is per this many mentions
_MAX_STEPS: Final = 2**62


@dataclass
class SolverStats:
    """Counters and timings of a solver. The field names are keys of stored checkpoints.

    Attributes:
        figures: The counters. They are each solver's solves and seconds, such as `cbc_solves` and
            `cbc_seconds`; the `fallbacks` from Gurobi to CBC; and the solves without an optimality
            proof, which are `cut_short` if less than full effort was requested, and otherwise
            `unproven`.
        refusal: The first Gurobi licence or installation error, if any.
    """

    figures: dict[str, float] = field(default_factory=lambda: dict.fromkeys(_DEFAULT_COUNTERS, 0))
    refusal: str | None = None

    def add_counters(self, counters: Mapping[str, float], license_error: str | None = None) -> None:
        """Add `counters` to the totals, and store `license_error` if it is the first."""
        for name, value in counters.items():
            self.figures[name] = self.figures.get(name, 0) + value
        self.refusal = self.refusal or license_error

    def record_solves(self, solver: str, start_time: float, solve_count: int = 1) -> None:
        """Record solves that began at `start_time`, a value of `time.perf_counter()`."""
        seconds = time.perf_counter() - start_time
        self.add_counters({f"{solver}_solves": solve_count, f"{solver}_seconds": seconds})


class PointSolutions(NamedTuple):
    """A document's clustering at each of several points, and whether it is proven optimal."""

    chains: Ints  # [point, mention]: each chain is labelled by its first mention
    proven: Bools  # [point]


class SolverEffort(IntEnum):
    """The work limit of a solve.

    The values of `LOW` and `MEDIUM` are the built-in solver's steps per pair of mentions. They call
    no MIP solver unless `branch_steps` is 0. `FULL` uses the limits of the `SolverConfig`.
    """

    LOW = 100
    MEDIUM = 4000
    FULL = 0


class Solver:
    """Solves any number of ILPs exactly, and records statistics.

    Attributes:
        config: The MIP solver to use, and the step and time limits.
        stats: The counters and timings so far.
        mip_client: The client of the MIP subprocess.
        deadline: After this value of `time.monotonic()`, `FULL` effort is reduced to `MEDIUM`.
    """

    def __init__(self, config: SolverConfig | None = None) -> None:
        self.config = config or SolverConfig()
        self.stats = SolverStats()
        self.mip_client = MipClient()
        self.deadline = inf
        self._has_logged_fallback = False

    def check_gurobi(self) -> None:
        """Test Gurobi before the work starts, and log a notice if CBC will replace it.

        Raises:
            InputError: The config requires Gurobi, and it is unavailable.
        """
        if self.config.name == "cbc":
            return
        try:
            self._solve_mip(_build_minimal_costs(), self.config.time_limit)
        finally:
            self.close()
        self.stats = SolverStats(refusal=self.stats.refusal)
        self.log_fallback_once()

    def compile_kernels(self) -> None:
        """Compile the built-in solver now, unless it is in Numba's cache."""
        costs = _build_minimal_costs()
        solve_points(costs.links[None], costs.penalty[None], costs.penalized, costs.exempting, 0)

    def close(self) -> None:
        """Stop the MIP subprocess and release its licence. A later solve restarts it."""
        self.mip_client.close()

    def log_fallback_once(self) -> None:
        """Log a notice if any solve has fallen back to CBC, unless it was already logged."""
        if self.stats.refusal and not self._has_logged_fallback:
            log_notice(f"Falling back to CBC where needed: {self.stats.refusal}.")
            self._has_logged_fallback = True

    def solve(self, costs: Costs) -> tuple[Ints, bool]:
        """Solve one ILP with full effort.

        Returns:
            Each mention's chain, labelled by its first mention, and whether the clustering is
            proven optimal.

        Raises:
            InputError: The config requires Gurobi, and it is needed but unavailable.
        """
        batched_costs = costs._replace(links=costs.links[None], penalty=costs.penalty[None])
        chains, proven = self._solve_batch(batched_costs, SolverEffort.FULL)
        return chains[0], bool(proven[0])

    def solve_at_points(
        self, objective: Objective, weights: Floats, effort: SolverEffort
    ) -> PointSolutions:
        """Solve `objective` at each row of `weights`, [point, weight]."""
        batch_size = max(_LINKS_PER_BATCH // (len(objective) ** 2 + 1), 1)
        if len(weights) > batch_size:
            batches = np.split(weights, range(batch_size, len(weights), batch_size))
            solutions = [self.solve_at_points(objective, batch, effort) for batch in batches]
            return PointSolutions(*map(np.concatenate, zip(*solutions, strict=True)))
        links, penalties = objective.compute_cost_batch(weights)
        costs = Costs(links, penalties, objective.penalized, objective.exempting)
        return self._solve_batch(costs, effort)

    def _solve_batch(self, costs: Costs, effort: SolverEffort) -> PointSolutions:
        """Solve a batch, in which `costs.links` and `costs.penalty` have a leading point axis."""
        unproven_counter = "unproven" if effort == SolverEffort.FULL else "cut_short"
        if effort == SolverEffort.FULL and time.monotonic() > self.deadline:
            effort = SolverEffort.MEDIUM
        start_time = time.perf_counter()
        point_count, mention_count = costs.penalty.shape
        chains, unsolved_components = solve_points(
            *costs, self._compute_step_limit(mention_count, effort)
        )
        self.stats.record_solves("branching", start_time, point_count)

        proven = (unsolved_components == SOLVED).all(axis=1)
        if proven.all():
            return PointSolutions(chains, proven)
        if effort == SolverEffort.FULL or self.config.branch_steps == 0:
            for point in np.flatnonzero(~proven):
                point_costs = costs._replace(links=costs.links[point], penalty=costs.penalty[point])
                proven[point] = self._solve_remaining_components(
                    point_costs, chains[point], unsolved_components[point]
                )
        self.stats.add_counters({unproven_counter: int((~proven).sum())})
        return PointSolutions(chains, proven)

    def _compute_step_limit(self, mention_count: int, effort: SolverEffort) -> int:
        max_steps = self.config.branch_steps * max(mention_count / _REFERENCE_MENTION_COUNT, 1)
        if effort != SolverEffort.FULL:
            max_steps = min(max_steps, effort * comb(max(mention_count, _MIN_MENTION_COUNT), 2))
        return int(min(max_steps, _MAX_STEPS))

    def _solve_remaining_components(
        self, costs: Costs, chains: Ints, unsolved_components: Ints
    ) -> bool:
        """Solve the unsolved components by MIP, smallest first, and update `chains` in place.

        Returns:
            Whether all were proven optimal. The components share `config.time_limit`.
        """
        remaining_seconds = self.config.time_limit
        components, sizes = np.unique(
            unsolved_components[unsolved_components != SOLVED], return_counts=True
        )
        for component in components[sizes.argsort()]:
            mentions = np.flatnonzero(unsolved_components == component)
            start_time = time.monotonic()
            component_chains = self._solve_mip(
                costs.select_mentions(mentions), max(remaining_seconds, 0)
            )
            remaining_seconds -= time.monotonic() - start_time
            if component_chains is None:
                return False
            _, chain_starts = np.unique(component_chains, return_index=True)
            first_mentions = mentions[chain_starts]
            chains[mentions] = first_mentions[component_chains]
        return True

    def _solve_mip(self, costs: Costs, timeout_seconds: float) -> Ints | None:
        """Return optimal chain indices, starting at 0, or None if no optimum was proven in time."""
        start_time = time.perf_counter()
        response = self.mip_client.solve(MipRequest(costs, self.config.name, timeout_seconds))
        if response.license_error and self.config.name == "gurobi":
            raise InputError(
                f"--solver gurobi: {response.license_error}. Use --solver auto or cbc."
            )
        self.stats.record_solves(response.solver, start_time)
        if response.license_error:
            self.stats.add_counters({"fallbacks": 1}, response.license_error)
        return response.chains


def _build_minimal_costs() -> Costs:
    """Return the costs of three mentions with non-transitive links, which require a MIP call."""
    links = np.array([[0, -1, -2], [-1, 0, 3], [-2, 3, 0]], float)
    no_pairs = np.zeros((3, 3), bool)
    return Costs(links, penalty=np.zeros(3), penalized=no_pairs, exempting=no_pairs)


_get_cached_solver = lru_cache(maxsize=1)(Solver)


@contextmanager
def use_process_solver(config: SolverConfig) -> Iterator[Solver]:
    """Yield this process's shared solver for one task, with its statistics reset.

    The MIP subprocess persists between tasks, but releases its licence after each one, because Ray
    kills an idle worker and its children without warning.
    """
    solver = _get_cached_solver(config)
    solver.stats = SolverStats()
    try:
        yield solver
    finally:
        solver.mip_client.release_license()
