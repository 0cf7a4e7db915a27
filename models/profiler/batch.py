"""The documents of one training step for all members of a stack, and pooling of their vectors.

The encoder vectors are most of a step's data. On a GPU, torch concatenates and pools them. A stack
on a CPU reads them in place with Numba kernels (`compiled_batch.py`).
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from newstune.models.nn.device import concat_on_device, supports_half_kernels, to_device
from newstune.models.nn.layers import pool_with_attention
from newstune.models.nn.layout import SequenceLayout
from newstune.models.profiler.examples import Example


class ProfilerBatch:
    """One batch per member, all of equal size. `examples` is their concatenation."""

    def __init__(self, member_batches: Sequence[Sequence[Example]], layout: SequenceLayout) -> None:
        self.member_batches = member_batches
        self.examples = list(chain.from_iterable(member_batches))
        self.layout = layout

    @classmethod
    def from_examples(
        cls, member_batches: Sequence[Sequence[Example]], device: torch.device
    ) -> ProfilerBatch:
        lengths = []
        for examples in member_batches:
            lengths.append([len(example.lengths) for example in examples])
        return cls(member_batches, SequenceLayout(lengths, device))

    def select_encoder(self, encoder_index: int) -> ProfilerBatch:
        """Return the batch with only the encodings at `encoder_index`."""
        member_batches = []
        for examples in self.member_batches:
            member_batches.append(
                [example.select_encodings((encoder_index,)) for example in examples]
            )
        return type(self)(member_batches, self.layout)

    def mix_layers(self, weights: Tensor) -> Tensor:
        """Sum the layer means with `weights` [member, layer, width] to [member, row, width]."""
        means = concat_on_device([example.means for example in self.examples], self.layout.device)
        return (self.layout.pad_tensor(means) * weights[:, None]).sum(2)

    def attend_tokens(self, queries: Tensor) -> Tensor:
        """Average each segment's tokens by attention with `queries`, [member, head, width].

        Returns:
            [member, row, head, width]
        """
        document_tokens = [example.tokens for example in self.examples]
        tokens = concat_on_device(document_tokens, self.layout.device).float()
        member_count, head_count, _ = queries.shape
        scores = (queries.flatten(0, 1) @ tokens.T).view(member_count, head_count, -1)
        if member_count > 1:
            scores = scores.gather(0, self._token_member_indices.expand(1, head_count, -1))
        lengths = to_device(self._token_counts, self.layout.device)
        pooled = [pool_with_attention(head_scores, tokens, lengths) for head_scores in scores[0]]
        return self.layout.pad_tensor(torch.stack(pooled, 1))

    @cached_property
    def _token_counts(self) -> Tensor:
        return torch.cat([example.lengths for example in self.examples])

    @property
    def _token_member_indices(self) -> Tensor:
        segment_members, _ = self.layout.is_valid.nonzero()
        token_members = np.repeat(segment_members, self._token_counts.numpy())
        return to_device(token_members, self.layout.device)


def get_stacked_batch_class(device: torch.device) -> type[ProfilerBatch]:
    """Return the fastest batch class for a stack. Numba is imported only here, for training."""
    if not supports_half_kernels(device):
        return ProfilerBatch
    from newstune.models.profiler.compiled_batch import CompiledBatch

    return CompiledBatch
