"""A fake search whose replicates only sleep, to test and time everything except training.

Usage: python fake_search.py OUT TRIALS SEEDS SECONDS
"""

import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from newstune.search.execution.trainable import ReplicateOutput
from newstune.search.racing.replicates import ReplicateResult

# Workers import this module for `FakeTrainer`. The functions below import the rest of newstune
# locally, so that a worker starts without torch.

METRIC = "macro_f1"
EPOCH_COUNT = 10


class FakeTrainer:
    """Scores a config by its dropout. Each replicate appends a line to `log_path` on start."""

    def __init__(self, seconds, log_path):
        self.seconds = seconds
        self.log_path = log_path

    def train_stack(self, stack):
        return [ReplicateOutput(self._train_replicate(spec)) for spec in stack]

    def is_out_of_memory(self, error):
        return isinstance(error, MemoryError)

    def _train_replicate(self, spec):
        with self.log_path.open("a") as file:
            print(spec.number, spec.seed, os.getpid(), file=file)
        is_stalled = spec.number >= float(os.environ.get("STALL_FROM_CONFIG", "inf"))
        time.sleep(3600 if is_stalled else self.seconds)
        score = 100 * spec.values["dropout"] + spec.seed
        history = [{"loss": 1.0, METRIC: score - 9 + epoch} for epoch in range(EPOCH_COUNT)]
        return ReplicateResult.from_history(spec, history, METRIC)


def evaluate_winner(race, checkpoints, resources):
    from newstune.models.storage import write_manifest
    from newstune.search.model_search.final_evaluation import FinalEvaluation
    from newstune.search.storage.summaries import WinnerScores

    winner = race.rank_candidates()[0]
    scores = WinnerScores(scores={"dev": {METRIC: winner.mean}})
    writers = {"model": lambda directory: write_manifest(directory, "pairs", {})}
    return FinalEvaluation(winner.number, [0], scores, writers=writers)


def run_with_trainer(trainer, output_directory, **options):
    """Run a profiler search with the settings `options`, but without a corpus or an encoder."""
    from newstune.search.model_search.driver import run_model_search
    from newstune.search.model_search.objective import SearchObjective
    from newstune.search.settings.model_search import ProfilerSearchConfig

    settings = ProfilerSearchConfig.load(None, options)
    setup = SimpleNamespace(
        settings=settings,
        build_config=settings.build_config,
        corpus=SimpleNamespace(name="fake", digest="0", find_split_overlaps=list, plugins={}),
        corpus_warnings=[],
        pinned_encoders={},
        confirms_finalists=False,
        metric=METRIC,
        selection_split="dev",
    )
    preparer = SimpleNamespace(
        log_encoding_cost=lambda resources: None,
        requires_full_gpu=lambda spec: False,
        is_data_ready=lambda spec: True,
        prepare_data=lambda spec, resources: None,
    )
    objective = SearchObjective(setup, preparer, trainer, evaluate_winner)
    return run_model_search(objective, output_directory)


def run_fake_search(output_directory, trials, seeds, seconds):
    """Run a search whose replicates take `seconds` each. Its log is `OUTPUT_DIRECTORY.log`."""
    trainer = FakeTrainer(seconds, output_directory.resolve().with_suffix(".log"))
    return run_with_trainer(trainer, output_directory, trials=trials, seeds=seeds)


if __name__ == "__main__":
    from newstune.cli import app, main

    @app.command(name="fake-search")
    def run_command(out: Path, trials: int, seeds: int, seconds: float):
        run_fake_search(out, trials, seeds, seconds)

    main(["fake-search", *sys.argv[1:]])
