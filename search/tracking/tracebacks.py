"""Storage of tracebacks in the search directory, and their attachment to MLflow runs."""

from dataclasses import replace
from pathlib import Path

from newstune.core.file_io import read_text, write_text
from newstune.search.tracking.run_sync import MAX_VALUE_LENGTH
from newstune.search.tracking.runs import RunRecord
from newstune.search.tracking.store import redact_uris


def save_traceback(search_directory: Path, relative_path: str, text: str) -> None:
    """Write a traceback, with the credentials of its URIs masked."""
    write_text(search_directory / relative_path, redact_uris(text))


def attach_traceback(run: RunRecord, search_directory: Path, relative_path: str) -> RunRecord:
    """Return `run` with the saved traceback, if any, as an artifact, and its tail as a tag."""
    path = search_directory / relative_path
    if not path.is_file():
        return run
    tail = read_text(path)[-MAX_VALUE_LENGTH:]
    return replace(
        run,
        tags=run.tags | {"traceback": tail},
        artifacts=[*run.artifacts, relative_path],
    )
