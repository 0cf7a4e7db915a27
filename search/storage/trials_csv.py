"""The writer of `trials.csv`, which has one row for each replicate of a race."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Final

from newstune.core.file_io import write_text
from newstune.search.racing.replicates import ReplicateResult
from newstune.search.racing.state import RaceState

type TrialRow = dict[str, object]

_BUILT_IN_COLUMNS: Final = ("config", "seed", "seconds", "status", "score", "epochs", "error")
_FORMULA_PREFIXES: Final = ("=", "+", "-", "@", "\t", "\r")


def build_trial_row(race: RaceState, replicate: ReplicateResult, metric: str) -> TrialRow:
    """Return a replicate's searched values, and the scores of its best epoch."""
    score = None if replicate.error else replicate.score
    cells = (replicate.number, replicate.seed, round(replicate.seconds, 3), replicate.status, score)
    row: TrialRow = dict(
        zip(_BUILT_IN_COLUMNS, (*cells, len(replicate.history), replicate.error), strict=True)
    )
    row |= race.candidates[replicate.number].values
    if not replicate.error:
        for name, value in replicate.get_best_epoch(metric).items():
            row[f"score.{name}" if name in row else name] = value  # a label may be called `weight`
    return row


class TrialsCsvWriter:
    """Appends rows to `trials.csv`. It rewrites the file only if a row adds a column."""

    def __init__(self, path: Path, race: RaceState, metric: str, keys: Iterable[str]) -> None:
        self._path = path
        self._race = race
        self._metric = metric
        self._columns = dict.fromkeys([*_BUILT_IN_COLUMNS, *keys])

    def rewrite(self) -> None:
        rows = [
            build_trial_row(self._race, replicate, self._metric)
            for replicate in self._race.replicates
        ]
        for row in rows:
            self._columns |= dict.fromkeys(row)
        if rows:
            header: TrialRow = {name: name for name in self._columns}
            write_text(self._path, self._format_rows([header, *rows]))

    def append_replicate(self, replicate: ReplicateResult) -> None:
        """Write the row of a replicate that the race has just recorded."""
        row = build_trial_row(self._race, replicate, self._metric)
        if not self._path.exists() or not row.keys() <= self._columns.keys():
            self.rewrite()
            return
        with self._path.open("a", encoding="utf-8", newline="") as file:
            file.write(self._format_rows([row]))

    def _format_rows(self, rows: Sequence[TrialRow]) -> str:
        buffer = io.StringIO()
        writer = csv.writer(buffer)
        writer.writerows([_format_cell(row.get(name)) for name in self._columns] for row in rows)
        return buffer.getvalue()


def _format_cell(value: object) -> object:
    """Return `value` as a CSV cell. A leading apostrophe prevents spreadsheet formula injection."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and value.lstrip(" \n").startswith(_FORMULA_PREFIXES):
        return f"'{value}"
    return value
