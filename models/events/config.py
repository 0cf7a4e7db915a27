"""Configs of the pair, singleton and trigger models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Final, Literal, Self

from pydantic import (
    Field,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from newstune.core.config import JsonObject
from newstune.core.registry import PluginRequirements
from newstune.models.config import PAPER_HYPERPARAMETERS, FineTunableConfig, ModelConfig
from newstune.models.encoder.config import EncoderSpec
from newstune.models.events.pair_features import PAIR_FEATURES
from newstune.models.plugin_options import RegisteredName, resolve_options
from newstune.storage.paths import LocalPath

Decoding = Literal["pairs", "vote_max", "vote_sum", "structure"]
_GroupName = Annotated[str, RegisteredName(PAIR_FEATURES)]

DEFAULT_FEATURE_GROUPS: Final = ("lexical", "discourse", "vectors", "ontology")
"""The default feature groups, which need no optional dependencies."""

LINGUISTIC_FEATURE_GROUPS: Final = ("syntactic", "arguments", "wordnet")
"""The feature groups that need spaCy or WordNet."""

_ARAKI_DEFAULTS: Final[JsonObject] = {
    "features": [*DEFAULT_FEATURE_GROUPS, *LINGUISTIC_FEATURE_GROUPS],
    "decoding": "vote_sum",
    "cost_fc": 2,
    "cost_sp": 3,
}
_JOINT_DEFAULTS: Final[JsonObject] = {"encoder": {"trained_layers": 4}}
_FILE_KEYS = ("verbocean", "schemas")  # paths for the feature groups of the same names


class PairConfig(FineTunableConfig):
    """Config of the mention pair classifier: coreferent, parent and child, sisters, or unrelated.

    Attributes:
        variant: `neural` is the pair network. `araki` is the logistic regression with MetaCost of
            Araki et al. (2014).
        features: The feature groups. `syntactic`, `arguments` and `wordnet` need the `linguistic`
            extra.
        verbocean: The path of the VerbOcean file, for the feature group `verbocean`.
        schemas: The path of a narrative schemas file, for the feature group `schemas`.
        width: The hidden size.
        dropout: The dropout rate of a pair's hidden state.
        input_dropout: The dropout rate of the encoder's vectors.
        mention_dropout: The dropout rate of a mention's hidden state. Null means `input_dropout`.
        upper_layers: Whether to average only the upper half of the encoder's layers for a mention
            and its sentence.
        reach: The context window, in tokens on each side of a mention. 0 disables the context
            vector.
        epochs: The number of training epochs.
        batch_size: The number of documents per batch.
        learning_rate: The optimizer's learning rate.
        weight_decay: The optimizer's weight decay.
        rounds: The number of updates of each pair's state from the triangles that contain it.
        singleton_weight: The loss weight of the auxiliary task that classifies mentions as linked,
            singleton or spurious. 0 disables the task.
        cost_fc: The cost of a missed coreferent pair, relative to a false positive.
        cost_sp: The cost of a missed parent-child pair, relative to a false positive.
        cost_ss: The cost of a missed sister pair, relative to a false positive.
        decoding: `pairs` labels each pair independently. `vote_max` and `vote_sum` add the paper's
            parent voting (options 1 and 2). `structure` decodes one consistent structure.
        regularization: The inverse strength of the logistic regression's L2 penalty.
        bags: The number of MetaCost's bootstrap samples.
        options: The settings declared by plugin feature groups.
    """

    variant: Literal["neural", "araki"] = "neural"
    features: tuple[_GroupName, ...] = Field(DEFAULT_FEATURE_GROUPS, min_length=1)
    verbocean: LocalPath | None = None
    schemas: LocalPath | None = None
    width: int = Field(96, ge=1, le=8192)
    dropout: float = Field(0.3, ge=0, lt=1)
    input_dropout: float = Field(0.7, ge=0, lt=1)
    mention_dropout: float | None = Field(0.2, ge=0, lt=1)
    upper_layers: bool = True
    reach: NonNegativeInt = 3
    epochs: PositiveInt = 14
    batch_size: PositiveInt = 2
    learning_rate: PositiveFloat = 1.5e-3
    weight_decay: NonNegativeFloat = 0.1
    rounds: NonNegativeInt = 1
    singleton_weight: NonNegativeFloat = 0
    cost_fc: PositiveFloat = 1.3
    cost_sp: PositiveFloat = 2.5
    cost_ss: PositiveFloat = 5
    decoding: Decoding = "pairs"
    regularization: PositiveFloat = 1
    bags: PositiveInt = 10
    options: dict[str, JsonValue] = Field({}, validate_default=True)

    @property
    def metric(self) -> str:
        return "blanc"

    def get_encoders(self) -> list[EncoderSpec]:
        """Return the frozen encoders, then the frozen lower layers of a fine-tuned one, if any."""
        frozen = [
            EncoderSpec(encoder) for encoder in (self.encoder.to_frozen(), *self.extra_encoders)
        ]
        return [*frozen, EncoderSpec(self.encoder)] if self.encoder.trained_layers else frozen

    def get_required_plugins(self) -> PluginRequirements:
        return PAIR_FEATURES.get_required_plugins(self.features)

    def check_installed(self) -> None:
        for name in self.features:
            load_resources = PAIR_FEATURES[name].load_resources
            if load_resources:
                load_resources(self)

    def pin_revisions(self) -> Self:
        paths = {}
        for key in _FILE_KEYS:
            path = getattr(self, key)
            if path:
                paths[key] = str(Path(path).expanduser().resolve())
        return super().pin_revisions().model_copy(update=paths)

    @classmethod
    def get_variant_defaults(cls, variant: str) -> Mapping[str, JsonValue]:
        return _ARAKI_DEFAULTS if variant == "araki" else {}

    @field_validator("options")
    @classmethod
    def _resolve_options(cls, overrides: JsonObject, info: ValidationInfo) -> JsonObject:
        if "features" not in info.data:  # `features` failed validation
            return overrides
        return resolve_options(overrides, PAIR_FEATURES, info.data["features"])

    @model_validator(mode="after")
    def _check_variant(self) -> Self:
        if self.variant == "araki":
            self.check_encoder_frozen("the variant araki")
        return self

    @model_validator(mode="after")
    def _check_files(self) -> Self:
        for key in _FILE_KEYS:
            if key in self.features and not getattr(self, key):
                raise ValueError(f"features includes {key}, so the key {key} must be a file path")
        return self


class SingletonConfig(ModelConfig):
    """Config of the classifier that predicts whether a mention corefers with no other.

    Attributes:
        variant: `light` uses the mention's vectors, its similarity to the other mentions, and its
            sentence's content type. `paper` uses a word BiLSTM and the profiler's sentence states.
        width: The hidden size.
        dropout: The dropout rate.
        epochs: The number of training epochs.
    """

    variant: Literal["light", "paper"] = "light"
    width: int = Field(64, ge=1, le=8192)
    dropout: float = Field(0.5, ge=0, lt=1)
    epochs: PositiveInt = 6

    @classmethod
    def get_variant_defaults(cls, variant: str) -> Mapping[str, JsonValue]:
        return PAPER_HYPERPARAMETERS if variant == "paper" else {}

    @model_validator(mode="after")
    def _check_encoder(self) -> Self:
        self.check_encoder_frozen("the singleton model")
        return self


class TriggerConfig(FineTunableConfig):
    """Config of the event mention detector. It also predicts types and realis, where annotated.

    Attributes:
        variant: `spans` scores each span of words as a whole. `joint` also scores pairs of
            mentions, and fine-tunes the encoder for both tasks. `tags` assigns a BIO tag to each
            word, and one type to each span.
        dropout: The dropout rate of the hidden states.
        input_dropout: The dropout rate of the encoder's vectors. `tags` uses `dropout` instead.
        epochs: The number of training epochs.
        batch_size: The number of documents per batch.
        weight_decay: The optimizer's weight decay.
        threshold: The minimum probability of a detected mention. A weight search selects its own
            threshold.
        pair_weight: The weight of the pair loss in the variant `joint`.
    """

    variant: Literal["spans", "joint", "tags"] = "spans"
    dropout: float = Field(0.2, ge=0, lt=1)
    input_dropout: float = Field(0.3, ge=0, lt=1)
    epochs: PositiveInt = 5
    batch_size: PositiveInt = 4
    weight_decay: NonNegativeFloat = 0.1
    threshold: float = Field(0.4, ge=0.01, lt=1)
    pair_weight: PositiveFloat = 1

    @property
    def metric(self) -> str:
        return "mention_f1"

    @classmethod
    def get_variant_defaults(cls, variant: str) -> Mapping[str, JsonValue]:
        return _JOINT_DEFAULTS if variant == "joint" else {}

    @model_validator(mode="after")
    def _check_variant(self) -> Self:
        if self.variant == "tags":
            self.check_encoder_frozen("the variant tags")
        return self
