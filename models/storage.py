"""Reading and writing model directories: `model.json` and `weights.safetensors`, no pickles."""

import zlib
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

from newstune.core.config import FORMAT_VERSION, RawContent
from newstune.core.errors import InputError
from newstune.core.file_io import read_json, write_json
from newstune.storage.migrations.runner import migrate_content
from newstune.storage.overwrite_checks import check_file_conflicts, check_output_directory
from newstune.storage.paths import is_search_directory
from newstune.storage.publishing import publish_files, recover_directory

MANIFEST_FILENAME = "model.json"
WEIGHTS_FILENAME = "weights.safetensors"
CHECKSUM_KEY = "weights_crc32"
"""The key of `model.json` that holds the checksum of the weights. Older models lack it."""

MLMODEL_FILENAME = "MLmodel"
STAGES = ("profiler", "pairs", "singletons", "triggers")
"""The subdirectories of a pipeline directory. Each is a model directory."""

_SEARCH_EXPORT_NAMES = ("model", "ensemble")  # the model directories in a search directory


def write_manifest(directory: Path, kind: str, content: Mapping[str, object]) -> None:
    """Write `model.json` in `directory`, adding the format version and `kind` to `content`."""
    write_json(
        directory / MANIFEST_FILENAME, {"format_version": FORMAT_VERSION, "kind": kind, **content}
    )


def find_model_directory(path: Path) -> Path:
    """Return `path` if it is a model directory, or `path/model` if it is a search directory.

    Raises:
        InputError: Neither contains `model.json`.
    """
    for directory in (path, path / "model"):
        if (directory / MANIFEST_FILENAME).is_file():
            return directory
    raise InputError(f"{path}: not a model directory, because it has no {MANIFEST_FILENAME}")


def find_stage_directory(path: Path, stage: str) -> Path:
    """Return the model directory at `path`, or its `stage` subdirectory if it is a pipeline."""
    directory = find_model_directory(path)
    return directory / stage if read_manifest(directory)["kind"] == "pipeline" else directory


def read_manifest(directory: Path, *kinds: str) -> RawContent:
    """Read `model.json` and migrate it to the current format.

    Args:
        directory: A model directory or a search directory.
        kinds: The accepted model types. If empty, any type is accepted.

    Raises:
        InputError: The file is missing, is invalid, or describes another model type.
    """
    path = find_model_directory(directory) / MANIFEST_FILENAME
    content = read_json(path)
    if not isinstance(content, dict) or "kind" not in content:
        raise InputError(f"{path}: not a newstune model")
    content = migrate_content(content, path)
    if kinds and content["kind"] not in kinds:
        raise InputError(
            f"{directory} is a {content['kind']} model, not a {' or '.join(kinds)} model"
        )
    return content


def compute_checksum(weights: bytes) -> str:
    """Return the CRC-32 of `weights`. It detects corruption faster than a cryptographic hash."""
    return f"{zlib.crc32(weights):08x}"


def read_weights(directory: Path, manifest: RawContent) -> bytes:
    """Return the content of the weights file in `directory`.

    Raises:
        InputError: The file is missing, or its checksum differs from the one in `manifest`.
    """
    path = directory / WEIGHTS_FILENAME
    if not path.is_file():
        raise InputError(f"{directory}: the model is damaged: {WEIGHTS_FILENAME} is missing")
    weights = path.read_bytes()
    expected = manifest.get(CHECKSUM_KEY)
    if expected is not None and (actual := compute_checksum(weights)) != expected:
        raise InputError(
            f"{directory}: the model is damaged: {WEIGHTS_FILENAME} has the checksum {actual}, but "
            f"{MANIFEST_FILENAME} expects {expected}. "
            "Copy both files from one model, or train it again."
        )
    return weights


def check_model_output(directory: Path, kind: str) -> None:
    """Check before training that a model of type `kind` can be saved to `directory`.

    Raises:
        InputError: Saving would overwrite other files, or `directory` belongs to a search or a
            pipeline.
    """

    def is_allowed_entry(entry: Path) -> bool:
        return entry.parent.samefile(".") or bool(list_model_files(entry))

    recover_directory(directory)
    check_output_directory(
        directory,
        "a model",
        _list_replaceable_files(directory),
        _list_expected_files(kind),
        is_allowed_entry,
    )
    parent_directory = directory.resolve().parent
    name = directory.resolve().name
    is_search_export = name in _SEARCH_EXPORT_NAMES and is_search_directory(parent_directory)
    if is_search_export or Path(name, WEIGHTS_FILENAME) in list_model_files(parent_directory):
        raise InputError(f"{directory} is part of a search or a pipeline. Choose another --out.")


def publish_model(directory: Path) -> AbstractContextManager[Path]:
    """Return a context manager that yields a staging directory.

    On exit, the staged files replace the model in `directory`. Other files are left unchanged.
    """
    return publish_files(directory, partial(list_replaced_files, directory))


def list_replaced_files(directory: Path, staged: Collection[Path]) -> list[Path]:
    """Return the files of the model in `directory`, which the `staged` files will replace.

    Raises:
        InputError: A staged file would overwrite one that is not part of that model.
    """
    replaced = _list_replaceable_files(directory)
    check_file_conflicts(directory, "a model", replaced, staged)
    return replaced


def _list_expected_files(kind: str) -> list[Path]:
    if kind != "pipeline":
        return [Path(MANIFEST_FILENAME), Path(WEIGHTS_FILENAME)]
    files = [Path(MANIFEST_FILENAME)]
    for stage in STAGES:
        files += [stage / name for name in _list_expected_files(stage)]
    return files


def list_model_files(directory: Path) -> list[Path]:
    """Return the relative paths of the model's files; empty if `directory` has no model."""
    try:
        manifest: Any = read_json(directory / MANIFEST_FILENAME)
    except InputError:
        return []
    is_manifest = isinstance(manifest, dict) and "format_version" in manifest
    kind = manifest.get("kind") if is_manifest else None
    if kind not in ("pipeline", *STAGES):
        return []
    return [
        name
        for name in [*_list_expected_files(kind), Path(MLMODEL_FILENAME)]
        if (directory / name).is_file()
    ]


def _list_replaceable_files(directory: Path) -> list[Path]:
    """Return the model's files, except for symlinked stages, which belong to another model."""
    symlinked_stages = {Path(stage) for stage in STAGES if (directory / stage).is_symlink()}
    return [name for name in list_model_files(directory) if name.parent not in symlinked_stages]
