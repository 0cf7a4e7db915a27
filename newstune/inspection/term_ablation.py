"""Ablation of ILP terms for the error analysis: the links that each term adds or removes."""

from dataclasses import replace

import numpy as np

from newstune.core.array_types import Bools
from newstune.core.document import Document
from newstune.corpus.event_types import TypeSet, filter_mentions_by_type
from newstune.ilp.objective import Objective
from newstune.ilp.problem import Problem
from newstune.ilp.solver import Solver, SolverEffort
from newstune.ilp.weights import Weights
from newstune.inspection.chain_errors import AlignedDocument, Link, TermEffect
from newstune.metrics.matching import MatchRule
from newstune.pipeline.problem_builder import DocumentPrediction


def solve_and_align_problem(problem: Problem, weights: Weights, solver: Solver) -> AlignedDocument:
    """Solve `problem`, and align its chains and term effects with the gold chains."""
    chains, effects = _solve_with_ablations(problem, weights, solver)
    return replace(AlignedDocument.from_problem(problem, chains), term_effects=effects)


def solve_and_align_prediction(
    prediction: DocumentPrediction,
    gold: Document,
    match: MatchRule,
    types: TypeSet,
    weights: Weights,
    solver: Solver,
) -> AlignedDocument:
    """Solve a prediction's problem, and align its chains and term effects with `gold`."""
    chains, effects = _solve_with_ablations(prediction.problem, weights, solver)
    key = replace(
        gold, mentions=filter_mentions_by_type(gold.mentions or (), types), subevents=None
    )
    aligned_document = AlignedDocument.from_documents(
        key, prediction.document.with_chains(chains), match
    )
    return replace(aligned_document, term_effects=effects)


def _solve_with_ablations(
    problem: Problem, weights: Weights, solver: Solver
) -> tuple[list[int], dict[str, TermEffect]]:
    """Return the chains, and the effect of each term with a non-zero weight.

    An effect is reported only if both solutions are proven optimal, so that the term alone explains
    their difference.
    """
    terms = weights.terms
    objective = Objective.from_problem(problem, terms)
    weight_vector = terms.to_vector(weights)
    chains, is_proven = solver.solve(objective.compute_costs(weight_vector))
    is_linked = chains[:, None] == chains

    effects = {}
    for term_name in (*terms.link_terms, "k_l") if is_proven else ():
        direction = terms.get_direction(term_name)
        if not weight_vector @ direction:
            continue
        ablated_weights = (weight_vector * (1 - direction))[None]
        (ablated_chains,), (is_ablation_proven,) = solver.solve_at_points(
            objective, ablated_weights, SolverEffort.MEDIUM
        )
        if is_ablation_proven:
            is_linked_ablated = ablated_chains[:, None] == ablated_chains
            effects[term_name] = TermEffect(
                _list_links(is_linked & ~is_linked_ablated),
                _list_links(is_linked_ablated & ~is_linked),
            )
    return chains.tolist(), effects


def _list_links(is_linked: Bools) -> list[Link]:
    return [(earlier, later) for earlier, later in np.argwhere(np.triu(is_linked)).tolist()]
