"""Reader for CAT XML, the format of ECB+, ECB+/CEO and NewsReader's MEANTIME.

A markable refers to some tokens, or to none if it represents an event as a whole (an instance).
A relation links source markables to a target, which is an instance or another markable.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from xml.etree.ElementTree import Element

from newstune.core.document import Document, Mention, Span
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import (
    MentionRecord,
    assign_chains,
    build_sentences,
    link_mentions,
    wrap_input_errors,
)
from newstune.corpus.formats.cat_tokens import (
    collect_token_ids,
    detokenize_sentences,
    group_tokens_by_sentence,
)
from newstune.corpus.formats.reader import CorpusReader
from newstune.corpus.source_files import SourceFile
from newstune.corpus.splits import find_directory_split

_DEV_TOPICS = {2, 5, 12, 18, 21, 23, 34, 35}
_TEST_TOPICS = range(36, 46)
_URL_SENTENCE_NUMBER = 0
_EVENT_TAG = re.compile(r"(NEG_)?ACTION(_|$)|EVENT(_MENTION)?$", re.IGNORECASE)
_ECB_NAME = re.compile(r"(?P<topic>\d+)_\d+ecb", re.IGNORECASE)

READER = CorpusReader(
    endings=(".xml",),
    read=lambda file: read_document(file, file.root, file.notes),
    recognizes=lambda file: file.root.tag == "Document",
)


def get_document_id(file_name: str) -> str:
    return re.sub(r"(\.xml)+$", "", file_name, flags=re.IGNORECASE)


def read_document(
    file: SourceFile,
    root: Element,
    notes: ReadDiagnostics,
    sentence_numbers: Collection[int] | None = None,
) -> Document:
    """Read the event mentions and their within-document chains.

    Markables with the same spans become one mention.

    Args:
        file: The CAT file.
        root: Its parsed root element.
        notes: Collects the ignored markables and relations.
        sentence_numbers: The sentences to keep, or None for all.
    """
    document_id = get_document_id(file.name)
    is_from_web = document_id.lower().endswith("ecbplus")  # starts with a URL, then a headline
    with wrap_input_errors(file.location):
        tokens = group_tokens_by_sentence(root)
        coreferent = _merge_overlapping_groups(_read_coreference_groups(root, file.location, notes))
        events = _select_event_markables(root, coreferent, file.location, notes)
        if is_from_web:
            tokens = _move_headline_first(tokens, events)
        if not tokens:
            raise ValueError("the document has no tokens")
        detokenized = detokenize_sentences(tokens)
        segments = dict(detokenized.sentence_spans)
        spans = {event.attrib["m_id"]: detokenized.get_markable_spans(event) for event in events}
        if sentence_numbers is not None:
            segments = {
                number: span for number, span in segments.items() if number in sentence_numbers
            }
            spans = _filter_spans_by_segment(spans, segments.values())
        headline = None
        if is_from_web and len(segments) > 1:
            first_number = next(iter(tokens))
            headline = segments.pop(first_number, None)
        topic = _parse_topic(document_id)
        return Document(
            document_id,
            detokenized.text,
            build_sentences(segments.values()),
            headline,
            _build_mentions(spans, coreferent),
            split=_get_topic_split(topic, file),
            group=topic,
        )


def _move_headline_first(
    tokens: Mapping[int, list[Element]], events: Iterable[Element]
) -> dict[int, list[Element]]:
    """Drop the URL sentence or, if it contains mentions, move it after the headline."""
    numbers = [number for number in tokens if number != _URL_SENTENCE_NUMBER]
    anchors = collect_token_ids(events)
    if any(token.attrib["t_id"] in anchors for token in tokens.get(_URL_SENTENCE_NUMBER, ())):
        numbers.insert(1, _URL_SENTENCE_NUMBER)
    return {number: tokens[number] for number in numbers}


def _get_section_children(root: Element, name: str) -> list[Element]:
    children: list[Element] = []
    for section in root:
        if section.tag.lower() == name:
            children.extend(section)
    return children


def _has_proposals(markables: Iterable[Element]) -> bool:
    """Return whether the markables include machine proposals, as in ECB+/CEO."""
    return any(markable.tag in ("ACTION_GOLD", "ACTION_SILVER") for markable in markables)


def _read_coreference_groups(
    root: Element, location: str, notes: ReadDiagnostics
) -> list[list[str]]:
    """Return the markable ids of each coreference relation."""
    markables = _get_section_children(root, "markables")
    known_ids = {markable.get("m_id") for markable in markables}
    # In a file with machine proposals, an instance id can collide with a proposal id.
    include_targets = not _has_proposals(markables)
    groups = []
    for relation in _get_section_children(root, "relations"):
        if not relation.tag.upper().endswith(("_DOC_COREF", "REFERS_TO")):
            notes.count("Ignored", "relations other than coreference", location, relation.tag)
            continue
        sources = [source.attrib["m_id"] for source in relation.iterfind("source")]
        targets = [target.attrib["m_id"] for target in relation.iterfind("target")]
        missing_count = len(set(sources) - known_ids)
        notes.count(
            "Ignored", "links to markables that do not exist", location, number=missing_count
        )
        groups.append(sources + targets if include_targets else sources)
    return groups


def _merge_overlapping_groups(groups: Sequence[Sequence[str]]) -> list[list[str]]:
    """Merge the groups that share a markable, such as the relations of one instance."""
    ids = list(dict.fromkeys(chain.from_iterable(groups)))
    ids_by_chain = defaultdict(list)
    for markable_id, chain_number in zip(ids, assign_chains(ids, groups), strict=True):
        ids_by_chain[chain_number].append(markable_id)
    return list(ids_by_chain.values())


def _select_event_markables(
    root: Element, coreferent: Iterable[Sequence[str]], location: str, notes: ReadDiagnostics
) -> list[Element]:
    """Return the markables of event mentions.

    In ECB+ every action counts. Among ECB+/CEO's machine proposals, only those in a coreference
    relation count.
    """
    markables = _get_section_children(root, "markables")
    has_proposals = _has_proposals(markables)
    related_ids = set(chain.from_iterable(coreferent))
    events = []
    for markable in markables:
        is_instance = len(markable) == 0
        if is_instance:
            continue
        if not _EVENT_TAG.match(markable.tag):
            notes.count("Ignored", "markables that are not known as events", location, markable.tag)
        elif has_proposals and markable.attrib["m_id"] not in related_ids:
            notes.count("Ignored", "actions in no coreference relation", location, markable.tag)
        else:
            events.append(markable)
    return events


def _filter_spans_by_segment(
    spans_by_id: Mapping[str, tuple[Span, ...]], segments: Collection[Span]
) -> dict[str, tuple[Span, ...]]:
    selected_spans = {}
    for markable_id, spans in spans_by_id.items():
        mention_start, _ = spans[0]
        if any(start <= mention_start < end for start, end in segments):
            selected_spans[markable_id] = spans
    return selected_spans


def _build_mentions(
    spans_by_id: Mapping[str, tuple[Span, ...]], coreferent: Iterable[Sequence[str]]
) -> tuple[Mention, ...]:
    """Build the mentions, keyed by their spans so that markables with equal spans are merged."""
    records = [MentionRecord(str(spans), spans) for spans in set(spans_by_id.values())]
    groups = []
    for ids in coreferent:
        groups.append(
            [str(spans_by_id[markable_id]) for markable_id in ids if markable_id in spans_by_id]
        )
    return link_mentions(records, groups).mentions


def _parse_topic(document_id: str) -> str | None:
    match = _ECB_NAME.match(document_id)
    return match["topic"] if match else None


def _get_topic_split(topic: str | None, file: SourceFile) -> str | None:
    """Return the standard ECB+ split of `topic`, or None if a subdirectory specifies a split."""
    if topic is None or find_directory_split(file.directory_names[1:]):
        return None
    if int(topic) in _DEV_TOPICS:
        return "dev"
    return "test" if int(topic) in _TEST_TOPICS else "train"
