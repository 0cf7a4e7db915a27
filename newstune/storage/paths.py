"""Portable paths in exports: stored as relative paths, and resolved on the machine that reads them.

In memory a path is absolute. An export stores only the part below the common ancestor of the path
and the export, such as `data/news.csv`. Pass the export's directory as `base_directory` to
`Config.dump` and `Config.parse` to convert the fields of type `LocalPath` or `CorpusName`.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Final

from pydantic import AfterValidator, PlainSerializer, SerializationInfo, ValidationInfo

from newstune.core.file_io import get_cache_directory, write_text

CORPUS_NAMES: Final = ("sample", "newsdiscourse", "ecb-ceo", "hieve", "casie")
"""The names of the public corpora. They take precedence over files of the same name."""


def is_public_corpus_name(corpus: object) -> bool:
    """Return whether `corpus` is the name of a public corpus, and not a path or documents."""
    return isinstance(corpus, str) and corpus.lower() in CORPUS_NAMES


def is_search_directory(directory: Path) -> bool:
    """Return whether `directory` is the output directory of a search."""
    return (directory / "runs.jsonl").is_file()


def canonicalize_path(path: Path) -> Path:
    """Return the resolved path. A symlink keeps its name if its target has another extension."""
    resolved = path.resolve()
    has_other_suffix = resolved.is_file() and resolved.suffix != path.suffix
    return path.parent.resolve() / path.name if has_other_suffix else resolved


def normalize_corpus_reference(corpus: str | Path) -> str:
    """Return the name of a public corpus, or the absolute path of any other."""
    if is_public_corpus_name(corpus):
        return str(corpus).lower()
    return str(canonicalize_path(Path(corpus).expanduser()))


def to_portable_path(path: str, base_directory: Path) -> str:
    """Return the relative form of `path` that an export in `base_directory` stores.

    Corpus names and relative paths are unchanged. An absolute path is also recorded in the cache,
    so that it is still found if the export is moved on this machine.
    """
    if not Path(path).is_absolute():
        return path
    relative = _strip_common_ancestor(Path(path), base_directory.resolve()).as_posix()
    if is_public_corpus_name(relative):
        relative = f"./{relative}"
    with suppress(OSError):  # without a cache, the other candidate paths are still searched
        write_text(_get_records_directory(Path(path).name) / _hash_text(path), path)
    return relative


def _strip_common_ancestor(path: Path, base_directory: Path) -> Path:
    """Return `path` relative to its common ancestor with `base_directory`.

    The root and the ancestors of the home directory do not count as common, because the result
    would reveal the whole path.
    """
    common_ancestor = Path(os.path.commonpath([path.parent, base_directory]))
    home = Path.home()
    if common_ancestor not in home.parents and common_ancestor != common_ancestor.parent:
        return path.relative_to(common_ancestor)
    if home in path.parents:
        return path.relative_to(home)
    return Path(path.name)


def iter_candidate_paths(stored_path: str, base_directory: Path | None) -> Iterator[Path]:
    """Yield each existing file or directory that `stored_path` may refer to, most likely first.

    The results of `iter_exact_paths` come first. The rest are guesses that only a hash can confirm:
    paths that this machine exported under the same file name, and ever shorter suffixes of
    `stored_path`, down to the file name.
    """
    path = Path(stored_path).expanduser()
    lookup_directories = _list_lookup_directories(base_directory)
    guesses = _read_exported_paths(path.name)
    for start in range(1, len(path.parts)):
        guesses += [directory.joinpath(*path.parts[start:]) for directory in lookup_directories]
    candidates = [*iter_exact_paths(stored_path, base_directory), *guesses]
    return _filter_existing(candidates, base_directory)


def iter_exact_paths(stored_path: str, base_directory: Path | None) -> Iterator[Path]:
    """Yield each existing path that matches the whole of `stored_path`.

    The search order is `base_directory` and its ancestors, the working directory, `$NEWSTUNE_DATA`,
    the home directory, and the paths that this machine has exported.
    """
    path = Path(stored_path).expanduser()
    directories = [*_list_lookup_directories(base_directory), Path.home()]
    candidates = [directory / path for directory in directories]
    for exported_path in _read_exported_paths(path.name):
        if exported_path.parts[-len(path.parts) :] == path.parts:
            candidates.append(exported_path)
    return _filter_existing(candidates, base_directory)


def _list_lookup_directories(base_directory: Path | None) -> list[Path]:
    directories = [*_list_with_ancestors(base_directory), Path.cwd()]
    data_directory = os.environ.get("NEWSTUNE_DATA")
    return [*directories, Path(data_directory)] if data_directory else directories


def _list_with_ancestors(base_directory: Path | None) -> list[Path]:
    return [base_directory.resolve(), *base_directory.resolve().parents] if base_directory else []


def _filter_existing(candidates: list[Path], base_directory: Path | None) -> Iterator[Path]:
    """Yield the existing candidates, except search directories named after their corpus."""
    search_directories = set(filter(is_search_directory, _list_with_ancestors(base_directory)))
    for candidate in dict.fromkeys(candidates):
        if candidate.exists() and candidate.resolve() not in search_directories:
            yield canonicalize_path(candidate)


def _get_records_directory(name: str) -> Path:
    """Return the cache directory that records the exported paths with the file name `name`."""
    return get_cache_directory() / "paths" / _hash_text(name)


def _read_exported_paths(name: str) -> list[Path]:
    records = _get_records_directory(name).glob("[!.]*")
    newest_first = sorted(records, key=lambda record: -record.stat().st_mtime_ns)
    return [Path(record.read_text(encoding="utf-8")) for record in newest_first]


def _hash_text(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]


def get_base_directory(info: ValidationInfo | SerializationInfo) -> Path | None:
    """Return the `base_directory` of `Config.parse` or `dump`, in a validator or serializer."""
    return info.context if isinstance(info.context, Path) else None


def _serialize_path(path: str, info: SerializationInfo) -> str:
    base_directory = get_base_directory(info)
    return to_portable_path(path, base_directory) if base_directory else path


def _resolve_path(stored_path: str, info: ValidationInfo) -> str:
    base_directory = get_base_directory(info)
    if base_directory is None or Path(stored_path).is_absolute():
        return stored_path
    return str(next(iter_exact_paths(stored_path, base_directory), stored_path))


def _resolve_corpus_reference(stored_path: str, info: ValidationInfo) -> str:
    return stored_path if is_public_corpus_name(stored_path) else _resolve_path(stored_path, info)


LocalPath = Annotated[
    str, AfterValidator(_resolve_path), PlainSerializer(_serialize_path, return_type=str)
]
"""A file or directory. A path that is not found keeps its stored form, and fails on first use."""

CorpusName = Annotated[
    str,
    AfterValidator(_resolve_corpus_reference),
    PlainSerializer(_serialize_path, return_type=str),
]
"""A public corpus's name, or a `LocalPath`."""
