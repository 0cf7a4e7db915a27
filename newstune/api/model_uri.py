"""Resolution of a model or config location, a path or an MLflow run URI, to a local path."""

import os
from pathlib import Path

Location = str | os.PathLike[str]


def resolve_local_path(location: Location) -> Path:
    """Return `location` as a local path. A `runs:/ID/...` URI is downloaded first."""
    path_or_uri = os.fspath(location)
    if path_or_uri.startswith("runs:/"):
        from newstune.search.tracking.pyfunc import download_run_artifact

        return download_run_artifact(path_or_uri)
    return Path(path_or_uri).expanduser()
