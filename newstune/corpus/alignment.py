"""Transfer of gold content types between two corpora that share articles."""

import re
from collections import Counter
from dataclasses import replace

from newstune.core.document import Document, Sentence
from newstune.core.errors import InputError
from newstune.core.progress import log_notice
from newstune.corpus.corpus import Corpus
from newstune.corpus.document_groups import compute_fingerprint


def transfer_content_types(corpus: Corpus, labelled_corpus: Corpus) -> Corpus:
    """Return `corpus` with the content types of the articles that `labelled_corpus` also has.

    For example, NewsDiscourse labels 102 articles of KBP 2015. Articles are matched by fingerprint.

    Raises:
        InputError: If the corpora share no document.
    """
    sources_by_fingerprint = {
        compute_fingerprint(document): document for document in labelled_corpus.documents
    }
    documents = []
    aligned_count = 0
    for document in corpus.documents:
        source = sources_by_fingerprint.get(compute_fingerprint(document))
        if source is not None:
            document = _align_content_types(document, source)
            aligned_count += 1
        documents.append(document)
    if not aligned_count:
        raise InputError(
            f"{corpus.name} shares no document with {labelled_corpus.name}, "
            "so no gold content types can be copied"
        )
    log_notice(
        f"Copied gold content types for {aligned_count} documents from {labelled_corpus.name}"
    )
    return replace(corpus, documents=tuple(documents))


def _align_content_types(document: Document, source: Document) -> Document:
    """Give each sentence the content type that covers most of its letters in `source`.

    Sentences cannot be matched one to one, because the corpora segment the text differently.
    """
    sentence_letters = [_extract_letters(document, sentence) for sentence in document.sentences]
    letter_types = _assign_letter_types("".join(sentence_letters), source)
    sentences = []
    start = 0
    for sentence, letters in zip(document.sentences, sentence_letters, strict=True):
        end = start + len(letters)
        content_type = _find_most_common_type(letter_types[start:end])
        sentences.append(replace(sentence, content_type=content_type))
        start = end
    return replace(document, sentences=tuple(sentences))


def _extract_letters(document: Document, sentence: Sentence) -> str:
    """Return the sentence without whitespace, punctuation and XML entities, as those vary."""
    sentence_text = document.text[sentence.start : sentence.end].lower()
    return re.sub(r"&\w+;|\W", "", sentence_text)


def _assign_letter_types(all_letters: str, source: Document) -> list[str | None]:
    """Locate the sentences of `source` in `all_letters`, and return each letter's content type."""
    types: list[str | None] = [None] * len(all_letters)
    end = 0
    for sentence in source.sentences:
        letters = _extract_letters(source, sentence)
        start = all_letters.find(letters, end)
        if start >= 0:
            end = start + len(letters)
            types[start:end] = [sentence.content_type] * len(letters)
    return types


def _find_most_common_type(types: list[str | None]) -> str | None:
    type_counts = Counter(content_type for content_type in types if content_type)
    return max(type_counts, key=type_counts.__getitem__, default=None)
