"""The settings that identify a trained model: its config, seeds, members and corpus."""

from typing import Any

from newstune.core.config import RawContent, flatten_dict
from newstune.models.base import Model
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.model import Profiler

_SHORT_HASH_LENGTH = 12


def describe_model(model: Model[Any, Any]) -> RawContent:
    """Return a model's config, plus the keys `seeds`, `members` and `corpus_hash`."""
    settings: RawContent = dict(model.config.dump())
    seeds = list(model.metadata.seeds)
    members = [f"seed {seed}" for seed in seeds]
    if isinstance(model, Profiler):
        settings["distilled"] = model.metadata.distilled
        settings.pop("ensemble", None)
        if model.config.ensemble:
            settings = flatten_dict(settings) | _merge_member_configs(model.config)
            seed_weights = [
                (member.seed + seed, member.weight)
                for seed in seeds
                for member in model.config.ensemble
            ]
            seeds = [seed for seed, _ in seed_weights]
            members = [f"seed {seed}, weight {weight:g}" for seed, weight in seed_weights]
    return settings | {
        "seeds": seeds,
        "members": "; ".join(members) if len(members) > 1 else "one network",
        "corpus_hash": shorten_hash(model.metadata.corpus_hash),
    }


def shorten_hash(digest: str | None) -> str | None:
    return digest[:_SHORT_HASH_LENGTH] if digest else None


def _merge_member_configs(config: ProfilerConfig) -> RawContent:
    """Map each key to the members' common value, or to a list of their values if they differ."""
    member_configs = [
        flatten_dict(member_config.dump()) for member_config in config.get_member_configs()
    ]
    merged: RawContent = {}
    for key in dict.fromkeys(
        key for member in member_configs for key in member if key != "ensemble"
    ):
        values = [member.get(key) for member in member_configs]
        merged[key] = values[0] if all(value == values[0] for value in values) else values
    return merged
