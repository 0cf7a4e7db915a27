"""Fault injection into fake searches: signals, dead workers, MLflow outages and a full disk."""

import json
import logging
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import fake_search
import psutil
import pytest
from mlflow_runs import get_runs_by_key
from polling import find_free_port, is_listening, wait_until

import newstune
from newstune import InputError
from newstune.core.config import read_yaml
from newstune.search.execution import tune_actor_pool
from newstune.search.tracking.tracker import Tracker

CANDIDATE_COUNT, SEED_COUNT = 6, 2


def read_finished_replicates(output_directory):
    journal = output_directory / "journal.jsonl"
    lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
    return [
        (event["replicate"]["number"], event["replicate"]["seed"])
        for event in map(json.loads, lines)
        if "replicate" in event
    ]


def read_started_replicates(output_directory):
    log_path = output_directory.with_suffix(".log")
    return (
        [tuple(map(int, line.split())) for line in log_path.read_text().splitlines()]
        if log_path.exists()
        else []
    )


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def restore_sigint_handler():
    """Restore SIGINT, which a background test run ignores and its children would inherit."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def launch_search():
    processes = []

    def start_process(output_directory, seconds, **environment):
        command = [
            sys.executable,
            fake_search.__file__,
            output_directory,
            str(CANDIDATE_COUNT),
            str(SEED_COUNT),
            str(seconds),
        ]
        options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": restore_sigint_handler}
        processes.append(subprocess.Popen(command, env=os.environ | environment, **options))
        return processes[-1]

    yield start_process
    for process in processes:
        process.kill()
        process.wait()
        process.stderr.close()


def assert_search_complete(output_directory):
    assert sorted(read_finished_replicates(output_directory)) == [
        (candidate_id, seed)
        for candidate_id in range(CANDIDATE_COUNT)
        for seed in range(SEED_COUNT)
    ]
    runs = get_runs_by_key(output_directory)
    assert len(runs) == 1 + CANDIDATE_COUNT * (1 + SEED_COUNT)
    assert {run.info.status for run in runs.values()} == {"FINISHED"}
    assert all(
        runs[f"search/{candidate_id}"].data.metrics["dev.seeds"] == SEED_COUNT
        for candidate_id in range(CANDIDATE_COUNT)
    )


def assert_search_resumes(output_directory, root_run_id):
    """Resume after a crash in the middle of a journal line, and check that no work is repeated."""
    finished_before = read_finished_replicates(output_directory)
    assert len(finished_before) < CANDIDATE_COUNT * SEED_COUNT
    with (output_directory / "journal.jsonl").open("a") as journal:
        journal.write('{"replicate": {"numb')
    fake_search.run_fake_search(output_directory, CANDIDATE_COUNT, SEED_COUNT, 0)
    assert_search_complete(output_directory)
    attempts = Counter(key[:2] for key in read_started_replicates(output_directory))
    assert all(attempts[key] == 1 for key in finished_before)
    assert get_runs_by_key(output_directory)["search"].info.run_id == root_run_id


def wait_for_stalled_status(output_directory):
    """Return the status of a search that stalls at its third config, once its heartbeat has it."""
    wait_until(lambda: len(read_finished_replicates(output_directory)) == 2 * SEED_COUNT)
    wait_until(lambda: f"{2 * SEED_COUNT} seeds" in newstune.status(output_directory).progress)
    return newstune.status(output_directory)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_search_resumes_after_driver_receives_signal(
    signal_number, launch_search, tmp_path, ray_running
):
    output_directory = tmp_path / "out"
    driver = launch_search(output_directory, 0, STALL_FROM_CONFIG="2")
    status = wait_for_stalled_status(output_directory)
    assert (status.state, status.seeds, len(status.leaders)) == ("running", 2 * SEED_COUNT, 2)
    assert status.seconds_left > 0
    assert len((output_directory / "trials.csv").read_text().splitlines()) == 1 + status.seeds
    with pytest.raises(InputError, match="Another search is running"):
        fake_search.run_fake_search(output_directory, CANDIDATE_COUNT, SEED_COUNT, 0)
    root_run_id = get_runs_by_key(output_directory)["search"].info.run_id
    descendants = psutil.Process(driver.pid).children(recursive=True)
    raylets = [process for process in descendants if process.name() == "raylet"]
    assert raylets

    driver.send_signal(signal_number)
    driver.wait(120)
    if signal_number == signal.SIGKILL:
        killed = newstune.status(output_directory)
        assert (killed.state, killed.best, killed.seconds_left) == ("killed", status.best, None)
    else:
        _, stderr = driver.communicate()
        assert (driver.returncode, "Traceback" in stderr) == (130, False)
        assert read_yaml(output_directory / "best.yaml")["config"]["dropout"] >= 0.15
        runs = get_runs_by_key(output_directory)
        assert "RUNNING" not in {run.info.status for run in runs.values()}
    wait_until(lambda: not any(map(is_alive, raylets)))
    for process in filter(is_alive, descendants):  # Ray's auxiliary processes take a minute to exit
        with suppress(psutil.NoSuchProcess):
            process.kill()
    assert_search_resumes(output_directory, root_run_id)


def test_search_retries_dead_worker_while_sharing_mlflow_store(
    launch_search, tmp_path, ray_running
):
    output_directory = tmp_path / "out"
    driver = launch_search(output_directory, 1, RAY_OVERRIDE_RESOURCES='{"CPU": 2}')
    *_, pid = wait_until(lambda: read_started_replicates(output_directory))[0]
    os.kill(pid, signal.SIGKILL)
    fake_search.run_fake_search(tmp_path / "other", CANDIDATE_COUNT, SEED_COUNT, 0)
    assert "is retried, because its worker died" in driver.communicate(timeout=600)[1]
    assert_search_complete(output_directory)
    assert_search_complete(tmp_path / "other")
    worker_pids = {pid for *_, pid in read_started_replicates(output_directory)}
    assert len(worker_pids) < CANDIDATE_COUNT  # actors are reused


def test_tracker_sends_queued_runs_after_mlflow_outage(tmp_path, ray_running, monkeypatch, capfd):
    port = find_free_port()
    output_directory = tmp_path / "out"
    command = [sys.executable, "-m", "mlflow", "server", "--port", str(port)]
    command += ["--backend-store-uri", f"sqlite:///{tmp_path}/served.db"]
    command += ["--workers", "1", "--artifacts-destination", str(tmp_path / "artifacts")]
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://user:hunter2@127.0.0.1:{port}")
    with pytest.raises(InputError, match=r"http://\*\*\*@127.0.0.1.* cannot be used") as error_info:
        fake_search.run_fake_search(output_directory, CANDIDATE_COUNT, SEED_COUNT, 0)
    servers = []

    def start_server():
        servers.append(subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL))
        wait_until(lambda: is_listening(port))

    def log_and_kill_server(tracker, run, log=Tracker.log_run):
        if run.key == "search/1/0" and servers:
            os.killpg(servers.pop().pid, signal.SIGKILL)
        log(tracker, run)

    def close_after_restart(tracker, original_close=Tracker.close):
        # The search continued during the outage.
        assert len(read_finished_replicates(output_directory)) == CANDIDATE_COUNT * SEED_COUNT
        start_server()
        original_close(tracker)

    monkeypatch.setattr(Tracker, "log_run", log_and_kill_server)
    monkeypatch.setattr(Tracker, "close", close_after_restart)
    try:
        start_server()
        fake_search.run_fake_search(output_directory, CANDIDATE_COUNT, SEED_COUNT, 0.3)
        assert_search_complete(output_directory)
    finally:
        for server in servers:
            os.killpg(server.pid, signal.SIGKILL)
    stderr = capfd.readouterr().err
    assert "MLflow is not accepting runs" in stderr
    file_contents = "".join(
        file.read_text("latin-1") for file in output_directory.rglob("*") if file.is_file()
    )
    assert "hunter2" not in stderr + file_contents + str(error_info.value)


def test_search_raises_on_full_disk_and_resumes_without_loss(tmp_path, ray_running):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=32k", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        with pytest.raises(OSError, match="No space left on device"):
            fake_search.run_fake_search(disk / "out", CANDIDATE_COUNT, SEED_COUNT, 0)
        finished_before = read_finished_replicates(disk / "out")
        assert 0 < len(finished_before) < CANDIDATE_COUNT * SEED_COUNT
        subprocess.run(["mount", "-o", "remount,size=9m", disk], check=True)
        fake_search.run_fake_search(disk / "out", CANDIDATE_COUNT, SEED_COUNT, 0)
        assert read_finished_replicates(disk / "out")[: len(finished_before)] == finished_before
        assert_search_complete(disk / "out")
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_long_search_runs_in_several_rounds_and_restores_tune_settings(
    tmp_path, ray_running, monkeypatch
):
    def get_tune_settings():
        variables = {name: os.environ.get(name) for name in tune_actor_pool._TUNE_ENVIRONMENT}
        return variables, logging.getLogger("ray.tune").level

    def run_and_count_trials(*args, run=tune_actor_pool.tune.run, **kwargs):
        round_sizes.append(len(run(*args, **kwargs).trials))

    round_sizes = []
    monkeypatch.setattr(tune_actor_pool, "_TRIALS_PER_ROUND", 3)
    monkeypatch.setattr(tune_actor_pool, "_TRIALS_PER_WORKER", 1)
    monkeypatch.setattr(tune_actor_pool.tune, "run", run_and_count_trials)
    monkeypatch.setenv("TUNE_MAX_PENDING_TRIALS_PG", "7")
    expected_settings = get_tune_settings()
    fake_search.run_fake_search(tmp_path / "out", CANDIDATE_COUNT, SEED_COUNT, 0)
    assert max(round_sizes) == 3 < sum(round_sizes)
    assert_search_complete(tmp_path / "out")
    assert get_tune_settings() == expected_settings
