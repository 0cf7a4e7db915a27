"""The BIO tagging network: each word is outside a mention, begins one, or continues one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu

from newstune.core.document import Mention
from newstune.models.events.config import TriggerConfig
from newstune.models.events.detector_base import (
    DetectorInput,
    DetectorMetadata,
    DetectorNetwork,
    WordScores,
    predict_attributes,
)
from newstune.models.nn.layers import Dropout, Standardize, concat_adjacent_rows
from newstune.models.nn.training import (
    UNLABELLED,
    Scores,
    TrainableNetwork,
    TrainingMonitor,
    fit_network,
)

_TAGS = range(3)
_OUTSIDE, _BEGIN, _INSIDE = _TAGS
_TYPICAL_WORD_COUNT = 100


class _TaggedWords(NamedTuple):
    words: DetectorInput
    gold: list[Tensor]


class TagNetwork(TrainableNetwork[_TaggedWords], DetectorNetwork):
    """Predicts each word's BIO tag and attributes from a window of three words."""

    def __init__(self, config: TriggerConfig, metadata: DetectorMetadata) -> None:
        super().__init__()
        self.config = config
        self.attributes = metadata.labels
        self.output_sizes = [len(_TAGS), *map(len, metadata.labels.values())]
        self.standardize = Standardize(metadata.inputs)
        self.dropout = Dropout(config.dropout)
        self.project = nn.Linear(metadata.inputs, config.width)
        self.neighbours = nn.Linear(3 * config.width, config.width)
        self.classify = nn.Linear(config.width, sum(self.output_sizes))

    def fit_parameters(
        self,
        train_examples: Sequence[DetectorInput],
        monitor: TrainingMonitor,
        validate: Callable[[], Scores] | None,
    ) -> None:
        self.standardize.fit(words.vectors for words in train_examples)
        examples = [_TaggedWords(words, self._build_gold_labels(words)) for words in train_examples]
        fit_network(self, examples, self.config, monitor, validate)

    def _build_gold_labels(self, words: DetectorInput) -> list[Tensor]:
        """Return [word] labels for the tag, then for each attribute (on first words only)."""
        tags = torch.full((len(words.spans),), _OUTSIDE)
        labels = {name: torch.full_like(tags, UNLABELLED) for name in self.attributes}
        for mention in words.document.mentions or ():
            word_range = words.find_word_range(mention)
            tags[word_range] = _INSIDE
            tags[word_range.start] = _BEGIN
            for name, values in self.attributes.items():
                value = getattr(mention, name)
                if value:
                    labels[name][word_range.start] = values.index(value)
        return [tags, *labels.values()]

    def forward(self, words: DetectorInput) -> tuple[Tensor, ...]:
        """Return [word, class] for the tag and for each attribute."""
        vectors = self.dropout(self.standardize(words.vectors))
        states = gelu(self.project(vectors))  # [word, width]
        states = states + gelu(self.neighbours(concat_adjacent_rows(self.dropout(states))))
        logits: Tensor = self.classify(self.dropout(states))
        return tuple(logits.float().split_with_sizes(self.output_sizes, 1))

    def compute_loss(self, batch: Sequence[_TaggedWords]) -> Tensor:
        losses = []
        for example in batch:
            for logits, gold in zip(self(example.words), example.gold, strict=True):
                losses.append(cross_entropy(logits, gold.to(logits.device), reduction="sum"))
        return torch.stack(losses).sum() / (len(batch) * _TYPICAL_WORD_COUNT)

    def predict_probabilities(self, words: DetectorInput) -> WordScores:
        tags, *attributes = (logits.softmax(1).cpu() for logits in self(words))
        return WordScores(tags, attributes)

    def decode_mentions(
        self, words: DetectorInput, scores: WordScores, threshold: float
    ) -> list[Mention]:
        """Decode the tags. A mention gets the probability and attributes of its first word."""
        tags = scores.mentions
        in_mention = (tags[:, _OUTSIDE] < 1 - threshold).nonzero().flatten().tolist()
        tagged_inside = (tags[:, _INSIDE] > tags[:, _BEGIN]).tolist()
        segment_starts = {start for start, _ in words.document.segments}
        mentions: list[Mention] = []
        previous_word = None
        for word in in_mention:
            start, end = words.spans[word]
            follows_mention = previous_word == word - 1 and start not in segment_starts
            if tagged_inside[word] and follows_mention:
                extended_span = (mentions[-1].start, end)
                mentions[-1] = replace(mentions[-1], spans=(extended_span,))
            else:
                labels = predict_attributes(self.attributes, scores, range(word, word + 1))
                probability = 1 - float(tags[word, _OUTSIDE])
                mentions.append(Mention(((start, end),), 0, probability=probability, **labels))
            previous_word = word
        return mentions
