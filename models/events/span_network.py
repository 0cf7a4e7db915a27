"""The network that scores each span of words within a sentence as an event mention.

A span's probability is that of an exact boundary match, which is what the metrics count.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, gelu

from newstune.core.document import Mention
from newstune.models.encoder.encoding import Encoding
from newstune.models.encoder.trainable_layers import FineTunableNetwork, build_trainable_layers
from newstune.models.events.config import TriggerConfig
from newstune.models.events.detector_base import (
    DetectorInput,
    DetectorMetadata,
    DetectorNetwork,
    WordScores,
    compute_word_means,
    predict_attributes,
)
from newstune.models.events.mentions import Mentions
from newstune.models.nn.device import concat_on_device, get_default_device
from newstune.models.nn.layers import Dropout, Standardize, concat_adjacent_rows
from newstune.models.nn.training import Scores, TrainingMonitor, fit_network, inference_context

_WORD_POSITIONS = range(3)
_WITHIN, _FIRST, _LAST = _WORD_POSITIONS  # of a word relative to a mention
_POSITION_FEATURE_COUNT = 5
_SPAN_WIDTH = 32
_WORD_LOSS_WEIGHT = 0.5
_BOUNDARY_WEIGHT = 0.5  # of the first-word and last-word logits in a span's logit
# Few words and spans are mentions, so both start unlikely.
_WORD_BIAS = -3
_SPAN_BIAS = -5
_TYPICAL_WORD_COUNT = 100
_MIN_EPOCH_DOCUMENTS = 100  # a smaller corpus is repeated, to get enough optimizer steps
_STANDARDIZER_SAMPLE_SIZE = 128
_FINE_TUNING_SAMPLE_SIZE = 16  # each document needs an encoder pass


class SpanTargets(NamedTuple):
    """One document's training targets.

    An attribute can have two values for a word, if two mentions have the same span.
    """

    words: DetectorInput
    spans: Tensor  # [first word, length - 1]
    word_labels: Tensor  # [word, position or attribute value]
    label_mask: Tensor  # same shape; attributes count only within a mention that has them
    mentions: Mentions


class _SpanLogits(NamedTuple):
    span_logits: Tensor  # [first word, length - 1]
    word_logits: Tensor  # [word, position or attribute value]


class SpanNetwork(FineTunableNetwork[SpanTargets], DetectorNetwork):
    """Scores spans from their first word, last word, mean word and length.

    Each word's state is computed from a window of three words.
    """

    config: TriggerConfig
    is_compute_bound = True

    def __init__(self, config: TriggerConfig, metadata: DetectorMetadata) -> None:
        super().__init__()
        self.config = config
        self.attributes = metadata.labels
        self.max_span_length = metadata.longest
        self.predicts_two_types = metadata.two_types
        self.output_sizes = [len(_WORD_POSITIONS), *map(len, metadata.labels.values())]
        self.encoder = build_trainable_layers(config.encoder)
        input_width = (
            metadata.inputs if self.encoder is None else self.encoder.shape[1] + metadata.inputs
        )

        self.standardize = Standardize(input_width)
        self.input_dropout = Dropout(config.input_dropout)
        self.dropout = Dropout(config.dropout)
        self.project = nn.Linear(input_width, config.width)
        self.position = nn.Linear(_POSITION_FEATURE_COUNT, config.width)
        self.neighbours = nn.Linear(3 * config.width, config.width)
        self.classify_word = nn.Linear(config.width, sum(self.output_sizes))
        self.span_parts = nn.Linear(config.width, 3 * _SPAN_WIDTH)
        self.lengths = nn.Parameter(torch.zeros(self.max_span_length, _SPAN_WIDTH))
        self.classify_span = nn.Linear(_SPAN_WIDTH, 1)
        nn.init.constant_(self.classify_word.bias[: len(_WORD_POSITIONS)], _WORD_BIAS)
        nn.init.constant_(self.classify_span.bias, _SPAN_BIAS)

    def fit_parameters(
        self,
        train_examples: Sequence[DetectorInput],
        monitor: TrainingMonitor,
        validate: Callable[[], Scores] | None,
    ) -> None:
        self.to(get_default_device())
        sample_size = (
            _STANDARDIZER_SAMPLE_SIZE if self.encoder is None else _FINE_TUNING_SAMPLE_SIZE
        )
        with inference_context([self]):
            self.fit_standardizers(train_examples[:: 1 + len(train_examples) // sample_size])
        repeat_count = max(_MIN_EPOCH_DOCUMENTS // len(train_examples), 1)
        targets = list(map(self._build_targets, train_examples))
        fit_network(self, targets * repeat_count, self.config, monitor, validate)

    def fit_standardizers(self, sample: Sequence[DetectorInput]) -> None:
        """Estimate the mean and standard deviation of the inputs from training documents."""
        self.standardize.fit(
            self._compute_vectors([words], self.encode_batch([words])) for words in sample
        )

    def _build_targets(self, words: DetectorInput) -> SpanTargets:
        spans = torch.zeros(len(words.spans), self.max_span_length)
        word_labels = torch.zeros(len(words.spans), sum(self.output_sizes))
        label_mask = torch.zeros_like(word_labels)
        position_labels, *attribute_labels = word_labels.split_with_sizes(self.output_sizes, 1)
        position_mask, *attribute_masks = label_mask.split_with_sizes(self.output_sizes, 1)
        position_mask.fill_(1)
        for mention in words.document.mentions or ():
            word_range = words.find_word_range(mention)
            if len(word_range) <= self.max_span_length:
                spans[word_range[0], len(word_range) - 1] = 1
            position_labels[word_range, _WITHIN] = 1
            position_labels[word_range[0], _FIRST] = 1
            position_labels[word_range[-1], _LAST] = 1
            for index, (name, values) in enumerate(self.attributes.items()):
                value = getattr(mention, name)
                if value:
                    attribute_labels[index][word_range, values.index(value)] = 1
                    attribute_masks[index][word_range] = 1
        return SpanTargets(
            words, spans, word_labels, label_mask, Mentions(words.document, words.encoding)
        )

    def encode_batch(self, batch: Sequence[DetectorInput]) -> list[Encoding]:
        """Return the first encoder's output, through its trained layers if it has any."""
        encodings = [words.encoding for words in batch]
        return encodings if self.encoder is None else self.encoder(encodings)

    def _compute_vectors(
        self, batch: Sequence[DetectorInput], encodings: Sequence[Encoding]
    ) -> Tensor:
        frozen = concat_on_device([words.vectors for words in batch], self.lengths.device)
        if self.encoder is None:
            return frozen
        trained = []
        for words, encoding in zip(batch, encodings, strict=True):
            trained.append(compute_word_means(encoding, words.ranges))
        return torch.cat([torch.cat(trained), frozen.float()], 1)

    def forward(self, batch: Sequence[DetectorInput], encodings: Sequence[Encoding]) -> _SpanLogits:
        """Return the span and word logits, with the words of all documents concatenated."""
        vectors = self.standardize(self._compute_vectors(batch, encodings))
        positions = concat_on_device(list(map(_compute_position_features, batch)), vectors.device)
        states = gelu(self.project(self.input_dropout(vectors)) + self.position(positions))
        states = states + gelu(self.neighbours(concat_adjacent_rows(self.dropout(states))))
        states = self.dropout(states)  # [word, width]

        word_logits = self.classify_word(states).float()
        first_states, last_states, inner_states = (
            self.span_parts(states).float().split(_SPAN_WIDTH, 1)
        )
        sizes = torch.arange(1, self.max_span_length + 1, device=states.device)
        inner_means = _stack_windows(inner_states, self.max_span_length).cumsum(1) / sizes[:, None]
        span_states = (
            first_states[:, None]
            + _stack_windows(last_states, self.max_span_length)
            + inner_means
            + self.lengths
        )
        boundary_logits = (
            word_logits[:, _FIRST, None]
            + _stack_windows(word_logits[:, _LAST], self.max_span_length)
            - 2 * _WORD_BIAS
        )
        span_logits = (
            self.classify_span(gelu(span_states)).squeeze(2).float()
            + _BOUNDARY_WEIGHT * boundary_logits
        )
        return _SpanLogits(span_logits, word_logits)

    def compute_loss(self, batch: Sequence[SpanTargets]) -> Tensor:
        encodings = self.encode_batch([example.words for example in batch])
        return self.compute_loss_from_encodings(batch, encodings)

    def compute_loss_from_encodings(
        self, batch: Sequence[SpanTargets], encodings: Sequence[Encoding]
    ) -> Tensor:
        """Return the loss of `batch`, given the output of `encode_batch`."""
        logits = self([example.words for example in batch], encodings)
        span_loss = _compute_summed_loss(
            logits.span_logits,
            [example.spans for example in batch],
            [self._compute_span_mask(example.words).float() for example in batch],
        )
        word_loss = _compute_summed_loss(
            logits.word_logits,
            [example.word_labels for example in batch],
            [example.label_mask for example in batch],
        )
        return (span_loss + _WORD_LOSS_WEIGHT * word_loss) / (len(batch) * _TYPICAL_WORD_COUNT)

    def _compute_span_mask(self, words: DetectorInput) -> Tensor:
        """Return [first word, length - 1]: whether the span is within one segment."""
        segment_ids = words.segments + 1  # 0 is the padding value
        return _stack_windows(segment_ids, self.max_span_length) == segment_ids[:, None]

    def predict_probabilities(self, words: DetectorInput) -> WordScores:
        logits = self([words], self.encode_batch([words]))
        _positions, *attributes = (
            logits.word_logits.sigmoid().cpu().split_with_sizes(self.output_sizes, 1)
        )
        return WordScores(
            logits.span_logits.sigmoid().cpu() * self._compute_span_mask(words), attributes
        )

    def decode_mentions(
        self, words: DetectorInput, scores: WordScores, threshold: float
    ) -> list[Mention]:
        """Select non-overlapping spans greedily, in descending order of probability."""
        is_candidate = scores.mentions >= threshold
        candidates = zip(
            scores.mentions[is_candidate].tolist(), is_candidate.nonzero().tolist(), strict=True
        )
        covered_words: set[int] = set()
        mentions = []
        for probability, (first, last_offset) in sorted(candidates, reverse=True):
            word_range = range(first, first + last_offset + 1)
            if covered_words.isdisjoint(word_range):
                covered_words.update(word_range)
                mentions += self._build_mentions(words, word_range, probability, scores)
        return [mention for mention in mentions if (mention.probability or 0) >= threshold]

    def _build_mentions(
        self, words: DetectorInput, word_range: range, probability: float, scores: WordScores
    ) -> list[Mention]:
        """Return one mention, or two if a second event type has a probability above 0.5."""
        span = (words.spans[word_range[0]][0], words.spans[word_range[-1]][1])
        labels = predict_attributes(self.attributes, scores, word_range)
        mention = Mention((span,), 0, probability=probability, **labels)
        types = self.attributes.get("event_type", [])
        if not self.predicts_two_types or len(types) < 2:
            return [mention]
        type_probabilities = scores.attributes[0][word_range].mean(0)
        second_type = int(type_probabilities.argsort(descending=True)[1])
        if type_probabilities[second_type] <= 0.5:
            return [mention]
        second_probability = probability * float(type_probabilities[second_type])
        return [
            mention,
            replace(mention, event_type=types[second_type], probability=second_probability),
        ]


def _compute_position_features(words: DetectorInput) -> Tensor:
    """Return [word, feature]. Annotations are less complete towards the end of a long article."""
    segments = words.segments
    segment_count = torch.full_like(segments, len(words.document.segments))
    features = [
        segments < words.document.first_sentence_index,
        segments == words.document.first_sentence_index,
        segments.log1p() / 2,
        segments / segment_count,
        segment_count.log() / 2,
    ]
    return torch.stack([feature.float() for feature in features], 1)


def _stack_windows(rows: Tensor, length: int) -> Tensor:
    """Map [word, ...] to [word, length, ...]: the zero-padded window that starts at each row."""
    padded = torch.cat([rows, rows.new_zeros(length, *rows.shape[1:])])
    return torch.stack([padded[shift : shift + len(rows)] for shift in range(length)], 1)


def _compute_summed_loss(logits: Tensor, gold: list[Tensor], weights: list[Tensor]) -> Tensor:
    device = logits.device
    return binary_cross_entropy_with_logits(
        logits, concat_on_device(gold, device), concat_on_device(weights, device), reduction="sum"
    )
