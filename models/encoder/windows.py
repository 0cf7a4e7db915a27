"""Splitting a document's tokens into encoder windows, and batching the windows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

MAX_GPU_POSITIONS = 16_384
"""The maximum number of positions in one batch on a GPU."""

_MAX_CPU_POSITIONS = 512  # larger batches are no faster on a CPU
_CPU_UNBATCHED_LENGTH = 128  # a window of this length saturates a CPU without batching
_CPU_PADDING_MULTIPLE = 16


def pack_windows(lengths: Sequence[int], capacity: int) -> list[tuple[int, int]]:
    """Cover all tokens with windows of similar size that end at sentence boundaries.

    Only a sentence longer than `capacity` is split. No token is dropped.

    Args:
        lengths: The token count of each sentence.
        capacity: The maximum number of tokens per window.

    Returns:
        The start and exclusive end token index of each window.
    """
    total = sum(lengths)
    windows = []
    start = 0
    end = 0
    for length in lengths:
        remaining = total - start
        target_size = remaining / math.ceil(remaining / capacity)
        size = end - start
        would_overflow = size + length > capacity
        if size > 0 and (would_overflow or size >= target_size):
            windows.append((start, end))
            start = end
        end += length
        while end - start > capacity:
            windows.append((start, start + capacity))
            start += capacity
    windows.append((start, end))
    return windows


class WindowBatch(NamedTuple):
    """The indices of the windows in a batch, and their padded length."""

    window_indices: list[int]
    length: int


def batch_windows(
    sizes: Sequence[int],
    max_length: int,
    *,
    on_gpu: bool,
    supports_padding: bool = True,
    max_positions: int = MAX_GPU_POSITIONS,
) -> list[WindowBatch]:
    """Group windows of similar size into batches, longest first.

    On a CPU, a window's padding depends only on its size, so its vectors are independent of the
    other documents in the batch.

    Args:
        sizes: The position count of each window, from any number of documents.
        max_length: The maximum padded length of a window.
        on_gpu: Whether the batches run on a GPU.
        supports_padding: If False, only windows of equal size share a batch.
        max_positions: The maximum number of positions per GPU batch.
    """
    longest_first = sorted(range(len(sizes)), key=lambda window: -sizes[window])
    if on_gpu:
        lengths = {window: sizes[window] for window in longest_first}
        return _fill_batches(
            lengths,
            min(max_positions, MAX_GPU_POSITIONS),
            min_length_fraction=0.5 if supports_padding else 1,
        )

    unbatched = []
    lengths = {}
    for window in longest_first:
        size = sizes[window]
        if size >= min(_CPU_UNBATCHED_LENGTH, max_length):
            unbatched.append(WindowBatch([window], size))
        elif supports_padding:  # always pad, because an unpadded batch uses a different kernel
            lengths[window] = min(
                (size // _CPU_PADDING_MULTIPLE + 1) * _CPU_PADDING_MULTIPLE, max_length
            )
        else:
            lengths[window] = size
    return unbatched + _fill_batches(lengths, _MAX_CPU_POSITIONS, min_length_fraction=1)


def _fill_batches(
    lengths: dict[int, int], max_positions: int, min_length_fraction: float
) -> list[WindowBatch]:
    """Fill batches greedily. A window needs `min_length_fraction` of its batch's length."""
    batches: list[WindowBatch] = []
    for window, length in lengths.items():
        if batches:
            last_batch = batches[-1]
            has_capacity = (len(last_batch.window_indices) + 1) * last_batch.length <= max_positions
            if has_capacity and length >= min_length_fraction * last_batch.length:
                last_batch.window_indices.append(window)
                continue
        batches.append(WindowBatch([window], length))
    return batches
