"""Sentence label sets: the nine content types, or custom labels."""

import ast
import difflib
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Annotated, Final

from pydantic import AfterValidator, BeforeValidator, TypeAdapter, ValidationError

from newstune.core.characters import is_blank, normalize_phrase
from newstune.core.content_types import CONTENT_TYPE_BY_NAME, CONTENT_TYPES, parse_content_type
from newstune.core.errors import InputError
from newstune.core.file_io import check_unicode

MAX_LABELS = 1000
CUSTOM_LABELS_HINT: Final = "For custom labels, give the setting `labels: [A, B]`, or --labels A B"

_MAX_LISTED_LABELS = 20
_LIST_PREFIXES = ("[", "{")
_MAX_LIST_LENGTH = 10_000  # characters
_WHOLE_NUMBER_AS_FLOAT = re.compile(r"(-?\d+)\.0")


class AnyLabels(Enum):
    """The type of `ANY_LABELS`."""

    ANY_LABELS = "any labels"


ANY_LABELS: Final = AnyLabels.ANY_LABELS
"""Accepts every label, for a command that does not use the labels of sentences."""

ExpectedLabels = Sequence[str] | AnyLabels | None
"""The labels that a caller expects. None means the nine content types."""


class LabelError(InputError):
    """A corpus has a label outside the label set that it was read with."""


def stringify_scalar(value: object) -> object:
    """Convert a number or a boolean to a string, as in JSON. Other values are unchanged."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value)
    return value


def format_label(value: object) -> object:
    """Convert a sentence's label to a string. A list becomes `['news']`, as in a CSV export."""
    if isinstance(value, str):
        return value
    return str(value) if isinstance(value, list | dict) else stringify_scalar(value)


def parse_label_list(text: str) -> list[str] | None:
    """Return the labels of `['news']`, `["news"]` or `{"choices": ["news"]}`, or else None."""
    if not text.startswith(_LIST_PREFIXES) or len(text) > _MAX_LIST_LENGTH:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # such as invalid escape sequences
            value = ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
        return None
    if isinstance(value, dict):
        value = value.get("choices")
    if not isinstance(value, list):
        return None
    if not all(isinstance(item, str | int | float) for item in value):
        return None
    return list(dict.fromkeys(str(stringify_scalar(item)).strip() for item in value))


def _coerce_labels(raw_value: object) -> object:
    """Convert labels to strings, since YAML parses `[1, true]` as an integer and a boolean."""
    if not isinstance(raw_value, list | tuple):
        return raw_value
    labels = []
    for value in raw_value:
        label = stringify_scalar(value)
        if not isinstance(label, str):
            raise ValueError(f"a label must be a string, got {value!r}. Put it in quotation marks.")
        labels.append(label.strip())
    return labels


def _validate_labels(labels: tuple[str, ...]) -> tuple[str, ...]:
    if not 2 <= len(labels) <= MAX_LABELS:
        raise ValueError(f"expected from 2 to {MAX_LABELS:,} labels, got {len(labels):,}")
    if "" in labels:
        raise ValueError("a label is empty. A sentence without a label is not annotated.")
    for index, label in enumerate(labels):
        if label in labels[:index]:
            raise ValueError(f"{label!r} is given twice")
    return labels


Labels = Annotated[
    tuple[str, ...], BeforeValidator(_coerce_labels), AfterValidator(_validate_labels)
]
"""The value of the setting `labels`."""


def _fold_label(label: str) -> str:
    folded = normalize_phrase(label.casefold())
    # pandas writes 1.0 for 1 in a column that has empty cells.
    number_match = _WHOLE_NUMBER_AS_FLOAT.fullmatch(folded)
    return number_match[1] if number_match else folded


class LabelSet:
    """Maps the label strings of a corpus file to a set of canonical labels.

    Attributes:
        names: The canonical labels. It is empty in the open set, which accepts any string.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        self._name_set = frozenset(names)
        self._match_cache: dict[str, str | None] = {}
        self._unwrap_cache: dict[str, str] = {}
        self._has_content_types = self._name_set.issuperset(CONTENT_TYPES)
        self._normalized_lookups = [
            (normalize, self._group_by_normalized_form(normalize))
            for normalize in (normalize_phrase, _fold_label)
        ]

    @staticmethod
    def from_labels(labels: Sequence[str] | None) -> LabelSet:
        """Validate the setting `labels`, and return its label set. None gives the content types.

        Raises:
            InputError: `labels` has too few or too many items, or an empty or repeated one.
        """
        if labels is None:
            return CONTENT_TYPE_SET
        try:
            return LabelSet(TypeAdapter(Labels).validate_python(labels))
        except ValidationError as error:
            raise InputError.from_validation("labels", error) from None

    @property
    def is_open(self) -> bool:
        return not self.names

    def find_label(self, text: str) -> str | None:
        """Return the label that matches `text`, or None if none or several match.

        An exact match has priority. Next, spaces, invisible characters and the Unicode normal form
        are ignored, and then the letter case too. Only a set with all nine content types accepts
        their aliases, such as `Main`.
        """
        if text in self._name_set:
            return text
        if self.is_open:
            return text.strip()
        if text not in self._match_cache:
            self._match_cache[text] = self._find_normalized(text)
        return self._match_cache[text]

    def _find_normalized(self, text: str) -> str | None:
        for normalize, labels_by_form in self._normalized_lookups:
            matches = labels_by_form.get(normalize(text))
            if matches:
                return matches[0] if len(matches) == 1 else None
        return parse_content_type(text) if self._has_content_types else None

    def contains_normalized(self, text: str) -> bool:
        """Return whether `text` equals a label, ignoring letter case and Unicode normal form."""
        return any(_fold_label(name) == _fold_label(text) for name in self.names)

    def unwrap_list(self, text: str) -> str:
        """Return the item of a one-item list, "" for an empty list, or else `text` unchanged."""
        if text in self._name_set or not text.startswith(_LIST_PREFIXES):
            return text
        if text not in self._unwrap_cache:
            labels = parse_label_list(text)
            is_single = labels is not None and len(labels) <= 1
            self._unwrap_cache[text] = "".join(labels or ()) if is_single else text
        return self._unwrap_cache[text]

    def read(self, text: str, place: str) -> str | None:
        """Return the label that matches `text`, or None if `text` is blank.

        Args:
            text: A label as it is written in a corpus file.
            place: The file and line that an error message names. Plugins may pass it by this name.

        Raises:
            InputError: `text` matches no label or several, or has half of a surrogate pair.
        """
        if text in self._name_set:
            return text
        text = self.unwrap_list(text)
        if is_blank(text):
            return None
        check_unicode(text, f"{place}: the label")
        label = self.find_label(text)
        if label is None:
            raise LabelError(f"{place}: {self._describe_unknown_label(text)}")
        return label

    def _group_by_normalized_form(self, normalize: Callable[[str], str]) -> dict[str, list[str]]:
        labels = defaultdict(list)
        for name in self.names:
            labels[normalize(name)].append(name)
        return dict(labels)

    def _describe_unknown_label(self, text: str) -> str:
        if parse_label_list(text):
            return f"a sentence takes one label, but this one has the list {text:.80}. Keep one."
        if self is CONTENT_TYPE_SET:
            close_matches = difflib.get_close_matches(text.lower(), CONTENT_TYPE_BY_NAME, n=1)
            hint = f" (did you mean {close_matches[0]!r}?)" if close_matches else ""
            codes = ", ".join(self.names)
            return f"content type {text!r:.80} is not one of {codes}{hint}. {CUSTOM_LABELS_HINT}"
        listed_labels = [repr(name) for name in self.names[:_MAX_LISTED_LABELS]]
        if len(self.names) > _MAX_LISTED_LABELS:
            listed_labels.append("...")
        return (
            f"the label {text!r:.80} is not one of {', '.join(listed_labels)}. Correct it, "
            "or add it to the setting `labels` (--labels)."
        )


CONTENT_TYPE_SET: Final = LabelSet(CONTENT_TYPES)
OPEN_LABEL_SET: Final = LabelSet(())
