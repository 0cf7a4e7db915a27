"""Mapping the header names of a sentence table to canonical columns."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby

from newstune.core.characters import escape_surrogates
from newstune.core.errors import InputError
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.formats.delimited import Row
from newstune.corpus.formats.json_keys import normalize_key
from newstune.corpus.splits import is_split_field

DOCUMENT_FIELDS = ("headline", "split", "group", "domain", "source")
COLUMN_ALIASES = {
    "document": ("document", "documentid", "doc", "docid", "article", "articleid", "id"),
    "sentence": ("sentence", "text", "sentencetext"),
    "content_type": ("contenttype", "label", "type", "labels", "accept"),
    "speech": ("speech",),
    "position": ("sentenceid", "sentid", "sentencenumber", "sentenceno", "sentenceindex"),
    "annotator": (
        "annotator",
        "annotatorid",
        "completedby",
        "sessionid",
        "workerid",
        "rater",
        "raterid",
        "coder",
        "coderid",
        "labeler",
        "labeller",
    ),
    "answer": ("answer",),
    **{name: (name,) for name in DOCUMENT_FIELDS},
}
"""The normalized header names of each canonical column, in order of precedence."""

EXPECTED_COLUMNS = "document, sentence, and content_type or speech"
_NUMBER = re.compile(r"(s|sent|sentence)?[ _-]?\d+([._-]\d+)*", re.IGNORECASE)

CellsByColumn = Mapping[str, Sequence[str]]
"""The cells of each column, keyed by its header name."""


def collect_column_names(rows: Iterable[Row]) -> list[str]:
    """Return the column names that occur in any row, in order of appearance."""
    names: dict[str, object] = {}
    for row in rows:
        names.update(row.cells)
    return list(names)


def find_matching_columns(header: Iterable[str], aliases: Sequence[str]) -> list[str]:
    """Return the header names that match one of `aliases`, in order of precedence."""
    matching_names = [name for name in header if normalize_key(name) in aliases]
    return sorted(matching_names, key=lambda name: aliases.index(normalize_key(name)))


def match_header(header: Collection[str], aliases: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Map each canonical column in `aliases` to its best header name, if there is one."""
    column_map = {}
    for column, column_aliases in aliases.items():
        names = find_matching_columns(header, column_aliases)
        if names:
            column_map[column] = names[0]
    return column_map


def is_sentence_table_header(header: Sequence[str]) -> bool:
    """Return whether `header` has document and sentence columns, and a label or speech column."""
    column_map = match_header(header, COLUMN_ALIASES)
    has_labels = "content_type" in column_map or "speech" in column_map
    return "document" in column_map and "sentence" in column_map and has_labels


def choose_columns(table: CellsByColumn, location: str, notes: ReadDiagnostics) -> dict[str, str]:
    """Map each canonical column to a header name, using the cells to resolve ambiguity.

    Raises:
        InputError: If no column contains sentences, or the document column is ambiguous.
    """
    column_map = match_header(table, COLUMN_ALIASES)
    if "sentence" not in column_map:
        raise InputError(f"{location}: rows share an id, so expected a column named `sentence`")
    header_choice = column_map["sentence"]
    column_map["sentence"] = _choose_sentence_column(table, location)
    if column_map["sentence"] != header_choice:
        column_map.setdefault("position", header_choice)
    for name, cells in table.items():
        if is_split_field(name, _drop_empty_cells(cells)):
            column_map.setdefault("split", name)
    unused_columns = [
        name for name in table if name not in column_map.values() and any(table[name])
    ]
    _check_document_column(table, unused_columns, location)
    for name in unused_columns:
        cell_count = len(_drop_empty_cells(table[name]))
        notes.count(
            "Ignored", "cells in unknown columns", location, escape_surrogates(name), cell_count
        )
    for name in find_matching_columns(unused_columns, ("id",)):
        column_map["row_id"] = name
    return column_map


def _drop_empty_cells(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _choose_sentence_column(table: CellsByColumn, location: str) -> str:
    """Return the column with the sentence text. `sentence` often contains only a number."""
    names = find_matching_columns(table, COLUMN_ALIASES["sentence"])
    phrase_columns = [name for name in names if _is_mostly_phrases(table[name])]
    non_numeric_columns = [name for name in names if not _is_mostly_numbers(table[name])]
    if not phrase_columns and not non_numeric_columns:
        raise InputError(
            f"{location}: the column {names[0]!r} contains numbers, not sentences. Name the column "
            f"with the sentences `text`. The columns are: {', '.join(table)}"
        )
    return (phrase_columns or non_numeric_columns)[0]


def _is_mostly_phrases(cells: Sequence[str]) -> bool:
    phrases = [cell for cell in cells if " " in cell]
    return 2 * len(phrases) > len(cells) and not _is_mostly_numbers(cells)


def _is_mostly_numbers(cells: Sequence[str]) -> bool:
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    return 2 * len(numbers) > len(cells)


def _check_document_column(
    table: CellsByColumn, unused_columns: Sequence[str], location: str
) -> None:
    """Reject a table in which another column could also be the document id."""
    name, *other_columns = find_matching_columns(table, COLUMN_ALIASES["document"])
    ids = table[name]
    if normalize_key(name) == "document":
        return
    if normalize_key(name) == "id":
        conflicting_columns = [
            column for column in unused_columns if _is_better_grouping(table[column], ids)
        ]
    else:
        document_columns = [column for column in other_columns if normalize_key(column) != "id"]
        conflicting_columns = [
            column for column in document_columns if not _have_same_partition(ids, table[column])
        ]
    if conflicting_columns:
        raise InputError(
            f"{location}: the columns {name!r} and {' and '.join(map(repr, conflicting_columns))} "
            "group the rows in different ways. "
            "Rename the one with the article id to `document`."
        )


def _is_better_grouping(cells: Sequence[str], ids: Sequence[str]) -> bool:
    """Return whether `ids` may be row numbers, either global or restarting per run of `cells`."""
    if not _has_repeats(ids):
        return _has_repeats(cells)
    forms_groups = _has_repeats(cells) and len(set(cells)) > 1
    return forms_groups and _are_groups_contiguous(cells) and not _are_groups_contiguous(ids)


def _has_repeats(cells: Sequence[str]) -> bool:
    return len(set(cells)) < len(cells)


def _are_groups_contiguous(cells: Sequence[str]) -> bool:
    """Return whether equal cells are always adjacent."""
    runs = [value for value, _ in groupby(cells)]
    return not _has_repeats(runs)


def _have_same_partition(first: Sequence[str], second: Sequence[str]) -> bool:
    pairs = set(zip(first, second, strict=True))
    return len(set(first)) == len(set(second)) == len(pairs)
