"""Simulated searches whose configs draw their seeds from one pool, and so have equal means."""

from dataclasses import replace
from functools import partial

import numpy as np
from simulated_scores import CLASS_FRACTIONS, generate_classifier_population

from newstune.inspection.comparison import ComparisonEntry, compare_entries
from newstune.inspection.document_counts import DocumentCounts, compute_label_scores
from newstune.inspection.seed_counts import SeedCounts, stack_seed_counts
from newstune.search.model_search.finalist_comparison import compare_finalists

SEED_POOL_SIZE = 60
LABELS = [f"label {index}" for index in range(len(CLASS_FRACTIONS))]


def generate_seed_population(seed_std, mean_skill=0):
    """Return a population of one config's seeds. A `seed_std` of 0.15 is about 4 points of F1."""
    offsets = np.random.default_rng(1).normal(mean_skill, seed_std, SEED_POOL_SIZE)
    return generate_classifier_population(documents_per_topic=10, skill_offsets=offsets)


def draw_configs(rng, population, group_count, seed_counts):
    """Return a list of per-seed counts for each of `seed_counts`, on one sample of documents."""
    counts, groups = population.sample(rng, np.full(group_count, 10))
    keys = list(map(str, range(len(groups))))
    template = DocumentCounts(
        "labels", keys, groups, counts[:, 0], partial(compute_label_scores, LABELS)
    )
    seeds = iter(rng.permutation(SEED_POOL_SIZE))
    return [
        [replace(template, counts=counts[:, next(seeds)]) for _ in range(seed_count)]
        for seed_count in seed_counts
    ]


def build_entry(name, by_seed):
    seed_counts = SeedCounts(list(range(len(by_seed))), stack_seed_counts(by_seed))
    return ComparisonEntry(name, "dev", by_seed[0], {}, "macro_f1", seed_counts=seed_counts)


def measure_false_differences(population, group_count, seed_counts, sample_count):
    """Return the false positive rate of comparisons between two equal configs."""
    rng = np.random.default_rng(0)
    false_positive_count = 0
    for _ in range(sample_count):
        first, second = draw_configs(rng, population, group_count, seed_counts)
        comparison = compare_entries([build_entry("a", first), build_entry("b", second)])
        false_positive_count += "clearly" in comparison.verdict
    return false_positive_count / sample_count


def measure_false_winners(population, group_count, seed_counts, sample_count):
    """Return the fraction of races of equal finalists in which any lead is significant."""
    rng = np.random.default_rng(0)
    false_positive_count = 0
    for _ in range(sample_count):
        finalists = draw_configs(rng, population, group_count, seed_counts)
        finalists.sort(key=lambda seeds: -population.score(stack_seed_counts(seeds).sum(0)).mean())
        comparison = compare_finalists(dict(enumerate(finalists)), "macro_f1")
        false_positive_count += any(lead.clear for lead in comparison.leads)
    return false_positive_count / sample_count
