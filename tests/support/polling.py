"""Polling for a condition, and finding or probing loopback ports."""

import socket
import time


def wait_until(condition, timeout_seconds=400):
    """Poll until `condition()` is truthy, and return its value."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout_seconds} seconds"
        time.sleep(0.1)
    return value


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
