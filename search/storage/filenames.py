"""The file names of a search directory. It has no heavy import, so `status` starts quickly."""

from typing import Final

STATE_FILE: Final = "search.yaml"
JOURNAL_FILE: Final = "journal.jsonl"
BEST_CONFIG_FILE: Final = "best.yaml"
SUMMARY_FILE: Final = "summary.json"
TRIALS_FILE: Final = "trials.csv"
POINTS_FILE: Final = "points.csv"
OUTER_FOLDS_FILE: Final = "outer-folds.npz"
MODEL_DIRECTORY: Final = "model"
ENSEMBLE_DIRECTORY: Final = "ensemble"

EXTENSION_FILE: Final = "extension.yaml"
"""The state of an unfinished extension. It becomes `STATE_FILE` when the extension finishes."""

EXPORT_RECORD_FILE: Final = ".export.json"

WORK_DIRECTORY: Final = "work"
"""The subdirectory of intermediate results that a resumed or extended search reuses."""

FINISHED_MARKER: Final = ".finished"
"""Marks a finished export, whose settings are those in `STATE_FILE`."""

EXTENSION_SKIPPED_MARKER: Final = ".extension-skipped"
"""Exists if the last command had the finished search's settings, not its extension's."""

STAGE_DIRECTORIES: Final = ("profiler", "pairs", "triggers", "weights")
"""The subdirectories of `search all`."""

RUNS_FILE: Final = "runs.jsonl"
"""The journal of the run records to send to MLflow."""

ERRORS_DIRECTORY: Final = "errors"
"""The subdirectory for tracebacks."""

CRASH_TRACEBACK_FILE: Final = f"{ERRORS_DIRECTORY}/search.txt"
"""The traceback of the error that aborted the last command, if any."""


def get_replicate_traceback_file(candidate_id: int, seed: int) -> str:
    """Return the path of a failed replicate's traceback, relative to the search directory."""
    return f"{ERRORS_DIRECTORY}/config-{candidate_id}-seed-{seed}.txt"
