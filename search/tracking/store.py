"""Selection of the MLflow tracking store, and access to the experiment in it."""

import logging
import os
import re
import shlex
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from newstune.core.environment import override_environment_variable
from newstune.core.errors import InputError

_TIMEOUT_VARIABLE = "MLFLOW_HTTP_REQUEST_TIMEOUT"
_PROBE_TIMEOUT_SECONDS = 20  # later requests, such as uploads, have MLflow's default of 120
_SQLITE_PREFIX = "sqlite:///"
_CREDENTIALS_PATTERN = re.compile(r"(?<=://)[^/\s]*@")
_QUERY_PATTERN = re.compile(r"(://\S*?)\?\S+")


def get_tracking_uri() -> str:
    """Return `$MLFLOW_TRACKING_URI`, or the store that `mlflow ui` opens in this directory."""
    configured_uri = os.environ.get("MLFLOW_TRACKING_URI")
    if configured_uri:
        return configured_uri
    database = Path("mlflow.db").resolve()
    return f"{_SQLITE_PREFIX}{database}"


def get_sqlite_path(uri: str) -> Path | None:
    """Return the database file of a SQLite store, or None for any other store."""
    if not uri.startswith(_SQLITE_PREFIX):
        return None
    path, _, _ = uri.removeprefix(_SQLITE_PREFIX).partition("?")
    return Path(path).resolve()


def redact_uris(text: object) -> str:
    """Mask the credentials and the query string of every URI in `text`."""
    masked_text = _CREDENTIALS_PATTERN.sub("***@", str(text))
    return _QUERY_PATTERN.sub(r"\1?***", masked_text)


def format_ui_command() -> str:
    """Return the instruction that opens the store in a browser."""
    uri = get_tracking_uri()
    if uri.startswith("http"):
        return f"open {redact_uris(uri)}"
    return f"mlflow ui --backend-store-uri {shlex.quote(redact_uris(uri))}"


def open_store() -> tuple[MlflowClient, str]:
    """Return a client and the experiment's id, creating the experiment if necessary.

    Raises:
        InputError: The store is unusable. An unresponsive server times out after
            `$MLFLOW_HTTP_REQUEST_TIMEOUT`, by default `_PROBE_TIMEOUT_SECONDS`, per request.
    """
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")  # the tracker does the retrying
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # it logs the unredacted URI
    uri = get_tracking_uri()
    experiment_name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or "newstune"
    try:
        database = get_sqlite_path(uri)
        if database is None:
            timeout = os.environ.get(_TIMEOUT_VARIABLE, str(_PROBE_TIMEOUT_SECONDS))
            with override_environment_variable(_TIMEOUT_VARIABLE, timeout):
                return _open_experiment(uri, experiment_name, None)
        artifact_directory = database.parent / "mlartifacts"
        with FileLock(f"{database}.lock"):  # two first runs would both create the tables
            return _open_experiment(uri, experiment_name, artifact_directory.as_uri())
    except Exception as error:  # the exception types depend on the store
        raise InputError(
            redact_uris(f"MLflow at {uri} cannot be used: {str(error)[:300]}")
            + "\nStart it, or unset MLFLOW_TRACKING_URI to use a store in this directory."
        ) from None


def _open_experiment(
    uri: str, name: str, artifact_location: str | None
) -> tuple[MlflowClient, str]:
    client = MlflowClient(uri)
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        # With this tag, MLflow's UI opens the page of runs.
        tags = {"mlflow.experimentKind": "custom_model_development"}
        try:
            return client, client.create_experiment(name, artifact_location, tags)
        except MlflowException:
            experiment = client.get_experiment_by_name(name)  # another search created it first
            if experiment is None:
                raise
    if experiment.lifecycle_stage != "active":
        raise ValueError(f"the experiment {name!r} is deleted. Set MLFLOW_EXPERIMENT_NAME.")
    return client, experiment.experiment_id
