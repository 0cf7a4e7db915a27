"""Tests of the decoding of pair probabilities into relations."""

import numpy as np
import pytest

from newstune.core.relations import (
    CHILD,
    COREFERENT,
    INVERSE_RELATIONS,
    NONE,
    PARENT,
    SISTER,
    compute_relation_matrix,
    compute_transitive_closure,
)
from newstune.models.events.decoding import (
    attach_subevents,
    cluster_mentions,
    decode_relations,
    vote_for_parents,
)


@pytest.mark.parametrize(("sum_votes", "expected_parent"), [(False, 0), (True, 1)])
def test_vote_for_parents_uses_max_or_summed_probability(sum_votes, expected_parent):
    labels = np.full((4, 4), NONE)
    parent_probabilities = np.zeros((4, 4))
    labels[2, 3] = labels[3, 2] = SISTER
    parent_probabilities[:2, 2:] = [[0.9, 0.1], [0.6, 0.6]]
    vote_for_parents(labels, parent_probabilities, sum_votes)
    assert np.argwhere(labels == PARENT).tolist() == [[expected_parent, 2], [expected_parent, 3]]
    assert np.array_equal(labels == CHILD, labels.T == PARENT)


@pytest.mark.parametrize("seed", range(20))
def test_attach_subevents_returns_forest_for_random_probabilities(seed):
    noise = np.random.default_rng(seed).dirichlet([0.3] * 5, (9, 9))
    weighted = noise + noise.transpose(1, 0, 2)[:, :, INVERSE_RELATIONS]
    links = attach_subevents(weighted, cluster_mentions(weighted))
    is_parent = np.zeros((9, 9), bool)
    is_parent[*np.array(links).T] = True
    assert is_parent.sum(0).max() == 1
    assert not compute_transitive_closure(is_parent).diagonal().any()


def test_structure_decoding_recovers_link_missed_by_pair_decoding():
    gold = compute_relation_matrix([0, 1, 2, 3, 0, 4], [(0, 1), (0, 2), (1, 3)])
    probabilities = 0.02 + 0.9 * np.eye(5)[gold]
    probabilities[1, 2] = probabilities[2, 1] = [0.5, 0.02, 0.02, 0.02, 0.44]
    assert decode_relations(probabilities, np.ones(5), "pairs")[1, 2] == NONE
    assert np.array_equal(decode_relations(probabilities, np.ones(5), "structure"), gold)


@pytest.mark.parametrize(("link_probability", "expected_chain_count"), [(0.4, 1), (0.2, 2)])
def test_cluster_mentions_uses_average_linkage(link_probability, expected_chain_count):
    coreference = np.array([[1, 0.9, link_probability], [0.9, 1, 0.7], [link_probability, 0.7, 1]])
    weighted = np.zeros((3, 3, 5))
    weighted[:, :, COREFERENT] = coreference
    weighted[:, :, NONE] = 1 - coreference
    assert len(set(cluster_mentions(weighted))) == expected_chain_count
