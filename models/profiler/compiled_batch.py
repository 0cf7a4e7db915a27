"""A CPU batch that pools the cached vectors with Numba kernels, without copying them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from newstune.core.array_types import Ints
from newstune.models.nn import half_kernels
from newstune.models.nn.half_kernels import Float16Bits
from newstune.models.profiler.batch import ProfilerBatch


class _DocumentArrays(NamedTuple):
    """The vectors of a document, with its member index and row range in the batch."""

    member_index: int
    rows: slice
    means: Float16Bits
    tokens: Float16Bits
    lengths: Ints


class CompiledBatch(ProfilerBatch):
    """A `ProfilerBatch` whose pooling methods use the kernels of `half_kernels.py`."""

    def mix_layers(self, weights: Tensor) -> Tensor:
        mixed: Tensor = _MixLayers.apply(weights, self)
        return mixed

    def attend_tokens(self, queries: Tensor) -> Tensor:
        pooled: Tensor = _AttendTokens.apply(queries, self)
        return pooled

    def iter_documents(self) -> Iterator[_DocumentArrays]:
        starts = self.layout.starts.tolist()
        for member, examples in enumerate(self.member_batches):
            for start, example in zip(starts[member], examples, strict=True):
                means, tokens, lengths = example.encoding.numpy_arrays
                yield _DocumentArrays(
                    member, slice(start, start + len(lengths)), means, tokens, lengths
                )


def _to_numpy(tensor: Tensor) -> half_kernels.Float32Array:
    return tensor.detach().contiguous().numpy()


class _MixLayers(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, batch: CompiledBatch) -> Tensor:
        member_weights = _to_numpy(weights)
        member_count, _, width = ctx.shape = member_weights.shape
        ctx.batch = batch
        mixed = np.zeros((member_count, batch.layout.row_count, width), np.float32)
        for document in batch.iter_documents():
            member = document.member_index
            half_kernels.mix_layers(
                document.means, member_weights[member], mixed[member, document.rows]
            )
        return torch.from_numpy(mixed)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        d_mixed = _to_numpy(gradients[0])
        d_weights = np.zeros(ctx.shape, np.float32)
        for document in ctx.batch.iter_documents():
            member = document.member_index
            d_document = d_mixed[member, document.rows]
            half_kernels.mix_layers_backward(document.means, d_document, d_weights[member])
        return torch.from_numpy(d_weights), None


class _AttendTokens(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, batch: CompiledBatch) -> Tensor:
        member_queries = _to_numpy(queries)
        member_count, head_count, width = ctx.shape = member_queries.shape
        pooled = np.zeros((member_count, batch.layout.row_count, head_count, width), np.float32)
        ctx.documents = []
        for document in batch.iter_documents():
            member = document.member_index
            weights = np.empty((head_count, len(document.tokens)), np.float32)
            result = pooled[member, document.rows]
            half_kernels.attend_tokens(
                document.tokens, document.lengths, member_queries[member], weights, result
            )
            ctx.documents.append((document, weights))
        return torch.from_numpy(pooled)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        d_pooled = _to_numpy(gradients[0])
        d_queries = np.zeros(ctx.shape, np.float32)
        for document, weights in ctx.documents:
            member = document.member_index
            d_document = d_pooled[member, document.rows]
            half_kernels.attend_tokens_backward(
                document.tokens, document.lengths, weights, d_document, d_queries[member]
            )
        return torch.from_numpy(d_queries), None
