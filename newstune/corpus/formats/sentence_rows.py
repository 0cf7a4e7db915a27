"""Parsing the rows of a sentence table into canonical fields."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from newstune.core.characters import collapse_whitespace, is_blank, remove_invisible
from newstune.core.errors import InputError
from newstune.core.file_io import check_unicode
from newstune.core.labels import OPEN_LABEL_SET, LabelSet, format_label
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.formats import column_detection
from newstune.corpus.formats.delimited import Row
from newstune.corpus.formats.json_keys import is_nan

_TEXT_COLUMNS = ("sentence", "headline")


class SentenceRow(NamedTuple):
    """The cells of one row. A cell is empty if the table lacks its column.

    Attributes:
        location: The file and line, for messages.
        document: The document id.
        text: The sentence.
        label: The label, or None if the table has no label column.
        position: The sentence number within the document.
        fields: The document-level cells, such as the split.
        row_id: The `id` column, unless that is the document id.
        answer: Prodigy's `answer` field: accept, reject or ignore.
    """

    location: str
    document: str
    text: str
    label: str | None
    speech: str
    position: str
    fields: dict[str, str]
    row_id: str
    annotator: str
    answer: str


def parse_sentence_rows(
    location: str, rows: Sequence[Row], labels: LabelSet, notes: ReadDiagnostics
) -> list[SentenceRow]:
    """Detect the columns of the table at `location`, and convert each row to a `SentenceRow`."""
    table = {}
    for header_name in column_detection.collect_column_names(rows):
        table[header_name] = [_normalize_cell(row.cells.get(header_name)) for row in rows]
    column_map = column_detection.choose_columns(table, location, notes)
    cells: dict[str, list[str]] = defaultdict(lambda: [""] * len(rows))
    for column, header_name in column_map.items():
        _check_cells(table[header_name], header_name, rows)
        cells[column] = _clean_cells(table[header_name], column)
    for row in rows:
        if isinstance(row.cells.get(column_map["sentence"]), list | dict):
            raise InputError(
                f"{row.location}: {column_map['sentence']} must be one sentence, as text"
            )
    if len(set(cells["document"])) == len(rows) > 1:
        notes.add(f"{location}: each row is an article of its own, by {column_map['document']!r}")

    cells["split"] = [cell.lower() for cell in cells["split"]]
    field_names = [name for name in column_detection.DOCUMENT_FIELDS if name in column_map]
    row_labels = _parse_labels(rows, column_map.get("content_type"), labels)
    return [
        SentenceRow(
            row.location,
            cells["document"][index],
            cells["sentence"][index],
            row_labels[index],
            cells["speech"][index],
            cells["position"][index],
            {name: cells[name][index] for name in field_names},
            cells["row_id"][index],
            cells["annotator"][index],
            cells["answer"][index],
        )
        for index, row in enumerate(rows)
    ]


def _check_cells(cells: Sequence[str], header_name: str, rows: Sequence[Row]) -> None:
    for row, cell in zip(rows, cells, strict=True):
        if not cell.isascii():
            check_unicode(cell, f"{row.location}: {header_name}")


def _clean_cells(cells: Sequence[str], column: str) -> list[str]:
    """Remove invisible characters from ids and names. Sentences and headlines keep theirs."""
    if column in _TEXT_COLUMNS:
        return ["" if is_blank(cell) else cell for cell in cells]
    cleaned = {cell: remove_invisible(cell).strip() for cell in set(cells)}
    if column == "speech":
        cleaned = {cell: OPEN_LABEL_SET.unwrap_list(text) for cell, text in cleaned.items()}
    return [cleaned[cell] for cell in cells]


def _parse_labels(
    rows: Sequence[Row], header_name: str | None, labels: LabelSet
) -> Sequence[str | None]:
    if header_name is None:
        return [None] * len(rows)
    # Labels are not normalized, since two labels may differ only in whitespace or Unicode form.
    return [labels.unwrap_list(_format_label_cell(row.cells.get(header_name))) for row in rows]


def _is_missing(cell: object) -> bool:
    return cell is None or is_nan(cell)


def _format_label_cell(cell: object) -> str:
    return "" if _is_missing(cell) else str(format_label(cell)).strip()


def _normalize_cell(cell: object) -> str:
    if not isinstance(cell, str) and _is_missing(cell):
        return ""
    return collapse_whitespace(unicodedata.normalize("NFC", str(cell)))
