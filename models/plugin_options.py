"""Validation of the config fields that name registry entries or hold plugin options."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from typing import Protocol

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, JsonValue
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from newstune.core.config import JsonObject
from newstune.core.errors import InputError, format_suggestion
from newstune.core.registry import Registry


class _NameRegistry(Protocol):
    def list_names(self) -> list[str]: ...

    def validate_name(self, name: str) -> str: ...


@dataclass(frozen=True)
class RegisteredName:
    """`Annotated` marker for a name in `registry`. The JSON Schema lists the valid names."""

    registry: _NameRegistry

    def __get_pydantic_core_schema__(
        self, source: type, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        return core_schema.no_info_after_validator_function(
            self.registry.validate_name, handler(source)
        )

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        return {**handler(schema), "enum": self.registry.list_names()}


class _HasOptions(Protocol):
    @property
    def options(self) -> Mapping[str, JsonValue]: ...


def resolve_options[Part: _HasOptions](
    overrides: JsonObject, registry: Registry[Part], selected_names: Iterable[str]
) -> JsonObject:
    """Return the default options of the selected registry entries, updated with `overrides`.

    An option of an installed plugin that is not selected is dropped without an error, because one
    search space may cover several plugins. Built-in entries have no options and are not imported.

    Raises:
        ValueError: No installed plugin declares a key of `overrides`.
    """
    options: JsonObject = {}
    for name in selected_names:
        if name not in registry.built_in:
            options.update(deepcopy(dict(registry[name].options)))
    for key, value in overrides.items():
        if key in options:
            options[key] = value
        else:
            _check_option_declared(key, registry)
    return options


def _check_option_declared[Part: _HasOptions](key: str, registry: Registry[Part]) -> None:
    declared_keys: list[str] = []
    for name in registry.list_plugin_names():
        with suppress(InputError):  # a broken plugin is reported when it is selected
            declared_keys.extend(registry[name].options)
    if key in declared_keys:
        return
    hint = f": {format_suggestion(key, sorted(set(declared_keys)))}" if declared_keys else ""
    raise ValueError(f"no installed plugin has the option {key!r}{hint}")
