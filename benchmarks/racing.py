"""Replay newstune's racing and Ray Tune's strategies over the curves that curves.py recorded.

    python benchmarks/racing.py CURVES.jsonl [REPLAYS]

A replay shuffles the six seeds, and holds one out. A strategy's incumbent is scored on its
additional seeds, if they were recorded, and otherwise on that one. All strategies sample with
TPE, and get the nearest recorded config that they have not had yet. Racing trains stacks, as on a
CPU. Every strategy is charged the same seconds for an epoch.

A strategy is a generator: after each training it yields the recorded config that it would choose.
"""

import argparse
import logging
import warnings
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from curves import CONFIG_COUNT, EPOCH_COUNT, SEARCH_SETTINGS, SEED_COUNT
from pydantic import TypeAdapter
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import Repeater
from ray.tune.search.optuna import OptunaSearch

from newstune.core.device_limits import get_max_stack_size
from newstune.core.tables import Table
from newstune.search.racing.replicates import ReplicateResult
from newstune.search.racing.stacks import StackedRace
from newstune.search.settings.model_search import ProfilerSearchConfig
from newstune.search.storage.journal import Journal

SETTINGS = ProfilerSearchConfig.from_content(SEARCH_SETTINGS, {})
SPACE = {key: dimension for key, dimension in SETTINGS.space.items() if not dimension.needs_gpu}
ENCODER_DISTANCE = 10  # the nearest config has the same encoders, if such a config is unused
OBJECTIVE = {"metric": "score", "mode": "max"}
TRAINING_SEED_COUNT = SEED_COUNT - 1
TOLERANCE = 0.05  # a score this close to a strategy's final one counts as reaching it
REPORTED_SECONDS = [50, 100, 200, 400, 800]


def compute_coordinates(values):
    """Return a config's coordinates in the unit cube, with one more axis for each encoder."""
    coordinates = []
    for key, dimension in SPACE.items():
        if "encoder" in key:
            value = values[key] if dimension.is_active(values) else []
            coordinates += [ENCODER_DISTANCE * (value == choice) for choice in dimension.choices]
        elif dimension.choices:
            coordinates.append(dimension.choices.index(values[key]) / len(dimension.choices))
        else:
            points = [dimension.low, values[key], dimension.high]
            low, value, high = np.log(points) if dimension.log else points
            coordinates.append((value - low) / (high - low))
    return coordinates


class RecordedTraining:
    """Replaces training in one replay, and accumulates the seconds that it would have taken."""

    def __init__(self, records, training_seeds, held_out_seed):
        additional_records = records[CONFIG_COUNT:]
        records = records[:CONFIG_COUNT]
        curves = np.array([record["curves"] for record in records])  # [config, seed, epoch]
        self.best_so_far = np.maximum.accumulate(curves, axis=2)[:, training_seeds]
        self.held_out_scores = curves[:, held_out_seed].max(axis=1)
        for record in additional_records:
            self.held_out_scores[record["config"]] = np.max(record["curves"], axis=1).mean()
        self.seconds = [record["seconds"] for record in records]
        self.positions = np.array([compute_coordinates(record["values"]) for record in records])
        self.elapsed_seconds = 0

    def pop_nearest_config(self, values):
        distances = np.linalg.norm(self.positions - compute_coordinates(values), axis=1)
        config = distances.argmin()
        self.positions[config] = np.inf  # so that it is never taken again
        return config

    def replay_training(self, config, seed, should_continue=lambda epoch, best: True):
        """Return the best score so far after each epoch, until `should_continue` returns False."""
        curve = []
        for epoch, best in enumerate(self.best_so_far[config, seed].tolist(), 1):
            curve.append(best)
            self.elapsed_seconds += self.seconds[config] / EPOCH_COUNT
            if not should_continue(epoch, best):
                break
        return curve


def replay_racing(recording, replay):
    settings = ProfilerSearchConfig.from_content(
        SEARCH_SETTINGS, {"trials": CONFIG_COUNT, "sampler_seed": replay}
    )
    race = StackedRace(settings, "score", confirm=False)
    configs = []
    while stack := race.start_next_stack(
        elapsed_seconds=0, worker_count=1, max_size=get_max_stack_size(on_gpu=False)
    ):
        for replicate in stack:
            if replicate.number == len(configs):
                configs.append(recording.pop_nearest_config(replicate.values))
            curve = recording.replay_training(
                configs[replicate.number], replicate.seed, partial(should_race_continue, replicate)
            )
            history = [{"score": score} for score in curve]
            stopped = len(curve) < EPOCH_COUNT
            race.record_result(
                ReplicateResult(replicate.number, replicate.seed, max(curve), history, stopped)
            )
        incumbent = race.rank_candidates()[0]
        yield configs[incumbent.number]


def should_race_continue(replicate, epoch, best):
    return epoch == EPOCH_COUNT or replicate.should_continue(epoch / EPOCH_COUNT, best)


def create_tpe_searcher(replay):
    space = {}
    for key, dimension in SPACE.items():
        if dimension.choices:
            space[key] = tune.choice(dimension.choices)
        else:
            distribution = tune.loguniform if dimension.log else tune.uniform
            space[key] = distribution(dimension.low, dimension.high)
    return OptunaSearch(space, seed=replay, **OBJECTIVE)


def replay_repeater(recording, replay):
    searcher = Repeater(create_tpe_searcher(replay), TRAINING_SEED_COUNT)
    means = {}
    for index in range(CONFIG_COUNT):
        trial_ids = [f"{index}-{seed}" for seed in range(TRAINING_SEED_COUNT)]
        for trial_id in trial_ids:
            values = searcher.suggest(trial_id)  # the same for each seed
        config = recording.pop_nearest_config(values)
        scores = []
        for seed, trial_id in enumerate(trial_ids):
            score = max(recording.replay_training(config, seed))
            searcher.on_trial_complete(trial_id, {"score": score})
            scores.append(score)
        means[config] = np.mean(scores)
        yield max(means, key=means.get)


def replay_asha(recording, replay, **settings):
    searcher = create_tpe_searcher(replay)
    scheduler = ASHAScheduler(max_t=EPOCH_COUNT, **OBJECTIVE, **settings)
    scores = {}
    for index in range(CONFIG_COUNT):
        trial = SimpleNamespace(trial_id=str(index))
        config = recording.pop_nearest_config(searcher.suggest(trial.trial_id))
        scheduler.on_trial_add(None, trial)
        curve = recording.replay_training(
            config, 0, partial(should_asha_continue, scheduler, trial)
        )
        scores[config] = max(curve)
        searcher.on_trial_complete(trial.trial_id, {"score": scores[config]})
        yield max(scores, key=scores.get)


def should_asha_continue(scheduler, trial, epoch, best):
    result = {"training_iteration": epoch, "score": best}
    return scheduler.on_trial_result(None, trial, result) == scheduler.CONTINUE


STRATEGIES = {
    "racing": replay_racing,
    "TPE + Repeater(5)": replay_repeater,
    "TPE + ASHA, Ray's defaults": replay_asha,
    "TPE + ASHA, halving from epoch 2": partial(replay_asha, grace_period=2, reduction_factor=2),
}


class ReplayResults(NamedTuple):
    """The results of one strategy over all replays."""

    scores: np.ndarray  # [replay, second]: the held-out score of its choice at that time
    seconds: float  # the mean length of a replay


def run_replays(records, strategy, replay_count):
    time_grid = np.arange(
        0, SEED_COUNT * sum(record["seconds"] for record in records[:CONFIG_COUNT])
    )
    seeds = np.tile(range(SEED_COUNT), (replay_count, 1))
    seed_orders = np.random.default_rng(0).permuted(seeds, axis=1)
    scores = []
    lengths = []
    for replay, order in enumerate(seed_orders):
        held_out_seed = replay % SEED_COUNT
        recording = RecordedTraining(records, order[order != held_out_seed], held_out_seed)
        times = [0]
        chosen_scores = [recording.held_out_scores.mean()]  # a random choice, before training
        for config in strategy(recording, replay):
            times.append(recording.elapsed_seconds)
            chosen_scores.append(recording.held_out_scores[config])
        latest_choices = np.searchsorted(times, time_grid, side="right") - 1
        scores.append(np.array(chosen_scores)[latest_choices])
        lengths.append(recording.elapsed_seconds)
    return ReplayResults(np.array(scores), np.mean(lengths))


def build_comparison_row(name, strategy_results, racing_results):
    """Return the table row that compares a strategy with racing.

    The strategy is charged until it first reaches its final score. Racing is charged until it
    reaches that score and stays at or above it.
    """
    strategy_means = strategy_results.scores.mean(axis=0)
    racing_means = racing_results.scores.mean(axis=0)
    final_score = strategy_means[-1]
    target = final_score - TOLERANCE
    strategy_seconds = int(np.flatnonzero(strategy_means >= target)[0])
    racing_seconds = None
    time_fraction = None
    if racing_means[-1] >= target:
        last_second_behind = np.flatnonzero(racing_means < target)[-1]
        racing_seconds = float(last_second_behind + 1)
        time_fraction = racing_seconds / strategy_seconds
    differences = racing_results.scores[:, -1] - strategy_results.scores[:, -1]
    margin = 1.96 * differences.std(ddof=1) / len(differences) ** 0.5
    difference_text = f"{differences.mean():+.2f} ± {margin:.2f}"
    return [
        name,
        round(strategy_results.seconds),
        final_score,
        difference_text,
        strategy_seconds,
        racing_seconds,
        time_fraction,
    ]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("curves", type=Path)
    parser.add_argument("replays", type=int, nargs="?", default=120)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    records = list(Journal(arguments.curves, TypeAdapter(dict)).recover_records())
    results = {}
    for name, strategy in STRATEGIES.items():
        results[name] = run_replays(records, strategy, arguments.replays)

    columns = ["", "seconds", "score", "racing's lead", "within 0.05 after", "racing", "share"]
    rows = [
        build_comparison_row(name, result, results["racing"]) for name, result in results.items()
    ]
    print(Table(f"Held-out macro F1, mean of {arguments.replays} replays", columns, rows))

    columns = ["", *map(str, REPORTED_SECONDS)]
    rows = []
    for name, result in results.items():
        means = result.scores.mean(axis=0)
        rows.append([name, *means[REPORTED_SECONDS].tolist()])
    print(Table("By seconds of training", columns, rows))


if __name__ == "__main__":
    main()
