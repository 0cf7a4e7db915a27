"""Tests of packing tokens into windows and batching the windows."""

import random

import pytest

from newstune.models.encoder.windows import batch_windows, pack_windows


@pytest.mark.parametrize("seed", range(50))
def test_pack_windows_covers_all_tokens_and_splits_only_long_sentences(seed):
    rng = random.Random(seed)
    lengths = [rng.choice([1, 5, 9, 20, 47]) for _ in range(rng.randint(1, 12))]
    sentence_indices = []
    for sentence, length in enumerate(lengths):
        sentence_indices += [sentence] * length
    covered = []
    for start, end in pack_windows(lengths, 20):
        assert 0 < end - start <= 20
        covered += range(start, end)
        if start > 0 and sentence_indices[start - 1] == sentence_indices[start]:
            assert lengths[sentence_indices[start]] > 20
    assert covered == list(range(sum(lengths)))


def test_pack_windows_balances_window_sizes():
    assert pack_windows([2] * 12, 20) == [(0, 12), (12, 24)]


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("supports_padding", [False, True])
def test_batch_windows_assigns_each_window_to_one_long_enough_batch(on_gpu, supports_padding):
    rng = random.Random(0)
    sizes = [rng.randint(1, 120) for _ in range(300)] + [512, 511, 128]
    batches = batch_windows(sizes, 512, on_gpu=on_gpu, supports_padding=supports_padding)
    assert sorted(window for batch in batches for window in batch.window_indices) == list(
        range(303)
    )
    for windows, length in batches:
        assert max(sizes[window] for window in windows) <= length <= 512
        assert supports_padding or {sizes[window] for window in windows} == {length}
        if not on_gpu:  # padding is independent of the other windows
            (single_batch,) = batch_windows(
                [sizes[windows[-1]]], 512, on_gpu=False, supports_padding=supports_padding
            )
            assert single_batch.length == length
    assert len(batches) < (12 if on_gpu and supports_padding else 150)
