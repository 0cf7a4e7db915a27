"""The base class of all search settings, which merges a YAML file, options and defaults."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveInt, model_validator
from pydantic.json_schema import SkipJsonSchema

from newstune.core.config import FORMAT_VERSION, Config, RawContent, get_section, unflatten_dict
from newstune.core.errors import InputError
from newstune.search.settings.config_lookup import find_config
from newstune.search.settings.defaults import SearchDefaults
from newstune.search.settings.options import SearchOption, get_options
from newstune.storage.migrations.runner import read_and_migrate
from newstune.storage.paths import CORPUS_NAMES, normalize_corpus_reference

_SECONDS_PER_UNIT = {"h": 3600, "m": 60, "s": 1}

CORPUS_OPTION = SearchOption(
    str, f"{', '.join(CORPUS_NAMES)}, or a directory, zip archive or file."
)
ENCODER_HELP = "A transformers encoder, by name or directory."


def _parse_duration(raw_value: object) -> object:
    if not isinstance(raw_value, str):
        return raw_value
    if not re.fullmatch(r"(\s*\d+(\.\d+)?\s*(h|min|m|s))+\s*", raw_value.lower()):
        raise ValueError(f"{raw_value!r} is not a duration like 90s, 30m or 1h30m")
    parts = re.findall(r"([\d.]+)\s*([hms])", raw_value.lower())
    return sum(float(number) * _SECONDS_PER_UNIT[unit] for number, unit in parts)


Duration = Annotated[
    float, Field(gt=0), BeforeValidator(_parse_duration, json_schema_input_type=float | str)
]


def build_default_directory(search_kind: str, corpus_or_file: str) -> Path:
    """Return `runs/<search_kind>-<name of the corpus or file>`."""
    stem = re.sub(r"[^\w.-]", "_", Path(normalize_corpus_reference(corpus_or_file)).stem)
    return Path("runs", f"{search_kind}-{stem}")


class SearchConfig(Config):
    """The settings that all searches share.

    Attributes:
        format_version: The version of the file format.
        defaults: The presets and model defaults that were current when the search started.
    """

    KIND: ClassVar[str]
    PRESET_NAMES: ClassVar[tuple[str, ...]] = ()
    """The names of the presets that provide its defaults."""
    MODEL_KINDS: ClassVar[tuple[str, ...]] = ()
    """The models whose default configs it uses."""

    format_version: int = FORMAT_VERSION
    cpus: Annotated[
        PositiveInt, SearchOption(int, "CPU cores and threads per trial (default: 1).")
    ] = 1
    gpus: Annotated[
        NonNegativeFloat | None,
        SearchOption(
            float, "GPUs per trial. By default 4 trials share a GPU, unless they need more."
        ),
    ] = None
    defaults: SkipJsonSchema[SearchDefaults] = Field(SearchDefaults(), exclude=True, repr=False)

    @classmethod
    def load(
        cls,
        file: str | Path | None,
        options: Mapping[str, object],
        defaults: SearchDefaults | None = None,
    ) -> Self:
        """Read the settings from a file or preset, and apply `options`.

        Args:
            file: A path, a preset name, or None for the default settings.
            options: Overrides of the file's values, by option name or dotted key. None is ignored.
            defaults: The stored defaults of a search that is resumed. None uses the current ones.

        Raises:
            InputError: If `file` is missing or is a search's result, or if a value is invalid.
        """
        path = find_config(file) if file else None
        content = read_and_migrate(path) if path else {}
        if "provenance" in content:
            raise InputError(f"{path} is a search's result. Use it with `train` or --start-from.")
        if "settings" in content and content.get("kind") == cls.KIND:  # a stored `search.yaml`
            stored_settings = get_section(content, "settings")
            overrides = cls._resolve_option_keys(options)
            return cls.parse(unflatten_dict(overrides, base=stored_settings), path)
        return cls.from_content(content, options, path, defaults)

    @classmethod
    def from_content(
        cls,
        content: Mapping[str, object],
        options: Mapping[str, object],
        path: Path | None = None,
        defaults: SearchDefaults | None = None,
    ) -> Self:
        """Merge a file's `content`, `options` and `defaults`, and validate the result.

        Args:
            path: The file that `content` was read from, for error messages.

        Raises:
            InputError: If a value is invalid or could never take effect.
        """
        location = path or f"search {cls.KIND}"
        if defaults is None and "defaults" in content:
            defaults = SearchDefaults.parse(content["defaults"], location)
        if defaults is None:
            defaults = SearchDefaults.from_current_version(cls.PRESET_NAMES, cls.MODEL_KINDS)

        # A file may give an option by its short name too, such as `task` for `fixed.task`.
        by_short_name = {
            key: value
            for key, value in content.items()
            if cls._resolve_option_key(key, value) != key
        }
        by_full_key = {key: value for key, value in content.items() if key not in by_short_name}
        overrides = cls._resolve_option_keys(by_short_name) | cls._resolve_option_keys(options)

        merged = cls._merge_with_defaults(by_full_key, overrides, defaults)
        settings = cls.parse(merged | {"defaults": defaults}, location)
        errors = settings._find_ineffective_values()
        if errors:
            raise InputError("\n  ".join([f"{location}:", *errors]))
        return settings

    @classmethod
    def _resolve_option_keys(cls, options: Mapping[str, object]) -> RawContent:
        """Drop the options that are None, and map each other option's name to its dotted key."""
        return {
            cls._resolve_option_key(name, value): value
            for name, value in options.items()
            if value is not None
        }

    @classmethod
    def _resolve_option_key(cls, name: str, value: object) -> str:
        option = get_options(cls).get(name)
        if option is None or option.key is None or isinstance(value, Mapping):
            return name
        return option.key

    @classmethod
    def _merge_with_defaults(
        cls, content: RawContent, options: RawContent, defaults: SearchDefaults
    ) -> RawContent:
        """Merge `options` into `content`, and add the defaults that depend on other settings."""
        return unflatten_dict(options, base=content)

    def _find_ineffective_values(self) -> list[str]:
        """Return an error for each value that cannot take effect. Stored settings skip this."""
        return []

    def get_extensible_keys(self, previous: Self) -> set[str]:
        """Return the keys that may differ from `previous` without invalidating its results."""
        return set()

    def get_default_directory(self) -> Path:
        """Return the search directory to use if `--out` is not given."""
        raise NotImplementedError

    @model_validator(mode="after")
    def _check_gpus(self) -> Self:
        if self.gpus and self.gpus > 1:
            raise ValueError(
                f"gpus must be <= 1, since a trial uses at most one GPU, got {self.gpus:g}"
            )
        return self
