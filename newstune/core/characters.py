"""Handling of invisible Unicode characters, combining marks and surrogates."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

INVISIBLE_RANGES = (
    "\xad\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u206f\ufeff\ufff9-\ufffb"
)
"""For a character class: the soft hyphen, zero-width spaces, joiners, and directional marks."""

_INVISIBLE = re.compile(f"[{INVISIBLE_RANGES}]+")
_VISIBLE = re.compile(rf"[^\s{INVISIBLE_RANGES}]")
_MARK_CODE_POINTS = range(0x300, 0x10000)


def is_invisible(character: str) -> bool:
    return _INVISIBLE.fullmatch(character) is not None


def remove_invisible(text: str) -> str:
    """Return `text` without soft hyphens, zero-width spaces, joiners and directional marks."""
    return text if text.isascii() else _INVISIBLE.sub("", text)


def is_blank(text: str) -> bool:
    """Return whether `text` has only whitespace and invisible characters."""
    return _VISIBLE.search(text) is None


def collapse_whitespace(text: str) -> str:
    """Strip `text`, and replace each run of whitespace inside it with one space."""
    return " ".join(text.split())


def normalize_phrase(text: str) -> str:
    """Normalize `text` for comparison: NFC, single spaces and no invisible characters."""
    return collapse_whitespace(unicodedata.normalize("NFC", remove_invisible(text)))


def find_words(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """Yield each word or symbol of `text[start:end]`.

    A word includes its combining marks and the invisible characters inside it. Other invisible
    characters belong to no word.
    """
    return _compile_word_pattern().finditer(text, start, end)


@cache
def _compile_word_pattern() -> re.Pattern[str]:
    characters = map(chr, _MARK_CODE_POINTS)
    marks = "".join(mark for mark in characters if unicodedata.category(mark).startswith("M"))
    word = rf"\w[\w{marks}]*+(?:[{INVISIBLE_RANGES}]++[\w{marks}]++)*+"
    symbol = rf"[^\s{INVISIBLE_RANGES}][{marks}]*+"
    return re.compile(f"{word}|{symbol}")


def escape_surrogates(name: str) -> str:
    """Return a file name or a key in a form that UTF-8 can encode."""
    return name.encode(errors="backslashreplace").decode()
