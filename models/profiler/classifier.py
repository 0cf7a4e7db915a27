"""The interface between a profiler and its classifier, which is a network or an SVM."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from newstune.models.manifest import TrainingMetadata
from newstune.models.nn.training import Scores, TrainingMonitor
from newstune.models.profiler.examples import Example


class ProfilerMetadata(TrainingMetadata):
    """The metadata that a profiler derives from its training data.

    Attributes:
        shape: The encoder's layer count, including the embeddings, and its hidden size.
        speech: Whether any training sentence had a speech label.
        vocabulary: The word counts, for a variant with word features.
        extra_shapes: The `shape` of each extra encoder.
        distilled: Whether it was distilled from another profiler. If so, its config alone does not
            reproduce it.
    """

    shape: tuple[int, int]
    speech: bool
    vocabulary: dict[str, int] = {}
    extra_shapes: tuple[tuple[int, int], ...] = ()
    distilled: bool = False

    @property
    def shapes(self) -> list[tuple[int, int]]:
        return [self.shape, *self.extra_shapes]


@dataclass(frozen=True)
class ProfilerOutput:
    """The output of a profiler for a document or a batch, with one row per segment."""

    probabilities: Tensor  # [segment, class]
    speech: Tensor | None  # [segment]: speech probability; None if not trained on speech
    states: Tensor  # [segment, feature]: the sentence's encoding, then the document's

    def slice_rows(self, start: int, end: int) -> ProfilerOutput:
        speech = None if self.speech is None else self.speech[start:end]
        return ProfilerOutput(self.probabilities[start:end], speech, self.states[start:end])


def average_outputs(outputs: Sequence[ProfilerOutput], weights: Sequence[float]) -> ProfilerOutput:
    """Return the weighted mean probabilities, on the CPU, with the first output's states."""
    probabilities = _compute_weighted_mean([output.probabilities for output in outputs], weights)
    speech = _compute_weighted_mean([output.speech for output in outputs], weights)
    assert probabilities is not None
    return ProfilerOutput(probabilities, speech, outputs[0].states.cpu())


def _compute_weighted_mean(
    tensors: Sequence[Tensor | None], weights: Sequence[float]
) -> Tensor | None:
    terms = []
    total_weight = 0.0
    for tensor, weight in zip(tensors, weights, strict=True):
        if tensor is not None:
            terms.append(weight * tensor.cpu())
            total_weight += weight
    return torch.stack(terms).sum(0) / total_weight if terms else None


class SentenceClassifier(nn.Module):
    """The base class of a profiler's members."""

    def fit(
        self,
        train_examples: Sequence[Example],
        monitor: TrainingMonitor,
        validate: Callable[[], Scores],
    ) -> None:
        """Train, and append the scores of each epoch to `monitor.history`."""
        raise NotImplementedError

    def predict(self, batch: Sequence[Example]) -> ProfilerOutput:
        raise NotImplementedError
