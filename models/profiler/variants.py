"""Profiler variants, each a combination of components. This module does not import torch.

A plugin adds a variant with an entry point in the group `newstune.profiler_variants`:

    GATED = ProfilerVariant(sentence_encoder=GatedMean, options={"gate": 0.5})
"""

from __future__ import annotations  # so that `inspect` needs none of the deferred imports

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Final, Literal, get_args

from pydantic import JsonValue

from newstune.core.errors import InputError
from newstune.core.registry import Registry
from newstune.models.config import PAPER_HYPERPARAMETERS

if TYPE_CHECKING:
    from torch import nn

    from newstune.models.profiler.classifier import ProfilerMetadata, SentenceClassifier
    from newstune.models.profiler.config import ProfilerConfig
    from newstune.models.profiler.examples import Example
    from newstune.models.profiler.sentence_encoders import SentenceEncoder

SentenceEncoderName = Literal["lstm", "mean", "attention", "tokens"]
Reference = Literal["headline", "document"]
Decoder = Literal["softmax", "crf_fine", "crf_coarse"]


@dataclass(frozen=True, kw_only=True)
class ProfilerVariant:
    """The components of a profiler. The defaults are those of the variant `attentive`.

    Attributes:
        sentence_encoder: Maps each sentence to a vector: `lstm` over its tokens, the `mean` of its
            tokens, that mean plus `attention`, attention over its `tokens` only, or a custom
            subclass of `SentenceEncoder`.
        context: Adds document context to each sentence: an `lstm` over the sentences, None, or a
            custom torch module. The module is constructed with the config. It is called with a
            batch's vectors, [segment, 2 * width], and the segment count of each document, and must
            return the same shape.
        reference: The vector that each sentence is compared with: `headline`, `document` or None.
        decoder: `softmax` labels each sentence independently. A CRF labels the whole document, with
            transitions between labels (`crf_fine`) or between the coarse classes of the content
            types (`crf_coarse`).
        defaults: Overrides of the default values of `ProfilerConfig`.
        options: The variant's additional settings and their defaults. Its modules read them from
            `config.options`, and a search space refers to them as `options.NAME`.
    """

    sentence_encoder: SentenceEncoderName | type[SentenceEncoder] = "attention"
    context: Literal["lstm"] | Callable[[ProfilerConfig], nn.Module] | None = "lstm"
    reference: Reference | None = "document"
    decoder: Decoder = "softmax"
    defaults: Mapping[str, JsonValue] = field(default_factory=dict)
    options: Mapping[str, JsonValue] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not callable(self.sentence_encoder):
            _check_choice("sentence_encoder", self.sentence_encoder, get_args(SentenceEncoderName))
        if not callable(self.context):
            _check_choice("context", self.context, ("lstm", None))
        _check_choice("reference", self.reference, (*get_args(Reference), None))
        _check_choice("decoder", self.decoder, get_args(Decoder))

    @property
    def is_stackable(self) -> bool:
        """Whether several networks of this variant can be trained as one stack."""
        has_stackable_encoder = self.sentence_encoder in ("mean", "attention", "tokens")
        return has_stackable_encoder and not callable(self.context) and self.decoder == "softmax"

    def check_installed(self) -> None:
        """Raise an InputError if a library that the variant needs is missing."""

    def build_vocabulary(self, train_examples: Sequence[Example]) -> dict[str, int]:
        """Return the word counts for the metadata of `build_classifier`; empty for a network."""
        return {}

    def build_classifier(
        self, config: ProfilerConfig, metadata: ProfilerMetadata
    ) -> SentenceClassifier:
        """Return an untrained classifier."""
        from newstune.models.profiler.network import ProfilerNetwork

        return ProfilerNetwork(config, metadata.shapes)


def _check_choice(field_name: str, value: object, choices: tuple[str | None, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{field_name} is {value!r}: choose from {', '.join(map(repr, choices))}")


class _FeatureBaseline(ProfilerVariant):
    """The SVM baseline, which uses word features and none of the network components."""

    @property
    def is_stackable(self) -> bool:
        return False

    def check_installed(self) -> None:
        if find_spec("gensim") is None:
            raise InputError(
                "The variant svm needs gensim. Run `make svm` in newstune's checkout, which needs "
                "a C++ compiler, or remove svm from the config."
            )

    def build_vocabulary(self, train_examples: Sequence[Example]) -> dict[str, int]:
        from newstune.models.profiler.svm import count_words  # gensim is slow to import

        return count_words(train_examples)

    def build_classifier(
        self, config: ProfilerConfig, metadata: ProfilerMetadata
    ) -> SentenceClassifier:
        from newstune.models.profiler.svm import FeatureSVM

        return FeatureSVM(config, metadata.vocabulary)


_PAPER_DEFAULTS: Final[Mapping[str, JsonValue]] = {
    **PAPER_HYPERPARAMETERS,
    "input_dropout": 0,
    "cues": False,
    "balance": 0,
    "speech_weight": 0,
    "smoothing": 0,
}

SVM: Final = _FeatureBaseline(defaults=_PAPER_DEFAULTS)
BASIC: Final = ProfilerVariant(
    sentence_encoder="lstm", context=None, reference=None, defaults=_PAPER_DEFAULTS
)
DOCUMENT_LSTM: Final = replace(BASIC, context="lstm")
HEADLINE: Final = replace(DOCUMENT_LSTM, reference="headline")
DOCUMENT_ENCODING: Final = replace(DOCUMENT_LSTM, reference="document")
CRF_FINE: Final = replace(DOCUMENT_ENCODING, decoder="crf_fine")
CRF_COARSE: Final = replace(DOCUMENT_ENCODING, decoder="crf_coarse")
POOLED: Final = ProfilerVariant(sentence_encoder="mean")
ATTENTIVE: Final = ProfilerVariant(sentence_encoder="attention")
DIRECT: Final = ProfilerVariant(
    sentence_encoder="tokens",
    defaults={
        "token_layer": 2,
        "epochs": 12,
        "batch_size": 16,
        "least_steps": 24,
        "learning_rate": 2.5e-3,
        "weight_decay": 2.5,
        "dropout": 0.15,
        "input_dropout": 0.6,
        "balance": 0.1,
        "f1_weight": 1,
    },
)

PAPER_VARIANTS: Final = (
    "svm",
    "basic",
    "document_lstm",
    "headline",
    "document_encoding",
    "crf_fine",
    "crf_coarse",
)
"""The variants of Choubey et al. (2020), in the order of its tables."""

PROFILER_VARIANTS: Final = Registry(
    "profiler_variants",
    ProfilerVariant,
    {
        name: f"{__name__}:{name.upper()}"
        for name in (*PAPER_VARIANTS, "pooled", "attentive", "direct")
    },
)
