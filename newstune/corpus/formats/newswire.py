"""Parser for the LDC's source files: text between tags, with offsets that include the tags."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from newstune.core.document import Document, Mention, Span
from newstune.corpus.document_builder import build_sentences
from newstune.corpus.segmentation.paragraphs import trim_span
from newstune.corpus.segmentation.sentences import (
    SentenceSplitter,
    split_paragraph,
    split_sentences,
)

_TAG = re.compile(r"<(?P<not_opening>[/?!]?)(?P<name>[A-Za-z_]+)[^<>]*>")
_EXCLUDED_ELEMENTS = frozenset(
    ["AUTHOR", "DATELINE", "DATE_TIME", "DATETIME", "DOCID", "DOCNO", "DOCTYPE", "QUOTE"]
)


class SourceRules(NamedTuple):
    """The rules for segmenting a source file.

    Attributes:
        excluded_elements: The elements that are not part of the article, such as DATELINE.
        split_paragraph: Splits the text of a <P> element.
        split_text: Splits any other text.
    """

    excluded_elements: frozenset[str]
    split_paragraph: SentenceSplitter
    split_text: SentenceSplitter


SOURCE_RULES = SourceRules(_EXCLUDED_ELEMENTS, split_paragraph, split_sentences)


class _Passage(NamedTuple):
    """The text between two tags. `element` is the one that the first tag opens, if any."""

    element: str
    start: int
    end: int


def is_ldc_source(text: str) -> bool:
    """Return whether `text` starts with a <DOC> tag, after an optional XML declaration."""
    return bool(re.match(r"\s*(<\?xml[^>]*>\s*)?<DOC[\s>]", text, re.IGNORECASE))


def parse_ldc_source(
    document_id: str,
    text: str,
    mentions: Sequence[Mention] | None,
    shift: int = 0,
    rules: SourceRules = SOURCE_RULES,
) -> Document:
    """Find the headline and the sentences of a source file, which need not be well-formed XML.

    Excluded elements, such as datelines, are skipped unless they contain a mention.

    Args:
        document_id: The id of the resulting document.
        text: The content of the file. Plain text is also accepted.
        mentions: The mentions, or None if the document is not annotated.
        shift: The number of leading characters that mention offsets exclude. They are removed
            or, if `shift` is negative, spaces are prepended.
        rules: The segmentation rules.

    Raises:
        ValueError: If the source has no text.
    """
    mention_starts = [mention.start for mention in mentions or ()]
    shifted_text = text[shift:] if shift >= 0 else " " * -shift + text
    headline: Span | None = None
    sentences: list[Span] = []
    for element, start, end in _iter_passages(text, shift):
        span = trim_span(shifted_text, start, end)
        if not span:
            continue
        if element == "HEADLINE" and not headline and not sentences:
            headline = span
        elif element not in rules.excluded_elements or _contains_offset(start, end, mention_starts):
            split = rules.split_paragraph if element == "P" else rules.split_text
            sentences += split(shifted_text, *span)
    if not headline and not sentences:
        raise ValueError("the source has no text")
    mention_tuple = None if mentions is None else tuple(mentions)
    return Document(document_id, shifted_text, build_sentences(sentences), headline, mention_tuple)


def _contains_offset(start: int, end: int, offsets: Sequence[int]) -> bool:
    return any(start <= offset < end for offset in offsets)


def _iter_passages(text: str, shift: int) -> Iterator[_Passage]:
    """Yield the passages with offsets into the shifted text."""
    element = ""
    start = 0
    for tag in _TAG.finditer(text):
        yield _Passage(element, start, max(tag.start() - shift, 0))
        element = "" if tag["not_opening"] else tag["name"].upper()
        start = max(tag.end() - shift, 0)
    yield _Passage(element, start, max(len(text) - shift, 0))
