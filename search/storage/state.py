"""The schema of `search.yaml`, which holds a search's settings and the hashes of its inputs."""

from __future__ import annotations  # so that `inspect` needs none of the deferred imports

import operator
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field

from newstune.core.config import (
    FORMAT_VERSION,
    OMIT_EMPTY,
    Config,
    JsonObject,
    RawContent,
    flatten_dict,
    write_yaml,
)
from newstune.core.errors import InputError
from newstune.search.storage.filenames import STATE_FILE
from newstune.storage.migrations.runner import read_and_migrate

if TYPE_CHECKING:  # `status` imports this module, and must start quickly
    from newstune.models.encoder.config import EncoderConfig

MUTABLE_SETTINGS = {"gpus"}
"""The settings that may differ on resume, since a search can move to other machines."""

_MIGRATED_KEYS = ("format_version", "defaults")

_OptionalHash = Annotated[str | None, OMIT_EMPTY]


class InputHashes(Config):
    """Identifies the inputs that a search's results depend on, besides its settings.

    Attributes:
        corpus_hash: The hash of the corpus.
        encoder_revision: The comma-separated revisions of the encoders.
        scored_types: The event types that a weight search scores.
        models_and_mentions_hash: The hash of a weight search's models and mentions.
    """

    corpus_hash: str
    encoder_revision: _OptionalHash = None
    scored_types: _OptionalHash = None
    models_and_mentions_hash: _OptionalHash = None


def format_revisions(encoders: Iterable[EncoderConfig]) -> str:
    """Return the value of `InputHashes.encoder_revision` for `encoders`."""
    return ", ".join(sorted({str(encoder.revision) for encoder in encoders}))


class SearchState(Config):
    """The content of `search.yaml`.

    Attributes:
        id: Tags the search's MLflow runs.
        started: The start time, in Unix time.
        metric: The score that a model search maximizes. Earlier releases did not store it.
        data: The hashes of the inputs.
        settings: The settings of the latest extension, or else the original ones.
        extensions: How often the search was extended with more trials, time or search space.
        settings_version: The value of `extensions` when the settings last changed.
    """

    format_version: int = FORMAT_VERSION
    id: str
    started: float
    kind: str
    metric: Annotated[str | None, OMIT_EMPTY] = None
    data: InputHashes
    settings: JsonObject
    extensions: int = Field(0, exclude_if=operator.not_)
    settings_version: int = Field(0, exclude_if=operator.not_)

    @classmethod
    def read(cls, directory: Path, file_name: str = STATE_FILE) -> Self | None:
        """Return the migrated state in `directory`, or None if the file does not exist.

        Raises:
            InputError: The file is not the state of a search.
        """
        path = directory / file_name
        if not path.is_file():
            return None
        content = read_and_migrate(path)
        if not {"id", "kind", "data", "settings"} <= content.keys():
            raise InputError(
                f"{directory}: not a search directory: {file_name} is not a search's state. "
                "Choose another directory."
            )
        return cls.parse_known_fields(content, path)

    def with_next_extension(self) -> Self:
        return self.model_copy(update={"extensions": self.extensions + 1})

    def write(self, directory: Path, file_name: str = STATE_FILE) -> None:
        write_yaml(directory / file_name, self.dump())

    def to_mlflow_params(self) -> RawContent:
        """Return the inputs and the settings as the params of an MLflow run.

        MLflow params are immutable, so the keys that a migration changes are omitted.
        """
        settings = {key: value for key, value in self.settings.items() if key not in _MIGRATED_KEYS}
        all_params = flatten_dict(self.data.dump()) | flatten_dict(settings)
        non_empty_params = {
            key: value for key, value in all_params.items() if value not in (None, [])
        }
        return {
            key: value for key, value in non_empty_params.items() if key not in MUTABLE_SETTINGS
        }


def read_input_hashes(directory: Path) -> InputHashes | None:
    """Return the input hashes of the search in `directory`, or None if it has no search."""
    state = SearchState.read(directory)
    return state.data if state else None
