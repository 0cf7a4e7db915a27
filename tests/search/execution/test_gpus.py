"""Searches on a Ray instance that reports a GPU which this machine does not have.

The tests run this file as a script, since that instance cannot share a process with another.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import fake_search
import pytest
import ray
import torch

from newstune import InputError
from newstune.cluster.connection import connect_to_ray
from newstune.cluster.resources import TaskResources
from newstune.cluster.tasks import run_tasks
from newstune.core.device_limits import is_gpu_allowed
from newstune.models.nn.gpu import diagnose_gpus

skip_if_real_gpu = pytest.mark.skipif(
    torch.cuda.is_available(), reason="this machine has a real GPU"
)


class OutOfMemoryTrainer(fake_search.FakeTrainer):
    """Candidate 1 fits only on a full GPU, and candidate 2 never fits."""

    def train_stack(self, stack):
        fraction = ray.get_runtime_context().get_assigned_resources()["GPU"]
        with self.log_path.with_name("attempts").open("a") as file:
            print(stack[0].number, len(stack), fraction, file=file)
        if stack[0].number == 2 or (stack[0].number == 1 and fraction < 1):
            raise MemoryError("CUDA out of memory")
        return super().train_stack(stack)


class AccessRecordingTrainer(fake_search.FakeTrainer):
    def train_stack(self, stack):
        record_gpu_access(self.log_path.parent, "cpu_trial")
        return super().train_stack(stack)


def record_gpu_access(directory, name):
    access = [os.environ["CUDA_VISIBLE_DEVICES"], is_gpu_allowed()]
    (directory / name).write_text(json.dumps(access))
    return os.getpid()


def run_out_of_memory_search(directory):
    trainer = OutOfMemoryTrainer(0, directory / "log")
    fake_search.run_with_trainer(trainer, directory / "oom", trials=3, seeds=2)


def run_cpu_and_gpu_workers(directory):
    [(_, cpu_pid)] = run_tasks(record_gpu_access, directory, ["cpu_task"], TaskResources(1, 0))
    [(_, gpu_pid)] = run_tasks(record_gpu_access, directory, ["gpu_task"], TaskResources(1, 1))
    assert cpu_pid != gpu_pid, "CUDA reads CUDA_VISIBLE_DEVICES once per process"
    trainer = AccessRecordingTrainer(0, directory / "log")
    fake_search.run_with_trainer(trainer, directory / "cpu", trials=1, seeds=1, gpus=0)


def run_script(directory, **variables):
    environment = os.environ | {"RAY_OVERRIDE_RESOURCES": '{"GPU": 1, "CPU": 1}'} | variables
    command = [sys.executable, __file__, directory]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


@pytest.fixture(scope="module")
def simulated_gpu_run(tmp_path_factory):
    """The directory and the stderr of the script, with a GPU that Ray hides from no worker."""
    directory = tmp_path_factory.mktemp("gpus")
    result = run_script(
        directory,
        NEWSTUNE_SIMULATED_GPUS="1",
        RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO="0",
        CUDA_VISIBLE_DEVICES="3",
    )
    assert result.returncode == 0, result.stderr
    return directory, result.stderr


@pytest.mark.integration
def test_oom_retries_replicate_unstacked_then_with_full_gpu(simulated_gpu_run):
    directory, stderr = simulated_gpu_run
    attempts = {0: [], 1: [], 2: []}
    for line in (directory / "attempts").read_text().splitlines():
        candidate_id, stack_size, fraction = line.split()
        attempts[int(candidate_id)].append((int(stack_size), float(fraction)))
    assert {fraction for _, fraction in attempts[0]} == {0.25}
    assert attempts[1][0][1] == attempts[2][0][1] == 0.25
    assert attempts[1][-1] == attempts[2][-1] == (1, 1)
    assert "Config 1 failed" not in stderr
    assert "Config 2 failed on seed 0: MemoryError: CUDA out of memory" in stderr


@pytest.mark.integration
def test_workers_hide_unassigned_gpus_when_ray_does_not(simulated_gpu_run):
    directory, _ = simulated_gpu_run
    expected = {"cpu_task": ["", False], "cpu_trial": ["", False], "gpu_task": ["3", True]}
    assert {name: json.loads((directory / name).read_text()) for name in expected} == expected


@pytest.mark.integration
@skip_if_real_gpu
def test_search_rejects_torch_that_would_fall_back_to_cpu(tmp_path):
    result = run_script(tmp_path)
    assert result.returncode == 1
    assert "Node 127.0.0.1: torch" in result.stderr
    assert "would use the CPU" in result.stderr
    assert not (tmp_path / "attempts").exists()


@skip_if_real_gpu
def test_gpu_diagnosis_reports_outdated_driver(monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    assert "sees 0 of 2 GPUs" in diagnose_gpus(2)
    assert "driver for CUDA 13.0" in diagnose_gpus(2)


if __name__ == "__main__":
    try:
        with connect_to_ray():
            run_out_of_memory_search(Path(sys.argv[1]))
            run_cpu_and_gpu_workers(Path(sys.argv[1]))
    except InputError as error:
        sys.exit(str(error))
