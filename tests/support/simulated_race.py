"""Simulated races, with toy settings and computed learning curves instead of models."""

import random
from dataclasses import dataclass, field
from typing import ClassVar

from pydantic import TypeAdapter

from newstune.core.config import Config, unflatten_dict
from newstune.search.racing.replicates import ReplicateResult
from newstune.search.racing.stacks import StackedRace
from newstune.search.racing.state import ConfigProposed, SeedFinished
from newstune.search.settings.space import DistributionOrChoices

EPOCH_COUNT = 10
MAX_REPLICATES = 1000  # far more than any test needs


class ToyConfig(Config):
    STACK_KEY_FIELDS: ClassVar = ("variant", "layers")

    variant: str = "deep"
    dropout: float = 0.1
    layers: int = 2
    encoder: dict = {}
    options: dict = {}

    def get_stack_key(self):
        return None if self.variant == "alone" else (self.variant, self.layers)


@dataclass
class ToySettings:
    MODEL_CONFIG_CLASS = ToyConfig

    space: dict = field(default_factory=lambda: {"dropout": {"low": 0, "high": 0.9}})
    start_from: tuple = ()
    sampler: str = "tpe"
    sampler_seed: int = 0
    trials: int | None = None
    budget: float | None = None
    seeds: int | None = None
    max_seeds: int = 5
    finalists: int = 3
    fresh_seeds: int | None = None

    def __post_init__(self):
        self.space = TypeAdapter(dict[str, DistributionOrChoices]).validate_python(self.space)

    def build_config(self, values):
        return ToyConfig.parse(unflatten_dict(values), "config")


def create_race(write_event=lambda event: None, confirm=True, **settings):
    return StackedRace(ToySettings(**settings), "f1", write_event, confirm)


def compute_true_score(values):
    """Return a config's score without seed noise."""
    return 60 - 30 * abs(values["dropout"] - 0.3)


def simulate_training(spec):
    """Simulate a noisy learning curve at one second per epoch, with pruning."""
    noise = random.Random(f"{spec.values}{spec.seed}").gauss(0, 1)
    final_score = compute_true_score(spec.values) + noise
    history = []
    for epoch in range(1, EPOCH_COUNT + 1):
        score = final_score + 1 - EPOCH_COUNT / epoch
        history.append({"f1": score})
        if epoch < EPOCH_COUNT and not spec.should_continue(epoch / EPOCH_COUNT, score):
            break
    is_pruned = len(history) < EPOCH_COUNT
    return ReplicateResult(spec.number, spec.seed, score, history, is_pruned, seconds=len(history))


def simulate_race(race, worker_count=3, failing=(), max_replicates=None):
    """Run a race to its end, or for `max_replicates`, and return the simulated seconds.

    `failing` has the candidate id and the seed of each replicate that fails.
    """
    running = []
    now = 0
    for _ in range(max_replicates or MAX_REPLICATES):
        while len(running) < worker_count:
            spec = race.start_next_replicate(now, worker_count)
            if spec is None:
                break
            if (spec.number, spec.seed) in failing:
                replicate = ReplicateResult(spec.number, spec.seed, error="diverged")
            else:
                replicate = simulate_training(spec)
            running.append((now + replicate.seconds, replicate))
        if not running:
            assert race.is_finished
            break
        running.sort(key=lambda entry: entry[0])
        now, replicate = running.pop(0)
        race.record_result(replicate)
    assert max_replicates or race.is_finished, "the race does not end"
    return now


def make_replicate(candidate_id, seed, score, seconds=10, **fields):
    """Return a replicate that has `score` in every epoch."""
    return ReplicateResult(
        candidate_id, seed, score, [{"f1": score}] * EPOCH_COUNT, seconds=seconds, **fields
    )


def create_race_with_scores(*scores, **settings):
    """Return a resumed race with one candidate for each list of shared seed scores."""
    race = create_race(**{"trials": len(scores), "sampler": "random"} | settings)
    for candidate_id, candidate_scores in enumerate(scores):
        race.apply_event(ConfigProposed(config={"dropout": candidate_id / 1000}))
        for seed, score in enumerate(candidate_scores):
            race.apply_event(SeedFinished(replicate=make_replicate(candidate_id, seed, score)))
    return race
