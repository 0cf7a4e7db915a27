"""Pair features from the first encoder's attention, in each head of each layer."""

from typing import Final

from torch import Tensor

from newstune.models.encoder.attention import load_span_attention
from newstune.models.events.config import PairConfig
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_features import PairFeatures

_LOG_OFFSET = 1e-3  # about the attention weight of an ignored token


def compute_attention_features(example: Mentions, config: PairConfig) -> Tensor:
    """Return [mention, mention, feature] of the group `attention`."""
    encoder = config.encoder.to_frozen()
    weights = load_span_attention(encoder, example.document, example.ranges).float()
    weights.diagonal().zero_()  # self-attention would dominate the features' scale
    return (weights + _LOG_OFFSET).log()


ATTENTION: Final = PairFeatures(compute_attention_features, config_keys=("encoder",))
