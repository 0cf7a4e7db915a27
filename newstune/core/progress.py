"""Progress bars and notices, written to standard error."""

import time
from types import TracebackType
from typing import NamedTuple, Self

from rich import progress
from rich.console import Console

_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_LOG_INTERVAL_SECONDS = 15


def log_notice(message: str) -> None:
    """Print a notice to standard error, which keeps it apart from the results."""
    _console.print(message)


def format_duration(seconds: float) -> str:
    """Format a duration as h:mm:ss."""
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{whole_seconds:02}"


class ProgressSnapshot(NamedTuple):
    """The state of a progress bar. The fraction and the remaining time refer to that bar only."""

    text: str
    fraction_done: float | None = None
    seconds_left: float | None = None


_active_bars: list[Progress] = []


def get_progress_snapshot() -> ProgressSnapshot | None:
    """Return the state of the innermost active progress bar, or None. It is thread-safe."""
    return next((bar.snapshot for bar in _active_bars[-1:]), None)


class Progress:
    """A context manager that shows a progress bar on a terminal, and else logs periodic lines.

    Args:
        label: The text before the bar.
        total: The total number of steps, or None if it is unknown.
        completed: The steps that were completed earlier. They do not affect the rate estimate.
    """

    def __init__(self, label: str, total: float | None, completed: float = 0) -> None:
        self.snapshot = ProgressSnapshot(label)
        self._label = label
        self._total = total
        self._completed = completed
        self._initial_completed = completed
        self._start_time = time.monotonic()
        self._last_log_time = self._start_time
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[status]}", markup=False),
            console=_console,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task(label, total=total, status="")

    def __enter__(self) -> Self:
        _active_bars.append(self)
        if _console.is_terminal:
            self._bar.start()
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        _active_bars.remove(self)
        if _console.is_terminal:
            self._bar.stop()

    def advance(self, steps: float = 1) -> None:
        """Add `steps` to the completed count."""
        completed = self._completed + steps
        status = f"{completed:,.0f}"
        if self._total:
            status += f" of {self._total:,.0f}"
        self.update(completed, status)

    def set_remaining(self, remaining: float, status: str, suffix: str) -> None:
        """Set the number of remaining steps. See `update` for `status` and `suffix`."""
        self.update((self._total or 0) - remaining, status, suffix)

    def update(self, completed: float, status: str, suffix: str = "") -> None:
        """Set the number of completed steps.

        Args:
            completed: The number of completed steps.
            status: The text before the estimate of the remaining time.
            suffix: The text after that estimate.
        """
        self._completed = completed
        now = time.monotonic()
        seconds_left = None
        if self._total and completed > self._initial_completed:
            seconds_per_step = (now - self._start_time) / (completed - self._initial_completed)
            seconds_left = max(self._total - completed, 0) * seconds_per_step
            status += f", {format_duration(seconds_left)} left"
        status += suffix
        fraction_done = completed / self._total if self._total else None
        self.snapshot = ProgressSnapshot(f"{self._label}: {status}", fraction_done, seconds_left)
        self._bar.update(self._task, completed=completed, status=status)
        if not _console.is_terminal and now - self._last_log_time >= _LOG_INTERVAL_SECONDS:
            self._last_log_time = now
            log_notice(self.snapshot.text)
