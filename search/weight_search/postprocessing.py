"""Fitting of the calibration and the detector threshold, on all tuning documents and per fold."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress

from newstune.core.array_types import Bools
from newstune.core.progress import Progress
from newstune.ilp.problem import Problem
from newstune.ilp.solver import Solver
from newstune.ilp.weights import Weights
from newstune.metrics.matching import MatchRule
from newstune.pipeline.postprocessing import PostprocessingConfig
from newstune.search.weight_search.calibration import LabelledPairs
from newstune.search.weight_search.evaluator import TuningMetric, WeightEvaluator
from newstune.search.weight_search.link_threshold import compute_counts_at_tuned_offset


@dataclass(frozen=True)
class RawProblems:
    """The problems of all scored documents before postprocessing, and the parameters to fit.

    Attributes:
        postprocessing: The values of the parameters that are not fitted.
        calibrate: Whether to fit the calibration slope and intercept.
        thresholds: The candidate values of the detector threshold.
        select_mentions: Required with `thresholds`. Returns the problems of a mask, reduced to the
            candidate mentions that the postprocessing config retains.
    """

    problems: Sequence[Problem]
    postprocessing: PostprocessingConfig = field(default_factory=PostprocessingConfig)
    calibrate: bool = False
    thresholds: Sequence[float] = ()
    select_mentions: Callable[[PostprocessingConfig, Bools], list[Problem]] | None = None

    def apply_postprocessing(
        self, postprocessing: PostprocessingConfig, problem_mask: Bools, match: MatchRule = "span"
    ) -> list[Problem]:
        """Return the postprocessed problems of `problem_mask`, with the gold chains of `match`."""
        if self.select_mentions:
            problems = self.select_mentions(postprocessing, problem_mask)
        else:
            problems = list(compress(self.problems, problem_mask))
        return postprocess_problems(problems, postprocessing, match)


def postprocess_problems(
    problems: Iterable[Problem], postprocessing: PostprocessingConfig, match: MatchRule
) -> list[Problem]:
    """Return `problems` with calibrated scores, and with the gold chains of `match`."""
    if match == "type":
        problems = [problem.with_type_matched_gold() for problem in problems]
    return list(map(postprocessing.calibrate_problem, problems))


@dataclass(frozen=True)
class FittedPostprocessing:
    """The result of `fit_postprocessing` on one subset.

    Attributes:
        scores_by_threshold: The tuning metric at each candidate detector threshold.
    """

    config: PostprocessingConfig
    scores_by_threshold: dict[str, float]


def fit_postprocessing(
    raw_problems: RawProblems,
    is_tuning: Bools,
    subsets: Sequence[Bools],
    tuning_metric: TuningMetric,
    match: MatchRule,
    solver: Solver,
) -> list[FittedPostprocessing]:
    """Fit the detector threshold and the calibration on each of `subsets`.

    The selected detector threshold maximizes the score of the ILP without structure terms, with a
    tuned link threshold. The calibration cannot change that score.

    Args:
        is_tuning: Mask of the tuning problems among `raw_problems.problems`.
        subsets: Masks over the tuning problems.

    Returns:
        One result for each subset. Its link threshold is left at 0.5.
    """
    curves: list[dict[float, float]] = [{} for _ in subsets]
    with Progress("Choosing the detector's threshold", len(raw_problems.thresholds)) as progress:
        for threshold in raw_problems.thresholds:
            postprocessing = raw_problems.postprocessing.with_overrides({"threshold": threshold})
            problems = raw_problems.apply_postprocessing(postprocessing, is_tuning, match)
            evaluator = WeightEvaluator.from_problems(problems, solver)
            for subset, curve in zip(subsets, curves, strict=True):
                curve[threshold] = _score_baseline(
                    evaluator.select_documents(subset), tuning_metric.select_documents(subset)
                )
            progress.advance()

    tuning_problems = list(compress(raw_problems.problems, is_tuning))
    fitted = []
    for subset, curve in zip(subsets, curves, strict=True):
        overrides = {"threshold": max(curve, key=curve.__getitem__)} if curve else {}
        if raw_problems.calibrate:
            pairs = LabelledPairs(list(compress(tuning_problems, subset)))
            overrides["slope"], overrides["intercept"] = pairs.fit_calibration()
        scores_by_threshold = {f"{threshold:g}": score for threshold, score in curve.items()}
        config = raw_problems.postprocessing.with_overrides(overrides)
        fitted.append(FittedPostprocessing(config, scores_by_threshold))
    return fitted


def _score_baseline(evaluator: WeightEvaluator, tuning_metric: TuningMetric) -> float:
    counts = compute_counts_at_tuned_offset(
        evaluator, tuning_metric, evaluator.terms.to_vector(Weights())
    )
    return float(tuning_metric.compute_score(tuning_metric.sum_by_part(counts)))
