"""Tests of mention vectors."""

import torch

from newstune.models.events.mentions import compute_range_means


def test_mention_vectors_with_upper_layers_exclude_lower_half(story_mentions):
    mention, sentence, context = story_mentions.vectors(upper_layers=True, reach=1)[0]
    (start, end) = story_mentions.ranges[0]
    tokens = story_mentions.encoding.tokens[2:].float()
    torch.testing.assert_close(mention, tokens[:, start:end].mean((0, 1)))
    torch.testing.assert_close(context, tokens[:, start - 1 : end + 1].mean((0, 1)))
    torch.testing.assert_close(sentence, story_mentions.encoding.means[0, 3:].float().mean(0))


def test_range_means_accept_overlapping_unsorted_ranges():
    rows = torch.arange(6.0)[:, None]
    ranges = torch.tensor([[3, 6], [0, 1], [2, 4]])
    assert compute_range_means(rows, ranges).flatten().tolist() == [4, 0, 2.5]
