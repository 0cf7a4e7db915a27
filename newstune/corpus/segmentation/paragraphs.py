"""Paragraph detection in plain text, with one paragraph per line or with hard wrapping."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from statistics import median
from typing import NamedTuple

from newstune.core.document import Span

_LINE = re.compile(r"[^\r\n\f\x85\u2029]*(?:\r\n|[\r\n\f\x85\u2029]|\Z)")
_ENDS_SENTENCE = re.compile(r"[.?!:…][\"'”’)\]\s]*$")  # noqa: RUF001
_CONTINUATION_CUE = re.compile(r"(,|\b(a|an|and|at|by|for|from|in|of|on|said|that|the|to|with))$")
_LOWERCASE_SENTENCE_START = re.compile(r"by [A-Z]|[a-z]+[A-Z]")  # a byline, or a name such as eBay
_SAMPLED_BLOCK_COUNT = 10
_TYPICAL_WIDTHS = range(50, 133)
_MAX_SUBHEADING_LENGTH = 30
_MIN_FULL_LINE_FRACTION = 0.8  # of the width, since some tools balance their lines
_LINE_SUFFIX_LENGTH = 12  # characters that cover a short final word and closing punctuation


class _LineBreak(NamedTuple):
    """The lines before and after a line break."""

    line: str
    next_line: str

    @property
    def ends_sentence(self) -> bool:
        return bool(_ENDS_SENTENCE.search(self.line[-_LINE_SUFFIX_LENGTH:]))

    @property
    def length_with_next_word(self) -> int:
        next_word = self.next_line.split(maxsplit=1)[0]
        return len(self.line) + 1 + len(next_word)

    def continues_sentence(self) -> bool:
        """Return whether the wording indicates that the sentence continues on the next line."""
        if self.ends_sentence:
            return False
        if self.next_line[0].islower() and not self.next_line.startswith(("http", "www.")):
            return True
        if len(self.line) <= _MAX_SUBHEADING_LENGTH:
            return False
        return bool(_CONTINUATION_CUE.search(self.line[-_LINE_SUFFIX_LENGTH:]))

    def is_full_line(self, width: int) -> bool:
        """Return whether the line ends mid-sentence at `width`, and `width` is a typical one."""
        is_full = self.length_with_next_word > width
        return is_full and width in _TYPICAL_WIDTHS and not self.ends_sentence

    def is_wrap(self, width: float) -> bool:
        """Return whether the break is only a line wrap, in a text wrapped at `width`."""
        return (
            self.continues_sentence()
            or self.length_with_next_word > _MIN_FULL_LINE_FRACTION * width
        )


def trim_span(text: str, start: int, end: int) -> Span | None:
    """Return the span without surrounding whitespace, or None if it is all whitespace."""
    substring = text[start:end]
    trimmed_start = end - len(substring.lstrip())
    trimmed_end = start + len(substring.rstrip())
    return (trimmed_start, trimmed_end) if trimmed_start < end else None


def find_paragraphs(text: str, start: int, end: int) -> list[Span]:
    """Return the paragraph spans of `text[start:end]`.

    A blank line ends a paragraph. So does a line break, unless it only wraps a full line.
    """
    blocks = list(_iter_line_blocks(text, start, end))
    lines_by_block = [_get_substrings(text, block) for block in blocks]
    text_width = _estimate_wrap_width(lines_by_block)
    paragraphs: list[Span] = []
    for block, lines in zip(blocks, lines_by_block, strict=True):
        width = _estimate_wrap_width([lines]) or text_width
        paragraphs.append(block[0])
        for next_span, line_break in zip(block[1:], _list_line_breaks(lines), strict=True):
            if width and line_break.is_wrap(width):
                extend_last_span(paragraphs, next_span)
            else:
                paragraphs.append(next_span)
    return paragraphs


def is_first_line_wrapped(text: str, start: int) -> bool:
    """Return whether the sentence of the line at `start` continues on the next line."""
    blocks = islice(_iter_line_blocks(text, start, len(text)), _SAMPLED_BLOCK_COUNT)
    lines_by_block = [_get_substrings(text, block) for block in blocks]
    first_lines = lines_by_block[0]
    if len(first_lines) == 1:
        return False
    line_break = _LineBreak(*first_lines[:2])
    is_case_informative = not line_break.line.islower()
    if line_break.continues_sentence() and is_case_informative:
        return not _LOWERCASE_SENTENCE_START.match(line_break.next_line)
    width = max(map(len, first_lines))
    is_full = line_break.length_with_next_word > width
    return is_full and width in _TYPICAL_WIDTHS and _estimate_wrap_width(lines_by_block) is not None


def extend_last_span(spans: list[Span], next_span: Span) -> None:
    """Extend the last of `spans` in place to the end of `next_span`."""
    start, _ = spans[-1]
    _, end = next_span
    spans[-1] = (start, end)


def _get_substrings(text: str, spans: Sequence[Span]) -> list[str]:
    return [text[start:end] for start, end in spans]


def _list_line_breaks(lines: Sequence[str]) -> list[_LineBreak]:
    return [_LineBreak(line, next_line) for line, next_line in pairwise(lines)]


def _iter_line_blocks(text: str, start: int, end: int) -> Iterator[list[Span]]:
    """Yield the line spans of each run of non-blank lines."""
    block: list[Span] = []
    for line in _LINE.finditer(text, start, end):  # the last is always empty
        span = trim_span(text, line.start(), line.end())
        if span:
            block.append(span)
        elif block:
            yield block
            block = []


def _estimate_wrap_width(blocks: Sequence[Sequence[str]]) -> float | None:
    """Return the width of a full line, or None if the text is not hard-wrapped.

    A line break can show two signs of wrapping: the sentence continues, and the line ends at the
    maximum width. The text is wrapped if one break shows both, or over a third show either. Full
    lines alone may be captions, so some sentence must continue, unless the text is all uppercase.
    """
    lines: list[str] = []
    breaks: list[_LineBreak] = []
    for block in blocks:
        lines += block
        breaks += _list_line_breaks(block)
    max_line_length = max(map(len, lines), default=0)
    continued_indices = {
        index for index, line_break in enumerate(breaks) if line_break.continues_sentence()
    }
    if not continued_indices and not all(line.isupper() for line in lines):
        return None
    full_line_indices = {
        index for index, line_break in enumerate(breaks) if line_break.is_full_line(max_line_length)
    }
    wrap_indices = continued_indices | full_line_indices
    if continued_indices & full_line_indices or 3 * len(wrap_indices) > len(breaks):
        return median(len(breaks[index].line) for index in wrap_indices)
    return None
