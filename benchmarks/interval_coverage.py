"""Coverage of the 95% confidence intervals, and the false positive rate for equal configs.

    python benchmarks/interval_coverage.py [SAMPLES]

The populations are those of tests/support/simulated_scores.py. Widths are relative to a percentile
bootstrap over groups, which earlier releases used.
"""

import sys
import time

import timing  # noqa: F401 (it puts tests/support on the path)

# isort: split
import numpy as np
from simulated_scores import (
    generate_classifier_population,
    generate_coreference_population,
    measure_coverage,
)
from simulated_searches import (
    generate_seed_population,
    measure_false_differences,
    measure_false_winners,
)

from newstune.core.tables import Table
from newstune.metrics.coreference import build_f1_report
from newstune.metrics.intervals import Estimate, estimate_difference, estimate_differences

GROUP_COUNTS = (2, 4, 6, 20)
RESAMPLE_COUNT = 2000
BOOTSTRAP_SAMPLE_COUNT = 200


def estimate_by_bootstrap(first, second, groups, score):
    group_count = max(groups) + 1
    membership = np.eye(group_count)[:, groups]
    probabilities = np.full(group_count, 1 / group_count)
    draws = np.random.default_rng(0).multinomial(group_count, probabilities, RESAMPLE_COUNT)
    first_scores, second_scores = (
        score(np.tensordot(draws, np.tensordot(membership, counts, 1), 1))
        for counts in (first, second)
    )
    differences = first_scores - second_scores
    return Estimate(differences.mean(), *np.percentile(differences, [2.5, 97.5]))


def build_coverage_table(populations, sample_count):
    rows = []
    for task, dense in populations.items():
        for fraction in (1, 0.03):
            population = dense.with_differing_fraction(fraction)
            for sizes in ("equal", "unequal"):
                coverages = [
                    100 * measure_coverage(population, group_count, sizes, sample_count)[0]
                    for group_count in GROUP_COUNTS
                ]
                arguments = population, GROUP_COUNTS[-1], sizes, BOOTSTRAP_SAMPLE_COUNT
                _, width = measure_coverage(*arguments)
                bootstrap_coverage, bootstrap_width = measure_coverage(
                    *arguments, estimate_by_bootstrap
                )
                bootstrap = [100 * bootstrap_coverage, f"{width / bootstrap_width:.2f}"]
                rows.append([task, f"{fraction:.0%}", sizes, *coverages, *bootstrap])
    columns = [
        "task",
        "may differ on",
        "group sizes",
        *(f"{group_total} groups" for group_total in GROUP_COUNTS),
    ]
    columns += ["bootstrap at 20", "relative width at 20"]
    return Table(f"Coverage in percent, of {sample_count} samples", columns, rows, digits=1)


def build_false_verdict_table(sample_count):
    rows = []
    for seed_std in (0, 0.15):
        population = generate_seed_population(seed_std)
        for group_count in (4, 20):
            rates = [
                measure_false_differences(population, group_count, seed_counts, sample_count)
                for seed_counts in [(2, 2), (2, 5), (5, 5)]
            ]
            rates.append(measure_false_winners(population, group_count, (5, 5, 5), sample_count))
            rows.append([str(seed_std), group_count, *(100 * rate for rate in rates)])
    columns = ["seed std", "groups", "2 and 2 seeds", "2 and 5", "5 and 5", "race of 3 finalists"]
    title = f"Equal configs called different, in percent of {sample_count} samples"
    return Table(title, columns, rows, digits=1)


def print_times(population):
    counts, groups = population.sample(np.random.default_rng(0), np.ones(5000, int))
    start_time = time.process_time()
    estimate_difference(counts[:, 0], counts[:, 1], groups, population.score)
    split_time = time.process_time()
    estimate_differences(counts[:, :1], counts[:, 1:], groups, build_f1_report)
    end_time = time.process_time()
    print(
        f"5,000 groups: {split_time - start_time:.2f} s for AVG, "
        f"{end_time - split_time:.2f} s for all scores"
    )


if __name__ == "__main__":
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    by_task = {
        "coreference": generate_coreference_population(documents_per_topic=250),
        "classifier": generate_classifier_population(documents_per_topic=250),
    }
    print(build_coverage_table(by_task, samples), flush=True)
    print(build_false_verdict_table(samples // 4), flush=True)
    print_times(by_task["coreference"])
