"""Worker setup, and a check that torch can compute on the GPUs that Ray reports.

A torch build without CUDA, or for a newer CUDA version than the driver's, raises no error. It falls
back to the CPU, which is far slower.
"""

import ray
import torch

from newstune.cluster.preflight import NodeTask, gather_node_results
from newstune.cluster.ray_private import ALL_GPUS_VISIBLE_VARIABLES
from newstune.cluster.resources import (
    TaskResources,
    choose_resources,
    create_node_affinity,
    list_live_nodes,
)
from newstune.cluster.worker_context import get_worker_context
from newstune.core.errors import InputError
from newstune.models.nn.device import set_gpu_fraction
from newstune.models.nn.gpu import diagnose_gpus

_CHECK_TIMEOUT_SECONDS = 120
_NO_RESPONSE_MESSAGE = (
    "the GPU check crashed or timed out. Run `nvidia-smi` there, or pass --gpus 0."
)

# The task requests no GPU, so it never waits for one. max_calls=1 releases the GPU memory.
_diagnose_gpus_remotely = ray.remote(
    num_cpus=0, max_calls=1, runtime_env={"env_vars": ALL_GPUS_VISIBLE_VARIABLES}
)(diagnose_gpus)


def select_and_validate_resources(cpus: int, gpus: float | None) -> TaskResources:
    """Select a trial's resources. If they include a GPU, run a test computation on every GPU.

    Raises:
        InputError: A node's GPUs are unusable, or the node did not respond.
    """
    resources = choose_resources(cpus, gpus)
    if resources.gpus:
        _check_gpus()
    return resources


def _check_gpus() -> None:
    node_tasks = []
    for node in list_live_nodes():
        gpu_count = int(node.resources.get("GPU", 0))
        if gpu_count:
            pinned_task = _diagnose_gpus_remotely.options(
                scheduling_strategy=create_node_affinity(node.id)
            )
            node_tasks.append(NodeTask(node, pinned_task.remote(gpu_count)))
    responses = gather_node_results(node_tasks, _CHECK_TIMEOUT_SECONDS)
    errors = [
        f"Node {address}: {_NO_RESPONSE_MESSAGE}" for address in responses.unresponsive_addresses
    ]
    errors += [f"Node {address}: {error}" for address, error in responses.results if error]
    if errors:
        raise InputError("\n".join(errors))


def prepare_worker() -> None:
    """Set torch's thread count and GPU fraction. Check the GPU, as its node may be new."""
    torch.set_num_threads(get_worker_context().thread_count)
    if not ray.get_gpu_ids():
        return
    error = diagnose_gpus(1)
    if error:
        raise InputError(f"Node {ray.util.get_node_ip_address()}: {error}")
    set_gpu_fraction(ray.get_runtime_context().get_assigned_resources().get("GPU", 1))
