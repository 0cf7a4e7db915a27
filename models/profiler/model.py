"""The profiler model: training, scoring and labelling of documents."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self, cast

import numpy as np
import torch

from newstune.core.array_types import Ints
from newstune.core.document import Document, Sentence
from newstune.metrics.classification import compute_confusion_matrix
from newstune.models.base import SearchableModel
from newstune.models.encoder.config import EncoderSpec
from newstune.models.nn.stack_training import StackMember, TrainingRun, fit_stack, group_into_stacks
from newstune.models.nn.training import (
    UNLABELLED,
    DivergenceError,
    Scores,
    TrainingMonitor,
    inference_context,
    unwrap_result,
)
from newstune.models.profiler.classifier import (
    ProfilerMetadata,
    ProfilerOutput,
    SentenceClassifier,
    average_outputs,
)
from newstune.models.profiler.config import SPEECH_CLASSES, ProfilerConfig
from newstune.models.profiler.ensemble import EnsembleClassifier, get_encoder_indices
from newstune.models.profiler.examples import Example
from newstune.models.profiler.metrics import compute_task_scores
from newstune.models.profiler.network import ProfilerNetwork
from newstune.models.profiler.validation import ValidationLabels, ValidationScorer

_BATCH_TOKENS = 16_384  # tokens per prediction batch
_PROBABILITY_DECIMALS = 4


class Profiler(SearchableModel[ProfilerConfig, ProfilerMetadata, Example]):
    """Classifies each sentence by content type or custom label, and as speech or not."""

    KIND = "profiler"
    CONFIG_CLASS = ProfilerConfig
    METADATA_CLASS = ProfilerMetadata
    EXAMPLE_CLASS = Example
    REQUIRED_LABELS = "sentence labels for this task"

    members: Sequence[SentenceClassifier]

    @classmethod
    def has_labels(cls, config: ProfilerConfig, document: Document) -> bool:
        if config.task == "speech":
            return _has_speech_labels(document)
        return any(sentence.content_type is not None for sentence in document.sentences)

    def build_network(self) -> SentenceClassifier:
        self.config.check_installed()
        if self.config.ensemble:
            return EnsembleClassifier.build_untrained(self.config, self.metadata)
        return self.config.variant_spec.build_classifier(self.config, self.metadata)

    @classmethod
    def train(
        cls,
        config: ProfilerConfig,
        train_examples: Sequence[Example],
        validation_examples: Sequence[Example],
        seed: int,
        monitor: TrainingMonitor | None = None,
    ) -> Self:
        """Train one classifier and keep the epoch that scores best on `validation_examples`."""
        monitor = monitor or TrainingMonitor()
        if config.get_stack_key() is not None:
            (result,) = cls.train_stack(
                [TrainingRun(config, seed, monitor)], train_examples, validation_examples
            )
            return unwrap_result(result)

        scorer = ValidationScorer(config, ValidationLabels(config, validation_examples))

        def validate() -> Scores:
            outputs = model.predict(validation_examples)
            return scorer.score_epoch(torch.cat([output.probabilities for output in outputs]))

        if config.ensemble:
            model = cls._train_members(config, train_examples, validation_examples, seed)
            monitor.history.append(validate())
        else:
            model = cls._build_untrained(config, train_examples, seed)
            model.members[0].fit(train_examples, monitor, validate)
        scorer.finalize(monitor)
        return model

    @classmethod
    def _build_untrained(
        cls, config: ProfilerConfig, train_examples: Sequence[Example], seed: int
    ) -> Self:
        config.check_installed()
        first, *extra = (
            encoding.means.shape[1:]
            for encoding in (train_examples[0].encoding, *train_examples[0].extra)
        )
        metadata = ProfilerMetadata(
            shape=first,
            extra_shapes=extra,
            speech=any(_has_speech_labels(example.document) for example in train_examples),
            vocabulary=config.variant_spec.build_vocabulary(train_examples),
        )
        model = cls(config, metadata, (example.fingerprint for example in train_examples))
        model.add_member(seed, model.build_network)
        return model

    @classmethod
    def train_stack(
        cls,
        stack: Sequence[TrainingRun],
        train_examples: Sequence[Example],
        validation_examples: Sequence[Example],
    ) -> list[Self | DivergenceError]:
        if stack[0].config.get_stack_key() is None:
            return super().train_stack(stack, train_examples, validation_examples)
        configs = [cast(ProfilerConfig, run.config) for run in stack]
        gold = ValidationLabels(configs[0], validation_examples)
        scorers = [ValidationScorer(config, gold) for config in configs]
        models = []
        members = []
        for run, config, scorer in zip(stack, configs, scorers, strict=True):
            models.append(cls._build_untrained(config, train_examples, run.seed))
            network = cast(ProfilerNetwork, models[-1].members[0])
            members.append(StackMember(network, run, scorer.score_epoch))
        members[0].network.fit_statistics(train_examples)

        def predict(network: ProfilerNetwork, member_count: int) -> torch.Tensor:
            batch_probabilities = [
                network.predict_stacked(batch, member_count)
                for batch in _iter_batches(validation_examples)
            ]
            return torch.cat(batch_probabilities, 1)

        fit_stack(members, train_examples, predict)
        results: list[Self | DivergenceError] = []
        for model, member, scorer in zip(models, members, scorers, strict=True):
            if member.error is None:
                scorer.finalize(member.run.monitor)
            results.append(member.error or model)
        return results

    @classmethod
    def _train_members(
        cls,
        config: ProfilerConfig,
        train_examples: Sequence[Example],
        validation_examples: Sequence[Example],
        seed: int,
    ) -> Self:
        runs = [
            TrainingRun(member.config, member.seed + seed, TrainingMonitor())
            for member in config.ensemble
        ]
        models: dict[int, Self] = {}
        for indices in group_into_stacks([run.config for run in runs]):
            encoder_indices = get_encoder_indices(config, config.get_member_configs()[indices[0]])
            results = cls.train_stack(
                [runs[index] for index in indices],
                [example.select_encodings(encoder_indices) for example in train_examples],
                [example.select_encodings(encoder_indices) for example in validation_examples],
            )
            for index, result in zip(indices, results, strict=True):
                models[index] = unwrap_result(result)
        ensemble = cls.combine_members(config, [models[index] for index in sorted(models)])
        ensemble.update_metadata(seeds=(seed,))
        return ensemble

    @classmethod
    def combine_members(cls, config: ProfilerConfig, models: Sequence[Self]) -> Self:
        """Combine the trained members of `config.ensemble`. They must share their training data."""
        shapes: dict[EncoderSpec, tuple[int, int]] = {}
        vocabulary: dict[str, int] = {}
        for model in models:
            shapes |= dict(zip(model.config.get_encoders(), model.metadata.shapes, strict=True))
            vocabulary = vocabulary or model.metadata.vocabulary
        first, *extra = (shapes[encoder] for encoder in config.get_encoders())
        ensemble = cls(config, models[0].metadata, models[0].training_fingerprints)
        ensemble.update_metadata(
            shape=first, extra_shapes=tuple(extra), vocabulary=vocabulary, seeds=(0,)
        )
        ensemble.members = (EnsembleClassifier(config, [model.members[0] for model in models]),)
        return ensemble

    def predict(self, examples: Sequence[Example]) -> list[ProfilerOutput]:
        """Return one output per example. An ensemble returns the states of its first member."""
        outputs = []
        for batch in _iter_batches(examples):
            batch_output = self._predict_batch(batch)
            start = 0
            for example in batch:
                end = start + len(example.lengths)
                outputs.append(batch_output.slice_rows(start, end))
                start = end
        return outputs

    def _predict_batch(self, batch: Sequence[Example]) -> ProfilerOutput:
        with inference_context(self.members):
            predictions = [member.predict(batch) for member in self.members]
        output = average_outputs(predictions, [1] * len(predictions))
        if self.config.task == "speech":
            return replace(output, speech=output.probabilities[:, SPEECH_CLASSES.index("speech")])
        return output if self.metadata.speech else replace(output, speech=None)

    def compute_scores(self, examples: Sequence[Example]) -> Scores:
        matrix = self.compute_confusion_matrices(examples).sum(0)
        return compute_task_scores(matrix, self.config.task, self.config.classes)

    def compute_confusion_matrices(self, examples: Sequence[Example]) -> Ints:
        """Return [document, gold, predicted], with the classes in the order of `config.classes`."""
        class_count = len(self.config.classes)
        matrices = []
        for example, output in zip(examples, self.predict(examples), strict=True):
            gold = example.gold(self.config).numpy()
            predicted = output.probabilities.argmax(1).numpy()
            is_labelled = gold != UNLABELLED
            matrices.append(
                compute_confusion_matrix(gold[is_labelled], predicted[is_labelled], class_count)
            )
        return np.array(matrices)

    def annotate(self, examples: Sequence[Example]) -> list[Document]:
        documents = [example.document for example in examples]
        return list(map(self.label_document, documents, self.predict(examples), strict=True))

    def label_document(self, document: Document, output: ProfilerOutput) -> Document:
        """Return a copy of `document` with the sentence labels and probabilities of `output`."""
        sentences = []
        for segment, sentence in enumerate(document.sentences, document.first_sentence_index):
            sentences.append(self._label_sentence(sentence, output, segment))
        return replace(document, sentences=tuple(sentences))

    def _label_sentence(self, sentence: Sentence, output: ProfilerOutput, segment: int) -> Sentence:
        probabilities: dict[str, float] = {}
        label = None
        if self.config.task == "content":
            row = output.probabilities[segment].tolist()
            probabilities = dict(zip(self.config.classes, row, strict=True))
            label = max(probabilities, key=probabilities.__getitem__)
        is_speech = None
        if output.speech is not None:
            speech = float(output.speech[segment])
            is_speech = speech > 0.5
            probabilities.setdefault("speech", speech)  # a custom label "speech" has priority
        rounded = {
            name: round(value, _PROBABILITY_DECIMALS) for name, value in probabilities.items()
        }
        return Sentence(sentence.start, sentence.end, label, is_speech, rounded)


def _has_speech_labels(document: Document) -> bool:
    return any(sentence.speech is not None for sentence in document.sentences)


def _iter_batches(examples: Sequence[Example]) -> Iterator[Sequence[Example]]:
    batch = []
    token_count = 0
    for example in examples:
        batch.append(example)
        token_count += len(example.encoding.offsets)
        if token_count >= _BATCH_TOKENS:
            yield batch
            batch = []
            token_count = 0
    if batch:
        yield batch
