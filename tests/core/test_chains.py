import random

import pytest

from newstune.core.chains import build_chains_from_links, renumber_chains


@pytest.mark.parametrize("seed", range(20))
def test_build_chains_from_links_equals_transitive_closure(seed):
    rng = random.Random(seed)
    links = [(rng.randrange(12), rng.randrange(12)) for _ in range(rng.randrange(14))]
    components = [frozenset([mention]) for mention in range(12)]
    for first, second in links:
        merged = components[first] | components[second]
        for mention in merged:
            components[mention] = merged
    assert build_chains_from_links(12, links) == renumber_chains(components)


def test_renumber_chains_orders_ids_by_first_mention():
    assert renumber_chains("baba c") == [0, 1, 0, 1, 2, 3]
