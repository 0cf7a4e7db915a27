"""The single MLflow writer of a search.

Runs are appended to a journal in the search directory, and then sent by a background thread. A
search therefore never blocks on MLflow, survives an outage, and after a crash sends only the
missing runs.
"""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter

from newstune.core.errors import InputError
from newstune.core.progress import log_notice
from newstune.search.storage.filenames import RUNS_FILE
from newstune.search.storage.journal import Journal
from newstune.search.tracking.run_sync import RunSynchronizer
from newstune.search.tracking.runs import RunRecord
from newstune.search.tracking.store import redact_uris

ROOT_RUN_KEY = "search"
"""The key of a search's root run."""

_RETRY_SECONDS = 2
_OUTAGE_TIMEOUT_SECONDS = 30
_STALL_TIMEOUT_SECONDS = 120  # `close` waits this long for one run, not counting its artifacts


class Tracker:
    """Queues a search's runs and sends them to MLflow in the background.

    Args:
        search_directory: Contains the journal of runs and the artifacts.
        search_id: The search's id.
        parent_run_id: The run under which the search's root run is nested.
        before_upload: Called with a run's key and id, before its artifacts are read.
    """

    def __init__(
        self,
        search_directory: Path,
        search_id: str,
        parent_run_id: str | None = None,
        before_upload: Callable[[str, str], None] = lambda key, run_id: None,
    ) -> None:
        self._search_directory = search_directory
        self._before_upload = before_upload
        self._synchronizer = RunSynchronizer(search_id, parent_run_id)
        self._journal = Journal(search_directory / RUNS_FILE, TypeAdapter(RunRecord))
        self._condition = threading.Condition()  # guards the journal and the two queues
        self._send_queue = self._read_journal()
        self.initial_root_run = self._send_queue.get(ROOT_RUN_KEY)
        self.experiment_id = self._synchronizer.experiment_id
        self._upload_queue: dict[str, RunRecord] = {}  # runs that lack only their artifacts
        self._logged_digests = {key: run.digest for key, run in self._send_queue.items()}
        self._is_stale = True  # the synchronizer's cache may differ from MLflow
        self._outage_start_time: float | None = None
        self._last_success_time = time.monotonic()
        self._reported_outages: set[str] = set()
        self._is_closed = False
        threading.Thread(target=self._send_until_closed, name="mlflow", daemon=True).start()

    def log_run(self, run: RunRecord) -> None:
        """Queue a run. Its parent must have been logged before."""
        digest = run.digest
        if self._logged_digests.get(run.key) == digest:
            return
        with self._condition:
            self._journal.append(run)
            self._logged_digests[run.key] = digest
            self._send_queue[run.key] = run
            self._condition.notify_all()

    def wait_for_run_id(self, key: str) -> str | None:
        """Return a run's id once MLflow has it, or None during an outage or on timeout."""
        with self._condition:
            self._condition.wait_for(
                lambda: self._synchronizer.get_run_id(key) or self._outage_start_time,
                _OUTAGE_TIMEOUT_SECONDS,
            )
            return self._synchronizer.get_run_id(key)

    def check_artifact_store(self, key: str, name: str) -> None:
        """Upload the file `name` now, to detect an unwritable store before the search starts.

        Raises:
            InputError: The upload failed.
        """
        run_id = self.wait_for_run_id(key)
        if run_id is None:
            return
        try:
            self._synchronizer.upload_artifact(run_id, self._search_directory / name)
        except Exception as error:  # the exception types depend on the store
            raise InputError(
                redact_uris(f"MLflow's artifact store cannot be written: {str(error)[:300]}")
                + "\nFix it, or set MLFLOW_EXPERIMENT_NAME to an experiment with another store."
            ) from None

    def close(self) -> None:
        """Flush the queues. Give up once MLflow has failed or stalled for its timeout."""
        start_time = time.monotonic()
        with self._condition:
            while self._has_work() and not self._has_timed_out(start_time):
                self._condition.wait(0.5)
            if self._has_work():
                log_notice(
                    f"MLflow is missing {self._describe_queues()}. "
                    "Rerun the command to complete the upload."
                )
            self._is_closed = True
            self._condition.notify_all()

    def _describe_queues(self) -> str:
        run_count = len(self._send_queue)
        if run_count == 0:
            return "some artifacts"
        return "1 run" if run_count == 1 else f"{run_count} runs"

    def _read_journal(self) -> dict[str, RunRecord]:
        """Return the latest state of each run, parents first."""
        return {run.key: run for run in self._journal.recover_records()}

    def _has_work(self) -> bool:
        return bool(self._send_queue or self._upload_queue)

    def _has_timed_out(self, start_time: float) -> bool:
        """Return whether MLflow has failed or stalled for too long after `start_time`."""
        stalled_seconds = time.monotonic() - max(self._last_success_time, start_time)
        is_stalled = bool(self._send_queue) and stalled_seconds > _STALL_TIMEOUT_SECONDS
        return is_stalled or self._get_outage_seconds(start_time) > _OUTAGE_TIMEOUT_SECONDS

    def _get_outage_seconds(self, start_time: float) -> float:
        """Return the duration of the current outage, counted from `start_time` at the earliest."""
        if self._outage_start_time is None:
            return 0
        return time.monotonic() - max(self._outage_start_time, start_time)

    # The sender thread

    def _send_until_closed(self) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._has_work() or self._is_closed)
                if self._is_closed:
                    return
            try:
                self._send_next()
            except Exception as error:  # the exception types depend on the store
                if self._is_closed:
                    return
                if self._is_stale:  # otherwise a refresh may fix it, as for a deleted run
                    self._wait_before_retry(error)
                self._is_stale = True  # a failed request may still have created its run

    def _wait_before_retry(self, error: Exception) -> None:
        item_kind = "runs" if self._send_queue else "artifacts"
        if item_kind not in self._reported_outages:
            log_notice(
                redact_uris(
                    f"MLflow is not accepting {item_kind}; they stay queued: {str(error)[:200]}"
                )
            )
            self._reported_outages.add(item_kind)
        if self._outage_start_time is None:
            self._outage_start_time = time.monotonic()
        time.sleep(_RETRY_SECONDS)

    def _send_next(self) -> None:
        if self._is_stale:
            self._refresh_runs()
        with self._condition:
            queue = self._send_queue or self._upload_queue  # so metrics never wait on artifacts
            run = next(iter(queue.values()))
        if queue is self._send_queue:
            self._send_run(run)
        else:
            self._upload_artifacts(run)
        with self._condition:
            self._is_stale = False
            self._outage_start_time = None
            self._last_success_time = time.monotonic()
            if queue[run.key] is run:  # otherwise it was logged again during the request
                del queue[run.key]
            self._condition.notify_all()

    def _refresh_runs(self) -> None:
        """If runs were deleted in MLflow, requeue all runs to recreate them."""
        deleted_keys = self._synchronizer.refresh_runs()
        if deleted_keys:
            with self._condition:
                self._send_queue = self._read_journal()

    def _send_run(self, run: RunRecord) -> None:
        was_sent = self._synchronizer.send_run(run)
        if was_sent:
            with self._condition:
                self._upload_queue.pop(run.key, None)
                if run.artifacts:
                    self._upload_queue[run.key] = run

    def _upload_artifacts(self, run: RunRecord) -> None:
        run_id = self._synchronizer.get_run_id(run.key)
        assert run_id  # a run is sent before its artifacts
        self._before_upload(run.key, run_id)
        for name in run.artifacts:
            path = self._search_directory / name
            if path.exists():
                self._synchronizer.upload_artifact(run_id, path)
        self._synchronizer.mark_complete(run)
