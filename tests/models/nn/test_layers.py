"""Tests of the shared network layers."""

import pytest
import torch

from newstune.models.nn.layers import Dropout, Standardize, pool_with_attention


def test_attention_pooling_applies_softmax_per_sequence():
    torch.manual_seed(0)
    scores = 50 * torch.randn(6)
    values = torch.randn(6, 2)
    expected = [
        scores[sequence].softmax(0) @ values[sequence] for sequence in (slice(1), slice(1, 6))
    ]
    assert torch.allclose(
        pool_with_attention(scores, values, torch.tensor([1, 5])), torch.stack(expected)
    )


def test_dropout_matches_rate_and_preserves_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(333, 333))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_standardize_handles_constant_feature_without_mutating_input():
    rows = torch.tensor([[1.0, 5], [5, 5]])
    standardize = Standardize(2)
    standardize.fit(rows.split(1))
    assert standardize(rows).tolist() == [[-1, 0], [1, 0]]
    assert rows.tolist() == [[1, 5], [5, 5]]
