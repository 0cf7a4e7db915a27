"""Decoding of pair probabilities, [mention, mention, class], into consistent relations."""

from collections.abc import Sequence

import numpy as np

from newstune.core.array_types import Bools, Floats, Ints
from newstune.core.chains import build_chains_from_links, renumber_chains
from newstune.core.relations import (
    CHILD,
    COREFERENT,
    NONE,
    PARENT,
    SISTER,
    compute_relation_matrix,
    compute_transitive_closure,
)
from newstune.models.events.config import Decoding

_MIN_GAIN = 1e-9  # so that rounding errors cannot move a chain back and forth


def decode_relations(probabilities: Floats, costs: Floats, decoding: Decoding) -> Ints:
    """Return [mention, mention]: the relation of each pair.

    Args:
        probabilities: [mention, mention, class].
        costs: [class]: the cost of a false negative.
        decoding: The method, as in `PairConfig.decoding`.
    """
    weighted = probabilities * costs
    if decoding == "structure":
        chains = cluster_mentions(weighted)
        return compute_relation_matrix(chains, attach_subevents(weighted, chains))
    labels: Ints = weighted.argmax(2)
    if decoding != "pairs":
        vote_for_parents(labels, probabilities[:, :, PARENT], sum_votes=decoding == "vote_sum")
    return labels


def vote_for_parents(labels: Ints, parent_probabilities: Floats, sum_votes: bool) -> None:
    """Link each cluster of sisters to its most probable parent outside the cluster.

    Args:
        labels: [mention, mention]: the relations. The new links are added in place.
        parent_probabilities: [parent, child].
        sum_votes: Whether a parent's score is the sum of its probabilities over the sisters (option
            2), instead of their maximum (option 1).
    """
    sister_links = np.argwhere(labels == SISTER).tolist()
    cluster_indices = np.array(build_chains_from_links(len(labels), sister_links), np.int64)
    for cluster_index in np.flatnonzero(np.bincount(cluster_indices) > 1):
        sisters = cluster_indices == cluster_index
        if sisters.all():
            continue
        sister_probabilities = parent_probabilities[:, sisters]
        votes = sister_probabilities.sum(1) if sum_votes else sister_probabilities.max(1)
        votes[sisters] = -np.inf
        parent = votes.argmax()
        unrelated = sisters & (labels[parent] == NONE)
        labels[parent, unrelated] = PARENT
        labels[unrelated, parent] = CHILD


def cluster_mentions(weighted: Floats) -> list[int]:
    """Cluster agglomeratively, while coreference has a higher mean score than any other relation.

    Args:
        weighted: [mention, mention, class]: the probabilities, weighted by the class costs.

    Returns:
        The chain index of each mention.
    """
    mention_count = len(weighted)
    if mention_count == 0:
        return []
    totals = weighted.copy()  # [chain, chain, class]: summed over their pairs of mentions
    margins = _compute_coreference_margin(totals)
    sizes = np.ones(mention_count)
    mergeable = ~np.eye(mention_count, dtype=bool)
    links: list[tuple[int, int]] = []
    while True:
        mean_margins = np.where(mergeable, margins / np.outer(sizes, sizes), 0)
        target, source = divmod(int(mean_margins.argmax()), mention_count)
        if not mean_margins[target, source] > 0:
            return build_chains_from_links(mention_count, links)
        links.append((target, source))
        totals[target] += totals[source]
        totals[:, target] += totals[:, source]
        sizes[target] += sizes[source]
        mergeable[source] = False
        mergeable[:, source] = False
        margins[target] = _compute_coreference_margin(totals[target])
        margins[:, target] = margins[target]


def _compute_coreference_margin(scores: Floats) -> Floats:
    """Return the coreference score minus the best other class's score, given [..., class]."""
    best_other = np.delete(scores, COREFERENT, -1).max(-1)
    margin: Floats = scores[..., COREFERENT] - best_other
    return margin


def attach_subevents(weighted: Floats, chains: Sequence[int]) -> list[tuple[int, int]]:
    """Find a subevent forest over the chains by local search.

    Each chain in turn moves, with its subtree, to the parent at which the resulting parent-child
    and sister pairs gain most over being unrelated. The result is a local optimum.

    Args:
        weighted: [mention, mention, class]: the probabilities, weighted by the class costs.
        chains: The chain id of each mention.

    Returns:
        The (parent chain, child chain) links.
    """
    chain_ids = list(dict.fromkeys(chains))
    membership = np.eye(len(chain_ids))[renumber_chains(chains)]  # [mention, chain]

    def compute_gains(relation: int) -> Floats:
        mention_gains = weighted[:, :, relation] - weighted[:, :, NONE]
        chain_gains: Floats = membership.T @ mention_gains @ membership
        return chain_gains

    forest = _SubeventForest(compute_gains(PARENT), compute_gains(SISTER))
    forest.optimize_parents()
    links = np.argwhere(forest.is_parent).tolist()
    return [(chain_ids[parent], chain_ids[child]) for parent, child in links]


class _SubeventForest:
    """Subevent links between chains. Every matrix is [chain, chain]."""

    def __init__(self, parent_gain: Floats, sister_gain: Floats) -> None:
        self._parent_gain = parent_gain
        self._sister_gain = sister_gain
        self._identity = np.eye(len(parent_gain), dtype=bool)
        self.is_parent: Bools = np.zeros_like(self._identity)
        self._subtrees = self._identity  # [chain, itself or a descendant]

    def optimize_parents(self) -> None:
        """Move chains, the most probable children first, until no move increases the gain."""
        chain_order = np.argsort(-self._parent_gain.max(0, initial=0)).tolist()
        improved = True
        while improved:
            improved = False
            for chain in chain_order:
                if self._move_to_best_parent(chain):
                    improved = True

    def _move_to_best_parent(self, chain: int) -> bool:
        """Attach `chain` to its best parent, or detach it. Return whether its parent changed."""
        gains = self._compute_parent_gains(chain)
        best_parent = gains.argmax()
        current_gain = gains[self.is_parent[:, chain]].sum()  # 0 without a parent
        if not max(gains[best_parent], 0) > current_gain + _MIN_GAIN:
            return False
        self.is_parent[:, chain] = False
        if gains[best_parent] > 0:
            self.is_parent[best_parent, chain] = True
        self._subtrees = compute_transitive_closure(self.is_parent) | self._identity
        return True

    def _compute_parent_gains(self, chain: int) -> Floats:
        subtree = self._subtrees[chain]
        subtree_gains = self._parent_gain[:, subtree].sum(1)
        ancestor_gains = subtree_gains @ self._subtrees  # includes the parent's ancestors
        child_gains = self.is_parent @ self._sister_gain[chain]
        self_gains = self.is_parent[:, chain] * self._sister_gain[chain, chain]
        sister_gains = child_gains - self_gains
        gains: Floats = ancestor_gains + sister_gains
        gains[subtree] = -np.inf  # a parent in the subtree would create a cycle
        return gains
