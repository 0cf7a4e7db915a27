"""A linear-chain CRF over a document's sentences, built on pytorch-crf."""

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization
from torch.nn.utils.rnn import pad_sequence
from torchcrf import CRF

from newstune.core.content_types import COARSE_CLASS_INDICES


class _CoarseClassTying(nn.Module):
    """Ties each content type's transition scores to the first type of its coarse class."""

    def forward(self, scores: Tensor) -> Tensor:
        first_indices = torch.tensor(
            [COARSE_CLASS_INDICES.index(coarse) for coarse in COARSE_CLASS_INDICES],
            device=scores.device,
        )
        if scores.ndim == 1:
            return scores[first_indices]
        return scores[first_indices][:, first_indices]


class LinearChainCRF(nn.Module):
    """A CRF over sentence labels.

    Args:
        class_count: The number of classes.
        coarse: Whether to tie transitions by coarse class. This requires the nine content types.
    """

    def __init__(self, class_count: int, coarse: bool) -> None:
        super().__init__()
        self.crf = CRF(class_count, batch_first=True)
        if coarse:
            for name in ("transitions", "start_transitions", "end_transitions"):
                register_parametrization(self.crf, name, _CoarseClassTying())

    def compute_loss(self, logits: Tensor, labels: Tensor, lengths: list[int]) -> Tensor:
        """Return the summed negative log-likelihood of documents with `lengths` labelled rows."""

        # pytorch-crf needs a mask without gaps, and a valid tag in the padding.
        def pad_documents(rows: Tensor) -> Tensor:
            return pad_sequence(list(rows.split(lengths)), batch_first=True)

        mask = torch.ones_like(labels, dtype=torch.bool)
        log_likelihood: Tensor = self.crf(
            pad_documents(logits), pad_documents(labels), pad_documents(mask)
        )
        return -log_likelihood

    def decode(self, logits: Tensor) -> Tensor:
        """Return the Viterbi path of one document, one-hot encoded as [sentence, class]."""
        sentence_count, class_count = logits.shape
        path = []
        if sentence_count:
            mask = logits.new_ones(1, sentence_count, dtype=torch.bool)
            (path,) = self.crf.decode(logits[None], mask)
        return torch.eye(class_count, device=logits.device)[path]
