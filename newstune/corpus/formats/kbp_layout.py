"""Inference of a file's year, language and genre from its path in the LDC's packages."""

import re
from collections.abc import Iterable, Sequence

from newstune.core.errors import InputError
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.formats import ere
from newstune.corpus.source_files import SourceFile

RICH_ERE_SUBSET = "extra"
"""The subset name of Rich ERE's training packages. The other subsets are KBP's years."""

_PILOT_SUBSET = "pilot"
# The directory name pattern of each subset. The first match takes precedence.
_SUBSET_PATTERNS = {
    _PILOT_SUBSET: r"(?<![a-z])pilot(?![a-z])|ldc2016e60",
    RICH_ERE_SUBSET: r"ldc2015e(29|68|78)|ldc2016e31|rich_ere_english_training",
    "2014": r"^2014$",
    "2015": r"^2015$|ldc2020t13|ldc2015e73|ldc2015r26",
    "2016": r"^2016$|ldc2016e7[23]",
    "2017": r"^2017$|ldc2017e5[45]",
}
_YEAR_PATTERN = re.compile(r"kbp[ _-]?(?P<year>201[567])(?![ _-]*(20)?1\d)")  # not a range of years
_LANGUAGES = {"cmn": "Chinese", "chinese": "Chinese", "spa": "Spanish", "spanish": "Spanish"}
_OTHER_LANGUAGE_PACKAGES = {
    "ldc2015e105": "Chinese",
    "ldc2015e112": "Chinese",
    "ldc2015e107": "Spanish",
    "ldc2016e34": "Spanish",
}
_NEWS_NAME = re.compile(r"AFP|APW|CNA|LTW|NYT|WPB|XIN|ENG_NW", re.IGNORECASE)


def select_subset(
    file: SourceFile, outer_directories: Sequence[str], notes: ReadDiagnostics
) -> str | None:
    """Return the subset of an annotation file: its KBP year, or `RICH_ERE_SUBSET`.

    Args:
        file: The annotation file.
        outer_directories: The directories above the corpus, used if none inside it has a subset.
        notes: Collects the skipped files.

    Returns:
        None if the file is skipped: it is not English, or is a KBP pilot, 2014 or forum document.

    Raises:
        InputError: If no directory identifies the subset.
    """
    language = _detect_non_english_language(file)
    if language:
        notes.count("Skipped", "documents that are not English", file.location, language)
        return None
    subset = _infer_subset(file.directory_names) or _infer_subset(outer_directories)
    if subset == RICH_ERE_SUBSET:
        return subset
    if subset == _PILOT_SUBSET or ere.get_document_id(file).lower().endswith("-kbp"):
        notes.count("Skipped", "documents of the 2016 pilot set", file.location)
        return None
    if subset == "2014":
        notes.count("Skipped", "documents of 2014, whose task had no coreference", file.location)
        return None
    if not is_news(file):
        notes.count("Skipped", "discussion forum documents", file.location)
        return None
    if subset is None:
        raise InputError(
            f"{file.location}: no parent directory identifies its package or year. Put it in a "
            "directory with its LDC catalogue id, such as LDC2015E29, or named 2015, 2016 or 2017."
        )
    return subset


def is_news(file: SourceFile) -> bool:
    """Return whether `file` is newswire (`nw`), as opposed to a discussion forum (`df`)."""
    for directory in reversed(file.directory_names):
        if directory in ("nw", "df"):
            return directory == "nw"
    return bool(_NEWS_NAME.match(file.name)) or b'source_type="newswire"' in file.read()


def _infer_subset(directories: Sequence[str]) -> str | None:
    """Return the subset of the innermost matching directory. Packages may include earlier years."""
    for directory in reversed(directories):
        for subset, pattern in _SUBSET_PATTERNS.items():
            if re.search(pattern, directory):
                return subset
        year_match = _YEAR_PATTERN.search(directory)
        if year_match:
            return year_match["year"]
    return None


def _detect_non_english_language(file: SourceFile) -> str | None:
    """Return a non-English language, from the innermost directory or an id like `SPA_NW_1`."""
    id_prefixes = file.name.lower().split("_")[:2]
    directory_language = _find_non_english_language(reversed(file.directory_names))
    return directory_language or _find_non_english_language(id_prefixes)


def _find_non_english_language(names: Iterable[str]) -> str | None:
    for name in names:
        if name in ("eng", "english"):
            return None
        package, _, _ = name.partition("_")
        language = _LANGUAGES.get(name) or _OTHER_LANGUAGE_PACKAGES.get(package)
        if language:
            return language
    return None
