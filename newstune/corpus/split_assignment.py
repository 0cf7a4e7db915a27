"""Assignment of splits from file and directory names. Ambiguous names are rejected."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.source_files import SourceFile, count_shared_components
from newstune.corpus.split_names import (
    infer_splits_from_name,
    infer_splits_from_path,
    infer_splits_from_siblings,
)
from newstune.corpus.splits import find_directory_split, match_split_name, normalize_split_name

# A file such as `test_results.json` describes a split, and does not contain its documents.
_METADATA_NAME = re.compile(
    r"args|config|guide|instruction|metric|notes|prediction|report|requirements|result|score|stat",
    re.IGNORECASE,
)
_NAMING_HINT = "Name it train, dev or test, or give its documents a `split`."


@dataclass(frozen=True)
class ParsedFile:
    """A file with the documents that were parsed from it.

    Attributes:
        is_one_document: Whether the format has one file per document. The file name, such as
            `train_crash.xml`, is then a document id and does not imply a split.
    """

    file: SourceFile
    documents: Sequence[Document]
    is_one_document: bool = False

    @property
    def path_components(self) -> tuple[str, ...]:
        """The path components that may imply a split, from the corpus directory inwards."""
        directories = self.file.path.parent.parts
        return directories if self.is_one_document else (*directories, self.file.path.stem)

    @property
    def canonical_splits(self) -> set[str]:
        """The canonical split names of its documents."""
        return {
            normalize_split_name(document.split) for document in self.documents if document.split
        }


class _PathSplitResolver:
    """Infers splits from file paths, ignoring the leading directories that all files share."""

    def __init__(self, files: Sequence[ParsedFile]) -> None:
        self._common_prefix_length = count_shared_components(
            [file.path_components for file in files]
        )
        all_names = chain.from_iterable(self.get_distinct_components(file) for file in files)
        self._split_by_sibling_name = infer_splits_from_siblings(all_names)

    def get_distinct_components(self, file: ParsedFile) -> Sequence[str]:
        return file.path_components[self._common_prefix_length :]

    def infer_splits(self, file: ParsedFile) -> set[str]:
        return infer_splits_from_path(
            self.get_distinct_components(file), self._split_by_sibling_name
        )


def assign_splits(
    parsed_files: Sequence[ParsedFile], unread_files: Sequence[SourceFile], notes: ReadDiagnostics
) -> list[ParsedFile]:
    """Give each document without a split the split that the path of its file implies.

    Args:
        parsed_files: The files that were read.
        unread_files: The files in unsupported formats, whose names may also imply splits.
        notes: Collects the splits that were inferred from a word in a name, or defaulted.

    Raises:
        InputError: If a path is ambiguous, held-out documents could leak into training or tuning,
            or a split is only in an unread file.
    """
    unread_split_files = _find_unread_split_files(unread_files)
    resolver = _PathSplitResolver([*parsed_files, *unread_split_files])
    implied_splits = [resolver.infer_splits(file) for file in parsed_files]
    unread_splits = [resolver.infer_splits(file) for file in unread_split_files]
    # If all paths imply the same splits, like `test_run_1` and `test_run_2`, they assign none.
    names_differ = any(splits != implied_splits[0] for splits in implied_splits + unread_splits)

    assigned_files = []
    present_splits: set[str] = set()
    for file, splits in zip(parsed_files, implied_splits, strict=True):
        assigned_file = _apply_split(file, splits if names_differ else set(), notes)
        assigned_files.append(assigned_file)
        present_splits |= assigned_file.canonical_splits

    for file in assigned_files:
        if present_splits and file.documents and not file.canonical_splits:
            _check_usable_for_training(file, resolver, present_splits)
            notes.count("Used", "files without a split as training data", file.file.location)
    for file, splits in zip(unread_split_files, unread_splits, strict=True):
        _check_no_missing_split(file, splits - present_splits)
    return assigned_files


def _find_unread_split_files(unread_files: Iterable[SourceFile]) -> list[ParsedFile]:
    """Return the unread files whose paths suggest that they contain a split."""
    split_files = []
    for source in unread_files:
        file = ParsedFile(source, documents=())
        _corpus_directory, *names = file.path_components
        is_metadata = _METADATA_NAME.search(source.path.stem)
        if not is_metadata and any(infer_splits_from_name(name) for name in names):
            split_files.append(file)
    return split_files


def _apply_split(
    parsed_file: ParsedFile, implied_splits: set[str], notes: ReadDiagnostics
) -> ParsedFile:
    """Assign the split in `implied_splits` to the documents that have none."""
    if len(implied_splits) == 1:
        _check_no_leak(parsed_file, min(implied_splits))
    if all(document.split for document in parsed_file.documents):
        return parsed_file
    split = _choose_split(parsed_file, implied_splits, notes)
    if not split:
        return parsed_file
    documents = [
        replace(document, split=document.split or split) for document in parsed_file.documents
    ]
    return replace(parsed_file, documents=documents)


def _choose_split(
    parsed_file: ParsedFile, implied_splits: set[str], notes: ReadDiagnostics
) -> str | None:
    """Return an exact split name as spelled, such as `validation`, or else the canonical name."""
    location = parsed_file.file.location
    if len(implied_splits) > 1:
        raise InputError(
            f"{location}: the path implies both {' and '.join(sorted(implied_splits))}. "
            f"{_NAMING_HINT}"
        )
    exact_name = find_directory_split(parsed_file.path_components)
    if not implied_splits or (exact_name and normalize_split_name(exact_name) in implied_splits):
        return exact_name
    (split,) = implied_splits
    notes.count("Inferred the split of", "files from a word in their names", location, split)
    return split


def _check_no_leak(parsed_file: ParsedFile, implied_split: str) -> None:
    """Reject a file with a held-out name whose documents would be used for training or tuning."""
    if parsed_file.is_one_document or implied_split == "train":
        return
    forbidden_splits = {"train", "dev"} if implied_split == "test" else {"train"}
    leaking_splits = parsed_file.canonical_splits & forbidden_splits
    # A name such as `test_corpus` may denote a complete corpus, which contains all splits.
    has_exact_name = match_split_name(parsed_file.file.path.stem) is not None
    is_whole_corpus = implied_split in parsed_file.canonical_splits and not has_exact_name
    if leaking_splits and not is_whole_corpus:
        raise InputError(
            f"{parsed_file.file.location}: the path implies the {implied_split} split, "
            f"but some documents have split={min(leaking_splits)}. "
            "Rename the file, or fix their `split`."
        )


def _check_usable_for_training(
    parsed_file: ParsedFile, resolver: _PathSplitResolver, present_splits: set[str]
) -> None:
    """Reject a file without a split if a train split exists or its path contains `test`."""
    components = resolver.get_distinct_components(parsed_file)
    may_be_test = any("test" in name.lower() for name in components)
    if "train" in present_splits or may_be_test:
        raise InputError(
            f"{parsed_file.file.location}: other files have a split, but this one has none. "
            f"{_NAMING_HINT}"
        )


def _check_no_missing_split(unread_file: ParsedFile, missing_splits: set[str]) -> None:
    if missing_splits:
        raise InputError(
            f"{unread_file.file.location}: the path implies the {min(missing_splits)} split, "
            "but the format is not supported. "
            "Save it as JSON Lines or CSV, or move it out of the corpus."
        )
