"""Reader for tables of labelled sentences: CSV, TSV or JSON with one sentence per row."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from newstune.core.content_types import HEADLINE, parse_content_type, to_snake_case
from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.labels import CUSTOM_LABELS_HINT, OPEN_LABEL_SET, LabelError, LabelSet
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import LabelledSentence, from_sentences
from newstune.corpus.formats import column_detection
from newstune.corpus.formats.annotator_rows import (
    count_rejected_row,
    is_rejected,
    merge_repeated_rows,
)
from newstune.corpus.formats.delimited import Row, read_table
from newstune.corpus.formats.reader import CorpusFile, CorpusReader
from newstune.corpus.formats.sentence_rows import SentenceRow, parse_sentence_rows

_HEADLINE_MARKERS = (HEADLINE.lower(), "headline")
_SPEECH_VALUES = ("1", "1.0", "true", "yes", "y", "speech")
_NON_SPEECH_VALUES = ("0", "0.0", "false", "no", "n", "not_speech")
_POSITION = re.compile(r"[Ss]?(?P<number>\d{1,9})(\.0)?")


@dataclass
class _TableArticle:
    """The accumulated rows of one document.

    Attributes:
        positions: The sentence number of each row that has one.
        rejected_positions: The sentence numbers of the rejected rows.
    """

    sentences: list[LabelledSentence] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    rejected_positions: set[int] = field(default_factory=set)
    fields: dict[str, str] = field(default_factory=dict)


def _read_documents(file: CorpusFile) -> list[Document]:
    """Read a table that is delimited by commas, semicolons, tabs or vertical bars."""
    is_header = column_detection.is_sentence_table_header
    rows = read_table(
        file.text(), file.location, is_header, column_detection.EXPECTED_COLUMNS, file.notes
    )
    return read_rows(file.location, rows, file.labels, file.notes)


READER = CorpusReader(endings=(".csv", ".tsv", ".tab", ".txt"), read=_read_documents)


def read_rows(
    location: str, rows: Sequence[Row], labels: LabelSet, notes: ReadDiagnostics
) -> list[Document]:
    """Group sentence rows into labelled documents, dropping rejected rows and merging repeats.

    Raises:
        InputError: If a row is incomplete, has an unknown label or conflicts with another row.
    """
    if not rows:
        return []
    if not column_detection.is_sentence_table_header(column_detection.collect_column_names(rows)):
        raise InputError(f"{rows[0].location}: fewer cells than the header has")
    accepted_rows = []
    rejected_rows = []
    for row in parse_sentence_rows(location, rows, labels, notes):
        if is_rejected(row.answer):
            count_rejected_row(row.answer, row.location, notes)
            rejected_rows.append(row)
        else:
            accepted_rows.append(row)
    _check_required_cells(accepted_rows)
    sentence_rows = merge_repeated_rows(accepted_rows, labels, notes)
    for row in sentence_rows:
        if row.label == "":
            notes.count("Found", "sentences without a content type", row.location)
    return _build_documents(sentence_rows, labels, notes, rejected_rows)


def read_unlabelled_rows(
    location: str, rows: Sequence[Row], notes: ReadDiagnostics
) -> list[Document]:
    """Group sentence rows into documents to annotate. Only headline markers are kept as labels."""
    sentence_rows = parse_sentence_rows(location, rows, OPEN_LABEL_SET, notes)
    _check_required_cells(sentence_rows)
    merged_rows = merge_repeated_rows(sentence_rows, None, notes)
    markers = _find_headline_markers(merged_rows, OPEN_LABEL_SET)
    unlabelled_rows = []
    for row in merged_rows:
        label = row.label if row.label in markers else None
        unlabelled_rows.append(row._replace(label=label, speech=""))
    return _build_documents(unlabelled_rows, OPEN_LABEL_SET, notes)


def _check_required_cells(rows: Sequence[SentenceRow]) -> None:
    for row in rows:
        if not row.document:
            raise InputError(f"{row.location}: the document's id is empty. Give it in every row.")
        if not row.text:
            raise InputError(f"{row.location}: the row of {row.document!r:.60} has no sentence")


def _find_headline_markers(rows: Sequence[SentenceRow], labels: LabelSet) -> set[str]:
    """Return the values of the label column, such as H, that mark a headline."""
    raw_labels = {row.label for row in rows if row.label}
    markers = {label for label in raw_labels if label.lower() in _HEADLINE_MARKERS}
    if not labels.is_open:
        return {marker for marker in markers if not labels.contains_normalized(marker)}

    # With an open label set, H marks a headline only if it occurs at most once per document,
    # and either comes first or all other labels are content types.
    headline_rows = [row for row in rows if row.label in markers]
    if len({row.document for row in headline_rows}) < len(headline_rows):
        return set()
    first_rows = {row.document: row for row in reversed(rows)}
    are_all_first = all(first_rows[row.document] is row for row in headline_rows)
    are_others_content_types = all(map(parse_content_type, raw_labels - markers))
    return markers if are_all_first or are_others_content_types else set()


def _build_documents(
    rows: Sequence[SentenceRow],
    labels: LabelSet,
    notes: ReadDiagnostics,
    rejected_rows: Sequence[SentenceRow] = (),
) -> list[Document]:
    markers = _find_headline_markers(rows, labels)
    articles: dict[str, _TableArticle] = defaultdict(_TableArticle)
    for row in rows:
        article = articles[row.document]
        if row.label in markers:
            _add_headline(article, row)
        else:
            _add_sentence(article, row, labels)
    for row in rejected_rows:
        position = _POSITION.fullmatch(row.position)
        if position and row.document in articles:
            articles[row.document].rejected_positions.add(int(position["number"]))
    return [
        _build_document(document_id, article, notes) for document_id, article in articles.items()
    ]


def _add_headline(article: _TableArticle, row: SentenceRow) -> None:
    if article.fields.setdefault("headline", row.text) != row.text:
        raise LabelError(
            f"{row.location}: document {row.document} has a second headline, {row.text!r}, since "
            f"the label {row.label!r} marks one. {CUSTOM_LABELS_HINT}"
        )
    _add_fields(article, row, {**row.fields, "headline": row.text})


def _add_sentence(article: _TableArticle, row: SentenceRow, labels: LabelSet) -> None:
    label = labels.read(row.label or "", row.location)
    article.sentences.append((row.text, label, _parse_speech(row)))
    position = _POSITION.fullmatch(row.position)
    if position:
        article.positions.append(int(position["number"]))
    _add_fields(article, row, row.fields)


def _parse_speech(row: SentenceRow) -> bool | None:
    if not row.speech:
        return None
    speech_value = to_snake_case(row.speech)
    if speech_value not in _SPEECH_VALUES and speech_value not in _NON_SPEECH_VALUES:
        raise InputError(f"{row.location}: speech must be yes or no, got {row.speech!r}")
    return speech_value in _SPEECH_VALUES


def _add_fields(article: _TableArticle, row: SentenceRow, fields: Mapping[str, str]) -> None:
    for name, value in fields.items():
        if value and article.fields.setdefault(name, value) != value:
            raise InputError(
                f"{row.location}: document {row.document} has a second {name}, {value!r}"
            )


def _build_document(document_id: str, article: _TableArticle, notes: ReadDiagnostics) -> Document:
    return from_sentences(
        document_id,
        article.fields.get("headline", ""),
        _sort_sentences(document_id, article, notes),
        split=article.fields.get("split"),
        group=article.fields.get("group"),
        domain=article.fields.get("domain"),
        source=article.fields.get("source"),
    )


def _sort_sentences(
    document_id: str, article: _TableArticle, notes: ReadDiagnostics
) -> list[LabelledSentence]:
    """Sort the sentences by number if the numbering is complete, or else keep the file order."""
    sentence_by_position = dict(zip(article.positions, article.sentences, strict=False))
    positions = article.rejected_positions.union(sentence_by_position)
    has_every_position = len(sentence_by_position) == len(article.sentences) > 0
    if has_every_position and max(positions) - min(positions) + 1 == len(positions):
        return [sentence_by_position[position] for position in sorted(sentence_by_position)]
    if article.positions != sorted(set(article.positions)):
        description = (
            "documents in the file's order, since their sentence numbers repeat or have gaps"
        )
        notes.count("Kept", description, document_id)
    return article.sentences
