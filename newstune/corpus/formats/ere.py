"""Reader for Rich ERE and event hopper XML, whose offsets refer to separate source files."""

import html
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple
from xml.etree.ElementTree import Element

from newstune.core.characters import collapse_whitespace
from newstune.core.document import Document
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import MentionRecord, link_mentions, wrap_input_errors
from newstune.corpus.formats.newswire import parse_ldc_source
from newstune.corpus.source_files import SourceFile

ANNOTATION_SUFFIX = re.compile(r"\.(rich_ere|event_hoppers)\.xml$", re.IGNORECASE)
_EXCERPT = re.compile(r"_(?P<start>\d+)-(?P<end>\d+)$")  # the annotated part of a long thread
_SHIFTS = range(-100, 101)  # an XML declaration is about 40 to 60 characters
_NON_EVENT_TAGS = ("entity_mention", "relation_mention", "filler", "em_arg")


class _Trigger(NamedTuple):
    start: int
    end: int
    text: str


class _Alignment(NamedTuple):
    """A variant of the source text, and the number of leading characters that offsets exclude."""

    text: str
    shift: int

    def matches_trigger(self, trigger: _Trigger) -> bool:
        start = trigger.start + self.shift
        end = trigger.end + self.shift
        return start >= 0 and _normalize_text(self.text[start:end]) == trigger.text


def get_document_id(annotation: SourceFile) -> str:
    return ANNOTATION_SUFFIX.sub("", annotation.name)


def get_source_id(document_id: str) -> str:
    """Return the id of the source text that the document `document_id` annotates."""
    return re.sub(r"(-kbp|\.mpdf|\.cmp)$", "", _EXCERPT.sub("", document_id))


def read_document(
    file: SourceFile, sources: Sequence[SourceFile], notes: ReadDiagnostics
) -> Document:
    """Read one annotation file, using the first of `sources` that matches its triggers.

    The annotation's offsets are preserved, because the official scorer's key uses them.

    Raises:
        InputError: If the file is malformed, or no source matches its triggers.
    """
    document_id = get_document_id(file)
    root = file.parse_xml()
    for tag in _NON_EVENT_TAGS:
        description = "annotations of entities, relations and arguments"
        element_count = len(root.findall(f".//{tag}"))
        notes.count("Ignored", description, file.location, tag, number=element_count)
    with wrap_input_errors(file.location):
        events = list(root.iter("event_mention"))
        triggers = [_parse_trigger(event) for event in events]
        text, shift = _find_alignment([source.text() for source in sources], triggers)
        records = map(_build_mention_record, events, triggers, strict=True)
        hoppers = [_get_event_ids(hopper) for hopper in root.iter("hopper")]
        mentions = link_mentions(records, hoppers).mentions
        document = parse_ldc_source(document_id, text, mentions, shift)
    if shift:
        notes.count("Shifted", "sources to fit their triggers' offsets", file.location)
    excerpt = _EXCERPT.search(document_id)
    source_is_whole_thread = not sources[0].name.startswith(document_id)
    if excerpt and source_is_whole_thread:
        return _restrict_to_excerpt(document, int(excerpt["start"]), int(excerpt["end"]))
    return document


def _restrict_to_excerpt(document: Document, start: int, end: int) -> Document:
    """Keep only the sentences of the excerpt, because events outside it are not annotated."""
    for mention in document.mentions or ():
        start = min(start, mention.start)
        end = max(end, mention.end)
    excerpt_sentences = tuple(
        sentence for sentence in document.sentences if sentence.end > start and sentence.start < end
    )
    return replace(document, sentences=excerpt_sentences or document.sentences)


def _get_event_ids(hopper: Element) -> list[str]:
    return [event.attrib["id"] for event in hopper.iter("event_mention")]


def _parse_trigger(event: Element) -> _Trigger:
    trigger = event.find("trigger")
    if trigger is None:
        raise ValueError(f"event mention {event.get('id')} has no trigger")
    start = int(trigger.attrib["offset"])
    end = start + int(trigger.attrib["length"])
    return _Trigger(start, end, _normalize_text(trigger.text or ""))


def _build_mention_record(event: Element, trigger: _Trigger) -> MentionRecord:
    type_parts = [event.get("type"), event.get("subtype")]
    return MentionRecord(
        id=event.attrib["id"],
        spans=((trigger.start, trigger.end),),
        event_type="_".join(part for part in type_parts if part) or None,
        realis=event.get("realis", "").capitalize() or None,
    )


def _normalize_text(text: str) -> str:
    return collapse_whitespace(html.unescape(text))


def _find_alignment(sources: Sequence[str], triggers: Sequence[_Trigger]) -> _Alignment:
    """Find the source, line ending style and constant offset shift that match all triggers."""
    texts = []
    for source in sources:
        for text in (source, source.replace("\r\n", "\n")):
            if text not in texts:
                texts.append(text)
    for shifts, text in product([[0], _SHIFTS], texts):  # first without a shift
        candidate_shifts = _filter_shifts(text, shifts, triggers[0]) if triggers else shifts
        matching_shifts = [
            shift
            for shift in candidate_shifts
            if _matches_all_triggers(_Alignment(text, shift), triggers)
        ]
        declaration_length = text.find("<", 1) if text.startswith("<?") else 0
        if declaration_length in matching_shifts:
            return _Alignment(text, declaration_length)
        if len(matching_shifts) == 1:
            return _Alignment(text, matching_shifts[0])
    raise ValueError(_describe_mismatch(texts, triggers))


def _filter_shifts(text: str, shifts: Sequence[int], trigger: _Trigger) -> list[int]:
    """Prefilter `shifts`: the passage must contain the trigger's first word or an XML entity."""
    start, end, trigger_text = trigger
    first_word, _, _ = trigger_text.partition(" ")
    candidate_shifts = []
    for shift in shifts:
        passage = text[start + shift : end + shift]
        if first_word in passage or "&" in passage:
            candidate_shifts.append(shift)
    return candidate_shifts


def _matches_all_triggers(alignment: _Alignment, triggers: Sequence[_Trigger]) -> bool:
    return all(alignment.matches_trigger(trigger) for trigger in triggers)


def _describe_mismatch(texts: Sequence[str], triggers: Sequence[_Trigger]) -> str:
    """Describe the first trigger that does not match under the best alignment."""

    def find_mismatches(alignment: _Alignment) -> list[_Trigger]:
        return [trigger for trigger in triggers if not alignment.matches_trigger(trigger)]

    alignments = [_Alignment(text, shift) for text, shift in product(texts, _SHIFTS)]
    best_alignment = min(
        alignments, key=lambda alignment: (len(find_mismatches(alignment)), abs(alignment.shift))
    )
    start, end, trigger_text = (find_mismatches(best_alignment) or triggers)[0]
    return (
        f"the trigger at offset {start} is {trigger_text!r}, but the source has "
        f"{best_alignment.text[start:end]!r} there, and no single shift aligns all triggers"
    )
