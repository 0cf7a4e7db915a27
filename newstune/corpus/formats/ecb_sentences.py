"""Reader for ECB+'s list of fully annotated sentences, to which evaluations are restricted."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.file_io import read_text
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.formats import cat
from newstune.corpus.formats.delimited import read_table
from newstune.corpus.formats.json_keys import normalize_key
from newstune.corpus.source_files import list_files

_REQUIRED_COLUMNS = {"topic", "file", "sentencenumber"}
_EXPECTED_COLUMNS = "Topic, File and Sentence Number"


def is_sentence_list(name: str) -> bool:
    """Return whether `name` is the file name of the sentence list."""
    return bool(re.search(r"coreference_sentences.*\.csv$", name, re.IGNORECASE))


def read_listed_sentences(path: Path, notes: ReadDiagnostics) -> list[Document]:
    """Read the CAT files under the directory of the list `path`, keeping only listed sentences."""
    numbers_by_document = _read_sentence_list(path, notes)
    documents = []
    with ExitStack() as exit_stack:
        for file in list_files(path.parent, exit_stack):
            if file.suffix != ".xml":
                continue
            document_id = cat.get_document_id(file.name).lower()
            sentence_numbers = numbers_by_document.pop(document_id, set())
            document = cat.read_document(file, file.parse_xml(), notes, sentence_numbers)
            if document.segments:
                documents.append(document)
            else:
                notes.count("Skipped", "documents without a listed sentence", file.location)
    for document_id in numbers_by_document:
        notes.count("Found no file for", "listed documents", document_id)
    sentence_count = sum(len(document.segments) for document in documents)
    notes.add(f"Read only the {sentence_count:,} sentences listed in {path}")
    return documents


def _read_sentence_list(path: Path, notes: ReadDiagnostics) -> dict[str, set[int]]:
    """Return the numbers of the listed sentences, by lower-case document id such as `1_10ecb`."""
    numbers_by_document = defaultdict(set)
    rows = read_table(read_text(path), str(path), _is_header, _EXPECTED_COLUMNS, notes)
    for location, row in rows:
        cells = {normalize_key(column): str(cell).strip().lower() for column, cell in row.items()}
        sentence_number = cells.get("sentencenumber", "")
        if not sentence_number.isdecimal():
            raise InputError(
                f"{location}: the sentence number must be an integer, got {sentence_number!r}"
            )
        document_id = cat.get_document_id(cells.get("file", ""))
        if "_" not in document_id:
            document_id = f"{cells.get('topic', '')}_{document_id}"
        numbers_by_document[document_id].add(int(sentence_number))
    return numbers_by_document


def _is_header(names: Sequence[str]) -> bool:
    return _REQUIRED_COLUMNS.issubset(map(normalize_key, names))
