"""The heartbeat file, which reports a search's progress and reveals that it was killed."""

import json
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Final, Self

from newstune.core.file_io import write_json
from newstune.core.progress import ProgressSnapshot, get_progress_snapshot

_HEARTBEAT_FILE: Final = ".running"
_INTERVAL_SECONDS: Final = 2
_TIMEOUT_SECONDS: Final = 60  # a search with an older heartbeat counts as killed


@dataclass(frozen=True)
class Heartbeat:
    """The content of the heartbeat file.

    Attributes:
        host: The driver's host name.
        pid: The driver's process id.
        at: The time of writing, in Unix time.
        text: The progress message.
        share: The completed fraction of the current step.
        seconds_left: The estimated remaining time of the current step.
    """

    host: str
    pid: int
    at: float
    text: str
    share: float | None
    seconds_left: float | None

    @classmethod
    def read(cls, search_directory: Path) -> Self | None:
        with suppress(FileNotFoundError):
            return cls(**json.loads((search_directory / _HEARTBEAT_FILE).read_bytes()))
        return None

    @property
    def is_alive(self) -> bool:
        has_exited = self.host == socket.gethostname() and not Path("/proc", str(self.pid)).exists()
        return not has_exited and time.time() - self.at < _TIMEOUT_SECONDS


@contextmanager
def run_heartbeat(search_directory: Path) -> Iterator[None]:
    """Update the heartbeat file while the `with` block runs, and delete it afterwards."""
    stop_event = threading.Event()

    def write_heartbeat() -> None:
        snapshot = get_progress_snapshot() or ProgressSnapshot("Starting or exporting")
        heartbeat = Heartbeat(socket.gethostname(), os.getpid(), time.time(), *snapshot)
        with suppress(OSError):  # the search itself reports a full disk
            write_json(search_directory / _HEARTBEAT_FILE, asdict(heartbeat))

    def write_until_stopped() -> None:
        while not stop_event.wait(_INTERVAL_SECONDS):
            write_heartbeat()

    write_heartbeat()
    thread = threading.Thread(target=write_until_stopped, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
        (search_directory / _HEARTBEAT_FILE).unlink(missing_ok=True)
