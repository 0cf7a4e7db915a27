"""Epochs per second of the default profiler search, against another release.

    python benchmarks/search_speed.py OTHER [BUDGET]

OTHER is a directory from which that release's `newstune` can be imported, such as one filled by
`pip install --no-deps --target`. The cache must be warm for both. The time is the one that the
search reports, which includes starting its workers and confirming its finalists.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

from timing import build_command

from newstune.core.tables import Table


def run_search(budget, environment):
    with tempfile.TemporaryDirectory() as directory:
        command = build_command("search", "profiler", "--budget", budget, "--out", "out")
        subprocess.run(
            command, cwd=directory, env=environment, check=True, stdout=subprocess.DEVNULL
        )
        return json.loads(Path(directory, "out/summary.json").read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("other", type=Path)
    parser.add_argument("budget", nargs="?", default="4m")
    arguments = parser.parse_args()
    environments = {
        "other": os.environ | {"PYTHONPATH": str(arguments.other.resolve())},
        "this": os.environ,
    }
    rows = []
    for name, environment in environments.items():
        summary = run_search(arguments.budget, environment)
        epochs = summary["counts"]["epochs"]
        seconds = summary["time"]["seconds"]
        worker_throughput = epochs / summary["time"]["training_seconds"]
        score = summary["scores"][summary["chosen_on"]]["macro_f1"]
        rows.append([name, summary["counts"]["seeds"], epochs / seconds, worker_throughput, score])
    columns = ["release", "seeds", "epochs a second", "a worker's, while training", "the winner"]
    print(Table("The default search, with validation macro F1", columns, rows))
