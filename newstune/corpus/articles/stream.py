"""Chunked reading of an article file, which enforces the size limit of each format."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO

from newstune.core.characters import is_blank, remove_invisible
from newstune.core.errors import InputError
from newstune.core.file_io import MAX_LINE_BYTES, check_file_size, decode_utf8
from newstune.corpus.articles.article import MAX_CHARACTERS
from newstune.corpus.size_limits import CHUNK_BYTES, join_chunks

_MAX_TEXT_BYTES = 16 * MAX_CHARACTERS
_MAX_BLANK_BYTES = 1_000_000  # in consecutive blank lines


class ArticleStream:
    """A file or pipe that is consumed once, by one of the reading methods.

    Args:
        name: The name of the file, for error messages and format detection.
        file: The binary stream.
        size: The number of bytes after which reading stops, so that a file that grows while it is
            read, for example from redirected output, still ends. None reads to the end.

    Attributes:
        first_line: The first non-blank line, truncated if it is very long.
    """

    def __init__(self, name: str, file: IO[bytes], size: int | None = None) -> None:
        self.name = name
        self._file = file
        self._size = size
        self._offset = 0
        self._peeked_fragments: list[bytes] = []
        self.first_line = ""
        for fragment in self._read_line_fragments():
            self._peeked_fragments.append(fragment)
            line = fragment.decode("utf-8", "replace")
            if not is_blank(line) or self._offset >= _MAX_TEXT_BYTES:
                self.first_line = remove_invisible(line).strip()
                break

    def read_article_text(self) -> str:
        """Read the whole stream as the text of one article."""
        content = bytearray()
        for chunk in self._read_chunks():
            content += chunk
            if len(content) >= _MAX_TEXT_BYTES:
                raise InputError(
                    f"{self.name}: longer than the limit of {MAX_CHARACTERS:,} characters"
                )
        return decode_utf8(bytes(content), self.name)

    def read_text(self) -> str:
        """Read the whole stream as text that may contain many articles."""
        check_file_size(self._size or 0, self.name)
        return decode_utf8(join_chunks(self._read_chunks(), self.name), self.name)

    def iter_lines(self) -> Iterator[bytes]:
        """Yield each line as it arrives. A line is truncated soon after `MAX_LINE_BYTES`."""
        line = b""
        for fragment in chain(self._peeked_fragments, self._read_line_fragments()):
            if len(line) <= MAX_LINE_BYTES:
                line += fragment
            if fragment.endswith(b"\n"):
                yield from _split_at_carriage_returns(line)
                line = b""
        yield from _split_at_carriage_returns(line)

    def _read_chunks(self) -> Iterator[bytes]:
        yield from self._peeked_fragments
        yield from self._read_until_end(self._file.read, CHUNK_BYTES)

    def _read_line_fragments(self) -> Iterator[bytes]:
        """Yield each line. A line over `_MAX_TEXT_BYTES` is yielded in several fragments."""
        blank_byte_count = 0
        for fragment in self._read_until_end(self._file.readline, _MAX_TEXT_BYTES):
            blank_byte_count = blank_byte_count + len(fragment) if fragment.isspace() else 0
            if blank_byte_count > _MAX_BLANK_BYTES:
                raise InputError(
                    f"{self.name}: more than the limit of {_MAX_BLANK_BYTES:,} bytes of "
                    "consecutive blank lines"
                )
            yield fragment

    def _read_until_end(self, read: Callable[[int], bytes], max_bytes: int) -> Iterator[bytes]:
        while self._size is None or self._offset < self._size:
            data = read(max_bytes)
            if not data:
                return
            self._offset += len(data)
            yield data


def _split_at_carriage_returns(line: bytes) -> list[bytes]:
    """Split `line`, unless it was truncated: the caller must reject it, or data would be lost."""
    return [line] if len(line) > MAX_LINE_BYTES else line.splitlines()
