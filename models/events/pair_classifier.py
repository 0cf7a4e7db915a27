"""The interface that the pair network and the logistic regression implement, and its data types."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from newstune.core.array_types import Floats
from newstune.core.relations import CHILD, COREFERENT, INVERSE_RELATIONS, PARENT, SISTER
from newstune.models.events.config import PairConfig
from newstune.models.events.mentions import Mentions
from newstune.models.nn.training import UNLABELLED, Scores, TrainingMonitor

ROLES = range(3)
LINKED, SINGLETON, SPURIOUS = ROLES
"""The roles of a mention: coreferent with another, a singleton, or a false detection."""


class PairInput(NamedTuple):
    """A classifier's input for one document. A network that fine-tunes also reads `mentions`."""

    vectors: Tensor  # [mention, view, width]
    features: Tensor  # [mention, mention, feature]
    labels: Tensor  # [mention, mention]
    roles: Tensor  # [mention]
    mentions: Mentions

    @classmethod
    def from_mentions(cls, mentions: Mentions, vectors: Tensor, features: Tensor) -> Self:
        """Build the input, with the gold relations and roles of `mentions` as its labels."""
        labels = torch.tensor(mentions.relations).fill_diagonal_(UNLABELLED)
        roles = torch.where((labels == COREFERENT).any(1), LINKED, SINGLETON)
        spurious = sorted(mentions.spurious)
        roles[spurious] = SPURIOUS
        # Most spurious mentions are unannotated events, so their relations are unknown.
        labels[spurious] = UNLABELLED
        labels[:, spurious] = UNLABELLED
        return cls(vectors, features, labels, roles, mentions)


class PairOutput(NamedTuple):
    """One document's logits or probabilities. `roles` is None if they are not predicted."""

    relations: Tensor  # [mention, mention, class]
    roles: Tensor | None = None  # [mention, role]


def get_false_negative_costs(config: PairConfig) -> Floats:
    """Return [relation]: the cost of a false negative."""
    costs = np.ones(len(INVERSE_RELATIONS))
    costs[COREFERENT] = config.cost_fc
    costs[[PARENT, CHILD]] = config.cost_sp
    costs[SISTER] = config.cost_ss
    return costs


class PairClassifier(nn.Module):
    """Base class of the ensemble members of a pair model."""

    def fit_parameters(
        self,
        train_examples: Sequence[PairInput],
        monitor: TrainingMonitor,
        validate: Callable[[], Scores] | None,
    ) -> None:
        """Train on `train_examples`, and append each epoch's scores to `monitor.history`."""
        raise NotImplementedError

    def predict_probabilities(self, example: PairInput) -> PairOutput:
        """Return the relation and role probabilities of one document, on the CPU."""
        raise NotImplementedError
