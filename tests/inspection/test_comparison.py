"""Tests that verdicts on configs include seed variance, and that single models get no verdict."""

from dataclasses import replace

import numpy as np
import pytest
from simulated_searches import (
    build_entry,
    draw_configs,
    generate_seed_population,
    measure_false_differences,
    measure_false_winners,
)

from newstune.inspection.comparison import compare_entries
from newstune.inspection.seed_counts import read_seed_counts, stack_seed_counts, write_seed_counts
from newstune.search.model_search.finalist_comparison import compare_finalists


@pytest.fixture(scope="module")
def population():
    return generate_seed_population(seed_std=0.15)


@pytest.fixture(scope="module")
def unequal_configs(population):
    """Return five seeds of a config and of a much better one, on the same 200 documents."""
    better_population = generate_seed_population(seed_std=0.15, mean_skill=1)
    return [
        draw_configs(np.random.default_rng(0), seed_population, 20, [5])[0]
        for seed_population in (population, better_population)
    ]


@pytest.mark.parametrize("seed_counts", [(2, 2), (2, 5)])
def test_equal_configs_have_low_false_positive_rate(population, seed_counts):
    assert measure_false_differences(population, 10, seed_counts, 60) <= 0.05


def test_equal_finalists_have_low_false_winner_rate(population):
    assert measure_false_winners(population, 10, (3, 3, 3), 40) <= 0.05


def test_better_config_has_significant_lead(unequal_configs):
    worse, better = unequal_configs
    comparison = compare_entries([build_entry("worse", worse), build_entry("better", better)])
    lead = comparison.differences["better"]["macro_f1"]
    assert str(comparison).startswith(f"B is clearly ahead of A: {lead:+.2f} macro_f1.")
    means = [scores["macro_f1"] for scores in comparison.scores.values()]
    assert lead.value == pytest.approx(means[1] - means[0])
    assert "B: better, the mean of seeds 0, 1, 2, 3, 4" in str(comparison)
    assert compare_finalists({7: better, 3: worse}, "macro_f1").leads[0].clear


def test_lead_among_more_finalists_has_a_wider_interval(unequal_configs):
    worse, better = unequal_configs
    (lead_among_two,) = compare_finalists({0: better, 1: worse}, "macro_f1").leads
    lead_among_three, _ = compare_finalists({0: better, 1: worse, 2: worse}, "macro_f1").leads
    assert lead_among_three.low < lead_among_two.low


def test_finalists_with_one_seed_get_no_interval(unequal_configs):
    worse, better = unequal_configs
    (lead,) = compare_finalists({0: better[:1], 1: worse[:1]}, "macro_f1").leads
    assert (lead.value > 10, lead.low, lead.clear) == (True, None, False)


@pytest.mark.parametrize("cause", ["no counts", "one seed", "fixed stage"])
def test_trained_models_get_no_verdict_on_their_configs(unequal_configs, cause):
    worse, better = unequal_configs
    entry = {
        "no counts": replace(build_entry("better", better), seed_counts=None),
        "one seed": build_entry("better", better[:1]),
        "fixed stage": replace(
            build_entry("better", better), settings={"pairs.seeds": [1]}, fixed_stages=["pairs"]
        ),
    }[cause]
    comparison = compare_entries([build_entry("worse", worse), entry])
    assert comparison.verdict.startswith("There is no verdict on their configs")
    assert "clearly" not in str(comparison)
    assert "No setting differs" not in str(comparison)
    assert (comparison.seeds, comparison.scores) == ({}, comparison.model_scores)


def test_stored_seed_counts_are_found_only_for_their_documents(unequal_configs, tmp_path):
    counts_by_seed = unequal_configs[0]
    path = tmp_path / "counts.npz"
    assert read_seed_counts(path, counts_by_seed[0]) is None
    write_seed_counts(path, range(5), [counts_by_seed])
    assert np.array_equal(
        read_seed_counts(path, counts_by_seed[0]).counts, stack_seed_counts(counts_by_seed)
    )
    assert (
        read_seed_counts(path, replace(counts_by_seed[0], keys=counts_by_seed[0].keys[1:])) is None
    )
