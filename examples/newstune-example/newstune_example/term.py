"""A link term that rewards a link between mentions with the same lemma by the weight `k_lemma`."""

import numpy as np
from numpy.typing import ArrayLike

from newstune.plugins import LinkTerm, Problem


def find_same_lemma_pairs(problem: Problem) -> ArrayLike:
    """Return a [mention, mention] mask of the pairs with the same lemma."""
    if problem.lemmas is None:
        raise ValueError("the problem has no `lemmas`")
    lemmas = np.array(problem.lemmas, str)
    return np.equal.outer(lemmas, lemmas)


SAME_LEMMA = LinkTerm(sign=-1, pairs=find_same_lemma_pairs)
