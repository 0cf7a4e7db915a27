"""Pair features from the trigger detector's probability, event type and realis of each mention."""

from typing import Final

import torch
from torch import Tensor

from newstune.models.events.config import PairConfig
from newstune.models.events.features.table import FeatureTable
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_features import PairFeatures

_MAX_PROBABILITY = 0.95  # also used for a mention without a probability


def compute_detection_features(example: Mentions, config: PairConfig) -> Tensor:
    """Return [mention, mention, feature] of the group `detection`.

    Mentions without a type or a realis neither agree nor conflict.
    """
    mentions = example.mentions
    probabilities = [
        _MAX_PROBABILITY if mention.probability is None else mention.probability
        for mention in mentions
    ]
    log_odds = torch.tensor(probabilities).logit(eps=1 - _MAX_PROBABILITY)
    table = FeatureTable()
    table.add_mention_feature("log odds of being a mention", log_odds)
    table.add_pair_feature("lower log odds", log_odds[:, None].minimum(log_odds))
    table.add_agreement_features("type", [{mention.normalized_type} - {""} for mention in mentions])
    realis_labels = [(mention.realis or "").lower() for mention in mentions]
    table.add_agreement_features("realis", [{label} - {""} for label in realis_labels])
    table.add_mention_feature("actual", [label == "actual" for label in realis_labels])
    table.add_mention_feature("generic", [label == "generic" for label in realis_labels])
    return table.to_tensor()


DETECTION: Final = PairFeatures(compute_detection_features)
