"""Config classes shared by all trained models. This module does not import torch."""

from collections.abc import Callable, Hashable, Mapping
from typing import Annotated, ClassVar, Final, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from newstune.core.config import Config, flatten_dict, unflatten_dict
from newstune.core.registry import PluginRequirements
from newstune.models.encoder.config import EncoderConfig, EncoderSpec

PAPER_HYPERPARAMETERS: Final[Mapping[str, JsonValue]] = {
    "width": 512,
    "dropout": 0.5,
    "epochs": 15,
    "batch_size": 1,
    "learning_rate": 5e-5,
    "weight_decay": 0,
    "schedule": "constant",
    "averaging": 0,
}
"""Training hyperparameters of Choubey et al. (2020), section 6.3."""


class ModelConfig(Config):
    """The size and the training hyperparameters of a network.

    Attributes:
        encoder: The pretrained encoder that provides the input vectors.
        width: The hidden size.
        dropout: The dropout probability in the hidden layers.
        epochs: The maximum number of training epochs.
        batch_size: The number of documents per training step.
        learning_rate: The AdamW learning rate.
        weight_decay: The AdamW weight decay.
        schedule: The learning rate schedule. `cosine` warms up, then decays to 0 by the last epoch.
        averaging: The time constant, in epochs, of an exponential moving average of the weights. 0
            disables averaging.
    """

    STACK_KEY_FIELDS: ClassVar[tuple[str, ...]] = ()
    """The config keys whose values must be equal within a stack."""

    encoder: EncoderConfig = EncoderConfig()
    width: int = Field(128, ge=1, le=8192)
    dropout: float = Field(0.3, ge=0, lt=1)
    epochs: PositiveInt = 10
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.05
    schedule: Literal["constant", "cosine"] = "cosine"
    averaging: NonNegativeFloat = 0

    @property
    def metric(self) -> str:
        """The name of the metric used to select the epoch and the config."""
        raise NotImplementedError

    def get_required_plugins(self) -> PluginRequirements:
        """Return the plugins that this config refers to."""
        return {}

    def check_installed(self) -> None:
        """Raise `InputError` if a required library or resource is missing."""

    def get_batch_size(self, document_count: int) -> int:
        """Return the effective batch size for a training set of `document_count` documents."""
        return self.batch_size

    def get_encoders(self) -> list[EncoderSpec]:
        """Return the model's encoders, in the order of an example's encodings."""
        return [EncoderSpec(self.encoder)]

    def map_encoders(self, transform: Callable[[EncoderConfig], EncoderConfig]) -> Self:
        """Return a copy with `transform` applied to every encoder config."""
        return self.model_copy(update={"encoder": transform(self.encoder)})

    def pin_revisions(self) -> Self:
        """Return a copy for training, with fixed encoder revisions and absolute paths."""
        return self.map_encoders(EncoderConfig.pin_revision)

    def get_stack_key(self) -> Hashable | None:
        """Return a key that is equal for configs that can share a stack; None if not stackable."""
        return None

    def check_encoder_frozen(self, model_name: str) -> None:
        """Raise a `ValueError` that names `model_name` if the encoder has trained layers."""
        if self.encoder.trained_layers:
            raise ValueError(
                f"{model_name} cannot train its encoder: encoder.trained_layers must be 0, "
                f"got {self.encoder.trained_layers}"
            )

    @classmethod
    def get_variant_defaults(cls, variant: str) -> Mapping[str, JsonValue]:
        """Return the values with which `variant` overrides the field defaults."""
        return {}

    @model_validator(mode="before")
    @classmethod
    def _fill_variant_defaults(cls, raw_config: object) -> object:
        if isinstance(raw_config, Mapping) and isinstance(raw_config.get("variant"), str):
            defaults = cls.get_variant_defaults(raw_config["variant"])
            merged = {**defaults, **raw_config}
            if "encoder" in defaults and isinstance(raw_config.get("encoder"), Mapping):
                return unflatten_dict(
                    flatten_dict(raw_config["encoder"], "encoder."),
                    base=merged | {"encoder": defaults["encoder"]},
                )
            return merged
        return raw_config

    def __hash__(self) -> int:
        # `options` is an unhashable dict, so it is excluded. `__eq__` still compares it.
        return hash(tuple(value for key, value in self if key != "options"))


def _expand_encoder_name(raw_value: object) -> object:
    return {"name": raw_value} if isinstance(raw_value, str) else raw_value


EncoderOrName = Annotated[
    EncoderConfig, BeforeValidator(_expand_encoder_name, json_schema_input_type=EncoderConfig | str)
]


class FineTunableConfig(ModelConfig):
    """Config of a model that can fine-tune its encoder and use additional encoders.

    Attributes:
        extra_encoders: Additional frozen encoders, whose vectors are used together with those of
            `encoder`.
        encoder_learning_rate: The learning rate of the encoder's top layer, if
            `encoder.trained_layers` is set.
        layer_decay: The ratio of each trained layer's learning rate to that of the layer above.
    """

    extra_encoders: tuple[EncoderOrName, ...] = ()
    encoder_learning_rate: PositiveFloat = 5e-5
    layer_decay: float = Field(0.9, gt=0, le=1)

    def get_encoders(self) -> list[EncoderSpec]:
        return [EncoderSpec(encoder) for encoder in (self.encoder, *self.extra_encoders)]

    def map_encoders(self, transform: Callable[[EncoderConfig], EncoderConfig]) -> Self:
        encoder = transform(self.encoder)
        extra_encoders = _deduplicate_encoders(encoder, tuple(map(transform, self.extra_encoders)))
        return self.model_copy(update={"encoder": encoder, "extra_encoders": extra_encoders})

    @field_validator("extra_encoders")
    @classmethod
    def _check_extra_encoders(
        cls, extra_encoders: tuple[EncoderConfig, ...], info: ValidationInfo
    ) -> tuple[EncoderConfig, ...]:
        if any(encoder.trained_layers for encoder in extra_encoders):
            raise ValueError(
                "extra encoders are frozen, so their trained_layers must be 0. "
                "Put the encoder to fine-tune under `encoder`."
            )
        if "encoder" not in info.data:  # `encoder` failed validation
            return extra_encoders
        return _deduplicate_encoders(info.data["encoder"], extra_encoders)


def _deduplicate_encoders(
    main_encoder: EncoderConfig, extra_encoders: tuple[EncoderConfig, ...]
) -> tuple[EncoderConfig, ...]:
    """Drop the extra encoders that repeat the name and window of an earlier encoder.

    A search space may offer the same encoder as both `encoder` and an extra encoder.
    """
    encoders_by_input: dict[tuple[str, int], EncoderConfig] = {}
    for encoder in (main_encoder, *extra_encoders):
        encoders_by_input.setdefault((encoder.name, encoder.window), encoder)
    _, *distinct_encoders = encoders_by_input.values()
    return tuple(distinct_encoders)
