"""The pair model: training, prediction and evaluation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch

from newstune.core.array_types import Floats, Ints
from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.relations import COREFERENT, INVERSE_RELATIONS
from newstune.corpus.corpus import Corpus
from newstune.metrics.classification import F1, compute_class_scores, compute_confusion_matrix
from newstune.metrics.relations import compute_relation_confusion, compute_relation_scores
from newstune.models.base import SearchableModel
from newstune.models.events.config import PairConfig
from newstune.models.events.decoding import attach_subevents, cluster_mentions, decode_relations
from newstune.models.events.feature_groups import compute_all_features, fit_feature_groups
from newstune.models.events.features.ontology import Ontology
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_classifier import (
    ROLES,
    SINGLETON,
    PairClassifier,
    PairInput,
    get_false_negative_costs,
)
from newstune.models.events.pair_network import PairNetwork
from newstune.models.manifest import TrainingMetadata
from newstune.models.nn.training import Scores, TrainingMonitor, inference_context

MAX_MENTIONS = 1000
_RELATION_COUNT = len(INVERSE_RELATIONS)


class PairMetadata(TrainingMetadata):
    """The metadata that a pair model derives from its training data.

    Attributes:
        subevents: Whether the data has subevent links. Without them, only coreference is learned.
        knows_spurious: Whether the training mentions were detected, and include spurious ones.
        ontology: The state of the feature group `ontology`.
        types: The event types that have indicator features.
        inputs: The width of the encoder's vectors.
        features: The number of features per pair.
    """

    subevents: bool
    knows_spurious: bool = False
    ontology: Ontology = {}
    types: list[str] = []
    inputs: int = 0
    features: int = 0


class PairProbabilities(NamedTuple):
    """One document's probabilities. `roles` is None unless `singleton_weight` is positive."""

    relations: Floats  # [mention, mention, class]
    roles: Floats | None = None  # [mention, role]


class PairModel(SearchableModel[PairConfig, PairMetadata, Mentions]):
    """Predicts the probability of each relation for each pair of a document's mentions."""

    KIND = "pairs"
    CONFIG_CLASS = PairConfig
    METADATA_CLASS = PairMetadata
    EXAMPLE_CLASS = Mentions
    REQUIRED_LABELS = "two or more event mentions"

    members: Sequence[PairClassifier]

    @classmethod
    def prepare_corpus(cls, corpus: Corpus) -> Corpus:
        """Assign splits, unless `corpus` has none: such a corpus is used for cross-validation."""
        return corpus.with_splits() if corpus.splits else corpus

    @classmethod
    def has_labels(cls, config: PairConfig, document: Document) -> bool:
        return len(document.mentions or ()) > 1

    @property
    def predicts_subevents(self) -> bool:
        return self.metadata.subevents

    @property
    def decision_costs(self) -> Floats:
        """The class costs for decoding. They are 1 for MetaCost, which applies them in training."""
        if self.config.variant == "neural":
            return get_false_negative_costs(self.config)
        return np.ones(_RELATION_COUNT)

    def build_network(self) -> PairClassifier:
        class_count = _RELATION_COUNT if self.predicts_subevents else COREFERENT + 1
        if self.config.variant == "neural":
            return PairNetwork(
                self.config, self.metadata.inputs, self.metadata.features, class_count
            )
        from newstune.models.events.metacost import MetaCostRegression  # imports scikit-learn

        return MetaCostRegression(self.config, self.metadata.features, class_count)

    @classmethod
    def train(
        cls,
        config: PairConfig,
        train_examples: Sequence[Mentions],
        validation_examples: Sequence[Mentions],
        seed: int,
        monitor: TrainingMonitor | None = None,
    ) -> Self:
        model, inputs = cls._prepare_training(config, train_examples)
        validation_inputs = [model._build_input(example) for example in validation_examples]

        def validate() -> Scores:
            return model._score_inputs(validation_inputs, model.predicts_subevents)

        classifier = model.add_member(seed, model.build_network)
        classifier.fit_parameters(
            inputs, monitor or TrainingMonitor(), validate if validation_examples else None
        )
        return model

    @classmethod
    def train_ensemble(
        cls, config: PairConfig, train_examples: Sequence[Mentions], seeds: Sequence[int]
    ) -> Self:
        """Train a member for each seed, on features that are computed once."""
        model, inputs = cls._prepare_training(config, train_examples)
        for seed in seeds:
            classifier = model.add_member(seed, model.build_network)
            classifier.fit_parameters(inputs, TrainingMonitor(), validate=None)
        model.update_metadata(seeds=tuple(seeds))
        return model

    @classmethod
    def _prepare_training(
        cls, config: PairConfig, train_examples: Sequence[Mentions]
    ) -> tuple[Self, list[PairInput]]:
        """Return a model without ensemble members, and the inputs to train them on."""
        metadata = PairMetadata(
            subevents=any(example.document.subevents for example in train_examples),
            knows_spurious=any(example.spurious for example in train_examples),
        )
        model = cls(config, metadata, (example.fingerprint for example in train_examples))
        model.update_metadata(**fit_feature_groups(config, train_examples))
        first_input = model._build_input(train_examples[0], in_training=True)
        model.update_metadata(
            inputs=first_input.vectors.shape[2], features=first_input.features.shape[2]
        )
        other_inputs = [
            model._build_input(example, in_training=True) for example in train_examples[1:]
        ]
        return model, [first_input, *other_inputs]

    def _build_input(self, example: Mentions, in_training: bool = False) -> PairInput:
        if len(example) > MAX_MENTIONS:
            raise InputError(
                f"{example.document.id} has {len(example):,} mentions, but the pair model accepts "
                f"at most {MAX_MENTIONS:,} per document. Split the document."
            )
        features = compute_all_features(example, self.config, self.metadata, in_training)
        if self.metadata.features and features.shape[2] != self.metadata.features:
            raise InputError(
                f"{example.document.id}: the groups {', '.join(self.config.features)} returned "
                f"{features.shape[2]} features per pair, expected {self.metadata.features}. "
                "A group must return the same features for every document."
            )
        encoder_vectors = []
        for mentions in (example, *example.by_extra_encoder):
            encoder_vectors.append(mentions.vectors(self.config.upper_layers, self.config.reach))
        return PairInput.from_mentions(example, torch.cat(encoder_vectors, 2), features)

    def predict_probabilities(self, example: Mentions) -> Floats:
        """Return [mention, mention, class]. The result does not depend on the gold chains."""
        return self.predict(example).relations

    def predict(self, example: Mentions) -> PairProbabilities:
        """Return the relation and role probabilities, averaged over the ensemble members.

        Raises:
            InputError: The document has more than `MAX_MENTIONS` mentions, or a feature group
                fails.
        """
        if len(example) < 2:
            return PairProbabilities(np.zeros((len(example), len(example), _RELATION_COUNT)))
        return self._predict_input(self._build_input(example))

    def _predict_input(self, example: PairInput) -> PairProbabilities:
        with inference_context(self.members):
            outputs = [member.predict_probabilities(example) for member in self.members]
        mean = torch.stack([output.relations for output in outputs]).mean(0).numpy()
        mention_count, _, class_count = mean.shape
        probabilities = np.zeros((mention_count, mention_count, _RELATION_COUNT))
        probabilities[:, :, :class_count] = mean
        coreferent_one_hot = np.eye(_RELATION_COUNT)[COREFERENT]
        probabilities[np.diag_indices(mention_count)] = coreferent_one_hot
        roles = [output.roles for output in outputs if output.roles is not None]
        return PairProbabilities(
            probabilities, torch.stack(roles).mean(0).numpy() if roles else None
        )

    def annotate(self, examples: Sequence[Mentions]) -> list[Document]:
        """Return the documents with predicted chains and subevent links.

        Raises:
            InputError: A document's `mentions` is None.
        """
        for example in examples:
            if example.document.mentions is None:
                raise InputError(
                    f"{example.document.id}: a pair model needs documents with mentions. For plain "
                    "text, use the model of `search weights` or `search all`."
                )
        return [
            self.link_mentions(example.document, self.predict_probabilities(example))
            for example in examples
        ]

    def link_mentions(
        self, document: Document, probabilities: Floats, chains: Sequence[int] | None = None
    ) -> Document:
        """Return `document` with chains and, if the model predicts them, subevent links.

        Args:
            document: The document whose mentions were scored.
            probabilities: [mention, mention, class].
            chains: The chain of each mention, or None to cluster by `probabilities`.
        """
        weighted = probabilities * self.decision_costs
        if chains is None:
            chains = cluster_mentions(weighted)
        linked = document.with_chains(chains)
        if not self.predicts_subevents:
            return linked
        return replace(linked, subevents=tuple(attach_subevents(weighted, chains)))

    def decode_relations(self, probabilities: Floats) -> Ints:
        """Return [mention, mention]: each pair's relation, decoded as `config.decoding` selects."""
        return decode_relations(probabilities, self.decision_costs, self.config.decoding)

    def compute_confusion_matrices(self, examples: Sequence[Mentions]) -> Ints:
        """Return one confusion matrix per document, as [document, gold, predicted]."""
        return np.array(
            [self._compute_confusion_matrix(example, self.predict(example)) for example in examples]
        )

    def _compute_confusion_matrix(self, example: Mentions, predicted: PairProbabilities) -> Ints:
        return compute_relation_confusion(
            example.relations, self.decode_relations(predicted.relations)
        )

    def compute_scores(self, examples: Sequence[Mentions]) -> Scores:
        has_gold_subevents = any(example.document.subevents for example in examples)
        return self._score_inputs(
            map(self._build_input, examples), self.predicts_subevents and has_gold_subevents
        )

    def _score_inputs(self, inputs: Iterable[PairInput], with_subevents: bool) -> Scores:
        relation_counts = np.zeros((_RELATION_COUNT, _RELATION_COUNT), np.int64)
        role_counts = np.zeros((len(ROLES), len(ROLES)), np.int64)
        for example in inputs:
            predicted = self._predict_input(example)
            relation_counts += self._compute_confusion_matrix(example.mentions, predicted)
            if predicted.roles is not None:
                role_counts += compute_confusion_matrix(
                    example.roles.numpy(), predicted.roles.argmax(1), len(ROLES)
                )
        scores = compute_relation_scores(relation_counts, with_subevents)
        if role_counts.any():
            scores["singleton_f1"] = float(compute_class_scores(role_counts)[F1, SINGLETON])
        return scores
