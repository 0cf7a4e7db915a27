"""A fixed-capacity pool of candidate chains (columns), which may overlap."""

from typing import Final, NamedTuple

import numpy as np

from newstune.core.array_types import Floats, Ints
from newstune.ilp.exact.jit import jit_inline, jit_internal, jit_no_alloc

_MEAN_CHAIN_LENGTH: Final = 24  # mentions allocated per chain


class ColumnPool(NamedTuple):
    """Chains in CSR layout: chain c is `mentions[starts[c] : starts[c + 1]]`.

    Each chain starts with its earliest mention.
    """

    chain_count: Ints  # [1]: the number of chains
    starts: Ints
    mentions: Ints
    gains: Floats  # [chain]: its negated cost


@jit_internal
def create_pool(mention_count: int, chains_per_mention: int) -> ColumnPool:
    """Return an empty pool for a component of `mention_count` mentions."""
    subset_count = 1 << min(mention_count, 40)
    capacity = min(mention_count * chains_per_mention, subset_count)
    starts = np.empty(capacity + 1, np.int64)
    starts[0] = 0
    mentions = np.empty(capacity * min(mention_count, _MEAN_CHAIN_LENGTH), np.int64)
    return ColumnPool(np.zeros(1, np.int64), starts, mentions, np.empty(capacity))


@jit_no_alloc
def add_chain(pool: ColumnPool, mentions: Ints, gain: float) -> bool:
    """Append a chain to `pool` and return True, or return False if `pool` is full."""
    chain = pool.chain_count[0]
    start = pool.starts[chain]
    if chain == len(pool.gains) or start + len(mentions) > len(pool.mentions):
        return False
    for position in range(len(mentions)):
        pool.mentions[start + position] = mentions[position]
    pool.starts[chain + 1] = start + len(mentions)
    pool.gains[chain] = gain
    pool.chain_count[0] += 1
    return True


@jit_inline
def get_chain_mentions(pool: ColumnPool, chain: int) -> Ints:
    return pool.mentions[pool.starts[chain] : pool.starts[chain + 1]]
