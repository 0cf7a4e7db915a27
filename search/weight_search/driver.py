"""The driver of a weight search: it loads the problems, runs the search and writes the export."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from newstune.cluster.connection import connect_to_ray
from newstune.cluster.preflight import check_nodes
from newstune.core.progress import log_notice
from newstune.core.registry import list_worker_packages, merge_plugin_requirements
from newstune.ilp.solver import Solver, SolverStats
from newstune.ilp.solver_config import SolverConfig
from newstune.ilp.weights import Weights
from newstune.search.execution.budget import TimeBudget
from newstune.search.execution.signals import handle_termination_signals
from newstune.search.session import SearchSession, open_session
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.storage.filenames import FINISHED_MARKER, WORK_DIRECTORY
from newstune.search.storage.reader import SearchReader
from newstune.search.storage.result import SearchResult
from newstune.search.weight_search.context import WeightSearchContext
from newstune.search.weight_search.problem_source import FileSource, ProblemSource
from newstune.search.weight_search.result_export import WeightExportWriter
from newstune.search.weight_search.runner import evaluate_selection, prepare_tuning, select_weights
from newstune.search.weight_search.scheduler import Scheduler
from newstune.search.weight_search.time_usage import read_used_seconds, record_time_usage

_CHECKPOINT_DIRECTORY = "selection"
"""The subdirectory of a method's work directory that holds its checkpoints."""


def search_weights(
    settings: WeightSearchConfig, output_directory: Path, parent_run_id: str | None
) -> SearchResult:
    """Validate the input, then run, resume or extend the search.

    Args:
        output_directory: The search directory, which may hold an earlier run.
        parent_run_id: The MLflow run of the enclosing `search all`, if any.

    Raises:
        InputError: If the input is invalid, or conflicts with the stored search.
        KeyboardInterrupt: After an interrupt. If there was no finished export yet, the best
            weights so far are exported first.
    """
    source = _open_source(settings, output_directory)
    settings = settings.model_copy(
        update={"problems" if settings.problems else "corpus": source.name}
    )
    plugins = merge_plugin_requirements(source.plugins, settings.space.terms.get_required_plugins())

    # The test of Gurobi overlaps the startup of MLflow and Ray, unless its failure is fatal.
    solver_check = ThreadPoolExecutor(1).submit(_check_solver, settings.solver)
    if settings.solver.name == "gurobi":
        solver_check.result()

    with open_session(output_directory, settings, source.inputs, parent_run_id) as session:
        work_directory = _get_work_directory(session, settings)
        _start_any_extension(session, settings, work_directory)
        if not session.is_finished:
            with connect_to_ray(), handle_termination_signals():
                check_nodes(list_worker_packages(plugins))
                _run_search(session, settings, source, work_directory, solver_check.result())
        result = session.get_result()
        if session.is_finished and not SearchReader(output_directory).has_unfinished_extension:
            _delete_checkpoints(work_directory, settings, result)
        return result


def _run_search(
    session: SearchSession,
    settings: WeightSearchConfig,
    source: ProblemSource,
    work_directory: Path,
    checked_solver: Solver,
) -> None:
    """Prepare the problems, select the weights within the budget, then evaluate and export them."""
    start_time = time.monotonic()
    prepared = source.prepare_problems()
    checked_solver.compile_kernels()  # once, instead of in every worker

    scheduler = Scheduler(_load_budget(session, settings))
    context = WeightSearchContext(
        settings,
        work_directory / _CHECKPOINT_DIRECTORY,
        scheduler,
        initial_weights=_read_finished_weights(session),
    )
    with handle_termination_signals(on_first_signal=scheduler.interrupt):
        with record_time_usage(session.directory, session.state.id, scheduler.budget):
            setup = prepare_tuning(context, prepared.raw_problems, source.splits)
            selection = select_weights(context, setup.data)
        if not selection.is_finished and not scheduler.is_interrupted:
            _log_budget_used_up(scheduler.budget)

        # An unfinished result never replaces a finished export.
        session.is_stopped = not selection.is_finished
        if session.is_stopped and session.has_finished_export:
            return
        result = evaluate_selection(context, setup, selection)
        _log_fallback(checked_solver, result.stats)
        session.is_stopped = not result.is_finished
        if session.is_stopped and session.has_finished_export:
            return

        writer = WeightExportWriter(session, settings, source, prepared, start_time)
        with (
            scheduler.use_solver(checked_solver, result.solver_deadline) as solver,
            session.publish_export() as export,
        ):
            writer.write_export(export, result, solver)


def _open_source(settings: WeightSearchConfig, output_directory: Path) -> ProblemSource:
    if settings.problems:
        source = FileSource(settings)
        is_finished = (output_directory / FINISHED_MARKER).exists()
        if not is_finished:  # an earlier release may have finished it without this check
            source.require_coreference()
        return source

    # Imported here, because a search on a problems file needs no torch.
    from newstune.search.weight_search.corpus_source import CorpusSource

    return CorpusSource(settings, output_directory)


def _check_solver(config: SolverConfig) -> Solver:
    """Return a solver that has tested Gurobi, and has logged a notice if CBC will replace it."""
    solver = Solver(config)
    solver.check_gurobi()
    return solver


def _log_fallback(checked_solver: Solver, stats: SolverStats) -> None:
    """Log the licence error of `stats`, if any, unless `checked_solver` has already logged one."""
    checked_solver.stats.add_counters({}, stats.refusal)
    checked_solver.log_fallback_once()


def _get_work_directory(session: SearchSession, settings: WeightSearchConfig) -> Path:
    """Return the directory of this settings version, so that an extension overwrites nothing."""
    version = session.state.settings_version
    suffix = f"-{version}" if version else ""
    return session.directory / WORK_DIRECTORY / f"{settings.method}{suffix}"


def _start_any_extension(
    session: SearchSession, settings: WeightSearchConfig, work_directory: Path
) -> None:
    """Extend the search if its settings have grown, or if a budget allows it to prove more."""
    if session.is_extension:
        shutil.rmtree(work_directory, ignore_errors=True)
        session.start_extension()
        return

    # A finished search retains its checkpoints only if it has unproven points.
    may_prove_more = session.is_finished and settings.budget and work_directory.exists()
    if may_prove_more and not SearchReader(session.directory).has_unfinished_extension:
        budget = _load_budget(session, settings)
        if budget.is_expired:
            _log_budget_used_up(budget)
        else:
            session.state = session.state.with_next_extension()
            session.start_extension()


def _load_budget(session: SearchSession, settings: WeightSearchConfig) -> TimeBudget:
    return TimeBudget(settings.budget, read_used_seconds(session.directory, session.state.id))


def _log_budget_used_up(budget: TimeBudget) -> None:
    log_notice(
        f"The budget of {budget.limit_seconds:,g} seconds is used up: all runs of this search have "
        f"used {budget.elapsed_seconds:,.0f} seconds. Increase --budget to continue."
    )


def _read_finished_weights(session: SearchSession) -> Weights | None:
    """Return the weights of the finished search that this run extends, if there is one."""
    if not session.has_finished_export:
        return None
    return Weights.parse(SearchReader(session.directory).summary["weights"], session.directory)


def _delete_checkpoints(
    work_directory: Path, settings: WeightSearchConfig, result: SearchResult
) -> None:
    """Delete the checkpoints of all settings versions, except those needed to prove more points."""
    has_unproven_points = result.summary.get("proof", {}).get("unproven_points")
    for directory in work_directory.parent.glob(f"{settings.method}*"):
        if directory != work_directory or not has_unproven_points:
            shutil.rmtree(directory, ignore_errors=True)
