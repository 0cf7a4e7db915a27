"""Validating the packages and the cache directory of each node before a search starts."""

from __future__ import annotations  # otherwise `_NodeReport` is pickled with `inspect_node`

import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypedDict

import ray
from ray.exceptions import RayError

from newstune.cluster.resources import (
    ClusterNode,
    create_node_affinity,
    get_current_node_id,
    list_live_nodes,
)
from newstune.core.errors import InputError

_REQUIRED_PACKAGES = ("newstune", "torch", "transformers", "numpy", "pydantic")
_RESPONSE_TIMEOUT_SECONDS = 60


class NodeTask[Result](NamedTuple):
    """A task that was submitted to one node."""

    node: ClusterNode
    reference: ray.ObjectRef[Result]


class NodeTaskResults[Result](NamedTuple):
    """The outcome of a set of node tasks.

    A node that died while its task ran is in neither field, since a search can continue without it.

    Attributes:
        results: The address and the task result of each node that responded.
        unresponsive_addresses: The live nodes whose task failed or timed out.
    """

    results: Sequence[tuple[str, Result]]
    unresponsive_addresses: Sequence[str]


def gather_node_results[Result](
    node_tasks: Sequence[NodeTask[Result]], timeout_seconds: float
) -> NodeTaskResults[Result]:
    """Wait up to `timeout_seconds` for `node_tasks`, and return their results by node."""
    references = [node_task.reference for node_task in node_tasks]
    ray.wait(references, num_returns=len(references), timeout=timeout_seconds)
    results = []
    unresponsive_addresses = []
    for node, reference in node_tasks:
        try:
            results.append((node.address, ray.get(reference, timeout=1)))
        except RayError:
            if any(live_node.id == node.id for live_node in list_live_nodes()):
                unresponsive_addresses.append(node.address)
    return NodeTaskResults(results, unresponsive_addresses)


class _NodeReport(TypedDict):
    """The state of one node. It is a plain dict, since newstune may not be installed there."""

    versions: dict[str, str]  # of the packages that are installed
    cache_error: str | None


def check_nodes(plugin_packages: Sequence[str] = ()) -> None:
    """Check that each live node has the driver's package versions and a writable cache.

    Args:
        plugin_packages: The distributions of the plugins that the search needs.

    Raises:
        InputError: A node failed a check. The message has one line for each error.
    """
    inspect_node = _create_node_inspector([*_REQUIRED_PACKAGES, *plugin_packages])
    driver_report = inspect_node()
    _check_driver(driver_report, plugin_packages)
    reports = _inspect_other_nodes(inspect_node)
    errors = []
    for address in reports.unresponsive_addresses:
        errors.append(
            f"Node {address}: a test task failed or did not finish in "
            f"{_RESPONSE_TIMEOUT_SECONDS} seconds. "
            "See `ray status`, and the node's logs in /tmp/ray."
        )
    for address, report in reports.results:
        errors += _list_node_errors(address, report, driver_report, plugin_packages)
    if errors:
        raise InputError("\n".join(errors))


def _create_node_inspector(packages: Sequence[str]) -> Callable[[], _NodeReport]:
    """Return a function that reports the versions of `packages`, and any cache error, on its node.

    Ray pickles a nested function by value, so it runs even where newstune is not installed.
    """

    def inspect_node() -> _NodeReport:
        import contextlib
        import tempfile
        from importlib import metadata

        versions = {}
        for package in packages:
            with contextlib.suppress(metadata.PackageNotFoundError):
                version, _, _ = metadata.version(package).partition("+")  # as in 2.13.0+cpu
                versions[package] = version
        if not versions.keys() >= set(packages):
            return {"versions": versions, "cache_error": None}

        from newstune.core.file_io import get_cache_directory

        cache_error = None
        try:
            get_cache_directory().mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=get_cache_directory(), buffering=0) as file:
                file.write(bytes(4096))
        except OSError as error:
            cache_error = f"{get_cache_directory()}: {error.strerror}. Set NEWSTUNE_CACHE there."
        return {"versions": versions, "cache_error": cache_error}

    return inspect_node


def _check_driver(driver_report: _NodeReport, plugin_packages: Sequence[str]) -> None:
    for package in _REQUIRED_PACKAGES:
        if package not in driver_report["versions"]:
            raise InputError(f"This machine: {package} is not installed. Run `ray up` again.")
    for package in plugin_packages:
        if package not in driver_report["versions"]:
            raise InputError(
                f"This machine: {package} is not installed. Install it with pip. "
                f"If this is a cluster's head node: {_format_install_hint([package])}"
            )
    if driver_report["cache_error"]:
        raise InputError(f"This machine: {driver_report['cache_error']}")


def _inspect_other_nodes(inspect_node: Callable[[], _NodeReport]) -> NodeTaskResults[_NodeReport]:
    task = ray.remote(num_cpus=0)(inspect_node)
    node_tasks = []
    for node in list_live_nodes():
        if node.id != get_current_node_id():
            pinned_task = task.options(scheduling_strategy=create_node_affinity(node.id))
            node_tasks.append(NodeTask(node, pinned_task.remote()))
    return gather_node_results(node_tasks, _RESPONSE_TIMEOUT_SECONDS)


def _list_node_errors(
    address: str, report: _NodeReport, driver_report: _NodeReport, plugin_packages: Sequence[str]
) -> list[str]:
    if report["cache_error"]:
        return [f"Node {address}: {report['cache_error']}"]
    plugin_requirements = [
        f"{package}=={driver_report['versions'][package]}" for package in plugin_packages
    ]
    errors = []
    for package, expected_version in driver_report["versions"].items():
        hint = (
            _format_install_hint(plugin_requirements)
            if package in plugin_packages
            else "Run `ray up` again."
        )
        version = report["versions"].get(package)
        if version is None:
            errors.append(f"Node {address}: {package} is not installed. {hint}")
        elif version != expected_version:
            errors.append(
                f"Node {address} has {package} {version}, "
                f"but this one has {expected_version}. {hint}"
            )
    return errors


def _format_install_hint(requirements: Sequence[str]) -> str:
    extras = shlex.quote(" ".join(requirements))
    return (
        f"Add NEWSTUNE_PIP_EXTRAS={extras} to the `node.sh install` command in the cluster file, "
        "as the example in cluster.yaml shows, and run `ray up` again."
    )
