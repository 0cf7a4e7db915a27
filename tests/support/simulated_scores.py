"""Populations of documents on which the true difference between two systems is known.

A population has `TOPIC_COUNT` topics, which differ in difficulty and in which system is better. A
sampled group draws one topic, then its documents from that topic, with replacement. So the true
difference is the one on the whole population.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from problems import make_news_problem

from newstune.ilp.baselines import cluster_greedily
from newstune.metrics.classification import F1, compute_precision_recall_f1
from newstune.metrics.coreference import GoldChains, compute_f1_scores
from newstune.metrics.intervals import estimate_difference

TOPIC_COUNT = 40
CLASS_FRACTIONS = [0.4, 0.25, 0.2, 0.1, 0.05]


@dataclass(frozen=True)
class Population:
    """The metric counts of several systems on a population of documents.

    Attributes:
        counts: [topic, document, system, ...].
        score: Maps [sample, ...] counts to [sample] scores.
    """

    counts: np.ndarray
    score: Callable

    def compute_true_difference(self):
        first, second = self.score(self.counts.sum((0, 1)))
        return first - second

    def sample(self, rng, group_sizes):
        """Return the counts as [document, system, ...], and each document's group."""
        groups = np.repeat(np.arange(len(group_sizes)), group_sizes)
        topics = rng.integers(TOPIC_COUNT, size=len(group_sizes))[groups]
        documents = rng.integers(self.counts.shape[1], size=len(groups))
        return self.counts[topics, documents], groups.tolist()

    def with_differing_fraction(self, fraction):
        """Give the first system the second one's counts on all but `fraction` of the documents."""
        counts = self.counts.copy()
        is_equal = np.random.default_rng(0).random(counts.shape[:2]) >= fraction
        counts[is_equal, 0] = counts[is_equal, 1]
        return Population(counts, self.score)


def generate_coreference_population(documents_per_topic):
    """Return a population for greedy linking at the thresholds 0.2 and 0.5, scored by AVG."""
    rng = np.random.default_rng(0)
    counts = []
    for _ in range(TOPIC_COUNT):
        between, within = (rng.normal(-6, 0.7), 2.2), (rng.normal(0.5, 0.7), 2.5)
        for _ in range(documents_per_topic):
            problem = make_news_problem(len(counts), int(rng.integers(5, 25)), between, within)
            gold_chains = GoldChains(problem.gold)
            counts.append(
                [
                    gold_chains.compute_counts(cluster_greedily(problem, threshold))
                    for threshold in (0.2, 0.5)
                ]
            )
    by_topic = np.reshape(counts, (TOPIC_COUNT, documents_per_topic, 2, -1))
    return Population(by_topic, lambda totals: compute_f1_scores(totals)[..., -1])


def generate_classifier_population(documents_per_topic, skill_offsets=(0.3, 0)):
    """Return a population for classifiers of 20 sentences per document, scored by macro F1."""
    rng = np.random.default_rng(0)
    shape = (TOPIC_COUNT, documents_per_topic, 1, 20)
    one_hot = np.eye(len(CLASS_FRACTIONS))
    gold = one_hot[rng.choice(len(one_hot), shape, p=CLASS_FRACTIONS)]
    skill = rng.normal(1.8, 0.3, (TOPIC_COUNT, 1, 1, 1, 1))
    skill = skill + rng.normal(0, 0.12, (TOPIC_COUNT, 1, len(skill_offsets), 1, 1))
    skill += np.reshape(skill_offsets, (-1, 1, 1))
    logits = skill * gold + rng.normal(size=gold.shape)
    logits = logits + rng.normal(0, 0.5, logits.shape)
    predicted = one_hot[logits.argmax(-1)]
    by_sentence = np.broadcast_arrays(predicted * gold, predicted, gold)
    counts = np.stack(by_sentence, axis=-2).sum(3)
    return Population(counts, compute_macro_f1)


def compute_macro_f1(totals):
    return compute_precision_recall_f1(*np.moveaxis(totals, -2, 0))[F1].mean(-1)


def draw_group_sizes(rng, group_count, sizes):
    """`sizes` is `equal` (10 documents), `single` (1) or `unequal` (log-normal, 1 to about 100)."""
    if sizes == "unequal":
        return np.ceil(rng.lognormal(1.7, 1.2, group_count)).astype(int)
    return np.full(group_count, 10 if sizes == "equal" else 1)


def measure_coverage(population, group_count, sizes, sample_count, estimator=estimate_difference):
    """Return the fraction of the intervals that cover the true difference, and the mean width."""
    rng = np.random.default_rng(group_count)
    true_difference = population.compute_true_difference()
    intervals = []
    for _ in range(sample_count):
        counts, groups = population.sample(rng, draw_group_sizes(rng, group_count, sizes))
        estimate = estimator(counts[:, 0], counts[:, 1], groups, population.score)
        intervals.append((estimate.low, estimate.high))
    low, high = np.transpose(intervals)
    return np.mean((low <= true_difference) & (true_difference <= high)), np.mean(high - low)
