"""Size-limited reading of input files, and atomic writing of output files."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader, BytesIO, TextIOWrapper
from itertools import chain
from pathlib import Path

import platformdirs
from pydantic import ValidationError
from pydantic_core import from_json

from newstune.core.cache_directories import get_fallback_directory, is_writable
from newstune.core.errors import InputError

MAX_FILE_BYTES = 2**30
MAX_LINE_BYTES = 2**26
"""The limit on a line of JSON Lines, which contains one article or one problem."""

_MAX_JSON_LINE_COUNT = 2_000_000
_CHUNK_SIZE = 2**20
_LINE_END = re.compile(r"\r\n?|\n")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")


class TextDecodingError(InputError):
    """A file is binary, or is not encoded as UTF-8."""


def get_cache_directory() -> Path:
    """Return the directory for downloads and encodings: `$NEWSTUNE_CACHE`, or the user's cache.

    If the user's cache is read-only, it is a private directory in the temporary directory.
    """
    if configured_directory := os.environ.get("NEWSTUNE_CACHE"):
        return Path(configured_directory)
    default_directory = platformdirs.user_cache_path("newstune")
    if is_writable(default_directory):
        return default_directory
    return get_fallback_directory() or default_directory


def decode_utf8(data: bytes, location: object, first_line: int = 1) -> str:
    """Decode UTF-8, with or without a BOM. Line endings are preserved, since offsets count them.

    Args:
        data: The bytes to decode.
        location: The file that an error message names.
        first_line: The line number of the start of `data` in that file.

    Raises:
        TextDecodingError: `data` is not valid UTF-8.
    """
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line_number = data.count(b"\n", 0, error.start) + first_line
        raise TextDecodingError(
            f"{location}, line {line_number}: not UTF-8 text. Save the file as UTF-8."
        ) from None


def check_unicode(text: str, location: object) -> None:
    """Raise an InputError if `text` has half of a surrogate pair, which UTF-8 cannot encode."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"{location}: character {error.start} is {text[error.start]!a}, half of a "
            "surrogate pair, as when a text is truncated inside an emoji. Remove it."
        ) from None


def iter_numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield (line number, line), from 1. Unlike in `splitlines`, only CR and LF end a line."""
    return enumerate(chain.from_iterable(_split_lines_in_chunks(text)), 1)


def _split_lines_in_chunks(text: str) -> Iterator[list[str]]:
    """Yield the lines of one chunk at a time: a list of all can be 30 times the text's size."""
    start = 0
    while line_end := _LINE_END.search(text, start + _CHUNK_SIZE):
        yield _split_lines(text[start : line_end.end()])[:-1]
        start = line_end.end()
    yield _split_lines(text[start:])


def _split_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def check_file_size(size: int, location: object, max_bytes: int = MAX_FILE_BYTES) -> None:
    """Raise an InputError if a file of `size` bytes exceeds `max_bytes`."""
    if size > max_bytes:
        raise InputError(f"{location}: larger than the limit of {_format_size(max_bytes)} a file")


def check_line_length(length: int, location: object, line_number: int) -> None:
    """Raise an InputError if a line of `length` bytes exceeds `MAX_LINE_BYTES`."""
    if length > MAX_LINE_BYTES:
        limit = _format_size(MAX_LINE_BYTES)
        raise InputError(f"{location}, line {line_number}: longer than the limit of {limit} a line")


def _format_size(size: int) -> str:
    return f"{size / 2**30:g} GiB" if size >= 2**30 else f"{size / 2**20:g} MiB"


@contextmanager
def _open_input(path: Path, max_bytes: int) -> Iterator[BufferedReader]:
    """Open a user's file. A pipe reports a size of 0, so the caller counts the bytes read too."""
    try:
        check_file_size(path.stat().st_size, path, max_bytes)
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Read a UTF-8 file.

    Raises:
        InputError: The file is unreadable, is not UTF-8, or is larger than `max_bytes`.
    """
    content = BytesIO()
    with _open_input(path, max_bytes) as file:
        for chunk in iter(partial(file.read, _CHUNK_SIZE), b""):
            content.write(chunk)
            check_file_size(content.tell(), path, max_bytes)
    return decode_utf8(content.getvalue(), path)


def parse_json(text: str) -> object:
    """Parse JSON. A string may have half of a surrogate pair: see `check_unicode`.

    Raises:
        ValueError: `text` is not JSON, or is nested more than 200 levels deep.
    """
    try:
        return from_json(text)
    except ValueError:
        # `from_json` rejects an unpaired surrogate, and `json.loads` has no depth limit.
        from_json(_SURROGATE_ESCAPE.sub(r"\\ufffd", text))
        return json.loads(text)


def read_json(path: Path) -> object:
    """Read a user's JSON file, or raise an InputError."""
    try:
        return parse_json(read_text(path))
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None


def read_json_lines[Record](path: Path, schema: type[Record]) -> Iterator[tuple[int, Record]]:
    """Yield (line number, record) for each non-blank line, validated as `schema`.

    Raises:
        InputError: The file is unreadable, exceeds a size limit, or has an invalid record.
    """
    from pydantic import TypeAdapter  # slow to import, and `--help` loads this module

    adapter = TypeAdapter(schema)
    for line_number, line in _read_nonblank_lines(path):
        if line.lstrip().startswith("["):
            raise InputError(
                f"{path}, line {line_number}: expected JSON Lines, one object a line, "
                "but got an array"
            )
        try:
            record = adapter.validate_json(line)
        except ValidationError as error:
            raise InputError.from_validation(f"{path}, line {line_number}", error) from None
        yield line_number, record


def _read_nonblank_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line that is not blank, with one line in memory."""
    byte_count = 0
    # Latin-1 maps bytes to characters one to one, so the wrapper only finds the line ends.
    with _open_input(path, MAX_FILE_BYTES) as file, TextIOWrapper(file, "latin-1") as lines:
        read_line = partial(lines.readline, MAX_LINE_BYTES + 1)
        for line_number, line in enumerate(iter(read_line, ""), 1):
            byte_count += len(line)
            check_file_size(byte_count, path)
            if line_number > _MAX_JSON_LINE_COUNT:
                raise InputError(f"{path}: more than the limit of {_MAX_JSON_LINE_COUNT:,} lines")
            check_line_length(len(line), path, line_number)
            if text := decode_utf8(line.encode("latin-1"), path, line_number).rstrip():
                yield line_number, text


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path, whose file or directory replaces `path` if the block succeeds.

    A symlink at `path` is followed. For a directory that may contain a user's files, use
    `publish_files`.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temp_path = path.with_name(f".{uuid.uuid4().hex[:12]}-{path.name}")
    backup_path = temp_path.with_name(f".old{temp_path.name}")
    try:
        yield temp_path
        if temp_path.is_dir() and path.is_dir():  # rename cannot replace a non-empty directory
            path.rename(backup_path)
        temp_path.replace(path)
        shutil.rmtree(backup_path, ignore_errors=True)
    finally:
        if temp_path.is_dir():
            shutil.rmtree(temp_path)
        temp_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically, without translating line endings."""
    with atomic_write(path) as temp_path:
        temp_path.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, content: object) -> None:
    """Write indented JSON atomically."""
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    write_text(path, text + "\n")
