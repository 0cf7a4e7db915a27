"""The assignment problem of CEAF, in memory that is linear in the number of edges."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from newstune.core.array_types import Floats, Ints

_MAX_DENSE_CELLS = 2**18  # up to this size, the dense solver is faster


def compute_max_matching_weight(
    rows: Ints, columns: Ints, weights: Floats, shape: tuple[int, int]
) -> float:
    """Return the weight of a maximum-weight matching of a bipartite graph.

    Edge `i` joins `rows[i]` and `columns[i]`, and has the positive weight `weights[i]`.
    `shape` gives the number of rows and of columns.
    """
    row_count, column_count = shape
    if row_count * column_count <= _MAX_DENSE_CELLS:
        dense = np.zeros(shape)
        dense[rows, columns] = weights
        return float(dense[linear_sum_assignment(dense, maximize=True)].sum())

    # The sparse solver matches every row, so each gets an extra column that means "unmatched".
    # It treats a weight of 0 as a missing edge, so all the weights are raised by 1.
    all_rows = np.arange(row_count)
    edges = np.concatenate([rows, all_rows]), np.concatenate([columns, column_count + all_rows])
    sparse = csr_array((np.concatenate([weights + 1, np.ones(row_count)]), edges))
    matching = min_weight_full_bipartite_matching(sparse, maximize=True)
    return float((sparse[matching] - 1).sum())
