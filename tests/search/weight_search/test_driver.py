"""Tests of the weight search methods on problems files, against independent solves."""

import csv
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from mlflow_runs import get_runs_by_key
from problems import make_random_problem

import newstune
from newstune.ilp.problem import write_problems
from newstune.ilp.solver import Solver
from newstune.ilp.weights import BUILT_IN_TERMS
from newstune.metrics.coreference import METRICS, GoldChains, compute_f1_scores
from newstune.search.summary_tables import build_main_table
from newstune.search.weight_search.evaluator import StepFunction, TuningMetric, WeightEvaluator
from newstune.search.weight_search.optimizers import find_line_maximum

PAPER_WEIGHT_NAMES = ["k_m", "k_c", "k_l", "k_s", "k_n"]
SPLITS = ["2016", "2017", "test"]
PROBLEMS = [
    make_random_problem(index, 7, bias=-2, split=SPLITS[index % 3], group=f"g{index // 6}")
    for index in range(24)
]


def run_search(directory, problems=PROBLEMS, **options):
    write_problems(problems, directory / "p.jsonl")
    options = {"tune_on": "2016,2017", "solver": "cbc", "method": "grid", **options}
    result = newstune.search_weights(
        problems=directory / "p.jsonl", out=directory / "out", **options
    )
    with (result.folder / "points.csv").open() as file:
        return result, [
            {column: float(cell) for column, cell in row.items()} for row in csv.DictReader(file)
        ]


def score_independently(weights, *splits):
    """Score weights by `resolve`, as the mean over splits."""
    results = []
    for split in splits:
        split_problems = [problem for problem in PROBLEMS if problem.split == split]
        resolutions = newstune.resolve(split_problems, weights, solver="cbc")
        results.append(
            compute_f1_scores(
                sum(
                    GoldChains(problem.gold).compute_counts(resolution.chains)
                    for problem, resolution in zip(split_problems, resolutions, strict=True)
                )
            )
        )
    return dict(zip(METRICS, np.mean(results, 0), strict=True))


def test_grid_scores_match_independent_solves(ray_running, tmp_path):
    result, rows = run_search(tmp_path, changes={"fixed.k_p": 1})
    assert (len(rows), list(rows[0])) == (100_000, [*PAPER_WEIGHT_NAMES, *METRICS])
    for index in np.random.default_rng(0).integers(0, len(rows), 40):
        expected = score_independently(
            {key: rows[index][key] for key in PAPER_WEIGHT_NAMES} | {"k_p": 1}, "2016", "2017"
        )
        assert {metric: rows[index][metric] for metric in METRICS} == pytest.approx(
            expected, abs=1e-4
        )
    assert result.summary["scores"]["test"] == pytest.approx(
        score_independently(result.best, "test")
    )
    runs = get_runs_by_key(result.folder)
    assert len(runs) < 30
    assert runs.keys() >= {"search/found weights", "search/without intra-type", "search/top 10"}
    assert runs["search"].data.metrics.keys() >= {
        "response.k_l",
        "solves.cbc_solves",
        "solves.fallbacks",
    }
    assert (result.folder / "plots/heat-maps.png").exists()


def test_sweep_follows_procedure_of_paper(ray_running, tmp_path):
    result, rows = run_search(tmp_path, method="sweep", objective="muc")
    point = dict.fromkeys(PAPER_WEIGHT_NAMES, 0.5)
    for index, name in enumerate(PAPER_WEIGHT_NAMES):
        axis_rows = rows[10 * index : 10 * index + 10]
        assert [{key: row[key] for key in PAPER_WEIGHT_NAMES} for row in axis_rows] == [
            point | {name: step / 2} for step in range(1, 11)
        ]
        point[name] = max(axis_rows, key=lambda row: row["muc"])[name]
    assert (len(rows), result.summary["weights"]) == (50, point | {"k_p": 0})


def test_optimize_searches_k_l_per_type_and_ends_at_best_score(ray_running, tmp_path):
    result, rows = run_search(
        tmp_path, method="optimize", changes={"trials": 12, "choose": "top", "folds": 2}
    )
    assert "k_l.D4" in rows[0]
    assert rows[-1]["avg"] == max(row["avg"] for row in rows) > rows[0]["avg"]
    assert rows[-1]["avg"] == pytest.approx(
        score_independently(result.best, "2016", "2017")["avg"], abs=1e-4
    )


TWO_AXES = {"axes": {"k_s": {"low": 0}, "k_n": {"low": 0}}}


def test_selection_is_independent_of_test_split(ray_running, tmp_path):
    corrupted = [
        problem.model_copy(update={"gold": [0] * 7}) if problem.split == "test" else problem
        for problem in PROBLEMS
    ]
    first, second = (
        run_search(tmp_path / name, problems, changes=TWO_AXES)[0].summary
        for name, problems in (("a", PROBLEMS), ("b", corrupted))
    )
    assert (first["weights"], first["cross_validated"]) == (
        second["weights"],
        second["cross_validated"],
    )
    assert first["scores"]["test"] != second["scores"]["test"]


def test_unproven_points_are_marked_in_outputs(ray_running, tmp_path, capfd):
    hard_problem = make_random_problem(1, 50, spread=0.3, bias=0)
    overrides = {
        "axes": {"k_m": {"low": 1, "high": 1}},
        "solver.time_limit": 0.05,
        "solver.branch_steps": 1000,
    }
    result, rows = run_search(tmp_path, [hard_problem], tune_on=None, changes=overrides)
    assert rows[0]["unproven"] == 1
    assert result.summary["proof"] == {
        "winner": False,
        "top_points": 1,
        "top_points_proven": 0,
        "unproven_points": 1,
    }
    assert "NOT PROVEN" in (result.folder / "tables.md").read_text()
    assert "NOT PROVEN" in build_main_table(result.summary, result.folder).note

    # Proving more needs a budget above the time that the search has already used.
    repeated, _ = run_search(tmp_path, [hard_problem], tune_on=None, changes=overrides, budget=1e-9)
    assert repeated == result
    assert "Increase --budget" in capfd.readouterr().err


@pytest.mark.parametrize("metric", METRICS)
def test_score_line_matches_pointwise_scores(metric):
    evaluator = WeightEvaluator.from_problems(PROBLEMS, Solver())
    start = BUILT_IN_TERMS.get_direction("k_l")
    step = BUILT_IN_TERMS.get_direction("k_n")
    line = evaluator.score_line(TuningMetric.create_pooled(metric, len(PROBLEMS)), start, step, 5)
    assert len(line.values) > 10
    for midpoint, value in zip((line.edges[:-1] + line.edges[1:]) / 2, line.values, strict=True):
        counts = evaluator.compute_counts(start + midpoint * step)
        assert compute_f1_scores(counts.sum(0))[METRICS.index(metric)] == pytest.approx(value)


def test_smoothing_prefers_plateau_to_narrow_peak():
    line = StepFunction(np.array([0, 0.5, 0.55, 2, 4, 5]), np.array([70, 82, 70, 80, 70]))
    assert find_line_maximum(line, smooth=False) == pytest.approx(0.525)
    assert find_line_maximum(line, smooth=True) == pytest.approx(3, abs=0.1)


GUROBI_LOGGING_SCRIPT = """
import pathlib, sys
if "newstune.ilp.mip" in sys.orig_argv:
    import gurobipy

    def log(event):
        with pathlib.Path(__file__).with_name("gurobi-events").open("a") as file:
            print(event, file=file)

    class Env(gurobipy.Env):
        def __init__(self, **options):
            super().__init__(**options)
            log("opened")
            self.__dict__["is_open"] = True

        def dispose(self):
            super().dispose()
            if self.__dict__.pop("is_open", False):
                log("disposed")

    gurobipy.Env = Env
"""


@pytest.mark.integration
def test_every_gurobi_environment_is_disposed_of(tmp_path):
    """A `sitecustomize` module logs each environment that a solver process opens or disposes of."""
    (tmp_path / "sitecustomize.py").write_text(GUROBI_LOGGING_SCRIPT)
    write_problems(PROBLEMS[:6], tmp_path / "p.jsonl")
    options = "--solver gurobi --method sweep --tune-on 2016 --set solver.branch_steps=0"
    command = [sys.executable, "-m", "newstune", "search", "weights", "--problems", "p.jsonl"]
    command += [*options.split(), "--set", "axes.k_n.high=1"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    events = Counter((tmp_path / "gurobi-events").read_text().split())
    assert events["opened"] == events["disposed"] > 2
