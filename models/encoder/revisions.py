"""Encoder revisions: a commit on the Hugging Face Hub, or the hash of a directory's files."""

import errno
import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from newstune.core.cache_directories import is_writable
from newstune.core.errors import InputError, get_first_line
from newstune.core.file_io import get_cache_directory
from newstune.storage.paths import iter_candidate_paths

_DIRECTORY_HASH_PREFIX = "sha256:"


class EncoderError(InputError):
    """An error caused by the encoder, independently of the input document."""


def is_directory_revision(revision: object) -> bool:
    return isinstance(revision, str) and revision.startswith(_DIRECTORY_HASH_PREFIX)


def compute_directory_revision(directory: Path) -> str:
    """Return the hash of the files in `directory`, excluding subdirectories."""
    files = sorted(entry for entry in directory.resolve().iterdir() if entry.is_file())
    files_with_mtimes = tuple((file, file.stat().st_mtime_ns) for file in files)
    return _DIRECTORY_HASH_PREFIX + _hash_files(files_with_mtimes)


@cache
def _hash_files(files_with_mtimes: tuple[tuple[Path, int], ...]) -> str:
    """Hash the file contents. The mtimes only invalidate the `functools.cache` entry."""
    digest = hashlib.sha256()
    for file, _ in files_with_mtimes:
        with file.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()


def find_encoder_directory(stored_path: str, revision: str, base_directory: Path) -> Path | None:
    """Resolve `stored_path` of an export in `base_directory` to a directory with `revision`."""
    for candidate in iter_candidate_paths(stored_path, base_directory):
        with suppress(OSError):  # not a directory, or not readable
            if compute_directory_revision(candidate) == revision:
                return candidate
    return None


def get_hub_cache(name: str) -> Path:
    """Return Hugging Face's cache, or newstune's if that is read-only and lacks model `name`."""
    from huggingface_hub.constants import HF_HUB_CACHE

    default = Path(HF_HUB_CACHE)
    if is_writable(default) or os.path.lexists(default / _get_repository_directory_name(name)):
        return default
    fallback = get_cache_directory() / "huggingface"
    os.environ.setdefault("HF_XET_CACHE", str(fallback / "xet"))  # the Xet downloader's cache
    return fallback


def _get_repository_directory_name(name: str) -> str:
    return f"models--{name.replace('/', '--')}"


def find_cached_file(name: str, filename: str, revision: str | None) -> Path | None:
    """Return a file of a model on the Hub, if it has been downloaded."""
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(name, filename, get_hub_cache(name), revision)
    return Path(path) if isinstance(path, str) else None


def resolve_hub_commit(name: str, revision: str | None) -> str:
    """Resolve a branch or tag to a commit, using the local Hub cache if possible.

    Raises:
        EncoderError: The Hub request fails and the cache does not identify a single commit.
    """
    import huggingface_hub

    try:
        cached_path = find_cached_file(name, "config.json", revision)
        config_path = cached_path or huggingface_hub.hf_hub_download(
            name, "config.json", revision=revision, cache_dir=get_hub_cache(name)
        )
    except Exception as error:  # huggingface_hub also raises its HTTP library's exceptions
        commits = _list_cached_commits(name)
        if len(commits) == 1 and revision is None:
            return commits[0]
        raise EncoderError(_format_resolution_error(name, commits, error)) from None
    return Path(config_path).parent.name


def _list_cached_commits(name: str) -> list[str]:
    """List the cached snapshots. A model downloaded by commit has no branch ref in the cache."""
    snapshots = get_hub_cache(name) / _get_repository_directory_name(name) / "snapshots"
    return sorted(config_path.parent.name for config_path in snapshots.glob("*/config.json"))


def _format_resolution_error(name: str, cached_commits: list[str], error: Exception) -> str:
    if cached_commits:
        choices = " or ".join(cached_commits)
        return (
            f"encoder {name!r}: the Hugging Face Hub did not resolve the revision to a commit. "
            f"Pin the revision: set encoder.revision to a cached one, {choices}"
        )
    if getattr(error, "errno", None) in (errno.EROFS, errno.EACCES):
        return (
            f"encoder {name!r} cannot be downloaded: {error}. Set HF_HOME to a writable directory."
        )
    reason = get_first_line(error)
    return f"encoder {name!r} is not a directory, and the Hugging Face Hub request failed: {reason}"
