"""The three stages of a weight search: fitting the postprocessing, selection and evaluation.

Each stage returns its result together with the statistics of its solves.
"""

import time
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from newstune.core.array_types import Bools, Floats
from newstune.core.progress import Progress
from newstune.ilp.solver import Solver, SolverStats
from newstune.ilp.solver_config import PROOF_TIMEOUT_SECONDS
from newstune.ilp.weights import Weights
from newstune.metrics.coreference import build_f1_report
from newstune.metrics.intervals import compute_mean_and_std
from newstune.metrics.matching import MatchRule
from newstune.pipeline.coreference_counts import compute_counts_by_match
from newstune.pipeline.postprocessing import PostprocessingConfig
from newstune.search.storage.summaries import SplitScores
from newstune.search.weight_search.comparison import FittedSystems, SystemComparer
from newstune.search.weight_search.context import (
    CrossValidationData,
    TuningData,
    WeightSearchContext,
)
from newstune.search.weight_search.evaluator import StepFunction, TuningMetric, WeightEvaluator
from newstune.search.weight_search.gain_test import GainTest
from newstune.search.weight_search.grid import GridSearch
from newstune.search.weight_search.optimizers import score_along_axis
from newstune.search.weight_search.postprocessing import (
    FittedPostprocessing,
    RawProblems,
    fit_postprocessing,
)
from newstune.search.weight_search.problem_masks import (
    get_seed_masks,
    get_split_mask,
    get_tuning_mask,
)
from newstune.search.weight_search.result import WeightSearchResult
from newstune.search.weight_search.selection import (
    WeightSelection,
    assign_folds,
    list_held_out_folds,
    sum_stats,
)
from newstune.search.weight_search.sequential_search import SequentialSearch
from newstune.search.weight_search.splits import SplitAssignment
from newstune.search.weight_search.summary import FOUND_WEIGHTS_ROW, GREEDY_ROW
from newstune.search.weight_search.system_tuning import tune_system_offsets
from newstune.search.weight_search.systems import list_systems


@dataclass(frozen=True)
class TuningSetup:
    """The result of `prepare_tuning`.

    Attributes:
        is_tuning: Mask of the tuning problems among `raw_problems.problems`.
        fits: The postprocessing fitted without each fold, and under None on all tuning documents.
    """

    raw_problems: RawProblems
    splits: SplitAssignment
    is_tuning: Bools
    fits: dict[int | None, FittedPostprocessing]
    data: CrossValidationData
    stats: SolverStats


def prepare_tuning(
    context: WeightSearchContext, raw_problems: RawProblems, splits: SplitAssignment
) -> TuningSetup:
    """Assign the tuning documents to folds, then fit and apply their postprocessing."""
    settings = context.settings
    is_tuning = get_tuning_mask(raw_problems.problems, splits.tuning)
    tuning_problems = list(compress(raw_problems.problems, is_tuning))
    part_masks = np.array([get_split_mask(tuning_problems, part) for part in splits.parts])
    tuning_metric = TuningMetric(settings.objective, part_masks)
    folds = assign_folds(tuning_problems, settings.folds)

    excluded_folds = [None, *list_held_out_folds(folds)]
    subsets = [folds != fold for fold in excluded_folds]
    with context.scheduler.use_solver(Solver(settings.solver)) as solver:
        fitted = fit_postprocessing(
            raw_problems, is_tuning, subsets, tuning_metric, settings.match, solver
        )
    fits = dict(zip(excluded_folds, fitted, strict=True))

    problems = raw_problems.apply_postprocessing(fits[None].config, is_tuning, settings.match)
    refitted_problems = {
        fold: raw_problems.apply_postprocessing(fits[fold].config, is_tuning, settings.match)
        for fold in list_held_out_folds(folds)
        if fits[fold].config != fits[None].config
    }
    data = CrossValidationData(TuningData(problems, tuning_metric), folds, refitted_problems)
    return TuningSetup(raw_problems, splits, is_tuning, fits, data, solver.stats)


def select_weights(context: WeightSearchContext, data: CrossValidationData) -> WeightSelection:
    """Run or resume `settings.method`, on all tuning documents and without each fold."""
    search_class = GridSearch if context.settings.method == "grid" else SequentialSearch
    return search_class(context, data).select_weights()


def evaluate_selection(
    context: WeightSearchContext, setup: TuningSetup, selection: WeightSelection
) -> WeightSearchResult:
    """Compare the selected weights with the baselines, on every split and in cross-validation.

    The time budget does not limit this stage. After an interrupt it completes with less solver
    effort, and the result is unfinished.
    """
    settings, scheduler = context.settings, context.scheduler
    point = selection.evaluated.selected_point
    weights = settings.space.to_weights(point)
    (fitted, *fitted_by_fold), tuning_stats = fit_systems(context, setup, selection)
    postprocessing = fitted.get_postprocessing(FOUND_WEIGHTS_ROW)

    deadline = time.monotonic() + PROOF_TIMEOUT_SECONDS if selection.is_finished else 0
    with scheduler.use_solver(Solver(settings.solver), deadline) as solver:
        comparer = SystemComparer(settings, setup.raw_problems, solver)
        comparisons = comparer.compare_on_splits(fitted, setup.splits.scored)
        cross_validated = comparer.cross_validate(fitted_by_fold, setup.data, setup.is_tuning)
        curves: dict[str, StepFunction] = {}
        gains: dict[str, float] = {}
        if selection.is_finished:
            offset = fitted.offsets[FOUND_WEIGHTS_ROW]
            curves, gains = _analyze_axes(context, setup.data.overall, point, offset, solver)
        scores_by_match = _compute_scores_by_match(setup, postprocessing, weights, solver)

    return WeightSearchResult(
        is_finished=selection.is_finished and not scheduler.is_interrupted,
        evaluated=selection.evaluated,
        weights=weights,
        postprocessing=replace(setup.fits[None], config=postprocessing),
        greedy_threshold=fitted.get_link_threshold(GREEDY_ROW),
        gains=gains,
        curves=curves,
        comparisons=comparisons,
        cross_validated=cross_validated,
        scores_by_match=scores_by_match,
        stats=sum_stats([setup.stats, selection.stats, tuning_stats, solver.stats]),
        solver_deadline=deadline,
    )


def fit_systems(
    context: WeightSearchContext, setup: TuningSetup, selection: WeightSelection
) -> tuple[list[FittedSystems], SolverStats]:
    """Return the systems fitted on all tuning documents, then those fitted without each fold."""
    space = context.settings.space
    points: dict[int | None, Floats] = {None: selection.evaluated.selected_point}
    points.update(enumerate(selection.fold_points))
    systems = {fold: list_systems(space, space.to_weights(point)) for fold, point in points.items()}
    offsets, stats = tune_system_offsets(
        context, setup.data, systems, use_cluster=selection.is_finished
    )
    fitted = [
        FittedSystems(setup.fits[fold].config, systems[fold], offsets[fold]) for fold in points
    ]
    return fitted, stats


def _analyze_axes(
    context: WeightSearchContext,
    tuning_data: TuningData,
    point: Floats,
    offset: float,
    solver: Solver,
) -> tuple[dict[str, StepFunction], dict[str, float]]:
    """Return each axis's response curve through `point`, and its gain over 0, largest first."""
    space, tuning_metric = context.settings.space, tuning_data.tuning_metric
    evaluator = WeightEvaluator.from_problems(tuning_data.problems, solver, space.terms)
    gain_test = GainTest(space, evaluator, tuning_metric)
    gain_test.set_offset(point, offset)
    curves, gains = {}, {}
    with Progress("Varying each weight alone", len(space.axes)) as progress:
        for index, (name, axis) in enumerate(space.axes.items()):
            if context.scheduler.is_interrupted:
                break
            line = score_along_axis(space, evaluator, tuning_metric, point, index, offset)
            curves[name] = StepFunction(line.edges + axis.low, line.values)
            zeroed_point = point * (np.arange(len(point)) != index)
            gains[name] = gain_test.compute_gain(point, zeroed_point)
            progress.advance()
    ranked_names = sorted(gains, key=lambda name: (gains[name] == 0, -gains[name]))
    return curves, {name: gains[name] for name in ranked_names}


def _compute_scores_by_match(
    setup: TuningSetup, postprocessing: PostprocessingConfig, weights: Weights, solver: Solver
) -> dict[MatchRule, SplitScores]:
    """Return the span-matched and type-matched scores, or {} if the mentions have no types."""
    raw_problems = setup.raw_problems
    if any(problem.gold_by_type is None for problem in raw_problems.problems):
        return {}
    scores: dict[MatchRule, SplitScores] = {"span": {}, "type": {}}
    for split in setup.splits.scored:
        split_mask = get_split_mask(raw_problems.problems, [split])
        problems = raw_problems.apply_postprocessing(postprocessing, split_mask)
        counts_by_seed = [
            compute_counts_by_match(list(compress(problems, seed_mask)), weights, solver)
            for seed_mask in get_seed_masks(problems).values()
        ]
        for match, by_split in scores.items():
            scores_by_seed = [build_f1_report(counts[match]) for counts in counts_by_seed]
            by_split[split], _ = compute_mean_and_std(scores_by_seed)
    return scores
