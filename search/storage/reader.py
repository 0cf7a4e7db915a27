"""Read-only access to a search directory, without taking its lock."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypedDict

from pydantic import JsonValue, TypeAdapter

from newstune.core.config import JsonObject
from newstune.core.errors import InputError
from newstune.core.file_io import read_json
from newstune.search.racing.state import RaceEvent, RaceState, SearchExtended
from newstune.search.storage.filenames import (
    EXTENSION_FILE,
    FINISHED_MARKER,
    JOURNAL_FILE,
    STAGE_DIRECTORIES,
    STATE_FILE,
    SUMMARY_FILE,
)
from newstune.search.storage.journal import Journal
from newstune.search.storage.legacy import infer_metric_name
from newstune.search.storage.state import SearchState


class _ReplicateScore(TypedDict, total=False):
    """The fields of a `ReplicateResult` that a ranking needs."""

    number: int
    seed: int
    score: float
    stopped: bool
    error: str | None


class _EventWithoutHistory(TypedDict, total=False):
    """The fields of all race events. Pydantic builds no Python objects for any other field."""

    elapsed: float
    config: dict[str, JsonValue]
    replicate: _ReplicateScore
    finalists: list[int]
    seeds: int
    after_test: bool


class SearchReader:
    """Reads the files of a search, which may be running.

    Attributes:
        directory: The search directory.
        state: The content of `search.yaml`, migrated to the current format.
        summary: The content of `summary.json`, or {} before the first export.
        is_finished: Whether the directory has a finished export.

    Raises:
        InputError: `directory` is not a search directory, or its summary is invalid.
    """

    def __init__(self, directory: Path) -> None:
        state = SearchState.read(directory)
        if state is None:
            raise InputError(f"{directory}: not a search directory: it has no {STATE_FILE}")
        self.directory = directory
        self.state = state
        self.summary: dict[str, Any] = {}
        if (directory / SUMMARY_FILE).is_file():
            summary = read_json(directory / SUMMARY_FILE)
            if not isinstance(summary, dict):
                raise InputError(f"{directory / SUMMARY_FILE}: not a JSON object")
            self.summary = summary
        self.is_finished = bool(self.summary) and (directory / FINISHED_MARKER).exists()

    @property
    def kind(self) -> str:
        return self.state.kind

    @property
    def settings(self) -> JsonObject:
        return self.state.settings

    @property
    def input_hashes(self) -> JsonObject:
        return self.state.data.dump()

    @cached_property
    def metric(self) -> str | None:
        """The name of the score that a race maximizes."""
        return self.state.metric or infer_metric_name(self._open_journal().read_records())

    @property
    def is_race(self) -> bool:
        return self.kind in ("profiler", "pairs", "triggers")

    @property
    def has_unfinished_extension(self) -> bool:
        """Whether the search is finished, and work beyond its export was started."""
        if not self.is_finished:
            return False
        return (self.directory / EXTENSION_FILE).is_file() or self.has_changed_stages()

    def has_changed_stages(self) -> bool:
        """Return whether a stage of `search all` has been extended since the last export."""
        exported_summaries = self.summary.get("searches", {})
        return any(
            not stage.is_finished
            or stage.has_unfinished_extension
            or stage.summary != exported_summaries.get(name)
            for name, stage in self.open_stages().items()
        )

    def open_stages(self) -> dict[str, Self]:
        """Return a reader for each stage that `search all` has started."""
        started_names = [
            name for name in STAGE_DIRECTORIES if (self.directory / name / STATE_FILE).is_file()
        ]
        return {name: type(self)(self.directory / name) for name in started_names}

    def replay_race(self, with_epochs: bool = True, as_exported: bool = False) -> RaceState:
        """Replay the journal, and return the race's state.

        Args:
            with_epochs: If false, replicates have only their scores and errors. That is several
                times faster, since their histories are most of the journal.
            as_exported: Stop before the events of an unfinished extension.
        """
        seed_count = self.settings.get("seeds")
        race = RaceState(seed_count if isinstance(seed_count, int) else None)
        times_tested = self.summary.get("times_tested", 1)
        parse_json = json.loads if with_epochs else TypeAdapter(_EventWithoutHistory).validate_json
        for event in self._open_journal().read_records(parse_json):
            is_after_test = isinstance(event, SearchExtended) and event.after_test
            if as_exported and is_after_test and race.earlier_test_count + 1 >= times_tested:
                break
            race.apply_event(event)
        return race

    def _open_journal(self) -> Journal[RaceEvent]:
        return Journal[RaceEvent](self.directory / JOURNAL_FILE, TypeAdapter(RaceEvent))
