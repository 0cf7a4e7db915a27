"""Help texts and parameter types that several commands share, and the printing of tables."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Optional

from cyclopts import Parameter

if TYPE_CHECKING:
    from newstune.search.settings.options import SearchOption

# `newstune --help` shows these without importing their commands.
SEARCH_HELP = "Search a model's config, or the ILP's weights. Run again to resume."
REPRODUCE_HELP = "Reproduce a paper's tables, next to its published results. Run again to resume."

JsonFlag = Annotated[bool, Parameter(name="--json", help="Print JSON instead of a table.")]
OverridesFlag = Annotated[
    list[str] | None,
    Parameter(
        name="--set",
        help="Override a setting: KEY=VALUE, with dots for nested keys. May be repeated.",
    ),
]
SettingsFileArgument = Annotated[
    str | None, Parameter(help="A YAML file of search settings, or a preset's name.")
]


def build_flag_annotation(option: SearchOption) -> object:
    """Return the type annotation that makes cyclopts parse `option` as a flag."""
    return Annotated[Optional[option.value_type], Parameter(consume_multiple=option.is_variadic)]  # noqa: UP045


def print_tables(tables: Iterable[object]) -> None:
    print("\n\n".join(map(str, tables)), flush=True)
