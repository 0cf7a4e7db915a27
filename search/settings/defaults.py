"""The defaults that were current when a search started.

They are stored with its settings, so that the same command resumes the search under a later
release with different defaults.
"""

from collections.abc import Iterable, Mapping
from typing import Self

from newstune.core.config import (
    Config,
    JsonObject,
    RawContent,
    flatten_dict,
    read_yaml,
    unflatten_dict,
)
from newstune.models.config import ModelConfig
from newstune.pipeline.config import STAGE_CONFIGS
from newstune.search.settings.config_lookup import PRESET_DIRECTORY


class SearchDefaults(Config):
    """Each search's default preset, and each model's default config."""

    searches: dict[str, JsonObject] = {}
    models: dict[str, JsonObject] = {}

    @classmethod
    def from_current_version(cls, preset_names: Iterable[str], model_kinds: Iterable[str]) -> Self:
        """Return this release's defaults for the given presets and model kinds."""
        searches = {name: _read_preset(name) for name in preset_names}
        models = {kind: STAGE_CONFIGS[kind]().dump() for kind in model_kinds}
        return cls.parse({"searches": searches, "models": models}, PRESET_DIRECTORY)

    def get_preset(self, preset_name: str) -> RawContent:
        """Return a copy of a search's default preset."""
        preset = self.searches.get(preset_name) or _read_preset(preset_name)
        return unflatten_dict({}, base=preset)

    def fill_model_config(self, model_kind: str, overrides: Mapping[str, object]) -> RawContent:
        """Merge a model's defaults, its variant's defaults and `overrides`, in that order."""
        config_class: type[ModelConfig] = STAGE_CONFIGS[model_kind]
        values = flatten_dict(self.models.get(model_kind, {}))
        variant = overrides.get("variant")
        if isinstance(variant, str):
            values |= flatten_dict(config_class.get_variant_defaults(variant))
        return unflatten_dict(flatten_dict(overrides), base=unflatten_dict(values))


def _read_preset(name: str) -> RawContent:
    return read_yaml(PRESET_DIRECTORY / f"{name}.yaml")
