"""End-to-end tests of the model searches, on real Ray and MLflow."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from statistics import fmean

import psutil
import pytest
from mlflow import MlflowClient
from mlflow_runs import get_runs_by_key
from pydantic import TypeAdapter

import newstune
from newstune.cluster.fetch_results import relocate_artifact_uris
from newstune.core.config import read_yaml
from newstune.models.encoder.cache import EncoderCache
from newstune.models.encoder.config import CompactCacheSpec
from newstune.models.events.pairs import PairModel
from newstune.search.model_search import checkpoint_store
from newstune.search.model_search.ensemble_selection import EnsembleSelector
from newstune.search.model_search.nested_cv import NestedSetup, NestedTrainer
from newstune.search.racing.replicates import ReplicateSpec
from newstune.search.racing.sampler import CandidateSampler
from newstune.search.settings.model_search import PairSearchConfig, ProfilerSearchConfig
from newstune.search.storage.journal import Journal


def test_search_logs_candidates_as_child_and_replicates_as_grandchild_runs(
    search_all_result, sample
):
    runs = get_runs_by_key(search_all_result.folder / "profiler")
    replicate_keys = {
        f"search/{candidate_id}/{seed}" for candidate_id in (0, 1) for seed in (0, 1, 1000, 1001)
    }
    assert runs.keys() == {"search", "search/0", "search/1", *replicate_keys}
    assert {run.info.status for run in runs.values()} == {"FINISHED"}
    assert runs["search"].data.params["corpus_hash"] == sample.digest
    scores = [runs[f"search/0/{seed}"].data.metrics["dev.macro_f1"] for seed in (0, 1)]
    assert runs["search/0"].data.metrics["dev.macro_f1"] == pytest.approx(fmean(scores))
    assert "dev.macro_f1_std" in runs["search/0"].data.metrics
    epochs = MlflowClient().get_metric_history(runs["search/0/0"].info.run_id, "loss")
    assert len(epochs) == int(runs["search/0"].data.params["epochs"])
    artifacts = {
        artifact.path for artifact in MlflowClient().list_artifacts(runs["search"].info.run_id)
    }
    assert artifacts >= {"best.yaml", "summary.json", "model", "ensemble", "report.html", "plots"}
    assert not [name for key in replicate_keys for name in runs[key].data.metrics if "test" in name]


def test_search_all_nests_stages_under_one_run(search_all_result):
    parent = get_runs_by_key(search_all_result.folder)["search"].info.run_id
    for name in ("profiler", "pairs", "triggers", "weights"):
        assert (
            get_runs_by_key(search_all_result.folder / name)["search"].data.tags[
                "mlflow.parentRunId"
            ]
            == parent
        )


def test_summary_reports_mean_of_winner_fresh_seeds(search_all_result):
    summary = json.loads((search_all_result.folder / "profiler/summary.json").read_text())
    best = read_yaml(search_all_result.folder / "profiler/best.yaml")
    for split in ("dev", "test"):
        mean = fmean(seed[split]["macro_f1"] for seed in summary["by_seed"].values())
        assert summary["scores"][split]["macro_f1"] == pytest.approx(mean)
    assert summary["scores"]["dev"]["macro_f1"] == pytest.approx(
        fmean(best["provenance"]["seeds"].values())
    )
    assert summary["configs"][0]["fresh"]["mean"] >= summary["configs"][1]["fresh"]["mean"]
    assert (
        best["provenance"]["mlflow_run"]
        == get_runs_by_key(search_all_result.folder / "profiler")["search"].info.run_id
    )


def test_search_all_scores_no_document_with_model_trained_on_it(search_all_result, sample):
    summary = search_all_result.summary["searches"]["weights"]
    assert summary["overlaps"] == {}
    assert len((search_all_result.folder / "weights/problems.jsonl").read_text().splitlines()) == 32
    assert summary["cross_validated"]["groups"] == 6
    assert (
        summary["scores"]["test"]["avg"]
        > summary["comparisons"]["test"]["systems"]["same lemma"]["avg"]
    )


def test_exported_chains_reproduce_reported_score(search_all_result, sample, tmp_path):
    newstune.write_documents(sample.split("test"), tmp_path / "key.tbf")
    scores = newstune.score(tmp_path / "key.tbf", search_all_result.folder / "weights/chains.tbf")
    assert scores["avg"] == pytest.approx(search_all_result.summary["scores"]["test"]["avg"])


def test_local_search_listens_only_on_loopback(search_all_result):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    pids = {process.pid for process in processes}
    sockets = [
        connection
        for connection in psutil.net_connections()
        if connection.pid in pids and connection.status == "LISTEN"
    ]
    assert len(sockets) > 3
    assert {connection.laddr.ip for connection in sockets} <= {
        "127.0.0.1",
        "::1",
        "::ffff:127.0.0.1",
    }


def test_rerun_repeats_no_work_and_rejects_incompatible_settings(search_all_result, cli):
    directory = search_all_result.folder / "profiler"
    before = (directory / "journal.jsonl").read_text(), get_runs_by_key(directory).keys()
    command = ["search", "profiler", "--corpus", "sample", "--out", directory]
    command += ["--seeds", 2, "--set", "finalists=2"]
    exit_code, stdout, _ = cli(*command, "--trials", 2)
    assert exit_code == 0
    assert stdout.startswith("The winner, config")
    assert "Best configs" in stdout
    exit_code, _, message = cli(*command, "--trials", 1)
    assert (exit_code, "trials: was 2, now 1" in message) == (2, True)
    assert ((directory / "journal.jsonl").read_text(), get_runs_by_key(directory).keys()) == before


def test_search_rejects_output_directory_with_unmanaged_files(tmp_path, cli):
    (tmp_path / "best.yaml").write_text("mine")
    assert cli("search", "profiler", "--corpus", "sample", "--out", tmp_path)[0] == 2
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_diverging_candidate_fails_without_aborting_search(ray_running, tmp_path, capfd):
    space = {"learning_rate": [1e30, 1e-3]}
    overrides = {"space": space, "fixed.epochs": 2, "fixed.task": "speech"}
    summary = newstune.search_profiler(
        corpus="sample", out=tmp_path, seeds=1, changes=overrides
    ).summary
    assert (summary["counts"]["failed"], summary["metric"]) == (1, "f1")
    assert summary["configs"][0]["values"] == {"learning_rate": 1e-3}
    assert "training diverged" in capfd.readouterr().err
    failed_runs = {
        key: run for key, run in get_runs_by_key(tmp_path).items() if run.info.status == "FAILED"
    }
    candidate_key, replicate_key = sorted(failed_runs)
    name = f"config-{candidate_key.removeprefix('search/')}-seed-0.txt"
    traceback_text = (tmp_path / "errors" / name).read_text()
    assert ("Traceback" in traceback_text, "training.py" in traceback_text) == (True, True)
    assert failed_runs[replicate_key].data.tags["traceback"] == traceback_text
    assert [
        artifact.path
        for artifact in MlflowClient().list_artifacts(failed_runs[replicate_key].info.run_id)
    ] == [name]


def test_search_runs_only_sampled_encoders(ray_running, encoder, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(checkpoint_store, "_MAX_MODEL_BYTES", 0)  # so that members are retrained
    monkeypatch.setattr(
        EnsembleSelector, "select_members", lambda self, without_fold=None: Counter({0: 2, 1: 1})
    )
    space = {
        "encoder.window": {"choices": [40, 41, 42], "evenly": True},
        "encoder.trained_layers": {"choices": [1], "when": {"encoder.window": [41]}},
    }
    overrides = {"space": space, "fixed.epochs": 1, "finalists": 1}
    result = newstune.search_profiler(
        corpus="sample", out=tmp_path / "out", trials=2, seeds=1, changes=overrides
    )
    assert capfd.readouterr().err.count("excluding its download") == 3
    assert not EncoderCache(
        encoder.with_overrides({"window": 42}), CompactCacheSpec()
    ).directory.exists()
    assert newstune.evaluate(result.ensemble) == pytest.approx(result.summary["ensemble"]["test"])
    expected_names = {
        f"{member['config']}-{member['seed']}"
        for member in result.summary["ensemble_choice"]["members"]
    }
    retained_names = {directory.name for directory in (result.folder / "finalists").iterdir()}
    assert (
        {name for name in retained_names if not name.endswith("-1000")}
        <= expected_names
        <= retained_names
    )


def test_start_from_proposes_earlier_winner_first(search_all_result):
    best_config_path = search_all_result.folder / "profiler/best.yaml"
    settings = ProfilerSearchConfig.load(
        None, {"start_from": [best_config_path], "space.width": [7]}
    )
    assert (
        CandidateSampler(settings).propose_values([], [])["width"]
        == read_yaml(best_config_path)["config"]["width"]
    )


def test_nested_search_selects_candidate_without_its_outer_fold(
    ray_running, sample, tmp_path, encoder
):
    documents = [replace(document, split=None, group=None) for document in sample.documents[:12]]
    newstune.write_documents(documents, tmp_path / "stories.jsonl")
    overrides = {"folds": 3, "fixed.epochs": 3, "fresh_seeds": 2}
    result = newstune.search_pairs(
        corpus=tmp_path / "stories.jsonl",
        out=tmp_path / "out",
        trials=3,
        encoder=encoder.name,
        changes=overrides,
    )
    events = Journal(result.folder / "journal.jsonl", TypeAdapter(dict)).recover_records()
    inner_scores = {
        event["replicate"]["number"]: event["replicate"]["history"][0]
        for event in events
        if "replicate" in event
    }
    fold_winners = [
        max(
            inner_scores,
            key=lambda candidate_id: inner_scores[candidate_id][f"without_fold_{fold}"],
        )
        for fold in range(3)
    ]
    assert result.summary["chosen_by_fold"] == fold_winners
    retrained_model = newstune.train(result.best, tmp_path / "again")
    expected_weights = (result.model / "weights.safetensors").read_bytes()
    assert (retrained_model / "weights.safetensors").read_bytes() == expected_weights
    assert len(PairModel.load(result.model).members) == 2
    assert result.summary["pairs"] == sum(
        len(document.mentions) * (len(document.mentions) - 1) // 2 for document in documents
    )
    assert result.summary["scores"]["test"].keys() >= {
        "blanc_fc",
        "blanc_sp",
        "blanc_ss",
        "blanc_nc",
    }


def test_nested_selection_is_independent_of_outer_fold_labels(sample, encoder):
    settings = PairSearchConfig.load(
        None, {"corpus": "sample", "folds": 3, "fixed.learning_rate": 0.02, "fixed.epochs": 4}
    )

    def compute_inner_scores(documents):
        trainer = NestedTrainer(NestedSetup(settings, replace(sample, documents=tuple(documents))))
        (output,) = trainer.train_replicates((ReplicateSpec(0, 0, {}),))
        return output.replicate.history[0]

    documents = [
        replace(document, id=str(index), split=None, group=None)
        for index, document in enumerate(sample.documents[:9])
    ]
    corrupted_documents = [
        document.with_chains([0] * len(document.mentions)) if index % 3 == 0 else document
        for index, document in enumerate(documents)
    ]
    before, after = compute_inner_scores(documents), compute_inner_scores(corrupted_documents)
    assert before["without_fold_0"] == after["without_fold_0"]
    assert before["without_fold_1"] != after["without_fold_1"]


def test_relocated_store_resolves_its_artifacts(search_all_result, session_directory, tmp_path):
    shutil.copy(session_directory / "mlflow.db", tmp_path)
    shutil.copytree(session_directory / "mlartifacts", tmp_path / "mlartifacts")
    relocate_artifact_uris(tmp_path / "mlflow.db")
    uri = f"sqlite:///{tmp_path}/mlflow.db"
    run = get_runs_by_key(search_all_result.folder, uri)["search"]
    assert run.info.artifact_uri.startswith(tmp_path.as_uri())
    assert MlflowClient(uri).list_artifacts(run.info.run_id)
