"""The four trained models of a pipeline, and their inference from documents to ILP problems."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from newstune.core.array_types import Floats
from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.relations import COREFERENT
from newstune.corpus.event_types import TypeSet, filter_document_by_type
from newstune.metrics.classification import divide_or_zero
from newstune.models.base import EncodedDocument
from newstune.models.config import ModelConfig
from newstune.models.datasets import build_examples
from newstune.models.encoder.providers import EncodingProvider, EncodingsByEncoder
from newstune.models.events.detector_base import DetectorInput
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_classifier import LINKED, SPURIOUS
from newstune.models.events.pairs import PairModel
from newstune.models.events.singletons import SingletonModel
from newstune.models.events.triggers import PROBABILITY_DIGITS, TriggerModel
from newstune.models.manifest import SerializedModel
from newstune.models.profiler.classifier import ProfilerOutput
from newstune.models.profiler.examples import Example
from newstune.models.profiler.model import Profiler
from newstune.pipeline.problem_builder import DocumentPrediction, build_problem

Stage = Profiler | PairModel | SingletonModel | TriggerModel


@dataclass(frozen=True)
class _ProfiledDocument:
    """A document with its predicted sentence labels and its encodings from every encoder."""

    document: Document
    profile: ProfilerOutput
    encodings: EncodingsByEncoder

    def build_example[AnyExample: EncodedDocument](
        self, example_class: type[AnyExample], config: ModelConfig, document: Document
    ) -> AnyExample:
        return build_examples(example_class, config, [document], self.encodings)[0]


@dataclass(frozen=True)
class PipelineStages:
    """The trained models of a pipeline, which together turn documents into ILP problems.

    `Pipeline` adds the ILP that solves them. The `predict_with_*` methods drop the mentions whose
    event type is not in `types` before they score pairs.
    """

    profiler: Profiler
    pairs: PairModel
    singletons: SingletonModel
    triggers: TriggerModel | None

    @classmethod
    def load_stages(cls, directory: Path) -> Self:
        """Load the four models from the subdirectories of `directory`."""
        return cls(
            Profiler.load(directory / "profiler"),
            PairModel.load(directory / "pairs"),
            SingletonModel.load(directory / "singletons"),
            TriggerModel.load(directory / "triggers"),
        )

    def get_stages(self) -> list[Stage]:
        """Return the models, including the trigger detector if there is one."""
        required_stages: list[Stage] = [self.profiler, self.pairs, self.singletons]
        return [*required_stages, self.triggers] if self.triggers else required_stages

    def find_training_overlap(self, documents: Sequence[Document]) -> dict[str, list[str]]:
        """Return the ids of the `documents` that each stage was trained on, if there are any."""
        overlaps = {
            stage.KIND: stage.find_training_overlap(documents) for stage in self.get_stages()
        }
        return {kind: ids for kind, ids in overlaps.items() if ids}

    def serialize_stages(self) -> list[SerializedModel]:
        return [stage.serialize() for stage in self.get_stages()]

    def predict_with_detected_mentions(
        self,
        documents: Sequence[Document],
        encode: EncodingProvider,
        types: TypeSet,
        threshold: float | None,
    ) -> list[DocumentPrediction]:
        """Detect candidate mentions, and score their pairs.

        Args:
            documents: The documents to process.
            encode: Computes or loads their encodings.
            types: The event types to keep.
            threshold: The minimum detector probability, or None for the detector's default.

        Raises:
            InputError: There is no trigger detector.
        """
        if self.triggers is None:
            raise InputError(
                "This pipeline has no trigger detector, so each document must have `mentions`"
            )
        predictions = []
        for profiled in self._run_profiler(documents, encode, self.triggers):
            detector_input = profiled.build_example(
                DetectorInput, self.triggers.config, profiled.document
            )
            document = filter_document_by_type(
                self.triggers.detect_mentions(detector_input, threshold), types
            )
            predictions.append(
                self._build_prediction(profiled, document, detector_input, are_candidates=True)
            )
        return predictions

    def predict_with_existing_mentions(
        self, documents: Sequence[Document], encode: EncodingProvider, types: TypeSet
    ) -> list[DocumentPrediction]:
        """Score the documents' existing mentions. The detector runs only if pair scores use it."""
        detector = self.triggers
        uses_detection_features = "detection" in self.pairs.config.features
        if detector and not uses_detection_features and detector.config.variant != "joint":
            detector = None
        predictions = []
        for profiled in self._run_profiler(documents, encode, detector):
            document = filter_document_by_type(profiled.document, types)
            detector_input = None
            if detector:
                detector_input = profiled.build_example(DetectorInput, detector.config, document)
                if uses_detection_features:
                    document = detector.fill_missing_attributes(detector_input)
            predictions.append(
                self._build_prediction(profiled, document, detector_input, are_candidates=False)
            )
        return predictions

    def _run_profiler(
        self, documents: Sequence[Document], encode: EncodingProvider, detector: TriggerModel | None
    ) -> list[_ProfiledDocument]:
        encoders = []
        for model in (self.profiler, self.pairs, self.singletons, detector):
            encoders += model.config.get_encoders() if model else []
        encodings = encode(encoders, documents)
        examples = build_examples(Example, self.profiler.config, documents, encodings)
        profiled = []
        for index, profile in enumerate(self.profiler.predict(examples)):
            document_encodings = {
                encoder: [by_document[index]] for encoder, by_document in encodings.items()
            }
            document = self.profiler.label_document(documents[index], profile)
            profiled.append(_ProfiledDocument(document, profile, document_encodings))
        return profiled

    def _build_prediction(
        self,
        profiled: _ProfiledDocument,
        document: Document,
        detector_input: DetectorInput | None,
        are_candidates: bool,
    ) -> DocumentPrediction:
        mentions = profiled.build_example(Mentions, self.pairs.config, document)
        probabilities, roles = self.pairs.predict(mentions)
        if self.triggers and detector_input:
            probabilities = _average_coreference(
                probabilities, self.triggers.predict_coreference(detector_input, document)
            )
        if self.singletons.config.get_encoders() != self.pairs.config.get_encoders():
            mentions = profiled.build_example(Mentions, self.singletons.config, document)
        singleton_probabilities = self.singletons.predict_probabilities(mentions, profiled.profile)
        if roles is not None:
            singleton_probabilities = (singleton_probabilities + 1 - roles[:, LINKED]) / 2
            if are_candidates and self.pairs.metadata.knows_spurious:
                document = _rescore_mentions(document, 1 - roles[:, SPURIOUS])

        is_singleton = (singleton_probabilities > 0.5).tolist()
        costs = self.pairs.decision_costs
        problem = build_problem(document, probabilities, costs, is_singleton, mentions.lemmas)
        return DocumentPrediction(document, probabilities, problem)


def _average_coreference(probabilities: Floats, joint_probabilities: Floats | None) -> Floats:
    """Average the coreference probabilities with a joint model's, and rescale the others."""
    if joint_probabilities is None:
        return probabilities
    pair_probabilities = probabilities[:, :, COREFERENT]
    mean = (pair_probabilities + joint_probabilities) / 2
    np.fill_diagonal(mean, 1)
    averaged = probabilities * divide_or_zero(1 - mean, 1 - pair_probabilities)[:, :, None]
    averaged[:, :, COREFERENT] = mean
    return averaged


def _rescore_mentions(document: Document, pair_model_probabilities: Floats) -> Document:
    """Average each mention's detector probability with that from the pair model.

    Unlike the detector, the pair model has all the candidates as input.
    """
    mentions = []
    for mention, pair_model_probability in zip(
        document.mentions or (), pair_model_probabilities.tolist(), strict=True
    ):
        mean = ((mention.probability or 0) + pair_model_probability) / 2
        mentions.append(replace(mention, probability=round(mean, PROBABILITY_DIGITS)))
    return replace(document, mentions=tuple(mentions))
