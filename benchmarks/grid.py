"""The time of a full grid search and of one `resolve`, against the PuLP baseline.

python benchmarks/grid.py PROBLEMS.jsonl [--tenfold]
"""

import csv
import os
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

import pulp_baseline
from timing import build_command, measure_command

from newstune import resolve
from newstune.ilp.problem import read_problems, write_problems
from newstune.metrics.coreference import GoldChains, compute_f1_scores

SAMPLED_POINT_COUNT = 2
PAPER_WEIGHT_NAMES = ("k_m", "k_c", "k_l", "k_s", "k_n")


def time_tenfold_grid(path):
    """Time the grid on ten copies of each document. Nothing is shared between the copies."""
    problems = read_problems(path)
    copies = [
        problem.model_copy(update={"id": f"{problem.id}-{copy_index}"})
        for copy_index in range(10)
        for problem in problems
    ]
    with tempfile.TemporaryDirectory() as directory:
        write_problems(copies, Path(directory, "p.jsonl"))
        options = "--problems", "p.jsonl", "--method", "grid", "--solver", "cbc"
        seconds, memory = measure_command(build_command("search", "weights", *options), directory)
    print(f"grid, {len(copies):,} documents: {seconds:.1f} s, {memory:.2f} GB")


def compare_with_baseline(path):
    problems, seconds = read_problems(path), {}
    list(resolve(problems[:1], solver="cbc"))  # Numba compiles on the first use after installing
    for solver in ("cbc", "auto"):
        with tempfile.TemporaryDirectory() as directory:
            options = "--problems", path, "--method", "grid", "--solver", solver, "--out", "out"
            seconds[solver], memory = measure_command(
                build_command("search", "weights", *options), directory
            )
            with Path(directory, "out/points.csv").open() as file:
                rows = list(csv.DictReader(file))
        print(f"grid, {solver}: {len(rows):,} points, {seconds[solver]:.1f} s, {memory:.2f} GB")
    start_time = time.perf_counter()
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for row in random.Random(0).sample(rows, SAMPLED_POINT_COUNT):
            weights = {name: float(row[name]) for name in PAPER_WEIGHT_NAMES}
            solutions = list(pool.map(pulp_baseline.solve_with_pulp, problems, repeat(weights)))
            if None in solutions:
                print(f"  at {weights}: the baseline timed out on {solutions.count(None)}")
                continue
            counts = [
                GoldChains(problem.gold).compute_counts(chains)
                for problem, (chains, _) in zip(problems, solutions, strict=True)
            ]
            baseline_avg = compute_f1_scores(sum(counts))[-1]
            print(f"  at {weights}: baseline AVG {baseline_avg:.4f}, grid {row['avg']}")
    baseline_point_seconds = (time.perf_counter() - start_time) / SAMPLED_POINT_COUNT
    print(f"baseline on {os.cpu_count()} cores: {baseline_point_seconds:.2f} s a point")
    for solver, grid_seconds in seconds.items():
        print(
            f"grid, {solver}: "
            f"{baseline_point_seconds * len(rows) / grid_seconds:,.0f} times faster a point"
        )

    weights = dict(zip(PAPER_WEIGHT_NAMES, (3, 1, 1, 2.5, 0.5), strict=True))
    start_time = time.perf_counter()
    objectives = [resolution.objective for resolution in resolve(path, weights, solver="cbc")]
    split_time = time.perf_counter()
    baseline_solutions = [pulp_baseline.solve_with_pulp(problem, weights) for problem in problems]
    resolve_seconds, baseline_seconds = split_time - start_time, time.perf_counter() - split_time
    max_difference = max(
        abs(objective - solution[1])
        for objective, solution in zip(objectives, baseline_solutions, strict=True)
        if solution
    )
    print(
        f"resolve, one core: {resolve_seconds:.3f} s against {baseline_seconds:.1f} s, "
        f"{baseline_seconds / resolve_seconds:.0f} times faster"
    )
    print(
        f"  largest difference of objectives: {max_difference:.1e}; "
        f"timeouts: {baseline_solutions.count(None)}"
    )


if __name__ == "__main__":
    (time_tenfold_grid if "--tenfold" in sys.argv else compare_with_baseline)(
        Path(sys.argv[1]).resolve()
    )
