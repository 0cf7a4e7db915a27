"""The neural profiler: sentence encoder, context, reference and decoder, in that order.

Tensors are [member, row, feature], where a row is a segment. Outside a stack there is one member
and no padding.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from newstune.core.errors import InputError
from newstune.models.encoder.config import CompactCacheSpec
from newstune.models.encoder.trainable_layers import FineTunableNetwork, build_trainable_layers
from newstune.models.nn.device import get_default_device, to_device
from newstune.models.nn.layers import (
    Linear,
    MemberDropout,
    SoftAttention,
    Standardize,
    apply_linear,
    build_feed_forward,
)
from newstune.models.nn.recurrent import BiLSTM
from newstune.models.nn.stack_training import StackableNetwork
from newstune.models.nn.training import (
    UNLABELLED,
    Scores,
    TrainingMonitor,
    fit_network,
    inference_context,
)
from newstune.models.profiler.batch import ProfilerBatch, get_stacked_batch_class
from newstune.models.profiler.classifier import ProfilerOutput, SentenceClassifier
from newstune.models.profiler.config import SPEECH_CLASSES, ProfilerConfig
from newstune.models.profiler.crf import LinearChainCRF
from newstune.models.profiler.examples import Example
from newstune.models.profiler.loss import ProfilerLoss
from newstune.models.profiler.sentence_encoders import SENTENCE_ENCODERS, SentenceEncoder
from newstune.models.profiler.sentence_features import SENTENCE_FEATURE_COUNT

_TYPICAL_SENTENCE_COUNT = 20
_MIN_COMPUTE_BOUND_WIDTH = 128
_STATISTICS_SAMPLE_SIZE = 128
_FINE_TUNING_SAMPLE_SIZE = 32  # fewer, because each needs a forward pass
_SPEECH_CLASS_COUNT = len(SPEECH_CLASSES)


class ProfilerStates(NamedTuple):
    """The hidden states and logits of a batch."""

    sentences: Tensor
    references: Tensor  # the document or headline vector; zeros if the variant has neither
    logits: Tensor  # the task classes, then the speech classes


class ProfilerNetwork(StackableNetwork[Example], FineTunableNetwork[Example], SentenceClassifier):
    """The network for `config.variant`.

    The attribute names of the submodules are keys of stored weights. `chain` is the CRF.

    Args:
        config: The profiler config.
        shapes: The layer count and hidden size of each encoder.
    """

    config: ProfilerConfig
    log_prior: Tensor

    def __init__(self, config: ProfilerConfig, shapes: Sequence[tuple[int, int]]) -> None:
        super().__init__()
        self.config = config
        self.variant_spec = config.variant_spec
        self.class_count = len(config.classes)
        has_word_lstm = self.variant_spec.sentence_encoder == "lstm"
        self.is_compute_bound = has_word_lstm and config.width >= _MIN_COMPUTE_BOUND_WIDTH
        self.has_residual = not has_word_lstm  # the paper's models have no residual connection
        state_size = 2 * config.width

        first_shape, *extra_shapes = shapes
        self.encoder = build_trainable_layers(config.encoder)
        if self.encoder is not None:
            first_shape = self.encoder.shape  # the cached shape covers only the frozen layers
        encoder = self.variant_spec.sentence_encoder
        encoder_class = SENTENCE_ENCODERS[encoder] if isinstance(encoder, str) else encoder
        self.sentence = encoder_class(config, *first_shape)
        self.extra_sentences = nn.ModuleList(
            encoder_class(config, *shape) for shape in extra_shapes
        )
        self.dropout = MemberDropout(config.dropout)
        if config.cues:
            self.standardize_cues = Standardize(SENTENCE_FEATURE_COUNT)
            self.cues = Linear(SENTENCE_FEATURE_COUNT, state_size)

        if self.variant_spec.context == "lstm":
            self.context: nn.Module = BiLSTM(state_size, config.width)
        elif self.variant_spec.context is not None:
            self.context = self.variant_spec.context(config)
        if self.variant_spec.reference == "document":
            self.attention = SoftAttention(state_size, config.width)

        feature_count = 3 * state_size if self.variant_spec.reference else state_size
        output_count = (
            self.class_count + _SPEECH_CLASS_COUNT if config.speech_weight else self.class_count
        )
        self.classify = build_feed_forward(
            feature_count, state_size, output_count, MemberDropout(config.dropout)
        )
        if not config.speech_weight:  # predict speech with a linear probe on detached features
            self.probe = nn.Parameter(torch.zeros(_SPEECH_CLASS_COUNT, feature_count))
            self.probe_bias = nn.Parameter(torch.zeros(_SPEECH_CLASS_COUNT))
        if self.variant_spec.decoder != "softmax":
            coarse = self.variant_spec.decoder == "crf_coarse" and config.task == "content"
            self.chain = LinearChainCRF(self.class_count, coarse)
        self.objective = ProfilerLoss(config)
        self.register_buffer("log_prior", torch.zeros(self.class_count))

    def _get_sentence_encoders(self) -> list[SentenceEncoder]:
        return [self.sentence, *cast("Iterable[SentenceEncoder]", self.extra_sentences)]

    def fit(
        self,
        train_examples: Sequence[Example],
        monitor: TrainingMonitor,
        validate: Callable[[], Scores],
    ) -> None:
        self.fit_statistics(train_examples)
        fit_network(self, train_examples, self.config, monitor, validate)

    def fit_statistics(self, examples: Sequence[Example]) -> None:
        """Estimate the input standardization and the class priors from training examples."""
        self.to(get_default_device())
        sample_size = _STATISTICS_SAMPLE_SIZE if self.encoder is None else _FINE_TUNING_SAMPLE_SIZE
        with inference_context([self]):
            sample = self._run_trainable_layers(examples[:: 1 + len(examples) // sample_size])
        for encoder_index, sentence_encoder in enumerate(self._get_sentence_encoders()):
            sentence_encoder.measure(
                [example.select_encodings((encoder_index,)) for example in sample]
            )
        if self.config.cues:
            cues = np.concatenate([example.segments.cues for example in examples])
            self.standardize_cues.fit([torch.from_numpy(cues)])
        gold = np.concatenate(
            [example.segments.get_gold_labels(self.config) for example in examples]
        )
        counts = np.bincount(gold[gold != UNLABELLED], minlength=self.class_count) + 1
        self.log_prior.copy_(torch.from_numpy(np.log(counts / counts.sum())))

    def get_example_size(self, example: Example) -> int:
        return len(example.lengths)

    def _run_trainable_layers(self, examples: Sequence[Example]) -> Sequence[Example]:
        """Run the encoder's trainable layers, if it has any."""
        if self.encoder is None:
            return examples
        full_encodings = self.encoder([example.encoding for example in examples])
        spec = CompactCacheSpec(token_layer=1 if self.config.token_layer else None)
        encodings = [encoding.to_compact(spec) for encoding in full_encodings]
        pairs = zip(examples, encodings, strict=True)
        return [example.with_encodings(encoding, *example.extra) for example, encoding in pairs]

    def _build_batch(self, member_batches: Sequence[Sequence[Example]]) -> ProfilerBatch:
        device = self.log_prior.device
        is_stacked = next(self.classify.parameters()).dim() == 3
        batch_class = get_stacked_batch_class(device) if is_stacked else ProfilerBatch
        return batch_class.from_examples(
            list(map(self._run_trainable_layers, member_batches)), device
        )

    def forward(self, batch: ProfilerBatch) -> ProfilerStates:
        layout = batch.layout
        sentence_vectors = self._validate_shape(
            "sentence encoder", self.sentence.forward_stacked(batch), batch
        )
        for encoder_index, sentence_encoder in enumerate(self._get_sentence_encoders()[1:], 1):
            extra_vectors = sentence_encoder.forward_stacked(batch.select_encoder(encoder_index))
            sentence_vectors = sentence_vectors + extra_vectors
        if self.config.cues:
            cues = layout.pad_arrays([example.segments.cues for example in batch.examples])
            sentence_vectors = sentence_vectors + self.cues(self.standardize_cues(cues))
        sentence_vectors = self.dropout(sentence_vectors)

        states = sentence_vectors
        if self.variant_spec.context is not None:
            states = self.dropout(self._apply_context(sentence_vectors, batch))
            if self.has_residual:
                states = states + sentence_vectors

        if self.variant_spec.reference is None:
            return ProfilerStates(states, torch.zeros_like(states), self._compute_logits(states))
        if self.variant_spec.reference == "headline":  # or the first sentence, if there is none
            references = layout.select_first_rows(sentence_vectors)  # [member, document, 2 * width]
        else:
            references = self.attention.forward_stacked(states, layout)
        references = layout.expand_to_rows(references)
        features = torch.cat([states, states * references, states - references], 2)
        return ProfilerStates(states, references, self._compute_logits(features))

    def _apply_context(self, rows: Tensor, batch: ProfilerBatch) -> Tensor:
        if isinstance(self.context, BiLSTM):
            return self.context.forward_stacked(rows, batch.layout)
        lengths = to_device(batch.layout.lengths[0], rows.device)
        return self._validate_shape("context", self.context(rows[0], lengths)[None], batch)

    def _validate_shape(self, component_name: str, vectors: Tensor, batch: ProfilerBatch) -> Tensor:
        """Check and return `vectors`. A wrong shape from a plugin could broadcast silently."""
        expected = [batch.layout.row_count, 2 * self.config.width]
        _, *shape = vectors.shape
        if shape != expected:
            raise InputError(
                f"The {component_name} of the variant {self.config.variant!r} returned shape "
                f"{shape}; expected [segment, 2 * width] = {expected}"
            )
        return vectors

    def _compute_logits(self, features: Tensor) -> Tensor:
        logits: Tensor = self.classify(features)
        if self.config.speech_weight:
            return logits
        speech = apply_linear(features.detach(), self.probe, self.probe_bias)
        return torch.cat([logits, speech], 2)

    def compute_loss(self, batch: Sequence[Example]) -> Tensor:
        return self.compute_member_losses([batch]).sum()

    def compute_member_losses(self, member_batches: Sequence[Sequence[Example]]) -> Tensor:
        batch = self._build_batch(member_batches)
        logits, speech_logits = (
            self(batch).logits.float().split([self.class_count, _SPEECH_CLASS_COUNT], 2)
        )
        adjusted_logits = self.objective.adjust_logits(logits, self.log_prior)
        if self.variant_spec.decoder == "softmax":
            task_loss = self.objective.compute_task_loss(adjusted_logits, batch)
        else:
            task_loss = self._compute_crf_loss(adjusted_logits[0], batch.examples)
        total = task_loss + self.objective.compute_speech_loss(speech_logits, batch)
        # Batches are bucketed by length, so a per-sentence mean would underweight long documents.
        return total / (len(member_batches[0]) * _TYPICAL_SENTENCE_COUNT)

    def _compute_crf_loss(self, logits: Tensor, examples: Sequence[Example]) -> Tensor:
        document_labels = [example.segments.get_gold_labels(self.config) for example in examples]
        gold = np.concatenate(document_labels)
        labelled_indices = np.flatnonzero(gold != UNLABELLED)
        lengths = [int((labels != UNLABELLED).sum()) for labels in document_labels]
        rows = logits[to_device(labelled_indices, logits.device)]
        row_labels = to_device(gold[labelled_indices], logits.device)
        return self.chain.compute_loss(rows, row_labels, lengths)

    def predict_stacked(self, examples: Sequence[Example], member_count: int) -> Tensor:
        """Return the probabilities of each stack member, [member, segment, class]."""
        logits: Tensor = self(self._build_batch([examples] * member_count)).logits
        return logits[..., : self.class_count].softmax(2)

    def predict(self, batch: Sequence[Example]) -> ProfilerOutput:
        sentences, references, logits = (rows[0] for rows in self(self._build_batch([batch])))
        probabilities = self._compute_probabilities(batch, logits[:, : self.class_count].float())
        speech = logits[:, -_SPEECH_CLASS_COUNT:].softmax(1)[:, SPEECH_CLASSES.index("speech")]
        return ProfilerOutput(probabilities, speech, torch.cat([sentences, references], 1))

    def _compute_probabilities(self, batch: Sequence[Example], logits: Tensor) -> Tensor:
        """Return [segment, class]. With a CRF, the class on the best path has probability 1."""
        if self.variant_spec.decoder == "softmax":
            return logits.softmax(1)
        logits_by_document = logits.split([self.get_example_size(example) for example in batch])
        rows = []
        for example, document_logits in zip(batch, logits_by_document, strict=True):
            headline = document_logits[: example.document.first_sentence_index]
            body = document_logits[example.document.first_sentence_index :]
            rows.append(headline.softmax(1))
            rows.append(self.chain.decode(body))
        return torch.cat(rows)
