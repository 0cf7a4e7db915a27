"""Parser and writer for TBF, the KBP event nugget format. Offsets index the raw source text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from newstune.core.characters import collapse_whitespace
from newstune.core.document import Document, Mention, Span
from newstune.core.errors import InputError
from newstune.core.file_io import iter_numbered_lines
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import (
    Annotation,
    MentionRecord,
    drop_intra_chain_links,
    link_mentions,
)

BEGIN_MARKER = "#beginofdocument"
_END_MARKER = "#endofdocument"
_COREFERENCE = "@coreference"
_SUBEVENT = "@subevent"
_UNKNOWN = "-"
_SPANS = re.compile(r"\d+, *\d+(; *\d+, *\d+)*")
_TOKEN_IDS = re.compile(r"t\d+([,;] *t\d+)*|\d+|\d+(, *\d+){2,}", re.IGNORECASE)


class _TbfLine(NamedTuple):
    location: str
    fields: list[str]


class _MentionFields(NamedTuple):
    """The columns of a mention's line, in their order."""

    system: str
    document: str = ""
    id: str = ""
    spans: str = ""
    text: str = ""
    event_type: str = ""
    realis: str = ""


class _Relation(NamedTuple):
    location: str
    kind: str
    ids: list[str]


def parse_annotations(text: str, location: str, notes: ReadDiagnostics) -> dict[str, Annotation]:
    """Parse a TBF file, and return the annotations keyed by document id.

    References to missing mentions are dropped from relations, and counted in `notes`.

    Raises:
        InputError: If `text` is malformed. The message starts with `location`.
    """
    annotations: dict[str, Annotation] = {}
    for document_id, lines in _iter_documents(text, location):
        if document_id in annotations:
            raise InputError(f"{location}: document {document_id} occurs twice")
        annotation = _parse_annotation(lines, notes)
        subevents = drop_intra_chain_links(annotation.subevents, location, notes)
        annotations[document_id] = Annotation(annotation.mentions, subevents)
    return annotations


def _iter_documents(text: str, location: str) -> Iterator[tuple[str, list[_TbfLine]]]:
    """Yield the id and the lines of each document."""
    document_id: str | None = None
    lines: list[_TbfLine] = []
    for line_number, line in iter_numbered_lines(text):
        line_location = f"{location}, line {line_number}"
        lowercase_line = line.strip().lower()
        is_marker = lowercase_line.startswith((BEGIN_MARKER, _END_MARKER))
        is_comment = lowercase_line.startswith("#") and not is_marker
        if not lowercase_line or is_comment:
            continue
        if document_id is None:
            document_id = line.strip()[len(BEGIN_MARKER) :].strip()
            lines = []
            if not lowercase_line.startswith(BEGIN_MARKER) or not document_id:
                raise InputError(f"{line_location}: expected `#BeginOfDocument NAME`")
        elif lowercase_line == _END_MARKER:
            yield document_id, lines
            document_id = None
        elif lowercase_line.startswith(BEGIN_MARKER):
            break  # the open document has no end
        else:
            lines.append(_TbfLine(line_location, [field.strip() for field in line.split("\t")]))
    if document_id is not None:
        raise InputError(f"{location}: document {document_id} has no #EndOfDocument")


def _parse_annotation(lines: Iterable[_TbfLine], notes: ReadDiagnostics) -> Annotation:
    records: dict[str, MentionRecord] = {}
    relations = []
    for line in lines:
        if line.fields[0].startswith("@"):
            relations.append(_parse_relation(line))
            continue
        record = _parse_mention(line)
        if record.id in records:
            raise InputError(f"{line.location}: mention id {record.id} occurs twice")
        records[record.id] = record
    return _apply_relations(records, relations, notes)


def _apply_relations(
    records: Mapping[str, MentionRecord], relations: Iterable[_Relation], notes: ReadDiagnostics
) -> Annotation:
    coreferent = []
    subevents = []
    for location, kind, ids in relations:
        if kind not in (_COREFERENCE, _SUBEVENT):
            notes.count("Ignored", "relations other than coreference and subevents", location, kind)
            continue
        existing_ids = [mention_id for mention_id in ids if mention_id in records]
        if existing_ids != ids:
            description = "relations name mentions that do not exist, which were ignored"
            notes.count("Found that", description, location)
        if kind == _COREFERENCE:
            coreferent.append(existing_ids)
        elif existing_ids == ids:
            parent, child = ids
            subevents.append((parent, child))
    return link_mentions(records.values(), coreferent, subevents)


def _parse_relation(line: _TbfLine) -> _Relation:
    match line.fields:
        case [kind, _relation_id, arguments, *_]:
            ids = [mention_id.strip() for mention_id in arguments.split(",")]
            if kind.lower() != _SUBEVENT or len(ids) == 2:
                return _Relation(line.location, kind.lower(), ids)
    raise InputError(f"{line.location}: expected `@Kind<tab>id<tab>E1,E2`")


def _parse_mention(line: _TbfLine) -> MentionRecord:
    # Further columns contain a system's confidence.
    fields = _MentionFields(*line.fields[: len(_MentionFields._fields)])
    spans = _parse_spans(fields.spans, line.location)
    return MentionRecord(
        fields.id,
        spans,
        _parse_optional_field(fields.event_type),
        _parse_optional_field(fields.realis),
    )


def _parse_optional_field(field: str) -> str | None:
    return None if field in ("", _UNKNOWN) else field


def _parse_spans(field: str, location: str) -> tuple[Span, ...]:
    if _TOKEN_IDS.fullmatch(field):
        raise InputError(
            f"{location}: {field!r} contains token ids, as TBF did until 2015. Convert the file to "
            "character offsets, `start,end`, with the token tables of its package."
        )
    if not _SPANS.fullmatch(field):
        raise InputError(
            f"{location}: expected system, document, mention id and `start,end`, separated by tabs"
        )
    spans = []
    for part in field.split(";"):
        start, end = map(int, part.split(","))
        if start >= end:
            raise InputError(f"{location}: the span {field} is empty. Its end is exclusive.")
        spans.append((start, end))
    return tuple(sorted(spans))


def render_documents(documents: Iterable[Document]) -> Iterator[str]:
    """Yield the TBF text of each document. A subevent link joins its chains' first mentions."""
    for document in documents:
        lines = [f"#BeginOfDocument {collapse_whitespace(document.id)}"]
        ids_by_chain = defaultdict(list)
        for number, mention in enumerate(document.mentions or (), 1):
            mention_id = f"E{number}"
            ids_by_chain[mention.chain].append(mention_id)
            lines.append(_format_mention(document, mention, mention_id))
        lines += _format_relations(ids_by_chain, document.subevents or ())
        lines.append("#EndOfDocument")
        yield "\n".join(lines) + "\n"


def _format_mention(document: Document, mention: Mention, mention_id: str) -> str:
    spans = ";".join([f"{start},{end}" for start, end in mention.spans])
    trigger_text = document.trigger(mention)
    event_type = collapse_whitespace(mention.event_type or _UNKNOWN)
    realis = collapse_whitespace(mention.realis or _UNKNOWN)
    return (
        f"newstune\t{collapse_whitespace(document.id)}\t{mention_id}\t{spans}\t"
        f"{trigger_text}\t{event_type}\t{realis}"
    )


def _format_relations(
    ids_by_chain: Mapping[int, Sequence[str]], subevents: Iterable[tuple[int, int]]
) -> list[str]:
    lines = []
    coreferent = [ids for ids in ids_by_chain.values() if len(ids) > 1]
    for number, ids in enumerate(coreferent, 1):
        lines.append(f"@Coreference\tC{number}\t{','.join(ids)}")
    for number, (parent, child) in enumerate(subevents, 1):
        lines.append(f"@Subevent\tS{number}\t{ids_by_chain[parent][0]},{ids_by_chain[child][0]}")
    return lines
