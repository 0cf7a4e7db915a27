"""Handling of the signals that ask a search to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

from newstune.core.progress import log_notice

_STOPPING_MESSAGE = "Stopping. Press Ctrl-C again to stop immediately."


@contextmanager
def handle_termination_signals(on_first_signal: Callable[[], None] | None = None) -> Iterator[None]:
    """Raise `KeyboardInterrupt` on SIGINT, SIGTERM or SIGHUP inside the block.

    Enter it after connecting to Ray, which installs its own SIGTERM handler. Ignored signals (as
    under `nohup`) and a custom SIGINT handler are left as they are. Outside the main thread, where
    Python cannot set handlers, it does nothing.

    Args:
        on_first_signal: Makes the first signal graceful. That signal only calls this function, and
            `KeyboardInterrupt` is raised when the block ends. A second signal raises at once.
    """
    has_received_signal = False

    def handle_signal(signal_number: int, frame: FrameType | None) -> None:
        nonlocal has_received_signal
        if on_first_signal is None or has_received_signal:
            raise KeyboardInterrupt
        has_received_signal = True
        on_first_signal()
        # In a thread, because the signal may have interrupted a print, which is not reentrant.
        threading.Thread(target=log_notice, args=[_STOPPING_MESSAGE]).start()

    # A nested block replaces the SIGINT handler only if it is Python's default one.
    handler = handle_signal if on_first_signal else signal.default_int_handler
    with ExitStack() as exit_stack:
        for signal_number in _list_replaceable_signals():
            previous_handler = signal.signal(signal_number, handler)
            exit_stack.callback(signal.signal, signal_number, previous_handler)
        yield
    if has_received_signal:
        raise KeyboardInterrupt


def _list_replaceable_signals() -> list[signal.Signals]:
    if threading.current_thread() is not threading.main_thread():
        return []
    signal_numbers = [
        signal_number
        for signal_number in (signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(signal_number) != signal.SIG_IGN
    ]
    if signal.getsignal(signal.SIGINT) == signal.default_int_handler:
        signal_numbers.append(signal.SIGINT)
    return signal_numbers
