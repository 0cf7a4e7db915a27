"""Clusterings of mentions, represented as one chain id for each mention."""

from collections.abc import Hashable, Iterable, Sequence


def renumber_chains(chains: Iterable[Hashable]) -> list[int]:
    """Renumber chains from 0 in order of first mention, so that equal clusterings compare equal."""
    chain_ids: dict[Hashable, int] = {}
    return [chain_ids.setdefault(chain, len(chain_ids)) for chain in chains]


def has_coreference(chains: Sequence[Hashable]) -> bool:
    """Return whether any two mentions have the same chain id."""
    return len(set(chains)) < len(chains)


def build_chains_from_links(mention_count: int, links: Iterable[Sequence[int]]) -> list[int]:
    """Return each mention's chain id in the transitive closure of `links` (union-find).

    Args:
        mention_count: The number of mentions.
        links: Pairs of indices of coreferent mentions.
    """
    parents = list(range(mention_count))

    def find_root(mention: int) -> int:
        while parents[mention] != mention:
            grandparent = parents[parents[mention]]
            parents[mention] = grandparent  # path compression
            mention = grandparent
        return mention

    for first, second in links:
        parents[find_root(second)] = find_root(first)
    return renumber_chains(map(find_root, range(mention_count)))
