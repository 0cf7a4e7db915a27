"""Uniform access to corpus files, whether plain, compressed, symlinked or in zip archives."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, cast
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from newstune.core.errors import InputError
from newstune.core.file_io import check_file_size, decode_utf8
from newstune.corpus.directory_walk import is_hidden, walk_directory
from newstune.corpus.size_limits import (
    RatioLimitedStream,
    check_compression_ratio,
    read_within_limits,
)
from newstune.storage.paths import canonicalize_path

ARCHIVE_SUFFIXES = (".tar", ".tgz", ".7z", ".rar", ".zip")
"""The archives that must be unpacked first. A zip archive must only if it is inside another."""

READ_ERRORS = (OSError, EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], object]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


class UnknownFormatError(InputError):
    """A file is in no supported format, as opposed to a malformed file of a supported one."""


@dataclass(frozen=True)
class SourceFile:
    """A file of a corpus.

    Attributes:
        path: The logical path. It starts with the corpus directory, has no compression suffix
            such as `.gz`, and treats a zip archive as a directory.
        location: The path to show in messages.
        open: Opens the file as a binary stream, without decompressing it.
        stored_size: The size in bytes on disk or in its zip archive, if known.
    """

    path: PurePosixPath
    location: str
    open: Callable[[], IO[bytes]]
    stored_size: int | None = field(default=None, kw_only=True)

    @property
    def name(self) -> str:
        """The file name without a compression suffix, such as `train.csv` for `train.csv.gz`."""
        return self.path.name

    @cached_property
    def suffix(self) -> str:
        """The file extension of `name`, in lowercase."""
        return self.path.suffix.lower()

    @property
    def directory_names(self) -> list[str]:
        """The names of the parent directories in `path`, in lowercase."""
        return [part.lower() for part in self.path.parent.parts]

    def read(self) -> bytes:
        """Return the decompressed content."""
        try:
            with (
                self.open() as raw_stream,
                open_decompressed(raw_stream, self.location, self.stored_size) as file,
            ):
                return read_within_limits(file, self.location)
        except READ_ERRORS as error:
            raise InputError(f"{self.location}: cannot be read: {error}") from None

    def text(self) -> str:
        """Return the content decoded as UTF-8, with its line endings unchanged."""
        return decode_utf8(self.read(), self.location)

    def parse_xml(self) -> Element:
        """Parse the content as XML, and return the root element."""
        try:
            root: Element = ElementTree.fromstring(self.read().lstrip())
        except ElementTree.ParseError as error:
            raise InputError(f"{self.location}: not well-formed XML: {error}") from None
        except DefusedXmlException:
            raise InputError(
                f"{self.location}: XML that declares entities is not allowed"
            ) from None
        return root


def open_decompressed(raw_stream: IO[bytes], name: str, compressed_size: int | None) -> IO[bytes]:
    """Wrap `raw_stream` in a decompressor if `name` ends in `.gz`, `.bz2` or `.xz`.

    Args:
        raw_stream: The stored bytes. It is returned unchanged for other suffixes.
        name: The file name.
        compressed_size: The size on disk, which limits the decompressed size. None for a pipe.
    """
    decompressor = _DECOMPRESSORS.get(PurePath(name).suffix.lower())
    if decompressor is None:
        return raw_stream
    content = cast(IO[bytes], decompressor(raw_stream))
    if compressed_size is None:
        return content
    return io.BufferedReader(RatioLimitedStream(content, compressed_size, name))


def strip_compression_suffix(path: PurePath | str) -> PurePosixPath:
    """Remove a compression suffix: `a.jsonl.gz` becomes `a.jsonl`."""
    path = PurePosixPath(path)
    return path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path


def count_shared_components(paths: Iterable[Sequence[str]]) -> int:
    """Return the number of leading components that all `paths` share."""
    depth = 0
    for names in zip(*paths, strict=False):
        if len(set(names)) > 1:
            break
        depth += 1
    return depth


def sort_by_proximity(sources: Iterable[SourceFile], annotation: SourceFile) -> list[SourceFile]:
    """Sort source files of the same name by their proximity to `annotation`, nearest first."""

    def compute_proximity(source: SourceFile) -> tuple[int, bool]:
        shared_directory_count = count_shared_components(
            [source.directory_names, annotation.directory_names]
        )
        return shared_directory_count, "source" in source.directory_names

    return sorted(sources, key=compute_proximity, reverse=True)


def list_files(path: Path, exit_stack: ExitStack) -> list[SourceFile]:
    """List the files at `path` in sorted order, including zip members, without extracting them.

    Args:
        path: A directory, zip archive or file.
        exit_stack: Closes the zip archives. Their members are readable until it exits.
    """
    root_name = canonicalize_path(path).name
    disk_paths = walk_directory(path) if path.is_dir() else [path]
    files: list[SourceFile] = []
    for file in disk_paths:
        logical_path = PurePosixPath(root_name, *file.parts[len(path.parts) :])
        if logical_path.suffix.lower() == ".zip":
            files += _list_zip_members(file, logical_path.with_suffix(""), exit_stack)
        else:
            opener = partial(_open_file, file)
            name = strip_compression_suffix(logical_path)
            size = file.stat().st_size if name != logical_path and file.is_file() else None
            files.append(SourceFile(name, str(file), opener, stored_size=size))
    return sorted(files, key=lambda file: file.path.parts)


def _open_file(file: Path) -> IO[bytes]:
    check_file_size(file.stat().st_size, str(file))
    return io.FileIO(file)


def _list_zip_members(
    file: Path, directory: PurePosixPath, exit_stack: ExitStack
) -> Iterator[SourceFile]:
    try:
        archive = exit_stack.enter_context(zipfile.ZipFile(file))
    except (zipfile.BadZipFile, OSError) as error:
        raise InputError(f"{file}: invalid or truncated zip file: {error}") from None
    total_size = sum(member.file_size for member in archive.infolist())
    check_compression_ratio(total_size, file.stat().st_size, str(file))
    for member in archive.infolist():
        name = PurePosixPath(member.filename.replace("\\", "/"))
        if name.is_absolute() or ".." in name.parts:
            raise InputError(f"{file}: the entry {member.filename!r} points outside the archive")
        if member.is_dir() or any(is_hidden(part) for part in name.parts):
            continue
        location = f"{file}/{name}"
        opener = partial(_open_member, archive, member, location)
        path = strip_compression_suffix(directory / name)
        yield SourceFile(path, location, opener, stored_size=member.compress_size)


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, location: str) -> IO[bytes]:
    check_file_size(member.file_size, location)
    check_compression_ratio(member.file_size, member.compress_size, location)
    return archive.open(member)
