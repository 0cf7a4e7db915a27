"""The rows of `trials.csv`."""

import csv

from newstune.search.racing.replicates import ReplicateResult
from newstune.search.racing.state import ConfigProposed, RaceState, SeedFinished
from newstune.search.storage.trials_csv import TrialsCsvWriter


def test_trials_file_escapes_spreadsheet_formulas(tmp_path):
    race = RaceState(None)
    trials_file = TrialsCsvWriter(tmp_path / "trials.csv", race, "macro_f1", ["name", "f1_weight"])
    replicates = [
        ReplicateResult(0, 0, error='=1+1,\n"then"'),
        ReplicateResult(1, 0, 5, [{"macro_f1": 5, "f1_weight": 7}]),
        ReplicateResult(2, 0, 6, [{"macro_f1": 6, "f1_weight": 8}], stopped=True),
    ]
    for name, replicate in zip(["@a", "-b", "é"], replicates, strict=True):
        race.apply_event(ConfigProposed(config={"name": name, "f1_weight": -1}))
        race.apply_event(SeedFinished(replicate=replicate))
        trials_file.append_replicate(replicate)
    with (tmp_path / "trials.csv").open(encoding="utf-8", newline="") as csv_file:
        rows = list(csv.DictReader(csv_file))
    columns = ["name", "status", "error", "f1_weight", "score.f1_weight"]
    assert [[row[name] for name in columns] for row in rows] == [
        ["'@a", "failed", '\'=1+1,\n"then"', "-1", ""],
        ["'-b", "finished", "", "-1", "7"],
        ["é", "stopped early", "", "-1", "8"],
    ]
