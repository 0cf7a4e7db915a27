"""Read-only access to a running or finished search: `status` and `open_search`."""

from __future__ import annotations  # so that `inspect` needs none of the deferred imports

from pathlib import Path
from typing import TYPE_CHECKING

from newstune.api.model_uri import Location
from newstune.search.storage.reader import SearchReader
from newstune.search.storage.status import Status, read_status

if TYPE_CHECKING:
    from newstune.search.storage.result import SearchResult


def status(folder: Location) -> Status:
    """Read the progress, best configs and failures of a search.

    It takes no lock and writes nothing, so it is safe to call while the search runs.

    Args:
        folder: The search directory.

    Returns:
        A `Status`. `print` shows it as text, and `dataclasses.asdict` gives the JSON of `newstune
        status --json`.

    Raises:
        InputError: If `folder` is not a search directory.
    """
    return read_status(SearchReader(Path(folder).expanduser()))


def open_search(folder: Location) -> SearchResult:
    """Open an existing search directory, whether or not the search has finished.

    Args:
        folder: The search directory.

    Returns:
        A `SearchResult`, as the search functions return. Its `summary` is empty if nothing has been
        exported yet.

    Raises:
        InputError: If `folder` is not a search directory.
    """
    from newstune.search.storage.result import SearchResult

    search = SearchReader(Path(folder).expanduser())
    is_unfinished = not search.is_finished or search.has_unfinished_extension
    return SearchResult(search.directory, search.summary, is_unfinished)
