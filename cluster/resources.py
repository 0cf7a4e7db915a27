"""The nodes of a Ray cluster, and the CPUs and GPUs that one task reserves."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from newstune.cluster.connection import list_launchable_resources
from newstune.core.device_limits import TRIALS_PER_GPU, restrict_gpu_access
from newstune.core.environment import override_environment_variable
from newstune.core.errors import InputError

_ROUNDING_TOLERANCE = 1e-9


@dataclass(frozen=True)
class ClusterNode:
    """A machine in the cluster. `resources` holds Ray's totals, such as `CPU` and `GPU`."""

    id: str
    address: str
    resources: Mapping[str, float]


@dataclass(frozen=True)
class TaskResources:
    """The CPUs and GPUs that one task or Tune trial reserves. `gpus` may be a fraction."""

    cpus: int = 1
    gpus: float = 0

    def count_node_slots(self, node_resources: Mapping[str, float]) -> int:
        """Return how many such tasks can run at once on a node with `node_resources`."""
        slot_count = node_resources.get("CPU", 0) / self.cpus
        if self.gpus:
            slot_count = min(slot_count, node_resources.get("GPU", 0) / self.gpus)
        return int(slot_count + _ROUNDING_TOLERANCE)

    def count_worker_slots(self) -> int:
        """Return how many such tasks can run at once on the live nodes."""
        return sum(self.count_node_slots(node.resources) for node in list_live_nodes())

    def get_maximum(self) -> TaskResources:
        """Return the largest reservation: a full GPU, or without GPUs all the CPUs of a node."""
        if self.gpus:
            return TaskResources(self.cpus, 1)
        return TaskResources(max(int(node.get("CPU", 0)) for node in _list_node_resources()))


def _list_node_resources() -> list[Mapping[str, float]]:
    """Return the resources of each live node, and of each type that the autoscaler can launch."""
    return [*(node.resources for node in list_live_nodes()), *list_launchable_resources()]


def choose_resources(cpus: int, gpus: float | None) -> TaskResources:
    """Return the resources of one trial.

    Args:
        cpus: The number of CPUs.
        gpus: The fraction of a GPU. None selects the default fraction if any node has a GPU, and
            otherwise 0.

    Raises:
        InputError: No live or launchable node has that many CPUs and GPUs.
    """
    nodes = _list_node_resources()
    if gpus is None:
        has_gpus = any(node.get("GPU") for node in nodes)
        gpus = 1 / TRIALS_PER_GPU if has_gpus else 0
    resources = TaskResources(cpus, gpus)
    if not any(resources.count_node_slots(node) for node in nodes):
        node_sizes = {
            f"{node.get('CPU', 0):g} CPUs and {node.get('GPU', 0):g} GPUs" for node in nodes
        }
        raise InputError(
            f"A trial requests {cpus} CPUs and {gpus:g} GPUs, but the nodes have "
            f"{'; '.join(sorted(node_sizes))}. Lower --cpus or --gpus, or add such a node."
        )
    return resources


@contextmanager
def hide_unassigned_gpus() -> Iterator[None]:
    """Hide the node's GPUs inside the block, if Ray assigned none to this task or actor.

    Ray does so only on nodes that were started with RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO=1. The
    variable CUDA_VISIBLE_DEVICES also covers torch's optimizers and plugins, which do not call
    `get_default_device`. Ray never reuses such a worker process for a task that has a GPU.
    """
    if ray.get_gpu_ids():
        yield
        return
    with override_environment_variable("CUDA_VISIBLE_DEVICES", ""), restrict_gpu_access(0):
        yield


def list_live_nodes() -> list[ClusterNode]:
    nodes = []
    for node in ray.nodes():
        if node["Alive"]:
            nodes.append(ClusterNode(node["NodeID"], node["NodeManagerAddress"], node["Resources"]))
    return nodes


def get_current_node_id() -> str:
    node_id: str = ray.get_runtime_context().get_node_id()
    return node_id


def create_node_affinity(node_id: str) -> NodeAffinitySchedulingStrategy:
    """Return the scheduling strategy that pins a task to the node `node_id`."""
    return NodeAffinitySchedulingStrategy(node_id, soft=False)
