"""A local search heuristic. It gives the initial incumbent, which is also the unproven fallback.

K_L can be stated per chain. The *opening run* of a chain is its mentions before the first one with
a different content type. Only these mentions are not exempt, so the chain's *penalty rate* is the
sum of their w, and each later mention in P adds that rate to the penalty.
"""

from typing import Final, NamedTuple

import numpy as np

from newstune.core.array_types import Bools, Floats, Ints
from newstune.ilp.exact.components import merge_labels
from newstune.ilp.exact.jit import jit_internal, jit_no_alloc, to_int64
from newstune.ilp.objective import Costs

_TOLERANCE: Final = 1e-9
_NONE: Final = -1
_MAX_PASSES: Final = 100  # with huge weights, rounding errors could cause an infinite loop


class _ChainPenalties(NamedTuple):
    """Running state of each chain's K_L penalty, as its mentions are appended in text order."""

    first_mention: Ints
    in_opening_run: Bools
    rate: Floats
    total: Floats


@jit_internal
def _allocate_penalties(chain_count: int) -> _ChainPenalties:
    return _ChainPenalties(
        np.empty(chain_count, np.int64),
        np.empty(chain_count, np.bool_),
        np.empty(chain_count),
        np.empty(chain_count),
    )


@jit_no_alloc
def extends_opening_run(costs: Costs, first: int, mention: int) -> bool:
    """Return whether `mention` has the content type of an earlier `first` whose w is positive."""
    return bool(costs.penalty[mention] > 0 and not costs.exempting[mention, first])


@jit_no_alloc
def _append_mention(costs: Costs, penalties: _ChainPenalties, chain: int, mention: int) -> None:
    first = penalties.first_mention[chain]
    if first == _NONE:
        penalties.first_mention[chain] = mention
        penalties.rate[chain] = costs.penalty[mention]
        penalties.in_opening_run[chain] = costs.penalty[mention] > 0
    elif penalties.in_opening_run[chain] and extends_opening_run(costs, first, mention):
        penalties.rate[chain] += costs.penalty[mention]
    else:
        penalties.in_opening_run[chain] = False
        if costs.penalized[first, mention]:
            penalties.total[chain] += penalties.rate[chain]


@jit_no_alloc
def _recompute_penalties(costs: Costs, chains: Ints, penalties: _ChainPenalties) -> None:
    mention_count = len(chains)
    for chain in range(mention_count):
        penalties.first_mention[chain] = _NONE
        penalties.total[chain] = 0.0
    for mention in range(mention_count):
        _append_mention(costs, penalties, chains[mention], mention)


@jit_no_alloc
def _compute_merged_penalty(
    costs: Costs,
    chains: Ints,
    chain: int,
    other_chain: int,
    excluded_mention: int,
    buffer: _ChainPenalties,
) -> float:
    """Return the penalty of the union of two chains, without `excluded_mention`."""
    buffer.first_mention[0] = _NONE
    buffer.total[0] = 0.0
    for mention in range(len(chains)):
        is_member = chains[mention] == chain or chains[mention] == other_chain
        if is_member and mention != excluded_mention:
            _append_mention(costs, buffer, 0, mention)
    total: float = buffer.total[0]
    return total


@jit_internal
def compute_chain_gains(costs: Costs, chains: Ints) -> Floats:
    """Return [chain]: the negated sum of the chain's link costs and K_L penalty."""
    penalties = _allocate_penalties(len(chains))
    _recompute_penalties(costs, chains, penalties)
    gains = np.empty(len(chains))
    for chain in range(len(chains)):
        gains[chain] = -penalties.total[chain]
    for mention in range(len(chains)):
        for antecedent in range(mention):
            if chains[antecedent] == chains[mention]:
                gains[chains[mention]] -= costs.links[mention, antecedent]
    return gains


@jit_internal
def run_local_search(costs: Costs) -> Ints:
    """Starting from singletons, move single mentions and merge chains while the cost decreases.

    Returns:
        Each mention's chain, labelled by its first mention.
    """
    mention_count = len(costs.penalty)
    chains = np.arange(mention_count)
    penalties = _allocate_penalties(mention_count)
    buffer = _allocate_penalties(mention_count)
    link_sums = np.empty(mention_count)
    _recompute_penalties(costs, chains, penalties)
    for _ in range(_MAX_PASSES):
        changed = False
        for mention in range(mention_count):
            if _move_to_best_chain(costs, chains, mention, penalties, buffer, link_sums):
                _recompute_penalties(costs, chains, penalties)
                changed = True
        if changed:
            continue
        for chain in range(mention_count):
            if _merge_with_best_chain(costs, chains, chain, penalties, buffer, link_sums):
                _recompute_penalties(costs, chains, penalties)
                changed = True
        if not changed:
            break
    for mention in range(mention_count):
        chains[mention] = penalties.first_mention[chains[mention]]
    return chains


@jit_no_alloc
def _move_to_best_chain(
    costs: Costs,
    chains: Ints,
    mention: int,
    penalties: _ChainPenalties,
    buffer: _ChainPenalties,
    link_sums: Floats,
) -> bool:
    """Move `mention` to the cheapest chain, which may be empty. Return whether it moved."""
    mention_count = len(chains)
    current_chain = chains[mention]
    for chain in range(mention_count):
        link_sums[chain] = 0.0
    for other in range(mention_count):
        link_sums[chains[other]] += costs.links[mention, other]
    current_penalty = penalties.total[current_chain] - _compute_merged_penalty(
        costs, chains, current_chain, current_chain, mention, buffer
    )

    best_chain = current_chain
    best_cost = link_sums[current_chain] + current_penalty - _TOLERANCE
    for chain in range(mention_count):
        lower_bound = link_sums[chain] - penalties.total[chain]
        if chain != current_chain and lower_bound < best_cost:
            chains[mention] = chain
            cost = lower_bound + _compute_merged_penalty(
                costs, chains, chain, chain, to_int64(_NONE), buffer
            )
            if cost < best_cost:
                best_chain = chain
                best_cost = cost
    chains[mention] = best_chain
    return bool(best_chain != current_chain)


@jit_no_alloc
def _merge_with_best_chain(
    costs: Costs,
    chains: Ints,
    current_chain: int,
    penalties: _ChainPenalties,
    buffer: _ChainPenalties,
    link_sums: Floats,
) -> bool:
    """Apply the merge of `current_chain` that lowers the cost most. Return whether one exists."""
    if penalties.first_mention[current_chain] == _NONE:
        return False
    mention_count = len(chains)
    for chain in range(mention_count):
        link_sums[chain] = 0.0
    for mention in range(mention_count):
        if chains[mention] == current_chain:
            for other in range(mention_count):
                link_sums[chains[other]] += costs.links[mention, other]

    best_chain = current_chain
    best_cost = -_TOLERANCE
    for chain in range(mention_count):
        lower_bound = link_sums[chain] - penalties.total[chain] - penalties.total[current_chain]
        if (
            chain != current_chain
            and penalties.first_mention[chain] != _NONE
            and lower_bound < best_cost
        ):
            cost = lower_bound + _compute_merged_penalty(
                costs, chains, chain, current_chain, to_int64(_NONE), buffer
            )
            if cost < best_cost:
                best_chain = chain
                best_cost = cost
    merge_labels(chains, current_chain, best_chain)
    return best_chain != current_chain
