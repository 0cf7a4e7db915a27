"""The index layout of a step's sequences in a [member, row] tensor.

Each member of a stack has a separate batch. Its sequences are concatenated and padded to the row
count of the largest batch. Indices are computed with NumPy, so no step synchronizes with the GPU to
read a length.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from newstune.models.nn.device import to_device


class PackedIndices(NamedTuple):
    """Indices between row order and the time-major order in which an LSTM reads the rows.

    Attributes:
        sources: [member * direction * slot]: the row that each slot reads, in [member * row].
        slots: [member * row * direction]: the inverse of `sources`.
        batch_sizes: [step]: the slot count of each step, on the CPU.
    """

    sources: Tensor
    slots: Tensor
    batch_sizes: Tensor


class SequenceLayout:
    """The row ranges of each member's sequences.

    Args:
        lengths: [member, sequence]: the row count of each sequence, at least 1.
        device: The device of the returned tensors.
    """

    def __init__(self, lengths: ArrayLike, device: torch.device) -> None:
        self.lengths = np.asarray(lengths, np.int64)
        self.device = device
        self.ends = self.lengths.cumsum(1)
        self.starts = self.ends - self.lengths
        totals = self.ends[:, -1]
        self.member_count = len(totals)
        self.row_count = int(totals.max())
        self.is_valid = np.arange(self.row_count) < totals[:, None]  # [member, row]

    def pad_arrays(self, arrays: Sequence[NDArray[np.generic]], fill_value: float = 0) -> Tensor:
        """Combine one [row, ...] array per member and sequence into [member, row, ...]."""
        concatenated = np.concatenate(arrays)
        padded = np.full(
            (self.member_count, self.row_count, *concatenated.shape[1:]),
            fill_value,
            concatenated.dtype,
        )
        padded[self.is_valid] = concatenated
        return to_device(padded, self.device)

    def pad_tensor(self, concatenated: Tensor) -> Tensor:
        """Map [valid row, ...] to [member, row, ...]. Padding repeats a valid row."""
        if self.member_count > 1:
            concatenated = concatenated.index_select(0, self._valid_row_indices)
        return torch.unflatten(concatenated, 0, (self.member_count, self.row_count))

    @cached_property
    def _valid_row_indices(self) -> Tensor:
        return to_device(self.is_valid.cumsum() - 1, self.device)

    def get_lengths_with_padding(self) -> Tensor:
        """Return [member * (sequence + 1)] lengths, with the padding as a final sequence."""
        padding = self.row_count - self.ends[:, -1:]
        return to_device(np.concatenate([self.lengths, padding], 1).ravel(), self.device)

    def select_first_rows(self, rows: Tensor) -> Tensor:
        """Map [member, row, feature] to [member, sequence, feature]: each sequence's first row."""
        indices = self.starts + self.row_count * np.arange(self.member_count)[:, None]
        selected = rows.flatten(0, 1).index_select(0, to_device(indices.ravel(), self.device))
        return torch.unflatten(selected, 0, self.lengths.shape)

    def expand_to_rows(self, by_sequence: Tensor) -> Tensor:
        """Map [member, sequence, feature] to [member, row, feature]."""
        lengths = self.lengths.copy()
        lengths[:, -1] += self.row_count - self.ends[:, -1]  # assign padding to the last sequence
        sequence_indices = np.repeat(np.arange(lengths.size), lengths.ravel())
        selected = by_sequence.flatten(0, 1).index_select(
            0, to_device(sequence_indices, self.device)
        )
        return torch.unflatten(selected, 0, (self.member_count, self.row_count))

    def compute_packed_indices(self) -> PackedIndices:
        """Pack both directions. A slot past the end of its sequence reads a dummy row."""
        longest_first = np.argsort(-self.lengths, axis=1, kind="stable")
        lengths = np.take_along_axis(self.lengths, longest_first, 1)
        starts = np.take_along_axis(self.starts, longest_first, 1)
        starts += self.row_count * np.arange(self.member_count)[:, None]

        is_active = np.arange(lengths.max())[:, None] < lengths.max(0)  # [step, rank]
        steps, ranks = is_active.nonzero()  # [slot]
        lengths = lengths[:, None, ranks]  # [member, 1, slot]
        starts = starts[:, None, ranks]
        forwards = starts + steps
        backwards = starts + lengths - 1 - steps
        rows = np.concatenate([forwards, backwards], 1)  # [member, direction, slot]
        is_used = np.broadcast_to(steps < lengths, rows.shape)
        sources = np.where(is_used, rows, starts)

        # Padding rows map to the first slot of the same member, to keep members independent.
        slot_indices = np.arange(rows.size).reshape(rows.shape)
        slots = np.repeat(slot_indices[:, None, :, 0], self.row_count, 1).reshape(-1, 2)
        _, directions, _ = is_used.nonzero()
        slots[rows[is_used], directions] = slot_indices[is_used]
        return PackedIndices(
            to_device(sources.ravel(), self.device),
            to_device(slots.ravel(), self.device),
            torch.from_numpy(is_active.sum(1)),
        )
