"""The commands `newstune search` and `schema`. A search's flags come from its config class."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from newstune.api import search
from newstune.api.signatures import expand_options
from newstune.cli.parameters import (
    SEARCH_HELP,
    OverridesFlag,
    SettingsFileArgument,
    build_flag_annotation,
)
from newstune.core.config import parse_overrides
from newstune.search.storage.result import SearchResult

app = App(name="search", help=SEARCH_HELP)

SearchDirectoryFlag = Annotated[
    Path | None, Parameter(help="The search directory. By default runs/SEARCH-CORPUS.")
]


def _register_search_command(
    search_function: Callable[..., SearchResult], kind: str, summary: str
) -> None:
    def run_command(
        config: SettingsFileArgument = None,
        /,
        *,
        out: SearchDirectoryFlag = None,
        changes: OverridesFlag = None,
        **options: object,
    ) -> None:
        result = search_function(config, out=out, changes=parse_overrides(changes), **options)
        from newstune.cli.search_output import print_search_result  # `--help` does not need it

        print_search_result(result)

    run_command.__doc__ = summary
    add_flags = expand_options(search.SEARCH_CONFIG_CLASSES[kind], build_flag_annotation)
    app.command(add_flags(run_command), name=kind)


_register_search_command(
    search.search_profiler, "profiler", "Search discourse profilers, by default on NewsDiscourse."
)
_register_search_command(
    search.search_pairs,
    "pairs",
    "Search models of coreference and subevent pairs, by default on HiEve.",
)
_register_search_command(
    search.search_triggers, "triggers", "Search detectors of event mentions, by default on CASIE."
)
_register_search_command(
    search.search_weights,
    "weights",
    "Search the weights of the coreference ILP, by default on ECB+/CEO.",
)
_register_search_command(
    search.search_all,
    "all",
    "Search profilers, pair models, detectors and weights, and export one pipeline.",
)


def schema(
    kind: Annotated[
        Literal["profiler", "pairs", "triggers", "weights", "all"], Parameter(name="search")
    ],
    /,
) -> None:
    """Print the JSON Schema of a search's YAML file, for validation in an editor.

    Args:
        kind: The search whose settings the schema describes.
    """
    print(json.dumps(search.build_settings_schema(kind), indent=2))
