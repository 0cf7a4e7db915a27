"""The first stage of Araki et al. (2014): L2 logistic regression with MetaCost."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from newstune.core.relations import INVERSE_RELATIONS
from newstune.models.events.config import PairConfig
from newstune.models.events.pair_classifier import (
    PairClassifier,
    PairInput,
    PairOutput,
    get_false_negative_costs,
)
from newstune.models.nn.layers import Standardize
from newstune.models.nn.training import MASKED_LOGIT, Scores, TrainingMonitor

_BAG_SIZE = 20_000


class MetaCostRegression(PairClassifier):
    """Logistic regression on pairs in text order, fitted by scikit-learn and stored as tensors."""

    def __init__(self, config: PairConfig, feature_count: int, class_count: int) -> None:
        super().__init__()
        self.config = config
        self.class_count = class_count
        self.standardize = Standardize(feature_count)
        self.linear = nn.Linear(feature_count, class_count)

    def fit_parameters(
        self,
        train_examples: Sequence[PairInput],
        monitor: TrainingMonitor,
        validate: Callable[[], Scores] | None,
    ) -> None:
        """Relabel each pair with the class of least expected cost under bagging, then train."""
        features, labels = _collect_ordered_pairs(train_examples)
        self.standardize.fit([features])
        features = self.standardize(features)
        pair_count = len(features)
        votes = torch.zeros(pair_count, self.class_count)
        for _ in range(self.config.bags):
            bag = torch.randint(pair_count, (min(pair_count, _BAG_SIZE),))
            self._fit_regression(features[bag], labels[bag])
            votes += self.linear(features).softmax(1).detach()
        costs = torch.tensor(get_false_negative_costs(self.config)[: self.class_count])
        self._fit_regression(features, (votes * costs).argmax(1))
        monitor.history.append(validate() if validate else {})

    @torch.no_grad()
    def _fit_regression(self, features: Tensor, labels: Tensor) -> None:
        present_classes = labels.unique()
        self.linear.weight.zero_()
        self.linear.bias.fill_(MASKED_LOGIT)
        self.linear.bias[present_classes] = 0
        if len(present_classes) < 2:
            return
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(alpha=1 / self.config.regularization, tol=1e-3)
            model.fit(features.numpy(), labels.numpy())
        # Of two classes, only the second has weights.
        fitted_classes = present_classes[-len(model.coef_) :]
        self.linear.weight[fitted_classes] = torch.tensor(model.coef_.astype(np.float32))
        self.linear.bias[fitted_classes] = torch.tensor(model.intercept_.astype(np.float32))

    def predict_probabilities(self, example: PairInput) -> PairOutput:
        forward_probabilities = self.linear(self.standardize(example.features)).softmax(2).cpu()
        reversed_classes = INVERSE_RELATIONS[: self.class_count]
        reverse_probabilities = forward_probabilities.transpose(0, 1)[:, :, reversed_classes]
        in_text_order = torch.ones(forward_probabilities.shape[:2], dtype=torch.bool).triu()
        return PairOutput(
            torch.where(in_text_order[:, :, None], forward_probabilities, reverse_probabilities)
        )


def _collect_ordered_pairs(examples: Sequence[PairInput]) -> tuple[Tensor, Tensor]:
    """Return the features, [pair, feature], and the labels, [pair], of all pairs with i < j."""
    features = []
    labels = []
    for example in examples:
        in_text_order = torch.ones_like(example.labels, dtype=torch.bool).triu(1)
        features.append(example.features[in_text_order])
        labels.append(example.labels[in_text_order])
    return torch.cat(features), torch.cat(labels)
