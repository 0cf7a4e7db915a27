"""A profiler's errors: a confusion matrix, and the sentences in each of its cells."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

from newstune.core.content_types import CONTENT_TYPE_DESCRIPTIONS, CONTENT_TYPES
from newstune.core.document import Document

MAX_MATRIX_LABELS: Final = 30
MAX_SENTENCES_PER_CELL: Final = 25
_MAX_SENTENCES_PER_PAGE: Final = 3000  # over all cells
_CONTEXT_CHARACTERS: Final = 300


@dataclass(frozen=True)
class LabelledSentence:
    """A sentence with its gold and predicted labels.

    Attributes:
        segment_index: Its index in `document.segments`.
        confidence: The probability of the `predicted` label.
    """

    document: Document
    segment_index: int
    gold: str
    predicted: str
    confidence: float

    def get_text(self, offset: int = 0) -> str:
        """Return the sentence's text, or that of its neighbour at `offset`, truncated or empty."""
        segments = self.document.segments
        if not 0 <= self.segment_index + offset < len(segments):
            return ""
        start, end = segments[self.segment_index + offset]
        if offset < 0:
            start = max(start, end - _CONTEXT_CHARACTERS)
        if offset > 0:
            end = min(end, start + _CONTEXT_CHARACTERS)
        return self.document.text[start:end]


class SentenceErrors:
    """A profiler's errors on a set of sentences, for the error report.

    Attributes:
        sentence_count: The number of sentences.
        errors: The misclassified sentences, most confident first.
        cells: The sentences by gold and predicted label, most confident first.
        labels: The labels of the matrix: those that occur, limited to the `MAX_MATRIX_LABELS` with
            the most errors.
        omitted_label_count: The number of labels beyond that limit.
        sentences_per_cell: The maximum number of sentences displayed for one cell.
        label_descriptions: The description of each built-in content type. Empty for custom labels.
    """

    def __init__(self, classes: Sequence[str], sentences: Sequence[LabelledSentence]) -> None:
        sorted_sentences = sorted(sentences, key=lambda sentence: sentence.confidence, reverse=True)
        self.sentence_count = len(sentences)
        self.errors = [
            sentence for sentence in sorted_sentences if sentence.gold != sentence.predicted
        ]
        self.cells: dict[tuple[str, str], list[LabelledSentence]] = defaultdict(list)
        for sentence in sorted_sentences:
            self.cells[sentence.gold, sentence.predicted].append(sentence)

        errors_by_label: Counter[str] = Counter()
        for (gold, predicted), cell_sentences in self.cells.items():
            error_count = len(cell_sentences) if gold != predicted else 0
            errors_by_label.update({gold: error_count, predicted: error_count})
        displayed_labels = dict(errors_by_label.most_common(MAX_MATRIX_LABELS))
        self.labels = [label for label in classes if label in displayed_labels]
        self.omitted_label_count = len(errors_by_label) - len(displayed_labels)
        cell_count = sum(
            gold in displayed_labels and predicted in displayed_labels
            for gold, predicted in self.cells
        )
        self.sentences_per_cell = min(
            MAX_SENTENCES_PER_CELL, _MAX_SENTENCES_PER_PAGE // max(cell_count, 1)
        )
        self.label_descriptions = (
            CONTENT_TYPE_DESCRIPTIONS if tuple(classes) == tuple(CONTENT_TYPES) else {}
        )
