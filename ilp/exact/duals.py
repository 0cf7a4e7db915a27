"""Column generation for feasible duals with a low sum, which bounds every clustering's gain.

The optimal duals solve the dual of a linear program with one variable per possible chain. The
restricted master problem contains only the chains that `pricing` has found. The simplex method
would oscillate between extreme duals, and need hundreds of rounds for a long chain. The duals
therefore start as a balanced split of the incumbent's gain and are updated in short steps, which is
the proximal method of multipliers.
"""

from typing import Final, NamedTuple

import numpy as np

from newstune.core.array_types import Floats, Ints
from newstune.ilp.exact.column_pool import ColumnPool, add_chain, create_pool, get_chain_mentions
from newstune.ilp.exact.components import find_members
from newstune.ilp.exact.jit import jit_internal, jit_no_alloc, to_int64
from newstune.ilp.exact.pricing import PricingStack, price_columns
from newstune.ilp.objective import Costs

_CHAINS_PER_MENTION: Final = 100
_SMALL_GAP: Final = 0.2  # below this, branching is faster than another round
_STALL_RATIO: Final = 0.9  # a round stalls if it leaves more than this fraction of the gap
_MAX_STALLS: Final = 3
_DUAL_UPDATES: Final = 8  # between two pricing rounds
_SWEEPS_PER_UPDATE: Final = 3  # over the pool
_MIN_STEP_SIZE: Final = 2.0
_RELATIVE_STEP_SIZE: Final = 0.05


class _RestrictedMaster(NamedTuple):
    """The current primal and dual solution of the restricted master problem."""

    pool: ColumnPool
    primal_values: Floats  # [chain]: the value of its variable
    residuals: Floats  # [mention]: the sum of its chains' variables, minus 1
    duals: Floats  # [mention]


@jit_internal
def find_duals(
    costs: Costs, chains: Ints, chain_gains: Floats, stack: PricingStack, remaining_steps: int
) -> tuple[Floats, float, int]:
    """Find feasible duals whose sum is close to the gain of the incumbent `chains`.

    Returns:
        The duals, the gap between their sum and the incumbent's gain, and the remaining steps.
    """
    master = _initialize_master(costs, chains, chain_gains)
    gain = _sum_values(chain_gains)
    step_size = max(_MIN_STEP_SIZE, _RELATIVE_STEP_SIZE * gain / len(chains))

    best_duals = master.duals
    gap = np.inf
    gap_at_last_progress = np.inf
    stall_count = 0
    while True:
        feasible_duals = master.duals.copy()
        remaining_steps = price_columns(
            costs, feasible_duals, 0.0, stack, master.pool, remaining_steps
        )
        new_gap = _sum_values(feasible_duals) - gain
        if new_gap < gap:
            best_duals = feasible_duals
            gap = new_gap
        if gap < _STALL_RATIO * gap_at_last_progress:
            gap_at_last_progress = gap
            stall_count = 0
        else:
            stall_count += 1
        if remaining_steps < 0 or gap < _SMALL_GAP or stall_count == _MAX_STALLS:
            return best_duals, gap, remaining_steps
        remaining_steps -= _update_duals(master, step_size)


@jit_no_alloc
def _sum_values(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@jit_internal
def _initialize_master(costs: Costs, chains: Ints, chain_gains: Floats) -> _RestrictedMaster:
    """Split each chain's gain among its mentions' duals, in proportion to their link gains."""
    mention_count = len(chains)
    pool = create_pool(mention_count, to_int64(_CHAINS_PER_MENTION))
    master = _RestrictedMaster(
        pool, np.zeros(len(pool.gains)), np.zeros(mention_count), np.zeros(mention_count)
    )
    for chain in range(mention_count):
        if chains[chain] != chain:
            continue
        members = find_members(chains, chain)
        if len(members) == 1:
            master.residuals[chain] = -1.0
            continue
        master.primal_values[pool.chain_count[0]] = 1.0
        add_chain(pool, members, chain_gains[chain])
        total_link_gain = 0.0
        for mention in members:
            link_gain = 0.0
            for other in members:
                link_gain -= costs.links[mention, other]
            master.duals[mention] = max(link_gain, 1e-6)
            total_link_gain += master.duals[mention]
        for mention in members:
            master.duals[mention] *= max(chain_gains[chain], 0.0) / total_link_gain
    return master


@jit_no_alloc
def _update_duals(master: _RestrictedMaster, step_size: float) -> int:
    """Raise the duals with a positive residual and lower the others. Return the steps used."""
    pool = master.pool
    for _ in range(_DUAL_UPDATES):
        for _ in range(_SWEEPS_PER_UPDATE):
            for chain in range(pool.chain_count[0]):
                _update_primal_value(master, chain, step_size)
        for mention in range(len(master.duals)):
            master.duals[mention] = _compute_next_dual(master, mention, step_size)
    step_count: int = _DUAL_UPDATES * _SWEEPS_PER_UPDATE * pool.starts[pool.chain_count[0]] // 2
    return step_count


@jit_no_alloc
def _compute_next_dual(master: _RestrictedMaster, mention: int, step_size: float) -> float:
    updated: float = master.duals[mention] + step_size * master.residuals[mention]
    return max(updated, 0.0)


@jit_no_alloc
def _update_primal_value(master: _RestrictedMaster, chain: int, step_size: float) -> None:
    """Adjust the variable of `chain` to make the next duals feasible for it (Hildreth's method)."""
    members = get_chain_mentions(master.pool, chain)
    reduced_gain = master.pool.gains[chain]
    for mention in members:
        reduced_gain -= _compute_next_dual(master, mention, step_size)
    delta = max(reduced_gain / (step_size * len(members)), -master.primal_values[chain])
    master.primal_values[chain] += delta
    for mention in members:
        master.residuals[mention] += delta
