"""Calibration and link thresholds for a problem's scores. This module does not import Numba."""

from typing import Annotated, Final

import numpy as np
from pydantic import Field

from newstune.core.array_types import Floats
from newstune.core.config import Config
from newstune.ilp.problem import Problem

SCORE_DIGITS: Final = 6
_MIN_SCORE: Final = 10**-SCORE_DIGITS / 2  # replaces a score that was rounded to 0

Threshold = Annotated[float, Field(gt=0, lt=1)]


class LinkRule(Config):
    """The decision rule for links.

    Attributes:
        link_threshold: The probability above which a link lowers the cost, without structure terms.
    """

    link_threshold: Threshold = 0.5


def compute_log_odds(scores: Floats) -> Floats:
    """Return the log odds of `scores`, clipped so that 0 and 1 give finite values."""
    clipped = np.clip(scores, _MIN_SCORE, 1 - _MIN_SCORE)
    logits: Floats = np.log(clipped / (1 - clipped))
    return logits


def rescale_scores(
    problem: Problem, link_threshold: float, slope: float = 1, intercept: float = 0
) -> Problem:
    """Return `problem` with calibrated scores, shifted so that `link_threshold` maps to 0.5.

    The new log odds are `slope * logit(score) + intercept - logit(link_threshold)`.
    """
    shift = intercept - np.log(link_threshold / (1 - link_threshold))
    if (slope, shift) == (1, 0):
        return problem
    logits = slope * compute_log_odds(problem.probabilities()) + shift
    matrix = np.exp(-np.logaddexp(0, -logits)).round(SCORE_DIGITS).tolist()
    scores = [row[:later] for later, row in enumerate(matrix)]
    return problem.model_copy(update={"scores": scores})
