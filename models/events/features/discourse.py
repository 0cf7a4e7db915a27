"""Pair features from the mentions' positions in the document."""

from typing import Final

import numpy as np
import torch
from torch import Tensor

from newstune.models.events.config import PairConfig
from newstune.models.events.features.table import FeatureTable
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_features import PairFeatures


def compute_discourse_features(example: Mentions, config: PairConfig) -> Tensor:
    """Return [mention, mention, feature] of the group `discourse`."""
    mention_count = len(example)
    indices = torch.arange(mention_count)
    segments = example.segments
    first_sentence_index = example.document.first_sentence_index
    first_tokens = example.ranges[:, 0]
    sentence_distances = _compute_distances(segments)
    mention_distances = _compute_distances(indices)
    in_text_order = indices[:, None] < indices

    table = FeatureTable()
    table.add_pair_feature("same sentence", sentence_distances == 0)
    table.add_pair_feature("adjacent sentences", sentence_distances == 1)
    table.add_pair_feature("one sentence between", sentence_distances == 2)
    table.add_pair_feature("log distance in sentences", sentence_distances.log1p())
    table.add_pair_feature("log distance in mentions", mention_distances.log1p())
    table.add_pair_feature("in text order", in_text_order)
    table.add_pair_feature("adjacent mentions", mention_distances == 1)
    table.add_pair_feature("log distance in tokens", _compute_distances(first_tokens).log1p())
    table.add_pair_feature(
        "in text order in one sentence", in_text_order & (sentence_distances == 0)
    )
    table.add_mention_feature("in the headline", segments < first_sentence_index)
    table.add_mention_feature("in the first sentence", segments == first_sentence_index)
    table.add_mention_feature("log position of the sentence", segments.log1p())
    table.add_mention_feature("relative position", indices / mention_count)
    table.add_mention_feature(
        "log number of mentions", np.full(mention_count, np.log(mention_count))
    )
    return table.to_tensor()


def _compute_distances(positions: Tensor) -> Tensor:
    return (positions[:, None] - positions).abs()


DISCOURSE: Final = PairFeatures(compute_discourse_features)
