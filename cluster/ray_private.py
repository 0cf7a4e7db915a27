"""All uses of Ray's private and experimental API. Check this module on each Ray upgrade.

Most of it starts a local cluster that contacts no other host, which the public API cannot do.
"""

# mypy: allow-untyped-calls

import logging
import os
import secrets
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import ray
from ray._common.utils import get_default_system_temp_dir
from ray._private import node as ray_node
from ray._private import ray_constants
from ray._private.utils import get_num_cpus, read_ray_address
from ray._raylet import (  # type: ignore[attr-defined]
    DASHBOARD_AGENT_LISTEN_PORT_NAME,
    METRICS_AGENT_PORT_NAME,
    METRICS_EXPORT_PORT_NAME,
    RUNTIME_ENV_AGENT_PORT_NAME,
    AuthenticationTokenLoader,
    get_port_filename,
    persist_port,
)

from newstune.core.environment import override_environment_variable

STARTUP_TIMEOUT_SECONDS = 300
"""How long a Ray process may take to start, on a busy machine or from a slow file system."""

ALL_GPUS_VISIBLE_VARIABLES = {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}
"""The environment in which a task that reserves no GPU still sees all of its node's GPUs."""

_POLL_INTERVAL_SECONDS = 0.05
_DASHBOARD_AGENT_PORT_NAMES = (
    DASHBOARD_AGENT_LISTEN_PORT_NAME,
    METRICS_AGENT_PORT_NAME,
    METRICS_EXPORT_PORT_NAME,
)
_DISABLED_PORT = -1  # Ray's value for a service that is not in use
_OBJECT_STORE_BYTES = 2**30  # small, since features are passed as cache files
_MAX_TEMP_PATH_BYTES = 32  # a socket path is at most 107 bytes, and Ray appends up to 70
# The user's own values take precedence. `node.sh` sets the same defaults on a cluster's nodes.
_TIMEOUT_VARIABLES = {
    "RAY_gcs_server_port_wait_time_s": 120,  # lower, since Ray also waits for a GCS that exited
    "RAY_worker_register_timeout_seconds": STARTUP_TIMEOUT_SECONDS,
}


class LocalNode(ray_node.Node):
    """A head node that contacts no other host, and tolerates processes that start slowly."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.all_processes = {}
        try:
            super().__init__(*args, **kwargs)
        except BaseException:
            # `ray.shutdown` has no reference to a node whose constructor raised.
            if self.all_processes:
                self.kill_all_processes(check_alive=False, allow_graceful=True, wait=True)
            raise

    def start_api_server(self, *args: object, **kwargs: object) -> None:
        """Omit the API server, which without a dashboard holds only the usage statistics.

        They query three cloud metadata addresses even when disabled, and no option omits it.
        """

    def start_log_monitor(self) -> None:
        """Omit the log monitor, since the driver does not print the workers' logs."""

    def start_ray_processes(self) -> None:
        """Start the raylet, and wait until it and its runtime environment agent are ready.

        The raylet aborts if an agent takes over 15 seconds to publish a port, and no option
        changes that timeout. So every port is assigned before the raylet starts.

        Raises:
            ChildProcessError: A Ray process exited.
            TimeoutError: The node was not ready after `STARTUP_TIMEOUT_SECONDS`.
        """
        for port_name in _DASHBOARD_AGENT_PORT_NAMES:  # nothing reads Ray's metrics
            persist_port(self.get_session_dir_path(), self.node_id, port_name, _DISABLED_PORT)
        # The bound socket reserves the port. It never listens, so the agent can bind the port too.
        with socket.socket() as reservation:
            reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reservation.bind((self.node_ip_address, 0))
            self._ray_params.runtime_env_agent_port = reservation.getsockname()[1]
            super().start_ray_processes()
            self._wait_until_ready()

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
        log_hint = f"its logs are in {self.get_logs_dir_path()}"
        while not self._is_ready():
            if exited := [process_type for process_type, _ in self.dead_processes()]:
                raise ChildProcessError(f"{' and '.join(exited)} exited; {log_hint}")
            if time.monotonic() > deadline:
                raise TimeoutError(f"timed out after {STARTUP_TIMEOUT_SECONDS} seconds; {log_hint}")
            time.sleep(_POLL_INTERVAL_SECONDS)

    def _is_ready(self) -> bool:
        port_filename = get_port_filename(self.node_id, RUNTIME_ENV_AGENT_PORT_NAME)
        if not Path(self.get_session_dir_path(), port_filename).exists():
            return False
        return bool(self.get_gcs_client().get_all_node_info())


def read_recorded_address() -> str | None:
    """Return the address that `ray start` last recorded on this machine. It may be stale."""
    address: str | None = read_ray_address()
    return address


@contextmanager
def run_local_ray() -> Iterator[None]:
    """Run a single-node Ray cluster inside the block.

    It listens on loopback only, contacts no other host, and writes nothing to the home directory.

    Raises:
        ConnectionError: Ray did not start.
    """
    with ExitStack() as stack:
        stack.enter_context(_use_in_memory_token())
        stack.enter_context(_use_short_temp_directory())
        for name, seconds in _TIMEOUT_VARIABLES.items():
            stack.enter_context(
                override_environment_variable(name, os.environ.get(name, str(seconds)))
            )
        stack.callback(ray.shutdown)
        _init_local_ray()
        yield


def _init_local_ray() -> None:
    # Otherwise Ray turns 127.0.0.1 into the LAN address, and listens there.
    os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0"
    ray_constants.ENABLE_RAY_CLUSTER = False
    try:
        with _use_local_node_class():
            ray.init(
                "local",
                num_cpus=_count_usable_cpus(),
                object_store_memory=_OBJECT_STORE_BYTES,
                include_dashboard=False,
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
    except Exception as error:  # Ray raises the base class for some startup failures
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ConnectionError(f"Ray did not start on this machine: {cause}") from error


@contextmanager
def _use_local_node_class() -> Iterator[None]:
    """Make `ray.init` start a `LocalNode`. It has no parameter for the node class."""
    original_class = ray_node.Node
    ray_node.Node = LocalNode  # type: ignore[misc]
    try:
        yield
    finally:
        ray_node.Node = original_class  # type: ignore[misc]


def _count_usable_cpus() -> int:
    """Return Ray's CPU count, capped by the affinity mask (Slurm, `taskset`), which Ray ignores."""
    cpu_count = int(get_num_cpus(override_docker_cpu_warning=True))
    if hasattr(os, "sched_getaffinity"):
        cpu_count = min(cpu_count, len(os.sched_getaffinity(0)))
    return max(cpu_count, 1)


@contextmanager
def _use_short_temp_directory() -> Iterator[None]:
    """Set RAY_TMPDIR if the system's temporary directory is too long for Ray's socket paths."""
    system_directory = os.fsencode(get_default_system_temp_dir())
    if len(system_directory) <= _MAX_TEMP_PATH_BYTES:
        yield
        return
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as temp_directory,
        override_environment_variable("RAY_TMPDIR", temp_directory),
    ):
        yield


@contextmanager
def _use_in_memory_token() -> Iterator[None]:
    """Set a random RAY_AUTH_TOKEN if the user has none. Otherwise Ray writes one to `~/.ray`."""
    loader = AuthenticationTokenLoader.instance()
    if loader.has_token(ignore_auth_mode=True):
        yield
        return
    try:
        with override_environment_variable("RAY_AUTH_TOKEN", secrets.token_hex(32)):
            loader.reset_cache()
            yield
    finally:
        loader.reset_cache()
