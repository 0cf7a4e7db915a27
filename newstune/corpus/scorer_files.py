"""Loading a key or response for scoring, from CoNLL, TBF or any corpus with mentions."""

import re
from contextlib import ExitStack
from pathlib import Path

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.labels import ANY_LABELS
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import Annotation
from newstune.corpus.formats import conll, jsonl, tbf
from newstune.corpus.loader import CorpusLike, load_corpus, locate_corpus
from newstune.corpus.reader_dispatch import has_plugin_suffix
from newstune.corpus.source_files import list_files, strip_compression_suffix
from newstune.storage.paths import is_public_corpus_name

_CORPUS_SUFFIXES = (".zip", ".xml", ".csv", *jsonl.SUFFIXES)
_TBF_BEGIN = re.compile(rf"^[ \t]*{tbf.BEGIN_MARKER}", re.IGNORECASE | re.MULTILINE)


def load_annotations(source: CorpusLike) -> dict[str, Annotation]:
    """Return the mentions and chains of a CoNLL file, TBF file or corpus, keyed by document id.

    Raises:
        InputError: If `source` is missing, malformed or in none of those formats.
    """
    if not is_scorer_file(source):
        corpus = load_corpus(source, ANY_LABELS)
        return {document.id: extract_annotation(document) for document in corpus}
    assert isinstance(source, str | Path)
    with ExitStack() as exit_stack:
        (file,) = list_files(locate_corpus(source), exit_stack)
        text = file.text().replace("\ufeff", "")  # concatenated files have several BOMs
    notes = ReadDiagnostics()
    if _TBF_BEGIN.search(text):
        annotations = tbf.parse_annotations(text, file.location, notes)
    elif conll.BEGIN_PATTERN.search(text):
        annotations = conll.parse_annotations(text, file.location, notes)
    else:
        raise InputError(f"{source}: neither CoNLL (#begin document) nor TBF (#BeginOfDocument)")
    notes.log_messages()
    return annotations


def is_scorer_file(source: CorpusLike) -> bool:
    """Return whether `source` is a file to parse as CoNLL or TBF, and not a corpus with text."""
    if (
        not isinstance(source, str | Path)
        or is_public_corpus_name(source)
        or locate_corpus(source).is_dir()
    ):
        return False
    name = strip_compression_suffix(source)
    return name.suffix.lower() not in _CORPUS_SUFFIXES and not has_plugin_suffix(name.name)


def extract_annotation(document: Document) -> Annotation:
    return Annotation(document.mentions or (), document.subevents or ())
