"""The lifecycle of an open search: its lock, its root MLflow run and its exports."""

import io
import threading
import time
import traceback
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from newstune.core.device_limits import restrict_gpu_access
from newstune.core.errors import InputError
from newstune.core.file_io import read_text, write_text
from newstune.core.progress import log_notice
from newstune.search.export import Export, ExportRecord, list_exported_files
from newstune.search.settings.base import SearchConfig
from newstune.search.storage.filenames import (
    BEST_CONFIG_FILE,
    CRASH_TRACEBACK_FILE,
    EXTENSION_FILE,
    EXTENSION_SKIPPED_MARKER,
    FINISHED_MARKER,
    STATE_FILE,
    SUMMARY_FILE,
)
from newstune.search.storage.heartbeat import run_heartbeat
from newstune.search.storage.reader import SearchReader
from newstune.search.storage.result import Provenance, SearchResult, get_package_versions
from newstune.search.storage.resume import open_state
from newstune.search.storage.state import InputHashes, SearchState
from newstune.search.tracking.runs import KIND_TAG, NAME_TAG, RunRecord
from newstune.search.tracking.tracebacks import attach_traceback, save_traceback
from newstune.search.tracking.tracker import ROOT_RUN_KEY, Tracker
from newstune.storage.overwrite_checks import check_output_directory
from newstune.storage.publishing import publish_files, recover_directory

_LOCK_FILE = ".lock"


class SearchSession:
    """An open search, as yielded by `open_session`.

    An extension of a finished search changes neither its export nor its root run in MLflow until
    it publishes a finished export of its own.

    Attributes:
        directory: The search directory.
        is_finished: Whether no work remains.
        is_stopped: Whether it was interrupted, or ran out of budget, with work remaining.
        is_extension: Whether its settings extend the stored ones. `start_extension` stores them.
        has_finished_export: If true, only a finished export may replace the published one.
    """

    def __init__(self, directory: Path, state: SearchState, parent_run_id: str | None) -> None:
        self.directory = directory
        self.kind = state.kind
        self.state = state
        reader = SearchReader(directory)
        stored_state = reader.state
        resumes_extension = state == SearchState.read(directory, EXTENSION_FILE)
        self.is_finished = reader.is_finished and not resumes_extension
        self.is_stopped = False
        self.is_extension = stored_state.extensions < state.extensions and not resumes_extension
        self.has_finished_export = bool(reader.summary) and reader.summary.get("finished", True)
        self._is_extending = reader.is_finished and stored_state.extensions < state.extensions
        self._has_published_result = False
        if reader.has_unfinished_extension and not self._is_extending:
            (directory / EXTENSION_SKIPPED_MARKER).touch()
        else:
            (directory / EXTENSION_SKIPPED_MARKER).unlink(missing_ok=True)
        self._export_lock = threading.Lock()  # the tracker's thread edits `best.yaml`
        self.tracker = Tracker(directory, state.id, parent_run_id, self._update_run_reference)
        self._input_hashes = state.data
        self._exported_runs = ExportRecord.read(directory).runs if reader.is_finished else []
        self._root_run = self._build_root_run()

    @property
    def _previous_root_run(self) -> RunRecord | None:
        return self._exported_runs[0] if self._exported_runs else self.tracker.initial_root_run

    def _build_root_run(self) -> RunRecord:
        """Build the root run. MLflow params are immutable, so extended settings become tags."""
        params = self.state.to_mlflow_params()
        previous_run = self._previous_root_run
        original_params = previous_run.params if previous_run and self.state.extensions else params
        tags = {KIND_TAG: self.kind}
        for key, value in (dict.fromkeys(original_params) | params).items():
            if original_params.get(key) != value:
                tags[f"extended.{key}"] = str(value)
        return RunRecord(
            key=ROOT_RUN_KEY,
            name=self.directory.resolve().name,
            started=self.state.started,
            ended=time.time(),
            params=original_params,
            tags=tags,
        )

    def log_run(self, run: RunRecord) -> None:
        """Log a descendant of the root run."""
        self.tracker.log_run(self._add_search_name(run))

    def _add_search_name(self, run: RunRecord) -> RunRecord:
        return replace(run, tags=run.tags | {NAME_TAG: self._root_run.name})

    def log_exported_runs(self) -> None:
        """Log the runs of the finished export. The tracker skips those that are unchanged."""
        for run in self._exported_runs:
            self.tracker.log_run(run)

    def start_extension(self) -> None:
        """Store the extended settings, if any, and mark the search as running again."""
        self._is_extending = SearchReader(self.directory).is_finished
        if self.is_extension:
            self.state.write(self.directory, EXTENSION_FILE if self._is_extending else STATE_FILE)
        self.is_finished = False
        self.set_status("RUNNING")

    def get_result(self) -> SearchResult:
        summary = SearchReader(self.directory).summary
        return SearchResult(self.directory, summary, has_work_left=not self.is_finished)

    def set_status(self, status: str) -> None:
        """Set the status of the root run, unless that holds a finished result."""
        if not self._is_extending:
            self.tracker.log_run(replace(self._root_run, status=status, ended=time.time()))

    def report_export(self) -> None:
        """Log which export the directory contains, if the command ends early."""
        is_incomplete = not self.is_finished or (self.is_stopped and self._is_extending)
        if self.is_stopped and self._has_published_result:
            log_notice(f"The search had already finished. Its new export is in {self.directory}")
        elif self.has_finished_export and is_incomplete:
            log_notice(
                f"The extension did not finish, so the export in {self.directory} is still that of "
                "the finished search. Rerun the same command to resume the extension."
            )

    def record_crash(self, traceback_text: str) -> None:
        """Save the traceback of an error that aborts the search."""
        save_traceback(self.directory, CRASH_TRACEBACK_FILE, traceback_text)
        self._root_run = attach_traceback(self._root_run, self.directory, CRASH_TRACEBACK_FILE)

    def _update_run_reference(self, key: str, run_id: str) -> None:
        """Write `run_id` into `best.yaml` before its upload. The earlier run may be deleted."""
        path = self.directory / BEST_CONFIG_FILE
        with self._export_lock:
            if key == ROOT_RUN_KEY and not self._is_extending and path.is_file():
                _write_run_id(path, run_id)

    def build_provenance(self, chosen_on: str, plugin_packages: Sequence[str]) -> Provenance:
        """Return the provenance fields that are common to all kinds of search."""
        return Provenance(
            **dict(self._input_hashes),
            chosen_on=chosen_on,
            versions=get_package_versions(plugin_packages),
            mlflow_run=self.tracker.wait_for_run_id(ROOT_RUN_KEY),
        )

    @contextmanager
    def publish_export(self) -> Iterator[Export]:
        """Yield an export, whose files replace the published ones together if the block succeeds.

        Raises:
            RuntimeError: The export is unfinished although `has_finished_export` is true.
        """
        earlier_tags = self._previous_root_run.tags if self._previous_root_run else {}
        cleared_tags = {name: "" for name in earlier_tags if name.startswith("best.")}
        root_run = replace(self._root_run, tags=self._root_run.tags | cleared_tags)
        export_arguments = self.kind, root_run, self.state.id, self.tracker.experiment_id
        record = None
        with ExitStack() as locks:
            try:
                with publish_files(self.directory, self._list_replaced_files) as staging_directory:
                    export = Export(staging_directory, self.directory, *export_arguments)
                    yield export
                    record = self._complete_export(export)
                    locks.enter_context(self._export_lock)
            finally:  # an exception may also come after the commit
                if record and record == ExportRecord.read(self.directory):
                    self._accept_export(record)

    def _list_replaced_files(self, staged: Collection[Path]) -> set[Path]:
        return {Path(EXTENSION_FILE), *list_exported_files(self.directory, staged)}

    def _complete_export(self, export: Export) -> ExportRecord:
        """Stage the record and, for a finished export, the settings and the marker file."""
        directory = export.staging_directory
        files = [path.relative_to(directory) for path in directory.rglob("*") if path.is_file()]
        runs = []
        if export.runs:
            root_run, *child_runs = export.runs
            runs = [replace(root_run, ended=time.time()), *map(self._add_search_name, child_runs)]
            if self.state.extensions:
                self.state.write(directory)
            (directory / FINISHED_MARKER).touch()
        elif self.has_finished_export:
            raise RuntimeError(f"An unfinished export cannot replace the one in {self.directory}")
        ExportRecord(sorted(map(str, files)), runs).write(directory)
        return ExportRecord.read(directory)

    def _accept_export(self, record: ExportRecord) -> None:
        if not record.runs:
            self._root_run = replace(
                self._root_run, artifacts=[STATE_FILE, BEST_CONFIG_FILE, SUMMARY_FILE]
            )
            return
        self.is_finished = self.has_finished_export = self._has_published_result = True
        self._is_extending = False
        self._exported_runs = record.runs
        self.log_exported_runs()


def _write_run_id(path: Path, run_id: str) -> None:
    """Set `provenance.mlflow_run` in a `best.yaml`, keeping the user's comments and quotes."""
    text = read_text(path)
    if run_id in text:
        return
    yaml = YAML()
    yaml.preserve_quotes = True
    try:
        content = yaml.load(text)
        content["provenance"]["mlflow_run"] = run_id
    except YAMLError, LookupError, TypeError:  # the user's edit must not block the upload
        return
    buffer = io.StringIO()
    yaml.dump(content, buffer)
    write_text(path, buffer.getvalue())


@contextmanager
def open_session(
    directory: Path,
    settings: SearchConfig,
    input_hashes: InputHashes,
    parent_run_id: str | None = None,
    metric: str | None = None,
) -> Iterator[SearchSession]:
    """Start a search, or resume the one in `directory` if its settings and inputs match.

    On exit, set the root run's status, flush the tracker and release the lock.

    Args:
        directory: The search directory, which is created if necessary.
        settings: The settings of the current command.
        input_hashes: Identifies the corpus and the other inputs.
        parent_run_id: The MLflow run under which the search's root run is nested.
        metric: The score that a model search maximizes.

    Raises:
        InputError: The directory is locked, has unrelated files or has an incompatible search, or
            MLflow is unusable.
    """
    recover_directory(directory)
    managed_files = [Path(STATE_FILE)] if (directory / STATE_FILE).is_file() else []
    check_output_directory(directory, "a search", managed_files)
    directory.resolve().mkdir(parents=True, exist_ok=True)
    with ExitStack() as exit_stack:
        try:
            exit_stack.enter_context(FileLock(directory / _LOCK_FILE, blocking=False))
        except Timeout:
            raise InputError(
                f"Another search is running in {directory}. Choose another --out."
            ) from None
        state = open_state(directory, settings, input_hashes, metric)
        (directory / CRASH_TRACEBACK_FILE).unlink(missing_ok=True)  # an earlier run's crash
        session = SearchSession(directory, state, parent_run_id)
        exit_stack.callback(session.tracker.close)
        exit_stack.enter_context(run_heartbeat(directory))
        exit_stack.enter_context(restrict_gpu_access(settings.gpus))

        try:
            session.log_exported_runs()
            if not session.is_finished:
                session.set_status("RUNNING")
                session.tracker.check_artifact_store(ROOT_RUN_KEY, STATE_FILE)
            yield session
        except KeyboardInterrupt:
            session.is_stopped = True
            raise
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                session.record_crash(traceback.format_exc())
            raise
        finally:
            session.report_export()
            if not session.is_finished:
                session.set_status("KILLED" if session.is_stopped else "FAILED")
