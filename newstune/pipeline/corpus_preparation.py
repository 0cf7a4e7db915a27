"""Preparation of the corpus that a pipeline is trained on."""

from collections.abc import Iterable
from dataclasses import replace

from newstune.core.content_types import CONTENT_TYPES
from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.corpus.alignment import transfer_content_types
from newstune.corpus.corpus import Corpus
from newstune.corpus.loader import load_corpus
from newstune.pipeline.config import PipelineConfig


def prepare_corpus(corpus: Corpus, config: PipelineConfig) -> Corpus:
    """Return `corpus` with splits, and with `content_types_from` and `train_on_dev` applied."""
    corpus = corpus.with_splits()
    if config.content_types_from:
        corpus = transfer_content_types(corpus, load_corpus(config.content_types_from))
    if not config.train_on_dev:
        return corpus
    train_split = corpus.resolve_split_name("train")
    dev_ids = {document.id for document in corpus.split("dev")}
    documents = [
        replace(document, split=train_split) if document.id in dev_ids else document
        for document in corpus
    ]
    return replace(corpus, documents=tuple(documents))


def has_sentence_labels(documents: Iterable[Document]) -> bool:
    return any(sentence.content_type for document in documents for sentence in document.sentences)


def check_content_types(documents: Iterable[Document], location: str) -> None:
    """Raise `InputError` if a sentence label is not a content type, which the ILP's terms need."""
    for document in documents:
        for sentence in document.sentences:
            if sentence.content_type not in (None, *CONTENT_TYPES):
                raise InputError(
                    f"{location}, document {document.id}: {sentence.content_type!r} is not a "
                    f"content type ({', '.join(CONTENT_TYPES)}), which the ILP's terms need. "
                    "Fix it. Or, if the corpus has custom `labels`, give --profiler with a model "
                    "that was trained on content types."
                )
