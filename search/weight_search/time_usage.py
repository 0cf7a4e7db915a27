"""The record of the time that all runs of a weight search have counted against `--budget`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final

from pydantic import NonNegativeFloat

from newstune.core.config import Config
from newstune.core.file_io import read_json, write_json
from newstune.search.execution.budget import TimeBudget

_USAGE_FILE: Final = ".time-used.json"
_SAVE_INTERVAL_SECONDS: Final = 2  # a killed run loses at most this much of its count


class _TimeUsage(Config):
    """The content of `_USAGE_FILE`.

    Attributes:
        search_id: The search that used the time. One that failed before its first result can be
            replaced by another in the same directory.
    """

    search_id: str
    seconds: NonNegativeFloat


def read_used_seconds(search_directory: Path, search_id: str) -> float:
    """Return the seconds used by earlier runs, or 0 if the search has no record of them.

    Raises:
        InputError: If the record is invalid.
    """
    path = search_directory / _USAGE_FILE
    if not path.is_file():
        return 0
    usage = _TimeUsage.parse(read_json(path), path)
    return usage.seconds if usage.search_id == search_id else 0


@contextmanager
def record_time_usage(search_directory: Path, search_id: str, budget: TimeBudget) -> Iterator[None]:
    """Save the elapsed time of `budget` periodically while the block runs, and when it ends."""
    stop_event = threading.Event()

    def save_usage() -> None:
        usage = _TimeUsage(search_id=search_id, seconds=budget.elapsed_seconds)
        with suppress(OSError):  # the checkpoints report a full disk
            write_json(search_directory / _USAGE_FILE, usage.dump())

    def save_until_stopped() -> None:
        while not stop_event.wait(_SAVE_INTERVAL_SECONDS):
            save_usage()

    thread = threading.Thread(target=save_until_stopped, name="time-usage", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
        save_usage()
