"""Computation, caching and validation of the pair feature groups that a config selects."""

from __future__ import annotations  # so that `inspect` needs none of the deferred imports

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from newstune.core.errors import InputError
from newstune.models.events.config import PairConfig
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_features import PAIR_FEATURES, LearnedFeatures, PairFeatures

if TYPE_CHECKING:
    from newstune.models.events.pairs import PairMetadata


def fit_feature_groups(config: PairConfig, examples: Sequence[Mentions]) -> dict[str, object]:
    """Fit the learned groups on `examples`, and return their metadata by group name."""
    metadata = {}
    for name in config.features:
        group = PAIR_FEATURES[name]
        if isinstance(group, LearnedFeatures):
            metadata[name] = group.fit(examples)
    return metadata


def compute_all_features(
    example: Mentions, config: PairConfig, metadata: PairMetadata, in_training: bool
) -> Tensor:
    """Return [mention, mention, feature], with the groups in the order of `config.features`.

    Args:
        example: The document's mentions.
        config: Selects the groups.
        metadata: Holds the state of the learned groups.
        in_training: Whether `example` is one of the documents that the groups were fitted on.
    """
    group_values = []
    for name in config.features:
        group = PAIR_FEATURES[name]
        if isinstance(group, LearnedFeatures):
            group_values.append(group.compute(metadata, example, in_training))
        else:
            group_values.append(compute_group_features(name, example, config))
    return torch.cat(group_values, 2)


def concat_group_features(example: Mentions, config: PairConfig) -> Tensor:
    """Like `compute_all_features`, for a `config` that selects no learned group."""
    return torch.cat([compute_group_features(name, example, config) for name in config.features], 2)


def compute_group_features(group_name: str, example: Mentions, config: PairConfig) -> Tensor:
    """Return [mention, mention, feature] of a group that is not learned.

    `example` caches only the latest values of each group, so that memory use does not grow during a
    search over the group's options.

    Raises:
        InputError: The group does not return a finite numeric array of that shape.
    """
    features = PAIR_FEATURES[group_name]
    assert isinstance(features, PairFeatures)
    cache_key = _build_cache_key(features, config)
    stored_key, values = example.features.get(group_name, (None, None))
    if values is None or stored_key != cache_key:
        values = _validate_features(features.compute(example, config), group_name, example)
        example.features[group_name] = (cache_key, values)
    return values


def _build_cache_key(features: PairFeatures, config: PairConfig) -> str:
    """Serialize the config values that a group's features depend on."""
    options = [config.options.get(name) for name in features.options]
    config_values = [repr(getattr(config, key)) for key in features.config_keys]
    return json.dumps([options, config_values])


def _validate_features(raw_values: object, group_name: str, example: Mentions) -> Tensor:
    error_prefix = f"{example.document.id}: the pair feature group {group_name!r} returned"
    try:
        values = _to_cpu_tensor(raw_values)
    except TypeError, ValueError:
        raise InputError(
            f"{error_prefix} a {type(raw_values).__name__}, expected a numeric array"
        ) from None
    mention_count = len(example)
    if (
        values.ndim != 3
        or values.shape[:2] != (mention_count, mention_count)
        or values.shape[2] == 0
    ):
        raise InputError(
            f"{error_prefix} shape {list(values.shape)}, expected [mention, mention, feature] "
            f"for {mention_count} mentions"
        )
    if not np.isfinite(values.numpy()).all():
        raise InputError(f"{error_prefix} a value that is not finite")
    return values


def _to_cpu_tensor(raw_values: object) -> Tensor:
    if isinstance(raw_values, Tensor):
        return raw_values.detach().to("cpu", torch.float32)
    return torch.from_numpy(np.array(raw_values, np.float32))
