"""The pairwise relations between mentions that chains and subevent links imply."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from newstune.core.array_types import Bools, Ints

NONE: Final = 0
COREFERENT: Final = 1
PARENT: Final = 2
CHILD: Final = 3
SISTER: Final = 4
"""`relations[i, j] == PARENT` means that i is a parent of j, so `relations[j, i] == CHILD`."""

INVERSE_RELATIONS: Final = [NONE, COREFERENT, CHILD, PARENT, SISTER]
"""The relation of j to i, indexed by that of i to j."""

RELATION_CLASSES: Final = {"fc": [COREFERENT], "sp": [PARENT, CHILD], "ss": [SISTER], "nc": [NONE]}
"""The classes of Araki et al. (2014): full coreference, subevent parent, sister, and none."""


def compute_transitive_closure(direct: Bools) -> Bools:
    """Return the transitive closure, [ancestor, descendant], of a [parent, child] matrix."""
    closure = direct.copy()
    has_parent = direct.any(axis=0)
    has_child = direct.any(axis=1)
    for intermediate in np.flatnonzero(has_parent & has_child):
        closure |= np.outer(closure[:, intermediate], closure[intermediate])
    return closure


def compute_relation_matrix(chains: Sequence[int], subevents: Sequence[tuple[int, int]]) -> Ints:
    """Return the relation of each pair of mentions, as a [mention, mention] matrix.

    The parent relation is transitive, and applies to whole chains. Chains with the same direct
    parent are sisters, unless one is an ancestor of the other.

    Args:
        chains: The chain id of each mention.
        subevents: The (parent chain, child chain) links.
    """
    chain_ids, chain_indices = np.unique(np.array(chains, np.int64), return_inverse=True)
    is_linked = np.zeros((len(chain_ids), len(chain_ids)), bool)
    for link in subevents:
        parent, child = np.searchsorted(chain_ids, link)
        is_linked[parent, child] = True
    is_ancestor = compute_transitive_closure(is_linked)
    is_descendant = is_ancestor.T
    is_indirect_ancestor = _compose_relations(is_ancestor, is_ancestor)
    is_direct_parent = is_linked & ~is_indirect_ancestor  # a grandparent may be linked too
    has_common_parent = _compose_relations(is_direct_parent.T, is_direct_parent)

    chain_relations = np.where(has_common_parent, SISTER, NONE)
    chain_relations[is_descendant] = CHILD
    chain_relations[is_ancestor & ~is_descendant] = PARENT
    chain_relations[np.triu(is_ancestor)] = PARENT  # in a cycle, the earlier chain is the parent
    np.fill_diagonal(chain_relations, COREFERENT)
    mention_relations: Ints = chain_relations[np.ix_(chain_indices, chain_indices)]
    return mention_relations


def _compose_relations(first: Bools, second: Bools) -> Bools:
    """Return the boolean matrix product: [i, k] is whether some j has both [i, j] and [j, k]."""
    path_counts = first.astype(np.float32) @ second  # BLAS multiplies floats, but not booleans
    connected: Bools = path_counts > 0
    return connected
