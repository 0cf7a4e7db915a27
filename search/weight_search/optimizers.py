"""The sequential optimizers: the paper's coordinate sweep, and Optuna with line searches."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtr

from newstune.core.array_types import Floats
from newstune.core.config import Config
from newstune.ilp.solver import SolverEffort
from newstune.ilp.weights import PAPER_WEIGHTS, Weights
from newstune.metrics.coreference import METRICS
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.settings.weight_space import WeightSpace
from newstune.search.weight_search.evaluator import StepFunction, TuningMetric, WeightEvaluator
from newstune.search.weight_search.gain_test import GainTest
from newstune.search.weight_search.link_threshold import tune_ilp_offset
from newstune.search.weight_search.pair_regression import PairRegression

PLATEAU_BANDWIDTH = 0.15
"""Standard deviation of the Gaussian that smooths the scores, as a fraction of an axis's range."""

_LINE_SEARCH_PASSES = 2
_LINE_SAMPLE_COUNT = 101
_MIN_SLICE_TO_REPLAY_RATIO = 4  # replaying thousands of Optuna trials is slow


class PointEvaluation(Config):
    """The scores of one point. Its fields are stored in checkpoints.

    Attributes:
        offset: The log odds of the link threshold that the point was scored with.
        unproven: The number of documents whose clustering is not proven optimal.
        is_open: Whether full solver effort might prove more of them.
    """

    point: list[float]
    offset: float
    scores: list[float]  # [metric]
    unproven: int
    is_open: bool


def evaluate_point(
    space: WeightSpace,
    evaluator: WeightEvaluator,
    tuning_metric: TuningMetric,
    point: Floats,
    offset: float,
    effort: SolverEffort,
) -> PointEvaluation:
    """Solve and score all problems at `point`, with the link threshold's log odds `offset`."""
    counts, unproven_count = evaluator.solve_problems(space.to_vector(point), effort, offset)
    return PointEvaluation(
        point=point.tolist(),
        offset=offset,
        scores=tuning_metric.compute_all_scores(tuning_metric.sum_by_part(counts)).tolist(),
        unproven=unproven_count,
        is_open=unproven_count > 0 and effort != SolverEffort.FULL,
    )


class _SliceTimeoutError(Exception):
    """The time slice ended before the optimizer finished."""


class SequentialOptimizer:
    """Runs `sweep` or `optimize` for one time slice, after replaying the earlier evaluations.

    Every solve uses the same medium effort, so the sequence of points is machine-independent.

    Args:
        evaluations: The results of the earlier slices.
        slice_seconds: The time limit for new evaluations.
        initial_weights: A starting point in addition to those of the method.
        is_reported: Whether the points are written to `points.csv`. False for a fold's run.
    """

    def __init__(
        self,
        settings: WeightSearchConfig,
        evaluator: WeightEvaluator,
        tuning_metric: TuningMetric,
        evaluations: list[PointEvaluation],
        slice_seconds: float,
        initial_weights: Weights | None = None,
        is_reported: bool = True,
    ) -> None:
        self.settings = settings
        self.space = settings.space
        self.evaluations = list(evaluations)
        self.initial_weights = initial_weights
        self.is_reported = is_reported
        self._offset = 0.0
        self._evaluator = evaluator
        self._tuning_metric = tuning_metric
        self._slice_seconds = slice_seconds
        self._start_time = time.monotonic()
        self._deadline: float | None = None
        self._step_index = 0

    def run_slice(self) -> Floats | None:
        """Return the selected point, or None if the time slice ends first."""
        with suppress(_SliceTimeoutError):
            return _run_sweep(self) if self.settings.method == "sweep" else _run_optimize(self)
        return None

    def score_point(self, point: Floats) -> float:
        """Evaluate `point` as the next step, and return its tuning metric."""
        return self._run_step(lambda: point).scores[METRICS.index(self._tuning_metric.metric)]

    @cached_property
    def regression(self) -> PairRegression:
        return PairRegression(self.space, self._evaluator)

    def list_initial_points(self) -> list[Floats]:
        """Return the point nearest to `initial_weights`, or no point if there are none."""
        return [self.space.find_nearest_point(self.initial_weights)] if self.initial_weights else []

    def select_supported_point(self, searched_point: Floats, estimate: Floats) -> Floats:
        """Return the point that the tuning documents support.

        The initial weights, and then `searched_point`, replace `estimate` only if significantly
        better. The result must in turn gain enough over the lower bounds, or those are returned.
        """
        gain_test = GainTest(self.space, self._evaluator, self._tuning_metric)
        point = estimate
        for challenger in (*self.list_initial_points(), searched_point):
            if gain_test.is_significantly_better(challenger, point):
                point = challenger
        return point if gain_test.is_worth_exporting(point) else self.space.lower_bounds

    def select_interim_point(self) -> Floats:
        """Return the point to export if the run stops before it finishes."""
        metric_index = METRICS.index(self._tuning_metric.metric)
        top = max(self.evaluations, key=lambda evaluation: evaluation.scores[metric_index])
        top_point = np.array(top.point)
        if not self.settings.requires_support or len(self.evaluations) == 1:
            return top_point
        if not self.regression.find_informative_axes().any():
            return self.space.lower_bounds
        return self.select_supported_point(top_point, estimate=np.array(self.evaluations[1].point))

    def optimize_axis(self, point: Floats, axis: int) -> Floats:
        """Evaluate and return the best point on the line through `point` along `axis`."""
        return np.array(self._run_step(partial(self._find_best_on_axis, point, axis)).point)

    def evaluate_with_tuned_threshold(self, find_point: Callable[[], Floats]) -> Floats:
        """Evaluate and return a point with its tuned link threshold, which later steps keep."""
        return np.array(self._run_step(find_point, tunes_threshold=True).point)

    def _find_best_on_axis(self, point: Floats, axis: int) -> Floats:
        line = score_along_axis(
            self.space, self._evaluator, self._tuning_metric, point, axis, self._offset
        )
        distance = find_line_maximum(line, smooth=self.settings.choose == "plateau")
        best_point = point.copy()
        best_point[axis] = self.space.lower_bounds[axis] + distance
        return best_point

    def _run_step(
        self, find_point: Callable[[], Floats], tunes_threshold: bool = False
    ) -> PointEvaluation:
        """Replay the next stored evaluation, or compute it if there is none."""
        if self._step_index == len(self.evaluations):
            self._check_deadline()
            self.evaluations.append(self._evaluate_point(find_point(), tunes_threshold))
        latest = self.evaluations[self._step_index]
        self._step_index += 1
        self._offset = latest.offset
        return latest

    def _evaluate_point(self, point: Floats, tunes_threshold: bool) -> PointEvaluation:
        evaluator, tuning_metric = self._evaluator, self._tuning_metric
        offset = self._offset
        if tunes_threshold:
            offset = tune_ilp_offset(evaluator, tuning_metric, self.space.to_vector(point))
        effort = SolverEffort.MEDIUM
        return evaluate_point(self.space, evaluator, tuning_metric, point, offset, effort)

    def _check_deadline(self) -> None:
        """Raise if the slice is over. It starts after the replay, and allows at least one step."""
        now = time.monotonic()
        if self._deadline is None:
            replay_seconds = now - self._start_time if self.evaluations else 0
            min_seconds = _MIN_SLICE_TO_REPLAY_RATIO * replay_seconds
            self._deadline = now + max(self._slice_seconds, min_seconds)
        elif now > self._deadline:
            raise _SliceTimeoutError


def count_max_evaluations(settings: WeightSearchConfig) -> int:
    """Return the maximum number of points that `settings.method` evaluates."""
    if settings.method == "sweep":
        return sum(axis.value_count for axis in settings.axes.values())
    axis_count = int(np.count_nonzero(settings.space.upper_bounds > settings.space.lower_bounds))
    return 2 + settings.trials + _LINE_SEARCH_PASSES * (axis_count + 1) + settings.requires_support


def _run_sweep(optimizer: SequentialOptimizer) -> Floats:
    """Try each axis's values in turn, keeping the best. By default, start at the lower bounds."""
    [point] = optimizer.list_initial_points() or [optimizer.space.lower_bounds]
    for index, axis in enumerate(optimizer.space.axes.values()):
        scores = []
        for value in axis.get_values():
            point[index] = value
            scores.append(optimizer.score_point(point))
        point[index] = axis.get_values()[np.argmax(scores)]
    return point


def _run_optimize(optimizer: SequentialOptimizer) -> Floats:
    """Estimate the weights by regression on the pairs, then improve them by the tuning metric.

    Optuna finds a good region, and exact line searches then move one weight at a time. By default
    only the informative axes move, and a stage's result must be significantly better than that of
    the previous stage.
    """
    space = optimizer.space
    is_free = space.upper_bounds > space.lower_bounds
    if optimizer.settings.requires_support:
        is_free &= optimizer.regression.find_informative_axes()
    if not is_free.any() and not optimizer.is_reported:
        return space.lower_bounds
    optimizer.evaluate_with_tuned_threshold(lambda: space.lower_bounds)
    estimate = optimizer.evaluate_with_tuned_threshold(
        partial(optimizer.regression.estimate_point, is_free)
    )

    # Without a free axis, the trials still show the user what other weights would score.
    upper_bounds = space.upper_bounds
    if is_free.any():
        upper_bounds = np.where(is_free, space.upper_bounds, space.lower_bounds)
    best_trial_point = _search_with_optuna(optimizer, estimate, upper_bounds)
    point = np.where(is_free, best_trial_point, space.lower_bounds)
    for _ in range(_LINE_SEARCH_PASSES):
        for axis in np.flatnonzero(is_free).tolist():
            point = optimizer.optimize_axis(point, axis)
        optimizer.evaluate_with_tuned_threshold(point.copy)
    if not optimizer.settings.requires_support:
        return point
    return optimizer.evaluate_with_tuned_threshold(
        partial(optimizer.select_supported_point, point, estimate)
    )


def _search_with_optuna(
    optimizer: SequentialOptimizer, estimate: Floats, upper_bounds: Floats
) -> Floats:
    """Return Optuna's best point, starting from the initial, estimated and paper's weights."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    space = optimizer.space
    sampler = optuna.samplers.TPESampler(seed=optimizer.settings.seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    paper_point = space.find_nearest_point(PAPER_WEIGHTS)
    for start in (*optimizer.list_initial_points(), estimate, paper_point):
        values = np.minimum(start, upper_bounds).tolist()
        study.enqueue_trial(dict(zip(space.axes, values, strict=True)))
    ranges = list(zip(space.axes, space.lower_bounds.tolist(), upper_bounds.tolist(), strict=True))
    for _ in range(optimizer.settings.trials):
        trial = study.ask()
        point = [trial.suggest_float(name, low, high) for name, low, high in ranges]
        study.tell(trial, optimizer.score_point(np.array(point)))
    return np.array([study.best_params[name] for name in space.axes], float)


def score_along_axis(
    space: WeightSpace,
    evaluator: WeightEvaluator,
    tuning_metric: TuningMetric,
    point: Floats,
    axis: int,
    offset: float,
) -> StepFunction:
    """Return the score along `axis` through `point`, by distance from the axis's lower bound."""
    start = space.reset_axis(point, axis)
    length = float(space.upper_bounds[axis] - space.lower_bounds[axis])
    return evaluator.score_line(
        tuning_metric, space.to_vector(start), space.directions[axis], length, offset
    )


def find_line_maximum(line: StepFunction, smooth: bool) -> float:
    """Return the position of the maximum of `line`.

    Args:
        smooth: Whether to smooth `line` first. Otherwise the result is the midpoint of the best
            interval.
    """
    if not smooth:
        best_index = np.lexsort((np.diff(line.edges), line.values))[-1]  # ties go to the widest
        return float(line.edges[best_index : best_index + 2].mean())

    length = line.edges[-1]
    positions = np.linspace(0, length, _LINE_SAMPLE_COUNT)
    # [position, interval]: the mass in the interval of a Gaussian centred on the position.
    mass = np.diff(ndtr((line.edges - positions[:, None]) / (PLATEAU_BANDWIDTH * length)))
    smoothed = mass @ line.values / mass.sum(1)
    # Ties go to the first position, so a weight without effect stays at its lower bound.
    return float(positions[smoothed.round(9).argmax()])
