"""Duplicate detection that ignores headlines, layout, tokenization and Unicode form."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Final

from newstune.core.document import Document
from newstune.corpus.document_groups import compute_fingerprint, join_sentences

_CHUNK_LENGTH: Final = 32  # in letters and digits
_MIN_SHARED_FRACTION: Final = 0.5  # of the shorter text's chunks


class DuplicateIndex:
    """An index of documents for duplicate lookup.

    A duplicate has the same fingerprint, the same text apart from a headline, or at least half of
    the shorter text in common. Only letters and digits are compared.
    """

    def __init__(self, documents: Iterable[Document]) -> None:
        self._exact_keys: set[str] = set()
        self._chunk_counts: list[int] = []
        self._indices_by_chunk: defaultdict[str, list[int]] = defaultdict(list)
        for index, document in enumerate(documents):
            self._exact_keys |= _get_exact_keys(document)
            chunks = _split_chunks(_normalize_body(document), step=_CHUNK_LENGTH)
            self._chunk_counts.append(len(chunks))
            for chunk in chunks:
                self._indices_by_chunk[chunk].append(index)

    def has_duplicate(self, document: Document) -> bool:
        """Return whether the index contains a duplicate of `document`."""
        if not self._exact_keys.isdisjoint(_get_exact_keys(document)):
            return True
        text = _normalize_text(document.text)
        shared_counts: Counter[int] = Counter()
        for chunk in _split_chunks(text, step=1):
            shared_counts.update(self._indices_by_chunk.get(chunk, ()))
        chunk_count = len(text) // _CHUNK_LENGTH
        return any(
            count >= _MIN_SHARED_FRACTION * min(chunk_count, self._chunk_counts[index])
            for index, count in shared_counts.items()
        )


def _get_exact_keys(document: Document) -> set[str]:
    """Return the keys for exact matching, which also covers texts shorter than one chunk."""
    texts = {_normalize_text(document.text), _normalize_body(document)}
    return {compute_fingerprint(document), *filter(None, texts)}


def _normalize_body(document: Document) -> str:
    return _normalize_text(join_sentences(document))


def _normalize_text(text: str) -> str:
    return re.sub(r"\W+", "", unicodedata.normalize("NFKD", text).casefold())


def _split_chunks(text: str, step: int) -> set[str]:
    starts = range(0, len(text) - _CHUNK_LENGTH + 1, step)
    return {text[start : start + _CHUNK_LENGTH] for start in starts}
