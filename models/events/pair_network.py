"""The neural pair classifier, for corpora with and without subevent annotations."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu

from newstune.core.relations import COREFERENT, INVERSE_RELATIONS, NONE
from newstune.models.encoder.trainable_layers import FineTunableNetwork, build_trainable_layers
from newstune.models.events.config import PairConfig
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_classifier import ROLES, PairClassifier, PairInput, PairOutput
from newstune.models.nn.device import concat_on_device
from newstune.models.nn.layers import Dropout, Standardize
from newstune.models.nn.training import Scores, TrainingMonitor, fit_network

_CHANNELS = 16
_TYPICAL_PAIR_COUNT = 500
# Few pairs are related, so the gates start nearly closed and the relations start unlikely.
_GATE_OFFSET = 2
_RELATED_BIAS = -3
_MIN_LOG_ODDS = -12


class _TriangleUpdate(nn.Module):
    """Updates the state of each pair (i, j) from the pairs (i, k) and (k, j), over all k.

    Coreference and the parent relation are transitive, and sisters share a parent. A model of
    independent pairs cannot represent these constraints.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gates = nn.Linear(width, 2 * _CHANNELS)
        self.mix = nn.Linear(3 * _CHANNELS, width)
        self.update = nn.Linear(width, width)

    def forward(self, states: Tensor) -> Tensor:
        """Return the updated pair states, [i, j, width]."""
        mention_count = len(states)
        off_diagonal = 1 - torch.eye(mention_count, device=states.device)
        gates = (self.gates(states) - _GATE_OFFSET).sigmoid()
        gates = gates.permute(2, 0, 1) * off_diagonal  # [2 * channel, i, j]
        outgoing = gates[:_CHANNELS]
        incoming = gates[_CHANNELS:]
        paths = (outgoing @ incoming).log1p().permute(1, 2, 0)  # [i, j, channel]: over all i-k-j
        out_degrees = outgoing.sum(2).log1p().T  # [i, channel]
        in_degrees = incoming.sum(1).log1p().T  # [j, channel]
        first_degrees = out_degrees[:, None].expand(-1, mention_count, -1)
        second_degrees = in_degrees.expand(mention_count, -1, -1)
        pair_update = self.update(states)
        triangle_update = self.mix(torch.cat([paths, first_degrees, second_degrees], 2))
        updated: Tensor = states + gelu(pair_update + triangle_update)
        return updated


class _RoleClassifier(nn.Module):
    """Predicts a mention's role from its diagonal state and its most probable coreferent pairs."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(2 * width + 1, width)
        self.classify = nn.Linear(width, len(ROLES))

    def forward(self, states: Tensor, relations: Tensor) -> Tensor:
        """Map the pair states, [i, j, width], and the relation logits to logits [i, role]."""
        log_odds = (relations[:, :, COREFERENT] - relations[:, :, NONE]).detach().float()
        log_odds.fill_diagonal_(_MIN_LOG_ODDS)
        partner_states = (log_odds.softmax(1)[:, None] @ states.float()).squeeze(1)  # [i, width]
        total_log_odds = log_odds.logsumexp(1, keepdim=True) / -_RELATED_BIAS
        features = torch.cat([states.diagonal().T, partner_states, total_log_odds], 1)
        logits: Tensor = self.classify(gelu(self.hidden(features)))
        return logits


class PairNetwork(FineTunableNetwork[PairInput], PairClassifier):
    """Classifies the relation of every pair of a document's mentions.

    The attribute names of the submodules are keys of stored weights. `roles` projects a mention to
    its terms and factors as the first and the second of a pair. `tell_roles` is the optional role
    classifier.

    Args:
        config: The hyperparameters.
        input_width: The width of a mention's encoder vectors.
        feature_count: The number of features per pair.
        class_count: The number of relations to predict.
    """

    config: PairConfig

    def __init__(
        self, config: PairConfig, input_width: int, feature_count: int, class_count: int
    ) -> None:
        super().__init__()
        self.config = config
        self.reversed_classes = INVERSE_RELATIONS[:class_count]
        view_count = 3 if config.reach else 2
        mention_dropout = config.mention_dropout
        if mention_dropout is None:
            mention_dropout = config.input_dropout
        self.standardize_vectors = Standardize(view_count, input_width)
        self.standardize_features = Standardize(feature_count)
        self.input_dropout = Dropout(config.input_dropout)
        self.dropout = Dropout(config.dropout)
        self.mention_dropout = Dropout(mention_dropout)
        self.mention = nn.Linear(view_count * input_width, config.width)
        self.roles = nn.Linear(config.width, 4 * config.width)
        self.features = nn.Linear(feature_count, config.width)
        self.rounds = nn.Sequential()
        for _ in range(config.rounds):
            self.rounds.append(_TriangleUpdate(config.width))
        self.classify = nn.Linear(config.width, class_count)
        nn.init.constant_(self.classify.bias[NONE + 1 :], _RELATED_BIAS)
        self.tell_roles = _RoleClassifier(config.width) if config.singleton_weight else None
        self.encoder = build_trainable_layers(config.encoder)

    def fit_parameters(
        self,
        train_examples: Sequence[PairInput],
        monitor: TrainingMonitor,
        validate: Callable[[], Scores] | None,
    ) -> None:
        self.fit_standardizers(train_examples)
        fit_network(self, train_examples, self.config, monitor, validate)

    def fit_standardizers(self, examples: Sequence[PairInput]) -> None:
        """Estimate the mean and standard deviation of the inputs from training examples."""
        self.standardize_vectors.fit(example.vectors for example in examples)
        self.standardize_features.fit(example.features.flatten(0, 1) for example in examples)

    def _compute_vectors(self, batch: Sequence[PairInput]) -> Tensor:
        """Return [mention, view, width]. Trained layers replace the first encoder's vectors."""
        frozen = concat_on_device(
            [example.vectors for example in batch], self.mention.weight.device
        )
        if self.encoder is None:
            return frozen
        encodings = self.encoder([example.mentions.extra[-1] for example in batch])
        document_vectors = []
        for example, encoding in zip(batch, encodings, strict=True):
            mentions = Mentions(example.mentions.document, encoding)
            document_vectors.append(mentions.vectors(self.config.upper_layers, self.config.reach))
        trained = torch.cat(document_vectors)
        return torch.cat([trained, frozen[:, :, trained.shape[2] :]], 2)

    def forward(self, batch: Sequence[PairInput]) -> list[PairOutput]:
        """Return each document's logits."""
        vectors = self.standardize_vectors(self._compute_vectors(batch))
        mentions = self.mention(self.input_dropout(vectors).flatten(1)).tanh()  # [mention, width]
        projections = self.roles(self.mention_dropout(mentions))  # [mention, 4 * width]
        split_projections = projections.split([len(example.vectors) for example in batch])
        logits = []
        for example, document_projections in zip(batch, split_projections, strict=True):
            logits.append(self._compute_logits(document_projections, example.features))
        return logits

    def _compute_logits(self, projections: Tensor, features: Tensor) -> PairOutput:
        """Return one document's logits, averaged over both directions of each pair.

        `projections` holds each mention's additive term and multiplicative factor, as the first and
        as the second mention of a pair.
        """
        first_term, second_term, first_factor, second_factor = projections.split(
            self.config.width, 1
        )
        states = self.features(self.standardize_features(features))  # [i, j, width]
        states = states + first_term[:, None] + second_term
        states = gelu(states + first_factor[:, None] * second_factor)
        states = self.dropout(self.rounds(states))
        forward_logits: Tensor = self.classify(states)  # [i, j, class]
        reverse_logits = forward_logits.transpose(0, 1)[:, :, self.reversed_classes]
        relations = (forward_logits + reverse_logits) / 2
        if self.tell_roles is None:
            return PairOutput(relations)
        return PairOutput(relations, self.tell_roles(states, relations))

    def compute_loss(self, batch: Sequence[PairInput]) -> Tensor:
        outputs = self(batch)
        logits = [output.relations.flatten(0, 1) for output in outputs]
        total = _compute_summed_loss(logits, [example.labels.flatten() for example in batch])
        if self.tell_roles is not None:
            logits = [output.roles for output in outputs]
            role_loss = _compute_summed_loss(logits, [example.roles for example in batch])
            total = total + self.config.singleton_weight * role_loss
        return total / (len(batch) * _TYPICAL_PAIR_COUNT)

    def predict_probabilities(self, example: PairInput) -> PairOutput:
        ((relations, roles),) = self([example])
        if roles is not None:
            roles = roles.float().softmax(1).cpu()
        return PairOutput(relations.float().softmax(2).cpu(), roles)


def _compute_summed_loss(logits: list[Tensor], labels: list[Tensor]) -> Tensor:
    concatenated = torch.cat(logits).float()
    return cross_entropy(
        concatenated, concat_on_device(labels, concatenated.device), reduction="sum"
    )
