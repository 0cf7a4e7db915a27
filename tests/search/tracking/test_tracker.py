"""MLflow failures lose neither metrics nor the reference from `best.yaml` to its run."""

import threading
from concurrent.futures import ThreadPoolExecutor

import fake_search
import pytest
from mlflow import MlflowClient
from mlflow_runs import get_runs_by_key

from newstune import InputError
from newstune.core.config import read_yaml
from newstune.search.racing.replicates import ReplicateResult
from newstune.search.tracking import store as mlflow_store
from newstune.search.tracking import tracker as tracking
from newstune.search.tracking.race_runs import build_replicate_run
from newstune.search.tracking.runs import RunRecord
from newstune.search.tracking.tracker import Tracker


@pytest.fixture
def blocked_artifacts(tmp_path, monkeypatch):
    """An experiment whose artifact location is unwritable, because its parent is a file."""
    (tmp_path / "file").touch()
    mlflow_store.open_store()
    MlflowClient().create_experiment(tmp_path.name, (tmp_path / "file/artifacts").as_uri())
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", tmp_path.name)
    return tmp_path / "file"


def test_search_rejects_unwritable_artifact_store_before_training(blocked_artifacts, tmp_path):
    with pytest.raises(InputError, match="artifact store cannot be written"):
        fake_search.run_fake_search(tmp_path / "out", 1, 1, 0)
    assert not (tmp_path / "out.log").exists()


def test_tracker_sends_metrics_while_artifact_upload_fails(
    blocked_artifacts, tmp_path, monkeypatch, capfd
):
    monkeypatch.setattr(tracking, "_OUTAGE_TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(tracking, "_RETRY_SECONDS", 0.1)
    (tmp_path / "search.yaml").write_text("id: blocked")
    tracker = Tracker(tmp_path, "blocked")
    tracker.log_run(
        RunRecord("search", "a", 0, 1, metrics=[("f1", 1.0, 0)], artifacts=["search.yaml"])
    )
    tracker.log_run(RunRecord("search/0", "b", 0, 1, metrics=[("f1", 2.0, 0)]))
    tracker.close()
    runs = get_runs_by_key(tmp_path)
    assert {key: run.data.metrics["f1"] for key, run in runs.items()} == {
        "search": 1,
        "search/0": 2,
    }
    assert "MLflow is missing some artifacts" in capfd.readouterr().err
    blocked_artifacts.unlink()
    Tracker(tmp_path, "blocked").close()
    assert len(MlflowClient().list_artifacts(runs["search"].info.run_id)) == 1


def test_concurrent_experiment_creation_returns_one_id(monkeypatch):
    mlflow_store.open_store()
    lookup_barrier, create = threading.Barrier(3), MlflowClient.create_experiment

    def create_after_barrier(*arguments):
        lookup_barrier.wait(60)
        return create(*arguments)

    monkeypatch.setattr(MlflowClient, "create_experiment", create_after_barrier)
    uri = mlflow_store.get_tracking_uri()
    with ThreadPoolExecutor(3) as pool:  # a server's clients share no lock
        results = list(
            pool.map(lambda _: mlflow_store._open_experiment(uri, "raced", None), range(3))
        )
    assert len({experiment_id for _, experiment_id in results}) == 1


def test_best_yaml_references_recreated_run_after_deletion(tmp_path, ray_running, monkeypatch):
    output_directory = tmp_path / "out"
    deleted_ids = []
    evaluate_winner = fake_search.evaluate_winner

    def delete_root_run():
        run_id = get_runs_by_key(output_directory)["search"].info.run_id
        MlflowClient().delete_run(run_id)
        deleted_ids.append(run_id)

    def delete_and_evaluate(*arguments):
        delete_root_run()
        return evaluate_winner(*arguments)

    monkeypatch.setattr(fake_search, "evaluate_winner", delete_and_evaluate)
    for _ in ("during the search", "after it"):
        fake_search.run_fake_search(output_directory, 2, 1, 0)
        runs = get_runs_by_key(output_directory)
        referenced_id = read_yaml(output_directory / "best.yaml")["provenance"]["mlflow_run"]
        assert referenced_id == runs["search"].info.run_id
        assert referenced_id not in deleted_ids
        assert len(runs) == 5
        assert "dev.macro_f1" in runs["search"].data.metrics
        delete_root_run()


def test_tracker_logs_distinct_metrics_for_thousand_labels(tmp_path):
    labels = ["a b", "a/b", "a_b", "A_B", ".", "..", "Überblick", "背景", "<b>", "$x$", "a\nb"]
    labels += ["x" * 300, "x" * 301, "背" * 300]
    labels += [f"label {index}" for index in range(1000 - len(labels))]
    scores = {f"f1_{label}": float(index) for index, label in enumerate(labels)}
    replicate = ReplicateResult(0, 0, history=[{"loss": 1.0, "macro_f1": -1.0} | scores])
    (tmp_path / "search.yaml").write_text("id: labels")
    tracker = Tracker(tmp_path, "labels")
    params = {label: index for index, label in enumerate(labels[:120])}
    tracker.log_run(RunRecord("search", "search", 0, 1, params=params))
    tracker.log_run(RunRecord("search/0", "config 0", 0, 1, params={"labels": labels}))
    tracker.log_run(build_replicate_run(replicate, "dev", "macro_f1"))
    tracker.close()
    runs = get_runs_by_key(tmp_path)
    metrics = runs["search/0/0"].data.metrics
    label_scores = [value for name, value in metrics.items() if name.startswith("dev.f1_")]
    assert sorted(label_scores) == list(range(1000))
    assert metrics["dev.f1_背景"] == labels.index("背景")
    assert sorted(map(int, runs["search"].data.params.values())) == list(range(120))


def test_tracker_handles_long_params_invalid_names_and_credentials(tmp_path):
    (tmp_path / "search.yaml").write_text("id: odd")
    tracker = Tracker(tmp_path, "odd")
    params = {"long": "x" * 9000, "uri": "s3://key:secret@bucket/a?token=secret"}
    tracker.log_run(
        RunRecord("search", "a", 0, 1, params=params, metrics=[("paper's f1 (%)", 1.0, 0)])
    )
    tracker.close()
    stored = get_runs_by_key(tmp_path)["search"].data
    assert (stored.params["uri"], stored.metrics) == (
        "s3://***@bucket/a?***",
        {"paper_s_f1____": 1},
    )
    assert (
        mlflow_store.redact_uris("see postgresql://a:p@ss@host/db")
        == "see postgresql://***@host/db"
    )
