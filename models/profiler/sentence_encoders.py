"""Sentence encoders, which pool the cached vectors of a sentence into one vector."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from newstune.models.nn.device import concat_on_device, to_device
from newstune.models.nn.layers import Dropout, Linear, MemberDropout, SoftAttention, Standardize
from newstune.models.nn.recurrent import BiLSTM
from newstune.models.profiler.batch import ProfilerBatch
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.examples import Example
from newstune.models.profiler.variants import SentenceEncoderName

_MIX_SCALE = 10  # scales the layer mix logits, so they learn as fast as other weights


class SentenceEncoder(nn.Module):
    """Base class of the modules that map each segment (headline or sentence) to one vector.

    Its parameters and buffers are trained and stored with the profiler. For example:

        class LastLayer(SentenceEncoder):
            def __init__(self, config, layers, inputs):
                super().__init__(config, layers, inputs)
                self.project = torch.nn.Linear(inputs, 2 * config.width)

            def forward(self, batch):
                return self.project(self.means(batch)[:, -1])

    Args:
        config: The profiler config. The variant's settings are in `config.options`.
        layers: The layer count of the frozen encoder, including the embeddings.
        inputs: The hidden size of those layers.
    """

    _device_marker: Tensor

    def __init__(self, config: ProfilerConfig, layers: int, inputs: int) -> None:
        super().__init__()
        self.register_buffer("_device_marker", torch.empty(1, 0), persistent=False)

    @property
    def device(self) -> torch.device:
        """The device that this module is on."""
        return self._device_marker.device

    def measure(self, examples: Sequence[Example]) -> None:
        """Hook called before training with a sample of the training data, e.g. to fit a scaler."""

    def forward(self, batch: Sequence[Example]) -> Tensor:
        """Return [segment, 2 * config.width], with the segments of all documents concatenated."""
        raise NotImplementedError

    def forward_stacked(self, batch: ProfilerBatch) -> Tensor:
        """Return [member, row, 2 * config.width]. Outside a stack there is one member."""
        vectors: Tensor = self(batch.examples)
        return vectors[None]

    def means(self, batch: Sequence[Example]) -> Tensor:
        """Return [segment, layers, inputs]: each segment's mean token vector per layer."""
        return concat_on_device([example.means for example in batch], self.device).float()

    def tokens(self, batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """Return the token vectors, [token, inputs], and the token counts, [segment]."""
        tokens = concat_on_device([example.tokens for example in batch], self.device).float()
        lengths = torch.cat([example.lengths for example in batch])
        return tokens, to_device(lengths, self.device)


class WordLSTM(SentenceEncoder):
    """The sentence encoder of Choubey et al. (2020): a token BiLSTM with soft attention."""

    def __init__(self, config: ProfilerConfig, layers: int, inputs: int) -> None:
        super().__init__(config, layers, inputs)
        self.standardize = Standardize(inputs)
        self.input_dropout = Dropout(config.input_dropout)
        self.dropout = Dropout(config.dropout)
        self.words = BiLSTM(inputs, config.width)
        self.attention = SoftAttention(2 * config.width, config.width)

    def measure(self, examples: Sequence[Example]) -> None:
        self.standardize.fit(example.tokens for example in examples)

    def forward(self, batch: Sequence[Example]) -> Tensor:
        tokens, lengths = self.tokens(batch)
        tokens = self.input_dropout(self.standardize(tokens))
        lengths_on_cpu = torch.cat([example.lengths for example in batch])
        states = self.words(tokens, lengths_on_cpu)  # [token, 2 * width]
        pooled: Tensor = self.attention(self.dropout(states), lengths)
        return pooled


class LayerMix(SentenceEncoder):
    """A learned weighted sum of the sentence's mean vector in each layer. It is stackable."""

    def __init__(self, config: ProfilerConfig, layers: int, inputs: int) -> None:
        super().__init__(config, layers, inputs)
        self.standardize = Standardize(layers, inputs)
        self.mix = nn.Parameter(torch.zeros(layers))
        self.dropout = MemberDropout(config.input_dropout)
        self.project = Linear(inputs, 2 * config.width)

    def measure(self, examples: Sequence[Example]) -> None:
        self.standardize.fit(example.means for example in examples)

    def forward_stacked(self, batch: ProfilerBatch) -> Tensor:
        # Mixing is linear, so standardization is folded into the weights and a shift.
        layer_weights = (_MIX_SCALE * self.mix).softmax(-1).view(batch.layout.member_count, -1, 1)
        weights = layer_weights * self.standardize.scale  # [member, layer, input]
        shift = -(weights * self.standardize.mean).sum(1, keepdim=True)
        mixed = batch.mix_layers(weights) + shift
        projected: Tensor = self.project(self.dropout(mixed))
        return projected


class TokenAttention(SentenceEncoder):
    """Attention pooling directly over the tokens, much cheaper than an LSTM. It is stackable."""

    def __init__(self, config: ProfilerConfig, layers: int, inputs: int) -> None:
        super().__init__(config, layers, inputs)
        self.standardize_tokens = Standardize(inputs)
        self.queries = nn.Parameter(torch.randn(config.heads, inputs) / inputs)
        self.token_dropout = MemberDropout(config.input_dropout)
        self.project_attended = Linear(config.heads * inputs, 2 * config.width)

    def measure(self, examples: Sequence[Example]) -> None:
        self.standardize_tokens.fit(example.tokens for example in examples)

    def forward_stacked(self, batch: ProfilerBatch) -> Tensor:
        # Pooling is linear, so the pooled vectors are standardized instead of every token.
        queries = self.queries * self.standardize_tokens.scale
        pooled = batch.attend_tokens(queries.expand(batch.layout.member_count, -1, -1))
        attended = self.standardize_tokens(pooled).flatten(2)  # [member, row, head * input]
        projected: Tensor = self.project_attended(self.token_dropout(attended))
        return projected


class MixAndAttention(TokenAttention, LayerMix):
    """The sum of `LayerMix` and `TokenAttention`."""

    def measure(self, examples: Sequence[Example]) -> None:
        LayerMix.measure(self, examples)
        TokenAttention.measure(self, examples)

    def forward_stacked(self, batch: ProfilerBatch) -> Tensor:
        return LayerMix.forward_stacked(self, batch) + TokenAttention.forward_stacked(self, batch)


SENTENCE_ENCODERS: dict[SentenceEncoderName, type[SentenceEncoder]] = {
    "lstm": WordLSTM,
    "mean": LayerMix,
    "attention": MixAndAttention,
    "tokens": TokenAttention,
}
