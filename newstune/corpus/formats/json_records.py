"""Conversion of a JSON object, in any of the accepted forms, to a `Document`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from newstune.core.characters import is_blank
from newstune.core.document import Document, Mention, Sentence, Span
from newstune.core.errors import InputError
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import build_sentences, wrap_input_errors
from newstune.corpus.formats.json_keys import filter_known_keys, is_nan, rename_text_key
from newstune.corpus.segmentation.sentences import split_sentences

ChainId = int | str

_SINGLETON_CHAIN_IDS = (None, "", -1, "-1")
_AFTER_HEADLINE = re.compile(r"[ \t]*([\r\n]|$)|\s+[^\sa-z]")  # not the rest of a sentence


class _JsonMentionRecord(BaseModel):
    spans: list[Span]
    chain: ChainId | None
    event_type: str | None = None
    realis: str | None = None
    probability: float | None = Field(None, ge=0, le=1)


class _DocumentRecord(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    text: str
    sentences: list[Sentence] | None = None
    headline: Span | str | None = None
    mentions: list[_JsonMentionRecord] | None = None
    subevents: list[tuple[ChainId, ChainId]] | None = None
    split: str | None = None
    group: str | None = None
    domain: str | None = None
    source: str | None = None


_DOCUMENT_KEYS = frozenset(_DocumentRecord.model_fields)
_ITEM_KEYS = {
    "sentences": frozenset(field.name for field in fields(Sentence)),
    "mentions": frozenset(_JsonMentionRecord.model_fields),
}


def parse_document_record(
    content: Mapping[str, object], location: str, notes: ReadDiagnostics
) -> Document:
    """Validate a record and convert it to a document, with its spans in text order.

    The text is split into sentences if the record has none. Labels are not normalized.

    Raises:
        InputError: If the record is invalid. The message starts with `location`.
    """
    record = _validate_record(content, location, notes)
    with wrap_input_errors(location):
        document = _build_document(record)
    if not document.segments:
        raise InputError(f"{location}: the document has no sentences")
    return document


def _validate_record(
    content: Mapping[str, object], location: str, notes: ReadDiagnostics
) -> _DocumentRecord:
    known_values = filter_known_keys(rename_text_key(content), _DOCUMENT_KEYS, location, notes)
    for name in _ITEM_KEYS:
        items = known_values.get(name)
        if isinstance(items, list):
            known_values[name] = [_filter_item_keys(item, name, location, notes) for item in items]
    try:
        return _DocumentRecord.model_validate(known_values)
    except ValidationError as error:
        raise InputError.from_validation(location, error) from None


def _filter_item_keys(item: object, name: str, location: str, notes: ReadDiagnostics) -> object:
    """Drop the unknown keys of one element of `sentences` or `mentions`."""
    if not isinstance(item, dict):
        return item
    keys = _ITEM_KEYS[name]
    if keys.issuperset(item) and not is_nan(item.get("content_type")):
        return item
    return filter_known_keys(item, keys, location, notes, key_prefix=f"{name}.")


def _build_document(record: _DocumentRecord) -> Document:
    text, headline = _resolve_headline(record)
    sorted_mentions = sorted(record.mentions or (), key=_get_mention_start)
    chain_numbers = _number_chains(sorted_mentions)
    mentions = _build_mentions(sorted_mentions, chain_numbers)
    subevents = _build_subevents(record.subevents or (), chain_numbers)
    return Document(
        id=record.id,
        text=text,
        sentences=_build_sentences(record, text, headline),
        headline=headline,
        mentions=None if record.mentions is None else mentions,
        subevents=None if record.subevents is None else subevents,
        split=(record.split or "").strip() or None,
        group=record.group,
        domain=record.domain,
        source=record.source,
    )


def _resolve_headline(record: _DocumentRecord) -> tuple[str, Span | None]:
    """Return the text and the headline span. A headline string that is absent is prepended."""
    if not isinstance(record.headline, str):
        return record.text, record.headline
    headline_text = record.headline.strip()
    if is_blank(headline_text):
        return record.text, None
    start = len(record.text) - len(record.text.lstrip())
    end = start + len(headline_text)
    if record.text[start:end] == headline_text and _AFTER_HEADLINE.match(record.text, end):
        return record.text, (start, end)
    if record.sentences or record.mentions:
        raise ValueError("the headline must be at the start of `text`, since offsets include it")
    return f"{headline_text}\n{record.text}", (0, len(headline_text))


def _build_sentences(
    record: _DocumentRecord, text: str, headline: Span | None
) -> tuple[Sentence, ...]:
    if record.sentences is not None:
        return tuple(sorted(record.sentences, key=lambda sentence: sentence.start))
    headline_start, body_start = headline or (0, 0)
    if not is_blank(text[:headline_start]):
        raise ValueError("the headline must be at the start of `text`")
    return build_sentences(split_sentences(text, body_start))


def _get_mention_start(mention: _JsonMentionRecord) -> int:
    return min((start for start, _ in mention.spans), default=0)


def _number_chains(mentions: Iterable[_JsonMentionRecord]) -> dict[str, int]:
    """Map each chain name to a number. If all names are integers, they keep their values."""
    names = [
        str(mention.chain) for mention in mentions if mention.chain not in _SINGLETON_CHAIN_IDS
    ]
    if all(name.removeprefix("-").isdecimal() for name in names):
        return {name: int(name) for name in names}
    return {name: number for number, name in enumerate(dict.fromkeys(names))}


def _build_mentions(
    records: Sequence[_JsonMentionRecord], chain_numbers: Mapping[str, int]
) -> tuple[Mention, ...]:
    first_unused_chain = max(chain_numbers.values(), default=-1) + 1
    mentions = []
    for index, record in enumerate(records):
        is_singleton = record.chain in _SINGLETON_CHAIN_IDS
        chain = first_unused_chain + index if is_singleton else chain_numbers[str(record.chain)]
        spans = tuple(sorted(record.spans))
        mentions.append(Mention(spans, chain, record.event_type, record.realis, record.probability))
    return tuple(mentions)


def _build_subevents(
    links: Iterable[tuple[ChainId, ChainId]], chain_numbers: Mapping[str, int]
) -> tuple[tuple[int, int], ...]:
    numbered_links = []
    for parent, child in links:
        unknown_chains = {str(parent), str(child)}.difference(chain_numbers)
        if unknown_chains:
            raise ValueError(
                f"subevents refer to chain {min(unknown_chains)}, which has no mention"
            )
        numbered_links.append((chain_numbers[str(parent)], chain_numbers[str(child)]))
    return tuple(numbered_links)
