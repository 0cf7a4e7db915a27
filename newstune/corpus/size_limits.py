"""Size limits for input files, which bound the memory that reading them needs."""

import io
from collections.abc import Buffer, Iterable
from functools import partial
from typing import IO

from newstune.core.errors import InputError
from newstune.core.file_io import check_file_size

MAX_LINE_COUNT = 10_000_000
MAX_ROW_COUNT = 2_000_000
MAX_COMPRESSION_RATIO = 100  # text compresses by a factor of 3 to 20
RATIO_EXEMPT_BYTES = 2**24
CHUNK_BYTES = 2**20
"""The number of bytes to read between two checks of the limits."""


def check_row_count(row_count: int, location: str) -> None:
    """Reject a table of more than `MAX_ROW_COUNT` rows."""
    if row_count > MAX_ROW_COUNT:
        raise InputError(f"{location}: more than the limit of {MAX_ROW_COUNT:,} rows. Split it.")


def check_compression_ratio(size: int, compressed_size: int, location: str) -> None:
    """Reject data over `RATIO_EXEMPT_BYTES` whose ratio exceeds `MAX_COMPRESSION_RATIO`."""
    if size > max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * compressed_size):
        raise InputError(
            f"{location}: its {compressed_size:,} compressed bytes expand by more than the limit "
            f"of {MAX_COMPRESSION_RATIO} times. If that is intended, decompress it first."
        )


def read_within_limits(stream: IO[bytes], location: str) -> bytes:
    """Read `stream` to its end. Raise `InputError` once it exceeds the size or line limit."""
    return join_chunks(iter(partial(stream.read, CHUNK_BYTES), b""), location)


def join_chunks(chunks: Iterable[bytes], location: str) -> bytes:
    """Concatenate `chunks`. Raise `InputError` at the first one over the size or line limit."""
    content = io.BytesIO()
    line_feed_count = 0
    carriage_return_count = 0
    for chunk in chunks:
        check_file_size(content.tell() + len(chunk), location)
        line_feed_count += chunk.count(b"\n")
        carriage_return_count += chunk.count(b"\r")
        if max(line_feed_count, carriage_return_count) > MAX_LINE_COUNT:
            raise InputError(
                f"{location}: more than the limit of {MAX_LINE_COUNT:,} lines a file. Split it."
            )
        content.write(chunk)
    return content.getvalue()


class RatioLimitedStream(io.RawIOBase):
    """A decompressing stream that raises `InputError` once it exceeds the compression ratio."""

    def __init__(self, stream: IO[bytes], compressed_size: int, location: str) -> None:
        self._stream = stream
        self._compressed_size = compressed_size
        self._location = location
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        chunk = self._stream.read(len(view))
        view[: len(chunk)] = chunk
        self._size += len(chunk)
        check_compression_ratio(self._size, self._compressed_size, self._location)
        return len(chunk)

    def close(self) -> None:
        self._stream.close()
        super().close()
