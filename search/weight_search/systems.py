"""The systems that a weight search compares: selected weights, baselines and ablations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from newstune.core.array_types import Floats
from newstune.ilp.baselines import shuffle_content_types
from newstune.ilp.terms import ABLATIONS
from newstune.ilp.weights import PAPER_WEIGHTS, Weights
from newstune.search.settings.weight_space import WeightSpace
from newstune.search.weight_search.evaluator import TuningMetric, WeightEvaluator
from newstune.search.weight_search.link_threshold import tune_ilp_offset, tune_offset
from newstune.search.weight_search.summary import (
    FOUND_WEIGHTS_ROW,
    GREEDY_ROW,
    NO_STRUCTURE_ROW,
)


@dataclass(frozen=True)
class LinkingSystem:
    """The ILP with `weights`, or greedy linking if `weights` is None.

    Attributes:
        shuffles_types: Whether content types are shuffled within each document, as a control.
    """

    weights: Weights | None
    shuffles_types: bool = False

    def tune_offset(self, evaluator: WeightEvaluator, tuning_metric: TuningMetric) -> float:
        """Return the log odds of its best link threshold on the documents of `evaluator`."""
        if self.weights is None:
            return tune_offset(evaluator, tuning_metric, evaluator.compute_greedy_counts)
        vector = evaluator.terms.to_vector(self.weights)
        return tune_ilp_offset(self._prepare_evaluator(evaluator), tuning_metric, vector)

    def compute_counts(self, evaluator: WeightEvaluator) -> Floats:
        """Return [document, count] on problems to which its link threshold has been applied."""
        if self.weights is None:
            counts: Floats = evaluator.compute_greedy_counts(np.zeros(1))[0]
            return counts
        return self._prepare_evaluator(evaluator).compute_counts(self.weights)

    def _prepare_evaluator(self, evaluator: WeightEvaluator) -> WeightEvaluator:
        if not self.shuffles_types:
            return evaluator
        shuffled = map(shuffle_content_types, evaluator.problems)
        return WeightEvaluator.from_problems(shuffled, evaluator.solver, evaluator.terms)


def list_systems(space: WeightSpace, selected_weights: Weights) -> dict[str, LinkingSystem]:
    """Return the systems that have a link threshold, by the names of their table rows."""
    systems = {
        GREEDY_ROW: LinkingSystem(None),
        NO_STRUCTURE_ROW: LinkingSystem(Weights()),
        "paper's weights": LinkingSystem(PAPER_WEIGHTS),
        FOUND_WEIGHTS_ROW: LinkingSystem(selected_weights),
    }
    for name, zeroed_weights in _list_ablations(space).items():
        systems[name] = LinkingSystem(selected_weights.zero_out_terms(zeroed_weights))
    has_structure = bool(selected_weights.to_vector().any())
    systems["shuffled content types"] = LinkingSystem(
        selected_weights, shuffles_types=has_structure
    )
    return systems


def _list_ablations(space: WeightSpace) -> dict[str, Sequence[str]]:
    """Return the paper's ablations, and one for each additional term in use."""
    ablations: dict[str, Sequence[str]] = dict(ABLATIONS)
    if space.uses_weight("k_p"):
        ablations["without subevents"] = ("k_p",)
    for name in space.terms.plugin_terms:
        ablations[f"without {name}"] = (name,)
    return ablations
