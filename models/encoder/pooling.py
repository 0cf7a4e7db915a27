"""Batching of the windows of several documents, and pooling of the output per document."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from newstune.core.array_types import Ints
from newstune.models.encoder.backbone import Backbone
from newstune.models.encoder.tokenization import TokenizedDocument
from newstune.models.encoder.windows import MAX_GPU_POSITIONS, WindowBatch, batch_windows
from newstune.models.nn.device import to_device


class WindowInputs(NamedTuple):
    """The model inputs for a batch of windows, on the device."""

    ids: Tensor  # [window, position]
    mask: Tensor | None  # [window, position], or None if there is no padding
    positions: Tensor  # [window * position]: index over all documents; padding is last + 1


class WindowPooler:
    """Accumulates segment means and token vectors over batches of windows. It is differentiable.

    Args:
        backbone: The encoder.
        documents: The tokenized documents.
        layers: The layers for which means are computed. Those in `backbone.output_layers` also
            provide token vectors.
        dtype: The dtype of the token vectors.
    """

    def __init__(
        self,
        backbone: Backbone,
        documents: Sequence[TokenizedDocument],
        layers: range,
        dtype: torch.dtype,
    ) -> None:
        self._backbone = backbone
        self._documents = documents
        self._layers = layers
        self._output_layers = [layer for layer in backbone.output_layers if layer in layers]
        self._ids = np.concatenate([document.ids for document in documents])
        self._window_sizes = np.concatenate([document.windows for document in documents])
        self._window_starts = self._window_sizes.cumsum() - self._window_sizes
        self._segment_lengths = np.concatenate([document.lengths for document in documents])

        # Padding and special tokens map to an extra token and segment, which are discarded.
        token_count = int(self._segment_lengths.sum())
        segment_count = len(self._segment_lengths)
        device = backbone.device
        token_indices = np.full(len(self._ids) + 1, token_count)
        token_indices[self._compute_token_positions()] = np.arange(token_count)
        segment_indices = np.append(
            np.repeat(np.arange(segment_count), self._segment_lengths), segment_count
        )
        self._token_indices = to_device(token_indices, device)  # [position]
        self._segment_indices = to_device(segment_indices[token_indices], device)

        self._sums = [torch.zeros(segment_count + 1, backbone.width, device=device) for _ in layers]
        shape = (len(self._output_layers), token_count + 1, backbone.width)
        self._tokens = torch.zeros(shape, dtype=dtype, device=device)

    def _compute_token_positions(self) -> Ints:
        by_document = []
        offset = 0
        for document in self._documents:
            by_document.append(offset + document.positions)
            offset += len(document.ids)
        return np.concatenate(by_document)

    @property
    def position_count(self) -> int:
        """The total number of positions in all documents."""
        return len(self._ids)

    def make_batches(self, max_positions: int = MAX_GPU_POSITIONS) -> list[WindowBatch]:
        return batch_windows(
            self._window_sizes.tolist(),
            self._backbone.tokenizer.window,
            on_gpu=self._backbone.device.type == "cuda",
            supports_padding=self._backbone.supports_padding,
            max_positions=max_positions,
        )

    def build_inputs(self, batch: WindowBatch) -> WindowInputs:
        offsets = np.arange(batch.length)
        is_valid = offsets < self._window_sizes[batch.window_indices, None]  # [window, position]
        positions = np.where(
            is_valid, self._window_starts[batch.window_indices, None] + offsets, self.position_count
        )
        ids = np.where(
            is_valid, self._ids.take(positions, mode="clip"), self._backbone.tokenizer.filler_id
        )
        device = self._backbone.device
        mask = None if is_valid.all() else to_device(is_valid.astype(np.int64), device)
        return WindowInputs(to_device(ids, device), mask, to_device(positions.ravel(), device))

    def add_batch(self, inputs: WindowInputs, states: Sequence[Tensor]) -> None:
        """Accumulate the hidden states of a batch: one [window, position, width] per layer."""
        segments = self._segment_indices[inputs.positions]
        for layer, sums in zip(self._layers, self._sums, strict=True):
            sums.index_add_(0, segments, states[layer].flatten(0, 1).float())
        if self._output_layers:
            token_states = torch.stack(
                [states[layer].flatten(0, 1) for layer in self._output_layers]
            )
            token_states = cast_and_clamp(token_states, self._tokens.dtype)
            self._tokens.index_copy_(1, self._token_indices[inputs.positions], token_states)

    def compute_means(self) -> Tensor:
        """Return the segment means, [segment, layer, width]."""
        if not self._sums:
            return self._tokens.new_zeros(len(self._segment_lengths), 0, self._backbone.width)
        lengths = to_device(self._segment_lengths, self._backbone.device)
        return torch.stack(self._sums, 1)[:-1] / lengths[:, None, None]

    def get_tokens(self) -> Tensor:
        """Return the token vectors, [output layer, token, width]."""
        return self._tokens[:, :-1]

    def split_by_document(self, means: Tensor, tokens: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Split the results of `compute_means` and `get_tokens` by document."""
        segment_counts = [len(document.lengths) for document in self._documents]
        token_counts = [len(document.positions) for document in self._documents]
        return list(zip(means.split(segment_counts), tokens.split(token_counts, 1), strict=True))


def cast_and_clamp(vectors: Tensor, dtype: torch.dtype) -> Tensor:
    """Cast to `dtype`. For float16, clamp to the finite range, which some T5 values exceed."""
    if dtype != torch.float16:
        return vectors.to(dtype)
    max_value = torch.finfo(dtype).max
    return vectors.to(dtype).clamp(-max_value, max_value)
