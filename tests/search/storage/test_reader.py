"""Reading search directories of each format, without opening a session."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from newstune import InputError
from newstune.core.config import FORMAT_VERSION
from newstune.search.racing.replicates import ReplicateResult
from newstune.search.racing.state import (
    ConfigProposed,
    FinalistsChosen,
    RaceEvent,
    SearchExtended,
    SeedFinished,
)
from newstune.search.settings.model_search import ProfilerSearchConfig
from newstune.search.storage.journal import Journal
from newstune.search.storage.reader import SearchReader
from newstune.search.storage.resume import open_state
from newstune.search.storage.state import InputHashes

STORED_DIRECTORY = Path(__file__).parents[2] / "stored"


@pytest.mark.parametrize("format_version", ["1", "2", "3"])
def test_reader_migrates_state_and_infers_unstored_metric(format_version, tmp_path):
    directory = shutil.copytree(STORED_DIRECTORY / format_version / "search", tmp_path / "search")
    reader = SearchReader(directory)
    assert (reader.state.format_version, "defaults" in reader.settings) == (FORMAT_VERSION, True)
    assert (reader.state.metric, reader.metric) == (None, "macro_f1")


@pytest.mark.parametrize("files", [{}, {"search.yaml": "trials: 3"}])
def test_reader_rejects_directory_without_search_state(files, tmp_path):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="not a search directory"):
        SearchReader(tmp_path)


@pytest.fixture
def reader(tmp_path):
    """A search with every type of event, whose metric is not the first score of an epoch."""
    settings = ProfilerSearchConfig.load(None, {"trials": 3})
    open_state(tmp_path, settings, InputHashes(corpus_hash="0"), metric="macro_f1")
    history = [{"recall": 1.0, "macro_f1": 5.0}]
    replicates = [
        ReplicateResult(0, 0, 5.0, history),
        ReplicateResult(1, 0, 5.0, history, stopped=True),
        ReplicateResult(2, 0, error='"history": [], "stopped": '),
    ]
    journal = Journal(tmp_path / "journal.jsonl", TypeAdapter(RaceEvent))
    for replicate in replicates:
        journal.append(ConfigProposed(config={"history": [replicate.number], "dropout": 0.1}))
        journal.append(SeedFinished(replicate=replicate))
    journal.append(SearchExtended(after_test=True))
    journal.append(FinalistsChosen(finalists=[0], seeds=2, elapsed=7))
    return SearchReader(tmp_path)


def test_reader_uses_stored_metric(reader):
    assert reader.metric == "macro_f1"


def test_replay_without_epochs_differs_only_in_histories(reader):
    def get_attributes(race):
        values = [candidate.values for candidate in race.candidates]
        return values, race.fresh_seeds, race.elapsed_seconds, race.earlier_test_count

    full_race, race = reader.replay_race(), reader.replay_race(with_epochs=False)
    assert race.replicates == [replace(replicate, history=[]) for replicate in full_race.replicates]
    assert get_attributes(race) == get_attributes(full_race)
