"""Handling of annotation tool exports: rejected rows, and one row per annotator."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from newstune.core.errors import InputError
from newstune.core.labels import LabelSet
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.formats.delimited import Row
from newstune.corpus.formats.sentence_rows import SentenceRow

_REJECTING_ANSWERS = ("reject", "ignore")
_ANNOTATOR_COUNTS = range(2, 6)
_MIN_REPEATED_FRACTION = 0.9


def is_rejected(answer: object) -> bool:
    """Return whether Prodigy's `answer` field marks a row as rejected or ignored."""
    return isinstance(answer, str) and answer.strip().lower() in _REJECTING_ANSWERS


def count_rejected_row(answer: str, location: str, notes: ReadDiagnostics) -> None:
    notes.count("Ignored", "rows by their `answer`", location, answer.strip().lower())


def drop_rejected_records(records: Iterable[Row], notes: ReadDiagnostics) -> Iterator[Row]:
    """Yield the JSON records of whole documents, except those that their annotator rejected."""
    for record in records:
        answer = record.cells.get("answer")
        if is_rejected(answer):
            count_rejected_row(str(answer), record.location, notes)
        else:
            yield record


def merge_repeated_rows(
    rows: Sequence[SentenceRow], labels: LabelSet | None, notes: ReadDiagnostics
) -> Sequence[SentenceRow]:
    """Merge the rows that annotate the same sentence into one row.

    An article may repeat a sentence, so equal text alone does not merge two rows. They must also
    have the same sentence number or row id, or different annotators.

    Args:
        rows: All rows of the table.
        labels: The label set of the rows, or None to skip the agreement check.
        notes: Collects the counts of merged and repeated rows.

    Raises:
        InputError: If two annotations of one sentence disagree.
    """
    text_counts = Counter((row.document, row.text) for row in rows)
    if len(text_counts) == len(rows):
        return rows
    indices = [index for index, row in enumerate(rows) if text_counts[row.document, row.text] > 1]
    remaining_rows = dict(enumerate(rows))
    first_indices: dict[Hashable, int] = {}
    for index, key in zip(indices, _identify_sentences(rows, indices), strict=True):
        first_index = first_indices.setdefault(key, index)
        if first_index != index:
            row = remaining_rows.pop(index)
            remaining_rows[first_index] = _merge_rows(remaining_rows[first_index], row, labels)
            notes.count("Merged", "rows that annotate a sentence again", row.location)
    unmerged_rows = [remaining_rows[index] for index in first_indices.values()]
    _check_unmerged_repeats(unmerged_rows, len(text_counts), labels, notes)
    return list(remaining_rows.values())


def _merge_rows(first: SentenceRow, second: SentenceRow, labels: LabelSet | None) -> SentenceRow:
    if labels is not None:
        _check_agreement(first, second, labels)
    return first._replace(label=first.label or second.label, speech=first.speech or second.speech)


def _identify_sentences(rows: Sequence[SentenceRow], indices: Sequence[int]) -> Sequence[Hashable]:
    """Return a key for the row at each index, which the annotations of one sentence share."""
    by_position = _identify_by_number(rows, [row.position for row in rows], indices)
    by_row_id = _identify_by_number(rows, [row.row_id for row in rows], indices)
    for keys in (by_position, by_row_id):
        if len(set(keys)) < len(keys):
            return keys
    if by_position:
        return by_position
    occurrence_counts: Counter[Hashable] = Counter()
    by_occurrence = []
    for index in indices:
        row = rows[index]
        sentence = (row.document, row.text)
        occurrence_counts[sentence, row.annotator] += 1
        by_occurrence.append((sentence, occurrence_counts[sentence, row.annotator]))
    return by_occurrence


def _identify_by_number(
    rows: Sequence[SentenceRow], numbers: Sequence[str], indices: Sequence[int]
) -> Sequence[Hashable]:
    """Return (document, number) for each index, or [] unless each such pair has a unique text."""
    if not all(numbers):
        return []
    texts: dict[tuple[str, str], str] = {}
    for row, number in zip(rows, numbers, strict=True):
        if texts.setdefault((row.document, number), row.text) != row.text:
            return []
    return [(rows[index].document, numbers[index]) for index in indices]


def _check_unmerged_repeats(
    rows: Sequence[SentenceRow],
    distinct_count: int,
    labels: LabelSet | None,
    notes: ReadDiagnostics,
) -> None:
    """Count repeated sentences, and check their agreement if they look like one row per annotator.

    That is the case if nearly all of the table's `distinct_count` sentences repeat equally often.
    """
    rows_by_sentence = defaultdict(list)
    for row in rows:
        rows_by_sentence[row.document, row.text].append(row)
    ((row_count, sentence_count),) = Counter(map(len, rows_by_sentence.values())).most_common(1)
    has_row_per_annotator = (
        row_count in _ANNOTATOR_COUNTS and sentence_count >= _MIN_REPEATED_FRACTION * distinct_count
    )
    for first, *repeats in rows_by_sentence.values():
        for row in repeats:
            if has_row_per_annotator and labels is not None:
                _check_agreement(first, row, labels)
            notes.count("Kept", "rows that repeat a sentence of their document", row.location)


def _check_agreement(first: SentenceRow, second: SentenceRow, labels: LabelSet) -> None:
    if (
        first.label
        and second.label
        and labels.find_label(first.label) != labels.find_label(second.label)
    ):
        difference = f"the label {second.label!r} here and {first.label!r}"
    elif first.speech and second.speech and first.speech.lower() != second.speech.lower():
        difference = f"speech {second.speech!r} here and {first.speech!r}"
    else:
        return
    raise InputError(
        f"{second.location}: the sentence {second.text!r:.60} of document {second.document} is "
        f"repeated, with {difference} at {first.location}. "
        "The table seems to have one row for each annotator. "
        "Keep one annotator's rows, or one agreed label for each sentence."
    )
