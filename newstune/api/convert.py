"""Conversion of a corpus, or one of its splits, to another file format."""

from pathlib import Path

from newstune.core.labels import ExpectedLabels
from newstune.corpus.directory_walk import walk_directory
from newstune.corpus.formats import ecb_sentences
from newstune.corpus.loader import load_corpus, locate_corpus
from newstune.corpus.writers import get_renderer, write_documents
from newstune.storage.overwrite_checks import check_output_file, is_recorded_output, record_output


def convert_corpus(
    corpus: str, output_path: Path, split: str | None = None, labels: ExpectedLabels = None
) -> None:
    """Write a corpus as JSON Lines, TBF or CoNLL.

    An existing file is replaced only if it is an unmodified output of an earlier conversion, or if
    the converted corpus contains all of its lines.

    Args:
        corpus: A corpus name, or the path of a directory, zip archive or file.
        output_path: The file to write. Its extension selects the format.
        split: The only split to write. By default the whole corpus is written.
        labels: Custom sentence labels, in place of the nine content types.

    Raises:
        InputError: If the corpus or extension is invalid, or `output_path` may not be replaced.
    """
    render = get_renderer(output_path)
    corpus_path = locate_corpus(corpus)
    source_path = (
        corpus_path.parent if ecb_sentences.is_sentence_list(corpus_path.name) else corpus_path
    )
    loaded_corpus = load_corpus(corpus, labels)

    def is_reproducible(existing_path: Path) -> bool:
        if is_recorded_output(existing_path):
            return True
        lines: set[bytes] = set()
        for rendered in render(loaded_corpus):
            lines.update(rendered.encode().splitlines())
        return lines.issuperset(existing_path.read_bytes().splitlines())

    input_paths = walk_directory(source_path) if source_path.is_dir() else [source_path]
    check_output_file(output_path, input_paths, is_reproducible)
    documents = loaded_corpus.get_or_create_split(split) if split else loaded_corpus.documents
    write_documents(documents, output_path)
    record_output(output_path)
