"""The interface that the trigger detector's networks implement, and its data types."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn

from newstune.core.characters import find_words
from newstune.core.document import Document, Mention, Span
from newstune.models.base import EncodedDocument
from newstune.models.encoder.encoding import Encoding, PartialEncoding
from newstune.models.events.mentions import compute_range_means, compute_token_ranges
from newstune.models.manifest import TrainingMetadata
from newstune.models.nn.device import concat_on_device
from newstune.models.nn.training import Scores, TrainingMonitor

AttributeValues = dict[str, list[str]]
"""Maps each predicted attribute of a mention, such as `realis`, to its possible values."""


class DetectorMetadata(TrainingMetadata):
    """The metadata that a trigger model derives from its training data.

    Attributes:
        inputs: The total width of the frozen encoders' vectors.
        labels: The values of each attribute that the training mentions have.
        longest: The maximum length of a scored span, in words.
        two_types: Whether any span has mentions of two event types.
        first_inputs: The width of the first encoder, or 0 if it is fine-tuned.
        pair_features: The number of features per pair in the joint model.
    """

    inputs: int
    labels: AttributeValues
    longest: int = 1
    two_types: bool = False
    first_inputs: int = 0
    pair_features: int = 0


class DetectorInput(EncodedDocument):
    """An encoded document as a sequence of words. Arrays have one row per word."""

    @cached_property
    def spans(self) -> list[Span]:
        """The character span of each word."""
        spans: list[Span] = []
        for start, end in self.document.segments:
            words = find_words(self.document.text, start, end)
            spans.extend(word.span() for word in words)
        return spans or list(self.document.segments)  # a network needs at least one word

    @cached_property
    def segments(self) -> Tensor:
        """[word]: the index into `document.segments`."""
        segment_starts = torch.tensor([start for start, _ in self.document.segments])
        starts = torch.tensor([start for start, _ in self.spans], dtype=torch.int64)
        return torch.searchsorted(segment_starts, starts, right=True) - 1

    @cached_property
    def ranges(self) -> Tensor:
        """[word, 2]: the half-open token range in the first encoder."""
        return compute_token_ranges(self.document, self.encoding, self.spans)

    @cached_property
    def vectors(self) -> Tensor:
        """[word, width], in float16: the word's mean token vector in each frozen encoder."""
        encoder_vectors = [torch.zeros(len(self.spans), 0, dtype=torch.float16)]
        for encoding in (self.encoding, *self.extra):
            if not isinstance(encoding, PartialEncoding):
                ranges = compute_token_ranges(self.document, encoding, self.spans)
                encoder_vectors.append(compute_word_means(encoding, ranges).half())
        return concat_on_device(encoder_vectors, torch.device("cpu"), dimension=1)

    def find_word_range(self, mention: Mention) -> range:
        """Return the word indices of the first span of `mention`. The range is never empty."""
        start, end = mention.spans[0]
        first_index = min(
            bisect_right(self.spans, start, key=lambda span: span[1]), len(self.spans) - 1
        )
        end_index = bisect_left(self.spans, end, key=lambda span: span[0])
        return range(first_index, max(end_index, first_index + 1))

    def with_mentions(self, mentions: Sequence[Mention]) -> Document:
        """Return the document with `mentions` in text order, each in a singleton chain."""
        sorted_mentions = sorted(mentions, key=lambda mention: mention.spans)
        singletons = tuple(
            replace(mention, chain=chain) for chain, mention in enumerate(sorted_mentions)
        )
        return replace(self.document, mentions=singletons, subevents=None)


def compute_word_means(encoding: Encoding, ranges: Tensor) -> Tensor:
    """Return [word, width]: the mean over each word's tokens and the cached layers."""
    return compute_range_means(encoding.tokens.float().mean(0), ranges)


class WordScores(NamedTuple):
    """A network's probabilities for one document."""

    mentions: Tensor  # [word, tag], or [first word, length - 1] for spans
    attributes: list[Tensor]  # each [word, value]


def predict_attributes(
    attributes: AttributeValues, scores: WordScores, word_range: range
) -> dict[str, str]:
    """Return the most probable value of each attribute, summed over `word_range`."""
    predicted = {}
    for (name, values), probabilities in zip(attributes.items(), scores.attributes, strict=True):
        totals = probabilities[word_range.start : word_range.stop].sum(0)
        predicted[name] = values[int(totals.argmax())]
    return predicted


class DetectorNetwork(nn.Module):
    """Base class of the ensemble members of a trigger model."""

    def fit_parameters(
        self,
        train_examples: Sequence[DetectorInput],
        monitor: TrainingMonitor,
        validate: Callable[[], Scores] | None,
    ) -> None:
        """Train on `train_examples`, and append each epoch's scores to `monitor.history`."""
        raise NotImplementedError

    def predict_probabilities(self, words: DetectorInput) -> WordScores:
        """Return the mention and attribute probabilities of one document, on the CPU."""
        raise NotImplementedError

    def decode_mentions(
        self, words: DetectorInput, scores: WordScores, threshold: float
    ) -> list[Mention]:
        """Return the mentions that reach `threshold`, given the ensemble's mean `scores`."""
        raise NotImplementedError
