"""The built-in exact solver. It solves most documents faster than a MIP solver can be called.

Its variables (columns) are whole chains, so K_L needs no relaxation. The *gain* of a chain is its
negated cost. Each mention has a dual value, such that no chain's gain exceeds the sum of its
mentions' duals. The difference is the chain's *reduced cost*. The gain of a clustering is then the
sum of all duals, minus the reduced costs of its chains. For each independent component:

1. `local_search` finds a good clustering, the incumbent.
2. `duals` finds feasible duals. Their sum exceeds the incumbent's gain by the *gap*, often 0.
3. A better clustering has a reduced cost below the gap, and so has each of its chains. `pricing`
   enumerates those few chains, and `set_partitioning` finds the best clustering made of them.

Work is counted in steps of a few nanoseconds, so that results do not depend on the machine.
"""

from typing import Final

import numpy as np

from newstune.core.array_types import Bools, Floats, Ints
from newstune.ilp.exact.column_pool import add_chain, create_pool
from newstune.ilp.exact.components import find_components, find_members, select_component_costs
from newstune.ilp.exact.duals import find_duals
from newstune.ilp.exact.jit import jit_cached, jit_internal, to_int64
from newstune.ilp.exact.local_search import compute_chain_gains, run_local_search
from newstune.ilp.exact.pricing import create_pricing_stack, price_columns
from newstune.ilp.exact.set_partitioning import solve_set_partitioning
from newstune.ilp.objective import Costs

SOLVED: Final = -1

_TOLERANCE: Final = 1e-9
_INITIAL_MAX_REDUCED_COST: Final = 0.2
_CHAINS_PER_MENTION: Final = 1000
_RESERVE_DIVISOR: Final = 100  # each component gets at least 1/100 of the step limit


@jit_cached
def solve_points(
    links: Floats, penalties: Floats, penalized: Bools, exempting: Bools, max_steps: int
) -> tuple[Ints, Ints]:
    """Solve one document at several points in weight space.

    Args:
        links: [point, mention, mention]: `Costs.links` at each point.
        penalties: [point, mention]: `Costs.penalty` at each point.
        penalized: As in `Costs`.
        exempting: As in `Costs`.
        max_steps: The step limit for each point.

    Returns:
        Two [point, mention] arrays. The first holds each mention's chain. The second holds its
        component if that is not proven optimal, and otherwise `SOLVED`. Chains and components are
        labelled by their first mention.
    """
    chains = np.empty(penalties.shape, np.int64)
    unsolved_components = np.empty(penalties.shape, np.int64)
    for point in range(len(links)):
        costs = Costs(links[point], penalties[point], penalized, exempting)
        _solve_components(costs, max_steps, chains[point], unsolved_components[point])
    return chains, unsolved_components


@jit_internal
def _solve_components(
    costs: Costs, max_steps: int, chains: Ints, unsolved_components: Ints
) -> None:
    mention_count = len(chains)
    components = find_components(costs)
    component_sizes = np.zeros(mention_count, np.int64)
    for mention in range(mention_count):
        component_sizes[components[mention]] += 1
        chains[mention] = mention
        unsolved_components[mention] = SOLVED

    remaining_steps = max_steps
    for component in range(mention_count):
        if component_sizes[component] < 2:
            continue
        mentions = find_members(components, component)
        component_costs = select_component_costs(costs, mentions)
        component_chains = run_local_search(component_costs)
        remaining_steps = _solve_to_optimality(
            component_costs, component_chains, max(remaining_steps, max_steps // _RESERVE_DIVISOR)
        )
        for index in range(len(mentions)):
            chains[mentions[index]] = mentions[component_chains[index]]
            if remaining_steps < 0:
                unsolved_components[mentions[index]] = component


@jit_internal
def _solve_to_optimality(costs: Costs, chains: Ints, remaining_steps: int) -> int:
    """Make `chains` optimal in place. Return the remaining steps, negative if the limit was hit.

    `max_reduced_cost` doubles until it reaches the gap. A poor incumbent is therefore cheap,
    because the best clustering below any such limit is the global optimum.
    """
    mention_count = len(chains)
    stack = create_pricing_stack(mention_count)
    duals, gap, remaining_steps = find_duals(
        costs, chains, compute_chain_gains(costs, chains), stack, remaining_steps
    )
    mentions = np.arange(mention_count)
    max_reduced_cost = 0.0
    while remaining_steps >= 0 and max_reduced_cost < gap - _TOLERANCE:
        max_reduced_cost = min(max(2 * max_reduced_cost, _INITIAL_MAX_REDUCED_COST), gap)
        pool = create_pool(mention_count, to_int64(_CHAINS_PER_MENTION))
        for mention in range(mention_count):
            add_chain(pool, mentions[mention : mention + 1], 0.0)
        remaining_steps = price_columns(
            costs, duals, max_reduced_cost, stack, pool, remaining_steps
        )
        is_found, remaining_steps = solve_set_partitioning(
            pool, duals, max_reduced_cost, chains, remaining_steps
        )
        if is_found:
            break
    return remaining_steps
