"""Array forms of a problem: its objective for any weights, and its costs at fixed weights.

The docstring of `newstune.ilp` states the ILP that these arrays describe.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, NamedTuple, Self

import numpy as np

from newstune.core.array_types import Bools, Floats, Ints
from newstune.core.content_types import HEADLINE
from newstune.ilp.problem import Problem
from newstune.ilp.terms import INTRA_TYPES, Coefficients, compute_link_coefficients
from newstune.ilp.weights import BUILT_IN_TERMS, TermLayout

PROBABILITY_EPSILON: Final = 1e-6
"""Probabilities are clipped to at least this distance from 0 and 1."""

# The types with a K_L term come first, so that a type's index is also its K_L weight's index.
_TYPE_INDICES: Final = {
    code: index for index, code in enumerate((*INTRA_TYPES, "M1", "NA", HEADLINE))
}


class Costs(NamedTuple):
    """The ILP at fixed weights: the complete input of a solver.

    Attributes:
        links: [mention, mention]: the cost of each link. It is symmetric, with a zero diagonal.
        penalty: [mention]: the K_L weight of the mention's content type, or 0 if that has none.
        penalized: [i, j]: a link from i to j costs `penalty[i]`, unless i is exempt. Such a j is
            later than i, and in neither its content type nor M1.
        exempting: [i, k]: a link from i to k makes i exempt. Such a k is earlier than i, and in
            another content type.
    """

    links: Floats
    penalty: Floats
    penalized: Bools
    exempting: Bools

    def select_mentions(self, mentions: Ints) -> Costs:
        """Return the costs restricted to the mention indices `mentions`."""
        submatrix = np.ix_(mentions, mentions)
        return Costs(
            links=self.links[submatrix],
            penalty=self.penalty[mentions],
            penalized=self.penalized[submatrix],
            exempting=self.exempting[submatrix],
        )

    def compute_total(self, chains: Ints) -> float:
        """Return the cost of the clustering `chains`. A clustering without links costs 0."""
        linked = chains[:, None] == chains
        link_cost = self.links[linked].sum() / 2
        penalties = _count_penalties(linked, self.penalized, self.exempting)
        return float(link_cost + self.penalty @ penalties)


def _count_penalties(linked: Bools, penalized: Bools, exempting: Bools) -> Ints:
    """Return how many times each mention incurs its K_L penalty."""
    counts: Ints = (linked & penalized).sum(axis=1)
    is_exempt = (linked & exempting).any(axis=1)
    counts[is_exempt] = 0
    return counts


class TermValues(NamedTuple):
    """A clustering's unweighted value in each term. Its objective is `base + terms @ weights`."""

    base: float
    terms: Floats  # [weight]


@dataclass(frozen=True)
class Objective:
    """The objective function of one document, which is linear in the weights.

    Attributes:
        unlinked_cost: The base term of the clustering without links.
        base: [mention, mention]: each link's coefficient in the base term.
        terms: [mention, mention, link term]: each link's coefficient in each link term.
        content_types: [mention]: the index of the mention's content type.
        penalized: As in `Costs`.
        exempting: As in `Costs`.
    """

    unlinked_cost: float
    base: Floats
    terms: Coefficients
    content_types: Ints
    penalized: Bools
    exempting: Bools

    @classmethod
    def from_problem(cls, problem: Problem, included_terms: TermLayout = BUILT_IN_TERMS) -> Self:
        """Build the objective of `problem`.

        Args:
            problem: The document's scores and predictions.
            included_terms: The terms to include, which define the order of the weight vector.

        Raises:
            InputError: A plugin's link term fails or returns an invalid matrix.
        """
        probability = problem.probabilities().clip(PROBABILITY_EPSILON, 1 - PROBABILITY_EPSILON)
        linked_costs = -np.log(probability)
        unlinked_costs = -np.log1p(-probability)
        np.fill_diagonal(linked_costs, 0)
        np.fill_diagonal(unlinked_costs, 0)

        terms = [compute_link_coefficients(name, problem) for name in included_terms.link_terms]

        type_indices = np.array([_TYPE_INDICES[code] for code in problem.content_types], np.int64)
        has_penalty = type_indices < len(INTRA_TYPES)
        is_main_event = type_indices == _TYPE_INDICES["M1"]
        in_other_type = has_penalty[:, None] & (type_indices[:, None] != type_indices)
        return cls(
            unlinked_cost=float(unlinked_costs.sum() / 2),
            base=linked_costs - unlinked_costs,
            terms=np.dstack(terms),
            content_types=type_indices,
            penalized=np.triu(in_other_type & ~is_main_event),
            exempting=np.tril(in_other_type),
        )

    def __len__(self) -> int:
        return len(self.content_types)

    def with_offset_term(self) -> Self:
        """Return a copy with an extra first link term, whose weight is a cost for every link."""
        all_pairs = 1 - np.eye(len(self), dtype=np.int8)
        return replace(self, terms=np.dstack([all_pairs, self.terms]))

    def compute_costs(self, weights: Floats) -> Costs:
        """Return the ILP's costs at the weight vector `weights`."""
        links, penalties = self.compute_cost_batch(weights[None])
        return Costs(links[0], penalties[0], self.penalized, self.exempting)

    def compute_cost_batch(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return `Costs.links` and `Costs.penalty` for each row of `weights`, [point, weight]."""
        mention_count, _, link_term_count = self.terms.shape
        pair_costs = weights[:, :link_term_count] @ self.terms.reshape(-1, link_term_count).T
        links = pair_costs.reshape(len(weights), mention_count, mention_count)
        links += self.base
        type_penalties = np.zeros((len(weights), len(_TYPE_INDICES)))
        type_penalties[:, : len(INTRA_TYPES)] = weights[:, link_term_count:]
        return links, type_penalties.take(self.content_types, axis=1)

    @cached_property
    def active_weights(self) -> Bools:
        """[weight]: whether the objective depends on the weight."""
        link_terms = self.terms.any(axis=(0, 1))
        penalized_types = self.content_types[self.penalized.any(axis=1)]
        intra_type = np.isin(np.arange(len(INTRA_TYPES)), penalized_types)
        return np.concatenate([link_terms, intra_type])

    def compute_term_values(self, chains: Ints) -> TermValues:
        """Return the unweighted value of the clustering `chains` in each term."""
        linked = chains[:, None] == chains
        base = self.unlinked_cost + float(self.base[linked].sum()) / 2
        link_terms = self.terms[linked].sum(axis=0) / 2
        penalties = _count_penalties(linked, self.penalized, self.exempting)
        type_counts = np.bincount(self.content_types, penalties, minlength=len(_TYPE_INDICES))
        intra_type = type_counts[: len(INTRA_TYPES)]
        return TermValues(base, np.concatenate([link_terms, intra_type], dtype=np.float64))

    def compute_value(self, chains: Ints, weights: Floats) -> float:
        """Return the objective value of the clustering `chains` at the weight vector `weights`."""
        base, terms = self.compute_term_values(chains)
        return base + float(terms @ weights)
