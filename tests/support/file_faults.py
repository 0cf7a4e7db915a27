"""Injecting a fault at one file operation, through Python's audit hooks."""

import errno
import os
import signal
import sys
import threading
import warnings
from contextlib import contextmanager
from itertools import count

_MUTATING_EVENTS = {"os.mkdir", "os.rename", "os.link", "os.symlink", "os.remove", "os.rmdir"}
_listeners = []


def _dispatch_event(event, arguments):
    if not _listeners:
        return
    is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if is_write or event in _MUTATING_EVENTS:
        thread, listener = _listeners[-1]
        if thread == threading.get_ident():
            _listeners.append((None, None))  # the listener's own operations do not count
            try:
                listener(event)
            finally:
                _listeners.pop()


sys.addaudithook(_dispatch_event)


@contextmanager
def watch_file_operations(listener):
    """Call `listener(event)` before each operation of this thread that changes a file system."""
    _listeners.append((threading.get_ident(), listener))
    try:
        yield
    finally:
        _listeners.pop()


def _run_and_kill_at_operation(action, operation_index):
    indices = count()

    def kill_process(event):
        if next(indices) == operation_index:
            os.kill(os.getpid(), signal.SIGKILL)

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of threads
        pid = os.fork()
    if pid == 0:
        try:
            with watch_file_operations(kill_process):
                action()
            os._exit(0)
        finally:
            os._exit(1)
    exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert exit_code in (0, -signal.SIGKILL)
    return exit_code != 0


def run_with_fault(action, fault, operation_index):
    """Run `action` with a fault at one operation. Return whether it reached that operation.

    Args:
        fault: `kill` sends SIGKILL to a forked child. `interrupt` raises KeyboardInterrupt.
            `full_disk` raises ENOSPC there, and at every later operation that allocates space.
    """
    if fault == "kill":
        return _run_and_kill_at_operation(action, operation_index)
    operation_count = 0

    def raise_error(event):
        nonlocal operation_count
        if fault == "full_disk" and event in ("os.remove", "os.rmdir"):
            return
        is_first = operation_count == operation_index
        operation_count += 1
        if fault == "interrupt" and is_first:
            raise KeyboardInterrupt
        allocates = event in ("open", "os.link", "os.symlink")
        if fault == "full_disk" and (is_first or (allocates and operation_count > operation_index)):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    try:
        with watch_file_operations(raise_error):
            action()
    except KeyboardInterrupt, OSError:
        assert operation_count > operation_index
    return operation_count > operation_index


def read_visible_files(directory, ignored=()):
    """Return the bytes of each file that is not hidden, as a reader that follows symlinks does."""
    files = {}
    for parent, subdirectories, names in os.walk(directory, followlinks=True):
        subdirectories[:] = [
            subdirectory
            for subdirectory in subdirectories
            if subdirectory[0] != "." and subdirectory not in ignored
        ]
        for name in names:
            path = directory / parent / name
            if name[0] != "." and name not in ignored and path.exists():
                files[path.relative_to(directory).as_posix()] = path.read_bytes()
    return files


def list_leftover_files(directory):
    """Return the symlinks, workspaces and lock files of publications below `directory`."""
    paths = directory.rglob("*")
    return [path for path in paths if path.is_symlink() or path.name.startswith(".publishing")]
