"""The interface of built-in and plugin corpus readers, and their registry."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from xml.etree.ElementTree import Element

from newstune.core.document import Document
from newstune.core.labels import LabelSet
from newstune.core.registry import Registry
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.source_files import SourceFile


@dataclass(frozen=True)
class CorpusFile(SourceFile):
    """The file that is passed to a `CorpusReader`. Most readers need only `text()` and `name`.

    Attributes:
        labels: The valid sentence labels. Labels are always validated after reading, but a reader
            that calls `labels.read(text, place)` can report the line of an invalid one.
        notes: Collects diagnostics about the data that the reader ignores.
    """

    labels: LabelSet
    notes: ReadDiagnostics

    @cached_property
    def root(self) -> Element:
        """The root element of an XML file, parsed once and shared by all readers."""
        return self.parse_xml()


@dataclass(frozen=True)
class CorpusReader:
    """A reader for a format with self-contained files, which may be compressed or in a zip archive.

    Example:
        A file that has the headline, then `label: sentence` lines:

            def read_story(file):
                headline, *lines = file.text().splitlines()
                pairs = [line.split(": ", 1) for line in lines]
                sentences = [(text, label) for label, text in pairs]
                return from_sentences(file.name, headline, sentences)

            STORIES = CorpusReader(endings=[".story"], read=read_story)

    Attributes:
        endings: The file extensions, which are matched case-insensitively.
        read: Returns the documents of a file. Those without a split get the one that the file
            name or directory implies. If it returns one `Document`, not a list, only the
            directory is used.
        recognizes: Returns whether a file with one of the extensions is in this format. A plugin
            that recognizes a file takes precedence over the built-in readers. If None, a plugin
            gets a file with a built-in extension, such as `.json`, only if it is in no built-in
            format.

    Raises:
        ValueError: If `endings` is empty or is a string.
    """

    endings: Sequence[str]
    read: Callable[[CorpusFile], Document | Iterable[Document]]
    recognizes: Callable[[CorpusFile], bool] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.endings, str) or not self.endings:
            raise ValueError(f"endings must be a list such as ['.story'], got {self.endings!r}")

    def accepts_suffix(self, name: str) -> bool:
        """Return whether the file name `name` ends with one of `endings`."""
        return any(name.lower().endswith(suffix.lower()) for suffix in self.endings)

    def accepts_file(self, file: CorpusFile) -> bool:
        """Return whether `file` has one of `endings` and passes `recognizes`, if that is set."""
        if not self.accepts_suffix(file.name):
            return False
        return self.recognizes is None or bool(self.recognizes(file))


CORPUS_READERS = Registry(
    "corpus_readers",
    CorpusReader,
    {
        "cat": "newstune.corpus.formats.cat:READER",
        "hieve": "newstune.corpus.formats.hieve:READER",
        "casie": "newstune.corpus.formats.casie:READER",
        "table": "newstune.corpus.formats.tables:READER",
        "jsonl": "newstune.corpus.formats.jsonl:READER",
    },
)
