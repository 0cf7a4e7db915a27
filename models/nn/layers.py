"""Layers shared by the networks.

Sequences are concatenated and passed with their lengths. Layers documented as stackable also work
in a stack (`stack.py`), where each parameter has a leading member dimension.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

from newstune.models.nn.layout import SequenceLayout

_BYTE_VALUE_COUNT = 256
_MIN_VARIANCE = 1e-6  # a feature with a lower variance is treated as constant
_MASK_LENGTH = 2**15
_MASK_STRIDE = 20_251  # mask offset per call: odd, and near the golden ratio of the length


class Linear(nn.Linear):
    """A stackable linear layer on [member, row, input]."""

    def forward(self, input: Tensor) -> Tensor:
        return apply_linear(input, self.weight, self.bias)


def apply_linear(rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Apply an affine map. `weight` and `bias` may have a leading member dimension."""
    if weight.dim() == 2:
        return nn.functional.linear(rows, weight, bias)
    return torch.baddbmm(bias[:, None], rows, weight.mT)


def build_feed_forward(
    input_size: int, hidden_size: int, output_size: int, dropout: nn.Module
) -> nn.Sequential:
    """Return a network with one hidden layer. It is stackable if `dropout` is."""
    return nn.Sequential(
        Linear(input_size, hidden_size), nn.GELU(), dropout, Linear(hidden_size, output_size)
    )


def concat_adjacent_rows(rows: Tensor) -> Tensor:
    """Map [row, width] to [row, 3 * width]: the previous, current and next row, zero-padded."""
    padded = pad(rows, (0, 0, 1, 1))
    return torch.cat([padded[:-2], padded[1:-1], padded[2:]], 1)


class MemberDropout(nn.Module):
    """Stackable dropout on [member, row, feature].

    A member's masks must be independent of the other members, and sampling per member would need a
    loop. Each member therefore samples one long mask at construction. The mask of a row is a window
    into it, whose offset advances by 1 per row and by `_MASK_STRIDE` per call.
    """

    mask: Tensor

    def __init__(self, rate: float) -> None:
        super().__init__()
        keep_mask = torch.rand(1, _MASK_LENGTH) >= rate
        self.register_buffer("mask", keep_mask / (1 - rate), persistent=False)
        self._start = 0

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        _, row_count, feature_count = values.shape
        self._start = (self._start + _MASK_STRIDE) % _MASK_LENGTH
        end = self._start + row_count + feature_count - 1
        mask = self.mask
        if end > _MASK_LENGTH:
            mask = mask.repeat(1, math.ceil(end / _MASK_LENGTH))
        return values * mask[:, self._start : end].unfold(1, feature_count, 1)


class Dropout(nn.Module):
    """Dropout that uses one random byte per value, because the CPU's RNG is slow."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.cutoff = min(round(_BYTE_VALUE_COUNT * rate), _BYTE_VALUE_COUNT - 1)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or self.cutoff == 0:
            return values
        noise = _generate_random_bytes(values.numel(), values.device).view(values.shape)
        keep_mask = (noise >= self.cutoff).to(values.dtype)
        scale = _BYTE_VALUE_COUNT / (_BYTE_VALUE_COUNT - self.cutoff)
        return values * keep_mask.mul_(scale)


def _generate_random_bytes(count: int, device: torch.device) -> Tensor:
    draws = torch.empty(math.ceil(count / torch.int64.itemsize), dtype=torch.int64, device=device)
    draws.random_(torch.iinfo(torch.int64).min, None)
    return draws.view(torch.uint8)[:count]


class Standardize(nn.Module):
    """Scales each feature to zero mean and unit variance on the training data.

    A few encoder features have a far larger magnitude than the others and would dominate them.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("scale", torch.ones(shape))

    def fit(self, chunks: Iterable[Tensor]) -> None:
        """Estimate the mean and the scale from `chunks`, each [row, *shape]."""
        row_count = 0
        total = torch.zeros_like(self.mean)
        sum_of_squares = torch.zeros_like(self.mean)
        for chunk in chunks:
            rows = chunk.to(self.mean)
            row_count += len(rows)
            total += rows.sum(0)
            sum_of_squares += (rows**2).sum(0)
        row_count = max(row_count, 1)
        self.mean.copy_(total / row_count)
        variance = (sum_of_squares / row_count - self.mean**2).clamp(min=0)
        self.scale.copy_(torch.where(variance > _MIN_VARIANCE, variance.rsqrt(), 1))

    def forward(self, values: Tensor) -> Tensor:
        return (values.to(self.mean) - self.mean).mul_(self.scale)


def pool_with_attention(scores: Tensor, values: Tensor, lengths: Tensor) -> Tensor:
    """Average each sequence of `values` [row, feature], weighted by the softmax of `scores`."""
    weights = _softmax_by_sequence(scores.float(), lengths)
    rows = torch.arange(len(values), device=values.device)
    starts = lengths.cumsum(0) - lengths
    return embedding_bag(rows, values.float(), starts, mode="sum", per_sample_weights=weights)


def _softmax_by_sequence(scores: Tensor, lengths: Tensor) -> Tensor:
    sequence_indices = torch.repeat_interleave(lengths, output_size=len(scores))  # [row]
    detached_scores = scores.detach()
    initial_maxima = detached_scores.new_full((len(lengths),), -torch.inf)  # [sequence]
    maxima = initial_maxima.scatter_reduce(0, sequence_indices, detached_scores, "amax")
    exponentials = (scores - maxima[sequence_indices]).exp()
    totals = exponentials.new_zeros(len(lengths)).index_add(0, sequence_indices, exponentials)
    return exponentials / totals[sequence_indices]


class SoftAttention(nn.Module):
    """The attention pooling of Choubey et al. (2020): a two-layer network scores each row."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.score = nn.Sequential(
            Linear(input_size, hidden_size), nn.Tanh(), Linear(hidden_size, 1)
        )

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        """Map [row, input] to [sequence, input]."""
        scores = self.score(rows).squeeze(1)
        return pool_with_attention(scores, rows, lengths)

    def forward_stacked(self, rows: Tensor, layout: SequenceLayout) -> Tensor:
        """Map [member, row, input] to [member, sequence, input]. This method is stackable."""
        scores = self.score(rows).flatten()
        pooled = pool_with_attention(scores, rows.flatten(0, 1), layout.get_lengths_with_padding())
        return torch.unflatten(pooled, 0, (layout.member_count, -1))[:, :-1]
