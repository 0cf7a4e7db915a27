"""Lookup of a search's runs in MLflow."""

import os

from mlflow import MlflowClient

from newstune.core.config import read_yaml


def get_runs_by_key(search_directory, uri=None):
    """Return a search's MLflow runs by key, asserting unique keys and correct parents."""
    client, search_id = MlflowClient(uri), read_yaml(search_directory / "search.yaml")["id"]
    experiment_id = client.get_experiment_by_name(
        os.environ.get("MLFLOW_EXPERIMENT_NAME", "newstune")
    ).experiment_id
    all_runs = client.search_runs([experiment_id], f"tags.`newstune.search` = '{search_id}'")
    runs = {run.data.tags["newstune.key"]: run for run in all_runs}
    assert len(runs) == len(all_runs)
    for key, run in runs.items():
        if parent_key := key.rpartition("/")[0]:
            assert run.data.tags["mlflow.parentRunId"] == runs[parent_key].info.run_id
    return runs
