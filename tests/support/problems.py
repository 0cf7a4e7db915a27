"""Random ILP problems, and a brute-force oracle.

The oracle follows the table in docs/methods.md, and shares no code with the ILP.
"""

import itertools
import math
import random

from newstune.ilp.problem import Problem
from newstune.ilp.weights import Weights

TYPES = ["H", "M1", "M2", "C1", "C2", "D1", "D2", "D3", "D4", "NA"]
TYPES_WITH_K_L = ["M2", "C1", "C2", "D1", "D2", "D3", "D4"]


def make_random_problem(seed, size, spread=2.0, bias=-0.5, **extra_fields):
    """Return a problem of `size` mentions whose scores are noisy evidence of the gold chains.

    The logits are scaled by `spread` and shifted by `bias`. A low `spread` makes the problem hard.
    """
    rng = random.Random(seed)
    gold = [rng.randrange(max(2, size // 2)) for _ in range(size)]
    types_in_use = rng.sample(TYPES, 4)
    content_types = [rng.choice(types_in_use) for _ in range(size)]
    content_types.sort(key=lambda code: code != "H")
    singleton = [rng.random() < 0.5 for _ in range(size)]

    def sample_score(earlier, later):
        evidence = 1 if gold[earlier] == gold[later] else 0
        logit = bias + spread * (rng.gauss(0, 1) + evidence)
        probability = 1 / (1 + math.exp(-logit))
        return min(max(probability, 1e-5), 1 - 1e-5)

    scores = []
    for later in range(size):
        scores.append([sample_score(earlier, later) for earlier in range(later)])
    pairs = itertools.combinations(range(size), 2)
    return Problem(
        id=f"p{seed}",
        content_types=content_types,
        singleton=singleton,
        scores=scores,
        gold=gold,
        related=[pair for pair in pairs if rng.random() < 0.1],
        **extra_fields,
    )


def make_news_problem(seed, size, between=(-6.5, 2.2), within=(1, 2.5)):
    """Return a problem with geometric chain sizes and normally distributed logits.

    `between` and `within` are the logits' mean and standard deviation between and within chains.
    The defaults approximate the pair model's output on real news.
    """
    rng = random.Random(seed)
    gold = []
    while len(gold) < size:
        gold += [len(gold)] * (1 + int(rng.expovariate(1.1)))
    gold = rng.sample(gold[:size], size)
    sentence_types = ["H", "M1", *rng.choices(TYPES[1:], [9, 2, 6, 25, 8, 3, 26, 11, 9], k=size)]

    def sample_score(earlier, later):
        logit = rng.gauss(*(within if gold[earlier] == gold[later] else between))
        return 1 / (1 + math.exp(-logit))

    return Problem(
        id=f"n{seed}",
        content_types=[sentence_types[2 * mention // 5] for mention in range(size)],
        singleton=[(gold.count(chain) == 1) == (rng.random() < 0.85) for chain in gold],
        scores=[
            [sample_score(earlier, later) for earlier in range(later)] for later in range(size)
        ],
        gold=gold,
    )


def make_random_weights(seed):
    rng = random.Random(seed)
    k_l = {code: rng.choice([0, 0.5, 2, 5]) for code in TYPES_WITH_K_L}
    link_weights = {name: rng.uniform(0, 2) for name in ("k_m", "k_c", "k_s", "k_n", "k_p")}
    return Weights(k_l=k_l, **link_weights)


def iter_partitions(mention_count):
    """Yield every clustering of `mention_count` mentions."""
    if mention_count == 0:
        yield []
        return
    for prefix in iter_partitions(mention_count - 1):
        for chain in range(max(prefix, default=-1) + 2):
            yield [*prefix, chain]


def compute_reference_objective(problem, weights, chains):
    """Return the objective of a clustering, for the built-in terms."""
    total = 0.0
    for earlier, later in itertools.combinations(range(len(chains)), 2):
        probability = min(max(problem.scores[later][earlier], 1e-6), 1 - 1e-6)
        if chains[earlier] == chains[later]:
            total -= math.log(probability)
            total += _sum_link_terms(problem, weights, earlier, later)
        else:
            total -= math.log(1 - probability)
    for mention in range(len(chains)):
        total += _compute_intra_type_term(problem, weights, chains, mention)
    return total


def compute_min_objective(problem, weights):
    return min(
        compute_reference_objective(problem, weights, chains)
        for chains in iter_partitions(len(problem))
    )


def _sum_link_terms(problem, weights, earlier, later):
    total = 0.0
    types = {problem.content_types[earlier], problem.content_types[later]}
    if types == {"H", "M1"}:
        total -= weights.k_m
    if types in ({"H", "M2"}, {"H", "C1"}, {"H", "C2"}):
        total -= weights.k_c
    if problem.singleton[earlier] or problem.singleton[later]:
        total += weights.k_s
    else:
        total -= weights.k_n
    if (earlier, later) in problem.related or (later, earlier) in problem.related:
        total += weights.k_p
    return total


def _compute_intra_type_term(problem, weights, chains, mention):
    types = problem.content_types
    code = types[mention]
    if code not in TYPES_WITH_K_L:
        return 0.0
    for earlier in range(mention):
        if chains[earlier] == chains[mention] and types[earlier] != code:
            return 0.0
    weight = weights.k_l.get(code, 0) if isinstance(weights.k_l, dict) else weights.k_l
    total = 0.0
    for later in range(mention + 1, len(chains)):
        if chains[later] == chains[mention] and types[later] not in (code, "M1"):
            total += weight
    return total
