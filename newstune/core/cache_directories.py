"""Selection of cache directories, with a fallback for a read-only home directory."""

import atexit
import os
import shutil
import stat
import tempfile
from functools import cache
from pathlib import Path


def find_existing_ancestor(path: Path) -> Path:
    """Return `path` if it exists, or else its nearest ancestor that does. Any symlink exists."""
    absolute = path.absolute()
    return next(filter(os.path.lexists, (absolute, *absolute.parents)))


def is_writable(directory: Path) -> bool:
    """Return whether files can be created in `directory`, which need not exist yet."""
    existing_ancestor = find_existing_ancestor(directory)
    return os.access(existing_ancestor, os.W_OK | os.X_OK) and existing_ancestor.is_dir()


def create_private_directory(directory: Path) -> bool:
    """Create `directory` if it is missing, and return whether it is writable and private.

    Private means that no other user but root can open it, or replace it or any of its ancestors.
    """
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = directory.lstat()  # a symbolic link's mode is 0o777
        ancestors = {*directory.absolute().parents, *directory.resolve().parents}
        has_protected_ancestors = all(map(_protects_entries, ancestors))
    except OSError:
        return False
    is_private = status.st_uid == os.geteuid() and stat.S_IMODE(status.st_mode) & 0o077 == 0
    return is_private and has_protected_ancestors and is_writable(directory)


def _protects_entries(directory: Path) -> bool:
    """Return whether other users cannot rename or delete this user's entries of `directory`."""
    trusted_uids = (os.geteuid(), 0, Path("/").stat().st_uid)  # a user namespace remaps root
    status = directory.stat()
    is_shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    is_sticky = status.st_mode & stat.S_ISVTX
    return status.st_uid in trusted_uids and bool(is_sticky or not is_shared)


@cache
def get_fallback_directory() -> Path | None:
    """Return a private directory in the temporary directory, or None if there can be none.

    Later processes get the same one, unless another user has taken its name.
    """
    try:
        directory = Path(tempfile.gettempdir(), f"newstune-cache-{os.geteuid()}")
        if create_private_directory(directory):
            return directory
        directory = Path(tempfile.mkdtemp(prefix=f"{directory.name}-"))
    except OSError:
        return None
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory if create_private_directory(directory) else None
