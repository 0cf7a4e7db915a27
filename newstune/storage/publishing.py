"""Atomic replacement of a set of files in a directory: a reader sees all old or all new files.

The directory may contain other files and may be a mount, so it cannot be renamed. Instead, a hidden
workspace in it has `new/` with the staged files, `old/` with hard links to the replaced ones, and
a symlink `current` to `old`. Then:

1. Each affected file is replaced by a symlink through `current`. No content changes.
2. One rename points `current` to `new`. This is the commit.
3. Each symlink is replaced by the file that it points to. No content changes.

Step 3 is also the rollback and the recovery after a crash, since it follows `current`.

Without symlinks, the old files are moved to `old/`, `new/` is renamed to `current`, and step 3
moves its files into the directory. A crash there leaves files missing until `recover_directory`
runs, but never old files beside new ones.
"""

import errno
import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final

type ListReplaced = Callable[[Collection[Path]], Collection[Path]]

_WORKSPACE: Final = ".publishing"
_NEW: Final = "new"
_OLD: Final = "old"
_CURRENT: Final = "current"
_UNSUPPORTED: Final = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL)


@contextmanager
def publish_files(directory: Path, list_replaced: ListReplaced) -> Iterator[Path]:
    """Yield a staging directory, whose files are published together if the block succeeds.

    Writers of one directory run one after the other. A new directory appears complete.

    Args:
        directory: The destination. A symlink is followed.
        list_replaced: Takes the staged files and returns those of the previous output, both as
            relative paths. Previous files that were not staged are deleted, and all others stay.
            It is called under the lock, and may raise to cancel the publication.
    """
    directory = directory.resolve()
    recover_directory(directory)
    if not directory.exists():
        directory.parent.mkdir(parents=True, exist_ok=True)
        staging = _get_sibling_workspace(directory)
        with _open_workspace(staging, directory):
            if not directory.exists():  # the previous holder of the lock may have created it
                staging.mkdir()
                yield staging
                _sync_files(staging, _list_files(staging))
                staging.rename(directory)
                _sync_path(directory.parent)
                return

    workspace = directory / _WORKSPACE
    with _open_workspace(workspace, directory):
        staging = workspace / _NEW
        staging.mkdir(parents=True)
        yield staging
        staged = _list_files(staging)
        replaced = [name for name in list_replaced(staged) if (directory / name).is_file()]
        _sync_files(staging, staged)
        _commit(workspace, directory, sorted({*staged, *replaced}))


def recover_directory(directory: Path) -> None:
    """Complete or roll back the publication of a killed writer, and delete its workspace."""
    directory = Path(os.path.realpath(directory))
    for workspace in (_get_sibling_workspace(directory), directory / _WORKSPACE):
        if os.path.lexists(workspace) or os.path.lexists(_get_lock_path(workspace)):
            with _open_workspace(workspace, directory):
                pass


def get_published_path(path: Path) -> Path:
    """Return the final location of a path that may be inside a staging directory."""
    for parent in path.parents:
        if parent.parts[-2:] == (_WORKSPACE, _NEW):
            return parent.parent.parent / path.relative_to(parent)
    return path


def _get_sibling_workspace(directory: Path) -> Path:
    digest = hashlib.sha256(os.fsencode(directory.name)).hexdigest()[:12]
    return directory.parent / f"{_WORKSPACE}-{digest}"


def _get_lock_path(workspace: Path) -> Path:
    return workspace.with_name(f"{workspace.name}.lock")


@contextmanager
def _open_workspace(workspace: Path, directory: Path) -> Iterator[None]:
    """Hold the lock, and close the workspace both before and after the block."""
    with _hold_lock(_get_lock_path(workspace)):
        _close_workspace(workspace, directory)
        try:
            yield
        finally:
            try:
                _close_workspace(workspace, directory)
            except KeyboardInterrupt:
                _close_workspace(workspace, directory)
                raise


@contextmanager
def _hold_lock(path: Path) -> Iterator[None]:
    """Wait for an exclusive lock on a file that is deleted on release."""
    while True:
        with path.open("ab") as file:
            with _ignore_errors(*_UNSUPPORTED, errno.ENOLCK):
                fcntl.flock(file, fcntl.LOCK_EX)
            try:
                is_current = os.path.samestat(os.fstat(file.fileno()), path.stat())
            except FileNotFoundError:
                is_current = False
            if is_current:  # otherwise the previous holder has deleted this file
                try:
                    yield
                finally:
                    path.unlink(missing_ok=True)
                return


@contextmanager
def _ignore_errors(*error_numbers: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in error_numbers:
            raise


def _commit(workspace: Path, directory: Path, names: Collection[Path]) -> None:
    for name in names:
        if (directory / name).is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(directory / name))
    (workspace / _OLD).mkdir()
    current = workspace / _CURRENT
    with _ignore_errors(*_UNSUPPORTED, errno.EACCES):
        current.symlink_to(_OLD)
    existing = [name for name in names if (directory / name).exists()]

    if not current.is_symlink():
        for name in existing:
            _move_file(directory / name, workspace / _OLD / name)
        (workspace / _NEW).rename(current)
        _sync_path(workspace)
        return

    for name in existing:
        _back_up_file(directory / name, workspace / _OLD / name)
    _sync_directories(workspace, [_OLD / name for name in existing])
    _sync_path(directory)
    for name in names:
        path = directory / name
        path.parent.resolve().mkdir(parents=True, exist_ok=True)
        _replace_with_symlink(path, _get_link_target(path, current / name))
    _sync_directories(directory, names)
    _replace_with_symlink(current, Path(_NEW))
    _sync_path(workspace)


def _close_workspace(workspace: Path, directory: Path) -> None:
    """Move the current version's files into the directory, and delete the workspace.

    It is idempotent, so it can be repeated after a crash at any step.
    """
    if not workspace.exists():
        return
    current, old = workspace / _CURRENT, workspace / _OLD
    if workspace.parent == directory:  # a sibling workspace has only staged files
        source = current if os.path.lexists(current) else old
        names = {name for root in (old, workspace / _NEW, source) for name in _list_files(root)}
        for name in sorted(names):
            _restore_file(directory, name, source)
        _sync_directories(directory, names)
        if old.exists():
            shutil.rmtree(old)  # before `current`, without which it would be restored
    shutil.rmtree(workspace)


def _restore_file(directory: Path, name: Path, source: Path) -> None:
    """Move `source / name` to `directory / name`, or remove the link if there is no such file."""
    path = directory / name
    if path.parent.is_dir():
        _get_temporary_path(path).unlink(missing_ok=True)
    is_redirected = path.is_symlink() and path.readlink() == _get_link_target(path, source / name)
    if path.exists() and not is_redirected:
        return
    if (source / name).exists():
        _move_file(source / name, path)
        return
    if is_redirected:
        path.unlink()
    for parent in name.parents[:-1]:
        with suppress(OSError):  # it is not empty
            (directory / parent).rmdir()


def _get_link_target(link: Path, target: Path) -> Path:
    """Return `target` relative to `link`, so that the directory can be moved or remounted."""
    return Path(os.path.relpath(target, link.parent.resolve()))


def _get_temporary_path(path: Path) -> Path:
    return path.with_name(f"{_WORKSPACE}.{path.name}")


def _replace_with_symlink(path: Path, target: Path) -> None:
    temporary = _get_temporary_path(path)
    temporary.symlink_to(target)
    temporary.replace(path)


def _back_up_file(path: Path, backup: Path) -> None:
    backup.parent.mkdir(parents=True, exist_ok=True)
    if path.is_symlink():
        backup.symlink_to(path.resolve())
        return
    try:
        backup.hardlink_to(path)
    except OSError:  # the file system has no hard links, or `path` is on another one
        _copy_file(path, backup)


def _move_file(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    with _ignore_errors(errno.EXDEV):
        source.replace(destination)
        return
    _copy_file(source, destination)  # a subdirectory is a mount, or a symlink to one
    _sync_path(destination.parent)
    source.unlink()


def _copy_file(source: Path, destination: Path) -> None:
    temporary = _get_temporary_path(destination)
    try:
        shutil.copyfile(source, temporary)
        _sync_path(temporary)
        temporary.replace(destination)
    finally:
        temporary.unlink(missing_ok=True)


def _list_files(root: Path) -> list[Path]:
    """Return the relative paths of the files below `root`, except temporary ones."""
    files = [path for path in root.rglob("*") if path.is_file()]
    return [path.relative_to(root) for path in files if not path.name.startswith(_WORKSPACE)]


def _sync_files(root: Path, names: Collection[Path]) -> None:
    for name in names:
        _sync_path(root / name)
    _sync_directories(root, names)


def _sync_directories(root: Path, names: Iterable[Path]) -> None:
    """Flush the directory entries that lead from `root` to each of the `names`."""
    for parent in sorted({parent for name in names for parent in name.parents}):
        if (root / parent).is_dir():
            _sync_path(root / parent)


def _sync_path(path: Path) -> None:
    with _ignore_errors(*_UNSUPPORTED, errno.EACCES):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
