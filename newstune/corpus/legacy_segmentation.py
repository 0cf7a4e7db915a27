"""The sentence boundaries of earlier formats, which only a stored corpus hash still requires.

Format 1 split HiEve, TBF and KBP with sentencex, and included the quotations in forum posts. A hash
of format 2 or 3 may cover boundaries that invisible characters shifted, because the text was not
normalized first. The results of this module must not change, or those hashes stop matching.
"""

from collections.abc import Iterator
from dataclasses import replace

from newstune.core.document import Document, Span
from newstune.corpus.corpus import Corpus
from newstune.corpus.document_builder import build_sentences
from newstune.corpus.formats.newswire import SOURCE_RULES, SourceRules, parse_ldc_source
from newstune.corpus.segmentation.normalization import needs_normalization
from newstune.corpus.segmentation.paragraphs import trim_span
from newstune.corpus.segmentation.sentences import (
    split_raw_paragraph,
    split_raw_text,
    split_sentences,
)

_FORMAT_1_EXCLUDED_ELEMENTS = frozenset(
    ["AUTHOR", "DATELINE", "DATE_TIME", "DATETIME", "DOCID", "DOCNO", "DOCTYPE"]
)


def iter_legacy_segmentations(corpus: Corpus) -> Iterator[Corpus]:
    """Yield `corpus` with the sentences of each earlier segmentation, newest first."""
    for resplit in (
        _resplit_unnormalized_text,
        _resplit_unnormalized_source,
        _resplit_format_1_hieve,
        _resplit_format_1_source,
    ):
        try:
            documents = tuple(map(resplit, corpus.documents))
        except ValueError:  # the corpus is not in the file format that `resplit` applies to
            continue
        yield replace(corpus, documents=documents)


def _resplit_unnormalized_text(document: Document) -> Document:
    text = document.text
    if not needs_normalization(text, 0, len(text)):
        return document
    _, body_start = document.headline or (0, 0)
    if document.sentences != build_sentences(split_sentences(text, body_start)):
        return document  # the sentence boundaries come from the file
    spans = split_raw_text(text, body_start, len(text))
    return replace(document, sentences=build_sentences(spans))


def _resplit_unnormalized_source(document: Document) -> Document:
    if not needs_normalization(document.text, 0, len(document.text)):
        return document
    rules = SOURCE_RULES._replace(split_paragraph=split_raw_paragraph, split_text=split_raw_text)
    source = parse_ldc_source(document.id, document.text, document.mentions, rules=rules)
    return replace(document, sentences=source.sentences)


def _resplit_format_1_hieve(document: Document) -> Document:
    spans = _split_with_sentencex(document.text, 0, len(document.text))
    return replace(document, sentences=build_sentences(spans))


def _resplit_format_1_source(document: Document) -> Document:
    rules = SourceRules(
        _FORMAT_1_EXCLUDED_ELEMENTS,
        split_paragraph=_split_with_sentencex,
        split_text=_split_with_sentencex,
    )
    source = parse_ldc_source(document.id, document.text, document.mentions, rules=rules)
    return replace(document, sentences=source.sentences, headline=source.headline)


def _split_with_sentencex(text: str, start: int, end: int) -> list[Span]:
    import sentencex

    # The replacements preserve the length, so offsets remain valid.
    substring = text[start:end].replace("\r\n\r\n", "  \n\n").replace("\r\n", " \n")
    spans = []
    for sentence in sentencex.get_sentence_boundaries("en", substring):
        span = trim_span(text, start + sentence["start_index"], start + sentence["end_index"])
        if span:
            spans.append(span)
    return spans
