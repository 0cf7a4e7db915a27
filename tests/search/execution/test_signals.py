"""The handling of termination signals, which each test sends to its own process."""

import signal
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import pytest

from newstune.search.execution import signals
from newstune.search.execution.signals import handle_termination_signals

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def get_handlers():
    return [signal.getsignal(signal_number) for signal_number in SIGNALS]


def fail_on_signal(signal_number, frame):
    pytest.fail(f"signal {signal_number} was not handled")


@pytest.fixture(autouse=True)
def initial_handlers():
    """Set known handlers, since a background test run ignores SIGINT and `nohup` SIGHUP."""
    handlers = [signal.default_int_handler, fail_on_signal, fail_on_signal]
    previous_handlers = list(map(signal.signal, SIGNALS, handlers, strict=True))
    yield handlers
    for signal_number, handler in zip(SIGNALS, previous_handlers, strict=True):
        signal.signal(signal_number, handler)


@pytest.mark.parametrize("signal_number", SIGNALS)
def test_signal_raises_keyboard_interrupt_and_handlers_are_restored(
    signal_number, initial_handlers
):
    with pytest.raises(KeyboardInterrupt), handle_termination_signals():
        signal.raise_signal(signal_number)
    assert get_handlers() == initial_handlers


@pytest.mark.parametrize("signal_number", SIGNALS)
@pytest.mark.parametrize(
    ("signal_count", "expected_events"), [(1, ["callback", "block end"]), (2, ["callback"])]
)
def test_callback_defers_only_first_signal(
    signal_number, signal_count, expected_events, monkeypatch
):
    events = []
    notices = SimpleQueue()
    monkeypatch.setattr(signals, "log_notice", notices.put)

    def run_nested_blocks():
        with (
            handle_termination_signals(),
            handle_termination_signals(lambda: events.append("callback")),
        ):
            for _ in range(signal_count):
                signal.raise_signal(signal_number)
            events.append("block end")

    with pytest.raises(KeyboardInterrupt):
        run_nested_blocks()
    assert events == expected_events
    assert notices.get(timeout=60).startswith("Stopping.")


def test_ignored_signal_stays_ignored():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with handle_termination_signals():
        assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN


def test_handlers_are_unchanged_outside_main_thread(initial_handlers):
    with ThreadPoolExecutor(1) as pool:
        handlers = pool.submit(handle_termination_signals()(get_handlers)).result()
    assert handlers == initial_handlers
