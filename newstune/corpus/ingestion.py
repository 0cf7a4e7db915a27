"""Reading all files of a corpus, in any format, and reporting those that are not read."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.file_io import TextDecodingError
from newstune.core.labels import ExpectedLabels, LabelSet
from newstune.core.registry import PluginRequirements
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import count_misaligned_mentions
from newstune.corpus.formats import casie, ecb_sentences, ere, kbp_packages
from newstune.corpus.label_validation import read_with_label_set
from newstune.corpus.reader_dispatch import ReaderDispatcher
from newstune.corpus.source_files import SourceFile, UnknownFormatError, list_files
from newstune.corpus.split_assignment import ParsedFile, assign_splits
from newstune.corpus.standoff import read_standoff_files
from newstune.storage.paths import canonicalize_path

# A file with one of these suffixes is assumed to be data, so an unknown format is an error.
_DATA_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xml")
_IGNORED_SUFFIXES = frozenset(
    """.bib .cfg .db .db-journal .dtd .html .ini .ipynb .jpg .lock .log .md .pdf .png .py .r .rst
    .safetensors .sh .svg .tex .toml .yaml .yml""".split()  # noqa: SIM905
)
_IGNORED_STEMS = ("readme", "license", "licence", "copying", "citation", "makefile", "mlmodel")
_MAX_LISTED_FILES = 10


class IngestionResult(NamedTuple):
    """The documents of a corpus, the diagnostics, and the plugins that read its files."""

    documents: list[Document]
    notes: ReadDiagnostics
    plugins: PluginRequirements


class _UnreadFile(NamedTuple):
    file: SourceFile
    reason: InputError


def read_documents(
    path: Path, notes: ReadDiagnostics, labels: ExpectedLabels = None
) -> list[Document]:
    """Read the documents of a directory, zip archive or file, and add diagnostics to `notes`."""
    result = read_with_label_set(labels, lambda label_set: read_path(path, label_set))
    notes.merge_from(result.notes)
    return result.documents


def read_path(path: Path, labels: LabelSet, use_plugins: bool = True) -> IngestionResult:
    """Read a directory, zip archive or file.

    Args:
        path: The location of the corpus.
        labels: The valid sentence labels.
        use_plugins: Whether plugin readers may read its files.

    Raises:
        InputError: If a file is malformed, splits are ambiguous, or document ids repeat.
    """
    notes = ReadDiagnostics()
    if path.is_file() and ecb_sentences.is_sentence_list(path.name):
        return IngestionResult(ecb_sentences.read_listed_sentences(path, notes), notes, {})
    dispatcher = ReaderDispatcher(labels, notes, use_plugins)
    with ExitStack() as exit_stack:
        files = list_files(path, exit_stack)
        if any(ere.ANNOTATION_SUFFIX.search(file.name) for file in files):
            documents = kbp_packages.read_packages(files, canonicalize_path(path), notes)
        else:
            documents = _read_files(files, dispatcher)
    for document in documents:
        count_misaligned_mentions(document, notes)
        if any(sentence.probabilities for sentence in document.sentences):
            notes.count("Found", "documents whose labels are a model's predictions", document.id)
    return IngestionResult(documents, notes, dispatcher.used_plugins)


def _read_files(files: Sequence[SourceFile], dispatcher: ReaderDispatcher) -> list[Document]:
    parsed_files, unread_files = _parse_files(files, dispatcher)
    if len(unread_files) == 1 and not parsed_files:
        raise _append_plugin_failures(unread_files[0].reason, dispatcher)
    _report_unread_files(unread_files, dispatcher.notes)
    if not parsed_files:
        return []
    parsed_files = assign_splits(parsed_files, [file for file, _ in unread_files], dispatcher.notes)
    _check_unique_ids(parsed_files)
    documents: list[Document] = []
    for parsed_file in parsed_files:
        documents += parsed_file.documents
    return casie.assign_fixed_splits(documents)


def _parse_files(
    files: Sequence[SourceFile], dispatcher: ReaderDispatcher
) -> tuple[list[ParsedFile], list[_UnreadFile]]:
    is_single_file = len(files) == 1
    plugin_by_location = {}
    for file in files:
        if is_single_file or not _has_ignored_stem(file):
            plugin_by_location[file.location] = dispatcher.find_priority_plugin(file)
    non_plugin_files = [file for file in files if not plugin_by_location.get(file.location)]
    standoff = read_standoff_files(non_plugin_files, dispatcher.labels, dispatcher.notes)

    parsed_files = list(standoff.parsed_files)
    unread_files = []
    for file in files:
        plugin = plugin_by_location.get(file.location)
        if plugin:
            parsed_files.append(dispatcher.read_file(file, plugin))
            continue
        is_ignored = not is_single_file and _is_ignored_file(file)
        if is_ignored or file.location in standoff.consumed_locations:
            continue
        if ecb_sentences.is_sentence_list(file.name):
            dispatcher.notes.add(
                f"Read all sentences. To read only the listed ones, pass {file.location} instead."
            )
            continue
        try:
            parsed_files.append(dispatcher.read_file(file))
        except InputError as error:
            has_standoff_files = bool(standoff.consumed_locations)
            if not _can_skip_file(file, error, has_standoff_files):
                raise _append_plugin_failures(error, dispatcher) from None
            unread_files.append(_UnreadFile(file, error))
    return parsed_files, unread_files


def _has_ignored_stem(file: SourceFile) -> bool:
    return file.path.stem.lower() in _IGNORED_STEMS


def _is_ignored_file(file: SourceFile) -> bool:
    return file.suffix in _IGNORED_SUFFIXES or _has_ignored_stem(file)


def _can_skip_file(file: SourceFile, error: InputError, has_standoff_files: bool) -> bool:
    """Return whether to skip a file in an unknown format. A malformed file is never skipped."""
    if isinstance(error, UnknownFormatError):
        return has_standoff_files or file.suffix not in _DATA_SUFFIXES
    return file.suffix == ".txt" and isinstance(error, TextDecodingError)


def _append_plugin_failures(error: InputError, dispatcher: ReaderDispatcher) -> InputError:
    """Append plugin failures to an unknown-format error, since they may be its cause."""
    if isinstance(error, UnknownFormatError) and dispatcher.failures:
        return UnknownFormatError("\n".join([str(error), *dispatcher.failures[:_MAX_LISTED_FILES]]))
    return error


def _report_unread_files(unread_files: Sequence[_UnreadFile], notes: ReadDiagnostics) -> None:
    for _, reason in unread_files[:_MAX_LISTED_FILES]:
        notes.add(f"Not read: {reason}")
    for file, _ in unread_files[_MAX_LISTED_FILES:]:
        notes.count("Did not read", "more files", file.location, file.suffix)


def _check_unique_ids(parsed_files: Sequence[ParsedFile]) -> None:
    first_location_by_id: dict[str, str] = {}
    for parsed_file in parsed_files:
        location = parsed_file.file.location
        for document in parsed_file.documents:
            if document.id in first_location_by_id:
                first_location = first_location_by_id[document.id]
                locations = (
                    location if first_location == location else f"{first_location} and {location}"
                )
                raise InputError(
                    f"{locations}: 2 documents have the id {document.id!r}. "
                    "If they are two annotators' versions of one article, keep one. "
                    "Otherwise give them distinct ids."
                )
            first_location_by_id[document.id] = location
