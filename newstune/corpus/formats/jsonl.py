"""The native format: one JSON `Document` per line, or a list of them in a `.json` file."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from pydantic import TypeAdapter

from newstune.core.characters import escape_surrogates, is_blank
from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.file_io import iter_numbered_lines, parse_json
from newstune.corpus.formats import tables
from newstune.corpus.formats.annotator_rows import drop_rejected_records
from newstune.corpus.formats.column_detection import is_sentence_table_header
from newstune.corpus.formats.delimited import Row
from newstune.corpus.formats.json_keys import has_text_key
from newstune.corpus.formats.json_records import parse_document_record
from newstune.corpus.formats.reader import CorpusFile, CorpusReader
from newstune.corpus.label_validation import normalize_labels
from newstune.corpus.size_limits import MAX_ROW_COUNT, check_row_count
from newstune.corpus.source_files import UnknownFormatError

SUFFIXES = (".jsonl", ".ndjson", ".json")

_FIRST_LINE = re.compile(r"\S.*")
_ADAPTER = TypeAdapter(Document)


def _read_documents(file: CorpusFile) -> list[Document]:
    """Read a file of documents, or a table with one sentence per record."""
    records = parse_records(file.text(), file.location)
    first_record = next(records, None)
    if first_record is None:
        file.notes.count("Skipped", "empty files", file.location)
        return []
    keys = [key.strip().lower() for key in first_record.cells]
    is_annotated = "sentences" in keys or "mentions" in keys
    if not is_annotated and is_sentence_table_header(keys):
        rows = [first_record, *islice(records, MAX_ROW_COUNT)]
        check_row_count(len(rows), file.location)
        return tables.read_rows(file.location, rows, file.labels, file.notes)
    has_text = "text" in keys or ("id" in keys and has_text_key(keys))
    if not is_annotated and not has_text:
        key_list = escape_surrogates(", ".join(first_record.cells))
        raise UnknownFormatError(
            f"{first_record.location}: expected a document with `id` and `text`, "
            "or a row with `document`, `sentence` and `content_type`, "
            f"but found the keys {key_list:.200}"
        )
    documents = []
    for location, record in drop_rejected_records(chain([first_record], records), file.notes):
        document = parse_document_record(record, location, file.notes)
        documents.append(normalize_labels(document, file.labels, location))
    return documents


READER = CorpusReader(endings=SUFFIXES, read=_read_documents)


def parse_records(text: str, location: str) -> Iterator[Row]:
    """Yield each object with its location, from JSON Lines, a JSON list or a single object."""
    first_line = _FIRST_LINE.search(text)
    if first_line and is_single_json_value(first_line[0], location):
        yield from _parse_single_value(text, location)
        return
    for line_number, line in iter_numbered_lines(text):
        if line and not is_blank(line):
            line_location = f"{location}, line {line_number}"
            yield Row(line_location, parse_object(line, line_location))


def _parse_single_value(text: str, location: str) -> Iterator[Row]:
    try:
        value = parse_json(text)
    except ValueError as error:
        raise UnknownFormatError(f"{location}: Invalid JSON: {error}") from None
    items = value if isinstance(value, list) else [value]
    for item_number, item in enumerate(items, 1):
        item_location = f"{location}, item {item_number}"
        if not isinstance(item, dict):
            raise UnknownFormatError(f"{item_location}: expected a JSON object")
        yield Row(item_location, item)


def is_single_json_value(first_line: str, name: str) -> bool:
    """Return whether a file is one JSON list or multiline object, as opposed to JSON Lines."""
    line = first_line.strip()
    if line.startswith("[") or line == "{":
        return True
    is_unfinished = line.startswith("{") and not line.endswith("}")
    return is_unfinished and ".jsonl" not in name.lower()


def parse_object(line: str, location: str) -> dict[str, object]:
    try:
        record = parse_json(line.strip().removeprefix("\ufeff"))  # concatenated files keep BOMs
    except ValueError as error:
        raise InputError(f"{location}: Invalid JSON: {error}") from None
    if not isinstance(record, dict):
        raise InputError(f"{location}: expected a JSON object")
    return record


def render_documents(documents: Iterable[Document]) -> Iterator[str]:
    """Yield the JSON line of each document."""
    for document in documents:
        yield _ADAPTER.dump_json(document, exclude_none=True).decode() + "\n"
