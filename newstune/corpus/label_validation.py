"""Validation and normalization of sentence labels against a label set."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from newstune.core.document import Document
from newstune.core.labels import (
    ANY_LABELS,
    CONTENT_TYPE_SET,
    OPEN_LABEL_SET,
    ExpectedLabels,
    LabelError,
    LabelSet,
    format_label,
)


def read_with_label_set[Result](
    labels: ExpectedLabels, read: Callable[[LabelSet], Result]
) -> Result:
    """Call `read` with the label set that `labels` specifies, and return its result.

    With `ANY_LABELS`, the content types are tried first. If that fails, every label is kept
    verbatim. So `main` becomes M1 only if all other labels are content types too.
    """
    if labels is not ANY_LABELS:
        return read(LabelSet.from_labels(labels))
    try:
        return read(CONTENT_TYPE_SET)
    except LabelError:
        return read(OPEN_LABEL_SET)


def normalize_labels(document: Document, labels: LabelSet, location: str) -> Document:
    """Return `document` with each label spelled as in `labels`.

    Raises:
        LabelError: If a label is not in `labels`. The message starts with `location`.
    """
    used_labels = {sentence.content_type for sentence in document.sentences}
    if used_labels <= {None, *labels.names}:
        return document
    sentences = []
    for sentence_number, sentence in enumerate(document.sentences, 1):
        label = None
        if sentence.content_type is not None:
            raw_label = str(format_label(sentence.content_type))
            label = labels.read(raw_label, f"{location}, sentence {sentence_number}")
        sentences.append(replace(sentence, content_type=label))
    return replace(document, sentences=tuple(sentences))


def normalize_any_labels(document: Document) -> Document:
    """Return `document` with content type codes if all its labels have one, or else verbatim."""
    return read_with_label_set(
        ANY_LABELS, lambda labels: normalize_labels(document, labels, document.id)
    )


def collect_labels(documents: Iterable[Document]) -> list[str]:
    """Return the label of each labelled sentence, in order."""
    labels = []
    for document in documents:
        for sentence in document.sentences:
            if sentence.content_type is not None:
                labels.append(sentence.content_type)
    return labels
