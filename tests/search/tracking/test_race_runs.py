"""A stored search's runs keep their keys, digests and params, which MLflow cannot change."""

from pathlib import Path

from pydantic import TypeAdapter

from newstune.search.racing.replicates import Candidate
from newstune.search.racing.state import RaceEvent, SeedFinished
from newstune.search.storage.journal import Journal
from newstune.search.tracking.race_runs import build_candidate_run, build_replicate_run
from newstune.search.tracking.runs import RunRecord

STORED_SEARCH_DIRECTORY = Path(__file__).parents[2] / "stored/1/search"


def read_stored_runs():
    return list(
        Journal(STORED_SEARCH_DIRECTORY / "runs.jsonl", TypeAdapter(RunRecord)).recover_records()
    )


def test_stored_runs_keep_their_digests():
    digests = [run.digest for run in read_stored_runs()]
    assert digests == ["1748c5357f86f185", "d35433b53e12907e", "8b4c692c519da821"]


def test_rebuilt_runs_match_stored_keys_and_params():
    events = Journal(
        STORED_SEARCH_DIRECTORY / "journal.jsonl", TypeAdapter(RaceEvent)
    ).recover_records()
    (replicate,) = [event.replicate for event in events if isinstance(event, SeedFinished)]
    candidate = Candidate(0, {})
    candidate.add_replicate(replicate)
    _, stored_candidate_run, stored_replicate_run = read_stored_runs()
    candidate_run = build_candidate_run(
        candidate, stored_candidate_run.params, replicate, "dev", "macro_f1"
    )
    replicate_run = build_replicate_run(replicate, "dev", "macro_f1")
    assert (candidate_run.key, candidate_run.metrics) == (
        stored_candidate_run.key,
        stored_candidate_run.metrics,
    )
    assert (replicate_run.key, replicate_run.params) == (
        stored_replicate_run.key,
        stored_replicate_run.params,
    )
