"""Lookup of the corpus that a stored config or search refers to, verified by its hash."""

from collections.abc import Callable, Iterator
from pathlib import Path

from newstune.core.errors import InputError
from newstune.core.labels import ExpectedLabels
from newstune.core.progress import log_notice
from newstune.corpus.corpus import Corpus
from newstune.corpus.legacy_segmentation import iter_legacy_segmentations
from newstune.corpus.loader import load_corpus_quietly, log_notes
from newstune.storage.paths import (
    is_public_corpus_name,
    iter_candidate_paths,
    normalize_corpus_reference,
)


class CorpusChangedError(InputError):
    """A corpus does not have the hash that was recorded."""


def load_corpus_by_hash(
    name: str,
    digest: str | None,
    *,
    labels: ExpectedLabels = None,
    prepare: Callable[[Corpus], Corpus] = lambda corpus: corpus,
    option: str,
    base_directory: Path | None = None,
) -> Corpus:
    """Load the corpus that a stored config or model refers to, even if it has been moved.

    Args:
        name: The recorded name or path.
        digest: The recorded hash of the prepared corpus. If `name` does not load a corpus with
            this hash, the other candidate paths are tried. If None, only `name` is tried.
        labels: The valid sentence labels.
        prepare: Creates the splits that the hash covers.
        option: The option that overrides the corpus, such as `--corpus`, for error messages.
        base_directory: The directory of the export that refers to the corpus.

    Raises:
        InputError: If the corpus is missing, cannot be read or has changed.
    """
    errors = []
    candidate_paths = _iter_candidates(name, base_directory, search_other_paths=digest is not None)
    for candidate_path in candidate_paths:
        try:
            corpus = prepare(load_corpus_quietly(candidate_path, labels))
            corpus = verify_corpus_hash(corpus, digest, option)
        except InputError as error:
            errors.append(error)
            continue
        if candidate_path != name:
            log_notice(f"Found the corpus {name} at {candidate_path}")
        log_notes(corpus)
        return corpus
    raise _build_lookup_error(name, errors, option)


def _corpus_exists(name: str) -> bool:
    return is_public_corpus_name(name) or Path(name).expanduser().exists()


def _iter_candidates(
    name: str, base_directory: Path | None, search_other_paths: bool
) -> Iterator[str]:
    if _corpus_exists(name):
        yield name
    if is_public_corpus_name(name) or not search_other_paths:
        return
    seen_paths = {normalize_corpus_reference(name)}
    for candidate_path in map(str, iter_candidate_paths(name, base_directory)):
        if candidate_path not in seen_paths:
            seen_paths.add(candidate_path)
            yield candidate_path


def _build_lookup_error(name: str, errors: list[InputError], option: str) -> InputError:
    """Build the error for a failed lookup from each candidate's error, most likely first."""
    hash_mismatches = [error for error in errors if isinstance(error, CorpusChangedError)]
    if _corpus_exists(name) and not isinstance(errors[0], CorpusChangedError):
        return InputError(
            f"{errors[0]}\nSo the corpus {name} cannot be read as it was recorded. "
            f"Fix it, or specify another with {option}."
        )
    if hash_mismatches:
        return hash_mismatches[0]
    lines = [f"The corpus {name} was not found. Specify its path with {option}."]
    if errors:
        lines.append(f"A corpus with the same name cannot be read: {errors[0]}")
    return InputError("\n".join(lines))


def verify_corpus_hash(corpus: Corpus, digest: str | None, option: str) -> Corpus:
    """Return the version of `corpus` that has the recorded hash `digest`.

    Raises:
        CorpusChangedError: If there is none. The message suggests `option` to accept the change.
    """
    recorded = restore_recorded_segmentation(corpus, digest)
    if digest is not None and digest != recorded.digest:
        raise CorpusChangedError(
            f"{corpus.name} has changed since the search, or is now read differently: its hash "
            f"is not the recorded one. To use the current version, pass it with {option}."
        )
    return recorded


def restore_recorded_segmentation(corpus: Corpus, digest: str | None) -> Corpus:
    """Return the version of `corpus` whose hash is `digest`, or `corpus` itself if there is none.

    An earlier format may have recorded the hash of other sentence boundaries. A config with such a
    hash trains on those sentences.
    """
    if digest is None or corpus.digest == digest:
        return corpus
    versions = iter_legacy_segmentations(corpus)
    return next((version for version in versions if version.digest == digest), corpus)
