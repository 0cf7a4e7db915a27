"""The textbook ILP: a PuLP model with every triangle and big-M constraint, solved by CBC."""

import itertools
import math
import time

import pulp

from newstune.core.chains import build_chains_from_links
from newstune.ilp.terms import INTRA_TYPES

TIMEOUT_SECONDS = 30


def solve_with_pulp(problem, weights):
    """Return the chains and the objective, or None on timeout. `weights` has the paper's five."""
    mention_count, types, is_singleton = len(problem), problem.content_types, problem.singleton
    pairs = list(itertools.combinations(range(mention_count), 2))
    model = pulp.LpProblem("coreference", pulp.LpMinimize)
    x = {pair: model.add_variable(f"x_{pair[0]}_{pair[1]}", cat="Binary") for pair in pairs}
    terms = []
    for i, j in pairs:
        probability = min(max(problem.scores[j][i], 1e-6), 1 - 1e-6)
        link_cost = weights["k_s"] if is_singleton[i] or is_singleton[j] else -weights["k_n"]
        link_cost -= weights["k_m"] * (types[i] == "H" and types[j] == "M1")
        link_cost -= weights["k_c"] * (types[i] == "H" and types[j] in ("M2", "C1", "C2"))
        terms.append(
            (link_cost - math.log(probability)) * x[i, j]
            - math.log(1 - probability) * (1 - x[i, j])
        )
    for i, j, k in itertools.combinations(range(mention_count), 3):
        model += x[i, j] + x[j, k] - x[i, k] <= 1
        model += x[i, j] - x[j, k] + x[i, k] <= 1
        model += -x[i, j] + x[j, k] + x[i, k] <= 1
    for i in (i for i in range(mention_count) if types[i] in INTRA_TYPES):
        if later := [
            x[i, j] for j in range(i + 1, mention_count) if types[j] not in (types[i], "M1")
        ]:
            y = model.add_variable(f"y_{i}", 0)
            earlier = pulp.lpSum(x[k, i] for k in range(i) if types[k] != types[i])
            model += pulp.lpSum(later) - y <= len(later) * earlier
            terms.append(weights["k_l"] * y)
    model += pulp.lpSum(terms)
    start_time = time.perf_counter()
    model.solve(pulp.COIN_CMD(msg=False, gapRel=0, timeLimit=TIMEOUT_SECONDS))
    if time.perf_counter() - start_time >= TIMEOUT_SECONDS:
        return None
    chains = build_chains_from_links(
        mention_count, [pair for pair in pairs if x[pair].value() > 0.5]
    )
    return chains, pulp.value(model.objective)
