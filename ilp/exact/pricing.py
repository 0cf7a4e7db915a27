"""The pricing problem: find the chains whose gain is above, or just below, their mentions' duals.

The *reduced gain* r of a chain is its gain minus its mentions' duals, which is its negated reduced
cost. For each first mention, a depth-first search includes or excludes one later *candidate* at a
time. With S the selected mentions, any subset B of the candidates satisfies

    r(S + B) <= r(S) + sum over j in B of (marginal_gain(j) + positive_gain(j) / 2)

where marginal_gain(j) is what j alone would add to r(S), and positive_gain(j) is the sum of the
positive gains of its links to other candidates. The upper bound adds only the positive terms.

Until the chain's opening run has ended, the candidates are tried in text order. The penalty rate
can then only increase, so the bound holds with the current rate.
"""

from typing import Final, NamedTuple

import numpy as np

from newstune.core.array_types import Bools, Floats, Ints
from newstune.ilp.exact.column_pool import ColumnPool, add_chain
from newstune.ilp.exact.jit import jit_internal, jit_no_alloc
from newstune.ilp.exact.local_search import extends_opening_run
from newstune.ilp.objective import Costs

_TOLERANCE: Final = 1e-11


class PricingStack(NamedTuple):
    """The stack of search nodes from the root. At depth d, S is `selected[: d + 1]`."""

    selected: Ints
    reduced_gain: Floats
    penalty_rate: Floats
    in_opening_run: Bools
    candidate_count: Ints  # [depth]
    candidates: Ints  # [depth, position], in text order
    marginal_gains: Floats  # [depth, position], before the penalty
    positive_gains: Floats  # [depth, position]
    root_positive_gains: Floats  # [mention]: over the mentions after the first
    pruned: Ints
    best_chain: Ints  # the mentions of the best chain so far


@jit_internal
def create_pricing_stack(mention_count: int) -> PricingStack:
    """Allocate a search stack for a component of `mention_count` mentions."""
    return PricingStack(
        selected=np.empty(mention_count, np.int64),
        reduced_gain=np.empty(mention_count),
        penalty_rate=np.empty(mention_count),
        in_opening_run=np.empty(mention_count, np.bool_),
        candidate_count=np.empty(mention_count, np.int64),
        candidates=np.empty((mention_count, mention_count), np.int64),
        marginal_gains=np.empty((mention_count, mention_count)),
        positive_gains=np.empty((mention_count, mention_count)),
        root_positive_gains=np.empty(mention_count),
        pruned=np.empty(mention_count, np.int64),
        best_chain=np.empty(mention_count, np.int64),
    )


@jit_internal
def price_columns(
    costs: Costs,
    duals: Floats,
    max_reduced_cost: float,
    stack: PricingStack,
    pool: ColumnPool,
    remaining_steps: int,
) -> int:
    """Search all chains, in descending order of their first mention, and add columns to `pool`.

    If `max_reduced_cost` is 0, add the best chain of each first mention if its reduced gain is
    positive, and raise that mention's dual by the same amount. Afterwards `duals` is feasible.

    Otherwise, add every chain whose reduced cost is below `max_reduced_cost`, except some that are
    no better than the same chain without one mention.

    Returns:
        The remaining steps. They are negative if the step limit was hit, or if `pool` is too small
        to enumerate every chain.
    """
    mention_count = len(duals)
    for first in range(mention_count - 1, -1, -1):
        _initialize_root(costs, duals, stack, first)
        remaining_steps = _search_chains(
            costs, duals, max_reduced_cost, stack, pool, remaining_steps
        )
        if remaining_steps < 0:
            break
        stack.root_positive_gains[first] = 0.0
        for later in range(first + 1, mention_count):
            positive_gain = max(-costs.links[first, later], 0.0)
            stack.root_positive_gains[first] += positive_gain
            stack.root_positive_gains[later] += positive_gain
    return remaining_steps


@jit_no_alloc
def _initialize_root(costs: Costs, duals: Floats, stack: PricingStack, first: int) -> None:
    stack.selected[0] = first
    stack.reduced_gain[0] = -duals[first]
    stack.penalty_rate[0] = costs.penalty[first]
    stack.in_opening_run[0] = costs.penalty[first] > 0
    stack.candidate_count[0] = len(duals) - first - 1
    for position in range(stack.candidate_count[0]):
        mention = first + 1 + position
        stack.candidates[0, position] = mention
        stack.marginal_gains[0, position] = -costs.links[first, mention] - duals[mention]
        stack.positive_gains[0, position] = stack.root_positive_gains[mention]


@jit_no_alloc
def _search_chains(
    costs: Costs,
    duals: Floats,
    max_reduced_cost: float,
    stack: PricingStack,
    pool: ColumnPool,
    remaining_steps: int,
) -> int:
    """Search the chains that start with the root's mention. Return the remaining steps."""
    is_enumerating = max_reduced_cost > 0
    cutoff = -max_reduced_cost if is_enumerating else _TOLERANCE
    best_length = 0
    depth = 0
    while depth >= 0 and remaining_steps >= 0:
        remaining_steps -= stack.candidate_count[depth] + 1
        bound, position = _compute_bound(costs, stack, depth)
        if bound <= cutoff or stack.candidate_count[depth] == 0:
            depth -= 1
            continue
        prune_steps = _prune_candidates(costs, duals, is_enumerating, stack, depth, bound - cutoff)
        remaining_steps -= prune_steps
        if prune_steps > 0:
            continue

        _branch_on_candidate(costs, stack, depth, 0 if stack.in_opening_run[depth] else position)
        depth += 1
        if stack.reduced_gain[depth] <= cutoff:
            continue
        if not is_enumerating:
            cutoff = stack.reduced_gain[depth]
            best_length = depth + 1
            for index in range(best_length):
                stack.best_chain[index] = stack.selected[index]
        elif not _add_column(pool, stack.selected[: depth + 1], stack.reduced_gain[depth], duals):
            return -1

    if best_length > 0:
        _add_column(pool, stack.best_chain[:best_length], cutoff, duals)
        duals[stack.selected[0]] += cutoff
    return remaining_steps


@jit_no_alloc
def _add_column(pool: ColumnPool, mentions: Ints, reduced_gain: float, duals: Floats) -> bool:
    gain = reduced_gain
    for mention in mentions:
        gain += duals[mention]
    return add_chain(pool, mentions, gain)


@jit_no_alloc
def _compute_marginal_gain(costs: Costs, stack: PricingStack, depth: int, position: int) -> float:
    is_penalized = costs.penalized[stack.selected[0], stack.candidates[depth, position]]
    marginal_gain: float = (
        stack.marginal_gains[depth, position] - stack.penalty_rate[depth] * is_penalized
    )
    return marginal_gain


@jit_no_alloc
def _compute_bound(costs: Costs, stack: PricingStack, depth: int) -> tuple[float, int]:
    """Return the upper bound, and the position of the candidate with the highest term."""
    bound = stack.reduced_gain[depth]
    max_term = -np.inf
    best_position = 0
    for position in range(stack.candidate_count[depth]):
        term = (
            _compute_marginal_gain(costs, stack, depth, position)
            + stack.positive_gains[depth, position] / 2
        )
        bound += max(term, 0.0)
        if term > max_term:
            max_term = term
            best_position = position
    return bound, best_position


@jit_no_alloc
def _prune_candidates(
    costs: Costs,
    duals: Floats,
    is_enumerating: bool,
    stack: PricingStack,
    depth: int,
    max_decrease: float,
) -> int:
    """Remove candidates that lower the bound by `max_decrease` or more, or cannot add any gain.

    Returns:
        The steps used, or 0 if no candidate was removed.
    """
    retained_count = 0
    pruned_count = 0
    for position in range(stack.candidate_count[depth]):
        mention = stack.candidates[depth, position]
        marginal_gain = _compute_marginal_gain(costs, stack, depth, position)
        positive_gain = stack.positive_gains[depth, position]
        max_gain = marginal_gain + positive_gain + (duals[mention] if is_enumerating else 0.0)
        # A mention that would end the opening run may lower the penalty.
        is_dominated = max_gain <= 0 and not stack.in_opening_run[depth]
        if is_dominated or marginal_gain + positive_gain / 2 <= -max_decrease:
            stack.pruned[pruned_count] = mention
            pruned_count += 1
        else:
            stack.candidates[depth, retained_count] = mention
            stack.marginal_gains[depth, retained_count] = stack.marginal_gains[depth, position]
            stack.positive_gains[depth, retained_count] = positive_gain
            retained_count += 1
    if pruned_count == 0:
        return 0

    stack.candidate_count[depth] = retained_count
    for position in range(retained_count):
        mention = stack.candidates[depth, position]
        if pruned_count < retained_count:
            stack.positive_gains[depth, position] -= _sum_positive_gains(
                costs, mention, stack.pruned[:pruned_count]
            )
        else:
            stack.positive_gains[depth, position] = _sum_positive_gains(
                costs, mention, stack.candidates[depth, :retained_count]
            )
    return 1 + retained_count * min(retained_count, pruned_count) // 4


@jit_no_alloc
def _sum_positive_gains(costs: Costs, mention: int, others: Ints) -> float:
    total = 0.0
    for other in others:
        total -= min(costs.links[mention, np.uint64(other)], 0.0)
    return total


@jit_no_alloc
def _branch_on_candidate(costs: Costs, stack: PricingStack, depth: int, position: int) -> None:
    """Create the child node that includes a candidate, and exclude it from the current node."""
    mention = stack.candidates[depth, position]
    child = depth + 1
    in_opening_run = stack.in_opening_run[depth] and extends_opening_run(
        costs, stack.selected[0], mention
    )
    stack.selected[child] = mention
    stack.reduced_gain[child] = stack.reduced_gain[depth] + _compute_marginal_gain(
        costs, stack, depth, position
    )
    stack.penalty_rate[child] = stack.penalty_rate[depth] + (
        costs.penalty[mention] if in_opening_run else 0.0
    )
    stack.in_opening_run[child] = in_opening_run

    candidate_count = stack.candidate_count[depth] - 1
    stack.candidate_count[depth] = candidate_count
    stack.candidate_count[child] = candidate_count
    for index in range(candidate_count):
        source_index = index + (index >= position)
        other = stack.candidates[depth, source_index]
        gain = -costs.links[mention, other]
        marginal_gain = stack.marginal_gains[depth, source_index]
        positive_gain = stack.positive_gains[depth, source_index] - max(gain, 0.0)
        stack.candidates[depth, index] = stack.candidates[child, index] = other
        stack.positive_gains[depth, index] = stack.positive_gains[child, index] = positive_gain
        stack.marginal_gains[depth, index] = marginal_gain
        stack.marginal_gains[child, index] = marginal_gain + gain
