"""Synchronization of a search's run records with the runs in MLflow."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.entities import Run as MlflowRun

from newstune.search.tracking.name_sanitization import sanitize_names
from newstune.search.tracking.runs import SEARCH_TAG, RunRecord
from newstune.search.tracking.store import open_store, redact_uris

MAX_VALUE_LENGTH = 6000
"""MLflow's maximum length of a param value, in characters."""

_KEY_TAG = "newstune.key"
_DIGEST_TAG = "newstune.digest"
_NAME_TAG = "mlflow.runName"
_PARENT_TAG = "mlflow.parentRunId"


@dataclass
class _RemoteRun:
    """An active run in MLflow. `digest` is that of the last record that was fully sent."""

    id: str
    name: str
    parent_id: str | None
    digest: str | None = None


class RunSynchronizer:
    """Caches which runs MLflow has, to avoid duplicate runs and redundant requests.

    Args:
        search_id: The search's id.
        parent_id: The run under which the search's root run is nested.
    """

    def __init__(self, search_id: str, parent_id: str | None) -> None:
        self._search_id = search_id
        self._parent_id = parent_id
        self._client, self.experiment_id = open_store()
        self._runs: dict[str, _RemoteRun] = {}

    def get_run_id(self, key: str) -> str | None:
        remote_run = self._runs.get(key)
        return remote_run.id if remote_run else None

    def refresh_runs(self) -> set[str]:
        """Reload the runs from MLflow, and return the keys of those that were deleted."""
        active_runs = {}
        for run in self._search_runs():
            tags = run.data.tags
            digest = None if run.info.status == "RUNNING" else tags.get(_DIGEST_TAG)
            active_runs[tags[_KEY_TAG]] = _RemoteRun(
                run.info.run_id, run.info.run_name, tags.get(_PARENT_TAG), digest
            )
        deleted_keys = self._runs.keys() - active_runs.keys()
        self._runs = active_runs
        return deleted_keys

    def send_run(self, run: RunRecord) -> bool:
        """Send a run except for its artifacts. Return False if it was already up to date."""
        remote_run = self._create_or_reparent(run)
        digest = run.digest
        if remote_run.digest == digest:
            return False
        # The digest marks a run as complete, so with artifacts it is set after their upload.
        tags = run.tags if run.artifacts else run.tags | {_DIGEST_TAG: digest}
        names = sanitize_names(tags)
        run_tags = [RunTag(names[name], _format_value(value)) for name, value in tags.items()]
        if remote_run.name != run.name:  # an earlier release named it, or the directory has moved
            run_tags.append(RunTag(_NAME_TAG, run.name))
        self._client.log_batch(
            remote_run.id, _to_mlflow_metrics(run), _to_mlflow_params(run), run_tags
        )
        remote_run.name = run.name
        self._client.set_terminated(remote_run.id, run.status, _to_milliseconds(run.ended))
        if not run.artifacts:
            remote_run.digest = digest
        return True

    def upload_artifact(self, run_id: str, path: Path) -> None:
        self._client.log_artifact(run_id, str(path))

    def mark_complete(self, run: RunRecord) -> None:
        """Record that a run's artifacts have been uploaded."""
        remote_run = self._runs[run.key]
        self._client.set_tag(remote_run.id, _DIGEST_TAG, run.digest)
        remote_run.digest = run.digest

    def _search_runs(self) -> Iterator[MlflowRun]:
        query = f"tags.`{SEARCH_TAG}` = '{self._search_id}'"
        page_token = None
        while True:
            page = self._client.search_runs(
                [self.experiment_id], query, ViewType.ACTIVE_ONLY, page_token=page_token
            )
            yield from page
            page_token = page.token
            if not page_token:
                return

    def _create_or_reparent(self, run: RunRecord) -> _RemoteRun:
        """Create the run if it does not exist, and set its parent."""
        parent_id = self._runs[run.parent_key].id if run.parent_key else self._parent_id
        if run.key not in self._runs:
            tags = {SEARCH_TAG: self._search_id, _KEY_TAG: run.key}
            if parent_id:
                tags[_PARENT_TAG] = parent_id
            start_time = _to_milliseconds(run.started)
            created_run = self._client.create_run(self.experiment_id, start_time, tags, run.name)
            self._runs[run.key] = _RemoteRun(created_run.info.run_id, run.name, parent_id)
        remote_run = self._runs[run.key]
        if parent_id and remote_run.parent_id != parent_id:
            self._client.set_tag(remote_run.id, _PARENT_TAG, parent_id)
            remote_run.parent_id = parent_id
        return remote_run


def _to_mlflow_metrics(run: RunRecord) -> list[Metric]:
    names = sanitize_names(name for name, _, _ in run.metrics)
    end_time = _to_milliseconds(run.ended)
    return [Metric(names[name], value, end_time, step) for name, value, step in run.metrics]


def _to_mlflow_params(run: RunRecord) -> list[Param]:
    names = sanitize_names(run.params)
    return [Param(names[name], _format_value(value)) for name, value in run.params.items()]


def _format_value(value: object) -> str:
    return redact_uris(value)[:MAX_VALUE_LENGTH]


def _to_milliseconds(seconds: float) -> int:
    return int(1000 * seconds)
