"""Splitting of a document's text at mention boundaries, for highlighting in HTML."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from newstune.core.document import Document, Span


class _MentionSpan(NamedTuple):
    """One character span of a mention."""

    start: int
    end: int
    mention_index: int


class MentionHighlighter:
    """Splits spans of a document's text at the boundaries of its mentions."""

    def __init__(self, document: Document) -> None:
        self._text = document.text
        self._mention_spans: list[_MentionSpan] = []
        for index, mention in enumerate(document.mentions or ()):
            self._mention_spans += [_MentionSpan(start, end, index) for start, end in mention.spans]

    def split_span(self, span: Span) -> Iterator[tuple[str, list[int]]]:
        """Yield the text and the mention indices of each fragment of `span`."""
        start, end = span
        overlapping_spans = [
            mention_span
            for mention_span in self._mention_spans
            if mention_span.start < end and mention_span.end > start
        ]
        boundaries = {start, end}
        for mention_span in overlapping_spans:
            boundaries.add(max(mention_span.start, start))
            boundaries.add(min(mention_span.end, end))
        for left, right in pairwise(sorted(boundaries)):
            mention_indices = [
                mention_span.mention_index
                for mention_span in overlapping_spans
                if mention_span.start <= left < mention_span.end
            ]
            yield self._text[left:right], mention_indices
