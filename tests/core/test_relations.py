from newstune.core.relations import CHILD, COREFERENT, NONE, PARENT, SISTER, compute_relation_matrix


def test_relation_matrix_is_transitive_and_covers_whole_chains():
    # Chain 0 is the parent of 1 and 2, and 1 is the parent of 3. A link from 0 to 3 is redundant.
    chains = [0, 1, 2, 3, 0, 4]
    links = [(0, 1), (0, 2), (1, 3)]
    matrix = compute_relation_matrix(chains, links)
    assert matrix[4].tolist() == [COREFERENT, PARENT, PARENT, PARENT, COREFERENT, NONE]
    assert matrix[2].tolist() == [CHILD, SISTER, COREFERENT, NONE, CHILD, NONE]
    assert compute_relation_matrix(chains, [*links, (0, 3)]).tolist() == matrix.tolist()


def test_relation_matrix_makes_earlier_chain_the_parent_in_a_cycle():
    assert compute_relation_matrix([0, 1], [(1, 0), (0, 1)]).tolist() == [
        [COREFERENT, PARENT],
        [CHILD, COREFERENT],
    ]
