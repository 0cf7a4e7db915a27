"""Format detection and parsing of an article file: plain text, JSON, table or LDC source."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from newstune.core.characters import escape_surrogates, is_blank
from newstune.core.errors import InputError
from newstune.core.file_io import check_line_length, decode_utf8
from newstune.corpus.articles.article import (
    Article,
    build_article_from_document,
    build_article_from_record,
    build_article_from_text,
)
from newstune.corpus.articles.stream import ArticleStream
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import wrap_input_errors
from newstune.corpus.formats import column_detection, jsonl, tables
from newstune.corpus.formats.delimited import Row, read_table
from newstune.corpus.formats.json_keys import TEXT_KEYS, has_text_key
from newstune.corpus.formats.newswire import is_ldc_source, parse_ldc_source
from newstune.corpus.source_files import UnknownFormatError, strip_compression_suffix

ArticleResult = Article | InputError
"""An article, or its error. Errors are yielded, so that later articles are still read."""

TABLE_SUFFIXES = (".csv", ".tsv")

_UNSUPPORTED_SUFFIXES = frozenset(
    """.ann .conll .doc .docx .htm .html .ipynb .odt .parquet .pdf .rtf .tar .tbf .tgz .xls .xlsx
    .yaml .yml .zip""".split()  # noqa: SIM905
)
_JSON_PREFIX = re.compile(r'\s*(\[\s*)?\{\s*"|\s*(\[\s*)?[{\[]\s*$')
_ARTICLE_COLUMNS = {
    "id": column_detection.COLUMN_ALIASES["document"],
    "text": (*TEXT_KEYS, "sentence"),
    "headline": ("headline", "title"),
}
_EXPECTED_COLUMNS = "`text`, and optionally `id` and `headline`"


def read_stream(
    stream: ArticleStream, detect_headline: bool, notes: ReadDiagnostics
) -> Iterator[ArticleResult]:
    """Detect the format of `stream`, and yield each of its articles or that article's error.

    Args:
        stream: The file or pipe. Its suffix and first line determine the format.
        detect_headline: Whether the first line of a plain text may be its headline.
        notes: Collects the diagnostics, such as ignored columns.

    Raises:
        InputError: If the file as a whole is invalid or has an unsupported format.
    """
    suffix = strip_compression_suffix(stream.name).suffix.lower()
    first_line = stream.first_line
    is_json = suffix in jsonl.SUFFIXES or _JSON_PREFIX.match(first_line)
    has_tsv_header = "\t" in first_line and _has_text_column(first_line.split("\t"))
    if is_json and jsonl.is_single_json_value(first_line, stream.name):
        yield from _read_json(stream, detect_headline, notes)
    elif is_json:
        yield from _read_json_lines(stream, detect_headline, notes)
    elif suffix in TABLE_SUFFIXES or has_tsv_header:
        yield from _read_article_table(stream, detect_headline, notes)
    elif suffix in _UNSUPPORTED_SUFFIXES:
        raise UnknownFormatError(
            f"{stream.name}: not plain text. Save its articles as .txt or JSON Lines."
        )
    else:
        yield _parse_text_file(stream.name, stream.read_article_text(), detect_headline)


def _parse_text_file(name: str, text: str, detect_headline: bool) -> Article:
    path = strip_compression_suffix(name)
    if is_ldc_source(text):
        if len(re.findall(r"<DOC[\s>]", text)) > 1:
            raise InputError(f"{name}: found several <DOC> elements. Save each in its own file.")
        with wrap_input_errors(name):
            document = parse_ldc_source(escape_surrogates(path.stem), text, mentions=None)
            return build_article_from_document(document)
    if path.suffix.lower() == ".xml":
        raise UnknownFormatError(
            f"{name}: not plain text, nor an LDC source. For a corpus, use `newstune data convert`."
        )
    return build_article_from_text(name, text, detect_headline)


def _read_json(
    stream: ArticleStream, detect_headline: bool, notes: ReadDiagnostics
) -> Iterator[ArticleResult]:
    records = list(jsonl.parse_records(stream.read_text(), stream.name))
    if not any(has_text_key(record.cells) for record in records):
        raise UnknownFormatError(f"{stream.name}: expected articles with the key `text`")
    yield from _convert_records(records, detect_headline, notes)


def _read_json_lines(
    stream: ArticleStream, detect_headline: bool, notes: ReadDiagnostics
) -> Iterator[ArticleResult]:
    is_empty = True
    for line_number, line in enumerate(stream.iter_lines(), 1):
        result: ArticleResult | None
        try:
            result = _parse_json_line(line, stream.name, line_number, detect_headline, notes)
        except InputError as error:
            result = error
        if result is not None:
            is_empty = False
            yield result
    if is_empty:
        yield InputError(f"{stream.name}: there is no text")


def _parse_json_line(
    line: bytes, name: str, line_number: int, detect_headline: bool, notes: ReadDiagnostics
) -> Article | None:
    location = f"{name}, line {line_number}"
    check_line_length(len(line), name, line_number)
    text = decode_utf8(line, name, first_line=line_number)
    if is_blank(text):
        return None
    record = jsonl.parse_object(text, location)
    return build_article_from_record(location, record, detect_headline, notes)


def _convert_records(
    records: Sequence[Row], detect_headline: bool, notes: ReadDiagnostics
) -> Iterator[ArticleResult]:
    for location, record in records:
        try:
            yield build_article_from_record(location, record, detect_headline, notes)
        except InputError as error:
            yield error


def _has_text_column(header: Sequence[str]) -> bool:
    return bool(column_detection.find_matching_columns(header, _ARTICLE_COLUMNS["text"]))


def _read_article_table(
    stream: ArticleStream, detect_headline: bool, notes: ReadDiagnostics
) -> Iterator[ArticleResult]:
    name = stream.name
    rows = read_table(stream.read_text(), name, _has_text_column, _EXPECTED_COLUMNS, notes)
    if not rows:
        raise InputError(f"{name}: the table has no rows")
    header = column_detection.collect_column_names(rows)
    column_map = column_detection.match_header(header, _ARTICLE_COLUMNS)
    if "text" not in column_map:
        raise InputError(f"{rows[0].location}: fewer cells than the header has")
    for column in column_detection.find_matching_columns(header, _ARTICLE_COLUMNS["text"]):
        if any(row.cells.get(column) for row in rows):  # news-please leaves `text` empty
            column_map["text"] = column
            break
    records = [_select_columns(row, column_map) for row in rows]
    if _are_sentence_rows(records):
        yield from map(build_article_from_document, tables.read_unlabelled_rows(name, rows, notes))
        return
    for column in header:
        if column and column not in column_map.values():
            notes.count("Ignored", "unknown columns", name, column)
    yield from _convert_records(records, detect_headline, notes)


def _select_columns(row: Row, column_map: Mapping[str, str]) -> Row:
    """Return the cells of `column_map`, under their canonical column names."""
    return Row(row.location, {key: row.cells.get(column, "") for key, column in column_map.items()})


def _are_sentence_rows(records: Sequence[Row]) -> bool:
    """Return whether rows are sentences, not articles: most share their id with another row."""
    distinct_rows = {(record.cells.get("id"), record.cells["text"]) for record in records}
    row_counts_by_id = Counter(document_id for document_id, _ in distinct_rows if document_id)
    shared_id_count = sum(count for count in row_counts_by_id.values() if count > 1)
    return 2 * shared_id_count > len(distinct_rows)
