"""Pair features from the mentions' event types, for documents that have them."""

from collections import Counter
from collections.abc import Iterable
from typing import Final

from torch import Tensor

from newstune.core.errors import InputError
from newstune.models.events.features.table import FeatureTable, compute_equality
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_features import LearnedFeatures

_MAX_TYPES = 64  # each type adds two features to every pair


def _get_event_types(example: Mentions) -> list[str]:
    types = [mention.normalized_type for mention in example.mentions]
    if not all(types):
        raise InputError(
            f"{example.document.id}: a mention has no event type, which the pair model's "
            "feature group `types` needs"
        )
    return types


def find_common_types(examples: Iterable[Mentions]) -> list[str]:
    """Return the most frequent event types, each of which gets indicator features."""
    counts: Counter[str] = Counter()
    for example in examples:
        counts.update(_get_event_types(example))
    return [name for name, _ in counts.most_common(_MAX_TYPES)]


def compute_type_features(known_types: list[str], example: Mentions) -> Tensor:
    """Return [mention, mention, feature]: type equality, and an indicator per known type.

    Raises:
        InputError: A mention has no event type.
    """
    types = _get_event_types(example)
    table = FeatureTable()
    table.add_pair_feature("same type", compute_equality(types))
    for name in known_types:
        table.add_mention_feature(
            f"has the type {name}", [event_type == name for event_type in types]
        )
    return table.to_tensor()


TYPES: Final = LearnedFeatures(
    fit=find_common_types,
    compute=lambda metadata, example, in_training: compute_type_features(metadata.types, example),
)
