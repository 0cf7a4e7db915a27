"""The config reference: a table of keys for each settings class, and the built-in presets."""

import json
from collections.abc import Iterator
from importlib.resources import files
from typing import Any, get_args

import docstring_parser
from pydantic import BaseModel, ValidationError

from newstune.api.search import SEARCH_CONFIG_CLASSES

MAX_DEFAULT_LENGTH = 60  # a longer default is in a preset, or in the table of its class
BOUND_SYMBOLS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def generate_config_reference() -> str:
    """Return the tables of the searches, of the configs that they contain, and the presets."""
    sections = ["## Search settings\n"]
    for kind, settings_class in SEARCH_CONFIG_CLASSES.items():
        # Loading applies the default presets, which override some defaults of the fields.
        sections.append(
            format_section(f"search {kind}", settings_class, settings_class.load(None, {}))
        )

    sections.append("## Model configs and nested settings\n")
    for config_class in list_nested_classes(list(SEARCH_CONFIG_CLASSES.values())):
        sections.append(
            format_section(config_class.__name__, config_class, create_default(config_class))
        )

    sections.append("## Preset files\n")
    for preset in sorted(files("newstune.search.presets").iterdir(), key=lambda path: path.name):
        # The `best-` presets are exported winners, and not search settings.
        if preset.name.endswith(".yaml") and not preset.name.startswith("best-"):
            name = preset.name.removesuffix(".yaml")
            sections.append(f"### {name}\n\n```yaml\n{preset.read_text(encoding='utf-8')}```\n")
    return "\n".join(sections)


def list_nested_classes(root_classes: list[type[BaseModel]]) -> list[type[BaseModel]]:
    """Return the config classes that `root_classes` contain at any depth, breadth first."""
    classes = list(root_classes)
    for config_class in classes:  # grows during the loop
        for key in get_properties(config_class):
            for nested_class in iter_config_classes(config_class.model_fields[key].annotation):
                if nested_class not in classes:
                    classes.append(nested_class)
    return classes[len(root_classes) :]


def iter_config_classes(annotation: object) -> Iterator[type[BaseModel]]:
    """Yield the config classes that occur in a type annotation."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from iter_config_classes(argument)


def get_properties(config_class: type[BaseModel]) -> dict[str, dict[str, Any]]:
    """Return the JSON Schema of each key of `config_class`."""
    schema = config_class.model_json_schema()
    if "$ref" in schema:  # a recursive class
        schema = schema["$defs"][config_class.__name__]
    return schema["properties"]


def create_default(config_class: type[BaseModel]) -> BaseModel | None:
    """Return the default config, or None if the class has required keys."""
    try:
        return config_class()
    except ValidationError:
        return None


def format_section(title: str, config_class: type[BaseModel], default: BaseModel | None) -> str:
    descriptions = {}
    for base_class in reversed(config_class.__mro__):
        if base_class.__module__.startswith("newstune."):
            for attribute in docstring_parser.parse(base_class.__doc__ or "").params:
                descriptions[attribute.arg_name] = attribute.description
    defaults = default.model_dump(mode="json") if default else {}

    lines = [f"### {title}\n", docstring_parser.parse(config_class.__doc__).description, ""]
    lines += ["| key | type | default | description |", "|---|---|---|---|"]
    for key, schema in get_properties(config_class).items():
        description = descriptions.get(key) or schema.get("description", "")
        default_text = format_default(defaults.get(key, schema.get("default")))
        cells = [f"`{key}`", format_type(schema), default_text, description]
        lines.append(
            "|".join(["", *(" ".join(cell.split()).replace("|", r"\|") for cell in cells), ""])
        )
    return "\n".join(lines) + "\n"


def format_default(value: object) -> str:
    text = json.dumps(value)
    return "" if value is None or len(text) > MAX_DEFAULT_LENGTH else f"`{text}`"


def format_type(schema: dict[str, Any]) -> str:
    """Describe the values that a JSON Schema allows."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return "any" if name == "JsonValue" else f"[{name}](#{name.lower()})"
    if "anyOf" in schema:
        return " or ".join(
            format_type(option) for option in schema["anyOf"] if option.get("type") != "null"
        )
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{choice}`" for choice in schema.get("enum") or [schema["const"]])
    if "items" in schema:
        return f"list of {format_type(schema['items'])}"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"mapping to {format_type(schema['additionalProperties'])}"
    bounds = [
        f"{symbol} {schema[name]:,.10g}" for name, symbol in BOUND_SYMBOLS.items() if name in schema
    ]
    return " ".join([schema.get("type", "any"), ", ".join(bounds)]).strip()
