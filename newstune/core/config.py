"""The base class of immutable, validated configs, and helpers for nested dictionaries.

Configs are stored as YAML 1.2, in which `1e-4` is a number.
"""

import io
from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Final, Self, cast

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import InitErrorDetails
from ruamel.yaml import YAML

from newstune.core.errors import InputError, format_suggestion
from newstune.core.file_io import read_text, write_text
from newstune.core.yaml_parsing import MAX_DEPTH, MAX_YAML_BYTES, parse_yaml

FORMAT_VERSION: Final = 3
"""The format version of stored configs, model directories and search directories."""

JsonObject = dict[str, JsonValue]

RawContent = dict[str, object]
"""The parsed content of a YAML or JSON file, before validation."""


def _is_empty(value: object) -> bool:
    return value is None or value == {}


OMIT_EMPTY: Final = Field(exclude_if=_is_empty)
"""Marks a field that is omitted from serialization if it is None or an empty mapping."""


class Config(BaseModel):
    """The immutable base class of all configs and stored records. It rejects unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="wrap")
    @classmethod
    def _suggest_keys(cls, raw_value: object, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Add the closest valid key to each unknown-key error."""
        try:
            return validate(raw_value)
        except ValidationError as error:
            error_details = cast(list[InitErrorDetails], error.errors())
            for detail in error_details:
                if detail["type"] == "extra_forbidden":
                    hint = format_suggestion(str(detail["loc"][-1]), cls.model_fields)
                    detail["type"] = "value_error"
                    detail["ctx"] = {"error": f"unknown key: {hint}"}
                elif detail["type"] == "invalid-json-value":  # pydantic cannot recreate this type
                    detail["type"] = "value_error"
                    detail["ctx"] = {"error": "expected text, a number, a list or a mapping"}
            raise ValidationError.from_exception_data(error.title, error_details) from None

    @classmethod
    def parse(cls, content: object, location: object, base_directory: Path | None = None) -> Self:
        """Validate `content`, and return it as a config.

        Args:
            content: The parsed YAML or JSON.
            location: The file or option that error messages name.
            base_directory: The directory of the export that `content` was read from. Relative
                paths are resolved from it.

        Raises:
            InputError: `content` is invalid. The message lists the errors.
        """
        try:
            return cls.model_validate(content, context=base_directory)
        except ValidationError as error:
            raise InputError.from_validation(location, error) from None

    @classmethod
    def parse_known_fields(
        cls, content: Mapping[str, object], location: object, base_directory: Path | None = None
    ) -> Self:
        """Parse `content` as `parse` does, ignoring keys that are not fields of this class."""
        known_fields = {key: value for key, value in content.items() if key in cls.model_fields}
        return cls.parse(known_fields, location, base_directory)

    def dump(self, base_directory: Path | None = None) -> JsonObject:
        """Return the fields as JSON values.

        Args:
            base_directory: The directory of an export. If it is given, paths become relative.
        """
        return self.model_dump(mode="json", context=base_directory)

    def with_overrides(
        self, overrides: Mapping[str, object], location: object = "settings"
    ) -> Self:
        """Return a validated copy with `overrides` applied.

        Args:
            overrides: New values by key. A dotted key such as `encoder.name` sets a nested field.
            location: The file or option that error messages name.

        Raises:
            InputError: The result is invalid.
        """
        return self.parse(unflatten_dict(overrides, base=self.dump()), location)


def read_yaml(path: Path) -> RawContent:
    """Read a YAML mapping without migrating it.

    Raises:
        InputError: The file is unreadable, is not a mapping, or has a newer format version.
    """
    content = parse_yaml(read_text(path, MAX_YAML_BYTES), path)
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected `key: value` lines")
    get_format_version(content, path)
    return content


def get_format_version(content: Mapping[str, object], location: object) -> int:
    """Return the `format_version` of `content`, which defaults to the current version.

    Raises:
        InputError: The version is not an integer from 1 to `FORMAT_VERSION`.
    """
    version = content.get("format_version", FORMAT_VERSION)
    if not isinstance(version, int) or version < 1:
        raise InputError(f"{location}: format_version must be an integer >= 1, got {version!r}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{location}: format_version is {version!r}, but this release reads 1 to "
            f"{FORMAT_VERSION}. Upgrade newstune."
        )
    return version


def write_yaml(path: Path, content: Mapping[str, object]) -> None:
    """Write YAML atomically, with keys in the order given."""
    text = io.StringIO()
    YAML().dump(dict(content), text)
    write_text(path, text.getvalue())


def get_section(content: Mapping[str, object], key: str) -> RawContent:
    """Return a copy of the mapping under `key`, or an empty one. Validation reports other types."""
    value = content.get(key)
    return dict(value) if isinstance(value, Mapping) else {}


def flatten_dict(content: Mapping[str, object], prefix: str = "") -> RawContent:
    """Flatten nested mappings into one dictionary with dotted keys, such as `encoder.name`."""
    flat: RawContent = {}
    for key, value in content.items():
        if isinstance(value, Mapping):
            flat |= flatten_dict(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def flatten_numbers(content: Mapping[str, object], prefix: str = "") -> dict[str, float]:
    """Flatten nested mappings, keeping only the numeric values."""
    flat = flatten_dict(content, prefix)
    return {key: value for key, value in flat.items() if isinstance(value, int | float)}


def unflatten_dict(
    flat: Mapping[str, object], base: Mapping[str, object] | None = None
) -> RawContent:
    """Expand the dotted keys of `flat` into nested dictionaries, in a deep copy of `base`.

    Raises:
        InputError: A key has more than `MAX_DEPTH` levels.
    """
    content = deepcopy(dict(base or {}))
    for key, value in flat.items():
        *parent_keys, leaf_key = str(key).split(".")
        if len(parent_keys) >= MAX_DEPTH:
            raise InputError(f"The key {key:.60}... has more than the limit of {MAX_DEPTH} levels")
        parent = content
        for parent_key in parent_keys:
            child = parent.get(parent_key)
            if not isinstance(child, dict):
                child = {}
                parent[parent_key] = child
            parent = child
        parent[leaf_key] = deepcopy(value)
    return content


def parse_overrides(assignments: Iterable[str] | None) -> RawContent:
    """Parse `--set KEY=VALUE` options. Values are YAML, so `3` is a number and `[a, b]` a list."""
    overrides = {}
    for assignment in assignments or ():
        key, separator, value = assignment.partition("=")
        if not separator or not key.strip():
            raise InputError(f"--set {assignment}: expected KEY=VALUE")
        overrides[key.strip()] = parse_yaml(value, f"--set {assignment:.200}")
    return overrides
