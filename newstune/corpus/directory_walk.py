"""Traversal of an input directory, skipping hidden files and the output of tools."""

import os
from collections.abc import Iterator
from pathlib import Path

from newstune.core.errors import InputError
from newstune.core.file_io import get_cache_directory

_IGNORED_DIRECTORIES = {"__MACOSX", "__pycache__", "mlartifacts", "mlruns"}
# Each set of files identifies a search directory, fetched results or a virtual environment.
_IGNORED_DIRECTORY_MARKERS = (
    {"search.yaml", "runs.jsonl"},
    {".fetched"},
    {"pyvenv.cfg"},
)
_MODEL_MANIFEST_SIBLINGS = {"weights.safetensors", "pairs"}
_OFFICE_LOCK_PREFIX = "~$"


def walk_directory(directory: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files under `directory` in sorted order, following symlinks.

    Args:
        directory: The directory to traverse.
        ancestors: The resolved paths of the enclosing directories, to detect symlink cycles.

    Raises:
        InputError: If a directory cannot be listed.
    """
    resolved_path = directory.resolve()
    is_cycle = any(ancestor.is_relative_to(resolved_path) for ancestor in ancestors)
    if is_cycle:
        return
    try:
        entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"{directory}: {error.strerror}") from None
    names = {entry.name for entry in entries}
    if ancestors and _is_ignored_directory(resolved_path, names):
        return
    for entry in entries:
        is_model_manifest = entry.name == "model.json" and names & _MODEL_MANIFEST_SIBLINGS
        if is_model_manifest or is_hidden(entry.name):
            continue
        if entry.is_dir():
            yield from walk_directory(directory / entry.name, (*ancestors, resolved_path))
        elif entry.is_file() or entry.is_symlink():  # yield a broken symlink, so it is reported
            yield directory / entry.name


def _is_ignored_directory(directory: Path, names: set[str]) -> bool:
    if directory == get_cache_directory().resolve():
        return True
    return any(names.issuperset(markers) for markers in _IGNORED_DIRECTORY_MARKERS)


def is_hidden(name: str) -> bool:
    """Return whether `name` is a dotfile, an Office lock file or a tool's directory."""
    return name.startswith((".", _OFFICE_LOCK_PREFIX)) or name in _IGNORED_DIRECTORIES
