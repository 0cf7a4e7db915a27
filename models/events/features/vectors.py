"""Pair features from the encoder: cosine similarities of vectors centred on the document mean."""

from typing import Final

import torch
from torch import Tensor
from torch.nn.functional import normalize

from newstune.models.events.config import PairConfig
from newstune.models.events.features.table import FeatureTable
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_features import PairFeatures

_CONTEXT_TOKENS = 3  # tokens on each side of a mention
_STD_EPSILON = 1e-3


def compute_vector_features(example: Mentions, config: PairConfig) -> Tensor:
    """Return [mention, mention, feature] of the group `vectors`."""
    return torch.cat(
        [_compute_cosine_features(mentions) for mentions in (example, *example.by_extra_encoder)], 2
    )


def _compute_cosine_features(example: Mentions) -> Tensor:
    views = _compute_views(example)
    concatenated = torch.cat(list(views.values()), 1)  # [mention, view and layer, width]
    unit_vectors = normalize(concatenated, dim=2).transpose(0, 1)
    cosines = unit_vectors @ unit_vectors.transpose(1, 2)  # [view and layer, mention, mention]
    layer_counts = [view.shape[1] for view in views.values()]
    cosines_by_view = dict(zip(views, cosines.split(layer_counts), strict=True))

    table = FeatureTable()
    for view, layers in cosines_by_view.items():
        for layer, values in enumerate(layers):
            table.add_pair_feature(f"cosine of the {view}, layer {layer}", values)
    similarity = cosines_by_view["mentions"].mean(0).fill_diagonal_(0)
    table.add_pair_feature("gap to the second's best match", similarity - similarity.amax(0))
    table.add_pair_feature(
        "gap to the first's best match", similarity - similarity.amax(1, keepdim=True)
    )
    return table.to_tensor()


def _compute_views(example: Mentions) -> dict[str, Tensor]:
    """Return the mention, context and sentence vectors, each [mention, layer, width]."""
    tokens = example.encoding.tokens.float()  # [cached layer, token, width]
    token_mean = tokens.mean(1)
    token_std = tokens.std(1, correction=0) + _STD_EPSILON
    means = example.encoding.means.float()  # [segment, layer, width]
    layer_indices = [0, means.shape[1] // 2, -1]
    sentences = (means - means.mean(0))[:, layer_indices]
    return {
        "mentions": (example.around(0) - token_mean) / token_std,
        "contexts": (example.around(_CONTEXT_TOKENS) - token_mean) / token_std,
        "sentences": sentences[example.segments],
    }


VECTORS: Final = PairFeatures(compute_vector_features)
