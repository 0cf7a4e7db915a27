"""The staged export of a search, and the record of its published export."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from newstune.core.config import FORMAT_VERSION, JsonObject, flatten_dict, write_yaml
from newstune.core.errors import InputError
from newstune.core.file_io import read_json, write_json, write_text
from newstune.models.storage import (
    MANIFEST_FILENAME,
    WEIGHTS_FILENAME,
    list_model_files,
    list_replaced_files,
)
from newstune.pipeline.recipe import Recipe
from newstune.search.reports.overview import Overview
from newstune.search.storage.filenames import (
    BEST_CONFIG_FILE,
    ENSEMBLE_DIRECTORY,
    EXPORT_RECORD_FILE,
    MODEL_DIRECTORY,
    STATE_FILE,
    SUMMARY_FILE,
)
from newstune.search.storage.result import Provenance
from newstune.search.storage.summaries import Summary
from newstune.search.tracking.runs import (
    DESCRIPTION_TAG,
    MetricPoint,
    RunRecord,
    format_run_links,
    to_metric_points,
)


@dataclass(frozen=True)
class ExportRecord:
    """The list of an export's files and runs, which is published with that export.

    Attributes:
        files: The export's files, relative to the search's directory. The next export deletes
            those that it does not replace.
        runs: The MLflow runs of a finished export, the root run first. They are logged after the
            commit, and again when the search is opened, in case a crash came in between.
    """

    files: list[str] = field(default_factory=list)
    runs: list[RunRecord] = field(default_factory=list)

    @classmethod
    def read(cls, directory: Path) -> Self:
        """Return the record in `directory`, or an empty one if there is none."""
        path = directory / EXPORT_RECORD_FILE
        if not path.is_file():
            return cls()
        try:
            return TypeAdapter(cls).validate_python(read_json(path))
        except (InputError, ValidationError) as error:
            raise InputError(f"{path} is not a valid export record. Delete it.") from error

    def write(self, directory: Path) -> None:
        content = TypeAdapter(ExportRecord).dump_python(self, mode="json")
        write_text(directory / EXPORT_RECORD_FILE, json.dumps(content, allow_nan=False))


def list_exported_files(directory: Path, staged: Collection[Path]) -> set[Path]:
    """Return the files of the export in `directory`, which the `staged` files will replace.

    Raises:
        InputError: A staged model would overwrite files that are not an exported model's.
    """
    recorded_files = map(Path, ExportRecord.read(directory).files)
    # A model's files are listed in its manifest instead.
    files = {
        name
        for name in recorded_files
        if {"/", "..", MODEL_DIRECTORY, ENSEMBLE_DIRECTORY}.isdisjoint(name.parts)
    }
    for model_name in (MODEL_DIRECTORY, ENSEMBLE_DIRECTORY):
        staged_model_files = [
            name.relative_to(model_name) for name in staged if name.is_relative_to(model_name)
        ]
        required_files = [
            name
            for name in staged_model_files
            if name.name in (MANIFEST_FILENAME, WEIGHTS_FILENAME)
        ]
        files |= {
            model_name / name
            for name in list_replaced_files(directory / model_name, required_files)
        }
    if list_model_files(directory / ENSEMBLE_DIRECTORY):
        files.add(Path(ENSEMBLE_DIRECTORY, BEST_CONFIG_FILE))
    return files


class Export:
    """The files and MLflow runs of an export, until its session commits them.

    Attributes:
        staging_directory: All files are written here.
        runs: Empty unless `mark_finished` was called. The root run is first.
    """

    def __init__(
        self,
        staging_directory: Path,
        search_directory: Path,
        kind: str,
        root_run: RunRecord,
        search_id: str,
        experiment_id: str,
    ) -> None:
        self.staging_directory = staging_directory
        self.runs: list[RunRecord] = []
        self._search_directory = search_directory
        self._header: JsonObject = {"format_version": FORMAT_VERSION, "kind": kind}
        self._root_run = root_run
        self._search_id = search_id
        self._experiment_id = experiment_id

    def write_best_config(
        self, recipe: Recipe, provenance: Provenance, subdirectory: str = ""
    ) -> None:
        """Write `best.yaml`, in `subdirectory` if one is given."""
        content = self._header | recipe.dump(base_directory=self._search_directory / subdirectory)
        path = self.staging_directory / subdirectory / BEST_CONFIG_FILE
        write_yaml(path, content | {"provenance": provenance.model_dump()})

    def write_summary(self, summary: Summary) -> JsonObject:
        """Write `summary.json`, and return its content."""
        content = self._header | summary.dump(base_directory=self._search_directory)
        write_json(self.staging_directory / SUMMARY_FILE, content)
        return content

    def set_description(self, overview: Overview, metrics_by_kind: Mapping[str, str]) -> None:
        """Set the root run's description. `metrics_by_kind` has a metric for each kind of run."""
        run_links = format_run_links(self._search_id, self._experiment_id, metrics_by_kind)
        description = {DESCRIPTION_TAG: f"{overview.to_markdown()}\n{run_links}"}
        self._root_run = replace(self._root_run, tags=self._root_run.tags | description)

    def mark_finished(
        self,
        summary: Summary,
        winner_values: Mapping[str, object],
        metrics: Sequence[MetricPoint],
        artifacts: Sequence[str],
        child_runs: Sequence[RunRecord] = (),
    ) -> None:
        """Mark the export as finished, and give the root run the winner's values and scores.

        The values are tags, since an extension may find another winner.
        """
        tags = {name: str(value) for name, value in flatten_dict(winner_values, "best.").items()}
        root_run = replace(
            self._root_run,
            status="FINISHED",
            tags=self._root_run.tags | tags,
            metrics=[*to_metric_points(summary.scores), *metrics],
            artifacts=[STATE_FILE, BEST_CONFIG_FILE, SUMMARY_FILE, *artifacts],
        )
        self.runs = [root_run, *child_runs]
