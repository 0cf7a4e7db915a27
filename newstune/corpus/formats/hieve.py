"""Reader for HiEve's XML: a text with event mentions, coreference links and subevent links."""

from xml.etree.ElementTree import Element

from newstune.core.document import Document
from newstune.corpus.document_builder import (
    Annotation,
    MentionRecord,
    build_sentences,
    drop_intra_chain_links,
    link_mentions,
    wrap_input_errors,
)
from newstune.corpus.formats.reader import CorpusFile, CorpusReader
from newstune.corpus.segmentation.sentences import split_sentences


def _read_document(file: CorpusFile) -> Document:
    """Read one article. HiEve has no sentence boundaries and no headlines."""
    with wrap_input_errors(file.location):
        text = _get_required_text(file.root, "Text")
        annotation = _parse_annotation(file.root, text)
        return Document(
            file.path.stem,
            text,
            build_sentences(split_sentences(text)),
            mentions=annotation.mentions,
            subevents=drop_intra_chain_links(annotation.subevents, file.location, file.notes),
        )


READER = CorpusReader(
    endings=(".xml",), read=_read_document, recognizes=lambda file: file.root.tag == "ArticleInfo"
)


def _parse_annotation(root: Element, text: str) -> Annotation:
    records = [_parse_mention(event, text) for event in root.iter("EventMentionInfo")]
    links: dict[str, list[tuple[str, str]]] = {"coref": [], "supersub": []}
    for relation in root.iterfind("Relations/*"):
        relation_type = _get_required_text(relation, "Type")
        if relation_type.lower() not in links:
            raise ValueError(f"relation type {relation_type!r} is neither Coref nor SuperSub")
        link = (
            _get_required_text(relation, "SuperEventID"),
            _get_required_text(relation, "SubEventID"),
        )
        links[relation_type.lower()].append(link)
    return link_mentions(records, coreferent=links["coref"], subevents=links["supersub"])


def _parse_mention(event: Element, text: str) -> MentionRecord:
    mention_id = _get_required_text(event, "ID")
    anchor_text = _get_required_text(event, "AnchorText")
    start = int(_get_required_text(event, "Position"))
    end = start + len(anchor_text)
    if text[start:end] != anchor_text:
        raise ValueError(
            f"event {mention_id} is {anchor_text!r}, but offset {start} has {text[start:end]!r}"
        )
    return MentionRecord(mention_id, ((start, end),), event.findtext("Type"))


def _get_required_text(element: Element, name: str) -> str:
    value = element.findtext(name)
    if not value:
        raise ValueError(f"<{element.tag}> has no <{name}>")
    return value
