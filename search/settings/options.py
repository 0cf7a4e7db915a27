"""The annotation that declares a field of a settings class as an option.

The command's flags and help, the Python function's keywords and the JSON Schema are all generated
from that declaration. Any other setting is set by `--set`, or by `changes` in Python.
"""

from dataclasses import dataclass

from pydantic import BaseModel, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema


@dataclass(frozen=True)
class SearchOption:
    """Marks a setting that is also a command-line flag and a keyword argument.

    Attributes:
        value_type: The type of the flag's value.
        help: The description in `--help`, in the function's docstring and in the JSON Schema.
        key: The dotted key that receives the value, such as `fixed.task`. None uses the field name.
        is_variadic: Whether one flag takes several values, as in `--labels A B`.
    """

    value_type: object
    help: str
    key: str | None = None
    is_variadic: bool = False

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        return {**handler(schema), "description": self.help}


def get_options(settings_class: type[BaseModel]) -> dict[str, SearchOption]:
    """Return the options that a settings class declares, by name."""
    options = {}
    for name, field in settings_class.model_fields.items():
        for marker in field.metadata:
            if isinstance(marker, SearchOption):
                options[name] = marker
    return options
