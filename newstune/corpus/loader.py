"""Loading a corpus by name or path, and getting a storable reference to an in-memory corpus."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from newstune.core.content_types import CONTENT_TYPES
from newstune.core.document import Document
from newstune.core.errors import InputError, format_suggestion
from newstune.core.file_io import get_cache_directory
from newstune.core.labels import ANY_LABELS, CONTENT_TYPE_SET, ExpectedLabels, LabelSet
from newstune.core.progress import log_notice
from newstune.corpus.corpus import Corpus
from newstune.corpus.document_builder import check_document_strings
from newstune.corpus.download import fetch_corpus
from newstune.corpus.ingestion import read_path
from newstune.corpus.label_validation import collect_labels, normalize_labels, read_with_label_set
from newstune.corpus.writers import write_documents
from newstune.storage.paths import (
    CORPUS_NAMES,
    canonicalize_path,
    is_public_corpus_name,
    normalize_corpus_reference,
)

CorpusLike = str | Path | Corpus | Sequence[Document]
"""A name, a path, the result of `load_corpus`, or documents."""


def locate_corpus(corpus: str | Path) -> Path:
    """Return the path of a corpus.

    A public name is looked up in `$NEWSTUNE_DATA`, then in the cache, and is otherwise downloaded.

    Raises:
        InputError: If the path does not exist, or the download fails.
    """
    name = str(corpus).lower()
    if not is_public_corpus_name(corpus):
        path = Path(corpus).expanduser()
        if not path.exists():
            hint = format_suggestion(name[:100], CORPUS_NAMES)
            raise InputError(f"{corpus!s:.300}: no such file, directory or corpus: {hint}")
        return path
    if name == "sample":
        return Path(__file__).with_name("sample.jsonl")
    data_directory = os.environ.get("NEWSTUNE_DATA")
    if data_directory and Path(data_directory, name).exists():
        return Path(data_directory, name)
    return fetch_corpus(name)


def load_corpus(corpus: CorpusLike, labels: ExpectedLabels = None) -> Corpus:
    """Load and validate a corpus.

    Messages about ignored or repaired data are logged, and are available as `notes` of the result.

    Args:
        corpus: One of the names `sample`, `newsdiscourse`, `ecb-ceo`, `hieve` and `casie`; the
            path of a directory, zip archive or file; a loaded corpus; or a list of documents.
            A public corpus is downloaded on first use.
        labels: The valid sentence labels. The default is the nine content types.

    Returns:
        The corpus. Iterate over it for all documents, or call `split(name)` for one split.

    Raises:
        InputError: If the corpus is missing, malformed or empty, or has an unknown label.
    """
    if not isinstance(corpus, str | Path):
        in_memory = _wrap_documents(corpus)
        if labels is not ANY_LABELS:
            in_memory = _normalize_corpus_labels(in_memory, LabelSet.from_labels(labels))
        if isinstance(corpus, Corpus):
            return in_memory
        corpus = get_corpus_reference(in_memory)
    loaded = load_corpus_quietly(corpus, labels)
    log_notes(loaded)
    return loaded


def load_corpus_quietly(corpus: str | Path, labels: ExpectedLabels) -> Corpus:
    """Load a corpus by name or path without logging its notes."""
    return read_with_label_set(labels, lambda label_set: _read_corpus(corpus, label_set))


def log_notes(corpus: Corpus) -> None:
    for line in corpus.notes:
        log_notice(line)


def _read_corpus(corpus: str | Path, labels: LabelSet) -> Corpus:
    path = locate_corpus(corpus)
    is_public = is_public_corpus_name(corpus)
    result = read_path(path, labels, use_plugins=not is_public)
    notes = result.notes.format_messages()
    if is_public and Path(corpus).exists() and not Path(corpus).samefile(path):
        hint = f"Read the public corpus {corpus}. For the local one, pass ./{corpus}"
        notes.insert(0, hint)
    if not result.documents:
        message = (
            f"{path}: no documents found. Expected NewsDiscourse (.txt with .ann), CAT, HiEve or "
            "KBP XML, TBF with its sources, CASIE's JSON, JSON Lines, CSV or TSV."
        )
        raise InputError("\n".join([message, *notes]))
    return Corpus(
        normalize_corpus_reference(corpus), tuple(result.documents), tuple(notes), result.plugins
    )


def _wrap_documents(corpus: Corpus | Sequence[Document]) -> Corpus:
    if isinstance(corpus, Corpus):
        return corpus
    documents = tuple(corpus) if isinstance(corpus, list | tuple) else ()
    return _validate_corpus(Corpus("documents", documents))


def _validate_corpus(corpus: Corpus) -> Corpus:
    if not corpus.documents or not all(isinstance(item, Document) for item in corpus.documents):
        raise InputError(
            "corpus: expected a name, one path, a loaded corpus, or a non-empty list of documents"
        )
    for document in corpus.documents:
        check_document_strings(document, corpus.name)
    return corpus


def _normalize_corpus_labels(corpus: Corpus, labels: LabelSet) -> Corpus:
    documents = tuple(
        normalize_labels(document, labels, f"{corpus.name}, document {document.id}")
        for document in corpus.documents
    )
    return corpus if documents == corpus.documents else replace(corpus, documents=documents)


def get_corpus_reference(corpus: CorpusLike) -> str:
    """Return the name or path under which a stored config can reload `corpus`.

    In-memory documents that differ from their source files are saved to the cache first.
    """
    if isinstance(corpus, str):
        return corpus
    if isinstance(corpus, Path):
        return str(canonicalize_path(corpus)) if is_public_corpus_name(str(corpus)) else str(corpus)
    in_memory = _validate_corpus(_wrap_documents(corpus))
    if _matches_source_files(in_memory):
        return in_memory.name
    cached_path = get_cache_directory() / "corpora" / f"corpus-{in_memory.digest[:12]}.jsonl"
    write_documents(in_memory.documents, cached_path)
    log_notice(
        f"Saved the documents as {cached_path}, which `train` needs to build the model again"
    )
    return str(cached_path.resolve())


def _matches_source_files(corpus: Corpus) -> bool:
    """Return whether loading `corpus.name` yields the same documents."""
    used_labels = set(map(str, collect_labels(corpus.documents)))
    labels = (
        CONTENT_TYPE_SET if used_labels.issubset(CONTENT_TYPES) else LabelSet(sorted(used_labels))
    )
    try:
        return _read_corpus(corpus.name, labels).documents == corpus.documents
    except InputError:
        return False
