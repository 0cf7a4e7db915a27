"""Loading of spaCy and WordNet. A missing resource raises an error instead of zeroing features."""

import hashlib
import io
import os
import warnings
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.file_io import atomic_write, get_cache_directory
from newstune.models.encoder.encoding import get_segment_texts

if TYPE_CHECKING:
    from nltk.corpus.reader.wordnet import WordNetCorpusReader
    from spacy.language import Language
    from spacy.tokens import Doc

_SPACY_MODEL = "en_core_web_sm"
_INSTALL_HINT = "Run `make linguistic` in the newstune checkout, or see docs/subevents.md."
_LEXICOGRAPHER_FILE_COUNT = 45


@cache
def load_spacy() -> Language:
    """Load spaCy's English pipeline, or raise an `InputError` if it is not installed."""
    try:
        import spacy

        return spacy.load(_SPACY_MODEL)
    except ImportError, OSError:
        raise InputError(f"These features need spaCy and {_SPACY_MODEL}. {_INSTALL_HINT}") from None


def parse_segments(document: Document) -> list[Doc]:
    """Return spaCy's parse of each segment of `document`, using a disk cache."""
    language = load_spacy()
    from spacy.tokens import DocBin

    texts = get_segment_texts(document)
    directory = get_cache_directory() / "parses" / f"{_SPACY_MODEL}-{language.meta['version']}"
    path = directory / hashlib.sha256("\n".join(texts).encode()).hexdigest()[:32]
    try:
        doc_bin = DocBin().from_bytes(path.read_bytes())
        return list(doc_bin.get_docs(language.vocab))
    except FileNotFoundError, ValueError:  # missing or truncated
        parses = list(language.pipe(texts))
        with atomic_write(path) as temp_path:
            temp_path.write_bytes(DocBin(docs=parses).to_bytes())
        return parses


@cache
def load_wordnet() -> WordNetCorpusReader:
    """Open the WordNet 3 database in `$WNSEARCHDIR`, by default `/usr/share/wordnet`.

    Raises:
        InputError: NLTK or the database is not installed.
    """
    directory = Path(os.environ.get("WNSEARCHDIR", "/usr/share/wordnet"))
    try:
        import nltk
        from nltk.corpus.reader.wordnet import WordNetCorpusReader
    except ImportError:
        raise InputError(f"These features need NLTK. {_INSTALL_HINT}") from None
    if not (directory / "data.noun").is_file():
        raise InputError(
            f"These features need WordNet, which is not in {directory}. {_INSTALL_HINT}"
        )

    class Reader(WordNetCorpusReader):  # type: ignore[misc]
        """Reads Princeton's database, which lacks the `lexnames` file and version mapping."""

        def open(self, file: str) -> object:
            if file != "lexnames":
                return super().open(file)
            # Each lexicographer file gets its number as its name.
            lines = [f"{number} {number} 0\n" for number in range(_LEXICOGRAPHER_FILE_COUNT)]
            return io.StringIO("".join(lines))

        def map_wn(self, version: str = "wordnet") -> None:
            """Skip the mapping to other versions of WordNet."""

    nltk.data.path.append(str(directory))  # NLTK reads only from registered directories
    with warnings.catch_warnings(action="ignore"):  # NLTK warns that other languages are missing
        return Reader(str(directory), None)
