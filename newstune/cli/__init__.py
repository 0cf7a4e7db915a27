"""The `newstune` command line. Results go to stdout, and all other output to stderr."""

import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter

from newstune.cli import cluster, coreference, data, models, results
from newstune.cli.parameters import REPRODUCE_HELP, SEARCH_HELP
from newstune.core.errors import InputError
from newstune.core.file_io import get_cache_directory

app = App(
    name="newstune",
    help="Find, prove and export the best settings for a news event pipeline.",
    default_parameter=Parameter(negative=()),
    result_action="return_none",
)
# These import every search's settings, so they are loaded lazily.
app.command("newstune.cli.search:app", name="search", help=SEARCH_HELP)
app.command("newstune.cli.reproduce:app", name="reproduce", help=REPRODUCE_HELP)
app.command(
    "newstune.cli.search:schema",
    name="schema",
    help="Print the JSON Schema of a search's YAML file, for validation in an editor.",
)
app.command(data.app)
app.command(cluster.app)
app.command(models.train)
app.command(models.distill)
app.command(models.evaluate)
app.command(models.predict)
app.command(models.benchmark)
app.command(results.status)
app.command(results.compare)
app.command(coreference.resolve)
app.command(coreference.score)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command.

    Args:
        arguments: The command line without the program name. By default `sys.argv[1:]`.

    Raises:
        SystemExit: With status 2 for invalid input, 1 for an operating system error, and 130 for
            Ctrl-C.
    """
    gc.set_threshold(100_000)  # at the default, GC takes a fifth of torch's import time
    _configure_output()
    try:
        command, bound_arguments, _ = app.parse_args(arguments, exit_on_error=False)
        command(*bound_arguments.args, **bound_arguments.kwargs)
        sys.stdout.flush()
    except CycloptsError:  # cyclopts has already printed it
        sys.exit(2)
    except InputError as error:
        _exit_with_error(str(error), 2)
    except BrokenPipeError:  # as in `newstune ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _exit_with_error(_format_os_error(error), 1)
    except KeyboardInterrupt:
        _exit_with_error("Stopped. A search resumes when you give the same command again.", 130)


def _configure_output() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for ± in an ASCII locale
    # By default matplotlib caches fonts in the home directory, and warns if that is read-only.
    os.environ.setdefault("MPLCONFIGDIR", str(get_cache_directory() / "matplotlib"))
    logging.getLogger("matplotlib").setLevel(logging.ERROR)


def _format_os_error(error: OSError) -> str:
    if not isinstance(error.filename, str | Path):
        return str(error)
    path = Path(error.filename)
    cache_directory = get_cache_directory()
    is_cache_error = path.is_relative_to(cache_directory) or cache_directory.is_relative_to(path)
    hint = ". Set NEWSTUNE_CACHE to use another cache directory." if is_cache_error else ""
    return f"{path}: {error.strerror}{hint}"


def _exit_with_error(message: str, exit_status: int) -> None:
    print(f"newstune: {message}", file=sys.stderr)
    sys.exit(exit_status)
