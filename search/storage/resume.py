"""The check whether a command resumes, extends or conflicts with the search in a directory."""

import time
import uuid
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from newstune.core.config import flatten_dict
from newstune.core.errors import InputError
from newstune.core.progress import log_notice
from newstune.search.settings.base import SearchConfig
from newstune.search.settings.defaults import SearchDefaults
from newstune.search.storage.filenames import (
    ERRORS_DIRECTORY,
    EXTENSION_FILE,
    RUNS_FILE,
    STATE_FILE,
)
from newstune.search.storage.legacy import are_equal_start_points
from newstune.search.storage.state import MUTABLE_SETTINGS, InputHashes, SearchState

_HASHED_PATHS = {"corpus", "problems", "profiler", "pairs", "triggers"}  # compared by hash
_NON_RESULT_FILES = {STATE_FILE, RUNS_FILE, ERRORS_DIRECTORY}


class _SettingChange(NamedTuple):
    key: str
    old: object
    new: object

    def __str__(self) -> str:
        return f"{self.key}: was {self.old}, now {self.new}"


class IncompatibleSearchError(InputError):
    """A search directory has results that the given settings would invalidate."""

    def __init__(self, message: str, changed_keys: Collection[str] = ()) -> None:
        super().__init__(message)
        self.has_changed_models = "models_and_mentions_hash" in changed_keys


def read_recorded_defaults(directory: Path) -> SearchDefaults | None:
    """Return the defaults that the search in `directory` started with, if it has results."""
    state = SearchState.read(directory)
    if state is None or not _has_results(directory):
        return None
    return SearchDefaults.parse(state.settings.get("defaults", {}), directory / STATE_FILE)


def _has_results(directory: Path) -> bool:
    return any(file.name not in _NON_RESULT_FILES for file in directory.glob("[!.]*"))


def open_state(
    directory: Path, settings: SearchConfig, input_hashes: InputHashes, metric: str | None = None
) -> SearchState:
    """Return the stored state if it matches, or write a new one if there are no results yet.

    Settings that extend the stored ones give a state with one more extension, not yet written.
    The settings of an unfinished extension give that extension's state.

    Args:
        directory: The search directory.
        settings: The settings of the current command.
        input_hashes: Identifies the corpus and the other inputs.
        metric: The score that a model search maximizes.

    Raises:
        IncompatibleSearchError: `settings` or `input_hashes` would invalidate existing results.
    """
    path = directory / STATE_FILE
    new_state = SearchState(
        id=uuid.uuid4().hex,
        started=time.time(),
        kind=settings.KIND,
        metric=metric,
        data=input_hashes,
        settings=settings.dump() | {"defaults": settings.defaults.dump()},
    )
    stored_state = SearchState.read(directory)
    if stored_state is None:
        new_state.write(directory)
        return new_state

    extending, invalidating = _classify_changes(stored_state, settings, input_hashes, path)
    if not extending and not invalidating:
        log_notice(f"Resuming the search in {directory}")
        return stored_state
    if not _has_results(directory):  # it failed before its first result
        (directory / RUNS_FILE).unlink(missing_ok=True)
        new_state.write(directory)
        return new_state
    if invalidating:
        raise IncompatibleSearchError(
            _format_changes(f"{directory} holds a search with other settings:", invalidating)
            + f"\nChoose another --out, or pass {path} as the settings file to resume it.",
            [change.key for change in invalidating],
        )

    pending_state = SearchState.read(directory, EXTENSION_FILE)
    pending_path = directory / EXTENSION_FILE
    if pending_state and _resumes_extension(pending_state, settings, input_hashes, pending_path):
        heading = f"Resuming the extension of the search in {directory}:"
        log_notice(_format_changes(heading, extending))
        return pending_state
    log_notice(_format_changes(f"Extending the search in {directory}:", extending))
    state = (pending_state or stored_state).with_next_extension()
    return state.model_copy(
        update={
            "settings": new_state.settings,
            "data": input_hashes,
            "settings_version": state.extensions,
        }
    )


def _resumes_extension(
    pending_state: SearchState, settings: SearchConfig, input_hashes: InputHashes, path: Path
) -> bool:
    """Return whether `settings` are those of the unfinished extension. Others replace it.

    Raises:
        IncompatibleSearchError: Its journal may have candidates outside `settings.space`.
    """
    extending, invalidating = _classify_changes(pending_state, settings, input_hashes, path)
    narrowing = [change for change in invalidating if change.key.startswith("space.")]
    if narrowing:
        heading = f"{path.parent} holds an unfinished extension with a wider space:"
        raise IncompatibleSearchError(
            _format_changes(heading, narrowing)
            + f"\nKeep that space, or pass {path} as the settings file to resume it."
        )
    return not extending and not invalidating


def _format_changes(heading: str, changes: Iterable[_SettingChange]) -> str:
    return "\n  ".join([heading, *map(str, changes)])


def _classify_changes(
    state: SearchState, settings: SearchConfig, input_hashes: InputHashes, path: Path
) -> tuple[list[_SettingChange], list[_SettingChange]]:
    """Return the changes that extend the search, and those that would invalidate its results."""
    if state.kind != settings.KIND:
        return [], [_SettingChange("search", state.kind, settings.KIND)]
    stored_settings = type(settings).parse(state.settings, path)
    old_values = flatten_dict(stored_settings.dump() | state.data.dump())
    new_values = flatten_dict(settings.dump() | input_hashes.dump())
    if are_equal_start_points(old_values.get("start_from"), new_values.get("start_from")):
        new_values["start_from"] = old_values["start_from"]
    changed_keys = [
        key
        for key in old_values | new_values
        if old_values.get(key) != new_values.get(key) and key not in MUTABLE_SETTINGS
    ]

    extensible_keys = settings.get_extensible_keys(stored_settings)
    keeps_revisions = _parse_revisions(state.data) <= _parse_revisions(input_hashes)
    if "space" in extensible_keys and keeps_revisions:
        extensible_keys.add("encoder_revision")
    prefixes = tuple(f"{key}." for key in extensible_keys)
    extending = [key for key in changed_keys if f"{key}.".startswith(prefixes)]
    invalidating = [key for key in changed_keys if key not in extending]
    if _HASHED_PATHS.issuperset(invalidating):
        invalidating = []

    def build_changes(keys: list[str]) -> list[_SettingChange]:
        return [_SettingChange(key, old_values.get(key), new_values.get(key)) for key in keys]

    return build_changes(extending), build_changes(invalidating)


def _parse_revisions(input_hashes: InputHashes) -> set[str]:
    return set(str(input_hashes.encoder_revision).split(", "))
