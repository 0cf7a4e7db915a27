"""The MLflow pyfunc flavor of exported models, and their download by `runs:/` URI."""

import hashlib
from pathlib import Path

from mlflow import pyfunc
from mlflow.artifacts import download_artifacts
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema

from newstune.core.errors import InputError
from newstune.core.file_io import atomic_write, get_cache_directory
from newstune.models.storage import MLMODEL_FILENAME, read_manifest
from newstune.search.tracking.store import get_sqlite_path, get_tracking_uri, redact_uris

_TEXT_INPUT_KINDS = ("profiler", "pipeline")


def add_pyfunc_flavor(directory: Path) -> None:
    """Make a model with plain-text input loadable by `mlflow.pyfunc`, without pickle."""
    if read_manifest(directory)["kind"] not in _TEXT_INPUT_KINDS:
        return
    inputs = Schema([ColSpec("string", "text")])
    outputs = Schema([ColSpec("string", "document")])
    model = Model(signature=ModelSignature(inputs, outputs))
    pyfunc.add_to_model(model, loader_module="newstune.serving")
    model.save(directory / MLMODEL_FILENAME)


def download_run_artifact(uri: str) -> Path:
    """Download a run's file or directory, such as `runs:/ID/model`, and return its cache path.

    Raises:
        InputError: The store does not exist, or the download failed.
    """
    store_uri = get_tracking_uri()
    database = get_sqlite_path(store_uri)
    if database is not None and not database.exists():  # MLflow would create an empty database
        raise InputError(f"{uri}: {database} does not exist. Set MLFLOW_TRACKING_URI.")
    digest = hashlib.sha256(uri.encode()).hexdigest()[:16]
    directory = get_cache_directory() / "runs" / digest
    try:
        with atomic_write(directory) as temp_directory:
            temp_directory.mkdir()
            downloaded_path = download_artifacts(
                uri, dst_path=str(temp_directory), tracking_uri=store_uri
            )
            relative_path = Path(downloaded_path).resolve().relative_to(temp_directory.resolve())
    except Exception as error:  # the exception types depend on the store
        raise InputError(
            redact_uris(f"{uri} cannot be fetched from {store_uri}: {error}")
        ) from None
    return directory / relative_path
