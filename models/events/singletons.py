"""The discourse-aware singleton classifier (Choubey et al. 2020, section 7), and a lighter one."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from newstune.core.array_types import Floats
from newstune.core.relations import COREFERENT
from newstune.models.base import Model
from newstune.models.events.config import PairConfig, SingletonConfig
from newstune.models.events.feature_groups import concat_group_features
from newstune.models.events.mentions import Mentions, compute_range_means
from newstune.models.manifest import TrainingMetadata
from newstune.models.nn.layers import Dropout, Standardize, build_feed_forward
from newstune.models.nn.recurrent import BiLSTM
from newstune.models.nn.training import TrainableNetwork, fit_network, inference_context
from newstune.models.profiler.classifier import ProfilerOutput

_TYPICAL_MENTION_COUNT = 20
_CLASS_COUNT = 2
_SINGLETON = 1  # the class index; class 0 is a mention that corefers
_PAIR_CONFIG = PairConfig(features=("lexical", "discourse", "vectors"))
_GAP_TO_BEST_MATCH = -1  # the last feature of those groups


class SingletonInput(NamedTuple):
    """The singleton network's input for one document."""

    mentions: Mentions
    context: Tensor  # [mention, feature]: profiler outputs, plus pair features in `light`


def _build_input(
    config: SingletonConfig, mentions: Mentions, profiler_output: ProfilerOutput
) -> SingletonInput:
    if config.variant == "paper":
        return SingletonInput(mentions, profiler_output.states[mentions.segments])
    in_headline = mentions.segments < mentions.document.first_sentence_index
    content_types = profiler_output.probabilities[mentions.segments].masked_fill(
        in_headline[:, None], 0
    )
    context = torch.cat([content_types, _compute_best_match_features(mentions)], 1)
    return SingletonInput(mentions, context)


def _compute_best_match_features(mentions: Mentions) -> Tensor:
    """Return [mention, feature]: the pair features of each mention and its most similar one."""
    features = concat_group_features(mentions, _PAIR_CONFIG)
    similarity = features[:, :, _GAP_TO_BEST_MATCH].clone()
    best_match = similarity.fill_diagonal_(-torch.inf).argmax(1)
    return features[torch.arange(len(mentions)), best_match]


def _get_mention_vectors(mentions: Mentions) -> Tensor:
    """Return [mention, width]."""
    mention_vectors, _sentence_vectors = mentions.vectors().unbind(1)
    return mention_vectors


def _get_gold_labels(mentions: Mentions) -> Tensor:
    """Return [mention]: the gold class index."""
    chain_sizes = (mentions.relations == COREFERENT).sum(1)
    return torch.tensor(chain_sizes == 1).long()


class SingletonNetwork(TrainableNetwork[SingletonInput]):
    """Classifies each mention as a singleton or not, from its vector and its context features."""

    def __init__(self, config: SingletonConfig, input_width: int, context_width: int) -> None:
        super().__init__()
        self.uses_word_lstm = config.variant == "paper"
        self.standardize = Standardize(input_width)
        self.standardize_context = Standardize(context_width)
        self.dropout = Dropout(config.dropout)
        if self.uses_word_lstm:
            mention_width = 2 * config.width
            self.words = BiLSTM(input_width, config.width)
        else:
            mention_width = config.width // 4 + 1
            self.project = nn.Linear(input_width, mention_width)
        feature_count = mention_width + context_width
        self.classify = build_feed_forward(feature_count, config.width, _CLASS_COUNT, self.dropout)

    def fit_standardizers(self, examples: Sequence[SingletonInput]) -> None:
        """Estimate the mean and standard deviation of the inputs from training examples."""
        self.standardize.fit(_get_mention_vectors(example.mentions) for example in examples)
        self.standardize_context.fit(example.context for example in examples)

    def forward(self, batch: Sequence[SingletonInput]) -> Tensor:
        """Return [mention, class]."""
        if self.uses_word_lstm:
            states = torch.cat([self._compute_lstm_states(example.mentions) for example in batch])
        else:
            vectors = torch.cat([_get_mention_vectors(example.mentions) for example in batch])
            states = self.project(self.dropout(self.standardize(vectors))).tanh()
        context = self.standardize_context(torch.cat([example.context for example in batch]))
        logits: Tensor = self.classify(torch.cat([self.dropout(states), context], 1))
        return logits

    def _compute_lstm_states(self, mentions: Mentions) -> Tensor:
        """Return [mention, 2 * width]: each mention's mean state in a BiLSTM over its sentence."""
        tokens = self.standardize(mentions.encoding.tokens.float().mean(0))
        states = self.words(tokens, mentions.encoding.lengths)
        return compute_range_means(states, mentions.ranges)

    def compute_loss(self, batch: Sequence[SingletonInput]) -> Tensor:
        logits = self(batch).float()
        gold = torch.cat([_get_gold_labels(example.mentions) for example in batch])
        total = cross_entropy(logits, gold.to(logits.device), reduction="sum")
        return total / (len(batch) * _TYPICAL_MENTION_COUNT)


class SingletonMetadata(TrainingMetadata):
    """The metadata that a singleton model derives from its training data.

    Attributes:
        inputs: The width of the encoder's vectors.
        context: The number of context features per mention.
    """

    inputs: int
    context: int


class SingletonModel(Model[SingletonConfig, SingletonMetadata]):
    """Predicts which mentions corefer with no other, given a profiler's output."""

    KIND = "singletons"
    CONFIG_CLASS = SingletonConfig
    METADATA_CLASS = SingletonMetadata

    members: Sequence[SingletonNetwork]

    def build_network(self) -> SingletonNetwork:
        return SingletonNetwork(self.config, self.metadata.inputs, self.metadata.context)

    @classmethod
    def train(
        cls,
        config: SingletonConfig,
        train_examples: Sequence[tuple[Mentions, ProfilerOutput]],
        seed: int,
    ) -> Self:
        """Train a model with one member, on documents paired with their profiler outputs."""
        inputs = [
            _build_input(config, mentions, profiler_output)
            for mentions, profiler_output in train_examples
        ]
        metadata = SingletonMetadata(
            inputs=_get_mention_vectors(inputs[0].mentions).shape[1],
            context=inputs[0].context.shape[1],
        )
        model = cls(config, metadata, (mentions.fingerprint for mentions, _ in train_examples))
        network = model.add_member(seed, model.build_network)
        network.fit_standardizers(inputs)
        fit_network(network, inputs, config)
        return model

    def predict_probabilities(self, mentions: Mentions, profiler_output: ProfilerOutput) -> Floats:
        """Return [mention]: the probability that it is a singleton."""
        if len(mentions) < 2:
            return np.ones(len(mentions))
        batch = [_build_input(self.config, mentions, profiler_output)]
        with inference_context(self.members):
            member_probabilities = [member(batch).softmax(1) for member in self.members]
        return torch.stack(member_probabilities).mean(0)[:, _SINGLETON].cpu().numpy()
