"""Character normalization, and offset mapping between the original and the normalized text."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from newstune.core.characters import INVISIBLE_RANGES
from newstune.core.document import Span

_ACCENT_RANGE = "\u0300-\u036f"
_NEEDS_EDIT = re.compile(f"[{INVISIBLE_RANGES}{_ACCENT_RANGE}]")
_EDIT_TARGET = re.compile(rf"(?P<invisible>[{INVISIBLE_RANGES}]+)|\w[{_ACCENT_RANGE}]{{1,30}}")
# A zero-width space may be all that separates two sentences.
_SENTENCE_SEPARATOR = re.compile(r'(?:(?<=[a-z\d][.?!])|(?<=[.?!]["”]))\u200b++["“]?[A-Z][a-z ]')


class Edit(NamedTuple):
    """The replacement of `text[start:end]`."""

    start: int
    end: int
    replacement: str


class EditedText:
    """A text with edits applied, which maps spans to and from the original.

    Args:
        original: The text before the edits.
        edits: Non-overlapping edits, in text order.

    Attributes:
        text: The text after the edits.
    """

    def __init__(self, original: str, edits: Iterable[Edit]) -> None:
        self.original = original
        # Unchanged run `n` starts at `_original_starts[n]`, and at `_starts[n]` in `text`.
        self._original_starts = [0]
        self._original_ends: list[int] = []
        self._starts = [0]
        self._ends: list[int] = []
        parts = []
        for start, end, replacement in edits:
            unchanged = original[self._original_starts[-1] : start]
            parts += [unchanged, replacement]
            self._original_ends.append(start)
            self._original_starts.append(end)
            self._ends.append(self._starts[-1] + len(unchanged))
            self._starts.append(self._ends[-1] + len(replacement))
        parts.append(original[self._original_starts[-1] :])
        self.text = "".join(parts)
        self._original_ends.append(len(original))
        self._ends.append(len(self.text))

    def map_to_original(self, span: Span) -> Span:
        """Map a span of `text` to `original`, excluding characters deleted at its boundaries."""
        start, end = span
        first_run = bisect_right(self._starts, start) - 1
        last_run = bisect_left(self._ends, end)
        # An offset inside a replacement moves outwards, to include all that was replaced.
        start_in_run = min(start, self._ends[first_run]) - self._starts[first_run]
        end_in_run = max(end - self._starts[last_run], 0)
        return (
            self._original_starts[first_run] + start_in_run,
            self._original_starts[last_run] + end_in_run,
        )

    def map_from_original(self, span: Span) -> Span:
        """Map a span of `original` to `text`. The result is empty if the span was deleted."""
        start, end = span
        return self._map_offset(start), self._map_offset(end)

    def _map_offset(self, offset: int) -> int:
        run = bisect_left(self._original_ends, offset)
        return self._starts[run] + max(offset - self._original_starts[run], 0)


def needs_normalization(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` has invisible characters or combining accents."""
    return not text.isascii() and _NEEDS_EDIT.search(text, start, end) is not None


def find_character_edits(text: str) -> Iterator[Edit]:
    """Yield the edits that remove invisible characters and compose accents."""
    if not needs_normalization(text, 0, len(text)):
        return
    for match in _EDIT_TARGET.finditer(text):
        if not match["invisible"]:
            replacement = unicodedata.normalize("NFC", match[0])
        elif _SENTENCE_SEPARATOR.match(text, match.start()):
            replacement = " "
        else:
            replacement = ""
        yield Edit(match.start(), match.end(), replacement)
