"""Record the learning curves that racing.py replays. Run it again to resume.

    python benchmarks/curves.py CURVES.jsonl

The configs are drawn at random from the default space, with a fixed number of epochs. The best
configs then get additional seeds, which are used only to score a strategy's selection.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from pydantic import TypeAdapter

from newstune.corpus.loader import load_corpus
from newstune.models.datasets import Datasets
from newstune.models.nn.stack_training import TrainingRun
from newstune.models.nn.training import TrainingMonitor
from newstune.models.profiler.model import Profiler
from newstune.search.racing.sampler import CandidateSampler
from newstune.search.settings.model_search import ProfilerSearchConfig
from newstune.search.storage.journal import Journal

CONFIG_COUNT = 60
SEED_COUNT = 6
EPOCH_COUNT = 8
TOP_CONFIG_COUNT = 20
SCORING_SEEDS = range(SEED_COUNT, SEED_COUNT + 12)
SEARCH_SETTINGS = {"fixed": {"epochs": EPOCH_COUNT}, "start_from": []}


def record_curves(datasets, config, seeds):
    """Train `config` with `seeds`. Return each learning curve, and the CPU seconds per seed."""
    for split in ("train", "dev"):
        datasets.get_examples(config, split)
    stack = [TrainingRun(config, seed, TrainingMonitor()) for seed in seeds]
    start_time = time.process_time()
    datasets.train_stack(stack)
    seconds = (time.process_time() - start_time) / len(seeds)
    curves = []
    for training in stack:
        curves.append([scores["macro_f1"] for scores in training.monitor.history])
    return {"curves": curves, "seconds": seconds}


def select_top_configs(records):
    means = [np.max(entry["curves"], axis=1).mean() for entry in records[:CONFIG_COUNT]]
    return np.argsort(means)[::-1][:TOP_CONFIG_COUNT].tolist()


if __name__ == "__main__":
    torch.set_num_threads(1)
    settings = ProfilerSearchConfig.from_content(SEARCH_SETTINGS | {"sampler": "random"}, {})
    datasets = Datasets(Profiler, load_corpus("newsdiscourse"))
    configs = []
    for _ in range(CONFIG_COUNT):
        configs.append(CandidateSampler(settings).propose_values(configs, []))
    journal = Journal(Path(sys.argv[1]), TypeAdapter(dict))
    for values in configs[len(list(journal.recover_records())) :]:
        journal.append(
            {"values": values}
            | record_curves(datasets, settings.build_config(values), range(SEED_COUNT))
        )
    records = list(journal.recover_records())
    for config_index in select_top_configs(records)[len(records) - CONFIG_COUNT :]:
        config = settings.build_config(configs[config_index])
        journal.append({"config": config_index} | record_curves(datasets, config, SCORING_SEEDS))
