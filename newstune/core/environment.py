"""Changes to the environment variables of the current process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def override_environment_variable(name: str, value: str) -> Iterator[None]:
    """Set an environment variable inside the block, and restore its previous state afterwards."""
    previous_value = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        del os.environ[name]
        if previous_value is not None:
            os.environ[name] = previous_value


_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


def bypass_proxy_on_loopback() -> None:
    """Add the loopback hosts to `no_proxy`, for this process and its child processes.

    If only `http_proxy` is set, HTTP clients send even a request for 127.0.0.1 to the proxy.
    """
    no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    hosts = [host.strip() for host in no_proxy.split(",") if host.strip()]
    if "*" in hosts:
        return
    hosts += [host for host in _LOOPBACK_HOSTS if host not in hosts]
    for variable in ("no_proxy", "NO_PROXY"):
        os.environ[variable] = ",".join(hosts)
