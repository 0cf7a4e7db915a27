"""The input tensors of a profiler for one document."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from newstune.core.array_types import Ints
from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.models.base import EncodedDocument
from newstune.models.encoder.encoding import Encoding
from newstune.models.nn.training import UNLABELLED
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.sentence_features import compute_sentence_features


class SegmentData:
    """The encoder-independent features and labels of a document, with one row per segment."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._gold_by_classes: dict[tuple[str, ...], Ints] = {}

    @cached_property
    def cues(self) -> NDArray[np.float32]:
        return compute_sentence_features(self._document)

    def get_gold_labels(self, config: ProfilerConfig) -> Ints:
        """Return each segment's index in `config.classes`, or UNLABELLED."""
        if config.task == "speech":
            return self.gold_speech
        classes = config.classes
        if classes not in self._gold_by_classes:
            sentences = self._document.sentences
            class_indices = [
                self._get_class_index(sentence.content_type, classes) for sentence in sentences
            ]
            self._gold_by_classes[classes] = self._to_segment_labels(class_indices)
        return self._gold_by_classes[classes]

    def get_one_hot_labels(self, config: ProfilerConfig) -> NDArray[np.float32]:
        """Return the one-hot gold labels, [segment, class]. Unlabelled rows are all zero."""
        is_gold = self.get_gold_labels(config)[:, None] == np.arange(len(config.classes))
        return np.asarray(is_gold, np.float32)

    @cached_property
    def gold_speech(self) -> Ints:
        """[segment]: 1 for speech, 0 for non-speech, or UNLABELLED."""
        return self._to_segment_labels(sentence.speech for sentence in self._document.sentences)

    def _get_class_index(self, label: str | None, classes: Sequence[str]) -> int | None:
        if not label:
            return None
        if label not in classes:
            raise InputError(
                f"{self._document.id}: the label {label!r} is not one of the profiler's: "
                f"{', '.join(classes):.200}. List all the corpus's labels in the setting `labels`."
            )
        return classes.index(label)

    def _to_segment_labels(self, sentence_labels: Iterable[int | None]) -> Ints:
        headline = [UNLABELLED] * self._document.first_sentence_index
        body = [UNLABELLED if value is None else int(value) for value in sentence_labels]
        return np.array(headline + body, np.int64)


@dataclass(frozen=True)
class Example(EncodedDocument):
    """The input of a profiler for one document. A segment is the headline or a sentence.

    Attributes:
        document: The document.
        encoding: The output of the main encoder.
        extra: The outputs of `config.extra_encoders`.
        taught: [segment, class]: soft targets that replace the gold labels in distillation.
    """

    taught: NDArray[np.float32] | None = None
    _views: dict[tuple[int, ...], Example] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def segments(self) -> SegmentData:
        return SegmentData(self.document)

    @property
    def means(self) -> Tensor:
        """[segment, layer, width], in float16: each segment's mean token vector per layer."""
        return self.encoding.device_means

    @property
    def tokens(self) -> Tensor:
        """[token, width], in float16: the token vectors, averaged over the output layers."""
        return self.encoding.device_tokens

    @property
    def lengths(self) -> Tensor:
        """[segment]: the token count of each segment."""
        return self.encoding.lengths

    @property
    def cues(self) -> Tensor:
        """[segment, feature]: the position, date, lexical and overlap features."""
        return torch.from_numpy(self.segments.cues)

    def gold(self, config: ProfilerConfig) -> Tensor:
        """Return [segment]: each gold label's index in `config.classes`, or UNLABELLED."""
        return torch.from_numpy(self.segments.get_gold_labels(config))

    def select_encodings(self, encoder_indices: tuple[int, ...]) -> Example:
        """Return the example with only the encodings at `encoder_indices`. The result is cached."""
        if encoder_indices not in self._views:
            encodings = (self.encoding, *self.extra)
            self._views[encoder_indices] = self.with_encodings(
                *(encodings[index] for index in encoder_indices)
            )
        return self._views[encoder_indices]

    def with_encodings(self, first: Encoding, *extra: Encoding) -> Self:
        """Return a copy with different encodings."""
        example = replace(self, encoding=first, extra=extra)
        vars(example)["segments"] = self.segments  # share the cached features and labels
        return example
