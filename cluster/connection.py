"""Connecting to the Ray cluster that this machine belongs to, or starting a local one."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ray
from pydantic import BaseModel, TypeAdapter
from ray.exceptions import AuthenticationError

from newstune.cluster.ray_private import read_recorded_address, run_local_ray
from newstune.core.config import get_section, read_yaml
from newstune.core.errors import InputError
from newstune.core.progress import log_notice

_LAUNCHER_CONFIG_PATH = "~/ray_bootstrap_config.yaml"  # `ray up` writes it on the head node


def _find_cluster_address() -> str | None:
    """Return the address of the cluster to join, or None to start a local one."""
    requested_address = os.environ.get("RAY_ADDRESS")
    if requested_address:
        return None if requested_address == "local" else requested_address
    # `ray start` writes its address to a file, which is stale if the cluster was killed.
    recorded_address = read_recorded_address()
    if recorded_address and _is_listening(recorded_address):
        return recorded_address
    return None


def _is_listening(address: str) -> bool:
    host, _, port = address.rpartition(":")
    host = host.strip("[]")  # around an IPv6 address
    try:
        socket.create_connection((host, int(port)), timeout=5).close()
    except OSError:
        return False
    return True


@contextmanager
def connect_to_ray() -> Iterator[None]:
    """Keep this process connected to Ray inside the block.

    An existing connection is reused and stays open. Otherwise this joins the cluster of RAY_ADDRESS
    or of `ray start`, or starts a local cluster if there is none, and disconnects on exit.

    Raises:
        InputError: The cluster cannot be joined.
        ConnectionError: The local cluster did not start.
    """
    if ray.is_initialized():
        yield
        return
    address = _find_cluster_address()
    connection = _join_cluster(address) if address else run_local_ray()
    with connection:
        yield


@contextmanager
def _join_cluster(address: str) -> Iterator[None]:
    try:
        _init_ray_driver(address)
        yield
    finally:
        ray.shutdown()


def _init_ray_driver(address: str) -> None:
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, AuthenticationError, ValueError) as error:
        raise InputError(
            f"The Ray cluster at {address} cannot be joined: {error}\n"
            "To run on this machine only, set RAY_ADDRESS=local."
        ) from None
    log_notice(f"Joined the Ray cluster at {address}")


class _NodeType(BaseModel):
    """The fields that newstune reads from a node type in the cluster launcher's config."""

    resources: dict[str, float] = {}
    max_workers: int = 0


def list_launchable_resources() -> list[dict[str, float]]:
    """Return the resources of each node type that a cloud's autoscaler can launch."""
    path = Path(_LAUNCHER_CONFIG_PATH).expanduser()
    if not path.exists() or not _find_cluster_address():
        return []
    config = read_yaml(path)
    if get_section(config, "provider").get("type") == "local":
        return []
    node_types = TypeAdapter(dict[str, _NodeType]).validate_python(config["available_node_types"])
    return [node_type.resources for node_type in node_types.values() if node_type.max_workers > 0]
