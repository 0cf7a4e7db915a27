"""Copying a cluster's search results and MLflow store to the local machine."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from newstune.core.errors import InputError
from newstune.core.file_io import atomic_write
from newstune.storage.overwrite_checks import check_output_directory

_SNAPSHOT_FILENAME = "mlflow.snapshot.db"
# A file copy of a database in use can be inconsistent. SQLite's backup API is consistent.
_SNAPSHOT_COMMAND = (
    'cd ~ && test -f mlflow.db && mkdir -p runs mlartifacts && python -c "import sqlite3; '
    f"sqlite3.connect('mlflow.db').backup(sqlite3.connect('{_SNAPSHOT_FILENAME}'))\""
)
_LOCATION_COLUMNS = {"experiments": "artifact_location", "runs": "artifact_uri"}  # by table
_MARKER_FILENAME = ".fetched"  # marks a directory that a fetch created
_ERROR_LINE_COUNT = 5  # of the output of a command that failed


def fetch_cluster_results(cluster_file: Path, output_directory: Path) -> None:
    """Copy the head node's `runs/`, artifacts and MLflow store, or update an earlier copy.

    Args:
        cluster_file: The YAML file that the cluster was started with.
        output_directory: A new or empty directory, or that of an earlier fetch.

    Raises:
        InputError: The fetch would overwrite other files or runs, or a Ray command failed.
    """
    marker_path = output_directory / _MARKER_FILENAME
    managed_files = [Path(_MARKER_FILENAME)] if marker_path.exists() else []
    check_output_directory(output_directory, "an earlier fetch", managed_files)
    _run_launcher_command("exec", cluster_file, _SNAPSHOT_COMMAND)
    output_directory.mkdir(parents=True, exist_ok=True)
    marker_path.touch()
    database = output_directory / "mlflow.db"
    with atomic_write(database) as temp_path:
        _run_launcher_command(
            "rsync-down", cluster_file, f"~/{_SNAPSHOT_FILENAME}", str(temp_path.resolve())
        )
        check_no_runs_lost(database, temp_path)
        relocate_artifact_uris(temp_path)
        for name in ("runs", "mlartifacts"):
            target = (output_directory / name).resolve()
            _run_launcher_command("rsync-down", cluster_file, f"~/{name}/", f"{target}/")


def check_no_runs_lost(local_database: Path, snapshot: Path) -> None:
    """Raise InputError if `local_database` has runs that `snapshot` does not have.

    Such runs come from another cluster, or from searches on the local machine.
    """
    if not local_database.exists():
        return
    missing_run_ids = _read_run_ids(local_database) - _read_run_ids(snapshot)
    if missing_run_ids:
        raise InputError(
            f"{local_database} holds {len(missing_run_ids)} runs that this cluster lacks, "
            "and the fetch would delete them. Choose another --out."
        )


def _read_run_ids(database: Path) -> set[str]:
    with closing(sqlite3.connect(database)) as connection:
        rows = connection.execute("SELECT run_uuid FROM runs")
        return {run_id for (run_id,) in rows}


def relocate_artifact_uris(database: Path) -> None:
    """Point a moved MLflow store at the `mlartifacts` directory next to `database`.

    MLflow records artifact locations as absolute URIs.
    """
    directory_uri = database.resolve().parent.as_uri()
    with closing(sqlite3.connect(database)) as connection, connection:
        for table, column in _LOCATION_COLUMNS.items():
            offset_expression = f"instr({column}, '/mlartifacts')"
            connection.execute(
                f"UPDATE {table} SET {column} = ? || substr({column}, {offset_expression}) "
                f"WHERE {column} LIKE 'file:%' AND {offset_expression} > 0",
                (directory_uri,),
            )


def _run_launcher_command(command: str, cluster_file: Path, *arguments: str) -> None:
    """Run a command of Ray's cluster launcher, and raise InputError if it fails."""
    command_line = [
        sys.executable,
        "-m",
        "ray.scripts.scripts",
        command,
        str(cluster_file),
        *arguments,
    ]
    process = subprocess.run(command_line, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if process.returncode:
        lines = (process.stdout + process.stderr).splitlines()
        last_lines = "\n".join(lines[-_ERROR_LINE_COUNT:])
        raise InputError(
            f"`ray {command} {cluster_file}` failed with exit status {process.returncode}. "
            f"Check that the cluster is up and has run a search.\n{last_lines}"
        )
