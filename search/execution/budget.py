"""The time budget of a search."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf


class TimeBudget:
    """A wall-clock limit on the total time of all runs of one search directory.

    Args:
        limit_seconds: The limit, or None for no limit.
        used_seconds: The time that earlier runs have used.
    """

    def __init__(self, limit_seconds: float | None, used_seconds: float = 0) -> None:
        self.limit_seconds = limit_seconds
        self._start_time = time.monotonic() - used_seconds
        self._was_expired_early = False

    @property
    def elapsed_seconds(self) -> float:
        """The time used by this run and by earlier runs, excluding pauses."""
        return time.monotonic() - self._start_time

    @property
    def remaining_seconds(self) -> float:
        """The time until expiry: never negative, and infinite without a limit."""
        if self._was_expired_early:
            return 0
        if self.limit_seconds is None:
            return inf
        return max(self.limit_seconds - self.elapsed_seconds, 0)

    @property
    def is_expired(self) -> bool:
        return self.remaining_seconds == 0

    def expire(self) -> None:
        """End the budget now, for example on a signal. The elapsed time keeps counting."""
        self._was_expired_early = True

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Exclude the duration of the block from the elapsed time."""
        elapsed_seconds = self.elapsed_seconds
        try:
            yield
        finally:
            self._start_time = time.monotonic() - elapsed_seconds
