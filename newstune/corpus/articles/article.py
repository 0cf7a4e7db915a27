"""The `Article` to annotate, and its construction from a text, JSON record or document."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from pydantic import BaseModel, ConfigDict, ValidationError

from newstune.core.characters import (
    collapse_whitespace,
    escape_surrogates,
    is_blank,
    normalize_phrase,
)
from newstune.core.document import Document, Span
from newstune.core.errors import InputError
from newstune.core.file_io import check_unicode
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import build_sentences
from newstune.corpus.formats.json_keys import filter_known_keys, rename_text_key
from newstune.corpus.formats.json_records import parse_document_record
from newstune.corpus.label_validation import normalize_any_labels
from newstune.corpus.segmentation.headlines import find_first_line, find_headline
from newstune.corpus.segmentation.normalization import Edit, EditedText, find_character_edits
from newstune.corpus.segmentation.sentences import split_raw_text

MAX_CHARACTERS = 1_000_000

_KEYS_WITH_OFFSETS = ("sentences", "mentions", "headline")
_WHITESPACE_TRANSLATION = str.maketrans("\r\xa0", "\n ")

HeadlineFinder = Callable[[str], Span | None]


class _TextRecord(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str | None = None
    text: str
    headline: str | None = None
    title: str | None = None


@dataclass(frozen=True)
class Article:
    """An article to annotate.

    Attributes:
        document: The document with normalized text, so that line endings, invisible characters
            and the Unicode form of accents cannot change the prediction.
        edited_text: Maps offsets to the original text. None if normalization changed nothing.
        source: The input document, if it had its own spans and normalization changed its text.
    """

    document: Document
    edited_text: EditedText | None = None
    source: Document | None = None

    def restore_offsets(self, annotated: Document) -> Document:
        """Return the annotated document with offsets into the original text."""
        if self.edited_text is None:
            return annotated
        restored = _map_spans(
            annotated, self.edited_text.original, self.edited_text.map_to_original
        )
        if self.source is None:
            return restored
        # Input spans are restored exactly, including invisible characters at their boundaries.
        sentences = tuple(
            replace(sentence, start=original.start, end=original.end)
            for sentence, original in zip(restored.sentences, self.source.sentences, strict=True)
        )
        mentions = restored.mentions
        if mentions and _get_mention_spans(annotated) == _get_mention_spans(self.document):
            mentions = tuple(
                replace(mention, spans=spans)
                for mention, spans in zip(mentions, _get_mention_spans(self.source), strict=True)
            )
        headline = self.source.headline
        return replace(restored, sentences=sentences, headline=headline, mentions=mentions)


def _get_mention_spans(document: Document) -> list[tuple[Span, ...]]:
    return [mention.spans for mention in document.mentions or ()]


def _map_spans(document: Document, text: str, map_span: Callable[[Span], Span]) -> Document:
    """Return `document` with `text` as its text, and with `map_span` applied to every span."""
    sentences = []
    for sentence in document.sentences:
        start, end = map_span((sentence.start, sentence.end))
        sentences.append(replace(sentence, start=start, end=end))
    mentions = []
    for mention in document.mentions or ():
        mentions.append(replace(mention, spans=tuple(map(map_span, mention.spans))))
    return replace(
        document,
        text=text,
        sentences=tuple(sentences),
        headline=map_span(document.headline) if document.headline else None,
        mentions=None if document.mentions is None else tuple(mentions),
    )


def build_article_from_text(name: str, text: str, detect_headline: bool = True) -> Article:
    """Build an article by normalizing a plain text and splitting it into sentences.

    Args:
        name: The document id, which error messages also show.
        text: The raw text.
        detect_headline: Whether the first line becomes the headline if it has the form of one.

    Raises:
        InputError: If `text` is blank, binary, invalid Unicode or longer than `MAX_CHARACTERS`.
    """
    return _split_article(name, text, find_headline if detect_headline else None)


def _split_article(name: str, text: str, headline_finder: HeadlineFinder | None) -> Article:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{name}: longer than the limit of {MAX_CHARACTERS:,} characters")
    if "\0" in text:
        raise InputError(f"{name}: a binary file, or UTF-16. Save it as UTF-8 text.")
    check_unicode(text, f"{name}: the text")
    if is_blank(text):
        raise InputError(f"{name}: there is no text")
    line_end_edits = [Edit(*match.span(), "\n") for match in re.finditer("\r\n", text)]
    edited_text = EditedText(text, sorted([*line_end_edits, *find_character_edits(text)]))
    normalized_text = edited_text.text.translate(_WHITESPACE_TRANSLATION)
    headline = headline_finder(normalized_text) if headline_finder else None
    _, body_start = headline or (0, 0)
    sentences = build_sentences(split_raw_text(normalized_text, body_start, len(normalized_text)))
    document = Document(escape_surrogates(name), normalized_text, sentences, headline)
    return Article(document, None if normalized_text == text else edited_text)


def build_article_from_document(document: Document) -> Article:
    """Build an article from a document, keeping its sentences and any mentions.

    Raises:
        InputError: If the document is empty, invalid Unicode or longer than `MAX_CHARACTERS`.
    """
    if not document.segments or len(document.text) > MAX_CHARACTERS:
        raise InputError(
            f"{document.id}: expected at least one sentence and at most {MAX_CHARACTERS:,} "
            f"characters, got {len(document.sentences)} sentences and {len(document.text):,} "
            "characters"
        )
    check_unicode(document.text, f"{document.id}: the text")
    edited_text = EditedText(document.text, find_character_edits(document.text))
    if edited_text.text == document.text:
        return Article(document)
    try:
        normalized = _map_spans(document, edited_text.text, edited_text.map_from_original)
    except ValueError:  # an input span has only invisible characters, and would become empty
        return Article(document)
    return Article(normalized, edited_text, source=document)


def build_article_from_record(
    location: str, content: Mapping[str, object], detect_headline: bool, notes: ReadDiagnostics
) -> Article:
    """Build an article from a JSON record or table row.

    Args:
        location: The file and line of the record, for error messages. Also the default id.
        content: A serialized document, or a `text` with an optional `id` and `headline`.
        detect_headline: Whether to look for a headline in `text` if the record has none.
        notes: Collects the unknown keys.

    Raises:
        InputError: If the record is invalid.
    """
    content = rename_text_key(content)
    values = {key.lower(): value for key, value in content.items()}
    has_offsets = any(isinstance(values.get(key), list) for key in _KEYS_WITH_OFFSETS)
    if has_offsets:
        content_with_id = content if "id" in values else {"id": location, **content}
        document = parse_document_record(content_with_id, location, notes)
        return build_article_from_document(normalize_any_labels(document))
    try:
        known_fields = filter_known_keys(content, _TextRecord.model_fields, location, notes)
        record = _TextRecord.model_validate(known_fields)
    except ValidationError as error:
        raise InputError.from_validation(location, error) from None
    article = _convert_text_record(location, record, detect_headline)
    return replace(article, document=replace(article.document, id=record.id or article.document.id))


def _convert_text_record(location: str, record: _TextRecord, detect_headline: bool) -> Article:
    if is_blank(record.text):
        raise InputError(f"{location}: there is no text")
    title = collapse_whitespace(record.headline or record.title or "")
    if is_blank(title):
        # An empty `headline` means that the article has none, so detection is disabled.
        return build_article_from_text(
            location, record.text, detect_headline and record.headline is None
        )
    first_line = next(line for line in record.text.splitlines() if not is_blank(line))
    starts_with_title = normalize_phrase(first_line) == normalize_phrase(title)
    if starts_with_title and normalize_phrase(record.text) == normalize_phrase(title):
        return build_article_from_text(location, record.text, detect_headline=False)
    text = record.text if starts_with_title else f"{title}\n{record.text}"
    return _split_article(location, text, find_first_line)
