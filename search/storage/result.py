"""The result object of a search, and the provenance that `best.yaml` records."""

from __future__ import annotations  # so that `inspect` needs none of the deferred imports

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from newstune.core.config import OMIT_EMPTY
from newstune.search.storage.filenames import BEST_CONFIG_FILE, ENSEMBLE_DIRECTORY, MODEL_DIRECTORY
from newstune.search.storage.reader import SearchReader
from newstune.search.storage.state import InputHashes

if TYPE_CHECKING:
    import optuna
    import pandas as pd

_PACKAGES = ("newstune", "torch", "transformers", "ray", "optuna", "mlflow", "mip", "gurobipy")


@dataclass(frozen=True)
class SearchResult:
    """The result of a search. It can be passed wherever the search directory's path can.

    Attributes:
        folder: The search directory.
        summary: The content of `summary.json` as plain JSON, or {} before the first export.
        has_work_left: Whether the search, or its extension, is unfinished. During an extension,
            `summary` and the other files are still those of the finished search.
    """

    folder: Path
    summary: dict[str, Any] = field(repr=False)
    has_work_left: bool = False

    @property
    def best(self) -> Path:
        """The path of `best.yaml`, which contains the winning config."""
        return self.folder / BEST_CONFIG_FILE

    @property
    def model(self) -> Path:
        """The directory of the exported model."""
        return self.folder / MODEL_DIRECTORY

    @property
    def ensemble(self) -> Path:
        """The directory of the exported ensemble, which exists only if the search built one."""
        return self.folder / ENSEMBLE_DIRECTORY

    def trials(self) -> pd.DataFrame:
        """Return the current rows of `trials.csv`, or of a weight search's `points.csv`."""
        from newstune.search.storage.trial_export import build_data_frame

        return build_data_frame(SearchReader(self.folder))

    def study(self) -> optuna.Study:
        """Return the configs, or the points, as an Optuna study for `optuna.visualization`."""
        from newstune.search.storage.trial_export import build_optuna_study

        return build_optuna_study(SearchReader(self.folder))

    def __fspath__(self) -> str:
        """Return the path of the search directory."""
        return str(self.folder)


class Provenance(InputHashes):
    """The record in `best.yaml` of how the winner was selected.

    Attributes:
        chosen_on: The split on which it was selected.
        metric: The selection metric of a model search.
        seeds: The winner's score by seed, in a model search.
        method: The method of a weight search.
        mentions: The source of the mentions in a weight search.
        versions: The installed version of each relevant package.
        mlflow_run: The id of the search's root run.
    """

    chosen_on: str
    metric: Annotated[str | None, OMIT_EMPTY] = None
    seeds: Annotated[dict[int, float], OMIT_EMPTY] = {}
    method: Annotated[str | None, OMIT_EMPTY] = None
    mentions: Annotated[str | None, OMIT_EMPTY] = None
    versions: dict[str, str]
    mlflow_run: str | None


def get_package_versions(plugin_packages: Sequence[str]) -> dict[str, str]:
    versions = {}
    for package in (*_PACKAGES, *plugin_packages):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
