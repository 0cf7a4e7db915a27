"""Headline detection: whether the first line of a plain text is a headline or body text."""

import re

from newstune.core.document import Span
from newstune.corpus.segmentation.paragraphs import is_first_line_wrapped, trim_span
from newstune.corpus.segmentation.sentences import split_raw_paragraph

_MAX_WORD_COUNT = 30
_MAX_WORD_COUNT_WITH_PUNCTUATION = 16
_FIRST_LINE = re.compile(r"[^\n\f\x85\u2028\u2029]*")
_CLOSING_PUNCTUATION = "\"'”’»)] "  # noqa: RUF001
_FOOTNOTES = re.compile(r"(\[\d+\])+$")
# Final punctuation that occurs in both headlines and body sentences.
_AMBIGUOUS_TERMINATOR = re.compile(
    r"([?!…]|\. ?\. ?\.|\b([A-Za-z]\.){2,}|\b(Bros|Co|Corp|Inc|Jr|Ltd|Sr|Calif|Fla)\.)$"
)
_BODY_TERMINATORS = (".", ",", ":", ";", "。")
# Headlines omit the leading article and the dateline, and use the present tense.
_BODY_WORDING = re.compile(r"^(The|An?|It) [a-z]|\) ?[-–—]|\b(said|was|were|had)\b")  # noqa: RUF001


def find_headline(text: str) -> Span | None:
    """Return the span of the first line, if more text follows and it has the form of a headline.

    An ambiguous line counts as body text, because a headline gets no label.

    Args:
        text: Normalized text with LF line endings.
    """
    line = find_first_line(text)
    if line is None:
        return None
    start, end = line
    if not text[end:].strip() or not _has_headline_form(text[start:end]):
        return None
    return None if is_first_line_wrapped(text, start) else line


def find_first_line(text: str) -> Span | None:
    """Return the span of the first line that is not blank."""
    start = len(text) - len(text.lstrip())
    line = _FIRST_LINE.match(text, start)
    return trim_span(text, *line.span()) if line else None


def _has_headline_form(line: str) -> bool:
    word_count = len(line.split())
    if word_count > _MAX_WORD_COUNT:
        return False
    for start, end in split_raw_paragraph(line, 0, len(line)):
        sentence = _FOOTNOTES.sub("", line[start:end]).rstrip(_CLOSING_PUNCTUATION)
        if _AMBIGUOUS_TERMINATOR.search(sentence):
            if word_count > _MAX_WORD_COUNT_WITH_PUNCTUATION or _BODY_WORDING.search(line):
                return False
        elif sentence.endswith(_BODY_TERMINATORS):
            return False
    return True
