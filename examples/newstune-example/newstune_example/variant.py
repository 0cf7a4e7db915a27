"""A profiler variant that encodes each sentence by max pooling over its tokens."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from newstune.plugins import Example, ProfilerConfig, ProfilerVariant, SentenceEncoder


class MaxPooling(SentenceEncoder):
    def __init__(self, config: ProfilerConfig, layers: int, inputs: int) -> None:
        super().__init__(config, layers, inputs)
        self.normalize = nn.LayerNorm(inputs) if config.options["normalize"] else nn.Identity()
        self.project = nn.Linear(inputs, 2 * config.width)

    def forward(self, batch: Sequence[Example]) -> Tensor:
        tokens, lengths = self.tokens(batch)  # [token, inputs], and each sentence's length
        projected = self.project(self.normalize(tokens))
        sentences = projected.split(lengths.tolist())
        return torch.stack([sentence.amax(0) for sentence in sentences])


MAX_POOLED = ProfilerVariant(sentence_encoder=MaxPooling, options={"normalize": True})
