"""Selection of the built-in or plugin reader for each file of a corpus."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.file_io import TextDecodingError
from newstune.core.labels import LabelError, LabelSet
from newstune.core.registry import PluginRequirements
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import check_document_strings
from newstune.corpus.formats.reader import CORPUS_READERS, CorpusFile, CorpusReader
from newstune.corpus.label_validation import normalize_labels
from newstune.corpus.source_files import ARCHIVE_SUFFIXES, SourceFile, UnknownFormatError
from newstune.corpus.split_assignment import ParsedFile

# Built-in standoff formats. They span several files, so they have no `CorpusReader`.
_STANDOFF_SUFFIXES = (".ann", ".tbf")


class ReaderDispatcher:
    """Dispatches each file of one corpus to a reader.

    A plugin that fails to import or to test a file is reported, and does not stop other readers.

    Args:
        labels: The valid sentence labels.
        notes: Collects the diagnostics.
        use_plugins: Whether to import and use plugin readers.

    Attributes:
        failures: The error messages of those plugin failures.
    """

    def __init__(self, labels: LabelSet, notes: ReadDiagnostics, use_plugins: bool) -> None:
        self.labels = labels
        self.notes = notes
        self.failures: list[str] = []
        self._built_in_readers = [CORPUS_READERS[name] for name in CORPUS_READERS.built_in]
        self._plugins: dict[str, CorpusReader] = {}
        self._used_plugins: set[str] = set()
        if use_plugins:
            self._import_plugins()

    @property
    def used_plugins(self) -> PluginRequirements:
        """The plugins that have read a file."""
        return CORPUS_READERS.get_required_plugins(sorted(self._used_plugins))

    def find_priority_plugin(self, source: SourceFile) -> str | None:
        """Return the name of the plugin that takes precedence over the built-in readers, if any.

        Raises:
            InputError: If several plugins accept the file.
        """
        if not self._plugins:
            return None
        file = self._create_corpus_file(source)
        has_built_in_suffix = self._has_built_in_suffix(file)
        accepting_plugins = []
        for name, reader in self._plugins.items():
            if reader.recognizes is None and has_built_in_suffix:
                continue
            try:
                if reader.accepts_file(file):
                    accepting_plugins.append(name)
            except Exception as error:  # a plugin may raise any exception
                failure = _format_plugin_failure(file, name, "could not test it", error)
                self.failures.append(failure)
                self.notes.count("Found", "files that a plugin could not test", failure)
        return _get_unique_plugin(accepting_plugins, file)

    def read_file(self, source: SourceFile, plugin: str | None = None) -> ParsedFile:
        """Read a file with `plugin`, or else with the first reader that accepts it.

        Built-in readers are tried before plugins that have no `recognizes` function.
        """
        file = self._create_corpus_file(source)
        if plugin:
            return self._read_with_plugin(plugin, file)
        try:
            return self._read_with_built_in(file)
        except UnknownFormatError, TextDecodingError:
            fallback_plugin = self._find_fallback_plugin(file)
            if fallback_plugin is None:
                raise
        return self._read_with_plugin(fallback_plugin, file)

    def _import_plugins(self) -> None:
        for name in CORPUS_READERS.list_plugin_names():
            try:
                self._plugins[name] = CORPUS_READERS[name]
            except InputError as error:
                self.failures.append(str(error))
                self.notes.add(str(error))

    def _create_corpus_file(self, source: SourceFile) -> CorpusFile:
        return CorpusFile(
            source.path,
            source.location,
            source.open,
            self.labels,
            self.notes,
            stored_size=source.stored_size,
        )

    def _has_built_in_suffix(self, file: SourceFile) -> bool:
        if file.suffix in _STANDOFF_SUFFIXES:
            return True
        return any(reader.accepts_suffix(file.name) for reader in self._built_in_readers)

    def _find_fallback_plugin(self, file: SourceFile) -> str | None:
        names = []
        for name, reader in self._plugins.items():
            if reader.recognizes is None and reader.accepts_suffix(file.name):
                names.append(name)
        return _get_unique_plugin(names, file)

    def _read_with_built_in(self, file: CorpusFile) -> ParsedFile:
        for reader in self._built_in_readers:
            if reader.accepts_file(file):
                return _run_reader(reader, file)
        raise UnknownFormatError(f"{file.location}: {_describe_unknown_format(file)}")

    def _read_with_plugin(self, name: str, file: CorpusFile) -> ParsedFile:
        try:
            parsed_file = _run_reader(self._plugins[name], file)
        except LabelError:
            raise
        except Exception as error:  # a plugin may raise any exception
            raise InputError(
                _format_plugin_failure(file, name, "could not read it", error)
            ) from None
        self._used_plugins.add(name)
        return parsed_file


def has_plugin_suffix(file_name: str) -> bool:
    """Return whether a plugin accepts this suffix. CoNLL, TBF and .txt are left to the scorer."""
    if file_name.lower().endswith((".conll", ".tbf", ".txt")):
        return False
    for name in CORPUS_READERS.list_plugin_names():
        with suppress(InputError):  # a plugin that fails to import accepts no file
            if CORPUS_READERS[name].accepts_suffix(file_name):
                return True
    return False


def _run_reader(reader: CorpusReader, file: CorpusFile) -> ParsedFile:
    result = reader.read(file)
    is_one_document = not isinstance(result, Iterable)
    raw_documents = result if isinstance(result, Iterable) else [result]
    documents = [_validate_document(document, file) for document in raw_documents]
    # A plain SourceFile releases the XML tree that CorpusFile caches.
    return ParsedFile(SourceFile(file.path, file.location, file.open), documents, is_one_document)


def _validate_document(document: object, file: CorpusFile) -> Document:
    if not isinstance(document, Document):
        raise TypeError(f"expected a newstune.Document, got {type(document).__name__}")
    if not isinstance(document.id, str):
        raise TypeError(f"the document id must be a str, got {document.id!r}")
    location = f"{file.location}, document {document.id}"
    check_document_strings(document, file.location)
    if not document.segments:
        raise InputError(f"{location}: the document has no sentences")
    return normalize_labels(document, file.labels, location)


def _get_unique_plugin(plugins: Sequence[str], file: SourceFile) -> str | None:
    if len(plugins) > 1:
        names = " and ".join(map(repr, plugins))
        raise InputError(
            f"{file.location}: the corpus readers {names} both accept it. Uninstall one."
        )
    return plugins[0] if plugins else None


def _format_plugin_failure(file: SourceFile, plugin: str, problem: str, error: Exception) -> str:
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return f"{file.location}: the corpus reader {plugin!r} {problem}: {cause}"


def _describe_unknown_format(file: CorpusFile) -> str:
    if file.name.lower().endswith(".event_nuggets.xml"):
        return "nuggets have no chains. Add the .event_hoppers.xml."
    if file.suffix == ".xml":
        return f"<{file.root.tag}> is not CAT, HiEve or KBP annotation"
    if file.suffix == ".tbf":
        return (
            "TBF contains no text, and its ID.txt or ID.xml files were not found. "
            "Pass a directory that contains both the TBF file and its source files."
        )
    if file.suffix in ARCHIVE_SUFFIXES:
        return "an archive. Unpack it first."
    return "unsupported file extension. Expected a corpus format such as .jsonl or .csv"
