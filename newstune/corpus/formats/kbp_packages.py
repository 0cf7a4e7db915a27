"""Reader for the LDC's packages as one corpus: KBP English news, and Rich ERE for training."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from newstune.core.document import Document, Span
from newstune.core.errors import InputError
from newstune.corpus.corpus import FORUM_DOMAIN, KBP_SOURCE
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.formats import ere
from newstune.corpus.formats.kbp_layout import RICH_ERE_SUBSET, is_news, select_subset
from newstune.corpus.source_files import ARCHIVE_SUFFIXES, SourceFile, sort_by_proximity

PUBLISHED_SIZES = {"2016": 85, "2017": 83}
"""The number of English news documents that Choubey et al. (2020) score."""

_SOURCE_SUFFIX = re.compile(r"(\.(mpdf|cmp|mp))?\.(xml|txt)$", re.IGNORECASE)

_SourcesById = Mapping[str, list[SourceFile]]


class _PackageDocument(NamedTuple):
    """A document, the location of its annotation file, and its KBP year or `RICH_ERE_SUBSET`."""

    document: Document
    location: str
    subset: str


def read_packages(
    files: Sequence[SourceFile], root_directory: Path, notes: ReadDiagnostics
) -> list[Document]:
    """Read the packages under `root_directory`.

    KBP 2015 and Rich ERE form the train split. Each later year is a test split.
    """
    sources = _index_sources(files)
    selected_files = _select_annotation_files(files, root_directory, notes)
    entries_by_id: dict[str, _PackageDocument] = {}
    # Rich ERE repeats some KBP documents. KBP is read first, so its annotation takes precedence.
    for file, subset in selected_files:
        if subset != RICH_ERE_SUBSET:
            _add_kbp_document(_read_document(file, subset, sources, notes), entries_by_id, notes)
    for file, subset in selected_files:
        if subset == RICH_ERE_SUBSET:
            _add_rich_ere_document(file, sources, entries_by_id, notes)
    _report_subset_sizes(Counter(entry.subset for entry in entries_by_id.values()), notes)
    _count_other_files(files, entries_by_id, notes)
    return [entry.document for entry in entries_by_id.values()]


def _is_annotation(file: SourceFile) -> bool:
    return bool(ere.ANNOTATION_SUFFIX.search(file.name))


def _strip_source_suffix(file: SourceFile) -> str:
    return _SOURCE_SUFFIX.sub("", file.name).lower()


def _index_sources(files: Iterable[SourceFile]) -> _SourcesById:
    sources = defaultdict(list)
    for file in files:
        if _SOURCE_SUFFIX.search(file.name) and not _is_annotation(file):
            sources[_strip_source_suffix(file)].append(file)
    return sources


def _select_annotation_files(
    files: Iterable[SourceFile], root_directory: Path, notes: ReadDiagnostics
) -> list[tuple[SourceFile, str]]:
    """Return each annotation file to read, with its subset."""
    outer_directories = [name.lower() for name in root_directory.parent.parts]
    selected_files = []
    for file in filter(_is_annotation, files):
        subset = select_subset(file, outer_directories, notes)
        if subset:
            selected_files.append((file, subset))
    return selected_files


def _add_kbp_document(
    entry: _PackageDocument, entries_by_id: dict[str, _PackageDocument], notes: ReadDiagnostics
) -> None:
    document_id = entry.document.id
    existing_entry = entries_by_id.get(document_id)
    if existing_entry is None:
        entries_by_id[document_id] = entry
    elif _have_same_annotation(existing_entry.document, entry.document):
        notes.count("Skipped", "documents that another package has too", entry.location)
    else:
        raise InputError(
            f"{entry.location}: another package has {document_id} with other content: "
            f"{existing_entry.location}. Keep one of the two packages in the directory."
        )


def _add_rich_ere_document(
    file: SourceFile,
    sources: _SourcesById,
    entries_by_id: dict[str, _PackageDocument],
    notes: ReadDiagnostics,
) -> None:
    document_id = ere.get_document_id(file)
    if document_id in entries_by_id or ere.get_source_id(document_id) in entries_by_id:
        notes.count("Skipped", "extra training documents that were already read", file.location)
        return
    try:
        entries_by_id[document_id] = _read_document(file, RICH_ERE_SUBSET, sources, notes)
    except InputError as error:
        notes.count("Skipped", "extra training documents that are broken", str(error))


def _read_document(
    file: SourceFile, subset: str, sources: _SourcesById, notes: ReadDiagnostics
) -> _PackageDocument:
    document_id = ere.get_document_id(file)
    source_id = ere.get_source_id(document_id)
    candidates = sources.get(document_id.lower()) or sources.get(source_id.lower())
    if not candidates:
        raise InputError(
            f"{file.location}: its source, {document_id}.xml or {document_id}.txt, was not found. "
            "If the source is a separate package, pass the directory that contains both packages."
        )
    document = ere.read_document(file, sort_by_proximity(candidates, file), notes)
    split = "train" if subset in ("2015", RICH_ERE_SUBSET) else subset
    domain = None if is_news(file) else FORUM_DOMAIN
    document = replace(document, split=split, source=KBP_SOURCE, domain=domain)
    return _PackageDocument(document, file.location, subset)


def _have_same_annotation(first: Document, second: Document) -> bool:
    return first.split == second.split and _summarize_mentions(first) == _summarize_mentions(second)


def _summarize_mentions(document: Document) -> list[tuple[tuple[Span, ...], int, str]]:
    mentions = document.mentions or ()
    return [(mention.spans, mention.chain, mention.normalized_type) for mention in mentions]


def _report_subset_sizes(sizes: Counter[str], notes: ReadDiagnostics) -> None:
    if sizes["2015"]:
        notes.add(f"KBP 2015: read {sizes['2015']} English news documents, for training")
    if sizes[RICH_ERE_SUBSET]:
        notes.add(
            f"Rich ERE: read {sizes[RICH_ERE_SUBSET]} more news and forum documents, for training"
        )
    for year, published_size in PUBLISHED_SIZES.items():
        message = f"KBP {year}: read {sizes[year]} English news documents"
        if sizes[year] == published_size:
            notes.add(f"{message}, as many as the published {published_size}")
        elif sizes[year]:
            notes.add(
                f"{message}, but the published scores are on {published_size}, "
                "so they are not comparable"
            )
        else:
            notes.add(
                f"KBP {year}: no documents found; the published scores are on {published_size}"
            )


def _count_other_files(
    files: Iterable[SourceFile], document_ids: Iterable[str], notes: ReadDiagnostics
) -> None:
    used_sources = {ere.get_source_id(document_id).lower() for document_id in document_ids}
    for file in files:
        if file.suffix in ARCHIVE_SUFFIXES:
            notes.count("Skipped", "archives, which must be unpacked to be read", file.location)
        elif not _is_annotation(file) and _strip_source_suffix(file) not in used_sources:
            description = "other files, such as sources without English news annotation"
            notes.count("Skipped", description, file.location, file.suffix)
