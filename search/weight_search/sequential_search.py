"""Checkpointed execution of `sweep` or `optimize`, on all documents and without each fold."""

from dataclasses import dataclass, field, replace

import numpy as np

from newstune.cluster.tasks import TaskPool
from newstune.core.array_types import Floats
from newstune.core.config import Config
from newstune.core.file_io import read_text, write_text
from newstune.core.progress import Progress
from newstune.ilp.solver import Solver, SolverEffort, SolverStats, use_process_solver
from newstune.ilp.weights import Weights
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.weight_search.context import (
    CrossValidationData,
    TuningData,
    WeightSearchContext,
)
from newstune.search.weight_search.evaluator import WeightEvaluator
from newstune.search.weight_search.link_threshold import to_link_threshold
from newstune.search.weight_search.optimizers import (
    PointEvaluation,
    SequentialOptimizer,
    count_max_evaluations,
    evaluate_point,
)
from newstune.search.weight_search.selection import (
    EvaluatedPoints,
    WeightSelection,
    build_selection,
    list_held_out_folds,
    sum_stats,
)


class _RunCheckpoint(Config):
    """The stored state of one optimization run.

    Attributes:
        visits: The evaluations so far.
        chosen: The selected point, or None until the run has finished.
        tally: The cumulative solver statistics.
    """

    visits: list[PointEvaluation] = []
    chosen: list[float] | None = None
    tally: SolverStats = SolverStats()


@dataclass(frozen=True)
class _SliceTask:
    """A request to continue one optimization run for `seconds`."""

    excluded_fold: int | None
    tuning_data: TuningData
    initial_weights: Weights | None
    evaluations: list[PointEvaluation]
    seconds: float


@dataclass(frozen=True)
class _SliceResult:
    evaluations: list[PointEvaluation]
    selected_point: list[float] | None
    stats: SolverStats
    seconds_by_document: list[float] = field(repr=False)  # [document], outside the excluded fold


def _run_slice(settings: WeightSearchConfig, task: _SliceTask) -> _SliceResult:
    with use_process_solver(settings.solver) as solver:
        evaluator = WeightEvaluator.from_problems(
            task.tuning_data.problems, solver, settings.space.terms
        )
        optimizer = SequentialOptimizer(
            settings,
            evaluator,
            task.tuning_data.tuning_metric,
            task.evaluations,
            task.seconds,
            task.initial_weights,
            is_reported=task.excluded_fold is None,
        )
        point = optimizer.run_slice()
    selected_point = None if point is None else point.tolist()
    seconds = [document.seconds for document in evaluator.documents]
    return _SliceResult(optimizer.evaluations, selected_point, solver.stats, seconds)


def _prove_point(
    shared: tuple[WeightSearchConfig, TuningData], unproven: PointEvaluation
) -> tuple[PointEvaluation, SolverStats]:
    settings, tuning_data = shared
    space, point = settings.space, np.array(unproven.point)
    with use_process_solver(settings.solver) as solver:
        evaluator = WeightEvaluator.from_problems(tuning_data.problems, solver, space.terms)
        proven = evaluate_point(
            space, evaluator, tuning_data.tuning_metric, point, unproven.offset, SolverEffort.FULL
        )
        return proven, solver.stats


class SequentialSearch:
    """Runs an optimizer for each fold. Each run is checkpointed, so resuming repeats no step."""

    def __init__(self, context: WeightSearchContext, data: CrossValidationData) -> None:
        self._context = context
        self._data = data
        self._scheduler = context.scheduler
        excluded_folds = [None, *list_held_out_folds(data.folds)]
        self._checkpoint_paths = {
            fold: context.checkpoint_directory / f"without-{fold}.json" for fold in excluded_folds
        }
        self._runs = {}
        for fold, path in self._checkpoint_paths.items():
            checkpoint_json = read_text(path) if path.exists() else "{}"
            self._runs[fold] = _RunCheckpoint.model_validate_json(checkpoint_json)

    def select_weights(self) -> WeightSelection:
        """Run or resume the search, and return the best point overall and without each fold."""
        self._run_optimizers()
        _, *fold_runs = self._runs.values()
        fold_points = None
        if all(run.chosen is not None for run in self._runs.values()):
            self._prove_open_points()
            fold_points = [np.array(run.chosen) for run in fold_runs]

        with self._scheduler.use_solver(Solver(self._context.settings.solver)) as solver:
            selected_point = self._select_main_point(solver)
        evaluations = self._runs[None].visits
        return build_selection(
            _collect_points(selected_point, evaluations),
            fold_points,
            [solver.stats, *(run.tally for run in self._runs.values())],
            sum(evaluation.unproven for evaluation in evaluations if evaluation.is_open),
            self._scheduler.budget,
        )

    def _save_checkpoint(
        self,
        fold: int | None,
        evaluations: list[PointEvaluation],
        selected_point: list[float] | None,
        stats: SolverStats,
    ) -> None:
        total_stats = sum_stats([self._runs[fold].tally, stats])
        self._runs[fold] = _RunCheckpoint(
            visits=evaluations, chosen=selected_point, tally=total_stats
        )
        write_text(self._checkpoint_paths[fold], self._runs[fold].model_dump_json())

    def _run_optimizers(self) -> None:
        """Continue all unfinished runs. The run on all documents is first: it gives the weights."""
        settings = self._context.settings
        pool = TaskPool(_run_slice, settings, self._context.resources, in_order=True)
        for fold, run in self._runs.items():
            if run.chosen is None:
                initial_weights = self._context.initial_weights if fold is None else None
                seconds = self._scheduler.get_slice_seconds()
                tuning_data = self._data.exclude_fold(fold)
                pool.pending.append(
                    _SliceTask(fold, tuning_data, initial_weights, run.visits, seconds)
                )
        max_evaluations = count_max_evaluations(settings)
        total = max_evaluations * len(self._runs)

        def get_remaining_work() -> tuple[float, str]:
            unfinished = [run for run in self._runs.values() if run.chosen is None]
            remaining_count = sum(max_evaluations - len(run.visits) for run in unfinished)
            return remaining_count, f"{remaining_count:,} of {total:,} points remaining"

        label = f"Choosing by {settings.method}, for each fold"
        with Progress(label, get_remaining_work()[0]) as progress:
            results = self._scheduler.run_within_budget(pool, progress, get_remaining_work)
            for task, result in results:
                self._save_checkpoint(
                    task.excluded_fold, result.evaluations, result.selected_point, result.stats
                )
                for problem, seconds in zip(
                    task.tuning_data.problems, result.seconds_by_document, strict=True
                ):
                    self._scheduler.record_time(problem, seconds)
                if result.selected_point is None:
                    seconds = self._scheduler.get_slice_seconds()
                    pool.pending.appendleft(
                        replace(task, evaluations=result.evaluations, seconds=seconds)
                    )

    def _select_main_point(self, solver: Solver) -> Floats:
        """Return the result of the run on all documents, or its interim point if it is unfinished.

        If that run has no evaluation yet, one is made here, so that there is a point to export.
        """
        run = self._runs[None]
        if run.chosen is not None:
            return np.array(run.chosen)
        settings, tuning_data = self._context.settings, self._data.overall
        optimizer = SequentialOptimizer(
            settings,
            WeightEvaluator.from_problems(tuning_data.problems, solver, settings.space.terms),
            tuning_data.tuning_metric,
            run.visits,
            slice_seconds=0,
            initial_weights=self._context.initial_weights,
        )
        if not run.visits:
            optimizer.run_slice()
            self._save_checkpoint(None, optimizer.evaluations, None, SolverStats())
        return optimizer.select_interim_point()

    def _prove_open_points(self) -> None:
        """Rescore the open points with full effort, best first. The selection does not change."""
        evaluations, selected_point = self._runs[None].visits, self._runs[None].chosen
        evaluated = _collect_points(np.array(selected_point), evaluations)
        metric = self._context.settings.objective
        ranked = [
            evaluations[index]
            for index in [*evaluated.get_top_indices(metric), *evaluated.rank_points(metric)]
        ]
        open_points = {
            (*evaluation.point, evaluation.offset): evaluation
            for evaluation in ranked
            if evaluation.is_open
        }
        if not open_points:
            return
        shared = self._context.settings, self._data.overall
        pool = TaskPool(_prove_point, shared, self._context.resources, in_order=True)
        pool.pending.extend(open_points.values())

        def get_remaining_work() -> tuple[float, str]:
            remaining_count = len(pool.pending) + len(pool.submitted)
            return remaining_count, f"{remaining_count:,} remaining"

        deadline = self._scheduler.get_proof_deadline()
        with Progress("Proving the points", len(open_points)) as progress:
            results = self._scheduler.run_within_budget(
                pool, progress, get_remaining_work, deadline
            )
            for unproven, (proven, stats) in results:
                evaluations = [
                    proven if evaluation == unproven else evaluation for evaluation in evaluations
                ]
                self._save_checkpoint(None, evaluations, selected_point, stats)


def _collect_points(selected_point: Floats, evaluations: list[PointEvaluation]) -> EvaluatedPoints:
    offsets = [evaluation.offset for evaluation in evaluations]
    return EvaluatedPoints(
        selected_point=selected_point,
        points=np.array([evaluation.point for evaluation in evaluations]),
        scores=np.array([evaluation.scores for evaluation in evaluations]),
        unproven_counts=np.array([evaluation.unproven for evaluation in evaluations]),
        link_thresholds=np.array(list(map(to_link_threshold, offsets))),
    )
