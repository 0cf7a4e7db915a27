"""The profiler's loss function, with separate hyperparameters per stack member."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from newstune.models.nn.training import UNLABELLED
from newstune.models.profiler.batch import ProfilerBatch
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.examples import Example


class ProfilerLoss(nn.Module):
    """The loss terms. Each takes logits [member, row, class] and returns sums, [member]."""

    balance: Tensor
    smoothing: Tensor
    f1_weight: Tensor
    speech_weight: Tensor

    def __init__(self, config: ProfilerConfig) -> None:
        super().__init__()
        self._config = config
        settings = {
            "balance": config.balance,
            "smoothing": config.smoothing,
            "f1_weight": config.f1_weight,
            "speech_weight": config.speech_weight or 1,  # at 0, this loss trains only the probe
        }
        for name, value in settings.items():
            self.register_buffer(name, torch.full((1, 1, 1), float(value)), persistent=False)

    def adjust_logits(self, logits: Tensor, log_prior: Tensor) -> Tensor:
        return torch.addcmul(logits, self.balance, log_prior)

    def compute_task_loss(self, logits: Tensor, batch: ProfilerBatch) -> Tensor:
        targets = self._build_targets(batch)  # unlabelled rows are all zero
        smoothed = targets.lerp(targets.mean(2, keepdim=True), self.smoothing)
        cross_entropies = -(smoothed * logits.log_softmax(2)).sum((1, 2))
        return cross_entropies + self.f1_weight.flatten() * _compute_f1_loss(logits, targets)

    def _build_targets(self, batch: ProfilerBatch) -> Tensor:
        return batch.layout.pad_arrays(
            [self._get_example_targets(example) for example in batch.examples]
        )

    def _get_example_targets(self, example: Example) -> NDArray[np.float32]:
        if example.taught is not None:
            return example.taught
        return example.segments.get_one_hot_labels(self._config)

    def compute_speech_loss(self, logits: Tensor, batch: ProfilerBatch) -> Tensor:
        document_labels = [example.segments.gold_speech for example in batch.examples]
        gold = batch.layout.pad_arrays(document_labels, fill_value=UNLABELLED)
        row_losses = cross_entropy(logits.flatten(0, 1), gold.flatten(), reduction="none")
        return row_losses.view_as(gold).sum(1) * self.speech_weight.flatten()


def _compute_f1_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Return 1 - the batch's soft macro F1, multiplied by the number of labelled rows."""
    probabilities = logits.softmax(2) * targets.sum(2, keepdim=True)
    correct = (probabilities * targets).sum(1)  # [member, class]
    predicted = probabilities.sum(1)
    gold = targets.sum(1)
    f1 = 2 * correct / (predicted + gold + 1)  # + 1 avoids 0 / 0 for an absent class
    return (1 - f1.mean(1)) * gold.sum(1)
