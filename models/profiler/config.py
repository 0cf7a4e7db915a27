"""The profiler's config classes."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Annotated, Final, Literal, Self

from pydantic import (
    Field,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from newstune.core.config import Config, JsonObject
from newstune.core.content_types import CONTENT_TYPES
from newstune.core.labels import Labels
from newstune.core.registry import PluginRequirements
from newstune.models.config import FineTunableConfig
from newstune.models.encoder.config import CompactCacheSpec, EncoderConfig, EncoderSpec
from newstune.models.plugin_options import RegisteredName, resolve_options
from newstune.models.profiler.variants import PROFILER_VARIANTS, ProfilerVariant

Task = Literal["content", "speech"]

SPEECH_CLASSES: Final = ("not_speech", "speech")

_MIN_REDUCED_BATCH_SIZE = 4
_ENSEMBLE_KEYS = ("encoder", "task", "labels", "ensemble")


class EnsembleMember(Config):
    """One profiler of an ensemble.

    Attributes:
        weight: The member's relative weight in the mean of the probabilities.
        seed: An offset that is added to the ensemble's seed.
        config: The member's config.
    """

    weight: PositiveFloat = 1
    seed: NonNegativeInt = 0
    config: ProfilerConfig


class ProfilerConfig(FineTunableConfig):
    """The config of a profiler. The variants of Choubey et al. (2020) default to its settings.

    Attributes:
        variant: The architecture: a built-in variant or one from a plugin.
        task: `content` classifies sentences by content type, and `speech` as speech or not.
        labels: Custom sentence labels that replace the nine content types.
        width: The hidden size. Sentence vectors have `2 * width` features.
        epochs: The maximum number of training epochs.
        dropout: The dropout probability in the hidden layers.
        input_dropout: The dropout probability on the encoder's vectors.
        token_layer: Which of `encoder.layers` provides the token vectors, counted from the top (1).
            The default is the mean of all. If it is set, a fine-tuned encoder uses its top layer.
        heads: The number of attention heads in the variants `attentive` and `direct`.
        cues: Whether to add features for each sentence's position, dates, quotes and word overlap
            with the lead.
        balance: The strength of logit adjustment. At 1, predictions ignore the class priors.
        speech_weight: The loss weight of the auxiliary speech task, where speech is labelled.
        smoothing: The label smoothing factor.
        f1_weight: The loss weight of the batch's soft macro F1, computed from probabilities.
        least_steps: The minimum number of steps per epoch. On a small corpus, the batch size is
            reduced to reach it, but not below 4.
        svm_c: The regularization parameter C of the variant `svm`.
        options: The settings that a plugin variant declares.
        ensemble: Profilers whose probabilities are averaged. Each has a separate config, so of the
            other keys only `task` and `labels` apply.
    """

    STACK_KEY_FIELDS = (
        "encoder",
        "extra_encoders",
        "token_layer",
        "variant",
        "width",
        "heads",
        "cues",
        "batch_size",
        "least_steps",
    )

    variant: Annotated[str, RegisteredName(PROFILER_VARIANTS)] = "attentive"
    task: Task = "content"
    labels: Labels | None = None
    width: int = Field(64, ge=1, le=8192)
    epochs: PositiveInt = 8
    dropout: float = Field(0.2, ge=0, lt=1)
    input_dropout: float = Field(0.55, ge=0, lt=1)
    token_layer: PositiveInt | None = None
    heads: int = Field(1, ge=1, le=64)
    cues: bool = True
    balance: float = Field(0.3, ge=0, le=2)
    speech_weight: NonNegativeFloat = 0.3
    smoothing: float = Field(0.05, ge=0, lt=1)
    f1_weight: NonNegativeFloat = 0
    least_steps: PositiveInt = 1
    svm_c: PositiveFloat = 10
    options: dict[str, JsonValue] = Field({}, validate_default=True)
    ensemble: tuple[EnsembleMember, ...] = ()

    @property
    def metric(self) -> str:
        return "macro_f1" if self.task == "content" else "f1"

    @property
    def classes(self) -> tuple[str, ...]:
        """The class labels, in the order of the profiler's outputs."""
        if self.task == "speech":
            return SPEECH_CLASSES
        return self.labels or CONTENT_TYPES

    @property
    def variant_spec(self) -> ProfilerVariant:
        """The `ProfilerVariant` that `variant` names."""
        return PROFILER_VARIANTS[self.variant]

    @classmethod
    def from_ensemble_members(cls, members: Sequence[EnsembleMember]) -> Self:
        """Return the config of an ensemble of `members`."""
        first_config = members[0].config
        shared_fields = {
            "encoder": first_config.encoder,
            "task": first_config.task,
            "labels": first_config.labels,
        }
        return cls.parse(shared_fields | {"ensemble": members}, "ensemble")

    def get_member_configs(self) -> list[ProfilerConfig]:
        """Return the configs of the ensemble's members, or `[self]` if it is not an ensemble."""
        return [member.config for member in self.ensemble] or [self]

    def get_required_plugins(self) -> PluginRequirements:
        variants = [config.variant for config in self.get_member_configs()]
        return PROFILER_VARIANTS.get_required_plugins(variants)

    def check_installed(self) -> None:
        for config in self.get_member_configs():
            config.variant_spec.check_installed()

    @property
    def compact_spec(self) -> CompactCacheSpec:
        return CompactCacheSpec(
            self.token_layer, has_means=self.variant_spec.sentence_encoder != "tokens"
        )

    def get_batch_size(self, document_count: int) -> int:
        return min(
            self.batch_size, max(document_count // self.least_steps, _MIN_REDUCED_BATCH_SIZE)
        )

    def get_encoders(self) -> list[EncoderSpec]:
        encoders = []
        for config in self.get_member_configs():
            # A plugin may read every output layer, unless `token_layer` is set.
            reads_one_layer = config.variant in PROFILER_VARIANTS.built_in or config.token_layer
            for encoder in (config.encoder, *config.extra_encoders):
                if reads_one_layer and not encoder.trained_layers:
                    encoders.append(EncoderSpec(encoder, config.compact_spec))
                else:
                    encoders.append(EncoderSpec(encoder))
        return list(dict.fromkeys(encoders))

    def map_encoders(self, transform: Callable[[EncoderConfig], EncoderConfig]) -> Self:
        if self.ensemble:
            members = []
            for member in self.ensemble:
                config = member.config.map_encoders(transform)
                members.append(member.model_copy(update={"config": config}))
            first_encoder = members[0].config.encoder
            return self.model_copy(update={"encoder": first_encoder, "ensemble": tuple(members)})
        return super().map_encoders(transform)

    def get_stack_key(self) -> Hashable | None:
        if self.ensemble or self.encoder.trained_layers or not self.variant_spec.is_stackable:
            return None
        has_probe = not self.speech_weight
        return (
            self.task,
            self.labels,
            has_probe,
            *(getattr(self, key) for key in self.STACK_KEY_FIELDS),
        )

    @classmethod
    def get_variant_defaults(cls, variant: str) -> Mapping[str, JsonValue]:
        if variant not in PROFILER_VARIANTS:
            return {}
        return PROFILER_VARIANTS[variant].defaults

    @field_validator("options")
    @classmethod
    def _resolve_options(cls, overrides: JsonObject, info: ValidationInfo) -> JsonObject:
        if "variant" not in info.data:  # `variant` failed validation
            return overrides
        return resolve_options(overrides, PROFILER_VARIANTS, [info.data["variant"]])

    @model_serializer(mode="wrap")
    def _omit_unused_keys(self, serialize: SerializerFunctionWrapHandler) -> JsonObject:
        content: JsonObject = serialize(self)
        if not self.ensemble:
            return content
        return {key: value for key, value in content.items() if key in _ENSEMBLE_KEYS}

    @model_validator(mode="after")
    def _check_ensemble(self) -> Self:
        for member in self.ensemble:
            if member.config.ensemble:
                raise ValueError("ensemble: a member cannot be an ensemble itself")
            if (member.config.task, member.config.labels) != (self.task, self.labels):
                raise ValueError("ensemble: each member needs the ensemble's `task` and `labels`")
        return self

    @model_validator(mode="after")
    def _check_decoder(self) -> Self:
        if self.labels and self.variant_spec.decoder == "crf_coarse":
            raise ValueError(
                f"the variant {self.variant} needs the coarse classes of the nine content types, "
                "so it cannot be used with `labels`. Use another variant, such as crf_fine."
            )
        return self
