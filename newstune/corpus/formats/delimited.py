"""CSV and TSV parsing, with detection of the header, the delimiter and the quoting style."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from newstune.core.characters import is_blank
from newstune.core.errors import InputError
from newstune.core.file_io import MAX_FILE_BYTES
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.size_limits import check_row_count
from newstune.corpus.source_files import UnknownFormatError

HeaderPredicate = Callable[[Sequence[str]], bool]

_DELIMITERS = ",;\t|"
_HEADER_SEARCH_LINE_COUNT = 50
_MAX_HEADER_LENGTH = 100_000
_LINE = re.compile(r"(?!\Z)[^\r\n]*+(?:\r\n?|\n|\Z)")
_QUOTED_CELL = re.compile(r'(?:^|(?<=[\t\r\n]))"((?:[^"]|"")*+)"(?=[\t\r\n]|\Z)')


class Row(NamedTuple):
    """A table row or JSON object: its location for messages, and its cells keyed by column name."""

    location: str
    cells: dict[str, object]


class _TableLine(NamedTuple):
    """The cells of a row, and the number of the line on which it starts."""

    number: int
    cells: list[str]


def read_table(
    text: str,
    location: str,
    is_header: HeaderPredicate,
    expected_columns: str,
    notes: ReadDiagnostics,
) -> list[Row]:
    """Parse a delimited table, and return the non-blank rows below its header.

    Args:
        text: The content of the file.
        location: The file, for error messages.
        is_header: Returns whether a row's cells are the header. Earlier lines are skipped.
        expected_columns: A description of the required columns, for the error message.
        notes: Collects the number of skipped lines.

    Raises:
        UnknownFormatError: If no header is found.
        InputError: If the table is malformed or has too many rows.
    """
    csv.field_size_limit(MAX_FILE_BYTES)
    lines = _LINE.findall(text)
    header_index, delimiter = _find_header(lines, location, is_header, expected_columns)
    preamble_lines = [line for line in lines[:header_index] if line.strip(_DELIMITERS + " \r\n")]
    notes.count("Skipped", "lines above a table's header", location, number=len(preamble_lines))

    non_blank_lines: list[_TableLine] = []
    for line in _parse_lines(lines[header_index:], header_index + 1, delimiter, location):
        if not _are_blank(line.cells):
            check_row_count(len(non_blank_lines), location)
            non_blank_lines.append(line)
    header, *body = non_blank_lines
    column_names = [name.strip() for name in header.cells]
    for name in column_names:
        if name and column_names.count(name) > 1:
            raise InputError(f"{location}, line {header.number}: two columns are named {name!r}")
    rows = []
    for line_number, cells in body:
        row_location = f"{location}, line {line_number}"
        if not _are_blank(cells[len(column_names) :]):
            raise InputError(
                f"{row_location}: more cells than the header has. "
                f"Put text that contains {delimiter!r} in quotes."
            )
        # Concatenated files repeat the header, possibly with a byte order mark.
        if [cell.lstrip("\ufeff") for cell in cells] != header.cells:
            rows.append(Row(row_location, dict(zip(column_names, cells, strict=False))))
    return rows


def _are_blank(cells: Sequence[str]) -> bool:
    return all(map(is_blank, cells))


def _find_header(
    lines: Sequence[str], location: str, is_header: HeaderPredicate, expected_columns: str
) -> tuple[int, str]:
    """Return the header's index among the lines, and the delimiter."""
    for index, line in enumerate(lines[:_HEADER_SEARCH_LINE_COUNT]):
        if len(line) >= _MAX_HEADER_LENGTH:
            continue
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if is_header(cells):
                return index, delimiter
    first_line = next((line.strip() for line in lines if line.strip()), "nothing")
    raise UnknownFormatError(
        f"{location}: expected the columns {expected_columns}, but found: {first_line:.200}"
    )


def _parse_lines(
    lines: Sequence[str], first_line_number: int, delimiter: str, location: str
) -> Iterator[_TableLine]:
    def split_line(line: str) -> list[str]:
        return line.rstrip("\r\n").split(delimiter)

    if delimiter == "\t" and not _has_quoted_cells(lines):
        for line_number, line in enumerate(lines, first_line_number):
            if not line.isspace():
                yield _TableLine(line_number, split_line(line))
        return
    column_count = len(split_line(lines[0]))
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            end = reader.line_num
            is_multiline = end - start > 1
            if is_multiline and _are_complete_rows(map(split_line, lines[start:end]), column_count):
                raise csv.Error("a quotation mark opens here, and closes in a later row")
            if cells:
                yield _TableLine(first_line_number + start, cells)
            start = end
    except csv.Error as error:
        raise InputError(
            f"{location}, line {first_line_number + start}: {error}. Put a cell that starts with a "
            "quotation mark in quotes, and double the marks inside it."
        ) from None


def _are_complete_rows(lines: Iterable[Sequence[str]], column_count: int) -> bool:
    """Return whether `lines` are rows joined by a stray quotation mark, not a multiline cell."""
    start_with_ids = end_with_ids = True
    for cells in lines:
        if _count_delimited_cells(cells) < column_count:
            return False
        start_with_ids = start_with_ids and _is_one_word(cells[0])
        end_with_ids = end_with_ids and _is_one_word(cells[-1])
    return column_count > 1 and (start_with_ids or end_with_ids)


def _is_one_word(cell: str) -> bool:
    return bool(re.fullmatch(r"\S+", cell))


def _count_delimited_cells(cells: Sequence[str]) -> int:
    """Count the cells, excluding those that start with a space, as after a comma in prose."""
    continuations = [cell for cell in cells[1:] if cell.startswith(" ")]
    return len(cells) - len(continuations)


def _has_quoted_cells(lines: Sequence[str]) -> bool:
    """Return whether a TSV file quotes its cells, as spreadsheets do, or its quotes are literal.

    A quoting writer quotes every cell that contains a quotation mark. It either quotes the header
    too, or quotes only the cells that require it.
    """
    text = "".join(lines)
    quoted_cells = _QUOTED_CELL.findall(text)
    unquoted_text = _QUOTED_CELL.sub("", text)
    if '"' in unquoted_text:
        return False
    if text.startswith('"'):
        return True
    spans_rows = any("\t" in cell and "\n" in cell for cell in quoted_cells)
    special_characters = {'"', "\t", "\r", "\n"} | {
        character for character in ",;" if character not in unquoted_text
    }
    return not spans_rows and all(special_characters.intersection(cell) for cell in quoted_cells)
