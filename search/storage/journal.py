"""An append-only JSON Lines file that tolerates a crash or a full disk during a write."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import TypeAdapter

from newstune.core.errors import InputError

type _JsonParser = Callable[[bytes], object]


class Journal[Record]:
    """A file with one record per line.

    Args:
        path: The file, which need not exist yet.
        schema: Converts a record to and from JSON.
    """

    def __init__(self, path: Path, schema: TypeAdapter[Record]) -> None:
        self.path = path
        self._schema = schema

    def recover_records(self) -> Iterator[Record]:
        """Yield the records, and truncate an incomplete last line, whose work is then redone.

        Raises:
            InputError: A complete line is not a valid record.
        """
        if not self.path.exists():
            return
        with self.path.open("rb+") as file:
            for line_number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    file.truncate(file.tell() - len(line))
                    return
                yield self._parse_line(line, line_number, json.loads)

    def read_records(self, parse_json: _JsonParser = json.loads) -> Iterator[Record]:
        """Yield the records without modifying the file, to which a search may be appending.

        Args:
            parse_json: Parses one line. It may omit optional fields that the caller does not need.
        """
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            for line_number, line in enumerate(file, 1):
                if line.endswith(b"\n"):
                    yield self._parse_line(line, line_number, parse_json)

    def _parse_line(self, line: bytes, line_number: int, parse_json: _JsonParser) -> Record:
        try:
            return self._schema.validate_python(parse_json(line))
        except ValueError:
            raise InputError(
                f"{self.path}, line {line_number}: invalid record. Delete this and all later lines "
                "to resume, or choose another --out."
            ) from None

    def append(self, record: Record) -> None:
        """Append a record. If the write fails, restore the file's original size."""
        content = self._schema.dump_python(record, mode="json")
        line = json.dumps(content, allow_nan=False) + "\n"
        remaining_bytes = line.encode()
        with self.path.open("ab", buffering=0) as file:
            original_size = file.tell()
            try:
                while remaining_bytes:
                    written_count = file.write(remaining_bytes)
                    remaining_bytes = remaining_bytes[written_count:]
            except OSError as error:
                os.truncate(self.path, original_size)
                raise OSError(error.errno, error.strerror, str(self.path)) from None
