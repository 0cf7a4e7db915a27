"""The real `ray up` and `ray submit`, with the shipped `cluster.yaml`, on three machines."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from polling import is_listening, wait_until
from ssh_cluster import ADDRESSES, HEAD, UNSHARE_COMMAND, WORKERS, SshCluster, build_ray_command

ROOT = Path(__file__).parents[2]
WAIT_FOR_NODES_PROGRAM = """
import sys, time, ray
ray.init("auto")
deadline = time.monotonic() + 400
while sum(node["Alive"] for node in ray.nodes()) != int(sys.argv[1]):
    assert time.monotonic() < deadline, ray.nodes()
    time.sleep(0.5)
"""

pytestmark = [pytest.mark.integration, pytest.mark.long_running]


def test_searches_run_resume_and_fetch_on_three_node_ssh_cluster(tmp_path, encoder):
    missing_programs = [
        name for name in ("/usr/sbin/sshd", "rsync", "ip", "unshare") if not shutil.which(name)
    ]
    if (os.geteuid() or missing_programs) and not os.environ.get("CI"):
        missing = ", ".join(missing_programs) or "root"
        pytest.skip(f"needs root, sshd, rsync and iproute2; missing: {missing}")
    from newstune.models.encoder.cache import load_encoder

    load_encoder(encoder)  # download it before the network is isolated
    removed_prefixes = ("RAY_", "MLFLOW_TRACKING", "NEWSTUNE_")
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(removed_prefixes)
    }
    environment |= {"RAY_USAGE_STATS_ENABLED": "0"}
    # The shell is PID 1 in the namespace, and reaps orphaned processes.
    shell_command = ["bash", "-c", '"$@"; exit $?', "-"]
    command = [*UNSHARE_COMMAND, *shell_command, sys.executable, __file__, tmp_path]
    subprocess.run(command, env=environment, check=True, timeout=2400)


def run_scenario(directory):
    os.environ["HOME"] = str(directory)
    cluster = SshCluster(directory)
    write_cluster_file(cluster)
    run_command(build_ray_command("up", "-y", cluster.config_path))
    wait_for_live_nodes(cluster, 3)
    for address in ADDRESSES:
        copy_numba_cache(cluster.get_home(address))
    check_ports_are_protected(cluster)
    check_node_with_other_version_is_rejected(cluster)
    check_only_gpu_nodes_train_by_default(cluster)
    check_search_resumes_after_node_and_session_are_lost(cluster)
    check_weight_search_runs_as_ray_job(cluster)
    check_fetched_results(cluster, directory / "fetched")
    run_command(build_ray_command("down", "-y", cluster.config_path))


def write_cluster_file(cluster):
    """Write the shipped cluster.yaml with its placeholders filled in."""
    values_by_placeholder = {
        "HEAD_ADDRESS": HEAD,
        "WORKER_ADDRESS_1": WORKERS[0],
        "WORKER_ADDRESS_2": WORKERS[1],
        "USER": "root",
        "~/.ssh/id_ed25519": str(cluster.key_path),
    }
    text = (ROOT / "cluster.yaml").read_text()
    for placeholder, value in values_by_placeholder.items():
        assert placeholder in text
        text = text.replace(placeholder, value)
    cluster.config_path.write_text(text)


def run_command(command, expected_status=0):
    result = subprocess.run(
        command, cwd=ROOT, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert result.returncode == expected_status, result.stdout + result.stderr
    return result.stdout + result.stderr


def wait_for_live_nodes(cluster, node_count):
    result = cluster.run_ssh(HEAD, f"python -c {shlex.quote(WAIT_FOR_NODES_PROGRAM)} {node_count}")
    assert result.returncode == 0, result.stderr


def build_submit_command(cluster, search_kind, options=""):
    script_arguments = ["--corpus", "sample", *options.split()]
    script = f"search/{search_kind}.py"
    return build_ray_command("submit", cluster.config_path, script, "--", *script_arguments)


def read_replicates(search_directory):
    journal = search_directory / "journal.jsonl"
    lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
    return [event["replicate"] for event in map(json.loads, lines) if "replicate" in event]


def copy_numba_cache(home):
    """Copy Numba's cache to a node. It stays valid if each source keeps its size and mtime."""
    (package_directory,) = home.glob("newstune-venv/lib/*/site-packages/newstune")
    for cache_path in [*ROOT.glob("ilp/**/*.nb[ic]"), *ROOT.glob("models/**/*.nb[ic]")]:
        source_name = cache_path.name.partition(".")[0] + ".py"
        source_path = cache_path.parents[1] / source_name
        if source_path.exists():
            shutil.copy(cache_path, package_directory / cache_path.relative_to(ROOT))
            shutil.copystat(source_path, package_directory / source_path.relative_to(ROOT))


def check_node_with_other_version_is_rejected(cluster):
    metadata_pattern = "newstune-venv/lib/*/*/newstune-*.dist-info/METADATA"
    (metadata_path,) = cluster.get_home(WORKERS[0]).glob(metadata_pattern)
    original_metadata = metadata_path.read_text()
    metadata_path.write_text(original_metadata.replace("\nVersion: ", "\nVersion: 9"))
    output = run_command(build_submit_command(cluster, "profiler"), expected_status=1)
    assert f"Node {WORKERS[0]} has newstune 9" in output
    metadata_path.write_text(original_metadata)


def check_only_gpu_nodes_train_by_default(cluster):
    # The search space fine-tunes encoders on real GPUs only, and these GPUs are simulated.
    options = "--trials 2 --seeds 1 --set fixed.epochs=1 --set finalists=1"
    run_command(build_submit_command(cluster, "profiler", options))
    search_directory = cluster.get_home(HEAD) / "runs/profiler-sample"
    assert (search_directory / "best.yaml").exists()
    replicates = read_replicates(search_directory)
    devices = {(replicate["node"], replicate["gpus"]) for replicate in replicates}
    assert devices == {(address, "0") for address in WORKERS}
    for address in ADDRESSES:  # a worker that does no final scoring needs no test documents
        encodings = cluster.get_home(address).glob(".cache/newstune/encodings/*/*.safetensors")
        assert len(list(encodings)) >= (32 if address == HEAD else 24)


def check_search_resumes_after_node_and_session_are_lost(cluster):
    options = "--gpus 0 --trials 12 --seeds 2 --set fixed.epochs=6 --set finalists=1"
    command = build_submit_command(cluster, "pairs", options)
    directory = cluster.get_home(HEAD) / "runs/pairs-sample"
    ssh_session = subprocess.Popen(command, cwd=ROOT, stdin=subprocess.DEVNULL)
    wait_until(lambda: len({replicate["node"] for replicate in read_replicates(directory)}) == 3)
    cluster.power_off(WORKERS[1])
    wait_until(lambda: len(read_replicates(directory)) >= 18)
    cluster.kill_ssh_clients()
    ssh_session.wait()
    try_lock_command = ["flock", "--nonblock", directory / ".lock", "true"]
    wait_until(lambda: subprocess.run(try_lock_command).returncode == 0)
    wait_for_live_nodes(cluster, 2)

    run_command(command)
    assert (directory / "best.yaml").exists()
    replicates = read_replicates(directory)
    assert not any(replicate["error"] for replicate in replicates)
    keys = sorted((replicate["number"], replicate["seed"]) for replicate in replicates)
    race_keys = [(number, seed) for number, seed in keys if seed < 1000]
    assert race_keys == [(number, seed) for number in range(12) for seed in (0, 1)]


def check_weight_search_runs_as_ray_job(cluster):
    options = "--corpus sample --method sweep --tune-on dev --seeds 1"
    options += " --set models.triggers.epochs=1 --set models.pairs.epochs=4"
    job = f"ray job submit -- python newstune-source/search/weights.py {options}"
    assert "found weights" in run_command(build_ray_command("exec", cluster.config_path, job))


def check_ports_are_protected(cluster):
    sockets = cluster.run_ssh(HEAD, "ss -Hltn '( sport = 5000 or sport = 8265 )'").stdout.split()
    assert sorted(sockets[3::5]) == ["127.0.0.1:5000", "127.0.0.1:8265"]
    wrong_token_environment = os.environ | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "wrong"}
    result = subprocess.run(
        build_ray_command("status", "--address", f"{HEAD}:6379"),
        env=wrong_token_environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode
    assert "token" in (result.stdout + result.stderr).lower()


def check_fetched_results(cluster, fetch_directory):
    from mlflow import MlflowClient
    from mlflow_runs import get_runs_by_key

    from newstune.cli import main

    main(["cluster", "fetch", str(cluster.config_path), "--out", str(fetch_directory)])
    tracking_uri = f"sqlite:///{fetch_directory}/mlflow.db"
    search_directory = fetch_directory / "runs/pairs-sample"
    runs = get_runs_by_key(search_directory, tracking_uri)
    assert [run.info.status for run in runs.values()] == ["FINISHED"] * (1 + 12 * 3 + 2)
    assert runs["search"].info.artifact_uri.startswith(fetch_directory.as_uri())
    assert MlflowClient(tracking_uri).list_artifacts(runs["search"].info.run_id, "model")
    assert (search_directory / "model/weights.safetensors").exists()
    tunnel = subprocess.Popen(
        build_ray_command("exec", cluster.config_path, "-p", 5000, "sleep infinity"),
        stdin=subprocess.DEVNULL,
    )
    wait_until(lambda: is_listening(5000))
    assert get_runs_by_key(search_directory, "http://127.0.0.1:5000").keys() == runs.keys()
    tunnel.kill()


if __name__ == "__main__":
    run_scenario(Path(sys.argv[1]))
