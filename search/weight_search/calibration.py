"""Logistic regression of the gold links on the pair scores, as in Platt scaling."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from newstune.core.array_types import Bools, Floats
from newstune.core.chains import renumber_chains
from newstune.ilp.problem import Problem
from newstune.ilp.rescaling import compute_log_odds

_MIN_SLOPE = 0.05
_DECIMAL_DIGITS = 4


class LabelledPairs:
    """The mention pairs of `problems`, with gold labels.

    Pairs with a spurious mention are excluded, as in training.

    Attributes:
        masks: For each problem, [earlier mention, later mention]: the pairs that are included.
        inputs: [pair, 2]: the log odds of its score, and 1.
        labels: [pair]: 1 if its mentions corefer.
    """

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.masks: list[Bools] = []
        scores, labels = [np.zeros(0)], [np.zeros(0)]
        for problem in problems:
            gold = problem.gold or []
            is_matched = np.array([chain is not None for chain in gold], bool)
            chains = np.array(renumber_chains(gold))
            mask = np.triu(is_matched[:, None] & is_matched, 1)
            self.masks.append(mask)
            scores.append(problem.probabilities()[mask])
            labels.append((chains[:, None] == chains)[mask])
        self.labels = np.concatenate(labels)
        self.inputs = np.stack(
            [compute_log_odds(np.concatenate(scores)), np.ones(len(self.labels))], 1
        )

    def fit_calibration(self) -> tuple[float, float]:
        """Return the slope and intercept that minimize log loss; near 1 and 0 with few pairs."""
        slope, intercept = self.fit_regression([])
        return round(slope, _DECIMAL_DIGITS), round(intercept, _DECIMAL_DIGITS)

    def fit_regression(self, features: Sequence[Floats]) -> list[float]:
        """Return the slope, the intercept and a non-negative coefficient for each [pair] feature.

        Each has a normal prior with variance 1, centred on the value that leaves scores unchanged.
        """
        inputs = np.column_stack([self.inputs, *features])
        prior_mean = np.eye(inputs.shape[1])[0]

        def compute_loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
            logits = inputs @ coefficients
            deviation = coefficients - prior_mean
            loss = np.logaddexp(0, logits).sum() - self.labels @ logits + deviation @ deviation / 2
            return float(loss), inputs.T @ (expit(logits) - self.labels) + deviation

        bounds = [(_MIN_SLOPE, None), (None, None)] + [(0, None)] * len(features)
        fitted = minimize(compute_loss_and_gradient, prior_mean, jac=True, bounds=bounds)
        return [float(coefficient) for coefficient in fitted.x]
