"""The false positive rate of the default weight search, and its recovery of planted weights.

    python benchmarks/verdicts.py [NULL_COUNT [PLANTED_COUNT]]

Each data set has 120 tuning documents and 60 for test, in groups of six, and goes through the whole
default command. The searches share one Ray. The exported `best.yaml` is then scored on 1,200 new
documents, as are all-zero weights and the true ones, each with its best link threshold there.
"""

import io
import os
import sys
import tempfile
from contextlib import redirect_stdout
from itertools import cycle
from pathlib import Path

import timing  # noqa: F401  # it puts tests/support on the path

# isort: split
import numpy as np
from planted import PLANTED_WEIGHTS, generate_problems, score_export, score_with_tuned_threshold

import newstune
from newstune.cli import main
from newstune.cluster.connection import connect_to_ray
from newstune.ilp.problem import write_problems
from newstune.ilp.weights import Weights

SHIFTS = (-2, -1, 0, 1, 2)
POPULATION_SEED = 10**6
POPULATION_SIZE = 1200


def run_search(directory, seed, **distortion):
    """Return the result of the default command on a generated data set."""
    problems = generate_problems((seed, 0), 120, "dev", **distortion)
    problems += generate_problems((seed, 1), 60, "test", **distortion)
    problems_file, output_directory = directory / f"{seed}.jsonl", directory / str(seed)
    write_problems(problems, problems_file)
    arguments = ["--problems", str(problems_file), "--out", str(output_directory)]
    with redirect_stdout(io.StringIO()):
        main(["search", "weights", *arguments])
    return newstune.open_search(output_directory)


def has_significant_gain(summary):
    """Return whether any interval is above 0, which is stricter than the report's verdict."""
    comparisons = summary["cross_validated"], summary["comparisons"]["test"]
    return any(
        comparison["systems"]["no structure terms"]["lead"]["low"] > 0 for comparison in comparisons
    )


def has_nonzero_weights(summary):
    return bool(Weights.model_validate(summary["weights"]).to_vector().any())


def measure_null(directory, data_set_count):
    claim_count = nonzero_count = 0
    losses = []
    populations = {}
    for seed, shift in zip(range(data_set_count), cycle(SHIFTS)):
        if shift not in populations:
            problems = generate_problems(POPULATION_SEED, POPULATION_SIZE, "new", shift=shift)
            populations[shift] = problems, score_with_tuned_threshold(problems, Weights())
        population, baseline = populations[shift]
        result = run_search(directory, seed, shift=shift)
        claim_count += has_significant_gain(result.summary)
        nonzero_count += has_nonzero_weights(result.summary)
        losses.append(baseline - score_export(population, result.best))
        print(
            f"no signal: of {len(losses)} data sets, {claim_count} claim a gain and "
            f"{nonzero_count} have a nonzero weight; mean loss {np.mean(losses):.3f} AVG",
            flush=True,
        )


def measure_planted(directory, data_set_count):
    for index, planted in enumerate(PLANTED_WEIGHTS):
        population = generate_problems(POPULATION_SEED, POPULATION_SIZE, "new", planted=planted)
        baseline = score_with_tuned_threshold(population, Weights())
        true_gain = score_with_tuned_threshold(population, planted) - baseline
        gains, claim_count = [], 0
        for seed in range(1000 * (index + 1), 1000 * (index + 1) + data_set_count):
            result = run_search(directory, seed, planted=planted)
            gains.append(score_export(population, result.best) - baseline)
            claim_count += has_significant_gain(result.summary)
        print(
            f"{planted.model_dump(exclude_defaults=True)}: true gain {true_gain:.2f} AVG, exports "
            f"reach {np.mean(gains) / true_gain:.0%} (lowest {min(gains) / true_gain:.0%}), "
            f"{claim_count} of {data_set_count} claim a gain",
            flush=True,
        )


if __name__ == "__main__":
    null_count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    planted_count = int(sys.argv[2]) if len(sys.argv) > 2 else 4
    with tempfile.TemporaryDirectory() as temp_directory:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{temp_directory}/mlflow.db"
        with connect_to_ray():
            measure_null(Path(temp_directory), null_count)
            measure_planted(Path(temp_directory), planted_count)
