"""Tests that cross-validation fits no parameter on the fold that it scores."""

from functools import partial
from itertools import compress

import pytest
from planted import PLANTED_WEIGHTS, generate_problems

from newstune.cluster.tasks import TaskPool
from newstune.ilp.solver import Solver
from newstune.ilp.weights import Weights
from newstune.search.execution.budget import TimeBudget
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.weight_search.context import WeightSearchContext
from newstune.search.weight_search.evaluator import WeightEvaluator
from newstune.search.weight_search.postprocessing import RawProblems
from newstune.search.weight_search.runner import fit_systems, prepare_tuning, select_weights
from newstune.search.weight_search.scheduler import Scheduler
from newstune.search.weight_search.selection import assign_folds
from newstune.search.weight_search.splits import SplitAssignment
from newstune.search.weight_search.system_tuning import tune_system_offsets
from newstune.search.weight_search.systems import list_systems

PROBLEMS = generate_problems(0, 12, "dev", planted=PLANTED_WEIGHTS[1])
AXES = {"k_s": {"low": 0, "step": 0.25}, "k_m": {"low": 0, "high": 1}}


def select_mentions(raw_problems, postprocessing, problem_mask):
    """Fake a detector: a threshold of 0.6 misses the last mention of each document."""
    problems = []
    for problem in compress(raw_problems, problem_mask):
        retained_count = len(problem) - (postprocessing.threshold == 0.6)
        missed = [chain for chain in problem.gold[retained_count:] if chain is not None]
        gold = {"gold": problem.gold[:retained_count], "gold_missed": missed}
        problems.append(problem.select_mentions(range(retained_count)).model_copy(update=gold))
    return problems


def prepare_search(problems, method, directory, **fitted_parameters):
    options = {"problems": "p", "method": method, "axes": AXES, "folds": 2, "trials": 4}
    settings = WeightSearchConfig.load(None, options)
    context = WeightSearchContext(settings, directory, Scheduler(TimeBudget(None)))
    raw_problems = RawProblems(problems, **fitted_parameters)
    return context, prepare_tuning(context, raw_problems, SplitAssignment([["dev"]], []))


def fit_by_fold(problems, method, directory):
    context, setup = prepare_search(
        problems,
        method,
        directory,
        calibrate=True,
        thresholds=[0.4, 0.6],
        select_mentions=partial(select_mentions, problems),
    )
    (_, *fitted_by_fold), _ = fit_systems(context, setup, select_weights(context, setup.data))
    return fitted_by_fold


@pytest.mark.parametrize("method", ["optimize", "sweep", "grid"])
def test_parameters_that_score_a_fold_are_independent_of_its_gold_chains(
    method, ray_running, tmp_path
):
    corrupted = [
        problem.model_copy(update={"gold": [0] * (len(problem) - 1) + [None]})
        if fold == 0
        else problem
        for problem, fold in zip(PROBLEMS, assign_folds(PROBLEMS, 2), strict=True)
    ]
    original = fit_by_fold(PROBLEMS, method, tmp_path / "original")
    changed = fit_by_fold(corrupted, method, tmp_path / "changed")
    assert changed[0] == original[0]
    assert changed[1].postprocessing.slope != original[1].postprocessing.slope
    assert changed[1].postprocessing.threshold != original[1].postprocessing.threshold
    assert changed[1].offsets != original[1].offsets


@pytest.mark.parametrize("calibrate", [False, True])
def test_offsets_from_tasks_equal_those_tuned_separately_despite_an_interrupt(
    calibrate, ray_running, tmp_path, monkeypatch
):
    context, setup = prepare_search(PROBLEMS, "sweep", tmp_path, calibrate=calibrate)
    weights_by_fold = {None: Weights(k_s=2), 0: Weights(k_s=2), 1: Weights(k_s=1, k_m=1)}
    systems_by_fold, expected = {}, {}
    for fold, weights in weights_by_fold.items():
        systems_by_fold[fold] = list_systems(context.settings.space, weights)
        tuning_data = setup.data.exclude_fold(fold)
        evaluator = WeightEvaluator.from_problems(tuning_data.problems, Solver())
        expected[fold] = {
            name: system.tune_offset(evaluator, tuning_data.tuning_metric)
            for name, system in systems_by_fold[fold].items()
        }

    def tune_offsets():
        return tune_system_offsets(context, setup.data, systems_by_fold, use_cluster=True).by_fold

    assert tune_offsets() == expected

    def interrupt_without_result(pool):
        context.scheduler.interrupt()
        pool.submitted.clear()  # cancelling them would restart the worker that all tests share
        return []

    monkeypatch.setattr(TaskPool, "collect_finished", interrupt_without_result)
    assert tune_offsets() == expected
