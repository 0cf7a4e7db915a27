"""Knowledge distillation from an ensemble to one profiler with one encoder."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from newstune.core.document import Document
from newstune.core.progress import Progress
from newstune.models.datasets import build_examples, encode_examples
from newstune.models.encoder.cache import EncoderCache
from newstune.models.encoder.config import EncoderConfig
from newstune.models.encoder.providers import InMemoryEncoders, load_cached_encodings
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.examples import Example
from newstune.models.profiler.model import Profiler

_BATCH_SIZE = 32  # documents
# The teacher's probabilities are already class-balanced and smoothed.
_STUDENT_DEFAULTS = {
    "variant": "direct",
    "epochs": 16,
    "weight_decay": 1,
    "dropout": 0.05,
    "input_dropout": 0.25,
    "balance": 0,
    "smoothing": 0,
    "f1_weight": 0,
}


def build_student_config(teacher: ProfilerConfig) -> ProfilerConfig:
    """Return the default student config, with the teacher's highest-weighted encoder."""
    encoder_weights: Counter[EncoderConfig] = Counter()
    member_weights = [member.weight for member in teacher.ensemble] or [1]
    for config, weight in zip(teacher.get_member_configs(), member_weights, strict=True):
        encoder_weights.update({config.encoder: weight})
    ((encoder, _),) = encoder_weights.most_common(1)
    inherited_fields = {"encoder": encoder, "task": teacher.task, "labels": teacher.labels}
    return ProfilerConfig.parse(_STUDENT_DEFAULTS | inherited_fields, "the student")


def build_distillation_examples(
    teacher: Profiler, student: ProfilerConfig, documents: Sequence[Document]
) -> list[Example]:
    """Return the student's examples, with the teacher's probabilities as soft targets."""
    examples = encode_examples(Profiler, student, documents)
    encoders = teacher.config.get_encoders()
    in_memory_encoders = InMemoryEncoders()
    labelled_examples = []
    with Progress("Predicting with the teacher", len(documents)) as progress:
        for start in range(0, len(documents), _BATCH_SIZE):
            batch = documents[start : start + _BATCH_SIZE]
            # The teacher reads each document once, so its encodings are not added to the cache.
            uncached = [
                encoder for encoder in encoders if EncoderCache(*encoder).find_unencoded(batch)
            ]
            cached = [encoder for encoder in encoders if encoder not in uncached]
            encodings = load_cached_encodings(cached, batch) | in_memory_encoders(uncached, batch)
            outputs = teacher.predict(build_examples(Example, teacher.config, batch, encodings))
            for example, output in zip(examples[start : start + _BATCH_SIZE], outputs, strict=True):
                soft_targets = _build_soft_targets(example, output.probabilities.numpy())
                labelled_examples.append(replace(example, taught=soft_targets))
            progress.advance(len(batch))
    return labelled_examples


def _build_soft_targets(
    example: Example, probabilities: NDArray[np.float32]
) -> NDArray[np.float32]:
    targets = probabilities.copy()
    targets[: example.document.first_sentence_index] = 0  # a headline has no label
    return targets
