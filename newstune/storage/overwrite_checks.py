"""Checks that an output does not overwrite a user's files. Commands run them before any work."""

import errno
import hashlib
import os
import tempfile
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

from newstune.core.cache_directories import find_existing_ancestor
from newstune.core.errors import InputError
from newstune.core.file_io import get_cache_directory


def check_output_file(
    path: Path, inputs: Iterable[Path], is_replaceable: Callable[[Path], bool]
) -> None:
    """Check that `path` is new, or is a previous output that is not one of the `inputs`.

    Args:
        path: The file to write.
        inputs: The files that the command reads.
        is_replaceable: Returns whether an existing file may be overwritten.

    Raises:
        InputError: `path` is not writable, is a directory, or must not be overwritten.
    """
    _check_writable(path, is_directory=False)
    if path.is_dir():
        raise InputError(f"Output path {path} is a directory. Choose a file path.")
    if not path.exists():
        return
    if any(input_path.exists() and path.samefile(input_path) for input_path in inputs):
        raise InputError(f"Output file {path} is also the input. Choose another output path.")
    if not is_replaceable(path):
        raise InputError(
            f"Output file {path} already exists and is not an unmodified newstune output. "
            "Delete it or choose another output path."
        )


def record_output(path: Path) -> None:
    """Record a file's hash in the cache, so that it may be overwritten unless it is modified."""
    with suppress(OSError):  # without a writable cache, the file cannot be overwritten later
        marker_path = _get_marker_path(path)
        marker_path.parent.mkdir(parents=True, exist_ok=True)
        marker_path.touch()


def is_recorded_output(path: Path) -> bool:
    """Return whether a file is unchanged since `record_output` recorded it."""
    return _get_marker_path(path).exists()


def _get_marker_path(path: Path) -> Path:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(os.fsencode(path.resolve()))
    return get_cache_directory() / "outputs" / digest.hexdigest()


def check_output_directory(
    directory: Path,
    description: str,
    managed_files: Collection[Path],
    planned_files: Collection[Path] = (),
    is_ignored: Callable[[Path], bool] = lambda entry: False,
) -> None:
    """Check that `directory` is new, is empty, or contains a previous output of the same kind.

    Args:
        directory: The output directory.
        description: The kind of output for error messages, such as `a model`.
        managed_files: The files of the previous output, if any, relative to `directory`.
        planned_files: The files to write. Only those in `managed_files` may already exist.
        is_ignored: Returns whether a directory with this entry still counts as empty.

    Raises:
        InputError: `directory` is not writable, or contains unmanaged files.
    """
    _check_writable(directory, is_directory=True)
    check_file_conflicts(directory, description, managed_files, planned_files)
    visible_entries = directory.glob("[!.]*")
    if not managed_files and not all(is_ignored(entry) for entry in visible_entries):
        raise InputError(
            f"{directory} contains files that are not part of {description}. Choose another --out."
        )


def check_file_conflicts(
    directory: Path,
    description: str,
    managed_files: Collection[Path],
    planned_files: Collection[Path],
) -> None:
    """Raise `InputError` if one of `planned_files` would overwrite a file that is not managed."""
    for name in planned_files:
        has_file_as_parent = any((directory / parent).is_file() for parent in name.parents)
        is_unmanaged = os.path.lexists(directory / name) and name not in managed_files
        if has_file_as_parent or is_unmanaged:
            raise InputError(
                f"{directory / name} is not part of {description}. Choose another --out."
            )


def _check_writable(output: Path, is_directory: bool) -> None:
    try:
        directory = output.resolve() if is_directory else output.resolve().parent
        tempfile.TemporaryFile(dir=find_existing_ancestor(directory)).close()
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(error.errno, error.strerror, str(output)) from None  # not an InputError
        raise InputError(f"{output} cannot be written: {error.strerror}") from None
