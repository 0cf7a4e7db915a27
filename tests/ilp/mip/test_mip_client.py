"""Tests with MIP solvers that are missing, unlicensed, hung or killed."""

import json
import signal
import threading

import gurobipy
import pytest
from problems import make_random_problem

from newstune import InputError
from newstune.ilp.problem import write_problems
from newstune.ilp.solver import Solver
from newstune.ilp.solver_config import SolverConfig
from newstune.ilp.weights import PAPER_WEIGHTS, Weights
from newstune.pipeline.solution import solve_problem

EASY_PROBLEM = make_random_problem(1, 8)
HARD_PROBLEM = make_random_problem(1, 60, spread=0.3, bias=0)


@pytest.fixture(params=["missing", "unlicensed"])
def no_gurobi(request, tmp_path, monkeypatch):
    if request.param == "missing":
        (tmp_path / "gurobipy.py").write_text("raise ImportError")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    else:
        (tmp_path / "gurobi.lic").write_text("TYPE=NODE\nEXPIRATION=2001-01-01\nKEY=SECRET123\n")
        monkeypatch.setenv("GRB_LICENSE_FILE", str(tmp_path / "gurobi.lic"))


def test_resolve_falls_back_to_cbc_and_logs_once_without_gurobi(no_gurobi, tmp_path, cli):
    write_problems([make_random_problem(seed, 8) for seed in range(3)], tmp_path / "p.jsonl")
    status, stdout, message = cli("resolve", tmp_path / "p.jsonl", "--branch-steps", 0)
    assert status == 0
    assert message.count("Falling back to CBC") == 1
    assert "SECRET" not in message
    assert [json.loads(line)["optimal"] for line in stdout.splitlines()] == [True] * 3
    status, stdout, message = cli("resolve", tmp_path / "p.jsonl", "--solver", "gurobi")
    assert (status, stdout) == (2, "")
    assert "--solver gurobi" in message


def has_gurobi_size_limit():
    with (
        gurobipy.Env(params={"OutputFlag": 0}) as environment,
        gurobipy.Model(env=environment) as model,
    ):
        model.addVars(3000)
        try:
            model.optimize()
        except gurobipy.GurobiError:
            return True
    return False


def test_solver_falls_back_only_for_solve_above_gurobi_size_limit():
    if not has_gurobi_size_limit():
        pytest.skip("this Gurobi licence has no size limit")
    # Nearly all links of the 70 mentions have negative costs: over 2,000 rows, but an easy optimum.
    large_problem = make_random_problem(0, 70, spread=1, bias=1.6)
    solver = Solver(SolverConfig(branch_steps=0))
    assert solve_problem(large_problem, Weights(), solver).optimal
    assert solve_problem(EASY_PROBLEM, PAPER_WEIGHTS, solver).optimal
    counters = solver.stats.figures
    assert counters["cbc_solves"] == counters["fallbacks"] == 1
    assert counters["gurobi_solves"] > 0
    with pytest.raises(InputError, match="too large"):
        solve_problem(large_problem, Weights(), Solver(SolverConfig(name="gurobi", branch_steps=0)))


@pytest.mark.parametrize("signal_number", [None, signal.SIGSTOP, signal.SIGKILL])
def test_solver_recovers_after_mip_timeout_hang_or_crash(signal_number):
    default_timeout_config = SolverConfig(name="cbc", branch_steps=0)
    solver = Solver(default_timeout_config)
    solve_problem(EASY_PROBLEM, PAPER_WEIGHTS, solver)
    solver.config = default_timeout_config.with_overrides({"time_limit": 1})
    if signal_number:
        threading.Timer(0.2, solver.mip_client.process.send_signal, [signal_number]).start()
    fallback_result = solve_problem(HARD_PROBLEM, Weights(), solver)
    assert not fallback_result.optimal
    assert 1 < len(set(fallback_result.chains)) < len(HARD_PROBLEM)
    solver.config = default_timeout_config
    assert solve_problem(EASY_PROBLEM, PAPER_WEIGHTS, solver).optimal
    assert solver.stats.figures["unproven"] >= 1
