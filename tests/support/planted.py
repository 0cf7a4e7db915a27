"""Synthetic problems with known true (planted) structure weights.

A pair's log odds are noisy evidence of its gold chains, and content types and singleton flags are
random. So the true weights are 0, unless `planted` weights distort the scores, in which case
exactly those weights undo the distortion.
"""

import numpy as np
from scipy.special import expit

import newstune
from newstune.ilp.objective import Objective
from newstune.ilp.problem import Problem
from newstune.ilp.solver import Solver
from newstune.ilp.weights import Weights
from newstune.metrics.coreference import build_score_report
from newstune.pipeline.coreference_counts import build_gold_chains
from newstune.search.weight_search.evaluator import TuningMetric, WeightEvaluator
from newstune.search.weight_search.link_threshold import to_link_threshold, tune_ilp_offset

BODY_TYPES = ["M1", "M2", "C1", "C2", "D1", "D2", "D3", "D4"]
BODY_TYPE_FRACTIONS = [0.25, 0.05, 0.1, 0.2, 0.1, 0.05, 0.15, 0.1]
PLANTED_WEIGHTS = [
    Weights(k_m=3, k_c=2),
    Weights(k_s=2),
    Weights(k_m=3, k_c=1, k_s=2.5, k_n=0.5),
    Weights(k_l={"C2": 1.5, "D1": 1.5, "D3": 1.5}),
]


def generate_problems(seed, count, split, *, shift=0.0, planted=None, group_size=6):
    """Return `count` documents of 6 to 20 mentions. `shift` is added to all log odds."""
    rng = np.random.default_rng(seed)
    problems = []
    for index in range(count):
        if index % group_size == 0:
            group_bias = rng.normal(0, 0.3)
        mention_count = int(rng.integers(6, 21))
        chain_sizes = rng.geometric(0.6, mention_count)
        gold = rng.permutation(np.repeat(np.arange(mention_count), chain_sizes)[:mention_count])
        headline_size = int(rng.integers(1, 3))
        body_types = rng.choice(
            BODY_TYPES, mention_count - headline_size, p=BODY_TYPE_FRACTIONS
        ).tolist()
        problem = Problem(
            id=f"{split}-{index}",
            content_types=["H"] * headline_size + body_types,
            singleton=(rng.random(mention_count) < 0.4).tolist(),
            scores=[[0.5] * mention_index for mention_index in range(mention_count)],
            gold=gold.tolist(),
            split=split,
            group=f"{split}-group-{index // group_size}",
        )
        log_odds = rng.normal(np.where(gold[:, None] == gold, 0.7, -3.7), 2) + group_bias + shift
        if planted:
            costs = Objective.from_problem(problem).compute_costs(planted.to_vector())
            log_odds += costs.links + (costs.penalty[:, None] * costs.penalized).T
        scores = expit(log_odds).round(6).tolist()
        triangle = [row[:mention_index] for mention_index, row in enumerate(scores)]
        problems.append(problem.model_copy(update={"scores": triangle}))
    return problems


def score_resolutions(problems, resolutions):
    pairs = zip(problems, resolutions, strict=True)
    counts = sum(
        build_gold_chains(problem).compute_counts(resolution.chains)
        for problem, resolution in pairs
    )
    return build_score_report(counts)["avg"]


def score_export(problems, best_path):
    """Return the AVG of `resolve` with an exported `best.yaml`."""
    return score_resolutions(problems, newstune.resolve(problems, best_path, solver="cbc"))


def score_with_tuned_threshold(problems, weights):
    """Return the AVG of `weights`, with the link threshold tuned on the same `problems`."""
    tuning_metric = TuningMetric.create_pooled("avg", len(problems))
    offset = tune_ilp_offset(
        WeightEvaluator.from_problems(problems, Solver()), tuning_metric, weights.to_vector()
    )
    link_threshold = to_link_threshold(offset)
    resolutions = newstune.resolve(problems, weights, link_threshold=link_threshold, solver="cbc")
    return score_resolutions(problems, resolutions)
