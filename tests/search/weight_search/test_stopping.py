"""Tests of time budgets, interrupts, resuming and optimality proofs in a weight search."""

import json
import re
import signal
import time
from itertools import product

import numpy as np
import pytest
from mlflow_runs import get_runs_by_key
from problems import make_random_problem

import newstune
from newstune.cluster.tasks import TaskPool
from newstune.ilp.problem import write_problems
from newstune.ilp.solver import Solver
from newstune.ilp.weights import Weights
from newstune.metrics.coreference import METRICS
from newstune.search.execution.budget import TimeBudget
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.storage.state import SearchState
from newstune.search.summary_tables import build_main_table
from newstune.search.weight_search import grid, grid_blocks
from newstune.search.weight_search.context import (
    CrossValidationData,
    TuningData,
    WeightSearchContext,
)
from newstune.search.weight_search.evaluator import TuningMetric, WeightEvaluator
from newstune.search.weight_search.optimizers import SequentialOptimizer, count_max_evaluations
from newstune.search.weight_search.scheduler import Scheduler
from newstune.search.weight_search.selection import assign_folds
from newstune.search.weight_search.sequential_search import SequentialSearch
from newstune.search.weight_search.time_usage import read_used_seconds, record_time_usage

PROBLEMS = [make_random_problem(index, 7, bias=-2) for index in range(24)]
AXES = {"k_s": {"low": 0}, "k_n": {"low": 0}}
# For the first two problems, the first pass proves few points, and full effort proves all.
HARD_PROBLEMS = [
    make_random_problem(index, 24, spread=0.3, bias=0) for index in range(2)
] + PROBLEMS[2:6]
NARROW_AXES = {name: {"low": 0, "high": 0.055, "step": 0.005} for name in ("k_s", "k_n")}


def run_search(directory, **options):
    write_problems(PROBLEMS, directory / "p.jsonl")
    overrides = {"axes": AXES, "trials": 8, "folds": 3}
    return newstune.search_weights(
        problems=directory / "p.jsonl",
        out=directory / "out",
        solver="cbc",
        changes=overrides,
        **options,
    )


def run_method(search_class, problems, directory, budget_seconds=None, **settings):
    settings = WeightSearchConfig.load(None, {"problems": "p.jsonl", **settings})
    context = WeightSearchContext(settings, directory, Scheduler(TimeBudget(budget_seconds)))
    tuning_data = TuningData(problems, TuningMetric.create_pooled("avg", len(problems)))
    data = CrossValidationData(tuning_data, assign_folds(problems, 2))
    return search_class(context, data).select_weights()


def read_time_usage(directory):
    return read_used_seconds(directory, SearchState.read(directory).id)


def write_time_usage(directory, seconds):
    with record_time_usage(directory, SearchState.read(directory).id, TimeBudget(None, seconds)):
        pass


def compute_exact_scores(problems, points):
    evaluator = WeightEvaluator.from_problems(problems, Solver())
    tuning_metric = TuningMetric.create_pooled("avg", len(problems))
    counts = [evaluator.compute_counts(Weights(k_s=k_s, k_n=k_n)) for k_s, k_n in points]
    return tuning_metric.compute_all_scores(tuning_metric.sum_by_part(np.array(counts)))


@pytest.mark.parametrize("method", ["grid", "optimize"])
def test_interrupt_exports_best_so_far_and_resume_repeats_no_work(
    method, ray_running, tmp_path, monkeypatch
):
    expected = run_search(tmp_path / "whole", method=method)
    collect = TaskPool.collect_finished
    finished_tasks = []

    def collect_and_interrupt(pool):
        for item, result in collect(pool):
            finished_tasks.append(item)
            if len(finished_tasks) == 1:
                signal.raise_signal(signal.SIGTERM)  # a background job ignores SIGINT
            yield item, result

    monkeypatch.setattr(TaskPool, "collect_finished", collect_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        run_search(tmp_path, method=method)
    output_directory = tmp_path / "out"
    assert not json.loads((output_directory / "summary.json").read_text())["finished"]
    assert "NOT FINISHED" in (output_directory / "tables.md").read_text()
    assert len(list(newstune.resolve(PROBLEMS, output_directory / "best.yaml"))) == len(PROBLEMS)
    assert get_runs_by_key(output_directory)["search"].info.status == "KILLED"
    used_seconds = read_time_usage(output_directory)
    assert used_seconds > 0

    resumed = run_search(tmp_path, method=method)
    assert read_time_usage(output_directory) > used_seconds
    assert (output_directory / "points.csv").read_text() == (
        expected.folder / "points.csv"
    ).read_text()
    for key in ("finished", "weights", "cross_validated"):
        assert resumed.summary[key] == expected.summary[key]
    assert resumed.summary["solves"]["branching_solves"] == pytest.approx(
        expected.summary["solves"]["branching_solves"], rel=0.2
    )
    if method == "grid":
        solved_blocks = [task for task in finished_tasks if isinstance(task, grid_blocks.GridBlock)]
        assert len(solved_blocks) == len(PROBLEMS)
    assert get_runs_by_key(output_directory)["search"].info.status == "FINISHED"


def test_budget_is_a_total_over_all_runs(ray_running, tmp_path, capfd):
    stopped = run_search(tmp_path, method="sweep", budget=1e-9)
    assert (stopped.summary["finished"], stopped.summary["points"]) == (False, 1)
    assert stopped.summary["cross_validated"] is None
    assert get_runs_by_key(stopped.folder)["search"].info.status == "KILLED"
    assert "NOT FINISHED" in build_main_table(stopped.summary, stopped.folder).note

    write_time_usage(stopped.folder, 700)
    capfd.readouterr()
    repeated = run_search(tmp_path, method="sweep", budget="10m")
    assert (repeated.has_work_left, repeated.summary["points"]) == (True, 1)
    notice = r"budget of 600 seconds is used up: .* used 70\d seconds. Increase --budget"
    assert re.search(notice, capfd.readouterr().err)

    resumed = run_search(tmp_path, method="sweep", budget="20m")
    assert (resumed.summary["finished"], resumed.summary["points"]) == (True, 22)
    assert "used up" not in capfd.readouterr().err
    assert not (resumed.folder / "work/sweep").exists()
    assert 700 < read_time_usage(resumed.folder) < 1200


def test_time_usage_is_saved_while_running_and_is_zero_without_a_record(tmp_path, monkeypatch):
    """A killed run leaves the last periodic record, and an earlier release leaves none."""
    monkeypatch.setattr("newstune.search.weight_search.time_usage._SAVE_INTERVAL_SECONDS", 0.01)
    assert read_used_seconds(tmp_path, "search") == 0
    deadline = time.monotonic() + 30
    with record_time_usage(tmp_path, "search", TimeBudget(60, used_seconds=20)):
        while read_used_seconds(tmp_path, "search") == 0 and time.monotonic() < deadline:
            time.sleep(0.01)
        assert read_used_seconds(tmp_path, "search") > 20
    assert read_used_seconds(tmp_path, "another search") == 0


def test_interrupt_ends_budget_and_full_effort_of_current_and_later_solvers():
    scheduler = Scheduler(TimeBudget(None))
    with scheduler.use_solver(Solver()) as solver:
        assert solver.deadline > time.monotonic()
        scheduler.interrupt()
        assert (solver.deadline, scheduler.get_slice_seconds()) == (0, 0)
    with scheduler.use_solver(Solver()) as solver:
        assert solver.deadline == 0


def test_grid_counts_unsolved_documents_as_unproven_and_favours_no_point(ray_running, tmp_path):
    selection = run_method(grid.GridSearch, PROBLEMS, tmp_path, 1e-9, method="grid", axes=AXES)
    assert not selection.is_finished
    assert (selection.evaluated.unproven_counts == len(PROBLEMS)).all()
    assert np.ptp(selection.evaluated.scores, axis=0).tolist() == [0] * len(METRICS)


@pytest.mark.parametrize("method", ["sweep", "optimize"])
def test_optimizer_evaluates_same_points_when_run_in_slices(method, monkeypatch):
    monkeypatch.setattr("newstune.search.weight_search.optimizers._MIN_SLICE_TO_REPLAY_RATIO", 0)
    settings = WeightSearchConfig.load(
        None, {"problems": "p", "method": method, "axes": AXES, "trials": 14}
    )
    tuning_data = (
        WeightEvaluator.from_problems(PROBLEMS[:8], Solver()),
        TuningMetric.create_pooled("avg", 8),
    )
    uninterrupted = SequentialOptimizer(settings, *tuning_data, [], slice_seconds=1e6)
    expected = uninterrupted.run_slice()
    evaluations = []
    assert len(uninterrupted.evaluations) <= count_max_evaluations(settings)
    for _ in uninterrupted.evaluations:
        optimizer = SequentialOptimizer(settings, *tuning_data, evaluations, slice_seconds=0)
        selected_point = optimizer.run_slice()
        assert len(optimizer.evaluations) == len(evaluations) + 1
        evaluations = optimizer.evaluations
    assert (evaluations, selected_point.tolist()) == (uninterrupted.evaluations, expected.tolist())


@pytest.mark.parametrize("mention_count", [0, 50, 400, 20_000])
def test_split_region_covers_each_point_once(mention_count):
    shape = (7, 1, 10, 3, 13)
    coverage = np.zeros(shape, int)
    for region in grid_blocks.split_region(
        tuple(slice(0, length) for length in shape), mention_count
    ):
        coverage[region] += 1
        assert coverage[region].size == 1 or coverage[region].size * mention_count**2 <= 10**8
    assert (coverage == 1).all()


def test_grid_split_into_blocks_proves_all_points(ray_running, tmp_path, monkeypatch):
    monkeypatch.setattr(grid_blocks, "_MAX_BLOCK_COST", 20_000)
    evaluated = run_method(
        grid.GridSearch, HARD_PROBLEMS, tmp_path, method="grid", axes=NARROW_AXES
    ).evaluated
    block_results = [grid_blocks.BlockResult.load(path) for path in tmp_path.iterdir()]
    assert len(block_results) > len(HARD_PROBLEMS)
    assert any(result.stats.figures.get("cut_short") for result in block_results)
    assert evaluated.points == pytest.approx(np.array(list(product(np.arange(12) / 200, repeat=2))))
    assert not evaluated.unproven_counts.any()
    assert evaluated.scores == pytest.approx(compute_exact_scores(HARD_PROBLEMS, evaluated.points))


def test_proving_only_top_points_does_not_change_selection(ray_running, tmp_path, monkeypatch):
    monkeypatch.setattr("newstune.search.weight_search.selection.TOP_POINT_COUNT", 5)
    prove = grid.GridSearch._prove_points
    selections = {}
    for max_points in (0, 6):  # the limit on points per request

        def prove_with_limit(search, point_mask, *args, max_points=max_points):
            return point_mask.sum() <= max_points and prove(search, point_mask, *args)

        monkeypatch.setattr(grid.GridSearch, "_prove_points", prove_with_limit)
        selections[max_points] = run_method(
            grid.GridSearch, HARD_PROBLEMS, tmp_path, method="grid", axes=NARROW_AXES
        )

    first_pass, proven = selections.values()
    top_indices = proven.evaluated.get_top_indices("avg")
    assert first_pass.evaluated.unproven_counts[top_indices].any()
    assert not proven.evaluated.unproven_counts[top_indices].any()
    assert proven.evaluated.unproven_counts.any()
    expected = compute_exact_scores(HARD_PROBLEMS, proven.evaluated.points[top_indices])
    assert proven.evaluated.scores[top_indices] == pytest.approx(expected)
    assert proven.evaluated.selected_point.tolist() == first_pass.evaluated.selected_point.tolist()
    assert np.array_equal(proven.fold_points, first_pass.fold_points)


def test_sequential_search_proves_open_points_with_full_effort(ray_running, tmp_path):
    problems = [make_random_problem(1, 32, spread=0.3, bias=-0.05), PROBLEMS[2]]
    axes = {name: {"low": 0, "high": 0.02, "step": 0.02} for name in ("k_s", "k_n")}
    evaluated = run_method(
        SequentialSearch, problems, tmp_path, method="sweep", axes=axes
    ).evaluated
    assert json.loads((tmp_path / "without-None.json").read_text())["tally"]["figures"]["cut_short"]
    assert not evaluated.unproven_counts.any()
    assert evaluated.scores == pytest.approx(compute_exact_scores(problems, evaluated.points))
