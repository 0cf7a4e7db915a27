"""The trigger model, which detects event mentions and predicts their types and realis."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import torch

from newstune.core.array_types import Floats
from newstune.core.document import Document, Mention
from newstune.core.errors import InputError
from newstune.metrics.classification import compute_precision_recall_f1
from newstune.metrics.matching import MatchRule, match_mentions
from newstune.models.base import SearchableModel
from newstune.models.encoder.encoding import PartialEncoding
from newstune.models.events.config import TriggerConfig
from newstune.models.events.detector_base import (
    AttributeValues,
    DetectorInput,
    DetectorMetadata,
    DetectorNetwork,
    WordScores,
    predict_attributes,
)
from newstune.models.events.joint_network import JointNetwork, compute_joint_pair_features
from newstune.models.events.mentions import Mentions
from newstune.models.events.span_network import SpanNetwork
from newstune.models.events.tag_network import TagNetwork
from newstune.models.nn.training import Scores, TrainingMonitor, inference_context

_ATTRIBUTES = ("event_type", "realis")
_NETWORKS = {"spans": SpanNetwork, "joint": JointNetwork, "tags": TagNetwork}
_LENGTH_QUANTILE = 0.995  # of the training mentions' lengths; sets the maximum span length
_MAX_SPAN_LENGTH = 12
PROBABILITY_DIGITS = 4


class TriggerModel(SearchableModel[TriggerConfig, DetectorMetadata, DetectorInput]):
    """Detects event mentions with an ensemble of span or tagging networks."""

    KIND = "triggers"
    CONFIG_CLASS = TriggerConfig
    METADATA_CLASS = DetectorMetadata
    EXAMPLE_CLASS = DetectorInput
    REQUIRED_LABELS = "event mentions"

    members: Sequence[DetectorNetwork]

    @classmethod
    def has_labels(cls, config: TriggerConfig | None, document: Document) -> bool:
        return document.mentions is not None

    def build_network(self) -> DetectorNetwork:
        return _NETWORKS[self.config.variant](self.config, self.metadata)

    @classmethod
    def train(
        cls,
        config: TriggerConfig,
        train_examples: Sequence[DetectorInput],
        validation_examples: Sequence[DetectorInput],
        seed: int,
        monitor: TrainingMonitor | None = None,
        metadata: DetectorMetadata | None = None,
    ) -> Self:
        """Train a model with one member.

        `metadata` defaults to that of `train_examples`. Pass the metadata of a larger training set
        if the models of its folds are to form one ensemble.
        """
        metadata = metadata or compute_detector_metadata(config, train_examples)
        model = cls(config, metadata, (words.fingerprint for words in train_examples))

        def validate() -> Scores:
            return model.compute_scores(validation_examples)

        network = model.add_member(seed, model.build_network)
        nonempty_examples = [words for words in train_examples if words.spans]
        network.fit_parameters(
            nonempty_examples,
            monitor or TrainingMonitor(),
            validate if validation_examples else None,
        )
        return model

    def annotate(self, examples: Sequence[DetectorInput]) -> list[Document]:
        return list(map(self.detect_mentions, examples))

    def detect_mentions(self, words: DetectorInput, threshold: float | None = None) -> Document:
        """Return the document with the detected mentions, each in a singleton chain.

        Args:
            words: The encoded document.
            threshold: The minimum probability of a mention. The default is `config.threshold`.
        """
        if not words.spans:
            return words.with_mentions([])
        threshold = threshold or self.config.threshold
        detected = self.members[0].decode_mentions(
            words, self.predict_probabilities(words), threshold
        )
        rounded = [
            replace(mention, probability=round(mention.probability or 0, PROBABILITY_DIGITS))
            for mention in detected
        ]
        return words.with_mentions(rounded)

    def fill_missing_attributes(self, words: DetectorInput) -> Document:
        """Return the document with predicted types and realis for the mentions that lack them."""
        if not words.document.mentions or not words.spans or not self.metadata.labels:
            return words.document
        scores = self.predict_probabilities(words)
        completed_mentions = []
        for mention in words.document.mentions:
            labels = predict_attributes(
                self.metadata.labels, scores, words.find_word_range(mention)
            )
            missing = {name: labels[name] for name in labels if not getattr(mention, name)}
            completed_mentions.append(replace(mention, **missing))  # type: ignore[arg-type]
        return replace(words.document, mentions=tuple(completed_mentions))

    def predict_probabilities(self, words: DetectorInput) -> WordScores:
        """Return the probabilities, averaged over the ensemble members."""
        with inference_context(self.members):
            member_scores = [member.predict_probabilities(words) for member in self.members]
        mentions = torch.stack([scores.mentions for scores in member_scores]).mean(0)
        attribute_scores = zip(*(scores.attributes for scores in member_scores), strict=True)
        return WordScores(mentions, [torch.stack(tensors).mean(0) for tensors in attribute_scores])

    def predict_coreference(self, words: DetectorInput, document: Document) -> Floats | None:
        """Return [mention, mention]: the coreference probabilities of the mentions of `document`.

        The result is None if this is not a joint model, or if there are fewer than two mentions.
        """
        joint_members = [member for member in self.members if isinstance(member, JointNetwork)]
        if not joint_members or len(document.mentions or ()) < 2:
            return None
        with inference_context(joint_members):
            matrices = [member.predict_coreference(words, document) for member in joint_members]
        return torch.stack(matrices).mean(0).numpy()

    def compute_scores(self, examples: Sequence[DetectorInput]) -> Scores:
        """Score the mentions by span and, if the gold ones have types, by span and type."""
        gold = [words.document.mentions or () for words in examples]
        predicted = [self.detect_mentions(words).mentions or () for words in examples]
        scores = _compute_mention_scores(gold, predicted, "span", prefix="mention")
        if any(mention.event_type for mentions in gold for mention in mentions):
            scores |= _compute_mention_scores(gold, predicted, "type", prefix="typed")
        return scores


def _compute_mention_scores(
    gold: Sequence[Sequence[Mention]],
    predicted: Sequence[Sequence[Mention]],
    match: MatchRule,
    prefix: str,
) -> Scores:
    missed_count = 0
    for gold_mentions, predicted_mentions in zip(gold, predicted, strict=True):
        missed_count += len(match_mentions(gold_mentions, predicted_mentions, match)[1])
    gold_count = sum(map(len, gold))
    metrics = compute_precision_recall_f1(
        gold_count - missed_count, sum(map(len, predicted)), gold_count
    )
    precision, recall, f1 = metrics.tolist()
    return {f"{prefix}_f1": f1, f"{prefix}_precision": precision, f"{prefix}_recall": recall}


def compute_detector_metadata(
    config: TriggerConfig, train_examples: Sequence[DetectorInput]
) -> DetectorMetadata:
    """Return the metadata that determines the shape of a detector network.

    Raises:
        InputError: `train_examples` contains no event mention.
    """
    annotated = [words for words in train_examples if words.document.mentions and words.spans]
    if not annotated:
        raise InputError("The trigger detector's training documents have no event mention")
    mentions: list[Mention] = []
    lengths: list[int] = []
    has_shared_spans = False
    for words in annotated:
        document_mentions = words.document.mentions or ()
        mentions += document_mentions
        lengths += [len(words.find_word_range(mention)) for mention in document_mentions]
        typed_spans = {(mention.spans, mention.event_type) for mention in document_mentions}
        type_counts = Counter(spans for spans, _ in typed_spans)
        has_shared_spans |= max(type_counts.values()) > 1

    first_example = annotated[0]
    is_fine_tuned = isinstance(first_example.encoding, PartialEncoding)
    pair_feature_count = 0
    if config.variant == "joint":
        first_mentions = Mentions(first_example.document, first_example.encoding)
        pair_feature_count = compute_joint_pair_features(first_mentions).shape[2]
    return DetectorMetadata(
        inputs=first_example.vectors.shape[1],
        labels=_collect_attribute_values(mentions),
        longest=min(int(np.quantile(lengths, _LENGTH_QUANTILE, method="higher")), _MAX_SPAN_LENGTH),
        two_types=has_shared_spans,
        first_inputs=0 if is_fine_tuned else first_example.encoding.tokens.shape[2],
        pair_features=pair_feature_count,
    )


def _collect_attribute_values(mentions: Sequence[Mention]) -> AttributeValues:
    attributes = {}
    for name in _ATTRIBUTES:
        values = {getattr(mention, name) for mention in mentions} - {None}
        if values:
            attributes[name] = sorted(values)
    return attributes
