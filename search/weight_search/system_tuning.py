"""Tuning of every compared system's link threshold, on all tuning documents and without each fold.

Each fold is one Ray task. A system that is the same in several folds, such as a baseline, gets one
task for all of them instead, because those folds share most of their documents and so their solves.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from newstune.cluster.tasks import TaskPool
from newstune.core.array_types import Ints
from newstune.core.progress import Progress
from newstune.ilp.solver import Solver, SolverStats, use_process_solver
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.weight_search.context import (
    CrossValidationData,
    TuningData,
    WeightSearchContext,
)
from newstune.search.weight_search.evaluator import WeightEvaluator
from newstune.search.weight_search.selection import sum_stats
from newstune.search.weight_search.systems import LinkingSystem

type SystemsByFold = Mapping[int | None, Mapping[str, LinkingSystem]]
"""The named systems to tune without each fold. The key None stands for all tuning documents."""


class TunedOffsets(NamedTuple):
    """The log odds of each system's link threshold, by excluded fold and then by system name."""

    by_fold: dict[int | None, dict[str, float]]
    stats: SolverStats


class _TuningRequest(NamedTuple):
    excluded_fold: int | None
    system: LinkingSystem


@dataclass(frozen=True, eq=False)
class _TuningTask:
    """Requests on the same postprocessed problems. `tuning_data` has the documents of all folds."""

    tuning_data: TuningData
    folds: Ints  # [document]
    requests: list[_TuningRequest]


class _TuningResult(NamedTuple):
    offsets: list[float]  # [request]
    stats: SolverStats


def tune_system_offsets(
    context: WeightSearchContext,
    data: CrossValidationData,
    systems_by_fold: SystemsByFold,
    use_cluster: bool,
) -> TunedOffsets:
    """Tune the link thresholds of `systems_by_fold`. The time budget does not limit this.

    Args:
        use_cluster: False runs every task in the driver. So does an interrupt, for the remaining
            tasks, since a search that is stopping must not wait for a worker.
    """
    tasks = _plan_tasks(data, systems_by_fold)
    offsets: dict[int | None, dict[str, float]] = {fold: {} for fold in systems_by_fold}
    results = {}
    with Progress("Tuning the baselines' thresholds", len(tasks)) as progress:
        for task, result in _run_tasks(context, tasks, use_cluster):
            results[task] = result
            progress.advance()

    for task in tasks:
        for (fold, tuned_system), offset in zip(task.requests, results[task].offsets, strict=True):
            for name, system in systems_by_fold[fold].items():
                if system == tuned_system:
                    offsets[fold][name] = offset
    return TunedOffsets(offsets, sum_stats(results[task].stats for task in tasks))


def _plan_tasks(data: CrossValidationData, systems_by_fold: SystemsByFold) -> list[_TuningTask]:
    requests: list[_TuningRequest] = []
    for fold, systems in systems_by_fold.items():
        for system in systems.values():
            # An ablation of weights that are 0 equals an earlier system, and shares its threshold.
            if (fold, system) not in requests:
                requests.append(_TuningRequest(fold, system))

    # A fold with its own postprocessing has other pair scores, so it shares no solves.
    shareable = [
        request for request in requests if request.excluded_fold not in data.refitted_problems
    ]
    shareable_systems = [request.system for request in shareable]
    by_shared_system: dict[int, list[_TuningRequest]] = {}
    by_fold: dict[int | None, list[_TuningRequest]] = {}
    for request in requests:
        if request in shareable and shareable_systems.count(request.system) > 1:
            by_shared_system.setdefault(shareable_systems.index(request.system), []).append(request)
        else:
            by_fold.setdefault(request.excluded_fold, []).append(request)

    tasks = [_TuningTask(data.overall, data.folds, group) for group in by_shared_system.values()]
    for fold, group in by_fold.items():
        tasks.append(_TuningTask(data.get_data_fitted_without(fold), data.folds, group))
    return tasks


def _run_tasks(
    context: WeightSearchContext, tasks: Sequence[_TuningTask], use_cluster: bool
) -> Iterator[tuple[_TuningTask, _TuningResult]]:
    settings, scheduler = context.settings, context.scheduler
    remaining_tasks = list(tasks)
    if use_cluster:
        pool = TaskPool(_tune_on_worker, settings, context.resources)
        pool.pending.extend(tasks)
        for task, result in pool.run(should_stop=lambda: scheduler.is_interrupted):
            remaining_tasks.remove(task)
            yield task, result
    for task in remaining_tasks:
        with scheduler.use_solver(Solver(settings.solver)) as solver:
            result = _tune_offsets(settings, task, solver)
        yield task, result


def _tune_on_worker(settings: WeightSearchConfig, task: _TuningTask) -> _TuningResult:
    with use_process_solver(settings.solver) as solver:
        return _tune_offsets(settings, task, solver)


def _tune_offsets(settings: WeightSearchConfig, task: _TuningTask, solver: Solver) -> _TuningResult:
    problems, tuning_metric = task.tuning_data.problems, task.tuning_data.tuning_metric
    evaluator = WeightEvaluator.from_problems(problems, solver, settings.space.terms)
    offsets = []
    for excluded_fold, system in task.requests:
        is_included = task.folds != excluded_fold
        offset = system.tune_offset(
            evaluator.select_documents(is_included), tuning_metric.select_documents(is_included)
        )
        offsets.append(offset)
    return _TuningResult(offsets, solver.stats)
