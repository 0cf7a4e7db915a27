"""Tolerant matching of JSON keys: letter case, aliases, unknown keys and typos."""

import math
import re
from collections.abc import Collection, Iterable, Mapping

from newstune.core.characters import escape_surrogates
from newstune.core.errors import InputError
from newstune.core.file_io import check_unicode
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.splits import is_split_field

TEXT_KEYS = ("text", "maintext", "body", "articlebody", "articletext", "fulltext", "content")
"""The normalized keys that may contain an article's text. The first non-blank one is used."""

_MIN_LENGTH_FOR_ONE_TYPO = 3  # `uid` and `_id` do not mean `id`
_MIN_LENGTH_FOR_TWO_TYPOS = 9


def is_nan(value: object) -> bool:
    """Return whether `value` is NaN, which pandas writes for a missing value."""
    return isinstance(value, float) and math.isnan(value)


def normalize_key(name: str) -> str:
    """Lowercase `name` and remove separators, so that `Doc ID` and `doc_id` become `docid`."""
    return re.sub(r"[\W_]", "", name.lower())


def rename_text_key(record: Mapping[str, object]) -> Mapping[str, object]:
    """Return `record` with its text under `text`, if it is under another of `TEXT_KEYS`."""
    if _is_non_blank_string(record.get("text")):
        return record
    keys = {normalize_key(key): key for key, value in record.items() if _is_non_blank_string(value)}
    text_key = next((keys[name] for name in TEXT_KEYS if name in keys), None)
    if text_key is None:
        return record
    other_values = {
        key: record[key] for key in record if key != text_key and normalize_key(key) != "text"
    }
    return {**other_values, "text": record[text_key]}


def has_text_key(record: Iterable[str]) -> bool:
    return any(normalize_key(key) in TEXT_KEYS for key in record)


def _is_non_blank_string(value: object) -> bool:
    return isinstance(value, str) and value != "" and not value.isspace()


def filter_known_keys(
    record: Mapping[str, object],
    known_keys: Collection[str],
    location: str,
    notes: ReadDiagnostics,
    key_prefix: str = "",
) -> dict[str, object]:
    """Return the entries of `record` whose keys are known, in any letter case. NaN becomes None.

    Args:
        record: The JSON object.
        known_keys: The valid keys.
        location: The file and line, for messages.
        notes: Collects the unknown keys.
        key_prefix: The text before a key in messages, such as `mentions.`

    Raises:
        InputError: If a key is a likely typo of a missing known key, or a value is invalid Unicode.
    """
    values = {key: None if is_nan(value) else value for key, value in record.items()}
    known_values = {key: value for key, value in values.items() if key in known_keys}
    for key, value in values.items():
        if key in known_keys:
            continue
        canonical_key = _canonicalize_key(key, value)
        if canonical_key in known_keys and canonical_key not in known_values:
            known_values[canonical_key] = value
            continue
        missing_keys = set(known_keys) - {record_key.lower() for record_key in record}
        for missing_key in sorted(missing_keys):
            if _is_likely_typo(canonical_key, missing_key):
                raise InputError(
                    f"{location}: {key_prefix}{key}: unknown key: did you mean {missing_key!r}?"
                )
        display_key = escape_surrogates(f"{key_prefix}{key}")
        notes.count("Ignored", "values under unknown keys", location, display_key)
    for key, value in known_values.items():
        if isinstance(value, str):
            check_unicode(value, f"{location}: {key_prefix}{key}")
    return known_values


def _canonicalize_key(key: str, value: object) -> str:
    canonical_key = key.strip().lower().replace(" ", "_").replace("-", "_")
    return "split" if is_split_field(canonical_key, [value]) else canonical_key


def _is_likely_typo(actual_key: str, key: str) -> bool:
    from rapidfuzz.distance import DamerauLevenshtein  # deferred: most files have no unknown key

    return DamerauLevenshtein.distance(actual_key, key) <= _get_max_edit_distance(key)


def _get_max_edit_distance(key: str) -> int:
    if len(key) >= _MIN_LENGTH_FOR_TWO_TYPOS:
        return 2
    return 1 if len(key) >= _MIN_LENGTH_FOR_ONE_TYPO else 0
