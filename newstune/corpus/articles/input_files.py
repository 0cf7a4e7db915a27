"""Streaming input of the articles to annotate, from files, directories or standard input."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from newstune.core.errors import InputError
from newstune.core.progress import log_notice
from newstune.corpus.articles.format_detection import TABLE_SUFFIXES, ArticleResult, read_stream
from newstune.corpus.articles.stream import ArticleStream
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.directory_walk import walk_directory
from newstune.corpus.formats import jsonl
from newstune.corpus.source_files import (
    READ_ERRORS,
    UnknownFormatError,
    open_decompressed,
    strip_compression_suffix,
)

_ARTICLE_SUFFIXES = (".txt", ".xml", *jsonl.SUFFIXES, *TABLE_SUFFIXES)
_STDOUT_DESCRIPTOR = 1
_STDERR_DESCRIPTOR = 2


def read_articles(
    paths: Iterable[str | Path], detect_headline: bool = True
) -> Iterator[ArticleResult]:
    """Read articles one at a time. Diagnostics are logged after the last one.

    Args:
        paths: Files and directories. `-` is standard input.
        detect_headline: Whether the first line of a plain text may be its headline.

    Yields:
        Each article, or an `InputError` for an article or file that is invalid.
    """
    notes = ReadDiagnostics()
    for raw_path in paths:
        path = Path(raw_path).expanduser()
        if path.is_dir():
            yield from _read_directory(path, detect_headline, notes)
        elif _is_redirected_output(path):
            yield InputError(f"{path}: the output is redirected to this file, so it is not read")
        else:
            yield from _read_file(str(raw_path), detect_headline, notes)
    notes.log_messages()


def _read_directory(
    directory: Path, detect_headline: bool, notes: ReadDiagnostics
) -> Iterator[ArticleResult]:
    files = _list_article_files(directory, notes)
    has_articles = False
    for file in files:
        for result in _read_file(str(file), detect_headline, notes):
            if isinstance(result, UnknownFormatError) and len(files) > 1:
                log_notice(f"Not read: {result}")
            else:
                has_articles = True
                yield result
    if not has_articles:
        yield InputError(
            f"{directory}: the directory has no article in a .txt, .jsonl or .csv file"
        )


def _list_article_files(directory: Path, notes: ReadDiagnostics) -> list[Path]:
    files = []
    for file in walk_directory(directory):
        if _is_redirected_output(file):
            continue
        suffix = strip_compression_suffix(file).suffix.lower()
        if suffix not in _ARTICLE_SUFFIXES:
            notes.count("Skipped", "files that are not text, JSON or tables", str(file), suffix)
        elif suffix != ".txt" and file.is_file() and not file.stat().st_size:
            notes.count("Skipped", "empty files", str(file))  # such as a file that `| tee` created
        else:
            files.append(file)
    return files


def _is_redirected_output(path: Path) -> bool:
    """Return whether stdout or stderr of this process is redirected to `path`."""
    for descriptor in (_STDOUT_DESCRIPTOR, _STDERR_DESCRIPTOR):
        with suppress(OSError):
            if path.is_file() and os.path.samestat(path.stat(), os.fstat(descriptor)):
                return True
    return False


def _read_file(name: str, detect_headline: bool, notes: ReadDiagnostics) -> Iterator[ArticleResult]:
    try:
        if name == "-":
            yield from read_stream(ArticleStream("stdin", sys.stdin.buffer), detect_headline, notes)
            return
        path = Path(name).expanduser()
        is_compressed = strip_compression_suffix(path).name != path.name
        stored_size = path.stat().st_size if path.is_file() else None
        size = None if is_compressed else stored_size
        with (
            path.open("rb") as raw_stream,
            open_decompressed(raw_stream, name, stored_size) as file,
        ):
            yield from read_stream(ArticleStream(name, file, size), detect_headline, notes)
    except InputError as error:
        yield error
    except READ_ERRORS as error:
        reason = getattr(error, "strerror", None) or error
        yield InputError(f"{name}: {reason}")
