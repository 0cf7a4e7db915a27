"""Standoff formats, which store annotation and text in separate files: brat and TBF."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.labels import LabelSet
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import Annotation, wrap_input_errors
from newstune.corpus.formats import newsdiscourse, tbf
from newstune.corpus.formats.newswire import parse_ldc_source
from newstune.corpus.source_files import SourceFile, sort_by_proximity
from newstune.corpus.split_assignment import ParsedFile


@dataclass
class StandoffFiles:
    """The result of reading the standoff files of a corpus.

    Attributes:
        parsed_files: The files that yielded documents.
        consumed_locations: The location of every annotation and text file that was used.
    """

    parsed_files: list[ParsedFile] = field(default_factory=list)
    consumed_locations: set[str] = field(default_factory=set)


def read_standoff_files(
    files: Sequence[SourceFile], labels: LabelSet, notes: ReadDiagnostics
) -> StandoffFiles:
    """Read each brat or TBF annotation file whose text is among `files`."""
    standoff = StandoffFiles()
    for text_file, annotation_file in newsdiscourse.pair_files(files):
        document = newsdiscourse.read_document(text_file, annotation_file, labels, notes)
        standoff.parsed_files.append(ParsedFile(text_file, [document], is_one_document=True))
        standoff.consumed_locations.update([text_file.location, annotation_file.location])
    text_files = _index_text_files(files)
    for file in files:
        if text_files and file.suffix == ".tbf":
            _add_tbf_file(file, text_files, standoff, notes)
    return standoff


def _index_text_files(files: Sequence[SourceFile]) -> dict[str, list[SourceFile]]:
    texts = defaultdict(list)
    for file in files:
        if file.suffix in (".txt", ".xml"):
            texts[file.path.stem.lower()].append(file)
    return dict(texts)


def _add_tbf_file(
    file: SourceFile,
    texts: Mapping[str, list[SourceFile]],
    standoff: StandoffFiles,
    notes: ReadDiagnostics,
) -> None:
    annotations = tbf.parse_annotations(file.text(), file.location, notes)
    sources = {}
    for name in annotations:
        if name.lower() in texts:
            sources[name] = sort_by_proximity(texts[name.lower()], file)[0]
    if not sources:
        return
    documents = _attach_source_texts(annotations, sources, file.location)
    standoff.parsed_files.append(ParsedFile(file, documents))
    standoff.consumed_locations.add(file.location)
    standoff.consumed_locations.update(source.location for source in sources.values())


def _attach_source_texts(
    annotations: Mapping[str, Annotation], sources: Mapping[str, SourceFile], location: str
) -> list[Document]:
    has_subevents = any(annotation.subevents for annotation in annotations.values())
    documents = []
    for name, annotation in annotations.items():
        if name not in sources:
            raise InputError(f"{location}: the source text {name}.txt or .xml is missing")
        with wrap_input_errors(f"{location}, document {name}"):
            document = parse_ldc_source(name, sources[name].text(), annotation.mentions)
            if has_subevents:
                document = replace(document, subevents=annotation.subevents)
        documents.append(document)
    return documents
