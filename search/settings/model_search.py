"""The settings of the profiler, pair and trigger searches: the search space and the limits."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from newstune.core.config import JsonObject, RawContent, flatten_dict, get_section, unflatten_dict
from newstune.core.labels import Labels
from newstune.core.registry import PluginRequirements, merge_plugin_requirements, require_plugins
from newstune.models.config import FineTunableConfig, ModelConfig
from newstune.models.encoder.config import SMALL_ENCODER, EncoderSpec
from newstune.models.events.config import PairConfig, TriggerConfig
from newstune.models.profiler.config import ProfilerConfig, Task
from newstune.search.settings.base import (
    CORPUS_OPTION,
    ENCODER_HELP,
    Duration,
    SearchConfig,
    build_default_directory,
)
from newstune.search.settings.config_lookup import find_best_config
from newstune.search.settings.defaults import SearchDefaults
from newstune.search.settings.options import SearchOption
from newstune.search.settings.space import DistributionOrChoices, enumerate_example_points
from newstune.search.settings.space_validation import (
    find_condition_errors,
    find_space_errors,
    find_start_errors,
)
from newstune.storage.migrations.runner import read_and_migrate

DEFAULT_BUDGET_SECONDS = 30 * 60
_SAMPLE_TRIALS = 6
_ENCODER_KEYS = ("encoder.name", "extra_encoders")


class SearchLimitsConfig(SearchConfig):
    """The settings that limit a search: the number of configs, the time and the seeds."""

    trials: Annotated[
        PositiveInt | None, Field(le=100_000), SearchOption(int, "The number of configs to try.")
    ] = None
    budget: Annotated[
        Duration | None,
        SearchOption(
            str,
            "Total time over all runs of this search, such as 90s or 2h. Encoding is not counted "
            "(default: 30m, unless trials is set).",
        ),
    ] = None
    seeds: Annotated[
        PositiveInt | None,
        Field(le=1000),
        SearchOption(
            int, "Train every config with this many seeds, instead of racing the configs."
        ),
    ] = None

    def get_extensible_keys(self, previous: Self) -> set[str]:
        """`trials` and `budget` may each increase, or replace the other."""
        limits = {
            "trials": (self.trials, previous.trials),
            "budget": (self.budget, previous.budget),
        }
        return {
            key
            for key, (new_limit, old_limit) in limits.items()
            if not (new_limit and old_limit and new_limit < old_limit)
        }


class ModelSearchConfig(SearchLimitsConfig):
    """The settings of a search over a model's config.

    Attributes:
        max_seeds: The maximum number of seeds per config in a race.
        finalists: The number of top configs that are retrained on fresh seeds, which select the
            winner.
        fresh_seeds: The number of fresh seeds per finalist. The default is `seeds` if set, and
            otherwise 5. A short budget reduces it. A nested search has no finalists, and this is
            its ensemble size, with a default of 3.
        sampler: How configs are proposed: by Optuna's TPE, or by random sampling.
        sampler_seed: The random seed of the sampler.
        fixed: Values of the config keys that are not searched.
        space: By config key, the choices or the range to search.
    """

    MODEL_CONFIG_CLASS: ClassVar[type[FineTunableConfig]]

    corpus: Annotated[str, CORPUS_OPTION]
    encoder: Annotated[
        str | None, Field(exclude=True), SearchOption(str, ENCODER_HELP, key="fixed.encoder.name")
    ] = None
    max_seeds: PositiveInt = Field(5, le=1000)
    finalists: PositiveInt = 3
    fresh_seeds: PositiveInt | None = None
    sampler: Literal["tpe", "random"] = "tpe"
    sampler_seed: int = Field(0, ge=0, lt=2**31)
    start_from: Annotated[
        list[JsonObject],
        SearchOption(
            list[str], "Configs to try first. As an option, an earlier best.yaml; repeatable."
        ),
    ] = []
    fixed: JsonObject = {}
    space: dict[str, DistributionOrChoices]

    @classmethod
    def _merge_with_defaults(
        cls, content: RawContent, options: RawContent, defaults: SearchDefaults
    ) -> RawContent:
        options = dict(options)
        starts = options.pop("start_from", [])
        encoder_space = _pop_encoder_space(options)
        if "trials" in options or "budget" in options:  # either replaces both of the file's
            content = {key: content[key] for key in content if key not in ("trials", "budget")}
        preset = cls._get_applicable_preset(content, options, defaults)
        merged = unflatten_dict(options, base=preset | content)
        if not isinstance(merged.get("space"), dict):
            return merged  # validation reports the error
        if not isinstance(merged.get("fixed", {}), dict):
            return merged

        fixed = flatten_dict(get_section(merged, "fixed"))
        not_searched = _get_user_fixed_keys(content, options)
        is_sample = str(merged["corpus"]).lower() == "sample"
        has_default_space = "space" not in content and "space" not in options
        has_chosen_encoder = is_sample or _has_chosen_encoder(fixed, encoder_space)
        if has_default_space and has_chosen_encoder:
            not_searched |= {key for key in _ENCODER_KEYS if f"space.{key}" not in options}
        space = dict(encoder_space)
        for key, distribution in get_section(merged, "space").items():
            if key not in not_searched:
                space.setdefault(key, distribution)
        if is_sample:
            if "encoder.name" not in space:
                fixed.setdefault("encoder.name", SMALL_ENCODER)
            if not merged.get("budget"):
                merged.setdefault("trials", _SAMPLE_TRIALS)
        if not merged.get("trials"):
            merged.setdefault("budget", DEFAULT_BUDGET_SECONDS)

        file_starts = merged.get("start_from", [])
        if starts and isinstance(file_starts, list):
            option_starts = starts if isinstance(starts, list | tuple) else [starts]
            merged["start_from"] = [*map(cls._read_start, option_starts), *file_starts]
        return merged | {"fixed": fixed, "space": space}

    @classmethod
    def _get_applicable_preset(
        cls, content: RawContent, options: RawContent, defaults: SearchDefaults
    ) -> RawContent:
        """Return the default preset, without the space and starting points that are overridden."""
        preset = defaults.get_preset(cls.KIND)
        if "space" in content or "space" in options:
            return {"corpus": preset["corpus"]}
        overridden_keys = {key.removeprefix("space.").partition(".")[0] for key in options}
        starts = preset.get("start_from")
        for start in starts if isinstance(starts, list) else []:
            for key in overridden_keys:
                start.pop(key, None)
        return preset

    @classmethod
    def _read_start(cls, start: object) -> object:
        """Return the config values of the `best.yaml` at `start`, or `start` if not a path."""
        if not isinstance(start, str | os.PathLike):
            return start
        path = find_best_config(Path(start))
        content = read_and_migrate(path)
        require_plugins(content.get("plugins"), ["profiler_variants", "pair_features"], path)
        config = cls.MODEL_CONFIG_CLASS.parse(content.get("config"), f"{start}: config")
        if isinstance(config, ProfilerConfig):
            # For an ensemble, this is the member with the largest weight.
            config = config.get_member_configs()[0]
        encoder_names = [encoder.name for encoder in config.extra_encoders]  # as a space lists them
        return flatten_dict(config.dump()) | {"extra_encoders": encoder_names}

    @model_validator(mode="after")
    def _check_space(self) -> Self:
        errors = find_space_errors(self.MODEL_CONFIG_CLASS, self.fixed, self.space)
        if errors:
            raise ValueError("\n  ".join(errors))
        return self

    def _find_ineffective_values(self) -> list[str]:
        return [
            *find_start_errors(self.MODEL_CONFIG_CLASS, self.start_from),
            *find_condition_errors(self.MODEL_CONFIG_CLASS, self.space),
        ]

    def get_extensible_keys(self, previous: Self) -> set[str]:
        """The space may also grow. Earlier configs keep the default value of a new key."""
        keys = super().get_extensible_keys(previous)
        space = self.space
        is_wider = all(
            key in space and space[key].is_superset_of(old_distribution)
            for key, old_distribution in previous.space.items()
        )
        if is_wider and space != previous.space:
            keys |= {"space", "start_from"}
        return keys

    @property
    def creates_splits(self) -> bool:
        """Whether a corpus without splits is split, instead of being used whole for training."""
        return False

    def get_default_directory(self) -> Path:
        return build_default_directory(self.KIND, self.corpus)

    def build_config(self, values: Mapping[str, object]) -> ModelConfig:
        """Return the complete model config for the point `values` of the space."""
        overrides = {**self.fixed, **values}
        return self.MODEL_CONFIG_CLASS.parse(
            self.defaults.fill_model_config(self.KIND, overrides), "config"
        )

    def enumerate_configs(self, *fields: str, has_gpus: bool = True) -> list[ModelConfig]:
        """Return a config for each combination of values that the space allows for `fields`.

        A range contributes its two bounds.

        Args:
            fields: Top-level keys of the model config.
            has_gpus: Whether to include the keys that have `needs_gpu`.
        """
        space = {}
        for key, distribution in self.space.items():
            if key.partition(".")[0] in fields and (has_gpus or not distribution.needs_gpu):
                space[key] = distribution
        other_values = flatten_dict(self.build_config({}).dump())
        for key in self.space:
            if key.partition(".")[0] not in fields:
                other_values.pop(key, None)
        return list(map(self.build_config, enumerate_example_points(space, other_values)))

    def get_encoders(self, has_gpus: bool = True) -> list[EncoderSpec]:
        """Return every encoder that a config of the space can use."""
        encoders = []
        fields = ("encoder", "extra_encoders", "token_layer", "variant")
        for config in self.enumerate_configs(*fields, has_gpus=has_gpus):
            encoders += config.get_encoders()
        return list(dict.fromkeys(encoders))

    def _enumerate_component_configs(self) -> list[ModelConfig]:
        return [*self.enumerate_configs("variant"), *self.enumerate_configs("features")]

    def get_required_plugins(self) -> PluginRequirements:
        """Return every plugin that a config of the space can use."""
        return merge_plugin_requirements(
            *(config.get_required_plugins() for config in self._enumerate_component_configs())
        )

    def check_installed(self) -> None:
        """Raise `InputError` if the space needs a library or resource that is not installed."""
        for config in self._enumerate_component_configs():
            config.check_installed()


def _pop_encoder_space(options: RawContent) -> RawContent:
    """Remove and return options such as `space.encoder.name`, whose space key contains a dot."""
    keys = [key for key in options if key.startswith("space.encoder.") and key.count(".") == 2]
    return {key.removeprefix("space."): options.pop(key) for key in keys}


def _has_chosen_encoder(fixed: RawContent, encoder_space: RawContent) -> bool:
    """Return whether the user specified an encoder, or a variant that uses none."""
    user_values = fixed | encoder_space
    encoder_keys = ("encoder.name", "encoder.revision", "encoder.layers")
    return any(key in user_values for key in encoder_keys) or fixed.get("variant") == "svm"


def _get_user_fixed_keys(content: RawContent, options: RawContent) -> set[str]:
    """Return the keys to remove from the space. A file's `fixed` does not affect its own space."""
    keys = {key.removeprefix("fixed.") for key in options if key.startswith("fixed.")}
    if "space" not in content:
        keys |= flatten_dict(get_section(content, "fixed")).keys()
    return keys


class ProfilerSearchConfig(ModelSearchConfig):
    """The settings of a search over discourse profilers."""

    KIND = "profiler"
    MODEL_CONFIG_CLASS = ProfilerConfig
    PRESET_NAMES = ("profiler",)
    MODEL_KINDS = ("profiler",)

    task: Annotated[
        Task | None,
        Field(exclude=True),
        SearchOption(Task, "Predict content types (the default), or speech.", key="fixed.task"),
    ] = None
    labels: Annotated[
        Labels | None,
        Field(exclude=True),
        SearchOption(
            list[str],
            "Custom labels, instead of the content types.",
            key="fixed.labels",
            is_variadic=True,
        ),
    ] = None

    def _find_ineffective_values(self) -> list[str]:
        errors = super()._find_ineffective_values()
        for key in ("task", "labels"):
            if key in self.space:
                errors.append(
                    f"space -> {key}: their scores do not compare. Run a search for each."
                )
        if "ensemble" in self.space or self.fixed.get("ensemble"):
            errors.append("ensemble: a search selects its own. Pass this config to `train`.")
        return errors

    def build_config(self, values: Mapping[str, object]) -> ProfilerConfig:
        config = super().build_config(values)
        assert isinstance(config, ProfilerConfig)
        return config

    def get_default_directory(self) -> Path:
        name = "profiler" if self.build_config({}).task == "content" else "speech"
        return build_default_directory(name, self.corpus)


class PairSearchConfig(ModelSearchConfig):
    """The settings of a search over pair models.

    Attributes:
        nested: Use nested cross-validation on a corpus that has no splits. If false, splits are
            created.
        folds: The number of outer folds of the nested cross-validation.
    """

    KIND = "pairs"
    MODEL_CONFIG_CLASS = PairConfig
    PRESET_NAMES = ("pairs",)
    MODEL_KINDS = ("pairs",)

    nested: bool = True
    folds: int = Field(5, ge=3, le=20)

    @property
    def creates_splits(self) -> bool:
        return not self.nested


class TriggerSearchConfig(ModelSearchConfig):
    """The settings of a search over trigger detectors."""

    KIND = "triggers"
    MODEL_CONFIG_CLASS = TriggerConfig
    PRESET_NAMES = ("triggers",)
    MODEL_KINDS = ("triggers",)
