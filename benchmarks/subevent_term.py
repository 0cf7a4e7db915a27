"""The effect of K_P on held-out coreference scores, and the time to compute the pair features.

    python benchmarks/subevent_term.py PROFILER

HiEve is cross-fitted in five folds. K_S and K_N are chosen by grid without each fold, once with K_P
at 0 and once together with K_P, and the held-out chains are compared with a 95% interval.
"""

import sys
import time
from itertools import product
from pathlib import Path

import numpy as np
import torch

from newstune import load_corpus
from newstune.ilp.solver import Solver
from newstune.ilp.weights import Weights
from newstune.metrics.coreference import compute_f1_scores
from newstune.metrics.intervals import estimate_difference
from newstune.models.datasets import encode_examples
from newstune.models.events.config import (
    DEFAULT_FEATURE_GROUPS,
    LINGUISTIC_FEATURE_GROUPS,
    PairConfig,
)
from newstune.models.events.feature_groups import compute_group_features
from newstune.models.events.pairs import PairModel
from newstune.models.profiler.model import Profiler
from newstune.pipeline.config import PipelineConfig
from newstune.pipeline.pipeline import Pipeline
from newstune.pipeline.scoring_config import CorpusScoring
from newstune.search.weight_search.evaluator import WeightEvaluator

K_P_VALUES = (0, 0.5, 1, 2, 5)


def compute_average_f1(counts):
    return compute_f1_scores(counts)[..., -1]


if __name__ == "__main__":
    torch.set_num_threads(1)
    documents, config = load_corpus("hieve").documents, PairConfig()
    for groups in (DEFAULT_FEATURE_GROUPS[:3], LINGUISTIC_FEATURE_GROUPS):
        start_time, examples = time.process_time(), encode_examples(PairModel, config, documents)
        for example, group in product(examples, groups):
            compute_group_features(group, example, config)
        print(f"{', '.join(groups)}: {time.process_time() - start_time:.1f} s", flush=True)

    profiler = Profiler.load(Path(sys.argv[1]))
    problems = []
    for fold in range(5):
        training = [document for index, document in enumerate(documents) if index % 5 != fold]
        held_out = documents[fold::5]
        pipeline = Pipeline.train(
            PipelineConfig(), training, profiler=profiler, with_triggers=False
        )
        analyses = pipeline.build_problems(
            held_out, held_out, CorpusScoring("all", has_event_types=False)
        )
        problems += [analysis.problem for analysis in analyses]

    folds = np.repeat(range(5), len(documents) // 5)
    evaluator = WeightEvaluator.from_problems(problems, Solver())
    points = list(product(K_P_VALUES, (0, 0.5, 1), (0, 0.5, 1, 1.5)))
    counts = np.array(
        [evaluator.compute_counts(Weights(k_p=k_p, k_s=k_s, k_n=k_n)) for k_p, k_s, k_n in points]
    )

    document_ids = [problem.id for problem in problems]

    def select_held_out_counts(candidates):
        best_indices = [
            compute_average_f1(candidates[:, folds != fold].sum(1)).argmax() for fold in range(5)
        ]
        return candidates[np.array(best_indices)[folds], range(len(folds))]

    with_term, without_term = (
        select_held_out_counts(counts),
        select_held_out_counts(counts[: len(points) // len(K_P_VALUES)]),
    )
    gain = estimate_difference(with_term, without_term, document_ids, compute_average_f1)
    baseline_avg = compute_average_f1(without_term.sum(0))
    print(f"AVG {baseline_avg:.2f} without K_P; searching it adds {gain:+.2f}")
    for k_p, fixed_weight_counts in zip(
        K_P_VALUES[1:], np.split(counts, len(K_P_VALUES))[1:], strict=True
    ):
        gain = estimate_difference(
            select_held_out_counts(fixed_weight_counts),
            without_term,
            document_ids,
            compute_average_f1,
        )
        print(f"K_P fixed at {k_p} adds {gain:+.2f}")
