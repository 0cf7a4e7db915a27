"""The exception for invalid user input, and the formatting of its messages."""

import difflib
from collections.abc import Iterable
from typing import Self

from pydantic import ValidationError
from pydantic_core import ErrorDetails

_MAX_LISTED_ERRORS = 20
# The messages of these error types already describe the value, so it is not appended.
_SELF_DESCRIBING_ERROR_TYPES = ("value_error", "json_invalid")


class InputError(Exception):
    """Invalid input that the user can fix, as opposed to a bug.

    The message names the file, the location and the cause, so commands print no traceback.
    """

    @classmethod
    def from_validation(cls, location: object, error: ValidationError) -> Self:
        """Create one error that lists pydantic's errors, each as `section -> key: message`."""
        lines = [_format_error_detail(detail) for detail in error.errors()[:_MAX_LISTED_ERRORS]]
        if error.error_count() > _MAX_LISTED_ERRORS:
            lines.append(f"and {error.error_count() - _MAX_LISTED_ERRORS} more")
        separator = " " if len(lines) == 1 else "\n  "
        return cls(f"{location}:{separator}{separator.join(lines)}")


def _format_error_detail(detail: ErrorDetails) -> str:
    message = detail["msg"].removeprefix("Value error, ")
    raw_value = detail["input"]
    if detail["type"] == "unexpected_keyword_argument":
        message = "unknown key"
    elif (
        isinstance(raw_value, int | float | str)
        and detail["type"] not in _SELF_DESCRIBING_ERROR_TYPES
    ):
        message += f", got {raw_value!r:.60}"
    key = " -> ".join(map(str, detail["loc"]))
    return f"{key}: {message}" if key else message


def get_first_line(error: object) -> str:
    """Return the first line of an error's message, for a message that quotes it."""
    return str(error).strip().partition("\n")[0]


def format_suggestion(word: str, choices: Iterable[str]) -> str:
    """Return a hint for a mistyped `word`: the closest of `choices`, or else all of them."""
    choices = list(choices)
    close_matches = difflib.get_close_matches(word.lower(), choices, n=1)
    if close_matches:
        return f"did you mean {close_matches[0]!r}?"
    return f"choose from {', '.join(choices)}"
