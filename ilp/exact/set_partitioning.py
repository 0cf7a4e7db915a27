"""Set partitioning by branch and bound: select chains that cover each mention exactly once.

The *reduced cost* of a chain is the sum of its mentions' duals minus its gain. With feasible duals
it is never negative, and the clustering with the lowest total reduced cost has the highest gain.
"""

from typing import Final, NamedTuple

import numpy as np

from newstune.core.array_types import Bools, Floats, Ints
from newstune.ilp.exact.column_pool import ColumnPool, get_chain_mentions
from newstune.ilp.exact.jit import jit_internal, jit_no_alloc, to_bool

_TOLERANCE: Final = 1e-9
_NONE: Final = -1


class _PartitionSearch(NamedTuple):
    """The stack of search nodes from the root. At depth d, d chains have been selected."""

    reduced_costs: Floats  # [chain]
    open_chains: Ints  # those that can still be selected come first
    open_count: Ints  # [depth]
    path_cost: Floats  # [depth]: the total reduced cost of the selected chains
    selected: Ints  # [depth]
    is_covered: Bools  # [mention]
    chain_counts: Ints  # [mention]: the number of open chains that contain it
    cheapest_chain: Ints  # [mention]: the one of those chains with the lowest reduced cost
    min_unit_cost: Floats  # [mention]: their lowest reduced cost per mention


@jit_internal
def solve_set_partitioning(
    pool: ColumnPool, duals: Floats, cutoff: float, chains: Ints, remaining_steps: int
) -> tuple[bool, int]:
    """Write the clustering of lowest reduced cost into `chains`, if that cost is below `cutoff`.

    Returns:
        Whether such a clustering was found, and the remaining steps. These are negative if the step
        limit was hit.
    """
    search = _create_search(pool, duals)
    is_found = False
    depth = 0
    while depth >= 0 and remaining_steps >= 0:
        remaining_steps -= len(duals) + _filter_open_chains(pool, search, depth, cutoff)
        bound, mention = _compute_bound(search, depth)
        if bound < cutoff - _TOLERANCE and mention != _NONE:
            _branch_on_chain(pool, search, depth, search.cheapest_chain[mention])
            depth += 1
            continue
        if bound < cutoff - _TOLERANCE:
            is_found = True
            cutoff = bound
            for chain in search.selected[:depth]:
                members = get_chain_mentions(pool, chain)
                for member in members:
                    chains[member] = members[0]
        depth -= 1
        if depth >= 0:
            _set_covered(pool, search, search.selected[depth], to_bool(False))
    return is_found, remaining_steps


@jit_internal
def _create_search(pool: ColumnPool, duals: Floats) -> _PartitionSearch:
    mention_count = len(duals)
    chain_count = pool.chain_count[0]
    search = _PartitionSearch(
        reduced_costs=np.empty(chain_count),
        open_chains=np.arange(chain_count),
        open_count=np.empty(mention_count + 1, np.int64),
        path_cost=np.zeros(mention_count + 1),
        selected=np.empty(mention_count, np.int64),
        is_covered=np.zeros(mention_count, np.bool_),
        chain_counts=np.empty(mention_count, np.int64),
        cheapest_chain=np.empty(mention_count, np.int64),
        min_unit_cost=np.empty(mention_count),
    )
    search.open_count[0] = chain_count
    for chain in range(chain_count):
        search.reduced_costs[chain] = -pool.gains[chain]
        for mention in get_chain_mentions(pool, chain):
            search.reduced_costs[chain] += duals[mention]
    return search


@jit_no_alloc
def _filter_open_chains(
    pool: ColumnPool, search: _PartitionSearch, depth: int, cutoff: float
) -> int:
    """Close infeasible chains and update the per-mention statistics. Return the steps used."""
    for mention in range(len(search.chain_counts)):
        search.chain_counts[mention] = 0
        search.min_unit_cost[mention] = np.inf
    step_count = 0
    for index in range(search.open_count[depth] - 1, -1, -1):
        chain = search.open_chains[index]
        members = get_chain_mentions(pool, chain)
        reduced_cost = search.reduced_costs[chain]
        step_count += len(members)
        is_feasible = search.path_cost[depth] + reduced_cost < cutoff
        for mention in members:
            is_feasible = is_feasible and not search.is_covered[mention]
        if not is_feasible:
            _close_chain(search, depth, index)
            continue
        unit_cost = reduced_cost / len(members)
        for mention in members:
            if (
                search.chain_counts[mention] == 0
                or reduced_cost < search.reduced_costs[search.cheapest_chain[mention]]
            ):
                search.cheapest_chain[mention] = chain
            search.chain_counts[mention] += 1
            search.min_unit_cost[mention] = min(search.min_unit_cost[mention], unit_cost)
    return step_count


@jit_no_alloc
def _close_chain(search: _PartitionSearch, depth: int, index: int) -> None:
    last_index = search.open_count[depth] - 1
    chain = search.open_chains[index]
    search.open_chains[index] = search.open_chains[last_index]
    search.open_chains[last_index] = chain
    search.open_count[depth] = last_index


@jit_no_alloc
def _compute_bound(search: _PartitionSearch, depth: int) -> tuple[float, int]:
    """Return a node's lower bound, and the uncovered mention with the fewest open chains."""
    bound = search.path_cost[depth]
    branch_mention = _NONE
    for mention in range(len(search.chain_counts)):
        if not search.is_covered[mention]:
            bound += search.min_unit_cost[mention]
            if (
                branch_mention == _NONE
                or search.chain_counts[mention] < search.chain_counts[branch_mention]
            ):
                branch_mention = mention
    return bound, branch_mention


@jit_no_alloc
def _branch_on_chain(pool: ColumnPool, search: _PartitionSearch, depth: int, chain: int) -> None:
    """Create the child node that selects `chain`, and exclude `chain` from the current node."""
    index = 0
    while search.open_chains[index] != chain:
        index += 1
    _close_chain(search, depth, index)
    search.selected[depth] = chain
    search.open_count[depth + 1] = search.open_count[depth]
    search.path_cost[depth + 1] = search.path_cost[depth] + search.reduced_costs[chain]
    _set_covered(pool, search, chain, to_bool(True))


@jit_no_alloc
def _set_covered(pool: ColumnPool, search: _PartitionSearch, chain: int, is_covered: bool) -> None:
    for mention in get_chain_mentions(pool, chain):
        search.is_covered[mention] = is_covered
