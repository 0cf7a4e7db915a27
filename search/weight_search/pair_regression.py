"""A logistic regression of the gold links on the pair scores and the ILP's terms.

The tuning metric changes in few documents, so a search over many weights finds some gain by chance.
This regression uses every mention pair, so it separates signal from noise on far fewer documents.
"""

from typing import Final

import numpy as np
from scipy.special import expit, ndtri

from newstune.core.array_types import Bools, Floats
from newstune.core.chains import renumber_chains
from newstune.search.settings.weight_space import WeightSpace
from newstune.search.weight_search.calibration import LabelledPairs
from newstune.search.weight_search.evaluator import WeightEvaluator
from newstune.search.weight_search.selection import get_group_id

_FALSE_POSITIVE_RATE: Final = 0.02  # family-wise, over all axes
_MIN_VARIANCE: Final = 1e-6  # a term with less variance is constant over the pairs
_WEIGHT_DIGITS: Final = 2


class PairRegression:
    """Tests and estimates the weights of `space` on the pairs of the documents of `evaluator`."""

    def __init__(self, space: WeightSpace, evaluator: WeightEvaluator) -> None:
        self._space = space
        self._evaluator = evaluator
        self._pairs = LabelledPairs(evaluator.problems)

    def find_informative_axes(self) -> Bools:
        """Return a mask of the axes whose term predicts coreference beyond the pair scores.

        This is the one-sided score test for adding each term alone, with Bonferroni correction.
        Its variance is the largest of those that take the pairs, the documents and the groups as
        independent.
        """
        problems, pairs = self._evaluator.problems, self._pairs
        probabilities = expit(pairs.inputs @ pairs.fit_calibration())
        residuals = pairs.labels - probabilities
        information = probabilities * (1 - probabilities)
        weighted_inputs = pairs.inputs.T * information
        projection = np.linalg.pinv(weighted_inputs @ pairs.inputs) @ weighted_inputs
        problem_indices = np.repeat(np.arange(len(problems)), [mask.sum() for mask in pairs.masks])
        documents = renumber_chains([problem.id for problem in problems])
        groups = renumber_chains(list(map(get_group_id, problems)))
        critical_value = -ndtri(_FALSE_POSITIVE_RATE / len(self._space.axes))

        is_informative = []
        for direction in self._space.directions:
            rewards = self._compute_rewards(direction)
            rewards -= pairs.inputs @ (projection @ rewards)
            problem_statistics = np.bincount(problem_indices, residuals * rewards, len(problems))
            variances = [information @ rewards**2]
            for cluster_ids in (documents, groups):
                sums = np.bincount(cluster_ids, problem_statistics)
                variances.append(len(sums) * sums.var(ddof=1) if len(sums) > 1 else 0)
            is_significant = problem_statistics.sum() > critical_value * np.sqrt(max(variances))
            is_informative.append(is_significant and variances[0] > _MIN_VARIANCE)
        return np.array(is_informative, bool)

    def estimate_point(self, is_free: Bools) -> Floats:
        """Return the point that best fits the gold links; non-free axes stay at their minimum."""
        space = self._space
        rewards = [self._compute_rewards(direction) for direction in space.directions[is_free]]
        slope, _, *coefficients = self._pairs.fit_regression(rewards)
        point = space.lower_bounds
        point[is_free] = np.round(np.array(coefficients) / slope, _WEIGHT_DIGITS)
        return np.clip(point, space.lower_bounds, space.upper_bounds)

    def _compute_rewards(self, direction: Floats) -> Floats:
        """Return [pair]: the link's reward per unit of `direction`, ignoring K_L's exemptions."""
        rewards = []
        for document, mask in zip(self._evaluator.documents, self._pairs.masks, strict=True):
            costs = document.objective.compute_costs(direction)
            term = costs.links - document.objective.base + costs.penalty[:, None] * costs.penalized
            rewards.append(-term[mask])
        return np.concatenate(rewards)
