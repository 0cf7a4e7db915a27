"""The terms of the objective. Each is a count over a clustering, multiplied by a weight.

A term that assigns costs to links is one `LinkTerm`. The solvers, the objective and the searches
all read it from the registry, so a new term needs only one definition, which can be in a plugin.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Final, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from newstune.core.array_types import Bools
from newstune.core.content_types import HEADLINE
from newstune.core.errors import InputError
from newstune.core.registry import Registry
from newstune.ilp.problem import Problem

MAX_PAIR_COUNT: Final = 1e6
"""Much larger costs would make the pair scores lose precision in floating-point sums."""

Coefficients = NDArray[np.int8 | np.float64]
"""The coefficients of links in terms. Boolean terms use one byte per pair."""


@dataclass(frozen=True)
class LinkTerm:
    """An objective term: a cost or a reward for each link between certain pairs of mentions.

    Attributes:
        sign: +1 if such a link adds the term's weight to the cost, and -1 if it subtracts it.
        pairs: Takes a `Problem` and returns a [mention, mention] matrix that is true for the pairs
            that count. A number from 0 to 1,000,000 counts a pair that many times. Either triangle
            may be filled in: a pair gets the larger of its two entries, and the diagonal is
            ignored. It is called only for documents with at least two mentions.
    """

    sign: Literal[1, -1]
    pairs: Callable[[Problem], ArrayLike]


def _find_headline_pairs(problem: Problem, *content_types: str) -> Bools:
    types = np.array(problem.content_types, str)
    return np.outer(types == HEADLINE, np.isin(types, content_types))


def _find_singleton_pairs(problem: Problem) -> Bools:
    singleton = np.array(problem.singleton, bool)
    has_singleton: Bools = singleton[:, None] | singleton
    return has_singleton


def _find_related_pairs(problem: Problem) -> Bools:
    related = np.zeros((len(problem), len(problem)), bool)
    for pair in problem.related:
        related[pair] = True
    return related


K_M: Final = LinkTerm(-1, lambda problem: _find_headline_pairs(problem, "M1"))
K_C: Final = LinkTerm(-1, lambda problem: _find_headline_pairs(problem, "M2", "C1", "C2"))
K_S: Final = LinkTerm(+1, _find_singleton_pairs)
K_N: Final = LinkTerm(-1, lambda problem: ~_find_singleton_pairs(problem))
K_P: Final = LinkTerm(+1, _find_related_pairs)

LINK_TERMS: Final = Registry(
    "link_terms",
    LinkTerm,
    {name: f"{__name__}:{name.upper()}" for name in ("k_m", "k_c", "k_s", "k_n", "k_p")},
)
"""The registry of link terms. A term has the same name as its weight."""

INTRA_TYPES: Final = ("M2", "C1", "C2", "D1", "D2", "D3", "D4")
"""The content types with a K_L term. For a chain that starts with a run of mentions of type T,
the term is the run's length times the number of the chain's mentions in neither T nor M1."""

ABLATIONS: Final = {
    "without singletons": ("k_s", "k_n"),
    "without main events": ("k_m", "k_c"),
    "without intra-type": ("k_l",),
}
"""The paper's ablations, each with the weights that it sets to 0."""


def compute_link_coefficients(name: str, problem: Problem) -> Coefficients:
    """Return [mention, mention]: the signed, symmetric link coefficients of the term `name`.

    Raises:
        InputError: The term has an invalid sign, or its `pairs` fails or returns an invalid matrix.
    """
    term = LINK_TERMS[name]
    location = f"The link term {name!r}, on the document {problem.id!r}"
    if not isinstance(term.sign, Real) or term.sign not in (1, -1):
        raise InputError(f"{location}: sign must be 1 or -1, got {term.sign!r}")
    if len(problem) < 2:
        return np.zeros((len(problem), len(problem)), np.int8)
    counts = _compute_pair_counts(term, problem, location)
    return np.maximum(counts, counts.T) * int(term.sign)


def _compute_pair_counts(term: LinkTerm, problem: Problem, location: str) -> Coefficients:
    """Return a validated copy of the matrix from `term.pairs`, with a zero diagonal."""
    try:
        matrix = np.asarray(term.pairs(problem))
    except Exception as error:  # a plugin can raise any exception
        raise InputError(f"{location}: pairs raised {type(error).__name__}: {error}") from error

    expected_shape = (len(problem), len(problem))
    if matrix.shape != expected_shape:
        raise InputError(
            f"{location}: pairs must return a row and a column for each mention: "
            f"expected shape {expected_shape}, got {matrix.shape}"
        )
    if matrix.dtype == bool:
        flags = matrix.astype(np.int8)
        np.fill_diagonal(flags, 0)
        return flags
    if matrix.dtype.kind not in "iuf":  # signed integers, unsigned ones and floats
        raise InputError(
            f"{location}: pairs must return booleans or real numbers, got {matrix.dtype}"
        )

    counts = matrix.astype(np.float64)
    np.fill_diagonal(counts, 0)
    in_range = (counts >= 0) & (counts <= MAX_PAIR_COUNT)  # false for NaN too
    if not in_range.all():
        row, column = np.argwhere(~in_range)[0]
        raise InputError(
            f"{location}: pairs must return numbers from 0 to {MAX_PAIR_COUNT:,.0f}, "
            f"got {counts[row, column]:g} for the mentions {row} and {column}"
        )
    return counts
