"""Postprocessing between the models and the ILP: mention filtering and score calibration."""

from dataclasses import replace

import numpy as np
from pydantic import PositiveFloat

from newstune.core.config import Config
from newstune.ilp.problem import Problem
from newstune.ilp.rescaling import Threshold, rescale_scores
from newstune.pipeline.problem_builder import DocumentPrediction


class PostprocessingConfig(Config):
    """Thresholds and calibration of the models' outputs, tuned on held-out documents.

    It is stored under the key `decisions`.

    Attributes:
        candidate_threshold: The minimum detector probability of a span that is passed to the other
            models. By default it is the detector's threshold.
        threshold: The minimum probability of a candidate that is kept as a mention. By default all
            candidates are kept.
        slope: The slope of the linear map of a pair's log odds (Platt scaling).
        intercept: The intercept of that map.
        link_threshold: The calibrated probability above which the ILP favors a link. The scores
            are shifted so that this probability maps to 0.5.
    """

    candidate_threshold: Threshold | None = None
    threshold: Threshold | None = None
    slope: PositiveFloat = 1
    intercept: float = 0
    link_threshold: Threshold = 0.5

    def filter_mentions(self, prediction: DocumentPrediction) -> DocumentPrediction:
        """Drop the candidates below `threshold`. The problem must not have gold chains yet."""
        mentions = prediction.document.mentions or ()
        selected_indices = []
        for index, mention in enumerate(mentions):
            if mention.probability is None or mention.probability >= (self.threshold or 0):
                selected_indices.append(index)
        if len(selected_indices) == len(mentions):
            return prediction
        selected_mentions = tuple(mentions[index] for index in selected_indices)
        probabilities = prediction.probabilities
        if probabilities is not None:
            probabilities = probabilities[np.ix_(selected_indices, selected_indices)]
        return DocumentPrediction(
            replace(prediction.document, mentions=selected_mentions, subevents=None),
            probabilities,
            prediction.problem.select_mentions(selected_indices),
        )

    def calibrate_prediction(self, prediction: DocumentPrediction) -> DocumentPrediction:
        return replace(prediction, problem=self.calibrate_problem(prediction.problem))

    def calibrate_problem(self, problem: Problem) -> Problem:
        """Return `problem` with calibrated scores, shifted so that `link_threshold` maps to 0.5."""
        return rescale_scores(problem, self.link_threshold, self.slope, self.intercept)
