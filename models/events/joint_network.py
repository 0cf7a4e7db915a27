"""The joint model: a span network and a pair network that share and fine-tune one encoder."""

from collections.abc import Sequence

from torch import Tensor

from newstune.core.document import Document
from newstune.core.relations import COREFERENT, NONE
from newstune.models.encoder.encoding import Encoding
from newstune.models.events.config import PairConfig, TriggerConfig
from newstune.models.events.detector_base import DetectorInput, DetectorMetadata
from newstune.models.events.feature_groups import concat_group_features
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_classifier import PairInput
from newstune.models.events.pair_network import PairNetwork
from newstune.models.events.span_network import SpanNetwork, SpanTargets

_PAIR_CONFIG = PairConfig(features=("lexical", "discourse"), input_dropout=0.4)
_PAIR_LOSS_SCALE = 2.5  # scales the pair loss to the magnitude of the span loss


def compute_joint_pair_features(mentions: Mentions) -> Tensor:
    """Return [mention, mention, feature]: the pair features that need no encoder vectors."""
    return concat_group_features(mentions, _PAIR_CONFIG)


class JointNetwork(SpanNetwork):
    """A span network with a pair network, which learns only coreference, from gold mentions."""

    def __init__(self, config: TriggerConfig, metadata: DetectorMetadata) -> None:
        super().__init__(config, metadata)
        width = metadata.first_inputs if self.encoder is None else self.encoder.shape[1]
        self.pairs = PairNetwork(
            _PAIR_CONFIG, width, metadata.pair_features, class_count=COREFERENT + 1
        )

    def fit_standardizers(self, sample: Sequence[DetectorInput]) -> None:
        super().fit_standardizers(sample)
        inputs = []
        for words in sample:
            if words.document.mentions:
                mentions = Mentions(words.document, words.encoding)
                inputs.append(_build_pair_input(mentions, *self.encode_batch([words])))
        self.pairs.fit_standardizers(inputs)

    def compute_loss_from_encodings(
        self, batch: Sequence[SpanTargets], encodings: Sequence[Encoding]
    ) -> Tensor:
        span_loss = super().compute_loss_from_encodings(batch, encodings)
        inputs = []
        for example, encoding in zip(batch, encodings, strict=True):
            if len(example.mentions) > 1:
                inputs.append(_build_pair_input(example.mentions, encoding))
        if not inputs:
            return span_loss
        pair_loss = self.pairs.compute_loss(inputs)
        return span_loss + _PAIR_LOSS_SCALE * self.config.pair_weight * pair_loss

    def predict_coreference(self, words: DetectorInput, document: Document) -> Tensor:
        """Return [mention, mention]: the probability that two of a document's mentions corefer."""
        example = _build_pair_input(Mentions(document, words.encoding), *self.encode_batch([words]))
        return self.pairs.predict_probabilities(example).relations[:, :, COREFERENT]


def _build_pair_input(mentions: Mentions, encoding: Encoding) -> PairInput:
    encoded_mentions = Mentions(mentions.document, encoding)
    vectors = encoded_mentions.vectors(_PAIR_CONFIG.upper_layers, _PAIR_CONFIG.reach)
    example = PairInput.from_mentions(mentions, vectors, compute_joint_pair_features(mentions))
    is_subevent_relation = example.labels > COREFERENT
    return example._replace(labels=example.labels.masked_fill(is_subevent_relation, NONE))
