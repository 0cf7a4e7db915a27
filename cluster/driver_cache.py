"""Copying cache files between the driver's node and other nodes, without a shared disk."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import ray

from newstune.cluster.resources import create_node_affinity, get_current_node_id
from newstune.core.file_io import atomic_write, get_cache_directory

_FILES_PER_MESSAGE = 8


@dataclass(frozen=True)
class DriverCache:
    """A handle to the driver's cache, which holds every file that a search needs.

    Attributes:
        node_id: The Ray id of the driver's node.
        directory: The absolute path of the cache on that node.
    """

    node_id: str
    directory: Path

    @classmethod
    def from_current_node(cls) -> Self:
        """Return a handle to this process's cache. The driver sends it to the workers."""
        return cls(get_current_node_id(), get_cache_directory().resolve())

    @property
    def is_on_current_node(self) -> bool:
        return get_current_node_id() == self.node_id

    def activate_if_local(self) -> None:
        """On the driver's node, set NEWSTUNE_CACHE to this cache, overriding Ray's environment."""
        if self.is_on_current_node:
            os.environ["NEWSTUNE_CACHE"] = str(self.directory)

    def pull_files(self, paths: Sequence[Path]) -> None:
        """Copy files from the driver's cache. `paths` are their paths in this node's cache."""
        for relative_paths in self._iter_transfer_batches(paths):
            driver_read_task = _read_files_task.options(
                scheduling_strategy=create_node_affinity(self.node_id)
            )
            files = ray.get(driver_read_task.remote(self.directory, relative_paths))
            _write_files(get_cache_directory(), files)

    def push_files(self, paths: Sequence[Path]) -> None:
        """Copy `paths` from this node's cache to the driver's cache."""
        for relative_paths in self._iter_transfer_batches(paths):
            files = _read_files(get_cache_directory(), relative_paths)
            driver_write_task = _write_files_task.options(
                scheduling_strategy=create_node_affinity(self.node_id)
            )
            ray.get(driver_write_task.remote(self.directory, files))

    def _iter_transfer_batches(self, paths: Sequence[Path]) -> Iterator[list[Path]]:
        """Yield batches of `paths`, relative to the cache. Yield none on the driver's node."""
        if self.is_on_current_node:
            return
        relative_paths = [path.relative_to(get_cache_directory()) for path in paths]
        for start in range(0, len(relative_paths), _FILES_PER_MESSAGE):
            yield relative_paths[start : start + _FILES_PER_MESSAGE]


def _read_files(directory: Path, relative_paths: Sequence[Path]) -> dict[Path, bytes]:
    files = {}
    for relative_path in relative_paths:
        path = directory / relative_path
        if path.exists():
            files[relative_path] = path.read_bytes()
    return files


def _write_files(directory: Path, files: dict[Path, bytes]) -> None:
    for relative_path, content in files.items():
        with atomic_write(directory / relative_path) as temp_path:
            temp_path.write_bytes(content)


# num_cpus=0, since trials may hold all the CPUs of the driver's node.
_read_files_task = ray.remote(num_cpus=0)(_read_files)
_write_files_task = ray.remote(num_cpus=0)(_write_files)
