"""Writing documents as JSON Lines, TBF or CoNLL."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.file_io import atomic_write
from newstune.corpus.document_builder import check_document_strings
from newstune.corpus.formats import conll, jsonl, tbf
from newstune.storage.overwrite_checks import check_output_file

RENDERERS = {
    ".jsonl": jsonl.render_documents,
    ".tbf": tbf.render_documents,
    ".conll": conll.render_documents,
}


def get_renderer(path: Path) -> Callable[[Iterable[Document]], Iterator[str]]:
    """Return the function that serializes documents in the format of the suffix of `path`."""
    suffix = path.suffix.lower()
    if suffix not in RENDERERS:
        raise InputError(
            f"{path}: the extension must be one of {', '.join(RENDERERS)}, got {suffix!r}"
        )
    return RENDERERS[suffix]


def write_documents(documents: Iterable[Document], path: str | Path) -> None:
    """Write documents to a file, atomically replacing any existing file.

    Args:
        documents: The documents, or a loaded corpus.
        path: The output file. Its extension selects the format: `.jsonl`, `.tbf` or `.conll`.

    Raises:
        InputError: If the extension is not supported, `path` is not a valid output file, or a
            document contains an unpaired surrogate.
    """
    path = Path(path).expanduser()
    render = get_renderer(path)
    check_output_file(path, (), is_replaceable=Path.is_file)
    with atomic_write(path) as temp_path, temp_path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(render(_validate_documents(documents, path)))


def _validate_documents(documents: Iterable[Document], path: Path) -> Iterator[Document]:
    for document in documents:
        check_document_strings(document, str(path))
        yield document
